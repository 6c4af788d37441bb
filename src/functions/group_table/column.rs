//! One column of keys, in a form whose equal values have equal bits.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;

use super::slots::mix;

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
        let rows = || rows.iter().map(|row| *row as usize);
        if !self.nulls.is_empty() || (!from.nulls.is_empty() && rows().any(|row| from.nulls[row])) {
            self.nulls.resize(self.len(), false);
            self.nulls.extend(rows().map(|row| from.is_null(row)));
        }
        match (&mut self.values, &from.values) {
            (Values::Words(words), Values::Words(new)) => words.extend(rows().map(|row| new[row])),
            (Values::Bytes { offsets, data }, Values::Bytes { offsets: ends, data: new }) => {
                offsets.extend(rows().map(|row| {
                    data.extend_from_slice(&new[ends[row]..ends[row + 1]]);
                    data.len()
                }));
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
        let mut lengths = 0;
        buffer.clear();
        buffer.extend(offsets.iter().zip(&offsets[1..]).map(|(start, end)| {
            lengths |= end - start;
            let end_mark = 1 << (8 * ((end - start) & SHORT_BYTES));
            (first_word(&data[*start..]) & (end_mark - 1) | end_mark) as i64
        }));
        (lengths <= SHORT_BYTES).then_some(buffer)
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
                    let mut hasher = FixedState::default().build_hasher();
                    hasher.write(&data[ends[0]..ends[1]]);
                    *hash = mix(*hash ^ hasher.finish());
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
        let pairs = || (first_row..).zip(groups.iter().map(|group| *group as usize));
        macro_rules! find {
            ($differs:expr) => {
                differing.extend(pairs().filter($differs).map(|(row, _)| row))
            };
        }
        if !self.nulls.is_empty() || !kept.nulls.is_empty() {
            find!(|&(row, group)| self.is_null(row) != kept.is_null(group));
        }
        match (&self.values, &kept.values) {
            (Values::Words(new), Values::Words(old)) => find!(|&(row, at)| new[row] != old[at]),
            (Values::Bytes { offsets: a, data: new }, Values::Bytes { offsets: b, data: old }) => {
                find!(|&(row, at)| !are_equal(&new[a[row]..a[row + 1]], &old[b[at]..b[at + 1]]))
            }
            _ => {}
        }
    }
}

/// The first eight bytes, or as many as there are.
#[inline]
fn first_word(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => bytes.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)),
    }
}

/// Short values are compared without a call to the C library.
#[inline]
fn are_equal(a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        length if length != b.len() => false,
        0 => true,
        length @ 1..4 => a[0] == b[0] && a[length / 2] == b[length / 2] && a.last() == b.last(),
        4..8 => a.first_chunk::<4>() == b.first_chunk() && a.last_chunk::<4>() == b.last_chunk(),
        8..=16 => a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk(),
        _ => a == b,
    }
}
