//! Several MySQL connections that see the same state of a table.
//!
//! MySQL cannot hand a snapshot on. But snapshots that are taken while nobody can write to a table
//! agree about it, so one more connection holds a read lock for that moment.

use std::time::Duration;

use futures::future::{Either, join_all, select, try_join_all};

use super::{MySql, catalog};
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::dialect::{Reading, Sharing, SplitQuery};
use crate::connectors::jdbc::failure::{Outcome, Refusable};
use crate::error::Result;

const WATCH_INTERVAL: Duration = Duration::from_millis(2);

/// Opening the table keeps it from being altered or replaced until the transaction ends.
async fn start_snapshot(connection: &mut Connection, no_rows: &str) -> Outcome<()> {
    let start = format!(
        "COMMIT; SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; \
         START TRANSACTION WITH CONSISTENT SNAPSHOT; {no_rows}"
    );
    connection.run(&start).await.map(drop)
}

/// Connections that agree about the table, or the one on which the splits take turns.
pub async fn readers(
    mut locker: Connection,
    sharing: Sharing<'_>,
) -> Result<Option<Vec<Connection>>> {
    let (server, relation) = (locker.server.clone(), &sharing.query.relation);
    let engine = catalog::engine_of(&mut locker, relation).await?;
    // A snapshot belongs to its connection, which cannot leave this process. And only InnoDB has any.
    if sharing.tasks_are_remote || engine.as_ref().is_some_and(|engine| engine != "InnoDB") {
        locker.close().await;
        return Ok(None);
    }
    let open = || MySql.begin_read(&server, SplitQuery::whole(sharing.query));
    let mut readers = match engine.is_some() && sharing.readers > 1 {
        // The server may have no connections to spare.
        true => try_join_all((0..sharing.readers).map(|_| open())).await.unwrap_or_default(),
        false => Vec::new(),
    };
    let agree = synchronize(&mut locker, &mut readers, &relation.from).await?;
    locker.close().await;
    if agree {
        return Ok(Some(readers));
    }
    let spare = if sharing.is_requested { readers.pop() } else { None };
    join_all(readers.into_iter().map(Connection::close)).await;
    let mut only = match spare {
        Some(reader) => reader,
        None if sharing.is_requested => open().await?,
        None => return Ok(None),
    };
    start_snapshot(&mut only, &relation.no_rows()).await?;
    Ok(Some(vec![only]))
}

/// Starts the readers' snapshots under a lock. False if that is not to be had at once.
async fn synchronize(
    locker: &mut Connection,
    readers: &mut [Connection],
    table: &str,
) -> Result<bool> {
    // A load balancer may have chosen another replica, or sessionInitStatement another database.
    if locker.identity.is_empty() || readers.iter().any(|it| it.identity != locker.identity) {
        return Ok(false);
    }
    let Some(watcher) = readers.first_mut() else { return Ok(false) };
    let session = "SELECT CONNECTION_ID(), DATABASE()";
    let (own, other) = (locker.first(session).await?, watcher.first(session).await?);
    if own.at(1) != other.at(1) || !lock_at_once(locker, own.at(0), watcher, table).await? {
        return Ok(false);
    }
    // A reader would wait behind an ALTER that waits for the lock, so none opens the table yet.
    try_join_all(readers.iter_mut().map(|reader| start_snapshot(reader, "DO 0"))).await?;
    locker.run("UNLOCK TABLES").await?;
    let open_table = format!("SELECT 1 FROM {table} LIMIT 0");
    try_join_all(readers.iter_mut().map(|reader| reader.run(&open_table))).await?;
    Ok(true)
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
