//! The last step as one transaction of short scripts. Redis evicts nothing while that runs, so what
//! the first scripts find, the later ones can rename. One long script would instead make it answer
//! BUSY to other clients.

use futures::TryStreamExt;
use redis::{Cmd, Value, cmd};

use super::transaction::{Executed, Transaction};
use super::{Outcome, Publication};
use crate::connectors::redis::scan::Key;
use crate::connectors::redis::staging::Version;
use crate::connectors::redis::table::{RESERVED, SCHEMA_SUFFIX};
use crate::error::{Error, Result};

const DONE: Value = Value::Int(1);

fn step(publication: &Publication, name: &str, keys: &[Key], ttl: Option<i64>) -> Cmd {
    let (mut eval, table) = (cmd("EVAL"), publication.table());
    eval.arg(include_str!("step.lua")).arg(1 + keys.len()).arg(table.claim_key()).arg(keys);
    eval.arg(name).arg(&publication.staging.id).arg(publication.key_for(Version::New, b""));
    eval.arg(ttl.unwrap_or(0)).arg(table.id_start()).arg(RESERVED).arg(SCHEMA_SUFFIX);
    let limit = publication.guard.eviction_limit(publication.links);
    eval.arg(limit.map(|keys| keys.to_string()).unwrap_or_default());
    eval
}

pub async fn is_allowed(publication: &Publication<'_>) -> Result<bool> {
    let link = publication.links.at(0).await?;
    match link.ask::<()>(&step(publication, "check", &[], None)).await {
        Err(lost @ Error::Restart(_)) => Err(lost),
        outcome => Ok(outcome.is_ok()),
    }
}

/// Queues a step for all the new rows, and returns the number of its scripts.
async fn queue_new_rows(
    publication: &Publication<'_>,
    transaction: &Transaction<'_>,
    name: &str,
) -> Result<usize> {
    let (mut pages, mut rows, mut scripts) = (publication.new_rows(), 0, 0);
    while let Some((_, keys)) = pages.try_next().await? {
        if name == "check" {
            publication.admit(&keys).await?;
        }
        transaction.queue_one(step(publication, name, &keys, publication.ttl)).await?;
        (rows, scripts) = (rows + keys.len() as u64, scripts + 1);
    }
    publication.require_count(rows).map(|()| scripts)
}

pub async fn publish(publication: &Publication<'_>) -> Result<Outcome> {
    let (transaction, table) = (Transaction::begin(publication).await?, publication.table());
    let checks = 1 + queue_new_rows(publication, &transaction, "check").await?;
    let schema = [publication.stage_schema().await?];
    transaction.queue_one(step(publication, "check", &schema, None)).await?;

    let mut old = publication.links.scan(table.rows_pattern());
    while let Some((_, keys)) = old.try_next().await? {
        let keys = publication.obsolete(keys).await?;
        if !keys.is_empty() {
            transaction.queue_one(step(publication, "delete", &keys, None)).await?;
        }
    }
    queue_new_rows(publication, &transaction, "rename").await?;
    transaction.queue_one(step(publication, "rename", &schema, None)).await?;
    transaction.queue_one(Cmd::del(table.claim_key())).await?;

    // The schema goes last, so if it is there, so is every row.
    let Executed::Replies(replies) = transaction.execute().await? else {
        return Ok(Outcome::Published);
    };
    let Some((position, reply)) = replies.iter().enumerate().find(|(_, reply)| **reply != DONE)
    else {
        return Ok(Outcome::Published);
    };
    let cause = match reply {
        Value::ServerError(refusal) => refusal.to_string(),
        _ => "a key was lost at the last moment".to_owned(),
    };
    if position >= checks {
        let message = format!("Redis refused a step of the overwrite: {cause}.");
        return Ok(Outcome::Torn(Error::External(message)));
    }
    // These name the cause better, if it is still there.
    publication.guard.check_all(publication.links).await?;
    publication.verify().await?;
    Err(Error::External(format!("The Redis table {table} keeps its old rows, since {cause}.")))
}
