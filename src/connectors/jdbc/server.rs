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
use crate::settings::{Known, Options, Settings};
use crate::storage::{has_answered, note_answer};

/// The drivers wait for ever, which is too long to learn of a wrong host.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const STALL_TIMEOUT: Duration = Duration::from_secs(40);

type Aliases = &'static [(&'static str, &'static str)];

const MYSQL_ALIASES: Aliases = &[
    ("enabledSSLCipherSuites", "tlsCiphersuites"),
    ("enabledSslProtocolSuites", "tlsVersions"),
    ("enabledTLSProtocols", "tlsVersions"),
    ("serverTimezone", "connectionTimeZone"),
    ("ssl-mode", "sslMode"),
];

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
    table: Known,
    /// Other names for properties, each with the usual one.
    aliases: Aliases,
    /// The same, for names that count only in a URL.
    url_aliases: Aliases,
    /// The properties for the parts that a URL leaves out.
    host_property: Option<&'static str>,
    port_property: Option<&'static str>,
    database_property: Option<&'static str>,
    has_read_only_property: bool,
}

fn renamed<'a>((key, value): (&'a str, &'a str), aliases: Aliases) -> (&'a str, &'a str) {
    let alias = aliases.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(key));
    (alias.map_or(key, |(_, usual)| *usual), value)
}

impl Conventions {
    fn properties(&self, url: &Url, options: &Options) -> Result<Options> {
        let in_url = url.parameters.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let in_url = in_url.map(|pair| renamed(pair, self.url_aliases));
        let given: Options = match self.url_wins {
            true => options.iter().chain(in_url).collect(),
            false => in_url.chain(options.iter()).collect(),
        };
        // The usual name wins over an alias.
        let by_alias = given.iter().map(|pair| renamed(pair, self.aliases));
        let properties: Options = by_alias.chain(given.iter()).collect();
        Known::Jdbc.check(properties.iter())?;
        self.table.check(properties.iter())?;
        Ok(properties)
    }

    fn hosts(&self, url: &Url, properties: &Options) -> Result<Vec<(String, u16)>> {
        let usual_host = self.host_property.and_then(|key| properties.text(key));
        let lacks_port = url.hosts.iter().any(|(_, port)| port.is_none());
        let port_property = self.port_property.filter(|_| lacks_port);
        let usual_port = port_property.map(|key| properties.number(key)).transpose()?;
        let complete = |(host, port): &(Option<String>, Option<u16>)| {
            let host = host.as_deref().or(usual_host).unwrap_or("localhost");
            (host.to_owned(), port.or(usual_port.flatten()).unwrap_or(self.port))
        };
        Ok(url.hosts.iter().map(complete).collect())
    }

    fn database(&self, url: &Url, properties: &Options) -> Result<Option<String>> {
        let named = self.database_property.and_then(|key| Some((key, properties.text(key)?)));
        match (url.database.as_deref(), named) {
            (Some(in_url), Some((key, other))) if in_url != other => Err(Error::argument(format!(
                "The property {key} names another database than the option url. Leave one out."
            ))),
            (in_url, named) => Ok(in_url.or(named.map(|(_, name)| name)).map(str::to_owned)),
        }
    }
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
            Self::ConnectorJ => Conventions {
                dialect: &MySql,
                port: 3306,
                time_unit: Duration::from_millis(1),
                url_wins: false,
                hosts_are_optional: false,
                table: Known::MySql,
                aliases: MYSQL_ALIASES,
                url_aliases: &[],
                host_property: Some("host"),
                port_property: Some("port"),
                database_property: Some("dbname"),
                has_read_only_property: false,
            },
            Self::MariaDb => Conventions {
                url_wins: true,
                host_property: None,
                port_property: None,
                database_property: Some("database"),
                ..Self::ConnectorJ.conventions()
            },
            Self::PgJdbc => Conventions {
                dialect: &Postgres,
                port: 5432,
                time_unit: Duration::from_secs(1),
                url_wins: true,
                hosts_are_optional: true,
                table: Known::Postgres,
                aliases: &[("channel_binding", "channelBinding")],
                url_aliases: &[("host", "PGHOST"), ("port", "PGPORT"), ("dbname", "PGDBNAME")],
                host_property: None,
                port_property: None,
                database_property: None,
                has_read_only_property: true,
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
    /// Whether no transaction may write.
    pub is_read_only: bool,
    /// Whether Spark's Java options name other authorities than the system's.
    pub has_java_trust_store: bool,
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
    pub fn new(options: &Options, settings: &Settings) -> Result<Self> {
        let url =
            options.text("url").ok_or_else(|| Error::argument("The option url is needed."))?;
        let (scheme, rest) = split_scheme(url)?;
        let driver = Driver::of_scheme(scheme)?;
        let conventions = driver.conventions();
        if !conventions.hosts_are_optional {
            require_hosts(scheme, rest)?;
        }
        let url = Url::parse(rest)?;
        let properties = conventions.properties(&url, options)?;
        let is_read_only = conventions.has_read_only_property
            && properties.flag("readOnly", false)?
            && properties.text("readOnlyMode").is_none_or(|it| !it.eq_ignore_ascii_case("ignore"));
        let limit = |key: &str, unit: Duration| {
            let count = properties.number::<u32>(key)?.filter(|count| *count > 0);
            Ok::<_, Error>(count.map(|count| unit * count))
        };
        let (second, unit) = (Duration::from_secs(1), conventions.time_unit);
        let connect_limits = [limit("connectTimeout", unit)?, limit("loginTimeout", second)?];
        Ok(Self {
            driver,
            hosts: conventions.hosts(&url, &properties)?,
            database: conventions.database(&url, &properties)?,
            is_read_only,
            has_java_trust_store: settings.java_options_with("javax.net.ssl.trustStore").is_some(),
            connect_timeout: connect_limits.into_iter().flatten().min().unwrap_or(CONNECT_TIMEOUT),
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
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<_> =
            self.hosts.iter().map(|(host, port)| format!("{host}:{port}")).collect();
        write!(f, "{} at {}", self.dialect().name(), hosts.join(","))
    }
}
