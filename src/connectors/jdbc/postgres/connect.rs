//! pgjdbc's properties, as sqlx's options and as the settings of a session.

use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{ConnectOptions, PgConnection};

use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::failure::Refusable;
use crate::connectors::jdbc::server::Server;
use crate::error::{Error, Result};
use crate::functions::time::{Zone, now};
use crate::settings::Options;

const TRUSTING_FACTORY: &str = "org.postgresql.ssl.NonValidatingFactory";

/// Properties that change the way to the server, with the value that is implemented.
const FIXED: &[(&str, &str)] = &[
    ("socketFactory", ""),
    ("sslfactory", TRUSTING_FACTORY),
    ("sslpassword", ""),
    ("sslhostnameverifier", ""),
    ("authenticationPluginClassName", ""),
    ("service", ""),
    ("targetServerType", "any"),
];

/// By default the server takes two hours to notice a lost connection, and all that time its
/// transaction holds the locks that the next try waits for.
const KEEP_ALIVE: &str = "SELECT set_config(name, wanted, false) FROM pg_settings JOIN \
    (VALUES ('tcp_keepalives_idle', '60'), ('tcp_keepalives_interval', '10')) AS w (name, wanted) \
    USING (name) WHERE source = 'default'";

fn ssl_mode(properties: &Options) -> Result<PgSslMode> {
    // A bare `ssl=` also turns it on.
    let is_on = properties.get("ssl") == Some("") || properties.flag("ssl", false)?;
    let name = properties.text("sslmode").unwrap_or(if is_on { "verify-full" } else { "prefer" });
    match name.parse() {
        Ok(PgSslMode::Allow) => Ok(PgSslMode::Prefer),
        Ok(PgSslMode::VerifyCa | PgSslMode::VerifyFull)
            if properties.text("sslfactory").is_some() =>
        {
            Ok(PgSslMode::Require)
        }
        Ok(mode) => Ok(mode),
        Err(_) => Err(Error::argument(format!(
            "sslmode must be disable, allow, prefer, require, verify-ca or verify-full, not '{name}'."
        ))),
    }
}

/// The pairs of `-c name=value --name=value`, in which a backslash keeps a space.
fn startup_settings(text: &str) -> Result<Vec<(String, String)>> {
    let text = text.replace("\\ ", "\0");
    let pair = |word: &str| {
        let word = word.replace('\0', " ");
        let setting = word.strip_prefix("--").or(word.strip_prefix("-c")).unwrap_or(&word);
        let (name, value) = setting.split_once('=').ok_or_else(|| {
            Error::argument("The property options must have the form -c name=value.")
        })?;
        Ok((name.to_owned(), value.to_owned()))
    };
    text.split_whitespace().filter(|word| *word != "-c").map(pair).collect()
}

pub async fn connect(server: &Server, host: &str, port: u16) -> Result<sqlx::Result<PgConnection>> {
    server.refuse(FIXED)?;
    let properties = server.properties();
    let mut options = PgConnectOptions::new_without_pgpass()
        .host(host)
        .port(port)
        .password(properties.get("password").unwrap_or_default())
        .application_name(properties.text("ApplicationName").unwrap_or("firesteel"))
        .ssl_mode(ssl_mode(&properties)?)
        .statement_cache_capacity(0)
        .disable_statement_logging();
    type Setter = fn(PgConnectOptions, &str) -> PgConnectOptions;
    let given: [(Option<&str>, Setter); 5] = [
        (properties.get("user"), PgConnectOptions::username),
        (server.database.as_deref(), PgConnectOptions::database),
        (properties.text("sslrootcert"), |options, path| options.ssl_root_cert(path)),
        (properties.text("sslcert"), |options, path| options.ssl_client_cert(path)),
        (properties.text("sslkey"), |options, path| options.ssl_client_key(path)),
    ];
    for (value, set) in given {
        if let Some(value) = value {
            options = set(options, value);
        }
    }
    if let Some(text) = properties.text("options") {
        options = options.options(startup_settings(text)?);
    }
    Ok(options.connect().await)
}

/// As with pgjdbc, a user's SQL runs in the zone of the process.
pub async fn start_session(connection: &mut Connection) -> Result<()> {
    connection.run(KEEP_ALIVE).await.unless_refused()?;
    let (server, zone) = (connection.server.clone(), Zone::system());
    match zone.abbreviation_at(0) {
        Some(_) => set(connection, "TimeZone", zone.id()).await?,
        None if zone.offset_at(now()) == 0 => {}
        // A bare number counts hours east of UTC.
        None => {
            let hours = f64::from(zone.offset_at(now())) / 3600.0;
            set(connection, "TimeZone", &hours.to_string()).await?
        }
    }
    if let Some(schemas) = server.properties().text("currentSchema") {
        set(connection, "search_path", schemas).await?;
    }
    if let Some(statement) = &server.init {
        connection.run(statement).await?;
    }
    Ok(())
}

async fn set(connection: &mut Connection, name: &str, value: &str) -> Result<()> {
    connection.run_with("SELECT set_config($1, $2, false)", &[name.into(), value.into()]).await?;
    Ok(())
}
