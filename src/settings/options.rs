//! The options of a reader or a writer.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The options of one read or write. Keys ignore case, and a later pair wins.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Options(BTreeMap<String, String>);

impl Options {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(&key.to_lowercase()).map(String::as_str)
    }

    /// The value, trimmed, unless it is blank.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key).map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn flag(&self, key: &str, default: bool) -> Result<bool> {
        Ok(self.parsed(key, "true or false")?.unwrap_or(default))
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Result<Option<T>> {
        self.parsed(key, "a whole number")
    }

    fn parsed<T: FromStr>(&self, key: &str, expected: &str) -> Result<Option<T>> {
        let parse = |value: &str| {
            let invalid =
                |_| Error::argument(format!("The option {key} must be {expected}, not '{value}'."));
            value.trim().to_lowercase().parse().map_err(invalid)
        };
        self.get(key).map(parse).transpose()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The pairs whose key starts with `prefix`, without it.
    pub fn under<'a>(&'a self, prefix: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let prefix = prefix.to_lowercase();
        self.iter().filter_map(move |(key, value)| Some((key.strip_prefix(&prefix)?, value)))
    }
}

impl<K: AsRef<str>, V: Into<String>> FromIterator<(K, V)> for Options {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut options = BTreeMap::new();
        for (key, value) in pairs {
            options.insert(key.as_ref().to_lowercase(), value.into());
        }
        Self(options)
    }
}

/// Values may be secrets, so only the keys are shown.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
