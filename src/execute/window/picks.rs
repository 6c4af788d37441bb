//! The functions that count rows to find one: `lag`, `lead`, `nth_value`, `first` and `last`; and
//! `count` itself. They hold a bit for each row, however wide their frames are.

use std::sync::Arc;

use arrow::array::{Array, BooleanBufferBuilder, Int64Array, UInt32Array};
use arrow::compute::concat;

use super::frames::Frame;
use super::results::{Evaluator, Results};
use super::segment::Column;
use crate::error::Result;
use crate::execute::batches::rows_per_batch;

/// The rows of a segment that count.
pub(super) enum Counted {
    All,
    /// For each 64 rows, their bits, and how many count before them.
    Some(Vec<(u64, usize)>),
}

impl Counted {
    pub fn without_nulls(column: &mut Column) -> Result<Self> {
        let rows = column.segment.rows();
        let mut present = BooleanBufferBuilder::new(rows);
        for block in 0..column.segment.blocks() {
            let values = column.block(block)?;
            match values.logical_nulls() {
                Some(nulls) => present.append_buffer(nulls.inner()),
                None => present.append_n(values.len(), true),
            }
        }
        let (present, mut count) = (present.finish(), 0);
        let mut words = Vec::new();
        for bits in present.bit_chunks().iter_padded() {
            words.push((bits, count));
            count += bits.count_ones() as usize;
        }
        Ok(if count == rows { Self::All } else { Self::Some(words) })
    }

    #[inline]
    fn before(&self, row: usize) -> usize {
        let Self::Some(words) = self else { return row };
        let (bits, earlier) = words[row / 64];
        earlier + (bits & ((1 << (row % 64)) - 1)).count_ones() as usize
    }

    /// The row that is `steps` from the first one at or after `row`.
    #[inline]
    fn after(&self, row: usize, steps: i64) -> Option<usize> {
        let number = self.before(row).checked_add_signed(steps as isize)?;
        let Self::Some(words) = self else { return Some(number) };
        let holds = |(bits, earlier): (u64, usize)| {
            (earlier..earlier + bits.count_ones() as usize).contains(&number)
        };
        let word = match holds(words[row / 64]) {
            true => row / 64,
            false => words.partition_point(|(_, earlier)| *earlier <= number) - 1,
        };
        let (bits, earlier) = Some(words[word]).filter(|word| holds(*word))?;
        let bits = (earlier..number).fold(bits, |bits, _| bits & (bits - 1));
        Some(word * 64 + bits.trailing_zeros() as usize)
    }
}

pub(super) struct Count(pub Counted);

impl Evaluator for Count {
    fn evaluate(&mut self, frames: &[Frame]) -> Result<Results> {
        let count = |frame: &Frame| (self.0.before(frame.end) - self.0.before(frame.start)) as i64;
        Ok(Results::Own(Arc::new(Int64Array::from_iter_values(frames.iter().map(count)))))
    }
}

/// Where counting starts. A row outside the frame is never picked.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    FrameStart,
    FrameEnd,
    CurrentRow,
}

pub(super) struct Pick {
    pub values: Column,
    /// For the rows that find none.
    pub defaults: Option<Column>,
    pub counted: Counted,
    pub origin: Origin,
    pub steps: i64,
    pub next_row: usize,
}

impl Pick {
    #[inline]
    fn source(&self, row: usize, frame: &Frame) -> Option<usize> {
        let found = match self.origin {
            Origin::FrameStart => self.counted.after(frame.start, self.steps),
            Origin::FrameEnd => self.counted.after(frame.end, self.steps),
            Origin::CurrentRow if self.steps <= 0 => self.counted.after(row, self.steps),
            Origin::CurrentRow => self.counted.after(row + 1, self.steps - 1),
        };
        found.filter(|found| frame.contains(found))
    }
}

impl Evaluator for Pick {
    fn evaluate(&mut self, frames: &[Frame]) -> Result<Results> {
        let first_row = self.next_row;
        let reach = 2 * rows_per_batch(self.values.value_bytes(first_row)?);
        // The picked rows never move back, so those that are near each other are read as one piece.
        let (mut span, mut picks) = (None, Vec::with_capacity(frames.len()));
        for (row, frame) in (first_row..).zip(frames) {
            let Some(source) = self.source(row, frame) else {
                picks.push(None);
                continue;
            };
            let span = span.get_or_insert(source..source);
            if source - span.start >= reach {
                break;
            }
            span.end = source + 1;
            picks.push(Some((source - span.start) as u32));
        }
        self.next_row += picks.len();
        let values = self.values.read(span.unwrap_or(first_row..first_row))?;
        let Some(defaults) = &mut self.defaults else {
            return Ok(Results::Shared(values, picks.into()));
        };
        let defaults = defaults.read(first_row..self.next_row)?;
        let picks = picks.iter().zip(values.len() as u32..).map(|(pick, own)| pick.unwrap_or(own));
        Ok(Results::Shared(concat(&[&values, &defaults])?, UInt32Array::from_iter_values(picks)))
    }
}
