//! Rows that are put aside: in memory while there is room, and then on disk.

mod buffer;
mod stored;

pub use buffer::{Block, SpillBuffer};
pub(super) use stored::{Assign, Prepared, SMALL_BYTES, Stored, TABLE_GROWTH, by_hash, divided};
