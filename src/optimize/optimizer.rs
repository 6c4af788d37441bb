//! One pass down a logical plan that prunes columns and moves filters and limits towards the
//! sources. It gives the stages of the physical plan, inputs first.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::SortOptions;
use arrow::datatypes::SchemaRef;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::conditions::{Condition, Demand, guarded_key, renamed, with_ids};
use super::scan_filters::{Rows, rows_where};
use crate::error::{Error, Result};
use crate::functions::at_start_time;
use crate::functions::program::{Id, fresh_id, ids_in, reference, substitute};
use crate::functions::python::as_python_call;
use crate::io::{RowLimit, ScanRequest, Source};
use crate::logical::{CacheSlot, Generate, Join, Layout, Node, Op};
use crate::plan::{JoinKind, UdfKind};
use crate::stack::with_room;

/// Each stage takes its inputs from a stack of plans, and leaves its own there.
pub enum Stage {
    Scan(Arc<dyn Source>, ScanRequest, Arc<[Id]>),
    Local(SchemaRef, Arc<[Vec<RecordBatch>]>),
    Cached(CacheSlot),
    /// Leaves exactly these columns: each under the first id, from the column with the second.
    Keep(Vec<(Id, Id)>),
    Op(Op),
    Join {
        kind: JoinKind,
        keys: Vec<JoinKey>,
        residual: Option<Expr>,
    },
    Union(usize),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct JoinKey {
    pub left: Id,
    pub right: Id,
    pub null_safe: bool,
}

pub struct Optimizer<'a> {
    pub stages: Vec<Stage>,
    pub open_ended: &'a [Arc<dyn Source>],
    pub start_time: i64,
}

fn unchanged(ids: impl IntoIterator<Item = Id>) -> Vec<(Id, Id)> {
    let mut ids: Vec<_> = ids.into_iter().collect();
    ids.sort();
    ids.dedup();
    ids.into_iter().map(|id| (id.clone(), id)).collect()
}

impl Optimizer<'_> {
    /// Plans a node so that it gives exactly the columns in `keep`.
    pub fn result(&mut self, node: &Node, keep: Vec<(Id, Id)>) -> Result<()> {
        self.exactly(node, keep, Demand::default())
    }

    fn exactly(&mut self, node: &Node, keep: Vec<(Id, Id)>, demand: Demand) -> Result<()> {
        let columns = keep.iter().map(|(_, id)| id.clone()).collect();
        self.lower(node, Demand { columns, ..demand })?;
        self.stages.push(Stage::Keep(keep));
        Ok(())
    }

    /// Plans an operator's input, with no column to spare.
    fn input(&mut self, node: &Node, mut demand: Demand) -> Result<()> {
        self.exactly(node, unchanged(std::mem::take(&mut demand.columns)), demand)
    }

    fn lower(&mut self, node: &Node, demand: Demand) -> Result<()> {
        with_room(|| self.lower_node(node, demand))
    }

    fn lower_node(&mut self, node: &Node, mut demand: Demand) -> Result<()> {
        let held = match node {
            Node::Scan { source, fields, ids } => {
                let mut limit = demand.limit.map(match demand.filters.is_empty() {
                    true => RowLimit::Exactly,
                    false => RowLimit::AtLeast,
                });
                let held = demand.hold_back_all();
                let position = |id: &str| ids.iter().position(|known| **known == *id);
                let mut filters = Vec::new();
                for filter in held.iter().rev().map(|filter| filter.expr.clone()) {
                    let by_position = |id: &str| Some(reference(&position(id)?.to_string()));
                    match rows_where(&substitute(filter, by_position)?, true, fields) {
                        Rows::All => {}
                        Rows::None => limit = Some(RowLimit::Exactly(0)),
                        Rows::Where(filter) => filters.push(filter),
                    }
                }
                let request = ScanRequest {
                    fields: fields.clone(),
                    columns: (0..ids.len())
                        .filter(|at| demand.columns.contains(&ids[*at]))
                        .collect(),
                    open_ended: demand.cached
                        || self.open_ended.iter().any(|open| Arc::ptr_eq(open, source)),
                    filters,
                    limit,
                };
                self.stages.push(Stage::Scan(source.clone(), request, ids.clone()));
                held
            }
            Node::Local { schema, partitions } => {
                self.stages.push(Stage::Local(schema.clone(), partitions.clone()));
                demand.filters
            }
            Node::Unary(op, input) => self.unary(op, input, demand)?,
            Node::Join(join) => self.join(join, demand)?,
            Node::Union { ids, inputs } => {
                let inputs = flattened(inputs);
                for (input, own_ids) in &inputs {
                    let pairs = || ids.iter().cloned().zip(own_ids.iter().cloned());
                    let keep = pairs().filter(|(id, _)| demand.columns.contains(id)).collect();
                    let filters = renamed(&demand.filters, &pairs().collect())?;
                    self.exactly(
                        input,
                        keep,
                        Demand { filters, columns: HashSet::default(), ..demand },
                    )?;
                }
                self.stages.push(Stage::Union(inputs.len()));
                Vec::new()
            }
        };
        self.stages.extend(held.into_iter().rev().map(|filter| Stage::Op(filter.into_op())));
        Ok(())
    }

    /// Returns the filters that must be applied above the operator.
    fn unary(&mut self, op: &Op, input: &Node, mut demand: Demand) -> Result<Vec<Condition>> {
        let only_on = |ids: &[Id], filter: &Expr| ids_in(filter).iter().all(|id| ids.contains(id));
        let mut op = op.clone();
        if let Op::Extend(_, expr) | Op::Filter(expr) = &mut op {
            *expr = at_start_time(std::mem::take(expr), self.start_time)?;
        }
        let mut held = match &op {
            // One needs every row of its window, and the other may depend on the rows before.
            Op::Extend(_, value)
                if as_python_call(value).is_some_and(|(udf, _)| {
                    udf.kind == UdfKind::Window || !udf.is_deterministic
                }) =>
            {
                demand.hold_back_all()
            }
            Op::Extend(id, value) => demand.inline(id, value)?,
            Op::Filter(_) | Op::Coalesce(_) | Op::Repartition { .. } | Op::Sort { .. } => {
                Vec::new()
            }
            Op::Aggregate { keys, .. } if !keys.is_empty() => {
                demand.hold_back(false, |filter| only_on(keys, filter))
            }
            Op::Window { partition, .. } => {
                demand.hold_back(false, |filter| only_on(partition, filter))
            }
            Op::Generate(Generate { position, item, outer, .. }) => demand
                .hold_back(!outer, |filter| {
                    ids_in(filter).iter().all(|id| id != position && id != item)
                }),
            _ => demand.hold_back_all(),
        };
        let limit = demand.limit.take();
        let is_needed = match &mut op {
            Op::Extend(id, value) => {
                let is_needed = demand.columns.remove(id);
                demand.columns.extend(is_needed.then(|| ids_in(value)).into_iter().flatten());
                // No Keep, so that a run of these becomes one operator.
                self.lower(input, Demand { limit, ..demand })?;
                self.stages.extend(is_needed.then_some(Stage::Op(op)));
                return Ok(held);
            }
            Op::TentativeFilter(_) => {
                return Err(Error::internal("a plan that is optimized twice"));
            }
            Op::Filter(condition) => {
                demand.filters.extend(Condition::parts(condition.clone(), false).rev());
                demand.limit = limit;
                held = demand.hold_back_python();
                false
            }
            Op::Series { id, sizes, .. } => {
                (demand.limit, demand.numbered) = (limit, true);
                let is_needed = demand.columns.remove(id);
                demand.columns.extend(sizes.clone().filter(|_| is_needed));
                is_needed
            }
            Op::Slice { skip, take } => {
                let wanted = limit.map_or(*take, |limit| limit.min(*take));
                demand.limit = (wanted < usize::MAX).then(|| wanted.saturating_add(*skip));
                true
            }
            Op::Coalesce(_) => {
                demand.limit = limit;
                true
            }
            Op::Tail(_) => true,
            Op::Repartition { target, .. } => {
                demand.columns.extend(target.clone());
                true
            }
            // Rows without columns have no order, as under a count.
            Op::Sort { layout: Layout::Unchanged | Layout::Together(_), .. }
                if demand.columns.is_empty() && !demand.numbered =>
            {
                false
            }
            Op::Sort { keys, layout } => {
                demand.columns.extend(keys.iter().map(|(id, _)| id.clone()));
                if let (Some(rows), Layout::Together(_)) = (limit, *layout) {
                    *layout = Layout::Top(rows);
                }
                true
            }
            Op::Aggregate { keys, folds } => {
                folds.retain(|folded| demand.columns.contains(&folded.id));
                let inputs = folds.iter().map(|folded| &folded.input);
                demand.columns = keys.iter().chain(inputs).cloned().collect();
                true
            }
            Op::Window { partition, order, calls } => {
                calls.retain(|call| demand.columns.remove(&call.id));
                if !calls.is_empty() {
                    let ascending = partition.iter().map(|id| (id.clone(), SortOptions::default()));
                    let keys: Vec<_> = ascending.chain(order.iter().cloned()).collect();
                    let inputs = calls.iter().flat_map(|call| call.inputs());
                    demand.columns.extend(inputs.chain(keys.iter().map(|(id, _)| id)).cloned());
                    let sort = Op::Sort { keys, layout: Layout::Together(partition.len()) };
                    self.input(input, demand)?;
                    self.stages.extend([sort, op].map(Stage::Op));
                    return Ok(held);
                }
                false
            }
            Op::Generate(generate) => {
                demand.columns.retain(|id| *id != generate.position && *id != generate.item);
                // The operator uses up its items, so it gets a copy of its own.
                let items = std::mem::replace(&mut generate.items, fresh_id());
                let mut keep = unchanged(std::mem::take(&mut demand.columns));
                keep.push((generate.items.clone(), items));
                self.exactly(input, keep, demand)?;
                self.stages.push(Stage::Op(op));
                return Ok(held);
            }
            Op::MapPython(map) => {
                let keep = map.inputs.iter().map(|id| (fresh_id(), id.clone())).collect();
                self.exactly(input, keep, Demand { numbered: true, ..Demand::default() })?;
                self.stages.push(Stage::Op(op));
                return Ok(held);
            }
            Op::Cache(cache, ids) => {
                let serves = cache.is_wanted() && demand.columns.iter().all(|id| ids.contains(id));
                if let Some(slot) = Some(cache.slot()).filter(|slot| serves && slot.initialized()) {
                    self.stages.push(Stage::Cached(slot));
                    return Ok(held);
                }
                if serves {
                    demand =
                        Demand { columns: ids.iter().cloned().collect(), cached: true, ..demand };
                }
                serves
            }
        };
        if is_needed {
            self.input(input, demand)?;
            self.stages.push(Stage::Op(op));
        } else {
            self.lower(input, demand)?;
        }
        Ok(held)
    }

    fn join(&mut self, join: &Join, mut demand: Demand) -> Result<Vec<Condition>> {
        let (kind, right_ids) =
            (join.kind, join.renamed.iter().cloned().collect::<HashMap<_, _>>());
        let on_left = |expr: &Expr| ids_in(expr).iter().all(|id| !right_ids.contains_key(id));
        let on_right = |expr: &Expr| ids_in(expr).iter().all(|id| right_ids.contains_key(id));
        let only_tests = matches!(kind, JoinKind::Semi | JoinKind::Anti);
        let mut held = demand.hold_back(only_tests, |filter| match kind {
            JoinKind::Inner => true,
            JoinKind::Full => false,
            _ => on_left(filter),
        });
        let mut conditions = Vec::new();
        if let Some(condition) = join.condition.clone() {
            conditions.extend(Condition::parts(at_start_time(condition, self.start_time)?, false));
        }
        if kind == JoinKind::Inner {
            conditions.extend(demand.filters.drain(..).rev());
        }
        // For each side, its conditions, and whether they are all that have come so far.
        let mut sides = [(Vec::new(), true), (Vec::new(), true)];
        let (mut left_plan, mut right_plan) = (join.left.clone(), join.right.clone());
        let (mut keys, mut residual) = (Vec::new(), Vec::<Expr>::new());
        for condition in conditions {
            let side = match &condition.expr {
                expr if matches!(kind, JoinKind::Inner | JoinKind::Semi) && on_left(expr) => {
                    Some(0)
                }
                expr if kind != JoinKind::Full && on_right(expr) => Some(1),
                _ => None,
            };
            for (index, (_, is_unguarded)) in sides.iter_mut().enumerate() {
                *is_unguarded &= side == Some(index);
            }
            if let Some((pushed, is_unguarded)) = side.map(|index| &mut sides[index]) {
                if *is_unguarded || !condition.needs_guard() {
                    pushed.push(condition);
                } else {
                    pushed.push(condition.tentative_copy());
                    residual.push(condition.expr);
                }
                continue;
            }
            match condition.expr {
                Expr::BinaryExpr(BinaryExpr { left: a, op, right: b })
                    if matches!(op, Operator::Eq | Operator::IsNotDistinctFrom)
                        && (on_left(&a) && on_right(&b) || on_right(&a) && on_left(&b)) =>
                {
                    let (a, b) = if on_left(&a) && on_right(&b) { (a, b) } else { (b, a) };
                    let key = JoinKey {
                        left: fresh_id(),
                        right: fresh_id(),
                        null_safe: op != Operator::Eq,
                    };
                    let a = guarded_key(*a, residual.iter().filter(|guard| on_left(guard)));
                    let b = guarded_key(*b, residual.iter().filter(|guard| on_right(guard)));
                    left_plan = left_plan.then(Op::Extend(key.left.clone(), a));
                    let b = with_ids(b, &right_ids)?;
                    right_plan = right_plan.then(Op::Extend(key.right.clone(), b));
                    keys.push(key);
                }
                expr if condition.is_tentative => held.push(Condition { expr, is_tentative: true }),
                expr => residual.push(expr),
            }
        }
        let [(left, _), (mut right, _)] = sides;
        demand.add_columns_of(&held);
        demand.columns.extend(residual.iter().flat_map(ids_in));
        let (right_columns, left_columns): (Vec<_>, Vec<_>) =
            demand.columns.into_iter().partition(|id| right_ids.contains_key(id));
        let side = |filters| Demand { filters, cached: demand.cached, ..Demand::default() };

        let keep =
            unchanged(left_columns.into_iter().chain(keys.iter().map(|key| key.left.clone())));
        demand.filters.extend(left.into_iter().rev());
        self.exactly(&left_plan, keep, side(demand.filters))?;

        let mut keep = unchanged(keys.iter().map(|key| key.right.clone()));
        keep.extend(
            unchanged(right_columns)
                .into_iter()
                .map(|(id, _)| (id.clone(), right_ids[&id].clone())),
        );
        right.reverse();
        self.exactly(&right_plan, keep, side(renamed(&right, &right_ids)?))?;
        self.stages.push(Stage::Join {
            kind,
            keys,
            residual: residual.into_iter().reduce(Expr::and),
        });
        Ok(held)
    }
}

/// The inputs of a union and of the unions directly under it, so that a batch passes only one.
fn flattened(inputs: &[(Arc<Node>, Vec<Id>)]) -> Vec<(Arc<Node>, Vec<Id>)> {
    let (mut open, mut flat) = (inputs.to_vec(), Vec::new());
    while let Some((input, wanted)) = open.pop() {
        let Node::Union { ids, inputs } = &*input else {
            flat.push((input, wanted));
            continue;
        };
        open.extend(inputs.iter().map(|(inner, own)| {
            let own: HashMap<_, _> = ids.iter().zip(own).collect();
            (inner.clone(), wanted.iter().map(|id| own[id].clone()).collect())
        }));
    }
    flat.reverse();
    flat
}
