//! The shuffle. All input is divided first, so output partitions can be read in any order and a
//! few at a time, which DataFusion's streaming repartition does not allow.

use std::fmt;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Int32Type;
use futures::{StreamExt, TryStreamExt};

use super::spill::{Assign, Prepared, Stored};
use super::{Operator, Plan};
use crate::error::Result;
use crate::io::{Batches, Task};

pub(super) struct Repartition {
    partitions: usize,
    /// The column that holds each row's partition.
    target: Option<usize>,
    shuffled: Prepared<Arc<Stored>>,
}

impl Repartition {
    pub fn new(partitions: usize, target: Option<usize>) -> Self {
        Self { partitions, target, shuffled: Prepared::default() }
    }

    async fn shuffle(&self, input: Plan) -> Result<Arc<Stored>> {
        let (inputs, outputs) = (input.partitions(), self.partitions);
        let assign = assignment(self.target, inputs, outputs);
        let task = Task::of(&input.context)?;
        Stored::divide(inputs, |partition| input.read(partition), outputs, assign, &task).await
    }
}

/// By the column at `target`, or else in turn.
pub(super) fn assignment(target: Option<usize>, inputs: usize, outputs: usize) -> Assign {
    match target {
        Some(column) => Arc::new(move |batch, _, _| {
            let targets = batch.column(column).as_primitive::<Int32Type>().values();
            Ok(targets.iter().map(|target| *target as usize).collect())
        }),
        None => Arc::new(move |batch, partition, seen| {
            let first = partition * outputs / inputs + seen;
            Ok((first..first + batch.num_rows()).map(|turn| turn % outputs).collect())
        }),
    }
}

impl Operator for Repartition {
    fn partitions(&self, _: usize) -> usize {
        self.partitions
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let batches = async move {
            self.shuffled.get(self.shuffle(input)).await.map(|stored| stored.read(partition))
        };
        Ok(futures::stream::once(batches).try_flatten().boxed())
    }
}

impl fmt::Display for Repartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = if self.target.is_some() { "by hash" } else { "in turn" };
        write!(f, "Repartition: {} {how}", self.partitions)
    }
}
