//! A DataFrame in its resolved form. A further step resolves against this alone, never against
//! the ancestors again.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::RecordBatch;
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};

use super::projection::projection;
use super::steps;
use crate::error::Result;
use crate::functions::{Rules, Typed};
use crate::operators::{Source, relabel, scan_plan};
use crate::plan::{Field, LocalData, RelationId, Step, arrow_schema};
use crate::settings::{SHUFFLE_PARTITIONS, Settings};

fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// The settings in force when a step was taken.
pub struct Context {
    pub rules: Rules,
    pub(super) shuffle_partitions: i64,
}

impl Context {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            rules: Rules::new(settings)?,
            shuffle_partitions: settings.parsed(SHUFFLE_PARTITIONS)?.unwrap_or(1),
        })
    }
}

#[derive(Clone)]
pub(super) struct Column {
    /// The column's name inside DataFusion.
    pub id: Arc<str>,
    pub field: Field,
}

impl Column {
    pub fn new(field: Field) -> Self {
        Self { id: format!("#{}", next_id()).into(), field }
    }

    pub fn expr(&self) -> Expr {
        Expr::Column(datafusion::common::Column::new_unqualified(&*self.id))
    }

    pub fn typed(&self) -> Typed {
        let Field { name, data_type, nullable, .. } = self.field.clone();
        Typed { expr: self.expr(), data_type, nullable, name }
    }
}

#[derive(Clone)]
pub(super) struct SourceUse {
    pub source: Arc<dyn Source>,
    /// The source's schema when it was resolved.
    fields: Arc<[Field]>,
    /// Whether a column that the source gains would be among the relation's.
    pub open_ended: bool,
}

pub(super) enum Origin {
    Source,
    Local,
    Step { step: Arc<Step>, input: Arc<Relation>, context: Arc<Context> },
}

pub struct Relation {
    pub id: RelationId,
    pub(super) origin: Origin,
    /// The plan may hold more than these, and one of its columns may stand here twice.
    pub(super) columns: Vec<Column>,
    pub(super) plan: Arc<LogicalPlan>,
    pub(super) sources: Vec<SourceUse>,
}

impl Relation {
    pub fn of_source(source: Arc<dyn Source>) -> Result<Self> {
        let fields = source.schema().fields;
        let scan = scan_plan(source.clone(), fields.clone())?;
        let relation = Self::of_scan(scan, &fields)?;
        Ok(Self {
            origin: Origin::Source,
            sources: vec![SourceUse { source, fields, open_ended: true }],
            ..relation
        })
    }

    /// The rows are cut into `partitions` runs of equal length.
    pub fn of_local(data: &LocalData, partitions: usize) -> Result<Self> {
        let by_position = |(position, field): (usize, &Field)| {
            Field::new(position.to_string(), field.data_type.clone())
        };
        let schema =
            arrow_schema(&data.fields.iter().enumerate().map(by_position).collect::<Vec<_>>());
        let total: usize = data.batches.iter().map(RecordBatch::num_rows).sum();
        let (mut parts, mut start) = (vec![Vec::new(); partitions], 0);
        for batch in &data.batches {
            for (index, part) in parts.iter_mut().enumerate() {
                let bound = |index: usize| {
                    (index * total / partitions).clamp(start, start + batch.num_rows()) - start
                };
                if bound(index) < bound(index + 1) {
                    part.push(relabel(
                        &batch.slice(bound(index), bound(index + 1) - bound(index)),
                        schema.clone(),
                    )?);
                }
            }
            start += batch.num_rows();
        }
        let table = provider_as_source(Arc::new(MemTable::try_new(schema, parts)?));
        Self::of_scan(LogicalPlanBuilder::scan("local", table, None)?.build()?, &data.fields)
    }

    fn of_scan(scan: LogicalPlan, fields: &[Field]) -> Result<Self> {
        let columns: Vec<_> = fields.iter().cloned().map(Column::new).collect();
        let scanned = scan.schema().columns().into_iter().map(Expr::Column);
        let plan = Arc::new(projection(Arc::new(scan), columns.iter().zip(scanned))?);
        Ok(Self { id: next_id(), origin: Origin::Local, columns, plan, sources: Vec::new() })
    }

    pub fn then(self: &Arc<Self>, step: Arc<Step>, context: Arc<Context>) -> Result<Self> {
        let steps::Outcome { columns, plan, keeps_unknown_columns } =
            steps::resolve(&step, self, &context)?;
        let mut sources = self.sources.clone();
        sources.iter_mut().for_each(|source| source.open_ended &= keeps_unknown_columns);
        Ok(Self {
            id: next_id(),
            origin: Origin::Step { step, input: self.clone(), context },
            columns,
            plan,
            sources,
        })
    }

    /// The relation for its sources' present schemas, under the same id.
    #[recursive::recursive]
    pub fn refreshed(self: &Arc<Self>) -> Result<Arc<Self>> {
        let is_current = |used: &SourceUse| Arc::ptr_eq(&used.fields, &used.source.schema().fields);
        let fresh = match &self.origin {
            _ if self.sources.iter().all(is_current) => return Ok(self.clone()),
            Origin::Step { step, input, context } => {
                input.refreshed()?.then(step.clone(), context.clone())?
            }
            _ => Self::of_source(self.sources[0].source.clone())?,
        };
        Ok(Arc::new(Self { id: self.id, ..fresh }))
    }

    /// This relation, its input, that one's input, and so on.
    pub(super) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |relation| match &relation.origin {
            Origin::Step { input, .. } => Some(input),
            _ => None,
        })
    }

    pub fn fields(&self) -> Vec<Field> {
        self.columns.iter().map(|column| column.field.clone()).collect()
    }

    pub fn sources(&self) -> impl Iterator<Item = &Arc<dyn Source>> {
        self.sources.iter().map(|used| &used.source)
    }

    pub fn open_ended_sources(&self) -> Vec<Arc<dyn Source>> {
        self.sources.iter().filter(|used| used.open_ended).map(|used| used.source.clone()).collect()
    }

    /// A plan that gives exactly the relation's columns, in their order.
    pub fn output_plan(&self) -> Result<LogicalPlan> {
        let outputs: Vec<_> = self.fields().into_iter().map(Column::new).collect();
        projection(self.plan.clone(), outputs.iter().zip(self.columns.iter().map(Column::expr)))
    }
}
