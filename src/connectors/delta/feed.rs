//! The change feed: the rows that a range of commits inserted, updated and deleted.

use std::collections::HashMap;
use std::sync::Arc;

use super::actions::{Action, DataFile};
use super::definition::Definition;
use super::log::{Log, Travel};
use super::merge_schema::{Leaves, merge_fields};
use super::parts::Part;
use super::properties::CHANGE_FEED;
use super::snapshot::Snapshot;
use crate::error::{Class, Error, Result};
use crate::formats::RowMask;
use crate::functions::Rules;
use crate::plan::{DataType, Field};

pub const CHANGE_TYPE: &str = "_change_type";
const VERSION: &str = "_commit_version";
const TIME: &str = "_commit_timestamp";
pub const FEED_COLUMNS: [&str; 3] = [CHANGE_TYPE, VERSION, TIME];
/// The change type of a whole file's rows, which goes ahead of a stored one.
pub const IMPLIED_CHANGE_TYPE: &str = "implied change type";

pub struct FeedRange {
    pub start: Travel,
    pub end: Option<Travel>,
}

impl Log {
    fn versions_of(&self, range: &FeedRange, latest: &Snapshot) -> Result<(u64, u64)> {
        let version = |bound, is_start| match bound {
            Travel::Version(version) => u64::try_from(version)
                .map_err(|_| Error::argument(format!("A version cannot be {version}."))),
            Travel::Time(time) => self.version_at(latest, time, is_start),
        };
        let start = version(range.start, true)?;
        let end = range.end.map_or(Ok(latest.version), |end| version(end, false))?;
        if start > latest.version {
            let message =
                format!("The latest version of {self} is {}, not {start}.", latest.version);
            return Err(
                Class::IllegalArgument.error("DELTA_CDC_START_VERSION_AFTER_LATEST", message)
            );
        } else if end < start {
            let message = format!("The changes cannot start at version {start} and end at {end}.");
            return Err(Class::IllegalArgument.error("DELTA_INVALID_CDC_RANGE", message));
        }
        Ok((start, end.min(latest.version)))
    }

    /// Old files must mean the same under the schema that the feed has.
    fn check_feed_of(&self, old: &Definition, version: u64, table: &Definition) -> Result<()> {
        if !old.is_on(CHANGE_FEED) {
            let message = format!("Version {version} of {self} was written without {CHANGE_FEED}.");
            return Err(Class::Analysis.error("DELTA_MISSING_CHANGE_DATA", message));
        }
        let stored =
            |it: &Definition| Vec::from_iter(it.fields.iter().map(|f| it.mapping().to_write(f)));
        let keys = |it: &Definition| {
            Vec::from_iter(
                it.partition_fields().iter().map(|f| it.mapping().physical_name(f).to_owned()),
            )
        };
        let merged =
            merge_fields(&stored(table), &stored(old), Leaves::Widen, &Rules::new(&self.settings)?);
        if merged.is_ok_and(|merged| merged == stored(table)) && keys(old) == keys(table) {
            return Ok(());
        }
        let message = format!(
            "The columns of {self} have changed since version {version}. Read the changes before and after apart."
        );
        Err(Class::Analysis.error("DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_SCHEMA_CHANGE", message))
    }

    /// A commit's changed rows, each part with the change type that it implies.
    fn changes_of(&self, actions: &[Action]) -> Result<Vec<(Part, Option<&'static str>)>> {
        let part = |file: &DataFile, mask| Part { file: file.clone(), position: 0, mask };
        let stated =
            actions.iter().filter_map(|action| Some((part(action.cdc.as_ref()?, None), None)));
        let mut parts: Vec<_> = stated.collect();
        if !parts.is_empty() {
            return Ok(parts);
        }
        let removed =
            actions.iter().filter_map(|it| it.remove.as_ref()).filter(|it| it.data_change);
        let mut unmatched: HashMap<_, _> = removed.clone().map(|file| (&file.path, file)).collect();
        let deleted = |file: &DataFile| {
            file.deletion_vector.as_ref().map_or(Ok(Default::default()), |it| self.deleted_rows(it))
        };
        for file in actions.iter().filter_map(|it| it.add.as_ref()).filter(|it| it.data_change) {
            let Some(old) = unmatched.remove(&file.path) else {
                parts.push((part(file, None), Some("insert")));
                continue;
            };
            // Only its deletion vector has changed.
            let (before, after) = (deleted(old)?, deleted(file)?);
            let file = DataFile { deletion_vector: None, ..file.clone() };
            for (rows, kind) in [(&after - &before, "delete"), (before - after, "insert")] {
                parts.push((part(&file, Some(RowMask::Only(Arc::new(rows)))), Some(kind)));
            }
        }
        for file in removed.filter(|file| unmatched.contains_key(&file.path)) {
            if file.size == 0 {
                let what =
                    format!("the changes of {self}, whose log does not describe {}", file.path);
                return Err(Error::unsupported(what));
            }
            parts.push((part(file, None), Some("delete")));
        }
        Ok(parts)
    }

    /// The feed as a table of its own, whose further columns are partition columns. It blocks.
    pub fn feed(&self, range: &FeedRange, latest: &Snapshot) -> Result<(Definition, Vec<Part>)> {
        let (start, end) = self.versions_of(range, latest)?;
        let mut table = self.at_version(end)?.definition.clone();
        self.check_feed_of(&self.at_version(start)?.definition, start, &table)?;
        let times: HashMap<_, _> = self.commits()?.into_iter().collect();
        let of_version = |version: &u64| {
            let (Some(actions), Some(time)) = (self.actions(*version)?, times.get(version)) else {
                let message = format!("The log of {self} no longer has the commit {version}.");
                return Err(Class::Analysis.error("DELTA_VERSION_NOT_FOUND", message));
            };
            if let Some(metadata) = actions.iter().find_map(|action| action.meta_data.clone()) {
                self.check_feed_of(
                    &Definition::of(table.protocol.clone(), metadata)?,
                    *version,
                    &table,
                )?;
            }
            let stated = actions
                .iter()
                .find_map(|it| it.commit_info.as_ref()?["inCommitTimestamp"].as_i64());
            let time = jiff::Timestamp::from_millisecond(stated.unwrap_or(*time))
                .map_err(Error::internal)?;
            let noted = |(mut part, kind): (Part, Option<&str>)| {
                let values = [
                    (IMPLIED_CHANGE_TYPE, kind.map(str::to_owned)),
                    (VERSION, Some(version.to_string())),
                    (TIME, Some(time.to_string())),
                ];
                part.file
                    .partition_values
                    .extend(values.map(|(name, text)| (name.to_owned(), text)));
                part
            };
            Ok(Vec::from_iter(self.changes_of(&actions)?.into_iter().map(noted)))
        };
        let parts = self.folder().ask_each(&Vec::from_iter(start..=end), of_version)?.concat();
        let constants = [
            (IMPLIED_CHANGE_TYPE, DataType::String),
            (VERSION, DataType::Long),
            (TIME, DataType::Timestamp),
        ];
        table.fields.push(Field::new(CHANGE_TYPE, DataType::String));
        table
            .metadata
            .partition_columns
            .extend(constants.iter().map(|(name, _)| (*name).to_owned()));
        table.fields.extend(constants.map(|(name, data_type)| Field::new(name, data_type)));
        Ok((table, parts))
    }
}
