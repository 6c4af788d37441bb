//! Copying rows that lie scattered over far more memory than the cache holds.

use std::hint::black_box;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::compute::interleave;
use arrow::datatypes::DataType as Arrow;

use crate::error::Result;
use crate::values::sizes::check_bytes;

/// How many strings are fetched before they are copied.
const FETCHED_AT_ONCE: usize = 128;

/// The values at these pairs of an array's and a row's number.
pub(super) fn scattered(arrays: &[&dyn Array], rows: &[(usize, usize)]) -> Result<ArrayRef> {
    if *arrays[0].data_type() != Arrow::Utf8 {
        return Ok(interleave(arrays, rows)?);
    }
    let texts: Vec<_> = arrays.iter().map(|array| array.as_string::<i32>()).collect();
    let buffers: Vec<_> = texts.iter().map(|it| (it.value_offsets(), it.value_data())).collect();
    let value = |(array, row): &(usize, usize)| {
        let (offsets, bytes) = buffers[*array];
        &bytes[offsets[*row] as usize..offsets[*row + 1] as usize]
    };
    let values: Vec<_> = rows.iter().map(value).collect();
    let size = values.iter().map(|value| value.len()).sum();
    check_bytes(size)?;
    let mut bytes = Vec::with_capacity(size);
    for values in values.chunks(FETCHED_AT_ONCE) {
        // Copies would wait for memory one after another, while these reads wait together.
        let ends = |value: &&[u8]| value.first().zip(value.last()).map_or(0, |(a, b)| a | b);
        black_box(values.iter().map(ends).fold(0, |any, byte| any | byte));
        values.iter().for_each(|value| bytes.extend_from_slice(value));
    }
    let offsets = OffsetBuffer::from_lengths(values.iter().map(|value| value.len()));
    let nulls = texts.iter().any(|texts| texts.null_count() > 0).then(|| {
        let is_valid = |at: usize| texts[rows[at].0].is_valid(rows[at].1);
        NullBuffer::new(BooleanBuffer::collect_bool(rows.len(), is_valid))
    });
    // SAFETY: the offsets enclose whole values of string arrays, and there is a null bit for each.
    Ok(Arc::new(unsafe { StringArray::new_unchecked(offsets, bytes.into(), nulls) }))
}
