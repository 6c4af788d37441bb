//! An overwrite's rows wait under other keys until all are there, and are then renamed.
//!
//! One server renames them in a transaction. A cluster has none that spans its slots.

use std::collections::HashMap;
use std::sync::LazyLock;

use redis::cluster_routing::Slot;
use redis::{Cmd, Pipeline, Value, cmd};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use super::link::Link;
use super::nodes::{Links, SLOTS};
use super::options::{RESERVED, Table};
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

#[derive(Clone, Serialize, Deserialize)]
pub struct Staging {
    table: Table,
    /// Stands for the table in keys, whatever characters its name has.
    table_hash: String,
    id: String,
}

/// What a commit needs besides the rows.
pub struct Commit {
    pub rows: u64,
    pub ttl: Option<i64>,
    pub save_schema: Cmd,
}

impl Staging {
    pub fn new(table: &Table) -> Self {
        let table_hash = format!("{:016x}", XxHash64::oneshot(0, table.0.as_bytes()));
        Self { table: table.clone(), table_hash, id: format!("{:08x}", rand::random::<u32>()) }
    }

    fn prefix(&self, tag: &str, id: &str) -> String {
        [RESERVED, "{", tag, "}:", &self.table_hash, ":", id, ":"].concat()
    }

    pub fn key_for(&self, key: &[u8], links: &Links) -> Vec<u8> {
        let tag = links.is_cluster().then(|| TAGS.get(&Slot::for_key(key))).flatten();
        [self.prefix(tag.map_or("staged", String::as_str), &self.id).as_bytes(), key].concat()
    }

    pub fn pattern(&self) -> String {
        self.prefix(ANY_TAG, &self.id) + "*"
    }

    /// It holds the id of the latest overwrite to begin, which alone may commit.
    fn claim_key(&self) -> String {
        format!("{RESERVED}{}:writer", self.table.0)
    }

    async fn has_claim(&self, links: &Links) -> Result<bool> {
        let key = self.claim_key();
        Ok(links
            .to(&key)
            .ask::<Option<Vec<u8>>>(&Cmd::get(&key))
            .await?
            .is_some_and(|id| id == self.id.as_bytes()))
    }

    /// Takes the table over from any earlier overwrite, and deletes what that has staged.
    pub async fn begin(&self, links: &Links) -> Result<()> {
        let key = self.claim_key();
        links.to(&key).ask::<()>(&Cmd::set(&key, &self.id)).await?;
        delete(links, &(self.prefix(ANY_TAG, "????????") + "*")).await.map(drop)
    }

    pub async fn discard(&self, links: &Links) -> Result<()> {
        // This also fails a transaction that is still on its way.
        if self.has_claim(links).await? {
            let key = self.claim_key();
            links.to(&key).ask::<()>(&Cmd::del(&key)).await?;
        }
        // A stopped task's last pipeline may arrive during a pass.
        while delete(links, &self.pattern()).await? {}
        Ok(())
    }

    fn superseded(&self) -> Error {
        Error::External(format!(
            "Another job began to overwrite the Redis table {}, so this write was abandoned.",
            self.table.0
        ))
    }

    fn check_count(&self, staged: u64, commit: &Commit) -> Result<()> {
        match staged == commit.rows {
            true => Ok(()),
            false => Err(Error::DataLoss(format!(
                "Redis holds {staged} of the {} new rows of the table {}, so the old ones stay. It may have evicted the rest for lack of memory.",
                commit.rows, self.table.0
            ))),
        }
    }

    /// Fails unless this write still has the table, and every row.
    pub async fn verify(&self, links: &Links, commit: &Commit) -> Result<()> {
        if !self.has_claim(links).await? {
            return Err(self.superseded());
        }
        let mut staged = 0;
        for link in &links.all {
            let mut scan = link.scan(self.pattern());
            while let Some(keys) = scan.next().await? {
                staged += keys.len() as u64;
            }
        }
        self.check_count(staged, commit)
    }

    /// Replaces the rows on a server that is no cluster. `transaction` is a second link to it.
    pub async fn publish_atomically(
        &self,
        links: &Links,
        mut transaction: Link,
        commit: Commit,
    ) -> Result<()> {
        transaction.ask::<()>(cmd("WATCH").arg(self.claim_key())).await?;
        if !self.has_claim(links).await? {
            return Err(self.superseded());
        }
        transaction.ask::<()>(&cmd("MULTI")).await?;
        let staged = self.replace_rows(links, &links.all[0], &transaction, commit.ttl).await?;
        self.check_count(staged, &commit)?;
        transaction.ask::<()>(&commit.save_schema).await?;
        transaction.ask::<()>(&Cmd::del(self.claim_key())).await?;
        transaction.wait_without_limit();
        match transaction.ask::<Value>(&cmd("EXEC")).await?.extract_error() {
            Ok(Value::Nil) => Err(self.superseded()),
            Ok(_) => Ok(()),
            Err(error) => Err(Error::External(format!(
                "Redis replaced only part of the table {}: {error}",
                self.table.0
            ))),
        }
    }

    /// Replaces the rows in a cluster.
    pub async fn publish_by_key(&self, links: &Links, commit: Commit) -> Result<()> {
        for link in &links.all {
            self.replace_rows(links, link, link, commit.ttl).await?;
        }
        links.to(&self.table.schema_key()).ask::<()>(&commit.save_schema).await?;
        self.discard(links).await
    }

    /// Sends `output` the commands that replace one node's rows, and counts the new ones. A key
    /// that has both an old and a new row is never missing.
    async fn replace_rows(
        &self,
        links: &Links,
        node: &Link,
        output: &Link,
        ttl: Option<i64>,
    ) -> Result<u64> {
        let mut old = node.scan(self.table.rows_pattern());
        while let Some(keys) = old.next().await? {
            let has_successor =
                pipeline(keys.iter().map(|key| Cmd::exists(self.key_for(key, links))));
            let fates = keys.iter().zip(node.ask_all::<bool>(&has_successor).await?);
            let deletions =
                pipeline(fates.filter(|(_, stays)| !stays).map(|(key, _)| Cmd::unlink(key)));
            output.run_all(&deletions).await?;
        }
        drop(old);
        let (mut new, prefix_length, mut rows) =
            (node.scan(self.pattern()), self.prefix(ANY_TAG, &self.id).len(), 0);
        while let Some(keys) = new.next().await? {
            let renames = pipeline(keys.iter().flat_map(|staged| {
                let key = &staged[prefix_length..];
                [Cmd::rename(staged, key)]
                    .into_iter()
                    .chain(ttl.map(|seconds| Cmd::expire(key, seconds)))
            }));
            output.run_all(&renames).await?;
            rows += keys.len() as u64;
        }
        Ok(rows)
    }
}

fn pipeline(commands: impl Iterator<Item = Cmd>) -> Pipeline {
    let mut pipeline = Pipeline::new();
    commands.for_each(|command| _ = pipeline.add_command(command));
    pipeline
}

/// Returns whether any key matched.
async fn delete(links: &Links, pattern: &str) -> Result<bool> {
    let mut found = false;
    for link in &links.all {
        let mut scan = link.scan(pattern.to_owned());
        while let Some(keys) = scan.next().await? {
            link.run_all(&pipeline(keys.iter().map(Cmd::unlink))).await?;
            found = true;
        }
    }
    Ok(found)
}
