//! The columns of a write, from their values to the chunks of a row group.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{
    DataType as Arrow, Field as ArrowField, Float32Type, Float64Type, Schema, SchemaRef,
};
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::Type as Physical;
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue};
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type, TypePtr};

use super::ZONE_KEY;
use super::calendar::Mode;
use super::footer::relabelled;
use super::leaves::map_leaves;
use super::style::Style;
use crate::error::{Error, Result};
use crate::formats::Setup;
use crate::plan::{Field, arrow_schema};

pub struct Columns {
    /// The schema in the footer.
    pub stored: SchemaDescriptor,
    /// The same for the library's encoders, which know no INT96.
    pub encoded: TypePtr,
    /// The types of the values that the encoders are given.
    pub arrow: SchemaRef,
    style: Style,
    /// For each column, whether [`Self::write`] must look at its values.
    is_inspected: Vec<bool>,
}

impl Columns {
    pub fn new(fields: &[Field], setup: &Setup) -> Result<Self> {
        let style = Style::new(setup)?;
        let root = Type::group_type_builder("spark_schema");
        let root = style.members(fields).and_then(|members| root.with_fields(members).build());
        let root = Arc::new(root.map_err(Error::internal)?);
        let no_rows = RecordBatch::new_empty(arrow_schema(fields));
        let converted = |(field, values): (&Field, &ArrayRef)| {
            let values = map_leaves(values, &mut |leaf| style.convert(leaf, &field.name))?;
            Ok(ArrowField::new(&field.name, values.data_type().clone(), true))
        };
        let arrow = fields.iter().zip(no_rows.columns()).map(converted);
        let arrow = Arc::new(Schema::new(arrow.collect::<Result<Vec<_>>>()?));
        let is_inspected = |field: &Field| {
            field.data_type.contains(&|inner| inner.is_floating() || style.converts(inner))
        };
        Ok(Self {
            encoded: relabelled(&root).map_err(Error::internal)?,
            stored: SchemaDescriptor::new(root),
            arrow,
            is_inspected: fields.iter().map(is_inspected).collect(),
            style,
        })
    }

    /// What a reader must be told about the calendar.
    pub fn notes(&self) -> Vec<KeyValue> {
        let rebases = [&self.style.datetime, &self.style.int96].into_iter();
        let legacy = rebases.filter(|rebase| rebase.mode == Mode::Legacy);
        let mut notes: Vec<_> = legacy.map(|rebase| (rebase.kind.legacy_key(), "")).collect();
        if !notes.is_empty() {
            notes.push((ZONE_KEY, self.style.datetime.zone.id()));
        }
        notes.into_iter().map(|(key, value)| KeyValue::new(key.into(), value.to_owned())).collect()
    }

    pub fn start_file(
        &self,
        properties: &WriterPropertiesPtr,
    ) -> Result<SerializedFileWriter<Vec<u8>>> {
        SerializedFileWriter::new(Vec::new(), self.stored.root_schema_ptr(), properties.clone())
            .map_err(Error::internal)
    }

    /// Gives the values of a column to the writers of its leaves, and returns how many those are.
    pub fn write(&self, at: usize, values: &ArrayRef, writers: &mut [LeafWriter]) -> Result<usize> {
        let (field, mut values) = (self.arrow.field(at), values.clone());
        if self.is_inspected[at] {
            let mut writers = writers.iter_mut();
            values = map_leaves(&values, &mut |leaf| {
                if let Some(writer) = writers.next() {
                    writer.has_nan = writer.has_nan || has_nan(leaf);
                }
                self.style.convert(leaf, field.name())
            })?;
        }
        let leaves = compute_leaves(field, &values).map_err(Error::internal)?;
        for (writer, leaf) in writers.iter_mut().zip(&leaves) {
            writer.encoder.write(leaf).map_err(Error::internal)?;
        }
        Ok(leaves.len())
    }
}

/// What makes the encoders for some columns of [`Columns::encoded`].
pub fn encoders(
    root: TypePtr,
    arrow: SchemaRef,
    properties: &WriterPropertiesPtr,
) -> Result<ArrowRowGroupWriterFactory> {
    let file = SerializedFileWriter::new(std::io::sink(), root, properties.clone());
    Ok(ArrowRowGroupWriterFactory::new(&file.map_err(Error::internal)?, arrow))
}

pub fn leaf_writers(factory: &ArrowRowGroupWriterFactory) -> Result<Vec<LeafWriter>> {
    // The row group's number matters only to encryption.
    let encoders = factory.create_column_writers(0).map_err(Error::internal)?;
    Ok(encoders.into_iter().map(|encoder| LeafWriter { encoder, has_nan: false }).collect())
}

fn has_nan(leaf: &ArrayRef) -> bool {
    fn any<T: Copy>(values: &[T], leaf: &ArrayRef, is_nan: impl Fn(T) -> bool) -> bool {
        // The first pass has no branch. What lies under a null may be anything.
        values.iter().fold(false, |found, value| found | is_nan(*value))
            && values.iter().enumerate().any(|(row, value)| is_nan(*value) && leaf.is_valid(row))
    }
    match leaf.data_type() {
        Arrow::Float32 => any(leaf.as_primitive::<Float32Type>().values(), leaf, f32::is_nan),
        Arrow::Float64 => any(leaf.as_primitive::<Float64Type>().values(), leaf, f64::is_nan),
        _ => false,
    }
}

/// One leaf of the row group that is being built.
pub struct LeafWriter {
    pub encoder: ArrowColumnWriter,
    has_nan: bool,
}

impl LeafWriter {
    /// `stored` is the leaf in the footer's schema.
    pub fn finish(
        self,
        stored: &ColumnDescPtr,
        group: &mut SerializedRowGroupWriter<'_, Vec<u8>>,
    ) -> ParquetResult<()> {
        let mut chunk = self.encoder.close()?;
        // The library's bounds leave out NaN, which to Spark is the greatest value, and the order
        // of an INT96's bytes is not that of time. Readers would skip rows that match.
        if self.has_nan || stored.physical_type() == Physical::INT96 {
            let closed = chunk.close_mut();
            closed.metadata = without_bounds(&closed.metadata, stored)?;
            closed.column_index = None;
        }
        chunk.append_to_row_group(group)
    }
}

fn without_bounds(
    chunk: &ColumnChunkMetaData,
    stored: &ColumnDescPtr,
) -> ParquetResult<ColumnChunkMetaData> {
    let mut builder = ColumnChunkMetaData::builder(stored.clone())
        .set_compression_codec(chunk.compression_codec())
        .set_encodings_mask(*chunk.encodings_mask())
        .set_total_compressed_size(chunk.compressed_size())
        .set_total_uncompressed_size(chunk.uncompressed_size())
        .set_num_values(chunk.num_values())
        .set_data_page_offset(chunk.data_page_offset())
        .set_dictionary_page_offset(chunk.dictionary_page_offset());
    if let Some(pages) = chunk.page_encoding_stats() {
        builder = builder.set_page_encoding_stats(pages.clone());
    }
    if let nulls @ Some(_) = chunk.statistics().and_then(Statistics::null_count_opt) {
        builder = builder.set_statistics(match stored.physical_type() {
            Physical::INT96 => Statistics::int96(None, None, None, nulls, false),
            Physical::FLOAT => Statistics::float(None, None, None, nulls, false),
            _ => Statistics::double(None, None, None, nulls, false),
        });
    }
    builder.build()
}
