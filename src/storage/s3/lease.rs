//! A lease on S3 is an object that its holder keeps writing again. Its age is judged by the
//! server's clock alone, against a lease of our own.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::bucket::Bucket;
use super::errors::{Attempt, Failure};
use crate::error::{Error, Result};
use crate::storage::heartbeat::{self, EXPIRES_AFTER_SECONDS, POLL_EVERY, RENEW_EVERY};

/// One stalled request must not let the lease expire.
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(10);
/// A renewal rests on having just seen the lease, so it is soon begun anew.
const TRIES_PER_RENEWAL: u32 = 3;

/// The leases that this process holds in one folder.
#[derive(Default)]
pub struct Leases {
    held: Mutex<Vec<Held>>,
    /// The newest, until a listing has shown it.
    unlisted: Mutex<Option<String>>,
    /// Why the store refused the last renewal, if it did.
    refusal: Arc<Mutex<Option<Error>>>,
}

struct Held {
    name: String,
    stop: CancellationToken,
    renewals: JoinHandle<()>,
}

impl Leases {
    /// Writes a lease, and renews it until the result is dropped or the lease is deleted.
    pub async fn hold(&self, bucket: &Arc<Bucket>, name: &str) -> Result<DropGuard> {
        self.check()?;
        let (key, content) = (bucket.key(name), Bytes::from(heartbeat::own_lease()?));
        let written = bucket.client.put(&key, content.clone()).await;
        if matches!(written, Err(Failure::Unencrypted)) {
            let _ = bucket.client.delete(vec![key.clone()]).await;
        }
        bucket.check("write to", written)?;
        let is_conditional = bucket.client.config.writes_conditionally;
        let renewer = Renewer { bucket: bucket.clone(), key, content, is_conditional };
        let stop = CancellationToken::new();
        let renewals = tokio::spawn(renewer.run(stop.clone(), self.refusal.clone()));
        self.held.lock().push(Held { name: name.to_owned(), stop: stop.clone(), renewals });
        *self.unlisted.lock() = Some(name.to_owned());
        Ok(stop.drop_guard())
    }

    /// Fails if the store refuses to renew a lease: others would soon take this writer for dead.
    pub fn check(&self) -> Result<()> {
        self.refusal.lock().clone().map_or(Ok(()), Err)
    }

    /// The lease that the next listing must show.
    pub fn take_unlisted(&self) -> Option<String> {
        self.unlisted.lock().take()
    }

    /// Ends the renewals of any of these, so that one under way cannot undo a deletion.
    pub async fn stop_renewing(&self, names: &[String]) {
        self.unlisted.lock().take_if(|lease| names.contains(lease));
        let ended: Vec<_> =
            self.held.lock().extract_if(.., |held| names.contains(&held.name)).collect();
        for held in ended {
            held.stop.cancel();
            let _ = held.renewals.await;
        }
    }
}

struct Renewer {
    bucket: Arc<Bucket>,
    key: String,
    content: Bytes,
    /// Whether the store is thought to take `If-Match` on a write.
    is_conditional: bool,
}

impl Renewer {
    /// An outage is ridden out, since the commit checks that the lease still stands.
    async fn run(mut self, stop: CancellationToken, refusal: Arc<Mutex<Option<Error>>>) {
        while tokio::time::timeout(RENEW_EVERY, stop.cancelled()).await.is_err() {
            match tokio::time::timeout(RENEWAL_TIMEOUT, self.renew()).await {
                Ok(Ok(true)) => *refusal.lock() = None,
                Ok(Ok(false)) => return,
                Ok(Err(failure)) if failure.is_final_refusal() => {
                    let refused = self.bucket.check::<()>("renew the lease on", Err(failure));
                    *refusal.lock() = refused.err();
                }
                _ => {}
            }
        }
    }

    /// Returns false if the lease has been deleted.
    async fn renew(&mut self) -> Attempt<bool> {
        match self.write_again(self.is_conditional).await {
            // Nobody else writes this key, so it is the condition that the store refuses.
            Err(failure) if self.is_conditional && failure.refusal().is_some() => {
                let renewed = self.write_again(false).await?;
                self.is_conditional = !failure.is_final_refusal();
                Ok(renewed)
            }
            outcome => outcome,
        }
    }

    async fn write_again(&self, is_conditional: bool) -> Attempt<bool> {
        let client = &self.bucket.client;
        let Some(lease) = client.head(&self.key).await? else {
            return Ok(false);
        };
        let headers = client.config.headers.for_new_object(&self.key)?;
        let mut request = client.writing(&self.key, headers, self.content.clone())?;
        if let Some(tag) = lease.tag.filter(|_| is_conditional) {
            request = request.header("if-match", &tag)?;
        }
        client.send_object(request.most_tries(TRIES_PER_RENEWAL)).await.map(|()| true)
    }
}

pub async fn is_held(bucket: &Bucket, name: &str, own: &str, wait: bool) -> Result<bool> {
    if bucket.read(name).await?.is_some_and(|lease| heartbeat::is_known_dead(&lease)) {
        return Ok(false);
    }
    let mut first_seen = None;
    while let Some(lease) = bucket.head(name).await? {
        let lost = || heartbeat::taken_over(&bucket.location);
        let now = bucket.head(own).await?.ok_or_else(lost)?.modified;
        if (now - lease.modified) / 1_000_000 > EXPIRES_AFTER_SECONDS {
            break;
        }
        if !wait || *first_seen.get_or_insert(lease.modified) != lease.modified {
            return Ok(true);
        }
        tokio::time::sleep(POLL_EVERY).await;
    }
    Ok(false)
}
