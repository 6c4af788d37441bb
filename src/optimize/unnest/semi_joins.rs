//! A filter with subqueries: its other conditions go below their joins, and a mark join that it
//! tests becomes a semi or an anti join.
//!
//! The `Filters` rule cannot do the former. It comes too late for a subquery's domain, and a
//! condition that spares a scalar subquery its second row must do so with that rule off.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BooleanArray};
use arrow::datatypes::DataType as Arrow;
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{Expr, lit};

use crate::error::Result;
use crate::functions::program::{Id, Program, ids_in};
use crate::functions::python::has_python_call;
use crate::logical::{Join, JoinKind, Node, Op};
use crate::optimize::expressions::{as_equality, can_fail};
use crate::stack::with_room;

pub fn apply(node: &Arc<Node>) -> Result<Arc<Node>> {
    with_room(|| match &**node {
        Node::Unary(Op::Filter(condition), input) if ends_in_subquery(input) => {
            let mut marks = Vec::new();
            let plan = place(split_conjunction_owned(condition.clone()), input, &mut marks)?;
            Ok(marks.into_iter().fold(plan, Node::then))
        }
        _ => node.map_inputs(apply),
    })
}

fn is_subquery(join: &Join) -> bool {
    matches!(join.kind, JoinKind::Mark(_) | JoinKind::Single) || !join.parameters.is_empty()
}

fn ends_in_subquery(mut node: &Node) -> bool {
    loop {
        node = match node {
            Node::Unary(Op::Extend(_, value), input) if !has_python_call(value) => input,
            Node::Join(join) => return is_subquery(join),
            _ => return false,
        };
    }
}

/// The conditions that may go below the step that adds these columns, and those that stay above.
fn divide(conditions: Vec<Expr>, added: &[Id]) -> (Vec<Expr>, Vec<Expr>) {
    let (mut below, mut above) = (Vec::new(), Vec::new());
    for condition in conditions {
        let is_guarded = !above.is_empty() && can_fail(&condition);
        match is_guarded || ids_in(&condition).iter().any(|id| added.contains(id)) {
            true => above.push(condition),
            false => below.push(condition),
        }
    }
    (below, above)
}

fn filtered(plan: Arc<Node>, conditions: Vec<Expr>) -> Arc<Node> {
    conjunction(conditions).map(Op::Filter).into_iter().fold(plan, Node::then)
}

/// The node with the conditions applied. `marks` gains the columns that semi and anti joins lack.
fn place(conditions: Vec<Expr>, node: &Arc<Node>, marks: &mut Vec<Op>) -> Result<Arc<Node>> {
    with_room(|| match &**node {
        Node::Unary(op @ Op::Extend(..), input) if ends_in_subquery(node) => {
            let (below, above) = divide(conditions, &op.added_columns());
            let input = place(below, input, marks)?;
            Ok(filtered(with_marks(input, &op.reads(), marks).then(op.clone()), above))
        }
        Node::Join(join) if is_subquery(join) => place_at_join(conditions, join, marks),
        _ => Ok(filtered(apply(node)?, conditions)),
    })
}

/// Adds those of the marks that a step reads. The others go on top, out of the way of other rules.
fn with_marks(plan: Arc<Node>, reads: &[Id], marks: &mut Vec<Op>) -> Arc<Node> {
    let is_read = |op: &mut Op| op.added_columns().iter().any(|id| reads.contains(id));
    marks.extract_if(.., is_read).fold(plan, Node::then)
}

fn place_at_join(conditions: Vec<Expr>, join: &Join, marks: &mut Vec<Op>) -> Result<Arc<Node>> {
    let added: Vec<_> = join.right_columns().chain(join.kind.mark()).cloned().collect();
    let (below, mut above) = divide(conditions, &added);
    let mut left = place(below, &join.left, marks)?;
    // An equality that must wait for its guard may still be all that joins the outer tables.
    for key in above.iter().filter(|it| !join.parameters.is_empty() && as_equality(it).is_some()) {
        let reads = ids_in(key);
        if reads.len() > 1 && !reads.iter().any(|id| added.contains(id)) && !has_python_call(key) {
            left = with_marks(left, &reads, marks).then(Op::TentativeFilter(key.clone()));
        }
    }
    let tested = join.condition.iter().chain(&above).flat_map(ids_in);
    let reads: Vec<_> = tested.chain(join.parameters.iter().cloned()).collect();
    let left = with_marks(left, &reads, marks);
    let mut join = Join { left, right: apply(&join.right)?, ..join.clone() };
    let test = above.iter().enumerate().find_map(|(at, test)| Some((at, kind_under(test, &join)?)));
    if let (Some((at, kind)), Some(mark)) = (test, join.kind.mark().cloned()) {
        above.remove(at);
        marks.push(Op::Extend(mark, lit(kind == JoinKind::Semi)));
        join.kind = kind;
    }
    // The join order may then take it to the table that the filter compares with it.
    if join.kind == JoinKind::Single
        && join.parameters.is_empty()
        && has_one_row(&join.right)
        && !above.is_empty()
    {
        join.kind = JoinKind::Inner;
    }
    let reads: Vec<_> = above.iter().flat_map(ids_in).collect();
    Ok(filtered(with_marks(Arc::new(Node::Join(join)), &reads, marks), above))
}

fn has_one_row(mut node: &Node) -> bool {
    while let Node::Unary(Op::Extend(..), input) = node {
        node = input;
    }
    matches!(node, Node::Unary(Op::Aggregate { keys, .. }, _) if keys.is_empty())
}

/// The kind of join that keeps the same rows as this condition does of a mark join's.
fn kind_under(condition: &Expr, join: &Join) -> Option<JoinKind> {
    let mark = join.kind.mark()?;
    if ids_in(condition) != [mark.clone()] || can_fail(condition) {
        return None;
    }
    let program = Program::new(condition, |_| Some((0, Arrow::Boolean))).ok()?;
    let results = program.run(vec![Arc::new(BooleanArray::from(vec![true, false]))], 2).ok()?;
    let results = results.as_boolean_opt()?;
    match [0, 1].map(|at| results.is_valid(at) && results.value(at)) {
        [true, false] => Some(JoinKind::Semi),
        [false, true] => Some(JoinKind::Anti),
        _ => None,
    }
}
