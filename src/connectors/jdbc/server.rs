//! A JDBC URL and its connection properties. No error here repeats any part of a URL but its scheme.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::connectors::network::Watch;
use crate::error::{Error, Result};
use crate::settings::Options;
use crate::storage::{has_answered, note_answer};

/// The drivers wait for ever, which is too long to learn of a wrong host.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const STALL_TIMEOUT: Duration = Duration::from_secs(40);

/// Spark's options for what only a JVM has.
const REFUSED: [&str; 2] = ["keytab", "principal"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    /// MariaDB too.
    MySql,
    Postgres,
}

impl Dialect {
    pub fn quote(self, name: &str) -> String {
        match self {
            Self::MySql => format!("`{}`", name.replace('`', "``")),
            Self::Postgres => format!("\"{}\"", name.replace('"', "\"\"")),
        }
    }

    /// The marker of a statement's parameter, counted from 1.
    pub fn marker(self, number: usize) -> String {
        match self {
            Self::MySql => "?".to_owned(),
            Self::Postgres => format!("${number}"),
        }
    }
}

/// Where to connect, and how. It holds the password.
#[derive(Clone, Serialize, Deserialize)]
pub struct Server {
    pub dialect: Dialect,
    /// Tried in this order.
    pub hosts: Vec<(String, u16)>,
    pub database: Option<String>,
    /// The URL's parameters and the options, under lower-case keys.
    properties: BTreeMap<String, String>,
    /// SQL for each new connection.
    pub init: Option<String>,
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
        let (dialect, rest) = split_scheme(url)?;
        let (location, parameters) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, database) = match location.strip_prefix("//") {
            Some(location) => location.split_once('/').unwrap_or((location, "")),
            None => ("", location),
        };
        let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let login = ["user", "password"].into_iter().zip(login.splitn(2, ':'));
        let parameters = parameters.split('&').filter_map(|pair| pair.split_once('='));
        let in_url = login.filter(|(_, value)| !value.is_empty()).chain(parameters);
        let in_url: Vec<_> = in_url.map(|(key, value)| (key, decoded(key, value))).collect();
        let in_url = in_url.iter().map(|(key, value)| (*key, value.as_str()));
        // Each driver has its own idea of which of the two wins.
        let (properties, port): (Options, _) = match dialect {
            Dialect::MySql => (in_url.chain(options.iter()).collect(), 3306),
            Dialect::Postgres => (options.iter().chain(in_url).collect(), 5432),
        };
        if let Some(key) = REFUSED.iter().find(|key| options.text(key).is_some()) {
            return Err(Error::unsupported(format!("Kerberos logins (the JDBC option {key})")));
        }
        let limit = |key: &str, unit: Duration| {
            let count = properties.number::<u32>(key)?.filter(|count| *count > 0);
            Ok::<_, Error>(count.map(|count| unit * count))
        };
        let second = Duration::from_secs(1);
        let unit = if dialect == Dialect::MySql { second / 1000 } else { second };
        Ok(Self {
            dialect,
            hosts: hosts.split(',').map(|host| address(host, port)).collect::<Result<_>>()?,
            database: Some(decoded("", database)).filter(|name| !name.is_empty()),
            init: None,
            connect_timeout: limit("connectTimeout", unit)?.unwrap_or(CONNECT_TIMEOUT),
            query_timeout: limit("queryTimeout", second)?,
            socket_timeout: limit("socketTimeout", unit)?,
            watch: Watch::new(limit("stallTimeout", second)?.unwrap_or(STALL_TIMEOUT) / 2),
            connection_id: None,
            met: Arc::default(),
            properties: properties.iter().map(|(k, v)| (k.to_owned(), v.to_owned())).collect(),
        })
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
        let product = if self.dialect == Dialect::MySql { "MySQL" } else { "PostgreSQL" };
        let hosts: Vec<_> =
            self.hosts.iter().map(|(host, port)| format!("{host}:{port}")).collect();
        write!(f, "{product} at {}", hosts.join(","))
    }
}

fn split_scheme(url: &str) -> Result<(Dialect, &str)> {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "+-".contains(c));
    let mut parts = url.splitn(3, ':');
    let (Some("jdbc"), Some(scheme), Some(rest)) =
        (parts.next(), parts.next().filter(|name| is_name(name)), parts.next())
    else {
        return Err(Error::argument(
            "The option url must start with jdbc:mysql://, jdbc:mariadb:// or jdbc:postgresql://.",
        ));
    };
    match scheme.to_lowercase().as_str() {
        "mysql" | "mariadb" => match rest.split_once("://") {
            _ if rest.starts_with("//") => Ok((Dialect::MySql, rest)),
            Some((mode, _)) if is_name(mode) => {
                Err(Error::unsupported(format!("jdbc:{scheme}:{mode} URLs")))
            }
            _ => Err(Error::argument(format!("The option url needs // after jdbc:{scheme}:."))),
        },
        "postgresql" => Ok((Dialect::Postgres, rest)),
        _ => Err(Error::unsupported(format!(
            "jdbc:{scheme} URLs, only those of MySQL, MariaDB and PostgreSQL"
        ))),
    }
}

/// A plus is a space, as for the drivers, except in a time zone, where it can only be a sign.
fn decoded(key: &str, text: &str) -> String {
    let plus = if key.to_lowercase().ends_with("timezone") { "+" } else { " " };
    percent_decode_str(&text.replace('+', plus)).decode_utf8_lossy().into_owned()
}

fn address(text: &str, default_port: u16) -> Result<(String, u16)> {
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with(']') => (host, port.parse().ok()),
        _ => (text, Some(default_port)),
    };
    let host = if host.is_empty() { "localhost" } else { host.trim_matches(['[', ']']) };
    match port.filter(|_| host.chars().all(|c| c.is_alphanumeric() || ".-_:".contains(c))) {
        Some(port) => Ok((host.to_owned(), port)),
        None => Err(Error::argument("The option url must give each server as host or host:port.")),
    }
}
