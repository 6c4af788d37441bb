//! A stable sort of any size. Each input partition becomes sorted runs in a spill buffer, and each output
//! partition merges one range of keys from all of them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use arrow::row::Rows;
use futures::{StreamExt, TryStreamExt};

use super::batches::{BATCH_ROWS, batch_bytes, bytes_of, columns_at, gather, positions_of};
use super::spill::Block;
use super::spill::{Prepared, SMALL_BYTES};
use super::{Operator, Plan, SpillBuffer};
use crate::error::Result;
use crate::functions::keys::Encoder;
use crate::io::{Batches, Task};
use crate::logical::{Layout, SortKey};

/// The most runs that one merge reads. It holds a block of each.
const FAN_IN: usize = 48;
const LEAST_FAN_IN: usize = 4;
const SAMPLES_PER_RUN: usize = 256;
/// What sorting costs for each row, beyond the row and its key.
const ROW_OVERHEAD: usize = 48;

pub(super) struct Sort {
    sorter: Arc<Sorter>,
    layout: Layout,
    description: String,
    sorted: Prepared<(Vec<Arc<Run>>, Vec<Key>)>,
}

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
    /// Encodes the leading keys, by which ranges are cut. Its bytes are a prefix of the whole key's.
    leading: SortKeys,
    limit: usize,
    spill: SpillBuffer,
    task: Task,
}

#[derive(Default)]
struct Run {
    /// Each with its last key.
    blocks: Vec<(Block, Key)>,
    /// Leading keys, each with the number of rows that it stands for.
    samples: Vec<(Key, usize)>,
    bytes: usize,
    block_rows: usize,
    block_bytes: usize,
}

/// The keys above one bound, up to and with the next.
#[derive(Clone, Default)]
struct KeyRange {
    above: Option<Key>,
    up_to: Option<Key>,
}

fn is_within(key: &[u8], bound: &[u8]) -> bool {
    key[..key.len().min(bound.len())] <= *bound
}

impl Sort {
    pub fn new(input: &Schema, keys: &[SortKey], layout: Layout, task: &Task) -> Result<Self> {
        let leading =
            if let Layout::Together(count) = layout { count.min(keys.len()) } else { keys.len() };
        let sorter = Arc::new(Sorter {
            keys: SortKeys::new(input, keys)?,
            leading: SortKeys::new(input, &keys[..leading])?,
            limit: if let Layout::Top(rows) = layout { rows } else { usize::MAX },
            spill: SpillBuffer::new(task),
            task: task.clone(),
        });
        let shown: Vec<_> = keys.iter().map(|(id, options)| format!("{id} {options}")).collect();
        let layout =
            if let Layout::Together(_) = layout { Layout::Together(leading) } else { layout };
        let description = format!("Sort: [{}], {layout:?}", shown.join(", "));
        Ok(Self { sorter, layout, description, sorted: Prepared::default() })
    }

    /// All the runs, and the last leading key of each output partition.
    async fn prepare(&self, input: Plan) -> Result<(Vec<Arc<Run>>, Vec<Key>)> {
        let sort = |partition| self.sorter.clone().runs(input.read(partition));
        let runs = self.sorter.task.for_each(0..input.partitions(), sort).await?.concat();
        let is_small = runs.iter().map(|run| run.bytes).sum::<usize>() < SMALL_BYTES;
        let bounds = match self.layout {
            Layout::Together(_) if is_small => Vec::new(),
            _ => bounds(runs.iter().flat_map(|run| &run.samples).collect(), self.partitions(0)),
        };
        Ok((self.sorter.clone().reduce(runs).await?, bounds))
    }
}

/// The last key of each partition but the last, from keys with the rows that each stands for.
pub(super) fn bounds(mut samples: Vec<&(Key, usize)>, partitions: usize) -> Vec<Key> {
    samples.sort();
    let total: usize = samples.iter().map(|(_, rows)| rows).sum();
    let (mut bounds, mut seen) = (Vec::<Key>::new(), 0);
    for (key, rows) in samples {
        seen += rows;
        let is_due = seen * partitions >= total * (bounds.len() + 1);
        if is_due && bounds.len() + 1 < partitions && bounds.last() != Some(key) {
            bounds.push(key.clone());
        }
    }
    bounds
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
        let mut run = Run { bytes, block_rows, block_bytes, ..Run::default() };
        for block in order.chunks(block_rows) {
            let last = block[block.len() - 1].1.to_vec();
            run.blocks.push((self.spill.put(take(&mut block.iter())?)?, last));
        }
        let stride = rows.div_ceil(SAMPLES_PER_RUN.min(block_rows));
        let samples = take(&mut order.iter().step_by(stride))?;
        let samples = self.leading.of(&samples)?;
        run.samples.extend(samples.iter().map(|key| (key.data().to_vec(), stride)));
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
        let mut batches = self.clone().merge(runs, KeyRange::default());
        while let Some(batch) = batches.try_next().await? {
            let last = self.keys.of(&batch.slice(batch.num_rows() - 1, 1))?.row(0).data().to_vec();
            run.blocks.push((self.spill.put(batch)?, last));
        }
        Ok(Arc::new(run))
    }

    fn merge(self: Arc<Self>, runs: Vec<Arc<Run>>, range: KeyRange) -> Batches {
        let stream = async_stream::try_stream! {
            let mut merge = Merge::new(&self, &runs, range)?;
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
    up_to: Option<Key>,
    block_rows: usize,
}

impl<'a> Merge<'a> {
    fn new(sorter: &'a Sorter, runs: &'a [Arc<Run>], range: KeyRange) -> Result<Self> {
        let is_before =
            |key: &[u8]| range.above.as_ref().is_some_and(|bound| is_within(key, bound));
        let (mut cursors, mut heap, mut batches) = (Vec::new(), BinaryHeap::new(), Vec::new());
        for run in runs {
            let first = run.blocks.partition_point(|(_, last)| is_before(last));
            let Some(((block, _), rest)) = run.blocks[first..].split_first() else { continue };
            let batch = sorter.spill.get(block)?;
            let keys = sorter.keys.of(&batch)?;
            let row = keys.iter().take_while(|key| is_before(key.data())).count();
            heap.push(Reverse((keys.row(row).data().to_vec(), cursors.len())));
            cursors.push(Cursor { rest, keys, batch: batches.len(), row });
            batches.push(batch);
        }
        Ok(Self {
            sorter,
            cursors,
            heap,
            batches,
            up_to: range.up_to,
            block_rows: block_rows(runs),
        })
    }

    fn next(&mut self) -> Result<Option<RecordBatch>> {
        let mut places = Vec::with_capacity(self.block_rows);
        while places.len() < self.block_rows
            && let Some(mut least) = self.heap.peek_mut()
        {
            let Reverse((key, index)) = &mut *least;
            if self.up_to.as_ref().is_some_and(|bound| !is_within(key, bound)) {
                break;
            }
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
    fn partitions(&self, input: usize) -> usize {
        match self.layout {
            Layout::Unchanged => input,
            Layout::Together(0) | Layout::Top(_) => 1,
            Layout::Together(_) => self.sorter.task.resources.concurrency,
            Layout::Ranges(partitions) => partitions,
        }
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let batches = async move {
            let sorter = self.sorter.clone();
            if self.layout == Layout::Unchanged {
                let runs = sorter.clone().runs(input.read(partition)).await?;
                return Ok(sorter.clone().merge(sorter.reduce(runs).await?, KeyRange::default()));
            }
            let (runs, bounds) = self.sorted.get(self.prepare(input)).await?;
            let runs = if partition <= bounds.len() { runs.clone() } else { Vec::new() };
            let above = partition.checked_sub(1).and_then(|before| bounds.get(before)).cloned();
            Result::<_>::Ok(
                sorter.merge(runs, KeyRange { above, up_to: bounds.get(partition).cloned() }),
            )
        };
        Ok(futures::stream::once(batches).try_flatten().boxed())
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}
