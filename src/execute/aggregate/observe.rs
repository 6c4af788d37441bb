//! Aggregates the rows that pass through it, and tells the job.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;

use super::pass::{Groups, Pass};
use crate::error::{Error, Result};
use crate::events::{MetricsOrigin, MetricsPart, OpenMetrics};
use crate::execute::{Operator, Plan};
use crate::io::{Batches, Task};
use crate::logical::AggregateCall;
use crate::portable::batch_to_bytes;

pub(in crate::execute) struct Observe {
    observer: u64,
    operator: u64,
    pass: Arc<Pass>,
}

impl Observe {
    pub fn new(
        input: &Schema,
        observer: u64,
        operator: u64,
        calls: &[AggregateCall],
    ) -> Result<Self> {
        Ok(Self { observer, operator, pass: Arc::new(Pass::partial(input, &[], calls)?) })
    }
}

struct Attempt {
    origin: MetricsOrigin,
    /// The one group, and which of the partition's rows are in it.
    untaken: Mutex<(Groups, Range<usize>)>,
}

impl Attempt {
    /// Returns whether the group has grown too large to take more.
    fn add(&self, batch: &RecordBatch, task: &Task) -> Result<bool> {
        let (group, rows) = &mut *self.untaken.lock();
        group.add(batch)?;
        rows.end += batch.num_rows();
        Ok(group.is_full(task))
    }
}

impl OpenMetrics for Attempt {
    fn take_part(&self) -> Option<MetricsPart> {
        let (group, untaken) = &mut *self.untaken.lock();
        let rows = untaken.clone();
        untaken.start = rows.end;
        let mut partial = || -> Result<_> {
            let batch = group.drain()?.next().ok_or_else(|| Error::internal("no group"))??;
            Ok(batch_to_bytes(&batch)?.into())
        };
        (!rows.is_empty()).then(|| MetricsPart { origin: self.origin, rows, partial: partial() })
    }
}

impl Operator for Observe {
    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let task = Task::of(&input.context)?;
        let Self { observer, operator, .. } = *self;
        let origin = MetricsOrigin { observer, operator, partition, attempt: rand::random() };
        let untaken = Mutex::new((Groups::new(self.pass.clone(), &task)?, 0..0));
        let attempt = Arc::new(Attempt { origin, untaken });
        let stream = async_stream::try_stream! {
            let (metrics, mut batches) = (task.job.metrics(), input.read(partition));
            metrics.open(origin.attempt, attempt.clone());
            while let Some(batch) = batches.try_next().await? {
                if attempt.add(&batch, &task)? {
                    metrics.add(attempt.take_part());
                }
                yield batch;
            }
            metrics.close(origin.attempt);
        };
        Ok(stream.boxed())
    }
}
