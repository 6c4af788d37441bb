//! The accumulators whose state is one number: counts, sums, products, bits and extremes.

use std::marker::PhantomData;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, BooleanArray, Int64Array, PrimitiveArray,
};
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{
    DataType as Arrow, Date32Type, Decimal128Type, DurationMicrosecondType, Float32Type,
    Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, IntervalYearMonthType,
    TimestampMicrosecondType,
};

use super::accumulators::{Accumulator, AccumulatorKind, Reduction, boxed};
use crate::error::{Class, Error, Result};
use crate::values::ansi::ansi_error;

/// A sum of this precision is of values that fit 64 bits, and no number of those fills 128.
const SAFE_SUM_PRECISION: u8 = 28;

/// `None` for the other kinds, and for the extremes of other types.
pub(super) fn accumulator(kind: AccumulatorKind, output: &Arrow) -> Option<Box<dyn Accumulator>> {
    use AccumulatorKind::*;
    Some(match (kind, output) {
        (Count, _) => boxed(RowCount),
        (Counts, _) => boxed(CountSum),
        (Sum, Arrow::Int64) => reduce::<Int64Type>(output, i64::checked_add),
        (Sum, Arrow::Int32) => reduce::<Int32Type>(output, i32::checked_add),
        (Sum, Arrow::Duration(_)) => reduce::<DurationMicrosecondType>(output, i64::checked_add),
        (Sum, Arrow::Interval(_)) => reduce::<IntervalYearMonthType>(output, i32::checked_add),
        (Sum, Arrow::Decimal128(..=SAFE_SUM_PRECISION, _)) => {
            reduce::<Decimal128Type>(output, |a, b| Some(a.wrapping_add(b)))
        }
        (Sum, Arrow::Decimal128(..)) => reduce::<Decimal128Type>(output, add_decimals),
        (Sum, _) => reduce::<Float64Type>(output, |a, b| Some(a + b)),
        (WrappingSum, _) => reduce::<Int64Type>(output, |a, b| Some(a.wrapping_add(b))),
        (Product, _) => reduce::<Float64Type>(output, |a, b| Some(a * b)),
        (BitAnd, _) => reduce::<Int64Type>(output, |a, b| Some(a & b)),
        (BitOr, _) => reduce::<Int64Type>(output, |a, b| Some(a | b)),
        (BitXor, _) => reduce::<Int64Type>(output, |a, b| Some(a ^ b)),
        (Min | Max, _) => match output {
            Arrow::Boolean => boxed(BooleanExtreme { wanted: kind == Max }),
            Arrow::Int8 => extreme::<Int8Type>(kind, output),
            Arrow::Int16 => extreme::<Int16Type>(kind, output),
            Arrow::Int32 => extreme::<Int32Type>(kind, output),
            Arrow::Int64 => extreme::<Int64Type>(kind, output),
            Arrow::Float32 => extreme::<Float32Type>(kind, output),
            Arrow::Float64 => extreme::<Float64Type>(kind, output),
            Arrow::Decimal128(..) => extreme::<Decimal128Type>(kind, output),
            Arrow::Date32 => extreme::<Date32Type>(kind, output),
            Arrow::Timestamp(..) => extreme::<TimestampMicrosecondType>(kind, output),
            Arrow::Duration(_) => extreme::<DurationMicrosecondType>(kind, output),
            _ => return None,
        },
        _ => return None,
    })
}

/// A sum that leaves 128 bits stays out of every precision's range.
#[inline]
fn add_decimals(a: i128, b: i128) -> Option<i128> {
    Some(a.checked_add(b).filter(|_| a != i128::MAX && b != i128::MAX).unwrap_or(i128::MAX))
}

/// Of equal values, such as the two zeros, the first stays. NaN is above every number.
fn extreme<T: ArrowPrimitiveType>(kind: AccumulatorKind, output: &Arrow) -> Box<dyn Accumulator> {
    let is_nan = |value: T::Native| value.partial_cmp(&value).is_none();
    let is_less = move |a: T::Native, b: T::Native| a < b || (is_nan(b) && !is_nan(a));
    match kind {
        AccumulatorKind::Min => {
            reduce::<T>(output, move |a, b| Some(if is_less(b, a) { b } else { a }))
        }
        _ => reduce::<T>(output, move |a, b| Some(if is_less(a, b) { b } else { a })),
    }
}

/// `combine` gives `None` for an overflow.
fn reduce<T: ArrowPrimitiveType>(
    output: &Arrow,
    combine: impl Fn(T::Native, T::Native) -> Option<T::Native> + Send + 'static,
) -> Box<dyn Accumulator> {
    boxed(Reduce::<T, _> { combine, output: output.clone(), values: PhantomData })
}

struct Reduce<T: ArrowPrimitiveType, F> {
    combine: F,
    output: Arrow,
    values: PhantomData<fn(T)>,
}

impl<T, F> Reduction for Reduce<T, F>
where
    T: ArrowPrimitiveType,
    F: Fn(T::Native, T::Native) -> Option<T::Native> + Send + 'static,
{
    type State = Option<T::Native>;
    type Input = ScalarBuffer<T::Native>;

    fn read(&self, values: &ArrayRef) -> Result<Self::Input> {
        let numbers = values.as_primitive_opt::<T>().map(|numbers| numbers.values().clone());
        numbers.ok_or_else(|| Error::unsupported(format!("this aggregate of {}", self.output)))
    }

    #[inline]
    fn add(&self, state: &mut Self::State, input: &Self::Input, row: usize) -> Result<usize> {
        match state {
            Some(so_far) => *so_far = (self.combine)(*so_far, input[row]).ok_or_else(overflow)?,
            None => *state = Some(input[row]),
        }
        Ok(0)
    }

    fn write(&self, states: Vec<Self::State>) -> Result<ArrayRef> {
        let values = states.iter().map(|state| state.unwrap_or_default()).collect();
        let present = BooleanBuffer::collect_bool(states.len(), |group| states[group].is_some());
        let nulls = Some(NullBuffer::new(present)).filter(|nulls| nulls.null_count() > 0);
        Ok(Arc::new(PrimitiveArray::<T>::new(values, nulls).with_data_type(self.output.clone())))
    }
}

#[cold]
fn overflow() -> Error {
    ansi_error(Class::Arithmetic, "ARITHMETIC_OVERFLOW", "A sum overflowed.", "try_sum")
}

struct RowCount;

impl Reduction for RowCount {
    type State = i64;
    type Input = ();

    fn read(&self, _: &ArrayRef) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn add(&self, count: &mut i64, _: &(), _: usize) -> Result<usize> {
        *count += 1;
        Ok(0)
    }

    fn add_all(&self, count: &mut i64, values: &ArrayRef) -> Result<usize> {
        *count += (values.len() - values.logical_null_count()) as i64;
        Ok(0)
    }

    fn write(&self, counts: Vec<i64>) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from(counts)))
    }
}

struct CountSum;

impl Reduction for CountSum {
    type State = i64;
    type Input = ScalarBuffer<i64>;

    fn read(&self, values: &ArrayRef) -> Result<Self::Input> {
        Ok(values.as_primitive::<Int64Type>().values().clone())
    }

    #[inline]
    fn add(&self, count: &mut i64, counts: &Self::Input, row: usize) -> Result<usize> {
        *count += counts[row];
        Ok(0)
    }

    fn write(&self, counts: Vec<i64>) -> Result<ArrayRef> {
        RowCount.write(counts)
    }
}

struct BooleanExtreme {
    /// The value that stays once a row has it.
    wanted: bool,
}

impl Reduction for BooleanExtreme {
    type State = Option<bool>;
    type Input = BooleanBuffer;

    fn read(&self, values: &ArrayRef) -> Result<BooleanBuffer> {
        Ok(values.as_boolean().values().clone())
    }

    #[inline]
    fn add(&self, state: &mut Option<bool>, flags: &BooleanBuffer, row: usize) -> Result<usize> {
        if *state != Some(self.wanted) {
            *state = Some(flags.value(row));
        }
        Ok(0)
    }

    fn write(&self, states: Vec<Option<bool>>) -> Result<ArrayRef> {
        Ok(Arc::new(BooleanArray::from(states)))
    }
}
