//! Writing Parquet, with Spark's names and its schema in the footer.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;

use super::{SCHEMA_KEY, VERSION_KEY};
use crate::error::{Error, Result};
use crate::formats::{Encoder, Format, Setup, check_distinct, empty_schema, unknown_codec};
use crate::operators::relabel;
use crate::plan::{DataType, Field, arrow_schema};
use crate::settings::{PARQUET_CODEC, PARQUET_TIMESTAMPS, parse_size};

/// A row group is built in memory, and copied as it ends, so ours are an eighth of Spark's.
const ROW_GROUP_BYTES: usize = 16 << 20;

/// With this in the footer, Spark reads old dates on today's calendar, as they were written.
const SPARK_VERSION: &str = "4.3.0";

pub struct Parquet {
    schema: SchemaRef,
    properties: WriterProperties,
    codec_suffix: &'static str,
    row_group_bytes: usize,
}

impl Parquet {
    pub fn new(fields: &[Field], setup: &Setup) -> Result<Self> {
        let Setup { options, settings, rules } = setup;
        check_distinct(fields, rules)?;
        check_columns(fields)?;
        let row = DataType::Struct(fields.into());
        let timestamps = settings.get(PARQUET_TIMESTAMPS).unwrap_or_default();
        if !timestamps.eq_ignore_ascii_case("TIMESTAMP_MICROS")
            && row.contains(&|inner| *inner == DataType::Timestamp)
        {
            return Err(Error::unsupported(format!(
                "{PARQUET_TIMESTAMPS}={timestamps}; timestamps are written as TIMESTAMP_MICROS"
            )));
        }
        let hadoop = settings.hadoop(options);
        if let Some((key, _)) = hadoop.iter().find(|(key, _)| {
            key.starts_with("parquet.encryption.") || *key == "parquet.crypto.factory.class"
        }) {
            return Err(Error::unsupported(format!("encrypted Parquet ({key})")));
        }
        let codec = options
            .get("compression")
            .or(options.get("parquet.compression"))
            .or(settings.get(PARQUET_CODEC));
        let (compression, codec_suffix) = parse_codec(codec.unwrap_or_default())?;
        let footer = vec![
            KeyValue::new(VERSION_KEY.to_owned(), SPARK_VERSION.to_owned()),
            KeyValue::new(SCHEMA_KEY.to_owned(), row.to_json().to_string()),
        ];
        let properties = WriterProperties::builder()
            .set_compression(compression)
            .set_dictionary_enabled(hadoop.flag("parquet.enable.dictionary", true)?)
            .set_key_value_metadata(Some(footer))
            .build();
        let block_size = hadoop
            .get("parquet.block.size")
            .map(|size| parse_size("parquet.block.size", size))
            .transpose()?;
        Ok(Self {
            schema: arrow_schema(fields),
            properties,
            codec_suffix,
            row_group_bytes: block_size.unwrap_or(ROW_GROUP_BYTES),
        })
    }
}

fn check_columns(fields: &[Field]) -> Result<()> {
    for Field { name, data_type, .. } in fields {
        // Arrow's layout for these is one that Spark cannot read.
        if data_type.contains(&|inner| {
            matches!(inner, DataType::YearMonth(..) | DataType::CalendarInterval)
        }) {
            return Err(Error::unsupported(format!(
                "writing the column `{name}` of type {data_type} to Parquet"
            )));
        }
        if data_type
            .contains(&|inner| matches!(inner, DataType::Struct(members) if members.is_empty()))
        {
            return Err(empty_schema(&format!(
                "Parquet has no struct without fields, so the column `{name}` of type {data_type}"
            )));
        }
    }
    Ok(())
}

fn parse_codec(name: &str) -> Result<(Compression, &'static str)> {
    Ok(match name.to_lowercase().as_str() {
        "none" | "uncompressed" => (Compression::UNCOMPRESSED, ""),
        "snappy" => (Compression::SNAPPY, ".snappy"),
        "gzip" => (Compression::GZIP(Default::default()), ".gz"),
        "zstd" => (Compression::ZSTD(Default::default()), ".zstd"),
        "brotli" => (Compression::BROTLI(Default::default()), ".br"),
        "lz4" => (Compression::LZ4, ".lz4hadoop"),
        "lz4_raw" => (Compression::LZ4_RAW, ".lz4raw"),
        _ => return Err(unknown_codec(name, "none, snappy, gzip, zstd, brotli, lz4 and lz4_raw")),
    })
}

impl Format for Parquet {
    fn extension(&self) -> String {
        format!("{}.parquet", self.codec_suffix)
    }

    fn encoder(self: Arc<Self>) -> Result<Box<dyn Encoder>> {
        let options = ArrowWriterOptions::new()
            .with_properties(self.properties.clone())
            .with_schema_root("spark_schema".to_owned())
            .with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(Vec::new(), self.schema.clone(), options)
            .map_err(Error::internal)?;
        Ok(Box::new(ParquetEncoder { format: self, writer }))
    }
}

struct ParquetEncoder {
    format: Arc<Parquet>,
    writer: ArrowWriter<Vec<u8>>,
}

impl ParquetEncoder {
    /// Growing by doubling would copy a row group several times.
    fn make_room(&mut self) {
        let bytes = self.writer.in_progress_size();
        self.writer.inner_mut().reserve(bytes + bytes / 16);
    }
}

impl Encoder for ParquetEncoder {
    fn encode(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        self.writer.write(&relabel(batch, self.format.schema.clone())?).map_err(Error::internal)?;
        if self.writer.in_progress_size() >= self.format.row_group_bytes {
            self.make_room();
            self.writer.flush().map_err(Error::internal)?;
        }
        // The writer counts its own offsets, so what it has written can be taken away.
        hand_over(std::mem::take(self.writer.inner_mut()), out);
        Ok(())
    }

    fn buffered(&self) -> usize {
        self.writer.memory_size()
    }

    fn finish(mut self: Box<Self>, out: &mut Vec<u8>) -> Result<()> {
        self.make_room();
        hand_over(self.writer.into_inner().map_err(Error::internal)?, out);
        Ok(())
    }
}

/// Spares copying a whole row group.
fn hand_over(mut bytes: Vec<u8>, out: &mut Vec<u8>) {
    if out.is_empty() { *out = bytes } else { out.append(&mut bytes) }
}
