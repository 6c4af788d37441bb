//! The port on which a driver answers its jobs' tasks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, Path, State as With};
use axum::routing::post;
use bytes::Bytes;
use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio_util::io::ReaderStream;
use tonic::service::Routes;

use super::Build;
use super::job::RunningJob;
use super::messages::{Report, State};
use super::transport::Refusal;
use crate::error::{Error, Result};
use crate::events::Job;
use crate::portable::{batch_from_bytes, batch_to_bytes, from_bytes, to_bytes};

/// A task that has not reported for this long is taken for dead, and is not waited for.
const SILENCE: Duration = Duration::from_secs(2);
const FILE_CHUNK_BYTES: usize = 256 << 10;

pub struct Service {
    pub application: String,
    build: Build,
    /// `None` once the driver has closed.
    jobs: Mutex<Option<HashMap<u64, Arc<RunningJob>>>>,
    /// The attempts under way, each with its action and the time of its last report.
    attempts: Mutex<HashMap<u128, (Job, Instant)>>,
}

type Shared = With<Arc<Service>>;

impl Service {
    pub fn new(build: Build) -> Self {
        let (application, jobs) =
            (uuid::Uuid::new_v4().to_string(), Some(HashMap::default()).into());
        Self { application, build, jobs, attempts: Mutex::default() }
    }

    pub fn routes(self: Arc<Self>) -> Routes {
        let routes = axum::Router::new()
            .route("/ended", post(ended))
            .route("/jobs/{job}/plan", post(plan))
            .route("/jobs/{job}/files/{number}", post(file))
            .route("/jobs/{job}/held/{fragment}/{number}/{partition}", post(held))
            .route("/jobs/{job}/rows/{attempt}", post(rows))
            .route("/jobs/{job}/report", post(report));
        let routes = axum::Router::new().nest(&format!("/{}", self.application), routes);
        routes.layer(DefaultBodyLimit::disable()).with_state(self).into()
    }

    pub fn admit(&self, number: u64, job: Arc<RunningJob>) {
        match &mut *self.jobs.lock() {
            Some(jobs) => drop(jobs.insert(number, job)),
            None => job.fail(Error::Cancelled),
        }
    }

    pub fn dismiss(&self, number: u64) {
        self.jobs.lock().as_mut().map(|jobs| jobs.remove(&number));
        self.attempts.lock().retain(|_, (_, heard)| heard.elapsed() < 30 * SILENCE);
    }

    pub fn close(&self) {
        let jobs = self.jobs.lock().take();
        jobs.iter().flat_map(HashMap::values).for_each(|job| job.fail(Error::Cancelled));
    }

    /// A write must not tidy up while its tasks may still open files.
    pub async fn stop(&self, action: &Job) {
        for job in self.jobs.lock().iter().flat_map(HashMap::values) {
            if job.task.job.is(action) {
                job.fail(Error::Cancelled);
            }
        }
        let is_running =
            |(job, heard): &(Job, Instant)| job.is(action) && heard.elapsed() < SILENCE;
        while self.attempts.lock().values().any(is_running) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    fn job(&self, number: u64) -> Result<Arc<RunningJob>> {
        self.jobs
            .lock()
            .as_ref()
            .and_then(|jobs| jobs.get(&number).cloned())
            .ok_or(Error::Cancelled)
    }
}

/// Those of an executor's jobs that it may forget.
async fn ended(With(service): Shared, known: Bytes) -> Result<Vec<u8>, Refusal> {
    service.jobs.lock().as_ref().ok_or(Error::Cancelled)?;
    let mut jobs: Vec<u64> = from_bytes(&known)?;
    jobs.retain(|job| service.job(*job).is_err());
    Ok(to_bytes(&jobs)?)
}

async fn plan(With(service): Shared, Path(job): Path<u64>, build: Bytes) -> Result<Bytes, Refusal> {
    service.build.check("driver", &build, "executor")?;
    Ok(service.job(job)?.description.clone())
}

async fn file(
    With(service): Shared,
    Path((job, number)): Path<(u64, usize)>,
) -> Result<Body, Refusal> {
    let job = service.job(job)?;
    let path = &job.files.get(number).ok_or_else(|| Error::internal("no such file"))?.on_driver;
    let file = tokio::fs::File::open(path).await.map_err(|error| {
        Error::External(format!("The driver cannot read {}: {error}.", path.display()))
    })?;
    Ok(Body::from_stream(ReaderStream::with_capacity(file, FILE_CHUNK_BYTES)))
}

async fn held(
    With(service): Shared,
    Path((job, fragment, number, partition)): Path<(u64, usize, usize, usize)>,
) -> Result<Body, Refusal> {
    let job = service.job(job)?;
    let plan = job.held.get(fragment).and_then(|plans| plans.get(number));
    let plan = plan.filter(|plan| partition < plan.partitions());
    let batches = plan.ok_or_else(|| Error::internal("no such rows"))?.read(partition);
    let encoded =
        batches.map(|batch| batch_to_bytes(&batch?)).chain(futures::stream::iter([Ok(Vec::new())]));
    let framed = encoded.map_ok(|bytes| [&(bytes.len() as u64).to_be_bytes(), &bytes[..]].concat());
    Ok(Body::from_stream(framed.inspect_err(move |error| job.fail(error.clone()))))
}

async fn rows(
    With(service): Shared,
    Path((job, attempt)): Path<(u64, u128)>,
    batch: Bytes,
) -> Result<(), Refusal> {
    service.job(job)?.receive(attempt, batch_from_bytes(&batch)?);
    Ok(())
}

async fn report(
    With(service): Shared,
    Path(job): Path<u64>,
    report: Bytes,
) -> Result<Vec<u8>, Refusal> {
    let report: Report = from_bytes(&report)?;
    let (attempt, is_running) = (report.attempt, matches!(report.state, State::Running));
    let job = service.job(job).ok();
    // Held throughout, so that `stop` cannot miss an attempt that has just been told to go on.
    let mut attempts = service.attempts.lock();
    let action = attempts.remove(&attempt).map(|(action, _)| action);
    let action = action.or_else(|| Some(job.as_ref()?.task.job.clone())).filter(|_| is_running);
    attempts.extend(action.map(|action| (attempt, (action, Instant::now()))));
    Ok(to_bytes(&job.is_some_and(|job| job.hear(report)))?)
}
