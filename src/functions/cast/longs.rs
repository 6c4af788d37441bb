//! Integers, dates, timestamps and intervals as 64-bit integers, so that one kernel serves all.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{
    DataType as Arrow, Date32Type, Int8Type, Int16Type, Int32Type, Int64Type, IntervalYearMonthType,
};

use crate::error::Result;
use crate::functions::kernel::Args;
use crate::plan::DataType;

pub fn to_longs(array: &ArrayRef) -> Result<Int64Array> {
    Ok(match array.as_primitive_opt::<IntervalYearMonthType>() {
        Some(months) => months.unary(i64::from),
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

impl Args<'_> {
    pub fn longs(&self, index: usize) -> Result<Int64Array> {
        to_longs(&self.array(index)?)
    }

    /// The output of a function of the first argument alone.
    pub fn map_longs(&self, apply: impl Fn(i64) -> i64) -> Result<ArrayRef> {
        from_longs(self.longs(0)?.unary(apply), self.output)
    }

    /// The output of a function of the rows in which none of the `inputs` is null.
    pub fn long_rows(
        &self,
        inputs: &[&dyn Array],
        mut apply: impl FnMut(usize) -> Result<Option<i64>>,
    ) -> Result<ArrayRef> {
        let nulls = arrow::buffer::NullBuffer::union_many(inputs.iter().map(|input| input.nulls()));
        let mut values = arrow::array::Int64Builder::with_capacity(self.rows);
        for row in 0..self.rows {
            let present = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            values.append_option(if present { apply(row)? } else { None });
        }
        from_longs(values.finish(), self.output)
    }

    /// The output of a function of the first two arguments.
    pub fn long_pairs(&self, apply: impl Fn(i64, i64) -> Result<Option<i64>>) -> Result<ArrayRef> {
        let (left, right) = (self.longs(0)?, self.longs(1)?);
        self.long_rows(&[&left, &right], |row| apply(left.value(row), right.value(row)))
    }
}
