//! Connector/J's properties, as sqlx's options and as the settings of a session.

use sqlx::mysql::{MySqlConnectOptions, MySqlSslMode};
use sqlx::{ConnectOptions, MySqlConnection};

use crate::connectors::jdbc::clock::{Clock, ZeroDates};
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::server::Server;
use crate::error::{Error, Result};
use crate::functions::time::Zone;
use crate::settings::Options;

/// Properties that change a result or the way to the server, with the value that is implemented.
const FIXED: &[(&str, &str)] = &[
    ("trustCertificateKeyStoreUrl", ""),
    ("clientCertificateKeyStoreUrl", ""),
    ("trustStore", ""),
    ("keyStore", ""),
    ("socketFactory", ""),
    ("socksProxyHost", ""),
    ("localSocket", ""),
    ("propertiesTransform", ""),
    ("queryInterceptors", ""),
    ("blobsAreStrings", "false"),
    ("functionsNeverReturnBlobs", "false"),
    ("padCharsWithSpace", "false"),
    ("sendFractionalSeconds", "true"),
    ("useOldAliasMetadataBehavior", "false"),
];

/// The server's 60 seconds would cut off a read whose consumer pauses.
const WRITE_TIMEOUT_SECONDS: u32 = 86_400;

fn ssl_mode(properties: &Options) -> Result<MySqlSslMode> {
    let name = properties.text("sslMode").map(|name| name.to_lowercase().replace('-', "_"));
    Ok(match name.as_deref() {
        Some("disabled" | "disable") => MySqlSslMode::Disabled,
        Some("preferred") => MySqlSslMode::Preferred,
        Some("required" | "trust") => MySqlSslMode::Required,
        Some("verify_ca") => MySqlSslMode::VerifyCa,
        Some("verify_identity" | "verify_full") => MySqlSslMode::VerifyIdentity,
        Some(other) => {
            return Err(Error::argument(format!(
                "sslMode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY, not '{other}'."
            )));
        }
        None if !properties.flag("useSSL", true)? => MySqlSslMode::Disabled,
        None if properties.flag("verifyServerCertificate", false)? => MySqlSslMode::VerifyCa,
        None if properties.flag("requireSSL", false)? => MySqlSslMode::Required,
        None => MySqlSslMode::Preferred,
    })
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
    server.properties().flag("createDatabaseIfNotExist", false)
}

pub async fn connect(
    server: &Server,
    host: &str,
    port: u16,
) -> Result<sqlx::Result<MySqlConnection>> {
    server.refuse(FIXED)?;
    let properties = server.properties();
    let mode = ssl_mode(&properties)?;
    if matches!(mode, MySqlSslMode::Disabled) {
        // Without TLS, sqlx always asks the server for its key.
        server.refuse(&[("serverRSAPublicKeyFile", ""), ("allowPublicKeyRetrieval", "true")])?;
    }
    // Each of sqlx's own session settings changes what a user's SQL means.
    let mut options = MySqlConnectOptions::new()
        .host(host)
        .port(port)
        .username(properties.get("user").unwrap_or_default())
        .ssl_mode(mode)
        .timezone(None)
        .pipes_as_concat(false)
        .no_engine_substitution(false)
        .statement_cache_capacity(4)
        .disable_statement_logging();
    type Setter = fn(MySqlConnectOptions, &str) -> MySqlConnectOptions;
    let (collation, creates) = (collation(&properties)?, creates_database(server)?);
    let given: [(Option<&str>, Setter); 6] = [
        (properties.get("password").filter(|text| !text.is_empty()), MySqlConnectOptions::password),
        (server.database.as_deref().filter(|_| !creates), MySqlConnectOptions::database),
        (collation.as_deref(), MySqlConnectOptions::collation),
        (properties.text("serverSslCert"), |options, path| options.ssl_ca(path)),
        (properties.text("sslCert"), |options, path| options.ssl_client_cert(path)),
        (properties.text("sslKey"), |options, path| options.ssl_client_key(path)),
    ];
    for (value, set) in given {
        if let Some(value) = value {
            options = set(options, value);
        }
    }
    Ok(options.connect().await)
}

pub async fn start_session(connection: &mut Connection) -> Result<()> {
    let server = connection.server.clone();
    let properties = server.properties();
    let seconds = properties.number::<u32>("netTimeoutForStreamingResults")?.filter(|n| *n > 0);
    let mut statements = vec![format!(
        "SET autocommit = 1, net_write_timeout = {}",
        seconds.unwrap_or(WRITE_TIMEOUT_SECONDS)
    )];
    if creates_database(&server)?
        && let Some(name) = &server.database
    {
        let name = server.dialect.quote(name);
        statements.push(format!("CREATE DATABASE IF NOT EXISTS {name}; USE {name}"));
    }
    if let Some(variables) = properties.text("sessionVariables") {
        let has_text = variables.contains(['\'', '"']);
        let variables = if has_text { variables.to_owned() } else { variables.replace(';', ",") };
        statements.push(format!("SET {variables}"));
    }
    for statement in statements {
        connection.run(&statement).await?;
    }
    if properties.flag("forceConnectionTimeZoneToSession", false)?
        && let Some(zone) = named_zone(&properties)?
    {
        connection.run_with("SET time_zone = ?", &[server_name(&zone).as_str().into()]).await?;
    }
    if let Some(statement) = &server.init {
        connection.run(statement).await?;
    }
    if server.init.is_some() || properties.text("sessionVariables").is_some() {
        connection
            .run("SET character_set_client = utf8mb4, character_set_results = utf8mb4")
            .await?;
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

/// `None` for the server's own zone.
fn named_zone(properties: &Options) -> Result<Option<Zone>> {
    match properties.text("connectionTimeZone").or(properties.text("serverTimezone")) {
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
    let now = crate::functions::time::now();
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
    if properties.flag("preserveInstants", true)? {
        let zone = match named_zone(&properties)? {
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
