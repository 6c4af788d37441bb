//! What a folder of files or a database implements to be written to.
//!
//! The driver opens a [`Sink`] and prepares it. Each task sends one partition through the
//! [`PartitionWriter`] and returns a receipt. The driver then commits the receipts, or aborts.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Batches, Ingredients, Recipe, Task};
use crate::error::Result;
use crate::plan::Field;

/// Whatever a task has to tell the driver.
pub type Receipt = Vec<u8>;

/// The session checks it before any row is written.
pub struct UniqueKey {
    /// Positions among the fields.
    pub columns: Vec<usize>,
    pub nulls: NullKeys,
    /// What to do about rows that share a key, as a sentence.
    pub advice: &'static str,
}

/// What becomes of a row with a null in its key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NullKeys {
    /// Null is a value like any other.
    Equal,
    /// The row is added, and replaces none.
    Distinct,
    Refused,
}

/// The driver's side of a write. Opening it checks the options and the access, and applies the
/// save modes `error` and `ignore`, but changes no data. Once open, it is committed or aborted.
///
/// Its `Display` text names it in plans, and holds no secret. A sink that is not staged has the
/// text of a source which reads the same data.
#[async_trait]
pub trait Sink: fmt::Display + Send + Sync {
    /// Whether nobody sees a row before the commit, so that an abort takes back every one. Only
    /// then may a write start again, with `start_over` and another `prepare`.
    fn is_staged(&self) -> bool;

    /// Whether it goes by the fields' metadata, which a sample of a source cannot settle.
    fn reads_metadata(&self) -> bool {
        false
    }

    /// Whether `commit` may first wait for other writers, and so says itself when it begins.
    fn commits_in_turn(&self) -> bool {
        false
    }

    /// Checks the fields before any row is computed. Gives the key, if rows that share one would
    /// replace each other unasked.
    fn check(&self, _fields: &[Field]) -> Result<Option<UniqueKey>> {
        Ok(None)
    }

    /// Makes room for rows with these fields. Ctrl-C may drop it halfway.
    async fn prepare(&mut self, fields: &[Field], task: &Task) -> Result<Arc<dyn PartitionWriter>>;

    /// Takes one receipt for each partition, in their order. Ctrl-C waits for it.
    async fn commit(&mut self, receipts: Vec<Receipt>, task: &Task) -> Result<()>;

    /// Removes what `prepare` and the tasks left, as far as it can. It follows any failure, even
    /// that of `prepare` or `commit`, and a stopped task's last request may still be under way.
    async fn abort(&mut self);

    /// Discards the staged rows before another `prepare`, and keeps any lock on the target.
    async fn start_over(&mut self) -> Result<()> {
        self.abort().await;
        Ok(())
    }
}

/// A task's side of a write. It is built from plain data and connects on first use, since it may
/// run in another process, and there a partition may be written twice.
#[async_trait]
pub trait PartitionWriter: Send + Sync + 'static {
    /// The batches match the prepared fields by position.
    async fn write(&self, partition: usize, batches: Batches, task: &Task) -> Result<Receipt>;

    fn recipe(&self) -> Result<Recipe<dyn PartitionWriter>>;
}

impl<W: PartitionWriter + Serialize + DeserializeOwned> Ingredients<dyn PartitionWriter> for W {
    async fn build(self, _: Task) -> Result<Arc<dyn PartitionWriter>> {
        Ok(Arc::new(self))
    }
}
