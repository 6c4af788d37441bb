//! What the catalog knows of a table.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::plan::{DataType, Field};
use crate::settings::{Options, Settings};

/// The words in those of a file system's options that protect files, or say where they go.
const SAFEGUARDS: [&str; 4] = ["encryption", ".cse.", ".acl", "endpoint"];

/// Version 1 of a table's entry. Older releases pass over the optional fields, so none of them may
/// decide what is deleted.
#[derive(Clone, Serialize, Deserialize)]
pub struct Table {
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
}

impl Table {
    pub fn fields(&self) -> Result<Vec<Field>> {
        match DataType::from_json(&self.schema.to_string())? {
            DataType::Struct(fields) => Ok(fields.to_vec()),
            other => Err(Error::External(format!(
                "The table at {} has {other} for a schema.",
                self.location
            ))),
        }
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
    pub(super) fn key(&self) -> String {
        format!("{}.{}", self.database, self.table)
    }
}

impl std::fmt::Display for TableName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`.`{}`", self.database, self.table)
    }
}
