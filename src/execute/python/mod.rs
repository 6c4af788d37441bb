//! The operators that run Python functions in workers.

mod chunks;
mod conversation;
mod extract;
mod generate;
mod map;
mod regroup;
mod rerun;
mod scalar;

pub use chunks::{Chunk, chunk_batch, chunk_fields, chunks_in};
pub use extract::UdfCall;
pub(super) use extract::runs;
pub use generate::generated_in_worker;
pub(super) use map::MapPartitions;
pub(super) use scalar::Calls;
