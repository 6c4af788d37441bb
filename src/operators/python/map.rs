//! A Python function from a whole partition to a new one: every step of an RDD, and `mapInPandas`.

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::chunks::{Chunk, chunk_batch, chunks_in};
use super::conversation::Attempt;
use super::regroup::regrouped;
use super::rerun::with_reruns;
use crate::error::{Error, Result};
use crate::events::Role;
use crate::operators::{Batches, Operator, Plan, Task, relabel};
use crate::plan::{DataType, PythonFunction, arrow_schema};
use crate::workers::{Message, Tag, decode_batch, encode_batch};

#[derive(Debug, Serialize, Deserialize)]
pub struct MapSpec {
    pub operator: u64,
    pub function: Arc<PythonFunction>,
    /// Otherwise the worker gets Arrow batches, and so must load a library that reads them.
    pub takes_chunks: bool,
    pub gives_chunks: bool,
    /// Schema JSON, with the columns' ids as names.
    pub output: String,
}

pub struct MapPartitions {
    spec: MapSpec,
    schema: SchemaRef,
}

impl MapPartitions {
    pub fn new(spec: MapSpec) -> Result<Self> {
        let DataType::Struct(fields) = DataType::from_json(&spec.output)? else {
            return Err(Error::internal("a schema that is not a struct"));
        };
        Ok(Self { spec, schema: arrow_schema(&fields) })
    }

    fn messages(&self, batch: &RecordBatch) -> Result<Vec<Message>> {
        let data = |count, bytes| Message { tag: Tag::Data, numbers: [0, count], bytes };
        Ok(match batch.num_rows() {
            0 => Vec::new(),
            _ if self.spec.takes_chunks => chunks_in(batch)?
                .into_iter()
                .map(|chunk| data(chunk.count, chunk.pickled))
                .collect(),
            rows => vec![data(rows as u64, encode_batch(batch)?.into())],
        })
    }

    fn batch(
        &self,
        Message { numbers: [target, count], bytes, .. }: Message,
    ) -> Result<RecordBatch> {
        match self.spec.gives_chunks {
            true => chunk_batch(Chunk { target, count, pickled: bytes }, self.schema.clone()),
            false => relabel(&decode_batch(&bytes)?, self.schema.clone()),
        }
    }
}

impl Operator for MapPartitions {
    fn role(&self) -> Role {
        Role::Python
    }

    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.schema.clone()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let task = Task::of(&input.context)?;
        Ok(with_reruns(self.spec.operator, partition, task, move |attempt: Attempt| {
            let (sender, receiver) = (self.clone(), self.clone());
            let batches = match self.spec.takes_chunks {
                true => input.read(partition),
                false => regrouped(input.read(partition), self.spec.function.batch_rows),
            };
            let messages = batches.map(move |batch| {
                sender.messages(&batch?).map(|all| futures::stream::iter(all).map(Ok::<_, Error>))
            });
            let answers =
                attempt.converse(vec![self.spec.function.clone()], messages.try_flatten().boxed());
            answers.map(move |message| Ok(receiver.batch(message?)?)).boxed()
        }))
    }
}

impl fmt::Display for MapPartitions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MapPython: {}", self.spec.function.name)
    }
}
