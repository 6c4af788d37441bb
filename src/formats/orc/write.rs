//! Writing ORC files.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use orc_rust::compression::CompressionType;
use orc_rust::{ArrowWriter, ArrowWriterBuilder};

use super::library_options;
use super::times::{calendar, clock_times};
use crate::error::{Error, Result};
use crate::execute::bytes_of;
use crate::formats::stored::calendar::Direction;
use crate::formats::stored::outlet::Outlet;
use crate::formats::{Encoder, Format, Setup, check_distinct, unknown_codec};
use crate::plan::{DataType, Field, arrow_schema};
use crate::values::time::Zone;

/// Before compression. A stripe is held in memory until it is whole.
const STRIPE_BYTES: usize = 16 << 20;

pub struct Orc {
    fields: Vec<Field>,
    /// As the library takes the columns.
    schema: SchemaRef,
    codec: Option<CompressionType>,
    extension: String,
}

fn can_be_written(data_type: &DataType) -> bool {
    use DataType::{Binary, Boolean, Date, String, Timestamp};
    data_type.is_integral()
        || data_type.is_floating()
        || matches!(data_type, Boolean | String | Binary | Date | Timestamp)
}

impl Orc {
    pub(in crate::formats) fn new(fields: &[Field], setup: &Setup) -> Result<Self> {
        check_distinct(fields, &setup.rules)?;
        if let Some(Field { name, data_type, .. }) =
            fields.iter().find(|field| !can_be_written(&field.data_type))
        {
            return Err(Error::unsupported(format!(
                "writing {} to ORC, as in the column `{name}`. Cast it, or write Parquet",
                data_type.sql()
            )));
        }
        let library = library_options(setup)?;
        let name = setup.options.text("compression").or(library.text("orc.compress"));
        let name = name.or(setup.settings.get("spark.sql.orc.compression.codec"));
        let name = name.unwrap_or("zstd").to_lowercase();
        let codec = match name.as_str() {
            "none" | "uncompressed" => None,
            "snappy" => Some(CompressionType::Snappy),
            "zlib" => Some(CompressionType::Zlib),
            "zstd" => Some(CompressionType::Zstd),
            "lz4" => Some(CompressionType::Lz4),
            other => return Err(unknown_codec(other, "none, snappy, zlib, zstd and lz4")),
        };
        let as_stored =
            |field: &Field| field.replacing(&DataType::Timestamp, &DataType::TimestampNtz);
        Ok(Self {
            fields: fields.to_vec(),
            schema: arrow_schema(&Vec::from_iter(fields.iter().map(as_stored))),
            codec,
            extension: codec.map_or(".orc".to_owned(), |_| format!(".{name}.orc")),
        })
    }

    fn as_stored(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let rebase = calendar(true, Direction::Write, Zone::utc());
        let column = |(column, Field { name, data_type, .. }): (&ArrayRef, &Field)| {
            let place = || format!("The column `{name}`");
            match data_type {
                DataType::Date => rebase.apply(column, &place),
                DataType::Timestamp => {
                    rebase.apply(&clock_times(column, &Zone::system(), name)?, &place)
                }
                _ => Ok(column.clone()),
            }
        };
        let columns = batch.columns().iter().zip(&self.fields).map(column);
        Ok(RecordBatch::try_new(self.schema.clone(), columns.collect::<Result<_>>()?)?)
    }
}

impl Format for Orc {
    fn extension(&self) -> String {
        self.extension.clone()
    }

    fn encoder(self: Arc<Self>) -> Result<Box<dyn Encoder>> {
        let outlet = Outlet::default();
        let mut builder = ArrowWriterBuilder::new(outlet.clone(), self.schema.clone())
            .with_stripe_byte_size(STRIPE_BYTES);
        if let Some(codec) = self.codec {
            builder = builder.with_compression(codec);
        }
        let writer = builder.try_build().map_err(unwritable)?;
        Ok(Box::new(OrcEncoder { format: self, writer, outlet, taken: 0 }))
    }
}

fn unwritable(error: impl std::fmt::Display) -> Error {
    Error::argument(format!("The rows cannot be written as ORC: {error}"))
}

struct OrcEncoder {
    format: Arc<Orc>,
    writer: ArrowWriter<Outlet>,
    outlet: Outlet,
    taken: usize,
}

// SAFETY: The library's encoders hold only buffers and numbers of their own. It boxes them under a
// trait that omits `Send`.
unsafe impl Send for OrcEncoder {}

impl Encoder for OrcEncoder {
    fn encode(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        self.writer.write(&self.format.as_stored(batch)?).map_err(unwritable)?;
        self.taken += bytes_of(batch);
        self.outlet.move_to(out);
        Ok(())
    }

    fn buffered(&self) -> usize {
        self.taken.min(STRIPE_BYTES)
    }

    fn finish(self: Box<Self>, out: &mut Vec<u8>) -> Result<()> {
        self.writer.close().map_err(unwritable)?;
        self.outlet.move_to(out);
        Ok(())
    }
}
