//! Making, measuring and cutting batches.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType as Arrow, Field, Schema, SchemaRef};
use foldhash::HashMap;

use crate::error::{Error, Result};
use crate::values::copy::interleave;
use crate::values::sizes::sizer;

/// The most rows that an operator puts in a batch of its own making.
pub(super) const BATCH_ROWS: usize = 8192;

/// The size for a batch, which is more than usual for a wide one: each column has a fixed cost.
pub fn batch_bytes(usual: usize, columns: usize) -> usize {
    usual.max(columns << 10)
}

/// A batch that keeps its row count even with no columns.
pub fn batch_of(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema, columns, &options)?)
}

/// The same columns under other names.
pub fn relabel(batch: &RecordBatch, schema: SchemaRef) -> Result<RecordBatch> {
    batch_of(schema, batch.columns().to_vec(), batch.num_rows())
}

/// The rows at these pairs of a batch's and a row's number.
pub(super) fn gather(batches: &[RecordBatch], rows: &[(usize, usize)]) -> Result<RecordBatch> {
    let column = |index| {
        let arrays: Vec<_> = batches.iter().map(|batch| batch.column(index).as_ref()).collect();
        interleave(&arrays, rows)
    };
    let columns = (0..batches[0].num_columns()).map(column).collect::<Result<_, _>>()?;
    batch_of(batches[0].schema(), columns, rows.len())
}

/// How many rows go in a batch that repeats rows of this size.
pub(super) fn rows_per_batch(row_bytes: usize) -> usize {
    const BATCH_BYTES: usize = 4 << 20;
    (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS)
}

pub(super) fn row_bytes(batch: &RecordBatch) -> usize {
    bytes_of(batch) / batch.num_rows().max(1)
}

/// How many rows of this many columns a batch may have.
pub(super) fn rows_for_width(columns: usize) -> usize {
    const BATCH_VALUES: usize = 1 << 20;
    BATCH_VALUES.div_ceil(columns.max(1))
}

pub(super) fn slices_of(batch: RecordBatch, rows: usize) -> impl Iterator<Item = RecordBatch> {
    let starts = (0..batch.num_rows()).step_by(rows);
    starts.map(move |start| batch.slice(start, rows.min(batch.num_rows() - start)))
}

pub(super) fn columns_at(batch: &RecordBatch, positions: &[usize]) -> Vec<ArrayRef> {
    positions.iter().map(|position| batch.column(*position).clone()).collect()
}

/// The size of the rows, without the rest of the buffers that they may be a slice of.
pub fn bytes_of(batch: &RecordBatch) -> usize {
    let size = |column: &ArrayRef| match column.data_type().is_nested() {
        // Arrow counts all the elements of the list that this is a slice of.
        true => sizer(column)(0..column.len()),
        false => column
            .to_data()
            .get_slice_memory_size()
            .unwrap_or_else(|_| column.get_array_memory_size()),
    };
    batch.columns().iter().map(size).sum::<usize>() + batch.num_rows()
}

pub(super) fn schema_of<'a>(columns: impl IntoIterator<Item = (&'a str, Arrow)>) -> SchemaRef {
    let fields = columns.into_iter().map(|(id, data_type)| Field::new(id, data_type, true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

pub(super) fn columns_of(schema: &Schema) -> impl Iterator<Item = (&str, Arrow)> {
    schema.fields().iter().map(|field| (field.name().as_str(), field.data_type().clone()))
}

pub(super) fn positions_of<'a>(
    schema: &Schema,
    ids: impl IntoIterator<Item = &'a Arc<str>>,
) -> Result<Vec<usize>> {
    let names = schema.fields().iter().map(|field| field.name().as_str());
    let positions: HashMap<_, _> = names.enumerate().rev().map(|(at, name)| (name, at)).collect();
    let missing = |id| Error::internal(format!("no column {id}"));
    ids.into_iter().map(|id| positions.get(&**id).copied().ok_or_else(|| missing(id))).collect()
}
