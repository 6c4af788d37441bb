//! How large the pieces of files are, and which share a split.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::io::Task;
use crate::settings::{Settings, parse_size};
use crate::storage::InputFile;

#[derive(Clone, Serialize, Deserialize)]
pub struct Piece {
    /// A position in the source's list.
    pub file: usize,
    pub range: Range<u64>,
}

impl Piece {
    pub fn bytes(&self) -> u64 {
        self.range.end - self.range.start
    }
}

#[derive(Clone, Copy)]
pub struct Sizing {
    cores: u64,
    /// What opening a file counts as.
    open_cost: u64,
    pub split_bytes: u64,
    /// A file that is larger than this would leave cores idle unless it is cut.
    pub core_bytes: u64,
}

impl Sizing {
    pub fn new(settings: &Settings, task: &Task) -> Result<Self> {
        let size = |key, default| {
            parse_size(key, settings.get(key).unwrap_or(default)).map(|size| size as u64)
        };
        Ok(Self {
            cores: task.resources.slots() as u64,
            open_cost: size("spark.sql.files.openCostInBytes", "4m")?,
            split_bytes: size("spark.sql.files.maxPartitionBytes", "128m")?.max(1),
            core_bytes: u64::MAX,
        })
    }

    /// Gives every core the same number of splits.
    pub fn for_files<'a>(self, files: impl Iterator<Item = &'a InputFile>) -> Self {
        let (bytes, count) =
            files.fold((0, 0), |(bytes, count), file| (bytes + file.size(), count + 1));
        let per_core = (bytes + count * self.open_cost).div_ceil(self.cores).max(1);
        let even = per_core.div_ceil(per_core.div_ceil(self.split_bytes));
        let split_bytes = even.max(self.open_cost).min(self.split_bytes);
        Self { split_bytes, core_bytes: bytes.div_ceil(self.cores), ..self }
    }

    /// As for an RDD: at least this many splits where files can be cut, and none of two files.
    pub fn as_hadoop<'a>(self, files: impl Iterator<Item = &'a InputFile>, splits: u64) -> Self {
        let bytes: u64 = files.map(InputFile::size).sum();
        let split_bytes = bytes.div_ceil(splits.max(1)).clamp(1, self.split_bytes);
        Self { split_bytes, open_cost: split_bytes + 1, ..self }
    }

    /// Splits under a limit run one after another, so no work is worth doing to cut a file.
    pub fn for_reading_in_order(self) -> Self {
        Self { core_bytes: u64::MAX, ..self }
    }

    /// Keeps the pieces in their order. There is always a split, so that a write leaves a schema.
    pub fn pack(&self, pieces: Vec<Piece>) -> Vec<Vec<Piece>> {
        let (mut splits, mut current, mut bytes) = (Vec::new(), Vec::<Piece>::new(), 0);
        for piece in pieces {
            let is_next = current.last().is_some_and(|last| last.file == piece.file);
            if !current.is_empty() && (is_next || bytes + piece.bytes() > self.split_bytes) {
                splits.push(std::mem::take(&mut current));
                bytes = 0;
            }
            bytes += piece.bytes() + self.open_cost;
            current.push(piece);
        }
        splits.push(current);
        splits
    }
}

/// Ranges of equal length, none longer than `at_most`.
pub fn even_ranges(size: u64, at_most: u64) -> Vec<Range<u64>> {
    let length = size.div_ceil(size.div_ceil(at_most).max(1)).max(1);
    (0..size).step_by(length as usize).map(|start| start..size.min(start + length)).collect()
}
