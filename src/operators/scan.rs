//! A source in a plan: a table in the logical one, and a reader above a list of splits in the
//! physical one. A scheduler can divide that list among tasks, which it cannot do with a leaf
//! of our own.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray, RecordBatch};
use arrow::datatypes::{DataType as Arrow, Field as ArrowField, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::provider_as_source;
use datafusion::error::Result as PlanResult;
use datafusion::logical_expr::{
    Expr, LogicalPlan, LogicalPlanBuilder, TableProviderFilterPushDown, TableType,
};
use datafusion::physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt};
use tokio::sync::Semaphore;

use super::filter::translate;
use super::{
    Batches, Operator, OperatorExec, Plan, RowLimit, ScanRequest, Source, SplitReader, Task,
};
use crate::error::{Error, Result};
use crate::plan::Field;

/// The scan of a source. Its columns are named by their positions in `fields`.
pub fn scan_plan(source: Arc<dyn Source>, fields: Arc<[Field]>) -> Result<LogicalPlan> {
    let column = |(position, field): (usize, &Field)| {
        ArrowField::new(position.to_string(), field.data_type.to_arrow(), true)
    };
    let schema = Arc::new(Schema::new(fields.iter().enumerate().map(column).collect::<Vec<_>>()));
    let table = provider_as_source(Arc::new(SourceTable { source, fields, schema }));
    Ok(LogicalPlanBuilder::scan("source", table, None)?.build()?)
}

/// The sources whose unsampled columns would reach the job's result.
pub(super) struct OpenEnded(pub Vec<Arc<dyn Source>>);

struct SourceTable {
    source: Arc<dyn Source>,
    fields: Arc<[Field]>,
    schema: SchemaRef,
}

impl fmt::Debug for SourceTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}

#[async_trait]
impl TableProvider for SourceTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> PlanResult<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> PlanResult<Arc<dyn ExecutionPlan>> {
        let task = Task::in_config(session.config())?;
        let open_ended = session.config().get_extension::<OpenEnded>();
        let columns = projection.cloned().unwrap_or_else(|| (0..self.fields.len()).collect());
        let schema = Arc::new(self.schema.project(&columns)?);
        let names: Vec<_> =
            columns.iter().map(|column| self.fields[*column].name.as_str()).collect();
        let description = format!("Scan {}: [{}]", self.source, names.join(", "));
        let request = ScanRequest {
            fields: self.fields.clone(),
            columns,
            open_ended: open_ended
                .is_some_and(|open| open.0.iter().any(|source| Arc::ptr_eq(source, &self.source))),
            filters: filters.iter().filter_map(|filter| translate(filter, &self.fields)).collect(),
            limit: limit.map(if filters.is_empty() {
                RowLimit::Exactly
            } else {
                RowLimit::AtLeast
            }),
        };
        let scan = self.source.scan(request, &task).await?;
        let permits = Semaphore::new(task.resources.concurrency);
        let reader = ReadSplits { reader: scan.reader, schema, permits, description };
        Ok(OperatorExec::over(split_list(&scan.splits)?, Arc::new(reader)))
    }
}

/// One partition for each split, holding its descriptor.
fn split_list(splits: &[Vec<u8>]) -> Result<Arc<dyn ExecutionPlan>> {
    let schema = Arc::new(Schema::new(vec![ArrowField::new("split", Arrow::Binary, false)]));
    let partition = |split: &Vec<u8>| {
        let descriptor: ArrayRef = Arc::new(BinaryArray::from_vec(vec![split]));
        Ok(vec![RecordBatch::try_new(schema.clone(), vec![descriptor])?])
    };
    let partitions = splits.iter().map(partition).collect::<Result<Vec<_>>>()?;
    Ok(MemorySourceConfig::try_new_exec(&partitions, schema, None)?)
}

struct ReadSplits {
    reader: Arc<dyn SplitReader>,
    schema: SchemaRef,
    /// DataFusion's operators start all their input partitions at once.
    permits: Semaphore,
    description: String,
}

impl fmt::Display for ReadSplits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl Operator for ReadSplits {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.schema.clone()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let task = Task::of(&input.context)?;
        let stream = async_stream::try_stream! {
            let _permit = self.permits.acquire().await.map_err(Error::internal)?;
            for descriptors in input.read(partition).try_collect::<Vec<_>>().await? {
                for split in descriptors.column(0).as_binary::<i32>().iter().flatten() {
                    let mut batches = self.reader.clone().read(split, task.clone())?;
                    while let Some(batch) = batches.try_next().await? {
                        yield super::relabel(&batch, self.schema.clone())?;
                        // A filter that passes nothing would otherwise never let the task stop.
                        tokio::task::yield_now().await;
                    }
                }
            }
        };
        Ok(stream.boxed())
    }
}
