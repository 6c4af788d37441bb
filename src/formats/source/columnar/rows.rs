//! Some rows of a row group.

use std::ops::Range;

use arrow::buffer::{BooleanBuffer, Buffer};

/// In ascending order.
#[derive(Clone, Copy)]
pub enum RowSet<'a> {
    Run { start: u32, end: u32 },
    Listed(&'a [u32]),
}

impl<'a> RowSet<'a> {
    pub fn of(rows: &'a [u32]) -> Self {
        match Self::Listed(rows).span() {
            Range { start, end } if (end - start) as usize == rows.len() => {
                Self::Run { start, end }
            }
            _ => Self::Listed(rows),
        }
    }

    pub fn len(self) -> usize {
        match self {
            Self::Run { start, end } => (end - start) as usize,
            Self::Listed(rows) => rows.len(),
        }
    }

    /// From the first row to the last.
    pub fn span(self) -> Range<u32> {
        match self {
            Self::Run { start, end } => start..end,
            Self::Listed(rows) => rows.first().zip(rows.last()).map_or(0..0, |(a, b)| *a..b + 1),
        }
    }

    /// Those before a row, and the others.
    pub fn split_before(self, row: u32) -> (Self, Self) {
        match self {
            Self::Run { start, end } => {
                let cut = row.clamp(start, end);
                (Self::Run { start, end: cut }, Self::Run { start: cut, end })
            }
            Self::Listed(rows) => {
                let (before, after) = rows.split_at(rows.partition_point(|it| *it < row));
                (Self::of(before), Self::Listed(after))
            }
        }
    }

    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize)) {
        match self {
            Self::Run { start, end } => (start as usize..end as usize).for_each(visit),
            Self::Listed(rows) => rows.iter().for_each(|row| visit(*row as usize)),
        }
    }

    pub fn append_to(self, out: &mut Vec<u32>) {
        match self {
            Self::Run { start, end } => out.extend(start..end),
            Self::Listed(rows) => out.extend_from_slice(rows),
        }
    }

    /// The `count` rows whose bit is set.
    pub fn filter(self, passes: &BooleanBuffer, count: usize) -> Vec<u32> {
        let mut kept = set_positions(passes, count);
        match self {
            Self::Run { start, .. } => kept.iter_mut().for_each(|at| *at += start),
            Self::Listed(rows) => kept.iter_mut().for_each(|at| *at = rows[*at as usize]),
        }
        kept
    }
}

/// For each byte, the positions of its set bits, and how many they are.
static SET_BITS: [([u32; 8], u32); 256] = {
    let (mut table, mut at) = ([([0; 8], 0); 256], 0);
    while at < 256 * 8 {
        let (byte, bit) = (at / 8, at % 8);
        if (byte >> bit) & 1 == 1 {
            table[byte].0[table[byte].1 as usize] = bit as u32;
            table[byte].1 += 1;
        }
        at += 1;
    }
    table
};

/// Arrow's iterator takes a branch for each set bit, which is slow unless they are few.
fn set_positions(bits: &BooleanBuffer, count: usize) -> Vec<u32> {
    if count * 64 < bits.len() {
        return bits.set_indices_u32().collect();
    }
    let (mut positions, mut found, mut first) = (vec![0; count + 8], 0, 0);
    for word in bits.bit_chunks().iter_padded() {
        for byte in word.to_le_bytes() {
            let (mut set, how_many) = SET_BITS[usize::from(byte)];
            for bit in &mut set {
                *bit += first;
            }
            positions[found..found + 8].copy_from_slice(&set);
            (found, first) = (found + how_many as usize, first + 8);
        }
    }
    positions.truncate(count);
    positions
}

/// A bit for each value, made eight at a time.
#[inline]
pub fn bits_where(values: &[u32], test: impl Fn(u32) -> bool) -> BooleanBuffer {
    let (groups, rest) = values.as_chunks::<8>();
    let mut bytes = vec![0u8; groups.len() + 1];
    for (byte, group) in bytes.iter_mut().zip(groups) {
        *byte = byte_where(group, &test);
    }
    bytes[groups.len()] = byte_where(rest, &test);
    BooleanBuffer::new(Buffer::from_vec(bytes), 0, values.len())
}

#[inline(always)]
fn byte_where(values: &[u32], test: &impl Fn(u32) -> bool) -> u8 {
    let mut byte = 0;
    for (bit, value) in values.iter().enumerate() {
        byte |= u8::from(test(*value)) << bit;
    }
    byte
}
