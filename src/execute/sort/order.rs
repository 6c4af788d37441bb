//! The stable order of rows in memory.
//!
//! The keys' digits are packed into one word, with the row's number in its lowest bits, and the
//! words are sorted as numbers. Where the keys need more bits than that, only the rows that tie
//! are sorted again, by the next ones.

use std::collections::VecDeque;
use std::ops::Range;

use arrow::array::{ArrayRef, BooleanArray};
use arrow::compute::{SortOptions, nullif};
use arrow::datatypes::DataType as Arrow;

use super::digits::{Digit, bits_of, digits};
use crate::error::Result;
use crate::events::Job;
use crate::functions::ordering::is_number;

/// One key's values, in the arrays of several batches, and its direction.
pub type KeyColumn = (Vec<ArrayRef>, SortOptions);

pub struct Order {
    words: Vec<u64>,
    row_bits: u32,
    /// The places of rows that are equal in all keys so far, wherever there are several.
    pub ties: Vec<Range<usize>>,
}

impl Order {
    pub fn of(rows: usize, keys: Vec<KeyColumn>, job: &Job) -> Result<Self> {
        let mut order = Self {
            words: (0..rows as u64).collect(),
            row_bits: bits_of(rows as u64),
            ties: Vec::from_iter((rows > 1).then_some(0..rows)),
        };
        order.break_ties(keys, job)?;
        Ok(order)
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// The rows at these places in the order.
    pub fn rows(&self, places: Range<usize>) -> impl Iterator<Item = usize> {
        let mask = low_bits(self.row_bits);
        self.words[places].iter().map(move |word| (word & mask) as usize)
    }

    /// The row at each place, and the place of each row.
    pub fn rows_and_places(&self) -> (Vec<u32>, Vec<u32>) {
        let rows: Vec<_> = self.rows(0..self.len()).map(|row| row as u32).collect();
        let mut places = vec![0; rows.len()];
        rows.iter().zip(0..).for_each(|(row, place)| places[*row as usize] = place);
        (rows, places)
    }

    /// Sorts the rows of each tie by further keys.
    pub fn break_ties(&mut self, keys: Vec<KeyColumn>, job: &Job) -> Result<()> {
        let (mut keys, mut unused) = (VecDeque::from(keys), VecDeque::new());
        while !self.ties.is_empty() {
            let Some(packed) = self.pack(&mut keys, &mut unused, job)? else { break };
            self.sort_ties(&packed, job)?;
        }
        Ok(())
    }

    /// As many of the keys' next bits as fit in a word beside a row's number, if any are left.
    fn pack(
        &self,
        keys: &mut VecDeque<KeyColumn>,
        unused: &mut VecDeque<Digit>,
        job: &Job,
    ) -> Result<Option<Vec<u64>>> {
        let room = u64::BITS - self.row_bits;
        let (mut packed, mut used) = (Vec::new(), 0);
        while used < room {
            job.check_cancelled()?;
            let Some(mut digit) = unused.pop_front() else {
                // Ranking text is costly, so it waits to see which rows the bits so far leave tied.
                let is_due = |(arrays, _): &mut KeyColumn| {
                    used < self.row_bits || is_number(arrays[0].data_type())
                };
                let Some((arrays, options)) = keys.pop_front_if(is_due) else { break };
                unused.extend(digits(&self.for_ties(arrays)?, options)?);
                continue;
            };
            if used == 0 && digit.bits <= room {
                (packed, used) = (digit.values, digit.bits);
                continue;
            }
            let taken = digit.bits.min(room - used);
            let (left, mask) = (digit.bits - taken, low_bits(digit.bits - taken));
            packed.resize(self.len(), 0);
            for (packed, value) in packed.iter_mut().zip(&mut digit.values) {
                *packed = *packed << taken | *value >> left;
                *value &= mask;
            }
            used += taken;
            if left > 0 {
                unused.push_front(Digit { bits: left, ..digit });
            }
        }
        Ok((used > 0).then_some(packed))
    }

    /// Where few rows tie, blanks the text of the others, which then need not be ranked.
    fn for_ties(&self, arrays: Vec<ArrayRef>) -> Result<Vec<ArrayRef>> {
        let tied: usize = self.ties.iter().map(Range::len).sum();
        if 2 * tied > self.len() || !matches!(arrays[0].data_type(), Arrow::Utf8 | Arrow::Binary) {
            return Ok(arrays);
        }
        let mut is_settled = vec![true; self.len()];
        for tie in &self.ties {
            self.rows(tie.clone()).for_each(|row| is_settled[row] = false);
        }
        let (is_settled, mut end) = (BooleanArray::from(is_settled), 0);
        let blanked = arrays.iter().map(|array| {
            end += array.len();
            Ok(nullif(array, &is_settled.slice(end - array.len(), array.len()))?)
        });
        blanked.collect()
    }

    fn sort_ties(&mut self, packed: &[u64], job: &Job) -> Result<()> {
        let (row_bits, mask) = (self.row_bits, low_bits(self.row_bits));
        // In a pass of its own, the processor waits for many of these scattered loads at once.
        for tie in &self.ties {
            for word in &mut self.words[tie.clone()] {
                *word = packed[(*word & mask) as usize] << row_bits | *word & mask;
            }
        }
        let mut scratch = Vec::new();
        for tie in std::mem::take(&mut self.ties) {
            let mut start = tie.start;
            let words = &mut self.words[tie];
            radix_sort(words, &mut scratch, job)?;
            for equal in words.chunk_by(|a, b| (a ^ b) <= mask) {
                if equal.len() > 1 {
                    self.ties.push(start..start + equal.len());
                }
                start += equal.len();
            }
        }
        Ok(())
    }
}

fn low_bits(count: u32) -> u64 {
    (1 << count) - 1
}

/// Deals the words out by the highest bits in which they differ, and sorts each pile.
fn radix_sort(words: &mut [u64], scratch: &mut Vec<u64>, job: &Job) -> Result<()> {
    const FEW_WORDS: usize = 128;
    const MANY_WORDS: usize = 1 << 14;
    /// With more piles than this many bits tell apart, their ends would not all stay in the cache.
    const MOST_BITS: u32 = 11;
    if words.len() <= FEW_WORDS {
        words.sort_unstable();
        return Ok(());
    }
    if words.is_sorted() {
        return Ok(());
    }
    if words.len() > MANY_WORDS {
        job.check_cancelled()?;
    }
    let differing = words.iter().fold(0, |differing, word| differing | word ^ words[0]);
    let bits = MOST_BITS.min(bits_of(words.len() as u64) - 4);
    let (shift, mask) = (bits_of(differing).saturating_sub(bits), low_bits(bits));
    let pile = |word: u64| (word >> shift & mask) as usize;

    let mut next = vec![0; 1 << bits];
    words.iter().for_each(|word| next[pile(*word)] += 1);
    let mut start = 0;
    for place in &mut next {
        start += std::mem::replace(place, start);
    }
    scratch.clear();
    scratch.extend_from_slice(words);
    for word in scratch.iter() {
        let place = &mut next[pile(*word)];
        words[*place] = *word;
        *place += 1;
    }
    let mut start = 0;
    for end in next {
        radix_sort(&mut words[std::mem::replace(&mut start, end)..end], scratch, job)?;
    }
    Ok(())
}
