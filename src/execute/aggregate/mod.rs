//! Grouping, in two halves with an exchange by key between them.

mod merge;
mod partial;
mod pass;

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use futures::{StreamExt, TryStreamExt};

use super::batches::columns_at;
use super::spill::{Assign, Prepared, Stored};
use super::{Operator, Plan};
use crate::error::Result;
use crate::functions::group_table::parts_of;
use crate::functions::program::Id;
use crate::io::{Batches, Task};
use crate::logical::AggregateCall;
use merge::merged;
use partial::partial;
use pass::Pass;

pub(super) struct Aggregate {
    partial: Arc<Pass>,
    merge: Arc<Pass>,
    task: Task,
    partials: Prepared<Partials>,
}

enum Partials {
    Few(Arc<Stored>),
    Divided(Arc<Stored>),
}

impl Aggregate {
    pub fn new(
        input: &Schema,
        keys: &[Id],
        calls: Vec<AggregateCall>,
        task: &Task,
    ) -> Result<Self> {
        let partial = Arc::new(Pass::partial(input, keys, &calls)?);
        let merge = Arc::new(Pass::merging(&partial.schema, keys, &calls)?);
        Ok(Self { partial, merge, task: task.clone(), partials: Prepared::default() })
    }

    async fn prepare(&self, input: Plan) -> Result<Partials> {
        let task = &self.task;
        let partial = |at| partial(self.partial.clone(), input.read(at), task.clone());
        let partials = Stored::gather(input.partitions(), partial, task).await?;
        let count = partials.buckets_needed(task);
        if count == 1 || self.merge.keys.is_empty() {
            return Ok(Partials::Few(partials));
        }
        let keys = self.merge.keys.clone();
        let assign: Assign = Arc::new(move |batch, _, _| {
            parts_of(&columns_at(batch, &keys), batch.num_rows(), count, 0)
        });
        let divided =
            Stored::divide(partials.parts(), |part| partials.read(part), count, assign, task);
        Ok(Partials::Divided(divided.await?))
    }
}

impl Operator for Aggregate {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.merge.schema.clone()
    }

    fn partitions(&self, _: usize) -> usize {
        if self.merge.keys.is_empty() { 1 } else { self.task.resources.concurrency }
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let stream = async_stream::try_stream! {
            let mut parts = Vec::new();
            match self.partials.get(self.prepare(input)).await? {
                Partials::Few(all) => parts.extend((partition == 0).then(|| all.read_all())),
                Partials::Divided(all) => {
                    for part in (partition..all.parts()).step_by(self.partitions(0)) {
                        parts.push(all.read(part));
                    }
                }
            }
            for part in parts {
                let mut groups = merged(self.merge.clone(), part, self.task.clone());
                while let Some(batch) = groups.try_next().await? {
                    yield batch;
                }
            }
        };
        Ok(stream.boxed())
    }
}

impl fmt::Display for Aggregate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (keys, results) = self.merge.schema.fields().split_at(self.merge.keys.len());
        let keys: Vec<_> = keys.iter().map(|key| key.name().as_str()).collect();
        write!(f, "Aggregate: by [{}]", keys.join(", "))?;
        let mut calls = results.iter().zip(&self.partial.calls);
        calls.try_for_each(|(result, (kind, _))| write!(f, ", {} = {kind:?}", result.name()))
    }
}
