//! Which partitions of the next fragment a task's rows go to.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Schema;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use super::Supplies;
use crate::error::Result;
use crate::execute::Plan;
use crate::execute::batches::{columns_at, positions_of};
use crate::execute::coalesce::group_of;
use crate::execute::repartition::assignment;
use crate::execute::sort::SortKeys;
use crate::execute::spill::{Assign, divided};
use crate::functions::keys::Encoder;
use crate::functions::program::Id;
use crate::io::Task;
use crate::logical::{SortKey, sort_keys};

#[derive(Clone, Serialize, Deserialize)]
pub struct Route {
    pub(super) by: By,
    pub(super) partitions: usize,
    /// Where those partitions start among the next fragment's, which a union may have widened.
    pub(super) first: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum By {
    /// Neighbouring partitions go to the same one.
    Neighbours,
    /// Every partition gets all the rows.
    Everyone,
    /// A column gives the partition, or else rows are dealt out in turn.
    Number(Option<Id>),
    Hash(Vec<Id>),
    /// The held rows with this number have the last key of each partition.
    Range(#[serde(with = "sort_keys")] Vec<SortKey>, usize),
}

/// Rows, and the partitions that get them.
pub type Parcel = (std::ops::Range<usize>, RecordBatch);

impl Route {
    pub async fn send(
        &self,
        plan: Plan,
        partition: usize,
    ) -> Result<BoxStream<'static, Result<Parcel>>> {
        let (partitions, first, schema) = (self.partitions, self.first, plan.node.schema());
        let whole_to = |targets: std::ops::Range<usize>| {
            let batches =
                plan.read(partition).try_filter(|batch| std::future::ready(batch.num_rows() > 0));
            Ok(batches.map_ok(move |batch| (targets.clone(), batch)).boxed())
        };
        let assign = match &self.by {
            By::Everyone => return whole_to(first..first + partitions),
            _ if partitions == 1 => return whole_to(first..first + 1),
            By::Neighbours => {
                let inputs = plan.partitions();
                let is_own =
                    |group: &usize| group_of(*group, inputs, partitions).contains(&partition);
                let group = first + (0..partitions).find(is_own).unwrap_or(0);
                return whole_to(group..group + 1);
            }
            By::Number(id) => {
                assignment(positions_of(&schema, id)?.pop(), plan.partitions(), partitions)
            }
            By::Hash(keys) => by_hash(&schema, keys, partitions)?,
            By::Range(keys, number) => {
                let bounds = <dyn Supplies>::of(&plan.context)?.held(*number, 0);
                by_range(SortKeys::new(&schema, keys)?, &bounds.try_collect::<Vec<_>>().await?)
            }
        };
        let task = Task::of(&plan.context)?;
        let parts = divided(plan.read(partition), partition, partitions, assign, task);
        Ok(parts.map_ok(move |(part, batch)| (first + part..first + part + 1, batch)).boxed())
    }
}

/// Not the hash by which a task spills, which would find all its keys alike.
fn by_hash(schema: &Schema, keys: &[Id], partitions: usize) -> Result<Assign> {
    let keys = positions_of(schema, keys)?;
    let encoder = Encoder::new(keys.iter().map(|key| schema.field(*key).data_type().clone()))?;
    Ok(Arc::new(move |batch, _, _| {
        let rows = encoder.keys(&columns_at(batch, &keys), batch.num_rows())?;
        Ok(rows.iter().map(|row| XxHash64::oneshot(0, row.data()) as usize % partitions).collect())
    }))
}

fn by_range(keys: SortKeys, bounds: &[RecordBatch]) -> Assign {
    let bounds =
        bounds.iter().flat_map(|batch| batch.column(0).as_binary::<i32>().iter().flatten());
    let bounds: Vec<_> = bounds.map(<[u8]>::to_vec).collect();
    Arc::new(move |batch, _, _| {
        let place = |key: &[u8]| bounds.partition_point(|bound| bound.as_slice() < key);
        Ok(keys.of(batch)?.iter().map(|key| place(key.data())).collect())
    })
}
