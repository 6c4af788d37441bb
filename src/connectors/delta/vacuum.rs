//! Which files no version within the retention needs.

use std::collections::HashSet;
use std::sync::Arc;

use delta_kernel::FilteredEngineData;
use delta_kernel::actions::deletion_vector::DeletionVectorDescriptor;
use delta_kernel::actions::{REMOVE_NAME, get_commit_schema};

use super::actions::Action;
use super::files::CHANGES_FOLDER;
use super::log::Log;
use super::properties::{FILE_RETENTION, duration};
use super::snapshot::{Snapshot, converted, rows_of};
use super::{SETTINGS, now};
use crate::error::{Class, Error, Result};
use crate::storage::{DELTA_LOG, InputFile, file_name, parent};

const HOUR: f64 = 3_600_000.0;

pub struct Vacuum {
    /// The table's own retention, and the one that was asked for, in milliseconds.
    pub usual_retention: i64,
    pub retention: Option<i64>,
    pub is_checked: bool,
}

impl Vacuum {
    pub fn new(log: &Log, snapshot: &Snapshot, hours: Option<f64>) -> Result<Self> {
        let text = snapshot.definition.properties().get(FILE_RETENTION).map_or("1 week", |it| it);
        let usual_retention = duration(text).ok_or_else(|| {
            Error::argument(format!("'{text}' in {FILE_RETENTION} is no duration."))
        })?;
        if hours.is_some_and(|hours| hours.is_nan() || hours < 0.0) {
            return Err(Error::argument("VACUUM cannot retain less than 0 hours."));
        }
        let check = format!("{SETTINGS}retentionDurationCheck.enabled");
        let is_checked = log.settings.parsed(&check)?.unwrap_or(true);
        let retention = hours.map(|hours| (hours * HOUR) as i64);
        if is_checked && retention.is_some_and(|retention| retention < usual_retention) {
            let message = format!(
                "A retention under the table's {} hours could remove the files of a write that is \
                 under way. If none is, set {check} to false.",
                usual_retention as f64 / HOUR
            );
            return Err(
                Class::IllegalArgument.error("DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT", message)
            );
        }
        Ok(Self { usual_retention, retention, is_checked })
    }

    /// It blocks.
    pub fn unneeded(&self, log: &Log, snapshot: &Arc<Snapshot>) -> Result<Vec<InputFile>> {
        let cutoff = now().saturating_sub(self.retention.unwrap_or(self.usual_retention));
        // First, so that the files of any later commit are either not listed or named below.
        let mut files = log.folder().all_files()?;
        let (root, keys) =
            (format!("{}/", log.folder().path), snapshot.definition.partition_fields());
        let is_hidden = |name: &str| {
            let is_partition = keys.iter().any(|key| name.starts_with(&format!("{}=", key.name)));
            name.starts_with(['.', '_']) && name != CHANGES_FOLDER && !is_partition
        };
        let logs =
            files.iter().map(|file| parent(file.path())).filter(|it| file_name(it) == DELTA_LOG);
        let mut other_tables: HashSet<_> = logs.map(|log| format!("{}/", parent(log))).collect();
        other_tables.remove(&root);
        let needed = needed_names(log, snapshot, cutoff)?;
        files.retain(|file| {
            file.modified() / 1000 <= cutoff
                && !needed.contains(file_key(&root, file.path()))
                && !needed.contains(file_name(file.path()))
                && !file_key(&root, file.path()).split('/').any(is_hidden)
                && !other_tables.iter().any(|table| file.path().starts_with(table))
                && log.folder().owns(file)
        });
        Ok(files)
    }
}

/// A file's path below the root. One that seems to lie elsewhere may be the same by another way,
/// and so goes by its name.
fn file_key<'a>(root: &str, path: &'a str) -> &'a str {
    let is_plain = |below: &&str| below.split('/').all(|name| !matches!(name, "" | "." | ".."));
    path.strip_prefix(root).filter(is_plain).unwrap_or(file_name(path))
}

/// The keys of the files that count, or that did so after the cutoff.
fn needed_names(log: &Log, snapshot: &Arc<Snapshot>, cutoff: i64) -> Result<HashSet<String>> {
    let schema = log.explain(get_commit_schema().project(&[REMOVE_NAME]))?;
    let mut actions = Vec::<Action>::new();
    for batch in log.explain(snapshot.kernel.log_segment().read_actions(&log.engine, schema))? {
        let batch = FilteredEngineData::with_all_rows_selected(log.explain(batch)?.actions);
        actions.extend(rows_of::<Action>(log, batch)?.into_iter().filter(|it| it.remove.is_some()));
    }
    // A checkpoint forgets removed files after the table's own retention, which may be shorter.
    let mut recent = log.commits()?;
    recent.retain(|(version, time)| *time > cutoff || *version > snapshot.version);
    let commits = log.folder().ask_each(&recent, |(version, _)| log.actions(*version))?;
    actions.extend(commits.into_iter().flatten().flatten());
    let (live, root, mut needed) =
        (snapshot.replay(log)?, format!("{}/", log.folder().path), HashSet::new());
    let named = actions.iter().flat_map(|it| [&it.add, &it.remove, &it.cdc]).flatten();
    for file in
        live.iter().chain(named.filter(|it| it.deletion_timestamp.is_none_or(|time| time > cutoff)))
    {
        needed.insert(file_key(&root, log.locate(file)?.path()).to_owned());
        let Some(vector) = &file.deletion_vector else { continue };
        let vector: DeletionVectorDescriptor = converted(vector)?;
        if let Some(url) = log.explain(vector.absolute_path(&log.root()?))? {
            needed.insert(file_key(&root, &log.engine.path(&url)?).to_owned());
        }
    }
    Ok(needed)
}
