//! What a connector implements to be written to.
//!
//! The driver opens a [`Sink`] and prepares it. Each task sends one partition through the
//! [`PartitionWriter`] and returns a receipt. The driver then commits the receipts, or aborts.

use std::fmt;
use std::sync::Arc;

use arrow::array::{AsArray, BinaryArray, RecordBatch};
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use futures::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::events::Role;
use crate::operators::{Batches, Ingredients, Operator, Plan, Recipe, Task};
use crate::plan::{DataType, Field, arrow_schema};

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
/// save modes `error` and `ignore`, but changes nothing.
///
/// Its `Display` text holds no secret, and is that of a source which reads the same data.
#[async_trait]
pub trait Sink: fmt::Display + Send + Sync {
    /// Whether nobody sees a row before the commit, so that an abort takes back every one. Only
    /// then may a write start again, with `abort` and another `prepare`.
    fn is_staged(&self) -> bool;

    /// Whether it goes by the fields' metadata, which a sample of a source cannot settle.
    fn reads_metadata(&self) -> bool {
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

/// The operator that writes each partition and returns its receipt.
pub struct WritePartitions {
    pub writer: Arc<dyn PartitionWriter>,
    /// The sink's `Display` text.
    pub target: String,
}

impl WritePartitions {
    /// The receipts in the operator's output.
    pub fn receipts(batches: &[RecordBatch]) -> Vec<Receipt> {
        let columns = batches.iter().map(|batch| batch.column(0).as_binary::<i32>());
        columns.flatten().flatten().map(Vec::from).collect()
    }
}

impl Operator for WritePartitions {
    fn role(&self) -> Role {
        Role::Sink
    }

    fn schema(&self, _: SchemaRef) -> SchemaRef {
        arrow_schema(&[Field::new("receipt", DataType::Binary)])
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let write = async move {
            let task = Task::of(&input.context)?;
            let receipt = self.writer.write(partition, input.read(partition), &task).await?;
            let column = Arc::new(BinaryArray::from_vec(vec![&receipt]));
            Ok(RecordBatch::try_new(self.schema(input.node.schema()), vec![column])?)
        };
        Ok(futures::stream::once(write).boxed())
    }

    fn recipe(&self) -> Result<Recipe<dyn Operator>> {
        Recipe::new(&(self.writer.recipe()?, self.target.clone()))
    }
}

impl Ingredients<dyn Operator> for (Recipe<dyn PartitionWriter>, String) {
    async fn build(self, task: Task) -> Result<Arc<dyn Operator>> {
        Ok(Arc::new(WritePartitions { writer: self.0.build(&task).await?, target: self.1 }))
    }
}

impl fmt::Display for WritePartitions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Write: {}", self.target)
    }
}
