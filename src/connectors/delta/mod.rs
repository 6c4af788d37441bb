//! Delta Lake tables: a log of commits that says which Parquet files count.
//!
//! `delta_kernel` replays the log, and reads and writes its checkpoints. The rows go through
//! `formats`, and a [`Transaction`] makes the commit. What a statement does is for the session to say.

mod actions;
mod checkpoint;
mod columns;
mod conflicts;
mod definition;
mod engine;
mod feed;
mod files;
mod history;
mod log;
mod merge_schema;
mod parts;
mod properties;
mod protocol;
mod skipping;
mod snapshot;
mod source;
mod statistics;
mod transaction;
mod vacuum;

pub use actions::{DataFile, total_size};
pub use columns::{INVARIANT_KEY, without_internals};
pub use definition::{Definition, check_distinct};
pub use feed::{CHANGE_TYPE, FeedRange, IMPLIED_CHANGE_TYPE};
pub use files::Destination;
pub use log::{Log, Travel};
pub use merge_schema::{Leaves, merge_fields};
pub use parts::{Part, RowSets};
pub use properties::{CHANGE_FEED, CONSTRAINT_PREFIX};
pub use skipping::partition_columns;
pub use source::DeltaSource;
pub use transaction::{Operation, Transaction};
pub use vacuum::Vacuum;

pub const FORMAT: &str = "delta";
/// How the names of Delta's settings start.
pub const SETTINGS: &str = "spark.databricks.delta.";

pub fn is_format(format: &str) -> bool {
    format.eq_ignore_ascii_case(FORMAT)
}

/// In milliseconds since 1970, as the log has all its times.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
