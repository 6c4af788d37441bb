//! Subqueries in expressions, as joins.

mod correlated;
mod grouped;
mod membership;
mod parts;

use super::Builder;
use crate::error::{Class, Result};
use crate::plan::{Expr, ExprRef, Field, Grouping, JoinKind, Query, Step, Subquery, SubqueryKind};
use crate::session::Frame;
use parts::{Rows, alike, all_of, columns, conjuncts, flag, int, join, key, names_any, value};

impl Builder<'_> {
    /// Adds a working column for each subquery.
    pub(super) async fn with_subqueries(
        &self,
        mut frame: Frame,
        subqueries: &[Subquery],
    ) -> Result<Frame> {
        for subquery in subqueries {
            frame = Box::pin(self.attach(frame, subquery)).await?;
        }
        Ok(frame)
    }

    /// The conditions ahead of the first subquery go first, since they may guard what it computes.
    /// So do later ones that cannot fail, which may be all that joins the tables.
    pub(super) async fn filtered(
        &self,
        frame: Frame,
        condition: &ExprRef,
        subqueries: &[Subquery],
    ) -> Result<Frame> {
        if subqueries.is_empty() {
            return frame.then(Step::Filter(condition.clone()), self.job).await;
        }
        let mut ahead = conjuncts(condition);
        let first = ahead.iter().position(|part| names_any(part, subqueries)).unwrap_or(0);
        let mut rest = Vec::new();
        for part in ahead.split_off(first) {
            let goes_ahead =
                !names_any(&part, subqueries) && self.cannot_fail(&frame, &part).await?;
            if goes_ahead { ahead.push(part) } else { rest.push(part) }
        }
        let rest = all_of(rest);
        let frame = self.steps(frame, all_of(ahead).map(Step::Filter)).await?;
        let added = subqueries.iter().map(|subquery| Expr::named(&subquery.column)).collect();
        let steps = rest.map(Step::Filter).into_iter().chain([Step::Drop(added)]);
        self.steps(self.with_subqueries(frame, subqueries).await?, steps).await
    }

    /// Whether it equates columns or constants whose types need no cast that could fail.
    async fn cannot_fail(&self, frame: &Frame, condition: &ExprRef) -> Result<bool> {
        let is_plain =
            |operand: &ExprRef| matches!(**operand, Expr::Column { .. } | Expr::Literal(_));
        let operands = match condition.as_call() {
            Some(("=", operands)) if operands.iter().all(is_plain) => operands.to_vec(),
            _ => return Ok(false),
        };
        let fields = frame.then(Step::Select(operands), self.job).await?.known_fields()?;
        let [a, b] = &fields[..] else { return Ok(false) };
        Ok(a.data_type == b.data_type || a.data_type.is_integral() && b.data_type.is_integral())
    }

    /// Adds the subquery's column to each row.
    async fn attach(&self, frame: Frame, subquery: &Subquery) -> Result<Frame> {
        let rows = Box::pin(self.rows(&frame, subquery)).await?;
        let wanted = match &subquery.kind {
            SubqueryKind::Scalar => 1,
            SubqueryKind::Exists => rows.width,
            SubqueryKind::In(values) => values.len(),
        };
        if rows.width != wanted {
            let message =
                format!("The subquery must have {wanted} columns, but it has {}.", rows.width);
            return Err(match subquery.kind {
                SubqueryKind::Scalar => Class::Analysis.error("INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN", message),
                _ => Class::Analysis.error("DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH", message),
            });
        }
        let (count, first) = (Expr::named("count#"), Expr::named("first#"));
        let counted = Expr::call("count", [int(1)]).aliased("count#");
        let has_rows =
            Expr::call("coalesce", [Expr::call(">", [count.clone(), int(0)]), flag(false)]);
        let (frame, result, added) = match &subquery.kind {
            SubqueryKind::Exists => (
                self.summarise(&frame, &rows, Vec::new(), vec![counted]).await?,
                has_rows,
                vec![count],
            ),
            SubqueryKind::Scalar => {
                let any = Expr::call("first", columns(value, 1)).aliased("first#");
                let only = Expr::call("$scalar_subquery", [count.clone(), first.clone()]);
                (
                    self.summarise(&frame, &rows, Vec::new(), vec![counted, any]).await?,
                    only,
                    vec![count, first],
                )
            }
            SubqueryKind::In(values) => self.membership(frame, &rows, values).await?,
        };
        self.steps(
            frame,
            [Step::WithColumns(vec![(subquery.column.clone(), result)]), Step::Drop(added)],
        )
        .await
    }

    /// Joins aggregates of the subquery's rows to the outer rows with the same keys, and whose
    /// `values`, if any are given, equal the subquery's columns.
    async fn summarise(
        &self,
        frame: &Frame,
        rows: &Rows,
        values: Vec<ExprRef>,
        aggregates: Vec<ExprRef>,
    ) -> Result<Frame> {
        let (keys, inner) = (columns(key, rows.outer.len()), columns(value, values.len()));
        let same_key = alike(&rows.outer, &keys);
        let same_value = values
            .iter()
            .zip(&inner)
            .map(|(outer, inner)| Expr::call("=", [outer.clone(), inner.clone()]));
        let step = join(JoinKind::Left, same_key.into_iter().chain(same_value));
        // Values that differ only before they are brought to one type must not match twice.
        let mut compared = rows.frame.then(Step::Alias(Vec::new()), self.job).await?;
        if !values.is_empty() {
            let outer = frame.then(Step::Select(values), self.job).await?.known_fields()?;
            let as_outer = |(index, field): (usize, &Field)| {
                let typed_null = Expr::null().cast(field.data_type.clone());
                (value(index), Expr::call("coalesce", [inner[index].clone(), typed_null]))
            };
            compared = compared
                .then(Step::WithColumns(outer.iter().enumerate().map(as_outer).collect()), self.job)
                .await?;
        }
        let grouping =
            Grouping { keys: [keys, inner].concat(), shows_keys: true, ..Grouping::default() };
        let dropped = Step::Drop(grouping.keys.clone());
        let summary = compared
            .then(
                Step::Query(Query {
                    outputs: aggregates,
                    grouping: Some(grouping),
                    ..Query::default()
                }),
                self.job,
            )
            .await?;
        frame.combine(step, &summary, self.job).await?.then(dropped, self.job).await
    }
}
