//! The properties of Connector/J and of MariaDB's driver, as a connection and its session.

mod login;

use std::sync::Arc;

use super::client::{Client, Login};
use crate::connectors::jdbc::clock::{Clock, ZeroDates};
use crate::connectors::jdbc::connection::{Connection, exchange};
use crate::connectors::jdbc::link::{Link, Linked, Request};
use crate::connectors::jdbc::server::{Driver, Server};
use crate::error::{Error, Result};
use crate::settings::Options;
use crate::values::time::Zone;

/// The server's 60 seconds would cut off a read whose consumer pauses.
const WRITE_TIMEOUT_SECONDS: u32 = 86_400;

/// For after a user's own SQL, which may have set other character sets.
pub const RESTORE_ENCODING: &str = "SET character_set_client = utf8mb4, \
    character_set_results = utf8mb4, collation_connection = \
    IF(@@character_set_connection = 'utf8mb4', @@collation_connection, 'utf8mb4_general_ci')";

const ISOLATION_LEVELS: [&str; 4] =
    ["READ UNCOMMITTED", "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"];

/// With the spellings of both drivers. To MariaDB's, a name without a value is on.
fn flag(properties: &Options, key: &str, default: bool) -> Result<bool> {
    match properties.get(key).map(|value| value.trim().to_lowercase()).as_deref() {
        Some("yes" | "1" | "") => Ok(true),
        Some("no" | "0") => Ok(false),
        _ => properties.flag(key, default),
    }
}

/// Text always travels as utf8mb4, which holds every character of any other set.
fn collation(properties: &Options) -> Result<Option<String>> {
    let Some(name) = properties.text("connectionCollation") else { return Ok(None) };
    match name.to_lowercase().split_once('_') {
        Some(("utf8" | "utf8mb3" | "utf8mb4", rules)) => Ok(Some(format!("utf8mb4_{rules}"))),
        _ => Err(Error::unsupported(format!("connectionCollation={name}, only those of UTF-8"))),
    }
}

fn creates_database(server: &Server) -> Result<bool> {
    flag(&server.properties(), "createDatabaseIfNotExist", false)
}

pub async fn connect(server: &Server, host: &str, port: u16) -> Result<Linked<Box<dyn Link>>> {
    // To Connector/J, the hosts after the first are its replicas.
    let is_replica = server.driver == Driver::ConnectorJ
        && server.hosts.first().is_some_and(|first| (first.0.as_str(), first.1) != (host, port));
    let is_read_only = is_replica && flag(&server.properties(), "failOverReadOnly", true)?;
    Ok(open(login::login(server, host, port)?, is_read_only).await)
}

async fn open(login: Login, is_read_only: bool) -> Linked<Box<dyn Link>> {
    let mut client = Client::open(Arc::new(login)).await?;
    if is_read_only {
        exchange(&mut client, Request::Script("SET SESSION TRANSACTION READ ONLY")).await?;
    }
    Ok(Box::new(client))
}

fn isolation_level(name: &str) -> Result<&'static str> {
    let wanted = name.to_uppercase().replace(['-', '_'], " ");
    ISOLATION_LEVELS.into_iter().find(|level| *level == wanted).ok_or_else(|| {
        let levels = ISOLATION_LEVELS.join(", ");
        Error::argument(format!("transactionIsolation must be one of {levels}, not '{name}'."))
    })
}

/// A list for `SET`. The property may also have semicolons between its items.
fn assignments(variables: &str) -> String {
    let (mut quote, mut is_escaped) = (None, false);
    let list = variables.chars().map(|next| {
        match (quote, next) {
            _ if is_escaped => is_escaped = false,
            (None, ';') => return ',',
            (None, '\'' | '"' | '`') => quote = Some(next),
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) if open == next => quote = None,
            _ => {}
        }
        next
    });
    list.collect::<String>().trim_matches([',', ' ']).to_owned()
}

pub async fn start_session(connection: &mut Connection) -> Result<()> {
    let server = connection.server.clone();
    let (properties, dialect) = (server.properties(), server.dialect());
    let seconds = properties.number::<u32>("netTimeoutForStreamingResults")?.filter(|n| *n > 0);
    let collate = collation(&properties)?.map(|name| format!(" COLLATE {}", dialect.quote(&name)));
    // A server's own sql_select_limit would cut a read short without a word.
    let mut statements = vec![format!(
        "SET NAMES utf8mb4{}, autocommit = 1, net_write_timeout = {}, sql_select_limit = {}",
        collate.unwrap_or_default(),
        seconds.unwrap_or(WRITE_TIMEOUT_SECONDS),
        u64::MAX
    )];
    if let Some(name) = properties.text("transactionIsolation") {
        statements
            .push(format!("SET SESSION TRANSACTION ISOLATION LEVEL {}", isolation_level(name)?));
    }
    if creates_database(&server)?
        && let Some(name) = &server.database
    {
        let name = dialect.quote(name);
        statements.push(format!("CREATE DATABASE IF NOT EXISTS {name}; USE {name}"));
    }
    if let Some(variables) = properties.text("sessionVariables") {
        statements.push(format!("SET {}\n; {RESTORE_ENCODING}", assignments(variables)));
    }
    connection.run(&statements.join("; ")).await?;
    if flag(&properties, "forceConnectionTimeZoneToSession", forced_zone(&server).is_some())?
        && let Some(zone) = named_zone(&server)?
    {
        connection.run_with("SET time_zone = ?", &[server_name(&zone).as_str().into()]).await?;
    }
    if let Some(script) = properties.text("initSql") {
        connection.run(script).await?;
        connection.run(RESTORE_ENCODING).await?;
    }
    Ok(())
}

/// A server knows regions only if its time zone tables are loaded, so an offset is better.
fn server_name(zone: &Zone) -> String {
    let minutes = zone.offset_at(0) / 60;
    match zone.id().contains('/') || zone.abbreviation_at(0).is_some() {
        true => zone.id().to_owned(),
        false => {
            let sign = if minutes < 0 { '-' } else { '+' };
            format!("{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60)
        }
    }
}

/// Java lacks KST, which is what a Korean server calls its zone.
fn find_zone(name: &str) -> Option<Zone> {
    Zone::find(if name == "KST" { "Asia/Seoul" } else { name })
}

/// MariaDB's `timezone`, which names the connection's zone and gives it to the session too.
/// Connector/J ignores it, and scripts often set it for Spark's sake.
fn forced_zone(server: &Server) -> Option<String> {
    let properties = server.properties();
    let counts =
        server.driver == Driver::MariaDb && properties.text("connectionTimeZone").is_none();
    let name = properties.text("timezone").filter(|_| counts)?;
    match name.to_lowercase().as_str() {
        "disable" | "disabled" => None,
        "auto" => Some("LOCAL".to_owned()),
        _ => Some(name.to_owned()),
    }
}

/// `None` for the server's own zone.
fn named_zone(server: &Server) -> Result<Option<Zone>> {
    let (properties, forced) = (server.properties(), forced_zone(server));
    match properties.text("connectionTimeZone").or(forced.as_deref()) {
        Some(name) if name.eq_ignore_ascii_case("SERVER") => Ok(None),
        Some(name) if !name.eq_ignore_ascii_case("LOCAL") => match find_zone(name) {
            None => Err(Error::argument(format!("connectionTimeZone: {}", Zone::unknown(name)))),
            zone => Ok(zone),
        },
        _ => Ok(Some(Zone::system())),
    }
}

/// An abbreviation such as CST has several meanings, so the server's clock must bear it out.
async fn server_zone(connection: &mut Connection) -> Result<Zone> {
    let row = connection
        .first(
            "SELECT IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone), \
             TIMESTAMPDIFF(SECOND, UTC_TIMESTAMP(), NOW())",
        )
        .await?;
    let now = crate::values::time::now();
    let zone = find_zone(row.at(0)).filter(|zone| row.at(1).parse() == Ok(zone.offset_at(now)));
    zone.ok_or_else(|| {
        Error::argument(format!(
            "The server's time zone {} is ambiguous. Name a region in connectionTimeZone.",
            row.at(0)
        ))
    })
}

pub async fn clock(connection: &mut Connection) -> Result<Clock> {
    let (properties, mut clock) = (connection.server.properties(), Clock::local());
    if flag(&properties, "preserveInstants", true)? {
        let zone = match named_zone(&connection.server)? {
            Some(zone) => zone,
            None => server_zone(connection).await?,
        };
        clock.connection = zone.id().to_owned();
    }
    let behavior = properties.text("zeroDateTimeBehavior").unwrap_or("EXCEPTION");
    clock.zero_dates = match behavior.to_lowercase().replace('_', "").as_str() {
        "exception" => ZeroDates::Fail,
        "converttonull" => ZeroDates::Null,
        "round" => ZeroDates::Round,
        _ => {
            return Err(Error::argument(format!(
                "zeroDateTimeBehavior must be EXCEPTION, CONVERT_TO_NULL or ROUND, not '{behavior}'."
            )));
        }
    };
    Ok(clock)
}
