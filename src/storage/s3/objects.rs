//! Requests for one whole object, or a range of it.

use std::ops::Range;

use axum::http::{HeaderMap, Method, StatusCode};
use bytes::Bytes;
use jiff::fmt::rfc2822::DateTimeParser;

use super::client::{COPY_SOURCE, Client, Reply, Request, escape_key};
use super::errors::{Attempt, Failure, if_found};

#[derive(Clone)]
pub struct Object {
    pub key: String,
    pub size: u64,
    /// In microseconds since 1970.
    pub modified: i64,
    pub tag: Option<String>,
}

impl Object {
    pub fn described_by(key: &str, head: &Reply) -> Attempt<Self> {
        let size = head.header("content-length").and_then(|length| length.parse().ok());
        let modified = head
            .header("last-modified")
            .and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        Ok(Self {
            key: key.to_owned(),
            size: size.ok_or(Failure::Garbled("Content-Length"))?,
            modified: modified.ok_or(Failure::Garbled("Last-Modified"))?.as_microsecond(),
            tag: head.header("etag").map(str::to_owned),
        })
    }
}

/// Stores differ in whether they quote an ETag, and a CDN may mark it as weak.
fn bare_tag(tag: &str) -> &str {
    tag.trim_start_matches("W/").trim_matches('"')
}

impl Client {
    fn reading<'a>(&self, method: Method, key: &'a str) -> Request<'a> {
        Request::new(method, key).headers(self.config.headers.for_content())
    }

    /// A reply whose headers describe the object.
    pub async fn describe(&self, key: &str) -> Attempt<Reply> {
        match self.send(self.reading(Method::HEAD, key)).await {
            // The reply to a HEAD has no body to name the cause, or to show that it will pass.
            Err(failure) if failure.is_final_refusal() && !failure.is_missing() => {
                let first_byte = self.reading(Method::GET, key).header("range", "bytes=0-0")?;
                match self.send(first_byte).await {
                    Err(cause) if !cause.has_status(StatusCode::RANGE_NOT_SATISFIABLE) => {
                        Err(cause)
                    }
                    _ => self.send(self.reading(Method::HEAD, key)).await,
                }
            }
            outcome => outcome,
        }
    }

    pub async fn head(&self, key: &str) -> Attempt<Option<Object>> {
        let head = if_found(self.describe(key).await)?;
        head.map(|head| Object::described_by(key, &head)).transpose()
    }

    pub async fn get(&self, key: &str) -> Attempt<Option<Bytes>> {
        Ok(if_found(self.send(self.reading(Method::GET, key)).await)?.map(|reply| reply.body))
    }

    /// `None` if the object is gone, or is no longer the one that was listed.
    pub async fn get_range(&self, object: &Object, range: Range<u64>) -> Attempt<Option<Bytes>> {
        if range.is_empty() {
            return Ok(Some(Bytes::new()));
        }
        let tag = object.tag.as_deref().filter(|_| self.config.detects_changes);
        let bytes = format!("bytes={}-{}", range.start, range.end - 1);
        let mut request = self.reading(Method::GET, &object.key).header("range", &bytes)?;
        if let Some(tag) = tag {
            request = request.header("if-match", tag)?;
        }
        let reply = match self.send(request).await {
            Err(failure)
                if failure.is_missing()
                    || failure.has_status(StatusCode::PRECONDITION_FAILED)
                    || failure.has_status(StatusCode::RANGE_NOT_SATISFIABLE) =>
            {
                return Ok(None);
            }
            reply => reply?,
        };
        // A store may pass over the condition.
        if tag.zip(reply.header("etag")).is_some_and(|(old, new)| bare_tag(old) != bare_tag(new)) {
            return Ok(None);
        }
        let length = reply.body.len() as u64;
        match reply.status {
            StatusCode::PARTIAL_CONTENT => {
                Ok((length == range.end - range.start).then_some(reply.body))
            }
            // It may pass over the range too, and then even unpack the object on its way.
            _ if length != object.size || range.end > length => Err(Failure::Garbled("range")),
            _ => Ok(Some(reply.body.slice(range.start as usize..range.end as usize))),
        }
    }

    /// The request that [`Self::send_object`] takes.
    pub fn writing<'a>(
        &self,
        key: &'a str,
        headers: HeaderMap,
        content: Bytes,
    ) -> Attempt<Request<'a>> {
        let mut request = Request::new(Method::PUT, key).headers(headers);
        if let Some(checksum) = self.config.checksum {
            request = request.header(checksum.header, &checksum.of(&content))?;
        }
        Ok(request.body(content))
    }

    pub async fn send_object(&self, request: Request<'_>) -> Attempt<()> {
        // An empty object has nothing to protect, and MinIO encrypts no marker.
        let is_empty = !request.has_body();
        let reply = self.send(request).await?;
        match is_empty || self.config.headers.is_encryption_confirmed(&reply.headers) {
            true => Ok(()),
            false => Err(Failure::Unencrypted),
        }
    }

    pub async fn put(&self, key: &str, content: Bytes) -> Attempt<()> {
        let headers = self.config.headers.for_new_object(key)?;
        self.send_object(self.writing(key, headers, content)?).await
    }

    /// Returns false if the key is taken, perhaps by an earlier try whose reply was lost.
    pub async fn put_if_absent(&self, key: &str, content: Bytes) -> Attempt<bool> {
        let headers = self.config.headers.for_new_object(key)?;
        let request = self.writing(key, headers, content)?.header("if-none-match", "*")?;
        match self.send_object(request).await {
            Err(failure) if failure.has_status(StatusCode::PRECONDITION_FAILED) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// Has the store copy an object by itself.
    pub async fn copy(&self, from: &str, to: &str, headers: HeaderMap) -> Attempt<()> {
        let request = Request::new(Method::PUT, to)
            .headers(headers)
            .headers(self.config.headers.for_copy_source()?)
            .header(COPY_SOURCE, &format!("{}/{}", self.config.bucket, escape_key(from)?))?;
        self.send(request.proven_by("ETag")).await.map(drop)
    }
}
