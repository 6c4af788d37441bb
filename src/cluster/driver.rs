//! A session's link to a cluster: it submits jobs to the scheduler, and sees them to their end.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use ballista_core::serde::protobuf::execute_query_params::Query;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{
    CancelJobParams, ExecuteQueryParams, GetJobStatusParams, execute_query_result, job_status,
};
use ballista_core::version::insert_version_header;

use super::files::shared_files;
use super::fragment::{Fragment, Request, Route};
use super::job::{Interest, RunningJob};
use super::messages::{Description, PythonSettings, Ticket};
use super::outline::{Stage, encode_job};
use super::scheduler::greet;
use super::service::Service;
use super::transport::{Listener, MOST_MESSAGE_BYTES, Peer, address_towards, join, listen};
use super::{Build, Certificates, ExecutorInfo};
use crate::error::{Error, Result};
use crate::events::Job;
use crate::io::{Cluster, Task};
use crate::portable::to_bytes;

const STATUS_INTERVAL: Duration = Duration::from_millis(250);
/// How long the scheduler may be out of reach before a job fails.
const SCHEDULER_PATIENCE: Duration = Duration::from_secs(10);

/// How long a job waits while there is no executor. Ballista minds only the loss of the last one,
/// and would keep a later job waiting for ever.
const EXECUTOR_PATIENCE: Duration = Duration::from_secs(180);

pub struct DriverOptions {
    pub scheduler: String,
    /// The address that executors reach this one at. By default, that of the route to the scheduler.
    pub host: Option<String>,
    /// By default, `host`.
    pub bind_host: Option<String>,
    pub port: u16,
    /// Added to the environment of Python workers.
    pub environment: Vec<(String, String)>,
}

pub struct Driver {
    scheduler: Peer,
    service: Arc<Service>,
    address: String,
    environment: Vec<(String, String)>,
    slots: AtomicU64,
    next_job: AtomicU64,
    listener: parking_lot::Mutex<Option<Listener>>,
}

impl Driver {
    pub async fn connect(options: DriverOptions, tls: &Certificates, build: Build) -> Result<Self> {
        let scheduler = greet(&options.scheduler, tls, &build, "driver").await?;
        let host = match options.host {
            Some(host) => host,
            None => address_towards(&options.scheduler).await?.to_string(),
        };
        let service = Arc::new(Service::new(build));
        let bound = options.bind_host.as_ref().unwrap_or(&host);
        let listener = listen(bound, options.port, service.clone().routes(), tls).await?;
        Ok(Self {
            scheduler,
            service,
            address: join(&host, listener.address.port()),
            environment: options.environment,
            slots: AtomicU64::new(1),
            next_job: AtomicU64::new(0),
            listener: Some(listener).into(),
        })
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    /// The executors that the scheduler knows now. Later jobs are cut for their cores.
    pub async fn executors(&self) -> Result<Vec<ExecutorInfo>> {
        let executors: Vec<ExecutorInfo> = self.scheduler.ask("/executors", &()).await?;
        let cores: usize = executors.iter().map(|executor| executor.cores).sum();
        self.slots.store(cores.max(1) as u64, Ordering::Relaxed);
        Ok(executors)
    }

    /// Closes the port and ends every job. Executors then drop all that they kept for this driver.
    pub fn close(&self) {
        self.listener.lock().take();
        self.service.close();
    }
}

impl fmt::Debug for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Driver({})", self.address)
    }
}

/// A job's fragments in a row, senders first.
struct Flattened {
    ticket: Ticket,
    stages: Vec<Stage>,
    fragments: Vec<(Fragment, Option<Route>)>,
}

impl Flattened {
    /// The fragment's number. One without partitions is left out.
    #[recursive::recursive]
    fn add(
        &mut self,
        mut fragment: Fragment,
        route: Option<Route>,
        receivers: usize,
    ) -> Option<usize> {
        let partitions = Some(fragment.partitions).filter(|count| *count > 0)?;
        let senders = std::mem::take(&mut fragment.senders).into_iter();
        let senders =
            senders.map(|each| self.add(each.fragment, Some(each.route), partitions)).collect();
        let ticket = Ticket { fragment: self.stages.len(), ..self.ticket.clone() };
        self.stages.push(Stage { ticket, partitions, receivers, senders });
        self.fragments.push((fragment, route));
        Some(self.stages.len() - 1)
    }
}

#[async_trait]
impl Cluster for Driver {
    fn slots(&self) -> usize {
        self.slots.load(Ordering::Relaxed) as usize
    }

    async fn stop(&self, job: &Job) {
        self.service.stop(job).await;
    }
}

impl Driver {
    /// Dropping the result stops the work.
    pub(super) async fn start(&self, request: Request, task: &Task) -> Result<Arc<Interest>> {
        if self.listener.lock().is_none() {
            return Err(Error::argument(
                "This session has been stopped, and has left its cluster.",
            ));
        }
        let number = self.next_job.fetch_add(1, Ordering::Relaxed);
        let application = self.service.application.clone();
        let ticket = Ticket { driver: self.address.clone(), application, job: number, fragment: 0 };
        let mut flat = Flattened { ticket, stages: Vec::new(), fragments: Vec::new() };
        flat.add(request.fragment.clone(), None, 0);
        let Flattened { stages, fragments, .. } = flat;

        let held = fragments.iter().map(|(fragment, _)| fragment.held.clone()).collect();
        let files =
            shared_files(fragments.iter().flat_map(|(fragment, _)| fragment.python_functions()))?;
        let mut python =
            PythonSettings { environment: self.environment.clone(), ..Default::default() };
        if let Some(own) = task.resources.workers.setup() {
            (python.module_path, python.stands_for_pyspark) =
                (own.module_path.clone(), own.stands_for_pyspark);
        }
        let description = Description { fragments, files, python };
        // Deep expressions need the stack of the engine's threads.
        let encode =
            tokio::spawn(async { to_bytes(&description).map(|bytes| (bytes, description.files)) });
        let (description, files) = encode.await??;
        let job = Arc::new(RunningJob::new(&request, description.into(), files, held, task));
        if !stages.is_empty() {
            let (scheduler, service, plan) =
                (self.scheduler.clone(), self.service.clone(), encode_job(stages)?);
            service.admit(number, job.clone());
            let job = job.clone();
            tokio::spawn(async move {
                let outcome = follow(&scheduler, plan, &service.application, &job).await;
                job.fail(outcome.err().unwrap_or(Error::Cancelled));
                service.dismiss(number);
            });
        }
        Ok(Arc::new(Interest::new(job)))
    }
}

/// Submits a job, and watches for a failure that no task could report.
async fn follow(
    scheduler: &Peer,
    plan: Vec<u8>,
    application: &str,
    job: &RunningJob,
) -> Result<()> {
    let mut client = SchedulerGrpcClient::new(scheduler.channel.clone())
        .max_decoding_message_size(MOST_MESSAGE_BYTES);
    let mut submission = tonic::Request::new(ExecuteQueryParams {
        query: Some(Query::PhysicalPlan(plan)),
        session_id: application.to_owned(),
        operation_id: uuid::Uuid::new_v4().to_string(),
        settings: Vec::new(),
    });
    insert_version_header(submission.metadata_mut());
    let answer =
        client.execute_query(submission).await.map_err(|error| scheduler.unreachable(&error))?;
    let job_id = match answer.into_inner().result {
        Some(execute_query_result::Result::Success(accepted)) => accepted.job_id,
        refusal => {
            return Err(Error::internal(format!("the scheduler refused a job: {refusal:?}")));
        }
    };
    let (mut last_answer, mut last_staffed) = (Instant::now(), Instant::now());
    loop {
        if job.over.run_until_cancelled(tokio::time::sleep(STATUS_INTERVAL)).await.is_none() {
            if !job.has_succeeded() {
                let _ = client.cancel_job(CancelJobParams { job_id }).await;
            }
            return Ok(());
        }
        let status =
            match client.get_job_status(GetJobStatusParams { job_id: job_id.clone() }).await {
                Ok(answer) => answer.into_inner().status.and_then(|known| known.status),
                Err(_) if last_answer.elapsed() < SCHEDULER_PATIENCE => continue,
                Err(error) => return Err(scheduler.unreachable(&error)),
            };
        let failure = match status {
            Some(job_status::Status::Queued(_) | job_status::Status::Running(_)) => {
                last_answer = Instant::now();
                let executors = scheduler.ask::<Vec<ExecutorInfo>>("/executors", &()).await;
                if !executors.is_ok_and(|known| known.is_empty()) {
                    last_staffed = last_answer;
                }
                if last_staffed.elapsed() < EXECUTOR_PATIENCE {
                    continue;
                }
                let _ = client.cancel_job(CancelJobParams { job_id }).await;
                "it has no executors".to_owned()
            }
            Some(job_status::Status::Successful(_)) => {
                "it ended without all its results".to_owned()
            }
            Some(job_status::Status::Failed(failed)) => failed.error,
            None if last_answer.elapsed() < SCHEDULER_PATIENCE => continue,
            None => "the scheduler no longer knows it".to_owned(),
        };
        return Err(Error::External(format!("The cluster could not finish the job: {failure}")));
    }
}
