//! Reading a table or a query.
//!
//! Every read streams, and sees one state of the database. `docs/jdbc.md` says when it is split.

mod options;
mod pushdown;
mod reader;
mod snapshot;
mod source;
mod split;
mod strides;

pub use source::JdbcSource;
