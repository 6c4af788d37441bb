//! S3's failures, retold with their cause and the setting to change.
//!
//! A reply's body can echo the access key and the session token, so it is never passed on whole.

use std::error::Error as StdError;

use object_store::client::HttpError;

use super::bucket::Bucket;
use crate::error::Error;

fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |cause| (*cause).source())
}

pub fn root_cause(error: &(dyn StdError + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

/// The text of an element in the reply. object_store gives the body only as part of its message.
pub fn element(error: &object_store::Error, tag: &str) -> Option<String> {
    let message = error.to_string();
    let (_, rest) = message.split_once(&format!("<{tag}>"))?;
    Some(rest.split_once('<')?.0.to_owned())
}

pub fn code(error: &object_store::Error) -> Option<String> {
    element(error, "Code")
}

/// Whether it is S3 itself that asks for another try.
pub fn is_busy(error: &object_store::Error) -> bool {
    code(error).is_some_and(|code| {
        code.starts_with("SlowDown") || matches!(&*code, "InternalError" | "ServiceUnavailable")
    })
}

pub fn is_redirect(error: &object_store::Error) -> bool {
    root_cause(error).contains("redirect")
}

pub fn unreachable(bucket: &Bucket, cause: &str) -> Error {
    let place = bucket.config.endpoint.as_ref().map_or_else(
        || format!("Amazon S3 in {}", bucket.config.region),
        |url| format!("S3 at {url}"),
    );
    Error::External(format!(
        "Cannot reach {place}: {cause}. Check fs.s3a.endpoint and fs.s3a.connection.ssl.enabled."
    ))
}

pub fn explain(bucket: &Bucket, action: &str, error: &object_store::Error) -> Error {
    if let Some(ours) = causes(error).find_map(|cause| cause.downcast_ref::<Error>()) {
        return ours.clone();
    }
    if causes(error).any(|cause| cause.is::<HttpError>()) {
        return unreachable(bucket, &root_cause(error));
    }
    let loaded = bucket.credentials.loaded();
    let origin = loaded.as_ref().map_or("anonymous access", |loaded| loaded.origin());
    let has_token = loaded.as_ref().is_some_and(|loaded| loaded.keys.token.is_some());
    let code = code(error).unwrap_or_default();
    let cause = match code.as_str() {
        "NoSuchBucket" => format!(
            "the bucket {} does not exist. Check the path and fs.s3a.endpoint",
            bucket.location.bucket
        ),
        "ExpiredToken" | "TokenRefreshRequired" => {
            format!("the session token has expired. Renew the keys in {origin}")
        }
        "InvalidToken" | "InvalidTokenId" | "InvalidAccessKeyId" | "InvalidClientTokenId"
            if has_token =>
        {
            format!(
                "the temporary keys are not valid: their session token has expired, or does not belong to the access key. Renew the keys in {origin}"
            )
        }
        "InvalidToken" | "InvalidTokenId" => {
            format!(
                "the keys are temporary, and their session token is missing. Set fs.s3a.session.token beside {origin}"
            )
        }
        "InvalidAccessKeyId" => {
            format!(
                "the access key is unknown, or is temporary and lacks its session token. Check {origin}, and set fs.s3a.session.token for temporary keys"
            )
        }
        "SignatureDoesNotMatch" => {
            format!("the secret key does not match the access key. Check {origin}")
        }
        "AccessDenied" => format!(
            "access is denied to the identity from {origin}. A write needs to list, read, put and delete objects, and to abort uploads"
        ),
        _ if is_redirect(error) => {
            "the bucket is in another region. Set fs.s3a.endpoint.region".to_owned()
        }
        "" => root_cause(error).chars().take_while(|c| *c != '<').take(300).collect(),
        _ => element(error, "Message").unwrap_or_default(),
    };
    let code = if code.is_empty() { code } else { format!(" ({code})") };
    let secrets = loaded.iter().flat_map(|loaded| {
        [Some(&loaded.keys.key_id), Some(&loaded.keys.secret_key), loaded.keys.token.as_ref()]
    });
    let from_server = element(error, "Message").is_some_and(|message| message == cause);
    let cause = secrets
        .flatten()
        .filter(|_| from_server)
        .fold(cause, |cause, secret| cause.replace(secret, "***"));
    Error::External(format!(
        "Cannot {action} {}{code}: {}.",
        bucket.location,
        cause.trim_end_matches('.')
    ))
}
