//! A checked connection to a folder of a bucket.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::client::{Client, check_key};
use super::config::S3Config;
use super::credentials::LentKeys;
use super::errors::{self, Attempt, Failure};
use super::markers::prefix_of;
use super::objects::Object;
use super::settings;
use crate::error::{Error, Result};
use crate::settings::Options;
use crate::storage::folder::WORK_DIR;
use crate::storage::location::S3Location;
use crate::storage::{has_answered, note_answer};

/// How long a bucket's first request may take, so that a wrong setting fails within seconds.
const PROBE_TIMEOUT: Duration = Duration::from_secs(12);
const PROBE_TRIES: u32 = 3;

pub struct Bucket {
    pub location: S3Location,
    pub(super) client: Client,
}

/// A connection as the driver found it. The process that opens it again needs no AWS variables,
/// profile or role of its own.
#[derive(Clone, Serialize, Deserialize)]
pub struct BucketAddress {
    location: S3Location,
    settings: Options,
    /// `None` for anonymous access.
    keys: Option<LentKeys>,
}

impl BucketAddress {
    /// Makes no request.
    pub fn open(&self) -> Result<Bucket> {
        let client = Client::new(S3Config::new(&self.location.bucket, self.settings.clone())?)?;
        self.keys.iter().for_each(|keys| client.credentials.borrow(keys));
        Ok(Bucket { location: self.location.clone(), client })
    }
}

impl Bucket {
    pub fn address(&self) -> BucketAddress {
        let (location, settings) = (self.location.clone(), self.client.config.resolved());
        BucketAddress { location, settings, keys: self.client.credentials.lend() }
    }

    /// Connects to the folder that a write goes to.
    pub async fn connect(location: S3Location, hadoop: &Options) -> Result<Self> {
        let (bucket, probed) = Self::reach(location, hadoop).await?;
        bucket.check("list", probed).map(|()| bucket)
    }

    /// Whether an object has the folder's name.
    pub async fn is_taken(&self) -> Result<bool> {
        match self.object_at_folder().await {
            // A policy may confine its user to the keys in the folder.
            Err(failure) if failure.has_code("AccessDenied") => Ok(false),
            outcome => Ok(self.check("read from", outcome)?.is_some()),
        }
    }

    /// One object can be read without the permission to list.
    pub async fn connect_to_read(location: S3Location, hadoop: &Options) -> Result<Self> {
        let (bucket, probed) = Self::reach(location, hadoop).await?;
        let is_denied = probed.as_ref().is_err_and(|failure| failure.has_code("AccessDenied"));
        if !(is_denied && matches!(bucket.object_at_folder().await, Ok(Some(_)))) {
            bucket.check("list", probed)?;
        }
        Ok(bucket)
    }

    async fn object_at_folder(&self) -> Attempt<Option<Object>> {
        match self.location.key.as_str() {
            "" => Ok(None),
            key => self.client.head(key).await,
        }
    }

    /// Finds the bucket's region, and returns how a first request went there.
    async fn reach(location: S3Location, hadoop: &Options) -> Result<(Self, Attempt<()>)> {
        check_key(&location.key)?;
        let keys = settings::for_bucket(&location, hadoop)?;
        let follows_bucket = keys.flag("cross.region.access.enabled", true)?;
        let client = Client::new(S3Config::new(&location.bucket, keys)?)?;
        client.credentials.check().await?;
        let mut bucket = Self { location, client };
        let mut outcome = bucket.probe().await;
        let named = outcome.as_ref().err().and_then(|failure| failure.refusal()?.region.clone());
        if let Some(region) = named.filter(|region| *region != bucket.client.config.region) {
            if !follows_bucket {
                return Err(Error::External(format!(
                    "{} is in {region}, and fs.s3a.cross.region.access.enabled keeps requests in {}.",
                    bucket.location, bucket.client.config.region
                )));
            }
            bucket.client.config.move_to(region)?;
            outcome = bucket.probe().await;
        }
        Ok((bucket, outcome))
    }

    async fn probe(&self) -> Attempt<()> {
        let client = &self.client;
        let listing = || client.listing(&prefix_of(&self.key(WORK_DIR)));
        let address = (&client.config.endpoint, &self.location.bucket);
        if !has_answered(address) {
            let hurried =
                listing().most_tries(PROBE_TRIES).most_silence(PROBE_TIMEOUT / PROBE_TRIES);
            match tokio::time::timeout(PROBE_TIMEOUT, client.send(hurried)).await {
                Ok(Ok(_)) => {
                    note_answer(address);
                    return Ok(());
                }
                // It is S3 itself that asks for another try.
                Ok(Err(Failure::Refused(busy))) if busy.is_transient() && !busy.code.is_empty() => {
                }
                Ok(Err(Failure::Silent)) | Err(_) => {
                    return Err(Failure::Broken("it does not answer".to_owned()));
                }
                Ok(Err(failure)) => return Err(failure),
            }
        }
        client.send(listing()).await.map(drop)
    }

    /// The key of a name in the folder, or for `""` the folder's own.
    pub fn key(&self, name: &str) -> String {
        match name {
            "" => self.location.key.clone(),
            name => prefix_of(&self.location.key) + name,
        }
    }

    /// Explains a failure to `action` the folder.
    pub(super) fn check<T>(&self, action: &str, attempt: Attempt<T>) -> Result<T> {
        attempt.map_err(|failure| errors::explain(&self.client, &self.location, action, failure))
    }

    pub(super) async fn head(&self, name: &str) -> Result<Option<Object>> {
        let object = match name {
            "" => self.object_at_folder().await,
            name => self.client.head(&self.key(name)).await,
        };
        self.check("read from", object)
    }

    pub async fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.check("read from", self.client.get(&self.key(name)).await)?.map(Vec::from))
    }

    pub async fn write(&self, name: &str, content: Vec<u8>) -> Result<()> {
        self.check("write to", self.client.put(&self.key(name), content.into()).await)
    }

    pub async fn delete(&self, keys: Vec<String>) -> Result<()> {
        self.check("delete from", self.client.delete(keys).await)
    }
}
