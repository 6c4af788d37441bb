//! Connection strings as the Java driver takes them. No error here repeats any part of one.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::settings::{Known, Settings, Treatment};

/// Writes name their concern themselves, and the driver would refuse `w=0` even for a read.
const WRITE_CONCERN: [&str; 3] = ["w", "journal", "wtimeoutms"];

/// Older names, each of which yields to the newer one beside it.
const ALIASES: [(&str, &str); 2] = [("j", "journal"), ("wtimeout", "wtimeoutms")];

const FLAGS: [&str; 9] = [
    "directconnection",
    "journal",
    "loadbalanced",
    "retryreads",
    "retrywrites",
    "ssl",
    "tls",
    "tlsallowinvalidcertificates",
    "tlsinsecure",
];

/// To the Java driver these all mean that the host's name is not checked, while the authority is.
const HOST_NAME_WAIVERS: [&str; 3] =
    ["tlsAllowInvalidHostnames", "sslInvalidHostNameAllowed", "tlsInsecure"];

/// Properties of the JVM that the Java driver obeys, each with the parameter that stands for it.
const TLS_PROPERTIES: [(&str, &str); 2] = [
    ("javax.net.ssl.trustStore", "tlsCAFile"),
    ("javax.net.ssl.keyStore", "tlsCertificateKeyFile"),
];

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
    /// The parameter that asks not to check the host's name, which the Rust driver cannot do.
    pub waives_host_name: Option<String>,
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// As Java reads a boolean.
fn flag(value: &str) -> Option<bool> {
    match decode(value).trim().to_lowercase().as_str() {
        "true" | "yes" | "1" => Some(true),
        "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

fn is_secret(name: &str) -> bool {
    Known::MongoUri.treatment(name) == Some(Treatment::Secret)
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
        Known::MongoUri.check(pairs.clone())?;
        let (database, collection) = path
            .split_once('.')
            .map_or((path, None), |(database, name)| (database, Some(decode(name))));
        let mut uri = Self {
            scheme: scheme.to_owned(),
            login: login.map(str::to_owned),
            hosts: hosts.to_owned(),
            path_database: database.to_owned(),
            collection: collection.filter(|name| !name.is_empty()),
            options: Vec::new(),
            write_concern: Vec::new(),
            waives_host_name: None,
        };
        pairs.for_each(|(name, value)| uri.add(&name.to_lowercase(), value));
        uri.translate();
        Ok(uri)
    }

    /// Leaves out what has no effect, which the Rust driver would refuse. The last value wins.
    fn add(&mut self, name: &str, value: &str) {
        let treatment = Known::MongoUri.treatment(name);
        if treatment.is_none_or(|treatment| treatment == Treatment::Harmless) {
            return;
        }
        match name {
            "readpreferencetags" => self.options.push((name.to_owned(), value.to_owned())),
            _ => self.set(name, [value.to_owned()]),
        }
    }

    /// Turns the Java driver's parameters into those that mean the same to the Rust driver.
    fn translate(&mut self) {
        for (old, new) in ALIASES {
            if let Some(value) = self.take(old).filter(|_| self.get(new).is_none()) {
                self.set(new, [value]);
            }
        }
        for (name, value) in &mut self.options {
            if let Some(flag) = flag(value).filter(|_| FLAGS.contains(&name.as_str())) {
                *value = flag.to_string();
            }
        }
        if self.get("tlsinsecure") == Some("true") && self.tls_flag().is_none() {
            self.set("tls", ["true".to_owned()]);
        }
        for name in HOST_NAME_WAIVERS {
            if self.take(&name.to_lowercase()).is_some_and(|value| flag(&value) == Some(true)) {
                self.waives_host_name = Some(name.to_owned());
            }
        }
        let reads_secondaries =
            self.take("slaveok").is_some_and(|value| flag(&value) == Some(true));
        if reads_secondaries && self.get("readpreference").is_none() {
            self.set("readpreference", ["secondaryPreferred".to_owned()]);
        }
        for name in WRITE_CONCERN {
            let value = self.take(name);
            self.write_concern.extend(value.map(|value| (name.to_owned(), decode(&value))));
        }
        // Each of these asks for the default, in a way that the Rust driver would misread.
        self.options.retain(|(name, value)| {
            !matches!(
                (name.as_str(), value.as_str()),
                ("maxpoolsize", "0")
                    | ("fsync", _)
                    | ("authmechanism", "MONGODB-CR")
                    | ("tlsallowinvalidcertificates", "false")
            ) && (!value.is_empty() || Known::MongoUri.treatment(name) != Some(Treatment::Refused))
        });
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    fn take(&mut self, name: &str) -> Option<String> {
        let position = self.options.iter().position(|(other, _)| other == name)?;
        Some(self.options.remove(position).1)
    }

    fn tls_flag(&self) -> Option<bool> {
        self.get("tls").or(self.get("ssl")).and_then(flag)
    }

    fn uses_tls(&self) -> bool {
        let has_tls_option = self.options.iter().any(|(name, _)| name.starts_with("tls"));
        self.tls_flag().unwrap_or(has_tls_option || self.scheme == "mongodb+srv")
    }

    /// Refuses the JVM's properties that would have decided whom to trust, or where to connect.
    pub fn check_java_properties(&self, settings: &Settings) -> Result<()> {
        let is_set = |property| settings.java_options_with(property).is_some();
        if is_set("socksProxyHost") {
            return Err(Error::unsupported("-DsocksProxyHost for a connection to MongoDB"));
        }
        for (property, parameter) in TLS_PROPERTIES {
            if self.uses_tls() && is_set(property) && self.get(&parameter.to_lowercase()).is_none()
            {
                return Err(Error::unsupported(format!(
                    "-D{property} for a connection to MongoDB. Export the store as PEM, and name \
                     that file with {parameter} in the URI"
                )));
            }
        }
        Ok(())
    }

    /// Under the level `available`, a shard also gives its copies of documents that have moved
    /// to another. `local` is the same in all else.
    pub fn leave_out_orphans(&mut self) {
        let level = self.take("readconcernlevel").map(|level| level.to_lowercase());
        let level =
            level.map(|level| if level == "available" { "local".to_owned() } else { level });
        self.set("readconcernlevel", level);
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
            .filter(|(name, _)| is_secret(name))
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
