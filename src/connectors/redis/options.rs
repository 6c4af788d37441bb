//! spark-redis's settings and options.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::settings::{Known, Options, Settings};

/// How to reach the server, or any one node of a cluster.
#[derive(Clone, Serialize, Deserialize)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
    pub user: Option<String>,
    pub password: Option<String>,
    pub database: u32,
    pub tls: bool,
    pub timeout_ms: Option<u32>,
    pub pipeline_size: usize,
    pub scan_count: usize,
    /// Whether a write may make the server evict keys.
    pub allows_eviction: bool,
}

impl Endpoint {
    pub fn new(given: &Options, settings: &Settings) -> Result<Self> {
        let conf: Options = settings.iter().collect();
        let options: Options = conf
            .under("spark.redis.")
            .chain(given.under("spark.redis."))
            .chain(given.iter())
            .collect();
        Known::Redis.check(options.iter())?;
        let tls = options.flag("ssl", false)?;
        if tls {
            refuse_trust_store(settings)?;
        }
        let login = |key: &str| options.get(key).filter(|text| !text.is_empty()).map(str::to_owned);
        let size = |key: &str| Ok::<_, Error>(options.number::<usize>(key)?.unwrap_or(1000).max(1));
        let host = options.text("host").unwrap_or("localhost");
        if host.contains(['/', '@']) {
            return Err(Error::argument(
                "The Redis option host must be a name or an address. The port and the login go in the options port, user and auth.",
            ));
        }
        Ok(Self {
            host: host.to_owned(),
            port: options.number("port")?.unwrap_or(6379),
            user: login("user"),
            password: login("auth"),
            database: options.number("dbNum")?.or(options.number("db")?).unwrap_or(0),
            tls,
            timeout_ms: options.number("timeout")?,
            pipeline_size: size("max.pipeline.size")?,
            scan_count: size("scan.count")?,
            allows_eviction: options.flag("allow.eviction", false)?,
        })
    }
}

/// spark-redis takes its authorities from the JVM's trust store. The system's would admit servers
/// that the user has ruled out.
fn refuse_trust_store(settings: &Settings) -> Result<()> {
    match settings.java_options_with("javax.net.ssl.trustStore") {
        Some(key) if std::env::var_os("SSL_CERT_FILE").is_none() => {
            Err(Error::unsupported(format!(
                "javax.net.ssl.trustStore in {key} for Redis. Put its authorities in a PEM file, and name that with the variable SSL_CERT_FILE"
            )))
        }
        _ => Ok(()),
    }
}

/// How many bytes precede a row's id in its key: all that come before the pattern's one `*`, if
/// that is its end. Otherwise the whole key is the id.
pub fn prefix_length(pattern: &str) -> usize {
    let (mut bytes, mut length) = (pattern.bytes(), 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'*' if bytes.len() == 0 => return length,
            b'*' => break,
            b'\\' => drop(bytes.next()),
            b'[' => {
                while let Some(member) = bytes.next().filter(|member| *member != b']') {
                    if member == b'\\' {
                        bytes.next();
                    }
                }
            }
            _ => {}
        }
        length += 1;
    }
    0
}
