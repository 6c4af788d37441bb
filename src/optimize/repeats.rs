//! Computes an expression once where a run of computed columns and filters repeats it.
//!
//! It becomes a column just ahead of the first step that evaluates it for every row, so it never
//! moves ahead of a guard. Random values are columns already, and a UDF's call is left alone.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use datafusion::common::cse::HashNode;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::expressions::{Cost, can_fail, column_in, cost_of};
use crate::error::Result;
use crate::functions::collections::STRUCT_FIELD;
use crate::functions::program::{Id, fresh_id, reference};
use crate::functions::python::as_python_call;
use crate::logical::{Node, Op};
use crate::stack::with_room;

pub fn apply(mut node: &Arc<Node>) -> Result<Arc<Node>> {
    let mut run = Vec::new();
    while let Node::Unary(op, input) = &**node
        && op.expr().is_some()
    {
        run.push(op);
        node = input;
    }
    run.reverse();
    let input = with_room(|| node.map_inputs(apply))?;
    let is_scan = matches!(**node, Node::Scan { .. });
    let (kept, rest) = run.split_at(run.iter().take_while(|op| is_scan && suits_scan(op)).count());
    Ok(kept.iter().copied().cloned().chain(without_repeats(rest)?).fold(input, Node::then))
}

/// Whether it is a filter that gains more where it is, directly above a scan whose reader applies it.
fn suits_scan(op: &Op) -> bool {
    match op {
        Op::Filter(condition) => !can_fail(condition) || cost_of(condition) < Cost::Function,
        other => matches!(other, Op::TentativeFilter(_)),
    }
}

fn without_repeats(run: &[&Op]) -> Result<Vec<Op>> {
    let mut repeats = Repeats::default();
    for expr in run.iter().filter_map(|op| op.expr()) {
        repeats.note(expr);
        repeats.count(expr);
    }
    if repeats.uses.values().all(|uses| *uses == 1) {
        return Ok(run.iter().copied().cloned().collect());
    }
    for op in run {
        let mut rewritten = |expr, is_sure| repeats.rewritten(expr, Expr::clone(expr), is_sure);
        let op = match op {
            Op::Extend(id, value) => Op::Extend(id.clone(), rewritten(value, true)?),
            Op::Filter(condition) => Op::Filter(rewritten(condition, true)?),
            // Its failure is no error, as a column's would be.
            Op::TentativeFilter(condition) => Op::TentativeFilter(rewritten(condition, false)?),
            other => Op::clone(other),
        };
        repeats.ops.push(op);
    }
    Ok(repeats.ops)
}

/// An expression with its hash, which would take long to work out again at every depth.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Hashed<'a>(u64, &'a Expr);

impl Hash for Hashed<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0);
    }
}

#[derive(Default)]
struct Repeats<'a> {
    /// The expressions that are worth a column, by their address.
    candidates: HashMap<usize, Hashed<'a>>,
    uses: HashMap<Hashed<'a>, usize>,
    columns: HashMap<Hashed<'a>, Id>,
    ops: Vec<Op>,
}

fn address(expr: &Expr) -> usize {
    std::ptr::from_ref(expr).addr()
}

fn operands(expr: &Expr) -> Vec<&Expr> {
    let mut operands = Vec::new();
    let _ = expr.apply_children(|operand| {
        operands.push(operand);
        Ok(TreeNodeRecursion::Continue)
    });
    operands
}

/// Whether it takes more to compute than to carry along.
fn is_worth_a_column(expr: &Expr) -> bool {
    match expr {
        Expr::ScalarFunction(call) => call.name() != STRUCT_FIELD && column_in(expr).is_none(),
        other => matches!(other, Expr::Case(_)),
    }
}

impl<'a> Repeats<'a> {
    /// Gives its hash, unless it calls Python.
    #[recursive::recursive]
    fn note(&mut self, expr: &'a Expr) -> Option<u64> {
        let of_operands: Vec<_> = operands(expr).into_iter().map(|it| self.note(it)).collect();
        if as_python_call(expr).is_some() || of_operands.contains(&None) {
            return None;
        }
        let mut hasher = FixedState::default().build_hasher();
        expr.hash_node(&mut hasher);
        of_operands.hash(&mut hasher);
        if is_worth_a_column(expr) {
            self.candidates.insert(address(expr), Hashed(hasher.finish(), expr));
        }
        Some(hasher.finish())
    }

    /// The parts of a repeat do not count again.
    #[recursive::recursive]
    fn count(&mut self, expr: &'a Expr) {
        let candidate = self.candidates.get(&address(expr));
        let uses =
            candidate.map(|it| self.uses.entry(*it).and_modify(|uses| *uses += 1).or_insert(1));
        if uses.is_none_or(|uses| *uses == 1) {
            operands(expr).into_iter().for_each(|operand| self.count(operand));
        }
    }

    /// Rewrites a copy of an expression. `is_sure` says that every row reaches it.
    #[recursive::recursive]
    fn rewritten(&mut self, expr: &'a Expr, copy: Expr, is_sure: bool) -> Result<Expr> {
        let candidate = self.candidates.get(&address(expr)).copied();
        if let Some(column) = candidate.and_then(|it| self.columns.get(&it)) {
            return Ok(reference(column));
        }
        let is_conditional = matches!(
            expr,
            Expr::Case(_) | Expr::BinaryExpr(BinaryExpr { op: Operator::And | Operator::Or, .. })
        );
        let mut originals = operands(expr).into_iter().enumerate();
        let copy = copy.map_children(|operand| {
            let Some((at, original)) = originals.next() else {
                return Ok(Transformed::no(operand));
            };
            let is_sure = is_sure && (at == 0 || !is_conditional);
            Ok(Transformed::yes(self.rewritten(original, operand, is_sure)?))
        })?;
        let is_repeated = |it: &Hashed| is_sure && self.uses.get(it).is_some_and(|uses| *uses > 1);
        let Some(repeated) = candidate.filter(is_repeated) else { return Ok(copy.data) };
        let column = fresh_id();
        self.ops.push(Op::Extend(column.clone(), copy.data));
        self.columns.insert(repeated, column.clone());
        Ok(reference(&column))
    }
}
