//! The operators that join partitions in their order.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};

use super::{Batches, Operator, Plan, in_background};
use crate::error::Result;

/// The rows of these partitions, one partition after another.
pub fn in_order(plan: Plan, partitions: Range<usize>) -> Batches {
    futures::stream::iter(partitions).flat_map(move |partition| plan.read(partition)).boxed()
}

pub(super) struct Coalesce(pub usize);

impl Operator for Coalesce {
    fn partitions(&self, input: usize) -> usize {
        self.0.min(input)
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let (inputs, outputs) = (input.partitions(), self.partitions(input.partitions()));
        let group = partition * inputs / outputs..(partition + 1) * inputs / outputs;
        // With few partitions left, producing and consuming rows each get a core.
        Ok(in_background(in_order(input, group)))
    }
}

impl fmt::Display for Coalesce {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Coalesce: {}", self.0)
    }
}

pub(super) struct Limit(pub usize);

impl Operator for Limit {
    fn partitions(&self, _: usize) -> usize {
        1
    }

    fn execute(self: Arc<Self>, input: Plan, _: usize) -> Result<Batches> {
        let stream = async_stream::try_stream! {
            let (mut wanted, partitions) = (self.0, input.partitions());
            let mut batches = in_order(input, 0..partitions);
            while wanted > 0 {
                let Some(batch) = batches.try_next().await? else { break };
                let taken = wanted.min(batch.num_rows());
                wanted -= taken;
                yield batch.slice(0, taken);
            }
        };
        Ok(stream.boxed())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Limit: {}", self.0)
    }
}
