//! Parquet files.

mod conform;
mod footer;
mod read;
mod wide;
mod write;

pub use read::ParquetDecoder;
pub use write::Parquet;

/// The keys under which Spark keeps its version and its schema in a footer.
const VERSION_KEY: &str = "org.apache.spark.version";
const SCHEMA_KEY: &str = "org.apache.spark.sql.parquet.row.metadata";
