//! The keys of one server that match a pattern, each once, although SCAN may repeat any.

use std::collections::HashSet;

use redis::cmd;
use twox_hash::XxHash64;

use super::link::Link;
use crate::error::Result;

pub type Key = Vec<u8>;

/// Remembers 16 bytes for each key, however long that is.
#[derive(Default)]
pub struct KeySet(HashSet<(u64, u64), foldhash::fast::RandomState>);

impl KeySet {
    fn fingerprint(key: &[u8]) -> (u64, u64) {
        (XxHash64::oneshot(0, key), XxHash64::oneshot(1, key))
    }

    /// Returns whether the key is new.
    pub fn insert(&mut self, key: &[u8]) -> bool {
        self.0.insert(Self::fingerprint(key))
    }

    pub fn contains(&self, key: &[u8]) -> bool {
        self.0.contains(&Self::fingerprint(key))
    }
}

pub struct Scan<'a> {
    link: &'a Link,
    pattern: String,
    cursor: Option<u64>,
    part: u64,
    parts: u64,
    seen: KeySet,
}

impl<'a> Scan<'a> {
    pub fn new(link: &'a Link, pattern: String) -> Self {
        Self { link, pattern, cursor: Some(0), part: 0, parts: 1, seen: KeySet::default() }
    }

    /// Keeps one of `parts` equal shares, and so remembers only that.
    pub fn share(self, part: u64, parts: u64) -> Self {
        Self { part, parts, ..self }
    }

    pub fn bytes(&self) -> usize {
        self.seen.0.capacity() * size_of::<(u64, u64)>()
    }

    /// At least `least` keys, until the end.
    pub async fn next(&mut self, least: usize) -> Result<Option<Vec<Key>>> {
        let mut page = Vec::new();
        while let Some(cursor) = self.cursor.filter(|_| page.len() < least) {
            let (mut scan, count) = (cmd("SCAN"), self.link.endpoint.scan_count);
            scan.arg(cursor).arg("MATCH").arg(&self.pattern).arg("COUNT").arg(count);
            let (cursor, keys): (u64, Vec<Key>) = self.link.ask(&scan).await?;
            self.cursor = (cursor != 0).then_some(cursor);
            page.extend(keys.into_iter().filter(|key| {
                XxHash64::oneshot(0, key) % self.parts == self.part && self.seen.insert(key)
            }));
        }
        Ok((!page.is_empty()).then_some(page))
    }
}
