//! Moves the steps that name a parameter to the top of a subquery, and from there into the join.
//!
//! An aggregate, a window or a limit lets only `inner = outer` pass, and takes the inner operand as
//! a further key. That needs no second look at the outer rows.

use std::sync::Arc;

use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator, binary_expr, lit};

use super::limits::Limit;
use super::parts::{Definitions, bind, names_parameter, needed_below, when};
use crate::error::Result;
use crate::functions::program::{Id, fresh_id, ids_in, reference};
use crate::functions::python::has_python_call;
use crate::logical::{Join, JoinKind, Node, Op, is_parameter};
use crate::optimize::expressions::{as_equality, can_fail};
use crate::optimize::simplify::factored;
use crate::stack::with_room;

/// `None` if some step cannot reach the top.
pub fn unnest(join: &Join) -> Result<Option<Arc<Node>>> {
    let Some(Pulled { mut plan, ops }) = pull(&join.right)? else { return Ok(None) };
    let own_condition = join.condition.clone().map(Op::Filter);
    let mut definitions = Definitions::default();
    let Some(conditions) = definitions.add(ops.iter().chain(&own_condition))? else {
        return Ok(None);
    };
    let mut columns = needed_below(&ops, join.right_columns());
    let mut computed: Vec<_> = (join.right_columns().filter(|_| !join.kind.only_tests()))
        .filter_map(|id| Some((id.clone(), definitions.0.remove(id)?)))
        .collect();
    // What is computed after an outer join must still be null where there is no match.
    if !computed.is_empty() && join.kind != JoinKind::Inner {
        let matched = fresh_id();
        for (_, value) in &mut computed {
            *value = when(reference(&matched), std::mem::take(value), None);
        }
        plan = plan.then(Op::Extend(matched.clone(), lit(true)));
        columns.push(matched);
    }
    let condition = conjunction(conditions).map(|it| bind(it, &join.parameters)).transpose()?;
    let (left, right) = (join.left.clone(), super::unnest(&plan)?);
    let mut joined = Join::with_own_ids(join.kind.clone(), left, right, columns, condition);
    for (id, value) in computed {
        joined = joined.then(Op::Extend(id, bind(value, &join.parameters)?));
    }
    Ok(Some(joined))
}

/// A subquery, as a plan without parameters and the `Extend`s and `Filter`s that follow it.
pub struct Pulled {
    pub plan: Arc<Node>,
    pub ops: Vec<Op>,
}

/// A condition `key = outer` or `key <=> outer`.
type Tie = (Id, Operator, Expr);

/// The inner operand, the operator and the outer operand.
fn as_tie(condition: &Expr) -> Option<(&Expr, Operator, &Expr)> {
    let (Expr::BinaryExpr(BinaryExpr { op, .. }), (a, b, _)) = (condition, as_equality(condition)?)
    else {
        return None;
    };
    let is_tie = |(inner, outer): &(&Expr, &Expr)| {
        !names_parameter(inner) && ids_in(outer).iter().all(|id| is_parameter(id))
    };
    [(a, b), (b, a)].into_iter().find(is_tie).map(|(inner, outer)| (inner, *op, outer))
}

impl Pulled {
    fn uncorrelated(plan: Arc<Node>) -> Self {
        Self { plan, ops: Vec::new() }
    }

    fn is_needed_for(&self, ids: &[Id]) -> bool {
        let adds_one = |op: &Op| matches!(op, Op::Extend(id, _) if ids.contains(id));
        ids.iter().any(|id| is_parameter(id)) || self.ops.iter().any(adds_one)
    }

    /// A step that can fail follows the conditions that may guard it.
    fn holds_back(&self, expr: &Expr) -> bool {
        let has_guard = self.ops.iter().any(|op| matches!(op, Op::Filter(_)));
        self.is_needed_for(&ids_in(expr)) || (has_guard && can_fail(expr) && !has_python_call(expr))
    }

    fn add(&mut self, op: Op, is_held: bool) {
        match is_held {
            true => self.ops.push(op),
            false => self.plan = self.plan.clone().then(op),
        }
    }

    /// With only the steps held that depend on a parameter. As in Spark, the others then run on
    /// all the rows.
    fn settled(self) -> Self {
        let mut settled = Self::uncorrelated(self.plan);
        for op in self.ops {
            let is_held = settled.is_needed_for(&op.reads());
            settled.add(op, is_held);
        }
        settled
    }

    /// Readies it for a step that works on the rows with equal `keys`, and `reads` some columns.
    /// Gives the further keys that the step must take.
    pub fn keyed(self, keys: &[Id], reads: &[Id]) -> Result<Option<(Self, Vec<Id>)>> {
        let (held, mut definitions) = (self.settled(), Definitions::default());
        let Some(conditions) = definitions.add(&held.ops)?.filter(|_| !held.is_needed_for(reads))
        else {
            return Ok(None);
        };
        let (mut keyed, mut further) = (Self::uncorrelated(held.plan), Vec::new());
        for condition in conditions {
            if ids_in(&condition).iter().all(|id| is_parameter(id) || keys.contains(id)) {
                keyed.ops.push(Op::Filter(condition));
                continue;
            }
            let Some((inner, operator, outer)) = as_tie(&condition) else { return Ok(None) };
            let key = keyed.column_for(inner);
            keyed.ops.push(Op::Filter(binary_expr(reference(&key), operator, outer.clone())));
            if !further.contains(&key) {
                further.push(key);
            }
        }
        keyed.ops.extend(held.ops.into_iter().filter(|op| matches!(op, Op::Extend(..))));
        Ok(Some((keyed, further)))
    }

    fn column_for(&mut self, value: &Expr) -> Id {
        if let Some(column) = value.try_as_col() {
            return column.name.as_str().into();
        }
        let id = fresh_id();
        self.add(Op::Extend(id.clone(), value.clone()), false);
        id
    }

    /// For a step that drops the columns of its input.
    pub fn without_columns(mut self) -> Self {
        self.ops.retain(|op| matches!(op, Op::Filter(_)));
        self
    }
}

pub fn pull(node: &Arc<Node>) -> Result<Option<Pulled>> {
    with_room(|| match &**node {
        Node::Unary(Op::Slice { skip, take }, input) => {
            let limit = Limit::new(*skip, *take, input);
            let Some(pulled) = pull(limit.input)? else { return Ok(None) };
            if pulled.ops.is_empty() {
                return Ok(Some(Pulled::uncorrelated(node.clone())));
            }
            let keyed = pulled.keyed(&[], &limit.reads())?;
            Ok(keyed.map(|(it, keys)| Pulled { plan: limit.for_each(keys, it.plan), ops: it.ops }))
        }
        Node::Unary(op, input) => pull(input)?.map_or(Ok(None), |pulled| through(op, pulled)),
        Node::Join(join) => through_join(join),
        Node::Union { ids, inputs } => through_union(ids, inputs),
        _ => Ok(Some(Pulled::uncorrelated(node.clone()))),
    })
}

fn through(op: &Op, mut pulled: Pulled) -> Result<Option<Pulled>> {
    let (reads, mut op) = (op.reads(), op.clone());
    match &mut op {
        Op::Filter(condition) => {
            // A correlation that every branch of an OR repeats is still a key.
            for part in factored(condition) {
                let is_held = pulled.holds_back(&part);
                pulled.add(Op::Filter(part), is_held);
            }
            return Ok(Some(pulled));
        }
        Op::Extend(_, value) => {
            let is_held = pulled.holds_back(value);
            pulled.add(op, is_held);
            return Ok(Some(pulled));
        }
        Op::TentativeFilter(_) if pulled.is_needed_for(&reads) => {
            return Ok(Some(pulled));
        }
        _ if pulled.ops.is_empty() => {}
        Op::Aggregate { keys, .. } if !keys.is_empty() => {
            let Some((keyed, further)) = pulled.keyed(keys, &reads)? else { return Ok(None) };
            keys.extend(further);
            pulled = keyed.without_columns();
        }
        Op::Window { partition, .. } => {
            let Some((keyed, further)) = pulled.keyed(partition, &reads)? else { return Ok(None) };
            partition.extend(further);
            pulled = keyed;
        }
        Op::TentativeFilter(_)
        | Op::Series { .. }
        | Op::Generate(_)
        | Op::Sort { .. }
        | Op::Coalesce(_)
        | Op::Repartition { .. } => pulled = pulled.settled(),
        _ => return Ok(None),
    }
    if pulled.is_needed_for(&reads) {
        return Ok(None);
    }
    pulled.add(op, false);
    Ok(Some(pulled))
}

fn through_join(join: &Join) -> Result<Option<Pulled>> {
    let right = match join.parameters.is_empty() {
        true => pull(&join.right)?,
        false => Some(Pulled::uncorrelated(join.right.clone())),
    };
    let (Some(left), Some(right)) = (pull(&join.left)?, right) else { return Ok(None) };
    if join.kind != JoinKind::Inner || !join.parameters.is_empty() {
        let left = left.settled();
        let tested = join.condition.iter().flat_map(ids_in);
        let reads: Vec<_> = tested.chain(join.parameters.iter().cloned()).collect();
        // A filter below a single join spares it the rows on which it would fail.
        let needs_filter = join.kind == JoinKind::Full
            || (join.kind == JoinKind::Single && !join.right.has_at_most_one_row());
        let passes = right.ops.is_empty()
            && !left.is_needed_for(&reads)
            && (left.ops.is_empty() || !needs_filter);
        let plan = Arc::new(Node::Join(Join { left: left.plan, ..join.clone() }));
        return Ok(passes.then_some(Pulled { plan, ops: left.ops }));
    }
    let columns = needed_below(&right.ops, join.right_columns());
    let mut pulled = Pulled { plan: left.plan, ops: [left.ops, right.ops].concat() };
    let mut kept = Vec::new();
    for part in join.condition.iter().flat_map(factored) {
        match pulled.holds_back(&part) {
            true => pulled.ops.push(Op::Filter(part)),
            false => kept.push(part),
        }
    }
    let condition = conjunction(kept);
    pulled.plan = Join::with_own_ids(JoinKind::Inner, pulled.plan, right.plan, columns, condition);
    Ok(Some(pulled))
}

/// The plan of a union's input, if only equalities tie it to the outer row.
fn tied(pulled: Pulled, columns: &[Id]) -> Result<Option<(Arc<Node>, Vec<Tie>)>> {
    let Some((keyed, _)) = pulled.keyed(&[], columns)? else { return Ok(None) };
    let Pulled { plan, ops } = keyed.without_columns();
    let tie = |op: &Op| {
        let (inner, operator, outer) = as_tie(op.expr()?)?;
        Some((inner.try_as_col()?.name.as_str().into(), operator, outer.clone()))
    };
    Ok(ops.iter().map(tie).collect::<Option<_>>().map(|ties| (plan, ties)))
}

/// Every input must be tied to the same outer values.
fn through_union(ids: &[Id], inputs: &[(Arc<Node>, Vec<Id>)]) -> Result<Option<Pulled>> {
    let (mut shared, mut keyed_inputs) = (None, Vec::new());
    for (input, own_ids) in inputs {
        let Some(pulled) = pull(input)? else { return Ok(None) };
        let Some((plan, ties)) = tied(pulled, own_ids)? else { return Ok(None) };
        let (keys, tests): (Vec<_>, Vec<_>) =
            ties.into_iter().map(|(key, operator, outer)| (key, (operator, outer))).unzip();
        if *shared.get_or_insert_with(|| tests.clone()) != tests {
            return Ok(None);
        }
        keyed_inputs.push((plan, [&own_ids[..], &keys[..]].concat()));
    }
    let (mut ids, mut ops) = (ids.to_vec(), Vec::new());
    for (operator, outer) in shared.unwrap_or_default() {
        let key = fresh_id();
        ops.push(Op::Filter(binary_expr(reference(&key), operator, outer)));
        ids.push(key);
    }
    Ok(Some(Pulled { plan: Arc::new(Node::Union { ids, inputs: keyed_inputs }), ops }))
}
