//! Whether a transaction can still commit after another has taken its version. It can if the result
//! is as if it had begun after the other.

use std::collections::HashSet;

use parking_lot::Mutex;

use super::actions::{Action, DataFile};
use super::skipping::may_pass;
use super::transaction::Pending;
use crate::error::{Class, Result};
use crate::functions::Rules;
use crate::io::Filter;

/// The filters of each of a transaction's scans.
#[derive(Default)]
pub struct Reads(Mutex<Vec<Vec<Filter>>>);

impl Reads {
    pub fn note(&self, filters: Vec<Filter>) {
        self.0.lock().push(filters);
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }
}

impl Pending {
    /// Whether one of the files may hold a row that the transaction read, or would have.
    fn reads_any(&self, files: &[&DataFile]) -> Result<bool> {
        let Some(base) = self.base.as_ref().filter(|_| !files.is_empty()) else { return Ok(false) };
        let zone = Rules::new(&self.log.settings)?.zone;
        for filters in self.reads.0.lock().iter() {
            if may_pass(&base.definition, files, filters, &zone)?.contains(&true) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// It blocks.
    pub fn check_against(&self, version: u64, winner: &[Action]) -> Result<()> {
        let conflict = |condition, what: &str| {
            let message = format!(
                "Another writer {what} in version {version} of {}. Nothing was committed. Run this again.",
                self.log
            );
            Err(Class::Conflict.error(condition, message))
        };
        let Some(base) = &self.base else {
            return conflict("DELTA_PROTOCOL_CHANGED", "created the table");
        };
        if let Some(protocol) = winner.iter().find_map(|action| action.protocol.as_ref()) {
            let has_dropped =
                !protocol.features().is_superset(&base.definition.protocol.features());
            if has_dropped || self.changes_protocol() || protocol.require_writable().is_err() {
                return conflict("DELTA_PROTOCOL_CHANGED", "changed the protocol");
            }
        }
        if winner.iter().any(|action| action.meta_data.is_some()) {
            return conflict("DELTA_METADATA_CHANGED", "changed the columns or the properties");
        }
        let added = winner.iter().filter_map(|action| action.add.as_ref());
        if self.reads_any(&Vec::from_iter(added.filter(|file| file.data_change)))? {
            return conflict("DELTA_CONCURRENT_APPEND", "added rows that this would have read");
        }
        let removed = winner.iter().filter_map(|action| Some(&action.remove.as_ref()?.path));
        let removed: HashSet<_> = removed.collect();
        if !removed.is_empty() && !self.reads.is_empty() {
            let files = base.replay(&self.log)?;
            if self
                .reads_any(&Vec::from_iter(files.iter().filter(|it| removed.contains(&it.path))))?
            {
                return conflict("DELTA_CONCURRENT_DELETE_READ", "removed a file that this read");
            }
        }
        if self.removed.iter().any(|file| removed.contains(&file.path)) {
            return conflict("DELTA_CONCURRENT_DELETE_DELETE", "removed a file that this removes");
        }
        let mut apps = winner.iter().filter_map(|action| Some(&action.txn.as_ref()?.app_id));
        match apps.any(|app| self.app.as_ref().is_some_and(|own| own.app_id == *app)) {
            true => conflict("DELTA_CONCURRENT_TRANSACTION", "used the same txnAppId"),
            false => Ok(()),
        }
    }
}
