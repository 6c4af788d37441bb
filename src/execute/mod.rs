//! The physical plan and its operators.
//!
//! DataFusion treats partitions as an implementation detail: it merges them in any order and
//! removes repartitions. In Spark they decide the order of rows and the files of an output. So
//! the operators are ours. Each works on one partition at a time, but for a join and an exchange.
//! Those take their input in first, a few partitions at a time and through a spill buffer, after
//! which their output can be read in any order.

mod aggregate;
mod batches;
mod cache;
mod coalesce;
mod compute;
pub mod exchange;
mod generate;
mod join;
mod measure;
mod node;
mod partition_join;
mod physical;
mod python;
mod scan;
mod scan_conditions;
mod series;
mod sort;
mod spill;
mod window;
mod write;

pub use batches::{batch_bytes, batch_of, bytes_of, relabel};
pub use coalesce::{group_of, in_order};
pub use measure::Label;
pub use node::{Operator, OperatorExec, Plan, RemoteRows, over, partitions_of, properties_of};
pub use physical::{PhysicalNode, PhysicalOp, PhysicalPlan, plan_physical};
pub use python::{Chunk, chunk_batch, chunk_fields, chunks_in, generated_in_worker};
pub use scan::PlannedScan;
pub use spill::{Block, Prepared, SpillBuffer, divided};
pub use write::WritePartitions;
