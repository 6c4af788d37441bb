//! The physical plan: which operator runs on each partition, and where rows move between them.
//!
//! It is made once. One process runs its exchanges in memory, and a cluster cuts it at each of
//! them into fragments, which travel as plain data.

mod build;
mod planner;
mod print;

use std::sync::Arc;

use datafusion::physical_plan::ExecutionPlan;
use serde::{Deserialize, Serialize};

pub use planner::plan_physical;

use super::exchange::Distribution;
use super::join::FilterTargets;
use super::python::UdfCall;
use super::scan::PlannedScan;
use super::{Label, Plan};
use crate::functions::portable::PortableExpr;
use crate::functions::program::Id;
use crate::io::{SplitReader, Task};
use crate::logical::{
    AggregateCall, CacheSlot, JoinKind, MapPython, Observed, Op, SortKey, sort_keys,
};
use crate::optimize::JoinKey;

/// What a computation is called that only drops columns or orders them.
const PROJECT: &str = "Project";

pub struct PhysicalPlan {
    /// Each after its inputs.
    pub nodes: Vec<PhysicalNode>,
}

pub struct PhysicalNode {
    pub op: PhysicalOp,
    /// Positions among the plan's nodes.
    pub inputs: Vec<usize>,
    pub label: Label,
    /// The operator for this process. It also tells the schema and the number of partitions.
    pub exec: Arc<dyn ExecutionPlan>,
    /// The address of the logical node whose rows it gives, if there is one.
    origin: Option<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum PhysicalOp {
    /// The reader travels by its recipe.
    #[serde(skip)]
    Scan(Arc<PlannedScan>, Arc<dyn SplitReader>),
    /// Rows that the driver was given.
    #[serde(skip)]
    Local(Arc<dyn ExecutionPlan>),
    /// The rows of a cache or a shared subplan, which the driver keeps. It has an input unless it is filled.
    #[serde(skip)]
    Cache(CacheSlot),
    /// Computed columns and filters, which leave exactly these columns: each under the first id,
    /// from the column with the second.
    Compute {
        ops: Vec<Op>,
        columns: Vec<(Id, Id)>,
    },
    /// These two have a number that is the same whenever the plan is made again.
    CallPython(u64, Vec<UdfCall>),
    MapPython(u64, MapPython),
    /// With a number that no other such operator has.
    Observe(u64, Observed),
    /// What the logical operator would make of each partition, if that were its whole input.
    PerPartition(Op),
    /// The first rows of each partition of a scan, which is told what it need not decode.
    TopOfScan {
        #[serde(with = "sort_keys")]
        keys: Vec<SortKey>,
        rows: usize,
    },
    PartialAggregate {
        keys: Vec<Id>,
        calls: Vec<AggregateCall>,
    },
    FinalAggregate {
        keys: Vec<Id>,
        calls: Vec<AggregateCall>,
    },
    /// Of all the partitions of both inputs, which share their memory.
    Join(JoinSpec),
    /// Of each partition of the left with the same one of the right.
    PartitionJoin(JoinSpec),
    Union,
    Exchange(Distribution),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct JoinSpec {
    pub kind: JoinKind,
    pub keys: Vec<JoinKey>,
    /// For each key, the scans on the left and on the right that it may filter.
    pub filter_targets: Vec<[FilterTargets; 2]>,
    pub residual: Option<PortableExpr>,
    /// Of the left and the right side.
    pub estimated_rows: Option<[usize; 2]>,
    /// Those that the plan above uses.
    pub columns: Vec<Id>,
}

impl PhysicalPlan {
    pub fn root(&self) -> usize {
        self.nodes.len() - 1
    }

    pub fn in_process(&self, task: &Task) -> Plan {
        Plan::new(self.nodes[self.root()].exec.clone(), task)
    }
}

/// Drops the operators from the top, so that none has to drop those below it by recursion.
impl Drop for PhysicalPlan {
    fn drop(&mut self) {
        while self.nodes.pop().is_some() {}
    }
}
