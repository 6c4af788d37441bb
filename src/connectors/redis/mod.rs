//! Rows as Redis hashes, with the options and the keys of spark-redis.

mod hashes;
mod java;
mod link;
mod nodes;
mod options;
mod read;
mod schema;
mod sink;
mod source;
mod staging;
mod values;
mod write;

pub use sink::sink;
pub use source::open;
