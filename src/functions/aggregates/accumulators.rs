//! The few accumulators that every aggregate function is made of.
//!
//! An accumulator reads one column, skips its nulls, and gives one column. Another can merge its
//! results, which is all that partial aggregation and spilling need.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, Int64Array, PrimitiveArray};
use arrow::datatypes::{
    DataType as Arrow, Date32Type, Decimal128Type, DurationMicrosecondType, Float64Type, Int32Type,
    Int64Type, IntervalYearMonthType, TimestampMicrosecondType,
};
use serde::{Deserialize, Serialize};

use super::bitmaps::Bitmap;
use super::moments::Moments;
use super::values::{Collect, Pick};
use super::vectors::{VectorMean, VectorSum};
use crate::error::{Class, Error, Result};
use crate::values::ansi::ansi_error;
use crate::values::sizes::check_bytes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AccumulatorKind {
    Count,
    /// Adds counts up. Unlike a sum, it is 0 for no rows.
    Counts,
    Sum,
    WrappingSum,
    Product,
    BitAnd,
    BitOr,
    BitXor,
    BitmapAnd,
    BitmapOr,
    VectorSum,
    VectorMean,
    Min,
    Max,
    /// These two compare structs by their first field, and the later row wins a tie.
    MinBy,
    MaxBy,
    First,
    Last,
    Collect {
        distinct: bool,
    },
    Concat {
        distinct: bool,
    },
    Moments,
    CoMoments,
}

impl AccumulatorKind {
    /// The accumulator that combines this one's results.
    pub fn merging(self) -> Self {
        match self {
            Self::Count => Self::Counts,
            Self::Collect { distinct } => Self::Concat { distinct },
            other => other,
        }
    }

    pub fn accumulator(self, output: &Arrow) -> Result<Box<dyn Accumulator>> {
        macro_rules! reduce {
            ($type:ty, $combine:expr) => {
                boxed(Reduce::<$type> { combine: $combine, output: output.clone() })
            };
        }
        macro_rules! extreme {
            ($type:ty) => {
                match self {
                    Self::Min => reduce!($type, |a, b| Some(a.min(b))),
                    _ => reduce!($type, |a, b| Some(a.max(b))),
                }
            };
        }
        Ok(match (self, output) {
            (Self::Count | Self::Counts, _) => boxed(Count { adds_values: self == Self::Counts }),
            (Self::Sum, Arrow::Int64) => reduce!(Int64Type, i64::checked_add),
            (Self::Sum, Arrow::Int32) => reduce!(Int32Type, i32::checked_add),
            (Self::Sum, Arrow::Duration(_)) => reduce!(DurationMicrosecondType, i64::checked_add),
            (Self::Sum, Arrow::Interval(_)) => reduce!(IntervalYearMonthType, i32::checked_add),
            (Self::Sum, Arrow::Decimal128(..)) => reduce!(Decimal128Type, add_decimals),
            (Self::Sum, _) => reduce!(Float64Type, |a, b| Some(a + b)),
            (Self::WrappingSum, _) => reduce!(Int64Type, |a, b| Some(a.wrapping_add(b))),
            (Self::Product, _) => reduce!(Float64Type, |a, b| Some(a * b)),
            (Self::BitAnd, _) => reduce!(Int64Type, |a, b| Some(a & b)),
            (Self::BitOr, _) => reduce!(Int64Type, |a, b| Some(a | b)),
            (Self::BitXor, _) => reduce!(Int64Type, |a, b| Some(a ^ b)),
            (Self::BitmapAnd, _) => boxed(Bitmap { intersects: true }),
            (Self::BitmapOr, _) => boxed(Bitmap { intersects: false }),
            (Self::VectorSum, _) => boxed(VectorSum),
            (Self::VectorMean, Arrow::Struct(fields)) => {
                boxed(VectorMean { fields: fields.clone() })
            }
            (Self::Min | Self::Max, Arrow::Int32) => extreme!(Int32Type),
            (Self::Min | Self::Max, Arrow::Int64) => extreme!(Int64Type),
            (Self::Min | Self::Max, Arrow::Date32) => extreme!(Date32Type),
            (Self::Min | Self::Max, Arrow::Timestamp(..)) => extreme!(TimestampMicrosecondType),
            (Self::Collect { distinct }, _) => boxed(Collect::new(output, distinct, false)?),
            (Self::Concat { distinct }, _) => boxed(Collect::new(output, distinct, true)?),
            (Self::Moments | Self::CoMoments, _) => boxed(Moments { pairs: self != Self::Moments }),
            _ => boxed(Pick::new(self, output)?),
        })
    }
}

/// A sum that leaves 128 bits stays out of every precision's range.
fn add_decimals(a: i128, b: i128) -> Option<i128> {
    Some(a.checked_add(b).filter(|_| a != i128::MAX && b != i128::MAX).unwrap_or(i128::MAX))
}

pub trait Accumulator: Send {
    /// Adds each row to its group, of which there are `total` by now.
    fn update(&mut self, values: &ArrayRef, groups: &[u32], total: usize) -> Result<()>;

    /// The result of each of `total` groups. The accumulator is empty afterwards.
    fn finish(&mut self, total: usize) -> Result<ArrayRef>;

    fn bytes(&self) -> usize;

    /// The result for each range of rows.
    fn over_frames(&self, values: &ArrayRef, frames: &[Range<usize>]) -> Result<ArrayRef>;
}

pub(super) trait Reduction: Send + 'static {
    type State: Clone + Default + Send;
    type Input;

    fn read(&self, values: &ArrayRef) -> Result<Self::Input>;

    /// Adds a row that is not null, and returns how many bytes the state grew by.
    fn add(&self, state: &mut Self::State, input: &Self::Input, row: usize) -> Result<usize>;

    fn write(&self, states: Vec<Self::State>) -> Result<ArrayRef>;

    /// Whether no further row can change the state.
    fn is_settled(&self, _: &Self::State) -> bool {
        false
    }
}

struct Groups<R: Reduction> {
    reduction: R,
    states: Vec<R::State>,
    heap: usize,
}

fn boxed(reduction: impl Reduction) -> Box<dyn Accumulator> {
    Box::new(Groups { reduction, states: Vec::new(), heap: 0 })
}

impl<R: Reduction> Accumulator for Groups<R> {
    fn update(&mut self, values: &ArrayRef, groups: &[u32], total: usize) -> Result<()> {
        self.states.resize_with(total, Default::default);
        let (input, nulls) = (self.reduction.read(values)?, values.logical_nulls());
        for (row, group) in groups.iter().enumerate() {
            if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                self.heap += self.reduction.add(&mut self.states[*group as usize], &input, row)?;
            }
        }
        Ok(())
    }

    fn finish(&mut self, total: usize) -> Result<ArrayRef> {
        self.states.resize_with(total, Default::default);
        self.heap = 0;
        self.reduction.write(std::mem::take(&mut self.states))
    }

    fn bytes(&self) -> usize {
        self.heap + self.states.capacity() * size_of::<R::State>()
    }

    fn over_frames(&self, values: &ArrayRef, frames: &[Range<usize>]) -> Result<ArrayRef> {
        let (input, nulls) = (self.reduction.read(values)?, values.logical_nulls());
        let (mut state, mut covered) = (R::State::default(), 0..0);
        let (mut states, mut held, mut total) = (Vec::with_capacity(frames.len()), 0, 0);
        for frame in frames {
            // A frame that only grows carries on from the one before.
            if frame.start != covered.start || frame.end < covered.end {
                (state, covered, held) = (R::State::default(), frame.start..frame.start, 0);
            }
            for row in covered.end..frame.end {
                if self.reduction.is_settled(&state) {
                    break;
                }
                if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                    held += self.reduction.add(&mut state, &input, row)?;
                }
            }
            covered.end = frame.end;
            // A list counts double for its room to grow, which a copy lacks.
            total += held / 2;
            check_bytes(total)?;
            states.push(state.clone());
        }
        self.reduction.write(states)
    }
}

struct Count {
    adds_values: bool,
}

impl Reduction for Count {
    type State = i64;
    type Input = Option<Int64Array>;

    fn read(&self, values: &ArrayRef) -> Result<Self::Input> {
        Ok(self.adds_values.then(|| values.as_primitive().clone()))
    }

    fn add(&self, count: &mut i64, input: &Self::Input, row: usize) -> Result<usize> {
        *count += input.as_ref().map_or(1, |counts| counts.value(row));
        Ok(0)
    }

    fn write(&self, counts: Vec<i64>) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from(counts)))
    }
}

struct Reduce<T: ArrowPrimitiveType> {
    /// `None` is an overflow.
    combine: fn(T::Native, T::Native) -> Option<T::Native>,
    output: Arrow,
}

impl<T: ArrowPrimitiveType> Reduction for Reduce<T> {
    type State = Option<T::Native>;
    type Input = PrimitiveArray<T>;

    fn read(&self, values: &ArrayRef) -> Result<Self::Input> {
        let values = values.as_primitive_opt().cloned();
        values.ok_or_else(|| Error::unsupported(format!("this aggregate of {}", self.output)))
    }

    fn add(&self, state: &mut Self::State, input: &Self::Input, row: usize) -> Result<usize> {
        let overflow =
            || ansi_error(Class::Arithmetic, "ARITHMETIC_OVERFLOW", "A sum overflowed.", "try_sum");
        *state = Some(match *state {
            Some(so_far) => (self.combine)(so_far, input.value(row)).ok_or_else(overflow)?,
            None => input.value(row),
        });
        Ok(0)
    }

    fn write(&self, states: Vec<Self::State>) -> Result<ArrayRef> {
        Ok(Arc::new(PrimitiveArray::<T>::from_iter(states).with_data_type(self.output.clone())))
    }
}
