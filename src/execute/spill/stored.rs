//! Whole inputs, put aside in a spill buffer so that they can be measured, divided and read again.

use std::ops::AddAssign;
use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::{Block, SpillBuffer};
use crate::error::{Error, Result};
use crate::execute::batch_of;
use crate::execute::batches::{bytes_of, gather};
use crate::io::{Batches, Task};
use crate::values::copy::take_all;

/// Below this, spreading work over the cores gains nothing, and would only scatter the rows.
pub const SMALL_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub rows: usize,
    pub bytes: usize,
}

impl Size {
    pub fn of(batch: &RecordBatch) -> Self {
        Self { rows: batch.num_rows(), bytes: bytes_of(batch) }
    }

    /// The bytes of these rows together with a hash table of them.
    pub fn in_table(self) -> usize {
        const ENTRY_BYTES: usize = 32;
        self.bytes + ENTRY_BYTES * self.rows
    }
}

impl AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        (self.rows, self.bytes) = (self.rows + other.rows, self.bytes + other.bytes);
    }
}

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
    sizes: Vec<Size>,
    pub bytes: usize,
}

impl Stored {
    fn new(spill: Arc<SpillBuffer>, parts: Vec<Vec<Block>>, sizes: Vec<Size>) -> Arc<Self> {
        Arc::new(Self { spill, parts, bytes: sizes.iter().map(|size| size.bytes).sum(), sizes })
    }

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
                let (mut blocks, mut size) = (Vec::new(), Size::default());
                while let Some(batch) = batches.try_next().await? {
                    size += Size::of(&batch);
                    blocks.push(spill.put(batch)?);
                }
                Ok((blocks, size))
            }
        };
        let (parts, sizes): (_, Vec<_>) =
            task.for_each(0..inputs, store).await?.into_iter().unzip();
        Ok(Self::new(spill, parts, sizes))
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
                divided.and_then(|(part, batch)| Ok((part, Size::of(&batch), spill.put(batch)?)))
            };
            divided(read(input), input, count, assign.clone(), task.clone())
                .map(store)
                .try_collect::<Vec<_>>()
        };
        let mut parts: Vec<_> = (0..count).map(|_| Vec::new()).collect();
        let mut sizes = vec![Size::default(); count];
        for (part, size, block) in task.for_each(0..inputs, divide).await?.into_iter().flatten() {
            parts[part].push(block);
            sizes[part] += size;
        }
        Ok(Self::new(spill, parts, sizes))
    }

    pub fn size(&self, part: usize) -> Size {
        self.sizes[part]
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

    /// Reads each part just once, and frees its batches as it goes.
    pub fn into_reader(self: Arc<Self>) -> Result<impl Fn(usize) -> Batches + Sync> {
        let Self { spill, parts, .. } =
            Arc::into_inner(self).ok_or_else(|| Error::internal("rows that another step reads"))?;
        let parts = Mutex::new(parts);
        Ok(move |part: usize| {
            let (blocks, spill) = (std::mem::take(&mut parts.lock()[part]), spill.clone());
            let read = move |block| {
                let batch = spill.get(&block);
                tokio::task::yield_now().map(|()| batch)
            };
            futures::stream::iter(blocks).then(read).boxed()
        })
    }

    pub fn read_all(self: &Arc<Self>) -> Batches {
        let stored = self.clone();
        futures::stream::iter(0..self.parts()).flat_map(move |part| stored.read(part)).boxed()
    }
}

/// The rows of a batch that go to each part.
fn split(batch: &RecordBatch, parts: &[usize], count: usize) -> Result<Vec<(usize, RecordBatch)>> {
    let mut rows: Vec<_> = (0..count).map(|_| Vec::with_capacity(parts.len() / count)).collect();
    parts.iter().zip(0_u32..).for_each(|(part, row)| rows[*part].push(row));
    let taken = |(part, rows): (usize, Vec<u32>)| {
        let rows = UInt32Array::from(rows);
        let columns = take_all(batch.columns(), &rows)?;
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
