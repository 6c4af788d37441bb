//! Where a script asks for cached rows to be kept. It is only reported back: at every level, rows
//! stay in memory while the budget allows, and then go to disk.

use std::str::FromStr;

use crate::error::{Error, Result};

/// PySpark's `useDisk`, `useMemory`, `useOffHeap`, `deserialized` and `replication`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StorageLevel(pub (bool, bool, bool, bool, u32));

impl StorageLevel {
    pub const NONE: Self = Self((false, false, false, false, 1));
    pub const DEFAULT: Self = Self((true, true, false, true, 1));
}

impl FromStr for StorageLevel {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let name = name.to_uppercase();
        let (place, copies) = match name.rsplit_once('_') {
            Some((place, "2")) => (place, 2),
            Some((place @ "DISK_ONLY", "3")) => (place, 3),
            _ => (name.as_str(), 1),
        };
        Ok(Self(match (place, copies) {
            ("NONE", 1) => return Ok(Self::NONE),
            ("OFF_HEAP", 1) => (true, true, true, false, 1),
            ("DISK_ONLY", _) => (true, false, false, false, copies),
            ("MEMORY_ONLY", _) => (false, true, false, true, copies),
            ("MEMORY_ONLY_SER", _) => (false, true, false, false, copies),
            ("MEMORY_AND_DISK", _) => (true, true, false, true, copies),
            ("MEMORY_AND_DISK_SER", _) => (true, true, false, false, copies),
            _ => return Err(Error::argument(format!("There is no storage level {name}."))),
        }))
    }
}
