//! Moving rows between partitions, within one process.
//!
//! All input is put aside first, so output partitions can be read in any order and a few at a
//! time, which DataFusion's streaming repartition does not allow.

mod distribution;
mod ranges;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::RecordBatch;
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;

pub use distribution::{Distribution, assigned, hashed};
pub use ranges::{Bounds, Sample, ranged};

use super::coalesce::group_of;
use super::spill::{Prepared, SMALL_BYTES, SpillBuffer, Stored};
use super::{Operator, Plan, bytes_of, in_order};
use crate::error::{Error, Result};
use crate::functions::program::Id;
use crate::io::{Batches, Task};
use crate::logical::SortKey;
use ranges::{Sampler, choose_bounds};

pub(super) struct Exchange {
    distribution: Distribution,
    moved: Prepared<Moved>,
}

enum Moved {
    /// A part for each input.
    Gathered(Arc<Stored>),
    /// So few that spreading them gains nothing, and would only scatter their order.
    Few(Vec<RecordBatch>),
    /// A part for each output.
    Divided(Arc<Stored>),
}

impl Exchange {
    pub fn new(distribution: Distribution) -> Self {
        Self { distribution, moved: Prepared::default() }
    }

    async fn prepare(&self, input: Plan) -> Result<Moved> {
        let (task, inputs) = (Task::of(&input.context)?, input.partitions());
        let (read, outputs) = (|partition| input.read(partition), self.distribution.partitions());
        match &self.distribution {
            Distribution::Assigned { target, .. } => {
                let assign = assigned(&input.node.schema(), target, inputs, outputs)?;
                // A job that only repartitions still streams.
                let spill = SpillBuffer::new(&task);
                let divided = Stored::divide_into(spill, inputs, read, outputs, assign, &task);
                divided.await.map(Moved::Divided)
            }
            Distribution::Hash { keys, .. } => by_hash(&input, keys, outputs, &task).await,
            Distribution::Range { keys, is_optional, .. } => {
                by_range(&input, keys, outputs, *is_optional, &task).await
            }
            _ => Stored::gather(inputs, read, &task).await.map(Moved::Gathered),
        }
    }
}

/// Divides the rows as they come. While they are few, it keeps them undivided as well.
async fn by_hash(input: &Plan, keys: &[Id], outputs: usize, task: &Task) -> Result<Moved> {
    let (bytes, first) = (Arc::new(AtomicUsize::new(0)), Arc::new(Mutex::new(Vec::new())));
    let read = |partition| {
        let (bytes, first) = (bytes.clone(), first.clone());
        let keep = move |batch: &RecordBatch| {
            if bytes.fetch_add(bytes_of(batch), Ordering::Relaxed) < SMALL_BYTES {
                first.lock().push((partition, batch.clone()));
            }
        };
        input.read(partition).inspect_ok(keep).boxed()
    };
    let assign = hashed(&input.node.schema(), keys, outputs)?;
    let divided = Stored::divide(input.partitions(), read, outputs, assign, task).await?;
    if bytes.load(Ordering::Relaxed) >= SMALL_BYTES {
        return Ok(Moved::Divided(divided));
    }
    let mut all = std::mem::take(&mut *first.lock());
    all.sort_by_key(|(partition, _)| *partition);
    Ok(Moved::Few(all.into_iter().map(|(_, batch)| batch).collect()))
}

/// Samples the rows while it gathers them, and then divides them.
async fn by_range(
    input: &Plan,
    keys: &[SortKey],
    outputs: usize,
    is_optional: bool,
    task: &Task,
) -> Result<Moved> {
    let (schema, inputs) = (input.node.schema(), input.partitions());
    let sampler = |_| Ok(Arc::new(Mutex::new(Sampler::new(&schema, keys)?)));
    let samplers = (0..inputs).map(sampler).collect::<Result<Vec<_>>>()?;
    let read = |partition: usize| {
        let sampler = samplers[partition].clone();
        let sample = move |batch: RecordBatch| sampler.lock().add(&batch).map(|()| batch);
        input.read(partition).map(move |batch| batch.and_then(&sample)).boxed()
    };
    let gathered = Stored::gather(inputs, read, task).await?;
    if is_optional && gathered.bytes < SMALL_BYTES {
        return Ok(Moved::Few(gathered.read_all().try_collect().await?));
    }
    let samples = samplers.iter().map(|sampler| sampler.lock().finish());
    let bounds = choose_bounds(&samples.collect::<Result<Vec<_>>>()?, outputs)?;
    let assign = ranged(&schema, keys, &[bounds])?;
    let divided = Stored::divide(inputs, gathered.into_reader()?, outputs, assign, task);
    divided.await.map(Moved::Divided)
}

impl Operator for Exchange {
    fn partitions(&self, _: usize) -> usize {
        self.distribution.partitions()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        if let Distribution::InOrder(outputs) = self.distribution {
            let group = group_of(partition, input.partitions(), outputs);
            return Ok(in_order(input, group));
        }
        let batches = async move {
            Ok::<_, Error>(match self.moved.get(self.prepare(input)).await? {
                Moved::Gathered(all) => all.read_all(),
                Moved::Few(all) if partition == 0 => stream::iter(all.clone()).map(Ok).boxed(),
                Moved::Few(_) => stream::empty().boxed(),
                Moved::Divided(parts) => parts.read(partition),
            })
        };
        Ok(stream::once(batches).try_flatten().boxed())
    }
}
