//! Reading the parts of nested arrays, and building arrays whose rows vary in length.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, NullBufferBuilder};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{is_null, nullif};

use super::sizes::check_bytes;
use crate::error::Result;

/// Where the elements of one array, or the entries of one map, lie among those of the batch.
pub type Span = Range<usize>;

#[inline]
pub fn span(offsets: &[i32], place: usize) -> Span {
    offsets[place] as usize..offsets[place + 1] as usize
}

/// Whether the value at a position is not null. Arrow's own test misses those of type void.
pub fn presence(values: &ArrayRef) -> impl Fn(usize) -> bool + use<> {
    let nulls = values.logical_nulls();
    move |at| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(at))
}

/// A field of structs, null where they are. Arrow lets it hold any value there.
pub fn member(structs: &ArrayRef, position: usize) -> Result<ArrayRef> {
    match structs.as_struct().column(position) {
        member if structs.null_count() == 0 || member.data_type().is_null() => Ok(member.clone()),
        member => Ok(nullif(member, &is_null(structs)?)?),
    }
}

/// The items that `push` appends for each row, with their offsets and the rows that it declined.
pub fn gather<T>(
    rows: usize,
    mut push: impl FnMut(usize, &mut Vec<T>) -> Result<bool>,
) -> Result<(Vec<T>, OffsetBuffer<i32>, Option<NullBuffer>)> {
    let (mut items, mut offsets) = (Vec::new(), Vec::with_capacity(rows + 1));
    let mut nulls = NullBufferBuilder::new(rows);
    offsets.push(0);
    for row in 0..rows {
        let start = items.len();
        let valid = push(row, &mut items)?;
        if !valid {
            items.truncate(start);
        }
        nulls.append(valid);
        check_bytes(items.len() * size_of::<T>().max(1))?;
        offsets.push(items.len() as i32);
    }
    Ok((items, OffsetBuffer::new(offsets.into()), nulls.finish()))
}
