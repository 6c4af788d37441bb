//! A DataFrame in its resolved form. A further step resolves against this alone, never against
//! the ancestors again.

use std::iter::repeat;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::RecordBatch;
use foldhash::HashSet;
use parking_lot::Mutex;

use super::column::{Column, ColumnRef, identify};
use super::outer::Outer;
use super::steps::{self, Outcome};
use super::variables::Variables;
use crate::error::{Error, Result};
use crate::execute::relabel;
use crate::functions::Rules;
use crate::functions::program::{Id, named_id};
use crate::io::{Source, Task};
use crate::logical::{Cache, Node, Op};
use crate::optimize::{CachedPlan, Query, RuleSet, optimize};
use crate::plan::{Field, LocalData, RelationId, Step, arrow_schema};
use crate::settings::{SHUFFLE_PARTITIONS, Settings};
use crate::stack::with_room;

fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// The settings in force when a step was taken.
#[derive(Clone)]
pub struct Context {
    pub rules: Rules,
    pub(super) shuffle_partitions: i64,
    optimizer_rules: RuleSet,
    /// Whether the step may belong to a subquery, whose enclosing query is not known yet.
    pub(super) may_wait: bool,
    /// The enclosing query, once it is.
    pub(super) outer: Option<Arc<Outer>>,
    pub variables: Arc<Variables>,
}

impl Context {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            rules: Rules::new(settings)?,
            shuffle_partitions: settings.parsed(SHUFFLE_PARTITIONS)?.unwrap_or(1),
            optimizer_rules: RuleSet::new(settings)?,
            may_wait: false,
            outer: None,
            variables: Arc::default(),
        })
    }

    pub fn in_subquery(&self) -> Self {
        Self { may_wait: true, ..self.clone() }
    }

    pub(super) fn within(&self, outer: Option<Arc<Outer>>) -> Self {
        Self { may_wait: false, outer, ..self.clone() }
    }

    pub fn in_database(&self, database: &str) -> Self {
        Self {
            rules: Rules { database: Some(database.into()), ..self.rules.clone() },
            ..self.clone()
        }
    }
}

#[derive(Clone)]
struct SourceUse {
    source: Arc<dyn Source>,
    /// The source's schema when it was resolved.
    fields: Arc<[Field]>,
    /// Whether a column that the source gains would be among the relation's.
    open_ended: bool,
}

impl SourceUse {
    fn is_current(&self) -> bool {
        self.fields == self.source.schema().fields
    }
}

pub(super) struct Origin {
    pub step: Arc<Step>,
    pub inputs: Vec<Arc<Relation>>,
    pub context: Arc<Context>,
}

pub struct Relation {
    pub id: RelationId,
    /// `None` for a source or local rows.
    pub(super) origin: Option<Origin>,
    /// The plan may hold more than these, and one of its columns may stand here twice.
    pub(super) columns: Vec<ColumnRef>,
    /// The keys that a join merged. A qualified name or `df["a"]` still finds them.
    pub(super) hidden: Vec<ColumnRef>,
    pub(super) plan: Arc<Node>,
    /// Whether a filter or a sort may still use the input's columns.
    pub(super) shows_input: bool,
    /// The name that only an enclosing query can have, as the error that it is without one. Such a
    /// relation has no columns or plan yet, and serves only as a subquery.
    pub waits_for: Option<Error>,
    /// The sources whose schema may yet change.
    unsettled: Vec<SourceUse>,
    /// The refreshed form, so that all who use this relation go on sharing one.
    successor: Mutex<Option<Arc<Self>>>,
}

/// Drops the ancestors itself, where the stack can grow.
impl Drop for Relation {
    #[recursive::recursive]
    fn drop(&mut self) {
        self.columns.clear();
        self.hidden.clear();
        (self.origin, *self.successor.get_mut()) = (None, None);
    }
}

impl Relation {
    pub fn of_source(source: Arc<dyn Source>) -> Result<Self> {
        Ok(Self::scanning(source, next_id()))
    }

    fn scanning(source: Arc<dyn Source>, id: RelationId) -> Self {
        let fields = source.schema().fields;
        let ids: Arc<[Id]> = fields.iter().map(|field| named_id(&field.name)).collect();
        let scan = Node::Scan {
            source: source.clone(),
            fields: fields.clone(),
            ids: ids.clone(),
            request: None,
        };
        let mut leaf = Self::leaf(id, scan, &ids, &fields);
        if !source.has_fixed_schema() {
            leaf.unsettled.push(SourceUse { source, fields, open_ended: true });
        }
        leaf
    }

    /// The rows are cut into `partitions` runs of equal length.
    pub fn of_local(data: &LocalData, partitions: usize) -> Result<Self> {
        let total: usize = data.batches.iter().map(RecordBatch::num_rows).sum();
        let (mut parts, mut start) = (vec![Vec::new(); partitions], 0);
        for batch in &data.batches {
            for (index, part) in parts.iter_mut().enumerate() {
                let bound = |index: usize| {
                    (index * total / partitions).clamp(start, start + batch.num_rows()) - start
                };
                if bound(index) < bound(index + 1) {
                    part.push(batch.slice(bound(index), bound(index + 1) - bound(index)));
                }
            }
            start += batch.num_rows();
        }
        Self::of_partitions(&data.fields, parts)
    }

    pub fn of_partitions(fields: &[Field], mut parts: Vec<Vec<RecordBatch>>) -> Result<Self> {
        let ids: Vec<_> = fields.iter().map(|field| named_id(&field.name)).collect();
        let by_id = |(id, field): (&Id, &Field)| Field::new(&**id, field.data_type.clone());
        let schema = arrow_schema(&ids.iter().zip(fields).map(by_id).collect::<Vec<_>>());
        for batch in parts.iter_mut().flatten() {
            *batch = relabel(batch, schema.clone())?;
        }
        Ok(Self::leaf(next_id(), Node::Local { schema, partitions: parts.into() }, &ids, fields))
    }

    fn leaf(id: RelationId, plan: Node, ids: &[Id], fields: &[Field]) -> Self {
        let columns =
            ids.iter().zip(fields).map(|(id, field)| Column::new(id.clone(), field.clone()));
        Self::detached(id, Outcome::new(columns.collect(), Arc::new(plan)))
    }

    /// A relation without a past.
    pub(super) fn detached(id: RelationId, outcome: Outcome) -> Self {
        let Outcome { mut columns, hidden, plan, shows_input, waits_for, .. } = outcome;
        identify(&mut columns, id);
        Self {
            id,
            origin: None,
            columns,
            hidden,
            plan,
            shows_input,
            waits_for,
            unsettled: Vec::new(),
            successor: Mutex::default(),
        }
    }

    /// `inputs` has two relations for a join or a set operation, and otherwise one. Those of the
    /// step's subqueries follow.
    pub fn of_step(step: Arc<Step>, inputs: Vec<Arc<Self>>, context: Arc<Context>) -> Result<Self> {
        // A cached DataFrame is still the same one.
        let id = if matches!(*step, Step::Cache) { inputs[0].id } else { next_id() };
        Self::resolved(id, Origin { step, inputs, context })
    }

    pub(super) fn resolved(id: RelationId, origin: Origin) -> Result<Self> {
        let outcome =
            with_room(|| steps::resolve(&origin))?.with_selection_tagged(&origin.inputs[0]);
        let mut sources: Vec<SourceUse> = Vec::new();
        let with_subqueries = outcome.keeps_unknown_columns.into_iter().chain(repeat(false));
        for (input, keeps) in origin.inputs.iter().zip(with_subqueries) {
            let earlier = sources.len();
            for used in &input.unsettled {
                let open_ended = used.open_ended && keeps;
                let is_same = |other: &&mut SourceUse| {
                    Arc::ptr_eq(&other.source, &used.source) && other.fields == used.fields
                };
                match sources[..earlier].iter_mut().find(is_same) {
                    Some(same) => same.open_ended |= open_ended,
                    None => sources.push(SourceUse { open_ended, ..used.clone() }),
                }
            }
        }
        let mut relation = Self::detached(id, outcome);
        (relation.origin, relation.unsettled) = (Some(origin), sources);
        Ok(relation)
    }

    /// The relation for its sources' present schemas, under the same id.
    #[recursive::recursive]
    pub fn refreshed(self: &Arc<Self>) -> Result<Arc<Self>> {
        if self.unsettled.iter().all(SourceUse::is_current) {
            return Ok(self.clone());
        }
        let mut successor = self.successor.lock();
        let fresh = match (&*successor, &self.origin) {
            (Some(successor), _) => successor.refreshed()?,
            (_, Some(Origin { step, inputs, context })) => {
                let inputs = inputs.iter().map(Self::refreshed).collect::<Result<_>>()?;
                Arc::new(Self::resolved(
                    self.id,
                    Origin { step: step.clone(), inputs, context: context.clone() },
                )?)
            }
            _ => Arc::new(Self::scanning(self.unsettled[0].source.clone(), self.id)),
        };
        Ok(successor.insert(fresh).clone())
    }

    /// For a step that depends on all the columns, or on their positions. The error makes the
    /// session infer the schema exactly and resolve the step again.
    pub(super) fn require_all_columns(&self) -> Result<()> {
        match self.unsettled.iter().find(|used| used.open_ended && used.source.schema().sampled) {
            Some(used) => {
                Err(Error::SchemaMiss(format!("The schema of {} is only a sample.", used.source)))
            }
            None => Ok(()),
        }
    }

    /// This relation, and each earlier one whose columns a filter may still use.
    pub(super) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |relation| {
            relation
                .origin
                .as_ref()
                .filter(|_| relation.shows_input)
                .map(|origin| &*origin.inputs[0])
        })
    }

    /// This relation or one that it was made from.
    pub(super) fn ancestor(&self, id: RelationId) -> Option<&Self> {
        self.ancestors().find(|relation| relation.id == id)
    }

    pub fn descends_from(&self, id: RelationId) -> bool {
        self.ancestor(id).is_some()
    }

    /// Its source, if it has all that source's rows and columns under no more than another name.
    pub fn plain_source(&self) -> Option<&Arc<dyn Source>> {
        let mut steps = self.ancestors().filter_map(|relation| relation.origin.as_ref());
        let is_plain = steps.all(|origin| matches!(*origin.step, Step::Alias(_) | Step::View(_)));
        self.sources().next().filter(|_| is_plain)
    }

    pub(super) fn ancestors(&self) -> impl Iterator<Item = &Self> {
        let (mut open, mut seen) = (vec![self], HashSet::default());
        std::iter::from_fn(move || {
            let relation = open.pop()?;
            let inputs = relation.origin.iter().flat_map(|origin| origin.inputs.iter().rev());
            open.extend(inputs.filter(|input| seen.insert(Arc::as_ptr(input))).map(Arc::as_ref));
            Some(relation)
        })
    }

    /// The cache that this very relation reads from, unless it was released.
    pub fn cache(&self) -> Option<&Cache> {
        match (&*self.origin.as_ref()?.step, &*self.plan) {
            (Step::Cache, Node::Unary(Op::Cache(cache, _), _)) if cache.is_wanted() => Some(cache),
            _ => None,
        }
    }

    /// The plan, with a new place for its rows.
    pub fn to_cache(&self) -> CachedPlan {
        CachedPlan::new(self.plan.clone(), self.ids())
    }

    /// The same columns, read from nothing but the relation's own cache once that is filled. The plan
    /// that gave them can then be freed, with the rows of any earlier checkpoint in it.
    pub fn without_past(self: Arc<Self>) -> Arc<Self> {
        let Some(rows) = self.cache().map(Cache::slot).filter(|rows| rows.initialized()) else {
            return self;
        };
        let columns = self.columns.iter().map(|it| it.edited(|column| column.branch = None));
        let outcome = Outcome::new(columns.collect(), Arc::new(Node::Cached(rows)));
        Arc::new(Self::detached(self.id, outcome))
    }

    /// The name of the view that it is.
    pub fn view(&self) -> Option<&[String]> {
        match &*self.origin.as_ref()?.step {
            Step::View(name) => Some(name),
            _ => None,
        }
    }

    /// The names of all the views that it reads.
    pub fn views(&self) -> impl Iterator<Item = &[String]> {
        self.ancestors().filter_map(Self::view)
    }

    pub fn fields(&self) -> Vec<Field> {
        self.columns.iter().map(|column| column.field.clone()).collect()
    }

    pub(super) fn ids(&self) -> Vec<Id> {
        self.columns.iter().map(|column| column.id.clone()).collect()
    }

    pub fn sources(&self) -> impl Iterator<Item = &Arc<dyn Source>> {
        self.ancestors().filter_map(|relation| match (&relation.origin, &*relation.plan) {
            (None, Node::Scan { source, .. }) => Some(source),
            _ => None,
        })
    }

    /// The sources whose schema may yet change.
    pub fn unsettled_sources(&self) -> impl Iterator<Item = &Arc<dyn Source>> {
        self.unsettled.iter().map(|used| &used.source)
    }

    /// The plan as it was resolved, with the relation's columns at its top.
    pub fn resolved_plan(&self) -> Arc<Node> {
        let named = |column: &ColumnRef| (named_id(&column.field.name), column.id.clone());
        self.plan.clone().then(Op::Project(self.columns.iter().map(named).collect()))
    }

    /// A plan that gives exactly the relation's columns, in their order.
    pub async fn optimized_plan(
        &self,
        context: &Context,
        caches: &[CachedPlan],
        task: &Task,
    ) -> Result<Arc<Node>> {
        let open_ended = self.unsettled.iter().filter(|used| used.open_ended);
        let open_ended = open_ended.map(|used| used.source.clone()).collect();
        let names = self.columns.iter().map(|column| &*column.field.name).collect();
        let query = Query { plan: &self.plan, columns: self.ids(), names, open_ended, caches };
        optimize(query, &context.optimizer_rules, task).await
    }
}
