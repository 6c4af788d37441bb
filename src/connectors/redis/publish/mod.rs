//! An overwrite's last step, in which the staged rows take the place of the old ones.
//!
//! A transaction is not enough, since it carries on past a RENAME whose key has been evicted. So
//! `script` has the server look for every key inside the transaction, before it changes any. Where
//! scripts are forbidden, and in a cluster, `swap` keeps the old rows and can put them back.

mod script;
mod swap;
mod transaction;

use futures::TryStreamExt;
use redis::{Cmd, cmd};

use super::guard::Guard;
use super::link::{Link, pipeline};
use super::nodes::{Links, Pages};
use super::scan::Key;
use super::schema::Stored;
use super::staging::{Staging, Version};
use super::table::{Table, kept};
use crate::error::{Error, Result};

pub struct Publication<'a> {
    pub links: &'a Links,
    pub staging: &'a Staging,
    pub guard: &'a Guard,
    pub schema: &'a Stored,
    /// How many the tasks wrote.
    pub rows: u64,
    pub ttl: Option<i64>,
}

pub enum Outcome {
    Published,
    /// The table is neither old nor new, so the staged keys hold the only copy of some rows.
    Torn(Error),
}

impl<'a> Publication<'a> {
    /// After an error the table is whole.
    pub async fn run(&self) -> Result<Outcome> {
        self.guard.check_all(self.links).await?;
        Stored::require_free_name(self.links, self.table()).await?;
        self.require_rights().await?;
        if self.links.is_cluster() {
            swap::in_cluster(self).await
        } else if script::is_allowed(self).await? {
            script::publish(self).await
        } else {
            swap::in_transaction(self).await
        }
    }

    fn table(&self) -> &'a Table {
        &self.staging.table
    }

    fn key_for(&self, version: Version, key: &[u8]) -> Key {
        self.staging.key_for(version, key, self.links)
    }

    /// Redis checks a user's rights as it queues a command, so this queues some and hangs up.
    async fn require_rights(&self) -> Result<()> {
        let key = self.table().key_of(b"0");
        let rename = Cmd::rename(self.key_for(Version::New, &key), &key);
        let expire = self.ttl.map(|seconds| Cmd::expire(&key, seconds));
        let commands =
            pipeline([cmd("MULTI"), rename, Cmd::unlink(&key)].into_iter().chain(expire));
        Link::open(self.links.to(&key).await?.endpoint.clone()).await?.run_all(&commands).await
    }

    fn new_rows(&self) -> Pages<'a> {
        self.staging.scan(Version::New, &self.table().rows_pattern(), self.links)
    }

    /// Fails unless each key is free for a row of this table. Says which hold a row now.
    async fn admit(&self, keys: &[Key]) -> Result<Vec<bool>> {
        self.table().require_own(self.links, keys).await?;
        let types = self.links.ask_about::<String>("TYPE", keys).await?;
        let holds_row = |(key, kind): (&Key, String)| match kind.as_str() {
            "hash" => Ok(true),
            "none" => Ok(false),
            _ => Err(Error::DataLoss(format!(
                "A row of the Redis table {} has the key {}, which holds a {kind} and so is none of its old rows. Delete that key, or change the row's id.",
                self.table(),
                String::from_utf8_lossy(key)
            ))),
        };
        keys.iter().zip(types).map(holds_row).collect()
    }

    fn require_count(&self, staged: u64) -> Result<()> {
        match staged == self.rows {
            true => Ok(()),
            false => Err(Error::DataLoss(format!(
                "Redis holds {staged} of the {} new rows of the table {}, so the old ones stay. It may have evicted the rest for lack of memory.",
                self.rows,
                self.table()
            ))),
        }
    }

    /// Fails unless every new row is there, and may be published.
    async fn verify(&self) -> Result<()> {
        let (mut pages, mut staged) = (self.new_rows(), 0);
        while let Some((_, keys)) = pages.try_next().await? {
            staged += self.admit(&keys).await?.len() as u64;
        }
        self.require_count(staged)
    }

    /// Of keys under the table's name, its old rows that no new row replaces.
    async fn obsolete(&self, keys: Vec<Key>) -> Result<Vec<Key>> {
        let staged: Vec<_> = keys.iter().map(|key| self.key_for(Version::New, key)).collect();
        let are_replaced = self.links.ask_about::<bool>("EXISTS", &staged).await?;
        let keys = kept(keys, are_replaced.into_iter().map(|is_replaced| !is_replaced));
        self.table().own_rows(self.links, keys).await
    }

    /// The schema is published by a RENAME too, which a full server does not refuse. Gives its key.
    async fn stage_schema(&self) -> Result<Key> {
        let key = self.table().schema_key().into_bytes();
        self.schema.save(self.links, &self.key_for(Version::New, &key)).await?;
        Ok(key)
    }
}
