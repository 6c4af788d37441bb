//! An aggregate for each of many frames over one array, without reading each frame's rows anew.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, PrimitiveArray, UInt32Array, make_comparator,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{SortOptions, interleave, take};
use arrow::datatypes::{DataType as Arrow, Decimal128Type, Int64Type};

use super::folds::fold;
use super::frames::{Frame, counted_from, span_of};
use super::results::{joined, take_or_null};
use crate::error::Result;
use crate::functions::aggregates::{Accumulator, AccumulatorKind};
use crate::functions::ordering::comparable;

/// A frame of up to this many floats is added from first to last, for Spark's very digits.
pub(super) const NARROW_ROWS: usize = 256;
/// How many nodes of a segment tree make one of the next level.
const FAN_OUT: usize = 8;

#[derive(Clone)]
pub(super) struct Aggregate {
    pub kind: AccumulatorKind,
    pub output: Arrow,
}

impl Aggregate {
    pub fn accumulator(&self) -> Result<Box<dyn Accumulator>> {
        self.kind.accumulator(&self.output)
    }

    /// The aggregate that combines this one's results.
    pub fn merging(&self) -> Self {
        Self { kind: self.kind.merging(), output: self.output.clone() }
    }

    pub fn over(&self, values: &ArrayRef, frames: &[Frame]) -> Result<ArrayRef> {
        use AccumulatorKind::*;
        let sums = match (self.kind, &self.output) {
            (Min | Max, _) => return self.extremes(values, values, frames),
            (MinBy | MaxBy, _) => {
                return self.extremes(values, values.as_struct().column(0), frames);
            }
            (Sum, Arrow::Int64) => {
                self.sums::<Int64Type>(values, frames, |sum| sum.try_into().ok())
            }
            (WrappingSum, _) => self.sums::<Int64Type>(values, frames, |sum| Some(sum as i64)),
            (Sum, Arrow::Decimal128(..)) => self.sums::<Decimal128Type>(values, frames, Some),
            _ => None,
        };
        sums.map_or_else(|| self.by_width(values, frames), Ok)
    }

    /// Differences of running totals. An overflow gives nothing, and is left to the accumulator.
    fn sums<T: ArrowPrimitiveType<Native: Into<i128>>>(
        &self,
        values: &ArrayRef,
        frames: &[Frame],
        narrow: impl Fn(i128) -> Option<T::Native>,
    ) -> Option<ArrayRef> {
        let values = values.as_primitive_opt::<T>()?;
        let (mut totals, mut total, mut count) = (Vec::with_capacity(values.len() + 1), 0i128, 0);
        let mut counts = Vec::with_capacity(values.len() + 1);
        totals.push(total);
        counts.push(count);
        for value in values {
            total = total.checked_add(value.map_or(0, Into::into))?;
            count += u32::from(value.is_some());
            totals.push(total);
            counts.push(count);
        }
        let mut sums = Vec::with_capacity(frames.len());
        for frame in frames {
            sums.push(narrow(totals[frame.end].checked_sub(totals[frame.start])?)?);
        }
        let has_values = |at: usize| counts[frames[at].end] > counts[frames[at].start];
        let nulls = NullBuffer::new(BooleanBuffer::collect_bool(frames.len(), has_values));
        let nulls = Some(nulls).filter(|nulls| nulls.null_count() > 0);
        Some(Arc::new(
            PrimitiveArray::<T>::new(sums.into(), nulls).with_data_type(self.output.clone()),
        ))
    }

    /// Keeps a queue of the rows that no later one beats, so that the best is always the first.
    fn extremes(&self, values: &ArrayRef, keys: &ArrayRef, frames: &[Frame]) -> Result<ArrayRef> {
        use AccumulatorKind::*;
        let (keys, nulls) = (comparable(keys)?, values.logical_nulls());
        let descending = matches!(self.kind, Max | MaxBy);
        let compare =
            make_comparator(&keys, &keys, SortOptions { descending, nulls_first: false })?;
        let later_wins_ties = matches!(self.kind, MinBy | MaxBy);
        let beats = |later: usize, earlier: usize| {
            let ordering = compare(later, earlier);
            ordering.is_lt() || (ordering.is_eq() && later_wins_ties)
        };
        let (mut queue, mut seen) = (VecDeque::new(), 0);
        let best = frames.iter().map(|frame| {
            while queue.pop_front_if(|row| *row < frame.start).is_some() {}
            for row in frame.start.max(seen)..frame.end {
                if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                    while queue.pop_back_if(|earlier| beats(row, *earlier)).is_some() {}
                    queue.push_back(row);
                }
            }
            seen = frame.end;
            queue.front().map(|row| *row as u32)
        });
        take_or_null(values, &best.collect())
    }

    /// Narrow frames row by row, and wide ones through a tree.
    fn by_width(&self, values: &ArrayRef, frames: &[Frame]) -> Result<ArrayRef> {
        use AccumulatorKind::*;
        let mut fold = fold(self.kind, &self.output);
        let is_rounded = fold.is_some() || matches!(self.kind, VectorSum | VectorMean);
        let widest = if is_rounded { NARROW_ROWS } else { NARROW_ROWS / 4 };
        let (mut classes, mut places) =
            ([Vec::new(), Vec::new()], Vec::with_capacity(frames.len()));
        for frame in frames {
            let class = usize::from(frame.len() > widest);
            places.push((class, classes[class].len()));
            classes[class].push(frame.clone());
        }
        let [narrow, wide] = classes;
        let of_narrow = match &mut fold {
            Some(fold) => fold.over(values, 0, &narrow)?,
            None => self.of_rows(values, narrow.len(), |at, rows| push_rows(rows, &narrow[at]))?,
        };
        if wide.is_empty() {
            return Ok(of_narrow);
        }
        // A tree must not combine rows that share no frame, which could overflow for nothing.
        let by_tree = |overlapping: &[Frame]| {
            let span = span_of(overlapping);
            self.by_tree(
                &values.slice(span.start, span.len()),
                &counted_from(span.start, overlapping),
            )
        };
        let of_wide = wide.chunk_by(|a, b| b.start < a.end).map(by_tree);
        let of_wide = joined(&of_wide.collect::<Result<Vec<_>>>()?)?;
        Ok(interleave(&[&of_narrow, &of_wide], &places)?)
    }

    /// A segment tree: each frame is made of a few nodes from each level.
    pub fn by_tree(&self, values: &ArrayRef, frames: &[Frame]) -> Result<ArrayRef> {
        let merging = self.merging();
        let mut levels = vec![self.of_runs(values, 1)?];
        while let Some(top) = levels.last().filter(|top| top.len() > FAN_OUT) {
            levels.push(merging.of_runs(top, FAN_OUT)?);
        }
        let sizes: Vec<_> = levels.iter().map(|level| level.len()).collect();
        let nodes = joined(&levels)?;
        merging.of_rows(&nodes, frames.len(), |at, out| cover(frames[at].clone(), &sizes, 0, out))
    }

    /// The result for each run of this many rows.
    fn of_runs(&self, values: &ArrayRef, size: usize) -> Result<ArrayRef> {
        let groups: Vec<_> = (0..values.len()).map(|row| (row / size) as u32).collect();
        let (mut accumulator, total) = (self.accumulator()?, values.len().div_ceil(size));
        accumulator.update(values, &groups, total)?;
        accumulator.finish(total)
    }

    /// The result for each of `total` groups, whose rows `push` lists.
    pub fn of_rows(
        &self,
        values: &ArrayRef,
        total: usize,
        push: impl Fn(usize, &mut Vec<u32>),
    ) -> Result<ArrayRef> {
        const ROWS_AT_ONCE: usize = 2048;
        let (mut accumulator, mut rows, mut groups) = (self.accumulator()?, Vec::new(), Vec::new());
        for group in 0..total {
            push(group, &mut rows);
            groups.resize(rows.len(), group as u32);
            if rows.len() >= ROWS_AT_ONCE || (group + 1 == total && !rows.is_empty()) {
                let taken = take(values, &UInt32Array::from(std::mem::take(&mut rows)), None)?;
                accumulator.update(&taken, &std::mem::take(&mut groups), total)?;
            }
        }
        accumulator.finish(total)
    }
}

pub(super) fn push_rows(out: &mut Vec<u32>, rows: &Range<usize>) {
    out.extend(rows.start as u32..rows.end as u32);
}

/// Lists in order the nodes that cover some of a level's. `sizes` are those of this level and the
/// ones above, and `first` is the number of its first node.
fn cover(nodes: Range<usize>, sizes: &[usize], first: usize, out: &mut Vec<u32>) {
    let parents = nodes.start.div_ceil(FAN_OUT)..nodes.end / FAN_OUT;
    if sizes.len() == 1 || parents.is_empty() {
        return push_rows(out, &(first + nodes.start..first + nodes.end));
    }
    push_rows(out, &(first + nodes.start..first + parents.start * FAN_OUT));
    cover(parents.clone(), &sizes[1..], first + sizes[0], out);
    push_rows(out, &(first + parents.end * FAN_OUT..first + nodes.end));
}
