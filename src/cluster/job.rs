//! One job on a cluster, as its driver follows it.

use std::sync::Arc;

use arrow::array::RecordBatch;
use bytes::Bytes;
use foldhash::HashMap;
use futures::StreamExt;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::fragment::Request;
use super::messages::{Report, SharedFile, State};
use crate::error::{Error, Result};
use crate::execute::{Block, Plan, SpillBuffer};
use crate::io::{Batches, Task};

type Outcome = Result<Arc<[Block]>>;

pub struct RunningJob {
    pub task: Task,
    pub description: Bytes,
    pub files: Vec<SharedFile>,
    /// For each fragment, the rows that the driver holds for it.
    pub held: Vec<Vec<Plan>>,
    /// Cancelled when the job's tasks are no longer wanted.
    pub over: CancellationToken,
    fails_at_once: bool,
    spill: SpillBuffer,
    /// The rows that each attempt at a result has sent. They count once it has finished.
    arriving: Mutex<HashMap<u128, Vec<Block>>>,
    outcomes: watch::Sender<Vec<Option<Outcome>>>,
}

impl RunningJob {
    pub fn new(
        request: &Request,
        description: Bytes,
        files: Vec<SharedFile>,
        held: Vec<Vec<Plan>>,
        task: &Task,
    ) -> Self {
        let unwanted =
            |partition| request.only.as_ref().is_some_and(|only| !only.contains(&partition));
        let outcomes = (0..request.fragment.partitions).map(|partition| {
            unwanted(partition).then(|| Err(Error::internal("a partition that was not asked for")))
        });
        Self {
            task: task.clone(),
            description,
            files,
            held,
            over: CancellationToken::new(),
            fails_at_once: request.fails_at_once,
            spill: SpillBuffer::new(task),
            arriving: Mutex::default(),
            outcomes: watch::Sender::new(outcomes.collect()),
        }
    }

    pub fn has_succeeded(&self) -> bool {
        self.outcomes.borrow().iter().all(|outcome| matches!(outcome, Some(Ok(_))))
    }

    pub fn receive(&self, attempt: u128, batch: RecordBatch) {
        match self.spill.put(batch) {
            Ok(block) => self.arriving.lock().entry(attempt).or_default().push(block),
            Err(error) => self.fail(error),
        }
    }

    /// Whether the attempt is still wanted. The first to finish a partition gives its rows.
    pub fn hear(&self, Report { attempt, fragment, partition, events, state }: Report) -> bool {
        let gives_result = fragment + 1 == self.held.len();
        let is_settled =
            gives_result && !matches!(self.outcomes.borrow().get(partition), Some(None));
        if is_settled || self.over.is_cancelled() {
            return false;
        }
        events.into_iter().for_each(|event| self.task.job.report(event));
        let outcome = match state {
            State::Finished if gives_result => {
                Ok(self.arriving.lock().remove(&attempt).unwrap_or_default().into())
            }
            State::Failed(error) if gives_result && !self.fails_at_once => Err(error),
            State::Failed(error) => {
                self.fail(error);
                return false;
            }
            _ => return true,
        };
        self.outcomes.send_modify(|outcomes| {
            outcomes[partition].get_or_insert(outcome);
        });
        true
    }

    /// Fails every partition that has no outcome yet.
    pub fn fail(&self, error: Error) {
        self.over.cancel();
        self.outcomes.send_modify(|outcomes| {
            for outcome in outcomes {
                outcome.get_or_insert_with(|| Err(error.clone()));
            }
        });
    }

    async fn outcome(&self, partition: usize) -> Outcome {
        let mut outcomes = self.outcomes.subscribe();
        let settled =
            outcomes.wait_for(|all| all[partition].is_some()).await.map_err(Error::internal)?;
        settled[partition].clone().unwrap_or(Err(Error::Cancelled))
    }
}

/// What the job's readers hold. When the last lets go, the job is over.
pub struct Interest {
    job: Arc<RunningJob>,
    _ends_job: DropGuard,
}

impl Interest {
    pub fn new(job: Arc<RunningJob>) -> Self {
        Self { _ends_job: job.over.clone().drop_guard(), job }
    }

    pub fn read(self: Arc<Self>, partition: usize) -> Batches {
        let stream = async_stream::try_stream! {
            for block in self.job.outcome(partition).await?.iter() {
                yield self.job.spill.get(block)?;
            }
        };
        stream.boxed()
    }
}
