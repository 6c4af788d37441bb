//! Which rows of a page have a value. A page stores nothing for the others.

use std::hint::select_unpredictable;
use std::ops::Range;

use parquet::errors::Result;

use super::bits::{RunParser, RunValues};
use crate::values::bytes::load;

pub struct Presence {
    /// A bit for each row, and at least one more.
    words: Vec<u64>,
    /// For each word, how many values come before it.
    ranks: Vec<u32>,
}

impl Presence {
    /// From definition levels of one bit. `None` if every row has a value.
    pub fn decode(levels: &[u8], rows: u32) -> Result<Option<Self>> {
        let (mut parser, mut words) = (RunParser::new(1), vec![u64::MAX; rows as usize / 64 + 2]);
        let mut next = 0;
        while next < rows {
            let run = parser.next(levels)?;
            let end = run.end.min(rows);
            while next < end && !matches!(run.values, RunValues::Repeated(1..)) {
                let count = (end - next).min(64);
                let present = match run.values {
                    RunValues::Packed(offset) => {
                        u64::from_le_bytes(load(levels, (offset + (next - run.start) / 8) as usize))
                    }
                    RunValues::Repeated(_) => 0,
                };
                let absent = u128::from(!present & (u64::MAX >> (64 - count))) << (next % 64);
                words[next as usize / 64] &= !(absent as u64);
                words[next as usize / 64 + 1] &= !((absent >> 64) as u64);
                next += count;
            }
            next = end;
        }
        if words.iter().all(|word| *word == u64::MAX) {
            return Ok(None);
        }
        let mut values = 0u32;
        let rank = |word: &u64| {
            let before = values;
            values = values.saturating_add(word.count_ones());
            before
        };
        Ok(Some(Self { ranks: words.iter().map(rank).collect(), words }))
    }

    /// How many values come before a row.
    #[inline]
    pub fn rank(&self, row: u32) -> u32 {
        let word = row as usize / 64;
        self.ranks[word] + (self.words[word] & ((1 << (row % 64)) - 1)).count_ones()
    }

    /// The position of a row's value, or `null` if it has none.
    #[inline]
    pub fn position_or(&self, row: u32, null: u32) -> u32 {
        let is_present = (self.words[row as usize / 64] >> (row % 64)) & 1 == 1;
        select_unpredictable(is_present, self.rank(row), null)
    }

    /// Appends for each of the rows the next of `values`, or `null` if it has none.
    pub fn spread(&self, rows: Range<u32>, mut values: Vec<u32>, null: u32, out: &mut Vec<u32>) {
        // Each step reads eight values and writes eight, wanted or not, and so needs no branch.
        values.extend([null; 16]);
        let before = out.len();
        out.resize(before + rows.len().next_multiple_of(8), null);
        let (mut row, mut taken) = (rows.start as usize, 0);
        for group in out[before..].as_chunks_mut::<8>().0 {
            let (low, high) = (self.words[row / 64], self.words[row / 64 + 1]);
            let present = (((u128::from(high) << 64) | u128::from(low)) >> (row % 64)) as u8;
            let Some(next) = values[taken..].first_chunk::<8>() else { break };
            let mut used = 0;
            for (bit, value) in group.iter_mut().enumerate() {
                let is_present = (present >> bit) & 1 == 1;
                *value = select_unpredictable(is_present, next[used % 8], null);
                used += usize::from(is_present);
            }
            (row, taken) = (row + 8, taken + used);
        }
        out.truncate(before + rows.len());
    }
}
