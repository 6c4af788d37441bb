//! Aggregates over frames of any width. They read a few blocks at a time.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::{concat, take};

use super::frames::{Frame, counted_from, span_of, without_repeats};
use super::results::{Evaluator, RESULT_BYTES, Results};
use super::segment::{Column, overlap};
use super::spans::{Aggregate, NARROW_ROWS, push_rows};
use crate::error::Result;
use crate::execute::batches::{BATCH_ROWS, rows_per_batch};

/// The result for each of some frames that follow each other with no gap.
fn of_neighbours(aggregate: &Aggregate, values: &mut Column, frames: &[Frame]) -> Result<ArrayRef> {
    let (mut accumulator, mut groups) = (aggregate.accumulator()?, Vec::new());
    for piece in values.segment.pieces(span_of(frames)) {
        let first = frames.partition_point(|frame| frame.end <= piece.start);
        let within = frames[first..].iter().take_while(|frame| frame.start < piece.end);
        groups.clear();
        for (frame, group) in within.zip(first as u32..) {
            groups.resize(groups.len() + overlap(frame, &piece).len(), group);
        }
        accumulator.update(&values.read(piece)?, &groups, frames.len())?;
    }
    accumulator.finish(frames.len())
}

/// For frames that are whole partitions.
pub(super) struct Whole {
    pub aggregate: Aggregate,
    pub values: Column,
    /// The last partition, which may go on in later blocks, and its result.
    pub last: Option<(Frame, ArrayRef)>,
}

impl Evaluator for Whole {
    fn evaluate(&mut self, frames: &[Frame]) -> Result<Results> {
        let known = self.last.take().filter(|(frame, _)| *frame == frames[0]);
        let (distinct, numbers) = without_repeats(frames);
        let results = match (known, &distinct[1..]) {
            (None, _) => of_neighbours(&self.aggregate, &mut self.values, &distinct)?,
            (Some((_, known)), []) => known,
            (Some((_, known)), others) => {
                concat(&[&known, &of_neighbours(&self.aggregate, &mut self.values, others)?])?
            }
        };
        let last = distinct.len() - 1;
        self.last = Some((distinct[last].clone(), results.slice(last, 1)));
        Ok(Results::repeated(results, numbers))
    }
}

/// For results that are as large as their frames, which are therefore read in full.
pub(super) struct Lists {
    pub aggregate: Aggregate,
    pub values: Column,
}

impl Evaluator for Lists {
    fn evaluate(&mut self, frames: &[Frame]) -> Result<Results> {
        let most_rows = RESULT_BYTES / self.values.value_bytes(frames[0].start)?.max(16);
        let mut rows = frames[0].len();
        let fitting = frames.windows(2).take_while(|pair| {
            rows += if pair[0] == pair[1] { 0 } else { pair[1].len() };
            pair[0] == pair[1] || rows.max(pair[1].end - frames[0].start) <= most_rows
        });
        let (distinct, numbers) = without_repeats(&frames[..=fitting.count()]);
        let values = self.values.read(span_of(&distinct))?;
        let distinct = counted_from(distinct[0].start, &distinct);
        let push = |at: usize, rows: &mut Vec<u32>| push_rows(rows, &distinct[at]);
        Ok(Results::repeated(self.aggregate.of_rows(&values, distinct.len(), push)?, numbers))
    }
}

/// For any frames. Wide ones that are near each other share a middle, which is summed up once from
/// the results of whole blocks, so that only their two ends are in memory.
pub(super) struct Sliding {
    pub aggregate: Aggregate,
    pub values: Column,
    pub of_blocks: Option<ArrayRef>,
}

impl Evaluator for Sliding {
    fn evaluate(&mut self, frames: &[Frame]) -> Result<Results> {
        let first = &frames[0];
        // A result that is no number may be far larger than a value, as a bitmap is.
        let most = BATCH_ROWS / if self.aggregate.output.is_primitive() { 1 } else { 4 };
        let step = rows_per_batch(self.values.value_bytes(first.start)?).min(most);
        let is_near =
            |frame: &Frame| frame.start < first.start + step && frame.end < first.end + step;
        let (distinct, numbers) = without_repeats(&frames[..frames.partition_point(is_near)]);
        let middle = distinct[distinct.len() - 1].start..first.end;
        let results = match middle.len() > step.max(NARROW_ROWS) {
            true => self.around(middle, &distinct)?,
            false => self.in_one_span(&distinct)?,
        };
        Ok(Results::repeated(results, numbers))
    }
}

impl Sliding {
    fn in_one_span(&mut self, frames: &[Frame]) -> Result<ArrayRef> {
        let values = self.values.read(span_of(frames))?;
        self.aggregate.over(&values, &counted_from(frames[0].start, frames))
    }

    fn around(&mut self, middle: Range<usize>, frames: &[Frame]) -> Result<ArrayRef> {
        let heads: Vec<_> = frames.iter().map(|frame| frame.start..middle.start).collect();
        let tails: Vec<_> = frames.iter().map(|frame| middle.end..frame.end).collect();
        let total = frames.len();
        let middles = take(&self.summary(middle)?, &UInt32Array::from_value(0, total), None)?;
        let (mut merged, groups) =
            (self.aggregate.merging().accumulator()?, Vec::from_iter(0..total as u32));
        for part in [self.in_one_span(&heads)?, middles, self.in_one_span(&tails)?] {
            merged.update(&part, &groups, total)?;
        }
        merged.finish(total)
    }

    fn summary(&mut self, rows: Range<usize>) -> Result<ArrayRef> {
        let Self { aggregate, values, of_blocks } = self;
        let segment = values.segment.clone();
        let (first, last) = (segment.block_at(rows.start), segment.block_at(rows.end));
        if last <= first + 1 {
            return of_neighbours(aggregate, values, &[rows]);
        }
        let of_blocks = match of_blocks {
            Some(known) => known,
            None => {
                let blocks: Vec<_> = (0..segment.blocks()).map(|at| segment.rows_of(at)).collect();
                of_blocks.insert(of_neighbours(aggregate, values, &blocks)?)
            }
        };
        let [head, tail] = [first, last].map(|block| overlap(&segment.rows_of(block), &rows));
        let mut merged = aggregate.merging().accumulator()?;
        for part in [
            of_neighbours(aggregate, values, &[head])?,
            of_blocks.slice(first + 1, last - first - 1),
            of_neighbours(aggregate, values, &[tail])?,
        ] {
            merged.update(&part, &vec![0; part.len()], 1)?;
        }
        merged.finish(1)
    }
}
