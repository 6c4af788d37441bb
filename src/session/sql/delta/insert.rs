//! INSERT, `insertInto` and `writeTo`, into a Delta table. Values are cast to their columns' types.

use super::DeltaTable;
use super::write::{Replaced, Write, overwritten, written};
use crate::connectors::delta::{Leaves, Operation};
use crate::error::{Class, Error, Result};
use crate::plan::{DataType, Expr, Field, Insert, InsertMode, Matching, Step};
use crate::session::Frame;
use crate::session::sql::Builder;

impl Builder<'_> {
    pub(in crate::session::sql) async fn columns_of_delta(
        &self,
        table: &DeltaTable,
    ) -> Result<Vec<Field>> {
        Ok(table.log.current(self.job).await?.definition.visible_fields())
    }

    pub(in crate::session::sql) async fn insert_delta(
        &self,
        table: &DeltaTable,
        rows: &Frame,
        insert: &Insert,
    ) -> Result<()> {
        let (columns, log) = (self.columns_of_delta(table).await?, &table.log);
        self.transact(log, async |transaction| {
            let keys = transaction.definition.metadata.partition_columns.clone();
            let mut constants = Vec::new();
            for (name, value) in &insert.partition {
                let column = self.column_among(&columns, name)?;
                if !keys.contains(&column.name) {
                    let message = format!("`{name}` is not a partition column of {log}.");
                    return Err(Class::Analysis.error("NON_PARTITION_COLUMN", message));
                }
                constants.extend(
                    value
                        .clone()
                        .map(|it| (column.name.clone(), it.cast(column.data_type.clone()))),
                );
            }
            let is_named = constants
                .iter()
                .map(|(name, value)| Expr::call("<=>", [Expr::named(name), value.clone()]));
            let named = is_named.reduce(|a, b| Expr::call("and", [a, b]));
            let replaced = match insert.mode {
                InsertMode::Append => Replaced::Nothing,
                InsertMode::NewPartition => {
                    return Err(Error::unsupported("IF NOT EXISTS for a Delta table"));
                }
                InsertMode::Overwrite => {
                    match (overwritten(log, insert.replaced.clone(), !keys.is_empty())?, named) {
                        (Replaced::Everything, Some(named)) => Replaced::Where(named),
                        // A partition that is named in full is replaced even by no rows.
                        (Replaced::Partitions, Some(named)) if constants.len() == keys.len() => {
                            Replaced::Where(named)
                        }
                        (replaced, _) => replaced,
                    }
                }
            };
            let mut open = columns.clone();
            open.retain(|column| constants.iter().all(|(name, _)| *name != column.name));
            let rows = self.by_columns_names(rows, &insert.matching, &open).await?;
            let rows = self.steps(rows, [Step::WithColumns(constants)]).await?;
            let mode = if matches!(replaced, Replaced::Nothing) { "Append" } else { "Overwrite" };
            let write = Write {
                rows: &rows,
                replaced,
                partition_by: &[],
                defines_columns: false,
                leaves: Leaves::Cast,
            };
            let outcome = self.write_rows(transaction, write).await;
            outcome.map_err(|it| it.renamed("CAST_OVERFLOW", "CAST_OVERFLOW_IN_TABLE_INSERT"))?;
            let operation = Operation::new("WRITE").with("mode", mode).with("partitionBy", "[]");
            Ok((!transaction.is_empty()).then(|| operation.counting(written(transaction))))
        })
        .await
    }

    /// The rows, with each column and field under the name of the one that it goes into.
    async fn by_columns_names(
        &self,
        rows: &Frame,
        matching: &Matching,
        open: &[Field],
    ) -> Result<Frame> {
        let targets: Vec<_> = match matching {
            Matching::ByName => return Ok(Frame::sharing(self.session.clone(), rows.relation()?)),
            Matching::ByPosition => open.iter().collect(),
            Matching::Listed(names) => {
                names.iter().map(|it| self.column_among(open, it)).collect::<Result<_>>()?
            }
        };
        let given = rows.fields(self.job).await?;
        if given.len() < targets.len()
            || (given.len() > targets.len() && matches!(matching, Matching::Listed(_)))
        {
            let message = format!(
                "The table takes {} columns here, but the rows have {}.",
                targets.len(),
                given.len()
            );
            return Err(Class::Analysis.error("DELTA_INSERT_COLUMN_ARITY_MISMATCH", message));
        }
        // Any further columns keep their names, and are new to the table.
        let names =
            targets.iter().copied().chain(&given[targets.len()..]).map(|it| it.name.clone());
        let has_structs =
            |it: &&Field| it.data_type.contains(&|inner| matches!(inner, DataType::Struct(_)));
        let by_position =
            |it: &Field| (it.name.clone(), Expr::named(&it.name).cast(it.data_type.nullable()));
        let casts = targets.iter().copied().filter(has_structs).map(by_position).collect();
        let renamed = rows.then(Step::RenameAll(names.collect()), self.job).await?;
        renamed.then_under(Step::WithColumns(casts), &self.assignment_context()?)
    }
}
