//! HTTP for object_store, in which a request that stalls or breaks off is always sent again.
//!
//! Left to itself, object_store has one limit for a whole request, repeats no `POST` or `DELETE`
//! whose connection was reset, and no listing whose reply broke off. All of ours can be repeated.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use axum::http::StatusCode;
use futures::TryStreamExt;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use tokio::time::timeout;

/// How long a request keeps failing before the job does.
pub const PATIENCE: Duration = Duration::from_secs(180);
/// The sending of a body cannot be watched, so each this many bytes extend the limit by as much.
const BYTES_PER_LIMIT: usize = 2 << 20;
/// A server may say nothing while it copies an object.
const LIMITS_PER_COPY: u32 = 10;
/// How far a reply's stated length is trusted.
const MOST_RESERVED: usize = 256 << 20;

#[derive(Clone, Debug)]
pub struct Transport {
    client: HttpClient,
    /// How long the server may be silent on a first try.
    limit: Duration,
    /// Whether the server may have opened an upload whose id never arrived.
    lost_an_upload: Arc<AtomicBool>,
}

impl Transport {
    pub fn new(options: &ClientOptions, limit: Duration) -> object_store::Result<Self> {
        let client = ReqwestConnector::default().connect(options)?;
        Ok(Self { client, limit, lost_an_upload: Arc::default() })
    }

    /// The same connections, with a limit of at most `limit`.
    pub fn within(&self, limit: Duration) -> Self {
        Self { limit: self.limit.min(limit), ..self.clone() }
    }

    pub fn note_lost_upload(&self) {
        self.lost_an_upload.store(true, Ordering::Relaxed);
    }

    pub fn has_lost_an_upload(&self) -> bool {
        self.lost_an_upload.load(Ordering::Relaxed)
    }

    /// The whole reply, or `None` if it stalls.
    async fn exchange(
        &self,
        request: HttpRequest,
        limit: Duration,
    ) -> Option<Result<HttpResponse, HttpError>> {
        let limits = match request.headers().contains_key("x-amz-copy-source") {
            true => LIMITS_PER_COPY,
            false => 1 + (request.body().content_length() / BYTES_PER_LIMIT) as u32,
        };
        let started = timeout(limit.saturating_mul(limits), self.client.execute(request));
        let (mut head, body) = match started.await.ok()? {
            Ok(response) => response.into_parts(),
            Err(error) => return Some(Err(error)),
        };
        // object_store would repeat it like any 5xx, though no try can change it.
        if head.status == StatusCode::NOT_IMPLEMENTED {
            head.status = StatusCode::BAD_REQUEST;
        }
        let length = head.headers.get("content-length").and_then(|n| n.to_str().ok()?.parse().ok());
        let (mut stream, mut whole) = (body.bytes_stream(), Vec::new());
        loop {
            match timeout(limit, stream.try_next()).await.ok()? {
                Ok(Some(piece)) => {
                    if whole.is_empty() {
                        whole.reserve_exact(MOST_RESERVED.min(length.unwrap_or(0)));
                    }
                    whole.extend_from_slice(&piece);
                }
                Ok(None) => return Some(Ok(HttpResponse::from_parts(head, whole.into()))),
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

#[async_trait]
impl HttpService for Transport {
    /// A slow link looks like a stall, so each further try has twice the limit.
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let opens_upload = request.method() == "POST"
            && request.uri().query().is_some_and(|query| query.starts_with("uploads"));
        let (began, mut limit) = (Instant::now(), self.limit);
        loop {
            let outcome = self.exchange(request.clone(), limit).await;
            if opens_upload && !matches!(&outcome, Some(Ok(reply)) if reply.status().is_success()) {
                self.note_lost_upload();
            }
            match outcome {
                // This is the kind that object_store repeats whatever the method.
                Some(outcome) => {
                    return outcome.map_err(|error| HttpError::new(HttpErrorKind::Request, error));
                }
                None if limit > self.limit && began.elapsed() > PATIENCE => {
                    let silence = io::Error::other("it has stopped answering");
                    return Err(HttpError::new(HttpErrorKind::Unknown, silence));
                }
                None => limit = limit.saturating_mul(2),
            }
        }
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}
