//! The one `ExecutionPlan` behind each of our physical operators.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result as PlanResult;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties,
};
use datafusion::prelude::SessionConfig;
use futures::{StreamExt, TryStreamExt};

use super::measure::{Label, Measured, Opaque, announce};
use crate::error::{Error, Result};
use crate::events::{Role, Scope, give_way};
use crate::io::{Batches, Recipe, Task};

/// A physical plan together with the context that runs it.
#[derive(Clone)]
pub struct Plan {
    pub node: Arc<dyn ExecutionPlan>,
    pub context: Arc<TaskContext>,
}

impl Plan {
    pub fn new(node: Arc<dyn ExecutionPlan>, task: &Task) -> Self {
        Self { node, context: task.context(SessionConfig::new()) }
    }

    /// Adds an operator that runs where the rows are.
    pub fn then(self, operator: impl Operator + fmt::Display) -> Result<Self> {
        let label = Label::new(operator.to_string());
        if let Some(remote) = self.remote() {
            return remote.then(Arc::new(operator), label, &self);
        }
        let node = over(self.node, operator);
        label.attach(&node);
        Ok(Self { node, ..self })
    }

    /// For a reader of just these partitions. A cluster would otherwise run them all.
    pub fn only(&self, partitions: &[usize]) -> Self {
        self.remote().map_or_else(|| self.clone(), |remote| remote.only(partitions, self))
    }

    fn remote(&self) -> Option<&dyn RemoteRows> {
        self.node.downcast_ref::<OperatorExec>()?.operator.as_remote()
    }

    pub fn partitions(&self) -> usize {
        partitions_of(&self.node)
    }

    /// The rows of one partition. Nothing starts until they are asked for.
    pub fn read(&self, partition: usize) -> Batches {
        let Self { node, context } = self.clone();
        let stream = async_stream::try_stream! {
            if Scope::current().probe.is_none() {
                let job = Task::of(&context)?.job;
                if !job.is_forwarding() {
                    announce(&node, &job);
                }
            }
            let mut batches = node.execute(partition, context)?;
            while let Some(batch) = batches.try_next().await? {
                yield batch;
                // Lets a cancelled task stop even if its input is always ready.
                give_way().await;
            }
        };
        stream.boxed()
    }
}

/// The operator by which a driver reads what a cluster computes. `own` is the plan that it ends.
pub trait RemoteRows {
    /// The same work, with `operator` run by its tasks too.
    fn then(&self, operator: Arc<dyn Operator>, label: Label, own: &Plan) -> Result<Plan>;

    fn only(&self, partitions: &[usize], own: &Plan) -> Plan;
}

/// An operator with one input.
pub trait Operator: Any + Send + Sync {
    fn schema(&self, input: SchemaRef) -> SchemaRef {
        input
    }

    fn partitions(&self, input: usize) -> usize {
        input
    }

    fn role(&self) -> Role {
        Role::Compute
    }

    /// The plan of a second input, which the operator holds and reads by itself.
    fn side_input(&self) -> Option<&Arc<dyn ExecutionPlan>> {
        None
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches>;

    /// For an operator that [`Plan::then`] adds.
    fn recipe(&self) -> Result<Recipe<dyn Operator>> {
        Err(Error::internal("an operator that cannot travel"))
    }

    fn as_remote(&self) -> Option<&dyn RemoteRows> {
        None
    }
}

pub fn over(input: Arc<dyn ExecutionPlan>, operator: impl Operator) -> Arc<dyn ExecutionPlan> {
    OperatorExec::over(input, Arc::new(operator))
}

pub fn partitions_of(node: &Arc<dyn ExecutionPlan>) -> usize {
    node.properties().partitioning.partition_count()
}

/// Properties that promise no order and no partitioning.
pub fn properties_of(schema: SchemaRef, partitions: usize) -> Arc<PlanProperties> {
    Arc::new(PlanProperties::new(
        EquivalenceProperties::new(schema),
        Partitioning::UnknownPartitioning(partitions),
        EmissionType::Incremental,
        Boundedness::Bounded,
    ))
}

/// DataFusion's optimizer can see nothing through this node, and moves nothing across it.
pub struct OperatorExec {
    pub(super) label: OnceLock<Label>,
    pub(super) operator: Arc<dyn Operator>,
    input: Arc<dyn ExecutionPlan>,
    properties: Arc<PlanProperties>,
}

impl OperatorExec {
    pub fn over(
        input: Arc<dyn ExecutionPlan>,
        operator: Arc<dyn Operator>,
    ) -> Arc<dyn ExecutionPlan> {
        let partitions = operator.partitions(partitions_of(&input));
        let properties = properties_of(operator.schema(input.schema()), partitions);
        Arc::new(Self { label: OnceLock::new(), operator, input, properties })
    }

    pub(super) fn is<O: Operator>(&self) -> bool {
        (&*self.operator as &dyn Any).is::<O>()
    }
}

impl fmt::Debug for OperatorExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.label.get().map_or(self.name(), |label| &label.text))
    }
}

impl DisplayAs for OperatorExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl ExecutionPlan for OperatorExec {
    fn name(&self) -> &str {
        "OperatorExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        if self.is::<Opaque>() {
            return self.input.children();
        }
        std::iter::once(&self.input).chain(self.operator.side_input()).collect()
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false; self.children().len()]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> PlanResult<TreeNodeRecursion>,
    ) -> PlanResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> PlanResult<Arc<dyn ExecutionPlan>> {
        if self.is::<Opaque>() {
            return Err(Error::internal("a plan was rewritten").into());
        }
        Ok(Self::over(children.remove(0), self.operator.clone()))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> PlanResult<SendableRecordBatchStream> {
        let job = Task::of(&context)?.job;
        let mut batches =
            self.operator.clone().execute(Plan { node: self.input.clone(), context }, partition)?;
        if let Some(label) = self.label.get() {
            batches =
                Measured::new(batches, label.id, self.operator.role(), partition, job).boxed();
        }
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.err_into())))
    }
}
