//! One attempt at one partition of a fragment, on an executor.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::RecordBatch;
use ballista_core::serde::scheduler::PartitionLocation;
use datafusion::error::{DataFusionError, Result as PlanResult};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use tokio::io::AsyncReadExt;
use tokio::sync::mpsc;
use tokio_util::io::StreamReader;
use tokio_util::task::AbortOnDropHandle;

use super::application::{Application, Host};
use super::fragment::Supplies;
use super::messages::{Report, State};
use super::outline::Stage;
use super::shuffle::{Failure, Framer, Received};
use crate::error::{Error, Result};
use crate::events::Job;
use crate::execute::Plan;
use crate::io::{Batches, Task, in_background};
use crate::portable::{batch_from_bytes, batch_to_bytes};

/// How often a task reports its progress, and so learns that it is no longer wanted.
const REPORT_INTERVAL: Duration = Duration::from_millis(100);

pub struct Assignment {
    pub stage: Stage,
    pub partition: usize,
    /// The shuffle files behind each exchange.
    pub inputs: Vec<Vec<PartitionLocation>>,
}

struct Attempt {
    id: u128,
    assignment: Assignment,
    application: Arc<Application>,
    host: Arc<Host>,
    task: Task,
}

/// The task's frames. Ballista learns only that a task failed; the driver gets the cause.
pub fn run_task(
    host: Arc<Host>,
    assignment: Assignment,
) -> BoxStream<'static, PlanResult<RecordBatch>> {
    let stream = async_stream::try_stream! {
        host.stir();
        let application = host.application(&assignment.stage.ticket)?;
        let task = Task { job: Job::forwarding(), resources: application.resources.clone() };
        let attempt = Arc::new(Attempt { id: rand::random(), assignment, application, host, task });
        let mut outcome = Err(Failure::Own(Error::Cancelled));
        if attempt.report(State::Running).await.map_err(to_retry)? {
            let (sender, mut frames) = mpsc::channel(1);
            let work = AbortOnDropHandle::new(attempt.host.engine.spawn(attempt.clone().compute(sender)));
            let supervisor = AbortOnDropHandle::new(tokio::spawn(attempt.clone().supervise(work)));
            while let Some(frame) = frames.recv().await {
                yield frame;
            }
            outcome = supervisor.await.map_err(Error::from)?;
        }
        attempt.end(outcome).await?;
    };
    stream.boxed()
}

impl Attempt {
    fn path(&self, rest: &str) -> String {
        self.application.path(self.assignment.stage.ticket.job, rest)
    }

    /// Whether the driver still wants this attempt.
    async fn report(&self, state: State) -> Result<bool> {
        let report = Report {
            attempt: self.id,
            fragment: self.assignment.stage.ticket.fragment,
            partition: self.assignment.partition,
            events: self.task.job.take_events(),
            state,
        };
        self.application.driver.ask(&self.path("report"), &report).await
    }

    async fn supervise(
        self: Arc<Self>,
        mut work: AbortOnDropHandle<Result<(), Failure>>,
    ) -> Result<(), Failure> {
        loop {
            if let Ok(ended) = tokio::time::timeout(REPORT_INTERVAL, &mut work).await {
                return ended.map_err(Error::from)?;
            }
            let answer = self.report(State::Running).await;
            if !matches!(answer, Ok(true)) {
                self.task.job.cancel();
                work.abort();
                let _ = work.await;
                return Err(answer.map_or_else(Failure::Driver, |_| Failure::Own(Error::Cancelled)));
            }
        }
    }

    async fn end(&self, outcome: Result<(), Failure>) -> PlanResult<()> {
        let gives_result = self.assignment.stage.receivers == 0;
        let (state, for_ballista) = match outcome {
            Ok(()) => (State::Finished, Ok(())),
            Err(Failure::Fetch(error)) => (State::Stopped, Err(DataFusionError::External(error))),
            Err(Failure::Driver(error)) => (State::Stopped, Err(to_retry(error))),
            Err(Failure::Own(error)) => {
                let state = if matches!(error, Error::Cancelled) {
                    State::Stopped
                } else {
                    State::Failed(error)
                };
                // It is for the driver to say whether a partition's failure ends the job.
                let failed = DataFusionError::Execution("the task did not finish".into());
                (state, if gives_result { Ok(()) } else { Err(failed) })
            }
        };
        let reported = self.report(state).await;
        self.host.stir();
        reported.map_err(to_retry).and(for_ballista)
    }

    async fn compute(self: Arc<Self>, frames: mpsc::Sender<RecordBatch>) -> Result<(), Failure> {
        let Assignment { stage, partition, inputs } = &self.assignment;
        let loaded = self.application.fragment(&stage.ticket, &self.host).await?;
        let mut received = Vec::new();
        for locations in inputs {
            received
                .push(Received::fetch(locations, *partition, &self.host.tls, &self.task).await?);
        }
        let supplies: Arc<dyn Supplies> =
            Arc::new(TaskSupplies { attempt: self.clone(), received });
        let plan =
            Plan { node: loaded.plan(&self.task).await?, context: supplies.context(&self.task) };
        let Some(route) = &loaded.route else {
            let (path, mut batches) =
                (self.path(&format!("rows/{}", self.id)), in_background(plan.read(*partition)));
            while let Some(batch) = batches.try_next().await? {
                self.application
                    .driver
                    .send(&path, batch_to_bytes(&batch)?)
                    .await
                    .map_err(Failure::Driver)?;
            }
            return Ok(());
        };
        let mut framer = Framer::new(*partition, stage.receivers)?;
        let mut parcels = route.send(plan, *partition).await?;
        while let Some((receivers, batch)) = parcels.try_next().await? {
            let bytes = batch_to_bytes(&batch)?;
            for receiver in receivers {
                frames.send(framer.frame(receiver, &bytes)?).await.map_err(|_| Error::Cancelled)?;
            }
        }
        Ok(())
    }
}

/// Ballista runs a task again after an I/O error, up to four times.
fn to_retry(error: Error) -> DataFusionError {
    DataFusionError::IoError(std::io::Error::other(error.to_string()))
}

struct TaskSupplies {
    attempt: Arc<Attempt>,
    received: Vec<Arc<Received>>,
}

impl Supplies for TaskSupplies {
    fn held(&self, number: usize, partition: usize) -> Batches {
        let attempt = self.attempt.clone();
        let stream = async_stream::try_stream! {
            let (driver, fragment) = (&attempt.application.driver, attempt.assignment.stage.ticket.fragment);
            let path = attempt.path(&format!("held/{fragment}/{number}/{partition}"));
            let body = driver.stream(&path, Vec::new()).await?.into_data_stream();
            let mut body = StreamReader::new(body.map_err(std::io::Error::other));
            // Each batch follows its length, and a length of 0 ends them.
            while let length @ 1.. = body.read_u64().await.map_err(|error| driver.unreachable(&error))? {
                let mut bytes = vec![0; length as usize];
                body.read_exact(&mut bytes).await.map_err(|error| driver.unreachable(&error))?;
                yield batch_from_bytes(&bytes)?;
            }
        };
        stream.boxed()
    }

    fn received(&self, number: usize) -> Batches {
        self.received[number].clone().read()
    }
}
