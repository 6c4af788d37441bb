//! Copying chosen rows. These are Arrow's kernels, but for text, of which Arrow copies each value
//! with a call.

use std::hint::black_box;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::DataType as Arrow;

use super::arrays::span;
use super::bytes::{push_starts, reserve_in_proportion};
use super::sizes::{check_bytes, check_copies};
use crate::error::Result;

/// Less text than this stays in the processor's cache.
const CACHED_BYTES: usize = 1 << 20;
/// How many values are found before they are copied.
const AT_ONCE: usize = 256;

/// The values at these rows, and null where a row is.
pub fn take(array: &dyn Array, rows: &UInt32Array) -> Result<ArrayRef> {
    let Some(texts) = array.as_string_opt::<i32>() else {
        return Ok(arrow::compute::take(array, rows, None)?);
    };
    let (offsets, bytes, places) = (texts.value_offsets(), texts.value_data(), rows.values());
    let value = |row: &u32| {
        let span = span(offsets, *row as usize);
        (&bytes[span.start..], span.len())
    };
    let nulls = match texts.nulls().filter(|nulls| nulls.null_count() > 0) {
        None => rows.nulls().cloned(),
        Some(nulls) => {
            let is_valid = |at| rows.is_valid(at) && nulls.is_valid(places[at] as usize);
            Some(NullBuffer::new(BooleanBuffer::collect_bool(rows.len(), is_valid)))
        }
    };
    match rows.nulls() {
        None => copied_texts(places.iter().map(value), nulls, bytes.len()),
        Some(_) => {
            let values = rows.iter().map(|row| row.map_or((bytes, 0), |row| value(&row)));
            copied_texts(values, nulls, bytes.len())
        }
    }
}

/// Like [`take`], for rows that may be there any number of times.
pub fn repeated(array: &dyn Array, rows: Vec<u32>) -> Result<ArrayRef> {
    if *array.data_type() != Arrow::Utf8 {
        check_copies(&[array], rows.iter().map(|row| (0, *row as usize)))?;
    }
    take(array, &rows.into())
}

pub fn take_all(arrays: &[ArrayRef], rows: &UInt32Array) -> Result<Vec<ArrayRef>> {
    arrays.iter().map(|array| take(array, rows)).collect()
}

/// The values at these pairs of an array's and a row's number.
pub fn interleave(arrays: &[&dyn Array], rows: &[(usize, usize)]) -> Result<ArrayRef> {
    if arrays.first().is_none_or(|first| *first.data_type() != Arrow::Utf8) {
        return Ok(arrow::compute::interleave(arrays, rows)?);
    }
    let texts: Vec<_> = arrays.iter().map(|array| array.as_string::<i32>()).collect();
    let buffers: Vec<_> = texts.iter().map(|it| (it.value_offsets(), it.value_data())).collect();
    let value = |(array, row): &(usize, usize)| {
        let (offsets, bytes) = buffers[*array];
        let span = span(offsets, *row);
        (&bytes[span.start..], span.len())
    };
    let nulls = texts.iter().any(|texts| texts.null_count() > 0).then(|| {
        let is_valid = |at: usize| texts[rows[at].0].is_valid(rows[at].1);
        NullBuffer::new(BooleanBuffer::collect_bool(rows.len(), is_valid))
    });
    let source_bytes = buffers.iter().map(|(_, bytes)| bytes.len()).sum();
    copied_texts(rows.iter().map(value), nulls, source_bytes)
}

/// Each value is a whole one of a string array: the bytes from its start on, and its length.
fn copied_texts<'a>(
    mut values: impl ExactSizeIterator<Item = (&'a [u8], usize)>,
    nulls: Option<NullBuffer>,
    source_bytes: usize,
) -> Result<ArrayRef> {
    let rows = values.len();
    let (mut offsets, mut bytes) = (Vec::with_capacity(rows + 1), Vec::new());
    let mut found: Vec<(&[u8], usize)> = Vec::with_capacity(AT_ONCE.min(rows));
    offsets.push(0);
    for first in (0..rows).step_by(AT_ONCE) {
        found.clear();
        found.extend(values.by_ref().take(AT_ONCE));
        if let Some(nulls) = &nulls {
            let each = found.iter_mut().zip(first..);
            each.for_each(|((_, length), row)| *length *= usize::from(nulls.is_valid(row)));
        }
        let (start, mut end) = (bytes.len(), bytes.len());
        offsets.extend(found.iter().map(|(_, length)| {
            end += length;
            end as i32
        }));
        check_bytes(end)?;
        reserve_in_proportion(&mut bytes, end, first + found.len(), rows);
        if source_bytes > CACHED_BYTES {
            // Copies would wait for memory one after another, while these reads wait together.
            let ends = |(bytes, length): &(&[u8], usize)| {
                bytes.first().unwrap_or(&0) | bytes.get(*length).unwrap_or(&0)
            };
            black_box(found.iter().map(ends).fold(0, |any, byte| any | byte));
        }
        push_starts(&mut bytes, end - start, found.iter().copied());
    }
    // SAFETY: the offsets are running sums of the lengths of whole strings, each with a null bit.
    Ok(Arc::new(unsafe {
        StringArray::new_unchecked(OffsetBuffer::new_unchecked(offsets.into()), bytes.into(), nulls)
    }))
}
