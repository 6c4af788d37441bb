//! The parts of a JDBC URL. No error here repeats any of them but the scheme.

use percent_encoding::percent_decode_str;

use crate::error::{Error, Result};

pub struct Url {
    /// A host or a port may be left out.
    pub hosts: Vec<(Option<String>, Option<u16>)>,
    pub database: Option<String>,
    /// In their order, starting with a user and a password from before the hosts.
    pub parameters: Vec<(String, String)>,
}

fn is_name(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || "+-".contains(c))
}

/// The name after `jdbc:`, and what follows its colon.
pub fn split_scheme(url: &str) -> Result<(&str, &str)> {
    let parts = url.strip_prefix("jdbc:").and_then(|rest| rest.split_once(':'));
    parts.filter(|(scheme, _)| is_name(scheme)).ok_or_else(|| {
        Error::argument(
            "The option url must start with jdbc:mysql://, jdbc:mariadb:// or jdbc:postgresql://.",
        )
    })
}

/// Refuses anything between the scheme and `//`, such as `loadbalance:`.
pub fn require_hosts(scheme: &str, rest: &str) -> Result<()> {
    match rest.split_once("://") {
        _ if rest.starts_with("//") => Ok(()),
        Some((mode, _)) if is_name(mode) => {
            Err(Error::unsupported(format!("jdbc:{scheme}:{mode} URLs")))
        }
        _ => Err(Error::argument(format!("The option url needs // after jdbc:{scheme}:."))),
    }
}

impl Url {
    /// From what follows the scheme.
    pub fn parse(rest: &str) -> Result<Self> {
        let (location, parameters) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, database) = match location.strip_prefix("//") {
            Some(location) => location.split_once('/').unwrap_or((location, "")),
            None => ("", location),
        };
        let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let login = ["user", "password"].into_iter().zip(login.splitn(2, ':'));
        let parameters = parameters.split('&').filter(|pair| !pair.is_empty());
        // The drivers take a name alone, such as `ssl`, for a flag that is on.
        let parameters = parameters.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        let pairs = login.filter(|(_, value)| !value.is_empty()).chain(parameters);
        let pairs: Vec<(&str, &str)> = pairs.collect();
        // An error would repeat the value that such a password has become a part of.
        let may_hold_it = |key: &str| {
            ["password", "options", "sessionvariables"]
                .iter()
                .any(|it| key.to_lowercase().contains(it))
        };
        let others = pairs.iter().filter(|(key, _)| !may_hold_it(key));
        let mut others = others.map(|(_, value)| *value).chain([database]);
        if others.any(|value| value.to_lowercase().contains("password=")) {
            return Err(Error::argument(
                "In the option url, the parameters follow a ? and have a & between them.",
            ));
        }
        Ok(Self {
            hosts: hosts.split(',').map(address).collect::<Result<_>>()?,
            database: Some(decoded("", database)).filter(|name| !name.is_empty()),
            parameters: pairs.iter().map(|&(key, it)| (key.to_owned(), decoded(key, it))).collect(),
        })
    }
}

/// A plus is a space, as for the drivers, except in a time zone, where it can only be a sign.
fn decoded(key: &str, text: &str) -> String {
    let plus = if key.to_lowercase().ends_with("timezone") { "+" } else { " " };
    percent_decode_str(&text.replace('+', plus)).decode_utf8_lossy().into_owned()
}

fn address(text: &str) -> Result<(Option<String>, Option<u16>)> {
    let invalid = || Error::argument("The option url must give each server as host or host:port.");
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with(']') => {
            (host, Some(port.parse::<u16>().map_err(|_| invalid())?))
        }
        _ => (text, None),
    };
    let host = host.trim_matches(['[', ']']);
    match host.chars().all(|c| c.is_alphanumeric() || ".-_:".contains(c)) {
        true => Ok((Some(host.to_owned()).filter(|host| !host.is_empty()), port)),
        false => Err(invalid()),
    }
}
