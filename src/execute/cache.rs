//! Reading a cache or a shared subplan, after computing its rows if no reader has yet.

use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use futures::{StreamExt, TryStreamExt};

use super::spill::{Prepared, Stored};
use super::{Operator, Plan};
use crate::error::{Error, Result};
use crate::io::{Batches, Statistics, Task};
use crate::logical::{CacheSlot, CachedRows};

struct Filled {
    schema: SchemaRef,
    stored: Arc<Stored>,
    statistics: Statistics,
}

impl Filled {
    async fn new(schema: SchemaRef, stored: Arc<Stored>) -> Result<Self> {
        let rows: usize = (0..stored.parts()).map(|part| stored.size(part).rows).sum();
        let first = stored.read_all().try_next().await?;
        let statistics = Statistics { rows: rows as f64, ..Statistics::of_batches(first.iter()) };
        Ok(Self { schema, stored, statistics })
    }
}

impl CachedRows for Filled {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn partitions(&self) -> usize {
        self.stored.parts()
    }

    fn bytes(&self) -> usize {
        self.stored.bytes
    }

    fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    fn read(&self, partition: usize) -> Batches {
        self.stored.read(partition)
    }
}

pub(super) struct ReadCache {
    slot: CacheSlot,
    partitions: OnceLock<usize>,
    /// A failure is this job's alone, and the next one tries again.
    rows: Prepared<Arc<dyn CachedRows>>,
}

impl ReadCache {
    pub fn new(slot: CacheSlot) -> Self {
        Self { slot, partitions: OnceLock::new(), rows: Prepared::default() }
    }

    async fn fill(&self, input: Plan) -> Result<Arc<dyn CachedRows>> {
        let task = Task::of(&input.context)?;
        let fill = || async {
            let gather = Stored::gather(input.partitions(), |part| input.read(part), &task);
            let filled = Filled::new(input.node.schema(), gather.await?).await?;
            Ok(Arc::new(filled) as Arc<dyn CachedRows>)
        };
        self.slot.get_or_try_init(fill).await.cloned()
    }
}

impl Operator for ReadCache {
    fn schema(&self, input: SchemaRef) -> SchemaRef {
        self.slot.get().map_or(input, |rows| rows.schema())
    }

    fn partitions(&self, input: usize) -> usize {
        *self.partitions.get_or_init(|| self.slot.get().map_or(input, |rows| rows.partitions()))
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let partitions = self.partitions(input.partitions());
        let batches = async move {
            let rows = self.rows.get(self.fill(input)).await?.clone();
            // Another reader may have filled the cache, from a source that it cut differently.
            let parts = (partition..rows.partitions()).step_by(partitions);
            Ok::<_, Error>(futures::stream::iter(parts).flat_map(move |part| rows.read(part)))
        };
        Ok(futures::stream::once(batches).try_flatten().boxed())
    }
}
