//! A sink in a physical plan.

use std::fmt;
use std::sync::Arc;

use arrow::array::{AsArray, BinaryArray, RecordBatch};
use arrow::datatypes::SchemaRef;
use futures::StreamExt;

use super::{Operator, Plan};
use crate::error::Result;
use crate::events::Role;
use crate::io::{Batches, Ingredients, PartitionWriter, Receipt, Recipe, Task};
use crate::plan::{DataType, Field, arrow_schema};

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
