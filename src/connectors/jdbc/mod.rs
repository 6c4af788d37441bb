//! MySQL, MariaDB and PostgreSQL, with the options and types of Spark's JDBC source.
//!
//! `read` and `write` hold what the servers have in common. What differs is behind
//! [`dialect::Dialect`], which `mysql` and `postgres` implement.

mod activity;
mod cells;
pub mod client;
mod clock;
mod column;
mod connection;
mod decode;
mod dialect;
mod failure;
mod link;
mod mysql;
mod postgres;
mod read;
mod relation;
mod server;
mod socket;
mod tls;
mod url;
mod write;

pub use read::JdbcSource;
pub use write::sink;
