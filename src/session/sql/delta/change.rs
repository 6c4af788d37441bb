//! UPDATE, DELETE and TRUNCATE.

use std::sync::Arc;
use std::time::Instant;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use serde_json::json;

use super::assignments::Subject;
use super::rewrite::{Changes, execution_time, file_counts};
use super::{DeltaTable, as_overflow_in_table};
use crate::connectors::delta::{
    Operation, Part, Transaction, partition_columns, without_internals,
};
use crate::error::{Class, Result};
use crate::execute::batch_of;
use crate::plan::{
    Clause, DataType, Expr, ExprRef, Field, LocalData, PartitionSpec, RowAction, Step, arrow_schema,
};
use crate::resolve::{has_aggregate, has_draw, is_generator};
use crate::session::Frame;
use crate::session::sql::Builder;

const POSITION: &str = "position of the file";

/// A condition may be tested more than once.
pub fn require_deterministic(test: &Expr, condition: &'static str) -> Result<()> {
    match has_draw(test)
        || test.any(&|it| matches!(it, Expr::Udf { udf, .. } if !udf.is_deterministic))
    {
        true => Err(Class::Analysis
            .error(condition, format!("The condition {test} may give another result each time."))),
        false => Ok(()),
    }
}

/// Each expression must give one value for one row, from that row alone.
pub fn require_row_wise(clause: &Clause) -> Result<()> {
    for expr in clause.clone().exprs_mut() {
        let condition = match () {
            () if expr.any(&is_generator) => "UNSUPPORTED_GENERATOR.OUTSIDE_SELECT",
            () if expr.has_window() || has_aggregate(expr) => "UNSUPPORTED_EXPR_FOR_OPERATOR",
            () => continue,
        };
        let message =
            format!("{expr} is not a value of one row. Compute it in the source of a MERGE.");
        return Err(Class::Analysis.error(condition, message));
    }
    Ok(())
}

impl Builder<'_> {
    pub(super) async fn change(&self, table: &DeltaTable, clause: &Clause) -> Result<Frame> {
        let condition = clause.condition.as_ref();
        condition.map_or(Ok(()), |it| {
            require_deterministic(it, "INVALID_NON_DETERMINISTIC_EXPRESSIONS")
        })?;
        require_row_wise(clause)?;
        let (start, mut affected) = (Instant::now(), 0);
        let change = self.transact(&table.log, async |transaction| {
            let (name, metric, counts) = match clause.action {
                RowAction::Delete => (
                    "DELETE",
                    "numDeletedRows",
                    self.delete_where(transaction, table, condition).await?,
                ),
                _ => (
                    "UPDATE",
                    "numUpdatedRows",
                    self.change_each(transaction, table, clause).await?,
                ),
            };
            affected = counts.0;
            let operation = Operation::new(name)
                .with("predicate", json!(Vec::from_iter(condition.map(ToString::to_string))))
                .counting([(metric, counts.0), ("numCopiedRows", counts.1), execution_time(start)]);
            Ok((!transaction.is_empty()).then(|| operation.counting(file_counts(transaction))))
        });
        change.await.map_err(as_overflow_in_table)?;
        self.counts([("num_affected_rows", affected)])
    }

    pub(in crate::session::sql) async fn truncate_delta(
        &self,
        table: &DeltaTable,
        partition: &PartitionSpec,
    ) -> Result<()> {
        if !partition.is_empty() {
            let message = "A Delta table is truncated whole. DELETE removes a partition's rows.";
            return Err(
                Class::Analysis.error("DELTA_TRUNCATE_TABLE_PARTITION_NOT_SUPPORTED", message)
            );
        }
        table.log.current(self.job).await?;
        self.transact(&table.log, async |transaction| {
            transaction.remove_all().await?;
            Ok((!transaction.is_empty())
                .then(|| Operation::new("TRUNCATE").counting(file_counts(transaction))))
        })
        .await
    }

    /// Gives the numbers of changed and of copied rows.
    async fn change_each(
        &self,
        transaction: &mut Transaction,
        table: &DeltaTable,
        clause: &Clause,
    ) -> Result<(u64, u64)> {
        let (definition, context, mut changes) =
            (transaction.definition.clone(), self.context(), Changes::default());
        let subject = Subject {
            table,
            definition: &definition,
            old: &definition.fields,
            fills: false,
            rules: &context.rules,
        };
        // As a filter, the condition spares files.
        let rows = self
            .steps(
                self.target_rows(transaction, table).await?,
                clause.condition.clone().map(Step::Filter),
            )
            .await?;
        let clause = Clause { condition: None, action: clause.action.clone() };
        self.apply_to_own_rows(transaction, rows, &[clause], &subject, &mut changes).await?;
        Ok((
            changes.deleted.len() + changes.updated.len(),
            self.rewrite(transaction, &changes).await?,
        ))
    }

    /// The same. No file is read if the condition is about partitions alone.
    pub(super) async fn delete_where(
        &self,
        transaction: &mut Transaction,
        table: &DeltaTable,
        condition: Option<&ExprRef>,
    ) -> Result<(u64, u64)> {
        let Some(positions) = self.files_where(transaction, table, condition).await? else {
            let clause = Clause { condition: condition.cloned(), action: RowAction::Delete };
            return self.change_each(transaction, table, &clause).await;
        };
        // To plan the scan notes what it would read.
        let rows = self
            .steps(
                self.target_rows(transaction, table).await?,
                condition.cloned().map(Step::Filter),
            )
            .await?;
        rows.run(self.job, async |_, _, _| Ok(())).await?;
        let files = transaction.files().await?;
        transaction.removed.extend(positions.iter().map(|at| files[*at].clone()));
        let mut count = positions.iter().filter_map(|at| files[*at].rows()).sum();
        let uncounted: Vec<_> = positions
            .iter()
            .filter(|at| files[**at].rows().is_none())
            .map(|at| Part::whole(&files, *at))
            .collect();
        if !uncounted.is_empty() {
            count += self.rows_in(transaction, uncounted)?.count(self.job).await? as u64;
        }
        Ok((count, 0))
    }

    /// The positions of the files whose rows meet a condition, if their partitions can tell.
    pub(super) async fn files_where(
        &self,
        transaction: &Transaction,
        table: &DeltaTable,
        condition: Option<&ExprRef>,
    ) -> Result<Option<Vec<usize>>> {
        let (files, context) = (transaction.files().await?, self.context());
        let Some(condition) = condition else { return Ok(Some((0..files.len()).collect())) };
        let mut fields: Vec<_> =
            transaction.definition.partition_fields().into_iter().map(without_internals).collect();
        let needs_rows = |part: &Expr| match part {
            Expr::Column { path, .. } => {
                let path = table.unqualified(path, &context.rules);
                !fields
                    .iter()
                    .any(|field| path.len() == 1 && context.rules.same_name(&field.name, &path[0]))
            }
            Expr::Call { name, .. } => name.starts_with("input_file"),
            other => matches!(other, Expr::Star { .. } | Expr::Subquery(_)),
        };
        if condition.any(&needs_rows) {
            return Ok(None);
        }
        let mut columns = partition_columns(
            &transaction.definition,
            &Vec::from_iter(&*files),
            &context.rules.zone,
        )?;
        columns.push(Arc::new(Int64Array::from_iter_values(0..files.len() as i64)) as ArrayRef);
        fields.push(Field::new(POSITION, DataType::Long));
        let batches = vec![batch_of(arrow_schema(&fields), columns, files.len())?];
        let steps = [
            Step::Alias(table.qualifier.clone()),
            Step::Filter(condition.clone()),
            Step::Select(vec![Expr::named(POSITION)]),
        ];
        let found = self
            .steps(self.session.local(&LocalData { fields, batches })?, steps)
            .await?
            .collect(self.job)
            .await?;
        let positions = found
            .batches
            .iter()
            .flat_map(|batch| batch.column(0).as_primitive::<Int64Type>().values());
        Ok(Some(positions.map(|at| *at as usize).collect()))
    }
}
