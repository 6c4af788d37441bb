//! The dictionary keys of a page, at any position.

use std::ops::Range;

use bytes::Bytes;
use parquet::errors::Result;

use super::bits::{Run, RunParser, RunValues, Unpack, packed_value, unpacker};
use super::malformed;

/// A run is written this many keys at a time. The next run overwrites the surplus.
const STRIDE: usize = 16;

/// That of a row which has no value. No run reaches it.
pub const NO_POSITION: u32 = u32::MAX;

pub struct KeyRuns {
    bytes: Bytes,
    parser: RunParser,
    unpack: Unpack,
    /// Those that have been reached so far.
    runs: Vec<Run>,
}

impl KeyRuns {
    /// The first byte is the keys' width. A page of nulls may lack even that.
    pub fn new(page: &Bytes) -> Result<Self> {
        let width = page.first().map_or(0, |width| usize::from(*width));
        Self::of_width(page.slice(page.len().min(1)..), width)
    }

    /// Levels are stored in the same way, but their width is known.
    pub fn of_width(bytes: Bytes, width: usize) -> Result<Self> {
        let unpack = unpacker(width).ok_or_else(|| malformed("a page's keys are too wide"))?;
        Ok(Self { bytes, parser: RunParser::new(width), unpack, runs: Vec::new() })
    }

    /// The run that holds a position. `index` is that of a run no further on, and is moved to it.
    #[inline(always)]
    fn run_at(&mut self, position: u32, index: &mut usize) -> Result<Run> {
        loop {
            let run = match self.runs.get(*index) {
                Some(run) => *run,
                None => {
                    let run = self.parser.next(&self.bytes)?;
                    self.runs.push(run);
                    run
                }
            };
            if position < run.end {
                return Ok(run);
            }
            *index += 1;
        }
    }

    /// Appends the keys at a range of positions, in a dictionary of so many `entries`.
    pub fn decode(&mut self, range: Range<u32>, entries: u32, out: &mut Vec<u32>) -> Result<()> {
        let (before, width) = (out.len(), self.parser.width);
        out.resize(before + range.len() + STRIDE, 0);
        let mut index = self.runs.partition_point(|run| run.end <= range.start);
        let mut next = range.start;
        while next < range.end {
            let run = self.run_at(next, &mut index)?;
            let count = (run.end.min(range.end) - next) as usize;
            let target = &mut out[before + (next - range.start) as usize..];
            match run.values {
                RunValues::Repeated(key) => {
                    for stride in &mut target.as_chunks_mut().0[..count.div_ceil(STRIDE)] {
                        *stride = [key; STRIDE];
                    }
                }
                RunValues::Packed(offset) => {
                    // The range may start inside a group of eight.
                    let (offset, skipped) = (offset as usize, (next - run.start) as usize);
                    let odd = count.min(skipped.next_multiple_of(8) - skipped);
                    for (at, key) in target[..odd].iter_mut().enumerate() {
                        *key = packed_value(&self.bytes, offset, width, skipped + at);
                    }
                    let groups = &mut target[odd..].as_chunks_mut().0[..(count - odd).div_ceil(8)];
                    (self.unpack)(&self.bytes, offset + skipped.div_ceil(8) * width, groups);
                }
            }
            next += count as u32;
            index += 1;
        }
        out.truncate(before + range.len());
        check(out[before..].iter().fold(false, |is_bad, key| is_bad | (*key >= entries)))
    }

    /// Replaces ascending positions by their keys, and each [`NO_POSITION`] by `entries`.
    pub fn pick(&mut self, positions: &mut [u32], entries: u32) -> Result<()> {
        let first = positions.iter().copied().find(|at| *at != NO_POSITION).unwrap_or(0);
        let mut index = self.runs.partition_point(|run| run.end <= first);
        let mut run = Run { start: 0, end: 0, values: RunValues::Repeated(0) };
        let (bytes, width, mut is_bad) = (self.bytes.clone(), self.parser.width, false);
        for slot in positions {
            if *slot >= run.end {
                if *slot == NO_POSITION {
                    *slot = entries;
                    continue;
                }
                run = self.run_at(*slot, &mut index)?;
            }
            *slot = match run.values {
                RunValues::Repeated(key) => key,
                RunValues::Packed(offset) => {
                    packed_value(&bytes, offset as usize, width, (*slot - run.start) as usize)
                }
            };
            is_bad |= *slot >= entries;
        }
        check(is_bad)
    }
}

fn check(has_bad_key: bool) -> Result<()> {
    match has_bad_key {
        true => Err(malformed("a page names a value that its dictionary lacks")),
        false => Ok(()),
    }
}
