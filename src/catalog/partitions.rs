//! A table's partitions: those that the metastore lists, or else the folders that it has.

use indexmap::IndexMap;

use super::{Catalog, Partition, Table, TableName};
use crate::error::Result;
use crate::io::Filter;
use crate::settings::Settings;
use crate::storage::{Directory, FileSystem};

/// The partition folders in the table's own, even empty ones.
pub(super) async fn in_folders(table: &Table, settings: &Settings) -> Result<Vec<Partition>> {
    let hadoop = table.hadoop(settings);
    let status = FileSystem::new(hadoop.clone()).status(&table.location).await?;
    if !status.is_some_and(|status| status.is_folder) {
        return Ok(Vec::new());
    }
    let folders = Directory::open(&table.location, &hadoop).await?.folders().await?;
    let found = folders.iter().filter_map(|folder| table.partition_at(folder));
    let distinct: IndexMap<_, _> = found.map(|it| (it.location.clone(), it)).collect();
    Ok(distinct.into_values().collect())
}

impl Catalog {
    /// At least those that pass the filters.
    pub async fn partitions(
        &self,
        name: &TableName,
        table: &Table,
        filters: &[Filter],
    ) -> Result<Vec<Partition>> {
        match table.tracks_partitions {
            true => self.metastore.partitions(name, table, filters).await,
            false => self.partition_folders(table).await,
        }
    }

    /// Whether or not the metastore lists them.
    pub async fn partition_folders(&self, table: &Table) -> Result<Vec<Partition>> {
        in_folders(table, &self.settings).await
    }
}
