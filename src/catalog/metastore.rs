//! What keeps databases, tables, views and partitions: our own folder, Hive's metastore or Glue.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{Table, TableName, View};
use crate::error::{Error, Result};
use crate::io::Filter;

/// Keys keep their case.
pub type Properties = BTreeMap<String, String>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Database {
    /// Empty for one of Glue's that has none.
    pub location: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    #[serde(default, skip_serializing_if = "Properties::is_empty")]
    pub properties: Properties,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
}

/// Tables and views share their names.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Entry {
    Table(Box<Table>),
    View(Box<View>),
}

/// The text of each partition column's value, in the table's order. `None` is null.
pub type PartitionValues = Vec<Option<String>>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Partition {
    pub values: PartitionValues,
    /// It may lie anywhere, and need not look like `column=value`.
    pub location: String,
    /// How its files are stored, in words for an error, if that is not how the table's are.
    #[serde(skip)]
    pub other_format: Option<String>,
}

impl Partition {
    pub fn require_format_of(&self, name: &TableName, table: &Table) -> Result<()> {
        self.other_format.as_ref().map_or(Ok(()), |format| {
            Err(Error::unsupported(format!(
                "the partition {} of {name}, which is stored otherwise than its table: {format}",
                table.partition_name(&self.values)
            )))
        })
    }
}

/// No method deletes a file, or has a server do so: the session decides what is deleted.
#[async_trait]
pub trait Metastore: Send + Sync {
    /// In any order, with `default`.
    async fn database_names(&self) -> Result<Vec<String>>;

    async fn database(&self, name: &str) -> Result<Option<Database>>;

    /// Fails with `SCHEMA_ALREADY_EXISTS` if the name is taken.
    async fn create_database(&self, name: &str, database: &Database) -> Result<()>;

    async fn alter_database(&self, name: &str, database: &Database) -> Result<()>;

    /// The database is empty by now.
    async fn drop_database(&self, name: &str) -> Result<()>;

    /// The names of its tables and views, in any order, even of those that cannot be opened.
    async fn entry_names(&self, database: &str) -> Result<Vec<String>>;

    async fn view_names(&self, database: &str) -> Result<Vec<String>>;

    /// `None` also if the database does not exist. One that firesteel would misread, such as a
    /// transactional table, is refused by name.
    async fn entry(&self, name: &TableName) -> Result<Option<Entry>>;

    /// Fails with `TABLE_OR_VIEW_ALREADY_EXISTS` if the name is taken.
    async fn create_entry(&self, name: &TableName, entry: &Entry) -> Result<()>;

    /// Keeps the partitions, and whatever other tools have stored that [`Entry`] has no place for.
    /// Partitions follow a change of the table's columns.
    async fn alter_entry(&self, name: &TableName, entry: &Entry) -> Result<()>;

    /// A managed table's folder moves to the place of its new name, with its partitions.
    async fn rename_entry(&self, name: &TableName, new_name: &TableName) -> Result<()>;

    /// With its partitions.
    async fn drop_entry(&self, name: &TableName) -> Result<()>;

    /// Those of a table that [tracks them](Table::tracks_partitions). The filters may test any
    /// column. They are applied again, so more partitions may come back, but never fewer.
    async fn partitions(
        &self,
        name: &TableName,
        table: &Table,
        filters: &[Filter],
    ) -> Result<Vec<Partition>>;

    /// A partition that is already there stays as it is.
    async fn add_partitions(
        &self,
        name: &TableName,
        table: &Table,
        partitions: &[Partition],
    ) -> Result<()>;

    /// Gives an existing partition another location. No file moves.
    async fn relocate_partition(
        &self,
        name: &TableName,
        table: &Table,
        partition: &Partition,
    ) -> Result<()>;

    /// One that is not there is passed over.
    async fn drop_partitions(
        &self,
        name: &TableName,
        table: &Table,
        partitions: &[PartitionValues],
    ) -> Result<()>;

    /// The files of the table, and of these of its partitions, have changed. Hive answers some
    /// queries from stored counts, so those must go.
    async fn forget_statistics(
        &self,
        name: &TableName,
        table: &Table,
        partitions: &[PartitionValues],
    ) -> Result<()>;
}
