//! spark-redis's settings and options, and the names of the keys that they imply.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::settings::{Options, Settings};

/// Keys under this prefix describe tables, and are never rows.
pub const RESERVED: &str = "_spark:";
/// Redis has no empty hash, so a row with no value to store gets this field.
pub const EMPTY_ROW: &str = "_spark:empty";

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
}

impl Endpoint {
    pub fn new(given: &Options, settings: &Settings) -> Result<Self> {
        let conf: Options = settings.iter().collect();
        let options: Options = conf
            .under("spark.redis.")
            .chain(given.under("spark.redis."))
            .chain(given.iter())
            .collect();
        let login = |key: &str| options.get(key).filter(|text| !text.is_empty()).map(str::to_owned);
        let size = |key: &str| Ok::<_, Error>(options.number::<usize>(key)?.unwrap_or(1000).max(1));
        if let Some(model) = options.text("model").filter(|model| *model != "hash") {
            return Err(Error::unsupported(format!(
                "the Redis option model={model}. Only hashes can be read without a JVM"
            )));
        }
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
            tls: options.flag("ssl", false)?,
            timeout_ms: options.number("timeout")?,
            pipeline_size: size("max.pipeline.size")?,
            scan_count: size("scan.count")?,
        })
    }
}

/// A row's key is `table:id`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Table(pub String);

impl Table {
    pub fn given(options: &Options) -> Result<Option<Self>> {
        match options.get("table") {
            Some(_) if options.get("keys.pattern").is_some() => {
                Err(Error::argument("Set either the option table or keys.pattern, not both."))
            }
            Some(name) if format!("{name}:").starts_with(RESERVED) => {
                Err(Error::argument(format!(
                    "The option table cannot be {name}, since keys under {RESERVED} describe tables."
                )))
            }
            name => Ok(name.map(|name| Self(name.to_owned()))),
        }
    }

    /// The name as a pattern that matches only itself.
    fn escaped(&self) -> String {
        let escape = |c: char| "\\*?[]".contains(c).then_some('\\').into_iter().chain([c]);
        self.0.chars().flat_map(escape).collect()
    }

    pub fn rows_pattern(&self) -> String {
        format!("{}:*", self.escaped())
    }

    pub fn schema_key(&self) -> String {
        format!("{RESERVED}{}:schema", self.0)
    }

    /// Matches the schema keys of tables such as `table:old`, whose rows look like this one's.
    pub fn inner_schemas_pattern(&self) -> String {
        format!("{RESERVED}{}:*:schema", self.escaped())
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
