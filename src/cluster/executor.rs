//! An executor's process: it asks the scheduler for tasks, and serves its shuffle files.

use std::sync::Arc;
use std::time::Duration;

use arrow_flight::flight_service_server::FlightServiceServer;
use ballista_core::BALLISTA_PROTOCOL_VERSION;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{ExecutorRegistration, ExecutorStoppedParams};
use ballista_core::serde::scheduler::{
    ExecutorOperatingSystemSpecification, ExecutorSpecification,
};
use ballista_core::serde::{BallistaCodec, BallistaLogicalExtensionCodec};
use ballista_executor::execution_loop::poll_loop;
use ballista_executor::flight_service::BallistaFlightService;
use ballista_executor::health::ExecutorHealth;
use datafusion::execution::runtime_env::RuntimeEnv;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Notify;
use tonic::service::Routes;

use super::application::Host;
use super::outline::Codec;
use super::scheduler::{greet, session_config};
use super::transport::{Listener, MOST_MESSAGE_BYTES, Peer, address_towards, join, listen};
use super::{Build, Certificates};
use crate::error::{Error, Result};
use crate::io::Resources;
use crate::workers::WorkerSetup;

/// How often an executor with a free core asks for work: quickly just after a task, when the next
/// stage or job is likely to follow, and then ever more slowly.
const QUICKEST_POLL: Duration = Duration::from_millis(2);
const SLOWEST_POLL: Duration = Duration::from_millis(100);
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(2);

pub struct ExecutorOptions {
    pub scheduler: String,
    /// The address that others reach this one at. By default, that of the route to the scheduler.
    pub host: Option<String>,
    pub port: u16,
    pub resources: Resources,
    pub workers: WorkerSetup,
}

pub struct Executor {
    pub address: String,
    id: String,
    scheduler: Peer,
    host: Arc<Host>,
    /// Heartbeats and shuffle files have threads of their own, which no task can keep busy.
    control: Mutex<Option<Runtime>>,
    _listener: Listener,
}

impl Executor {
    /// Tasks will run on the runtime that this is called on.
    pub async fn start(options: ExecutorOptions, tls: Certificates, build: Build) -> Result<Self> {
        let ExecutorOptions { scheduler, host: own, port, resources, workers } = options;
        let greeted = greet(&scheduler, &tls, &build, "executor").await?;
        let own = match own {
            Some(own) => own,
            None => address_towards(&scheduler).await?.to_string(),
        };
        let cores = resources.concurrency;
        let host = Arc::new(Host::new(resources, workers, tls.clone(), build, Handle::current())?);
        let folder = host.folder().join("shuffle").to_string_lossy().into_owned();
        let files = FlightServiceServer::new(BallistaFlightService::new(folder.clone()));

        let control = Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let control = control.map_err(Error::internal)?;
        let bound = own.clone();
        let connect = control.spawn(async move {
            let listener = listen(&bound, port, Routes::new(files), &tls).await?;
            Ok::<_, Error>((listener, Peer::new("scheduler", &scheduler, &tls)?))
        });
        let (listener, scheduler) = match connect.await? {
            Ok(connected) => connected,
            Err(error) => {
                control.shutdown_background();
                return Err(error);
            }
        };

        let (id, address) = (uuid::Uuid::new_v4().to_string(), join(&own, listener.address.port()));
        let registration = ExecutorRegistration {
            id: id.clone(),
            host: address.rsplit_once(':').map(|(host, _)| host.to_owned()),
            port: listener.address.port().into(),
            grpc_port: 0,
            specification: Some(ExecutorSpecification::default().with_vcores(cores as u32).into()),
            os_info: Some(ExecutorOperatingSystemSpecification::default().into()),
            ballista_protocol_version: BALLISTA_PROTOCOL_VERSION,
        };
        let environment = Arc::new(RuntimeEnv::default());
        let ballista = ballista_executor::executor::Executor::new_basic(
            registration,
            &folder,
            Arc::new(move |_| Ok(environment.clone())),
            Arc::new(session_config),
            cores,
        );
        let codec: BallistaCodec = BallistaCodec::new(
            Arc::new(BallistaLogicalExtensionCodec::default()),
            Arc::new(Codec::on_executor(host.clone())),
        );
        let client = SchedulerGrpcClient::new(scheduler.channel.clone())
            .max_decoding_message_size(MOST_MESSAGE_BYTES);
        let bell = Arc::new(Notify::new());
        control.spawn(ring(bell.clone(), host.clone()));
        control.spawn(poll_loop(
            client,
            ballista.into(),
            codec,
            Some(bell),
            None,
            ExecutorHealth::new(),
        ));
        Ok(Self {
            address,
            id,
            scheduler: greeted,
            host,
            control: Some(control).into(),
            _listener: listener,
        })
    }

    pub async fn reaches_scheduler(&self) -> bool {
        self.scheduler.send("/build", Vec::new()).await.is_ok()
    }

    /// Leaves the cluster, so that its tasks run elsewhere at once, and removes its files.
    pub async fn stop(&self) {
        self.control.lock().take().into_iter().for_each(Runtime::shutdown_background);
        let farewell =
            ExecutorStoppedParams { executor_id: self.id.clone(), reason: "stopped".into() };
        let mut client = SchedulerGrpcClient::new(self.scheduler.channel.clone());
        let _ = tokio::time::timeout(FAREWELL_TIMEOUT, client.executor_stopped(farewell)).await;
        self.host.close();
    }
}

async fn ring(bell: Arc<Notify>, host: Arc<Host>) {
    loop {
        let pause = (host.quiet_for() / 4).clamp(QUICKEST_POLL, SLOWEST_POLL);
        let _ = tokio::time::timeout(pause, host.stirred.notified()).await;
        bell.notify_one();
    }
}
