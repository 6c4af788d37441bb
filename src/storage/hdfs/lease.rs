//! A lease on HDFS is a file whose holder keeps advancing its modification time, counting from the
//! one that the NameNode gave it. Machines' clocks therefore need not agree.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio_util::task::AbortOnDropHandle;

use super::errors;
use super::service::Service;
use crate::error::Result;
use crate::storage::heartbeat::{self, EXPIRES_AFTER_SECONDS, POLL_EVERY, RENEW_EVERY};
use crate::storage::input::parent;

/// Nobody can renew during a failover, so an old lease is watched for this long before it counts
/// as dead.
const GRACE: Duration = RENEW_EVERY.saturating_mul(3);
/// Java's -1, which leaves a time as it is.
const UNCHANGED: u64 = u64::MAX;

async fn modified(service: &Service, path: &str) -> Result<Option<i64>> {
    Ok(service.status(path).await?.map(|status| status.modification_time as i64))
}

/// Writes the lease, and returns the NameNode's present time.
async fn create(service: &Service, path: &str) -> Result<u64> {
    let content = &Bytes::from(heartbeat::own_lease()?);
    // Another writer that is tidying up may remove the folder at any moment.
    let options = &service.config.new_file.clone().create_parent(true);
    service.make_folder(parent(path)).await?;
    let created = service.call(|client| async move {
        let mut writer = client.create(path, options).await?;
        writer.write(content.clone()).await?;
        // Closing often waits half a second for a DataNode's report. Until it is done, or if it
        // fails, the lease names no holder and is judged by its age alone.
        tokio::spawn(async move { writer.close().await });
        Ok(client.get_file_info(path).await?.modification_time)
    });
    created.await.map_err(|error| service.failure("write to", parent(parent(path)), &error))
}

/// Writes the lease, and renews it until the result is dropped or the lease is deleted.
pub async fn hold(service: Arc<Service>, path: String) -> Result<AbortOnDropHandle<()>> {
    let created = create(&service, &path).await?;
    let since = Instant::now();
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            tokio::time::sleep(RENEW_EVERY).await;
            let (client, now) = (service.client(), created + since.elapsed().as_millis() as u64);
            // A renewal that fails is tried again; the commit checks that the lease still stands.
            let renewed = service.in_time(client.set_times(&path, now, UNCHANGED)).await;
            if renewed.as_ref().is_err_and(errors::is_missing) {
                return;
            }
        }
    })))
}

pub async fn is_held(service: &Service, path: &str, own: &str, wait: bool) -> Result<bool> {
    if matches!(service.read(path).await, Ok(Some(lease)) if heartbeat::is_known_dead(&lease)) {
        return Ok(false);
    }
    let (mut first_seen, mut watched_since, mut last_look) = (None, Instant::now(), Instant::now());
    while let Some(renewed) = modified(service, path).await? {
        let lost = || heartbeat::taken_over(service.url(parent(parent(own))));
        let now = modified(service, own).await?.ok_or_else(lost)?;
        let is_old = now - renewed > EXPIRES_AFTER_SECONDS * 1000;
        if *first_seen.get_or_insert(renewed) != renewed || !(wait || is_old) {
            return Ok(true);
        }
        // What held this look up may have held the renewals up too.
        if std::mem::replace(&mut last_look, Instant::now()).elapsed() > RENEW_EVERY {
            watched_since = last_look;
        }
        if is_old && watched_since.elapsed() > GRACE {
            break;
        }
        tokio::time::sleep(POLL_EVERY).await;
    }
    Ok(false)
}
