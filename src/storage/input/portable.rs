//! Input files as plain data, for a task in another process.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Entry, InputFile, Store};
use crate::error::{Error, Result};
use crate::storage::address::StoreAddress;

/// Each store's settings are held once, however many of the files lie in it.
#[derive(Clone, Serialize, Deserialize)]
pub struct PortableFiles {
    stores: Vec<StoreAddress>,
    /// With the index of their store.
    files: Vec<(usize, Entry)>,
}

impl PortableFiles {
    pub fn new<'a>(files: impl IntoIterator<Item = &'a InputFile>) -> Self {
        let mut stores: Vec<&Arc<dyn Store>> = Vec::new();
        let number = |file: &'a InputFile| {
            let known = stores.iter().position(|store| Arc::ptr_eq(store, &file.store));
            let index = known.unwrap_or_else(|| {
                stores.push(&file.store);
                stores.len() - 1
            });
            (index, file.entry.clone())
        };
        let files = files.into_iter().map(number).collect();
        Self { stores: stores.iter().map(|store| store.address()).collect(), files }
    }

    /// The files, in their order. No request is made until one is read.
    pub async fn open(&self) -> Result<Vec<InputFile>> {
        let stores = self.stores.iter().map(StoreAddress::open).collect::<Result<Vec<_>>>()?;
        let rebuild = |(index, entry): &(usize, Entry)| {
            let store = stores.get(*index).ok_or_else(|| Error::internal("a file has no store"))?;
            Ok(InputFile { store: store.clone(), entry: entry.clone() })
        };
        self.files.iter().map(rebuild).collect()
    }
}
