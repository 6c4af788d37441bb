//! The catalog's records, in memory or as one file each.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::settings::Options;
use crate::storage::Directory;

const VERSION: u64 = 1;
const SUFFIX: &str = ".json";

pub enum Entries {
    Memory(Mutex<BTreeMap<String, Value>>),
    Folder(String),
}

impl Entries {
    pub fn new(folder: Option<String>) -> Self {
        folder.map_or_else(|| Self::Memory(Mutex::default()), Self::Folder)
    }

    /// In order.
    pub async fn keys(&self, hadoop: &Options) -> Result<Vec<String>> {
        let mut keys: Vec<_> = match self {
            Self::Memory(entries) => entries.lock().keys().cloned().collect(),
            Self::Folder(path) => {
                let files = Directory::open(path, hadoop).await?.list().await?;
                files
                    .iter()
                    .filter_map(|name| name.strip_suffix(SUFFIX))
                    .map(str::to_owned)
                    .collect()
            }
        };
        keys.sort();
        Ok(keys)
    }

    pub async fn get<T: DeserializeOwned>(&self, key: &str, hadoop: &Options) -> Result<Option<T>> {
        let unreadable = |why: &dyn std::fmt::Display| {
            Error::External(format!("Cannot read the catalog's entry for {key}: {why}."))
        };
        let found = match self {
            Self::Memory(entries) => entries.lock().get(key).cloned(),
            Self::Folder(path) => {
                let content =
                    Directory::open(path, hadoop).await?.read(&format!("{key}{SUFFIX}")).await?;
                content
                    .map(|content| serde_json::from_slice::<Value>(&content))
                    .transpose()
                    .map_err(|error| unreadable(&error))?
            }
        };
        match found {
            None => Ok(None),
            Some(record) if record["version"] != VERSION => Err(unreadable(&format!(
                "it has version {}, which needs a newer firesteel",
                record["version"]
            ))),
            Some(record) => {
                T::deserialize(&record["entry"]).map(Some).map_err(|error| unreadable(&error))
            }
        }
    }

    pub async fn put(&self, key: &str, entry: &impl Serialize, hadoop: &Options) -> Result<()> {
        let record = json!({"version": VERSION, "entry": entry});
        match self {
            Self::Memory(entries) => drop(entries.lock().insert(key.to_owned(), record)),
            Self::Folder(path) => {
                Directory::open(path, hadoop)
                    .await?
                    .write(&format!("{key}{SUFFIX}"), record.to_string().into())
                    .await?
            }
        }
        Ok(())
    }

    pub async fn remove(&self, key: &str, hadoop: &Options) -> Result<()> {
        match self {
            Self::Memory(entries) => drop(entries.lock().remove(key)),
            Self::Folder(path) => {
                Directory::open(path, hadoop).await?.delete(format!("{key}{SUFFIX}")).await?
            }
        }
        Ok(())
    }
}
