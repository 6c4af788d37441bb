//! Subqueries in expressions, as joins.

mod correlated;
mod membership;
mod parts;
mod stars;

use super::{Builder, is_aggregate};
use crate::error::{Class, Error, Result};
use crate::plan::{Expr, ExprRef, Field, Grouping, JoinKind, Query, Step, Subquery, SubqueryKind};
use crate::session::Frame;
use parts::{Rows, alike, columns, flag, int, join, key, map_query, names_any, value};

impl Builder<'_> {
    /// Takes a step whose expressions name these subqueries' columns.
    pub(super) async fn with_subqueries(
        &self,
        mut frame: Frame,
        subqueries: &[Subquery],
        mut step: Step,
    ) -> Result<Frame> {
        if subqueries.is_empty() {
            return frame.then(step, self.job).await;
        }
        if let Step::Query(Query { outputs, .. }) = &mut step {
            *outputs = self.without_stars(&frame, outputs).await?;
        } else if let Step::Filter(condition) = &mut step {
            let spelt = self.without_stars(&frame, std::slice::from_ref(condition)).await?;
            if let [only] = &spelt[..] {
                *condition = only.clone();
            }
        }
        for subquery in subqueries {
            frame = Box::pin(self.attach(frame, subquery)).await?;
        }
        let added = subqueries.iter().map(|subquery| Expr::named(&subquery.column)).collect();
        self.steps(frame, [step, Step::Drop(added)]).await
    }

    /// Lets a grouped query name subqueries outside its aggregates. Within a group any row's value
    /// will do; with no keys there may be no row, so the aggregates are computed first.
    pub(super) async fn around_aggregates(
        &self,
        frame: Frame,
        query: Query,
        subqueries: &[Subquery],
    ) -> Result<(Frame, Query)> {
        let inside_aggregate =
            |expr: &ExprRef| expr.any(&|part| is_aggregate(part) && names_any(part, subqueries));
        if query.grouping.is_some() || query.outputs.iter().any(inside_aggregate) {
            let mut from_any_row = |part: &ExprRef| match part {
                _ if is_aggregate(part) => Some(part.clone()),
                _ => subqueries
                    .iter()
                    .any(|subquery| part.is_named(&subquery.column))
                    .then(|| Expr::call("any_value", [part.clone()])),
            };
            return Ok((frame, map_query(&query, &mut from_any_row)));
        }
        let mut names = Vec::new();
        for output in &query.outputs {
            names.push(match &**output {
                Expr::Alias { name, .. } => name.clone(),
                _ if names_any(output, subqueries) => output.to_string(),
                _ => frame
                    .then(Step::Select(vec![output.clone()]), self.job)
                    .await?
                    .known_fields()?
                    .into_iter()
                    .map(|field| field.name)
                    .collect(),
            });
        }
        let mut aggregates = vec![Expr::call("count", [int(1)]).aliased(&value(0))];
        let mut query = map_query(&query, &mut |part| {
            is_aggregate(part).then(|| {
                let name = value(aggregates.len());
                aggregates.push(part.clone().aliased(&name));
                Expr::named(&name)
            })
        });
        for (output, name) in query.outputs.iter_mut().zip(names) {
            *output = output.clone().aliased(&name);
        }
        if query.having.take().is_some() {
            return Err(Error::unsupported("a subquery beside HAVING with no GROUP BY"));
        }
        Ok((frame.then(Step::Select(aggregates), self.job).await?, query))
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
                let only = Expr::call("scalar_subquery", [count.clone(), first.clone()]);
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
