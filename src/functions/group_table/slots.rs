//! The two arrays in which a group's number is looked up. A slot holds that number plus one, so
//! that zeroed memory is vacant.

use std::hint::black_box;

/// Spreads the bits of a word. No two words give the same result.
#[inline]
pub(super) fn mix(word: u64) -> u64 {
    let word = word.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (word ^ (word >> 32)).wrapping_mul(0xD6E8_FEB8_6659_FD93)
}

/// The slots of up to so many groups stay in the processor's cache.
const CACHED_GROUPS: usize = 8192;
/// How many rows' slots are read ahead, in a loop with no branch, so that their misses overlap.
const READ_AHEAD: usize = 256;

/// Gives each row the group in its slot, or the next new one if that is vacant.
#[inline]
fn assign<S: Slots>(
    slots: &mut S,
    codes: &[u64],
    known: usize,
    groups: &mut [u32],
    new_rows: &mut Vec<u32>,
) {
    let (mut row, mut count) = (0, known as u32);
    for (codes, groups) in codes.chunks(READ_AHEAD).zip(groups.chunks_mut(READ_AHEAD)) {
        if known > CACHED_GROUPS {
            black_box(codes.iter().fold(0, |any, code| any | slots.peek(*code)));
        }
        for (code, group) in codes.iter().zip(groups) {
            let slot = slots.entry(*code);
            if *slot == 0 {
                count += 1;
                *slot = count;
                new_rows.push(row);
            }
            *group = *slot - 1;
            row += 1;
        }
    }
}

trait Slots {
    /// What is in the first slot that a code may have.
    fn peek(&self, code: u64) -> u32;

    fn entry(&mut self, code: u64) -> &mut u32;
}

pub(super) struct DirectSlots(Vec<u32>);

impl DirectSlots {
    /// For codes of this many bits, with one for each group so far.
    pub fn of(bits: u32, codes: &[u64]) -> Self {
        let mut slots = vec![0; 1 << bits];
        codes.iter().zip(1..).for_each(|(code, number)| slots[*code as usize] = number);
        Self(slots)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }

    pub fn assign(&mut self, codes: &[u64], known: usize, groups: &mut [u32], new: &mut Vec<u32>) {
        assign(&mut &mut self.0[..], codes, known, groups, new);
    }
}

impl Slots for &mut [u32] {
    #[inline]
    fn peek(&self, code: u64) -> u32 {
        self[code as usize]
    }

    #[inline]
    fn entry(&mut self, code: u64) -> &mut u32 {
        &mut self[code as usize]
    }
}

/// The two halves of a hash and then the number, which need no padding.
type HashSlot = [u32; 3];

/// Open addressing, at most half full. A hash's high bits choose its slot, so that growing reads
/// and writes in order.
pub(super) struct HashSlots(Vec<HashSlot>);

impl HashSlots {
    /// With the hash of each group so far.
    pub fn of(hashes: impl ExactSizeIterator<Item = u64>) -> Self {
        let mut slots = Self(vec![[0; 3]; Self::size_for(hashes.len())]);
        let mut probe = slots.probe();
        for (mut hash, number) in hashes.zip(1..) {
            while *probe.entry(hash) != 0 {
                hash = Self::next_hash(hash);
            }
            *probe.entry(hash) = number;
        }
        slots
    }

    /// What a key goes by when another key has its hash.
    pub fn next_hash(hash: u64) -> u64 {
        mix(hash.wrapping_add(1))
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }

    pub fn assign(&mut self, hashes: &[u64], known: usize, groups: &mut [u32], new: &mut Vec<u32>) {
        let size = Self::size_for(known + hashes.len());
        if size > self.0.len() {
            let old = std::mem::replace(&mut self.0, vec![[0; 3]; size]);
            let mut probe = self.probe();
            for [low, high, number] in old.into_iter().filter(|slot| slot[2] != 0) {
                *probe.entry(u64::from(high) << 32 | u64::from(low)) = number;
            }
        }
        assign(&mut self.probe(), hashes, known, groups, new);
    }

    fn size_for(groups: usize) -> usize {
        (2 * groups).next_power_of_two().max(16)
    }

    fn probe(&mut self) -> Probe<'_> {
        Probe { shift: 64 - self.0.len().ilog2(), slots: &mut self.0 }
    }
}

struct Probe<'a> {
    shift: u32,
    slots: &'a mut [HashSlot],
}

impl Slots for Probe<'_> {
    #[inline]
    fn peek(&self, hash: u64) -> u32 {
        self.slots[(hash >> self.shift) as usize][2]
    }

    #[inline]
    fn entry(&mut self, hash: u64) -> &mut u32 {
        let mut at = (hash >> self.shift) as usize;
        loop {
            let [low, high, number] = self.slots[at];
            if u64::from(high) << 32 | u64::from(low) == hash {
                break;
            }
            if number == 0 {
                self.slots[at] = [hash as u32, (hash >> 32) as u32, 0];
                break;
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
        &mut self.slots[at][2]
    }
}
