//! The cores and the memory that a session uses.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use datafusion::execution::memory_pool::FairSpillPool;

use super::machine::Memory;
use crate::error::{Error, Result};
use crate::io::{Cluster, Resources};
use crate::settings::{LOCAL_DIR, MASTER, MEMORY, Settings, parse_size};

/// What one running partition holds at most: a few batches, a row group and some upload parts.
const TASK_BYTES: usize = 96 << 20;

/// `local[n]` gives n. With any other master, this process uses every core.
pub fn cores(settings: &Settings) -> Result<usize> {
    let master = settings.get(MASTER).unwrap_or_default();
    let all = || std::thread::available_parallelism().map_or(1, NonZero::get);
    let threads =
        master.strip_prefix("local[").and_then(|rest| rest.strip_suffix(']')?.split(',').next());
    match threads.map(str::trim) {
        Some("*") => Ok(all()),
        Some(count) if let Ok(count @ 1..) = count.parse() => Ok(count),
        None if master == "local" => Ok(1),
        None if ["spark://", "k8s://", "mesos://", "yarn", "local-cluster[", "firesteel://"]
            .iter()
            .any(|cluster| master.starts_with(cluster)) =>
        {
            Ok(all())
        }

        _ => Err(Error::argument(format!(
            "'{master}' is not a master. Use local[*], or local[n] for n cores."
        ))),
    }
}

/// Up to half of what is free. It is a power of two, so that what other programs happen to use
/// seldom changes where a job spills.
fn default_budget(Memory { total, free }: Memory) -> usize {
    const LEAST: usize = 256 << 20;
    let half_of_free = free.min(total) / 2;
    (1usize << half_of_free.max(1).ilog2()).max(LEAST.min(total / 2))
}

pub fn allot(
    settings: &Settings,
    cores: usize,
    cluster: Option<Arc<dyn Cluster>>,
) -> Result<Resources> {
    let budget = match settings.get(MEMORY) {
        Some(size) => parse_size(MEMORY, size)?,
        None => default_budget(Memory::now()),
    };
    let spill_dir = settings.get(LOCAL_DIR).and_then(|dirs| dirs.split(',').next());
    Ok(Resources {
        concurrency: cores.min(budget / TASK_BYTES).max(1),
        memory: Arc::new(FairSpillPool::new(budget)),
        spill_dir: spill_dir.map_or_else(std::env::temp_dir, PathBuf::from),
        workers: Default::default(),
        cluster,
    })
}
