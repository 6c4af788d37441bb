//! The partitions and peers of a block's rows, and the functions that depend on nothing else.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int32Array};
use arrow::buffer::BooleanBuffer;

use super::segment::overlap;
use crate::functions::windows::Ranking;

/// Moves through a segment. Rows are numbered from its start.
pub(super) struct Groups {
    /// The current block.
    pub rows: Range<usize>,
    pub partitions: Runs,
    /// Rows that agree in their order keys too.
    pub peers: Runs,
    /// How many groups of peers come before the block's first one in its partition.
    earlier_peers: usize,
}

pub(super) struct Runs {
    starts: BooleanBuffer,
    /// Those that have a row in the current block, whole.
    pub current: Vec<Range<usize>>,
}

impl Runs {
    fn advance(&mut self, rows: &Range<usize>) {
        let open = self.current.pop().filter(|run| run.end > rows.start);
        let mut start = open.as_ref().map_or(rows.start, |run| run.end);
        self.current.clear();
        self.current.extend(open);
        if start >= rows.end {
            return;
        }
        let (total, from) = (self.starts.len(), start + 1);
        let later = self.starts.slice(from, total - from);
        for end in later.set_indices().map(|at| from + at).chain([total]) {
            self.current.push(std::mem::replace(&mut start, end)..end);
            if end >= rows.end {
                break;
            }
        }
    }
}

/// Where a group of peers is in its partition.
struct Place<'a> {
    partition: &'a Range<usize>,
    peers: &'a Range<usize>,
    earlier_peers: usize,
}

impl Groups {
    pub fn new(key_starts: BooleanBuffer, peer_starts: BooleanBuffer) -> Self {
        let runs = |starts| Runs { starts, current: Vec::new() };
        let (partitions, peers) = (runs(key_starts), runs(peer_starts));
        Self { rows: 0..0, partitions, peers, earlier_peers: 0 }
    }

    /// Moves on to the next block.
    pub fn advance(&mut self, rows: Range<usize>) {
        self.earlier_peers = match self.places().last() {
            Some(last) if last.partition.end > rows.start => {
                last.earlier_peers + usize::from(last.peers.end == rows.start)
            }
            _ => 0,
        };
        self.partitions.advance(&rows);
        self.peers.advance(&rows);
        self.rows = rows;
    }

    fn places(&self) -> impl Iterator<Item = Place<'_>> {
        let (mut partition, mut seen) = (0, self.earlier_peers);
        self.peers.current.iter().map(move |peers| {
            if peers.start == self.partitions.current[partition].end {
                (partition, seen) = (partition + 1, 0);
            }
            seen += 1;
            Place { partition: &self.partitions.current[partition], peers, earlier_peers: seen - 1 }
        })
    }

    fn each_row<T>(&self, value: impl Fn(usize, &Place) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(self.rows.len());
        for place in self.places() {
            values.extend(overlap(place.peers, &self.rows).map(|row| value(row, &place)));
        }
        values
    }

    fn numbered(&self, from_zero: impl Fn(usize, &Place) -> usize) -> ArrayRef {
        Arc::new(Int32Array::from(self.each_row(|row, at| (from_zero(row, at) + 1) as i32)))
    }

    fn shares(&self, ratio: impl Fn(&Place) -> (usize, usize)) -> ArrayRef {
        let share = |(part, all): (usize, usize)| part as f64 / all.max(1) as f64;
        Arc::new(Float64Array::from(self.each_row(|_, at| share(ratio(at)))))
    }

    pub fn ranks(&self, ranking: Ranking) -> ArrayRef {
        match ranking {
            Ranking::RowNumber => self.numbered(|row, at| row - at.partition.start),
            Ranking::Rank => self.numbered(|_, at| at.peers.start - at.partition.start),
            Ranking::DenseRank => self.numbered(|_, at| at.earlier_peers),
            Ranking::Ntile(tiles) => {
                self.numbered(|row, at| tile(row - at.partition.start, at.partition.len(), tiles))
            }
            Ranking::PercentRank => {
                self.shares(|at| (at.peers.start - at.partition.start, at.partition.len() - 1))
            }
            Ranking::CumeDist => {
                self.shares(|at| (at.peers.end - at.partition.start, at.partition.len()))
            }
        }
    }
}

/// The first tiles take a row more than the rest.
fn tile(row: usize, rows: usize, tiles: usize) -> usize {
    let (size, larger) = (rows / tiles, rows % tiles);
    match row.checked_sub(larger * (size + 1)) {
        Some(rest) => larger + rest / size.max(1),
        None => row / (size + 1),
    }
}
