//! An RDD's elements travel as rows that each hold a pickled list of them.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray, Int32Array, Int64Array, RecordBatch};
use arrow::buffer::{Buffer, OffsetBuffer};
use arrow::datatypes::{Int32Type, Int64Type, SchemaRef};
use bytes::Bytes;

use crate::error::{Error, Result};
use crate::execute::batch_of;
use crate::plan::{DataType, Field};

pub struct Chunk {
    /// The partition that a shuffle sends it to.
    pub target: u64,
    pub count: u64,
    pub pickled: Bytes,
}

pub fn chunk_fields() -> Vec<Field> {
    vec![
        Field::new("target", DataType::Integer),
        Field::new("count", DataType::Long),
        Field::new("pickled", DataType::Binary),
    ]
}

pub fn chunk_batch(
    Chunk { target, count, pickled }: Chunk,
    schema: SchemaRef,
) -> Result<RecordBatch> {
    if i32::try_from(pickled.len()).is_err() {
        return Err(Error::argument("An element of an RDD cannot be larger than 2 GB."));
    }
    let offsets = OffsetBuffer::from_lengths([pickled.len()]);
    let columns: Vec<ArrayRef> = vec![
        Arc::new(Int32Array::from(vec![target as i32])),
        Arc::new(Int64Array::from(vec![count as i64])),
        Arc::new(BinaryArray::try_new(offsets, Buffer::from(pickled), None)?),
    ];
    batch_of(schema, columns, 1)
}

pub fn chunks_in(batch: &RecordBatch) -> Result<Vec<Chunk>> {
    let typed = || {
        let [targets, counts, pickles] = batch.columns() else { return None };
        Some((
            targets.as_primitive_opt::<Int32Type>()?,
            counts.as_primitive_opt::<Int64Type>()?,
            pickles.as_binary_opt::<i32>()?,
        ))
    };
    let (targets, counts, pickles) =
        typed().ok_or_else(|| Error::internal("rows that are not chunks"))?;
    let chunk = |row| Chunk {
        target: targets.value(row) as u64,
        count: counts.value(row) as u64,
        pickled: Bytes::copy_from_slice(pickles.value(row)),
    };
    Ok((0..batch.num_rows()).map(chunk).collect())
}
