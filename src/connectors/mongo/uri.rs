//! Connection strings as the Java driver takes them. No error here repeats any part of one.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The options that the Rust driver knows and that matter here. It refuses any other, where
/// Java's ignores it.
const KNOWN_OPTIONS: [&str; 28] = [
    "appname",
    "authmechanism",
    "authmechanismproperties",
    "authsource",
    "compressors",
    "connecttimeoutms",
    "directconnection",
    "heartbeatfrequencyms",
    "loadbalanced",
    "localthresholdms",
    "maxidletimems",
    "maxpoolsize",
    "maxstalenessseconds",
    "readconcernlevel",
    "readpreference",
    "readpreferencetags",
    "replicaset",
    "retryreads",
    "serverselectiontimeoutms",
    "srvmaxhosts",
    "srvservicename",
    "ssl",
    "tls",
    "tlsallowinvalidcertificates",
    "tlscafile",
    "tlscertificatekeyfile",
    "tlscertificatekeyfilepassword",
    "tlsinsecure",
];

/// Writes name their concern themselves, and the driver would refuse `w=0` even for a read.
const WRITE_CONCERN: [&str; 3] = ["w", "journal", "wtimeoutms"];

const SECRET_OPTIONS: [&str; 2] = ["authmechanismproperties", "tlscertificatekeyfilepassword"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Uri {
    scheme: String,
    login: Option<String>,
    pub hosts: String,
    /// Still percent-encoded.
    path_database: String,
    pub collection: Option<String>,
    options: Vec<(String, String)>,
    pub write_concern: Vec<(String, String)>,
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl Uri {
    /// `key` is the option that holds the text.
    pub fn parse(text: &str, key: &str) -> Result<Self> {
        let scheme = text
            .trim()
            .split_once("://")
            .filter(|(scheme, _)| matches!(*scheme, "mongodb" | "mongodb+srv"));
        let (scheme, rest) = scheme.ok_or_else(|| {
            Error::argument(format!(
                "The option {key} must start with mongodb:// or mongodb+srv://."
            ))
        })?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, hosts) = authority
            .rsplit_once('@')
            .map_or((None, authority), |(login, hosts)| (Some(login), hosts));
        let pairs = query.split(['&', ';']).map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        let has_bad_port = |host: &str| {
            host.rsplit_once(':')
                .is_some_and(|(_, port)| !port.ends_with(']') && port.parse::<u16>().is_err())
        };
        let spills_over = path.contains('@') || pairs.clone().any(|(name, _)| name.contains('@'));
        if spills_over
            || hosts.split(',').any(has_bad_port)
            || login.is_some_and(|login| login.contains('@') || login.matches(':').count() > 1)
        {
            return Err(Error::argument(format!(
                "The option {key} is not of the form mongodb://user:password@host:port/database.collection. \
                 In a user name or password, the characters @ : / ? and % must be percent-encoded."
            )));
        }
        let (mut options, mut write_concern) = (Vec::new(), Vec::new());
        for (name, value) in pairs {
            let name = name.to_lowercase();
            if name == "proxyhost" {
                return Err(Error::unsupported("proxyHost in a MongoDB URI"));
            }
            if KNOWN_OPTIONS.contains(&name.as_str()) {
                // Java reads booleans in any case.
                let flag =
                    ["true", "false"].into_iter().find(|flag| flag.eq_ignore_ascii_case(value));
                options.push((name, flag.unwrap_or(value).to_owned()));
            } else if WRITE_CONCERN.contains(&name.as_str()) {
                write_concern.push((name, decode(value)));
            }
        }
        let (database, collection) = path
            .split_once('.')
            .map_or((path, None), |(database, name)| (database, Some(decode(name))));
        Ok(Self {
            scheme: scheme.to_owned(),
            login: login.map(str::to_owned),
            hosts: hosts.to_owned(),
            path_database: database.to_owned(),
            collection: collection.filter(|name| !name.is_empty()),
            options,
            write_concern,
        })
    }

    pub fn database(&self) -> Option<String> {
        Some(decode(&self.path_database)).filter(|name| !name.is_empty())
    }

    pub fn has_login(&self) -> bool {
        self.login.is_some()
    }

    /// Replaces an option, which may be given several times.
    pub fn set(&mut self, name: &str, values: impl IntoIterator<Item = String>) {
        self.options.retain(|(other, _)| other != name);
        self.options.extend(values.into_iter().map(|value| (name.to_owned(), value)));
    }

    /// Without the collection, which the Rust driver would take for part of the database's name.
    pub fn for_driver(&self) -> String {
        let login = self.login.as_ref().map_or(String::new(), |login| format!("{login}@"));
        let options: Vec<_> =
            self.options.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let query =
            if options.is_empty() { String::new() } else { format!("?{}", options.join("&")) };
        format!("{}://{login}{}/{}{query}", self.scheme, self.hosts, self.path_database)
    }

    /// Hides this URI's secrets in a message from the driver.
    pub fn redact(&self, message: &str) -> String {
        let password = self.login.as_ref().and_then(|login| Some(login.split_once(':')?.1));
        let others = self
            .options
            .iter()
            .filter(|(name, _)| SECRET_OPTIONS.contains(&name.as_str()))
            .map(|(_, value)| value.as_str());
        let secrets = password.into_iter().chain(others).filter(|secret| !secret.is_empty());
        secrets.fold(message.to_owned(), |message, secret| {
            message.replace(secret, "***").replace(&decode(secret), "***")
        })
    }
}

/// A damaged URI could name any host, so the parser is tested alone.
#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};

    use super::*;

    const PARTS: &str = "mongodb :// user : secret @ a.test : 27017 , [::1] / shop . items ? \
                         authSource = admin & w = 1 ; tls = TRUE";
    const STRAYS: &str = "@ : / ? & = % %40 %ff , . [ ] é +srv 99999";

    #[test]
    fn a_damaged_uri_is_refused_without_its_password_or_prints_as_it_parses() -> Result<()> {
        let (mut random, mut parsed) = (StdRng::seed_from_u64(1), 0);
        let strays: Vec<_> = STRAYS.split(' ').chain([""; 4]).collect();
        for _ in 0..20_000 {
            let mut parts: Vec<_> = PARTS.split(' ').collect();
            for stray in strays.choose_multiple(&mut random, 2) {
                let at = random.random_range(0..parts.len());
                parts.splice(at..at + random.random_range(0..2), [*stray]);
            }
            match Uri::parse(&parts.concat(), "uri") {
                Ok(uri) => {
                    let printed = uri.for_driver();
                    assert_eq!(Uri::parse(&printed, "uri")?.for_driver(), printed);
                    parsed += 1;
                }
                Err(error) => assert!(!error.to_string().contains("secret"), "{error}"),
            }
        }
        assert!(parsed > 1000, "only {parsed} were parsed");
        Ok(())
    }
}
