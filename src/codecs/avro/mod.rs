//! Avro's schemas and values. `arrow-avro` handles the bytes, and this makes its types Spark's.

mod columns;
mod from_spark;
mod schema;

pub use columns::{Fitter, from_library};
pub use from_spark::schema_for;
pub use schema::{RecordSchema, UnionNames};

/// The attribute that holds a type of Spark's which Avro lacks.
const SPARK_TYPE: &str = "spark.sql.catalyst.type";
