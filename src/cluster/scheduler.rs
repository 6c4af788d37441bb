//! Ballista's scheduler behind our own port, which serves nothing but its calls and a roll call.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::routing::post;
use ballista_core::config::TaskSchedulingPolicy;
use ballista_core::extension::SessionConfigExt;
use ballista_core::serde::protobuf::scheduler_grpc_server::SchedulerGrpcServer;
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::create_scheduler;
use ballista_scheduler::scheduler_server::SchedulerServer;
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::SessionConfig;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use tonic::service::Routes;

use super::outline::Codec;
use super::transport::{Listener, MOST_MESSAGE_BYTES, Peer, Refusal, join, listen};
use super::{Build, Certificates, ExecutorInfo};
use crate::error::{Error, Result};
use crate::portable::to_bytes;

/// What a task's shuffle holds in memory before it spills.
const SHUFFLE_BUFFER_BYTES: usize = 16 << 20;

/// A busy executor is heard from every five seconds.
const LEAST_TIMEOUT: Duration = Duration::from_secs(7);

type Ballista = SchedulerServer<LogicalPlanNode, PhysicalPlanNode>;

pub struct SchedulerOptions {
    pub host: String,
    pub port: u16,
    /// How long an executor may be silent before its tasks run elsewhere.
    pub executor_timeout: Duration,
}

/// Dropping it closes the port.
pub struct Scheduler {
    pub address: String,
    _listener: Listener,
}

/// The settings of every job.
pub(super) fn session_config() -> SessionConfig {
    SessionConfig::new_with_ballista()
        .with_information_schema(false)
        .set_usize("ballista.scheduler.max_partitions_per_task", 1)
        // A row of a shuffle is a whole batch of ours.
        .set_usize("ballista.shuffle.sort_based.batch_size", 1)
        .set_usize("ballista.shuffle.sort_based.memory_limit_per_task_bytes", SHUFFLE_BUFFER_BYTES)
}

impl Scheduler {
    pub async fn start(
        options: SchedulerOptions,
        tls: &Certificates,
        build: Build,
    ) -> Result<Self> {
        if options.executor_timeout < LEAST_TIMEOUT {
            let least = LEAST_TIMEOUT.as_secs();
            return Err(Error::argument(format!(
                "The executors' timeout must be at least {least} seconds."
            )));
        }
        let config = SchedulerConfig {
            // Pushing would need a second port on each executor, which Ballista cannot secure.
            scheduling_policy: TaskSchedulingPolicy::PullStaged,
            executor_timeout_seconds: options.executor_timeout.as_secs(),
            expire_dead_executor_interval_seconds: 1,
            // Results go straight to the driver, so nothing of a finished job is read again.
            finished_job_data_clean_up_interval_seconds: 1,
            finished_job_state_clean_up_interval_seconds: 60,
            override_physical_codec: Some(Arc::new(Codec::default())),
            override_config_producer: Some(Arc::new(session_config)),
            override_session_builder: Some(Arc::new(|config| {
                Ok(SessionStateBuilder::new().with_config(config).build())
            })),
            ..SchedulerConfig::default()
        };
        let cluster = BallistaCluster::new_from_config(&config).await.map_err(Error::internal)?;
        let ballista: Ballista =
            create_scheduler(cluster, Arc::new(config)).await.map_err(Error::internal)?;
        let ours = axum::Router::new()
            .route("/build", post(async move || build.to_bytes()))
            .route("/executors", post(list_executors))
            .with_state(ballista.clone());
        let calls =
            SchedulerGrpcServer::new(ballista).max_decoding_message_size(MOST_MESSAGE_BYTES);
        let listener =
            listen(&options.host, options.port, Routes::from(ours).add_service(calls), tls).await?;
        Ok(Self { address: join(&options.host, listener.address.port()), _listener: listener })
    }
}

async fn list_executors(State(ballista): State<Ballista>) -> Result<Vec<u8>, Refusal> {
    let known =
        ballista.state.executor_manager.get_executors_state().await.map_err(Error::internal)?;
    let describe =
        |(executor, ..): (ballista_core::serde::scheduler::ExecutorMetadata, _, _)| ExecutorInfo {
            address: join(executor.host.trim_matches(['[', ']']), executor.port),
            cores: executor.specification.vcores as usize,
        };
    Ok(to_bytes(&known.into_iter().map(describe).collect::<Vec<_>>())?)
}

/// Connects to a scheduler, which must run the same build.
pub(super) async fn greet(
    address: &str,
    tls: &Certificates,
    build: &Build,
    role: &str,
) -> Result<Peer> {
    let scheduler = Peer::new("scheduler", address, tls)?;
    build.check(role, &scheduler.send("/build", Vec::new()).await?, "scheduler")?;
    Ok(scheduler)
}
