//! Creating tables, and changing their rows. This decides which part of a table's folder a statement
//! is about, and `storage` decides what may be removed of it.

mod assignment;
mod create;
mod defaults;
mod definition;
mod hive;
mod insert;
mod lengths;
mod listed;
mod location;
pub(super) mod nested;
mod partitions;
mod properties;

use std::collections::BTreeSet;

pub(super) use defaults::{default_of, is_keyword};
pub(super) use hive::change_hive_format;
pub(super) use partitions::no_partition;
pub(super) use properties::{change_properties, check_database_properties};

use super::Builder;
use crate::catalog::serdes::HIVE_BUCKETS;
use crate::catalog::{Partition, Table, TableName};
use crate::connectors::delta;
use crate::error::{Class, Error, Result};
use crate::formats::short_name;
use crate::plan::{DEFAULT_KEY, Expr, Name, PartitionSpec, SaveMode, Step, WriteRequest};
use crate::session::Frame;
use crate::session::write::overwrites_dynamically;
use crate::settings::Options;
use crate::storage::{FileSystem, Output, Scope};

const HIVE_BY_DEFAULT: &str = "spark.sql.legacy.createHiveTableByDefault";
const OVERWRITE_MODE: &str = "partitionOverwriteMode";

/// How the keys start of the writer's options that leave a table's files readable. As in Spark, the
/// table's own options decide the rest.
const WRITER_OPTIONS: [&str; 6] =
    ["compression", "maxrecordsperfile", "fs.", "mapreduce.", "orc.", "parquet."];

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

    /// Adds rows that have the table's columns to its folder, in place of the files in the scope.
    /// Gives the folders in it that got files. The catalog learns nothing.
    async fn write(
        &self,
        rows: &Frame,
        (name, table): (&TableName, &Table),
        scope: Scope,
        writer: &Options,
    ) -> Result<BTreeSet<String>> {
        table.require_safeguards(&self.settings())?;
        if table.properties.contains_key(HIVE_BUCKETS) {
            return Err(Error::unsupported(format!("writing to {name}, which has Hive's buckets")));
        }
        if scope == Scope::Everything {
            self.spare_the_catalog(&table.location)?;
        }
        // Spark would read a field that is left out as the column's default.
        let keeps_nulls = short_name(&table.format) == "json"
            && table.fields()?.iter().any(|field| field.metadata_text(DEFAULT_KEY).is_some());
        let own = table.options();
        let added = writer
            .iter()
            .filter(|(key, _)| WRITER_OPTIONS.iter().any(|start| key.starts_with(start)))
            .chain(keeps_nulls.then_some(("ignoreNullFields", "false")));
        let request = WriteRequest {
            format: Some(table.format.clone()),
            mode: if scope == Scope::Nothing { SaveMode::Append } else { SaveMode::Overwrite },
            partition_by: table.partition_by.clone(),
            options: own.iter().chain(added).chain([("path", table.location.as_str())]).collect(),
        };
        let mut rows = Frame::sharing(self.session.clone(), rows.relation()?);
        if let Some(buckets) = &table.buckets {
            let keys: Vec<_> = buckets.sorted_by.iter().map(|name| Expr::named(name)).collect();
            let sort = (!keys.is_empty()).then_some(Step::Sort { keys, within_partitions: true });
            let numbered = Step::Select(vec![Expr::star(Vec::new()), buckets.number()]);
            rows = self.steps(rows, sort.into_iter().chain([numbered])).await?;
        }
        let folders =
            Box::pin(rows.save_files(&request, scope, table.buckets.is_some(), self.job)).await?;
        self.session.refresh_table(name).map(|()| folders)
    }

    /// Of a partitioned table, only the files of partitions go.
    pub async fn truncate(&self, name: &Name, partition: &PartitionSpec) -> Result<()> {
        if let Some(table) = self.find_delta(name, &Options::default()).await? {
            return Box::pin(self.truncate_delta(&table, partition)).await;
        }
        let (name, table) = self.target(name).await?;
        if !table.is_managed {
            let message = format!("The table {name} does not own its files, so they stay.");
            return Err(Class::Analysis.error("CANNOT_TRUNCATE_EXTERNAL_TABLE", message));
        }
        let (named, mut found) = (self.named_partitions(&name, &table, partition)?, Vec::new());
        if named.is_single() || table.tracks_partitions {
            found = self.partitions_named(&name, &table, &named).await?;
        }
        if named.is_single() && found.is_empty() {
            return Err(no_partition(&name, &named));
        }
        let scope = match table.partition_by.is_empty() {
            true => Scope::Everything,
            false => Scope::Partitions(named.levels()),
        };
        Output::clear(&table.location, scope, &table.hadoop(&self.settings()), self.job).await?;
        for partition in self.lying_elsewhere(&table, &found)? {
            self.delete_partition(&table, partition).await?;
        }
        self.note_change(&name, &table, &found).await?;
        self.session.refresh_path(&table.location)
    }

    /// Follows a change to the files of a table, and of these of its partitions.
    pub(super) async fn note_change(
        &self,
        name: &TableName,
        table: &Table,
        partitions: &[Partition],
    ) -> Result<()> {
        self.session.refresh_table(name)?;
        let listed = partitions.iter().filter(|_| table.tracks_partitions);
        let values: Vec<_> = listed.map(|partition| partition.values.clone()).collect();
        self.catalog()?.metastore.forget_statistics(name, table, &values).await
    }

    pub async fn drop_table(&self, name: &TableName, table: &Table) -> Result<()> {
        if table.is_managed {
            self.spare_the_catalog(&table.location)?;
        }
        self.catalog()?.remove(name).await?;
        self.session.uncache_readers_of(name)?;
        if delta::is_format(&table.format) {
            self.session.refresh_path(&table.location)?;
        }
        self.delete_if_managed(table).await
    }

    pub(super) fn files_of(&self, table: &Table) -> FileSystem {
        FileSystem::new(table.hadoop(&self.settings()))
    }

    async fn delete_if_managed(&self, table: &Table) -> Result<()> {
        if table.is_managed {
            self.files_of(table).delete(&table.location, true).await?;
        }
        Ok(())
    }

    pub(super) async fn delete_partition(
        &self,
        table: &Table,
        partition: &Partition,
    ) -> Result<()> {
        self.spare_the_table(table, partition)?;
        self.files_of(table).delete(&partition.location, true).await.map(drop)
    }

    /// A partition's own location may be any folder, even one with the other partitions in it.
    pub(super) fn spare_the_table(&self, table: &Table, partition: &Partition) -> Result<()> {
        if self.lies_in(&table.location, &partition.location)? {
            return Err(Error::argument(format!(
                "Cannot remove all that {} holds for the partition {}, since the table itself is \
                 stored in it.",
                partition.location,
                table.partition_name(&partition.values)
            )));
        }
        self.spare_the_catalog(&partition.location)
    }

    /// Spark's metastore lies outside every table's folder, and so outlives whatever is done to one.
    pub(super) fn spare_the_catalog(&self, folder: &str) -> Result<()> {
        match self.catalog()?.folder() {
            Some(entries) if self.lies_in(entries, folder)? => Err(Error::argument(format!(
                "Cannot remove all that {folder} holds, since the catalog itself is stored in it."
            ))),
            _ => Ok(()),
        }
    }
}
