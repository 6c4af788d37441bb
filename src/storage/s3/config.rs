//! Hadoop's `fs.s3a.*` keys, as the settings of one bucket's client.

use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::{BackoffConfig, ClientOptions, HeaderMap, HeaderValue, RetryConfig};
use url::{Host, Url};

use super::credentials::Credentials;
use super::transport::{PATIENCE, Transport};
use crate::error::{Error, Result};
use crate::settings::Options;
use crate::storage::location::S3Location;

/// The default of `connection.timeout`: how long the server may be silent before a second try.
const SILENCE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Keys that would change what is written, or who writes it.
const REFUSED: [&str; 4] = [
    "encryption.context",
    "security.credential.provider.path",
    "accesspoint.arn",
    "create.storage.class",
];

pub struct S3Config {
    /// The keys without `fs.s3a.`, with the bucket's own overrides applied.
    pub keys: Options,
    pub region: String,
    pub endpoint: Option<Url>,
    pub client: ClientOptions,
    pub transport: Transport,
    bucket: String,
}

fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

impl S3Config {
    pub fn new(location: &S3Location, hadoop: &Options) -> Result<Self> {
        let old_names = [("access.key", "awsAccessKeyId"), ("secret.key", "awsSecretAccessKey")];
        let old = old_names.into_iter().filter_map(|(key, old)| {
            Some((key, hadoop.get(&format!("fs.{}.{old}", location.scheme))?))
        });
        let login = location.login.iter().flat_map(|(access, secret)| {
            [("access.key", access.as_str()), ("secret.key", secret.as_str())]
        });
        let for_bucket = hadoop.under(&format!("fs.s3a.bucket.{}.", location.bucket));
        let keys: Options =
            old.chain(hadoop.under("fs.s3a.")).chain(for_bucket).chain(login).collect();
        if let Some(key) = REFUSED.iter().find(|key| keys.text(key).is_some()) {
            return Err(Error::unsupported(format!("the setting fs.s3a.{key}")));
        }
        let endpoint = keys
            .text("endpoint")
            .map(str::to_owned)
            .or_else(|| variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]));
        let endpoint =
            endpoint.map(|endpoint| parse_endpoint(&endpoint, &keys, "endpoint")).transpose()?;
        let region = (keys.text("endpoint.region").map(str::to_owned))
            .or_else(|| endpoint.as_ref().and_then(region_in_host))
            .or_else(|| variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]))
            .unwrap_or_else(|| "us-east-1".to_owned());
        // Amazon's public endpoints follow from the region, which the bucket may yet correct.
        let endpoint = endpoint.filter(|url| {
            url.host_str() != Some("s3.amazonaws.com")
                && url.host_str() != Some(&format!("s3.{region}.amazonaws.com"))
        });
        let client = client_options(&keys)?;
        let silence = duration(&keys, "connection.timeout", "ms")?.filter(|limit| !limit.is_zero());
        Ok(Self {
            transport: Transport::new(&client, silence.unwrap_or(SILENCE)).map_err(invalid)?,
            client,
            keys,
            region,
            endpoint,
            bucket: location.bucket.clone(),
        })
    }

    /// Hadoop's keys for this bucket alone, with what the environment and the server have added.
    pub fn resolved(&self) -> Vec<(String, String)> {
        let endpoint = self.endpoint.as_ref().map_or("s3.amazonaws.com", Url::as_str);
        let own = self.keys.iter().filter(|(key, _)| !key.starts_with("bucket."));
        own.chain([("endpoint", endpoint), ("endpoint.region", self.region.as_str())])
            .map(|(key, value)| (format!("fs.s3a.{key}"), value.to_owned()))
            .collect()
    }

    pub fn is_amazon(&self) -> bool {
        self.endpoint.is_none()
    }

    /// A store that rides out the server's and the network's faults.
    pub fn store(&self, credentials: Arc<Credentials>) -> Result<AmazonS3> {
        let backoff = BackoffConfig { max_backoff: LONGEST_PAUSE, ..BackoffConfig::default() };
        let retry = RetryConfig { backoff, max_retries: usize::MAX, retry_timeout: PATIENCE };
        self.build(credentials, retry, self.transport.clone())
    }

    /// A store for a first request, whose address may be wrong.
    pub fn impatient_store(
        &self,
        credentials: Arc<Credentials>,
        limit: Duration,
    ) -> Result<AmazonS3> {
        let retry = RetryConfig { max_retries: 2, ..RetryConfig::default() };
        self.build(credentials, retry, self.transport.within(limit))
    }

    fn build(
        &self,
        credentials: Arc<Credentials>,
        retry: RetryConfig,
        transport: Transport,
    ) -> Result<AmazonS3> {
        // An address, a bare host name or a bucket with dots cannot have a bucket put before it.
        let takes_prefix =
            |url: &Url| matches!(url.host(), Some(Host::Domain(host)) if host.contains('.'));
        let virtual_host = !self.keys.flag("path.style.access", false)?
            && !self.bucket.contains('.')
            && self.endpoint.as_ref().is_none_or(takes_prefix);
        let mut builder = AmazonS3Builder::new()
            .with_bucket_name(&self.bucket)
            .with_region(&self.region)
            .with_virtual_hosted_style_request(virtual_host)
            .with_client_options(self.client.clone())
            .with_retry(retry)
            .with_http_connector(transport)
            .with_request_payer(self.keys.flag("requester.pays.enabled", false)?)
            .with_skip_signature(credentials.is_anonymous())
            .with_credentials(credentials);
        if let Some(url) = &self.endpoint {
            let prefix =
                if virtual_host { format!("://{}.", self.bucket) } else { "://".to_owned() };
            builder = builder
                .with_endpoint(url.as_str().trim_end_matches('/').replacen("://", &prefix, 1));
        }
        self.with_encryption(builder)?.build().map_err(invalid)
    }

    fn with_encryption(&self, builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
        let setting = |new, old| self.keys.text(new).or_else(|| self.keys.text(old));
        let key = setting("encryption.key", "server-side-encryption.key");
        let algorithm =
            match (setting("encryption.algorithm", "server-side-encryption-algorithm"), key) {
                (None, _) => return Ok(builder),
                (Some("SSE-C"), Some(key)) => return Ok(builder.with_ssec_encryption(key)),
                (Some("SSE-C"), None) => {
                    return Err(Error::argument("SSE-C needs its key in fs.s3a.encryption.key."));
                }
                (Some("SSE-KMS"), Some(key)) => return Ok(builder.with_sse_kms_encryption(key)),
                (Some("DSSE-KMS"), Some(key)) => return Ok(builder.with_dsse_kms_encryption(key)),
                (Some("SSE-KMS"), None) => "aws:kms",
                (Some("DSSE-KMS"), None) => "aws:kms:dsse",
                (Some("AES256"), _) => "AES256",
                (Some(other), _) => {
                    return Err(Error::unsupported(format!("fs.s3a.encryption.algorithm={other}")));
                }
            };
        Ok(builder.with_config(
            "aws_server_side_encryption".parse::<AmazonS3ConfigKey>().map_err(Error::internal)?,
            algorithm,
        ))
    }
}

fn invalid(error: object_store::Error) -> Error {
    Error::argument(format!("The fs.s3a settings are invalid: {error}"))
}

/// `30m`, `200s`, or a plain number of `unit`.
pub fn duration(keys: &Options, key: &str, unit: &str) -> Result<Option<Duration>> {
    let Some(text) = keys.text(key) else { return Ok(None) };
    let unit = if text.ends_with(|c: char| c.is_ascii_digit()) { unit } else { "" };
    match format!("{text}{unit}").parse::<jiff::SignedDuration>() {
        Ok(duration) => Ok(Some(Duration::try_from(duration).unwrap_or_default())),
        Err(_) => {
            Err(Error::argument(format!("fs.s3a.{key} must be like 30m or 200s, not '{text}'.")))
        }
    }
}

/// The scheme may be left out.
pub fn parse_endpoint(text: &str, keys: &Options, key: &str) -> Result<Url> {
    let scheme = if keys.flag("connection.ssl.enabled", true)? { "https" } else { "http" };
    let url = if text.contains("://") {
        Url::parse(text)
    } else {
        Url::parse(&format!("{scheme}://{text}"))
    };
    let usable = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
    };
    url.ok().filter(usable).ok_or_else(|| {
        Error::argument(format!(
            "fs.s3a.{key} must be a host, or an http or https URL with no login."
        ))
    })
}

/// The region in `s3.eu-west-1.amazonaws.com` or `s3-eu-west-1.amazonaws.com`.
fn region_in_host(url: &Url) -> Option<String> {
    let (service, _) = url.host_str()?.split_once(".amazonaws.com")?;
    let label = service.trim_end_matches(".vpce").rsplit('.').next()?.trim_start_matches("s3-");
    (label.matches('-').count() >= 2).then(|| label.to_owned())
}

fn client_options(keys: &Options) -> Result<ClientOptions> {
    let mut client = ClientOptions::new().with_allow_http(true).with_timeout_disabled();
    if let Some(host) = keys.text("proxy.host") {
        let invalid = || Error::argument("fs.s3a.proxy.host must be a host name.");
        let scheme = if keys.flag("proxy.ssl.enabled", false)? { "https" } else { "http" };
        let mut proxy = Url::parse(&format!("{scheme}://{host}")).map_err(|_| invalid())?;
        proxy.set_port(keys.number("proxy.port")?).map_err(|()| invalid())?;
        proxy.set_username(keys.text("proxy.username").unwrap_or("")).map_err(|()| invalid())?;
        proxy.set_password(keys.text("proxy.password")).map_err(|()| invalid())?;
        client = client.with_proxy_url(proxy);
    }
    if let Some(acl) = keys.text("acl.default") {
        let header = HeaderValue::from_str(&kebab_case(acl))
            .map_err(|_| Error::argument("fs.s3a.acl.default is not a canned ACL."))?;
        let mut headers = HeaderMap::new();
        headers.insert("x-amz-acl", header);
        client = client.with_default_headers(headers);
    }
    Ok(client)
}

/// Hadoop's `BucketOwnerFullControl` is S3's `bucket-owner-full-control`.
fn kebab_case(name: &str) -> String {
    let words = name.chars().flat_map(|c| {
        c.is_ascii_uppercase().then_some('-').into_iter().chain([c.to_ascii_lowercase()])
    });
    words.collect::<String>().trim_start_matches('-').to_owned()
}
