//! Which keys are a table's.
//!
//! A row's key is `table:id`, and both parts may hold colons. So `t:2020:1` is a row of `t:2020` if
//! that table has a schema key, and otherwise of `t`: the longest name wins. The server is asked
//! about each batch of keys, since a table may appear at any time.

use std::collections::HashSet;
use std::fmt;

use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::nodes::Links;
use super::scan::Key;
use crate::error::{Error, Result};
use crate::settings::Options;

/// Keys under this prefix describe tables, and are never rows.
pub const RESERVED: &str = "_spark:";
pub const SCHEMA_SUFFIX: &str = ":schema";

#[derive(Clone, Serialize, Deserialize)]
pub struct Table(String);

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Table {
    pub fn given(options: &Options) -> Result<Option<Self>> {
        match options.get("table") {
            Some(_) if options.get("keys.pattern").is_some() => {
                Err(Error::argument("Set either the option table or keys.pattern, not both."))
            }
            Some(name) if format!("{name}:").starts_with(RESERVED) => {
                Err(Error::argument(format!(
                    "The option table cannot be {name}, since keys under {RESERVED} describe tables."
                )))
            }
            name => Ok(name.map(|name| Self(name.to_owned()))),
        }
    }

    pub fn key_of(&self, id: &[u8]) -> Key {
        [self.0.as_bytes(), b":", id].concat()
    }

    /// Where the id starts in a row's key.
    pub fn id_start(&self) -> usize {
        self.0.len() + 1
    }

    /// Matches the table's rows, and those of any inner table.
    pub fn rows_pattern(&self) -> String {
        let escape = |c: char| "\\*?[]".contains(c).then_some('\\').into_iter().chain([c]);
        self.0.chars().flat_map(escape).chain(":*".chars()).collect()
    }

    pub fn schema_key(&self) -> String {
        format!("{RESERVED}{self}{SCHEMA_SUFFIX}")
    }

    /// It holds the id of the latest overwrite to begin, which alone may commit.
    pub fn claim_key(&self) -> String {
        format!("{RESERVED}{self}:writer")
    }

    /// It exists while a cluster may hold a mix of old and new rows.
    pub fn replacing_key(&self) -> String {
        format!("{RESERVED}{self}:replacing")
    }

    /// For `a:b:c`, these are `a` and `a:b`, whether or not they exist.
    pub fn outer_tables(&self) -> Vec<Self> {
        self.0.match_indices(':').map(|(end, _)| Self(self.0[..end].to_owned())).collect()
    }

    /// The names of the inner tables that a key would belong to, if they existed.
    fn inner_names<'a>(&self, key: &'a [u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        (self.id_start()..key.len()).filter(|end| key[*end] == b':').map(|end| &key[..end])
    }

    /// For each key under this table's name, the inner table that it belongs to, if any. The server
    /// is not asked unless an id holds a colon.
    async fn inner_owners(&self, links: &Links, keys: &[Key]) -> Result<Vec<Option<String>>> {
        let names: HashSet<&[u8]> = keys.iter().flat_map(|key| self.inner_names(key)).collect();
        let names: Vec<&[u8]> = names.into_iter().collect();
        let schema_keys: Vec<Key> = names
            .iter()
            .map(|name| [RESERVED.as_bytes(), *name, SCHEMA_SUFFIX.as_bytes()].concat())
            .collect();
        let exist = links.ask_about::<bool>("EXISTS", &schema_keys).await?;
        let tables: HashSet<&[u8]> =
            names.into_iter().zip(exist).filter_map(|(name, is)| is.then_some(name)).collect();
        let owner = |key: &Key| {
            let name = self.inner_names(key).filter(|name| tables.contains(name)).last()?;
            Some(String::from_utf8_lossy(name).into_owned())
        };
        Ok(keys.iter().map(owner).collect())
    }

    /// Leaves out the keys of inner tables.
    pub async fn own_keys(&self, links: &Links, keys: Vec<Key>) -> Result<Vec<Key>> {
        let owners = self.inner_owners(links, &keys).await?;
        Ok(kept(keys, owners.iter().map(Option::is_none)))
    }

    /// Leaves out also the keys that are no hashes, and so no rows.
    pub async fn own_rows(&self, links: &Links, keys: Vec<Key>) -> Result<Vec<Key>> {
        let keys = self.own_keys(links, keys).await?;
        let types = links.ask_about::<String>("TYPE", &keys).await?;
        Ok(kept(keys, types.iter().map(|name| name == "hash")))
    }

    /// Fails if a row with one of these keys would land in an inner table.
    pub async fn require_own(&self, links: &Links, keys: &[Key]) -> Result<()> {
        let owners = self.inner_owners(links, keys).await?;
        match keys.iter().zip(owners).find_map(|(key, owner)| Some((key, owner?))) {
            None => Ok(()),
            Some((key, inner)) => Err(Error::DataLoss(format!(
                "A row of the Redis table {self} has the key {}, which belongs to the table {inner}. Change the row's id or a table's name. If {inner} is no longer used, delete its rows and the key {RESERVED}{inner}{SCHEMA_SUFFIX}.",
                String::from_utf8_lossy(key)
            ))),
        }
    }

    /// The key of some row. A string counts if `has_strings`, as under spark-redis's `model=binary`.
    pub async fn any_row(&self, links: &Links, has_strings: bool) -> Result<Option<Key>> {
        let mut pages = links.scan(self.rows_pattern());
        while let Some((_, keys)) = pages.try_next().await? {
            let mut rows = match has_strings {
                true => self.own_keys(links, keys).await?,
                false => self.own_rows(links, keys).await?,
            };
            if let Some(key) = rows.pop() {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }
}

/// The keys whose verdict is true.
pub fn kept(keys: Vec<Key>, verdicts: impl IntoIterator<Item = bool>) -> Vec<Key> {
    keys.into_iter().zip(verdicts).filter_map(|(key, stays)| stays.then_some(key)).collect()
}
