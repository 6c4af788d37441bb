//! One partition's rows as pipelines of HSET.

use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::TryStreamExt;
use futures::future::try_join_all;
use redis::{Cmd, Pipeline, cmd};
use serde::{Deserialize, Serialize};

use super::nodes::{Links, Node};
use super::options::{EMPTY_ROW, Endpoint, Table};
use super::staging::Staging;
use super::values::Texts;
use crate::connectors::sink::{PartitionWriter, Receipt};
use crate::error::{Error, Result};
use crate::functions::time::Zone;
use crate::operators::Recipe;
use crate::operators::{Batches, Task, in_background};
use crate::plan::Field;

/// How often rows are sent again after a lost connection, which changes nothing if they had arrived.
const RETRIES: usize = 3;

/// Its receipt is the number of rows, as JSON.
#[derive(Serialize, Deserialize)]
pub struct RedisWriter {
    pub endpoint: Endpoint,
    pub nodes: Vec<Node>,
    pub table: Table,
    pub fields: Arc<[Field]>,
    pub key_column: Option<usize>,
    /// With a row's place, this makes the id of a row that has no key column.
    pub write_id: u64,
    pub ttl: Option<i64>,
    pub staging: Option<Staging>,
    pub zone: String,
}

impl RedisWriter {
    /// The commands for each node. `first` is the place of the batch's first row.
    fn commands(
        &self,
        batch: &RecordBatch,
        fields: &[Field],
        first: u64,
        links: &Links,
    ) -> Result<Vec<Pipeline>> {
        let zone = Zone::parse(&self.zone)?;
        let columns = batch.columns().iter().zip(fields);
        let columns: Vec<_> =
            columns.map(|(array, field)| Texts::new(array, &field.data_type, &zone)).collect();
        let (mut pipelines, mut key, mut text) =
            (vec![Pipeline::new(); links.all.len()], Vec::new(), Vec::new());
        for row in 0..batch.num_rows() {
            key.clear();
            key.extend(self.table.0.bytes().chain([b':']));
            match self.key_column {
                Some(column) if columns[column].push(&mut key, row) => {}
                Some(column) => {
                    return Err(Error::DataLoss(format!(
                        "The key column `{}` holds a null.",
                        fields[column].name
                    )));
                }
                None => {
                    key.extend(format!("{:016x}{:016x}", self.write_id, first + row as u64).bytes())
                }
            }
            let pipeline = &mut pipelines[links.owner(&key)];
            if let Some(staging) = &self.staging {
                key = staging.key_for(&key, links);
            }
            let (mut set, mut unset, mut is_empty) = (cmd("HSET"), None::<Cmd>, true);
            set.arg(&key);
            for (position, (column, field)) in columns.iter().zip(fields).enumerate() {
                text.clear();
                if Some(position) == self.key_column {
                    continue;
                } else if column.push(&mut text, row) {
                    set.arg(&field.name).arg(&text);
                    is_empty = false;
                } else {
                    // Otherwise an earlier value would show through the null.
                    unset.get_or_insert_with(|| cmd("HDEL").arg(&key).take()).arg(&field.name);
                }
            }
            if is_empty {
                set.arg(EMPTY_ROW).arg("");
            }
            let expire = self.ttl.map(|seconds| Cmd::expire(&key, seconds));
            for command in [set].into_iter().chain(unset).chain(expire) {
                pipeline.add_command(command);
            }
        }
        Ok(pipelines)
    }

    async fn send(&self, pipelines: &[Pipeline], links: &mut Links) -> Result<()> {
        let mut retries = 0..RETRIES;
        loop {
            let sent =
                links.all.iter().zip(pipelines).map(|(link, pipeline)| link.run_all(pipeline));
            match try_join_all(sent).await {
                Err(Error::Restart(_)) if retries.next().is_some() => {
                    *links = Links::open(&self.endpoint, &self.nodes).await?
                }
                Err(Error::Restart(cause)) => return Err(Error::External(cause)),
                outcome => return outcome.map(drop),
            }
        }
    }
}

#[async_trait]
impl PartitionWriter for RedisWriter {
    fn recipe(&self) -> Result<Recipe<dyn PartitionWriter>> {
        Recipe::new(self)
    }

    async fn write(&self, partition: usize, batches: Batches, _: &Task) -> Result<Receipt> {
        let (fields, mut batches, mut rows) = (self.fields.clone(), in_background(batches), 0u64);
        let mut links = Links::open(&self.endpoint, &self.nodes).await?;
        while let Some(batch) = batches.try_next().await? {
            for start in (0..batch.num_rows()).step_by(self.endpoint.pipeline_size) {
                let slice =
                    batch.slice(start, self.endpoint.pipeline_size.min(batch.num_rows() - start));
                let pipelines =
                    self.commands(&slice, &fields, ((partition as u64) << 40) + rows, &links)?;
                self.send(&pipelines, &mut links).await?;
                rows += slice.num_rows() as u64;
            }
        }
        serde_json::to_vec(&rows).map_err(Error::internal)
    }
}
