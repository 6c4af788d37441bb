//! The servers that have answered this process. Only such a one is waited for through an outage:
//! any other's address may be wrong.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use parking_lot::Mutex;

/// Hashes, since an address may hold a password.
static ANSWERED: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());

fn key(address: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    address.hash(&mut hasher);
    hasher.finish()
}

pub fn note_answer(address: impl Hash) {
    ANSWERED.lock().insert(key(address));
}

pub fn has_answered(address: impl Hash) -> bool {
    ANSWERED.lock().contains(&key(address))
}
