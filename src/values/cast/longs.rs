//! Integers, dates, timestamps and intervals as 64-bit integers, so that one kernel serves all.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{
    DataType as Arrow, Date32Type, Int8Type, Int16Type, Int32Type, Int64Type, IntervalYearMonthType,
};

use crate::error::Result;
use crate::plan::DataType;
use crate::values::arrays::stored_longs;

pub fn to_longs(array: &ArrayRef) -> Result<Int64Array> {
    Ok(match stored_longs(array).filter(|_| !array.data_type().is_decimal()) {
        Some(longs) => Int64Array::new(longs, array.nulls().cloned()),
        None => cast(array, &Arrow::Int64)?.as_primitive::<Int64Type>().clone(),
    })
}

/// A value too large for the type wraps.
pub fn from_longs(values: Int64Array, to: &DataType) -> Result<ArrayRef> {
    Ok(match to {
        DataType::Byte => Arc::new(values.unary::<_, Int8Type>(|value| value as i8)),
        DataType::Short => Arc::new(values.unary::<_, Int16Type>(|value| value as i16)),
        DataType::Integer => Arc::new(values.unary::<_, Int32Type>(|value| value as i32)),
        DataType::Date => Arc::new(values.unary::<_, Date32Type>(|value| value as i32)),
        DataType::YearMonth(..) => {
            Arc::new(values.unary::<_, IntervalYearMonthType>(|value| value as i32))
        }
        _ => cast(&values, &to.to_arrow())?,
    })
}
