//! The joins that give pairs of rows: inner, left, full and single.

use arrow::array::RecordBatch;

use super::index::{Cursor, Pairs};
use super::key_map::NO_ROW;
use super::spec::Side;
use super::table::Table;
use crate::error::{Class, Error, Result};

/// One batch of the probe side on its way past a table. Its rows keep their order.
pub struct Pairing<'a> {
    table: &'a Table,
    batch: &'a RecordBatch,
    pads: bool,
    most_pairs: usize,
    candidates: Candidates,
    /// The rows before this one have come out, with a match or padded.
    given: u32,
}

enum Candidates {
    /// Each probe row's only candidate, or `NO_ROW`.
    Unique(Vec<u32>),
    /// The rows that have candidates left, last first.
    Many(Vec<Cursor>),
}

impl<'a> Pairing<'a> {
    pub fn new(
        table: &'a Table,
        batch: &'a RecordBatch,
        pads: bool,
        most_pairs: usize,
    ) -> Result<Self> {
        let found = table.index.find(batch, None)?;
        let candidates = if table.index.is_unique() {
            Candidates::Unique(found)
        } else {
            let mut cursors = table.index.cursors(&table.spec, batch, &found);
            cursors.reverse();
            Candidates::Many(cursors)
        };
        Ok(Self { table, batch, pads, most_pairs, candidates, given: 0 })
    }

    pub fn is_done(&self) -> bool {
        match &self.candidates {
            Candidates::Unique(found) => found.is_empty(),
            Candidates::Many(cursors) => cursors.is_empty(),
        }
    }

    pub fn next_batch(&mut self) -> Result<RecordBatch> {
        let (pairs, unfinished_row) = self.next_candidates();
        let mut pairs = self.table.passing(self.batch, pairs)?;
        if let Some(marks) = &self.table.marks {
            if !self.table.is_single() {
                pairs.build.iter().for_each(|row| marks.set(*row));
            } else if !pairs.build.iter().all(|row| marks.set_once(*row)) {
                return Err(too_many_rows());
            }
        }
        let each_once = self.table.index.is_unique() && pairs.len() == self.batch.num_rows();
        if self.pads && !each_once {
            pairs = self.padded(&pairs, unfinished_row)?;
        }
        self.table.batch_of_pairs(self.batch, &pairs)
    }

    /// The next pairs to test, and the first probe row that may have more.
    fn next_candidates(&mut self) -> (Pairs, u32) {
        let rows = self.batch.num_rows() as u32;
        match &mut self.candidates {
            Candidates::Unique(found) => (Pairs::of_found(std::mem::take(found)), rows),
            Candidates::Many(cursors) => {
                let mut pairs = Pairs::with_capacity(cursors.len());
                while pairs.len() < self.most_pairs
                    && let Some(cursor) = cursors.last_mut()
                {
                    self.table.index.advance(cursor, self.most_pairs - pairs.len(), &mut pairs);
                    if cursor.is_done() {
                        cursors.pop();
                    }
                }
                (pairs, cursors.last().map_or(rows, |cursor| cursor.row))
            }
        }
    }

    /// Adds the probe rows before `end` that have had no match, each in its place.
    fn padded(&mut self, pairs: &Pairs, end: u32) -> Result<Pairs> {
        let allows_one = self.table.is_single() && self.table.side == Side::Right;
        let mut padded =
            Pairs::with_capacity(pairs.len().max(end.saturating_sub(self.given) as usize));
        for (probe, build) in pairs.probe.iter().zip(&pairs.build) {
            if allows_one && *probe < self.given {
                return Err(too_many_rows());
            }
            (self.given..*probe).for_each(|unmatched| padded.push(unmatched, NO_ROW));
            padded.push(*probe, *build);
            self.given = probe + 1;
        }
        (self.given..end).for_each(|unmatched| padded.push(unmatched, NO_ROW));
        self.given = self.given.max(end);
        Ok(padded)
    }
}

fn too_many_rows() -> Error {
    let message = "A subquery that stands for one value has more than one row.";
    Class::Runtime.error("SCALAR_SUBQUERY_TOO_MANY_ROWS", message)
}
