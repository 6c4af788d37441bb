//! The operators that join partitions in their order, and cut them short.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};

use super::{Operator, Plan};
use crate::error::Result;
use crate::io::{Batches, in_background};

/// The rows of these partitions, one partition after another.
pub fn in_order(plan: Plan, partitions: Range<usize>) -> Batches {
    futures::stream::iter(partitions).flat_map(move |partition| plan.read(partition)).boxed()
}

/// The input partitions that make up an output partition.
pub fn group_of(partition: usize, inputs: usize, outputs: usize) -> Range<usize> {
    partition * inputs / outputs..(partition + 1) * inputs / outputs
}

pub(super) struct Coalesce(pub usize);

impl Operator for Coalesce {
    fn partitions(&self, input: usize) -> usize {
        self.0.min(input)
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let (inputs, outputs) = (input.partitions(), self.partitions(input.partitions()));
        let group = group_of(partition, inputs, outputs);
        // With few partitions left, producing and consuming rows each get a core.
        Ok(in_background(in_order(input, group)))
    }
}

pub(super) struct Slice {
    pub skip: usize,
    pub take: usize,
}

impl Operator for Slice {
    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let stream = async_stream::try_stream! {
            let (mut unwanted, mut wanted) = (self.skip, self.take);
            let mut batches = input.read(partition);
            while wanted > 0 {
                let Some(batch) = batches.try_next().await? else { break };
                let skipped = unwanted.min(batch.num_rows());
                let taken = wanted.min(batch.num_rows() - skipped);
                (unwanted, wanted) = (unwanted - skipped, wanted - taken);
                yield batch.slice(skipped, taken);
            }
        };
        Ok(stream.boxed())
    }
}

pub(super) struct Tail(pub usize);

impl Operator for Tail {
    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let stream = async_stream::try_stream! {
            let (mut kept, mut rows) = (VecDeque::new(), 0);
            let mut batches = input.read(partition);
            while let Some(batch) = batches.try_next().await? {
                rows += batch.num_rows();
                kept.push_back(batch);
                while rows > self.0 && let Some(oldest) = kept.pop_front() {
                    let surplus = oldest.num_rows().min(rows - self.0);
                    rows -= surplus;
                    if surplus < oldest.num_rows() {
                        kept.push_front(oldest.slice(surplus, oldest.num_rows() - surplus));
                    }
                }
            }
            for batch in kept {
                yield batch;
            }
        };
        Ok(stream.boxed())
    }
}
