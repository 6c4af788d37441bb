//! The joins that only ask whether a row has a match: semi, anti and mark.
//!
//! Without a residual they make no pairs. With one, a row's candidates are tested in rounds of
//! growing size, which end at its first match.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow::array::{Array, RecordBatch};
use arrow::buffer::BooleanBuffer;
use futures::StreamExt;
use tokio::sync::OnceCell;

use super::index::{Index, Layout, Pairs};
use super::key_map::NO_ROW;
use super::output::{batch_of_tested, merged};
use super::spec::{Side, Spec};
use super::table::{Role, Table};
use crate::error::Result;
use crate::events::give_way;
use crate::execute::batches::{row_bytes, rows_per_batch};
use crate::io::Batches;

/// Which rows have had a match.
pub struct Marks(Vec<AtomicBool>);

impl Marks {
    pub fn new(rows: usize) -> Self {
        Self((0..rows).map(|_| AtomicBool::new(false)).collect())
    }

    #[inline]
    pub fn has(&self, row: u32) -> bool {
        self.0[row as usize].load(Ordering::Relaxed)
    }

    #[inline]
    pub fn set(&self, row: u32) {
        // Reading first keeps the cores from taking the same memory from each other.
        if !self.has(row) {
            self.0[row as usize].store(true, Ordering::Relaxed);
        }
    }

    /// False if the row had a match before, on any core.
    pub fn set_once(&self, row: u32) -> bool {
        !self.0[row as usize].swap(true, Ordering::Relaxed)
    }

    fn of(&self, rows: usize, row_at: impl Fn(usize) -> u32) -> BooleanBuffer {
        BooleanBuffer::collect_bool(rows, |at| row_at(at) != NO_ROW && self.has(row_at(at)))
    }
}

/// Has a bit for each null-aware key that is null.
type NullPattern = usize;

/// The build rows by where their nulls are. Two rows may match if they agree in the keys that
/// neither has a null in, so each set of such keys gets an index when a probe row first needs it.
pub struct NullIndexes(Vec<(NullPattern, BooleanBuffer, Vec<OnceCell<Index>>)>);

impl NullIndexes {
    pub fn new(spec: &Spec, rows: &RecordBatch, side: Side) -> Self {
        let unbuilt = || (0..1 << spec.null_aware_keys.len()).map(|_| OnceCell::new()).collect();
        let patterns = by_null_pattern(spec, rows, side).into_iter();
        Self(patterns.map(|(pattern, rows)| (pattern, rows, unbuilt())).collect())
    }
}

/// The patterns that occur, each with its rows.
fn by_null_pattern(
    spec: &Spec,
    batch: &RecordBatch,
    side: Side,
) -> Vec<(NullPattern, BooleanBuffer)> {
    if spec.null_aware_keys.is_empty() {
        return Vec::new();
    }
    let mut patterns = vec![(0, BooleanBuffer::new_set(batch.num_rows()))];
    for (bit, key) in spec.null_aware_keys.iter().enumerate() {
        let Some(nulls) = batch.column(key.columns[side]).logical_nulls() else { continue };
        let split = |(pattern, rows): (NullPattern, BooleanBuffer)| {
            [(pattern, &rows & nulls.inner()), (pattern | 1 << bit, &rows & &!nulls.inner())]
        };
        patterns = patterns.into_iter().flat_map(split).collect();
    }
    patterns.retain(|(_, rows)| rows.count_set_bits() > 0);
    patterns
}

impl Table {
    pub async fn test_probe(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let matches = if self.spec.residual.is_none() && self.spec.null_aware_keys.is_empty() {
            let found = self.index.find(batch, None)?;
            BooleanBuffer::collect_bool(found.len(), |at| found[at] != NO_ROW)
        } else {
            let marks = Marks::new(batch.num_rows());
            self.mark(batch, &marks).await?;
            marks.of(batch.num_rows(), |at| at as u32)
        };
        batch_of_tested(&self.spec, self.side.other(), batch, matches)
    }

    pub async fn mark_build(&self, batch: &RecordBatch) -> Result<()> {
        let Some(marks) = &self.marks else { return Ok(()) };
        if self.index.leaders().is_none() {
            return self.mark(batch, marks).await;
        }
        for leader in self.index.find(batch, None)?.into_iter().filter(|row| *row != NO_ROW) {
            marks.set(leader);
        }
        Ok(())
    }

    /// What the table's own rows give once the probe side has passed, as one of `count` shares.
    pub fn read_marked(self: Arc<Self>, share: usize, count: usize) -> Batches {
        let stream = async_stream::try_stream! {
            let Some(marks) = &self.marks else { return };
            let (all, step) = (self.rows.num_rows(), rows_per_batch(row_bytes(&self.rows)));
            let (first, end) = (all * share / count, all * (share + 1) / count);
            for start in (first..end).step_by(step) {
                let rows = self.rows.slice(start, step.min(end - start));
                let matches = match self.index.leaders() {
                    Some(leaders) => marks.of(rows.num_rows(), |at| leaders[start + at]),
                    None => marks.of(rows.num_rows(), |at| (start + at) as u32),
                };
                yield batch_of_tested(&self.spec, self.side, &rows, matches)?;
            }
        };
        merged(stream.boxed())
    }

    /// Marks the rows that have a match: the table's or the batch's, as its role says.
    async fn mark(&self, batch: &RecordBatch, marks: &Marks) -> Result<()> {
        self.mark_through(&self.index, batch, None, marks).await?;
        for (probe_pattern, probe_rows) in by_null_pattern(&self.spec, batch, self.side.other()) {
            for (build_pattern, build_rows, indexes) in &self.null_indexes.0 {
                let nulls = probe_pattern | build_pattern;
                if nulls != 0 {
                    let index =
                        indexes[nulls].get_or_try_init(|| self.index_without(nulls, build_rows));
                    let index = index.await?;
                    self.mark_through(index, batch, Some(&probe_rows), marks).await?;
                }
            }
        }
        Ok(())
    }

    async fn index_without(&self, nulls: NullPattern, rows: &BooleanBuffer) -> Result<Index> {
        let mut keys = self.spec.keys.clone();
        let null_aware = self.spec.null_aware_keys.iter().enumerate();
        keys.extend(null_aware.filter(|(bit, _)| nulls >> bit & 1 == 0).map(|(_, key)| *key));
        self.memory.grow(self.rows.num_rows() * 2 * size_of::<u32>());
        let layout = Layout::of(&self.spec, self.role);
        Index::new(&self.spec, &self.rows, self.side, keys, Some(rows), layout).await
    }

    async fn mark_through(
        &self,
        index: &Index,
        batch: &RecordBatch,
        selection: Option<&BooleanBuffer>,
        marks: &Marks,
    ) -> Result<()> {
        let (found, marks_probe) = (index.find(batch, selection)?, self.role == Role::TestProbe);
        if marks_probe && self.spec.residual.is_none() {
            for (row, _) in found.iter().enumerate().filter(|(_, leader)| **leader != NO_ROW) {
                marks.set(row as u32);
            }
            return Ok(());
        }
        let (mut cursors, most) =
            (index.cursors(&self.spec, batch, &found), self.pairs_per_batch(batch));
        let mut quota: usize = 2;
        loop {
            cursors.retain(|it| !(it.is_done() || marks_probe && marks.has(it.row)));
            if cursors.is_empty() {
                return Ok(());
            }
            let mut next = 0;
            while next < cursors.len() {
                let mut pairs = Pairs::with_capacity(most.min(cursors.len()));
                while next < cursors.len() && pairs.len() < most {
                    let (cursor, quota) = (&mut cursors[next], quota.min(most - pairs.len()));
                    match marks_probe {
                        true => index.advance(cursor, quota, &mut pairs),
                        false => index.advance_unmarked(cursor, quota, marks, &mut pairs),
                    }
                    next += 1;
                }
                let is_full = pairs.len() >= most;
                let Pairs { probe, build } = self.passing(batch, pairs)?;
                for row in if marks_probe { probe } else { build } {
                    marks.set(row);
                }
                if is_full {
                    give_way().await;
                }
            }
            quota = (4 * quota).min(most);
        }
    }
}
