//! One file as a multipart upload that stays open.

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use object_store::ObjectStoreExt;
use object_store::multipart::MultipartStore;
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;

use super::bucket::Bucket;
use crate::error::{Error, Result};
use crate::storage::folder::{OpenUpload, Staged, Upload};

const PARTS_IN_FLIGHT: usize = 2;

/// S3 takes 10,000 parts, so they double after every thousand.
fn part_size(index: usize) -> usize {
    (8 << 20) << (index / 1000)
}

/// Written as an upload opens, because S3's own list of open uploads needs a further permission.
#[derive(Serialize, Deserialize)]
struct Record {
    version: u64,
    name: String,
    id: String,
}

pub struct S3Upload {
    bucket: Arc<Bucket>,
    record: Record,
    work: String,
    part: Vec<u8>,
    sending: VecDeque<AbortOnDropHandle<Result<String>>>,
    sent: Vec<String>,
}

impl S3Upload {
    pub async fn open(bucket: Arc<Bucket>, name: &str, work: &str) -> Result<Self> {
        let key = bucket.key(name)?;
        let id = bucket.check("write to", bucket.store.create_multipart(&key).await)?;
        let record = Record { version: 1, name: name.to_owned(), id };
        let content = serde_json::to_vec(&record).map_err(Error::internal)?;
        if let Err(error) = bucket.store.put(&bucket.key(work)?, content.into()).await {
            bucket.config.transport.note_lost_upload();
            let _ = bucket.store.abort_multipart(&key, &record.id).await;
            return bucket.check("write to", Err(error));
        }
        Ok(Self {
            bucket,
            record,
            work: work.to_owned(),
            part: Vec::new(),
            sending: VecDeque::new(),
            sent: Vec::new(),
        })
    }

    fn next_index(&self) -> usize {
        self.sent.len() + self.sending.len()
    }

    async fn wait_until_sending(&mut self, at_most: usize) -> Result<()> {
        while self.sending.len() > at_most
            && let Some(oldest) = self.sending.pop_front()
        {
            self.sent.push(oldest.await??);
        }
        Ok(())
    }

    async fn send_part(&mut self) -> Result<()> {
        self.wait_until_sending(PARTS_IN_FLIGHT - 1).await?;
        let (bucket, key, id) =
            (self.bucket.clone(), self.bucket.key(&self.record.name)?, self.record.id.clone());
        let (index, part) = (self.next_index(), std::mem::take(&mut self.part));
        self.sending.push_back(AbortOnDropHandle::new(tokio::spawn(async move {
            Ok(bucket
                .check("write to", bucket.store.put_part(&key, &id, index, part.into()).await)?
                .content_id)
        })));
        Ok(())
    }
}

#[async_trait]
impl Upload for S3Upload {
    /// Parts are cut to their exact size, which some stores insist on.
    async fn write(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        let mut rest = bytes.as_slice();
        while !rest.is_empty() {
            let room = part_size(self.next_index()) - self.part.len();
            let fitting;
            (fitting, rest) = rest.split_at(room.min(rest.len()));
            self.part.reserve_exact(room);
            self.part.extend_from_slice(fitting);
            if fitting.len() == room {
                self.send_part().await?;
            }
        }
        bytes.clear();
        Ok(())
    }

    fn buffered(&self) -> usize {
        self.part.len() + self.sending.len() * part_size(self.next_index())
    }

    async fn finish(mut self: Box<Self>) -> Result<Staged> {
        if !self.part.is_empty() || self.next_index() == 0 {
            self.send_part().await?;
        }
        self.wait_until_sending(0).await?;
        let upload = Some(OpenUpload { id: self.record.id, parts: self.sent });
        Ok(Staged { name: self.record.name, work: self.work, upload })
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
    bucket.abort(&bucket.key(&record.name)?, &record.id).await
}

#[cfg(test)]
mod tests {
    use super::part_size;

    #[test]
    fn ten_thousand_parts_hold_the_largest_object_within_the_limits_of_a_part() {
        let sizes = || (0..10_000).map(part_size);
        assert!(sizes().sum::<usize>() > 5 << 40);
        assert!(sizes().all(|size| (5 << 20..=5 << 30).contains(&size)));
    }
}
