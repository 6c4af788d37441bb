//! A join on a cluster, where a task has one partition of each side.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::physical_plan::ExecutionPlan;

use super::physical::JoinSpec;
use super::{Operator, Plan, in_order, over};
use crate::error::Result;
use crate::io::{Batches, Task};

pub(super) struct PartitionJoin {
    join: JoinSpec,
    right: Arc<dyn ExecutionPlan>,
    schema: SchemaRef,
}

impl PartitionJoin {
    pub fn new(
        join: JoinSpec,
        left: &SchemaRef,
        right: Arc<dyn ExecutionPlan>,
        task: &Task,
    ) -> Result<Self> {
        let schema = join.operator(left, right.clone(), task)?.schema(left.clone());
        Ok(Self { join, right, schema })
    }
}

impl Operator for PartitionJoin {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.schema.clone()
    }

    fn side_input(&self) -> Option<&Arc<dyn ExecutionPlan>> {
        Some(&self.right)
    }

    fn execute(self: Arc<Self>, Plan { node, context }: Plan, partition: usize) -> Result<Batches> {
        let [left, right] = [node, self.right.clone()].map(|side| over(side, Only(partition)));
        let join = self.join.operator(&left.schema(), right, &Task::of(&context)?)?;
        let plan = Plan { node: over(left, join), context };
        let partitions = plan.partitions();
        Ok(in_order(plan, 0..partitions))
    }
}

/// One partition of its input.
struct Only(usize);

impl Operator for Only {
    fn partitions(&self, _: usize) -> usize {
        1
    }

    fn execute(self: Arc<Self>, input: Plan, _: usize) -> Result<Batches> {
        Ok(input.read(self.0))
    }
}
