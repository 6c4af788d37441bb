//! Rows that are put aside: in memory while there is room, and then on disk.

mod buffer;
mod stored;

pub use buffer::{Block, SpillBuffer};
pub use stored::{Assign, Prepared, divided};
pub(super) use stored::{SMALL_BYTES, Size, Stored};
