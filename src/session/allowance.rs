//! The memory that one result may take on the driver. An action that would need more stops with
//! advice, where the system would kill the process without a word.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use indicatif::DecimalBytes;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::machine::Memory;
use crate::error::{Class, Result};
use crate::settings::{RESULT_MEMORY, Settings, parse_size};

/// Asking the system costs more than a small result does.
const UNWATCHED_BYTES: usize = 1 << 20;
/// The share of the free memory that a result may take, in tenths.
const TENTHS: usize = 9;

pub struct Allowance {
    setting: Option<usize>,
    /// The limit, and the size of the process when it was set.
    room: OnceLock<(usize, usize)>,
    expected: AtomicUsize,
}

impl Allowance {
    pub fn new(settings: &Settings) -> Result<Self> {
        let setting = settings.get(RESULT_MEMORY).map(|size| parse_size(RESULT_MEMORY, size));
        Ok(Self { setting: setting.transpose()?, room: OnceLock::new(), expected: 0.into() })
    }

    /// For an action that starts again.
    pub(super) fn reset(&self) {
        self.expected.store(0, Ordering::Relaxed);
    }

    /// Counts what rows that have arrived will take at the least, once they are converted.
    pub(super) fn expect(&self, bytes: usize) -> Result<()> {
        match self.expected.fetch_add(bytes, Ordering::Relaxed) + bytes {
            ..UNWATCHED_BYTES => Ok(()),
            total => self.admit(total),
        }
    }

    /// Checks what the conversion has really taken so far.
    pub fn check(&self) -> Result<()> {
        let grown = |(_, before): &(usize, usize)| resident_bytes().saturating_sub(*before);
        self.room.get().map(grown).map_or(Ok(()), |bytes| self.admit(bytes))
    }

    fn admit(&self, bytes: usize) -> Result<()> {
        let limit = || self.setting.unwrap_or_else(|| Memory::now().free / 10 * TENTHS);
        let (limit, _) = *self.room.get_or_init(|| (limit(), resident_bytes()));
        if bytes <= limit {
            return Ok(());
        }
        let message = format!(
            "The result does not fit in the {} of memory that it may take. To go through it in \
             bounded memory, use `for row in firesteel.rdd_iterate(data)`, which takes an RDD or \
             a DataFrame. {RESULT_MEMORY} sets the limit, which is otherwise what is free.",
            DecimalBytes(limit as u64)
        );
        Err(Class::Runtime.error("RESULT_TOO_LARGE", message))
    }
}

fn resident_bytes() -> usize {
    let (mut system, own) = (System::new(), sysinfo::Pid::from_u32(std::process::id()));
    let memory = ProcessRefreshKind::nothing().with_memory().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, memory);
    system.process(own).map_or(0, |process| process.memory() as usize)
}
