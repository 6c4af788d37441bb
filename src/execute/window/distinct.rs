//! Tallies of a frame's distinct values: their number, their set, and the most frequent.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array};
use arrow::compute::SortOptions;

use super::results::take_or_null;
use super::spans::{Aggregate, NARROW_ROWS};
use super::statistics::Tally;
use crate::error::Result;
use crate::events::Job;
use crate::execute::sort::Order;
use crate::functions::aggregates::{in_table_order, table_hashes};
use crate::plan::DataType;

/// How often each value is in the frame. A value goes by the first place that it has in the order.
struct Occurrences {
    value_of: Vec<u32>,
    /// The rows by value. Those of one value leave the frame from first to last.
    rows: Vec<u32>,
    /// For each value, the places in `rows` of its rows in the frame: the first, and how many.
    present: Vec<(u32, u32)>,
    place_of: Vec<u32>,
    distinct: usize,
}

impl Occurrences {
    fn new(values: &ArrayRef, descending: bool, job: &Job) -> Result<Self> {
        let (count, options) = (values.len(), SortOptions { descending, nulls_first: false });
        let order = Order::of(count, vec![(vec![values.clone()], options)], job)?;
        let (rows, place_of) = order.rows_and_places();
        let mut value_of = place_of.clone();
        for tie in &order.ties {
            rows[tie.clone()].iter().for_each(|row| value_of[*row as usize] = tie.start as u32);
        }
        Ok(Self { value_of, rows, present: vec![(0, 0); count], place_of, distinct: 0 })
    }

    /// Gives the value's count from before.
    fn add(&mut self, row: usize) -> u32 {
        let (first, count) = &mut self.present[self.value_of[row] as usize];
        if *count == 0 {
            *first = self.place_of[row];
            self.distinct += 1;
        }
        std::mem::replace(count, *count + 1)
    }

    /// Gives the value's count from now on.
    fn remove(&mut self, row: usize) -> u32 {
        let (first, count) = &mut self.present[self.value_of[row] as usize];
        (*first, *count) = (*first + 1, *count - 1);
        self.distinct -= usize::from(*count == 0);
        *count
    }

    /// The value's first row in the frame.
    fn first_row(&self, value: u32) -> u32 {
        self.rows[self.present[value as usize].0 as usize]
    }
}

pub(super) struct DistinctCount {
    occurrences: Occurrences,
    counts: Vec<i64>,
}

impl DistinctCount {
    pub fn new(values: &ArrayRef, job: &Job) -> Result<Self> {
        Ok(Self { occurrences: Occurrences::new(values, false, job)?, counts: Vec::new() })
    }
}

impl Tally for DistinctCount {
    fn add(&mut self, row: usize) -> Result<()> {
        self.occurrences.add(row);
        Ok(())
    }

    fn remove(&mut self, row: usize) {
        self.occurrences.remove(row);
    }

    fn record(&mut self) -> usize {
        self.counts.push(self.occurrences.distinct as i64);
        1
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from(std::mem::take(&mut self.counts))))
    }
}

/// Gives an accumulator just the first row of each value.
pub(super) struct DistinctSet {
    aggregate: Aggregate,
    values: ArrayRef,
    occurrences: Occurrences,
    first_rows: BTreeSet<u32>,
    /// The recorded sets' rows, and where each set starts.
    recorded: Vec<u32>,
    starts: Vec<usize>,
}

impl DistinctSet {
    pub fn new(aggregate: Aggregate, values: ArrayRef, job: &Job) -> Result<Self> {
        let occurrences = Occurrences::new(&values, false, job)?;
        let (first_rows, recorded, starts) = Default::default();
        Ok(Self { aggregate, values, occurrences, first_rows, recorded, starts })
    }
}

impl Tally for DistinctSet {
    fn add(&mut self, row: usize) -> Result<()> {
        if self.occurrences.add(row) == 0 {
            self.first_rows.insert(row as u32);
        }
        Ok(())
    }

    fn remove(&mut self, row: usize) {
        self.first_rows.remove(&(row as u32));
        if self.occurrences.remove(row) > 0 {
            self.first_rows.insert(self.occurrences.first_row(self.occurrences.value_of[row]));
        }
    }

    fn record(&mut self) -> usize {
        self.starts.push(self.recorded.len());
        self.recorded.extend(&self.first_rows);
        self.first_rows.len()
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        let (rows, starts) = (std::mem::take(&mut self.recorded), std::mem::take(&mut self.starts));
        self.aggregate.of_rows(&self.values, starts.len(), |set, out| {
            out.extend(&rows[starts[set]..starts.get(set + 1).map_or(rows.len(), |end| *end)]);
        })
    }
}

pub(super) struct Mode {
    values: ArrayRef,
    occurrences: Occurrences,
    /// The most frequent first, and then in the order of the values.
    by_count: BTreeSet<(Reverse<u32>, u32)>,
    /// For each row, if a tie goes to the first value in Spark's hash table.
    hashes: Option<Vec<usize>>,
    chosen: Vec<Option<u32>>,
}

impl Mode {
    pub fn new(
        values: ArrayRef,
        data_type: &DataType,
        descending: Option<bool>,
        job: &Job,
    ) -> Result<Self> {
        let hash = table_hashes(&values, data_type)?.filter(|_| descending.is_none());
        let hashes = hash.map(|hash| (0..values.len()).map(hash).collect());
        let occurrences = Occurrences::new(&values, descending == Some(true), job)?;
        Ok(Self { values, occurrences, by_count: BTreeSet::new(), hashes, chosen: Vec::new() })
    }

    fn recount(&mut self, row: usize, before: u32, now: u32) {
        let value = self.occurrences.value_of[row];
        self.by_count.remove(&(Reverse(before), value));
        if now > 0 {
            self.by_count.insert((Reverse(now), value));
        }
    }

    fn most_frequent(&self) -> Option<u32> {
        let first_row = |value: &u32| self.occurrences.first_row(*value);
        let (most, least_value) = self.by_count.first()?;
        let is_tied = self.by_count.iter().nth(1).is_some_and(|(count, _)| count == most);
        // Laying out the table takes time for each value. Spark promises no winner of a tie.
        let is_laid_out = is_tied && self.by_count.len() <= NARROW_ROWS;
        let Some(hashes) = self.hashes.as_ref().filter(|_| is_laid_out) else {
            return Some(first_row(least_value));
        };
        let entries = self.by_count.iter().map(|(count, value)| (first_row(value), count == most));
        let mut entries: Vec<_> = entries.map(|entry| (hashes[entry.0 as usize], entry)).collect();
        entries.sort_unstable_by_key(|(_, (row, _))| *row);
        in_table_order(entries).into_iter().find(|(_, is_most)| *is_most).map(|(row, _)| row)
    }
}

impl Tally for Mode {
    fn add(&mut self, row: usize) -> Result<()> {
        let before = self.occurrences.add(row);
        self.recount(row, before, before + 1);
        Ok(())
    }

    fn remove(&mut self, row: usize) {
        let now = self.occurrences.remove(row);
        self.recount(row, now + 1, now);
    }

    fn record(&mut self) -> usize {
        self.chosen.push(self.most_frequent());
        1
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        take_or_null(&self.values, &std::mem::take(&mut self.chosen).into())
    }
}
