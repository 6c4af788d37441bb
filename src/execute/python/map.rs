//! A Python function from a whole partition to a new one: every step of an RDD, and `mapInPandas`.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::{StreamExt, TryStreamExt};

use super::chunks::{Chunk, chunk_batch, chunks_in};
use super::conversation::Attempt;
use super::regroup::regrouped;
use super::rerun::with_reruns;
use crate::error::{Error, Result};
use crate::events::Role;
use crate::execute::{Operator, Plan, relabel};
use crate::io::{Batches, Task};
use crate::plan::PythonFunction;
use crate::portable::{batch_from_bytes, batch_to_bytes};
use crate::workers::{Message, Tag};

pub struct MapPartitions {
    pub operator: u64,
    pub function: Arc<PythonFunction>,
    /// Otherwise the worker gets Arrow batches, and so must load a library that reads them.
    pub takes_chunks: bool,
    pub gives_chunks: bool,
    pub output: SchemaRef,
}

impl MapPartitions {
    fn messages(&self, batch: &RecordBatch) -> Result<Vec<Message>> {
        let data = |count, bytes| Message { tag: Tag::Data, numbers: [0, count], bytes };
        Ok(match batch.num_rows() {
            0 => Vec::new(),
            _ if self.takes_chunks => chunks_in(batch)?
                .into_iter()
                .map(|chunk| data(chunk.count, chunk.pickled))
                .collect(),
            rows => vec![data(rows as u64, batch_to_bytes(batch)?.into())],
        })
    }

    fn batch(
        &self,
        Message { numbers: [target, count], bytes, .. }: Message,
    ) -> Result<RecordBatch> {
        match self.gives_chunks {
            true => chunk_batch(Chunk { target, count, pickled: bytes }, self.output.clone()),
            false => relabel(&batch_from_bytes(&bytes)?, self.output.clone()),
        }
    }
}

impl Operator for MapPartitions {
    fn role(&self) -> Role {
        Role::Python
    }

    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.output.clone()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let task = Task::of(&input.context)?;
        Ok(with_reruns(self.operator, partition, task, move |attempt: Attempt| {
            let (sender, receiver) = (self.clone(), self.clone());
            let batches = match self.takes_chunks {
                true => input.read(partition),
                false => regrouped(input.read(partition), self.function.batching.rows),
            };
            let messages = batches.map(move |batch| {
                sender.messages(&batch?).map(|all| futures::stream::iter(all).map(Ok::<_, Error>))
            });
            let answers =
                attempt.converse(vec![self.function.clone()], messages.try_flatten().boxed());
            answers.map(move |message| Ok(receiver.batch(message?)?)).boxed()
        }))
    }
}
