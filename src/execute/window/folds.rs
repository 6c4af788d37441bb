//! The aggregates of floats, whose last digits depend on the order of their operations. Spark adds
//! a frame's rows from first to last, and so do these.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array};
use arrow::datatypes::{DataType as Arrow, Float64Type};

use super::frames::{Frame, without_repeats};
use super::results::{Evaluator, Results};
use super::segment::Column;
use crate::error::Result;
use crate::execute::batches::BATCH_ROWS;
use crate::functions::aggregates::{AccumulatorKind, moments};

pub(super) trait Fold: Send {
    /// A frame that starts where the one before did goes on from its state, and others start
    /// afresh. The values, of which the first is `first_row`, are all that this leaves to add.
    fn over(&mut self, values: &ArrayRef, first_row: usize, frames: &[Frame]) -> Result<ArrayRef>;
}

pub(super) fn fold(kind: AccumulatorKind, output: &Arrow) -> Option<Box<dyn Fold>> {
    fn boxed<S: Copy + Default + Send + 'static>(
        add: impl Fn(S, &[f64], usize) -> S + Send + 'static,
        write: fn(Vec<S>) -> Result<ArrayRef>,
    ) -> Option<Box<dyn Fold>> {
        Some(Box::new(InOrder { add, write, state: S::default(), covered: 0..0 }))
    }
    fn doubles(results: Vec<Option<f64>>) -> Result<ArrayRef> {
        Ok(Arc::new(Float64Array::from(results)))
    }
    match (kind, output) {
        (AccumulatorKind::Sum, Arrow::Float64) => {
            boxed(|sum: Option<f64>, all, at| Some(sum.unwrap_or(0.0) + all[at]), doubles)
        }
        (AccumulatorKind::Product, _) => {
            boxed(|product: Option<f64>, all, at| Some(product.unwrap_or(1.0) * all[at]), doubles)
        }
        (AccumulatorKind::Moments, _) => {
            boxed(|state, all, at| moments::add_number(state, all[at]), moments::write)
        }
        (AccumulatorKind::CoMoments, _) => {
            boxed(|state, all, at| moments::add_pair(state, all[at], all[at + 1]), moments::write)
        }
        _ => None,
    }
}

struct InOrder<S, A> {
    /// Gets all the numbers, and the place of the row's first.
    add: A,
    write: fn(Vec<S>) -> Result<ArrayRef>,
    state: S,
    covered: Frame,
}

impl<S: Copy + Default + Send, A: Fn(S, &[f64], usize) -> S + Send> Fold for InOrder<S, A> {
    fn over(&mut self, values: &ArrayRef, first_row: usize, frames: &[Frame]) -> Result<ArrayRef> {
        let (pairs, nulls) = (values.as_list_opt::<i32>(), values.nulls());
        let numbers = pairs.map_or(values, |pairs| pairs.values()).as_primitive::<Float64Type>();
        let (numbers, offsets) = (&numbers.values()[..], pairs.map(|pairs| pairs.value_offsets()));
        let mut states = Vec::with_capacity(frames.len());
        for frame in frames {
            let (mut state, from) = match frame.start == self.covered.start {
                true => (self.state, self.covered.end),
                false => (S::default(), frame.start),
            };
            for row in from - first_row..frame.end - first_row {
                if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
                    state = (self.add)(state, numbers, offsets.map_or(row, |at| at[row] as usize));
                }
            }
            (self.state, self.covered) = (state, frame.clone());
            states.push(state);
        }
        (self.write)(states)
    }
}

/// For frames that start with their partition, and so only grow.
pub(super) struct Running {
    pub values: Column,
    pub fold: Box<dyn Fold>,
    pub covered: Frame,
}

impl Running {
    fn advance(&mut self, frames: &[Frame]) -> Result<ArrayRef> {
        let (from, last) = (self.covered.end, &frames[frames.len() - 1]);
        self.covered = last.clone();
        self.fold.over(&self.values.read(from..last.end)?, from, frames)
    }
}

impl Evaluator for Running {
    fn evaluate(&mut self, frames: &[Frame]) -> Result<Results> {
        let first = frames[0].clone();
        if first.start != self.covered.start {
            self.covered = first.start..first.start;
        }
        // A frame may grow by any number of rows at once, which are then added piece by piece.
        while first.end - self.covered.end > BATCH_ROWS {
            let longer = first.start..self.covered.end + BATCH_ROWS;
            self.advance(&[longer])?;
        }
        let near = frames.partition_point(|frame| frame.end <= first.end + BATCH_ROWS);
        let (distinct, numbers) = without_repeats(&frames[..near]);
        Ok(Results::repeated(self.advance(&distinct)?, numbers))
    }
}
