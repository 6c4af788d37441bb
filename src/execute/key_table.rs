//! Numbers distinct keys in the order they are first seen.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

pub(super) fn hash(key: &[u8]) -> u64 {
    FixedState::default().hash_one(key)
}

const VACANT: u32 = u32::MAX;

pub(super) struct KeyTable {
    bytes: Vec<u8>,
    /// Where each key starts, and where the last one ends.
    offsets: Vec<usize>,
    /// Open addressing, at most half full: the low bits of a key's hash, and its number.
    slots: Vec<(u32, u32)>,
}

impl Default for KeyTable {
    fn default() -> Self {
        Self { bytes: Vec::new(), offsets: vec![0], slots: vec![(0, VACANT); 16] }
    }
}

impl KeyTable {
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn bytes(&self) -> usize {
        self.bytes.capacity() + 8 * (self.offsets.capacity() + self.slots.len())
    }

    fn key(&self, number: usize) -> &[u8] {
        &self.bytes[self.offsets[number]..self.offsets[number + 1]]
    }

    /// The slot that holds the key, or else the vacant one where it belongs.
    fn slot(&self, hash: u32, is_wanted: impl Fn(usize) -> bool) -> usize {
        let mask = self.slots.len() - 1;
        let mut slot = hash as usize & mask;
        loop {
            let (other, number) = self.slots[slot];
            if number == VACANT || (other == hash && is_wanted(number as usize)) {
                return slot;
            }
            slot = (slot + 1) & mask;
        }
    }

    pub fn find(&self, key: &[u8]) -> Option<u32> {
        let (_, number) = self.slots[self.slot(hash(key) as u32, |number| self.key(number) == key)];
        (number != VACANT).then_some(number)
    }

    pub fn intern(&mut self, key: &[u8]) -> u32 {
        if 2 * self.len() >= self.slots.len() {
            let larger = vec![(0, VACANT); 2 * self.slots.len()];
            for entry in std::mem::replace(&mut self.slots, larger) {
                if entry.1 != VACANT {
                    let slot = self.slot(entry.0, |_| false);
                    self.slots[slot] = entry;
                }
            }
        }
        let hash = hash(key) as u32;
        let slot = self.slot(hash, |number| self.key(number) == key);
        if self.slots[slot].1 == VACANT {
            self.slots[slot] = (hash, self.len() as u32);
            self.bytes.extend_from_slice(key);
            self.offsets.push(self.bytes.len());
        }
        self.slots[slot].1
    }
}
