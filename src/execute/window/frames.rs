//! The frame of each row. From one row to the next, neither of its edges ever moves back.

use std::ops::Range;

use arrow::array::{UInt32Array, make_comparator};
use arrow::compute::SortOptions;

use super::groups::{Groups, Runs};
use super::segment::{Column, overlap};
use crate::error::Result;
use crate::functions::ordering::comparable;

pub(super) type Frame = Range<usize>;

/// Finds a [`crate::logical::Edge`] for the rows of one segment.
pub(super) enum EdgeFinder {
    Partition,
    Peers,
    Rows(i64),
    Value(Box<Search>),
}

/// Follows a column of bounds through the sort key.
pub(super) struct Search {
    pub key: Column,
    pub options: SortOptions,
    pub bounds: Column,
    pub at: usize,
}

pub(super) fn frames([start, end]: &mut [EdgeFinder; 2], groups: &Groups) -> Result<Vec<Frame>> {
    let edges = start.find(groups, false)?.into_iter().zip(end.find(groups, true)?);
    Ok(edges.map(|(start, end)| start..end.max(start)).collect())
}

impl EdgeFinder {
    fn find(&mut self, groups: &Groups, is_end: bool) -> Result<Vec<usize>> {
        let side = |_, run: &Range<usize>| if is_end { run.end } else { run.start };
        Ok(match self {
            Self::Partition => each_row(&groups.partitions, &groups.rows, side),
            Self::Peers => each_row(&groups.peers, &groups.rows, side),
            Self::Rows(offset) => each_row(&groups.partitions, &groups.rows, |row, partition| {
                let edge = (row + usize::from(is_end)).saturating_add_signed(*offset as isize);
                edge.max(partition.start).min(partition.end)
            }),
            Self::Value(search) => search.find(groups, is_end)?,
        })
    }
}

fn each_row(
    runs: &Runs,
    rows: &Range<usize>,
    edge: impl Fn(usize, &Range<usize>) -> usize,
) -> Vec<usize> {
    let mut edges = Vec::with_capacity(rows.len());
    for run in &runs.current {
        edges.extend(overlap(run, rows).map(|row| edge(row, run)));
    }
    edges
}

impl Search {
    fn find(&mut self, groups: &Groups, is_end: bool) -> Result<Vec<usize>> {
        let Self { key, options, bounds, at } = self;
        let bounds = comparable(&bounds.read(groups.rows.clone())?)?;
        let mut load = |row: usize| -> Result<_> {
            let block = key.segment.block_at(row);
            let keys = comparable(&key.block(block)?)?;
            Ok((key.segment.rows_of(block), make_comparator(&keys, &bounds, *options)?))
        };
        let (mut loaded, mut compare) = load(*at)?;
        let mut edges = Vec::with_capacity(groups.rows.len());
        for partition in &groups.partitions.current {
            *at = partition.start.max(*at);
            for row in overlap(partition, &groups.rows) {
                while *at < partition.end {
                    if *at >= loaded.end {
                        (loaded, compare) = load(*at)?;
                    }
                    let ordering = compare(*at - loaded.start, row - groups.rows.start);
                    if ordering.is_gt() || (ordering.is_eq() && !is_end) {
                        break;
                    }
                    *at += 1;
                }
                edges.push(*at);
            }
        }
        Ok(edges)
    }
}

/// The frames that differ from the one before, and which of them each row has.
pub(super) fn without_repeats(frames: &[Frame]) -> (Vec<Frame>, UInt32Array) {
    let mut distinct = Vec::with_capacity(frames.len());
    let numbers = frames.iter().map(|frame| {
        if distinct.last() != Some(frame) {
            distinct.push(frame.clone());
        }
        distinct.len() as u32 - 1
    });
    let numbers = UInt32Array::from(numbers.collect::<Vec<_>>());
    (distinct, numbers)
}

/// The rows from the first frame's start to the last one's end.
pub(super) fn span_of(frames: &[Frame]) -> Range<usize> {
    frames[0].start..frames[frames.len() - 1].end
}

/// The same frames among rows that are numbered from `first`.
pub(super) fn counted_from(first: usize, frames: &[Frame]) -> Vec<Frame> {
    frames.iter().map(|frame| frame.start - first..frame.end - first).collect()
}
