//! Parquet files.

mod bounds;
mod calendar;
mod columns;
mod conform;
mod decode;
mod encode;
mod footer;
mod footer_cache;
mod groups;
mod infer;
mod int96;
mod leaves;
mod matching;
mod projection;
mod read;
mod schema;
mod shares;
mod skipping;
mod statistics;
mod style;
mod times;
mod union;
mod write;

pub use read::ParquetDecoder;
pub use write::Parquet;

use super::Setup;
use crate::error::Result;
use crate::plan::Field;
use crate::settings::{Known, Options};

/// The keys under which Spark keeps its version and its schema in a footer.
const VERSION_KEY: &str = "org.apache.spark.version";
const SCHEMA_KEY: &str = "org.apache.spark.sql.parquet.row.metadata";
/// The time zone in which old timestamps were moved to the calendar of Spark 2.
const ZONE_KEY: &str = "org.apache.spark.timeZone";

/// The id that a schema's metadata gives a field.
fn field_id(field: &Field) -> Option<i32> {
    field.metadata.as_ref()?.get("parquet.field.id")?.as_i64()?.try_into().ok()
}

/// The keys of parquet-java, which come as options or as Hadoop's settings.
fn library_options(setup: &Setup) -> Result<Options> {
    let hadoop = setup.settings.hadoop(&setup.options);
    let options: Options = hadoop.iter().filter(|(key, _)| key.starts_with("parquet.")).collect();
    Known::Parquet.check(options.iter())?;
    Ok(options)
}
