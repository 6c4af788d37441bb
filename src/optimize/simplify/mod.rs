//! Simplifies expressions, and drops the parts of a plan that can give no row.
//!
//! It runs before the filters move, so that they move in their simplest form, and again after,
//! when they have met the constants of the branches that they went into.

mod booleans;
mod constants;

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{Expr, lit};

pub use booleans::factored;

use super::join_keys::as_null_aware_equality;
use crate::error::Result;
use crate::functions::program::{Id, reference};
use crate::logical::{Join, JoinKind, Node, Op};
use crate::stack::with_room;

struct Simplified {
    node: Arc<Node>,
    /// Whether it is sure to give no row.
    is_empty: bool,
    /// Whether its types may come from a sample. A cast then tells the source that values of other
    /// types can pass a test, and so must stay.
    is_sampled: bool,
}

impl Simplified {
    /// The node, kept from running, for a plan that needs only its columns.
    fn emptied(self) -> Arc<Node> {
        if self.is_empty { self.node } else { self.node.then(Op::Slice { skip: 0, take: 0 }) }
    }
}

pub fn apply(plan: &Arc<Node>) -> Result<Arc<Node>> {
    Ok(simplify(plan)?.node)
}

fn simplify(node: &Arc<Node>) -> Result<Simplified> {
    with_room(|| match &**node {
        Node::Unary(op, input) => simplify_step(op, simplify(input)?),
        Node::Join(join) => simplify_join(join),
        Node::Union { ids, inputs } => simplify_union(ids, inputs),
        leaf => {
            let is_sampled = match leaf {
                Node::Scan { source, .. } => source.schema().sampled,
                other => matches!(other, Node::Shared(_)),
            };
            Ok(Simplified { node: node.clone(), is_empty: false, is_sampled })
        }
    })
}

fn simplify_step(op: &Op, mut input: Simplified) -> Result<Simplified> {
    let op = match op {
        Op::Extend(id, value) => {
            Op::Extend(id.clone(), simplified(value.clone(), input.is_sampled)?)
        }
        Op::Filter(condition) | Op::TentativeFilter(condition) => {
            let Some(condition) = simplified_condition(condition, input.is_sampled)? else {
                return Ok(input);
            };
            input.is_empty |= condition == lit(false);
            match op {
                Op::Filter(_) => Op::Filter(condition),
                _ => Op::TentativeFilter(condition),
            }
        }
        other => other.clone(),
    };
    let keeps_empty = match &op {
        Op::Aggregate { keys, .. } => !keys.is_empty(),
        Op::Series { .. } | Op::Slice { .. } | Op::Tail(_) | Op::Coalesce(_) => true,
        Op::Repartition { .. } | Op::Sort { .. } | Op::Window { .. } | Op::Generate(_) => true,
        other => other.expr().is_some(),
    };
    Ok(Simplified {
        node: input.node.then(op),
        is_empty: input.is_empty && keeps_empty,
        is_sampled: input.is_sampled,
    })
}

fn simplify_join(join: &Join) -> Result<Simplified> {
    let (left, right) = (simplify(&join.left)?, simplify(&join.right)?);
    let is_sampled = left.is_sampled || right.is_sampled;
    let condition = join.condition.as_ref().map(|it| simplified_condition(it, is_sampled));
    let condition = condition.transpose()?.flatten();
    let matches_nothing = right.is_empty || condition == Some(lit(false));
    let is_empty = match join.kind {
        JoinKind::Inner | JoinKind::Semi => left.is_empty || matches_nothing,
        JoinKind::Full => left.is_empty && right.is_empty,
        _ => left.is_empty,
    };
    let (left, right) = match &join.kind {
        JoinKind::Anti if matches_nothing => return Ok(left),
        JoinKind::Mark(id) if matches_nothing => {
            return simplify_step(&Op::Extend(id.clone(), lit(false)), left);
        }
        _ if is_empty => (left.emptied(), right.emptied()),
        _ => (left.node, right.node),
    };
    let node = Arc::new(Node::Join(Join { left, right, condition, ..join.clone() }));
    Ok(Simplified { node, is_empty, is_sampled })
}

fn simplify_union(ids: &[Id], inputs: &[(Arc<Node>, Vec<Id>)]) -> Result<Simplified> {
    let branches = inputs.iter().map(|(input, own_ids)| Ok((simplify(input)?, own_ids.clone())));
    let mut branches = branches.collect::<Result<Vec<_>>>()?;
    let is_empty = branches.iter().all(|(branch, _)| branch.is_empty);
    let is_sampled = branches.iter().any(|(branch, _)| branch.is_sampled);
    match is_empty {
        true => branches.truncate(1),
        false => branches.retain(|(branch, _)| !branch.is_empty),
    }
    let inputs: Vec<_> = branches.into_iter().map(|(branch, ids)| (branch.node, ids)).collect();
    let node = match &inputs[..] {
        [(only, own_ids)] => {
            let pairs = ids.iter().zip(own_ids).filter(|(id, own)| id != own);
            pairs
                .map(|(id, own)| Op::Extend(id.clone(), reference(own)))
                .fold(only.clone(), Node::then)
        }
        _ => Arc::new(Node::Union { ids: ids.to_vec(), inputs }),
    };
    Ok(Simplified { node, is_empty, is_sampled })
}

/// `None` if it always holds, and just `false` if it never does.
fn simplified_condition(condition: &Expr, keeps_casts: bool) -> Result<Option<Expr>> {
    let mut parts = Vec::new();
    for part in split_conjunction_owned(condition.clone()) {
        // A join knows such a key by its form.
        if as_null_aware_equality(&part).is_some() {
            parts.push(part);
            continue;
        }
        for part in factored(&simplified(part, keeps_casts)?) {
            match booleans::truth(&part) {
                Some(true) => {}
                _ if part.as_literal().is_some() => return Ok(Some(lit(false))),
                _ => parts.push(part),
            }
        }
    }
    Ok(conjunction(parts))
}

fn simplified(expr: Expr, keeps_casts: bool) -> Result<Expr> {
    let rewrite = |expr: Expr| {
        Ok(Transformed::yes(match constants::folded(&expr) {
            Some(value) => lit(value),
            None if keeps_casts => booleans::simplified(expr),
            None => booleans::simplified(constants::without_cast(expr)),
        }))
    };
    Ok(expr.transform_up(rewrite).data()?)
}
