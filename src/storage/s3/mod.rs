//! An output folder on S3. A task uploads each file to its final key and leaves the multipart
//! upload open; publishing completes it. Nothing is copied or renamed.

mod bucket;
mod config;
mod credentials;
mod edit;
mod errors;
mod input;
mod lease;
mod strays;
mod transport;
mod upload;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use object_store::multipart::{MultipartStore, PartId};
use object_store::{ObjectStore, ObjectStoreExt};

pub use bucket::BucketAddress;
pub use input::S3Store;

use super::address::FolderAddress;
use super::folder::{Folder, Staged, Status, Upload};
use super::location::S3Location;
use crate::error::Result;
use crate::settings::Options;
use bucket::Bucket;

const CONCURRENT_REQUESTS: usize = 32;

pub struct S3Folder(Arc<Bucket>);

impl S3Folder {
    pub fn new(bucket: Bucket) -> Self {
        Self(Arc::new(bucket))
    }

    pub async fn open(location: S3Location, hadoop: &Options) -> Result<Self> {
        Bucket::connect(location, hadoop).await.map(Self::new)
    }
}

impl fmt::Display for S3Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.location.fmt(f)
    }
}

#[async_trait]
impl Folder for S3Folder {
    fn address(&self) -> FolderAddress {
        FolderAddress::S3(self.0.address())
    }

    async fn exists(&self) -> Result<bool> {
        let bucket = &self.0;
        Ok(bucket
            .check("list", bucket.store.list(Some(&bucket.key("")?)).try_next().await)?
            .is_some())
    }

    async fn list(&self, dir: &str) -> Result<Vec<String>> {
        let bucket = &self.0;
        let (root, dir) = (bucket.key("")?, bucket.key(dir)?);
        let objects: Vec<_> =
            bucket.check("list", bucket.store.list(Some(&dir)).try_collect().await)?;
        // Consoles and Hadoop mark a folder with an empty object, which lists under the folder's own name.
        let files = objects.iter().filter(|object| object.location != dir);
        Ok(files
            .map(|object| {
                object.location.as_ref()[root.as_ref().len()..].trim_start_matches('/').to_owned()
            })
            .collect())
    }

    async fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.0.read(name).await
    }

    async fn write(&self, name: &str, content: Vec<u8>) -> Result<()> {
        self.0
            .check("write to", self.0.store.put(&self.0.key(name)?, content.into()).await)
            .map(drop)
    }

    async fn delete(&self, names: Vec<String>) -> Result<()> {
        let keys = names.iter().map(|name| self.0.key(name)).collect::<Result<Vec<_>>>()?;
        self.0.delete(keys).await
    }

    async fn status(&self, name: &str) -> Result<Option<Status>> {
        let modified = self.0.head(name).await?.map(|object| object.last_modified);
        Ok(modified.map(|time| Status { is_folder: false, modified: time.timestamp_micros() }))
    }

    async fn hold(&self, lease: &str) -> Result<Box<dyn Any + Send + Sync>> {
        Ok(Box::new(lease::hold(self.0.clone(), lease).await?))
    }

    async fn is_held(&self, lease: &str, own: &str, wait: bool) -> Result<bool> {
        lease::is_held(&self.0, lease, own, wait).await
    }

    async fn stage(&self, name: &str, work: &str, _: bool) -> Result<Box<dyn Upload>> {
        Ok(Box::new(upload::S3Upload::open(self.0.clone(), name, work).await?))
    }

    async fn publish(&self, file: &Staged) -> Result<bool> {
        let (bucket, key) = (&self.0, self.0.key(&file.name)?);
        let Some(upload) = &file.upload else {
            return Ok(false);
        };
        let parts = upload.parts.iter().map(|part| PartId { content_id: part.clone() }).collect();
        match bucket.store.complete_multipart(&key, &upload.id, parts).await {
            Ok(_) => Ok(true),
            // An earlier attempt may have completed it, and the reply been lost.
            Err(_) if bucket.head(&file.name).await?.is_some() => Ok(true),
            Err(error) if errors::code(&error).as_deref() == Some("NoSuchUpload") => Ok(false),
            Err(error) => bucket.check("write to", Err(error)),
        }
    }

    fn may_hold_unrecorded(&self) -> bool {
        self.0.config.transport.has_lost_an_upload()
    }

    async fn discard_unrecorded(&self, writer: &str, is_alone: bool) {
        // The list needs a permission that a writer need not have.
        let _ = strays::abort_all(&self.0, writer, is_alone).await;
    }

    async fn discard(&self, work: Vec<String>) -> Result<()> {
        let aborts: Vec<_> = work.iter().map(|record| upload::abort(&self.0, record)).collect();
        futures::stream::iter(aborts)
            .buffer_unordered(CONCURRENT_REQUESTS)
            .try_collect::<()>()
            .await?;
        self.delete(work).await
    }
}
