//! Parquet files.

mod bounds;
mod columns;
mod decode;
mod encode;
mod footer;
mod footer_cache;
mod groups;
mod int96;
mod projection;
mod read;
mod schema;
mod shares;
mod skipping;
mod statistics;
mod style;
mod summary;
mod times;
mod write;

pub use read::ParquetDecoder;
pub use write::Parquet;

use super::Setup;
use super::stored::{VERSION_KEY, ZONE_KEY, field_id};
use crate::error::Result;
use crate::settings::{Known, Options};

/// The key under which Spark keeps its schema in a footer.
const SCHEMA_KEY: &str = "org.apache.spark.sql.parquet.row.metadata";

/// The keys of parquet-java, which come as options or as Hadoop's settings.
fn library_options(setup: &Setup) -> Result<Options> {
    let hadoop = setup.settings.hadoop(&setup.options);
    let options: Options = hadoop.iter().filter(|(key, _)| key.starts_with("parquet.")).collect();
    Known::Parquet.check(options.iter())?;
    Ok(options)
}
