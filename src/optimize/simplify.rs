//! Takes what all the branches of an `OR` share out of them, so that it can be a join's key or
//! move to a source. Constants are already folded as an expression is resolved.

use std::sync::Arc;

use datafusion::logical_expr::utils::{
    conjunction, disjunction, split_binary, split_conjunction, split_conjunction_owned,
};
use datafusion::logical_expr::{Expr, Operator};

use super::expressions::can_fail;
use crate::error::Result;
use crate::logical::{Join, Node, Op};
use crate::stack::with_room;

pub fn apply(node: &Arc<Node>) -> Result<Arc<Node>> {
    with_room(|| match &**node {
        Node::Unary(Op::Filter(condition), input) => {
            Ok(apply(input)?.then(Op::Filter(simplified(condition))))
        }
        Node::Join(join) => {
            let (left, right) = (apply(&join.left)?, apply(&join.right)?);
            let condition = join.condition.as_ref().map(simplified);
            Ok(Arc::new(Node::Join(Join { left, right, condition, ..join.clone() })))
        }
        _ => node.map_inputs(apply),
    })
}

pub fn simplified(condition: &Expr) -> Expr {
    let parts = split_conjunction_owned(condition.clone()).into_iter();
    let parts = parts.flat_map(|part| factored(&part).unwrap_or_else(|| vec![part]));
    conjunction(parts).unwrap_or_else(|| condition.clone())
}

/// `(a AND b) OR (a AND c)` as `a`, and `b OR c`. `None` if the branches share nothing.
fn factored(condition: &Expr) -> Option<Vec<Expr>> {
    let branches: Vec<_> =
        split_binary(condition, Operator::Or).into_iter().map(split_conjunction).collect();
    let (first, others) = branches.split_first().filter(|(_, others)| !others.is_empty())?;
    let is_shared =
        |part: &&Expr| others.iter().all(|other| other.contains(part)) && !can_fail(part);
    let shared: Vec<_> = first.iter().copied().filter(is_shared).collect();
    if shared.is_empty() {
        return None;
    }
    let rest_of = |branch: &Vec<&Expr>| {
        conjunction(branch.iter().filter(|part| !shared.contains(part)).map(|part| (*part).clone()))
    };
    // A branch with nothing else in it always holds, and so does the whole OR.
    let rest = branches.iter().map(rest_of).collect::<Option<Vec<_>>>().and_then(disjunction);
    Some(shared.into_iter().cloned().chain(rest).collect())
}
