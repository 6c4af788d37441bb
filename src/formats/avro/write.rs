//! Writing Avro files.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{RecordBatch, StructArray};
use arrow::datatypes::{Schema, SchemaRef};
use arrow_avro::compression::{CODEC_METADATA_KEY, CompressionCodec};
use arrow_avro::schema::SCHEMA_METADATA_KEY;
use arrow_avro::writer::format::AvroOcfFormat;
use arrow_avro::writer::{AvroWriter, WriterBuilder};

use super::container::header_bytes;
use crate::codecs::avro::{Fitter, RecordSchema, UnionNames, schema_for};
use crate::error::{Error, Result};
use crate::formats::stored::VERSION_KEY;
use crate::formats::stored::outlet::Outlet;
use crate::formats::{Encoder, Format, Setup, check_distinct, unknown_codec};
use crate::plan::{DataType, Field, arrow_schema};
use crate::settings::{Known, SPARK_VERSION};

pub struct Avro {
    /// The columns under their names, and as the library takes them.
    given: SchemaRef,
    fitted: SchemaRef,
    fitter: Fitter,
    codec: Option<CompressionCodec>,
    codec_name: String,
}

impl Avro {
    pub(in crate::formats) fn new(fields: &[Field], setup: &Setup) -> Result<Self> {
        let Setup { options, rules, .. } = setup;
        Known::Avro.check(options.iter())?;
        check_distinct(fields, rules)?;
        let name = options.text("recordName").unwrap_or("topLevelRecord");
        let row = Field::new(name, DataType::Struct(fields.into())).with_nullable(false);
        let text = match options.text("avroSchema") {
            Some(text) => text.to_owned(),
            None => schema_for(&row, options.text("recordNamespace").unwrap_or(""))?.to_string(),
        };
        let columns = RecordSchema::of_rows(&text, &UnionNames::default())?.arrow()?;
        let notes = [(SCHEMA_METADATA_KEY.to_owned(), text)].into();
        let codec_name = options.text("compression").unwrap_or("snappy").to_lowercase();
        let codec = match codec_name.as_str() {
            "uncompressed" | "none" => None,
            "snappy" => Some(CompressionCodec::Snappy),
            "deflate" => Some(CompressionCodec::Deflate),
            "bzip2" => Some(CompressionCodec::Bzip2),
            "xz" => Some(CompressionCodec::Xz),
            "zstandard" => Some(CompressionCodec::ZStandard),
            other => {
                let known = "uncompressed, snappy, deflate, bzip2, xz and zstandard";
                return Err(unknown_codec(other, known));
            }
        };
        let by_position = options.flag("positionalFieldMatching", false)?;
        let avro = Self {
            given: arrow_schema(fields),
            fitted: Arc::new(Schema::new_with_metadata(columns.fields().clone(), notes)),
            fitter: Fitter { by_position, case_sensitive: rules.case_sensitive },
            codec,
            codec_name,
        };
        // Columns that do not fit fail before anything is written.
        avro.fit(&RecordBatch::new_empty(avro.given.clone()))?;
        Ok(avro)
    }

    fn fit(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let rows = StructArray::try_new(self.given.fields().clone(), batch.columns().into(), None)?;
        let columns = self.fitter.members(&rows, self.fitted.fields(), "")?;
        Ok(RecordBatch::try_new(self.fitted.clone(), columns)?)
    }
}

impl Format for Avro {
    fn extension(&self) -> String {
        self.codec.map_or(".avro".to_owned(), |_| format!(".{}.avro", self.codec_name))
    }

    fn encoder(self: Arc<Self>) -> Result<Box<dyn Encoder>> {
        let outlet = Outlet::default();
        let builder = WriterBuilder::new(Schema::clone(&self.fitted)).with_compression(self.codec);
        let writer = builder.build::<_, AvroOcfFormat>(outlet.clone()).map_err(unwritable)?;
        // The library's own header has a schema that it derives anew, and not the one that it follows.
        outlet.move_to(&mut Vec::new());
        let notes = [
            (SCHEMA_METADATA_KEY, &*self.fitted.metadata[SCHEMA_METADATA_KEY]),
            (CODEC_METADATA_KEY, self.codec.map_or("null", |_| &self.codec_name)),
            (VERSION_KEY, SPARK_VERSION),
        ];
        let header = header_bytes(&notes, writer.sync_marker().map_or(&[], |marker| marker));
        outlet.clone().write_all(&header).map_err(Error::internal)?;
        Ok(Box::new(AvroEncoder { format: self, writer, outlet }))
    }
}

fn unwritable(error: impl std::fmt::Display) -> Error {
    Error::argument(format!("The rows cannot be written as Avro: {error}"))
}

/// Each batch becomes a block.
struct AvroEncoder {
    format: Arc<Avro>,
    writer: AvroWriter<Outlet>,
    outlet: Outlet,
}

impl Encoder for AvroEncoder {
    fn encode(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        self.writer.write(&self.format.fit(batch)?).map_err(unwritable)?;
        self.outlet.move_to(out);
        Ok(())
    }

    fn finish(self: Box<Self>, out: &mut Vec<u8>) -> Result<()> {
        self.outlet.move_to(out);
        Ok(())
    }
}
