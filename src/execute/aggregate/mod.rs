//! Grouping, in two halves with an exchange by key between them.

mod merge;
mod observe;
mod partial;
mod pass;

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};

use super::{Operator, Plan};
use crate::error::Result;
use crate::functions::program::Id;
use crate::io::{Batches, Task};
use crate::logical::AggregateCall;
use merge::merged;
pub(super) use observe::Observe;
use partial::partial;
use pass::Pass;

/// Gives a partition's groups with what each call has made of them so far. A key may come again.
pub(super) struct PartialAggregate {
    pass: Arc<Pass>,
    task: Task,
}

/// Merges the partial groups of a partition, which has all those of its keys.
pub(super) struct FinalAggregate {
    pass: Arc<Pass>,
    task: Task,
}

impl PartialAggregate {
    pub fn new(input: &Schema, keys: &[Id], calls: &[AggregateCall], task: &Task) -> Result<Self> {
        Ok(Self { pass: Arc::new(Pass::partial(input, keys, calls)?), task: task.clone() })
    }
}

impl FinalAggregate {
    pub fn new(input: &Schema, keys: &[Id], calls: &[AggregateCall], task: &Task) -> Result<Self> {
        Ok(Self { pass: Arc::new(Pass::merging(input, keys, calls)?), task: task.clone() })
    }
}

impl Operator for PartialAggregate {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.pass.schema.clone()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        Ok(partial(self.pass.clone(), input.read(partition), self.task.clone()))
    }
}

impl Operator for FinalAggregate {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.pass.schema.clone()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        Ok(merged(self.pass.clone(), input.read(partition), self.task.clone()))
    }
}
