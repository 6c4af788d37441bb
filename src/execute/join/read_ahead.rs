//! Partitions that may be read, in part or whole, before their reader asks for them.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::events::give_way;
use crate::execute::Plan;
use crate::execute::spill::{Block, Size, SpillBuffer};
use crate::io::{Batches, Task};

pub struct ReadAhead {
    open: Box<dyn Fn(usize) -> Batches + Send + Sync>,
    partitions: Vec<tokio::sync::Mutex<Partition>>,
    /// The partitions that are open and have no reader. A source lets only a few be open at once,
    /// so these are read to their end before a reader opens another.
    paused: Mutex<Vec<usize>>,
    spill: SpillBuffer,
    /// Of all that was read ahead.
    size: Mutex<Size>,
    task: Task,
}

#[derive(Default)]
struct Partition {
    blocks: VecDeque<Block>,
    rest: Rest,
}

#[derive(Default)]
enum Rest {
    #[default]
    Unopened,
    Open(Batches),
    Ended,
    Failed(Error),
}

impl ReadAhead {
    pub fn new(
        partitions: usize,
        open: impl Fn(usize) -> Batches + Send + Sync + 'static,
        task: &Task,
    ) -> Arc<Self> {
        Arc::new(Self {
            open: Box::new(open),
            partitions: (0..partitions).map(|_| Default::default()).collect(),
            paused: Mutex::default(),
            spill: SpillBuffer::within_budget(task),
            size: Mutex::default(),
            task: task.clone(),
        })
    }

    pub fn of(plan: Plan, task: &Task) -> Arc<Self> {
        Self::new(plan.partitions(), move |partition| plan.read(partition), task)
    }

    pub fn partitions(&self) -> usize {
        self.partitions.len()
    }

    pub async fn is_untouched(&self) -> bool {
        for partition in &self.partitions {
            if !matches!(partition.lock().await.rest, Rest::Unopened) {
                return false;
            }
        }
        true
    }

    /// Whether all the rows are within a limit. It reads little more than that, and how much more
    /// depends on timing, but the answer does not.
    pub async fn is_within(self: &Arc<Self>, limit: Size) -> Result<bool> {
        if self.exceeds(limit) {
            return Ok(false);
        }
        let paused = std::mem::take(&mut *self.paused.lock());
        let others = (0..self.partitions()).filter(|number| !paused.contains(number));
        let order: Vec<_> = paused.iter().copied().chain(others).enumerate().collect();
        let advance = |(turn, number): (usize, usize)| {
            // The first few always start, since readers will ask for them together.
            let (this, mut must_start) = (self.clone(), turn < self.task.resources.concurrency);
            async move {
                let mut partition = this.partitions[number].lock().await;
                while (std::mem::take(&mut must_start) || !this.exceeds(limit))
                    && this.read_one(number, &mut partition).await?
                {}
                if matches!(partition.rest, Rest::Open(_)) {
                    this.paused.lock().push(number);
                }
                Ok(())
            }
        };
        self.task.for_each(order, advance).await?;
        Ok(!self.exceeds(limit))
    }

    fn exceeds(&self, limit: Size) -> bool {
        let size = *self.size.lock();
        size.rows > limit.rows || size.in_table() > limit.bytes
    }

    async fn pull(&self, number: usize, rest: &mut Rest) -> Result<Option<RecordBatch>> {
        if matches!(rest, Rest::Unopened) {
            *rest = Rest::Open((self.open)(number));
        }
        let next = match rest {
            Rest::Open(batches) => batches.try_next().await,
            Rest::Failed(error) => Err(error.clone()),
            Rest::Unopened | Rest::Ended => Ok(None),
        };
        match &next {
            Ok(Some(_)) => {}
            Ok(None) => *rest = Rest::Ended,
            Err(error) => *rest = Rest::Failed(error.clone()),
        }
        next
    }

    /// False at the partition's end.
    async fn read_one(&self, number: usize, partition: &mut Partition) -> Result<bool> {
        let Some(batch) = self.pull(number, &mut partition.rest).await? else { return Ok(false) };
        *self.size.lock() += Size::of(&batch);
        let block = self.spill.put(batch);
        let block = block.inspect_err(|error| partition.rest = Rest::Failed(error.clone()))?;
        partition.blocks.push_back(block);
        Ok(true)
    }

    /// Reads these partitions to their ends, beside any reader that shares them.
    pub async fn finish(&self, numbers: Vec<usize>) -> Result<()> {
        for number in numbers {
            loop {
                let mut partition = self.partitions[number].lock().await;
                if !self.read_one(number, &mut partition).await? {
                    break;
                }
            }
        }
        Ok(())
    }

    async fn claim(&self, number: usize) -> Result<()> {
        self.paused.lock().retain(|paused| *paused != number);
        let is_unopened = matches!(self.partitions[number].lock().await.rest, Rest::Unopened);
        let paused = if is_unopened { self.paused.lock().clone() } else { Vec::new() };
        self.finish(paused).await
    }

    async fn next(&self, number: usize, partition: &mut Partition) -> Result<Option<RecordBatch>> {
        let Some(block) = partition.blocks.pop_front() else {
            return self.pull(number, &mut partition.rest).await;
        };
        if !partition.blocks.is_empty() {
            give_way().await;
        }
        self.spill.take(block).map(Some)
    }

    /// A partition's rows, for its one reader. Dropping them closes it.
    pub fn take(self: &Arc<Self>, number: usize) -> Batches {
        let this = self.clone();
        let stream = async_stream::try_stream! {
            this.claim(number).await?;
            let ended = Partition { blocks: VecDeque::new(), rest: Rest::Ended };
            let mut partition = std::mem::replace(&mut *this.partitions[number].lock().await, ended);
            while let Some(batch) = this.next(number, &mut partition).await? {
                yield batch;
            }
        };
        stream.boxed()
    }

    /// A partition's rows, which [`Self::finish`] can still read ahead.
    pub fn share(self: &Arc<Self>, number: usize) -> Batches {
        let this = self.clone();
        let stream = async_stream::try_stream! {
            this.claim(number).await?;
            let mut reader = Reader { paused: &this.paused, unfinished: Some(number) };
            loop {
                let mut partition = this.partitions[number].lock().await;
                let Some(batch) = this.next(number, &mut partition).await? else { break };
                drop(partition);
                yield batch;
            }
            reader.unfinished.take();
        };
        stream.boxed()
    }

    /// All the rows, in order.
    pub async fn into_batches(self: Arc<Self>) -> Result<Vec<RecordBatch>> {
        let mut batches = Vec::new();
        for (number, partition) in self.partitions.iter().enumerate() {
            let mut partition = partition.lock().await;
            while let Some(batch) = self.next(number, &mut partition).await? {
                batches.push(batch);
            }
        }
        Ok(batches)
    }
}

/// Pauses a shared partition if its reader leaves before the end.
struct Reader<'a> {
    paused: &'a Mutex<Vec<usize>>,
    unfinished: Option<usize>,
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        self.paused.lock().extend(self.unfinished);
    }
}
