//! Adding, dropping, renaming and moving partitions, and MSCK REPAIR.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};

use crate::catalog::{Partition, PartitionValues, Table, TableName};
use crate::error::{Class, Error, Result};
use crate::plan::{PartitionChange, PartitionSpec};
use crate::session::sql::Builder;
use crate::session::sql::store::no_partition;

const REQUESTS_AT_ONCE: usize = 16;

fn taken(name: &TableName, table: &Table, partition: &Partition) -> Error {
    let folder = table.partition_name(&partition.values);
    let message = format!("The table {name} already has the partition {folder}.");
    Class::Analysis.error("PARTITIONS_ALREADY_EXIST", message)
}

fn values_of(partitions: &[Partition]) -> Vec<PartitionValues> {
    partitions.iter().map(|partition| partition.values.clone()).collect()
}

impl Builder<'_> {
    pub(super) async fn alter_partitions(
        &self,
        name: &TableName,
        table: Table,
        change: PartitionChange,
    ) -> Result<()> {
        let is_repair = matches!(change, PartitionChange::Repair { .. });
        let catalog = self.catalog()?;
        if table.partition_by.is_empty() {
            let condition =
                if is_repair { "NOT_A_PARTITIONED_TABLE" } else { "_LEGACY_ERROR_TEMP_1251" };
            return Err(
                Class::Analysis.error(condition, format!("The table {name} is not partitioned."))
            );
        }
        if catalog.is_shared && !table.tracks_partitions && !is_repair {
            let message = format!(
                "The catalog has no list of the partitions of {name}. Run MSCK REPAIR TABLE first."
            );
            return Err(Class::Analysis.error("_LEGACY_ERROR_TEMP_1251", message));
        }
        match change {
            PartitionChange::Add { partitions, must_be_new } => {
                self.add_partitions(name, &table, partitions, must_be_new).await?
            }
            PartitionChange::Drop { partitions, must_exist } => {
                self.drop_partitions(name, &table, &partitions, must_exist).await?
            }
            PartitionChange::Rename(old, new) => {
                self.rename_partition(name, &table, &old, &new).await?
            }
            PartitionChange::Relocate(clause, path) => {
                let old = self.existing_partition(name, &table, &clause).await?;
                let location = self.location_under(&table.location, &path)?;
                catalog
                    .metastore
                    .relocate_partition(name, &table, &Partition { location, ..old })
                    .await?
            }
            PartitionChange::Repair { adds, drops } => {
                self.repair(name, &table, adds, drops).await?
            }
        }
        self.note_change(name, &table, &[]).await
    }

    /// The partition that a clause names in full, at its usual place, and as it is if it exists.
    async fn one_partition(
        &self,
        name: &TableName,
        table: &Table,
        clause: &PartitionSpec,
    ) -> Result<(Partition, Option<Partition>)> {
        let named = self.named_partitions(name, table, clause)?;
        let values = named.single_values().ok_or_else(|| {
            let columns = table.partition_by.join(", ");
            let message =
                format!("This needs a value for each partition column of {name}: {columns}.");
            Class::Analysis.error("_LEGACY_ERROR_TEMP_1232", message)
        })?;
        Ok((table.usual_partition(values), self.partitions_named(name, table, &named).await?.pop()))
    }

    pub async fn existing_partition(
        &self,
        name: &TableName,
        table: &Table,
        clause: &PartitionSpec,
    ) -> Result<Partition> {
        match self.one_partition(name, table, clause).await? {
            (_, Some(found)) => Ok(found),
            _ => Err(no_partition(name, &self.named_partitions(name, table, clause)?)),
        }
    }

    async fn add_partitions(
        &self,
        name: &TableName,
        table: &Table,
        partitions: Vec<(PartitionSpec, Option<String>)>,
        must_be_new: bool,
    ) -> Result<()> {
        let (catalog, mut added) = (self.catalog()?, Vec::new());
        for (clause, path) in partitions {
            let (mut new, old) = self.one_partition(name, table, &clause).await?;
            if let Some(path) = path {
                let location = self.location_under(&table.location, &path)?;
                if !self.is_same_folder(&location, &new.location)? {
                    new.location = location;
                }
            }
            match old {
                None => added.push(new),
                // In our own catalog, a folder is a partition before a script says so.
                Some(old)
                    if !catalog.is_shared
                        && self.is_same_folder(&old.location, &new.location)? => {}
                Some(_) if must_be_new => return Err(taken(name, table, &new)),
                Some(_) => {}
            }
        }
        for partition in added.iter().filter(|_| !catalog.is_shared) {
            // Its folder is all that says so, unless it lies elsewhere.
            if partition.location == table.usual_partition(partition.values.clone()).location {
                self.files_of(table).mkdirs(&partition.location).await?;
            }
        }
        catalog.metastore.add_partitions(name, table, &added).await
    }

    /// A clause may leave columns out, and then names every partition with its values.
    async fn drop_partitions(
        &self,
        name: &TableName,
        table: &Table,
        clauses: &[PartitionSpec],
        must_exist: bool,
    ) -> Result<()> {
        let mut dropped = Vec::new();
        for clause in clauses {
            let named = self.named_partitions(name, table, clause)?;
            match self.partitions_named(name, table, &named).await? {
                found if found.is_empty() && must_exist => return Err(no_partition(name, &named)),
                found => dropped.extend(found),
            }
        }
        let owned = dropped.iter().filter(|_| table.is_managed);
        owned.clone().try_for_each(|partition| self.spare_the_table(table, partition))?;
        self.catalog()?.metastore.drop_partitions(name, table, &values_of(&dropped)).await?;
        for partition in Vec::from_iter(owned) {
            self.delete_partition(table, partition).await?;
        }
        Ok(())
    }

    /// As in Spark, only a managed table's files move.
    async fn rename_partition(
        &self,
        name: &TableName,
        table: &Table,
        old: &PartitionSpec,
        new: &PartitionSpec,
    ) -> Result<()> {
        let old = self.existing_partition(name, table, old).await?;
        old.require_format_of(name, table)?;
        let mut new = match self.one_partition(name, table, new).await? {
            (new, None) => new,
            (new, Some(_)) => return Err(taken(name, table, &new)),
        };
        if table.is_managed {
            self.spare_the_table(table, &old)?;
            self.refuse_occupied(name, &Table { location: new.location.clone(), ..table.clone() })
                .await?;
        } else {
            new.location = old.location.clone();
        }
        // Both exist while the files move, so a failure leaves none without a partition.
        let metastore = self.catalog()?.metastore;
        metastore.add_partitions(name, table, std::slice::from_ref(&new)).await?;
        self.files_of(table).move_folder(&old.location, &new.location).await?;
        metastore.drop_partitions(name, table, &[old.values]).await
    }

    async fn repair(&self, name: &TableName, table: &Table, adds: bool, drops: bool) -> Result<()> {
        let catalog = self.catalog()?;
        if !table.tracks_partitions && (!catalog.is_shared || !adds) {
            return Ok(());
        }
        let listed = Table { tracks_partitions: true, ..table.clone() };
        let known = catalog.partitions(name, &listed, &[]).await?;
        if adds {
            let values: HashSet<_> = known.iter().map(|partition| &partition.values).collect();
            let locations: HashSet<_> = known.iter().map(|partition| &partition.location).collect();
            let mut found = catalog.partition_folders(table).await?;
            found.retain(|it| !values.contains(&it.values) && !locations.contains(&it.location));
            catalog.metastore.add_partitions(name, &listed, &found).await?;
        }
        if drops {
            let files = &self.files_of(table);
            let if_gone = |partition: Partition| async move {
                let status = files.status(&partition.location).await?;
                Ok::<_, Error>(status.is_none().then_some(partition.values))
            };
            let checks = stream::iter(known).map(if_gone).buffered(REQUESTS_AT_ONCE);
            let gone: Vec<_> = checks.try_collect().await?;
            let gone: Vec<_> = gone.into_iter().flatten().collect();
            catalog.metastore.drop_partitions(name, &listed, &gone).await?;
        }
        if table.tracks_partitions { Ok(()) } else { catalog.alter_table(name, listed).await }
    }
}
