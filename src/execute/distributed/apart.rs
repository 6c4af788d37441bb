//! Runs an operator on each partition as if that were its whole input.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::physical_plan::{ExecutionPlan, displayable};

use super::fragment::Whole;
use crate::error::Result;
use crate::execute::planner::{Branch, build, over, pop};
use crate::execute::{Operator, Plan, in_order};
use crate::io::{Batches, Task};
use crate::optimize::Stage;

pub(super) struct Apart {
    whole: Whole,
    /// A join's right side, which has the left's partitions.
    right: Option<Arc<dyn ExecutionPlan>>,
    schema: SchemaRef,
    description: String,
}

impl Whole {
    /// The operator over one partition of its inputs.
    fn build(
        &self,
        left: Arc<dyn ExecutionPlan>,
        right: Option<Arc<dyn ExecutionPlan>>,
        partition: usize,
        task: &Task,
    ) -> Result<Branch> {
        let stage = match self.clone() {
            Self::Op(op) => Stage::Op(op),
            Self::Join(kind, keys, residual) => {
                Stage::Join { kind, keys, residual: residual.map(|residual| residual.0) }
            }
        };
        let inputs = std::iter::once(left).chain(right);
        let mut stack = inputs.map(|input| over(input, Only(partition))).collect();
        // None of these steps calls Python.
        build(stage, &mut stack, &mut |_| 0, task)
    }
}

impl Apart {
    pub fn over(whole: Whole, stack: &mut Vec<Branch>, task: &Task) -> Result<Branch> {
        let right = matches!(whole, Whole::Join(..)).then(|| pop(stack)).transpose()?;
        let (right, left) = (right.map(|right| right.node), pop(stack)?.node);
        let Branch { node, sorted, .. } = whole.build(left.clone(), right.clone(), 0, task)?;
        let description = displayable(&*node).one_line().to_string().trim_end().to_owned();
        Ok(Branch {
            sorted,
            ..over(left, Self { whole, right, schema: node.schema(), description })
        })
    }
}

impl Operator for Apart {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.schema.clone()
    }

    fn side_input(&self) -> Option<&Arc<dyn ExecutionPlan>> {
        self.right.as_ref()
    }

    fn execute(self: Arc<Self>, Plan { node, context }: Plan, partition: usize) -> Result<Batches> {
        let node =
            self.whole.build(node, self.right.clone(), partition, &Task::of(&context)?)?.node;
        let plan = Plan { node, context };
        let partitions = plan.partitions();
        Ok(in_order(plan, 0..partitions))
    }
}

impl fmt::Display for Apart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, in each partition", self.description)
    }
}

struct Only(usize);

impl Operator for Only {
    fn partitions(&self, _: usize) -> usize {
        1
    }

    fn execute(self: Arc<Self>, input: Plan, _: usize) -> Result<Batches> {
        Ok(input.read(self.0))
    }
}

impl fmt::Display for Only {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Partition: {}", self.0)
    }
}
