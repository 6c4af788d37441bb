//! The joins that only ask whether a row has a match: semi, anti and mark.
//!
//! Without a residual they make no pairs. With one, a row's candidates are tested in rounds of
//! growing size, which end at its first match.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use arrow::array::{Array, BooleanArray, RecordBatch};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use futures::StreamExt;
use tokio::sync::OnceCell;

use super::index::{Index, Layout, Pairs};
use super::key_map::NO_ROW;
use super::output::{batch_of_tested, merged};
use super::spec::{INDEXED_NULL_AWARE_KEYS, Side, Spec};
use super::table::{Role, Table};
use crate::error::Result;
use crate::events::give_way;
use crate::execute::batches::{row_bytes, rows_per_batch};
use crate::io::Batches;

#[derive(Clone, Copy)]
pub enum Match {
    /// Only through a null in a null-aware key.
    Possible = 1,
    Certain = 2,
}

/// Each row's best match so far.
pub struct Marks(Vec<AtomicU8>);

impl Marks {
    pub fn new(rows: usize) -> Self {
        Self((0..rows).map(|_| AtomicU8::new(0)).collect())
    }

    #[inline]
    pub fn has(&self, row: u32, level: Match) -> bool {
        self.0[row as usize].load(Ordering::Relaxed) >= level as u8
    }

    /// False if the row had such a match before.
    #[inline]
    pub fn raise(&self, row: u32, level: Match) -> bool {
        // Reading first keeps the cores from taking the same memory from each other.
        !self.has(row, level)
            && self.0[row as usize].fetch_max(level as u8, Ordering::Relaxed) < level as u8
    }

    /// True for a certain match, and null for a possible one.
    fn to_array(&self, rows: usize, row_at: impl Fn(usize) -> u32) -> BooleanArray {
        let reaches = |level| {
            BooleanBuffer::collect_bool(rows, |at| {
                row_at(at) != NO_ROW && self.has(row_at(at), level)
            })
        };
        let certain = reaches(Match::Certain);
        let is_known = NullBuffer::new(&certain | &!&reaches(Match::Possible));
        BooleanArray::new(certain, Some(is_known).filter(|nulls| nulls.null_count() > 0))
    }
}

/// Has a bit for each null-aware key that is null.
type NullPattern = usize;

/// The build rows by where their nulls are. Two rows may match if they agree in the keys that
/// neither has a null in, so each set of such keys gets an index when a probe row first needs it.
pub struct NullIndexes(Vec<(NullPattern, BooleanBuffer, Vec<OnceCell<Index>>)>);

impl NullIndexes {
    pub fn new(spec: &Spec, rows: &RecordBatch, side: Side) -> Self {
        let unbuilt = || (0..1 << INDEXED_NULL_AWARE_KEYS).map(|_| OnceCell::new()).collect();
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
    for (bit, key) in spec.null_aware_keys.iter().take(INDEXED_NULL_AWARE_KEYS).enumerate() {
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
            BooleanArray::new(
                BooleanBuffer::collect_bool(found.len(), |at| found[at] != NO_ROW),
                None,
            )
        } else {
            let marks = Marks::new(batch.num_rows());
            self.mark(batch, &marks).await?;
            marks.to_array(batch.num_rows(), |at| at as u32)
        };
        batch_of_tested(&self.spec, self.side.other(), batch, matches)
    }

    pub async fn mark_build(&self, batch: &RecordBatch) -> Result<()> {
        let Some(marks) = &self.marks else { return Ok(()) };
        if self.index.leaders().is_none() {
            return self.mark(batch, marks).await;
        }
        for leader in self.index.find(batch, None)?.into_iter().filter(|row| *row != NO_ROW) {
            marks.raise(leader, Match::Certain);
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
                    Some(leaders) => marks.to_array(rows.num_rows(), |at| leaders[start + at]),
                    None => marks.to_array(rows.num_rows(), |at| (start + at) as u32),
                };
                yield batch_of_tested(&self.spec, self.side, &rows, matches)?;
            }
        };
        merged(stream.boxed())
    }

    /// Marks the rows that have a match: the table's or the batch's, as its role says.
    async fn mark(&self, batch: &RecordBatch, marks: &Marks) -> Result<()> {
        self.mark_through(&self.index, batch, None, Match::Certain, marks).await?;
        let all_are_indexed = self.spec.null_aware_keys.len() <= INDEXED_NULL_AWARE_KEYS;
        for (probe_pattern, probe_rows) in by_null_pattern(&self.spec, batch, self.side.other()) {
            for (build_pattern, build_rows, indexes) in &self.null_indexes.0 {
                let nulls = probe_pattern | build_pattern;
                if nulls != 0 || !all_are_indexed {
                    let index =
                        indexes[nulls].get_or_try_init(|| self.index_without(nulls, build_rows));
                    let index = index.await?;
                    self.mark_through(index, batch, Some(&probe_rows), Match::Possible, marks)
                        .await?;
                }
            }
        }
        Ok(())
    }

    async fn index_without(&self, nulls: NullPattern, rows: &BooleanBuffer) -> Result<Index> {
        let mut keys = self.spec.keys.clone();
        let null_aware = self.spec.null_aware_keys.iter().take(INDEXED_NULL_AWARE_KEYS).enumerate();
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
        level: Match,
        marks: &Marks,
    ) -> Result<()> {
        let (found, marks_probe) = (index.find(batch, selection)?, self.role == Role::TestProbe);
        if marks_probe && self.spec.residual.is_none() {
            for (row, _) in found.iter().enumerate().filter(|(_, leader)| **leader != NO_ROW) {
                marks.raise(row as u32, level);
            }
            return Ok(());
        }
        let (mut cursors, most) =
            (index.cursors(&self.spec, batch, &found), self.pairs_per_batch(batch));
        let mut quota: usize = 2;
        loop {
            cursors.retain(|it| !(it.is_done() || marks_probe && marks.has(it.row, level)));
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
                        false => index.advance_unmarked(cursor, quota, marks, level, &mut pairs),
                    }
                    next += 1;
                }
                let is_full = pairs.len() >= most;
                let Pairs { probe, build } = self.passing(batch, pairs)?;
                for row in if marks_probe { probe } else { build } {
                    marks.raise(row, level);
                }
                if is_full {
                    give_way().await;
                }
            }
            quota = (4 * quota).min(most);
        }
    }
}
