//! What the formats share whose files state their own types: Parquet, ORC and Avro.

pub mod calendar;
pub mod conform;
pub mod infer;
pub mod matching;
pub mod outlet;
pub mod selection;
pub mod union;

use crate::plan::Field;

/// The keys under which Spark notes its version in a file, and the time zone in which it moved old
/// timestamps to the calendar of Spark 2.
pub const VERSION_KEY: &str = "org.apache.spark.version";
pub const ZONE_KEY: &str = "org.apache.spark.timeZone";

/// Keys of a field's metadata: its id, and the name that files have for it if that is another.
pub const FIELD_ID_KEY: &str = "parquet.field.id";
pub const STORED_NAME_KEY: &str = "firesteel.storedName";

/// The id that a schema's metadata gives a field.
pub fn field_id(field: &Field) -> Option<i32> {
    field.metadata.as_ref()?.get(FIELD_ID_KEY)?.as_i64()?.try_into().ok()
}
