//! Turns dependent joins, whose right side names the left row, into ordinary ones. No operator runs
//! a dependent join, so this step cannot be turned off.
//!
//! Of three ways, the first that fits is taken:
//!
//! 1. [`totals`]: an aggregate without keys, correlated by equalities, is grouped and left-joined.
//! 2. [`pull_up`]: the correlated conditions move up into the join's condition.
//! 3. [`domain`]: the subquery runs for the distinct values of its parameters, which always works
//!    (Neumann and Kemper, *Unnesting Arbitrary Queries*).
//!
//! Outer subqueries go first. A subquery names only the query directly around it, so the right side
//! of an inner one never holds the parameters of an outer one.

mod domain;
mod limits;
mod parts;
mod pull_up;
mod semi_joins;
mod totals;

use std::sync::Arc;

use crate::error::Result;
use crate::functions::program::Id;
use crate::logical::{Join, JoinKind, Node, Op};
use crate::stack::with_room;
use parts::{bind_op, names_parameter, needed_below};

pub fn apply(plan: &Arc<Node>) -> Result<Arc<Node>> {
    unnest(&semi_joins::apply(plan)?)
}

fn unnest(node: &Arc<Node>) -> Result<Arc<Node>> {
    with_room(|| match &**node {
        Node::Join(join) => unnest_join(Join { left: unnest(&join.left)?, ..join.clone() }),
        _ => node.map_inputs(unnest),
    })
}

/// Its left side is unnested already.
fn unnest_join(mut join: Join) -> Result<Arc<Node>> {
    if join.kind == JoinKind::Single && join.right.has_at_most_one_row() {
        join.kind = JoinKind::Left;
    }
    if join.parameters.is_empty() {
        join.right = unnest(&join.right)?;
        if join.kind.only_tests() && join.condition.is_none() {
            join.right = join.right.then(Op::Slice { skip: 0, take: 1 });
        }
        return Ok(Arc::new(Node::Join(join)));
    }
    if join.kind.only_tests() {
        join.right = rows_to_test(&join.right, !join.renamed.is_empty()).clone();
    }
    if join.kind == JoinKind::Inner { lateral(join) } else { decorrelate(join) }
}

fn decorrelate(join: Join) -> Result<Arc<Node>> {
    if let Some(plan) = totals::unnest(&join)? {
        return Ok(plan);
    }
    pull_up::unnest(&join)?.map_or_else(|| domain::unnest(join), Ok)
}

/// A subquery without the last steps that cannot change whether it has a match.
fn rows_to_test(mut node: &Arc<Node>, reads_columns: bool) -> &Arc<Node> {
    loop {
        node = match &**node {
            Node::Unary(Op::Sort { .. }, input) => input,
            Node::Unary(Op::Slice { skip: 0, take: 1.. }, input) if !reads_columns => input,
            Node::Unary(Op::Aggregate { keys, calls }, input)
                if !keys.is_empty() && calls.is_empty() =>
            {
                input
            }
            _ => return node,
        };
    }
}

/// In an inner join, the subquery's last steps on single rows can run on the joined rows.
fn lateral(mut join: Join) -> Result<Arc<Node>> {
    let (mut node, mut above) = (&join.right, Vec::new());
    let (mut base, mut moved) = (join.right.clone(), 0);
    while let Node::Unary(
        op @ (Op::Extend(..) | Op::Filter(_) | Op::Series { .. } | Op::Generate(_)),
        input,
    ) = &**node
    {
        above.push(op.clone());
        if op.expr().is_some_and(names_parameter) || matches!(op, Op::Series { .. }) {
            (base, moved) = (input.clone(), above.len());
        }
        node = input;
    }
    above.truncate(moved);
    above.reverse();
    let columns: Vec<Id> = needed_below(&above, join.right_columns());
    let (parameters, condition) = (join.parameters.clone(), join.condition.take());
    join.renamed = columns.into_iter().map(|id| (id.clone(), id)).collect();
    let mut plan = decorrelate(Join { right: base, ..join })?;
    for op in above {
        plan = plan.then(bind_op(&op, &parameters)?);
    }
    Ok(condition.map(Op::Filter).into_iter().fold(plan, Node::then))
}
