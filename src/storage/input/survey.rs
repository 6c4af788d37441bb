//! One look at what a path matches. Where it meets many folders, it tries to list them as one.

use super::glob::fixed_start;
use super::{Entry, Store};
use crate::error::Result;

/// Fewer are asked about together, in one round trip.
const MANY_FOLDERS: usize = 16;

pub struct Survey<'a> {
    store: &'a dyn Store,
    /// All matches lie under this folder.
    top: &'a str,
    has_tried: bool,
    listed: Option<Box<dyn Store>>,
}

impl<'a> Survey<'a> {
    pub fn new(store: &'a dyn Store, path: &'a str) -> Self {
        Self { store, top: fixed_start(path), has_tried: false, listed: None }
    }

    pub fn store(&self) -> &dyn Store {
        match &self.listed {
            Some(listed) => &**listed,
            None => self.store,
        }
    }

    /// Call this before asking about each folder among the entries.
    pub fn prepare_for(&mut self, entries: &[Entry]) -> Result<()> {
        let folders = Vec::from_iter(entries.iter().filter(|entry| entry.is_folder));
        if !self.has_tried && folders.len() >= MANY_FOLDERS {
            self.has_tried = true;
            self.listed = self.store.listed(self.top, &folders)?;
        }
        Ok(())
    }
}
