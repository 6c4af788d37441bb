//! The hidden columns and the conditions that subqueries' joins are made of.

use crate::plan::{DataType, Expr, ExprRef, JoinKind, JoinOn, Query, Step, Subquery, working_name};
use crate::session::Frame;

/// The rows of a subquery: its own columns, named by [`value`], and then its keys.
pub struct Rows {
    pub frame: Frame,
    pub width: usize,
    /// The outer column that each key stands for.
    pub outer: Vec<ExprRef>,
}

pub fn key(index: usize) -> String {
    format!("key#{index}")
}

/// An outer column inside a subquery. It is a [`key`] only in the finished rows, since a further
/// subquery joins its own keys to these columns.
pub fn outer_column(index: usize) -> String {
    working_name("", index)
}

pub fn value(index: usize) -> String {
    format!("value#{index}")
}

pub fn probe(index: usize) -> String {
    format!("probe#{index}")
}

/// That each pair is equal, or both null.
pub fn alike(left: &[ExprRef], right: &[ExprRef]) -> Vec<ExprRef> {
    left.iter()
        .zip(right)
        .map(|(left, right)| Expr::call("<=>", [left.clone(), right.clone()]))
        .collect()
}

pub fn columns(name: fn(usize) -> String, count: usize) -> Vec<ExprRef> {
    (0..count).map(|index| Expr::named(&name(index))).collect()
}

pub fn int(number: i32) -> ExprRef {
    Expr::literal(number, DataType::Integer)
}

pub fn flag(flag: bool) -> ExprRef {
    Expr::literal(flag, DataType::Boolean)
}

pub fn join(kind: JoinKind, conditions: impl IntoIterator<Item = ExprRef>) -> Step {
    Step::Join { kind, on: all_of(conditions).map_or(JoinOn::Nothing, JoinOn::Condition) }
}

pub fn all_of(conditions: impl IntoIterator<Item = ExprRef>) -> Option<ExprRef> {
    conditions.into_iter().reduce(|a, b| Expr::call("and", [a, b]))
}

#[recursive::recursive]
pub fn conjuncts(condition: &ExprRef) -> Vec<ExprRef> {
    match condition.as_call() {
        Some(("and", parts)) => parts.iter().flat_map(conjuncts).collect(),
        _ => vec![condition.clone()],
    }
}

pub fn names_any(expr: &Expr, subqueries: &[Subquery]) -> bool {
    expr.any(&|part| subqueries.iter().any(|subquery| part.is_named(&subquery.column)))
}

pub fn map_query(query: &Query, change: &mut dyn FnMut(&ExprRef) -> Option<ExprRef>) -> Query {
    let mut all =
        |exprs: &[ExprRef]| exprs.iter().map(|expr| expr.replace(change)).collect::<Vec<_>>();
    Query {
        outputs: all(&query.outputs),
        having: all(query.having.as_slice()).pop(),
        qualify: all(query.qualify.as_slice()).pop(),
        order: all(&query.order),
        grouping: query.grouping.clone(),
    }
}
