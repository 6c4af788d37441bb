//! A subplan whose rows are computed once, and read in several places.

use std::sync::Arc;

use super::{CacheSlot, Node};
use crate::functions::program::Id;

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
