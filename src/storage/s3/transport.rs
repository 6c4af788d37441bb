//! One HTTP exchange, with a limit on the server's silence rather than on the whole request.

use std::time::Duration;

use axum::http::Response;
use bytes::Bytes;
use futures::TryStreamExt;
use object_store::client::{HttpClient, HttpError, HttpRequest};
use tokio::time::timeout;

use super::errors::{Attempt, Failure, root_cause};

/// The sending of a body cannot be watched, so each this many bytes extend the limit by as much.
const BYTES_PER_LIMIT: usize = 2 << 20;
/// A server may say nothing while it copies an object.
const LIMITS_PER_COPY: u32 = 10;
/// How far a reply's stated length is trusted.
const MOST_RESERVED: usize = 256 << 20;

/// The whole reply, whatever its status.
pub async fn exchange(
    http: &HttpClient,
    request: HttpRequest,
    limit: Duration,
) -> Attempt<Response<Bytes>> {
    let broken = |error: HttpError| Failure::Broken(root_cause(&error));
    let limits = match request.headers().contains_key("x-amz-copy-source") {
        true => LIMITS_PER_COPY,
        false => 1 + (request.body().content_length() / BYTES_PER_LIMIT) as u32,
    };
    let started = timeout(limit.saturating_mul(limits), http.execute(request)).await;
    let (head, body) = started.map_err(|_| Failure::Silent)?.map_err(broken)?.into_parts();
    let length = head.headers.get("content-length").and_then(|n| n.to_str().ok()?.parse().ok());
    let (mut stream, mut whole) = (body.bytes_stream(), Vec::new());
    loop {
        let next = timeout(limit, stream.try_next()).await.map_err(|_| Failure::Silent)?;
        let Some(piece) = next.map_err(broken)? else {
            return Ok(Response::from_parts(head, whole.into()));
        };
        if whole.is_empty() {
            whole.reserve_exact(MOST_RESERVED.min(length.unwrap_or(0)));
        }
        whole.extend_from_slice(&piece);
    }
}
