//! Rows as Redis hashes, with the options and the keys of spark-redis.

mod guard;
mod hashes;
mod info;
mod java;
mod link;
mod nodes;
mod options;
mod publish;
mod pushdown;
mod read;
mod scan;
mod schema;
mod sink;
mod source;
mod staging;
mod table;
mod values;
mod write;

pub use sink::sink;
pub use source::open;
