//! Parquet with very many columns. A column's writer takes some 70 kB before it holds any value,
//! so a row group is gathered first and then encoded one column after another.

use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::compute::concat;
use arrow::datatypes::Schema;
use parquet::arrow::arrow_writer::ArrowRowGroupWriterFactory;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::columns::{Columns, encoders, leaf_writers};
use super::write::hand_over;
use crate::error::{Error, Result};
use crate::execute::bytes_of;
use crate::formats::Encoder;

/// What an array costs beside its values.
const ARRAY_BYTES: usize = 256;
/// About how much smaller values become as they are encoded.
const SHRINKAGE: usize = 4;
/// Arrow's strings have 32-bit offsets.
const MAX_GATHERED_BYTES: usize = 1 << 30;

pub struct WideLayout {
    columns: Arc<Columns>,
    properties: Arc<WriterProperties>,
    /// The library makes all of a schema's writers at once, so each column has a schema to itself.
    factories: Vec<ArrowRowGroupWriterFactory>,
    gathered_bytes: usize,
}

impl WideLayout {
    pub fn new(
        columns: Arc<Columns>,
        properties: WriterProperties,
        row_group_bytes: usize,
    ) -> Result<Self> {
        // An index of pages stays in memory until the file ends, and a column has about one page.
        let properties = properties.into_builder().set_statistics_enabled(EnabledStatistics::Chunk);
        let properties = Arc::new(properties.set_offset_index_disabled(true).build());
        let (root, mut factories) = (&columns.encoded, Vec::new());
        for (column, field) in root.get_fields().iter().zip(columns.arrow.fields()) {
            let alone = Type::group_type_builder(root.name()).with_fields(vec![column.clone()]);
            let alone = Arc::new(alone.build().map_err(Error::internal)?);
            factories.push(encoders(alone, Arc::new(Schema::new([field.clone()])), &properties)?);
        }
        let gathered_bytes = row_group_bytes.saturating_mul(SHRINKAGE).min(MAX_GATHERED_BYTES);
        Ok(Self { columns, properties, factories, gathered_bytes })
    }

    pub fn encoder(self: Arc<Self>) -> Result<Box<dyn Encoder>> {
        let file = self.columns.start_file(&self.properties)?;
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
    fn write_row_group(&mut self) -> Result<()> {
        let (batches, columns) = (std::mem::take(&mut self.batches), &self.layout.columns);
        self.bytes = 0;
        if batches.is_empty() {
            return Ok(());
        }
        let mut group = self.file.next_row_group().map_err(Error::internal)?;
        let mut leaves = columns.stored.columns().iter();
        for (at, factory) in self.layout.factories.iter().enumerate() {
            let pieces: Vec<&dyn Array> = batches.iter().map(|batch| &**batch.column(at)).collect();
            let mut writers = leaf_writers(factory)?;
            columns.write(at, &concat(&pieces)?, &mut writers)?;
            for (writer, leaf) in writers.into_iter().zip(&mut leaves) {
                writer.finish(leaf, &mut group).map_err(Error::internal)?;
            }
        }
        group.close().map(drop).map_err(Error::internal)
    }
}

impl Encoder for WideEncoder {
    fn encode(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        self.bytes += bytes_of(batch) + ARRAY_BYTES * batch.num_columns();
        self.batches.push(batch.clone());
        if self.bytes >= self.layout.gathered_bytes {
            self.write_row_group()?;
            hand_over(std::mem::take(self.file.inner_mut()), out);
        }
        Ok(())
    }

    fn buffered(&self) -> usize {
        self.bytes
    }

    fn finish(mut self: Box<Self>, out: &mut Vec<u8>) -> Result<()> {
        self.write_row_group()?;
        hand_over(self.file.into_inner().map_err(Error::internal)?, out);
        Ok(())
    }
}
