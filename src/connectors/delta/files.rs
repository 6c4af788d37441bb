//! Writing a table's files, and what its log then says of them.

use std::collections::HashSet;

use super::actions::DataFile;
use super::definition::Definition;
use super::engine::escaped;
use super::feed::CHANGE_TYPE;
use super::log::Log;
use super::now;
use super::statistics::Indexed;
use crate::error::{Class, Error, Result};
use crate::formats::{FileSummary, FileWrite, partition_of};
use crate::plan::{DataType, Field};
use crate::storage::{InputFile, parent};

pub const CHANGES_FOLDER: &str = "_change_data";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    Table,
    /// The change feed, whose rows have a last column that says what became of them.
    Feed,
}

impl Destination {
    fn prefix(self) -> String {
        match self {
            Self::Table => String::new(),
            Self::Feed => format!("{CHANGES_FOLDER}/"),
        }
    }

    /// The columns that the rows must have. No file holds one of nothing but nulls.
    pub fn fields(self, table: &Definition) -> Vec<Field> {
        let typed = table.fields.iter().filter(|field| field.data_type != DataType::Null);
        let kind = (self == Self::Feed).then(|| Field::new(CHANGE_TYPE, DataType::String));
        typed.cloned().chain(kind).collect()
    }

    pub fn write(self, log: &Log, table: &Definition) -> FileWrite {
        let (mapping, path) = (table.mapping(), format!("{}/{}", log.location, self.prefix()));
        let keys =
            table.partition_fields().into_iter().map(|it| mapping.physical_name(it).to_owned());
        let settings = log.settings.with("spark.sql.parquet.fieldId.write.enabled", "true");
        FileWrite {
            format: "parquet".to_owned(),
            fields: self.fields(table).iter().map(|field| mapping.to_write(field)).collect(),
            partition_by: keys.collect(),
            is_bucketed: false,
            is_logged: true,
            options: log.options.iter().chain([("path", &*path), ("timeZone", "UTC")]).collect(),
            settings: settings.into(),
        }
    }

    pub(super) fn logged(self, table: &Definition, files: &[FileSummary]) -> Result<Vec<DataFile>> {
        let (indexed, keys, time) = (Indexed::of(table), table.partition_fields(), now());
        let is_data = self == Self::Table;
        let logged = |file: &FileSummary| {
            let folders = parent(&file.name).split('/').filter_map(partition_of);
            let value =
                |((name, text), key): ((String, Option<String>), &&Field)| match key.data_type {
                    DataType::Timestamp => (name, text.map(|text| in_utc(&text))),
                    _ => (name, text),
                };
            Ok(DataFile {
                path: escaped(&format!("{}{}", self.prefix(), file.name)),
                partition_values: folders.zip(&keys).map(value).collect(),
                size: file.bytes,
                modification_time: is_data.then_some(time),
                data_change: is_data,
                stats: is_data.then(|| indexed.statistics(file)).transpose()?,
                ..DataFile::default()
            })
        };
        files.iter().map(logged).collect()
    }
}

/// From `2024-03-09 01:02:03.5` to ISO 8601, which no reader takes for its own zone's time.
fn in_utc(text: &str) -> String {
    let (seconds, fraction) = text.split_once('.').unwrap_or((text, ""));
    format!("{}.{fraction:0<6}Z", seconds.replacen(' ', "T", 1))
}

impl Log {
    /// Fails unless the files and their deletion vectors are still there. It blocks.
    pub fn require_files(&self, files: &[DataFile]) -> Result<()> {
        let require = |file: &DataFile| {
            let stored = self.locate(file)?;
            if self.folder().file(stored.path())?.is_none() {
                return Err(Error::argument(format!(
                    "That version needs {stored}, which VACUUM may have removed."
                )));
            }
            file.deletion_vector.iter().try_for_each(|vector| self.deleted_rows(vector).map(drop))
        };
        self.folder().ask_each(files, require).map(drop)
    }

    /// The files of its folder that have these URLs, for a table that is to be made of them. It blocks.
    pub fn adopt(&self, urls: &[String], table: &Definition) -> Result<Vec<DataFile>> {
        let (urls, root) = (HashSet::<_>::from_iter(urls), self.folder().path.len() + 1);
        let keys = &table.metadata.partition_columns;
        let adopted = |file: &InputFile| {
            let name = file.path().get(root..).unwrap_or_default();
            let folders: Vec<_> = parent(name).split('/').filter_map(partition_of).collect();
            let has_keys = folders
                .iter()
                .map(|(name, _)| name.to_lowercase())
                .eq(keys.iter().map(|it| it.to_lowercase()));
            if !has_keys {
                let message = format!(
                    "The folders of {file} are not those of the partition columns [{}]. Give each with its type.",
                    keys.join(", ")
                );
                return Err(Class::Analysis
                    .error("DELTA_UNEXPECTED_NUM_PARTITION_COLUMNS_FROM_FILE_NAME", message));
            }
            Ok(DataFile {
                path: escaped(name),
                partition_values: keys
                    .iter()
                    .cloned()
                    .zip(folders.into_iter().map(|(_, text)| text))
                    .collect(),
                size: file.size(),
                modification_time: Some(file.modified() / 1000),
                ..DataFile::default()
            })
        };
        self.folder()
            .all_files()?
            .iter()
            .filter(|file| urls.contains(&file.url()))
            .map(adopted)
            .collect()
    }
}
