//! The distinct values of a chunk, for as long as naming them takes less room than repeating them.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::plain::Plain;
use super::runs::key_bits;
use crate::values::bytes::are_equal;

/// As in parquet-java.
const MOST_BYTES: usize = 1 << 20;
/// It is given up early if fewer of a chunk's first values repeat an earlier one.
const FIRST_VALUES: usize = 2048;
const FIRST_REPEATS: usize = 40;

pub struct Dictionary {
    entries: Plain,
    /// Each entry's key.
    keys: HashTable<u32>,
    hasher: RandomState,
}

impl Dictionary {
    pub fn new(empty: Plain) -> Self {
        Self { entries: empty, keys: HashTable::new(), hasher: RandomState::default() }
    }

    pub fn entries(&self) -> &Plain {
        &self.entries
    }

    pub fn memory(&self) -> usize {
        self.entries.memory() + self.keys.allocation_size()
    }

    /// A key for each value of a page. After `None` the dictionary takes no more.
    pub fn keys_of(&mut self, values: &Plain) -> Option<Vec<u32>> {
        let (known, known_bytes) = (self.entries.len(), self.entries.bytes().len());
        // With a constant width, a value is hashed and compared as one number.
        let keys = match values.width {
            Some(4) => self.look_up(values, |plain, at| &plain.bytes()[4 * at..][..4]),
            Some(8) => self.look_up(values, |plain, at| &plain.bytes()[8 * at..][..8]),
            _ => self.look_up(values, Plain::get),
        };
        let key_bytes = values.len() * key_bits(self.entries.len()) / 8;
        let new_bytes = self.entries.bytes().len() - known_bytes;
        if keys.is_some() && new_bytes + key_bytes <= values.bytes().len() {
            return keys;
        }
        self.entries.truncate(known);
        self.keys = HashTable::new();
        None
    }

    #[inline(always)]
    fn look_up(
        &mut self,
        values: &Plain,
        get: impl Fn(&Plain, usize) -> &[u8],
    ) -> Option<Vec<u32>> {
        let Self { entries, keys: known, hasher } = self;
        let hash_of = |value: &[u8]| {
            let mut hasher = hasher.build_hasher();
            hasher.write(value);
            hasher.finish()
        };
        let (mut keys, is_first) = (vec![0; values.len()], known.is_empty());
        for (at, key) in keys.iter_mut().enumerate() {
            let value = get(values, at);
            let hash = hash_of(value);
            if let Some(found) = known.find(hash, |it| are_equal(get(entries, *it as usize), value))
            {
                *key = *found;
                continue;
            }
            let is_hopeless =
                is_first && known.len() == FIRST_VALUES && at < FIRST_VALUES + FIRST_REPEATS;
            if is_hopeless || entries.bytes().len() + value.len() > MOST_BYTES {
                return None;
            }
            *key = known.len() as u32;
            entries.push(value);
            known.insert_unique(hash, *key, |it| hash_of(get(entries, *it as usize)));
        }
        Some(keys)
    }

    /// The positions of the entries that these keys name.
    pub fn used_by(&self, keys: &[u32]) -> Vec<usize> {
        let mut is_used = vec![false; self.entries.len()];
        keys.iter().for_each(|key| is_used[*key as usize] = true);
        (0..is_used.len()).filter(|at| is_used[*at]).collect()
    }
}
