//! A staged file: a multipart upload that stays open, and the record from which it can be aborted.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::bucket::Bucket;
use super::multipart::PartWriter;
use crate::error::{Error, Result};
use crate::storage::folder::{Staged, Upload};

/// Written as an upload opens, because S3's own list of open uploads needs a further permission.
#[derive(Serialize, Deserialize)]
struct Record {
    version: u64,
    name: String,
    id: String,
}

pub struct S3Upload {
    name: String,
    work: String,
    parts: PartWriter,
}

impl S3Upload {
    pub async fn open(bucket: Arc<Bucket>, name: &str, work: &str) -> Result<Self> {
        let (client, key) = (&bucket.client, bucket.key(name));
        let headers = client.config.headers.for_new_object(&key)?;
        let parts = PartWriter::open(bucket.clone(), &key, headers).await?;
        let record = Record { version: 1, name: name.to_owned(), id: parts.id.clone() };
        let content = serde_json::to_vec(&record).map_err(Error::internal)?;
        if let Err(error) = bucket.write(work, content).await {
            client.lost_an_upload.store(true, Ordering::Relaxed);
            let _ = client.abort_upload(&key, &record.id).await;
            return Err(error);
        }
        Ok(Self { name: record.name, work: work.to_owned(), parts })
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

/// Aborts the upload recorded in `work`, if that is such a record and the upload is still open.
pub async fn abort(bucket: &Bucket, work: &str) -> Result<()> {
    let Some(record) = bucket
        .read(work)
        .await?
        .and_then(|content| serde_json::from_slice::<Record>(&content).ok())
    else {
        return Ok(());
    };
    let aborted = bucket.client.abort_upload(&bucket.key(&record.name), &record.id).await;
    bucket.check("abort an upload to", aborted)
}
