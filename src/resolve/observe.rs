//! `df.observe`: aggregates over the rows that pass a step, and their final values.

use std::sync::Arc;

use arrow::array::RecordBatch;

use super::column::ColumnRef;
use super::generate::is_generator;
use super::query;
use super::relation::{Context, Origin, Relation};
use super::steps::Outcome;
use crate::error::{Class, Error, Result};
use crate::logical::{AggregateCall, Node, Observed, Op};
use crate::plan::{Expr, ExprRef, Field, Grouping, Observer, Query, Step};

/// The metrics as an aggregation of all the rows, cut at its aggregate.
struct Aggregation {
    below: Arc<Node>,
    calls: Vec<AggregateCall>,
    /// Last first.
    above: Vec<Op>,
    columns: Vec<ColumnRef>,
}

fn refuse(condition: &'static str, what: &str) -> Error {
    Class::Analysis.error(condition, format!("An observed metric cannot have {what}."))
}

/// Each of these would need more than one look at a row.
fn check(metric: &Expr) -> Result<()> {
    let is_distinct =
        |part: &Expr| matches!(part, Expr::Modified { modifiers, .. } if modifiers.distinct);
    let has_filter = |part: &Expr| matches!(part, Expr::Modified { modifiers, .. } if modifiers.filter.is_some());
    Err(match metric {
        _ if metric.has_subquery() => Error::unsupported("a subquery in an observed metric"),
        _ if metric.has_window() => {
            refuse("INVALID_OBSERVED_METRICS.WINDOW_EXPRESSIONS_UNSUPPORTED", "a window")
        }
        _ if metric.any(&is_distinct) => refuse(
            "INVALID_OBSERVED_METRICS.AGGREGATE_EXPRESSION_WITH_DISTINCT_UNSUPPORTED",
            "DISTINCT",
        ),
        _ if metric.any(&has_filter) => refuse(
            "INVALID_OBSERVED_METRICS.AGGREGATE_EXPRESSION_WITH_FILTER_UNSUPPORTED",
            "FILTER",
        ),
        _ if is_generator(metric) => refuse("UNSUPPORTED_GENERATOR.OUTSIDE_SELECT", "a generator"),
        _ => return Ok(()),
    })
}

fn as_metrics_error(error: Error) -> Error {
    match error.condition() {
        Some("MISSING_GROUP_BY") => refuse(
            "INVALID_OBSERVED_METRICS.NON_AGGREGATE_FUNC_ARG_IS_ATTRIBUTE",
            "a column outside an aggregate",
        ),
        Some("NESTED_AGGREGATE_FUNCTION") => refuse(
            "INVALID_OBSERVED_METRICS.NESTED_AGGREGATES_UNSUPPORTED",
            "an aggregate inside another",
        ),
        _ => error,
    }
}

impl Aggregation {
    fn new(metrics: &[ExprRef], input: &Arc<Relation>, context: &Context) -> Result<Self> {
        metrics.iter().try_for_each(|metric| check(metric))?;
        let grouping = Some(Grouping::default());
        let query = Query { outputs: metrics.to_vec(), grouping, ..Query::default() };
        let Outcome { columns, plan, .. } =
            query::resolve(&query, input, context).map_err(as_metrics_error)?;
        let (mut node, mut above) = (&plan, Vec::new());
        loop {
            node = match &**node {
                Node::Unary(Op::Aggregate { calls, .. }, below) => {
                    return Ok(Self { below: below.clone(), calls: calls.clone(), above, columns });
                }
                Node::Unary(op @ Op::Extend(..), below) => {
                    above.push(op.clone());
                    below
                }
                _ => {
                    return Err(refuse(
                        "INVALID_OBSERVED_METRICS.NON_AGGREGATE_FUNC_ARG_IS_NON_DETERMINISTIC",
                        "a random value outside an aggregate",
                    ));
                }
            };
        }
    }
}

pub fn resolve(
    observer: &Observer,
    metrics: &[ExprRef],
    input: &Arc<Relation>,
    context: &Context,
) -> Result<Outcome> {
    let Aggregation { below, calls, .. } = Aggregation::new(metrics, input, context)?;
    let observed = Observed { observer: observer.id, calls };
    Ok(Outcome::same_columns(input, below.then(Op::Observe(observed))))
}

impl Relation {
    /// Those of this relation and of all that it was made from.
    pub fn observers(&self) -> Vec<Arc<Observer>> {
        let observer = |relation: &Self| match &*relation.origin.as_ref()?.step {
            Step::Observe { observer, .. } => Some(observer.clone()),
            _ => None,
        };
        self.ancestors().filter_map(observer).collect()
    }

    /// For the relation that `observe` gave: the one row of its metrics, once an action has ended.
    pub fn metrics(&self) -> Result<Option<Self>> {
        let Some(Origin { step, inputs, context }) = &self.origin else { return Ok(None) };
        let Step::Observe { observer, metrics } = &**step else { return Ok(None) };
        let merge = |partials| merged(Aggregation::new(metrics, &inputs[0], context)?, partials);
        observer.partials().transpose()?.map(merge).transpose()
    }
}

fn merged(aggregation: Aggregation, partials: Vec<RecordBatch>) -> Result<Relation> {
    let Aggregation { mut calls, above, columns, .. } = aggregation;
    let fields: Vec<_> = calls.iter().map(|call| Field::new("", call.output.clone())).collect();
    let partials = Relation::of_partitions(&fields, vec![partials])?;
    for (call, partial) in calls.iter_mut().zip(partials.ids()) {
        (call.kind, call.input) = (call.kind.merging(), partial);
    }
    let totals = partials.plan.clone().then(Op::Aggregate { keys: Vec::new(), calls });
    let plan = above.into_iter().rev().fold(totals, Node::then);
    Ok(Relation::detached(partials.id, Outcome::new(columns, plan)))
}
