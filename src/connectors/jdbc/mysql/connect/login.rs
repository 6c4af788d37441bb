//! The properties of Connector/J and of MariaDB's driver that protect a connection.

use mysql_common::constants::CapabilityFlags;

use super::{creates_database, flag};
use crate::connectors::jdbc::mysql::client::{Login, Plugins, ServerKey};
use crate::connectors::jdbc::server::{Driver, Server};
use crate::connectors::jdbc::tls::{Advice, File, Identity, Tls, TlsOptions, Trust};
use crate::error::{Error, Result};
use crate::settings::Options;

const ADVICE: Advice = Advice {
    authority: "serverSslCert",
    any_name: "sslMode=VERIFY_CA",
    no_tls: "sslMode=DISABLED",
};

/// From the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SslMode {
    Disabled,
    Preferred,
    Required,
    VerifyCa,
    VerifyIdentity,
}

impl SslMode {
    fn named(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().replace('-', "_").as_str() {
            "disabled" | "disable" | "false" | "0" => Self::Disabled,
            "preferred" => Self::Preferred,
            "required" | "trust" => Self::Required,
            "verify_ca" => Self::VerifyCa,
            "verify_identity" | "verify_full" | "true" | "1" => Self::VerifyIdentity,
            _ => {
                return Err(Error::argument(format!(
                    "sslMode must be DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY, not '{name}'."
                )));
            }
        })
    }

    /// What Connector/J makes of the older flags.
    fn of_connector_j(properties: &Options) -> Result<Self> {
        Ok(if !flag(properties, "useSSL", true)? {
            Self::Disabled
        } else if flag(properties, "verifyServerCertificate", false)? {
            Self::VerifyCa
        } else if flag(properties, "requireSSL", false)? {
            Self::Required
        } else {
            Self::Preferred
        })
    }

    /// What MariaDB's driver makes of `useSsl=true`.
    fn of_mariadb(properties: &Options) -> Result<Self> {
        Ok(if flag(properties, "trustServerCertificate", false)? {
            Self::Required
        } else if flag(properties, "disableSslHostnameVerification", false)? {
            Self::VerifyCa
        } else {
            Self::VerifyIdentity
        })
    }

    fn new(driver: Driver, properties: &Options) -> Result<Self> {
        let named = properties.text("sslMode").map(Self::named).transpose()?;
        let mode = named.map_or_else(|| Self::of_connector_j(properties), Ok)?;
        // EMR and Databricks give jdbc:mysql URLs to MariaDB's driver. Its own properties show that.
        let is_given = |key: &&str| properties.get(key).is_some();
        let is_for_mariadb = driver == Driver::MariaDb
            || ["serverSslCert", "trustServerCertificate"].iter().any(is_given)
                && !["sslMode", "verifyServerCertificate"].iter().any(is_given);
        match is_for_mariadb && flag(properties, "useSSL", false)? {
            true => Ok(mode.max(Self::of_mariadb(properties)?)),
            false => Ok(mode),
        }
    }
}

fn tls(server: &Server, properties: &Options, mode: SslMode) -> Result<Tls> {
    let file = |property| File::named_by(property, properties);
    let trust = match file("serverSslCert") {
        _ if mode < SslMode::VerifyCa => Trust::Anyone,
        None if !flag(properties, "fallbackToSystemTrustStore", true)? => {
            return Err(Error::argument(
                "With fallbackToSystemTrustStore=false, name the authority's file in serverSslCert.",
            ));
        }
        authorities => Trust::new(authorities, server, &ADVICE)?,
    };
    Tls::new(&TlsOptions {
        trust,
        checks_name: mode == SslMode::VerifyIdentity,
        identity: Identity::new(file("sslCert"), file("sslKey"), "keyPassword", properties)?,
        versions: properties.text("tlsVersions"),
        cipher_suites: properties.text("tlsCiphersuites"),
        protocol: None,
        advice: ADVICE,
    })
}

pub fn login(server: &Server, host: &str, port: u16) -> Result<Login> {
    use CapabilityFlags as Can;
    let properties = server.properties();
    let mode = SslMode::new(server.driver, &properties)?;
    let server_key = File::named_by("serverRSAPublicKeyFile", &properties).map(|file| {
        ServerKey::parse(&file.read()?)
            .ok_or_else(|| file.unusable("it holds no RSA public key in PEM form"))
    });
    let mut capabilities = Can::empty();
    capabilities.set(Can::CLIENT_FOUND_ROWS, !flag(&properties, "useAffectedRows", false)?);
    capabilities.set(Can::CLIENT_INTERACTIVE, flag(&properties, "interactiveClient", false)?);
    capabilities.set(Can::CLIENT_IGNORE_SPACE, server.driver == Driver::MariaDb);
    let password = properties.get("password").or(properties.get("password1"));
    Ok(Login {
        host: host.to_owned(),
        port,
        user: properties.get("user").unwrap_or_default().to_owned(),
        password: password.unwrap_or_default().to_owned(),
        database: if creates_database(server)? { None } else { server.database.clone() },
        tls: (mode > SslMode::Disabled).then(|| tls(server, &properties, mode)).transpose()?,
        requires_tls: mode >= SslMode::Required,
        server_key: server_key.transpose()?,
        may_fetch_key: flag(&properties, "allowPublicKeyRetrieval", true)?,
        plugins: Plugins {
            only: properties.text("restrictedAuth").map(str::to_owned),
            disabled: properties.text("disabledAuthenticationPlugins").map(str::to_owned),
        },
        capabilities,
    })
}
