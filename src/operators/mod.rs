//! The plan nodes that DataFusion lacks, and the planning that puts them in place.
//!
//! DataFusion treats partitions as an implementation detail: it merges them in any order and
//! removes repartitions. In Spark they decide the order of rows and the files of an output, so
//! the nodes that shape them are ours.

mod arrange;
mod coalesce;
mod filter;
mod lazy_logic;
mod node;
mod planner;
mod repartition;
mod scan;
mod source;
mod spool;
mod task;

pub use arrange::Arrangement;
pub use coalesce::in_order;
pub use filter::{Comparison, Filter, Test};
pub use node::{Batches, Operator, OperatorExec, Plan, batch_of, relabel};
pub use planner::plan_physical;
pub use scan::scan_plan;
pub use source::{
    Inference, RowLimit, Scan, ScanRequest, Source, SourceSchema, SplitReader, decode_split,
    encode_splits,
};
pub use spool::Spool;
pub use task::{Resources, Task, in_background};
