//! A table's partition folders, and those that a PARTITION clause names.

use std::collections::BTreeSet;

use arrow::array::AsArray;

use crate::catalog::{Table, TableName};
use crate::error::{Class, Error, Result};
use crate::formats::{partition_column, partition_folder};
use crate::plan::{DataType, ExprRef, Field, Name, PartitionSpec, Step, Tree};
use crate::session::sql::Builder;
use crate::storage::{Directory, FileSystem, Level, parent};

/// A constant of a PARTITION clause, as the text that its column's value has. `None` is null.
pub type Constant = Option<String>;

/// Each partition column of a table, with its constant if the clause gives one.
pub struct NamedPartitions(pub Vec<(String, Option<Constant>)>);

impl NamedPartitions {
    fn folders(&self) -> impl Iterator<Item = Option<String>> {
        self.0.iter().map(|(column, constant)| {
            constant.as_ref().map(|text| partition_folder(column, text.as_deref()))
        })
    }

    /// The folders that the constants name, up to the first column without one.
    pub fn leading_folders(&self) -> Vec<String> {
        self.folders().map_while(|folder| folder).collect()
    }

    /// Whether it is one partition, down to the innermost folder.
    pub fn is_single(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|(_, constant)| constant.is_some())
    }

    pub fn levels(&self) -> Vec<Level> {
        let any = |column: &str| {
            let folder = partition_folder(column, None);
            Level::Any(folder.split('=').next().unwrap_or_default().to_owned())
        };
        let levels = self.0.iter().zip(self.folders());
        levels
            .map(|((column, _), folder)| folder.map_or_else(|| any(column), Level::Named))
            .collect()
    }
}

/// The partition columns that a file's folders stand for, if they all stand for one.
fn columns_of(folders: &str) -> Option<Vec<String>> {
    folders.split('/').map(partition_column).collect()
}

impl Builder<'_> {
    /// The folders of the table that hold files, such as `a=1/b=x`.
    async fn folders_in(&self, table: &Table) -> Result<BTreeSet<String>> {
        let hadoop = table.hadoop(&self.settings());
        let status = FileSystem::new(hadoop.clone()).status(&table.location).await?;
        if !status.is_some_and(|status| status.is_folder) {
            return Ok(BTreeSet::new());
        }
        let files = Directory::open(&table.location, &hadoop).await?.list().await?;
        let folders =
            files.iter().map(|file| parent(file)).filter(|folder| !folder.starts_with('.'));
        Ok(folders.map(str::to_owned).collect())
    }

    /// As in Spark, partition folders count whether or not a table declares them.
    pub(super) async fn partition_columns_in(&self, table: &Table) -> Result<Vec<String>> {
        if table.options().flag("recursiveFileLookup", false)? {
            return Ok(Vec::new());
        }
        let folders = self.folders_in(table).await?;
        Ok(folders.iter().find_map(|folder| columns_of(folder)).unwrap_or_default())
    }

    /// The table with the partition columns that its folder has gained since it was declared.
    pub(super) async fn with_found_partitions(
        &self,
        name: &TableName,
        table: Table,
    ) -> Result<Table> {
        if table.is_managed || !table.partition_by.is_empty() {
            return Ok(table);
        }
        let (found, fields) = (self.partition_columns_in(&table).await?, table.fields()?);
        let context = self.session.configuration().context;
        let is_last = |(key, field): (&String, &Field)| context.rules.same_name(key, &field.name);
        if found.len() < fields.len() && found.iter().rev().zip(fields.iter().rev()).all(is_last) {
            return Ok(Table { partition_by: found, ..table });
        }
        Err(Error::argument(format!(
            "The folder of {name} is partitioned by {}, which the table does not say. Drop the \
             table, which keeps its files, and create it again.",
            found.join(", ")
        )))
    }

    pub(super) async fn named_partitions(
        &self,
        name: &TableName,
        table: &Table,
        clause: &PartitionSpec,
    ) -> Result<NamedPartitions> {
        let (context, fields) = (self.session.configuration().context, table.fields()?);
        let keys = &fields[fields.len().saturating_sub(table.partition_by.len())..];
        let mut named: Vec<_> = table.partition_by.iter().map(|key| (key.clone(), None)).collect();
        for (column, value) in clause {
            let Some(at) = keys.iter().position(|key| context.rules.same_name(&key.name, column))
            else {
                let message = format!("`{column}` is not a partition column of {name}.");
                return Err(Class::Analysis.error("PARTITIONS_NOT_FOUND", message));
            };
            if let Some(value) = value {
                named[at].1 = Some(self.partition_value(value, &keys[at]).await?);
            }
        }
        Ok(NamedPartitions(named))
    }

    /// `'01'` names the same partition of an integer column as `1`.
    async fn partition_value(&self, value: &ExprRef, column: &Field) -> Result<Constant> {
        let given = value.clone().cast(DataType::String);
        let stored =
            self.with_lengths_checked(given.clone().cast(column.data_type.clone()), column)?;
        let texts = Step::Select(vec![given, stored.cast(DataType::String)]);
        let row = self
            .build(&Tree::one_row())
            .await?
            .then_under(texts, &self.context_with_ansi(true)?)?;
        let batches = row.collect(self.job).await?.batches;
        let text = |at: usize| {
            let texts = batches.iter().flat_map(|batch| batch.column(at).as_string::<i32>());
            texts.flatten().next().map(str::to_owned)
        };
        if text(0).is_some_and(|given| given.is_empty()) {
            let message = format!("The value of the partition column `{}` is empty.", column.name);
            return Err(Class::Analysis.error("INVALID_PARTITION_SPEC", message));
        }
        Ok(text(1))
    }

    pub(super) async fn has_partition(
        &self,
        table: &Table,
        named: &NamedPartitions,
    ) -> Result<bool> {
        let folder = format!("{}/{}", table.location, named.leading_folders().join("/"));
        Ok(FileSystem::new(table.hadoop(&self.settings())).status(&folder).await?.is_some())
    }

    /// SHOW PARTITIONS.
    pub async fn partitions_of(&self, name: &Name, clause: &PartitionSpec) -> Result<Vec<String>> {
        let (name, table) = self.target(name).await?;
        if table.partition_by.is_empty() {
            return Err(Class::Analysis.error(
                "INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY",
                format!("The table {name} is not partitioned."),
            ));
        }
        let wanted: Vec<_> =
            self.named_partitions(&name, &table, clause).await?.folders().collect();
        let is_wanted = |folder: &String| {
            let is_named = |(part, wanted): (&str, &Option<String>)| {
                wanted.as_deref().is_none_or(|wanted| wanted == part)
            };
            columns_of(folder).is_some_and(|columns| columns.len() == wanted.len())
                && folder.split('/').zip(&wanted).all(is_named)
        };
        Ok(self.folders_in(&table).await?.into_iter().filter(is_wanted).collect())
    }
}
