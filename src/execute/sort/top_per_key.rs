//! Drops rows that rank too low within their key, and leaves the others in their order.
//!
//! A row's rank among some rows is never worse than among all, so the operator may look at any
//! part of its input at a time. It never spills: when memory is full, it passes on what it holds.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{BooleanArray, BooleanBufferBuilder};
use arrow::compute::filter_record_batch;
use arrow::datatypes::Schema;
use futures::{StreamExt, TryStreamExt};

use super::unsorted::Unsorted;
use super::{Keys, Order, keys_in};
use crate::error::Result;
use crate::events::Job;
use crate::execute::{Operator, Plan};
use crate::functions::windows::Ranking;
use crate::io::{Batches, Task};
use crate::logical::{RankLimit, window_keys};

/// So many rows are still sorted within the cache.
const FIRST_ROWS: usize = 1 << 15;
/// How many times more rows than were left must come before the next pruning.
const GROWTH: usize = 8;

pub struct TopPerKey {
    partition: Keys,
    order: Keys,
    ranking: Ranking,
    limit: usize,
}

impl TopPerKey {
    pub fn new(input: &Schema, top: &RankLimit) -> Result<Self> {
        let mut partition = keys_in(input, &window_keys(&top.partition, &top.order))?;
        let order = partition.split_off(top.partition.len());
        Ok(Self { partition, order, ranking: top.ranking, limit: top.limit })
    }

    fn prune(&self, rows: &mut Unsorted, job: &Job) -> Result<()> {
        let mut order = Order::of(rows.len(), rows.key_columns(&self.partition), job)?;
        order.ties.retain(|key| key.len() > self.limit);
        let keys = order.ties.clone();
        order.break_ties(rows.key_columns(&self.order), job)?;

        let (mut is_kept, mut peers) = (BooleanBufferBuilder::new(rows.len()), &order.ties[..]);
        is_kept.append_n(rows.len(), true);
        for key in keys {
            let count = peers.iter().take_while(|tie| tie.start < key.end).count();
            let (own, later) = peers.split_at(count);
            order.rows(self.cut(key.start, own).min(key.end)..key.end).for_each(|row| {
                is_kept.set_bit(row, false);
            });
            peers = later;
        }
        let (is_kept, mut start) = (BooleanArray::new(is_kept.finish(), None), 0);
        for batch in rows.take().into_batches() {
            rows.push(filter_record_batch(&batch, &is_kept.slice(start, batch.num_rows()))?);
            start += batch.num_rows();
        }
        Ok(())
    }

    /// The first place past the limit, in a key that starts at `start` and has these ties.
    fn cut(&self, start: usize, ties: &[Range<usize>]) -> usize {
        let mut cut = start + self.limit;
        for tie in ties {
            match self.ranking {
                Ranking::Rank if tie.start < cut => cut = cut.max(tie.end),
                Ranking::DenseRank if tie.start < cut => cut += tie.len() - 1,
                _ => break,
            }
        }
        cut
    }
}

impl Operator for TopPerKey {
    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let task = Task::of(&input.context)?;
        let stream = async_stream::try_stream! {
            let (mut batches, mut rows) = (input.read(partition), Unsorted::new(&task));
            let mut due = FIRST_ROWS;
            loop {
                let batch = batches.try_next().await?;
                let has_ended = batch.is_none();
                batch.into_iter().for_each(|batch| rows.push(batch));
                let (before, was_full) = (rows.len(), rows.is_full());
                if has_ended || was_full || before >= due {
                    self.prune(&mut rows, &task.job)?;
                    due = FIRST_ROWS.max(GROWTH * rows.len());
                }
                if has_ended || (was_full && 2 * rows.len() > before) {
                    for batch in rows.take().into_batches() {
                        yield batch;
                    }
                }
                if has_ended {
                    break;
                }
            }
        };
        Ok(stream.boxed())
    }
}
