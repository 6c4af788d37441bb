//! A DataFrame's rows, a batch at a time, for a consumer of any speed.

use std::collections::VecDeque;
use std::time::Duration;

use arrow::array::RecordBatch;
use futures::{StreamExt, TryStreamExt};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::Frame;
use super::observations::Observations;
use crate::error::{Error, Result};
use crate::events::{Hold, Job};
use crate::execute::{SpillBuffer, in_order};
use crate::io::Batches;
use crate::plan::Field;

/// Servers drop a reader that stalls, so after this long one more batch is read and spilled.
pub(super) const KEEP_ALIVE: Duration = Duration::from_secs(20);

/// Dropping it stops the work.
pub struct BatchIterator {
    pub fields: Vec<Field>,
    receiver: mpsc::Receiver<Result<Option<RecordBatch>>>,
    _producer: AbortOnDropHandle<()>,
    _hold: Hold,
}

impl Frame {
    /// Reads up to the first row, since until then the job can still start again.
    pub async fn iterate(&self, job: &Job) -> Result<BatchIterator> {
        self.run_unobserved(job, async |fields, plan, task| {
            let partitions = plan.partitions();
            let mut batches = in_order(plan, 0..partitions)
                .try_filter(|batch| std::future::ready(batch.num_rows() > 0))
                .fuse();
            let first = futures::stream::iter(batches.try_next().await?.map(Ok));
            Ok(BatchIterator::new(
                fields,
                observed(first.chain(batches).boxed(), self.observations(job)?),
                SpillBuffer::new(task),
                KEEP_ALIVE,
                job,
            ))
        })
        .await
    }
}

/// The same batches, whose end is that of the action.
fn observed(mut batches: Batches, observations: Observations) -> Batches {
    let stream = async_stream::try_stream! {
        loop {
            let next = batches.try_next().await.inspect_err(|error| observations.settle(Some(error)));
            let Some(batch) = next? else { break };
            yield batch;
        }
        observations.settle(None);
    };
    stream.boxed()
}

impl BatchIterator {
    fn new(
        fields: Vec<Field>,
        batches: Batches,
        spill: SpillBuffer,
        keep_alive: Duration,
        job: &Job,
    ) -> Self {
        let (sender, receiver) = mpsc::channel(1);
        Self {
            fields,
            receiver,
            _hold: job.hold(),
            _producer: AbortOnDropHandle::new(tokio::spawn(produce(
                batches, sender, spill, keep_alive,
            ))),
        }
    }

    /// Not to be called again after the end or an error.
    pub async fn next(&mut self, job: &Job) -> Result<Option<RecordBatch>> {
        let vanished = || Err(Error::internal("an iterator's producer ended early"));
        job.unless_cancelled(async { self.receiver.recv().await.unwrap_or_else(vanished) }).await
    }
}

/// Sends each batch, and then the end or an error.
async fn produce(
    mut batches: Batches,
    sender: mpsc::Sender<Result<Option<RecordBatch>>>,
    spill: SpillBuffer,
    keep_alive: Duration,
) {
    let is_batch = |item: &Result<Option<_>>| matches!(item, Ok(Some(_)));
    let mut spilled = VecDeque::new();
    loop {
        match tokio::time::timeout(keep_alive, sender.reserve()).await {
            Ok(Ok(slot)) => {
                let item = match spilled.pop_front() {
                    Some(item) => Result::and_then(item, |block: Option<_>| {
                        block.map(|block| spill.get(&block)).transpose()
                    }),
                    None => batches.try_next().await,
                };
                let is_last = !matches!(item, Ok(Some(_)));
                slot.send(item);
                if is_last {
                    return;
                }
            }
            Ok(Err(_dropped)) => return,
            Err(_stalled) if spilled.back().is_none_or(is_batch) => {
                spilled.push_back(
                    batches
                        .try_next()
                        .await
                        .and_then(|batch| batch.map(|batch| spill.put(batch)).transpose()),
                );
            }
            Err(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{ArrayRef, AsArray, Int64Array};
    use arrow::datatypes::Int64Type;

    use super::*;
    use crate::session::Session;
    use crate::settings::Settings;

    #[tokio::test]
    async fn a_stalled_consumer_keeps_the_source_moving_and_gets_every_batch_in_order() -> Result<()>
    {
        let job = Job::default();
        let spill = SpillBuffer::new(&Session::new(Settings::default(), None)?.task(&job));
        let (drained, source_drained) = tokio::sync::oneshot::channel();
        let batches = async_stream::try_stream! {
            for value in 0..5 {
                yield RecordBatch::try_from_iter([("n", Arc::new(Int64Array::from(vec![value])) as ArrayRef)])?;
            }
            let _ = drained.send(());
        };
        let mut iterator =
            BatchIterator::new(Vec::new(), batches.boxed(), spill, Duration::from_millis(1), &job);

        assert!(matches!(
            tokio::time::timeout(Duration::from_secs(30), source_drained).await,
            Ok(Ok(()))
        ));
        let mut values = Vec::new();
        while let Some(batch) = iterator.next(&job).await? {
            values.push(batch.column(0).as_primitive::<Int64Type>().value(0));
        }
        assert_eq!(values, [0, 1, 2, 3, 4]);
        Ok(())
    }
}
