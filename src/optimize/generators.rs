//! Has a generator count the elements of a `sequence`, an `array_repeat` or a long constant, and
//! computes each from its position. The arrays of one batch could otherwise take gigabytes.

use std::sync::Arc;

use datafusion::logical_expr::Expr;

use crate::error::Result;
use crate::functions::program::{fresh_id, reference};
use crate::functions::python::has_python_call;
use crate::functions::unbuilt::{Unbuilt, unbuilt};
use crate::logical::{Generate, Node, Op};
use crate::stack::with_room;

pub fn apply(node: &Arc<Node>) -> Result<Arc<Node>> {
    let node = with_room(|| node.map_inputs(apply))?;
    let Node::Unary(Op::Generate(generate), input) = &*node else { return Ok(node) };
    let Some(array) = definition(&generate.items, input).filter(|it| !has_python_call(it)) else {
        return Ok(node);
    };
    let mut ops = Vec::new();
    let keep = |value: &Expr| {
        let id = fresh_id();
        ops.push(Op::Extend(id.clone(), value.clone()));
        reference(&id)
    };
    let Some(Unbuilt { length, element }) = unbuilt(array, reference(&generate.position), keep)?
    else {
        return Ok(node);
    };
    let items = fresh_id();
    ops.extend([
        Op::Extend(items.clone(), length),
        Op::Generate(Generate { items, item: fresh_id(), ..generate.clone() }),
        Op::Extend(generate.item.clone(), element),
    ]);
    Ok(ops.into_iter().fold(input.clone(), Node::then))
}

/// The expression that gives a column, if the columns that it reads are still at hand.
fn definition<'a>(mut column: &'a str, mut node: &'a Node) -> Option<&'a Expr> {
    loop {
        let Node::Unary(op, input) = node else { return None };
        match op {
            Op::Extend(id, Expr::Column(other)) if **id == *column => column = &other.name,
            Op::Extend(id, value) if **id == *column => return Some(value),
            Op::Extend(..)
            | Op::Filter(_)
            | Op::TentativeFilter(_)
            | Op::Series { .. }
            | Op::Generate(_)
            | Op::Repartition { .. }
            | Op::Coalesce(_) => {}
            _ => return None,
        }
        node = input;
    }
}
