//! Grouping. Each input partition aggregates its own rows, and puts its groups aside whenever they
//! fill its memory. Those are then divided by key, into parts that fit, and merged.

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use futures::{StreamExt, TryStreamExt};

use super::batches::{columns_at, positions_of, schema_of, slices};
use super::key_table::KeyTable;
use super::spill::{Prepared, Stored, by_hash};
use super::{Operator, Plan, batch_of};
use crate::error::Result;
use crate::functions::aggregates::{Accumulator, AccumulatorKind};
use crate::functions::keys::Encoder;
use crate::functions::program::Id;
use crate::io::{Batches, Task};
use crate::logical::AggregateCall;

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

/// One round of aggregating. Its result has the keys and then the calls' results.
struct Pass {
    encoder: Arc<Encoder>,
    keys: Vec<usize>,
    calls: Vec<(AccumulatorKind, usize)>,
    schema: SchemaRef,
    is_final: bool,
}

impl Aggregate {
    pub fn new(
        input: &Schema,
        keys: &[Id],
        calls: Vec<AggregateCall>,
        task: &Task,
    ) -> Result<Self> {
        let positions = positions_of(input, keys)?;
        let types = || positions.iter().map(|position| input.field(*position).data_type().clone());
        let results = calls.iter().map(|call| (&*call.id, call.output.to_arrow()));
        let schema = schema_of(keys.iter().map(|id| &**id).zip(types()).chain(results));
        let encoder = Arc::new(Encoder::new(types())?);
        let merge = Pass {
            encoder: encoder.clone(),
            keys: (0..keys.len()).collect(),
            calls: calls.iter().map(|call| call.kind.merging()).zip(keys.len()..).collect(),
            schema: schema.clone(),
            is_final: true,
        };
        let inputs = positions_of(input, calls.iter().map(|call| &call.input))?;
        let calls = calls.iter().map(|call| call.kind).zip(inputs).collect();
        let partial = Pass { encoder, keys: positions, calls, schema, is_final: false };
        let (partial, merge) = (Arc::new(partial), Arc::new(merge));
        Ok(Self { partial, merge, task: task.clone(), partials: Prepared::default() })
    }

    async fn prepare(&self, input: Plan) -> Result<Partials> {
        let task = &self.task;
        let partial = |partition| self.partial.clone().run(input.read(partition), task.clone());
        let partials = Stored::gather(input.partitions(), partial, task).await?;
        let count = partials.buckets_needed(task);
        if count == 1 || self.merge.keys.is_empty() {
            return Ok(Partials::Few(partials));
        }
        let assign = by_hash(self.merge.encoder.clone(), self.merge.keys.clone(), count);
        let divided =
            Stored::divide(partials.parts(), |part| partials.read(part), count, assign, task);
        Ok(Partials::Divided(divided.await?))
    }
}

impl Pass {
    fn run(self: Arc<Self>, mut batches: Batches, task: Task) -> Batches {
        let stream = async_stream::try_stream! {
            let (memory, mut table) = (task.reserve("aggregate"), KeyTable::default());
            let mut accumulators = self.accumulators()?;
            while let Some(batch) = batches.try_next().await? {
                self.update(&batch, &mut table, &mut accumulators)?;
                memory.resize(table.bytes() + accumulators.iter().map(|one| one.bytes()).sum::<usize>());
                if !self.is_final && memory.size() > task.working_bytes() {
                    yield self.finish(std::mem::take(&mut table), &mut accumulators)?;
                }
            }
            for batch in slices(self.finish(table, &mut accumulators)?) {
                yield batch;
            }
        };
        stream.boxed()
    }

    fn accumulators(&self) -> Result<Vec<Box<dyn Accumulator>>> {
        let results = &self.schema.fields()[self.keys.len()..];
        let calls = self.calls.iter().zip(results);
        calls.map(|((kind, _), result)| kind.accumulator(result.data_type())).collect()
    }

    fn update(
        &self,
        batch: &RecordBatch,
        table: &mut KeyTable,
        accumulators: &mut [Box<dyn Accumulator>],
    ) -> Result<()> {
        let groups: Vec<_> = if self.keys.is_empty() {
            vec![table.intern(&[]); batch.num_rows()]
        } else {
            let keys = self.encoder.keys(&columns_at(batch, &self.keys), batch.num_rows())?;
            keys.iter().map(|key| table.intern(key.data())).collect()
        };
        accumulators.iter_mut().zip(&self.calls).try_for_each(|(accumulator, (_, input))| {
            accumulator.update(batch.column(*input), &groups, table.len())
        })
    }

    fn finish(
        &self,
        table: KeyTable,
        accumulators: &mut [Box<dyn Accumulator>],
    ) -> Result<RecordBatch> {
        // Without keys there is one group, even of no rows.
        let groups = if self.keys.is_empty() { 1 } else { table.len() };
        let mut columns = self.encoder.decode(table.keys())?;
        drop(table);
        for accumulator in accumulators {
            columns.push(accumulator.finish(groups)?);
        }
        batch_of(self.schema.clone(), columns, groups)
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
                let mut groups = self.merge.clone().run(part, self.task.clone());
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
