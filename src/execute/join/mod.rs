//! Joins of every kind and size.
//!
//! One side, the build side, becomes a [`table::Table`], and the other, the probe side, streams past
//! it. [`strategy`] finds out which side is smaller. If neither fits in memory, [`spilled`] divides
//! both by key.
//!
//! A table's [`index`] finds the candidates for a probe row: the rows with equal keys, through a
//! [`key_map`], and among many of those the ones in [`ranges`]. With neither, every row is a
//! candidate, which is a nested loop. The rest of the condition is tested on the pairs. [`pairs`]
//! gives the rows of inner and outer joins, and [`existence`] those of semi, anti and mark joins.

mod existence;
mod filter_targets;
mod hash_table;
mod index;
mod inequality;
mod key_map;
mod output;
mod packing;
mod pairs;
mod ranges;
mod read_ahead;
mod spec;
mod spilled;
mod strategy;
mod table;

use std::sync::{Arc, OnceLock};

use arrow::datatypes::{Schema, SchemaRef};
use datafusion::physical_plan::ExecutionPlan;
use foldhash::HashSet;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;

pub(super) use filter_targets::FilterTargets;

use super::physical::JoinSpec;
use super::spill::Prepared;
use super::{Operator, Plan};
use crate::error::Result;
use crate::io::{Batches, Task};
use spec::Spec;
use strategy::{Strategy, table_room};

pub(super) struct Join {
    spec: Arc<Spec>,
    right: Arc<dyn ExecutionPlan>,
    /// The memory for a table. It is fixed once, so that every pass chooses the same strategy.
    room: OnceLock<usize>,
    pass: Mutex<Option<Pass>>,
}

/// One reading of each partition. Its table is freed as the last of them ends, and a partition
/// that is read again starts another pass.
struct Pass {
    strategy: Arc<Prepared<Strategy>>,
    unread: HashSet<usize>,
}

impl Join {
    pub fn new(
        planned: &JoinSpec,
        left: &Schema,
        right: Arc<dyn ExecutionPlan>,
        task: &Task,
    ) -> Result<Self> {
        Ok(Self {
            spec: Arc::new(Spec::new(planned, [Arc::new(left.clone()), right.schema()], task)?),
            right,
            room: OnceLock::new(),
            pass: Mutex::default(),
        })
    }

    fn strategy_for(&self, partition: usize, partitions: usize) -> Arc<Prepared<Strategy>> {
        let mut current = self.pass.lock();
        let ongoing = current.take().filter(|pass| pass.unread.contains(&partition));
        let mut pass = ongoing.unwrap_or_else(|| Pass {
            strategy: Arc::default(),
            unread: (0..partitions).collect(),
        });
        pass.unread.remove(&partition);
        let strategy = pass.strategy.clone();
        *current = Some(pass).filter(|pass| !pass.unread.is_empty());
        strategy
    }

    async fn read(&self, left: Plan, partition: usize) -> Result<Batches> {
        let partitions = self.partitions(left.partitions());
        let right = Plan { node: self.right.clone(), context: left.context.clone() };
        let room = *self.room.get_or_init(|| table_room(&self.spec.task));
        let prepared = self.strategy_for(partition, partitions);
        let strategy = prepared.get(Strategy::choose(&self.spec, [left, right], room)).await?;
        Ok(strategy.read(partition, partitions))
    }
}

impl Operator for Join {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.spec.schema.clone()
    }

    fn partitions(&self, input: usize) -> usize {
        input.max(self.spec.task.resources.concurrency)
    }

    fn side_input(&self) -> Option<&Arc<dyn ExecutionPlan>> {
        Some(&self.right)
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let batches = async move { self.read(input, partition).await };
        Ok(futures::stream::once(batches).try_flatten().boxed())
    }
}
