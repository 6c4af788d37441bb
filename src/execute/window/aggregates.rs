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
    pub queue: Option<BlockQueue>,
}

/// The whole blocks of a middle, as two stacks. Blocks leave from the front and join at the back,
/// and when the front is used up, all that are left become the new front.
pub(super) struct BlockQueue {
    front: Range<usize>,
    /// The result from each block of the front to its end.
    suffixes: ArrayRef,
    /// The block at which the back ends, and its result unless it is empty.
    end: usize,
    back: Vec<ArrayRef>,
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
        let middles =
            take(&self.summary(middle)?, &UInt32Array::from_value(0, frames.len()), None)?;
        let parts = [self.in_one_span(&heads)?, middles, self.in_one_span(&tails)?];
        self.merged(&parts)
    }

    fn summary(&mut self, rows: Range<usize>) -> Result<ArrayRef> {
        let segment = self.values.segment.clone();
        let (first, last) = (segment.block_at(rows.start), segment.block_at(rows.end));
        if last <= first + 1 {
            return self.of_rows(rows);
        }
        let [head, tail] = [first, last].map(|block| overlap(&segment.rows_of(block), &rows));
        let parts = [self.of_rows(head)?, self.of_blocks(first + 1..last)?, self.of_rows(tail)?];
        self.merged(&parts)
    }

    fn of_blocks(&mut self, blocks: Range<usize>) -> Result<ArrayRef> {
        let segment = self.values.segment.clone();
        let mut queue = match self.queue.take().filter(|it| it.front.contains(&blocks.start)) {
            Some(queue) => queue,
            None => {
                let each: Vec<_> = blocks.clone().map(|block| segment.rows_of(block)).collect();
                let results = of_neighbours(&self.aggregate, &mut self.values, &each)?;
                let suffixes: Vec<_> = (0..each.len()).map(|start| start..each.len()).collect();
                let suffixes = self.aggregate.merging().by_tree(&results, &suffixes)?;
                BlockQueue { front: blocks.clone(), suffixes, end: blocks.end, back: Vec::new() }
            }
        };
        if queue.end < blocks.end {
            let rows = segment.rows_of(queue.end).start..segment.rows_of(blocks.end).start;
            queue.back.push(self.of_rows(rows)?);
            (queue.end, queue.back) = (blocks.end, vec![self.merged(&queue.back)?]);
        }
        let front = queue.suffixes.slice(blocks.start - queue.front.start, 1);
        let result = self.merged(&[&[front][..], &queue.back[..]].concat());
        self.queue = Some(queue);
        result
    }

    fn of_rows(&mut self, rows: Range<usize>) -> Result<ArrayRef> {
        of_neighbours(&self.aggregate, &mut self.values, &[rows])
    }

    /// Combines the results for the parts of some frames.
    fn merged(&self, parts: &[ArrayRef]) -> Result<ArrayRef> {
        let (mut merged, total) = (self.aggregate.merging().accumulator()?, parts[0].len());
        let groups = Vec::from_iter(0..total as u32);
        parts.iter().try_for_each(|part| merged.update(part, &groups, total))?;
        merged.finish(total)
    }
}
