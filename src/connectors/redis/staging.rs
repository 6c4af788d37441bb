//! The keys under which an overwrite keeps rows out of sight, and its claim on the table.

use std::collections::HashMap;
use std::sync::LazyLock;

use futures::{StreamExt, TryStreamExt};
use redis::Cmd;
use redis::cluster_routing::Slot;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use super::link::pipeline;
use super::nodes::{Links, Pages, SLOTS};
use super::scan::Key;
use super::table::{RESERVED, Table};
use crate::error::{Error, Result};

/// For each slot, a hash tag that falls into it. A key can be renamed only within its slot.
static TAGS: LazyLock<HashMap<Slot, String>> = LazyLock::new(|| {
    let (mut tags, mut candidates) = (HashMap::new(), (0..).map(|number| format!("{number:06}")));
    while tags.len() < SLOTS
        && let Some(tag) = candidates.next()
    {
        tags.entry(Slot::for_key(&tag)).or_insert(tag);
    }
    tags
});
const ANY_TAG: &str = "??????";
const ANY_ID: &str = "???????";

#[derive(Clone, Copy)]
pub enum Version {
    /// The rows that wait to be published.
    New,
    /// The rows that they have replaced, kept until the last step can no longer fail.
    Old,
}

impl Version {
    fn letter(self) -> &'static str {
        match self {
            Self::New => "n",
            Self::Old => "o",
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Staging {
    pub table: Table,
    pub id: String,
    /// Stands for the table in keys, whatever characters its name has.
    table_hash: String,
}

impl Staging {
    pub fn new(table: &Table) -> Self {
        Self {
            table: table.clone(),
            id: format!("{:07x}", rand::random::<u32>() >> 4),
            table_hash: format!("{:016x}", XxHash64::oneshot(0, table.to_string().as_bytes())),
        }
    }

    fn prefix(&self, tag: &str, id: &str, version: &str) -> String {
        [RESERVED, "{", tag, "}:", &self.table_hash, ":", id, version, ":"].concat()
    }

    /// Where a version of a key is kept. On one server, that is a fixed prefix and then the key.
    pub fn key_for(&self, version: Version, key: &[u8], links: &Links) -> Key {
        let tag = links.is_cluster().then(|| TAGS.get(&Slot::for_key(key))).flatten();
        let prefix = self.prefix(tag.map_or("staged", String::as_str), &self.id, version.letter());
        [prefix.as_bytes(), key].concat()
    }

    /// Matches where a version is kept of the keys that match `pattern`.
    pub fn pattern(&self, version: Version, pattern: &str) -> String {
        self.prefix(ANY_TAG, &self.id, version.letter()) + pattern
    }

    /// The keys that match `pattern` and have this version, by their own names.
    pub fn scan<'a>(&self, version: Version, pattern: &str, links: &'a Links) -> Pages<'a> {
        let (prefix_length, mut pages) =
            (self.pattern(version, "").len(), links.scan(self.pattern(version, pattern)));
        let pages = async_stream::try_stream! {
            while let Some((link, keys)) = pages.try_next().await? {
                let keys: Vec<Key> = keys.iter().map(|key| key[prefix_length..].to_vec()).collect();
                yield (link, keys);
            }
        };
        pages.boxed()
    }

    /// Takes the table over from any earlier overwrite, and deletes what that has staged.
    pub async fn begin(&self, links: &Links) -> Result<()> {
        self.claim(links).await?;
        self.delete_staged(links, ANY_ID).await.map(drop)
    }

    pub async fn claim(&self, links: &Links) -> Result<()> {
        let key = self.table.claim_key();
        links.to(key.as_bytes()).await?.ask(&Cmd::set(&key, &self.id)).await
    }

    pub async fn has_claim(&self, links: &Links) -> Result<bool> {
        Ok(links.get(&self.table.claim_key()).await?.is_some_and(|id| id == self.id.as_bytes()))
    }

    pub async fn require_claim(&self, links: &Links) -> Result<()> {
        if self.has_claim(links).await? { Ok(()) } else { Err(self.superseded()) }
    }

    pub fn superseded(&self) -> Error {
        Error::External(format!(
            "Another job began to overwrite the Redis table {}, or the key {} was lost, so this write was abandoned.",
            self.table,
            self.table.claim_key()
        ))
    }

    pub async fn discard(&self, links: &Links) -> Result<()> {
        // This also fails a transaction that is still on its way.
        if self.has_claim(links).await? {
            links.delete(&self.table.claim_key()).await?;
        }
        // A stopped task's last pipeline may arrive during a pass.
        while self.delete_staged(links, &self.id).await? {}
        Ok(())
    }

    /// Returns whether there was any key.
    async fn delete_staged(&self, links: &Links, id: &str) -> Result<bool> {
        let (mut pages, mut found) = (links.scan(self.prefix(ANY_TAG, id, "?") + "*"), false);
        while let Some((link, keys)) = pages.try_next().await? {
            let deletions = pipeline(keys.iter().map(Cmd::unlink));
            link.run_all(&deletions).await?;
            found = true;
        }
        Ok(found)
    }
}
