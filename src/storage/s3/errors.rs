//! How a request fails, whether another try may help, and what to tell the user.
//!
//! A reply's body can echo the access key and the session token, so it is never passed on whole.

use std::error::Error as StdError;

use axum::http::StatusCode;

use super::client::Client;
use super::xml::Element;
use crate::error::Error;
use crate::storage::location::S3Location;

/// Codes that ask for another try whatever their status, as AWS's SDKs take them.
const TRANSIENT_CODES: [&str; 16] = [
    "BandwidthLimitExceeded",
    "ConditionalRequestConflict",
    "InternalError",
    "KMS.ThrottlingException",
    "OperationAborted",
    "PriorRequestNotComplete",
    "RequestLimitExceeded",
    "RequestThrottled",
    "RequestThrottledException",
    "RequestTimeout",
    "RequestTimeoutException",
    "ServiceUnavailable",
    "ThrottledException",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
];

/// Codes for a body that was damaged on its way.
const DAMAGE_CODES: [&str; 4] =
    ["BadDigest", "IncompleteBody", "XAmzContentChecksumMismatch", "XAmzContentSHA256Mismatch"];

pub type Attempt<T> = Result<T, Failure>;

pub enum Failure {
    /// The store answered with an error.
    Refused(Refusal),
    /// The connection failed, for this reason.
    Broken(String),
    /// The server stopped answering.
    Silent,
    /// A reply claimed success, and lacks the named part that would prove it.
    Garbled(&'static str),
    /// The store took an object without the encryption that was asked for.
    Unencrypted,
    /// The request could not be made.
    Unsent(Error),
}

pub struct Refusal {
    /// It may be 200: S3 sends that before it knows how a slow request ends.
    pub status: StatusCode,
    /// Empty if the reply has none.
    pub code: String,
    message: String,
    /// The bucket's region, where the store names it.
    pub region: Option<String>,
}

impl Refusal {
    pub fn new(status: StatusCode, error: &Element) -> Self {
        let field = |name| error.field(name).map(|text| text.trim().to_owned());
        Self {
            status,
            code: field("Code").unwrap_or_default(),
            message: field("Message").unwrap_or_default(),
            region: field("Region"),
        }
    }

    pub fn is_transient(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 500 | 502..)
            || self.code.starts_with("SlowDown")
            || TRANSIENT_CODES.contains(&self.code.as_str())
    }

    pub fn reports_damage(&self) -> bool {
        DAMAGE_CODES.contains(&self.code.as_str())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Unsent(error)
    }
}

impl Failure {
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    pub fn has_status(&self, status: StatusCode) -> bool {
        self.refusal().is_some_and(|refusal| refusal.status == status)
    }

    pub fn has_code(&self, code: &str) -> bool {
        self.refusal().is_some_and(|refusal| refusal.code == code)
    }

    /// Whether the object or the upload does not exist.
    pub fn is_missing(&self) -> bool {
        (self.has_status(StatusCode::NOT_FOUND) && !self.has_code("NoSuchBucket"))
            || self.has_code("NoSuchKey")
            || self.has_code("NoSuchUpload")
    }

    /// Whether the store would give the same answer again.
    pub fn is_final_refusal(&self) -> bool {
        self.refusal().is_some_and(|refusal| !refusal.is_transient())
    }
}

pub fn if_found<T>(attempt: Attempt<T>) -> Attempt<Option<T>> {
    match attempt {
        Err(failure) if failure.is_missing() => Ok(None),
        other => other.map(Some),
    }
}

pub fn root_cause(error: &(dyn StdError + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |cause| (*cause).source());
    causes.last().unwrap_or(error).to_string()
}

/// Retells a failure to `action` a folder, with its cause and the setting to change.
pub fn explain(client: &Client, folder: &S3Location, action: &str, failure: Failure) -> Error {
    let (code, cause) = match failure {
        Failure::Unsent(error) => return error,
        Failure::Broken(cause) => return unreachable(client, &cause),
        Failure::Silent => return unreachable(client, "it has stopped answering"),
        Failure::Garbled(part) => {
            (String::new(), format!("the store's reply has no valid {part}. Check fs.s3a.endpoint"))
        }
        Failure::Unencrypted => (
            String::new(),
            "the store does not confirm the encryption that fs.s3a.encryption.algorithm or \
             fs.s3.enableServerSideEncryption asks for. Unset it if the store encrypts by itself"
                .to_owned(),
        ),
        Failure::Refused(refusal) => {
            let cause = cause_of(client, &refusal);
            (refusal.code, cause)
        }
    };
    let code = if code.is_empty() { code } else { format!(" ({code})") };
    Error::External(format!("Cannot {action} {folder}{code}: {}.", cause.trim_end_matches('.')))
}

fn unreachable(client: &Client, cause: &str) -> Error {
    let place = client.config.endpoint.as_ref().map_or_else(
        || format!("Amazon S3 in {}", client.config.region),
        |url| format!("S3 at {url}"),
    );
    Error::External(format!(
        "Cannot reach {place}: {cause}. Check fs.s3a.endpoint and fs.s3a.connection.ssl.enabled."
    ))
}

fn cause_of(client: &Client, refusal: &Refusal) -> String {
    let loaded = client.credentials.loaded();
    let origin = loaded.as_ref().map_or("anonymous access", |loaded| loaded.origin());
    let has_token = loaded.as_ref().is_some_and(|loaded| loaded.keys.token.is_some());
    match refusal.code.as_str() {
        "NoSuchBucket" => format!(
            "the bucket {} does not exist. Check the path and fs.s3a.endpoint",
            client.config.bucket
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
        "AccessControlListNotSupported" => {
            "the bucket takes no ACLs. Unset fs.s3a.acl.default and fs.s3.canned.acl".to_owned()
        }
        "RequestTimeTooSkewed" => "this machine's clock is too far from the store's".to_owned(),
        _ if refusal.status.is_redirection() => {
            "the bucket is in another region. Set fs.s3a.endpoint.region".to_owned()
        }
        _ if refusal.message.is_empty() => format!("the store answered {}", refusal.status),
        _ => {
            let keys = loaded.iter().flat_map(|loaded| {
                let keys = &loaded.keys;
                [Some(keys.key_id.as_str()), Some(&keys.secret_key), keys.token.as_deref()]
            });
            let secrets = keys.chain([client.config.headers.customer_key()]).flatten();
            secrets.fold(refusal.message.clone(), |message, secret| message.replace(secret, "***"))
        }
    }
}
