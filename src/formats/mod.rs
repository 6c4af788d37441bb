//! File formats, and the sink that writes each partition's files.

mod compression;
mod csv;
mod parquet;
mod sink;

use std::sync::Arc;

use arrow::array::RecordBatch;

pub use sink::{FileSink, receipts};

use crate::error::{Class, Error, Result};
use crate::plan::Field;
use crate::settings::{Options, Settings};

/// A format with its options read and checked against the columns.
pub trait Format: Send + Sync {
    /// What follows `-c000` in a file's name.
    fn extension(&self) -> String;

    fn encoder(self: Arc<Self>) -> Result<Box<dyn Encoder>>;
}

/// Turns batches into the bytes of one file.
pub trait Encoder: Send {
    /// Appends to `out` whatever bytes are ready.
    fn encode(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()>;

    /// The bytes held back in memory.
    fn buffered(&self) -> usize {
        0
    }

    fn finish(self: Box<Self>, out: &mut Vec<u8>) -> Result<()>;
}

pub fn for_writing(
    name: &str,
    fields: &[Field],
    options: &Options,
    settings: &Settings,
) -> Result<Arc<dyn Format>> {
    if fields.is_empty() {
        return Err(empty_schema("A DataFrame with no columns"));
    }
    match name.to_lowercase().trim_start_matches("org.apache.spark.sql.") {
        "csv" | "com.databricks.spark.csv" => {
            Ok(Arc::new(csv::Csv::new(fields, options, settings)?))
        }
        "parquet" => Ok(Arc::new(parquet::Parquet::new(fields, options, settings)?)),
        _ => Err(Error::unsupported(format!("writing the format {name}"))),
    }
}

fn empty_schema(what: &str) -> Error {
    Class::Analysis
        .error("EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", format!("{what} cannot be written."))
}

fn unknown_codec(codec: &str, known: &str) -> Error {
    let message =
        format!("There is no compression codec '{codec}' for this format. Use one of {known}.");
    Class::IllegalArgument.error("CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION", message)
}
