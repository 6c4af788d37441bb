//! The part of a plan that runs between two shuffles, as plain data.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::prelude::SessionConfig;
use serde::{Deserialize, Serialize};

use super::apart::Apart;
use super::route::Route;
use super::sample::Sample;
use crate::error::{Error, Result};
use crate::execute::measure::adopt;
use crate::execute::planner::{Branch, Numbering, build, over, pop};
use crate::execute::scan::PlannedScan;
use crate::execute::{Operator, OperatorExec, Plan};
use crate::functions::portable::PortableExpr;
use crate::functions::program::Id;
use crate::functions::python::as_python_call;
use crate::io::{Batches, Recipe, SplitReader, Task};
use crate::logical::{JoinKind, Op, SortKey, sort_keys};
use crate::optimize::{JoinKey, Stage};
use crate::plan::PythonFunction;
use crate::portable;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fragment {
    /// Each takes its inputs from a stack of plans, and leaves its own there.
    pub(super) steps: Vec<Step>,
    /// The numbers of its Python operators, in the order of the steps.
    pub(super) operators: Vec<u64>,
    /// What the driver calls each operator, so that their measures can be summed there.
    pub(super) identities: Vec<(u64, String)>,
    pub partitions: usize,
    /// What feeds each `Step::Received`, in order.
    #[serde(skip)]
    pub exchanges: Vec<Exchange>,
    /// The driver's rows behind each `Step::Held`, in order, and then any that a route needs.
    #[serde(skip)]
    pub held: Vec<Plan>,
}

#[derive(Clone)]
pub struct Exchange {
    pub from: Fragment,
    pub route: Route,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Step {
    Scan(Arc<PlannedScan>, Recipe<dyn SplitReader>),
    Held(Shape),
    Received(Shape),
    Keep(Vec<(Id, Id)>),
    Op(Op),
    Union(usize),
    Apart(Whole),
    Sample(#[serde(with = "sort_keys")] Vec<SortKey>),
    Operator(Recipe<dyn Operator>),
}

/// A step that would otherwise read all the partitions of its inputs.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Whole {
    Op(Op),
    Join(JoinKind, Vec<JoinKey>, Option<PortableExpr>),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Shape {
    #[serde(with = "portable::schema")]
    pub schema: SchemaRef,
    pub partitions: usize,
}

/// The rows that a task's fragment does not compute itself.
pub trait Supplies: Send + Sync + 'static {
    /// A partition of the fragment's held rows with this number.
    fn held(&self, number: usize, partition: usize) -> Batches;

    /// What the fragment's exchange with this number sent to this task, in the senders' order.
    fn received(&self, number: usize) -> Batches;
}

impl dyn Supplies {
    /// The context in which a fragment's plan finds these supplies.
    pub fn context(self: Arc<Self>, task: &Task) -> Arc<TaskContext> {
        task.context(SessionConfig::new().with_extension(Arc::new(self)))
    }

    pub(super) fn of(context: &TaskContext) -> Result<Arc<Self>> {
        let supplies = context.session_config().get_extension::<Arc<Self>>();
        supplies.as_deref().cloned().ok_or_else(|| Error::internal("a fragment outside a task"))
    }
}

impl Fragment {
    pub fn python_functions(&self) -> Vec<Arc<PythonFunction>> {
        let mut functions = Vec::new();
        for step in &self.steps {
            match step {
                Step::Op(Op::MapPython(map)) => functions.push(map.function.clone()),
                Step::Op(Op::Extend(_, expr) | Op::Filter(expr)) => drop(expr.apply(|inner| {
                    functions.extend(as_python_call(inner).map(|(udf, _)| udf.function.clone()));
                    Ok(TreeNodeRecursion::Continue)
                })),
                _ => {}
            }
        }
        functions
    }

    /// The plan that all of an executor's tasks for this fragment share.
    pub async fn load(&self, task: &Task) -> Result<Arc<dyn ExecutionPlan>> {
        let (mut stack, mut held, mut received) = (Vec::new(), 0.., 0..);
        let mut operators = self.operators.iter().copied();
        let mut numbers = |_: &PythonFunction| operators.next().unwrap_or_default();
        for step in &self.steps {
            let branch = match step {
                Step::Scan(scan, reader) => {
                    scan.reading_with(reader.build(task).await?, task)?.into()
                }
                Step::Held(shape) => supplied(Origin::Held(held.next().unwrap_or(0)), shape, None),
                Step::Received(shape) => {
                    supplied(Origin::Received(received.next().unwrap_or(0)), shape, None)
                }
                Step::Operator(operator) => {
                    let operator = operator.build(task).await?;
                    OperatorExec::over(pop(&mut stack)?.node, operator).into()
                }
                other => other.build(&mut stack, &mut numbers, task)?,
            };
            stack.push(branch);
        }
        let node = pop(&mut stack)?.node;
        adopt(&node, &self.identities);
        Ok(node)
    }
}

impl Step {
    /// For the steps that need nothing but their inputs.
    pub fn build(
        &self,
        stack: &mut Vec<Branch>,
        numbers: Numbering,
        task: &Task,
    ) -> Result<Branch> {
        match self.clone() {
            Self::Keep(columns) => build(Stage::Keep(columns), stack, numbers, task),
            Self::Op(op) => build(Stage::Op(op), stack, numbers, task),
            Self::Union(count) => build(Stage::Union(count), stack, numbers, task),
            Self::Apart(whole) => Apart::over(whole, stack, task),
            Self::Sample(keys) => {
                let input = pop(stack)?.node;
                Ok(over(input.clone(), Sample::new(&input.schema(), &keys)?))
            }
            _ => Err(Error::internal("a leaf among a fragment's operators")),
        }
    }
}

pub(super) enum Origin {
    Held(usize),
    Received(usize),
}

/// `shown` is what a printed plan has below the leaf. It is never read.
pub(super) fn supplied(
    origin: Origin,
    shape: &Shape,
    shown: Option<Arc<dyn ExecutionPlan>>,
) -> Branch {
    let shown = shown.unwrap_or_else(|| Arc::new(EmptyExec::new(Arc::new(Schema::empty()))));
    over(shown, Supplied { origin, shape: shape.clone() })
}

pub(in crate::execute) struct Supplied {
    origin: Origin,
    shape: Shape,
}

impl Operator for Supplied {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.shape.schema.clone()
    }

    fn partitions(&self, _: usize) -> usize {
        self.shape.partitions
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let supplies = <dyn Supplies>::of(&input.context)?;
        Ok(match self.origin {
            Origin::Held(number) => supplies.held(number, partition),
            Origin::Received(number) => supplies.received(number),
        })
    }
}

impl fmt::Display for Supplied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.origin {
            Origin::Held(_) => f.write_str("FromDriver"),
            Origin::Received(_) => write!(f, "Exchange: {}", self.shape.partitions),
        }
    }
}
