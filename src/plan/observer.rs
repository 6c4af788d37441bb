//! Where the first action over an observed DataFrame leaves what it has counted.

use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::RecordBatch;
use parking_lot::Mutex;

use crate::error::Result;

#[derive(Debug)]
pub struct Observer {
    /// Unique among the driver's observers.
    pub id: u64,
    outcome: Mutex<Option<Result<Vec<RecordBatch>>>>,
}

impl Default for Observer {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT.fetch_add(1, Ordering::Relaxed), outcome: Mutex::default() }
    }
}

impl Observer {
    /// Takes an action's partial aggregates, or its error. The first action that succeeds decides.
    pub fn settle(&self, partials: Result<Vec<RecordBatch>>) {
        let mut outcome = self.outcome.lock();
        match (&*outcome, &partials) {
            (Some(Ok(_)), _) => {}
            // The action that failed may have filled a cache, and so no row passed this time.
            (Some(Err(_)), Ok(partials)) if partials.is_empty() => {}
            _ => *outcome = Some(partials),
        }
    }

    /// `None` until an action has ended.
    pub fn partials(&self) -> Option<Result<Vec<RecordBatch>>> {
        self.outcome.lock().clone()
    }
}
