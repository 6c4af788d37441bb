//! Where one bucket's requests go, and how they are made.

use std::time::Duration;

use object_store::ClientOptions;
use object_store::client::{HttpClient, HttpConnector, ReqwestConnector};
use url::{Host, Url};

use super::checksum::Checksum;
use super::headers::ObjectHeaders;
use super::multipart::PartSizes;
use crate::error::{Error, Result};
use crate::plan::SaveMode;
use crate::settings::Options;

/// The default of `connection.timeout`: how long the server may be silent before a second try.
const SILENCE: Duration = Duration::from_secs(30);

pub struct S3Config {
    /// The settings of this bucket, under S3A's names without `fs.s3a.`.
    pub keys: Options,
    pub bucket: String,
    pub region: String,
    /// `None` for Amazon's public endpoints, which follow from the region.
    pub endpoint: Option<Url>,
    /// With no slash at its end.
    pub bucket_url: String,
    pub http: HttpClient,
    pub silence: Duration,
    pub headers: ObjectHeaders,
    pub checksum: Option<Checksum>,
    /// Whether a part's checksum may stand in for its SHA-256.
    pub trusts_checksums: bool,
    pub part_sizes: PartSizes,
    pub requester_pays: bool,
    pub deletes_in_bulk: bool,
    pub writes_conditionally: bool,
    /// Whether a read makes sure, by the ETag, that its object is the one that was listed.
    pub detects_changes: bool,
    /// Whether to list with ListObjects, where ListObjectsV2 is the rule.
    pub lists_by_marker: bool,
}

fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

fn is_one_of(keys: &Options, key: &str, values: &[&str]) -> bool {
    keys.text(key).is_some_and(|value| values.contains(&value.to_lowercase().as_str()))
}

impl S3Config {
    pub fn new(bucket: &str, keys: Options) -> Result<Self> {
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
        let http =
            ReqwestConnector::default().connect(&client_options(&keys)?).map_err(|error| {
                Error::argument(format!("The fs.s3a settings are invalid: {error}"))
            })?;
        let silence = duration(&keys, "connection.timeout", "ms")?.filter(|limit| !limit.is_zero());
        Ok(Self {
            bucket: bucket.to_owned(),
            bucket_url: bucket_url(bucket, endpoint.as_ref(), &region, &keys)?,
            http,
            silence: silence.unwrap_or(SILENCE),
            headers: ObjectHeaders::new(&keys)?,
            checksum: Checksum::named(keys.text("create.checksum.algorithm"))?,
            trusts_checksums: is_tamper_proof(endpoint.as_ref(), &keys)
                && !is_one_of(&keys, "create.checksum.algorithm", &["none"]),
            part_sizes: PartSizes::new(endpoint.as_ref(), &keys)?,
            requester_pays: keys.flag("requester.pays.enabled", false)?,
            deletes_in_bulk: keys.flag("multiobjectdelete.enable", true)?,
            writes_conditionally: keys.flag("create.conditional.enabled", true)?,
            detects_changes: !is_one_of(&keys, "change.detection.mode", &["none", "warn"])
                && !is_one_of(&keys, "change.detection.source", &["none"]),
            lists_by_marker: is_one_of(&keys, "list.version", &["1"]),
            keys,
            region,
            endpoint,
        })
    }

    pub fn move_to(&mut self, region: String) -> Result<()> {
        self.bucket_url = bucket_url(&self.bucket, self.endpoint.as_ref(), &region, &self.keys)?;
        self.region = region;
        Ok(())
    }

    /// The settings, with what the environment and the server have added.
    pub fn resolved(&self) -> Options {
        let endpoint = self.endpoint.as_ref().map_or("s3.amazonaws.com", Url::as_str);
        let found = [("endpoint", endpoint), ("endpoint.region", self.region.as_str())];
        self.keys.iter().chain(found).collect()
    }

    pub fn is_amazon(&self) -> bool {
        self.endpoint.is_none()
    }

    /// Refuses the settings that a write in this mode cannot follow.
    pub fn check_write(&self, mode: SaveMode) -> Result<()> {
        if !self.keys.flag("multipart.uploads.enabled", true)? {
            return Err(Error::unsupported(
                "fs.s3a.multipart.uploads.enabled=false, or its like under fs.s3n: a write stays \
                 hidden until its commit by means of multipart uploads",
            ));
        }
        // The staging committers decide by themselves what becomes of files that are there.
        if mode == SaveMode::Append
            && is_one_of(&self.keys, "committer.name", &["directory", "partitioned"])
            && is_one_of(&self.keys, "committer.staging.conflict-mode", &["fail", "replace"])
        {
            return Err(Error::unsupported(
                "fs.s3a.committer.staging.conflict-mode=fail or replace in an append. Use the \
                 save mode and partitionOverwriteMode instead",
            ));
        }
        Ok(())
    }
}

/// Whether requests go by TLS, or stay on this machine. A CRC shows an accident, but whoever can
/// change a body on its way can keep its CRC.
fn is_tamper_proof(endpoint: Option<&Url>, keys: &Options) -> bool {
    let is_here = |url: &Url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    endpoint.is_none_or(|url| {
        url.scheme() == "https" || (is_here(url) && keys.text("proxy.host").is_none())
    })
}

fn bucket_url(
    bucket: &str,
    endpoint: Option<&Url>,
    region: &str,
    keys: &Options,
) -> Result<String> {
    if !region.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        return Err(Error::argument("fs.s3a.endpoint.region must be a name such as eu-west-1."));
    }
    let invalid = || Error::argument(format!("The bucket {bucket} has no valid URL."));
    let mut url = match (endpoint, keys.flag("endpoint.fips", false)?) {
        (Some(_), true) => {
            return Err(Error::argument("fs.s3a.endpoint.fips cannot go with fs.s3a.endpoint."));
        }
        (Some(endpoint), false) => endpoint.clone(),
        (None, is_fips) => {
            let service = if is_fips { "s3-fips" } else { "s3" };
            let country = if region.starts_with("cn-") { ".cn" } else { "" };
            Url::parse(&format!("https://{service}.{region}.amazonaws.com{country}"))
                .map_err(|_| invalid())?
        }
    };
    // An address, a bare host name or a bucket with dots cannot have a bucket put before it.
    let is_path_style = keys.flag("path.style.access", false)? || bucket.contains('.');
    match url.host() {
        Some(Host::Domain(host)) if host.contains('.') && !is_path_style => {
            let host = format!("{bucket}.{host}");
            url.set_host(Some(&host)).map_err(|_| invalid())?;
            Ok(url.as_str().trim_end_matches('/').to_owned())
        }
        _ if matches!(bucket, "." | "..") => Err(invalid()),
        _ => Ok(format!("{}/{bucket}", url.as_str().trim_end_matches('/'))),
    }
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
        let port = keys.number("proxy.port")?.or(proxy.port());
        proxy.set_port(port).map_err(|()| invalid())?;
        proxy.set_username(keys.text("proxy.username").unwrap_or("")).map_err(|()| invalid())?;
        proxy.set_password(keys.text("proxy.password")).map_err(|()| invalid())?;
        client = client.with_proxy_url(proxy);
    }
    Ok(client)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_is_addressed_by_host_where_it_can_be() {
        let url = |bucket, endpoint: Option<&str>, region, settings: &[(&str, &str)]| {
            let endpoint = endpoint.and_then(|text| Url::parse(text).ok());
            bucket_url(bucket, endpoint.as_ref(), region, &settings.iter().copied().collect()).ok()
        };
        let (fips, by_path) = ([("endpoint.fips", "true")], [("path.style.access", "true")]);
        let store = Some("https://store.example/s3/");
        let cases = [
            (url("b", None, "eu-west-1", &[]), Some("https://b.s3.eu-west-1.amazonaws.com")),
            (url("a.b", None, "eu-west-1", &[]), Some("https://s3.eu-west-1.amazonaws.com/a.b")),
            (url("b", None, "cn-north-1", &[]), Some("https://b.s3.cn-north-1.amazonaws.com.cn")),
            (url("b", None, "us-east-2", &fips), Some("https://b.s3-fips.us-east-2.amazonaws.com")),
            (url("b", store, "auto", &[]), Some("https://b.store.example/s3")),
            (url("b", store, "auto", &by_path), Some("https://store.example/s3/b")),
            (url("b", store, "auto", &fips), None),
            (url("b", None, "elsewhere.example/", &[]), None),
        ];
        for (found, expected) in cases {
            assert_eq!(found.as_deref(), expected);
        }
    }
}
