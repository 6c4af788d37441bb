//! The lines of a commit, as Delta's protocol has them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

pub type Properties = BTreeMap<String, String>;

fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    from: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

/// A line has one of these. Those of other kinds read as empty.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Action {
    pub commit_info: Option<Value>,
    pub protocol: Option<Protocol>,
    pub meta_data: Option<Metadata>,
    pub txn: Option<AppVersion>,
    pub add: Option<DataFile>,
    pub remove: Option<DataFile>,
    pub cdc: Option<DataFile>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Protocol {
    pub min_reader_version: u32,
    pub min_writer_version: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reader_features: Option<BTreeSet<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub writer_features: Option<BTreeSet<String>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub format: Value,
    pub schema_string: String,
    pub partition_columns: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub configuration: Properties,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created_time: Option<i64>,
}

/// How far an application has come, by its own count.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AppVersion {
    pub app_id: String,
    pub version: i64,
    pub last_updated: Option<i64>,
}

/// A file that is added, that is removed, or that holds changes.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct DataFile {
    /// A URI, which is as a rule relative to the table's folder.
    pub path: String,
    /// By the columns' physical names.
    #[serde(deserialize_with = "or_default")]
    pub partition_values: BTreeMap<String, Option<String>>,
    #[serde(deserialize_with = "or_default")]
    pub size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modification_time: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_timestamp: Option<i64>,
    /// False if rows only moved between files.
    #[serde(deserialize_with = "or_default")]
    pub data_change: bool,
    /// Whether a removed file's size and partition are given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extended_file_metadata: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stats: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_vector: Option<DeletionVector>,
}

/// Where it is noted which of a file's rows are deleted.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeletionVector {
    pub storage_type: String,
    pub path_or_inline_dv: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<i32>,
    pub size_in_bytes: i32,
    pub cardinality: u64,
}

impl DataFile {
    /// A file with another deletion vector is another to the log.
    pub fn identity(&self) -> (&str, Option<&DeletionVector>) {
        (&self.path, self.deletion_vector.as_ref())
    }

    /// How many of its rows count, if its statistics say.
    pub fn rows(&self) -> Option<u64> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Count {
            num_records: u64,
        }
        let Count { num_records } = serde_json::from_str(self.stats.as_ref()?).ok()?;
        num_records.checked_sub(self.deletion_vector.as_ref().map_or(0, |it| it.cardinality))
    }

    pub fn removed_at(&self, time: i64) -> Self {
        Self {
            modification_time: None,
            deletion_timestamp: Some(time),
            extended_file_metadata: Some(true),
            stats: None,
            ..self.clone()
        }
    }
}

pub fn total_size<'a>(files: impl IntoIterator<Item = &'a DataFile>) -> u64 {
    files.into_iter().map(|file| file.size).sum()
}
