//! Rows in the binary form of `COPY`, which spares the server the parsing. It takes values only in
//! their columns' own types, and so serves a table that was made for them.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{
    ArrowPrimitiveType, Date32Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, TimestampMicrosecondType,
};
use bytes::BufMut;

use super::decode::EPOCH_DAYS;
use crate::connectors::jdbc::write::Slot;
use crate::plan::DataType;
use crate::values::time::MICROS_PER_DAY;

/// A signature, no flags and no extension.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const NULL: i32 = -1;
const END: i16 = -1;

/// Appends the length and the bytes of a row that is not null.
type Cell<'a> = Box<dyn Fn(&mut Vec<u8>, usize) + 'a>;

/// `None` if a column is of another type than its values, or of one that is left to the text form.
pub fn encode(slots: &[Slot], batch: &RecordBatch) -> Option<Vec<u8>> {
    let columns = batch.columns().iter().zip(slots).map(|(array, slot)| {
        let cell = cell(array, &slot.data_type).filter(|_| slot.column.is_none())?;
        Some((array.nulls(), cell))
    });
    let columns = columns.collect::<Option<Vec<_>>>()?;
    let (width, mut out) = (i16::try_from(columns.len()).ok()?, HEADER.to_vec());
    for row in 0..batch.num_rows() {
        out.put_i16(width);
        for (nulls, cell) in &columns {
            match nulls.is_some_and(|nulls| nulls.is_null(row)) {
                true => out.put_i32(NULL),
                false => cell(&mut out, row),
            }
        }
    }
    out.put_i16(END);
    Some(out)
}

/// The least and the greatest number mean infinity. A time that far off stops short of them, and
/// the server refuses it.
fn cell<'a>(array: &'a ArrayRef, of: &DataType) -> Option<Cell<'a>> {
    Some(match of {
        DataType::Boolean => {
            let flags = array.as_boolean();
            Box::new(|out, row| push(out, &[flags.value(row).into()]))
        }
        DataType::Byte => fixed::<Int8Type, 2>(array, |number| i16::from(number).to_be_bytes()),
        DataType::Short => fixed::<Int16Type, 2>(array, i16::to_be_bytes),
        DataType::Integer => fixed::<Int32Type, 4>(array, i32::to_be_bytes),
        DataType::Long => fixed::<Int64Type, 8>(array, i64::to_be_bytes),
        DataType::Float => fixed::<Float32Type, 4>(array, f32::to_be_bytes),
        DataType::Double => fixed::<Float64Type, 8>(array, f64::to_be_bytes),
        DataType::Date => fixed::<Date32Type, 4>(array, |days| {
            days.saturating_sub(EPOCH_DAYS).max(i32::MIN + 1).to_be_bytes()
        }),
        DataType::Timestamp | DataType::TimestampNtz => {
            fixed::<TimestampMicrosecondType, 8>(array, |micros| {
                let epoch = i64::from(EPOCH_DAYS) * MICROS_PER_DAY;
                micros.saturating_sub(epoch).max(i64::MIN + 1).to_be_bytes()
            })
        }
        DataType::String => {
            let texts = array.as_string::<i32>();
            Box::new(|out, row| push(out, texts.value(row).as_bytes()))
        }
        DataType::Binary => {
            let values = array.as_binary::<i32>();
            Box::new(|out, row| push(out, values.value(row)))
        }
        _ => return None,
    })
}

fn fixed<'a, T: ArrowPrimitiveType, const BYTES: usize>(
    array: &'a ArrayRef,
    to_bytes: impl Fn(T::Native) -> [u8; BYTES] + 'a,
) -> Cell<'a> {
    let values = array.as_primitive::<T>().values();
    Box::new(move |out, row| push(out, &to_bytes(values[row])))
}

#[inline]
fn push(out: &mut Vec<u8>, bytes: &[u8]) {
    out.put_i32(bytes.len() as i32);
    out.extend_from_slice(bytes);
}
