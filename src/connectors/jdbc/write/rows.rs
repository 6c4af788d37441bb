//! A task's side of a write.

use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, Semaphore};

use super::layout::{Chunk, Layout};
use super::staging::enter;
use crate::connectors::jdbc::connection::Connection;
use crate::error::{Error, Result};
use crate::io::{Batches, PartitionWriter, Receipt, Recipe, Task, in_background};

/// One batch as requests.
struct Encoded {
    rows: u64,
    chunks: Vec<Chunk>,
}

impl Encoded {
    async fn send(&self, connection: &mut Connection) -> Result<()> {
        for chunk in &self.chunks {
            connection.request(chunk.request()).await?;
        }
        Ok(())
    }
}

/// The batches are encoded while the server works on the ones before.
fn encoded(layout: &Layout, batches: Batches) -> BoxStream<'static, Result<Encoded>> {
    let layout = Arc::new(layout.clone());
    let encode = move |batch: RecordBatch| {
        let chunks = layout.server.dialect().encode(&layout, &batch)?;
        Ok(Encoded { rows: batch.num_rows() as u64, chunks })
    };
    let filled = batches.try_filter(|batch| std::future::ready(batch.num_rows() > 0));
    in_background(filled.map(move |batch| encode(batch?))).boxed()
}

/// How many rows a staged partition had.
pub fn rows_in(receipt: &Receipt) -> Result<u64> {
    Ok(u64::from_le_bytes(receipt.as_slice().try_into().map_err(Error::internal)?))
}

/// Writes each partition to a staging table, in a transaction that also enters its number in a
/// ledger. A partition that runs again finds its number there, and only counts its rows.
#[derive(Serialize, Deserialize)]
pub struct StagingWriter {
    pub layout: Layout,
    /// What `numPartitions` allows.
    #[serde(skip)]
    pub connections: Option<Semaphore>,
}

impl StagingWriter {
    async fn stage(&self, partition: usize, batches: Batches) -> Result<u64> {
        let mut batches = encoded(&self.layout, batches);
        let Some(first) = batches.try_next().await? else { return Ok(0) };
        let mut batches = futures::stream::iter([Ok(first)]).chain(batches);
        let mut connection = self.layout.begin().await?;
        let is_new = enter(&mut connection, &self.layout.table, partition as i64).await?;
        let mut rows = 0;
        while let Some(batch) = batches.try_next().await? {
            if is_new {
                batch.send(&mut connection).await?;
            }
            rows += batch.rows;
        }
        if is_new {
            connection.run("COMMIT").await?;
        }
        connection.close().await;
        Ok(rows)
    }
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
        Ok(self.stage(partition, batches).await?.to_le_bytes().to_vec())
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
        let mut batches = encoded(&self.layout, batches);
        while let Some(batch) = batches.try_next().await? {
            let mut slot = self.transaction.lock().await;
            *slot = match std::mem::replace(&mut *slot, Err(Error::Cancelled)) {
                Ok(mut connection) => batch.send(&mut connection).await.map(|()| connection),
                failed => failed,
            };
            slot.as_ref().map_err(Error::clone)?;
        }
        Ok(Receipt::new())
    }
}
