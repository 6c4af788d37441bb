//! The part of a physical plan that runs between two exchanges, as plain data.

mod cut;
mod remote;
mod route;

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::prelude::SessionConfig;
use serde::{Deserialize, Serialize};

pub use cut::on_cluster;
pub use remote::Request;
pub use route::Route;

use crate::error::{Error, Result};
use crate::execute::exchange::Sample;
use crate::execute::{Label, Operator, OperatorExec, PhysicalOp, Plan, PlannedScan, over};
use crate::io::{Batches, Recipe, SplitReader, Task};
use crate::logical::{SortKey, sort_keys};
use crate::plan::PythonFunction;
use crate::portable;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fragment {
    /// Each takes its inputs from a stack of plans, and leaves its own there. With the label that
    /// it has on the driver, its measures can be summed there.
    steps: Vec<(Step, Label)>,
    pub partitions: usize,
    /// What feeds each `Step::Received`, in order.
    #[serde(skip)]
    pub senders: Vec<Sender>,
    /// The driver's rows behind each `Step::Held`, in order, and then any that a route needs.
    #[serde(skip)]
    pub held: Vec<Plan>,
}

/// The fragment below an exchange.
#[derive(Clone)]
pub struct Sender {
    pub fragment: Fragment,
    pub route: Route,
}

#[derive(Clone, Serialize, Deserialize)]
enum Step {
    /// Only the driver needs the reader's Python function, whose files it offers.
    Scan(Arc<PlannedScan>, Recipe<dyn SplitReader>, #[serde(skip)] Option<Arc<PythonFunction>>),
    Held(Shape),
    Received(Shape),
    /// With its number of inputs.
    Planned(Box<PhysicalOp>, usize),
    Sample(#[serde(with = "sort_keys")] Vec<SortKey>),
    /// What an action adds, such as a write.
    Added(Recipe<dyn Operator>),
}

#[derive(Clone, Serialize, Deserialize)]
struct Shape {
    #[serde(with = "portable::schema")]
    schema: SchemaRef,
    partitions: usize,
}

/// The rows that a task's fragment does not compute itself.
pub trait Supplies: Send + Sync + 'static {
    /// A partition of the fragment's held rows with this number.
    fn held(&self, number: usize, partition: usize) -> Batches;

    /// What the fragment's sender with this number sent to this task, in the senders' order.
    fn received(&self, number: usize) -> Batches;
}

impl dyn Supplies {
    /// The context in which a fragment's plan finds these supplies.
    pub fn context(self: Arc<Self>, task: &Task) -> Arc<TaskContext> {
        task.context(SessionConfig::new().with_extension(Arc::new(self)))
    }

    fn of(context: &TaskContext) -> Result<Arc<Self>> {
        let supplies = context.session_config().get_extension::<Arc<Self>>();
        supplies.as_deref().cloned().ok_or_else(|| Error::internal("a fragment outside a task"))
    }
}

impl Fragment {
    pub fn python_functions(&self) -> Vec<Arc<PythonFunction>> {
        let mut functions = Vec::new();
        for (step, _) in &self.steps {
            if let Step::Scan(.., function) = step {
                functions.extend(function.clone());
            }
            let Step::Planned(op, _) = step else { continue };
            match &**op {
                PhysicalOp::MapPython(_, map) => functions.push(map.function.clone()),
                PhysicalOp::CallPython(_, calls) => {
                    functions.extend(calls.iter().map(|call| call.udf.function.clone()))
                }
                _ => {}
            }
        }
        functions
    }

    /// The plan that all of an executor's tasks for this fragment share.
    pub async fn load(&self, task: &Task) -> Result<Arc<dyn ExecutionPlan>> {
        let (mut stack, mut held, mut received) = (Vec::new(), 0.., 0..);
        let pop = |stack: &mut Vec<_>| stack.pop().ok_or_else(|| Error::internal("a lost input"));
        for (step, label) in &self.steps {
            let exec = match step {
                Step::Scan(scan, reader, _) => {
                    scan.reading_with(reader.build(task).await?, task)?
                }
                Step::Held(shape) => supplied(Origin::Held(held.next().unwrap_or(0)), shape, None),
                Step::Received(shape) => {
                    supplied(Origin::Received(received.next().unwrap_or(0)), shape, None)
                }
                Step::Planned(op, inputs) => {
                    op.build(&stack.split_off(stack.len() - inputs), task)?
                }
                Step::Sample(keys) => over(pop(&mut stack)?, Sample(keys.clone())),
                Step::Added(operator) => {
                    let operator = operator.build(task).await?;
                    OperatorExec::over(pop(&mut stack)?, operator)
                }
            };
            label.attach(&exec);
            stack.push(exec);
        }
        pop(&mut stack)
    }
}

enum Origin {
    Held(usize),
    Received(usize),
}

/// `shown` is what the UI has below the leaf. It is never read.
fn supplied(
    origin: Origin,
    shape: &Shape,
    shown: Option<Arc<dyn ExecutionPlan>>,
) -> Arc<dyn ExecutionPlan> {
    let shown = shown.unwrap_or_else(|| Arc::new(EmptyExec::new(Arc::new(Schema::empty()))));
    over(shown, Supplied { origin, shape: shape.clone() })
}

struct Supplied {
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
