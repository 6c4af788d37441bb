//! Sorted runs on disk, and their merge.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use arrow::array::RecordBatch;
use arrow::compute::SortOptions;
use arrow::datatypes::Schema;
use arrow::row::Rows;
use futures::StreamExt;

use crate::error::Result;
use crate::events::give_way;
use crate::execute::batches::{BATCH_ROWS, batch_bytes, bytes_of, columns_at, gather};
use crate::execute::{Block, SpillBuffer};
use crate::functions::keys::Encoder;
use crate::io::{Batches, Task};

/// The most runs that one merge reads. It holds a block of each.
const FAN_IN: usize = 48;
const LEAST_FAN_IN: usize = 4;

type Run = Vec<Block>;

pub(super) struct Runs {
    /// In the order of their rows in the input.
    runs: Vec<Run>,
    encoder: Encoder,
    positions: Vec<usize>,
    spill: SpillBuffer,
    columns: usize,
    /// The fewest rows that a block was meant to have, and the most bytes that one has.
    block_rows: usize,
    block_bytes: usize,
    task: Task,
}

impl Runs {
    pub fn new(schema: &Schema, keys: &[(usize, SortOptions)], task: &Task) -> Result<Self> {
        let typed =
            keys.iter().map(|(at, options)| (schema.field(*at).data_type().clone(), *options));
        Ok(Self {
            runs: Vec::new(),
            encoder: Encoder::ordered(typed)?,
            positions: keys.iter().map(|(position, _)| *position).collect(),
            spill: SpillBuffer::on_disk(task),
            columns: schema.fields().len(),
            block_rows: BATCH_ROWS,
            block_bytes: 1,
            task: task.clone(),
        })
    }

    /// How many rows of this size go in a block.
    pub fn block_rows(&mut self, row_bytes: usize) -> usize {
        let bytes = batch_bytes(self.task.buffer_bytes() / FAN_IN, self.columns);
        let rows = (bytes / row_bytes.max(1)).clamp(1, BATCH_ROWS);
        self.block_rows = self.block_rows.min(rows);
        rows
    }

    pub fn add(&mut self, batches: impl Iterator<Item = Result<RecordBatch>>) -> Result<()> {
        let mut run = Run::new();
        for batch in batches {
            self.task.job.check_cancelled()?;
            let batch = batch?;
            self.block_bytes = self.block_bytes.max(bytes_of(&batch));
            run.push(self.spill.put(batch)?);
        }
        self.runs.push(run);
        Ok(())
    }

    pub async fn merged(mut self) -> Result<Batches> {
        // Wide or huge rows make large blocks, of which fewer fit.
        let fan_in = (self.task.working_bytes() / self.block_bytes).clamp(LEAST_FAN_IN, FAN_IN);
        while self.runs.len() > fan_in {
            let (size, mut longer) = (self.runs.len().div_ceil(fan_in).min(fan_in), Vec::new());
            for neighbours in self.runs.chunks(size) {
                let (mut merge, mut run) = (Merge::new(&self, neighbours)?, Run::new());
                while let Some(batch) = merge.next_batch(self.block_rows)? {
                    run.push(self.spill.put(batch)?);
                    give_way().await;
                }
                longer.push(run);
            }
            self.runs = longer;
        }
        let stream = async_stream::try_stream! {
            let mut merge = Merge::new(&self, &self.runs)?;
            // Blocks are small so that many fit, which is no reason to pass on small batches.
            let rows = BATCH_ROWS.min(self.block_rows * (fan_in / LEAST_FAN_IN));
            while let Some(batch) = merge.next_batch(rows)? {
                yield batch;
            }
        };
        Ok(stream.boxed())
    }

    /// A block's rows, and their keys as bytes that compare as the rows do.
    fn load(&self, block: &Block) -> Result<(RecordBatch, Rows)> {
        let batch = self.spill.get(block)?;
        let keys = self.encoder.keys(&columns_at(&batch, &self.positions), batch.num_rows())?;
        Ok((batch, keys))
    }
}

/// A place in a run.
struct Cursor<'a> {
    rest: &'a [Block],
    keys: Rows,
    /// Where the current block is among the merge's batches.
    batch: usize,
    row: usize,
}

struct Merge<'a> {
    all: &'a Runs,
    cursors: Vec<Cursor<'a>>,
    /// Each cursor's key. The earlier run wins a tie.
    heap: BinaryHeap<Reverse<(Vec<u8>, usize)>>,
    batches: Vec<RecordBatch>,
}

impl<'a> Merge<'a> {
    fn new(all: &'a Runs, runs: &'a [Run]) -> Result<Self> {
        let (mut cursors, mut heap, mut batches) = (Vec::new(), BinaryHeap::new(), Vec::new());
        for (block, rest) in runs.iter().filter_map(|run| run.split_first()) {
            let (batch, keys) = all.load(block)?;
            heap.push(Reverse((keys.row(0).data().to_vec(), cursors.len())));
            cursors.push(Cursor { rest, keys, batch: batches.len(), row: 0 });
            batches.push(batch);
        }
        Ok(Self { all, cursors, heap, batches })
    }

    fn next_batch(&mut self, rows: usize) -> Result<Option<RecordBatch>> {
        let mut places = Vec::with_capacity(rows);
        while places.len() < rows
            && let Some(mut least) = self.heap.peek_mut()
        {
            let Reverse((key, index)) = &mut *least;
            let cursor = &mut self.cursors[*index];
            places.push((cursor.batch, cursor.row));
            cursor.row += 1;
            if cursor.row == cursor.keys.num_rows() {
                let Some((block, rest)) = cursor.rest.split_first() else {
                    PeekMut::pop(least);
                    continue;
                };
                let (batch, keys) = self.all.load(block)?;
                *cursor = Cursor { rest, keys, batch: self.batches.len(), row: 0 };
                self.batches.push(batch);
            }
            key.clear();
            key.extend_from_slice(cursor.keys.row(cursor.row).data());
        }
        if places.is_empty() {
            return Ok(None);
        }
        let merged = gather(&self.batches, &places)?;
        let current = self.cursors.iter_mut().enumerate().map(|(index, cursor)| {
            self.batches[std::mem::replace(&mut cursor.batch, index)].clone()
        });
        self.batches = current.collect();
        Ok(Some(merged))
    }
}
