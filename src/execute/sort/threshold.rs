//! The last of the best rows so far, which a later row must beat to be among them.

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, Scalar};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp::not_distinct;
use arrow::compute::{SortOptions, filter_record_batch};

use crate::error::Result;
use crate::functions::ordering::{comparable, precedes};

/// Each key's position, direction and value.
pub(super) struct Threshold(Vec<(usize, SortOptions, ArrayRef)>);

impl Threshold {
    /// At the one row of this batch.
    pub fn at(row: &RecordBatch, keys: &[(usize, SortOptions)]) -> Result<Self> {
        let key = |(position, options): &(usize, SortOptions)| {
            Ok((*position, *options, comparable(row.column(*position))?))
        };
        keys.iter().map(key).collect::<Result<_>>().map(Self)
    }

    /// A row that ties came later, and so is behind. A key is read only while some row still ties.
    pub fn rows_ahead(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let rows = batch.num_rows();
        let (mut ahead, mut tied) = (BooleanBuffer::new_unset(rows), BooleanBuffer::new_set(rows));
        for (position, options, bound) in &self.0 {
            let values = comparable(batch.column(*position))?;
            ahead = &ahead | &(&tied & &precedes(&values, bound, *options)?);
            tied = &tied & not_distinct(&values, &Scalar::new(bound))?.values();
            if tied.count_set_bits() == 0 {
                break;
            }
        }
        Ok(filter_record_batch(batch, &BooleanArray::new(ahead, None))?)
    }
}
