//! Batches in Ballista's shuffle. Each travels as one opaque row, a frame, that says which
//! partition it is for and where it belongs in the order, since Ballista keeps neither.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, LargeBinaryArray, RecordBatch, UInt64Array};
use arrow::datatypes::{DataType as Arrow, Field, Schema, SchemaRef, UInt64Type};
use ballista_core::client::BallistaClient;
use ballista_core::error::BallistaError;
use ballista_core::execution_plans::ShuffleReaderExec;
use ballista_core::extension::BallistaConfigGrpcEndpoint;
use ballista_core::serde::protobuf;
use ballista_core::serde::scheduler::PartitionLocation;
use datafusion::common::hash_utils::create_hashes;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::repartition::REPARTITION_RANDOM_STATE;
use datafusion::physical_plan::{ExecutionPlan, Partitioning};
use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt};

use super::Certificates;
use super::transport::{MOST_MESSAGE_BYTES, secured};
use crate::error::{Error, Result};
use crate::execute::{Block, SpillBuffer};
use crate::io::{Batches, Task};
use crate::portable::batch_from_bytes;

const NUMBERS: [&str; 4] = ["key", "receiver", "sender", "sequence"];
const FETCH_ATTEMPTS: u8 = 3;
const FETCH_WAIT_MS: u64 = 200;

pub fn frame_schema() -> SchemaRef {
    let numbers = NUMBERS.map(|name| Field::new(name, Arrow::UInt64, false));
    Arc::new(Schema::new(
        [&numbers[..], &[Field::new("batch", Arrow::LargeBinary, false)]].concat(),
    ))
}

pub fn partitioning(partitions: usize) -> Partitioning {
    Partitioning::Hash(vec![Arc::new(Column::new(NUMBERS[0], 0))], partitions)
}

/// Makes one task's frames.
pub struct Framer {
    /// For each receiver, a key that Ballista hashes to it.
    keys: Vec<u64>,
    sender: usize,
    sequence: u64,
}

impl Framer {
    pub fn new(sender: usize, receivers: usize) -> Result<Self> {
        const AT_ONCE: u64 = 256;
        let (mut keys, mut tried) = (vec![None; receivers], 0);
        while keys.contains(&None) {
            let candidates: ArrayRef =
                Arc::new(UInt64Array::from_iter_values(tried..tried + AT_ONCE));
            let mut hashes = [0; AT_ONCE as usize];
            create_hashes([&candidates], REPARTITION_RANDOM_STATE.random_state(), &mut hashes)?;
            for (key, hash) in (tried..).zip(hashes) {
                keys[(hash % receivers as u64) as usize] = Some(key);
            }
            tried += AT_ONCE;
        }
        Ok(Self { keys: keys.into_iter().flatten().collect(), sender, sequence: 0 })
    }

    pub fn frame(&mut self, receiver: usize, batch: &[u8]) -> Result<RecordBatch> {
        self.sequence += 1;
        let numbers = [self.keys[receiver], receiver as u64, self.sender as u64, self.sequence];
        let mut columns =
            numbers.map(|number| Arc::new(UInt64Array::from(vec![number])) as ArrayRef).to_vec();
        columns.push(Arc::new(LargeBinaryArray::from_vec(vec![batch])));
        Ok(RecordBatch::try_new(frame_schema(), columns)?)
    }
}

/// Where a task's share of a shuffle lies.
pub fn locations(reader: &dyn ExecutionPlan, partition: usize) -> Result<Vec<PartitionLocation>> {
    let found =
        reader.downcast_ref::<ShuffleReaderExec>().and_then(|it| it.partition.get(partition));
    found.cloned().ok_or_else(|| Error::internal("an input that is not a shuffle"))
}

/// Why a task failed.
pub enum Failure {
    /// A shuffle's files are out of reach, so Ballista must run their stage again.
    Fetch(Box<BallistaError>),
    /// The driver is out of reach.
    Driver(Error),
    Own(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Own(error)
    }
}

/// All that one exchange sent to one partition.
pub struct Received {
    spill: SpillBuffer,
    blocks: Vec<([u64; 2], Block)>,
}

impl Received {
    /// Ballista's own reader would hold each sender's whole share in memory.
    pub async fn fetch(
        locations: &[PartitionLocation],
        partition: usize,
        tls: &Certificates,
        task: &Task,
    ) -> Result<Arc<Self>, Failure> {
        let mut received = Self { spill: SpillBuffer::new(task), blocks: Vec::new() };
        let mut clients = HashMap::default();
        for location in locations {
            let PartitionLocation { executor_meta: executor, partition_id: id, .. } = location;
            let lost = |error: &dyn std::fmt::Display| {
                let (executor, error) = (executor.id.clone(), error.to_string());
                Failure::Fetch(
                    BallistaError::FetchFailed(executor, id.stage_id, id.partition_id, error)
                        .into(),
                )
            };
            let mut client = match clients.remove(&executor.id) {
                Some(client) => client,
                None => connect(&executor.host, executor.port, tls)
                    .await
                    .map_err(|error| lost(&error))?,
            };
            let frames = client.fetch_partition(
                &executor.id,
                id,
                location.file_id,
                location.layout(),
                false,
            );
            let (mut frames, before) =
                (frames.await.map_err(|error| lost(&error))?, received.blocks.len());
            while let Some(frames) = frames.try_next().await.map_err(|error| lost(&error))? {
                received.take(&frames, partition)?;
            }
            let count = (received.blocks.len() - before) as i64;
            let sent: protobuf::PartitionStats = location.partition_stats.into();
            if sent.num_rows != count {
                return Err(lost(&"the shuffle's file is incomplete"));
            }
            clients.insert(&executor.id, client);
        }
        received.blocks.sort_by_key(|(place, _)| *place);
        if received.blocks.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err(Error::internal("a shuffle delivered a batch twice").into());
        }
        Ok(Arc::new(received))
    }

    fn take(&mut self, frames: &RecordBatch, partition: usize) -> Result<()> {
        for (row, bytes) in
            frames.column(NUMBERS.len()).as_binary::<i64>().iter().flatten().enumerate()
        {
            let [receiver, sender, sequence] = [1, 2, 3]
                .map(|column| frames.column(column).as_primitive::<UInt64Type>().value(row));
            if receiver != partition as u64 {
                return Err(Error::internal("a shuffle delivered a batch to the wrong partition"));
            }
            self.blocks.push(([sender, sequence], self.spill.put(batch_from_bytes(bytes)?)?));
        }
        Ok(())
    }

    pub fn read(self: Arc<Self>) -> Batches {
        let read =
            move |index: usize| self.blocks.get(index).map(|(_, block)| self.spill.get(block));
        futures::stream::iter((0..).map_while(read)).boxed()
    }
}

async fn connect(
    host: &str,
    port: u16,
    tls: &Certificates,
) -> Result<BallistaClient, BallistaError> {
    let tls = tls.clone();
    let secure = BallistaConfigGrpcEndpoint::new(Arc::new(move |plain| Ok(secured(plain, &tls)?)));
    let (secure, most) = (Some(Arc::new(secure)), MOST_MESSAGE_BYTES);
    BallistaClient::try_new(host, port, most, true, secure, FETCH_ATTEMPTS, FETCH_WAIT_MS, 0, 0)
        .await
}
