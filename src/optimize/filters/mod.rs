//! Moves filters towards the sources, through joins, aggregates, windows and unions.

mod conditions;
mod facts;
mod joins;
mod outer_joins;

use std::sync::Arc;

use crate::error::Result;
use crate::functions::program::Id;
use crate::functions::python::as_python_call;
use crate::logical::{Generate, Node, Op};
use crate::plan::UdfKind;
use crate::stack::with_room;
use conditions::{Condition, Conditions};
use facts::Facts;

pub fn apply(plan: &Arc<Node>) -> Result<Arc<Node>> {
    push(plan, Conditions::default(), &Facts::of(plan)?)
}

/// The node with the conditions applied, each as far down as it may go.
fn push(node: &Arc<Node>, mut pending: Conditions, facts: &Facts) -> Result<Arc<Node>> {
    with_room(|| match &**node {
        Node::Scan { .. } | Node::Local { .. } | Node::Cached(_) | Node::Shared(_) => {
            Ok(pending.apply(node.clone()))
        }
        Node::Unary(op @ (Op::Filter(condition) | Op::TentativeFilter(condition)), input) => {
            let is_tentative = matches!(op, Op::TentativeFilter(_));
            let parts = Condition::parts(condition.clone());
            pending
                .put_first(parts.map(|part| if is_tentative { part.early_copy() } else { part }));
            let held = pending.hold_back_python();
            Ok(held.apply(push(input, pending, facts)?))
        }
        Node::Unary(op, input) => {
            let held = hold_above(op, &mut pending)?;
            Ok(held.apply(push(input, pending, facts)?.then(op.clone())))
        }
        Node::Join(join) => joins::push_into(join, pending, facts),
        Node::Union { ids, inputs } => {
            let into_input = |(input, own_ids): &(Arc<Node>, Vec<Id>)| {
                let renamed = pending
                    .renamed(&ids.iter().zip(own_ids).map(|(id, own)| (&**id, own)).collect())?;
                Ok((push(input, renamed, facts)?, own_ids.clone()))
            };
            let inputs = inputs.iter().map(into_input).collect::<Result<_>>()?;
            Ok(Arc::new(Node::Union { ids: ids.clone(), inputs }))
        }
    })
}

/// Takes out the conditions that must be applied above an operator.
fn hold_above(op: &Op, pending: &mut Conditions) -> Result<Conditions> {
    let is_among = |ids: &[Id], id: &str| ids.iter().any(|known| **known == *id);
    Ok(match op {
        // One needs every row of its window, and the other may depend on the rows before.
        Op::Extend(_, value)
            if as_python_call(value)
                .is_some_and(|(udf, _)| udf.kind == UdfKind::Window || !udf.is_deterministic) =>
        {
            std::mem::take(pending)
        }
        Op::Extend(id, value) => pending.inline(id, value)?,
        Op::Coalesce(_) | Op::Repartition { .. } | Op::Sort { .. } => Conditions::default(),
        Op::Aggregate { keys, .. } if !keys.is_empty() => {
            pending.hold_back(false, |id| is_among(keys, id))
        }
        Op::Window { partition, .. } => pending.hold_back(false, |id| is_among(partition, id)),
        Op::Generate(Generate { position, item, outer, .. }) => {
            pending.hold_back(!outer, |id| id != &**position && id != &**item)
        }
        _ => std::mem::take(pending),
    })
}
