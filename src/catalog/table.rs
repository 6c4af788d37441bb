//! What the catalog knows of a table.

use serde::{Deserialize, Serialize};

use super::{Partition, PartitionValues, Properties};
use crate::error::{Error, Result};
use crate::formats::{partition_folder, partition_of};
use crate::plan::{Buckets, DataType, Field, HiveFormat};
use crate::settings::{Options, Settings};

/// The words in those of a file system's options that protect files, or say where they go.
const SAFEGUARDS: [&str; 4] = ["encryption", ".cse.", ".acl", "endpoint"];

/// A table's entry. An optional field that decides what is read or deleted needs a new version.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Table {
    /// This and `options` are what its files are read and written with, for Hive's tables too.
    pub format: String,
    pub location: String,
    /// Whether dropping the table deletes its files.
    pub is_managed: bool,
    pub options: Vec<(String, String)>,
    /// Spark's schema JSON, with the partition columns last.
    pub schema: serde_json::Value,
    pub partition_by: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// The keys of the `fs.*` options that it was created with. Their values may be secrets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unstored_options: Vec<String>,
    /// TBLPROPERTIES, without those in which Spark or Hive keeps what the other fields say.
    #[serde(default, skip_serializing_if = "Properties::is_empty")]
    pub properties: Properties,
    /// For a table that is STORED AS, and not USING, a format.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hive: Option<HiveFormat>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub buckets: Option<Buckets>,
    /// Whether its partitions are those that the metastore lists, and not the folders that it has.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tracks_partitions: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub statistics: Option<TableStatistics>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// In seconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created: Option<i64>,
}

/// What ANALYZE TABLE found.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TableStatistics {
    pub bytes: u64,
    pub rows: Option<u64>,
}

pub(super) fn fields_of(schema: &serde_json::Value) -> Result<Vec<Field>> {
    match DataType::from_json(&schema.to_string())? {
        DataType::Struct(fields) => Ok(fields.to_vec()),
        other => Err(Error::External(format!("The catalog has {other} in place of a schema."))),
    }
}

impl Table {
    pub fn fields(&self) -> Result<Vec<Field>> {
        fields_of(&self.schema)
    }

    pub fn kind(&self) -> &'static str {
        if self.is_managed { "MANAGED" } else { "EXTERNAL" }
    }

    pub fn partition_fields(&self) -> Result<Vec<Field>> {
        let fields = self.fields()?;
        // An entry of version 1 has the names as a script spelt them.
        let named = |name: &String| {
            let in_any_case = |field: &&Field| field.name.to_lowercase() == name.to_lowercase();
            let exact = fields.iter().rfind(|field| field.name == *name);
            exact.or_else(|| fields.iter().rfind(in_any_case)).cloned()
        };
        Ok(self.partition_by.iter().filter_map(named).collect())
    }

    /// Such as `a=1/b=x`.
    pub fn partition_name(&self, values: &[Option<String>]) -> String {
        let folders = self.partition_by.iter().zip(values);
        let folders = folders.map(|(column, value)| partition_folder(column, value.as_deref()));
        folders.collect::<Vec<_>>().join("/")
    }

    /// The partition in the folder where a write puts it, unless it has a location of its own.
    pub fn usual_partition(&self, values: PartitionValues) -> Partition {
        Partition {
            location: self.inner_path(&self.partition_name(&values)),
            values,
            other_format: None,
        }
    }

    /// The partition that a folder inside the table's lies in, if its name says.
    pub fn partition_at(&self, folder: &str) -> Option<Partition> {
        let names: Vec<_> = folder.split('/').take(self.partition_by.len()).collect();
        let value = |(at, wanted): (usize, &String)| {
            let (column, value) = partition_of(names.get(at)?)?;
            (column.to_lowercase() == wanted.to_lowercase()).then_some(value)
        };
        let values = self.partition_by.iter().enumerate().map(value).collect::<Option<_>>()?;
        Some(Partition { values, location: self.inner_path(&names.join("/")), other_format: None })
    }

    fn inner_path(&self, folder: &str) -> String {
        format!("{}/{folder}", self.location.trim_end_matches('/'))
    }

    pub fn options(&self) -> Options {
        self.options.iter().cloned().collect()
    }

    /// Hadoop's settings for the table's folder.
    pub fn hadoop(&self, settings: &Settings) -> Options {
        settings.hadoop(&self.options())
    }

    /// A later session must not write without what the table was created with.
    pub fn require_safeguards(&self, settings: &Settings) -> Result<()> {
        let hadoop = self.hadoop(settings);
        let is_missing = |key: &&String| {
            SAFEGUARDS.iter().any(|word| key.contains(word)) && hadoop.get(key).is_none()
        };
        self.unstored_options.iter().find(is_missing).map_or(Ok(()), |key| {
            Err(Error::argument(format!(
                "The table at {} was created with the option {key}, whose value the catalog does \
                 not store. Give it as a setting of the session.",
                self.location
            )))
        })
    }
}

/// Both parts are safe as names of folders.
#[derive(Clone, PartialEq, Eq)]
pub struct TableName {
    pub database: String,
    pub table: String,
}

impl TableName {
    pub(super) fn sorted(database: &str, mut names: Vec<String>) -> Vec<Self> {
        names.sort();
        names.into_iter().map(|table| Self { database: database.to_owned(), table }).collect()
    }

    pub fn parts(&self) -> Vec<String> {
        vec![self.database.clone(), self.table.clone()]
    }

    pub(super) fn key(&self) -> String {
        format!("{}.{}", self.database, self.table)
    }
}

impl std::fmt::Display for TableName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`.`{}`", self.database, self.table)
    }
}
