//! The footers that were read lately. A query asks for one to estimate, and again in each split.

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::footer::Footer;
use crate::storage::FileVersion;

const GENERATION_BYTES: usize = 12 << 20;
/// What the schemas of a footer take for each leaf, which the library does not count.
const LEAF_BYTES: usize = 512;

static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

/// When the newer generation is full, the older is dropped. A footer in use moves to the newer.
#[derive(Default)]
struct Cache {
    newer: HashMap<FileVersion, Arc<Footer>>,
    older: HashMap<FileVersion, Arc<Footer>>,
    newer_bytes: usize,
}

pub fn find(version: &FileVersion) -> Option<Arc<Footer>> {
    let mut cache = CACHE.lock();
    if let Some(footer) = cache.newer.get(version) {
        return Some(footer.clone());
    }
    let (version, footer) = cache.older.remove_entry(version)?;
    drop(cache);
    keep(version, &footer);
    Some(footer)
}

pub fn keep(version: FileVersion, footer: &Arc<Footer>) {
    let bytes = footer.arrow.metadata().memory_size() + LEAF_BYTES * footer.stored.num_columns();
    if bytes > GENERATION_BYTES {
        return;
    }
    let mut cache = CACHE.lock();
    if cache.newer_bytes + bytes > GENERATION_BYTES {
        *cache = Cache { older: std::mem::take(&mut cache.newer), ..Cache::default() };
    }
    if cache.newer.insert(version, footer.clone()).is_none() {
        cache.newer_bytes += bytes;
    }
}
