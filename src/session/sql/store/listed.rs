//! Writing to a table whose partitions the catalog lists. Each is registered after its files are
//! committed, and one with a location of its own has a commit of its own.

use std::collections::{HashMap, HashSet};

use arrow::array::AsArray;
use datafusion::common::ScalarValue;

use super::partitions::NamedPartitions;
use crate::catalog::{Partition, Table, TableName};
use crate::error::{Error, Result};
use crate::plan::{DataType, Expr, ExprRef, Step};
use crate::session::Frame;
use crate::session::sql::Builder;
use crate::settings::Options;
use crate::storage::Scope;

/// No metastore takes it in a partition's value.
const SEPARATOR: &str = "\0";

fn text(value: &str) -> ExprRef {
    Expr::literal(ScalarValue::from(value), DataType::String)
}

/// A text that tells a partition from the others. Null and the empty string are one value.
fn key_of(partition: &Partition) -> String {
    let values = partition.values.iter().map(|value| value.as_deref().unwrap_or_default());
    values.collect::<Vec<_>>().join(SEPARATOR)
}

/// The same for a row.
fn row_key(table: &Table) -> ExprRef {
    let value = |name: &String| {
        Expr::call("coalesce", [Expr::named(name).cast(DataType::String), text("")])
    };
    Expr::call(
        "concat_ws",
        [text(SEPARATOR)].into_iter().chain(table.partition_by.iter().map(value)),
    )
}

fn is_among(table: &Table, partitions: &[&Partition]) -> ExprRef {
    let keys = partitions.iter().map(|partition| text(&key_of(partition)));
    Expr::call("in", [row_key(table)].into_iter().chain(keys))
}

impl Builder<'_> {
    /// Those that do not lie where a write to the table's folder would put them.
    pub(super) fn lying_elsewhere<'p>(
        &self,
        table: &Table,
        partitions: &'p [Partition],
    ) -> Result<Vec<&'p Partition>> {
        // Many partitions share few ways to spell the table's folder.
        let (mut elsewhere, mut is_tables) = (Vec::new(), HashMap::new());
        for partition in partitions {
            let ending = format!("/{}", table.partition_name(&partition.values));
            let is_usual = match partition.location.trim_end_matches('/').strip_suffix(&ending) {
                Some(folder) if let Some(known) = is_tables.get(folder) => *known,
                Some(folder) => {
                    let is_same = self.is_same_folder(&format!("{folder}/"), &table.location)?;
                    *is_tables.entry(folder).or_insert(is_same)
                }
                None => false,
            };
            elsewhere.extend((!is_usual).then_some(partition));
        }
        Ok(elsewhere)
    }

    pub(super) async fn write_listed(
        &self,
        mut rows: Frame,
        (name, table): (&TableName, &Table),
        (named, scope): (&NamedPartitions, Scope),
        writer: &Options,
    ) -> Result<()> {
        let known = self.partitions_named(name, table, named).await?;
        let special = self.needing_care(table, &known)?;
        let (replaces, is_dynamic) = (scope != Scope::Nothing, scope == Scope::WrittenPartitions);
        if let ([partition], true) = (&special[..], named.is_single()) {
            self.write_partition(&rows, (name, table), partition, replaces, writer).await?;
            return self.note_change(name, table, &known).await;
        }
        let apart = self.getting_rows(&rows, table, &special).await?;
        apart.iter().try_for_each(|partition| partition.require_format_of(name, table))?;
        let all = Frame::sharing(self.session.clone(), rows.relation()?);
        if !apart.is_empty() {
            let is_other = Expr::call("not", [is_among(table, &apart)]);
            rows = rows.then(Step::Filter(is_other), self.job).await?;
        }
        let folders = self.write(&rows, (name, table), scope, writer).await?;
        let mut written: Vec<_> = folders.iter().filter_map(|it| table.partition_at(it)).collect();
        // As in Spark, a partition that is named in full exists afterwards, even with no rows.
        if let Some(values) = named.single_values().filter(|_| written.is_empty()) {
            written.push(table.usual_partition(values));
        }
        self.register(name, table, &written).await?;
        for partition in apart {
            let own = all.then(Step::Filter(is_among(table, &[partition])), self.job).await?;
            self.write_partition(&own, (name, table), partition, replaces, writer).await?;
            written.push(partition.clone());
        }
        if replaces && !is_dynamic {
            let kept: HashSet<_> = written.iter().map(|partition| &partition.values).collect();
            let stale =
                Vec::from_iter(known.iter().filter(|it| !kept.contains(&it.values)).cloned());
            let values: Vec<_> = stale.iter().map(|partition| partition.values.clone()).collect();
            self.catalog()?.metastore.drop_partitions(name, table, &values).await?;
            for partition in self.lying_elsewhere(table, &stale)? {
                if !self.holds_any(partition, &written)? {
                    self.delete_partition(table, partition).await?;
                }
            }
        }
        self.note_change(name, table, &written).await
    }

    /// The partitions that a plain write to the table's folder would misplace or spoil.
    fn needing_care<'p>(&self, table: &Table, all: &'p [Partition]) -> Result<Vec<&'p Partition>> {
        let mut special = self.lying_elsewhere(table, all)?;
        special.retain(|partition| partition.other_format.is_none());
        special.extend(all.iter().filter(|partition| partition.other_format.is_some()));
        Ok(special)
    }

    fn holds_any(&self, outer: &Partition, others: &[Partition]) -> Result<bool> {
        let is_inside = |other: &Partition| self.lies_in(&other.location, &outer.location);
        others.iter().try_fold(false, |found, other| Ok(found || is_inside(other)?))
    }

    /// Those of the partitions that some row belongs in. To tell, the rows are computed and kept.
    async fn getting_rows<'p>(
        &self,
        rows: &Frame,
        table: &Table,
        partitions: &[&'p Partition],
    ) -> Result<Vec<&'p Partition>> {
        if partitions.is_empty() {
            return Ok(Vec::new());
        }
        rows.keep_rows()?;
        let keys = rows.then(Step::Select(vec![row_key(table)]), self.job).await?;
        let keys = keys.then(Step::Distinct(None), self.job).await?.collect(self.job).await?;
        let texts = keys.batches.iter().flat_map(|batch| batch.column(0).as_string::<i32>());
        let keys: HashSet<_> = texts.flatten().collect();
        Ok(partitions.iter().copied().filter(|it| keys.contains(key_of(it).as_str())).collect())
    }

    /// Writes the rows of one partition straight into its folder.
    async fn write_partition(
        &self,
        rows: &Frame,
        (name, table): (&TableName, &Table),
        partition: &Partition,
        replaces: bool,
        writer: &Options,
    ) -> Result<()> {
        partition.require_format_of(name, table)?;
        if replaces {
            self.spare_the_table(table, partition)?;
        }
        let rows = rows.then(Step::DropNamed(table.partition_by.clone()), self.job).await?;
        let flat = Table {
            location: partition.location.clone(),
            partition_by: Vec::new(),
            ..table.clone()
        };
        let scope = if replaces { Scope::Everything } else { Scope::Nothing };
        self.write(&rows, (name, &flat), scope, writer).await.map(drop)
    }

    /// For partitions whose files are committed. To write them again would double an append.
    pub(super) async fn register(
        &self,
        name: &TableName,
        table: &Table,
        partitions: &[Partition],
    ) -> Result<()> {
        self.catalog()?.metastore.add_partitions(name, table, partitions).await.map_err(|error| {
            Error::External(format!(
                "The files of {name} are written, but the catalog lacks their partitions: {error} \
                 Run MSCK REPAIR TABLE to add them."
            ))
        })
    }
}
