//! Puts an exchange below each operator that needs rows which may lie in other partitions.

use super::Planner;
use super::rows::Rows;
use crate::error::Result;
use crate::execute::exchange::Distribution;
use crate::execute::physical::{JoinSpec, PhysicalOp};
use crate::functions::program::Id;
use crate::logical::{JoinKind, Op, SortKey};
use crate::optimize::JoinKey;

/// The most that a join's right side may weigh with a copy for every partition of the left.
const BROADCAST_BYTES: usize = 128 << 20;

impl Planner<'_> {
    pub(super) fn slots(&self) -> usize {
        self.task.resources.slots()
    }

    /// One process finds out while it runs whether rows are worth spreading. A cluster cannot.
    fn is_worth_spreading(&self, rows: &Rows) -> bool {
        let is_small = if self.task.is_remote() { rows.is_small() } else { rows.are_few() };
        self.slots() > 1 && !is_small
    }

    pub(super) fn exchange(&mut self, input: Rows, distribution: Distribution) -> Result<Rows> {
        let distribution = match distribution {
            Distribution::Single if input.are_few() && !self.task.is_remote() => {
                Distribution::InOrder(1)
            }
            other => other,
        };
        let text = format!("Exchange: {}", distribution.text(&mut self.printer));
        let rows = self.add(PhysicalOp::Exchange(distribution), text, vec![input])?;
        Ok(Rows { is_exchanged: true, ..rows })
    }

    pub(super) fn single(&mut self, input: Rows) -> Result<Rows> {
        if input.partitions == 1 { Ok(input) } else { self.exchange(input, Distribution::Single) }
    }

    /// One partition, of what `op` leaves of each.
    pub(super) fn reduced(
        &mut self,
        op: &Op,
        input: Rows,
        distribution: Distribution,
    ) -> Result<Rows> {
        if input.partitions == 1 {
            return Ok(input);
        }
        let rows = self.per_partition(op, input)?;
        self.exchange(Rows { depth: rows.depth - 1, ..rows }, distribution)
    }

    /// Rows that agree in these keys, in the same partition.
    pub(super) fn together(&mut self, input: Rows, keys: &[Id]) -> Result<Rows> {
        if keys.is_empty() || !self.is_worth_spreading(&input) {
            return self.single(input);
        }
        if input.are_together_by(keys) {
            return Ok(input);
        }
        let hash = Distribution::Hash { keys: keys.to_vec(), partitions: self.slots() };
        Ok(Rows { together_by: Some(keys.to_vec()), ..self.exchange(input, hash)? })
    }

    pub(super) fn in_ranges(
        &mut self,
        input: Rows,
        keys: &[SortKey],
        partitions: usize,
        is_optional: bool,
    ) -> Result<Rows> {
        if partitions == 1 || is_optional && !self.is_worth_spreading(&input) {
            return self.single(input);
        }
        self.exchange(input, Distribution::Range { keys: keys.to_vec(), partitions, is_optional })
    }

    /// The sides of a join, such that a row's matches are in the partition with the same number.
    pub(super) fn paired(&mut self, join: &JoinSpec, left: Rows, right: Rows) -> Result<Vec<Rows>> {
        let copies = left.partitions;
        let fits = right.bytes.saturating_mul(copies) <= BROADCAST_BYTES;
        let (on_left, on_right) = JoinKey::partitioning(&join.keys);
        // A full join must know which rows of the right no partition matched.
        if join.kind != JoinKind::Full && (fits || on_left.is_empty()) {
            return Ok(vec![left, self.exchange(right, Distribution::Broadcast(copies))?]);
        }
        if on_left.is_empty() || left.is_small() && right.is_small() {
            return Ok(vec![self.single(left)?, self.single(right)?]);
        }
        let partitions = self.slots();
        Ok(vec![
            self.exchange(left, Distribution::Hash { keys: on_left, partitions })?,
            self.exchange(right, Distribution::Hash { keys: on_right, partitions })?,
        ])
    }
}
