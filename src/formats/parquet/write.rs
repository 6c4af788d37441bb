//! Writing Parquet, with Spark's names and its schema in the footer.

use std::sync::Arc;

use arrow::array::RecordBatch;
use parquet::basic::Type as Physical;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnDescPtr;

use super::columns::Columns;
use super::encode::{Codec, Compressor, Leaf, LeafWriter, write_column};
use super::{SCHEMA_KEY, VERSION_KEY, library_options, summary};
use crate::error::{Error, Result};
use crate::formats::{Encoder, Format, LeafSummary, Setup, check_distinct, empty_schema};
use crate::plan::{DataType, Field};
use crate::settings::SPARK_VERSION;
use crate::settings::{Options, PARQUET_CODEC, parse_size};

/// A row group is built in memory, and copied as it ends, so ours are an eighth of Spark's.
const ROW_GROUP_BYTES: usize = 16 << 20;
const ROW_GROUP_ROWS: usize = 1 << 20;

/// With more leaves than this, each has about one page in a row group. An index of those is of no
/// use, and would stay in memory until the file ends.
const MAX_NARROW_COLUMNS: usize = 256;
/// About how much smaller their values become, which happens only as the row group ends.
const SHRINKAGE: usize = 4;

/// Spark and Hive can be told to take INT96 for local time, unless its writer's name starts so.
const INT96_WRITER: &str =
    concat!("parquet-mr-compatible firesteel version ", env!("CARGO_PKG_VERSION"));

pub struct Parquet {
    columns: Columns,
    leaves: Vec<Arc<Leaf>>,
    properties: WriterPropertiesPtr,
    codec: Codec,
    codec_suffix: &'static str,
    row_group_bytes: usize,
}

impl Parquet {
    pub fn new(fields: &[Field], setup: &Setup) -> Result<Self> {
        let Setup { options, settings, rules } = setup;
        check_distinct(fields, rules)?;
        check_columns(fields)?;
        let (library, columns) = (library_options(setup)?, Columns::new(fields, setup)?);
        let codec = options
            .get("compression")
            .or(options.get("parquet.compression"))
            .or(settings.get(PARQUET_CODEC));
        let (codec, codec_suffix) = Codec::parse(codec.unwrap_or_default())?;
        let row = DataType::Struct(fields.into());
        let mut notes = vec![
            KeyValue::new(VERSION_KEY.to_owned(), SPARK_VERSION.to_owned()),
            KeyValue::new(SCHEMA_KEY.to_owned(), row.to_json().to_string()),
        ];
        notes.extend(columns.notes());
        let (stored, mut properties) = (columns.stored.columns(), WriterProperties::builder());
        if stored.iter().any(|leaf| leaf.physical_type() == Physical::INT96) {
            properties = properties.set_created_by(INT96_WRITER.to_owned());
        }
        let properties = Arc::new(properties.set_key_value_metadata(Some(notes)).build());
        let is_narrow = stored.len() <= MAX_NARROW_COLUMNS;
        let leaves = stored.iter().map(|stored| leaf_of(stored, codec, is_narrow, &library));
        let leaves = leaves.collect::<Result<_>>()?;
        let block_size = library
            .get("parquet.block.size")
            .map(|size| parse_size("parquet.block.size", size))
            .transpose()?;
        let factor = if is_narrow { 1 } else { SHRINKAGE };
        let row_group_bytes = block_size.unwrap_or(ROW_GROUP_BYTES).saturating_mul(factor);
        Ok(Self { columns, leaves, properties, codec, codec_suffix, row_group_bytes })
    }
}

/// These keys hold for every column, or for one if `#` and its path follow.
fn leaf_of(
    stored: &ColumnDescPtr,
    codec: Codec,
    has_page_index: bool,
    library: &Options,
) -> Result<Arc<Leaf>> {
    let path = stored.path().string();
    let is_on = |key: &str| library.flag(&format!("{key}#{path}"), library.flag(key, true)?);
    Ok(Arc::new(Leaf {
        stored: stored.clone(),
        codec,
        has_dictionary: is_on("parquet.enable.dictionary")?,
        has_statistics: is_on("parquet.column.statistics.enabled")?,
        has_page_index,
    }))
}

fn check_columns(fields: &[Field]) -> Result<()> {
    for Field { name, data_type, .. } in fields {
        if data_type.contains(&|inner| *inner == DataType::CalendarInterval) {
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

impl Format for Parquet {
    fn extension(&self) -> String {
        format!("{}.parquet", self.codec_suffix)
    }

    fn encoder(self: Arc<Self>) -> Result<Box<dyn Encoder>> {
        let root = self.columns.stored.root_schema_ptr();
        let file = SerializedFileWriter::new(Vec::new(), root, self.properties.clone());
        Ok(Box::new(ParquetEncoder {
            file: file.map_err(Error::internal)?,
            compressor: Compressor::new(self.codec),
            leaves: Vec::new(),
            rows: 0,
            format: self,
        }))
    }
}

struct ParquetEncoder {
    format: Arc<Parquet>,
    file: SerializedFileWriter<Vec<u8>>,
    compressor: Compressor,
    /// The row group that is being built, if any, and its number of rows.
    leaves: Vec<LeafWriter>,
    rows: usize,
}

impl ParquetEncoder {
    fn row_group_bytes(&self) -> usize {
        self.leaves.iter().map(LeafWriter::encoded_bytes).sum()
    }

    /// The library's writer counts its own offsets, so it can be lent `out` to append to.
    fn end_row_group(&mut self, out: &mut Vec<u8>) -> Result<()> {
        if std::mem::take(&mut self.rows) == 0 {
            return Ok(());
        }
        // Growing by doubling would copy a row group several times.
        let bytes = self.row_group_bytes();
        if out.capacity() - out.len() < bytes {
            out.reserve_exact(bytes + bytes / 16);
        }
        *self.file.inner_mut() = std::mem::take(out);
        let mut group = self.file.next_row_group().map_err(Error::internal)?;
        for writer in self.leaves.drain(..) {
            writer.finish(&mut group, &mut self.compressor)?;
        }
        group.close().map_err(Error::internal)?;
        *out = std::mem::take(self.file.inner_mut());
        Ok(())
    }
}

impl Encoder for ParquetEncoder {
    fn encode(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        if self.leaves.is_empty() {
            self.leaves = self.format.leaves.iter().map(LeafWriter::new).collect();
        }
        let mut done = 0;
        for (at, values) in batch.columns().iter().enumerate() {
            let values = self.format.columns.convert(at, values)?;
            done += write_column(&values, &mut self.leaves[done..], &mut self.compressor)?;
        }
        self.rows += batch.num_rows();
        if self.rows >= ROW_GROUP_ROWS || self.row_group_bytes() >= self.format.row_group_bytes {
            self.end_row_group(out)?;
        }
        Ok(())
    }

    fn buffered(&self) -> usize {
        self.leaves.iter().map(LeafWriter::memory).sum()
    }

    fn summarize(&mut self, out: &mut Vec<u8>) -> Result<Vec<LeafSummary>> {
        self.end_row_group(out)?;
        let leaves =
            (0..self.format.leaves.len()).filter(|at| !self.format.columns.may_convert(*at));
        Ok(leaves
            .filter_map(|leaf| summary::of_leaf(self.file.flushed_row_groups(), leaf))
            .collect())
    }

    fn finish(mut self: Box<Self>, out: &mut Vec<u8>) -> Result<()> {
        self.end_row_group(out)?;
        *self.file.inner_mut() = std::mem::take(out);
        *out = self.file.into_inner().map_err(Error::internal)?;
        Ok(())
    }
}
