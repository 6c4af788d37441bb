//! Numbers the distinct keys of rows, in the order they are first seen.
//!
//! The keys are kept by column, and every step runs over many rows of one column. An [`Index`]
//! finds a row's group. It starts as the quickest kind that the first keys allow, and is rebuilt
//! from the kept keys when later ones need another.

mod codec;
mod column;
mod packing;
mod slots;

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType as Arrow;

use crate::error::Result;
use codec::Codec;
use column::Column;
use packing::Packing;
use slots::{DirectSlots, HashSlots, mix};

/// So many rows' keys and hashes stay in the processor's cache.
const CHUNK_ROWS: usize = 4096;

enum Index {
    /// No key has come yet.
    Unplanned,
    /// The keys pack into so small a number that it is the slot.
    Direct(Packing, DirectSlots),
    /// The keys pack into 64 bits, whose hash is theirs alone.
    Packed(Packing, HashSlots),
    /// Rows with equal hashes must still be compared.
    Hashed(HashSlots),
}

/// The distinct keys, by their numbers.
pub struct Keys {
    codecs: Vec<Codec>,
    columns: Vec<Column>,
    count: usize,
}

impl Keys {
    pub fn arrays(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        let columns = self.codecs.iter().zip(&self.columns);
        columns.map(|(codec, column)| codec.decode(column, groups.clone())).collect()
    }

    fn append(&mut self, chunk: &[Column], rows: &[u32]) {
        self.columns.iter_mut().zip(chunk).for_each(|(kept, new)| kept.append(new, rows));
        self.count += rows.len();
    }

    /// The rows whose keys are not those of their groups, in order.
    fn differing(&self, chunk: &[Column], first_row: usize, groups: &[u32]) -> Vec<usize> {
        let mut rows = Vec::new();
        for (kept, new) in self.columns.iter().zip(chunk) {
            new.find_differing(first_row, kept, groups, &mut rows);
        }
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}

pub struct GroupTable {
    keys: Keys,
    index: Index,
    /// The rows in hand: their keys, their packed keys or hashes, and those that start a group.
    chunk: Vec<Column>,
    codes: Vec<u64>,
    new_rows: Vec<u32>,
}

impl GroupTable {
    pub fn new(types: impl IntoIterator<Item = Arrow>) -> Result<Self> {
        let codecs = types.into_iter().map(Codec::new).collect::<Result<Vec<_>>>()?;
        let columns = || codecs.iter().map(Codec::empty_column).collect();
        let (chunk, columns) = (columns(), columns());
        let keys = Keys { codecs, columns, count: 0 };
        Ok(Self { keys, index: Index::Unplanned, chunk, codes: Vec::new(), new_rows: Vec::new() })
    }

    pub fn len(&self) -> usize {
        self.keys.count
    }

    pub fn bytes(&self) -> usize {
        let index = match &self.index {
            Index::Unplanned => 0,
            Index::Direct(_, slots) => slots.bytes(),
            Index::Packed(_, slots) | Index::Hashed(slots) => slots.bytes(),
        };
        index + self.keys.columns.iter().map(Column::bytes).sum::<usize>()
    }

    pub fn into_keys(self) -> Keys {
        self.keys
    }

    /// Each row's group. Keys are equal as in Spark: null is null, NaN is NaN, and -0.0 is 0.0.
    pub fn assign(&mut self, keys: &[ArrayRef], rows: usize) -> Result<Vec<u32>> {
        let mut groups = vec![0; rows];
        if keys.is_empty() {
            self.keys.count = 1;
            return Ok(groups);
        }
        for (start, groups) in (0..rows).step_by(CHUNK_ROWS).zip(groups.chunks_mut(CHUNK_ROWS)) {
            for ((codec, column), array) in self.keys.codecs.iter().zip(&mut self.chunk).zip(keys) {
                codec.encode(&array.slice(start, groups.len()), column)?;
            }
            while !self.assign_chunk(groups) {
                self.rebuild(groups.len());
            }
        }
        Ok(groups)
    }

    /// False if the index does not suit these keys.
    fn assign_chunk(&mut self, groups: &mut [u32]) -> bool {
        let Self { keys, index, chunk, codes, new_rows } = self;
        let (known, rows) = (keys.count, groups.len());
        new_rows.clear();
        match index {
            Index::Unplanned => return false,
            Index::Direct(packing, slots) => {
                if !packing.pack(chunk, rows, codes) {
                    return false;
                }
                slots.assign(codes, known, groups, new_rows);
            }
            Index::Packed(packing, slots) => {
                if packing.is_dense(known, rows) || !packing.pack(chunk, rows, codes) {
                    return false;
                }
                codes.iter_mut().for_each(|code| *code = mix(*code));
                slots.assign(codes, known, groups, new_rows);
            }
            Index::Hashed(slots) => {
                hash_rows(chunk, rows, codes);
                slots.assign(codes, known, groups, new_rows);
            }
        }
        keys.append(chunk, new_rows);
        if let Index::Hashed(slots) = index
            && new_rows.len() < rows
        {
            for row in keys.differing(chunk, 0, groups) {
                groups[row] = after_collision(keys, slots, chunk, row, codes[row]);
            }
        }
        true
    }

    /// Makes the index that suits both the kept keys and the rows in hand.
    fn rebuild(&mut self, rows: usize) {
        let (kept, count) = (&self.keys.columns, self.keys.count);
        self.index = Index::Unplanned;
        let mut codes = Vec::new();
        let Some(packing) = Packing::covering(kept, &self.chunk) else {
            hash_rows(kept, count, &mut codes);
            self.index = Index::Hashed(HashSlots::of(codes.into_iter()));
            return;
        };
        packing.pack(kept, count, &mut codes);
        self.index = if packing.is_dense(count, rows) {
            let slots = DirectSlots::of(packing.bits(), &codes);
            Index::Direct(packing, slots)
        } else {
            Index::Packed(packing, HashSlots::of(codes.into_iter().map(mix)))
        };
    }
}

/// Equal keys have equal hashes, in every process. Each seed gives unrelated ones.
pub fn hashes_of(keys: &[ArrayRef], rows: usize, seed: u64) -> Result<Vec<u64>> {
    let mut hashes = vec![0; rows];
    for array in keys {
        let codec = Codec::new(array.data_type().clone())?;
        let mut column = codec.empty_column();
        codec.encode(array, &mut column)?;
        column.add_to_hashes(&mut hashes);
    }
    // Mixed once more, or each part of a division would use only a stretch of its table's slots.
    hashes.iter_mut().for_each(|hash| *hash = mix(*hash ^ seed));
    Ok(hashes)
}

/// Sends rows with equal keys to the same one of `count` parts. Each seed divides them anew.
pub fn parts_of(keys: &[ArrayRef], rows: usize, count: usize, seed: u64) -> Result<Vec<usize>> {
    let part = |hash: u64| (((hash >> 32) * count as u64) >> 32) as usize;
    Ok(hashes_of(keys, rows, seed)?.into_iter().map(part).collect())
}

fn hash_rows(columns: &[Column], rows: usize, hashes: &mut Vec<u64>) {
    hashes.clear();
    hashes.resize(rows, 0);
    columns.iter().for_each(|column| column.add_to_hashes(hashes));
}

/// The group of a row whose hash belongs to another key. It tries further hashes in turn.
#[cold]
fn after_collision(
    keys: &mut Keys,
    slots: &mut HashSlots,
    chunk: &[Column],
    row: usize,
    mut hash: u64,
) -> u32 {
    loop {
        hash = HashSlots::next_hash(hash);
        let (mut group, mut new_rows) = ([0], Vec::new());
        slots.assign(&[hash], keys.count, &mut group, &mut new_rows);
        if !new_rows.is_empty() {
            keys.append(chunk, &[row as u32]);
        }
        if keys.differing(chunk, row, &group).is_empty() {
            return group[0];
        }
    }
}
