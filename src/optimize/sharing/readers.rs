//! What each reader of a subplan asks of it.

use std::sync::Arc;

use datafusion::logical_expr::Expr;
use datafusion::logical_expr::utils::{conjunction, disjunction, split_conjunction};
use foldhash::HashMap;
use indexmap::IndexSet;

use crate::error::Result;
use crate::functions::program::{Id, ids_in, reference, substitute};
use crate::functions::python::has_python_call;
use crate::logical::{Node, Op, Shared};
use crate::optimize::expressions::{can_fail, count_nodes};

/// The most nodes of an `OR` of the readers' filters. Nested subplans could double it at each level.
const MAX_OR_NODES: usize = 2_000;

pub struct Reader {
    pub shared: Shared,
    /// The filters that follow it at once, first to last.
    pub filters: Vec<Op>,
    /// The node of the last filter, or else of the reader itself.
    pub top: Arc<Node>,
    /// Whether a limit may stop it before it has read all the rows.
    pub is_limited: bool,
}

/// The readers in a plan, from left to right.
pub fn readers_in(plan: &Arc<Node>) -> Vec<Reader> {
    let (mut open, mut readers) = (vec![(plan, false)], Vec::new());
    while let Some((top, is_limited)) = open.pop() {
        let (mut node, mut filters) = (top, Vec::new());
        while let Node::Unary(filter @ (Op::Filter(_) | Op::TentativeFilter(_)), input) = &**node {
            filters.push(filter);
            node = input;
        }
        match &**node {
            Node::Shared(shared) => {
                let filters = filters.into_iter().rev().cloned().collect();
                readers.push(Reader {
                    shared: shared.clone(),
                    filters,
                    top: top.clone(),
                    is_limited,
                });
            }
            Node::Join(join) => open.extend([(&join.right, false), (&join.left, is_limited)]),
            Node::Unary(Op::Slice { .. }, input) => open.push((input, true)),
            Node::Unary(Op::Aggregate { .. } | Op::Sort { .. } | Op::Window { .. }, input) => {
                open.push((input, false))
            }
            _ => open.extend(node.inputs().into_iter().rev().map(|input| (input, is_limited))),
        }
    }
    readers
}

/// What a reader asks, by the ids that the columns have in the subplan.
pub struct Demand {
    pub columns: Vec<Id>,
    pub conditions: Vec<Expr>,
    pub is_limited: bool,
}

impl Reader {
    /// `names` has a new id for each of the subplan's columns.
    pub fn demand(&self, names: &HashMap<Id, Id>) -> Result<Demand> {
        let inside: HashMap<&str, &Id> =
            self.shared.columns.iter().map(|(id, own)| (&**id, &names[own])).collect();
        let conditions = self.filters.iter().filter_map(Op::expr).flat_map(split_conjunction);
        let renamed = |it: &Expr| substitute(it.clone(), |id| Some(reference(inside.get(id)?)));
        Ok(Demand {
            columns: inside.values().copied().cloned().collect(),
            conditions: conditions.map(renamed).collect::<Result<_>>()?,
            is_limited: self.is_limited,
        })
    }
}

/// Conditions that every row passes which some reader wants.
pub struct AnyReader {
    /// Those that each reader has.
    pub common: Vec<Expr>,
    alternatives: IndexSet<Expr>,
    /// Whether they let no other row through.
    pub is_exact: bool,
}

impl AnyReader {
    /// An `OR` moves down only as far as all its parts can. So there is one of the conditions that
    /// are `early`, and one of the conditions on each single column, beside the one of them all.
    pub fn new(demands: &[Demand], is_early: impl Fn(&Expr) -> bool) -> Self {
        let first = demands.first().map_or(&[][..], |demand| &demand.conditions);
        let is_common = |it: &&Expr| demands.iter().all(|demand| demand.conditions.contains(it));
        let common = first.iter().filter(is_common).filter(|it| !has_python_call(it)).cloned();
        let is_exact = !demands.iter().flat_map(|demand| &demand.conditions).any(has_python_call);
        let mut any = Self { common: common.collect(), alternatives: IndexSet::new(), is_exact };
        for column in IndexSet::<Id>::from_iter(first.iter().flat_map(ids_in)) {
            any.add_alternatives(demands, |it| ids_in(it).iter().all(|id| *id == column));
        }
        any.add_alternatives(demands, is_early);
        any.add_alternatives(demands, |_| true);
        any
    }

    fn add_alternatives(&mut self, demands: &[Demand], is_chosen: impl Fn(&Expr) -> bool) {
        let own_part = |demand: &Demand| {
            let own = demand.conditions.iter().filter(|it| !self.common.contains(it));
            conjunction(own.filter(|it| is_chosen(it) && !has_python_call(it)).cloned())
        };
        // A reader without such a condition wants every row.
        let parts: Option<IndexSet<_>> = demands.iter().map(own_part).collect();
        match parts.and_then(disjunction) {
            Some(any) if count_nodes(&any, |_| true) > MAX_OR_NODES => self.is_exact = false,
            any => self.alternatives.extend(any),
        }
    }

    /// Each reader applies its own conditions again, so one that fails here does no harm.
    pub fn filters(self) -> impl Iterator<Item = Op> {
        self.common.into_iter().chain(self.alternatives).map(|condition| {
            match can_fail(&condition) {
                true => Op::TentativeFilter(condition),
                false => Op::Filter(condition),
            }
        })
    }
}
