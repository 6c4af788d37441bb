//! Where a filter wants only the first ranks of a window, drops most other rows before they are
//! exchanged and sorted. The window and the filter stay, and decide.

use std::sync::Arc;

use arrow::datatypes::DataType as Arrow;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use super::expressions::column_in;
use crate::error::Result;
use crate::functions::program::Id;
use crate::functions::python::has_python_call;
use crate::functions::windows::{Positional, Ranking};
use crate::logical::{Node, Op, RankLimit, SortKey, WindowCall, WindowFunction};
use crate::stack::with_room;

pub fn apply(plan: &Arc<Node>) -> Result<Arc<Node>> {
    rewrite(plan, Vec::new())
}

/// The plan above wants no row whose value in this column is greater.
struct Ceiling<'a> {
    column: &'a str,
    most: f64,
    /// The keys of the windows between the filter and this node.
    window: Option<(&'a [Id], &'a [SortKey])>,
}

fn rewrite<'a>(node: &'a Arc<Node>, mut ceilings: Vec<Ceiling<'a>>) -> Result<Arc<Node>> {
    with_room(|| {
        let Node::Unary(op, input) = &**node else { return node.map_inputs(apply) };
        // A Python function may depend on the rows that it has seen.
        if op.expr().is_none_or(has_python_call) && !is_of_ranks(op) {
            ceilings.clear();
        }
        let mut top = None;
        match op {
            Op::Filter(condition) => {
                ceilings.extend(split_conjunction(condition).into_iter().filter_map(ceiling_in));
            }
            Op::Extend(id, value) => {
                for ceiling in ceilings.iter_mut().filter(|ceiling| ceiling.column == &**id) {
                    ceiling.column = column_in(value).unwrap_or(ceiling.column);
                }
            }
            Op::Window { partition, order, calls } => {
                let keys = (&partition[..], &order[..]);
                ceilings.retain_mut(|ceiling| *ceiling.window.get_or_insert(keys) == keys);
                top = lowest_limit(calls, &ceilings).map(|(limit, ranking)| RankLimit {
                    partition: partition.clone(),
                    order: order.clone(),
                    ranking,
                    limit,
                });
            }
            _ => {}
        }
        let input = rewrite(input, ceilings)?;
        Ok(top.into_iter().map(Op::TopPerKey).chain([op.clone()]).fold(input, Node::then))
    })
}

/// The ranking, if it is one that the rows behind a row have no part in.
fn rank_of(call: &WindowCall) -> Option<Ranking> {
    use Ranking::*;
    match call.function {
        WindowFunction::Positional(Positional::Ranking(it @ (RowNumber | Rank | DenseRank))) => {
            Some(it)
        }
        _ => None,
    }
}

fn is_of_ranks(op: &Op) -> bool {
    matches!(op, Op::Window { calls, .. } if calls.iter().all(|call| rank_of(call).is_some()))
}

fn lowest_limit(calls: &[WindowCall], ceilings: &[Ceiling]) -> Option<(usize, Ranking)> {
    let limits = ceilings.iter().filter_map(|ceiling| {
        let call = calls.iter().find(|call| *call.id == *ceiling.column)?;
        let is_reached = ceiling.most < f64::from(i32::MAX);
        is_reached.then_some((ceiling.most.max(1.0) as usize, rank_of(call)?))
    });
    limits.min_by_key(|(limit, _)| *limit)
}

fn ceiling_in(condition: &Expr) -> Option<Ceiling<'_>> {
    use Operator::*;
    let (value, most) = match condition {
        Expr::BinaryExpr(BinaryExpr { left, op: Or, right }) => {
            let (left, right) = (ceiling_in(left)?, ceiling_in(right)?);
            let most = left.most.max(right.most);
            return (left.column == right.column).then_some(Ceiling { most, ..left });
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let (value, op, bound) = match number(right) {
                Some(_) => (left, *op, right),
                None => (right, op.swap()?, left),
            };
            match op {
                Lt if bound.as_literal()?.data_type().is_integer() => (value, number(bound)? - 1.0),
                Eq | IsNotDistinctFrom | LtEq | Lt => (value, number(bound)?),
                _ => return None,
            }
        }
        Expr::InList(list) if !list.negated => {
            let bounds = list.list.iter().map(number).collect::<Option<Vec<_>>>()?;
            (&list.expr, bounds.into_iter().reduce(f64::max)?)
        }
        _ => return None,
    };
    Some(Ceiling { column: column_in(value)?, most, window: None })
}

fn number(constant: &Expr) -> Option<f64> {
    let value = constant.as_literal().filter(|value| value.data_type().is_numeric())?;
    match value.cast_to(&Arrow::Float64) {
        Ok(ScalarValue::Float64(number)) => number.filter(|number| !number.is_nan()),
        _ => None,
    }
}
