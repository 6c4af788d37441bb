//! Whole inputs, put aside in a spill buffer so that they can be measured, divided and read again.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_arrays;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tokio::sync::OnceCell;

use super::{Block, SpillBuffer};
use crate::error::Result;
use crate::execute::batch_of;
use crate::execute::batches::{bytes_of, columns_at, gather};
use crate::execute::key_table::hash;
use crate::functions::keys::Encoder;
use crate::io::{Batches, Task};

/// Below this, spreading work over the cores gains nothing, and would only scatter the rows.
pub const SMALL_BYTES: usize = 4 << 20;
/// How much larger rows become in a hash table.
pub const TABLE_GROWTH: usize = 3;

/// A batch that gives each part about this many rows is divided by itself.
const LEAST_PART_ROWS: usize = 512;

/// What an operator prepares once, for all its output partitions.
pub struct Prepared<T>(OnceCell<Result<T>>);

impl<T> Default for Prepared<T> {
    fn default() -> Self {
        Self(OnceCell::new())
    }
}

impl<T> Prepared<T> {
    pub async fn get(&self, prepare: impl Future<Output = Result<T>>) -> Result<&T> {
        self.0.get_or_init(|| prepare).await.as_ref().map_err(Clone::clone)
    }
}

/// Gives each row of a batch its part, from the input's number and its rows so far.
pub type Assign = Arc<dyn Fn(&RecordBatch, usize, usize) -> Result<Vec<usize>> + Send + Sync>;

pub struct Stored {
    spill: Arc<SpillBuffer>,
    /// For each part, its blocks in the order of the input.
    parts: Vec<Vec<Block>>,
    pub bytes: usize,
}

impl Stored {
    /// One part for each input.
    pub async fn gather(
        inputs: usize,
        read: impl Fn(usize) -> Batches + Sync,
        task: &Task,
    ) -> Result<Arc<Self>> {
        let spill = Arc::new(SpillBuffer::within_budget(task));
        let store = |input| {
            let (mut batches, spill) = (read(input), spill.clone());
            async move {
                let (mut blocks, mut bytes) = (Vec::new(), 0);
                while let Some(batch) = batches.try_next().await? {
                    bytes += bytes_of(&batch);
                    blocks.push(spill.put(batch)?);
                }
                Ok((blocks, bytes))
            }
        };
        let (parts, sizes): (_, Vec<_>) =
            task.for_each(0..inputs, store).await?.into_iter().unzip();
        Ok(Arc::new(Self { spill, parts, bytes: sizes.iter().sum() }))
    }

    pub async fn divide(
        inputs: usize,
        read: impl Fn(usize) -> Batches + Sync,
        count: usize,
        assign: Assign,
        task: &Task,
    ) -> Result<Arc<Self>> {
        Self::divide_into(SpillBuffer::within_budget(task), inputs, read, count, assign, task).await
    }

    pub async fn divide_into(
        spill: SpillBuffer,
        inputs: usize,
        read: impl Fn(usize) -> Batches + Sync,
        count: usize,
        assign: Assign,
        task: &Task,
    ) -> Result<Arc<Self>> {
        let spill = Arc::new(spill);
        let divide = |input| {
            let spill = spill.clone();
            let store = move |divided: Result<(usize, RecordBatch)>| {
                divided.and_then(|(part, batch)| Ok((part, bytes_of(&batch), spill.put(batch)?)))
            };
            divided(read(input), input, count, assign.clone(), task.clone())
                .map(store)
                .try_collect::<Vec<_>>()
        };
        let (mut parts, mut bytes) = ((0..count).map(|_| Vec::new()).collect::<Vec<_>>(), 0);
        for (part, size, block) in task.for_each(0..inputs, divide).await?.into_iter().flatten() {
            parts[part].push(block);
            bytes += size;
        }
        Ok(Arc::new(Self { spill, parts, bytes }))
    }

    /// How many parts these rows need so that the hash table of each fits in memory.
    pub fn buckets_needed(&self, task: &Task) -> usize {
        match (self.bytes * TABLE_GROWTH).div_ceil(task.working_bytes()) {
            ..=1 if self.bytes < SMALL_BYTES => 1,
            // Parts are not all of one size.
            needed => (needed + needed / 4).next_multiple_of(task.resources.concurrency),
        }
    }

    pub fn parts(&self) -> usize {
        self.parts.len()
    }

    pub fn read(self: &Arc<Self>, part: usize) -> Batches {
        let stored = self.clone();
        let stream = async_stream::try_stream! {
            for block in stored.parts.get(part).map_or(&[][..], Vec::as_slice) {
                yield stored.spill.get(block)?;
                tokio::task::yield_now().await;
            }
        };
        stream.boxed()
    }

    pub fn read_all(self: &Arc<Self>) -> Batches {
        let stored = self.clone();
        futures::stream::iter(0..self.parts()).flat_map(move |part| stored.read(part)).boxed()
    }
}

/// Sends rows with equal keys to the same one of `count` parts.
pub fn by_hash(encoder: Arc<Encoder>, keys: Vec<usize>, count: usize) -> Assign {
    Arc::new(move |batch, _, _| {
        let rows = encoder.keys(&columns_at(batch, &keys), batch.num_rows())?;
        // The low bits choose the slot in each part's own table.
        Ok(rows.iter().map(|row| (hash(row.data()) >> 32) as usize % count).collect())
    })
}

/// The rows of a batch that go to each part.
fn split(batch: &RecordBatch, parts: &[usize], count: usize) -> Result<Vec<(usize, RecordBatch)>> {
    let mut rows: Vec<_> = (0..count).map(|_| Vec::with_capacity(parts.len() / count)).collect();
    parts.iter().zip(0_u32..).for_each(|(part, row)| rows[*part].push(row));
    let taken = |(part, rows): (usize, Vec<u32>)| {
        let rows = UInt32Array::from(rows);
        let columns = take_arrays(batch.columns(), &rows, None)?;
        Ok((part, batch_of(batch.schema(), columns, rows.len())?))
    };
    rows.into_iter().enumerate().filter(|(_, rows)| !rows.is_empty()).map(taken).collect()
}

/// One input's rows, each batch with its part. Where those batches would be tiny, it gathers a good
/// deal first.
pub fn divided(
    mut batches: Batches,
    input: usize,
    count: usize,
    assign: Assign,
    task: Task,
) -> BoxStream<'static, Result<(usize, RecordBatch)>> {
    let stream = async_stream::try_stream! {
        let memory = task.reserve("shuffle");
        let (mut gathered, mut rows, mut seen) = (Vec::new(), vec![Vec::new(); count], 0);
        loop {
            let batch = batches.try_next().await?;
            let ended = batch.is_none();
            if let Some(batch) = batch {
                let parts = assign(&batch, input, seen)?;
                seen += batch.num_rows();
                if gathered.is_empty() && batch.num_rows() >= count * LEAST_PART_ROWS {
                    for divided in split(&batch, &parts, count)? {
                        yield divided;
                    }
                    continue;
                }
                for (row, part) in parts.into_iter().enumerate() {
                    rows[part].push((gathered.len(), row));
                }
                memory.grow(bytes_of(&batch) + 16 * batch.num_rows());
                gathered.push(batch);
            }
            if ended || memory.size() >= task.buffer_bytes() / 2 {
                for (part, rows) in rows.iter_mut().enumerate().filter(|(_, rows)| !rows.is_empty()) {
                    yield (part, gather(&gathered, &std::mem::take(rows))?);
                }
                gathered.clear();
                memory.free();
            }
            if ended {
                return;
            }
        }
    };
    stream.boxed()
}
