//! The server that a JDBC URL names, the driver that the URL is for, and its properties.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::dialect::Dialect;
use super::mysql::MySql;
use super::postgres::Postgres;
use super::url::{Url, require_hosts, split_scheme};
use crate::connectors::network::Watch;
use crate::error::{Error, Result};
use crate::settings::Options;
use crate::storage::{has_answered, note_answer};

/// The drivers wait for ever, which is too long to learn of a wrong host.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const STALL_TIMEOUT: Duration = Duration::from_secs(40);

/// Spark's options for what only a JVM has.
const REFUSED: [&str; 2] = ["keytab", "principal"];

/// The Java driver whose meaning a URL and its properties have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Driver {
    ConnectorJ,
    MariaDb,
    PgJdbc,
}

struct Conventions {
    dialect: &'static dyn Dialect,
    port: u16,
    /// Of `connectTimeout` and `socketTimeout`.
    time_unit: Duration,
    /// Whether the URL wins over an option of the same name.
    url_wins: bool,
    /// Whether a URL may name only a database, on this machine.
    hosts_are_optional: bool,
}

impl Driver {
    fn of_scheme(scheme: &str) -> Result<Self> {
        match scheme.to_lowercase().as_str() {
            "mysql" => Ok(Self::ConnectorJ),
            "mariadb" => Ok(Self::MariaDb),
            "postgresql" => Ok(Self::PgJdbc),
            _ => Err(Error::unsupported(format!(
                "jdbc:{scheme} URLs, only those of MySQL, MariaDB and PostgreSQL"
            ))),
        }
    }

    fn conventions(self) -> Conventions {
        match self {
            Self::ConnectorJ | Self::MariaDb => Conventions {
                dialect: &MySql,
                port: 3306,
                time_unit: Duration::from_millis(1),
                url_wins: false,
                hosts_are_optional: false,
            },
            Self::PgJdbc => Conventions {
                dialect: &Postgres,
                port: 5432,
                time_unit: Duration::from_secs(1),
                url_wins: true,
                hosts_are_optional: true,
            },
        }
    }
}

/// Where to connect, and how. It holds the password.
#[derive(Clone, Serialize, Deserialize)]
pub struct Server {
    pub driver: Driver,
    /// Tried in this order.
    pub hosts: Vec<(String, u16)>,
    pub database: Option<String>,
    /// The URL's parameters and the options, under lower-case keys.
    properties: BTreeMap<String, String>,
    pub connect_timeout: Duration,
    /// The longest wait for a statement's first answer.
    pub query_timeout: Option<Duration>,
    /// The longest wait for any answer.
    pub socket_timeout: Option<Duration>,
    pub watch: Watch,
    /// In one connection's copy, the number by which MySQL lists that connection.
    #[serde(skip)]
    pub connection_id: Option<u64>,
    /// The identities of the servers that this read or write has connected to.
    #[serde(skip)]
    met: Arc<Mutex<BTreeSet<String>>>,
}

impl Server {
    pub fn new(options: &Options) -> Result<Self> {
        let url =
            options.text("url").ok_or_else(|| Error::argument("The option url is needed."))?;
        let (scheme, rest) = split_scheme(url)?;
        let driver = Driver::of_scheme(scheme)?;
        let conventions = driver.conventions();
        if !conventions.hosts_are_optional {
            require_hosts(scheme, rest)?;
        }
        let Url { hosts, database, parameters } = Url::parse(rest, conventions.port)?;
        let in_url = parameters.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let properties: Options = match conventions.url_wins {
            true => options.iter().chain(in_url).collect(),
            false => in_url.chain(options.iter()).collect(),
        };
        if let Some(key) = REFUSED.iter().find(|key| options.text(key).is_some()) {
            return Err(Error::unsupported(format!("Kerberos logins (the JDBC option {key})")));
        }
        let limit = |key: &str, unit: Duration| {
            let count = properties.number::<u32>(key)?.filter(|count| *count > 0);
            Ok::<_, Error>(count.map(|count| unit * count))
        };
        let (second, unit) = (Duration::from_secs(1), conventions.time_unit);
        Ok(Self {
            driver,
            hosts,
            database,
            connect_timeout: limit("connectTimeout", unit)?.unwrap_or(CONNECT_TIMEOUT),
            query_timeout: limit("queryTimeout", second)?,
            socket_timeout: limit("socketTimeout", unit)?,
            watch: Watch::new(limit("stallTimeout", second)?.unwrap_or(STALL_TIMEOUT) / 2),
            connection_id: None,
            met: Arc::default(),
            properties: properties.iter().map(|(k, v)| (k.to_owned(), v.to_owned())).collect(),
        })
    }

    pub fn dialect(&self) -> &'static dyn Dialect {
        self.driver.conventions().dialect
    }

    pub fn properties(&self) -> Options {
        self.properties.iter().collect()
    }

    pub fn meet(&self, identity: &str) {
        self.met.lock().insert(identity.to_owned());
        note_answer(self.to_string());
    }

    pub fn has_answered(&self) -> bool {
        has_answered(self.to_string())
    }

    pub fn has_met_only(&self, identity: &str) -> bool {
        self.met.lock().iter().all(|other| other == identity)
    }

    pub fn on_connection(&self, connection_id: Option<u64>) -> Arc<Self> {
        Arc::new(Self { connection_id, ..self.clone() })
    }

    pub fn without_timeouts(&self) -> Self {
        Self { query_timeout: None, socket_timeout: None, ..self.clone() }
    }

    /// Refuses the first of these properties that is set to anything but the value beside it.
    pub fn refuse(&self, implemented: &[(&str, &str)]) -> Result<()> {
        let properties = self.properties();
        let differs = |(key, value): &&(&str, &str)| {
            properties.text(key).is_some_and(|given| !given.eq_ignore_ascii_case(value))
        };
        match implemented.iter().find(differs) {
            Some((key, _)) => Err(Error::unsupported(format!("the JDBC property {key}"))),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<_> =
            self.hosts.iter().map(|(host, port)| format!("{host}:{port}")).collect();
        write!(f, "{} at {}", self.dialect().name(), hosts.join(","))
    }
}
