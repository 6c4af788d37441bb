//! Writing to a table, all or nothing.
//!
//! An append from one process is a single transaction. Any other write fills a staging table,
//! which the commit counts, and then renames into place or copies from.

mod ddl;
mod layout;
mod options;
mod publish;
mod rows;
mod sink;
mod staging;
mod target;

pub use ddl::{column_type, definition};
pub use layout::{Chunk, Layout, Slot};
pub use options::WriteOptions;
pub use publish::{Change, Publication};
pub use sink::sink;
pub use staging::ledger;
pub use target::TableFacts;
