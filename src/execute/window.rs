//! Window functions, over rows that are sorted by their partition keys and then their order.
//! It holds one batch, and the rows of a key that goes on into the next.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::compute::{concat_batches, take};
use arrow::datatypes::{Schema, SchemaRef};
use arrow::row::Rows;
use futures::{StreamExt, TryStreamExt};

use super::batches::{
    bytes_of, columns_at, columns_of, positions_of, rows_for_width, rows_per_batch, schema_of,
};
use super::{Operator, Plan, batch_of};
use crate::error::Result;
use crate::functions::keys::Encoder;
use crate::functions::program::Id;
use crate::functions::windows::Groups;
use crate::io::{Batches, Task};
use crate::logical::{Edge, SortKey, WindowCall, WindowFunction};
use crate::values::sizes::sizer;

pub(super) struct Window {
    partition: (Encoder, Vec<usize>),
    order: (Encoder, Vec<usize>),
    calls: Vec<WindowCall>,
    schema: SchemaRef,
}

/// A column of the result.
enum Values {
    Own(ArrayRef),
    /// Each frame's result, and each row's frame. A copy for every row at once may not fit.
    Shared(ArrayRef, UInt32Array),
}

impl Values {
    fn most_repeated_bytes(&self) -> usize {
        let Self::Shared(results, _) = self else { return 0 };
        if let Some(width) = results.data_type().primitive_width() {
            return width;
        }
        let size = sizer(results);
        (0..results.len()).map(|at| size(at..at + 1)).max().unwrap_or(0)
    }

    fn slice(&self, start: usize, rows: usize) -> Result<ArrayRef> {
        Ok(match self {
            Self::Own(values) => values.slice(start, rows),
            Self::Shared(results, numbers) => take(results, &numbers.slice(start, rows), None)?,
        })
    }
}

fn keys_of((encoder, positions): &(Encoder, Vec<usize>), batch: &RecordBatch) -> Result<Rows> {
    encoder.keys(&columns_at(batch, positions), batch.num_rows())
}

/// Cuts ranges of rows wherever the key changes.
fn cut(ranges: &[Range<usize>], keys: &Rows) -> Vec<Range<usize>> {
    let mut pieces = Vec::new();
    for range in ranges {
        let mut start = range.start;
        for end in range.start + 1..=range.end {
            if end == range.end || keys.row(end) != keys.row(start) {
                pieces.push(std::mem::replace(&mut start, end)..end);
            }
        }
    }
    pieces
}

impl Window {
    pub fn new(
        input: &Schema,
        partition: &[Id],
        order: &[SortKey],
        calls: Vec<WindowCall>,
    ) -> Result<Self> {
        let type_at = |position: &usize| input.field(*position).data_type().clone();
        let partition = positions_of(input, partition)?;
        let ordered = positions_of(input, order.iter().map(|(id, _)| id))?;
        let directions = order.iter().map(|(_, options)| *options);
        let results = calls.iter().map(|call| (&*call.id, call.output.to_arrow()));
        Ok(Self {
            schema: schema_of(columns_of(input).chain(results)),
            partition: (Encoder::new(partition.iter().map(type_at))?, partition),
            order: (Encoder::ordered(ordered.iter().map(type_at).zip(directions))?, ordered),
            calls,
        })
    }

    /// The batches hold all the rows of each of their keys.
    fn evaluate(
        &self,
        batches: Vec<RecordBatch>,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let batch = concat_batches(batches[0].schema_ref(), &batches)?;
        drop(batches);
        let partitions =
            cut(std::slice::from_ref(&(0..batch.num_rows())), &keys_of(&self.partition, &batch)?);
        let order = keys_of(&self.order, &batch)?;
        let groups = Groups { peers: cut(&partitions, &order), partitions };
        let mut columns: Vec<_> = batch.columns().iter().cloned().map(Values::Own).collect();
        for call in &self.calls {
            let args = columns_at(&batch, &positions_of(batch.schema_ref(), &call.args)?);
            let frames = || self.frames(call, &batch, &groups, &order);
            columns.push(match call.function {
                WindowFunction::Positional(function) => {
                    Values::Own(function.evaluate(&args, &groups, frames)?)
                }
                WindowFunction::Aggregate(kind) => {
                    let (distinct, numbers) = without_repeats(frames()?);
                    let results = kind
                        .accumulator(&call.output.to_arrow())?
                        .over_frames(&args[0], &distinct)?;
                    Values::Shared(results, numbers)
                }
            });
        }
        let total = batch.num_rows();
        let step = rows_per_batch(columns.iter().map(Values::most_repeated_bytes).sum())
            .min(rows_for_width(columns.len()));
        Ok((0..total).step_by(step).map(move |start| {
            let rows = step.min(total - start);
            let columns = columns.iter().map(|values| values.slice(start, rows));
            batch_of(self.schema.clone(), columns.collect::<Result<_>>()?, rows)
        }))
    }

    fn frames(
        &self,
        call: &WindowCall,
        batch: &RecordBatch,
        groups: &Groups,
        order: &Rows,
    ) -> Result<Vec<Range<usize>>> {
        let edges = |edge: &Edge, is_end: bool| -> Result<Vec<usize>> {
            let side = |range: &Range<usize>| if is_end { range.end } else { range.start };
            let places = groups.places();
            Ok(match edge {
                Edge::Partition => places.map(|place| side(place.partition)).collect(),
                Edge::Peers => places.map(|place| side(place.peers)).collect(),
                Edge::Rows(offset) => places
                    .map(|place| {
                        let row = (place.row + usize::from(is_end))
                            .saturating_add_signed(*offset as isize);
                        row.clamp(place.partition.start, place.partition.end)
                    })
                    .collect(),
                Edge::Value(id) => {
                    let values: ArrayRef = batch.column(batch.schema_ref().index_of(id)?).clone();
                    let (bounds, mut at) = (self.order.0.keys(&[values], batch.num_rows())?, 0);
                    places
                        .map(|place| {
                            let bound = bounds.row(place.row);
                            let is_before =
                                |at| order.row(at) < bound || (is_end && order.row(at) == bound);
                            at = at.max(place.partition.start);
                            while at < place.partition.end && is_before(at) {
                                at += 1;
                            }
                            at
                        })
                        .collect()
                }
            })
        };
        let ends = edges(&call.frame[1], true)?;
        Ok(edges(&call.frame[0], false)?
            .into_iter()
            .zip(ends)
            .map(|(start, end)| start..end.max(start))
            .collect())
    }
}

/// The frames that differ from the one before, and which of them each row has.
fn without_repeats(mut frames: Vec<Range<usize>>) -> (Vec<Range<usize>>, UInt32Array) {
    let runs = frames.chunk_by(|a, b| a == b).enumerate();
    let numbers = runs.flat_map(|(number, run)| std::iter::repeat_n(number as u32, run.len()));
    let numbers = UInt32Array::from(numbers.collect::<Vec<_>>());
    frames.dedup();
    (frames, numbers)
}

impl Operator for Window {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.schema.clone()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let memory = Task::of(&input.context)?.reserve("window");
        let stream = async_stream::try_stream! {
            let (mut batches, mut held, mut open_key) = (input.read(partition), Vec::new(), Vec::new());
            while let Some(batch) = batches.try_next().await? {
                let Some(last) = batch.num_rows().checked_sub(1) else { continue };
                let keys = keys_of(&self.partition, &batch)?;
                let complete = (0..last).rfind(|row| keys.row(*row) != keys.row(last)).map_or(0, |row| row + 1);
                if keys.row(last).data() != open_key {
                    open_key = keys.row(last).data().to_vec();
                    held.push(batch.slice(0, complete));
                    for result in self.evaluate(std::mem::take(&mut held))? {
                        yield result?;
                    }
                    memory.free();
                }
                memory.grow(bytes_of(&batch));
                held.push(batch.slice(complete, batch.num_rows() - complete));
            }
            if !held.is_empty() {
                for result in self.evaluate(held)? {
                    yield result?;
                }
            }
        };
        Ok(stream.boxed())
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let calls = self.calls.iter().map(|call| format!("{} = {:?}", call.id, call.function));
        write!(f, "Window: {}", calls.collect::<Vec<_>>().join(", "))
    }
}
