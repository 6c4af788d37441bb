//! A task's side of a write.

use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, Semaphore};

use super::encode::{Chunk, Layout};
use super::staging::enter;
use crate::connectors::jdbc::connection::{Connection, Link, answer};
use crate::connectors::jdbc::server::{Dialect, Server};
use crate::connectors::sink::{PartitionWriter, Receipt};
use crate::error::{Error, Result};
use crate::operators::{Batches, Recipe, Task, in_background};

/// Opens a transaction in which a value that does not fit its column is an error.
pub async fn begin(server: &Arc<Server>) -> Result<Connection> {
    let mut connection = Connection::open(server).await?;
    let statement = match server.dialect {
        Dialect::Postgres => "BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0",
        Dialect::MySql if server.properties().flag("jdbcCompliantTruncation", true)? => {
            "SET autocommit = 0, sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')"
        }
        Dialect::MySql => "SET autocommit = 0",
    };
    connection.run(statement).await?;
    Ok(connection)
}

async fn send(connection: &mut Connection, chunk: Chunk) -> Result<()> {
    let request = async {
        match (&mut connection.link, chunk) {
            (Link::MySql(link), Chunk::Insert(sql, values)) => {
                sqlx::query_with(sqlx::AssertSqlSafe(sql), values).execute(link).await.map(drop)
            }
            (Link::Postgres(link), Chunk::Copy(sql, text)) => {
                let mut copy = link.copy_in_raw(&sql).await?;
                copy.send(text).await?;
                copy.finish().await.map(drop)
            }
            _ => Err(sqlx::Error::InvalidArgument("rows for another kind of server".to_owned())),
        }
    };
    Ok(answer(&connection.server, true, request).await?)
}

/// The rows as statements, which are encoded while the server works on the ones before.
fn chunks(layout: &Layout, batches: Batches) -> futures::stream::BoxStream<'static, Result<Chunk>> {
    let layout = layout.clone();
    let encode = move |batch: Result<RecordBatch>| layout.encode(&batch?);
    let lists = in_background(batches.map(encode));
    lists.map_ok(|list| futures::stream::iter(list.into_iter().map(Ok))).try_flatten().boxed()
}

/// Writes each partition to a staging table, in a transaction that also enters its number in a
/// ledger. A partition that runs again finds its number there, and adds nothing.
#[derive(Serialize, Deserialize)]
pub struct StagingWriter {
    pub server: Arc<Server>,
    pub layout: Layout,
    pub ledger: String,
    /// What `numPartitions` allows.
    #[serde(skip)]
    pub connections: Option<Semaphore>,
}

#[async_trait]
impl PartitionWriter for StagingWriter {
    fn recipe(&self) -> Result<Recipe<dyn PartitionWriter>> {
        Recipe::new(self)
    }

    async fn write(&self, partition: usize, batches: Batches, _: &Task) -> Result<Receipt> {
        let _permit = match &self.connections {
            Some(connections) => Some(connections.acquire().await.map_err(Error::internal)?),
            None => None,
        };
        let mut chunks = chunks(&self.layout, batches);
        let Some(first) = chunks.try_next().await? else { return Ok(Receipt::new()) };
        let mut connection = begin(&self.server).await?;
        if self.server.dialect == Dialect::MySql {
            connection.run("SET time_zone = '+00:00'").await?;
        }
        if !enter(&mut connection, &self.ledger, partition as i64).await? {
            return Ok(Receipt::new());
        }
        send(&mut connection, first).await?;
        while let Some(chunk) = chunks.try_next().await? {
            send(&mut connection, chunk).await?;
        }
        connection.run("COMMIT").await?;
        connection.close().await;
        Ok(Receipt::new())
    }
}

/// Writes every partition to the table itself, in the one transaction that the driver commits.
/// It cannot leave the driver's process.
pub struct DirectWriter {
    pub layout: Layout,
    /// Once a statement has failed or was dropped, the transaction is gone and this says why.
    pub transaction: Mutex<Result<Connection>>,
}

impl DirectWriter {
    pub async fn take_transaction(&self) -> Result<Connection> {
        std::mem::replace(&mut *self.transaction.lock().await, Err(Error::Cancelled))
    }
}

#[async_trait]
impl PartitionWriter for DirectWriter {
    fn recipe(&self) -> Result<Recipe<dyn PartitionWriter>> {
        Err(Error::internal("a transaction cannot leave the driver"))
    }

    async fn write(&self, _: usize, batches: Batches, _: &Task) -> Result<Receipt> {
        let mut chunks = chunks(&self.layout, batches);
        while let Some(chunk) = chunks.try_next().await? {
            let mut slot = self.transaction.lock().await;
            *slot = match std::mem::replace(&mut *slot, Err(Error::Cancelled)) {
                Ok(mut connection) => send(&mut connection, chunk).await.map(|()| connection),
                failed => failed,
            };
            slot.as_ref().map_err(Error::clone)?;
        }
        Ok(Receipt::new())
    }
}
