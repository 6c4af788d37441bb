//! The records of our own catalog, in memory or as one file each.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::settings::Options;
use crate::storage::Directory;

/// A record has the lowest version that says all of it, so that older releases open what they can.
#[derive(Clone, Copy)]
pub enum Version {
    First = 1,
    /// Adds listed partitions, buckets, defaults for older files, and views' schema modes.
    Second = 2,
}

#[derive(Clone)]
pub enum Entries {
    Memory(Arc<Mutex<BTreeMap<String, Value>>>),
    Folder(String),
}

impl Entries {
    pub fn new(folder: Option<String>) -> Self {
        folder.map_or_else(|| Self::Memory(Arc::default()), Self::Folder)
    }

    /// The names of the records that start with `folder`, which is empty or ends in a slash.
    pub async fn names(&self, folder: &str, hadoop: &Options) -> Result<Vec<String>> {
        Ok(match self {
            Self::Memory(entries) => {
                entries.lock().keys().filter(|name| name.starts_with(folder)).cloned().collect()
            }
            Self::Folder(path) => {
                let path = format!("{path}/{folder}");
                let files =
                    Directory::open(path.trim_end_matches('/'), hadoop).await?.list().await?;
                files.iter().map(|name| format!("{folder}{name}")).collect()
            }
        })
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        name: &str,
        hadoop: &Options,
    ) -> Result<Option<T>> {
        let unreadable = |why: &dyn std::fmt::Display| {
            Error::External(format!("Cannot read the catalog's entry {name}: {why}."))
        };
        let found = match self {
            Self::Memory(entries) => entries.lock().get(name).cloned(),
            Self::Folder(path) => {
                let content = Directory::open(path, hadoop).await?.read(name).await?;
                content
                    .map(|content| serde_json::from_slice::<Value>(&content))
                    .transpose()
                    .map_err(|error| unreadable(&error))?
            }
        };
        let Some(record) = found else { return Ok(None) };
        let known = Version::First as u64..=Version::Second as u64;
        if !record["version"].as_u64().is_some_and(|version| known.contains(&version)) {
            let why =
                format!("it has version {}, which needs a newer firesteel", record["version"]);
            return Err(unreadable(&why));
        }
        T::deserialize(&record["entry"]).map(Some).map_err(|error| unreadable(&error))
    }

    pub async fn put(
        &self,
        name: &str,
        version: Version,
        entry: &impl Serialize,
        hadoop: &Options,
    ) -> Result<()> {
        let record = json!({"version": version as u64, "entry": entry});
        match self {
            Self::Memory(entries) => drop(entries.lock().insert(name.to_owned(), record)),
            Self::Folder(path) => {
                Directory::open(path, hadoop).await?.write(name, record.to_string().into()).await?
            }
        }
        Ok(())
    }

    pub async fn remove(&self, name: &str, hadoop: &Options) -> Result<()> {
        match self {
            Self::Memory(entries) => drop(entries.lock().remove(name)),
            Self::Folder(path) => {
                Directory::open(path, hadoop).await?.delete(name.to_owned()).await?
            }
        }
        Ok(())
    }
}
