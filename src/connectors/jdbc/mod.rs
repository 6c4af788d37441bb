//! MySQL, MariaDB and PostgreSQL, with the options and types of Spark's JDBC source.
//!
//! Every read streams, and sees one state of the database. `docs/jdbc.md` says when it is split.

mod activity;
mod cells;
mod clock;
mod column;
mod connection;
mod decode;
mod failure;
mod mysql;
mod options;
mod postgres;
mod pushdown;
mod read;
mod server;
mod snapshot;
mod source;
mod split;
mod strides;
mod write;

pub use source::JdbcSource;
pub use write::sink;
