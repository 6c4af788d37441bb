//! How the splits of one read come to see the same state of the database.

use std::collections::HashSet;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, SemaphorePermit, mpsc};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::dialect::{SharedSnapshot, Sharing};
use crate::connectors::jdbc::server::Server;
use crate::error::{Error, Result};

/// Snapshots are opened as a job is planned, so a union of many tables would use up a server's
/// connections. Past this many, a table is read by one query.
static HELD_CONNECTIONS: Semaphore = Semaphore::const_new(48);
const MAX_READERS: usize = 16;

/// The part that a task needs.
#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// The name by which any connection can take it up.
    pub exported: Option<String>,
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
        connection: Connection,
        mut sharing: Sharing<'_>,
        splits: usize,
    ) -> Result<Option<Self>> {
        sharing.readers = sharing.readers.min(MAX_READERS);
        let permit = HELD_CONNECTIONS.try_acquire_many(sharing.readers as u32);
        // Replicas behind one address have no snapshot in common.
        let is_one_server = connection.server.has_met_only(&connection.identity);
        let Some(mut permit) = permit.ok().filter(|_| is_one_server) else {
            connection.close().await;
            return Ok(None);
        };
        let (exported, connections) =
            match connection.dialect().share_snapshot(connection, sharing).await? {
                Some(SharedSnapshot::Exported { name, holder }) => (Some(name), vec![holder]),
                Some(SharedSnapshot::Lent(connections)) => (None, connections),
                None => return Ok(None),
            };
        let permit = Mutex::new(permit.split(connections.len()));
        let ((returns, idle), ended) = (mpsc::unbounded_channel(), CancellationToken::new());
        for connection in connections {
            let _cannot_fail = returns.send(Some(connection));
        }
        let (unread, _ends) = (Mutex::new((0..splits).collect()), ended.clone().drop_guard());
        let held = Held { idle: idle.into(), returns, unread, _ends, ended, permit };
        Ok(Some(Self { exported, held: Some(held) }))
    }

    /// A connection for one split, if the snapshot lives in connections of its own.
    pub async fn borrow(&self, server: &Server) -> Result<Option<(Connection, Loan)>> {
        let (Some(held), None) = (&self.held, &self.exported) else { return Ok(None) };
        let Some(Some(connection)) = held.idle.lock().await.recv().await else {
            let _tells_the_next_split = held.returns.send(None);
            return Err(Error::Restart(format!("A read from {server} lost its snapshot.")));
        };
        Ok(Some((connection, Loan { returns: held.returns.clone(), ended: held.ended.clone() })))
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
