//! A staged file: a multipart upload that stays open, and the record from which it can be aborted.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_trait::async_trait;
use futures::future::join_all;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::CONCURRENT_REQUESTS;
use super::bucket::Bucket;
use super::multipart::{PartWriter, Size};
use crate::error::{Error, Result};
use crate::storage::folder::{Staged, Upload};

/// Written as uploads open, because S3's own list of open uploads needs a further permission.
#[derive(Serialize, Deserialize)]
struct Record {
    version: u64,
    #[serde(flatten)]
    first: Opened,
    /// The other small files of its group.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    more: Vec<Opened>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Opened {
    name: String,
    id: String,
}

pub struct S3Upload {
    name: String,
    work: String,
    parts: PartWriter,
}

impl S3Upload {
    /// Opens an upload for each name, and records them all in `work` before any gets a byte.
    pub async fn open_all(
        bucket: &Arc<Bucket>,
        names: &[String],
        work: &str,
        size: Size,
    ) -> Result<Vec<Box<dyn Upload>>> {
        let openings: Vec<_> =
            names.iter().map(|name| Self::open(bucket, name, work, size)).collect();
        let (mut uploads, mut outcome) = (Vec::new(), Ok(()));
        for opening in join_all(openings).await {
            outcome = outcome.and(opening.map(|upload| uploads.push(upload)));
        }
        let opened: Vec<_> = uploads.iter().map(Self::opened).collect();
        if outcome.is_ok() {
            outcome = record(bucket, work, opened.clone()).await;
        }
        if outcome.is_err() && !opened.is_empty() {
            bucket.client.lost_an_upload.store(true, Ordering::Relaxed);
            let _ = abort_all(bucket, opened).await;
        }
        outcome?;
        Ok(uploads.into_iter().map(|upload| Box::new(upload) as Box<dyn Upload>).collect())
    }

    async fn open(bucket: &Arc<Bucket>, name: &str, work: &str, size: Size) -> Result<Self> {
        let key = bucket.key(name);
        let headers = bucket.client.config.headers.for_new_object(&key)?;
        let parts = PartWriter::open(bucket.clone(), &key, headers, size).await?;
        Ok(Self { name: name.to_owned(), work: work.to_owned(), parts })
    }

    fn opened(&self) -> Opened {
        Opened { name: self.name.clone(), id: self.parts.id().to_owned() }
    }
}

#[async_trait]
impl Upload for S3Upload {
    async fn write(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        self.parts.write(bytes).await?;
        bytes.clear();
        Ok(())
    }

    fn buffered(&self) -> usize {
        self.parts.buffered()
    }

    async fn finish(self: Box<Self>) -> Result<Staged> {
        let Self { name, work, parts } = *self;
        Ok(Staged { name, work, upload: Some(parts.finish().await?) })
    }
}

async fn record(bucket: &Bucket, work: &str, mut more: Vec<Opened>) -> Result<()> {
    let Some(first) = more.pop() else { return Ok(()) };
    let record = Record { version: 1, first, more };
    bucket.write(work, serde_json::to_vec(&record).map_err(Error::internal)?).await
}

/// Nothing if `work` is gone, or is no record.
async fn recorded(bucket: &Bucket, work: &str) -> Result<Vec<Opened>> {
    let content = bucket.read(work).await?;
    let record = content.and_then(|content| serde_json::from_slice::<Record>(&content).ok());
    Ok(record.map_or_else(Vec::new, |Record { first, more, .. }| [vec![first], more].concat()))
}

async fn abort_all(bucket: &Bucket, uploads: Vec<Opened>) -> Result<()> {
    let aborts = futures::stream::iter(uploads).map(|Opened { name, id }| async move {
        let aborted = bucket.client.abort_upload(&bucket.key(&name), &id).await;
        bucket.check("abort an upload to", aborted)
    });
    aborts.buffer_unordered(CONCURRENT_REQUESTS).try_collect().await
}

/// Aborts the uploads in these records that are still open.
pub async fn abort_recorded(bucket: &Bucket, work: &[String]) -> Result<()> {
    let reads: Vec<_> = work.iter().map(|record| recorded(bucket, record)).collect();
    let reads = futures::stream::iter(reads).buffer_unordered(CONCURRENT_REQUESTS);
    abort_all(bucket, reads.try_concat().await?).await
}
