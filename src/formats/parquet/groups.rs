//! The row groups of a piece of a file, one after another. Remote ones are fetched ahead.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use bytes::Bytes;

use super::decode::{Chunk, ChunkColumn};
use super::projection::{Projection, StoredColumn};
use super::shares::Share;
use super::skipping::Skipper;
use crate::error::{Error, Result};
use crate::events::waiting;
use crate::execute::batch_bytes;
use crate::formats::source::{ColumnReader, RowGroup};

const BATCH_BYTES: usize = 4 << 20;
const MAX_BATCH_ROWS: i64 = 16 << 10;
/// What a null takes in an array, for a usual type.
const NULL_BYTES: i64 = 4;
/// What is fetched beyond the current row group starts small, since a limit may end the read.
const FIRST_AHEAD_BYTES: u64 = 2 << 20;
const MOST_AHEAD_BYTES: u64 = 16 << 20;
const MOST_FETCHES: usize = 8;

pub struct Groups {
    projection: Arc<Projection>,
    skipper: Skipper,
    share: Share,
    /// For each of the file's row groups, how many rows precede it.
    first_rows: Vec<u64>,
    /// The row groups that are still to be read.
    chosen: VecDeque<usize>,
    /// For the first of those, the chunks of the wanted leaves.
    fetches: VecDeque<JoinHandle<Result<Vec<Bytes>>>>,
    ahead_bytes: u64,
    /// How many of the piece's bytes a row stands for.
    bytes_per_row: f64,
    null_bytes_per_row: i64,
}

impl Groups {
    /// Those of a range's share that may hold a wanted row.
    pub fn new(projection: Arc<Projection>, skipper: Skipper, range: &Range<u64>) -> Result<Self> {
        let share = Share::of(&projection, range);
        let chosen = skipper.row_groups(share.groups.iter().copied())?;
        let own_rows = |at: &usize| share.rows(projection.footer.row_group(*at)).len() as f64;
        let rows: f64 = chosen.iter().map(own_rows).sum();
        let groups = projection.footer.arrow.metadata().row_groups().iter();
        let first_rows = groups.scan(0, |next: &mut u64, group| {
            Some(std::mem::replace(next, next.saturating_add(group.num_rows() as u64)))
        });
        Ok(Self {
            first_rows: first_rows.collect(),
            null_bytes_per_row: projection.null_leaves() as i64 * NULL_BYTES,
            projection,
            skipper,
            share,
            chosen: chosen.into(),
            fetches: VecDeque::new(),
            ahead_bytes: FIRST_AHEAD_BYTES,
            bytes_per_row: (range.end - range.start) as f64 / rows,
        })
    }

    /// Whether the footer is all that is read.
    pub fn needs_no_page(&self) -> bool {
        self.chosen.is_empty() || self.projection.leaves().next().is_none()
    }

    pub fn next(&mut self) -> Result<Option<RowGroup>> {
        let Some(&group) = self.chosen.front() else { return Ok(None) };
        let (chunks, held) = self.chunks(group)?;
        self.chosen.pop_front();
        let (mut chunks, batch_rows) = (chunks.into_iter().map(Arc::new), self.batch_rows(group));
        let mut reader = |column: &Arc<StoredColumn>| -> Box<dyn ColumnReader> {
            let chunks = chunks.by_ref().take(column.leaves.len()).collect();
            Box::new(ChunkColumn::new(&self.projection, column, chunks, batch_rows))
        };
        let columns = self.projection.columns.iter().map(|it| it.as_ref().map(&mut reader));
        let columns = columns.collect();
        let rows =
            self.skipper.rows(group, self.share.rows(self.projection.footer.row_group(group)));
        let (first_row, bytes_per_row) = (self.first_rows[group], self.bytes_per_row);
        Ok(Some(RowGroup { first_row, rows, columns, batch_rows, bytes_per_row, held }))
    }

    /// Those of the wanted leaves of the next row group, and the memory that they take.
    fn chunks(&mut self, group: usize) -> Result<(Vec<Chunk>, usize)> {
        if self.needs_no_page() {
            return Ok((Vec::new(), 0));
        }
        let projection = self.projection.clone();
        let file = &projection.file;
        if let Some(local) = file.open_local()?.map(Arc::new) {
            file.check_ranges(&self.ranges(group))?;
            let chunk = |leaf| Chunk::local(&projection, group, leaf, local.clone());
            return Ok((projection.leaves().map(chunk).collect(), 0));
        }
        let held = self.fetch_ahead() as usize;
        let fetched = match self.fetches.pop_front() {
            Some(fetch) => {
                waiting(|| fetch.join()).map_err(|_| Error::internal("a download panicked"))??
            }
            None => file.ranges(&self.ranges(group))?,
        };
        let chunk = |(leaf, bytes)| Chunk::fetched(&projection, group, leaf, bytes);
        Ok((projection.leaves().zip(fetched).map(chunk).collect(), held))
    }

    fn ranges(&self, group: usize) -> Vec<Range<u64>> {
        let footer = &self.projection.footer;
        self.projection.leaves().map(|leaf| footer.chunk_range(group, leaf)).collect()
    }

    /// Starts to fetch the next row groups, and returns how many bytes those under way have.
    fn fetch_ahead(&mut self) -> u64 {
        let (mut total, mut allowed) = (0u64, 0);
        for (at, group) in self.chosen.iter().enumerate().take(MOST_FETCHES) {
            let ranges = self.ranges(*group);
            let bytes = ranges.iter().map(|it| it.end - it.start).fold(0, u64::saturating_add);
            if at == 0 {
                allowed = bytes.saturating_add(self.ahead_bytes);
            } else if total.saturating_add(bytes) > allowed {
                break;
            }
            total = total.saturating_add(bytes);
            if at == self.fetches.len() && self.chosen.len() > 1 {
                // The runtime's threads that may block could all be waiting for such fetches.
                let file = self.projection.file.clone();
                let fetch = thread::Builder::new().spawn(move || file.ranges(&ranges));
                let Ok(fetch) = fetch else { break };
                self.fetches.push_back(fetch);
            }
        }
        self.ahead_bytes = (self.ahead_bytes * 4).min(MOST_AHEAD_BYTES);
        total
    }

    /// How many rows of the wanted columns make a batch of the usual size.
    fn batch_rows(&self, group: usize) -> u32 {
        let group = self.projection.footer.row_group(group);
        let wanted = batch_bytes(BATCH_BYTES, self.projection.leaves().count()) as i64;
        let size = |leaf| {
            let chunk = group.column(leaf);
            chunk.uncompressed_size().max(chunk.unencoded_byte_array_data_bytes().unwrap_or(0))
        };
        let of_nulls = group.num_rows().saturating_mul(self.null_bytes_per_row);
        let bytes = self.projection.leaves().map(size).fold(of_nulls, i64::saturating_add);
        (wanted.saturating_mul(group.num_rows()) / bytes.max(1)).clamp(1, MAX_BATCH_ROWS) as u32
    }
}
