//! Aggregates that need all of a frame's values, over frames that move: a tally follows the rows
//! as they come and go. It holds the argument's values for up to twice the width of a frame.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::buffer::NullBuffer;

use super::frames::Frame;
use super::results::{Evaluator, RESULT_BYTES, Results};
use super::segment::Column;
use crate::error::Result;
use crate::events::Job;
use crate::execute::batches::{BATCH_ROWS, rows_per_batch};

/// Knows the rows of one frame among some values. Rows leave in the order in which they came, and
/// it never hears of a null.
pub(super) trait Tally: Send {
    fn add(&mut self, row: usize) -> Result<()>;

    fn remove(&mut self, row: usize);

    /// Notes the result for the present rows, and says how many values it holds.
    fn record(&mut self) -> usize;

    /// The results that were noted since the last call.
    fn finish(&mut self) -> Result<ArrayRef>;
}

pub(super) type NewTally = Box<dyn Fn(Vec<ArrayRef>, &Job) -> Result<Box<dyn Tally>> + Send>;

pub(super) struct Statistics {
    pub args: Vec<Column>,
    pub new_tally: NewTally,
    pub loaded: Option<Loaded>,
}

pub(super) struct Loaded {
    span: Range<usize>,
    nulls: Option<NullBuffer>,
    tally: Box<dyn Tally>,
    /// Counted from the start of the span.
    covered: Frame,
}

impl Statistics {
    /// Reads as far ahead as the frame is wide, so that each row is read only a few times.
    fn load(&mut self, frame: &Frame, least_rows: usize) -> Result<Loaded> {
        let segment = self.args[0].segment.clone();
        let span = frame.start..segment.rows().min(frame.end + frame.len().max(least_rows));
        let args = self.args.iter_mut().map(|arg| arg.read(span.clone()));
        let args = args.collect::<Result<Vec<_>>>()?;
        let nulls = args[0].logical_nulls();
        Ok(Loaded { span, nulls, tally: (self.new_tally)(args, &segment.job)?, covered: 0..0 })
    }
}

impl Loaded {
    fn move_to(&mut self, frame: &Frame, job: &Job) -> Result<()> {
        let frame = frame.start - self.span.start..frame.end - self.span.start;
        let leaving = self.covered.start..self.covered.end.min(frame.start);
        let coming = self.covered.end.max(frame.start)..frame.end;
        for row in leaving.chain(coming) {
            if row % BATCH_ROWS == 0 {
                job.check_cancelled()?;
            }
            match &self.nulls {
                Some(nulls) if nulls.is_null(row) => {}
                _ if row < frame.start => self.tally.remove(row),
                _ => self.tally.add(row)?,
            }
        }
        self.covered = frame;
        Ok(())
    }
}

impl Evaluator for Statistics {
    fn evaluate(&mut self, frames: &[Frame]) -> Result<Results> {
        let sizes = self.args.iter_mut().map(|arg| arg.value_bytes(frames[0].start));
        let value_bytes = sizes.sum::<Result<usize>>()?;
        let mut loaded = match self.loaded.take().filter(|it| frames[0].end <= it.span.end) {
            Some(loaded) => loaded,
            None => self.load(&frames[0], rows_per_batch(value_bytes))?,
        };
        let (mut numbers, mut recorded, mut bytes) = (Vec::with_capacity(frames.len()), 0, 0);
        for (at, frame) in frames.iter().enumerate() {
            if at == 0 || *frame != frames[at - 1] {
                if frame.end > loaded.span.end || bytes > RESULT_BYTES {
                    break;
                }
                loaded.move_to(frame, &self.args[0].segment.job)?;
                bytes += loaded.tally.record() * value_bytes.max(16);
                recorded += 1;
            }
            numbers.push(recorded - 1);
        }
        let results = self.loaded.insert(loaded).tally.finish()?;
        Ok(Results::repeated(results, UInt32Array::from(numbers)))
    }
}
