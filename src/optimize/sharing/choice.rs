//! Whether a subplan is better computed once, or by each reader for just what that one asks.

use std::sync::Arc;

use datafusion::logical_expr::Expr;
use foldhash::HashSet;

use super::readers::{AnyReader, Demand};
use crate::error::Result;
use crate::functions::aggregates::AccumulatorKind;
use crate::functions::program::{Id, ids_in};
use crate::io::Task;
use crate::logical::{AggregateCall, Node, Op};
use crate::optimize::estimates::Estimator;
use crate::optimize::expressions::can_fail;
use crate::optimize::join_order;
use crate::stack::with_room;

/// About 64 MB.
const FEW_VALUES: f64 = 5e6;
const SMALL_SHARE: f64 = 0.1;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    /// Scans, filters and computed columns, which cost little more than storing their rows.
    #[default]
    Light,
    /// Rows stream through joins, and may be any number.
    Joins,
    /// It ends in an aggregate or a window, which has had to hold as many rows as it gives.
    Gathers,
}

impl Work {
    pub fn of(node: &Node, inputs: &[Self]) -> Self {
        let most = inputs.iter().copied().max().unwrap_or_default();
        match node {
            Node::Unary(Op::Aggregate { .. } | Op::Window { .. }, _) => Self::Gathers,
            Node::Unary(Op::Generate(_), _) => most.min(Self::Joins),
            Node::Join(join) if join.kind.repeats_no_row() => inputs[0].max(Self::Joins),
            Node::Join(_) => Self::Joins,
            Node::Union { .. }
                if inputs.contains(&Self::Light) || inputs.contains(&Self::Joins) =>
            {
                most.min(Self::Joins)
            }
            _ => most,
        }
    }
}

/// What becomes of a filter on a subplan's columns.
#[derive(Default)]
pub struct Lineage {
    pub work: Work,
    /// The columns whose filters stay above the last aggregate or window, and so save no work.
    late: HashSet<Id>,
    /// The columns that are computed only if they are wanted, and may fail on some row: below that
    /// step, and above it.
    fallible_early: HashSet<Id>,
    fallible_late: HashSet<Id>,
}

impl Lineage {
    /// The plan's ids must each mean one column.
    pub fn new(plan: &Node) -> Self {
        let mut lineage = Self::default();
        lineage.work = lineage.visit(plan);
        lineage
    }

    fn visit(&mut self, node: &Node) -> Work {
        let inputs: Vec<_> = with_room(|| node.inputs().iter().map(|it| self.visit(it)).collect());
        match node {
            Node::Unary(Op::Extend(id, value), _) => {
                self.derive(id, &ids_in(value));
                self.fallible_late.extend(can_fail(value).then(|| id.clone()));
            }
            Node::Unary(Op::Aggregate { keys, calls }, _) => {
                for key in keys {
                    for set in [&mut self.late, &mut self.fallible_early, &mut self.fallible_late] {
                        set.remove(key);
                    }
                }
                for AggregateCall { id, kind, input, .. } in calls {
                    use AccumulatorKind::{Count, First, Last, Max, Min};
                    self.late.insert(id.clone());
                    if !matches!(kind, Count | First | Last | Max | Min)
                        || self.fallible_early.contains(input)
                        || self.fallible_late.contains(input)
                    {
                        self.fallible_early.insert(id.clone());
                    }
                }
            }
            Node::Unary(Op::Window { partition, calls, .. }, _) => {
                for call in calls {
                    self.derive(&call.id, &Vec::from_iter(call.inputs().cloned()));
                }
                self.stop_filters(node, partition);
            }
            Node::Unary(
                Op::Slice { .. } | Op::Series { .. } | Op::MapPython(_) | Op::Observe(_),
                _,
            ) => self.stop_filters(node, &[]),
            Node::Union { ids, inputs } => {
                for (at, id) in ids.iter().enumerate() {
                    self.derive(id, &Vec::from_iter(inputs.iter().map(|(_, own)| own[at].clone())));
                }
            }
            _ => {}
        }
        Work::of(node, &inputs)
    }

    fn derive(&mut self, id: &Id, from: &[Id]) {
        for set in [&mut self.late, &mut self.fallible_early, &mut self.fallible_late] {
            if from.iter().any(|source| set.contains(source)) {
                set.insert(id.clone());
            }
        }
    }

    fn stop_filters(&mut self, node: &Node, except_on: &[Id]) {
        for id in node.columns() {
            if self.fallible_late.remove(&id) {
                self.fallible_early.insert(id.clone());
            }
            if !except_on.contains(&id) {
                self.late.insert(id);
            }
        }
    }

    pub fn is_early(&self, condition: &Expr) -> bool {
        ids_in(condition).iter().all(|id| !self.late.contains(id))
    }

    /// Whether the readers' filters save about as much together as apart. They do if some reader
    /// tests only columns that all the others test too, since an `OR` of those tests moves as far.
    pub fn loses_no_filter(&self, demands: &[Demand]) -> bool {
        let tested = |demand: &Demand| -> HashSet<Id> {
            let selective = demand.conditions.iter().filter(|it| !matches!(it, Expr::IsNotNull(_)));
            selective.filter(|it| self.is_early(it)).flat_map(ids_in).collect()
        };
        let all: Vec<_> = demands.iter().map(tested).collect();
        demands.iter().zip(&all).any(|(demand, own)| {
            (!demand.is_limited || self.work == Work::Gathers)
                && all.iter().all(|other| own.is_subset(other))
        })
    }

    /// Whether nothing that may fail is computed for a row that only its readers' filters would have
    /// kept from it, as `a / b` is by `b <> 0`.
    pub fn loses_no_guard(&self, demands: &[Demand], any: &AnyReader) -> bool {
        let is_safe = |column: Option<&Id>, is_late: bool| {
            let wants_it = |demand: &Demand| column.is_none_or(|id| demand.columns.contains(id));
            let has_no_guard_of_its_own = |demand: &Demand| {
                let mut guards = demand.conditions.iter().filter(|it| is_late || self.is_early(it));
                guards.all(|guard| any.common.contains(guard))
            };
            (any.is_exact && demands.iter().all(wants_it))
                || demands.iter().any(|demand| wants_it(demand) && has_no_guard_of_its_own(demand))
        };
        let mut wanted = demands.iter().flat_map(|demand| &demand.columns);
        is_safe(None, true)
            && wanted.all(|id| match self.fallible_late.contains(id) {
                true => is_safe(Some(id), true),
                false => !self.fallible_early.contains(id) || is_safe(Some(id), false),
            })
    }
}

/// Whether the rows that stream out of joins look few, by themselves or beside those that are read.
pub async fn is_worth_storing(plan: &Arc<Node>, columns: usize, task: &Task) -> Result<bool> {
    let Some(mut estimator) = Estimator::for_joins(&[plan], task).await else { return Ok(true) };
    let (_, size) = join_order::apply(plan, &mut estimator)?;
    let leaves = plan.distinct_nodes().into_iter().filter(|node| node.inputs().is_empty());
    let read: f64 = leaves.map(|leaf| estimator.size(leaf, &[]).rows).sum();
    Ok(size.rows * columns as f64 <= FEW_VALUES || size.rows <= read * SMALL_SHARE)
}
