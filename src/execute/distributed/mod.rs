//! Plans for a cluster.
//!
//! In one process, an operator that needs all its input reads every partition itself. On a cluster
//! a task sees one partition, so the plan is cut into fragments wherever rows must move. The same
//! operators then run on each partition apart.

mod apart;
mod fragment;
mod planner;
mod remote;
mod route;
mod sample;

use std::sync::Arc;

use async_trait::async_trait;

pub(super) use fragment::Supplied;
pub use fragment::{Exchange, Fragment, Supplies};
pub(super) use planner::plan;
pub(super) use remote::Remote;
pub use route::Route;

use crate::error::Result;
use crate::io::{Batches, Cluster, Task};

/// A cluster, as the planner sees it.
#[async_trait]
pub trait Executors: Cluster {
    async fn start(&self, request: Request, task: &Task) -> Result<Arc<dyn Results>>;
}

/// A fragment to run, with those that feed it.
pub struct Request {
    pub fragment: Fragment,
    /// Its partitions that are wanted, if not all are.
    pub only: Option<Vec<usize>>,
    /// Otherwise an error in one of its partitions reaches only that partition's reader.
    pub fails_at_once: bool,
}

/// A running fragment's partitions. Dropping it stops the work.
pub trait Results: Send + Sync {
    fn read(self: Arc<Self>, partition: usize) -> Batches;
}
