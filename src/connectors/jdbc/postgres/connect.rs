//! pgjdbc's properties, as a way to log in and as the settings of a session.
//!
//! Settings travel in the startup message. A pooler keeps those apart for each client, while it
//! would pass the effect of a `SET` on to the next.

use std::collections::BTreeMap;

use super::client::{Binding, Client, Login, Method, ask_for_tls};
use crate::connectors::jdbc::cells::CellsBuilder;
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::link::{Link, LinkError, Linked, Request};
use crate::connectors::jdbc::server::Server;
use crate::connectors::jdbc::socket::Socket;
use crate::connectors::jdbc::tls::{Advice, Check, File, Identity, Tls, TlsOptions};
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

const ADVICE: Advice =
    Advice { authority: "sslrootcert", any_name: "sslmode=verify-ca", no_tls: "sslmode=disable" };

/// Whether a setting has a value. The server normalises the value in a transaction of its own.
const HAS_VALUE: &str = "SELECT CASE WHEN EXISTS (SELECT FROM pg_catalog.pg_settings \
    WHERE lower(name) = $1 AND source = 'client') THEN true \
    ELSE lower(translate(current_setting($1, true), ' \"', '')) \
    = lower(translate(set_config($1, $2, true), ' \"', '')) END";

fn tls_options(properties: &Options) -> Result<(Option<TlsOptions>, bool)> {
    // A bare `ssl=` also turns it on.
    let is_on = properties.get("ssl") == Some("") || properties.flag("ssl", false)?;
    let name = properties.text("sslmode").unwrap_or(if is_on { "verify-full" } else { "prefer" });
    let (check, is_required) = match name.to_lowercase().as_str() {
        "disable" => return Ok((None, false)),
        "allow" | "prefer" => (Check::Nothing, false),
        "require" => (Check::Nothing, true),
        "verify-ca" => (Check::Authority, true),
        "verify-full" => (Check::AuthorityAndName, true),
        _ => {
            return Err(Error::argument(format!(
                "sslmode must be disable, allow, prefer, require, verify-ca or verify-full, not '{name}'."
            )));
        }
    };
    let files = File::named_by("sslcert", properties).zip(File::named_by("sslkey", properties));
    let options = TlsOptions {
        check: if properties.text("sslfactory").is_some() { Check::Nothing } else { check },
        authorities: File::named_by("sslrootcert", properties),
        identity: files.map(|(certificate, key)| Identity { certificate, key }),
        advice: ADVICE,
    };
    Ok((Some(options), is_required))
}

/// As with pgjdbc, a user's SQL runs in the zone of the process.
fn time_zone() -> String {
    let zone = Zone::system();
    match (zone.abbreviation_at(0), zone.offset_at(now())) {
        (Some(_), _) => zone.id().to_owned(),
        (None, 0) => "UTC".to_owned(),
        // A bare number counts hours east of UTC.
        (None, seconds) => (f64::from(seconds) / 3600.0).to_string(),
    }
}

/// The server applies these after those in `options`.
fn own_settings(properties: &Options) -> Vec<(&'static str, String)> {
    let name = properties.text("ApplicationName").unwrap_or("firesteel");
    vec![
        ("client_encoding", "UTF8".to_owned()),
        ("DateStyle", "ISO".to_owned()),
        ("TimeZone", time_zone()),
        ("application_name", name.to_owned()),
    ]
}

fn login(server: &Server, properties: &Options) -> Result<Login> {
    let given = [
        ("database", server.database.as_deref()),
        ("search_path", properties.text("currentSchema")),
        ("options", properties.text("options")),
    ];
    let mut parameters = own_settings(properties);
    parameters.extend(given.iter().filter_map(|(name, value)| Some((*name, (*value)?.to_owned()))));
    let binding = match properties.text("channelBinding").unwrap_or("prefer") {
        "disable" => Binding::Disable,
        "prefer" => Binding::Prefer,
        "require" => Binding::Require,
        other => {
            return Err(Error::argument(format!(
                "channelBinding must be disable, prefer or require, not '{other}'."
            )));
        }
    };
    Ok(Login {
        user: properties.get("user").unwrap_or_default().to_owned(),
        password: properties.get("password").map(str::to_owned),
        parameters,
        binding,
        methods: Method::ALL.to_vec(),
    })
}

pub async fn connect(server: &Server, host: &str, port: u16) -> Result<Linked<Box<dyn Link>>> {
    server.refuse(FIXED)?;
    let properties = server.properties();
    let login = login(server, &properties)?;
    let (tls, is_required) = tls_options(&properties)?;
    let tls = tls.as_ref().map(Tls::new).transpose()?;
    Ok(open(host, port, tls.as_ref(), is_required, &login).await)
}

async fn open(
    host: &str,
    port: u16,
    tls: Option<&Tls>,
    is_required: bool,
    login: &Login,
) -> Linked<Box<dyn Link>> {
    let mut socket = Socket::open(host, port).await?;
    if let Some(tls) = tls {
        if ask_for_tls(&mut socket).await? {
            socket = socket.encrypt(tls, host).await?;
        } else if is_required {
            let advice = "The server does not offer TLS, which sslmode requires.";
            return Err(LinkError::Unusable(advice.to_owned()));
        }
    }
    let mut client = Client::log_in(socket, login).await?;
    // An older server rounds the floats that it prints. A pooler would refuse this at startup.
    if client.major_version.is_some_and(|version| version < 12) {
        client.send(Request::Script("SET extra_float_digits = 3")).await?;
        while client.next_result().await?.is_some() {
            client.read_rows(&mut CellsBuilder::new(0)).await?;
        }
    }
    Ok(Box::new(client))
}

/// The pairs of `-c name=value --name=value`, in which a backslash keeps a space. Any other word,
/// such as `endpoint=name`, is for a proxy.
fn settings_in(options: &str) -> BTreeMap<String, String> {
    let options = options.replace("\\\\", "\u{1}").replace("\\ ", "\0");
    let words = options.split_whitespace().collect::<Vec<_>>().join(" ").replace("-c ", "-c");
    let pair = |word: &str| {
        let word = word.replace('\\', "").replace('\0', " ").replace('\u{1}', "\\");
        let (name, value) = word.strip_prefix("--").or(word.strip_prefix("-c"))?.split_once('=')?;
        Some((name.to_lowercase().replace('-', "_"), value.to_owned()))
    };
    words.split(' ').filter_map(pair).collect()
}

/// A pooler can be set to drop what it does not know from the startup message.
pub async fn start_session(connection: &mut Connection) -> Result<()> {
    let properties = connection.server.properties();
    let mut settings = settings_in(properties.text("options").unwrap_or_default());
    if settings.is_empty() && properties.text("currentSchema").is_none() {
        return Ok(());
    }
    for (name, _) in own_settings(&properties) {
        settings.remove(&name.to_lowercase());
    }
    if let Some(schemas) = properties.text("currentSchema") {
        settings.insert("search_path".to_owned(), schemas.to_owned());
    }
    for (name, value) in &settings {
        let parameters = [name.as_str().into(), value.as_str().into()];
        let rows = connection.run_with(HAS_VALUE, &parameters).await?;
        if rows.first().is_none_or(|row| row.at(0) != "t") {
            return Err(Error::External(format!(
                "{} did not apply {name}, which the property currentSchema or options sets. \
                 A pooler may have dropped it: have the pooler track it, set it for the role, \
                 or connect directly.",
                connection.server
            )));
        }
    }
    Ok(())
}
