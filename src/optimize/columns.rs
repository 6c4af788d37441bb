//! The last step: asks each node for just the columns and rows that the plan above it uses.
//!
//! A projection then stands above every join and below every operator but a computed column or a
//! filter, and each scan has its request.

use std::sync::Arc;

use datafusion::logical_expr::Expr;
use foldhash::HashSet;

use super::scan_request::scan_request;
use super::struct_fields::FieldUses;
use crate::error::Result;
use crate::functions::program::{Id, fresh_id, ids_in};
use crate::io::{RowLimit, Source};
use crate::logical::{Join, Layout, Node, Op, rewrite_with_subplans, unchanged};
use crate::stack::with_room;

/// `columns` has each column of the result, with the one of the plan that gives it.
pub fn apply(
    plan: &Arc<Node>,
    columns: Vec<(Id, Id)>,
    open_ended: &[Arc<dyn Source>],
    field_uses: &FieldUses,
) -> Result<Arc<Node>> {
    rewrite_with_subplans(plan, |plan, subplan| {
        let keep = subplan.map_or_else(|| columns.clone(), |it| unchanged(it.columns.clone()));
        Pruner { open_ended, field_uses }.exactly(plan, keep, Demand::default())
    })
}

/// What the plan above asks of a node.
#[derive(Default)]
pub(super) struct Demand<'a> {
    pub columns: HashSet<Id>,
    /// The filters that follow the node at once, last first.
    pub filters: Vec<&'a Expr>,
    pub limit: Option<RowLimit>,
    /// Whether a row's place in its partition shows in the result.
    numbered: bool,
    /// Whether the rows only reach an aggregate that gives the same for any order of them.
    pub ignores_order: bool,
}

struct Pruner<'a> {
    open_ended: &'a [Arc<dyn Source>],
    field_uses: &'a FieldUses,
}

impl Pruner<'_> {
    /// The node, such that it gives exactly the columns in `keep`.
    fn exactly(&self, node: &Arc<Node>, keep: Vec<(Id, Id)>, demand: Demand) -> Result<Arc<Node>> {
        let columns = keep.iter().map(|(_, id)| id.clone()).collect();
        Ok(self.node(node, Demand { columns, ..demand })?.then(Op::Project(keep)))
    }

    fn node(&self, node: &Arc<Node>, demand: Demand) -> Result<Arc<Node>> {
        with_room(|| match &**node {
            Node::Scan { source, fields, ids, .. } => {
                let open_ended = self.open_ended.iter().any(|open| Arc::ptr_eq(open, source));
                let request = Some(
                    scan_request(&**source, fields, ids, demand, open_ended, self.field_uses)?
                        .into(),
                );
                let (source, fields, ids) = (source.clone(), fields.clone(), ids.clone());
                Ok(Arc::new(Node::Scan { source, fields, ids, request }))
            }
            Node::Local { .. } | Node::Cached(_) => Ok(node.clone()),
            Node::Unary(op, input) if op.expr().is_some() => self.expression(op, input, demand),
            Node::Unary(op, input) => self.operator(op.clone(), input, demand),
            Node::Shared(shared) => {
                let used = shared.columns.iter().filter(|(id, _)| demand.columns.contains(id));
                Ok(shared.subplan.reader(used.cloned().collect()))
            }
            Node::Join(join) => self.join(join, demand),
            Node::Union { ids, inputs } => self.union(ids, inputs, demand),
        })
    }

    /// No projection comes between these, so that a run of them becomes one operator.
    fn expression<'a>(
        &self,
        op: &'a Op,
        input: &Arc<Node>,
        mut demand: Demand<'a>,
    ) -> Result<Arc<Node>> {
        match op {
            Op::Extend(id, _) => {
                demand.filters.clear();
                if !demand.columns.remove(id) {
                    return self.node(input, demand);
                }
            }
            _ => {
                demand.filters.extend(op.expr());
                demand.limit = demand.limit.map(|limit| RowLimit::AtLeast(limit.rows()));
            }
        }
        demand.columns.extend(op.expr().into_iter().flat_map(ids_in));
        Ok(self.node(input, demand)?.then(op.clone()))
    }

    fn operator(&self, mut op: Op, input: &Arc<Node>, mut demand: Demand) -> Result<Arc<Node>> {
        demand.filters.clear();
        if !demand.pass_through(&mut op) {
            return self.node(input, demand);
        }
        let mut keep = unchanged(std::mem::take(&mut demand.columns));
        match &mut op {
            // The operator uses up its items, so it gets a copy of its own.
            Op::Generate(generate) => {
                let items = std::mem::replace(&mut generate.items, fresh_id());
                keep.push((generate.items.clone(), items));
            }
            Op::MapPython(map) => {
                keep = map.inputs.iter().map(|id| (fresh_id(), id.clone())).collect()
            }
            _ => {}
        }
        Ok(self.exactly(input, keep, demand)?.then(op))
    }

    fn join(&self, join: &Join, demand: Demand) -> Result<Arc<Node>> {
        let (keep, mut used) = (Op::keep(demand.columns.iter().cloned()), demand.columns);
        used.retain(|id| Some(id) != join.kind.mark());
        used.extend(join.condition.iter().flat_map(ids_in));
        let of_right = join.right_columns().filter(|id| used.remove(*id)).cloned().collect();
        let side = |side, columns| {
            self.node(
                side,
                Demand { columns, ignores_order: demand.ignores_order, ..Demand::default() },
            )
        };
        let (left, right) = (side(&join.left, used)?, side(&join.right, of_right)?);
        Ok(Arc::new(Node::Join(Join { left, right, ..join.clone() })).then(keep))
    }

    fn union(
        &self,
        ids: &[Id],
        inputs: &[(Arc<Node>, Vec<Id>)],
        demand: Demand,
    ) -> Result<Arc<Node>> {
        let used: Vec<_> = (0..ids.len()).filter(|at| demand.columns.contains(&ids[*at])).collect();
        let mut pruned = Vec::new();
        for (input, own_ids) in inputs {
            let keep = used.iter().map(|at| (ids[*at].clone(), own_ids[*at].clone())).collect();
            let (columns, filters) = Default::default();
            let input = self.exactly(input, keep, Demand { columns, filters, ..demand })?;
            pruned.push((input, used.iter().map(|at| ids[*at].clone()).collect()));
        }
        let ids = used.iter().map(|at| ids[*at].clone()).collect();
        Ok(Arc::new(Node::Union { ids, inputs: pruned }))
    }
}

impl Demand<'_> {
    /// Turns what is asked of an operator into what it asks of its input, and trims the operator
    /// to match. False if it is not needed at all.
    fn pass_through(&mut self, op: &mut Op) -> bool {
        self.ignores_order = match op {
            Op::Aggregate { calls, .. } => calls.iter().all(|call| call.kind.ignores_order()),
            Op::Generate(_) | Op::Project(_) => self.ignores_order,
            _ => false,
        };
        let limit = self.limit.take();
        let exact_limit = limit.filter(|it| matches!(it, RowLimit::Exactly(_))).map(RowLimit::rows);
        match op {
            Op::Series { id, sizes, .. } => {
                (self.limit, self.numbered) = (limit, true);
                if !self.columns.remove(id) {
                    return false;
                }
                self.columns.extend(sizes.clone());
            }
            Op::Slice { skip, take } => {
                let wanted = exact_limit.map_or(*take, |limit| limit.min(*take));
                self.limit =
                    (wanted < usize::MAX).then(|| RowLimit::Exactly(wanted.saturating_add(*skip)));
            }
            Op::Coalesce(_) => self.limit = limit,
            Op::Repartition { target, .. } => self.columns.extend(target.clone()),
            // Rows without columns have no order, as under a count.
            Op::Sort { layout: Layout::Unchanged | Layout::Together(_), .. }
                if self.columns.is_empty() && !self.numbered =>
            {
                return false;
            }
            Op::Sort { keys, layout } => {
                self.columns.extend(keys.iter().map(|(id, _)| id.clone()));
                if let (Some(rows), Layout::Together(_)) = (exact_limit, *layout) {
                    *layout = Layout::Top(rows);
                }
            }
            Op::Aggregate { keys, calls } => {
                calls.retain(|call| self.columns.contains(&call.id));
                self.columns =
                    keys.iter().chain(calls.iter().map(|call| &call.input)).cloned().collect();
            }
            Op::Window { partition, order, calls } => {
                calls.retain(|call| self.columns.remove(&call.id));
                if calls.is_empty() {
                    return false;
                }
                let keys = partition.iter().chain(order.iter().map(|(id, _)| id));
                self.columns
                    .extend(calls.iter().flat_map(|call| call.inputs()).chain(keys).cloned());
            }
            Op::TopPerKey(top) => {
                let ordered = top.order.iter().map(|(id, _)| id);
                self.columns.extend(top.partition.iter().chain(ordered).cloned());
            }
            Op::Generate(generate) => {
                self.columns.retain(|id| *id != generate.position && *id != generate.item);
            }
            Op::Observe(observed) => {
                self.limit = limit;
                self.columns.extend(observed.inputs_mut().map(|id| id.clone()));
            }
            Op::MapPython(_) => *self = Self { numbered: true, ..Self::default() },
            Op::Tail(_)
            | Op::Cache(..)
            | Op::Tag(_)
            | Op::Project(_)
            | Op::Extend(..)
            | Op::Filter(_)
            | Op::TentativeFilter(_) => {}
        }
        true
    }
}
