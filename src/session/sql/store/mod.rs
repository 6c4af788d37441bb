//! Creating tables, and changing their rows. This decides which part of a table's folder a statement
//! is about, and `storage` decides what may be removed of it.

mod assignment;
mod create;
mod definition;
mod insert;
mod lengths;
mod location;
mod nested;
mod partitions;

use super::Builder;
use crate::catalog::{Table, TableName};
use crate::error::{Class, Error, Result};
use crate::plan::{Name, PartitionSpec, SaveMode, WriteRequest};
use crate::session::Frame;
use crate::session::write::overwrites_dynamically;
use crate::settings::Options;
use crate::storage::{FileSystem, Output, Scope};

const HIVE_BY_DEFAULT: &str = "spark.sql.legacy.createHiveTableByDefault";
const OVERWRITE_MODE: &str = "partitionOverwriteMode";

/// How the keys start of the writer's options that leave a table's files readable. As in Spark, the
/// table's own options decide the rest.
const WRITER_OPTIONS: [&str; 5] =
    ["compression", "maxrecordsperfile", "fs.", "mapreduce.", "parquet."];

impl Builder<'_> {
    /// What an overwrite replaces unless it names partitions. A writer's option can only narrow it.
    fn overwrite_scope(&self, table: &Table, writer: &Options) -> Result<Scope> {
        let settings = self.settings();
        let is_dynamic = (writer.get(OVERWRITE_MODE).is_some()
            && overwrites_dynamically(writer, &settings)?)
            || overwrites_dynamically(&table.options(), &settings)?;
        Ok(match is_dynamic && !table.partition_by.is_empty() {
            true => Scope::WrittenPartitions,
            false => Scope::Everything,
        })
    }

    /// Adds rows that have the table's columns, in place of the files in the scope.
    async fn write(
        &self,
        rows: &Frame,
        (name, table): (&TableName, &Table),
        scope: Scope,
        writer: &Options,
    ) -> Result<()> {
        table.require_safeguards(&self.settings())?;
        if scope == Scope::Everything {
            self.spare_the_catalog(&table.location)?;
        }
        let own = table.options();
        let added = writer
            .iter()
            .filter(|(key, _)| WRITER_OPTIONS.iter().any(|start| key.starts_with(start)));
        let request = WriteRequest {
            format: Some(table.format.clone()),
            mode: if scope == Scope::Nothing { SaveMode::Append } else { SaveMode::Overwrite },
            partition_by: table.partition_by.clone(),
            options: own.iter().chain(added).chain([("path", table.location.as_str())]).collect(),
        };
        Box::pin(rows.save_files(&request, scope, self.job)).await?;
        self.session.refresh_table(name)
    }

    /// Of a partitioned table, only partition folders go.
    pub async fn truncate(&self, name: &Name, partition: &PartitionSpec) -> Result<()> {
        let (name, table) = self.target(name).await?;
        if !table.is_managed {
            let message = format!("The table {name} does not own its files, so they stay.");
            return Err(Class::Analysis.error("CANNOT_TRUNCATE_EXTERNAL_TABLE", message));
        }
        let named = self.named_partitions(&name, &table, partition).await?;
        if named.is_single() && !self.has_partition(&table, &named).await? {
            let message =
                format!("The table {name} has no partition {}.", named.leading_folders().join("/"));
            return Err(Class::Analysis.error("PARTITIONS_NOT_FOUND", message));
        }
        let scope = match table.partition_by.is_empty() {
            true => Scope::Everything,
            false => Scope::Partitions(named.levels()),
        };
        Output::clear(&table.location, scope, &table.hadoop(&self.settings()), self.job).await?;
        self.session.refresh_path(&table.location)
    }

    pub async fn drop_table(&self, name: &TableName, table: &Table) -> Result<()> {
        if table.is_managed {
            self.spare_the_catalog(&table.location)?;
        }
        self.catalog()?.remove_table(name, &self.hadoop()).await?;
        self.session.uncache_readers_of(name)?;
        self.delete_if_managed(table).await
    }

    async fn delete_if_managed(&self, table: &Table) -> Result<()> {
        if table.is_managed {
            FileSystem::new(table.hadoop(&self.settings())).delete(&table.location, true).await?;
        }
        Ok(())
    }

    /// Spark's metastore lies outside every table's folder, and so outlives whatever is done to one.
    fn spare_the_catalog(&self, folder: &str) -> Result<()> {
        match self.catalog()?.folder() {
            Some(entries) if self.lies_in(entries, folder)? => Err(Error::argument(format!(
                "Cannot remove all that {folder} holds, since the catalog itself is stored in it."
            ))),
            _ => Ok(()),
        }
    }
}
