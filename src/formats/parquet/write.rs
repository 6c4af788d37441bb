//! Writing Parquet, with Spark's names and its schema in the footer.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use foldhash::HashSet;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::schema::types::ColumnPath;

use super::wide::WideLayout;
use super::{SCHEMA_KEY, VERSION_KEY};
use crate::error::{Error, Result};
use crate::formats::{Encoder, Format, Setup, check_distinct, empty_schema, unknown_codec};
use crate::functions::keys;
use crate::operators::relabel;
use crate::plan::{DataType, Field, arrow_schema};
use crate::settings::{PARQUET_CODEC, PARQUET_TIMESTAMPS, parse_size};

/// A row group is built in memory, and copied as it ends, so ours are an eighth of Spark's.
const ROW_GROUP_BYTES: usize = 16 << 20;

/// Past this many columns, nested ones included, they are not all encoded at once.
const MAX_NARROW_COLUMNS: usize = 256;
const ROOT_NAME: &str = "spark_schema";

/// With this in the footer, Spark reads old dates on today's calendar, as they were written.
const SPARK_VERSION: &str = "4.3.0";

pub struct Parquet {
    schema: SchemaRef,
    properties: WriterProperties,
    codec_suffix: &'static str,
    row_group_bytes: usize,
    wide: Option<Arc<WideLayout>>,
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
        let (schema, row_group_bytes) =
            (arrow_schema(fields), block_size.unwrap_or(ROW_GROUP_BYTES));
        let stored = ArrowSchemaConverter::new().schema_root(ROOT_NAME).convert(&schema);
        let stored = stored.map_err(Error::internal)?;
        let wide = (stored.num_columns() > MAX_NARROW_COLUMNS)
            .then(|| WideLayout::new(schema.clone(), &stored, properties.clone(), row_group_bytes));
        let wide = wide.transpose().map_err(Error::internal)?.map(Arc::new);
        Ok(Self { schema, properties, codec_suffix, row_group_bytes, wide })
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
        match self.wide.clone() {
            Some(wide) => wide.encoder(),
            None => Ok(Box::new(ParquetEncoder { format: self, writer: None })),
        }
    }
}

impl Parquet {
    fn writer(&self, first_rows: &[ArrayRef]) -> Result<ArrowWriter<Vec<u8>>> {
        let mut properties = self.properties.clone().into_builder();
        for (field, values) in self.schema.fields().iter().zip(first_rows) {
            if hardly_repeats(values)? {
                let column = ColumnPath::new(vec![field.name().clone()]);
                properties = properties.set_column_dictionary_enabled(column, false);
            }
        }
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_schema_root(ROOT_NAME.to_owned())
            .with_skip_arrow_metadata(true);
        ArrowWriter::try_new_with_options(Vec::new(), self.schema.clone(), options)
            .map_err(Error::internal)
    }
}

/// Such a column's dictionary would be filled, and then given up, in every row group.
fn hardly_repeats(values: &ArrayRef) -> Result<bool> {
    const LEAST_VALUES: usize = 1000;
    const VALUES_PER_REPEAT: usize = 200;
    let count = values.len() - values.logical_null_count();
    if count < LEAST_VALUES || values.data_type().is_nested() {
        return Ok(false);
    }
    let rows =
        keys::Encoder::new([values.data_type().clone()])?.values(std::slice::from_ref(values))?;
    let distinct: HashSet<_> = rows.iter().collect();
    Ok(distinct.len() >= count - count / VALUES_PER_REPEAT)
}

struct ParquetEncoder {
    format: Arc<Parquet>,
    /// It starts with the first rows.
    writer: Option<ArrowWriter<Vec<u8>>>,
}

/// Growing by doubling would copy a row group several times.
fn make_room(writer: &mut ArrowWriter<Vec<u8>>) {
    let bytes = writer.in_progress_size();
    writer.inner_mut().reserve(bytes + bytes / 16);
}

impl Encoder for ParquetEncoder {
    fn encode(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            unstarted => unstarted.insert(self.format.writer(batch.columns())?),
        };
        writer.write(&relabel(batch, self.format.schema.clone())?).map_err(Error::internal)?;
        if writer.in_progress_size() >= self.format.row_group_bytes {
            make_room(writer);
            writer.flush().map_err(Error::internal)?;
        }
        // The writer counts its own offsets, so what it has written can be taken away.
        hand_over(std::mem::take(writer.inner_mut()), out);
        Ok(())
    }

    fn buffered(&self) -> usize {
        self.writer.as_ref().map_or(0, ArrowWriter::memory_size)
    }

    fn finish(self: Box<Self>, out: &mut Vec<u8>) -> Result<()> {
        let mut writer = self.writer.map_or_else(|| self.format.writer(&[]), Ok)?;
        make_room(&mut writer);
        hand_over(writer.into_inner().map_err(Error::internal)?, out);
        Ok(())
    }
}

/// Spares copying a whole row group.
pub(super) fn hand_over(mut bytes: Vec<u8>, out: &mut Vec<u8>) {
    if out.is_empty() { *out = bytes } else { out.append(&mut bytes) }
}
