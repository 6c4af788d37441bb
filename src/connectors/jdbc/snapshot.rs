//! How the splits of one read come to see the same state of the database.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, SemaphorePermit, mpsc};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::connection::Connection;
use super::options::Relation;
use super::server::{Dialect, Server};
use super::{mysql, postgres};
use crate::error::{Error, Result};

/// Snapshots are opened as a job is planned, so a union of many tables would use up a server's
/// connections. Past this many, a table is read by one query.
static HELD_CONNECTIONS: Semaphore = Semaphore::const_new(48);
const MAX_READERS: usize = 16;

/// The part that a task needs.
#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// The name of a PostgreSQL snapshot, and a query that opens its tables.
    exported: Option<(String, String)>,
    #[serde(skip)]
    held: Option<Held>,
}

/// The connections that the driver keeps open, until every split has been read.
struct Held {
    /// A connection that was lost comes back as `None`.
    idle: tokio::sync::Mutex<mpsc::UnboundedReceiver<Option<Connection>>>,
    returns: mpsc::UnboundedSender<Option<Connection>>,
    unread: Mutex<HashSet<usize>>,
    /// Stops the splits that are only being read for the sake of their connection.
    ended: CancellationToken,
    _ends: DropGuard,
    permit: Mutex<Option<SemaphorePermit<'static>>>,
}

pub struct Needs {
    pub splits: usize,
    pub concurrency: usize,
    /// Whether the user chose the partitions, so that they are kept even if they must take turns.
    pub is_requested: bool,
    pub tasks_are_remote: bool,
}

/// Where a borrowed connection goes back to.
pub struct Loan {
    returns: mpsc::UnboundedSender<Option<Connection>>,
    pub ended: CancellationToken,
}

impl Loan {
    pub fn settle(self, connection: Option<Connection>) {
        let _read_has_ended = self.returns.send(connection);
    }
}

impl Snapshot {
    /// Decides between splits that share a snapshot and, with `None`, a single query.
    pub async fn share(
        mut connection: Connection,
        relation: &Relation,
        needs: Needs,
    ) -> Result<Option<Self>> {
        let readers = needs.concurrency.min(needs.splits).min(MAX_READERS);
        let count = if connection.dialect() == Dialect::MySql { readers } else { 1 };
        let Ok(permit) = HELD_CONNECTIONS.try_acquire_many(count as u32) else { return Ok(None) };
        let (no_rows, mut exported) = (relation.no_rows(), None);
        let connections = match connection.dialect() {
            Dialect::Postgres => {
                exported = postgres::export_snapshot(&mut connection, &no_rows).await?;
                exported.is_some().then(|| vec![connection])
            }
            // A MySQL snapshot belongs to its connection, which cannot leave this process.
            Dialect::MySql if needs.tasks_are_remote => None,
            Dialect::MySql => {
                mysql_readers(connection, relation, readers, needs.is_requested).await?
            }
        };
        Ok(connections.map(|connections| {
            let ((returns, idle), ended) = (mpsc::unbounded_channel(), CancellationToken::new());
            for connection in connections {
                let _cannot_fail = returns.send(Some(connection));
            }
            let held = Held {
                idle: idle.into(),
                returns,
                unread: Mutex::new((0..needs.splits).collect()),
                _ends: ended.clone().drop_guard(),
                ended,
                permit: Mutex::new(Some(permit)),
            };
            Self { exported: exported.map(|name| (name, no_rows)), held: Some(held) }
        }))
    }

    /// A connection for one split, and the loan if it has to go back.
    pub async fn connect(&self, server: &Arc<Server>) -> Result<(Connection, Option<Loan>)> {
        if let (Some(held), None) = (&self.held, &self.exported) {
            let Some(Some(connection)) = held.idle.lock().await.recv().await else {
                let _tells_the_next_split = held.returns.send(None);
                return Err(Error::Restart(format!("A read from {server} lost its snapshot.")));
            };
            let loan = Loan { returns: held.returns.clone(), ended: held.ended.clone() };
            return Ok((connection, Some(loan)));
        }
        let mut connection = Connection::open(server).await?;
        if let Some((name, no_rows)) = &self.exported {
            postgres::import_snapshot(&mut connection, name, no_rows).await?;
        }
        Ok((connection, None))
    }

    /// After the last split the transactions end, since they keep others from altering the table.
    pub async fn finish(&self, split: usize) {
        let Some(held) = &self.held else { return };
        let is_last = {
            let mut unread = held.unread.lock();
            unread.remove(&split) && unread.is_empty()
        };
        if is_last {
            let mut idle = held.idle.lock().await;
            idle.close();
            while let Ok(Some(connection)) = idle.try_recv() {
                connection.close().await;
            }
            held.permit.lock().take();
        }
    }
}

async fn mysql_readers(
    mut connection: Connection,
    relation: &Relation,
    count: usize,
    may_take_turns: bool,
) -> Result<Option<Vec<Connection>>> {
    let engine = match relation.name() {
        Some(table) => mysql::engine(&mut connection, table).await?,
        None => None,
    };
    let readers = match engine.as_deref() {
        Some("InnoDB") if count > 1 => {
            mysql::share_snapshot(&mut connection, &relation.from, count).await?
        }
        Some("InnoDB") | None => None,
        // The other engines have no snapshots.
        Some(_) => return Ok(None),
    };
    let server = connection.server.clone();
    connection.close().await;
    if readers.is_some() || !may_take_turns {
        return Ok(readers);
    }
    let mut only = Connection::open(&server).await?;
    mysql::start_snapshot(&mut only, &relation.no_rows()).await?;
    Ok(Some(vec![only]))
}
