//! The sources and actions of RDDs, whose frames hold chunks of pickled elements.

use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::{StreamExt, TryStreamExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::iterate::KEEP_ALIVE;
use super::{Allowance, Frame, Session};
use crate::error::{Error, Result};
use crate::events::Job;
use crate::execute::{Block, Chunk, Plan, SpillBuffer, chunk_batch, chunk_fields, chunks_in};
use crate::io::{Batches, Task};
use crate::plan::arrow_schema;
use crate::resolve::Relation;

/// A list's pointer to an element.
const ELEMENT_BYTES: usize = 8;
/// How far a partition runs ahead of an iterator's consumer. All but a few batches are on disk.
const AHEAD_BYTES: usize = 512 << 20;
const AHEAD_IN_MEMORY: usize = 8;
/// A file is freed once all its batches are consumed.
const BATCHES_PER_FILE: usize = 256;

impl Session {
    pub fn local_chunks(self: &Arc<Self>, partitions: Vec<Vec<Chunk>>) -> Result<Frame> {
        let (fields, schema) = (chunk_fields(), arrow_schema(&chunk_fields()));
        let batches = |chunks: Vec<Chunk>| {
            chunks.into_iter().map(|chunk| chunk_batch(chunk, schema.clone())).collect()
        };
        let partitions = partitions.into_iter().map(batches).collect::<Result<_>>()?;
        Ok(Frame::new(self.clone(), Relation::of_partitions(&fields, partitions)?))
    }
}

impl Frame {
    pub async fn partitions(&self, job: &Job) -> Result<usize> {
        self.run_unobserved(job, async |_, plan, _| Ok(plan.partitions())).await
    }

    /// How many elements each partition has.
    pub async fn count_elements(&self, job: &Job) -> Result<Vec<u64>> {
        let count = |plan: &Plan, partition| {
            plan.read(partition)
                .try_fold(0, |sum, batch| async move { Ok(sum + elements(&chunks_in(&batch)?)) })
        };
        self.run_unobserved(job, async |_, plan, task| {
            task.for_each(0..plan.partitions(), |partition| count(&plan, partition)).await
        })
        .await
    }

    /// The chunks of the `chosen` partitions, or of all. If some number of elements is `enough`,
    /// it runs one partition, and then ever more at once until it has them.
    pub async fn collect_chunks(
        &self,
        chosen: Option<&[usize]>,
        enough: Option<u64>,
        allowance: &Arc<Allowance>,
        job: &Job,
    ) -> Result<Vec<Chunk>> {
        let read = |plan: &Plan, partition| {
            let allowance = allowance.clone();
            let admit = move |batch: Result<RecordBatch>| -> Result<_> {
                let chunks = chunks_in(&batch?)?;
                let pickled: usize = chunks.iter().map(|chunk| chunk.pickled.len()).sum();
                allowance.expect(pickled + ELEMENT_BYTES * elements(&chunks) as usize)?;
                Ok(chunks)
            };
            plan.read(partition).map(admit).try_concat()
        };
        self.run_unobserved(job, async |_, plan, task| {
            allowance.reset();
            let all: Vec<_> = (0..plan.partitions()).collect();
            let (mut rest, mut chunks) = (chosen.unwrap_or(&all), Vec::new());
            if let Some(stray) = rest.iter().find(|partition| **partition >= all.len()) {
                return Err(Error::argument(format!("The RDD has no partition {stray}.")));
            }
            let mut at_once = if enough.is_some() { 1 } else { rest.len() };
            while !rest.is_empty() && enough.is_none_or(|enough| elements(&chunks) < enough) {
                let (now, later) = rest.split_at(at_once.min(rest.len()));
                let plan = plan.only(now);
                let found = task.for_each(now.to_vec(), |partition| read(&plan, partition)).await?;
                chunks.extend(found.into_iter().flatten());
                (rest, at_once) = (later, at_once * 4);
            }
            Ok(chunks)
        })
        .await
    }

    /// Every batch in order, while the next partitions are computed. Dropping it stops the work.
    pub async fn iterate_ahead(&self, job: &Job) -> Result<Batches> {
        self.run_unobserved(job, async |_, plan, task| {
            let mut batches = ahead(plan, task.clone()).fuse();
            // Until the first batch the job can still start again.
            let first = futures::stream::iter(batches.try_next().await?.map(Ok));
            let hold = job.hold();
            let held = move |batch| {
                let _until_dropped = &hold;
                batch
            };
            Ok(first.chain(batches).map(held).boxed())
        })
        .await
    }
}

fn elements(chunks: &[Chunk]) -> u64 {
    chunks.iter().map(|chunk| chunk.count).sum()
}

struct Parked {
    spill: Arc<SpillBuffer>,
    block: Block,
    _room: [Option<OwnedSemaphorePermit>; 2],
}

fn ahead(plan: Plan, task: Task) -> Batches {
    let stream = async_stream::try_stream! {
        let mut partitions = (0..plan.partitions()).map(|partition| {
            let (sender, receiver) = mpsc::unbounded_channel();
            let producer = tokio::spawn(park(plan.read(partition), sender, task.clone()));
            (receiver, AbortOnDropHandle::new(producer))
        });
        let mut running: std::collections::VecDeque<_> =
            partitions.by_ref().take(task.resources.concurrency).collect();
        while let Some((mut receiver, producer)) = running.pop_front() {
            while let Some(Parked { spill, block, .. }) = receiver.recv().await {
                yield spill.get(&block)?;
            }
            producer.await??;
            running.extend(partitions.next());
        }
    };
    stream.boxed()
}

async fn park(
    mut batches: Batches,
    sender: mpsc::UnboundedSender<Parked>,
    task: Task,
) -> Result<()> {
    let [in_all, in_memory] = [AHEAD_BYTES, AHEAD_IN_MEMORY].map(Semaphore::new).map(Arc::new);
    let (mut spill, mut parked) = (Arc::new(SpillBuffer::on_disk(&task)), 0);
    while let Some(batch) = batches.try_next().await? {
        let size = batch.get_array_memory_size().min(AHEAD_BYTES) as u32;
        // Servers drop a reader that stalls, so after a while one more batch is taken.
        let room = tokio::time::timeout(KEEP_ALIVE, in_all.clone().acquire_many_owned(size)).await;
        let place = in_memory.clone().try_acquire_owned().ok();
        let block = if place.is_some() { Block::Memory(batch) } else { spill.put(batch)? };
        let room = [room.ok().and_then(Result::ok), place];
        if sender.send(Parked { spill: spill.clone(), block, _room: room }).is_err() {
            break;
        }
        parked += 1;
        if parked % BATCHES_PER_FILE == 0 {
            spill = Arc::new(SpillBuffer::on_disk(&task));
        }
    }
    Ok(())
}
