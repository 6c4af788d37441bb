//! Reading the parts of nested arrays, and building arrays whose rows vary in length.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, ListArray, NullBufferBuilder, StringArray, UInt32Array,
};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::compute::{is_null, nullif, take};
use arrow::datatypes::{ArrowNativeType, DataType as Arrow};

use super::sizes::check_bytes;
use crate::error::{Error, Result};

/// Where the elements of one array, or the entries of one map, lie among those of the batch.
pub type Span = Range<usize>;

#[inline]
pub fn span(offsets: &[i32], place: usize) -> Span {
    offsets[place] as usize..offsets[place + 1] as usize
}

/// The offsets and the bytes of text or of binary values.
pub fn byte_parts(array: &dyn Array) -> (&[i32], &[u8]) {
    match array.as_string_opt::<i32>() {
        Some(texts) => (texts.value_offsets(), texts.value_data()),
        None => (array.as_binary::<i32>().value_offsets(), array.as_binary::<i32>().value_data()),
    }
}

/// The same lists over just their own items. A slice keeps all those of the array that it was cut
/// from, which a kernel over the items would go through again for every slice.
pub fn with_own_items(lists: &ListArray) -> ListArray {
    let (element, offsets, items, nulls) = lists.clone().into_parts();
    let own = offsets[0] as usize..offsets[lists.len()] as usize;
    let offsets = OffsetBuffer::from_lengths(offsets.lengths());
    ListArray::new(element, offsets, items.slice(own.start, own.len()), nulls)
}

/// A slice or a null row can hide elements, which must not fail a conversion.
pub fn without_hidden_values(array: &ArrayRef) -> Result<ArrayRef> {
    let rows = UInt32Array::new((0..array.len() as u32).collect(), array.nulls().cloned());
    Ok(take(array, &rows, None)?)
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

/// Whether a type's values are integers of up to 64 bits, in their own order: integers, dates,
/// times, intervals and short decimals.
fn is_stored_as_long(data_type: &Arrow) -> bool {
    match data_type {
        Arrow::Decimal128(digits, _) => *digits <= 18,
        Arrow::Decimal32(..) | Arrow::Decimal64(..) => true,
        other => {
            (other.is_signed_integer() || other.is_temporal())
                && other.primitive_width().is_some_and(|bytes| bytes <= 8)
        }
    }
}

/// The integers that such a type's values are stored as. A null has any value.
pub fn stored_longs(array: &dyn Array) -> Option<ScalarBuffer<i64>> {
    fn stored<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
        let data = array.to_data();
        ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
    }
    let width =
        array.data_type().primitive_width().filter(|_| is_stored_as_long(array.data_type()));
    Some(match width? {
        1 => stored::<i8>(array).iter().map(|value| i64::from(*value)).collect(),
        2 => stored::<i16>(array).iter().map(|value| i64::from(*value)).collect(),
        4 => stored::<i32>(array).iter().map(|value| i64::from(*value)).collect(),
        8 => stored(array),
        _ => stored::<i128>(array).iter().map(|value| *value as i64).collect(),
    })
}

/// What `compute` gives for each row that is `present`, and the rows that are left without a value.
#[inline]
pub fn each_row<T: Clone + Default>(
    rows: usize,
    present: Option<&NullBuffer>,
    mut compute: impl FnMut(usize) -> Result<Option<T>>,
) -> Result<(Vec<T>, Option<NullBuffer>)> {
    let present = present.map_or_else(|| BooleanBuffer::new_set(rows), |it| it.inner().clone());
    let mut words: Vec<u64> = present.bit_chunks().iter_padded().collect();
    let mut values = vec![T::default(); rows];
    for ((word, values), first) in
        words.iter_mut().zip(values.chunks_mut(64)).zip((0..).step_by(64))
    {
        let mut left = *word;
        while left != 0 {
            let bit = left.trailing_zeros() as usize;
            left &= left - 1;
            match compute(first + bit)? {
                Some(value) => values[bit] = value,
                None => *word ^= 1 << bit,
            }
        }
    }
    let nulls = NullBuffer::new(BooleanBuffer::new(Buffer::from_vec(words), 0, rows));
    Ok((values, Some(nulls).filter(|nulls| nulls.null_count() > 0)))
}

/// The items that `push` appends for each row, with their offsets and the rows that it declined.
pub fn gather<T>(
    rows: usize,
    mut push: impl FnMut(usize, &mut Vec<T>) -> Result<bool>,
) -> Result<(Vec<T>, OffsetBuffer<i32>, Option<NullBuffer>)> {
    /// After so many rows, room is made for the rest, which spares copying them as they grow.
    const FIRST_ROWS: usize = 64;
    const MOST_GUESSED: usize = 1 << 20;
    let (mut items, mut offsets) = (Vec::new(), Vec::with_capacity(rows + 1));
    let mut nulls = NullBufferBuilder::new(rows);
    offsets.push(0);
    for row in 0..rows {
        let start = items.len();
        if row == FIRST_ROWS {
            items.reserve((start * rows / (FIRST_ROWS - FIRST_ROWS / 8)).min(MOST_GUESSED));
        }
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

/// Text from its parts. It checks what `StringArray::try_new` does, but several times as fast where
/// not all is ASCII.
pub fn checked_texts(
    offsets: OffsetBuffer<i32>,
    bytes: impl Into<Buffer>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let bytes: Buffer = bytes.into();
    let is_cut_well = |text: &str| offsets.iter().all(|at| text.is_char_boundary(*at as usize));
    let has_all_rows = nulls.as_ref().is_none_or(|nulls| nulls.len() + 1 == offsets.len());
    let is_ascii = bytes.is_ascii() && offsets[offsets.len() - 1] as usize <= bytes.len();
    if !has_all_rows || !(is_ascii || simdutf8::basic::from_utf8(&bytes).is_ok_and(is_cut_well)) {
        return Err(Error::internal("a function's result is not text"));
    }
    // SAFETY: the bytes are UTF-8, each offset is at a character or their end, and the nulls fit.
    Ok(Arc::new(unsafe { StringArray::new_unchecked(offsets, bytes, nulls) }))
}
