//! Multipart uploads: opening one, sending it part by part, and completing or aborting it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::http::{HeaderMap, Method};
use bytes::Bytes;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::bucket::Bucket;
use super::checksum::{CRC32, Checksum};
use super::client::{Client, Request};
use super::errors::{Attempt, Failure, if_found};
use super::xml;
use crate::error::{Error, Result};
use crate::settings::{Options, parse_size};
use crate::storage::folder::OpenUpload;

const PARTS_IN_FLIGHT: usize = 2;
const ALGORITHM: &str = "x-amz-checksum-algorithm";
const MOST_PARTS: usize = 10_000;
pub const FIRST_PART_BYTES: usize = 8 << 20;

#[derive(Clone, Copy)]
pub enum PartSizes {
    /// They double after every thousand, so that small files need little memory and the largest fit.
    Growing,
    /// Cloudflare R2 completes an upload only if all its parts but the last have one size.
    Equal(usize),
}

impl PartSizes {
    pub fn new(endpoint: Option<&Url>, keys: &Options) -> Result<Self> {
        let host = endpoint.and_then(Url::host_str).unwrap_or_default();
        if !host.ends_with(".r2.cloudflarestorage.com") {
            return Ok(Self::Growing);
        }
        let size =
            keys.text("multipart.size").map(|size| parse_size("fs.s3a.multipart.size", size));
        Ok(Self::Equal(size.transpose()?.unwrap_or(0).clamp(FIRST_PART_BYTES, 5 << 30)))
    }

    fn of_part(self, index: usize) -> usize {
        match self {
            Self::Growing => FIRST_PART_BYTES << (index / 1000),
            Self::Equal(size) => size,
        }
    }
}

/// How much a file is expected to hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    /// Too little for its SHA-256 to cost as much as a request.
    Small,
    Large,
}

/// An open upload.
#[derive(Clone)]
struct Target {
    key: String,
    id: String,
    /// A store takes this kind of checksum with each part, and no other.
    checksum: Option<Checksum>,
}

/// A part's ETag, and its checksum if the upload has one.
type Receipt = (String, Option<String>);

impl Client {
    /// Also says whether the reply confirms the checksum's algorithm.
    async fn open_with(
        &self,
        key: &str,
        headers: HeaderMap,
        checksum: Option<Checksum>,
    ) -> Attempt<(Target, bool)> {
        let algorithm = checksum.map(|checksum| checksum.algorithm);
        let mut request = Request::new(Method::POST, key).query("uploads", "").headers(headers);
        if let Some(algorithm) = algorithm {
            request = request.header(ALGORITHM, algorithm)?;
        }
        let reply = self.send(request.proven_by("UploadId")).await?;
        let id = reply.xml.field("UploadId").ok_or(Failure::Garbled("UploadId"))?.to_owned();
        Ok((Target { key: key.to_owned(), id, checksum }, reply.header(ALGORITHM) == algorithm))
    }

    /// With the checksum that the settings name. If they name none, a large file gets a CRC where
    /// the store confirms that it checks one.
    async fn open_upload(&self, key: &str, headers: HeaderMap, size: Size) -> Attempt<Target> {
        let named = self.config.checksum;
        if named.is_none() && size == Size::Large && !self.needs_sha256.load(Ordering::Relaxed) {
            match self.open_with(key, headers.clone(), Some(CRC32)).await {
                Ok((target, true)) => return Ok(target),
                // Nothing tells whether this upload would demand checksums, or refuse them.
                Ok((target, false)) => {
                    if self.abort_upload(key, &target.id).await.is_err() {
                        self.lost_an_upload.store(true, Ordering::Relaxed);
                    }
                }
                // Stores refuse the header in many ways. Any other cause shows again.
                Err(failure) if failure.is_final_refusal() => {}
                Err(failure) => return Err(failure),
            }
            self.needs_sha256.store(true, Ordering::Relaxed);
        }
        Ok(self.open_with(key, headers, named).await?.0)
    }

    async fn put_part(&self, target: &Target, index: usize, part: Bytes) -> Attempt<Receipt> {
        let mut request = Request::new(Method::PUT, &target.key)
            .query("partNumber", index + 1)
            .query("uploadId", &target.id)
            .headers(self.config.headers.for_content());
        let mut sum = None;
        if let Some(checksum) = target.checksum {
            request = request
                .header(checksum.header, sum.insert(checksum.of(&part)))?
                .guarded_by(checksum.header);
        }
        let reply = self.send(request.body(part)).await?;
        Ok((reply.header("etag").ok_or(Failure::Garbled("ETag"))?.to_owned(), sum))
    }

    pub async fn complete_upload(&self, key: &str, upload: &OpenUpload) -> Attempt<()> {
        let part = |(index, tag): (usize, &String)| {
            let sum = upload.checksum_algorithm.as_ref().zip(upload.checksums.get(index));
            let sum = sum.map(|(algorithm, sum)| xml::field(&format!("Checksum{algorithm}"), sum));
            let (tag, sum) = (xml::field("ETag", tag), sum.unwrap_or_default());
            format!("<Part><PartNumber>{}</PartNumber>{tag}{sum}</Part>", index + 1)
        };
        let parts: String = upload.parts.iter().enumerate().map(part).collect();
        let request = Request::new(Method::POST, key)
            .query("uploadId", &upload.id)
            .headers(self.config.headers.for_content())
            .body(xml::document("CompleteMultipartUpload", &parts));
        self.send(request.proven_by("ETag")).await.map(drop)
    }

    /// Aborts an upload, unless it has ended.
    pub async fn abort_upload(&self, key: &str, id: &str) -> Attempt<()> {
        if_found(self.send(Request::new(Method::DELETE, key).query("uploadId", id)).await).map(drop)
    }
}

/// Cuts what it is given into the parts of an open upload.
pub struct PartWriter {
    bucket: Arc<Bucket>,
    target: Target,
    part: Vec<u8>,
    sending: VecDeque<AbortOnDropHandle<Result<Receipt>>>,
    sent: Vec<Receipt>,
}

impl PartWriter {
    pub async fn open(
        bucket: Arc<Bucket>,
        key: &str,
        headers: HeaderMap,
        size: Size,
    ) -> Result<Self> {
        let opened = bucket.client.open_upload(key, headers, size).await;
        Ok(Self {
            target: bucket.check("open a multipart upload to", opened)?,
            bucket,
            part: Vec::new(),
            sending: VecDeque::new(),
            sent: Vec::new(),
        })
    }

    pub fn id(&self) -> &str {
        &self.target.id
    }

    fn next_index(&self) -> usize {
        self.sent.len() + self.sending.len()
    }

    fn part_size(&self) -> usize {
        self.bucket.client.config.part_sizes.of_part(self.next_index())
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
        if self.next_index() == MOST_PARTS {
            return Err(Error::External(format!(
                "{} needs more than {MOST_PARTS} parts. Write smaller files, or on Cloudflare R2 \
                 raise fs.s3a.multipart.size.",
                self.target.key
            )));
        }
        self.wait_until_sending(PARTS_IN_FLIGHT - 1).await?;
        let (bucket, target) = (self.bucket.clone(), self.target.clone());
        let (index, part) = (self.next_index(), std::mem::take(&mut self.part));
        self.sending.push_back(AbortOnDropHandle::new(tokio::spawn(async move {
            bucket.check("write to", bucket.client.put_part(&target, index, part.into()).await)
        })));
        Ok(())
    }

    pub async fn write(&mut self, mut rest: &[u8]) -> Result<()> {
        while !rest.is_empty() {
            let room = self.part_size() - self.part.len();
            let fitting;
            (fitting, rest) = rest.split_at(room.min(rest.len()));
            // A small file is written once, and needs no room for a whole part.
            if !self.part.is_empty() || self.next_index() > 0 {
                self.part.reserve_exact(room);
            }
            self.part.extend_from_slice(fitting);
            if fitting.len() == room {
                self.send_part().await?;
            }
        }
        Ok(())
    }

    /// The bytes held in memory.
    pub fn buffered(&self) -> usize {
        self.part.len() + self.sending.len() * self.part_size()
    }

    /// Sends the last part, and leaves the upload open.
    pub async fn finish(mut self) -> Result<OpenUpload> {
        if !self.part.is_empty() || self.next_index() == 0 {
            self.send_part().await?;
        }
        self.wait_until_sending(0).await?;
        let Target { id, checksum, .. } = self.target;
        let (parts, checksums): (_, Vec<_>) = self.sent.into_iter().unzip();
        Ok(OpenUpload {
            id,
            parts,
            checksum_algorithm: checksum.map(|checksum| checksum.algorithm.to_owned()),
            checksums: checksums.into_iter().flatten().collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_thousand_parts_hold_the_largest_object_within_the_limits_of_a_part() {
        let sizes = || (0..MOST_PARTS).map(|index| PartSizes::Growing.of_part(index));
        assert!(sizes().sum::<usize>() > 5 << 40);
        assert!(sizes().all(|size| (5 << 20..=5 << 30).contains(&size)));
    }

    #[test]
    fn parts_on_r2_have_one_size() {
        let last_part = |endpoint, size| {
            let keys: Options = [("multipart.size", size)].into_iter().collect();
            let sizes = PartSizes::new(Url::parse(endpoint).ok().as_ref(), &keys).ok()?;
            Some(sizes.of_part(MOST_PARTS - 1))
        };
        let r2 = "https://account.eu.r2.cloudflarestorage.com";
        assert_eq!(last_part(r2, ""), Some(FIRST_PART_BYTES));
        assert_eq!(last_part(r2, "64M"), Some(64 << 20));
        assert_eq!(last_part("https://store.example", "64M"), Some(4 << 30));
    }
}
