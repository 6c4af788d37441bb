//! Connector/J's properties, as a way to log in and as the settings of a session.

use mysql_common::constants::CapabilityFlags;

use super::client::{Client, Login, ServerKey};
use crate::connectors::jdbc::clock::{Clock, ZeroDates};
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::link::{Link, Linked};
use crate::connectors::jdbc::server::{Driver, Server};
use crate::connectors::jdbc::socket::Socket;
use crate::connectors::jdbc::tls::{Advice, Check, File, Identity, Tls, TlsOptions};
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

/// For after a user's own SQL, which may have set other character sets.
pub const RESTORE_ENCODING: &str =
    "SET character_set_client = utf8mb4, character_set_results = utf8mb4";

const ADVICE: Advice = Advice {
    authority: "serverSslCert",
    any_name: "sslMode=VERIFY_CA",
    no_tls: "sslMode=DISABLED",
};

/// What to check if there is TLS, and whether there must be.
fn ssl_mode(driver: Driver, properties: &Options) -> Result<(Option<Check>, bool)> {
    let name = properties.text("sslMode").map(|name| name.to_lowercase().replace('-', "_"));
    Ok(match name.as_deref() {
        Some("disabled" | "disable") => (None, false),
        Some("preferred") => (Some(Check::Nothing), false),
        Some("required" | "trust") => (Some(Check::Nothing), true),
        Some("verify_ca") => (Some(Check::Authority), true),
        Some("verify_identity" | "verify_full") => (Some(Check::AuthorityAndName), true),
        Some(other) => {
            return Err(Error::argument(format!(
                "sslMode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY, not '{other}'."
            )));
        }
        None if !properties.flag("useSSL", true)? => (None, false),
        None if driver == Driver::MariaDb && properties.flag("useSSL", false)? => {
            (Some(Check::AuthorityAndName), true)
        }
        None if properties.flag("verifyServerCertificate", false)? => {
            (Some(Check::Authority), true)
        }
        None => (Some(Check::Nothing), properties.flag("requireSSL", false)?),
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

fn login(server: &Server) -> Result<Login> {
    let properties = server.properties();
    let (check, requires_tls) = ssl_mode(server.driver, &properties)?;
    let file = |property| File::named_by(property, &properties);
    let tls = check.map(|check| {
        let files = file("sslCert").zip(file("sslKey"));
        let identity = files.map(|(certificate, key)| Identity { certificate, key });
        Tls::new(&TlsOptions {
            check,
            authorities: file("serverSslCert"),
            identity,
            advice: ADVICE,
        })
    });
    let server_key = file("serverRSAPublicKeyFile").map(|file| {
        ServerKey::parse(&file.read()?)
            .ok_or_else(|| file.unusable("it holds no RSA public key in PEM form"))
    });
    let mut capabilities = CapabilityFlags::empty();
    capabilities
        .set(CapabilityFlags::CLIENT_FOUND_ROWS, !properties.flag("useAffectedRows", false)?);
    capabilities.set(CapabilityFlags::CLIENT_IGNORE_SPACE, server.driver == Driver::MariaDb);
    Ok(Login {
        user: properties.get("user").unwrap_or_default().to_owned(),
        password: properties.get("password").unwrap_or_default().to_owned(),
        database: if creates_database(server)? { None } else { server.database.clone() },
        tls: tls.transpose()?,
        requires_tls,
        server_key: server_key.transpose()?,
        may_fetch_key: properties.flag("allowPublicKeyRetrieval", true)?,
        capabilities,
    })
}

pub async fn connect(server: &Server, host: &str, port: u16) -> Result<Linked<Box<dyn Link>>> {
    server.refuse(FIXED)?;
    Ok(open(host, port, &login(server)?).await)
}

async fn open(host: &str, port: u16, login: &Login) -> Linked<Box<dyn Link>> {
    Ok(Box::new(Client::log_in(Socket::open(host, port).await?, host, login).await?))
}

pub async fn start_session(connection: &mut Connection) -> Result<()> {
    let server = connection.server.clone();
    let (properties, dialect) = (server.properties(), server.dialect());
    let seconds = properties.number::<u32>("netTimeoutForStreamingResults")?.filter(|n| *n > 0);
    let collate = collation(&properties)?.map(|name| format!(" COLLATE {}", dialect.quote(&name)));
    let mut statements = vec![format!(
        "SET NAMES utf8mb4{}, autocommit = 1, net_write_timeout = {}",
        collate.unwrap_or_default(),
        seconds.unwrap_or(WRITE_TIMEOUT_SECONDS)
    )];
    if creates_database(&server)?
        && let Some(name) = &server.database
    {
        let name = dialect.quote(name);
        statements.push(format!("CREATE DATABASE IF NOT EXISTS {name}; USE {name}"));
    }
    if let Some(variables) = properties.text("sessionVariables") {
        let has_text = variables.contains(['\'', '"']);
        let variables = if has_text { variables.to_owned() } else { variables.replace(';', ",") };
        statements.push(format!("SET {variables}"));
        statements.push(RESTORE_ENCODING.to_owned());
    }
    connection.run(&statements.join("; ")).await?;
    if properties.flag("forceConnectionTimeZoneToSession", false)?
        && let Some(zone) = named_zone(&properties)?
    {
        connection.run_with("SET time_zone = ?", &[server_name(&zone).as_str().into()]).await?;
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
