//! What both halves of an aggregate do: find each row's group, and add the row to it.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::execution::memory_pool::MemoryReservation;

use crate::error::Result;
use crate::execute::batch_of;
use crate::execute::batches::{BATCH_ROWS, columns_at, positions_of, rows_for_width, schema_of};
use crate::functions::aggregates::{Accumulator, AccumulatorKind};
use crate::functions::group_table::GroupTable;
use crate::functions::program::Id;
use crate::io::Task;
use crate::logical::AggregateCall;
use crate::values::arrays::with_own_items;

/// Each call's results become one array, which holds at most 2 GB.
const MOST_BYTES: usize = 1 << 30;

/// One round of aggregating. Its result has the keys and then the calls' results.
pub struct Pass {
    pub keys: Vec<usize>,
    pub calls: Vec<(AccumulatorKind, usize)>,
    pub schema: SchemaRef,
}

impl Pass {
    pub fn partial(input: &Schema, keys: &[Id], calls: &[AggregateCall]) -> Result<Self> {
        let positions = positions_of(input, keys)?;
        let types = positions.iter().map(|position| input.field(*position).data_type().clone());
        let results = calls.iter().map(|call| (&*call.id, call.output.to_arrow()));
        let schema = schema_of(keys.iter().map(|id| &**id).zip(types).chain(results));
        let inputs = positions_of(input, calls.iter().map(|call| &call.input))?;
        let calls = calls.iter().map(|call| call.kind).zip(inputs).collect();
        Ok(Self { keys: positions, calls, schema })
    }

    /// The round over the results of partial ones.
    pub fn merging(partials: &Schema, keys: &[Id], calls: &[AggregateCall]) -> Result<Self> {
        let merge = |call: &AggregateCall| AggregateCall {
            kind: call.kind.merging(),
            input: call.id.clone(),
            ..call.clone()
        };
        Self::partial(partials, keys, &calls.iter().map(merge).collect::<Vec<_>>())
    }

    fn table(&self) -> Result<GroupTable> {
        let keys = &self.schema.fields()[..self.keys.len()];
        GroupTable::new(keys.iter().map(|key| key.data_type().clone()))
    }
}

/// The groups that a pass has so far.
pub(super) struct Groups {
    pass: Arc<Pass>,
    table: GroupTable,
    accumulators: Vec<Box<dyn Accumulator>>,
    memory: MemoryReservation,
}

impl Groups {
    pub fn new(pass: Arc<Pass>, task: &Task) -> Result<Self> {
        let calls = pass.calls.iter().zip(&pass.schema.fields()[pass.keys.len()..]);
        let accumulators = calls.map(|((kind, _), result)| kind.accumulator(result.data_type()));
        let accumulators = accumulators.collect::<Result<_>>()?;
        Ok(Self { table: pass.table()?, accumulators, memory: task.reserve("aggregate"), pass })
    }

    /// Without keys there is one group, even of no rows.
    pub fn len(&self) -> usize {
        if self.pass.keys.is_empty() { 1 } else { self.table.len() }
    }

    pub fn is_full(&self, task: &Task) -> bool {
        self.memory.size() >= MOST_BYTES || task.must_spill(self.memory.size())
    }

    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let groups = self.table.assign(&columns_at(batch, &self.pass.keys), batch.num_rows())?;
        self.accumulate(batch, &groups, self.len())?;
        let states: usize = self.accumulators.iter().map(|one| one.bytes()).sum();
        self.memory.resize(self.table.bytes() + states);
        Ok(())
    }

    fn accumulate(&mut self, batch: &RecordBatch, groups: &[u32], total: usize) -> Result<()> {
        let mut calls = self.accumulators.iter_mut().zip(&self.pass.calls);
        calls.try_for_each(|(call, (_, input))| call.update(batch.column(*input), groups, total))
    }

    fn results(&mut self, total: usize) -> Result<Vec<ArrayRef>> {
        self.accumulators.iter_mut().map(|accumulator| accumulator.finish(total)).collect()
    }

    /// The result if each row were a group of its own. There must be no other groups.
    pub fn one_for_each(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let rows = batch.num_rows();
        self.accumulate(batch, &Vec::from_iter(0..rows as u32), rows)?;
        let columns = [columns_at(batch, &self.pass.keys), self.results(rows)?].concat();
        batch_of(self.pass.schema.clone(), columns, rows)
    }

    /// Takes all the groups out, in the order they were first seen.
    pub fn drain(&mut self) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let (total, schema) = (self.len(), self.pass.schema.clone());
        let keys = std::mem::replace(&mut self.table, self.pass.table()?).into_keys();
        let (results, memory) = (self.results(total)?, self.memory.take());
        let step = rows_for_width(schema.fields().len()).min(BATCH_ROWS);
        Ok((0..total).step_by(step).map(move |start| {
            let (_counted_until_dropped, rows) = (&memory, step.min(total - start));
            let mut columns = keys.arrays(start..start + rows)?;
            columns.extend(results.iter().map(|result| slice_of(result, start, rows)));
            batch_of(schema.clone(), columns, rows)
        }))
    }
}

fn slice_of(results: &ArrayRef, start: usize, rows: usize) -> ArrayRef {
    match results.as_list_opt() {
        Some(lists) => Arc::new(with_own_items(&lists.slice(start, rows))),
        None => results.slice(start, rows),
    }
}
