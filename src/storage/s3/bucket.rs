//! A checked connection to a bucket.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3, resolve_bucket_region};
use object_store::multipart::MultipartStore;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use serde::{Deserialize, Serialize};

use super::config::S3Config;
use super::credentials::{Credentials, LentKeys};
use super::errors;
use crate::error::{Error, Result};
use crate::settings::Options;
use crate::storage::location::S3Location;
use crate::storage::{has_answered, note_answer};

/// How long a bucket's first request may take, so that a wrong setting fails within seconds. A third
/// of it goes to the first try.
const PROBE_TIMEOUT: Duration = Duration::from_secs(12);

pub struct Bucket {
    pub location: S3Location,
    pub store: AmazonS3,
    pub(super) config: S3Config,
    pub(super) credentials: Arc<Credentials>,
}

/// A connection as the driver found it. The process that opens it again needs no AWS variables,
/// profile or role of its own.
#[derive(Clone, Serialize, Deserialize)]
pub struct BucketAddress {
    location: S3Location,
    settings: Vec<(String, String)>,
    /// `None` for anonymous access.
    keys: Option<LentKeys>,
}

impl BucketAddress {
    /// Makes no request.
    pub fn open(&self) -> Result<Bucket> {
        let config = S3Config::new(&self.location, &self.settings.iter().cloned().collect())?;
        let credentials = Arc::new(Credentials::new(&config)?);
        self.keys.iter().for_each(|keys| credentials.borrow(keys));
        let store = config.store(credentials.clone())?;
        Ok(Bucket { location: self.location.clone(), store, config, credentials })
    }
}

impl Bucket {
    pub fn address(&self) -> BucketAddress {
        let (location, settings) = (self.location.clone(), self.config.resolved());
        BucketAddress { location, settings, keys: self.credentials.lend() }
    }

    /// Connects to the folder that a write goes to.
    pub async fn connect(location: S3Location, hadoop: &Options) -> Result<Self> {
        let (bucket, probed) = Self::reach(location, hadoop).await?;
        bucket.check("list", probed)?;
        if !bucket.location.key.is_empty() && bucket.head("").await?.is_some() {
            let message = format!(
                "{} is an object, not a folder. Delete it, or write to another path.",
                bucket.location
            );
            return Err(Error::argument(message));
        }
        Ok(bucket)
    }

    /// One object can be read without the permission to list.
    pub async fn connect_to_read(location: S3Location, hadoop: &Options) -> Result<Self> {
        let (bucket, probed) = Self::reach(location, hadoop).await?;
        let is_denied = |error| errors::code(error).as_deref() == Some("AccessDenied");
        if !(probed.as_ref().is_err_and(is_denied) && matches!(bucket.head("").await, Ok(Some(_))))
        {
            bucket.check("list", probed)?;
        }
        Ok(bucket)
    }

    /// Finds the bucket's region, and returns how a first request went there.
    async fn reach(
        location: S3Location,
        hadoop: &Options,
    ) -> Result<(Self, object_store::Result<()>)> {
        let config = S3Config::new(&location, hadoop)?;
        let credentials = Arc::new(Credentials::new(&config)?);
        credentials.check().await?;
        let store = config.store(credentials.clone())?;
        let mut bucket = Self { location, store, config, credentials };
        let mut outcome = bucket.probe().await?;
        if let Err(error) = &outcome
            && let Some(region) = bucket.true_region(error).await
        {
            bucket.config.region = region;
            bucket.store = bucket.config.store(bucket.credentials.clone())?;
            outcome = bucket.probe().await?;
        }
        Ok((bucket, outcome))
    }

    async fn first_listing(&self, store: &AmazonS3) -> Result<object_store::Result<()>> {
        let prefix = self.key(crate::storage::folder::WORK_DIR)?;
        Ok(store.list(Some(&prefix)).try_next().await.map(drop))
    }

    async fn probe(&self) -> Result<object_store::Result<()>> {
        let address = (&self.config.endpoint, &self.location.bucket);
        if !has_answered(address) {
            let store = self.config.impatient_store(self.credentials.clone(), PROBE_TIMEOUT / 3)?;
            let listing = tokio::time::timeout(PROBE_TIMEOUT, self.first_listing(&store)).await;
            match listing.map_err(|_| errors::unreachable(self, "it does not answer"))?? {
                Ok(()) => {
                    note_answer(address);
                    return Ok(Ok(()));
                }
                Err(error) if errors::is_busy(&error) => {}
                failed => return Ok(failed),
            }
        }
        self.first_listing(&self.store).await
    }

    /// The bucket's region, if the error says that the request went to another.
    async fn true_region(&self, error: &object_store::Error) -> Option<String> {
        match errors::element(error, "Region") {
            None if errors::is_redirect(error) && self.config.is_amazon() => {
                resolve_bucket_region(&self.location.bucket, &self.config.client).await.ok()
            }
            named => named.filter(|region| *region != self.config.region),
        }
    }

    /// The key of a name in the folder. `Path::parse` keeps the text; `Path::from` would escape it.
    pub fn key(&self, name: &str) -> Result<Path> {
        let key = format!("{}/{name}", self.location.key);
        Path::parse(key.trim_matches('/'))
            .map_err(|error| Error::argument(format!("Cannot use {}: {error}", self.location)))
    }

    /// Explains a failure to `action` the folder.
    pub fn check<T>(&self, action: &str, result: object_store::Result<T>) -> Result<T> {
        result.map_err(|error| errors::explain(self, action, &error))
    }

    pub(super) fn if_found<T>(&self, result: object_store::Result<T>) -> Result<Option<T>> {
        match result {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            other => self.check("read from", other).map(Some),
        }
    }

    pub async fn delete(&self, keys: Vec<Path>) -> Result<()> {
        let deleted = self.store.delete_stream(futures::stream::iter(keys).map(Ok).boxed());
        self.check("delete from", deleted.try_for_each(|_| async { Ok(()) }).await)
    }

    /// Aborts an upload, unless it has ended.
    pub(super) async fn abort(&self, key: &Path, id: &String) -> Result<()> {
        match self.store.abort_multipart(key, id).await {
            Err(object_store::Error::NotFound { .. }) => Ok(()),
            outcome => self.check("abort an upload to", outcome),
        }
    }

    pub async fn head(&self, name: &str) -> Result<Option<ObjectMeta>> {
        self.if_found(self.store.head(&self.key(name)?).await)
    }

    pub async fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let key = self.key(name)?;
        self.if_found(async { Ok(self.store.get(&key).await?.bytes().await?.to_vec()) }.await)
    }
}
