//! Several MySQL connections that see the same state of a table.
//!
//! MySQL cannot hand a snapshot on. But snapshots that are taken while nobody can write to a table
//! agree about it, so one more connection holds a read lock for that moment.

use std::time::Duration;

use futures::future::{Either, select, try_join_all};

use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::failure::{Outcome, Refusable};
use crate::error::Result;

const WATCH_INTERVAL: Duration = Duration::from_millis(2);

/// Opening the table keeps it from being altered or replaced until the transaction ends.
pub async fn start_snapshot(connection: &mut Connection, no_rows: &str) -> Outcome<()> {
    let start = format!(
        "COMMIT; SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; \
         START TRANSACTION WITH CONSISTENT SNAPSHOT; {no_rows}"
    );
    connection.run(&start).await.map(drop)
}

/// `None` if the lock is not to be had at once, or the server has no connections to spare.
pub async fn share_snapshot(
    locker: &mut Connection,
    table: &str,
    count: usize,
) -> Result<Option<Vec<Connection>>> {
    let (server, id) = (locker.server.clone(), locker.first("SELECT CONNECTION_ID()").await?);
    let Ok(mut readers) = try_join_all((0..count).map(|_| Connection::open(&server))).await else {
        return Ok(None);
    };
    // A load balancer may have chosen another replica.
    if readers.iter().any(|reader| reader.identity.is_empty() || reader.identity != locker.identity)
    {
        return Ok(None);
    }
    let Some(watcher) = readers.first_mut() else { return Ok(None) };
    if !lock_at_once(locker, id.at(0), watcher, table).await? {
        return Ok(None);
    }
    // A reader would wait behind an ALTER that waits for the lock, so none opens the table yet.
    try_join_all(readers.iter_mut().map(|reader| start_snapshot(reader, "DO 0"))).await?;
    locker.run("UNLOCK TABLES").await?;
    let open_table = format!("SELECT 1 FROM {table} LIMIT 0");
    try_join_all(readers.iter_mut().map(|reader| reader.run(&open_table))).await?;
    Ok(Some(readers))
}

/// The shortest wait that MySQL can be told is a second. So a second connection watches, and calls
/// the request off as soon as it is seen to wait.
async fn lock_at_once(
    locker: &mut Connection,
    id: &str,
    watcher: &mut Connection,
    table: &str,
) -> Result<bool> {
    let request = format!("LOCK TABLES {table} READ");
    let is_waiting = format!(
        "SELECT 1 FROM information_schema.processlist \
         WHERE id = {id} AND state LIKE 'Waiting for%' AND info LIKE 'LOCK TABLES%'"
    );
    // Should the network stall under the lock, the server ends this connection and lets writers on.
    locker.run("COMMIT; SET lock_wait_timeout = 1, wait_timeout = 10").await?;
    let (locked, was_waiting) = {
        let (mut locking, mut was_waiting) = (Box::pin(locker.run(&request)), false);
        loop {
            match select(locking, Box::pin(tokio::time::sleep(WATCH_INTERVAL))).await {
                Either::Left((outcome, _)) => break (outcome.unless_refused()?, was_waiting),
                Either::Right((_, pending)) => locking = pending,
            }
            let seen = watcher.run(&is_waiting).await.unless_refused()?;
            if !was_waiting && seen.is_some_and(|rows| !rows.is_empty()) {
                was_waiting = true;
                watcher.run(&format!("KILL QUERY {id}")).await.unless_refused()?;
            }
        }
    };
    if locked.is_some() && was_waiting {
        locker.run("UNLOCK TABLES").await.unless_refused()?;
    }
    Ok(locked.is_some() && !was_waiting)
}
