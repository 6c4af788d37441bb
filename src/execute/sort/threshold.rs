//! The last of the best rows so far, which a later row must beat to be among them.

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, Scalar};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp::{gt, lt, not_distinct};
use arrow::compute::{SortOptions, filter_record_batch, is_null};

use super::digits::comparable;
use crate::error::Result;

/// Each key's position, direction and value.
pub(super) struct Threshold(Vec<(usize, SortOptions, ArrayRef)>);

impl Threshold {
    /// At the last row of a sorted batch.
    pub fn after(batch: &RecordBatch, keys: &[(usize, SortOptions)]) -> Result<Self> {
        let key = |(position, options): &(usize, SortOptions)| {
            let last = batch.column(*position).slice(batch.num_rows() - 1, 1);
            Ok((*position, *options, comparable(&last)?))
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

fn precedes(values: &ArrayRef, bound: &ArrayRef, options: SortOptions) -> Result<BooleanBuffer> {
    let nulls = is_null(values)?.into_parts().0;
    let among_values = match (bound.is_null(0), options.descending) {
        (true, _) if options.nulls_first => return Ok(BooleanBuffer::new_unset(values.len())),
        (true, _) => BooleanBuffer::new_set(values.len()),
        (false, true) => gt(values, &Scalar::new(bound))?.into_parts().0,
        (false, false) => lt(values, &Scalar::new(bound))?.into_parts().0,
    };
    Ok(if options.nulls_first { &among_values | &nulls } else { &among_values & &!&nulls })
}
