//! A hash table of row numbers that is built once, on several cores, and searched a batch at a time.
//!
//! A large table's time goes into waiting for memory. So each pass first only reads the home slots
//! of many keys, which the processor fetches together, and then decides about each.

use std::sync::Arc;

use super::key_map::NO_ROW;
use crate::error::Result;
use crate::events::give_way;
use crate::io::Task;

/// How many home slots are read together.
const RUN: usize = 256;
/// Fewer rows are inserted sooner than a task starts.
const ROWS_PER_SHARD: usize = 1 << 15;
/// Each shard's builder reads all the hashes.
const MOST_SHARDS: usize = 8;
const RUNS_PER_TURN: usize = 1024;

/// The two halves of a hash, and its row plus one. Zeros are a vacant slot, and cost nothing to make.
type Slot = [u32; 3];

/// Scatters numbers. No two have the same hash.
#[inline]
pub fn mix(number: u64) -> u64 {
    let mixed = (number ^ number >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    mixed ^ mixed >> 32
}

/// The low bits of a hash choose its shard. There is a power of two of them.
pub struct HashTable(Vec<Shard>);

/// Open addressing, less than half full.
struct Shard(Vec<Slot>);

impl Shard {
    #[inline]
    fn home(&self, hash: u64) -> usize {
        (((hash >> 32) * self.0.len() as u64) >> 32) as usize
    }

    /// The slot that holds the key, or else the vacant one where it belongs.
    #[inline]
    fn search(&self, hash: u64, is_equal: impl Fn(u32) -> bool) -> usize {
        let mut at = self.home(hash);
        loop {
            let [low, high, row] = self.0[at];
            if row == 0 || (low == hash as u32 && high == (hash >> 32) as u32 && is_equal(row - 1))
            {
                return at;
            }
            at = if at + 1 == self.0.len() { 0 } else { at + 1 };
        }
    }

    /// Inserts the rows of one shard. Also gives those whose key was there, each with its leader.
    async fn new(
        hashes: &[u64],
        rows: &[u32],
        is_own: impl Fn(u64) -> bool,
        are_equal: impl Fn(u32, u32) -> bool,
    ) -> (Self, Vec<(u32, u32)>) {
        let takes = |hash: u64, row: u32| (row != NO_ROW) & is_own(hash);
        let count: usize = (0..rows.len()).map(|at| usize::from(takes(hashes[at], rows[at]))).sum();
        let (mut shard, mut repeats) = (Self(vec![[0; 3]; 2 * count + 1]), Vec::new());
        let mut run = vec![(0, 0); RUN.min(rows.len())];
        for (turn, start) in (0..rows.len()).step_by(RUN).enumerate() {
            let mut taken = 0;
            for at in start..rows.len().min(start + RUN) {
                run[taken] = (hashes[at], rows[at]);
                taken += usize::from(takes(hashes[at], rows[at]));
            }
            let fetch = |seen: u32, (hash, _): &(u64, u32)| seen | shard.0[shard.home(*hash)][2];
            std::hint::black_box(run[..taken].iter().fold(0, fetch));
            for &(hash, row) in &run[..taken] {
                let at = shard.search(hash, |other| are_equal(other, row));
                match shard.0[at][2] {
                    0 => shard.0[at] = [hash as u32, (hash >> 32) as u32, row + 1],
                    leader => repeats.push((row, leader - 1)),
                }
            }
            if (turn + 1).is_multiple_of(RUNS_PER_TURN) {
                give_way().await;
            }
        }
        (shard, repeats)
    }
}

impl HashTable {
    /// `rows` has each row's own number, or `NO_ROW` to leave it out. It comes back with each row's
    /// leader.
    pub async fn new(
        hashes: Vec<u64>,
        rows: Vec<u32>,
        are_equal: impl Fn(u32, u32) -> bool + Clone + Send + Sync + 'static,
        task: &Task,
    ) -> Result<(Self, Vec<u32>)> {
        let cores = task.resources.concurrency.min(MOST_SHARDS);
        let count = 1usize << (rows.len() / ROWS_PER_SHARD).clamp(1, cores).ilog2();
        let (hashes, rows) = (Arc::new(hashes), Arc::new(rows));
        let build = |number: usize| {
            let (hashes, rows, are_equal) = (hashes.clone(), rows.clone(), are_equal.clone());
            let is_own = move |hash: u64| hash as usize & (count - 1) == number;
            async move { Result::<_>::Ok(Shard::new(&hashes, &rows, is_own, are_equal).await) }
        };
        let built = match count {
            1 => vec![build(0).await?],
            _ => task.for_each(0..count, build).await?,
        };
        let (mut shards, mut leaders) = (Vec::new(), Arc::unwrap_or_clone(rows));
        for (shard, repeats) in built {
            shards.push(shard);
            repeats.into_iter().for_each(|(row, leader)| leaders[row as usize] = leader);
        }
        Ok((Self(shards), leaders))
    }

    #[inline]
    fn shard(&self, hash: u64) -> &Shard {
        &self.0[hash as usize & (self.0.len() - 1)]
    }

    #[inline]
    pub fn find(&self, hash: u64, is_equal: impl Fn(u32) -> bool) -> u32 {
        let shard = self.shard(hash);
        // A vacant slot's zero becomes `NO_ROW`.
        shard.0[shard.search(hash, is_equal)][2].wrapping_sub(1)
    }

    /// For each hash, the first row that has it.
    pub fn find_hashes(&self, hashes: &[u64]) -> Vec<u32> {
        let (mut found, mut unsettled) = (vec![NO_ROW; hashes.len()], [0; RUN]);
        for (hashes, found) in hashes.chunks(RUN).zip(found.chunks_mut(RUN)) {
            let mut count = 0;
            for (at, hash) in hashes.iter().enumerate() {
                let shard = self.shard(*hash);
                let [low, high, row] = shard.0[shard.home(*hash)];
                found[at] = row.wrapping_sub(1);
                unsettled[count] = at;
                count +=
                    usize::from((row != 0) & (u64::from(high) << 32 | u64::from(low) != *hash));
            }
            for at in &unsettled[..count] {
                found[*at] = self.find(hashes[*at], |_| true);
            }
        }
        found
    }
}
