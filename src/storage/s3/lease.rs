//! A lease on S3 is an object that its holder keeps writing again. Its age is judged by the
//! server's clock alone, against a lease of our own.

use std::sync::Arc;
use std::time::Duration;

use object_store::{ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;

use super::bucket::Bucket;
use crate::error::{Error, Result};

const RENEW_EVERY: Duration = Duration::from_secs(2);
const EXPIRES_AFTER_SECONDS: i64 = 30;
const POLL_EVERY: Duration = Duration::from_millis(250);

#[derive(Serialize, Deserialize)]
struct Holder {
    version: u64,
    pid: u32,
    /// Equal for processes that can see each other's ids.
    pid_space: Option<String>,
}

impl Holder {
    fn this_process() -> Self {
        Self { version: 1, pid: std::process::id(), pid_space: pid_space() }
    }

    /// A holder on this machine need not be waited for once it has died.
    fn is_known_dead(&self) -> bool {
        self.pid_space.is_some()
            && self.pid_space == pid_space()
            && !std::path::Path::new(&format!("/proc/{}", self.pid)).exists()
    }
}

fn pid_space() -> Option<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = std::fs::read_link("/proc/self/ns/pid").ok()?;
    // The system may hide one user's processes from another.
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let user =
        status.lines().find_map(|line| line.strip_prefix("Uid:"))?.split_whitespace().next()?;
    Some(format!("{} {} {user}", boot.trim(), namespace.display()))
}

/// Writes the lease, and renews it until the result is dropped or the lease is deleted.
pub async fn hold(bucket: Arc<Bucket>, name: &str) -> Result<AbortOnDropHandle<()>> {
    let (name, key) = (name.to_owned(), bucket.key(name)?);
    let content = serde_json::to_vec(&Holder::this_process()).map_err(Error::internal)?;
    bucket.check("write to", bucket.store.put(&key, content.clone().into()).await)?;
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            tokio::time::sleep(RENEW_EVERY).await;
            // A renewal that fails is tried again; the commit checks that the lease still stands.
            match bucket.head(&name).await {
                Ok(None) => return,
                Ok(Some(current)) => {
                    let unless_deleted =
                        PutMode::Update(UpdateVersion { e_tag: current.e_tag, version: None });
                    let _ = bucket
                        .store
                        .put_opts(&key, content.clone().into(), unless_deleted.into())
                        .await;
                }
                Err(_) => {}
            }
        }
    })))
}

pub async fn is_held(bucket: &Bucket, name: &str, own: &str, wait: bool) -> Result<bool> {
    let holder = bucket
        .read(name)
        .await?
        .and_then(|content| serde_json::from_slice::<Holder>(&content).ok());
    if holder.is_some_and(|holder| holder.is_known_dead()) {
        return Ok(false);
    }
    let mut first_seen = None;
    while let Some(lease) = bucket.head(name).await? {
        let lost = || Error::External(format!("Another job took over {}.", bucket.location));
        let now = bucket.head(own).await?.ok_or_else(lost)?.last_modified;
        if (now - lease.last_modified).num_seconds() > EXPIRES_AFTER_SECONDS {
            break;
        }
        if !wait || *first_seen.get_or_insert(lease.last_modified) != lease.last_modified {
            return Ok(true);
        }
        tokio::time::sleep(POLL_EVERY).await;
    }
    Ok(false)
}
