//! From a key to the first row of the build side that has it. The keys' types and values decide
//! which structure that takes.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::DataType as Arrow;
use arrow::row::Rows;
use foldhash::quality::FixedState;

use super::hash_table::{HashTable, mix};
use super::packing::{NO_CODE, Packing, ordinals};
use super::spec::{Key, Side};
use crate::error::Result;
use crate::functions::keys::Encoder;
use crate::io::Task;
use crate::values::arrays::{Span, span};
use crate::values::bytes::{are_equal, load};

pub const NO_ROW: u32 = u32::MAX;

/// An array of rows may have this many places for each row, and a bitmap this many bits.
const PLACES_PER_ROW: u64 = 2;
const BITS_PER_ROW: u64 = 256;
/// As many rows as make no difference to the size of either.
const FREE_ROWS: u64 = 2048;

/// The keys of a batch.
pub struct Keys {
    /// Each with whether its null matches a null.
    pub columns: Vec<(ArrayRef, bool)>,
    pub rows: usize,
    /// Null for the rows that can match nothing.
    included: Option<NullBuffer>,
}

impl Keys {
    pub fn new(
        keys: &[Key],
        batch: &RecordBatch,
        side: Side,
        selection: Option<&BooleanBuffer>,
    ) -> Self {
        let column = |key: &Key| (batch.column(key.columns[side]).clone(), key.null_safe);
        let columns: Vec<_> = keys.iter().map(column).collect();
        let mut included = selection.cloned().map(NullBuffer::new);
        for (column, _) in columns.iter().filter(|(_, null_safe)| !null_safe) {
            included = NullBuffer::union(included.as_ref(), column.logical_nulls().as_ref());
        }
        Self { columns, rows: batch.num_rows(), included }
    }

    pub fn for_each_excluded(&self, visit: impl FnMut(usize)) {
        if let Some(included) = self.included.as_ref().filter(|it| it.null_count() > 0) {
            (!included.inner()).set_indices().for_each(visit);
        }
    }
}

/// Keys as bytes that are equal if they are.
pub enum KeyBytes {
    /// With each value's [`head`], which for a short one is all that is hashed and compared.
    Text(StringArray, Vec<u128>),
    Encoded(Rows),
}

impl KeyBytes {
    /// Without an encoder, the only key is text.
    fn new(keys: &Keys, encoder: Option<&Encoder>) -> Result<Self> {
        let columns: Vec<_> = keys.columns.iter().map(|(column, _)| column.clone()).collect();
        Ok(match encoder {
            Some(encoder) => Self::Encoded(encoder.keys(&columns, keys.rows)?),
            None => {
                let texts = columns[0].as_string::<i32>();
                let (offsets, bytes) = (texts.value_offsets(), texts.value_data());
                let heads = (0..texts.len()).map(|row| head(bytes, span(offsets, row)));
                Self::Text(texts.clone(), heads.collect())
            }
        })
    }

    #[inline]
    fn get(&self, row: usize) -> &[u8] {
        match self {
            Self::Text(texts, _) => &texts.value_data()[span(texts.value_offsets(), row)],
            Self::Encoded(rows) => rows.row(row).data(),
        }
    }

    fn hashes(&self, rows: usize) -> Vec<u64> {
        let hash = |row| match self {
            Self::Text(_, heads) if is_whole(heads[row]) => {
                FixedState::default().hash_one(heads[row])
            }
            _ => FixedState::default().hash_one(self.get(row)),
        };
        (0..rows).map(hash).collect()
    }

    /// The rows that may differ from the rows of `known` that were `found` for them.
    fn doubtful(&self, known: &Self, found: &[u32]) -> Vec<usize> {
        let found = found.iter().enumerate();
        let (Self::Text(_, heads), Self::Text(_, known)) = (self, known) else {
            return found.filter(|(_, other)| **other != NO_ROW).map(|(row, _)| row).collect();
        };
        // With no branch, so that the processor fetches many heads at once.
        let is_doubtful = found.zip(heads).map(|((_, other), own)| {
            let theirs = known.get((*other as usize).min(known.len().saturating_sub(1)));
            (*other != NO_ROW) & ((theirs != Some(own)) | !is_whole(*own))
        });
        let is_doubtful = Vec::from_iter(is_doubtful);
        (0..is_doubtful.len()).filter(|row| is_doubtful[*row]).collect()
    }
}

const HEAD_BYTES: usize = 15;

/// A text's first bytes, and in the last byte its length, or one more than fit.
#[inline(always)]
fn head(bytes: &[u8], text: Span) -> u128 {
    let own_bytes = !(u128::MAX << (8 * text.len().min(HEAD_BYTES)));
    let length = text.len().min(HEAD_BYTES + 1) as u128;
    u128::from_le_bytes(load(bytes, text.start)) & own_bytes | length << (8 * HEAD_BYTES)
}

#[inline(always)]
fn is_whole(head: u128) -> bool {
    head >> (8 * HEAD_BYTES) <= HEAD_BYTES as u128
}

fn encoder_for(keys: &Keys) -> Result<Option<Encoder>> {
    match &keys.columns[..] {
        [(column, false)] if *column.data_type() == Arrow::Utf8 => Ok(None),
        columns => Encoder::new(columns.iter().map(|(it, _)| it.data_type().clone())).map(Some),
    }
}

pub enum KeyMap {
    /// A place for each code, and one more for all other codes.
    Direct {
        packing: Packing,
        rows: Vec<u32>,
    },
    /// A bit for each code. A set bit's rank among those is its place in `rows`.
    Ranked {
        packing: Packing,
        bitmap: RankedBitmap,
        rows: Vec<u32>,
    },
    /// A code's hash is as unique as the code, so no keys are compared.
    Hashed {
        packing: Packing,
        table: HashTable,
    },
    Bytes {
        encoder: Option<Encoder>,
        keys: Arc<KeyBytes>,
        table: HashTable,
    },
}

impl KeyMap {
    /// Also gives each row's leader: the first row with its key, or `NO_ROW`.
    pub async fn new(keys: Keys, task: &Task) -> Result<(Self, Vec<u32>)> {
        let Some(packing) = Packing::new(&keys) else {
            let encoder = encoder_for(&keys)?;
            let bytes = Arc::new(KeyBytes::new(&keys, encoder.as_ref())?);
            let (hashes, compared) = (bytes.hashes(keys.rows), bytes.clone());
            let are_same =
                move |a: u32, b: u32| are_equal(compared.get(a as usize), compared.get(b as usize));
            let (table, leaders) = HashTable::new(hashes, own_rows(&keys), are_same, task).await?;
            return Ok((Self::Bytes { encoder, keys: bytes, table }, leaders));
        };
        let (codes, count) = (packing.encode(&keys), keys.rows as u64 + FREE_ROWS);
        if packing.codes <= count * PLACES_PER_ROW {
            let (rows, leaders) = first_rows(&codes, packing.codes as usize, |code| code as usize);
            return Ok((Self::Direct { packing, rows }, leaders));
        }
        if packing.codes <= count * BITS_PER_ROW {
            let bitmap = RankedBitmap::new(&codes, packing.codes);
            let (rows, leaders) = first_rows(&codes, bitmap.count, |code| bitmap.rank(code));
            return Ok((Self::Ranked { packing, bitmap, rows }, leaders));
        }
        let hashes = codes.into_iter().map(mix).collect();
        let (table, leaders) = HashTable::new(hashes, own_rows(&keys), |_, _| true, task).await?;
        Ok((Self::Hashed { packing, table }, leaders))
    }

    /// The leader of each key, or `NO_ROW`.
    pub fn find(&self, keys: &Keys) -> Result<Vec<u32>> {
        Ok(match self {
            Self::Direct { packing, rows } => {
                let place = |code: &u64| (*code).min(packing.codes) as usize;
                packing.encode(keys).iter().map(|code| rows[place(code)]).collect()
            }
            Self::Ranked { packing, bitmap, rows } => {
                packing.encode(keys).iter().map(|code| rows[bitmap.rank(*code)]).collect()
            }
            Self::Hashed { packing, table } => {
                table.find_hashes(&Vec::from_iter(packing.encode(keys).into_iter().map(mix)))
            }
            Self::Bytes { encoder, keys: known, table } => {
                let sought = KeyBytes::new(keys, encoder.as_ref())?;
                let hashes = sought.hashes(keys.rows);
                let mut found = table.find_hashes(&hashes);
                keys.for_each_excluded(|row| found[row] = NO_ROW);
                for row in sought.doubtful(known, &found) {
                    let is_equal =
                        |other: u32| are_equal(known.get(other as usize), sought.get(row));
                    if !is_equal(found[row]) {
                        found[row] = table.find(hashes[row], is_equal);
                    }
                }
                found
            }
        })
    }
}

/// Each row as its own leader, unless it can match nothing.
fn own_rows(keys: &Keys) -> Vec<u32> {
    let mut rows: Vec<_> = (0..keys.rows as u32).collect();
    keys.for_each_excluded(|row| rows[row] = NO_ROW);
    rows
}

/// The first row at each of `count` places and `NO_ROW` after them, and each row's leader.
fn first_rows(codes: &[u64], count: usize, place: impl Fn(u64) -> usize) -> (Vec<u32>, Vec<u32>) {
    let mut rows = vec![NO_ROW; count + 1];
    let leader = |(row, code): (usize, &u64)| {
        if *code == NO_CODE {
            return NO_ROW;
        }
        let first = &mut rows[place(*code)];
        *first = (*first).min(row as u32);
        *first
    };
    let leaders = codes.iter().enumerate().map(leader).collect();
    (rows, leaders)
}

/// Far smaller than a hash table, and keys that are close stay close in memory.
pub struct RankedBitmap {
    words: Vec<u64>,
    /// How many bits are set before each word.
    ranks: Vec<u32>,
    count: usize,
}

impl RankedBitmap {
    fn new(codes: &[u64], bits: u64) -> Self {
        let mut words = vec![0u64; bits.div_ceil(64) as usize];
        for code in codes.iter().filter(|code| **code != NO_CODE) {
            words[(code / 64) as usize] |= 1 << (code % 64);
        }
        let mut count = 0;
        let rank = |word: &u64| {
            let before = count;
            count += word.count_ones();
            before
        };
        let ranks = words.iter().map(rank).collect();
        Self { words, ranks, count: count as usize }
    }

    /// `count` for a code that is not set.
    #[inline]
    fn rank(&self, code: u64) -> usize {
        let (at, bit) = ((code / 64) as usize, 1u64 << (code % 64));
        match self.words.get(at) {
            Some(word) if word & bit != 0 => {
                (self.ranks[at] + (word & (bit - 1)).count_ones()) as usize
            }
            _ => self.count,
        }
    }
}

/// A hash of these columns for dividing rows, which is unrelated to that of any other seed.
pub fn partition_hashes(batch: &RecordBatch, columns: &[usize], seed: u64) -> Result<Vec<u64>> {
    let rows = batch.num_rows();
    let mut hashes = vec![mix(seed + 1); rows];
    for column in columns.iter().map(|at| batch.column(*at)) {
        let keys =
            Keys { columns: vec![(column.clone(), false)], rows, included: column.logical_nulls() };
        let mut own: Vec<_> = match ordinals(column) {
            Some(values) => values.iter().map(|value| *value as u64).collect(),
            None => KeyBytes::new(&keys, encoder_for(&keys)?.as_ref())?.hashes(rows),
        };
        keys.for_each_excluded(|row| own[row] = 0);
        hashes.iter_mut().zip(own).for_each(|(hash, own)| *hash = mix(*hash ^ own));
    }
    Ok(hashes)
}
