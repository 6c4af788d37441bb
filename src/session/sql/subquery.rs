//! Subqueries in expressions, as joins.
//!
//! A correlated subquery runs once for all distinct values of the outer columns that it names, with
//! those as further keys. An uncorrelated one is the case of no keys.

use std::sync::Arc;

use super::{Builder, is_aggregate, is_grouped};
use crate::error::{Class, Error, Result};
use crate::plan::{
    DataType, Expr, ExprRef, Grouping, JoinKind, JoinOn, Query, Select, SetOperation, Step,
    Subquery, SubqueryKind, Tree,
};
use crate::session::Frame;

/// The rows of a subquery: its own columns, named by [`value`], and then its keys.
struct Rows {
    frame: Frame,
    width: usize,
    /// The outer column that each key stands for.
    outer: Vec<ExprRef>,
}

fn key(index: usize) -> String {
    format!("key#{index}")
}

fn value(index: usize) -> String {
    format!("value#{index}")
}

fn probe(index: usize) -> String {
    format!("probe#{index}")
}

/// That each pair is equal, or both null.
fn alike(left: &[ExprRef], right: &[ExprRef]) -> Vec<ExprRef> {
    left.iter()
        .zip(right)
        .map(|(left, right)| Expr::call("<=>", [left.clone(), right.clone()]))
        .collect()
}

fn columns(name: fn(usize) -> String, count: usize) -> Vec<ExprRef> {
    (0..count).map(|index| Expr::named(&name(index))).collect()
}

fn int(number: i32) -> ExprRef {
    Expr::literal(number, DataType::Integer)
}

fn flag(flag: bool) -> ExprRef {
    Expr::literal(flag, DataType::Boolean)
}

fn join(kind: JoinKind, conditions: impl IntoIterator<Item = ExprRef>) -> Step {
    Step::Join { kind, on: all_of(conditions).map_or(JoinOn::Nothing, JoinOn::Condition) }
}

fn all_of(conditions: impl IntoIterator<Item = ExprRef>) -> Option<ExprRef> {
    conditions.into_iter().reduce(|a, b| Expr::call("and", [a, b]))
}

fn conjuncts(condition: &ExprRef) -> Vec<ExprRef> {
    match condition.as_call() {
        Some(("and", parts)) => parts.iter().flat_map(conjuncts).collect(),
        _ => vec![condition.clone()],
    }
}

fn names_any(expr: &Expr, subqueries: &[Subquery]) -> bool {
    expr.any(&|part| subqueries.iter().any(|subquery| part.is_named(&subquery.column)))
}

fn map_query(query: &Query, change: &mut dyn FnMut(&ExprRef) -> Option<ExprRef>) -> Query {
    let mut all =
        |exprs: &[ExprRef]| exprs.iter().map(|expr| expr.replace(change)).collect::<Vec<_>>();
    Query {
        outputs: all(&query.outputs),
        having: all(query.having.as_slice()).pop(),
        order: all(&query.order),
        grouping: query.grouping.clone(),
    }
}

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
        let added: Vec<_> =
            subqueries.iter().map(|subquery| Expr::named(&subquery.column)).collect();
        self.steps(
            frame,
            [step].into_iter().chain((!added.is_empty()).then_some(Step::Drop(added))),
        )
        .await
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
            SubqueryKind::In(values) => {
                let (matched, unknown) = (Expr::named("matched#"), Expr::named("unknown#"));
                let marker = Expr::call("count", [int(1)]).aliased("matched#");
                let frame = self.summarise(&frame, &rows, values.clone(), vec![marker]).await?;
                let frame = self.mark_unknown(frame, &rows, values).await?;
                let null = Expr::null();
                let result = Expr::call(
                    "when",
                    [
                        Expr::call("isnotnull", [matched.clone()]),
                        flag(true),
                        unknown.clone(),
                        null,
                        flag(false),
                    ],
                );
                (frame, result, vec![matched, unknown])
            }
        };
        self.steps(
            frame,
            [Step::WithColumns(vec![(subquery.column.clone(), result)]), Step::Drop(added)],
        )
        .await
    }

    /// With no match, IN is unknown if a null stood in the way of one.
    async fn mark_unknown(&self, frame: Frame, rows: &Rows, values: &[ExprRef]) -> Result<Frame> {
        let sought = [values, &rows.outer].concat();
        let (probes, inner) = (columns(probe, sought.len()), columns(value, values.len()));
        let named = sought
            .iter()
            .enumerate()
            .map(|(index, expr)| expr.clone().aliased(&probe(index)))
            .collect();
        let domain = self
            .steps(frame.then(Step::Select(named), self.job).await?, [Step::Distinct(None)])
            .await?;
        let has_null = |exprs: &[ExprRef]| {
            Expr::call(
                "not",
                all_of(exprs.iter().map(|expr| Expr::call("isnotnull", [expr.clone()]))),
            )
        };
        let may_match = || {
            let may_equal = probes.iter().zip(&inner).map(|(probe, inner)| {
                Expr::call(
                    "coalesce",
                    [Expr::call("=", [probe.clone(), inner.clone()]), flag(true)],
                )
            });
            join(
                JoinKind::Semi,
                alike(&probes[values.len()..], &columns(key, rows.outer.len()))
                    .into_iter()
                    .chain(may_equal),
            )
        };
        // These joins compare every pair, so each takes only the rows with a null on one side.
        let null_probes =
            domain.then(Step::Filter(has_null(&probes[..values.len()])), self.job).await?;
        let null_rows = self
            .steps(
                rows.frame.then(Step::Filter(has_null(&inner)), self.job).await?,
                [Step::Distinct(None)],
            )
            .await?;
        let by_probe = null_probes.combine(may_match(), &rows.frame, self.job).await?;
        let by_row = domain.combine(may_match(), &null_rows, self.job).await?;
        let unknown = by_probe
            .combine(Step::Set { operation: SetOperation::Union, all: false }, &by_row, self.job)
            .await?;
        let unknown = unknown
            .then(Step::WithColumns(vec![("unknown#".to_owned(), flag(true))]), self.job)
            .await?;
        let marked = frame
            .combine(join(JoinKind::Left, alike(&sought, &probes)), &unknown, self.job)
            .await?;
        marked.then(Step::Drop(probes), self.job).await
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
            let as_outer = |(index, field): (usize, &crate::plan::Field)| {
                let typed_null = Arc::new(Expr::Cast {
                    value: Expr::null(),
                    to: field.data_type.clone(),
                    null_on_error: false,
                });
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

    async fn rows(&self, frame: &Frame, subquery: &Subquery) -> Result<Rows> {
        let error = match self.build(&subquery.tree).await {
            Ok(rows) => return self.named(rows, Vec::new()).await,
            Err(error)
                if error
                    .condition()
                    .is_some_and(|condition| condition.starts_with("UNRESOLVED_COLUMN")) =>
            {
                error
            }
            Err(error) => return Err(error),
        };
        let is_exists = matches!(subquery.kind, SubqueryKind::Exists);
        let (select, steps) = match &subquery.tree {
            Tree::Select(select) => (select, &[][..]),
            Tree::Steps(input, steps) if let Tree::Select(select) = &**input => {
                (select, &steps[..])
            }
            _ => return Err(error),
        };
        let Some(rows) = self.correlated(frame, select, is_exists).await? else {
            return Err(error);
        };
        match steps {
            [] => Ok(rows),
            [(Step::Limit(1..) | Step::Distinct(None), _)] if is_exists => Ok(rows),
            [(Step::Distinct(None), _)] => {
                Ok(Rows { frame: rows.frame.then(Step::Distinct(None), self.job).await?, ..rows })
            }
            _ => Err(Error::unsupported("LIMIT and set operations in a correlated subquery")),
        }
    }

    async fn named(&self, frame: Frame, outer: Vec<ExprRef>) -> Result<Rows> {
        let width = frame.fields(self.job).await?.len() - outer.len();
        let names = (0..width).map(value).chain((0..outer.len()).map(key)).collect();
        Ok(Rows { frame: frame.then(Step::RenameAll(names), self.job).await?, width, outer })
    }

    /// `None` if the subquery names no outer column after all.
    async fn correlated(
        &self,
        frame: &Frame,
        select: &Select,
        is_exists: bool,
    ) -> Result<Option<Rows>> {
        let from = self.build(&select.from).await?;
        let (inside, outside, context) =
            (from.relation()?, frame.relation()?, self.session.configuration().context);
        let mut outer = Vec::new();
        let mut as_key = |part: &ExprRef| {
            let is_outer = matches!(**part, Expr::Column { .. })
                && inside.bind(part, &context.rules).is_err()
                && outside.bind(part, &context.rules).is_ok();
            is_outer.then(|| {
                outer.push(part.clone());
                Expr::named(&key(outer.len() - 1))
            })
        };
        let conditions: Vec<_> = select
            .filter
            .iter()
            .flat_map(conjuncts)
            .map(|condition| condition.replace(&mut as_key))
            .collect();
        let mut query = map_query(&select.query, &mut as_key);
        if outer.is_empty() {
            return Ok(None);
        }
        if query
            .outputs
            .iter()
            .any(|output| output.any(&|part| matches!(part, Expr::Window { .. })))
        {
            return Err(Error::unsupported("a window in a correlated subquery"));
        }
        let keys = columns(key, outer.len());
        let named_keys = outer
            .iter()
            .enumerate()
            .map(|(index, column)| column.clone().aliased(&key(index)))
            .collect();
        let domain = self
            .steps(frame.then(Step::Select(named_keys), self.job).await?, [Step::Distinct(None)])
            .await?;
        let (later, joining): (Vec<_>, Vec<_>) = conditions
            .into_iter()
            .partition(|condition| names_any(condition, &select.filter_subqueries));
        let matches = from.combine(join(JoinKind::Inner, joining), &domain, self.job).await?;

        if is_exists && !is_grouped(select) {
            query.outputs.clear();
        }
        query.outputs.extend(keys.iter().cloned());
        query.order.clear();
        let is_global = is_grouped(select) && query.grouping.is_none();
        if is_grouped(select) {
            query.grouping.get_or_insert_default().keys.extend(keys.iter().cloned());
        }
        let keyed = Select { filter: all_of(later), query, ..select.clone() };
        let mut rows = self.named(Box::pin(self.select(matches, &keyed)).await?, outer).await?;
        if is_global {
            rows.frame = self.with_empty_groups(&rows, &domain, select).await?;
        }
        Ok(Some(rows))
    }

    /// An aggregate with no GROUP BY has a row even where nothing matches: `count(*)` is 0.
    async fn with_empty_groups(
        &self,
        rows: &Rows,
        domain: &Frame,
        select: &Select,
    ) -> Result<Frame> {
        if select.query.having.is_some() {
            return Err(Error::unsupported("HAVING with no GROUP BY in a correlated subquery"));
        }
        let keys = columns(key, rows.outer.len());
        let nothing =
            Select { filter: Some(flag(false)), filter_subqueries: Vec::new(), ..select.clone() };
        let of_nothing =
            self.named(self.build(&Tree::Select(nothing.into())).await?, Vec::new()).await?.frame;
        let found = rows
            .frame
            .then(
                Step::Select(
                    keys.iter()
                        .enumerate()
                        .map(|(index, key)| key.clone().aliased(&value(index)))
                        .collect(),
                ),
                self.job,
            )
            .await?;
        let same = alike(&keys, &columns(value, keys.len()));
        let unmatched = domain.combine(join(JoinKind::Anti, same), &found, self.job).await?;
        let empty_groups =
            of_nothing.combine(join(JoinKind::Inner, []), &unmatched, self.job).await?;
        rows.frame
            .combine(Step::UnionByName { allow_missing: false }, &empty_groups, self.job)
            .await
    }
}
