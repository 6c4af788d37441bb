//! Writing Parquet, with Spark's names and its schema in the footer.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use foldhash::HashSet;
use parquet::arrow::arrow_writer::ArrowRowGroupWriterFactory;
use parquet::basic::{Compression, Type as Physical};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnPath;

use super::columns::{Columns, LeafWriter, encoders, leaf_writers};
use super::wide::WideLayout;
use super::{SCHEMA_KEY, VERSION_KEY, library_options};
use crate::error::{Error, Result};
use crate::formats::{Encoder, Format, Setup, check_distinct, empty_schema, unknown_codec};
use crate::functions::keys;
use crate::plan::{DataType, Field};
use crate::settings::{Options, PARQUET_CODEC, parse_size};

/// A row group is built in memory, and copied as it ends, so ours are an eighth of Spark's.
const ROW_GROUP_BYTES: usize = 16 << 20;
const ROW_GROUP_ROWS: usize = 1 << 20;

/// Past this many columns, nested ones included, they are not all encoded at once.
const MAX_NARROW_COLUMNS: usize = 256;

/// With this in the footer, Spark reads old dates on today's calendar, as they were written.
const SPARK_VERSION: &str = "4.3.0";

/// Spark and Hive can be told to take INT96 for local time, unless its writer's name starts so.
const INT96_WRITER: &str =
    concat!("parquet-mr-compatible firesteel version ", env!("CARGO_PKG_VERSION"));

pub struct Parquet {
    columns: Arc<Columns>,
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
        let (library, columns) = (library_options(setup)?, Arc::new(Columns::new(fields, setup)?));
        let codec = options
            .get("compression")
            .or(options.get("parquet.compression"))
            .or(settings.get(PARQUET_CODEC));
        let (compression, codec_suffix) = parse_codec(codec.unwrap_or_default())?;
        let row = DataType::Struct(fields.into());
        let mut notes = vec![
            KeyValue::new(VERSION_KEY.to_owned(), SPARK_VERSION.to_owned()),
            KeyValue::new(SCHEMA_KEY.to_owned(), row.to_json().to_string()),
        ];
        notes.extend(columns.notes());
        let properties = column_properties(&columns, &library)?
            .set_compression(compression)
            .set_key_value_metadata(Some(notes))
            .build();
        let block_size = library
            .get("parquet.block.size")
            .map(|size| parse_size("parquet.block.size", size))
            .transpose()?;
        let row_group_bytes = block_size.unwrap_or(ROW_GROUP_BYTES);
        let wide = (columns.stored.num_columns() > MAX_NARROW_COLUMNS)
            .then(|| WideLayout::new(columns.clone(), properties.clone(), row_group_bytes));
        let wide = wide.transpose()?.map(Arc::new);
        Ok(Self { columns, properties, codec_suffix, row_group_bytes, wide })
    }
}

/// These keys hold for every column, or for one if `#` and its path follow.
fn column_properties(columns: &Columns, library: &Options) -> Result<WriterPropertiesBuilder> {
    let mut properties = WriterProperties::builder();
    for leaf in columns.stored.columns() {
        let path = leaf.path();
        let is_on =
            |key: &str| library.flag(&format!("{key}#{}", path.string()), library.flag(key, true)?);
        if !is_on("parquet.enable.dictionary")? {
            properties = properties.set_column_dictionary_enabled(path.clone(), false);
        }
        if !is_on("parquet.column.statistics.enabled")? {
            properties =
                properties.set_column_statistics_enabled(path.clone(), EnabledStatistics::None);
        }
        if leaf.physical_type() == Physical::INT96 {
            properties = properties.set_created_by(INT96_WRITER.to_owned());
        }
    }
    Ok(properties)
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
            None => Ok(Box::new(ParquetEncoder { format: self, file: None })),
        }
    }
}

impl Parquet {
    fn start_file(&self, first_rows: &[ArrayRef]) -> Result<OpenFile> {
        let (columns, mut properties) = (&self.columns, self.properties.clone().into_builder());
        for (field, values) in columns.arrow.fields().iter().zip(first_rows) {
            if hardly_repeats(values)? {
                let column = ColumnPath::new(vec![field.name().clone()]);
                properties = properties.set_column_dictionary_enabled(column, false);
            }
        }
        let properties = Arc::new(properties.build());
        Ok(OpenFile {
            writer: columns.start_file(&properties)?,
            factory: encoders(columns.encoded.clone(), columns.arrow.clone(), &properties)?,
            leaves: Vec::new(),
            rows: 0,
        })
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

struct OpenFile {
    writer: SerializedFileWriter<Vec<u8>>,
    factory: ArrowRowGroupWriterFactory,
    /// The row group that is being built, if any, and its number of rows.
    leaves: Vec<LeafWriter>,
    rows: usize,
}

impl OpenFile {
    fn write(&mut self, batch: &RecordBatch, columns: &Columns) -> Result<()> {
        if self.leaves.is_empty() {
            self.leaves = leaf_writers(&self.factory)?;
        }
        let mut done = 0;
        for (at, values) in batch.columns().iter().enumerate() {
            done += columns.write(at, values, &mut self.leaves[done..])?;
        }
        self.rows += batch.num_rows();
        Ok(())
    }

    fn row_group_bytes(&self) -> usize {
        self.leaves.iter().map(|leaf| leaf.encoder.get_estimated_total_bytes()).sum()
    }

    fn end_row_group(&mut self, columns: &Columns) -> Result<()> {
        if std::mem::take(&mut self.rows) == 0 {
            return Ok(());
        }
        // Growing by doubling would copy a row group several times.
        let bytes = self.row_group_bytes();
        self.writer.inner_mut().reserve(bytes + bytes / 16);
        let mut group = self.writer.next_row_group().map_err(Error::internal)?;
        for (writer, leaf) in self.leaves.drain(..).zip(columns.stored.columns()) {
            writer.finish(leaf, &mut group).map_err(Error::internal)?;
        }
        group.close().map(drop).map_err(Error::internal)
    }
}

struct ParquetEncoder {
    format: Arc<Parquet>,
    /// It starts with the first rows.
    file: Option<OpenFile>,
}

impl Encoder for ParquetEncoder {
    fn encode(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        let Parquet { columns, row_group_bytes, .. } = &*self.format;
        let file = match &mut self.file {
            Some(file) => file,
            unstarted => unstarted.insert(self.format.start_file(batch.columns())?),
        };
        file.write(batch, columns)?;
        if file.rows >= ROW_GROUP_ROWS || file.row_group_bytes() >= *row_group_bytes {
            file.end_row_group(columns)?;
        }
        // The writer counts its own offsets, so what it has written can be taken away.
        hand_over(std::mem::take(file.writer.inner_mut()), out);
        Ok(())
    }

    fn buffered(&self) -> usize {
        let leaves = self.file.iter().flat_map(|file| &file.leaves);
        leaves.map(|leaf| leaf.encoder.memory_size()).sum()
    }

    fn finish(self: Box<Self>, out: &mut Vec<u8>) -> Result<()> {
        let mut file = self.file.map_or_else(|| self.format.start_file(&[]), Ok)?;
        file.end_row_group(&self.format.columns)?;
        hand_over(file.writer.into_inner().map_err(Error::internal)?, out);
        Ok(())
    }
}

/// Spares copying a whole row group.
pub(super) fn hand_over(mut bytes: Vec<u8>, out: &mut Vec<u8>) {
    if out.is_empty() { *out = bytes } else { out.append(&mut bytes) }
}
