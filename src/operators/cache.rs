//! The rows of a cached DataFrame, which the first job to need them computes for all.

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::stored::{Prepared, Stored};
use super::{Operator, Plan};
use crate::error::{Error, Result};
use crate::io::{Batches, Task};

type Slot = Arc<OnceCell<(SchemaRef, Arc<Stored>)>>;

/// It has no slot once it is released.
pub struct Cache(Mutex<Option<Slot>>);

impl Default for Cache {
    fn default() -> Self {
        Self(Mutex::new(Some(Slot::default())))
    }
}

impl Cache {
    pub fn is_wanted(&self) -> bool {
        self.0.lock().is_some()
    }

    pub fn is_filled(&self) -> bool {
        self.filled().is_some()
    }

    pub fn release(&self) {
        self.0.lock().take();
    }

    /// The rows, if a job has computed them.
    pub(super) fn filled(&self) -> Option<ReadCache> {
        let reader = ReadCache::new(self);
        reader.slot.initialized().then_some(reader)
    }
}

pub(super) struct ReadCache {
    slot: Slot,
    partitions: OnceLock<usize>,
    /// A failure is this job's alone, and the next one tries again.
    rows: Prepared<Arc<Stored>>,
}

impl ReadCache {
    pub fn new(cache: &Cache) -> Self {
        Self {
            slot: cache.0.lock().clone().unwrap_or_default(),
            partitions: OnceLock::new(),
            rows: Prepared::default(),
        }
    }

    pub fn bytes(&self) -> Option<usize> {
        self.slot.get().map(|(_, stored)| stored.bytes)
    }

    async fn fill(&self, input: Plan) -> Result<Arc<Stored>> {
        let task = Task::of(&input.context)?;
        let gather = Stored::gather(input.partitions(), |partition| input.read(partition), &task);
        let filled = async { gather.await.map(|stored| (input.node.schema(), stored)) };
        Ok(self.slot.get_or_try_init(|| filled).await?.1.clone())
    }
}

impl Operator for ReadCache {
    fn schema(&self, input: SchemaRef) -> SchemaRef {
        self.slot.get().map_or(input, |(schema, _)| schema.clone())
    }

    fn partitions(&self, input: usize) -> usize {
        *self.partitions.get_or_init(|| self.slot.get().map_or(input, |(_, stored)| stored.parts()))
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let partitions = self.partitions(input.partitions());
        let batches = async move {
            let stored = self.rows.get(self.fill(input)).await?.clone();
            // Another reader may have filled the cache, from a source that it cut differently.
            let parts = (partition..stored.parts()).step_by(partitions);
            Ok::<_, Error>(futures::stream::iter(parts).flat_map(move |part| stored.read(part)))
        };
        Ok(futures::stream::once(batches).try_flatten().boxed())
    }
}

impl fmt::Display for ReadCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cache")
    }
}
