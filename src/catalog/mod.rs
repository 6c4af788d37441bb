//! Databases, tables and views: names for folders of files, and for queries.
//!
//! A [`Metastore`] keeps them. Unless the settings name Hive's or Glue's, it is our own: as in
//! Spark, its names last as long as the session, and with Hive support each is a small JSON file in
//! the warehouse, which later sessions find.

mod entries;
mod folder;
mod metastore;
mod partitions;
pub mod serdes;
mod servers;
mod shared;
mod table;
mod view;
mod warehouse;

use std::sync::Arc;

pub use metastore::{Database, Entry, Partition, PartitionValues, Properties};
pub use shared::{SESSION_CATALOG, refuse_plugin};
pub use table::{Table, TableName, TableStatistics};
pub use view::{View, found_view};
pub use warehouse::Warehouse;

use crate::error::{Class, Error, Result, near_names};
use crate::settings::Settings;
use entries::Entries;
use metastore::Metastore;

pub const DEFAULT_DATABASE: &str = "default";
/// The folder of the entries, in the warehouse.
pub const ENTRIES_FOLDER: &str = "_firesteel_catalog";
const IMPLEMENTATION: &str = "spark.sql.catalogImplementation";

pub fn is_valid_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

pub fn already_exists(name: &TableName) -> Error {
    let message = format!("The table or view {name} already exists.");
    Class::Analysis.error("TABLE_OR_VIEW_ALREADY_EXISTS", message)
}

/// A metastore, under the settings of one statement.
#[derive(Clone)]
pub struct Catalog {
    warehouse: Arc<Warehouse>,
    pub metastore: Arc<dyn Metastore>,
    /// Whether it is Hive's or Glue's.
    pub is_shared: bool,
    settings: Arc<Settings>,
}

impl Catalog {
    /// Where our own entries are stored, if they outlast the session.
    pub fn folder(&self) -> Option<&str> {
        match &self.warehouse.entries {
            Entries::Folder(folder) if !self.is_shared => Some(folder),
            _ => None,
        }
    }

    pub async fn databases(&self) -> Result<Vec<String>> {
        let mut names = self.metastore.database_names().await?;
        names.sort();
        Ok(names)
    }

    pub async fn database(&self, name: &str) -> Result<Database> {
        if let Some(found) = self.metastore.database(name).await? {
            return Ok(found);
        }
        let near = near_names(name, self.databases().await?.iter().map(String::as_str));
        let message = format!("There is no database `{name}`. Did you mean {near}?");
        Err(Class::Analysis.error("SCHEMA_NOT_FOUND", message))
    }

    /// Where a database keeps its tables.
    pub async fn location(&self, database: &str) -> Result<String> {
        let Database { location, .. } = self.database(database).await?;
        Ok(if location.is_empty() { self.usual_location(database) } else { location })
    }

    /// Of a database that is given none.
    pub fn usual_location(&self, database: &str) -> String {
        format!("{}/{database}.db", self.warehouse.folder)
    }

    /// The names of its tables and views, in order.
    pub async fn tables(&self, database: &str) -> Result<Vec<TableName>> {
        Ok(TableName::sorted(database, self.metastore.entry_names(database).await?))
    }

    pub async fn views(&self, database: &str) -> Result<Vec<TableName>> {
        Ok(TableName::sorted(database, self.metastore.view_names(database).await?))
    }

    pub async fn entry(&self, name: &TableName) -> Result<Option<Entry>> {
        let mut entry = self.metastore.entry(name).await?;
        if let Some(Entry::Table(table)) = &mut entry {
            self.warehouse.restore_options(name, table);
        }
        Ok(entry)
    }

    /// Whether a table or a view has the name, even one that cannot be opened.
    pub async fn has(&self, name: &TableName) -> Result<bool> {
        match self.metastore.entry(name).await {
            Err(Error::Unsupported(_)) => Ok(true),
            entry => Ok(entry?.is_some()),
        }
    }

    /// Fails if the name is a view's.
    pub async fn table(&self, name: &TableName) -> Result<Option<Table>> {
        self.entry(name).await?.map(|entry| entry.into_table(name)).transpose()
    }

    pub async fn view(&self, name: &TableName) -> Result<Option<View>> {
        Ok(match self.metastore.entry(name).await? {
            Some(Entry::View(view)) => Some(*view),
            _ => None,
        })
    }

    /// The table without the options that may be keys or passwords, which only the session keeps.
    fn entry_to_store(&self, name: &TableName, mut table: Table) -> Entry {
        let is_unstored = |(key, _): &mut (String, String)| key.to_lowercase().starts_with("fs.");
        let unstored: Vec<_> = table.options.extract_if(.., is_unstored).collect();
        if !unstored.is_empty() {
            table.unstored_options = unstored.iter().map(|(key, _)| key.to_lowercase()).collect();
        }
        self.warehouse.unstored_options.lock().insert(name.key(), unstored);
        Entry::Table(Box::new(table))
    }

    pub async fn create_table(&self, name: &TableName, table: Table) -> Result<()> {
        self.metastore.create_entry(name, &self.entry_to_store(name, table)).await
    }

    pub async fn alter_table(&self, name: &TableName, table: Table) -> Result<()> {
        self.metastore.alter_entry(name, &self.entry_to_store(name, table)).await
    }

    /// Nothing of the old table stays. Our own entry is replaced in one step, where it can be.
    pub async fn replace_table(&self, name: &TableName, old: &Table, new: Table) -> Result<()> {
        if !self.is_shared && !old.tracks_partitions {
            return self.alter_table(name, new).await;
        }
        self.metastore.drop_entry(name).await?;
        self.create_table(name, new).await
    }

    pub async fn rename(&self, name: &TableName, new_name: &TableName) -> Result<()> {
        self.metastore.rename_entry(name, new_name).await?;
        let mut options = self.warehouse.unstored_options.lock();
        let kept = options.remove(&name.key()).unwrap_or_default();
        options.insert(new_name.key(), kept);
        Ok(())
    }

    /// Forgets the name, and leaves the files.
    pub async fn remove(&self, name: &TableName) -> Result<()> {
        self.metastore.drop_entry(name).await?;
        self.warehouse.unstored_options.lock().remove(&name.key());
        Ok(())
    }
}
