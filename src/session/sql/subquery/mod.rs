//! Subqueries in expressions, as joins.

mod correlated;
mod membership;
mod parts;

use std::sync::Arc;

use super::{Builder, is_aggregate};
use crate::error::{Class, Error, Result};
use crate::plan::{
    Expr, ExprRef, Field, Grouping, JoinKind, Query, Step, Subquery, SubqueryKind, shown_name,
};
use crate::session::Frame;
use parts::{Rows, alike, columns, flag, int, join, key, map_query, names_any, value};

impl Builder<'_> {
    /// Takes a step whose expressions name these subqueries' columns.
    pub(super) async fn with_subqueries(
        &self,
        mut frame: Frame,
        subqueries: &[Subquery],
        step: Step,
    ) -> Result<Frame> {
        for subquery in subqueries {
            frame = Box::pin(self.attach(frame, subquery)).await?;
        }
        // A select list leaves them out by itself.
        let keeps_them = matches!(step, Step::Filter(_)) && !subqueries.is_empty();
        let added = subqueries.iter().map(|subquery| Expr::named(&subquery.column)).collect();
        self.steps(frame, [step].into_iter().chain(keeps_them.then_some(Step::Drop(added)))).await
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
            return Ok((frame, self.within_groups(&query, subqueries).await?));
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

    /// The query with each subquery's value taken from any row of the group, unless that is inside
    /// an aggregate or a key.
    async fn within_groups(&self, query: &Query, subqueries: &[Subquery]) -> Result<Query> {
        let grouping = query.grouping.clone().unwrap_or_default();
        let is_key = |position: i64, output: &ExprRef| {
            grouping.keys.iter().any(|key| match (&**key, &**output) {
                (Expr::Ordinal(at), _) => *at == position,
                (Expr::Column { path, .. }, Expr::Alias { name, .. }) => {
                    path.join(".").eq_ignore_ascii_case(name)
                }
                _ => Arc::ptr_eq(key, output),
            })
        };
        let keyed: Vec<_> =
            (1..).zip(&query.outputs).filter(|(at, output)| is_key(*at, output)).collect();
        let mut taken = Vec::new();
        let mut grouped = map_query(query, &mut |part| {
            if is_aggregate(part) || keyed.iter().any(|(_, key)| Arc::ptr_eq(key, part)) {
                return Some(part.clone());
            }
            taken.push(subqueries.iter().find(|subquery| part.is_named(&subquery.column))?);
            Some(Expr::call("any_value", [part.clone()]))
        });
        for (output, before) in grouped.outputs.iter_mut().zip(&query.outputs) {
            if let Expr::Column { path, .. } = &**before
                && let Some(name) = shown_name(&path[0]).filter(|name| !name.is_empty())
            {
                *output = output.clone().aliased(name);
            }
        }
        for subquery in taken.into_iter().filter(|_| grouping.sets.is_some()) {
            // A total's rows differ in the keys that it leaves out, so no one of them stands for it.
            if matches!(subquery.kind, SubqueryKind::In(_))
                || self.build(&subquery.tree).await.is_err_and(|error| error.is_unresolved_column())
            {
                let what = "IN or a correlated subquery beside a rollup, a cube or grouping sets";
                return Err(Error::unsupported(what));
            }
        }
        Ok(grouped)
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
