//! A table's partitions, and those that a PARTITION clause names.

use datafusion::common::ScalarValue;

use crate::catalog::{Partition, PartitionValues, Table, TableName};
use crate::error::{Class, Error, Result};
use crate::formats::{partition_folder, partition_of};
use crate::io::{Filter, Test};
use crate::plan::{DataType, ExprRef, Field, Name, PartitionSpec};
use crate::resolve::constant;
use crate::session::sql::Builder;
use crate::storage::{Directory, Level, parent};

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

    pub fn single_values(&self) -> Option<PartitionValues> {
        self.0.iter().map(|(_, constant)| constant.clone()).collect()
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

pub fn no_partition(name: &TableName, named: &NamedPartitions) -> Error {
    let folders: Vec<_> = named.folders().flatten().collect();
    let message = format!("The table {name} has no partition {}.", folders.join("/"));
    Class::Analysis.error("PARTITIONS_NOT_FOUND", message)
}

/// The partition columns that a file's folders stand for, if they all stand for one.
fn columns_of(folders: &str) -> Option<Vec<String>> {
    folders.split('/').map(|folder| Some(partition_of(folder)?.0)).collect()
}

/// Another program may have named the folder of the number 3 `03`.
fn is_same_value(constant: &Constant, value: &Option<String>, column: &Field) -> bool {
    let number = |text: &Option<String>| text.as_ref()?.parse::<i64>().ok();
    constant == value
        || (column.data_type.is_integral()
            && number(value).is_some_and(|it| Some(it) == number(constant)))
}

impl Builder<'_> {
    /// As in Spark, partition folders count whether or not a table declares them.
    pub(super) async fn partition_columns_in(&self, table: &Table) -> Result<Vec<String>> {
        let status = self.files_of(table).status(&table.location).await?;
        if table.options().flag("recursiveFileLookup", false)?
            || !status.is_some_and(|status| status.is_folder)
        {
            return Ok(Vec::new());
        }
        let folder = Directory::open(&table.location, &table.hadoop(&self.settings())).await?;
        let mut files = folder.list().await?;
        files.retain(|file| !file.starts_with('.'));
        files.sort();
        Ok(files.iter().find_map(|file| columns_of(parent(file))).unwrap_or_default())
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

    pub fn named_partitions(
        &self,
        name: &TableName,
        table: &Table,
        clause: &PartitionSpec,
    ) -> Result<NamedPartitions> {
        let (context, keys) = (self.session.configuration().context, table.partition_fields()?);
        let mut named: Vec<_> = table.partition_by.iter().map(|key| (key.clone(), None)).collect();
        for (column, value) in clause {
            let Some(at) = keys.iter().position(|key| context.rules.same_name(&key.name, column))
            else {
                let message = format!("`{column}` is not a partition column of {name}.");
                return Err(Class::Analysis.error("PARTITIONS_NOT_FOUND", message));
            };
            if let Some(value) = value {
                named[at].1 = Some(self.partition_value(value, &keys[at])?);
            }
        }
        Ok(NamedPartitions(named))
    }

    /// `'01'` names the same partition of an integer column as `1`.
    fn partition_value(&self, value: &ExprRef, column: &Field) -> Result<Constant> {
        let given = value.clone().cast(DataType::String);
        let stored =
            self.with_lengths_checked(given.clone().cast(column.data_type.clone()), column)?;
        let context = self.context_with_ansi(true)?;
        let text = |value: &ExprRef| match constant(value, &context)? {
            Some(literal) => Ok(literal.value.try_as_str().flatten().map(str::to_owned)),
            None => {
                let message = format!("The partition column `{}` needs a constant.", column.name);
                Err(Class::Analysis.error("INVALID_PARTITION_SPEC", message))
            }
        };
        if text(&given)?.is_some_and(|given| given.is_empty()) {
            let message = format!("The value of the partition column `{}` is empty.", column.name);
            return Err(Class::Analysis.error("INVALID_PARTITION_SPEC", message));
        }
        text(&stored.cast(DataType::String))
    }

    /// The table's partitions that have the clause's constants.
    pub async fn partitions_named(
        &self,
        name: &TableName,
        table: &Table,
        named: &NamedPartitions,
    ) -> Result<Vec<Partition>> {
        let columns = table.partition_fields()?;
        let constants = || named.0.iter().map(|(_, constant)| constant.as_ref()).zip(&columns);
        let filter = |(constant, Field { name, data_type, .. }): (Option<&Constant>, &Field)| {
            // Arrow and Spark agree on how these types are spelt.
            let is_plain =
                data_type.is_integral() || matches!(data_type, DataType::String | DataType::Date);
            let text = constant?.clone().filter(|_| is_plain)?;
            let value = ScalarValue::try_from_string(text, &data_type.to_arrow()).ok()?;
            let (path, data_type) = (vec![name.clone()], data_type.clone());
            Some(Filter::Test { path, data_type, test: Test::In(vec![value]) })
        };
        let filters: Vec<_> = constants().filter_map(filter).collect();
        let mut found = self.catalog()?.partitions(name, table, &filters).await?;
        found.retain(|partition| {
            constants().zip(&partition.values).all(|((constant, column), value)| {
                constant.is_none_or(|constant| is_same_value(constant, value, column))
            })
        });
        Ok(found)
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
        let named = self.named_partitions(&name, &table, clause)?;
        let found = self.partitions_named(&name, &table, &named).await?;
        let mut names: Vec<_> = found.iter().map(|it| table.partition_name(&it.values)).collect();
        names.sort();
        Ok(names)
    }
}
