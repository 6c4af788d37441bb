//! What running work may use, and how it is spread over the cores.

use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{
    MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};
use datafusion::prelude::SessionConfig;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::allocator;
use crate::error::{Error, Result};
use crate::events::{Job, Scope, give_way};
use crate::workers::Pool;

/// The other processes that run a session's jobs.
#[async_trait]
pub trait Cluster: Debug + Send + Sync + 'static {
    /// How many tasks can run at once.
    fn slots(&self) -> usize;

    /// Stops whatever still runs for a job, and waits until it has.
    async fn stop(&self, job: &Job);
}

/// What a session lends to its jobs.
#[derive(Debug)]
pub struct Resources {
    /// How many partitions run at once.
    pub concurrency: usize,
    pub memory: Arc<dyn MemoryPool>,
    pub spill_dir: PathBuf,
    pub workers: Pool,
    /// The cluster that jobs run on, unless they run in this process.
    pub cluster: Option<Arc<dyn Cluster>>,
}

impl Resources {
    /// How many partitions run at once, wherever that is.
    pub fn slots(&self) -> usize {
        self.cluster.as_ref().map_or(self.concurrency, |cluster| cluster.slots())
    }

    fn budget(&self) -> usize {
        match self.memory.memory_limit() {
            MemoryLimit::Finite(budget) => budget,
            _ => usize::MAX,
        }
    }

    /// Has freed memory kept for reuse while jobs hold more than those that stream, and yet leave
    /// most of the budget free.
    pub fn pace_allocator(&self) {
        const STREAMING_BYTES_PER_CORE: usize = 64 << 20;
        match self.memory.reserved() {
            held if held >= self.budget() / 4 => allocator::return_memory_soon(),
            held if held > STREAMING_BYTES_PER_CORE * self.concurrency.max(2) => {
                allocator::keep_memory()
            }
            _ => {}
        }
    }

    /// The same cores and memory, for Python functions that must not share workers.
    pub fn with_own_workers(&self) -> Self {
        let Self { concurrency, memory, spill_dir, cluster, .. } = self;
        let (memory, spill_dir, cluster) = (memory.clone(), spill_dir.clone(), cluster.clone());
        Self { concurrency: *concurrency, memory, spill_dir, cluster, workers: Pool::default() }
    }
}

/// The job that a piece of work belongs to, and its resources.
#[derive(Clone, Debug)]
pub struct Task {
    pub job: Job,
    pub resources: Arc<Resources>,
}

impl Task {
    pub fn of(context: &TaskContext) -> Result<Self> {
        let task = (context.session_config().get_extension::<Self>())
            .ok_or_else(|| Error::internal("a plan ran outside a job"))?;
        Ok(Self::clone(&task))
    }

    pub fn context(&self, config: SessionConfig) -> Arc<TaskContext> {
        let config = config.with_extension(Arc::new(self.clone()));
        Arc::new(TaskContext::default().with_session_config(config))
    }

    /// Whether partitions run in other processes, to which a connection cannot be handed.
    pub fn is_remote(&self) -> bool {
        self.resources.cluster.is_some()
    }

    /// Dropping a plan stops its work in this process at once, but not that on a cluster.
    pub async fn stop_remote_work(&self) {
        if let Some(cluster) = &self.resources.cluster {
            cluster.stop(&self.job).await;
        }
    }

    /// An account with the memory budget, for buffers.
    pub fn reserve(&self, name: &str) -> MemoryReservation {
        MemoryConsumer::new(name).register(&self.resources.memory)
    }

    /// The most that one partition of a sort, an aggregate, a window or a join holds. Several such
    /// steps may run in one pipeline, and each makes a copy as it spills.
    pub fn working_bytes(&self) -> usize {
        const LEAST: usize = 1 << 20;
        (self.resources.budget() / self.resources.concurrency / 4).max(LEAST)
    }

    /// The most that a step which streams holds in one buffer, however large the budget is.
    pub fn buffer_bytes(&self) -> usize {
        const MOST: usize = 32 << 20;
        self.working_bytes().min(MOST)
    }

    /// What all the partitions of a job that streams may hold at once.
    pub fn streaming_bytes(&self) -> usize {
        const FOR_EACH_CORE: usize = 128 << 20;
        self.resources.budget().min(FOR_EACH_CORE * self.resources.concurrency.max(2))
    }

    /// How much more the steps that hold rows may take between them. A quarter of the budget stays
    /// for scans, writers and the copies that spilling makes.
    pub fn spare_bytes(&self) -> usize {
        (self.resources.budget() / 4 * 3).saturating_sub(self.resources.memory.reserved())
    }

    /// Whether one partition's state of this size, which its reservation already counts, must go to
    /// disk. It keeps a little even when the budget is used up, so that its runs are never tiny.
    pub fn must_spill(&self, bytes: usize) -> bool {
        bytes >= self.working_bytes() || bytes >= self.buffer_bytes() / 4 && self.spare_bytes() == 0
    }

    /// Runs work for each item on the runtime's threads, a few at a time. The results keep the
    /// items' order, and the first error stops the rest.
    pub async fn for_each<I, T, F>(
        &self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> F,
    ) -> Result<Vec<T>>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.for_each_waiting(0, items, work).await
    }

    /// Like [`Self::for_each`], for work that mostly waits: `at_once` may exceed the cores.
    pub async fn for_each_waiting<I, T, F>(
        &self,
        at_once: usize,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> F,
    ) -> Result<Vec<T>>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let mut running = tokio::task::JoinSet::new();
        let mut results = Vec::new();
        for (index, item) in items.into_iter().enumerate() {
            if running.len() >= at_once.max(self.resources.concurrency)
                && let Some(finished) = running.join_next().await
            {
                results.push(finished??);
            }
            let work = Scope { divides: true, ..Scope::current() }.carry(work(item));
            running.spawn(async move { Ok::<_, Error>((index, work.await?)) });
        }
        while let Some(finished) = running.join_next().await {
            results.push(finished??);
        }
        results.sort_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}

/// Drives a stream on a task of its own, one item ahead of its consumer. Dropping the result
/// stops the task.
pub fn in_background<T: Send + 'static>(
    items: impl Stream<Item = Result<T>> + Send + 'static,
) -> BoxStream<'static, Result<T>> {
    let stream = async_stream::try_stream! {
        let (sender, mut receiver) = mpsc::channel(1);
        let producer = AbortOnDropHandle::new(tokio::spawn(Scope::current().carry(async move {
            let mut items = std::pin::pin!(items);
            while let Ok(slot) = sender.reserve().await {
                let Some(item) = items.try_next().await? else { break };
                slot.send(item);
            }
            Ok::<_, Error>(())
        })));
        while let Some(item) = receiver.recv().await {
            // Tokio keeps the producer, which has just been woken, for this thread. It would send
            // its next request only after this item was dealt with.
            give_way().await;
            yield item;
        }
        // A producer that failed or panicked must not look finished.
        producer.await??;
    };
    stream.boxed()
}
