//! The last step: asks each node for just the columns and rows that the plan above it uses, and
//! lists the stages that compute them.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::SortOptions;
use arrow::datatypes::SchemaRef;
use datafusion::logical_expr::Expr;
use foldhash::HashSet;

use super::join_keys::{JoinKey, KeyedJoin};
use super::scan_filters::{Rows, rows_where};
use crate::error::Result;
use crate::functions::program::{Id, fresh_id, ids_in, reference, substitute};
use crate::io::{RowLimit, ScanRequest, Source, SourceSchema};
use crate::logical::{CacheSlot, Join, JoinKind, Layout, Node, Op};
use crate::plan::Field;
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

pub fn stages(plan: &Node, columns: Vec<Id>, open_ended: &[Arc<dyn Source>]) -> Result<Vec<Stage>> {
    let mut lister = Lister { stages: Vec::new(), open_ended };
    let keep = columns.into_iter().map(|id| (fresh_id(), id)).collect();
    lister.exactly(plan, keep, Demand::default())?;
    Ok(lister.stages)
}

/// What the plan above asks of a node.
#[derive(Default)]
struct Demand<'a> {
    columns: HashSet<Id>,
    /// The filters that follow the node at once, last first.
    filters: Vec<&'a Expr>,
    limit: Option<RowLimit>,
    /// Whether the rows are kept for jobs that may want any column.
    cached: bool,
    /// Whether a row's place in its partition shows in the result.
    numbered: bool,
}

struct Lister<'a> {
    stages: Vec<Stage>,
    open_ended: &'a [Arc<dyn Source>],
}

fn unchanged(ids: impl IntoIterator<Item = Id>) -> Vec<(Id, Id)> {
    let mut ids: Vec<_> = ids.into_iter().collect();
    ids.sort();
    ids.dedup();
    ids.into_iter().map(|id| (id.clone(), id)).collect()
}

impl Lister<'_> {
    /// Plans a node so that it gives exactly the columns in `keep`.
    fn exactly(&mut self, node: &Node, keep: Vec<(Id, Id)>, demand: Demand) -> Result<()> {
        let columns = keep.iter().map(|(_, id)| id.clone()).collect();
        self.node(node, Demand { columns, ..demand })?;
        self.stages.push(Stage::Keep(keep));
        Ok(())
    }

    fn node(&mut self, node: &Node, demand: Demand) -> Result<()> {
        with_room(|| {
            let stage = match node {
                Node::Scan { source, fields, ids } => Stage::Scan(
                    source.clone(),
                    self.request(source, fields, ids, demand)?,
                    ids.clone(),
                ),
                Node::Local { schema, partitions } => {
                    Stage::Local(schema.clone(), partitions.clone())
                }
                Node::Cached(slot) => Stage::Cached(slot.clone()),
                Node::Shared(shared) => {
                    let keep = shared.columns.clone();
                    return self.exactly(&shared.subplan.plan, keep, Demand::default());
                }
                Node::Unary(
                    op @ (Op::Extend(..) | Op::Filter(_) | Op::TentativeFilter(_)),
                    input,
                ) => {
                    return self.expression(op, input, demand);
                }
                Node::Unary(op, input) => return self.operator(op.clone(), input, demand),
                Node::Join(join) => self.join(join, demand)?,
                Node::Union { ids, inputs } => {
                    for (input, own_ids) in inputs {
                        let pairs = ids.iter().cloned().zip(own_ids.iter().cloned());
                        let keep = pairs.filter(|(id, _)| demand.columns.contains(id)).collect();
                        let (columns, filters) = Default::default();
                        self.exactly(input, keep, Demand { columns, filters, ..demand })?;
                    }
                    Stage::Union(inputs.len())
                }
            };
            self.stages.push(stage);
            Ok(())
        })
    }

    fn request(
        &self,
        source: &Arc<dyn Source>,
        fields: &Arc<[Field]>,
        ids: &[Id],
        demand: Demand,
    ) -> Result<ScanRequest> {
        let position = |id: &str| ids.iter().position(|known| **known == *id);
        let schema = SourceSchema { fields: fields.clone(), sampled: source.schema().sampled };
        let (mut filters, mut limit) = (Vec::new(), demand.limit);
        for filter in demand.filters.into_iter().rev() {
            let by_position = |id: &str| Some(reference(&position(id)?.to_string()));
            match rows_where(&substitute(filter.clone(), by_position)?, true, &schema) {
                Rows::All => {}
                Rows::None => limit = Some(RowLimit::Exactly(0)),
                Rows::Where(filter) => filters.push(filter),
            }
        }
        Ok(ScanRequest {
            fields: fields.clone(),
            columns: (0..ids.len()).filter(|at| demand.columns.contains(&ids[*at])).collect(),
            open_ended: demand.cached
                || self.open_ended.iter().any(|open| Arc::ptr_eq(open, source)),
            filters,
            limit,
        })
    }

    /// No `Keep` comes between these, so that a run of them becomes one operator.
    fn expression<'a>(&mut self, op: &'a Op, input: &Node, mut demand: Demand<'a>) -> Result<()> {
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
        self.node(input, demand)?;
        self.stages.push(Stage::Op(op.clone()));
        Ok(())
    }

    fn operator(&mut self, mut op: Op, input: &Node, mut demand: Demand) -> Result<()> {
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
        self.exactly(input, keep, demand)?;
        if let Op::Window { partition, order, .. } = &op {
            let ascending = partition.iter().map(|id| (id.clone(), SortOptions::default()));
            let keys = ascending.chain(order.iter().cloned()).collect();
            self.stages
                .push(Stage::Op(Op::Sort { keys, layout: Layout::Together(partition.len()) }));
        }
        self.stages.push(Stage::Op(op));
        Ok(())
    }

    fn join(&mut self, join: &Join, mut demand: Demand) -> Result<Stage> {
        let right_columns = join.right_columns().collect();
        let KeyedJoin { left, right, keys, residual } = KeyedJoin::new(join, &right_columns);
        demand.columns.retain(|id| Some(id) != join.kind.mark());
        demand.columns.extend(residual.iter().flat_map(ids_in));
        let (mut of_right, mut of_left): (Vec<_>, Vec<_>) =
            demand.columns.into_iter().partition(|id| right_columns.contains(id));
        of_left.extend(keys.iter().map(|key| key.left.clone()));
        of_right.extend(keys.iter().map(|key| key.right.clone()));
        for (side, columns) in [(left, of_left), (right, of_right)] {
            self.exactly(
                &side,
                unchanged(columns),
                Demand { cached: demand.cached, ..Demand::default() },
            )?;
        }
        Ok(Stage::Join { kind: join.kind.clone(), keys, residual })
    }
}

impl Demand<'_> {
    /// Turns what is asked of an operator into what it asks of its input, and trims the operator
    /// to match. False if it is not needed at all.
    fn pass_through(&mut self, op: &mut Op) -> bool {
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
            Op::Generate(generate) => {
                self.columns.retain(|id| *id != generate.position && *id != generate.item);
            }
            Op::MapPython(_) => *self = Self { numbered: true, ..Self::default() },
            Op::Cache(_, ids) => {
                (self.columns, self.cached) = (ids.iter().cloned().collect(), true)
            }
            Op::Tail(_) | Op::Extend(..) | Op::Filter(_) | Op::TentativeFilter(_) => {}
        }
        true
    }
}
