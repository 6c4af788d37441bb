//! The place for a cached DataFrame's rows, which the first job to need them computes for all.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::io::{Batches, Statistics};

pub trait CachedRows: Send + Sync {
    fn schema(&self) -> SchemaRef;

    fn partitions(&self) -> usize;

    fn bytes(&self) -> usize;

    /// Its columns are named by their ids.
    fn statistics(&self) -> &Statistics;

    fn read(&self, partition: usize) -> Batches;
}

pub type CacheSlot = Arc<OnceCell<Arc<dyn CachedRows>>>;

/// The rows that one node of a plan keeps for itself. It has no slot once it is released.
pub struct Cache(Mutex<Option<CacheSlot>>);

impl Default for Cache {
    fn default() -> Self {
        Self(Mutex::new(Some(CacheSlot::default())))
    }
}

impl Cache {
    pub fn is_wanted(&self) -> bool {
        self.0.lock().is_some()
    }

    pub fn is_filled(&self) -> bool {
        self.slot().initialized()
    }

    pub fn release(&self) {
        self.0.lock().take();
    }

    /// Once it is released, an empty one that nobody else sees.
    pub fn slot(&self) -> CacheSlot {
        self.0.lock().clone().unwrap_or_default()
    }
}
