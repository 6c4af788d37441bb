//! A subplan whose rows are computed once, and read in several places.

use std::sync::Arc;

use foldhash::HashMap;

use super::{CacheSlot, Node};
use crate::error::Result;
use crate::functions::program::Id;
use crate::stack::with_room;

#[derive(Clone)]
pub struct Subplan {
    pub plan: Arc<Node>,
    /// The columns that are kept.
    pub columns: Vec<Id>,
    /// Where the first reader leaves the rows for the others.
    pub rows: CacheSlot,
    pub reason: Reason,
}

/// Why a subplan's rows are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// To save work. Where it would not, each reader gets a copy of the plan instead.
    Repeated,
    /// Its readers must see the same rows.
    Required,
    /// For later actions too, which may want any row and any column.
    Cached,
}

impl Subplan {
    /// One whose rows last for one action.
    pub fn new(plan: Arc<Node>, columns: Vec<Id>, reason: Reason) -> Arc<Self> {
        Arc::new(Self { plan, columns, rows: CacheSlot::default(), reason })
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// See [`Shared::columns`].
    pub fn reader(self: &Arc<Self>, columns: Vec<(Id, Id)>) -> Arc<Node> {
        Arc::new(Node::Shared(Shared { subplan: self.clone(), columns }))
    }
}

/// One reader of a subplan. It has no input, so that no rule meets a subplan twice.
#[derive(Clone)]
pub struct Shared {
    pub subplan: Arc<Subplan>,
    /// The id that each column has here, and the one that it has in the subplan.
    pub columns: Vec<(Id, Id)>,
}

/// Rewrites each subplan once, before any plan that reads it, and last the plan itself. `rewrite` is
/// told which subplan it is given, and must leave the ids of that one's columns as they are.
pub fn rewrite_with_subplans(
    plan: &Arc<Node>,
    rewrite: impl FnMut(&Arc<Node>, Option<&Subplan>) -> Result<Arc<Node>>,
) -> Result<Arc<Node>> {
    Rewriter { rewrite, done: HashMap::default() }.plan(plan, None)
}

struct Rewriter<F> {
    rewrite: F,
    /// By the original's address.
    done: HashMap<usize, Arc<Subplan>>,
}

impl<F: FnMut(&Arc<Node>, Option<&Subplan>) -> Result<Arc<Node>>> Rewriter<F> {
    fn plan(&mut self, plan: &Arc<Node>, of: Option<&Subplan>) -> Result<Arc<Node>> {
        let has_reader = plan.distinct_nodes().iter().any(|it| matches!(***it, Node::Shared(_)));
        let plan = if has_reader { self.readers(plan)? } else { plan.clone() };
        (self.rewrite)(&plan, of)
    }

    fn readers(&mut self, node: &Arc<Node>) -> Result<Arc<Node>> {
        with_room(|| {
            let Node::Shared(Shared { subplan, columns }) = &**node else {
                return node.map_inputs(|input| self.readers(input));
            };
            if !self.done.contains_key(&subplan.address()) {
                let plan = self.plan(&subplan.plan, Some(subplan))?;
                let rewritten = Subplan { plan, ..Subplan::clone(subplan) };
                self.done.insert(subplan.address(), Arc::new(rewritten));
            }
            Ok(self.done[&subplan.address()].reader(columns.clone()))
        })
    }
}
