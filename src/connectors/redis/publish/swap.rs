//! The last step as renames that can be undone: each old row is set aside, not deleted, until all
//! the new ones are in place.

use futures::TryStreamExt;
use redis::{Cmd, Pipeline, Value, cmd};

use super::transaction::{Executed, Transaction};
use super::{Outcome, Publication};
use crate::connectors::network::Outage;
use crate::connectors::redis::link::{Link, pipeline};
use crate::connectors::redis::scan::{Key, KeySet};
use crate::connectors::redis::staging::Version;
use crate::connectors::redis::table::kept;
use crate::error::{Error, Result};

/// What happens to one key.
struct Change {
    key: Key,
    has_old: bool,
    has_new: bool,
    ttl: Option<i64>,
}

struct Swap<'a> {
    publication: &'a Publication<'a>,
    /// Without one, each change is a transaction of its own, and runs at once.
    transaction: Option<&'a Transaction<'a>>,
    /// For each command that has not been answered, whether it must succeed.
    are_vital: Vec<bool>,
    /// The keys that held no old row.
    added: KeySet,
}

/// On one server, where other clients wait for all the renames.
pub async fn in_transaction(publication: &Publication<'_>) -> Result<Outcome> {
    let transaction = Transaction::begin(publication).await?;
    publication.verify().await?;
    let mut swap = Swap::new(publication, Some(&transaction));
    swap.change_all().await?;
    let Swap { are_vital, added, .. } = swap;
    let failure = match transaction.execute().await? {
        Executed::Replies(replies) => {
            let eviction = publication.guard.check_all(publication.links).await.err();
            eviction.or_else(|| first_failure(publication, &replies, &are_vital))
        }
        Executed::Unanswered(lost) => Some(lost),
    };
    finish(publication, failure, &added).await
}

/// In a cluster, which has no transaction that spans its slots. A marker keeps firesteel's reads
/// away, and a key that has both an old and a new row is never missing for other clients.
pub async fn in_cluster(publication: &Publication<'_>) -> Result<Outcome> {
    let Publication { links, staging, .. } = publication;
    staging.require_claim(links).await?;
    publication.verify().await?;
    let marker = publication.table().replacing_key();
    // If it is there already, even the old table is a mix.
    let mark = Cmd::set_nx(&marker, &staging.id);
    let was_whole: bool = links.to(marker.as_bytes()).await?.ask(&mark).await?;
    let mut swap = Swap::new(publication, None);
    let failure = swap.change_cluster().await.err();
    let outcome = finish(publication, failure, &swap.added).await;
    if matches!(outcome, Ok(Outcome::Published)) || (outcome.is_err() && was_whole) {
        let unmark = async { links.rediscover().await?.delete(&marker).await };
        if let Err(error) = unmark.await {
            return Ok(Outcome::Torn(error));
        }
    }
    outcome
}

impl<'a> Swap<'a> {
    fn new(publication: &'a Publication<'a>, transaction: Option<&'a Transaction<'a>>) -> Self {
        Self { publication, transaction, are_vital: Vec::new(), added: KeySet::default() }
    }

    /// The schema goes first. That tells a running read, and makes a new table's keys its own.
    async fn change_all(&mut self) -> Result<()> {
        let publication = self.publication;
        let (links, table, ttl) = (publication.links, publication.table(), publication.ttl);
        let key = publication.stage_schema().await?;
        let link = links.to(&key).await?;
        let has_old = link.ask(&Cmd::exists(&key)).await?;
        self.send(link, vec![Change { key, has_old, has_new: true, ttl: None }]).await?;

        let mut old = links.scan(table.rows_pattern());
        while let Some((link, keys)) = old.try_next().await? {
            let remove = |key| Change { key, has_old: true, has_new: false, ttl: None };
            let changes = publication.obsolete(keys).await?.into_iter().map(remove).collect();
            self.send(link, changes).await?;
        }
        let (mut new, mut rows) = (publication.new_rows(), 0);
        while let Some((link, keys)) = new.try_next().await? {
            rows += keys.len() as u64;
            let have_old = publication.admit(&keys).await?;
            let put = |(key, has_old)| Change { key, has_old, has_new: true, ttl };
            let changes = keys.into_iter().zip(have_old).map(put).collect();
            self.send(link, changes).await?;
        }
        publication.require_count(rows)
    }

    /// A scan may have missed old rows if slots moved, and a failover may have lost renames.
    async fn change_cluster(&mut self) -> Result<()> {
        self.change_all().await?;
        let Publication { links, guard, .. } = self.publication;
        links.require_all_unmoved().await?;
        guard.check_all(links).await
    }

    fn add_commands(&mut self, change: &Change, commands: &mut Pipeline) {
        let (key, publication) = (&change.key, self.publication);
        let mut add = |command: Cmd, is_vital: bool| {
            commands.add_command(command);
            self.are_vital.push(is_vital);
        };
        if change.has_old {
            // It may have expired since it was seen.
            add(Cmd::rename(key, publication.key_for(Version::Old, key)), false);
        }
        if change.has_new {
            add(Cmd::rename(publication.key_for(Version::New, key), key), true);
        }
        if let Some(seconds) = change.ttl {
            add(Cmd::expire(key, seconds), true);
        }
        if !change.has_old {
            self.added.insert(key);
        }
    }

    async fn send(&mut self, link: &Link, changes: Vec<Change>) -> Result<()> {
        let (mut commands, publication) = (Pipeline::new(), self.publication);
        if let Some(transaction) = self.transaction {
            changes.iter().for_each(|change| self.add_commands(change, &mut commands));
            return transaction.queue(&commands).await;
        }
        for change in &changes {
            commands.add_command(cmd("MULTI"));
            self.add_commands(change, &mut commands);
            commands.add_command(cmd("EXEC"));
        }
        publication.staging.require_claim(publication.links).await?;
        // Renames take next to no memory once they have run.
        publication.guard.require_room(link, &Pipeline::new()).await?;
        let mut results = Vec::new();
        for reply in link.try_all(commands).await? {
            match reply {
                Value::ServerError(refusal) => link.check::<()>(Err(refusal.into()))?,
                Value::Array(replies) => results.extend(replies),
                _ => {}
            }
        }
        let are_vital = std::mem::take(&mut self.are_vital);
        first_failure(publication, &results, &are_vital).map_or(Ok(()), Err)
    }
}

fn first_failure(
    publication: &Publication,
    replies: &[Value],
    are_vital: &[bool],
) -> Option<Error> {
    replies.iter().zip(are_vital).find_map(|reply| match reply {
        (Value::ServerError(refusal), true) => Some(Error::DataLoss(format!(
            "Redis could not publish a new row of the table {}, so the old ones stay: {refusal}. It may have evicted the row for lack of memory.",
            publication.table()
        ))),
        _ => None,
    })
}

/// Deletes the old rows, or after a failure puts them back.
async fn finish(
    publication: &Publication<'_>,
    failure: Option<Error>,
    added: &KeySet,
) -> Result<Outcome> {
    let Some(failure) = failure else {
        // What this leaves, the next overwrite deletes.
        let _ = publication.staging.discard(publication.links).await;
        return Ok(Outcome::Published);
    };
    let mut outage = Outage::default();
    loop {
        match undo(publication, added).await {
            Ok(true) => return Err(failure),
            Err(_) if outage.wait().await => {}
            _ => return Ok(Outcome::Torn(failure)),
        }
    }
}

/// It may run again after an error. Returns false if the table is now another overwrite's to change.
async fn undo(publication: &Publication<'_>, added: &KeySet) -> Result<bool> {
    let (staging, table) = (publication.staging, publication.table());
    let links = publication.links.rediscover().await?.once_settled().await?;
    if !staging.has_claim(&links).await? {
        return Ok(false);
    }
    let mut current = links.scan(table.rows_pattern());
    while let Some((link, keys)) = current.try_next().await? {
        let are_new: Vec<_> = keys.iter().map(|key| added.contains(key)).collect();
        let deletions = pipeline(kept(keys, are_new).into_iter().map(Cmd::unlink));
        link.run_all(&deletions).await?;
    }
    if added.contains(table.schema_key().as_bytes()) {
        links.delete(&table.schema_key()).await?;
    }
    let mut old = staging.scan(Version::Old, "*", &links);
    while let Some((link, keys)) = old.try_next().await? {
        let restore = |key: &Key| Cmd::rename(staging.key_for(Version::Old, key, &links), key);
        let renames = pipeline(keys.iter().map(restore));
        link.run_all(&renames).await?;
    }
    links.require_all_unmoved().await?;
    Ok(true)
}
