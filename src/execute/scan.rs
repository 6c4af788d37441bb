//! A source in a physical plan: a reader above a list of splits.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType as Arrow, Field as ArrowField, Schema, SchemaRef};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use super::batches::schema_of;
use super::scan_conditions::conditions;
use super::{Operator, OperatorExec, Plan};
use crate::error::{Error, Result};
use crate::events::Role;
use crate::functions::program::{Id, Program};
use crate::io::{
    Batches, KeyFilter, KeyFilters, Scan, ScanRequest, Selection, Source, SplitReader, Task,
};
use crate::logical::Op;
use crate::portable;

#[derive(Clone, Serialize, Deserialize)]
pub struct PlannedScan {
    splits: Vec<Vec<u8>>,
    #[serde(with = "portable::schema")]
    schema: SchemaRef,
    /// The filters that the reader applies, and the positions in `schema` of the columns it gives.
    filters: Vec<Op>,
    outputs: Vec<usize>,
    /// The columns that the reader computes, which follow those.
    computed: Vec<Op>,
}

impl PlannedScan {
    /// `ids` names each of the source's fields, whether it is requested or not.
    pub async fn new(
        source: &dyn Source,
        request: ScanRequest,
        ids: &[Id],
        task: &Task,
    ) -> Result<(Self, Arc<dyn SplitReader>)> {
        let wanted =
            || request.columns.iter().map(|column| (&*ids[*column], &request.fields[*column]));
        let schema = schema_of(wanted().map(|(id, field)| (id, field.data_type.to_arrow())));
        let Scan { splits, reader } = source.scan(request, task).await?;
        let (filters, outputs) = (Vec::new(), (0..schema.fields().len()).collect());
        Ok((Self { splits, schema, filters, outputs, computed: Vec::new() }, reader))
    }

    /// Whether the reader had better compute this column: it does so once for each entry of a
    /// dictionary.
    pub fn computes_well(&self, op: &Op) -> bool {
        let Op::Extend(_, expr) = op else { return false };
        let is_flat = |at: usize| !self.schema.field(at).data_type().is_nested();
        expr.column_refs().len() == 1
            && Program::over(expr, &self.schema)
                .is_ok_and(|program| program.is_costly() && is_flat(program.positions[0]))
    }

    /// The same scan with these filters applied and then these columns computed, and without the
    /// columns that only they use. Its reader must be one that
    /// [applies conditions](SplitReader::applies_conditions).
    pub fn with_steps(
        &self,
        filters: Vec<Op>,
        computed: Vec<Op>,
        is_used: impl Fn(&str) -> bool,
    ) -> Self {
        let mut scan = self.clone();
        scan.filters.extend(filters);
        scan.computed.extend(computed);
        scan.outputs.retain(|at| is_used(self.schema.field(*at).name()));
        scan
    }

    /// Further filters would be applied ahead of those columns, and could not read them.
    pub fn computes_columns(&self) -> bool {
        !self.computed.is_empty()
    }

    pub fn reading_with(
        &self,
        reader: Arc<dyn SplitReader>,
        task: &Task,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (mut fields, mut computed) =
            (self.schema.project(&self.outputs)?.fields().to_vec(), Vec::new());
        for op in &self.computed {
            let Op::Extend(id, expr) = op else {
                return Err(Error::internal("no column to compute"));
            };
            let program = Program::over(expr, &self.schema)?;
            fields.push(Arc::new(ArrowField::new(&**id, program.data_type()?, true)));
            computed.push(Arc::new(program));
        }
        let schema = Arc::new(Schema::new(fields));
        let selection = Selection {
            conditions: conditions(&self.filters, &self.schema)?.into(),
            key_filters: Vec::new(),
            outputs: self.outputs[..].into(),
            computed: computed.into(),
        };
        let permits = Semaphore::new(task.resources.concurrency);
        let reader = ReadSplits { reader, selection, schema, permits };
        Ok(OperatorExec::over(split_list(&self.splits)?, Arc::new(reader)))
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
    selection: Selection,
    schema: SchemaRef,
    /// However many partitions are started, only a few splits are open at once.
    permits: Semaphore,
}

/// A reader may ignore any key filter, so those that must hold for every row are applied here.
fn with_required_keys(
    batch: RecordBatch,
    filters: &[(usize, Arc<KeyFilter>)],
) -> Result<RecordBatch> {
    let required = filters.iter().filter(|(_, keys)| keys.is_required());
    let tests = required.map(|(at, keys)| keys.test(batch.column(*at)));
    match tests.reduce(|all, passes| &all & &passes) {
        Some(passes) => Ok(filter_record_batch(&batch, &BooleanArray::new(passes, None))?),
        None => Ok(batch),
    }
}

impl Operator for ReadSplits {
    fn role(&self) -> Role {
        Role::Source
    }

    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.schema.clone()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let task = Task::of(&input.context)?;
        let of_joins = KeyFilters::of(&input.context).on(&self.schema);
        let for_reader = (of_joins.iter())
            .filter_map(|(at, keys)| Some((*self.selection.outputs.get(*at)?, keys.clone())));
        let selection = Selection { key_filters: for_reader.collect(), ..self.selection.clone() };
        let stream = async_stream::try_stream! {
            let _permit = self.permits.acquire().await.map_err(Error::internal)?;
            for descriptors in input.read(partition).try_collect::<Vec<_>>().await? {
                for split in descriptors.column(0).as_binary::<i32>().iter().flatten() {
                    let (reader, selection) = (self.reader.clone(), selection.clone());
                    let mut batches = reader.read_selected(split, selection, task.clone())?;
                    while let Some(batch) = batches.try_next().await? {
                        let batch = super::relabel(&batch, self.schema.clone())?;
                        yield with_required_keys(batch, &of_joins)?;
                    }
                }
            }
        };
        Ok(stream.boxed())
    }
}
