//! The limit on one batch of a column. A kernel whose result can be far larger than its arguments
//! checks it before it allocates.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType as Arrow;
use datafusion::logical_expr::ColumnarValue;

use crate::error::{Error, Result};

/// The longest array that Spark makes, which Arrow's offsets also reach.
pub const MAX_LENGTH: usize = i32::MAX as usize - 15;

#[inline]
pub fn check_bytes(bytes: usize) -> Result<()> {
    if bytes > MAX_LENGTH { Err(too_large()) } else { Ok(()) }
}

fn too_large() -> Error {
    Error::unsupported("a function's result of over 2 GB for one batch of rows")
}

/// Makes room for a size that the data chose.
#[inline]
pub fn reserve<T>(out: &mut Vec<T>, more: usize) -> Result<()> {
    check_bytes(out.len().saturating_add(more).saturating_mul(size_of::<T>()))?;
    out.try_reserve(more).map_err(|_| too_large())
}

/// Appends something that one row may repeat any number of times.
#[inline]
pub fn append(out: &mut Vec<u8>, bytes: impl AsRef<[u8]>) -> Result<()> {
    check_bytes(out.len() + bytes.as_ref().len())?;
    out.extend_from_slice(bytes.as_ref());
    Ok(())
}

pub fn append_repeated(out: &mut Vec<u8>, bytes: &[u8], times: usize) -> Result<()> {
    let (start, size) = (out.len(), bytes.len().saturating_mul(times));
    reserve(out, size)?;
    out.extend_from_slice(&bytes[..size.min(bytes.len())]);
    while out.len() - start < size {
        let written = out.len() - start;
        out.extend_from_within(start..start + written.min(size - written));
    }
    Ok(())
}

/// The bytes that a copy of some of an array's rows takes.
pub type Sizer<'a> = Box<dyn Fn(Range<usize>) -> usize + 'a>;

pub fn sizer(array: &dyn Array) -> Sizer<'_> {
    fn within<'a>(offsets: &'a [i32], items: Sizer<'a>) -> Sizer<'a> {
        Box::new(move |rows| {
            rows.len() * size_of::<i32>()
                + items(offsets[rows.start] as usize..offsets[rows.end] as usize)
        })
    }
    let fixed = |width: usize| Box::new(move |rows: Range<usize>| rows.len() * width);
    match array.data_type() {
        Arrow::Utf8 => within(array.as_string::<i32>().value_offsets(), fixed(1)),
        Arrow::Binary => within(array.as_binary::<i32>().value_offsets(), fixed(1)),
        Arrow::List(_) => {
            let lists = array.as_list::<i32>();
            within(lists.value_offsets(), sizer(lists.values()))
        }
        Arrow::Map(..) => within(array.as_map().value_offsets(), sizer(array.as_map().entries())),
        Arrow::Struct(_) => {
            let members: Vec<_> =
                array.as_struct().columns().iter().map(|member| sizer(member)).collect();
            Box::new(move |rows| members.iter().map(|member| member(rows.clone())).sum())
        }
        other => fixed(other.primitive_width().unwrap_or(1)),
    }
}

/// Checks copies of these rows, each given as a source and a position in it.
pub fn check_copies(
    sources: &[&dyn Array],
    copies: impl Iterator<Item = (usize, usize)>,
) -> Result<()> {
    if sources.iter().all(|source| source.data_type().is_primitive()) {
        return Ok(());
    }
    let sizers: Vec<_> = sources.iter().map(|source| sizer(*source)).collect();
    check_bytes(copies.map(|(source, at)| sizers[source](at..at + 1)).sum())
}

/// A column as it is, or a constant once for each row.
pub fn column_of(value: &ColumnarValue, rows: usize) -> Result<ArrayRef> {
    if let ColumnarValue::Scalar(constant) = value
        && rows > 1
    {
        check_bytes(sizer(&constant.to_array()?)(0..1).saturating_mul(rows))?;
    }
    Ok(value.to_array(rows)?)
}
