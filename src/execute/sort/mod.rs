//! A stable sort of one partition of any size. Rows that outgrow memory become sorted runs on
//! disk, which are then merged.

mod digits;
mod merge;
mod order;
mod text;
mod threshold;
mod top_per_key;
mod unsorted;

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::SortOptions;
use arrow::datatypes::Schema;
use futures::{StreamExt, TryStreamExt};

pub(super) use order::Order;
pub(super) use top_per_key::TopPerKey;

use super::batches::{positions_of, rows_per_batch};
use super::{Operator, Plan};
use crate::error::Result;
use crate::io::{Batches, Cutoff, KeyFilter, KeyFilters, Task};
use crate::logical::SortKey;
use merge::Runs;
use threshold::Threshold;
use unsorted::Unsorted;

/// With a limit, rows are sorted and cut off once they are twice as many, and at least these.
const LEAST_ROWS_TO_CUT: usize = 256;

/// The position of each key's column, and its direction.
type Keys = Vec<(usize, SortOptions)>;

fn keys_in(schema: &Schema, keys: &[SortKey]) -> Result<Keys> {
    let positions = positions_of(schema, keys.iter().map(|(id, _)| id))?;
    Ok(positions.into_iter().zip(keys.iter().map(|(_, options)| *options)).collect())
}

pub(super) struct Sort {
    keys: Keys,
    limit: usize,
    cutoff: Option<Arc<Cutoff>>,
}

impl Sort {
    /// Only the first `limit` rows are wanted, though more may follow them.
    pub fn new(input: &Schema, keys: &[SortKey], limit: usize) -> Result<Self> {
        Ok(Self { keys: keys_in(input, keys)?, limit, cutoff: None })
    }

    /// Lets the scan below drop the rows that are too far behind to be among the first `limit` of
    /// all the partitions.
    pub fn cutting_scan(self) -> Self {
        Self {
            cutoff: self.keys.first().map(|(_, options)| Arc::new(Cutoff::new(*options))),
            ..self
        }
    }

    fn read(&self, input: &Plan, partition: usize) -> Batches {
        let Some(cutoff) = &self.cutoff else { return input.read(partition) };
        let key = input.node.schema().field(self.keys[0].0).name().as_str().into();
        let filters = KeyFilters(vec![(key, Arc::new(KeyFilter::up_to(cutoff.clone())))]);
        Plan { context: filters.attach(&input.context), node: input.node.clone() }.read(partition)
    }

    /// Keeps only the first `limit` rows, and says which later rows could replace one.
    fn cut(&self, rows: &mut Unsorted, task: &Task) -> Result<Option<Threshold>> {
        for batch in self.in_memory(rows.take(), task)? {
            rows.push(batch?);
        }
        let Some(batch) = rows.batches().last() else { return Ok(None) };
        let last = batch.slice(batch.num_rows() - 1, 1);
        if let Some(cutoff) = &self.cutoff {
            cutoff.tighten(last.column(self.keys[0].0).clone())?;
        }
        Threshold::at(&last, &self.keys).map(Some)
    }

    /// Copies each row once, as its batch is asked for.
    fn sorted(
        &self,
        rows: Unsorted,
        batch_rows: usize,
        task: &Task,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let order = Order::of(rows.len(), rows.key_columns(&self.keys), &task.job)?;
        let wanted = rows.len().min(self.limit);
        let places = move |start: usize| start..wanted.min(start + batch_rows);
        Ok((0..wanted).step_by(batch_rows).map(move |start| rows.gather(order.rows(places(start)))))
    }

    fn in_memory(
        &self,
        rows: Unsorted,
        task: &Task,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let batch_rows = rows_per_batch(rows.row_bytes());
        self.sorted(rows, batch_rows, task)
    }

    fn spill(&self, rows: Unsorted, runs: &mut Runs, task: &Task) -> Result<()> {
        let block_rows = runs.block_rows(rows.row_bytes());
        runs.add(self.sorted(rows, block_rows, task)?)
    }

    async fn sort(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let (task, mut batches) = (Task::of(&input.context)?, self.read(&input, partition));
        let (mut rows, mut runs) = (Unsorted::new(&task), None);
        let mut threshold: Option<Threshold> = None;
        while let Some(batch) = batches.try_next().await? {
            rows.push(match &threshold {
                Some(threshold) => threshold.rows_ahead(&batch)?,
                None => batch,
            });
            if rows.len() >= self.limit.saturating_mul(2).max(LEAST_ROWS_TO_CUT) {
                threshold = self.cut(&mut rows, &task)?;
            }
            if rows.is_full() {
                let runs = match &mut runs {
                    Some(runs) => runs,
                    None => runs.insert(Runs::new(&input.node.schema(), &self.keys, &task)?),
                };
                self.spill(rows.take(), runs, &task)?;
            }
        }
        let Some(mut runs) = runs else {
            return Ok(futures::stream::iter(self.in_memory(rows, &task)?).boxed());
        };
        self.spill(rows, &mut runs, &task)?;
        runs.merged().await
    }
}

impl Operator for Sort {
    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        Ok(futures::stream::once(self.sort(input, partition)).try_flatten().boxed())
    }
}
