//! The values of a CASE's branches as one column.

use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, BooleanArray, make_array, new_null_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::datatypes::{ArrowNativeType, DataType as Arrow};
use datafusion::logical_expr::ColumnarValue;

use super::selection::Partial;
use crate::error::Result;
use crate::values::copy::interleave;
use crate::values::sizes::{check_bytes, sizer};

/// A branch's values, which are no constant null, and the rows that it took.
type Part = (Partial, BooleanBuffer);

/// Each row's value from the part that took it, or null.
pub(super) fn merged(parts: &[Part], data_type: &Arrow, rows: usize) -> Result<ArrayRef> {
    let values = match (data_type, data_type.primitive_width()) {
        (Arrow::Boolean, _) => {
            let flags = where_set(parts, rows, |it| Some(it.as_boolean().values().clone()))?;
            return Ok(Arc::new(BooleanArray::new(flags, nulls_of(parts, rows)?)));
        }
        (_, Some(4)) => numbers::<i32>(parts, rows)?,
        (_, Some(8)) => numbers::<i64>(parts, rows)?,
        (Arrow::Decimal128(..), _) => numbers::<i128>(parts, rows)?,
        _ => return interleaved(parts, data_type, rows),
    };
    let data = ArrayData::builder(data_type.clone()).len(rows).add_buffer(values);
    Ok(make_array(data.nulls(nulls_of(parts, rows)?).build()?))
}

/// Visits each row that a part took, with the place of its value.
#[inline(always)]
fn for_each_taken((part, taken): &Part, mut visit: impl FnMut(usize, usize)) {
    match (&part.values, &part.rows) {
        (ColumnarValue::Scalar(_), _) => taken.set_indices().for_each(|row| visit(row, 0)),
        (_, None) => taken.set_indices().for_each(|row| visit(row, row)),
        (_, Some(evaluated)) => {
            let placed = evaluated.set_indices().enumerate().filter(|(_, row)| taken.value(*row));
            placed.for_each(|(at, row)| visit(row, at));
        }
    }
}

/// The rows whose value has its bit set, given the bits of each part's values. `None` sets them all.
fn where_set(
    parts: &[Part],
    rows: usize,
    bits_of: fn(&ArrayRef) -> Option<BooleanBuffer>,
) -> Result<BooleanBuffer> {
    let mut all = BooleanBuffer::new_unset(rows);
    for (part, taken) in parts {
        match (&part.values, bits_of(&part.values.to_array(1)?)) {
            (ColumnarValue::Array(_), Some(bits)) => all = &all | &(taken & &part.spread(&bits)),
            (_, Some(bit)) if !bit.value(0) => {}
            _ => all = &all | taken,
        }
    }
    Ok(all)
}

fn nulls_of(parts: &[Part], rows: usize) -> Result<Option<NullBuffer>> {
    let valid = where_set(parts, rows, |it| Some(it.nulls()?.inner().clone()))?;
    Ok(Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0))
}

fn numbers<T: ArrowNativeType>(parts: &[Part], rows: usize) -> Result<Buffer> {
    let mut merged = vec![T::default(); rows];
    for part in parts {
        let data = part.0.values.to_array(1)?.to_data();
        let values = data.buffer::<T>(0);
        for_each_taken(part, |row, at| merged[row] = values[at]);
    }
    Ok(Buffer::from_vec(merged))
}

fn interleaved(parts: &[Part], data_type: &Arrow, rows: usize) -> Result<ArrayRef> {
    let (mut places, mut sources) = (vec![(parts.len(), 0); rows], Vec::new());
    let (mut untaken, mut bytes) = (rows, 0_usize);
    for (source, whole @ (part, taken)) in parts.iter().enumerate() {
        for_each_taken(whole, |row, at| places[row] = (source, at));
        let (values, count) = (part.values.to_array(1)?, taken.count_set_bits());
        let copies = if matches!(part.values, ColumnarValue::Scalar(_)) { count } else { 1 };
        if part.rows.is_some() || copies > 1 {
            bytes = bytes.saturating_add(sizer(&values)(0..values.len()).saturating_mul(copies));
        }
        untaken -= count;
        sources.push(values);
    }
    check_bytes(bytes)?;
    sources.extend((untaken > 0).then(|| new_null_array(data_type, 1)));
    interleave(&sources.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &places)
}
