//! What the planner knows of the rows that a node gives.

use crate::execute::spill::SMALL_BYTES;
use crate::functions::program::Id;
use crate::logical::SortKey;

pub(super) const UNKNOWN: usize = usize::MAX;
const FEW_ROWS: usize = 500;

#[derive(Clone)]
pub(super) struct Rows {
    /// The node's position in the plan.
    pub node: usize,
    pub partitions: usize,
    /// The size of the sources, which stands in for that of the rows. It decides only how widely a
    /// cluster spreads work.
    pub bytes: usize,
    /// A bound on their number, which is `UNKNOWN` unless the plan's leaves count their rows.
    pub most_rows: usize,
    /// The depth of the recursion by which a batch is asked for.
    pub depth: usize,
    /// Whether an exchange feeds the node, with only operators on single partitions between.
    pub is_exchanged: bool,
    /// Rows that agree in these columns are in the same partition.
    pub together_by: Option<Vec<Id>>,
    /// The order within each partition.
    pub sorted_by: Vec<SortKey>,
}

impl Rows {
    pub fn is_small(&self) -> bool {
        self.bytes < SMALL_BYTES
    }

    /// Whether handing them to other threads would take longer than all the work on them.
    pub fn are_few(&self) -> bool {
        self.most_rows <= FEW_ROWS
    }

    pub fn are_together_by(&self, keys: &[Id]) -> bool {
        self.together_by.as_ref().is_some_and(|own| own.iter().all(|id| keys.contains(id)))
    }
}
