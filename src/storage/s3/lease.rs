//! A lease on S3 is an object that its holder keeps writing again. Its age is judged by the
//! server's clock alone, against a lease of our own.

use std::sync::Arc;
use std::time::Duration;

use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};
use tokio_util::task::AbortOnDropHandle;

use super::bucket::Bucket;
use crate::error::Result;
use crate::storage::heartbeat::{self, EXPIRES_AFTER_SECONDS, POLL_EVERY, RENEW_EVERY};

/// One stalled request must not let the lease expire.
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(10);

/// Writes the lease, and renews it until the result is dropped or the lease is deleted.
pub async fn hold(bucket: Arc<Bucket>, name: &str) -> Result<AbortOnDropHandle<()>> {
    let (key, content) = (bucket.key(name)?, heartbeat::own_lease()?);
    bucket.check("write to", bucket.store.put(&key, content.clone().into()).await)?;
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            tokio::time::sleep(RENEW_EVERY).await;
            // A renewal that fails is tried again; the commit checks that the lease still stands.
            let renewal = tokio::time::timeout(RENEWAL_TIMEOUT, renew(&bucket, &key, &content));
            if let Ok(Err(object_store::Error::NotFound { .. })) = renewal.await {
                return;
            }
        }
    })))
}

async fn renew(bucket: &Bucket, key: &Path, content: &[u8]) -> object_store::Result<()> {
    let e_tag = bucket.store.head(key).await?.e_tag;
    let unless_deleted = PutMode::Update(UpdateVersion { e_tag, version: None });
    bucket.store.put_opts(key, content.to_vec().into(), unless_deleted.into()).await.map(drop)
}

pub async fn is_held(bucket: &Bucket, name: &str, own: &str, wait: bool) -> Result<bool> {
    if bucket.read(name).await?.is_some_and(|lease| heartbeat::is_known_dead(&lease)) {
        return Ok(false);
    }
    let mut first_seen = None;
    while let Some(lease) = bucket.head(name).await? {
        let lost = || heartbeat::taken_over(&bucket.location);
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
