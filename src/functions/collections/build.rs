//! Arrays assembled from the elements of others. A kernel only chooses positions, so it works on
//! elements of any type.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, UInt32Array, new_null_array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::DataType as Arrow;

use crate::error::{Class, Error, Result};
use crate::functions::kernel::rows::{Read, Rows};
use crate::plan::DataType;
use crate::values::arrays::{Span, each_row, gather};
use crate::values::copy::{interleave, take};
use crate::values::sizes::{MAX_LENGTH, check_copies, reserve};

/// Which source an element comes from, and its position there. The source after the last is null.
pub type Pick = (usize, usize);

/// The elements of all of an argument's arrays.
pub fn elements(rows: &Rows, index: usize) -> &ArrayRef {
    rows.array(index).as_list::<i32>().values()
}

pub fn from(source: usize, span: Span) -> impl DoubleEndedIterator<Item = Pick> {
    span.map(move |at| (source, at))
}

pub fn picked(sources: &[&ArrayRef], data_type: &Arrow, picks: &[Pick]) -> Result<ArrayRef> {
    let null = new_null_array(data_type, 1);
    let sources: Vec<_> = sources.iter().copied().chain([&null]).map(AsRef::as_ref).collect();
    check_copies(&sources, picks.iter().copied())?;
    interleave(&sources, picks)
}

pub fn list_of(
    output: &DataType,
    offsets: OffsetBuffer<i32>,
    values: impl FnOnce(&Arrow) -> Result<ArrayRef>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let Arrow::List(element) = output.to_arrow() else {
        return Err(Error::internal("an array of another type"));
    };
    let values = values(element.data_type())?;
    Ok(Arc::new(ListArray::try_new(element, offsets, values, nulls)?))
}

/// An array for each row number, or null where `push` gives false.
pub fn numbered_lists(
    rows: &Rows,
    sources: &[&ArrayRef],
    push: impl FnMut(usize, &mut Vec<Pick>) -> Result<bool>,
) -> Result<ArrayRef> {
    let (picks, offsets, nulls) = gather(rows.count, push)?;
    list_of(&rows.output, offsets, |element| picked(sources, element, &picks), nulls)
}

pub fn lists<'a, T: Read<'a>>(
    rows: &'a Rows,
    sources: &[&ArrayRef],
    mut push: impl FnMut(T, &mut Vec<Pick>) -> Result<()>,
) -> Result<ArrayRef> {
    let read = T::reader(&rows.operands);
    numbered_lists(rows, sources, |row, out| {
        read(row).map_or(Ok(false), |values| push(values, out).map(|()| true))
    })
}

/// One of `values` for each row, or null.
pub fn chosen<'a, T: Read<'a>>(
    rows: &'a Rows,
    values: &ArrayRef,
    mut choose: impl FnMut(T) -> Result<Option<usize>>,
) -> Result<ArrayRef> {
    let read = T::reader(&rows.operands);
    let position = |row| Ok(read(row).map_or(Ok(None), &mut choose)?.map(|at| at as u32));
    let (positions, nulls) = each_row(rows.count, None, position)?;
    let positions = UInt32Array::new(positions.into(), nulls);
    check_copies(&[values], positions.iter().flatten().map(|at| (0, at as usize)))?;
    Ok(match positions.null_count() == rows.count {
        true => new_null_array(values.data_type(), rows.count),
        false => take(values, &positions)?,
    })
}

/// Makes room for an array whose length an argument chose.
pub fn reserve_elements<T>(out: &mut Vec<T>, length: usize) -> Result<()> {
    check_elements(length)?;
    reserve(out, length)
}

pub fn check_elements(length: usize) -> Result<()> {
    if length > MAX_LENGTH {
        let message = format!("An array holds at most {MAX_LENGTH} elements, not {length}.");
        return Err(Class::Runtime.error("COLLECTION_SIZE_LIMIT_EXCEEDED.PARAMETER", message));
    }
    Ok(())
}
