//! Jobs on Apache Ballista. `docs/clusters.md` describes the roles.
//!
//! Ballista schedules tasks, reruns them and keeps their shuffles. It sees only a job's outline.
//! The fragments, with the secrets in them, go from the driver straight to the executors, and
//! results, progress and errors come back the same way.

mod application;
mod certificates;
mod driver;
mod executor;
mod files;
mod fragment;
mod job;
mod messages;
mod outline;
mod scheduler;
mod service;
mod shuffle;
mod task;
mod transport;

pub use certificates::Certificates;
pub use driver::{Driver, DriverOptions};
pub use executor::{Executor, ExecutorOptions};
pub use fragment::on_cluster;
pub use messages::{Build, ExecutorInfo};
pub use scheduler::{Scheduler, SchedulerOptions};
