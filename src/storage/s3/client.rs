//! Signed requests to one bucket, sent again while another try may help.
//!
//! `object_store` supplies the connections and the signature. Its own S3 client cannot name a key
//! that ends in a slash, signs only some headers, and takes most errors inside a 200 for success.
//! Every request made here can be repeated.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::http::header::CONTENT_LENGTH;
use axum::http::{HeaderMap, HeaderValue, Method, Response, StatusCode};
use bytes::Bytes;
use object_store::aws::AwsAuthorizer;
use object_store::client::HttpRequest;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::checksum;
use super::config::S3Config;
use super::credentials::Credentials;
use super::errors::{Attempt, Failure, Refusal};
use super::transport::exchange;
use super::xml::Element;
use crate::error::{Error, Result};

/// How long a request keeps failing before the job does.
const PATIENCE: Duration = Duration::from_secs(180);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// Damage that comes back this often is not the network's.
const TRIES_WHEN_DAMAGED: u32 = 5;
/// MD5 is slower than all else that an upload does, so a larger body has it only where it is needed.
const LARGEST_WITH_MD5: usize = 64 << 10;

/// What a signature escapes.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const ESCAPED_IN_PATH: &AsciiSet = &ESCAPED.remove(b'/');

pub struct Client {
    pub config: S3Config,
    pub credentials: Credentials,
    /// Whether the store has refused a body for want of a checksum, as Object Lock does.
    needs_md5: AtomicBool,
    /// Whether a checksum cannot stand in for a body's SHA-256: by the settings, or because the store
    /// has refused or passed over one.
    pub needs_sha256: AtomicBool,
    pub lacks_bulk_delete: AtomicBool,
    /// Whether the store may have opened an upload of which there is no record.
    pub lost_an_upload: AtomicBool,
}

pub struct Request<'a> {
    method: Method,
    /// Empty for the bucket itself.
    key: &'a str,
    query: Vec<(&'static str, String)>,
    headers: HeaderMap,
    body: Bytes,
    /// The header whose checksum stands for the body in the signature.
    stand_in: Option<&'static str>,
    proof: Option<&'static str>,
    most_tries: u32,
    silence: Duration,
}

impl<'a> Request<'a> {
    pub fn new(method: Method, key: &'a str) -> Self {
        Self {
            method,
            key,
            query: Vec::new(),
            headers: HeaderMap::new(),
            body: Bytes::new(),
            stand_in: None,
            proof: None,
            most_tries: u32::MAX,
            silence: Duration::MAX,
        }
    }

    pub fn query(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    pub fn headers(mut self, headers: HeaderMap) -> Self {
        self.headers.extend(headers);
        self
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Attempt<Self> {
        let value = HeaderValue::from_str(value).map_err(|_| Failure::Garbled(name))?;
        self.headers.insert(name, value);
        Ok(self)
    }

    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// The first try signs this header in place of the body, and counts only if the reply repeats
    /// it. Until then the store may hold bytes that nobody has checked, so they must be hidden.
    pub fn guarded_by(self, checksum: &'static str) -> Self {
        Self { stand_in: Some(checksum), ..self }
    }

    /// The reply counts only if it is XML whose root, or a field of that, has this name.
    pub fn proven_by(self, element: &'static str) -> Self {
        Self { proof: Some(element), ..self }
    }

    pub fn most_tries(self, most_tries: u32) -> Self {
        Self { most_tries, ..self }
    }

    /// Shortens the time that the server may be silent on the first try.
    pub fn most_silence(self, silence: Duration) -> Self {
        Self { silence, ..self }
    }

    pub fn has_body(&self) -> bool {
        !self.body.is_empty()
    }

    fn has_query(&self, name: &str) -> bool {
        self.query.iter().any(|(each, _)| *each == name)
    }

    /// Whether it sends content, or names keys to delete, and has no checksum yet.
    fn lacks_checksum(&self) -> bool {
        let is_upload = self.method == Method::PUT && !self.headers.contains_key(COPY_SOURCE);
        let is_checksum = |name: &str| name == CONTENT_MD5 || name.starts_with("x-amz-checksum-");
        (is_upload || self.has_query("delete"))
            && !self.headers.keys().any(|name| is_checksum(name.as_str()))
    }

    fn with_md5(self) -> Attempt<Self> {
        let digest = checksum::md5(&self.body);
        self.header(CONTENT_MD5, &digest)
    }
}

pub const COPY_SOURCE: &str = "x-amz-copy-source";
const CONTENT_MD5: &str = "content-md5";

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Empty unless the body is S3's own XML.
    pub xml: Element,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The reply, if it is a success and proves it.
    fn accept(response: Response<Bytes>, request: &Request) -> Attempt<Self> {
        let (head, body) = response.into_parts();
        let is_success = head.status.is_success();
        let is_content = is_success && request.method == Method::GET && !request.key.is_empty();
        let xml = if is_content { None } else { Element::parse(&body) }.unwrap_or_default();
        let reply = Self { status: head.status, headers: head.headers, body, xml };
        if !is_success || reply.xml.name == "Error" {
            let mut refusal = Refusal::new(reply.status, &reply.xml);
            if let Some(region) = reply.header("x-amz-bucket-region") {
                refusal.region = Some(region.to_owned());
            }
            return Err(Failure::Refused(refusal));
        }
        if request.stand_in.is_some_and(|name| reply.headers.get(name) != request.headers.get(name))
        {
            return Err(Failure::Garbled("checksum"));
        }
        match request.proof {
            Some(proof) if reply.xml.name != proof && reply.xml.field(proof).is_none() => {
                Err(Failure::Garbled(proof))
            }
            _ => Ok(reply),
        }
    }
}

/// HTTP clients and some stores resolve `.` and `..`, so such a key would reach another object.
pub fn check_key(key: &str) -> Result<()> {
    match key.split('/').any(|part| matches!(part, "." | "..")) {
        true => Err(Error::argument(format!(
            "Cannot use the key {key}, which has a . or .. between its slashes. Rename or delete \
             that object with the store's own tools."
        ))),
        false => Ok(()),
    }
}

pub fn escape_key(key: &str) -> Result<String> {
    check_key(key)?;
    Ok(utf8_percent_encode(key, ESCAPED_IN_PATH).to_string())
}

impl Client {
    pub fn new(config: S3Config) -> Result<Self> {
        Ok(Self {
            credentials: Credentials::new(&config)?,
            needs_sha256: AtomicBool::new(!config.trusts_checksums),
            config,
            needs_md5: AtomicBool::new(false),
            lacks_bulk_delete: AtomicBool::new(false),
            lost_an_upload: AtomicBool::new(false),
        })
    }

    pub async fn send(&self, mut request: Request<'_>) -> Attempt<Reply> {
        let wants_md5 = request.body.len() <= LARGEST_WITH_MD5
            || request.has_query("delete")
            || self.needs_md5.load(Ordering::Relaxed);
        if wants_md5 && request.lacks_checksum() {
            request = request.with_md5()?;
        }
        if self.needs_sha256.load(Ordering::Relaxed) {
            request.stand_in = None;
        }
        let (began, mut tries, mut pause) = (Instant::now(), 0, FIRST_PAUSE);
        let mut silence = self.config.silence.min(request.silence);
        loop {
            let failure = match self.try_once(&request, silence).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            tries += 1;
            if request.method == Method::POST && request.has_query("uploads") {
                self.lost_an_upload.store(true, Ordering::Relaxed);
            }
            let has_time = tries == 1 || began.elapsed() < PATIENCE;
            // Later tries sign the body, since a store may hang up before its refusal can be read.
            let was_unsigned = request.stand_in.take().is_some();
            let may_pass = match &failure {
                Failure::Refused(refusal) if refusal.is_transient() => true,
                Failure::Refused(refusal) if refusal.reports_damage() => tries < TRIES_WHEN_DAMAGED,
                Failure::Refused(_) | Failure::Garbled(_) if was_unsigned => {
                    self.needs_sha256.store(true, Ordering::Relaxed);
                    true
                }
                Failure::Refused(refusal) => {
                    let may_want_md5 =
                        refusal.status == StatusCode::BAD_REQUEST && request.lacks_checksum();
                    self.needs_md5.fetch_or(may_want_md5, Ordering::Relaxed);
                    may_want_md5
                }
                Failure::Garbled(_) => tries < TRIES_WHEN_DAMAGED,
                Failure::Broken(_) | Failure::Silent => true,
                Failure::Unencrypted | Failure::Unsent(_) => false,
            };
            if !may_pass || !has_time || tries >= request.most_tries {
                return Err(failure);
            }
            // A store that wants a checksum may hang up before its refusal can be read.
            if request.lacks_checksum() {
                request = request.with_md5()?;
            }
            // A slow link looks like a stall.
            if matches!(failure, Failure::Silent) {
                silence = silence.saturating_mul(2);
            }
            tokio::time::sleep(pause.mul_f64(rand::random_range(0.5..1.0))).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn try_once(&self, request: &Request<'_>, silence: Duration) -> Attempt<Reply> {
        let signed = self.sign(request).await?;
        Reply::accept(exchange(&self.config.http, signed, silence).await?, request)
    }

    /// Each try is signed anew, with the keys that are valid then, after its last header is set.
    async fn sign(&self, request: &Request<'_>) -> Result<HttpRequest> {
        let mut url = self.config.bucket_url.clone();
        if !request.key.is_empty() {
            url += &format!("/{}", escape_key(request.key)?);
        }
        for (index, (name, value)) in request.query.iter().enumerate() {
            let separator = if index == 0 { '?' } else { '&' };
            url += &format!("{separator}{name}={}", utf8_percent_encode(value, ESCAPED));
        }
        let mut http = HttpRequest::new(request.body.clone().into());
        *http.method_mut() = request.method.clone();
        *http.headers_mut() = request.headers.clone();
        *http.uri_mut() = url
            .parse()
            .map_err(|error| Error::argument(format!("Cannot use this S3 path: {error}.")))?;
        if request.method == Method::PUT || request.method == Method::POST {
            http.headers_mut().insert(CONTENT_LENGTH, request.body.len().into());
        }
        if !self.credentials.is_anonymous() {
            let keys = self.credentials.current().await?;
            AwsAuthorizer::new(&keys, "s3", &self.config.region)
                .with_sign_payload(request.stand_in.is_none())
                .with_request_payer(self.config.requester_pays)
                .authorize(&mut http, None);
        }
        Ok(http)
    }
}
