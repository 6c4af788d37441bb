//! A stable sort of one partition of any size. It becomes sorted runs in a spill buffer, which are
//! then merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use arrow::row::Rows;
use futures::{StreamExt, TryStreamExt};

use super::batches::{BATCH_ROWS, batch_bytes, bytes_of, columns_at, gather, positions_of};
use super::spill::Block;
use super::{Operator, Plan, SpillBuffer};
use crate::error::Result;
use crate::functions::keys::Encoder;
use crate::io::{Batches, Task};
use crate::logical::SortKey;

/// The most runs that one merge reads. It holds a block of each.
const FAN_IN: usize = 48;
const LEAST_FAN_IN: usize = 4;
/// What sorting costs for each row, beyond the row and its key.
const ROW_OVERHEAD: usize = 48;

pub(super) struct Sort(Arc<Sorter>);

type Key = Vec<u8>;

/// Encodes rows' keys as bytes that compare as the rows do.
pub(super) struct SortKeys {
    encoder: Encoder,
    positions: Vec<usize>,
}

impl SortKeys {
    pub fn new(schema: &Schema, keys: &[SortKey]) -> Result<Self> {
        let positions = positions_of(schema, keys.iter().map(|(id, _)| id))?;
        let types = positions.iter().map(|position| schema.field(*position).data_type().clone());
        let encoder = Encoder::ordered(types.zip(keys.iter().map(|(_, options)| *options)))?;
        Ok(Self { encoder, positions })
    }

    pub fn of(&self, batch: &RecordBatch) -> Result<Rows> {
        self.encoder.keys(&columns_at(batch, &self.positions), batch.num_rows())
    }
}

struct Sorter {
    keys: SortKeys,
    limit: usize,
    spill: SpillBuffer,
    task: Task,
}

#[derive(Default)]
struct Run {
    /// Each with its last key.
    blocks: Vec<(Block, Key)>,
    block_rows: usize,
    block_bytes: usize,
}

impl Sort {
    /// Only the first `limit` rows are wanted.
    pub fn new(input: &Schema, keys: &[SortKey], limit: usize, task: &Task) -> Result<Self> {
        let (keys, spill) = (SortKeys::new(input, keys)?, SpillBuffer::new(task));
        Ok(Self(Arc::new(Sorter { keys, limit, spill, task: task.clone() })))
    }
}

impl Sorter {
    async fn runs(self: Arc<Self>, mut input: Batches) -> Result<Vec<Arc<Run>>> {
        let memory = self.task.reserve("sort");
        let (mut runs, mut batches, mut keys) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            let batch = input.try_next().await?;
            let ended = batch.is_none();
            if let Some(batch) = batch.filter(|batch| batch.num_rows() > 0) {
                let encoded = self.keys.of(&batch)?;
                memory.grow(bytes_of(&batch) + encoded.size() + ROW_OVERHEAD * batch.num_rows());
                keys.push(encoded);
                batches.push(batch);
            }
            if !batches.is_empty() && (ended || memory.size() >= self.task.working_bytes()) {
                runs.push(Arc::new(self.sort(&batches, &keys)?));
                (batches, keys) = (Vec::new(), Vec::new());
                memory.free();
            }
            if ended {
                return Ok(runs);
            }
        }
    }

    fn sort(&self, batches: &[RecordBatch], keys: &[Rows]) -> Result<Run> {
        let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
        let mut order = Vec::with_capacity(rows);
        for (batch, keys) in keys.iter().enumerate() {
            for (row, key) in keys.iter().map(|key| key.data()).enumerate() {
                // Most comparisons end within the first bytes, which are kept at hand.
                let mut head = [0; 16];
                head[..key.len().min(16)].copy_from_slice(&key[..key.len().min(16)]);
                order.push((u128::from_be_bytes(head), key, batch as u32, row as u32));
            }
        }
        if self.limit < rows {
            order.select_nth_unstable(self.limit);
            order.truncate(self.limit);
        }
        order.sort_unstable();
        let take = |entries: &mut dyn Iterator<Item = &(u128, &[u8], u32, u32)>| {
            let places: Vec<_> =
                entries.map(|entry| (entry.2 as usize, entry.3 as usize)).collect();
            gather(batches, &places)
        };
        let bytes: usize = batches.iter().map(bytes_of).sum();
        let block_bytes = batch_bytes(self.task.working_bytes() / FAN_IN, batches[0].num_columns());
        let block_rows = (block_bytes * rows / bytes).clamp(1, BATCH_ROWS);
        let block_bytes = bytes * block_rows.min(rows) / rows;
        let mut run = Run { block_rows, block_bytes, ..Run::default() };
        for block in order.chunks(block_rows) {
            let last = block[block.len() - 1].1.to_vec();
            run.blocks.push((self.spill.put(take(&mut block.iter())?)?, last));
        }
        Ok(run)
    }

    /// Merges neighbouring runs until one merge can read them all.
    async fn reduce(self: Arc<Self>, mut runs: Vec<Arc<Run>>) -> Result<Vec<Arc<Run>>> {
        // Wide or huge rows make large blocks, of which fewer fit.
        let largest = runs.iter().map(|run| run.block_bytes).max().unwrap_or(0);
        let fan_in = (self.task.working_bytes() / largest.max(1)).clamp(LEAST_FAN_IN, FAN_IN);
        while runs.len() > fan_in {
            let size = runs.len().div_ceil(fan_in).min(fan_in);
            let combine = |index: usize| {
                self.clone().combine(runs[index * size..].iter().take(size).cloned().collect())
            };
            runs = self.task.for_each(0..runs.len().div_ceil(size), combine).await?;
        }
        Ok(runs)
    }

    async fn combine(self: Arc<Self>, runs: Vec<Arc<Run>>) -> Result<Arc<Run>> {
        let mut run = Run { block_rows: block_rows(&runs), ..Run::default() };
        let mut batches = self.clone().merge(runs);
        while let Some(batch) = batches.try_next().await? {
            let last = self.keys.of(&batch.slice(batch.num_rows() - 1, 1))?.row(0).data().to_vec();
            run.blocks.push((self.spill.put(batch)?, last));
        }
        Ok(Arc::new(run))
    }

    fn merge(self: Arc<Self>, runs: Vec<Arc<Run>>) -> Batches {
        let stream = async_stream::try_stream! {
            let mut merge = Merge::new(&self, &runs)?;
            while let Some(batch) = merge.next()? {
                yield batch;
                tokio::task::yield_now().await;
            }
        };
        stream.boxed()
    }
}

fn block_rows(runs: &[Arc<Run>]) -> usize {
    runs.iter().map(|run| run.block_rows).min().unwrap_or(BATCH_ROWS)
}

/// A place in a run.
struct Cursor<'a> {
    rest: &'a [(Block, Key)],
    keys: Rows,
    /// Where the current block is among the merge's batches.
    batch: usize,
    row: usize,
}

struct Merge<'a> {
    sorter: &'a Sorter,
    cursors: Vec<Cursor<'a>>,
    /// Each cursor's key. The earlier run wins a tie.
    heap: BinaryHeap<Reverse<(Key, usize)>>,
    batches: Vec<RecordBatch>,
    block_rows: usize,
}

impl<'a> Merge<'a> {
    fn new(sorter: &'a Sorter, runs: &'a [Arc<Run>]) -> Result<Self> {
        let (mut cursors, mut heap, mut batches) = (Vec::new(), BinaryHeap::new(), Vec::new());
        for run in runs {
            let Some(((block, _), rest)) = run.blocks.split_first() else { continue };
            let batch = sorter.spill.get(block)?;
            let keys = sorter.keys.of(&batch)?;
            let row = 0;
            heap.push(Reverse((keys.row(row).data().to_vec(), cursors.len())));
            cursors.push(Cursor { rest, keys, batch: batches.len(), row });
            batches.push(batch);
        }
        Ok(Self { sorter, cursors, heap, batches, block_rows: block_rows(runs) })
    }

    fn next(&mut self) -> Result<Option<RecordBatch>> {
        let mut places = Vec::with_capacity(self.block_rows);
        while places.len() < self.block_rows
            && let Some(mut least) = self.heap.peek_mut()
        {
            let Reverse((key, index)) = &mut *least;
            let cursor = &mut self.cursors[*index];
            places.push((cursor.batch, cursor.row));
            cursor.row += 1;
            if cursor.row == cursor.keys.num_rows() {
                let Some(((block, _), rest)) = cursor.rest.split_first() else {
                    PeekMut::pop(least);
                    continue;
                };
                let batch = self.sorter.spill.get(block)?;
                let keys = self.sorter.keys.of(&batch)?;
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

impl Operator for Sort {
    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let batches = async move {
            let runs = self.0.clone().runs(input.read(partition)).await?;
            Result::<_>::Ok(self.0.clone().merge(self.0.clone().reduce(runs).await?))
        };
        Ok(futures::stream::once(batches).try_flatten().boxed())
    }
}
