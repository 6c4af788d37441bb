//! What ALTER does to a table, a view or a database.

use std::collections::BTreeMap;

use super::statement::PartitionSpec;
use super::storage_format::SchemaMode;
use super::tree::{Name, Tree};
use super::types::{COMMENT_KEY, Field};
use crate::error::{Class, Error};

pub enum TableChange {
    Rename(Name),
    Properties(PropertyChange),
    AddColumns(Vec<Field>),
    Columns(Vec<(String, ColumnChange)>),
    RenameColumn(String, String),
    DropColumns {
        names: Vec<String>,
        must_exist: bool,
    },
    /// Its name, and its condition's text.
    AddConstraint(String, String),
    DropConstraint {
        name: String,
        must_exist: bool,
    },
    Location(String),
    /// SET SERDE and SET SERDEPROPERTIES.
    Serde {
        class: Option<String>,
        properties: Vec<(String, String)>,
    },
    Partitions(PartitionChange),
}

pub enum ColumnChange {
    Comment(Option<String>),
    /// The expression's text.
    Default(Option<String>),
    Nullable(bool),
    /// Its name and type must be the old ones, since the files keep theirs.
    Definition(Field),
}

pub enum PartitionChange {
    /// Each with its location, if it has one of its own.
    Add {
        partitions: Vec<(PartitionSpec, Option<String>)>,
        must_be_new: bool,
    },
    Drop {
        partitions: Vec<PartitionSpec>,
        must_exist: bool,
    },
    Rename(PartitionSpec, PartitionSpec),
    Relocate(PartitionSpec, String),
    /// MSCK REPAIR: the catalog's list follows the folders.
    Repair {
        adds: bool,
        drops: bool,
    },
}

pub enum ViewChange {
    Rename(Name),
    Properties(PropertyChange),
    Query { text: String, tree: Tree },
    SchemaMode(SchemaMode),
}

pub enum DatabaseChange {
    Properties(PropertyChange),
    Location(String),
}

/// Each key with its new value, or with none if it is unset.
pub struct PropertyChange(pub Vec<(String, Option<String>)>);

impl PropertyChange {
    pub fn setting(pairs: Vec<(String, String)>) -> Self {
        Self(pairs.into_iter().map(|(key, value)| (key, Some(value))).collect())
    }

    /// As in Spark, the property `comment` is the comment.
    pub fn apply(self, properties: &mut BTreeMap<String, String>, comment: &mut Option<String>) {
        for (key, value) in self.0 {
            match value {
                value if key == COMMENT_KEY => *comment = value,
                Some(value) => drop(properties.insert(key, value)),
                None => drop(properties.remove(&key)),
            }
        }
    }
}

/// For a change that would alter what a table's files mean. Spark refuses it too.
pub fn not_for_files(what: &str) -> Error {
    let message = format!("A table of files cannot {what}. Write a new table from a query.");
    Class::Analysis.error("UNSUPPORTED_FEATURE.TABLE_OPERATION", message)
}
