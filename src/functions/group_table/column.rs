//! One column of keys, in a form whose equal values have equal bits.

use std::hash::{BuildHasher, Hasher};
use std::hint::black_box;

use foldhash::fast::FixedState;

use super::slots::mix;
use crate::values::bytes::{are_equal, load};

/// The longest text that fits a word, beside a bit that marks its end.
const SHORT_BYTES: usize = 7;

pub(super) enum Values {
    Words(Vec<i64>),
    Bytes { offsets: Vec<usize>, data: Vec<u8> },
}

pub(super) struct Column {
    /// A null is zero, or has no bytes.
    pub values: Values,
    /// Whether each value is null. It is empty while none is.
    pub nulls: Vec<bool>,
}

impl Column {
    pub fn len(&self) -> usize {
        match &self.values {
            Values::Words(words) => words.len(),
            Values::Bytes { offsets, .. } => offsets.len() - 1,
        }
    }

    pub fn bytes(&self) -> usize {
        let values = match &self.values {
            Values::Words(words) => words.capacity() * size_of::<i64>(),
            Values::Bytes { offsets, data } => {
                offsets.capacity() * size_of::<usize>() + data.capacity()
            }
        };
        values + self.nulls.capacity()
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.get(row) == Some(&true)
    }

    /// Appends these rows of another column of the same key.
    pub fn append(&mut self, from: &Self, rows: &[u32]) {
        let each = || rows.iter().map(|row| *row as usize);
        if !self.nulls.is_empty() || (!from.nulls.is_empty() && each().any(|row| from.nulls[row])) {
            self.nulls.resize(self.len(), false);
            self.nulls.extend(each().map(|row| from.is_null(row)));
        }
        match (&mut self.values, &from.values) {
            (Values::Words(words), Values::Words(new)) => words.extend(each().map(|row| new[row])),
            (Values::Bytes { offsets, data }, Values::Bytes { offsets: ends, data: new }) => {
                // Neighbouring rows are copied at once.
                for run in rows.chunk_by(|a, b| a + 1 == *b) {
                    let (ends, kept) = (&ends[run[0] as usize..][..=run.len()], data.len());
                    offsets.extend(ends[1..].iter().map(|end| end - ends[0] + kept));
                    data.extend_from_slice(&new[ends[0]..ends[run.len()]]);
                }
            }
            _ => {}
        }
    }

    /// The values as words, unless some text is too long for one.
    pub fn as_words<'a>(&'a self, buffer: &'a mut Vec<i64>) -> Option<&'a [i64]> {
        let (offsets, data) = match &self.values {
            Values::Words(words) => return Some(words),
            Values::Bytes { offsets, data } => (offsets, data),
        };
        let (spans, data) = (|| offsets.iter().zip(&offsets[1..]), &data[..]);
        if spans().fold(0, |lengths, (start, end)| lengths | (end - start)) > SHORT_BYTES {
            return None;
        }
        buffer.clear();
        buffer.extend(spans().map(move |(start, end)| {
            let end_mark = 1 << (8 * ((end - start) & SHORT_BYTES));
            (u64::from_le_bytes(load(data, *start)) & (end_mark - 1) | end_mark) as i64
        }));
        Some(buffer)
    }

    pub fn add_to_hashes(&self, hashes: &mut [u64]) {
        for (hash, is_null) in hashes.iter_mut().zip(&self.nulls) {
            *hash ^= if *is_null { 0xA076_1D64_78BD_642F } else { 0 };
        }
        match &self.values {
            Values::Words(words) => {
                let pairs = hashes.iter_mut().zip(words);
                pairs.for_each(|(hash, word)| *hash = mix(*hash ^ *word as u64));
            }
            Values::Bytes { offsets, data } => {
                for (hash, ends) in hashes.iter_mut().zip(offsets.windows(2)) {
                    *hash = mix(*hash ^ hash_of(&data[ends[0]..ends[1]]));
                }
            }
        }
    }

    /// Lists the rows, from `first_row` on, whose values are not those of their groups in `kept`.
    pub fn find_differing(
        &self,
        first_row: usize,
        kept: &Self,
        groups: &[u32],
        differing: &mut Vec<usize>,
    ) {
        let rows = first_row..first_row + groups.len();
        if !self.nulls.is_empty() || !kept.nulls.is_empty() {
            for (row, group) in rows.clone().zip(groups) {
                if self.is_null(row) != kept.is_null(*group as usize) {
                    differing.push(row);
                }
            }
        }
        // A grouping set blanks whole columns.
        if !self.nulls.is_empty() && !self.nulls[rows.clone()].contains(&false) {
            return;
        }
        match (&self.values, &kept.values) {
            (Values::Words(new), Values::Words(old)) => {
                let (new, old) = (&new[rows.clone()], &old[..]);
                for ((row, word), group) in rows.zip(new).zip(groups) {
                    if *word != old[*group as usize] {
                        differing.push(row);
                    }
                }
            }
            (Values::Bytes { offsets: a, data: new }, Values::Bytes { offsets: b, data: old }) => {
                let (a, b, new, old) = (&a[..], &b[..], &new[..], &old[..]);
                // The kept values are touched first, in loops whose cache misses overlap.
                let spans = groups.iter().map(|group| b[*group as usize]..b[*group as usize + 1]);
                let spans: Vec<_> = spans.collect();
                black_box(spans.iter().fold(0u8, |any, at| any | *old.get(at.start).unwrap_or(&0)));
                for (row, span) in rows.zip(spans) {
                    if !are_equal(&new[a[row]..a[row + 1]], &old[span]) {
                        differing.push(row);
                    }
                }
            }
            _ => {}
        }
    }
}

#[inline]
fn hash_of(bytes: &[u8]) -> u64 {
    if bytes.is_empty() {
        return 0;
    }
    let mut hasher = FixedState::default().build_hasher();
    hasher.write(bytes);
    hasher.finish()
}
