//! A DataFrame, and the actions that bring its rows to the driver.

use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::{StreamExt, TryStreamExt};
use indexmap::IndexSet;
use parking_lot::Mutex;

use super::{Allowance, Session};
use crate::error::{Error, Result};
use crate::events::{Event, Job, Phase};
use crate::execute::Plan;
use crate::io::{Inference, Task};
use crate::logical::Cache;
use crate::plan::{Expr, ExprRef, Field, Step, SubqueryBody};
use crate::resolve::{Context, Relation};

/// The conditions that a field outside a sample can cause.
const UNKNOWN_NAME: [&str; 5] = [
    "UNRESOLVED_USING_COLUMN",
    "UNRESOLVED_COLUMN",
    "FIELD_NOT_FOUND",
    "INVALID_EXTRACT_BASE_FIELD_TYPE",
    "CANNOT_RESOLVE_STAR_EXPAND",
];

/// Whether a step may have failed only because a source's schema is a sample.
fn may_lack_fields(error: &Error) -> bool {
    let is_unknown_name =
        |condition: &str| UNKNOWN_NAME.iter().any(|name| condition.starts_with(name));
    matches!(error, Error::SchemaMiss(_)) || error.condition().is_some_and(is_unknown_name)
}

/// What precedes each rerun of an action. One is the rule; more are needed only if the wider
/// schema changes what is pushed down, or if the data keeps changing.
const RERUNS: [Inference; 3] = [Inference::AfterMiss, Inference::Exact, Inference::Exact];

pub struct Frame {
    pub session: Arc<Session>,
    relation: Mutex<Arc<Relation>>,
}

/// The batches match the fields by position.
pub struct Table {
    pub fields: Vec<Field>,
    pub batches: Vec<RecordBatch>,
}

impl Frame {
    pub(super) fn new(session: Arc<Session>, relation: Relation) -> Self {
        Self::sharing(session, Arc::new(relation))
    }

    pub(super) fn sharing(session: Arc<Session>, relation: Arc<Relation>) -> Self {
        Self { session, relation: Mutex::new(relation) }
    }

    /// The resolved form, for the schemas that the sources have by now.
    pub(super) fn relation(&self) -> Result<Arc<Relation>> {
        let relation = self.maybe_correlated()?;
        relation.waits_for.clone().map_or(Ok(relation), Err)
    }

    /// Whether it names a column of an enclosing query, and so can only be a subquery.
    pub(super) fn is_correlated(&self) -> bool {
        self.relation.lock().waits_for.is_some()
    }

    pub fn as_subquery(&self) -> Result<SubqueryBody> {
        Ok(SubqueryBody::Relation(self.maybe_correlated()?))
    }

    fn maybe_correlated(&self) -> Result<Arc<Relation>> {
        let mut relation = self.relation.lock();
        *relation = relation.refreshed()?;
        Ok(relation.clone())
    }

    /// The columns as far as they are known, without reading more.
    pub fn known_fields(&self) -> Result<Vec<Field>> {
        Ok(self.relation()?.fields())
    }

    pub async fn input_files(&self, job: &Job) -> Result<Vec<String>> {
        let (task, mut files) = (self.session.task(job), IndexSet::new());
        let sources: Vec<_> = self.relation()?.sources().cloned().collect();
        for source in sources {
            files.extend(job.unless_cancelled(source.files(&task)).await?);
        }
        Ok(files.into_iter().collect())
    }

    /// The columns, for a program that is about to depend on them.
    pub async fn fields(&self, job: &Job) -> Result<Vec<Field>> {
        self.infer_exactly(&*self.relation()?, job).await?;
        self.known_fields()
    }

    async fn infer_exactly(&self, relation: &Relation, job: &Job) -> Result<()> {
        for source in relation.unsettled_sources().filter(|source| source.schema().sampled) {
            job.unless_cancelled(source.infer(Inference::Exact, &self.session.task(job))).await?;
        }
        Ok(())
    }

    pub async fn then(&self, step: Step, job: &Job) -> Result<Self> {
        self.step(step, &[self], self.session.configuration().context, job).await
    }

    /// A step of the engine's own, under other settings than the session's.
    pub(super) fn then_under(&self, step: Step, context: &Arc<Context>) -> Result<Self> {
        let relation = Relation::of_step(Arc::new(step), vec![self.relation()?], context.clone())?;
        Ok(Self::new(self.session.clone(), relation))
    }

    /// A step that takes a second DataFrame.
    pub async fn combine(&self, step: Step, other: &Self, job: &Job) -> Result<Self> {
        self.step(step, &[self, other], self.session.configuration().context, job).await
    }

    pub(super) async fn step(
        &self,
        mut step: Step,
        inputs: &[&Self],
        mut context: Arc<Context>,
        job: &Job,
    ) -> Result<Self> {
        step.check_size()?;
        for expr in step.exprs_mut().into_iter().filter(|expr| expr.any(&Expr::is_marked_outer)) {
            (*expr, context) = (expr.without_outer_marks(), Arc::new(context.in_subquery()));
        }
        self.session.expand_functions(&mut step)?;
        let mut subqueries = step.subquery_bodies();
        if !subqueries.is_empty() {
            Box::pin(self.session.build_subqueries(&mut step, job)).await?;
            step.exprs_mut().into_iter().for_each(|expr| *expr = expr.with_negations_noted(false));
            subqueries = step.subquery_bodies();
        }
        let step = Arc::new(self.session.bind_python(step)?);
        let relations = || {
            let own = inputs.iter().map(|input| input.maybe_correlated());
            own.chain(subqueries.iter().map(Relation::of_subquery)).collect::<Result<Vec<_>>>()
        };
        let mut relation = Relation::of_step(step.clone(), relations()?, context.clone());
        // A name is the enclosing query's only if no document of a sampled source has it.
        if relation.as_ref().map_or_else(may_lack_fields, |it| it.waits_for.is_some()) {
            for input in relations()? {
                self.infer_exactly(&input, job).await?;
            }
            relation = Relation::of_step(step, relations()?, context);
        }
        Ok(Self::new(self.session.clone(), relation?))
    }

    /// `df["name"]`: a column reference that keeps to this DataFrame's column.
    pub async fn bind(&self, column: ExprRef, job: &Job) -> Result<Expr> {
        self.then(Step::Select(vec![column.clone()]), job).await?;
        self.relation()?.bind(&column, &self.session.configuration().context.rules)
    }

    /// Has this DataFrame, and those made from it afterwards, compute its rows only once. Unlike a
    /// session's cache, they serve no other plan, and no write refreshes them.
    pub fn keep_rows(&self) -> Result<()> {
        let relation = self.relation()?;
        if relation.cache().is_none() {
            let context = self.session.configuration().context;
            *self.relation.lock() =
                Arc::new(Relation::of_step(Arc::new(Step::Cache), vec![relation], context)?);
        }
        Ok(())
    }

    /// Whether it keeps its rows, and a job has computed them.
    pub fn is_filled(&self) -> bool {
        self.relation.lock().cache().is_some_and(Cache::is_filled)
    }

    pub fn release_rows(&self) {
        self.relation.lock().cache().into_iter().for_each(Cache::release);
    }

    /// Runs an action, and tells the plan's observers what it has counted.
    pub(super) async fn run<T>(
        &self,
        job: &Job,
        mut action: impl AsyncFnMut(Vec<Field>, Plan, &Task) -> Result<T>,
    ) -> Result<T> {
        let (observations, mut is_empty) = (self.observations(job)?, false);
        let outcome = self.run_unobserved(job, async |fields, plan: Plan, task: &Task| {
            is_empty = plan.partitions() == 0;
            action(fields, plan, task).await
        });
        let outcome = outcome.await;
        // Some actions only plan.
        if outcome.is_err() || is_empty || job.has_run_a_plan() {
            observations.settle(outcome.as_ref().err());
        }
        outcome
    }

    /// Runs an action that keeps nothing if it fails, and again where that can help. As in Spark,
    /// those of RDDs settle no observation.
    pub(super) async fn run_unobserved<T>(
        &self,
        job: &Job,
        mut action: impl AsyncFnMut(Vec<Field>, Plan, &Task) -> Result<T>,
    ) -> Result<T> {
        let (task, mut reruns) = (self.session.task(job), RERUNS.into_iter());
        let attempts = async {
            loop {
                job.report(Event::Began(Phase::Running));
                let relation = self.relation()?;
                let plan = self.session.plan(&relation, &task);
                let outcome = async { action(relation.fields(), plan.await?, &task).await }.await;
                if outcome.is_err() {
                    task.stop_remote_work().await;
                }
                match (&outcome, reruns.next()) {
                    (Err(Error::Restart(_)), Some(_)) => {}
                    (Err(Error::SchemaMiss(_)), Some(inference)) => {
                        for source in relation.unsettled_sources() {
                            source.infer(inference, &task).await?;
                        }
                    }
                    _ => return outcome,
                }
            }
        };
        let outcome = job.unless_cancelled(attempts).await;
        if job.is_cancelled() {
            task.stop_remote_work().await;
        }
        outcome
    }

    pub async fn collect(&self, job: &Job) -> Result<Table> {
        self.run(job, async |fields, plan, task| {
            Ok(Table { fields, batches: collect_partitions(&plan, task).await? })
        })
        .await
    }

    /// Stops early if the rows would not fit once converted. `converted` gives the least that a
    /// batch then takes.
    pub async fn collect_within(
        &self,
        allowance: &Arc<Allowance>,
        converted: fn(&RecordBatch) -> usize,
        job: &Job,
    ) -> Result<Table> {
        let read = |plan: &Plan, partition| {
            let allowance = allowance.clone();
            let admit =
                move |batch: RecordBatch| allowance.expect(converted(&batch)).map(|()| batch);
            plan.read(partition).map(move |batch| batch.and_then(&admit)).try_collect::<Vec<_>>()
        };
        self.run(job, async |fields, plan, task| {
            allowance.reset();
            let parts = task.for_each(0..plan.partitions(), |partition| read(&plan, partition));
            Ok(Table { fields, batches: parts.await?.concat() })
        })
        .await
    }

    pub async fn count(&self, job: &Job) -> Result<usize> {
        let no_columns = self.then(Step::Select(Vec::new()), job).await?;
        let count = |plan: &Plan, partition| {
            plan.read(partition)
                .try_fold(0, |rows, batch| async move { Ok(rows + batch.num_rows()) })
        };
        no_columns
            .run(job, async |_, plan, task| {
                Ok(task
                    .for_each(0..plan.partitions(), |partition| count(&plan, partition))
                    .await?
                    .iter()
                    .sum())
            })
            .await
    }
}

/// Every batch, in partition order.
pub(super) async fn collect_partitions(plan: &Plan, task: &Task) -> Result<Vec<RecordBatch>> {
    Ok(task
        .for_each(0..plan.partitions(), |partition| plan.read(partition).try_collect::<Vec<_>>())
        .await?
        .concat())
}
