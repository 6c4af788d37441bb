//! Which partitions of the next fragment a task's rows go to.

use arrow::array::RecordBatch;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::Supplies;
use crate::error::Result;
use crate::execute::exchange::{Distribution, assigned, hashed, ranged};
use crate::execute::{Plan, divided, group_of};
use crate::io::Task;

#[derive(Clone, Serialize, Deserialize)]
pub struct Route {
    pub(super) distribution: Distribution,
    /// Where its partitions start among the next fragment's, which a union may have widened.
    pub(super) first: usize,
    /// For ranges, the number of the held rows that have their bounds.
    pub(super) bounds: usize,
}

/// Rows, and the partitions that get them.
pub type Parcel = (std::ops::Range<usize>, RecordBatch);

impl Route {
    pub async fn send(
        &self,
        plan: Plan,
        partition: usize,
    ) -> Result<BoxStream<'static, Result<Parcel>>> {
        let (partitions, first, schema) =
            (self.distribution.partitions(), self.first, plan.node.schema());
        let whole_to = |targets: std::ops::Range<usize>| {
            let batches =
                plan.read(partition).try_filter(|batch| std::future::ready(batch.num_rows() > 0));
            Ok(batches.map_ok(move |batch| (targets.clone(), batch)).boxed())
        };
        let assign = match &self.distribution {
            Distribution::Broadcast(_) => return whole_to(first..first + partitions),
            _ if partitions == 1 => return whole_to(first..first + 1),
            Distribution::Single | Distribution::InOrder(_) => {
                let inputs = plan.partitions();
                let is_own =
                    |group: &usize| group_of(*group, inputs, partitions).contains(&partition);
                let group = first + (0..partitions).find(is_own).unwrap_or(0);
                return whole_to(group..group + 1);
            }
            Distribution::Assigned { target, .. } => {
                assigned(&schema, target, plan.partitions(), partitions)?
            }
            Distribution::Hash { keys, .. } => hashed(&schema, keys, partitions)?,
            Distribution::Range { keys, .. } => {
                let bounds = <dyn Supplies>::of(&plan.context)?.held(self.bounds, 0);
                ranged(&schema, keys, &bounds.try_collect::<Vec<_>>().await?)?
            }
        };
        let task = Task::of(&plan.context)?;
        let parts = divided(plan.read(partition), partition, partitions, assign, task);
        Ok(parts.map_ok(move |(part, batch)| (first + part..first + part + 1, batch)).boxed())
    }
}
