//! Our own metastore, which needs no server.
//!
//! A table's partitions are the folders that it has, so most tables need no list of them. Only an
//! exception has a record: a partition that lies elsewhere, or one whose folder outlived its drop.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::entries::{Entries, Version};
use super::metastore::Metastore;
use super::{
    DEFAULT_DATABASE, Database, Entry, Partition, PartitionValues, Table, TableName, Warehouse,
    already_exists, partitions,
};
use crate::error::{Class, Error, Result};
use crate::io::Filter;
use crate::plan::{MISSING_DEFAULT_KEY, SchemaMode};
use crate::settings::{Options, Settings};
use crate::storage::FileSystem;

const ENTRY: &str = ".json";
/// Releases that know only the first version pass over a file that ends like this.
const EXCEPTION: &str = ".partition";
const READS_AT_ONCE: usize = 16;

#[derive(Serialize, Deserialize)]
struct Exception {
    values: PartitionValues,
    /// `None` if the partition was dropped.
    location: Option<String>,
}

pub struct FolderMetastore {
    warehouse: Arc<Warehouse>,
    settings: Arc<Settings>,
    hadoop: Options,
}

fn version_of(entry: &Entry) -> Result<Version> {
    let needs_second = match entry {
        Entry::View(view) => view.schema_mode != SchemaMode::default(),
        Entry::Table(table) => {
            table.tracks_partitions
                || table.buckets.is_some()
                || table.fields()?.iter().any(|it| it.metadata_text(MISSING_DEFAULT_KEY).is_some())
        }
    };
    Ok(if needs_second { Version::Second } else { Version::First })
}

fn entry_file(name: &TableName) -> String {
    name.key() + ENTRY
}

fn exception_file(name: &TableName, table: &Table, values: &[Option<String>]) -> String {
    format!("{}/{}{EXCEPTION}", name.key(), table.partition_name(values))
}

impl FolderMetastore {
    pub fn new(warehouse: Arc<Warehouse>, settings: Arc<Settings>) -> Self {
        Self { warehouse, hadoop: settings.hadoop(&Options::default()), settings }
    }

    fn entries(&self) -> &Entries {
        &self.warehouse.entries
    }

    /// Such as `db` and `db.table`.
    async fn keys(&self) -> Result<Vec<String>> {
        let names = self.entries().names("", &self.hadoop).await?;
        Ok(names.iter().filter_map(|name| name.strip_suffix(ENTRY)).map(str::to_owned).collect())
    }

    async fn exception_files(&self, name: &TableName) -> Result<Vec<String>> {
        let mut files = self.entries().names(&format!("{}/", name.key()), &self.hadoop).await?;
        files.retain(|file| file.ends_with(EXCEPTION));
        Ok(files)
    }

    async fn exceptions(&self, name: &TableName) -> Result<Vec<Exception>> {
        let read = |file: String| async move { self.entries().get(&file, &self.hadoop).await };
        let reads = stream::iter(self.exception_files(name).await?).map(read);
        let found: Vec<Option<Exception>> = reads.buffered(READS_AT_ONCE).try_collect().await?;
        Ok(found.into_iter().flatten().collect())
    }

    async fn exception(
        &self,
        name: &TableName,
        table: &Table,
        values: &[Option<String>],
    ) -> Result<Option<Exception>> {
        self.entries().get(&exception_file(name, table, values), &self.hadoop).await
    }

    async fn put_exception(&self, name: &TableName, table: &Table, new: Exception) -> Result<()> {
        if !table.tracks_partitions
            && let Some(Entry::Table(mut stored)) = self.entry(name).await?
            && !std::mem::replace(&mut stored.tracks_partitions, true)
        {
            self.alter_entry(name, &Entry::Table(stored)).await?;
        }
        let file = exception_file(name, table, &new.values);
        self.entries().put(&file, Version::Second, &new, &self.hadoop).await
    }

    async fn remove_exceptions(&self, name: &TableName) -> Result<()> {
        for file in self.exception_files(name).await? {
            self.entries().remove(&file, &self.hadoop).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Metastore for FolderMetastore {
    async fn database_names(&self) -> Result<Vec<String>> {
        let mut names = self.keys().await?;
        names.retain(|key| !key.contains('.'));
        names.push(DEFAULT_DATABASE.to_owned());
        Ok(names)
    }

    async fn database(&self, name: &str) -> Result<Option<Database>> {
        if name != DEFAULT_DATABASE {
            return self.entries().get(&format!("{name}{ENTRY}"), &self.hadoop).await;
        }
        let (location, comment) = (self.warehouse.folder.clone(), Some("default database".into()));
        Ok(Some(Database { location, comment, ..Database::default() }))
    }

    async fn create_database(&self, name: &str, database: &Database) -> Result<()> {
        if self.database(name).await?.is_some() {
            let message = format!("The database `{name}` already exists.");
            return Err(Class::Analysis.error("SCHEMA_ALREADY_EXISTS", message));
        }
        self.alter_database(name, database).await
    }

    async fn alter_database(&self, name: &str, database: &Database) -> Result<()> {
        if name == DEFAULT_DATABASE {
            return Err(Error::unsupported(
                "a change to the default database, whose folder spark.sql.warehouse.dir names",
            ));
        }
        self.entries().put(&format!("{name}{ENTRY}"), Version::First, database, &self.hadoop).await
    }

    async fn drop_database(&self, name: &str) -> Result<()> {
        self.entries().remove(&format!("{name}{ENTRY}"), &self.hadoop).await
    }

    async fn entry_names(&self, database: &str) -> Result<Vec<String>> {
        let (keys, start) = (self.keys().await?, format!("{database}."));
        Ok(keys.iter().filter_map(|key| key.strip_prefix(&start)).map(str::to_owned).collect())
    }

    async fn view_names(&self, database: &str) -> Result<Vec<String>> {
        let mut views = Vec::new();
        for name in TableName::sorted(database, self.entry_names(database).await?) {
            if let Some(Entry::View(_)) = self.entry(&name).await? {
                views.push(name.table);
            }
        }
        Ok(views)
    }

    async fn entry(&self, name: &TableName) -> Result<Option<Entry>> {
        self.entries().get(&entry_file(name), &self.hadoop).await
    }

    async fn create_entry(&self, name: &TableName, entry: &Entry) -> Result<()> {
        if self.entry(name).await?.is_some() {
            return Err(already_exists(name));
        }
        // A drop that was cut short may have left some.
        self.remove_exceptions(name).await?;
        self.alter_entry(name, entry).await
    }

    async fn alter_entry(&self, name: &TableName, entry: &Entry) -> Result<()> {
        self.entries().put(&entry_file(name), version_of(entry)?, entry, &self.hadoop).await
    }

    /// Both names exist while the files move, so a failure leaves none without a table.
    async fn rename_entry(&self, name: &TableName, new_name: &TableName) -> Result<()> {
        let gone = || Error::External(format!("{name} was just dropped."));
        let mut table = match self.entry(name).await?.ok_or_else(gone)? {
            Entry::Table(table) => table,
            view => {
                self.create_entry(new_name, &view).await?;
                return self.drop_entry(name).await;
            }
        };
        let old_folder = table.location.clone();
        if table.is_managed {
            let database = self.database(&new_name.database).await?.ok_or_else(gone)?;
            table.location =
                format!("{}/{}", database.location.trim_end_matches('/'), new_name.table);
        }
        self.create_entry(new_name, &Entry::Table(table.clone())).await?;
        for mut exception in self.exceptions(name).await? {
            if let Some(location) = &mut exception.location
                && let Some(inner) = location.strip_prefix(&format!("{old_folder}/"))
            {
                *location = format!("{}/{inner}", table.location);
            }
            self.put_exception(new_name, &table, exception).await?;
        }
        self.warehouse.restore_options(name, &mut table);
        FileSystem::new(table.hadoop(&self.settings))
            .move_folder(&old_folder, &table.location)
            .await?;
        self.drop_entry(name).await
    }

    async fn drop_entry(&self, name: &TableName) -> Result<()> {
        self.entries().remove(&entry_file(name), &self.hadoop).await?;
        self.remove_exceptions(name).await
    }

    async fn partitions(
        &self,
        name: &TableName,
        table: &Table,
        _: &[Filter],
    ) -> Result<Vec<Partition>> {
        let exceptions = self.exceptions(name).await?.into_iter();
        let exceptions: HashMap<_, _> = exceptions.map(|it| (it.values, it.location)).collect();
        let mut found = partitions::in_folders(table, &self.settings).await?;
        // A folder that another partition has for its own is not a partition as well.
        let taken: HashSet<_> = exceptions.values().flatten().collect();
        found.retain(|it| !exceptions.contains_key(&it.values) && !taken.contains(&it.location));
        found.extend(exceptions.into_iter().filter_map(|(values, location)| {
            Some(Partition { values, location: location?, other_format: None })
        }));
        Ok(found)
    }

    async fn add_partitions(
        &self,
        name: &TableName,
        table: &Table,
        partitions: &[Partition],
    ) -> Result<()> {
        for partition in partitions {
            let known = self.exception(name, table, &partition.values).await?;
            if known.is_none_or(|known| known.location.is_none()) {
                self.relocate_partition(name, table, partition).await?;
            }
        }
        Ok(())
    }

    async fn relocate_partition(
        &self,
        name: &TableName,
        table: &Table,
        Partition { values, location, .. }: &Partition,
    ) -> Result<()> {
        if *location == table.usual_partition(values.clone()).location {
            return self.entries().remove(&exception_file(name, table, values), &self.hadoop).await;
        }
        let exception = Exception { values: values.clone(), location: Some(location.clone()) };
        self.put_exception(name, table, exception).await
    }

    async fn drop_partitions(
        &self,
        name: &TableName,
        table: &Table,
        partitions: &[PartitionValues],
    ) -> Result<()> {
        for values in partitions {
            // A managed table's usual folder is deleted, which says enough.
            if !table.is_managed || self.exception(name, table, values).await?.is_some() {
                let dropped = Exception { values: values.clone(), location: None };
                self.put_exception(name, table, dropped).await?;
            }
        }
        Ok(())
    }

    async fn forget_statistics(
        &self,
        name: &TableName,
        table: &Table,
        _: &[PartitionValues],
    ) -> Result<()> {
        if table.statistics.is_some()
            && let Some(Entry::Table(mut stored)) = self.entry(name).await?
        {
            stored.statistics = None;
            self.alter_entry(name, &Entry::Table(stored)).await?;
        }
        Ok(())
    }
}
