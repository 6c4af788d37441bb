//! pgJDBC's properties for TLS, and its files in `~/.postgresql`.

use crate::connectors::jdbc::postgres::client::{Encryption, Negotiation};
use crate::connectors::jdbc::server::Server;
use crate::connectors::jdbc::tls::{Advice, File, Identity, Tls, TlsOptions, Trust};
use crate::error::{Error, Result};
use crate::settings::Options;

const ADVICE: Advice =
    Advice { authority: "sslrootcert", any_name: "sslmode=verify-ca", no_tls: "sslmode=disable" };

/// From the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SslMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

fn ssl_mode(properties: &Options) -> Result<SslMode> {
    // A bare `ssl` also turns it on.
    let is_on = properties.get("ssl") == Some("") || properties.flag("ssl", false)?;
    let name = properties.text("sslmode").unwrap_or(if is_on { "verify-full" } else { "prefer" });
    match name.to_lowercase().as_str() {
        "disable" => Ok(SslMode::Disable),
        "allow" => Ok(SslMode::Allow),
        "prefer" => Ok(SslMode::Prefer),
        "require" => Ok(SslMode::Require),
        "verify-ca" => Ok(SslMode::VerifyCa),
        "verify-full" => Ok(SslMode::VerifyFull),
        _ => Err(Error::argument(format!(
            "sslmode must be disable, allow, prefer, require, verify-ca or verify-full, not '{name}'."
        ))),
    }
}

fn negotiation(properties: &Options, mode: SslMode) -> Result<Negotiation> {
    match properties.text("sslNegotiation").unwrap_or("postgres").to_lowercase().as_str() {
        "postgres" if mode == SslMode::Allow => Ok(Negotiation::IfNeeded),
        "postgres" if mode == SslMode::Prefer => Ok(Negotiation::IfOffered),
        "postgres" => Ok(Negotiation::Required),
        "direct" => Ok(Negotiation::Direct),
        other => Err(Error::argument(format!(
            "sslNegotiation must be postgres or direct, not '{other}'."
        ))),
    }
}

/// The file that a property names, or else the one in `~/.postgresql`. A blank value means none.
fn file(property: &'static str, usual_name: &str, properties: &Options) -> Option<File> {
    if properties.get(property).is_some() {
        return File::named_by(property, properties);
    }
    let path = std::env::home_dir()?.join(".postgresql").join(usual_name);
    path.exists().then(|| File { property, value: path.to_string_lossy().into_owned() })
}

fn trust(server: &Server, properties: &Options, mode: SslMode) -> Result<Trust> {
    let factory = properties.text("sslfactory").and_then(|class| class.rsplit('.').next());
    match factory.unwrap_or_default().to_lowercase().as_str() {
        "nonvalidatingfactory" => return Ok(Trust::Anyone),
        "defaultjavasslfactory" => return Trust::new(None, server, &ADVICE),
        "singlecertvalidatingfactory" => return single_certificate(properties).map(Trust::Only),
        _ if mode < SslMode::VerifyCa => return Ok(Trust::Anyone),
        _ => {}
    }
    match file("sslrootcert", "root.crt", properties) {
        Some(file) if file.value == "system" => Ok(Trust::System),
        // Anybody can get a public authority's certificate for some name.
        None if mode == SslMode::VerifyCa => Err(Error::argument(
            "sslmode=verify-ca needs the authority's certificate, in sslrootcert or in \
             ~/.postgresql/root.crt. For a public authority, set sslmode=verify-full.",
        )),
        file => Trust::new(file, server, &ADVICE),
    }
}

fn single_certificate(properties: &Options) -> Result<File> {
    let property = "sslfactoryarg";
    let value = properties.text(property).and_then(|value| match value.strip_prefix("env:") {
        Some(variable) => std::env::var(variable).ok(),
        None => Some(value.to_owned()),
    });
    value.map(|value| File { property, value }).ok_or_else(|| {
        Error::argument(
            "sslfactoryarg must give a certificate, as file:PATH, env:NAME or PEM text.",
        )
    })
}

fn identity(properties: &Options) -> Result<Option<Identity>> {
    let certificate = file("sslcert", "postgresql.crt", properties);
    let key = file("sslkey", "postgresql.pk8", properties);
    // Half a pair in the usual folder is some other client's.
    let is_named = ["sslcert", "sslkey"].iter().any(|name| properties.text(name).is_some());
    match is_named || certificate.is_some() && key.is_some() {
        true => Identity::new(certificate, key, "sslpassword", properties),
        false => Ok(None),
    }
}

pub fn encryption(server: &Server, properties: &Options) -> Result<Option<Encryption>> {
    let mode = ssl_mode(properties)?;
    if mode == SslMode::Disable {
        return Ok(None);
    }
    let negotiation = negotiation(properties, mode)?;
    let tls = Tls::new(&TlsOptions {
        trust: trust(server, properties, mode)?,
        checks_name: mode == SslMode::VerifyFull,
        identity: identity(properties)?,
        versions: None,
        cipher_suites: None,
        protocol: (negotiation == Negotiation::Direct).then_some("postgresql"),
        advice: ADVICE,
    })?;
    Ok(Some(Encryption { tls, negotiation }))
}
