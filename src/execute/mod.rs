//! The physical plan and its operators.
//!
//! DataFusion treats partitions as an implementation detail: it merges them in any order and
//! removes repartitions. In Spark they decide the order of rows and the files of an output. So
//! the operators are ours. Those that need all their input take it in first, a few partitions at
//! a time and through a spill buffer, after which their output can be read in any order.

mod aggregate;
mod batches;
mod cache;
mod coalesce;
mod compute;
pub mod distributed;
mod generate;
mod join;
mod key_table;
mod measure;
mod node;
mod planner;
mod python;
mod repartition;
mod scan;
mod series;
mod sort;
mod spill;
mod window;
mod write;

pub use batches::{batch_bytes, batch_of, bytes_of, relabel};
pub use coalesce::in_order;
pub use node::{Operator, OperatorExec, Plan, properties_of};
pub use planner::plan_physical;
pub use python::{Chunk, chunk_batch, chunk_fields, chunks_in};
pub use spill::{Block, SpillBuffer};
pub use write::WritePartitions;
