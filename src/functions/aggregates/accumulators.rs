//! The few accumulators that every aggregate function is made of.
//!
//! An accumulator reads one column, skips its nulls, and gives one column. Another can merge its
//! results, which is all that partial aggregation and spilling need.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType as Arrow;
use serde::{Deserialize, Serialize};

use super::bitmaps::Bitmap;
use super::chosen::Chosen;
use super::collected::Collected;
use super::distinct_sketch::DistinctSketch;
use super::moments::Moments;
use super::numbers;
use super::quantile_sketch::QuantileSketch;
use super::vectors::{VectorMean, VectorSum};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// A sketch is made from values, or merged from other sketches.
    DistinctSketch {
        bits: u8,
        merges: bool,
    },
    QuantileSketch {
        accuracy: u32,
        merges: bool,
    },
}

impl AccumulatorKind {
    /// The accumulator that combines this one's results.
    pub fn merging(self) -> Self {
        match self {
            Self::Count => Self::Counts,
            Self::Collect { distinct } => Self::Concat { distinct },
            Self::DistinctSketch { bits, .. } => Self::DistinctSketch { bits, merges: true },
            Self::QuantileSketch { accuracy, .. } => {
                Self::QuantileSketch { accuracy, merges: true }
            }
            other => other,
        }
    }

    /// Whether its result is sure to be the same for any order of rows, but for a float's rounding.
    pub fn ignores_order(self) -> bool {
        use AccumulatorKind::*;
        matches!(self, Count | Counts | Sum | WrappingSum | Min | Max | Moments | CoMoments)
            || matches!(self, BitAnd | BitOr | BitXor | DistinctSketch { .. })
    }

    pub fn accumulator(self, output: &Arrow) -> Result<Box<dyn Accumulator>> {
        if let Some(of_numbers) = numbers::accumulator(self, output) {
            return Ok(of_numbers);
        }
        Ok(match (self, output) {
            (Self::BitmapAnd, _) => boxed(Bitmap { intersects: true }),
            (Self::BitmapOr, _) => boxed(Bitmap { intersects: false }),
            (Self::VectorSum, _) => boxed(VectorSum),
            (Self::VectorMean, Arrow::Struct(fields)) => {
                boxed(VectorMean { fields: fields.clone() })
            }
            (Self::Collect { distinct }, _) => Box::new(Collected::new(output, distinct, false)?),
            (Self::Concat { distinct }, _) => Box::new(Collected::new(output, distinct, true)?),
            (Self::Moments | Self::CoMoments, _) => boxed(Moments { pairs: self != Self::Moments }),
            (Self::DistinctSketch { bits, merges }, _) => boxed(DistinctSketch { bits, merges }),
            (Self::QuantileSketch { accuracy, merges }, _) => {
                boxed(QuantileSketch::new(accuracy, merges))
            }
            _ => Box::new(Chosen::new(self, output)),
        })
    }
}

/// Visits the rows that are not null.
#[inline(always)]
pub(super) fn for_each_present(
    values: &ArrayRef,
    mut visit: impl FnMut(usize) -> Result<()>,
) -> Result<()> {
    let Some(nulls) = values.logical_nulls().filter(|nulls| nulls.null_count() > 0) else {
        for row in 0..values.len() {
            visit(row)?;
        }
        return Ok(());
    };
    for (word, mut present) in nulls.inner().bit_chunks().iter_padded().enumerate() {
        while present != 0 {
            visit(64 * word + present.trailing_zeros() as usize)?;
            present &= present - 1;
        }
    }
    Ok(())
}

pub trait Accumulator: Send {
    /// Adds each row to its group, of which there are `total` by now.
    fn update(&mut self, values: &ArrayRef, groups: &[u32], total: usize) -> Result<()>;

    /// The result of each of `total` groups. The accumulator is empty afterwards.
    fn finish(&mut self, total: usize) -> Result<ArrayRef>;

    fn bytes(&self) -> usize;
}

pub(super) trait Reduction: Send + 'static {
    type State: Clone + Default + Send;
    type Input;

    fn read(&self, values: &ArrayRef) -> Result<Self::Input>;

    /// Adds a row that is not null, and returns how many bytes the state grew by.
    fn add(&self, state: &mut Self::State, input: &Self::Input, row: usize) -> Result<usize>;

    /// Like [`Self::add`], for all those rows of an array.
    #[inline]
    fn add_all(&self, state: &mut Self::State, values: &ArrayRef) -> Result<usize> {
        // As a local, the state can stay in registers.
        let (input, mut own, mut grown) = (self.read(values)?, std::mem::take(state), 0);
        for_each_present(values, |row| {
            self.add(&mut own, &input, row).map(|bytes| grown += bytes)
        })?;
        *state = own;
        Ok(grown)
    }

    fn write(&self, states: Vec<Self::State>) -> Result<ArrayRef>;
}

struct Groups<R: Reduction> {
    reduction: R,
    states: Vec<R::State>,
    heap: usize,
}

pub(super) fn boxed(reduction: impl Reduction) -> Box<dyn Accumulator> {
    Box::new(Groups { reduction, states: Vec::new(), heap: 0 })
}

impl<R: Reduction> Accumulator for Groups<R> {
    fn update(&mut self, values: &ArrayRef, groups: &[u32], total: usize) -> Result<()> {
        self.states.resize_with(total, Default::default);
        let (reduction, mut grown) = (&self.reduction, 0);
        if let [only] = &mut self.states[..] {
            grown = reduction.add_all(only, values)?;
        } else {
            let (input, states) = (reduction.read(values)?, &mut self.states[..]);
            for_each_present(values, |row| {
                let state = &mut states[groups[row] as usize];
                reduction.add(state, &input, row).map(|bytes| grown += bytes)
            })?;
        }
        self.heap += grown;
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
}
