//! Parquet with very many columns. A column's writer takes some 70 kB before it holds any value,
//! so a row group is gathered first and then encoded one column after another.

use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::compute::concat;
use arrow::datatypes::{Schema, SchemaRef};
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, compute_leaves};
use parquet::errors::Result as ParquetResult;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::write::hand_over;
use crate::error::{Error, Result};
use crate::formats::Encoder;
use crate::operators::bytes_of;

/// What an array costs beside its values.
const ARRAY_BYTES: usize = 256;
/// About how much smaller values become as they are encoded.
const SHRINKAGE: usize = 4;
/// Arrow's strings have 32-bit offsets.
const MAX_GATHERED_BYTES: usize = 1 << 30;

pub struct WideLayout {
    schema: SchemaRef,
    root: TypePtr,
    properties: Arc<WriterProperties>,
    /// The library makes all of a schema's writers at once, so each column has a schema to itself.
    factories: Vec<ArrowRowGroupWriterFactory>,
    gathered_bytes: usize,
}

impl WideLayout {
    pub fn new(
        schema: SchemaRef,
        stored: &SchemaDescriptor,
        properties: WriterProperties,
        row_group_bytes: usize,
    ) -> ParquetResult<Self> {
        // An index of pages stays in memory until the file ends, and a column has about one page.
        let properties = properties.into_builder().set_statistics_enabled(EnabledStatistics::Chunk);
        let properties = Arc::new(properties.set_offset_index_disabled(true).build());
        let (root, mut factories) = (stored.root_schema_ptr(), Vec::new());
        for (column, field) in root.get_fields().iter().zip(schema.fields()) {
            let alone = Type::group_type_builder(root.name()).with_fields(vec![column.clone()]);
            let file = SerializedFileWriter::new(
                std::io::sink(),
                Arc::new(alone.build()?),
                properties.clone(),
            )?;
            let alone = Arc::new(Schema::new([field.clone()]));
            factories.push(ArrowRowGroupWriterFactory::new(&file, alone));
        }
        let gathered_bytes = row_group_bytes.saturating_mul(SHRINKAGE).min(MAX_GATHERED_BYTES);
        Ok(Self { schema, root, properties, factories, gathered_bytes })
    }

    pub fn encoder(self: Arc<Self>) -> Result<Box<dyn Encoder>> {
        let file =
            SerializedFileWriter::new(Vec::new(), self.root.clone(), self.properties.clone());
        let file = file.map_err(Error::internal)?;
        Ok(Box::new(WideEncoder { layout: self, file, batches: Vec::new(), bytes: 0 }))
    }
}

struct WideEncoder {
    layout: Arc<WideLayout>,
    file: SerializedFileWriter<Vec<u8>>,
    batches: Vec<RecordBatch>,
    bytes: usize,
}

impl WideEncoder {
    fn write_row_group(&mut self) -> ParquetResult<()> {
        let (batches, number) =
            (std::mem::take(&mut self.batches), self.file.flushed_row_groups().len());
        self.bytes = 0;
        if batches.is_empty() {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        for (at, factory) in self.layout.factories.iter().enumerate() {
            let pieces: Vec<&dyn Array> = batches.iter().map(|batch| &**batch.column(at)).collect();
            let leaves = compute_leaves(self.layout.schema.field(at), &concat(&pieces)?)?;
            for (mut writer, leaf) in factory.create_column_writers(number)?.into_iter().zip(leaves)
            {
                writer.write(&leaf)?;
                writer.close()?.append_to_row_group(&mut group)?;
            }
        }
        group.close().map(drop)
    }
}

impl Encoder for WideEncoder {
    fn encode(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        self.bytes += bytes_of(batch) + ARRAY_BYTES * batch.num_columns();
        self.batches.push(batch.clone());
        if self.bytes >= self.layout.gathered_bytes {
            self.write_row_group().map_err(Error::internal)?;
            hand_over(std::mem::take(self.file.inner_mut()), out);
        }
        Ok(())
    }

    fn buffered(&self) -> usize {
        self.bytes
    }

    fn finish(mut self: Box<Self>, out: &mut Vec<u8>) -> Result<()> {
        self.write_row_group().map_err(Error::internal)?;
        hand_over(self.file.into_inner().map_err(Error::internal)?, out);
        Ok(())
    }
}
