//! Which rows of a file belong to each of the ranges that it is cut into.

use std::ops::Range;

use parquet::file::metadata::RowGroupMetaData;

use super::projection::Projection;
use crate::formats::source::even_ranges;

pub struct Share {
    pub groups: Vec<usize>,
    /// It has this one of so many equal parts of each.
    part: u64,
    parts: u64,
}

impl Share {
    /// As in Spark, a range has the row groups whose middle lies in it, unless nothing can tell.
    pub fn of(projection: &Projection, range: &Range<u64>) -> Self {
        let (file, groups) = (&projection.file, projection.footer.arrow.metadata().row_groups());
        let filled = Vec::from_iter((0..groups.len()).filter(|at| groups[*at].num_rows() > 0));
        let ranges =
            projection.wanted.free_split_bytes.map(|bytes| even_ranges(file.size(), bytes));
        if let Some(ranges) = ranges
            && let Some(own) = ranges.iter().position(|other| other == range)
        {
            // Each part of a remote row group would fetch all of it.
            return match filled.len() >= ranges.len() || filled.is_empty() || file.is_remote() {
                true => Self::in_turn(filled, own, ranges.len()),
                false => Self::part_of_one(&filled, own, ranges.len()),
            };
        }
        let is_own = |at: &usize| {
            let start = groups[*at].columns().first().map_or(0, |column| column.byte_range().0);
            // A size that is wrong must not put the row group outside every range.
            let middle = start.saturating_add(groups[*at].compressed_size() as u64 / 2);
            range.contains(&middle.min(file.size() - 1))
        };
        Self { groups: filled.into_iter().filter(is_own).collect(), part: 0, parts: 1 }
    }

    /// The row groups that a filter leaves are often neighbours, and so go to different cores.
    fn in_turn(groups: Vec<usize>, own: usize, ranges: usize) -> Self {
        Self { groups: groups.into_iter().skip(own).step_by(ranges).collect(), part: 0, parts: 1 }
    }

    /// For fewer row groups than ranges.
    fn part_of_one(groups: &[usize], own: usize, ranges: usize) -> Self {
        let (at, part) = (own % groups.len(), own / groups.len());
        let parts = (ranges - at).div_ceil(groups.len());
        Self { groups: vec![groups[at]], part: part as u64, parts: parts as u64 }
    }

    pub fn rows(&self, group: &RowGroupMetaData) -> Range<u32> {
        let start_of = |part: u64| (group.num_rows() as u64 * part / self.parts) as u32;
        start_of(self.part)..start_of(self.part + 1)
    }
}
