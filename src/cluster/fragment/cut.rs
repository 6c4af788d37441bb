//! Cuts a physical plan into fragments, at its exchanges.

use std::cell::RefCell;
use std::sync::Arc;

use datafusion::physical_plan::ExecutionPlan;
use foldhash::HashMap;

use super::remote::Remote;
use super::{Fragment, Origin, Route, Sender, Shape, Step, supplied};
use crate::cluster::Driver;
use crate::error::Result;
use crate::execute::exchange::{Bounds, Distribution, Sample};
use crate::execute::{Label, PhysicalNode, PhysicalOp, PhysicalPlan, Plan, over, partitions_of};
use crate::io::Task;
use crate::logical::{Op, SortKey};
use crate::stack::with_room;

type Exec = Arc<dyn ExecutionPlan>;

/// A plan whose rows are computed by the driver's cluster.
pub fn on_cluster(plan: &PhysicalPlan, driver: &Arc<Driver>, task: &Task) -> Result<Plan> {
    let cutter = Cutter { plan, driver, task, held: RefCell::default() };
    Ok(Plan::new(cutter.finish(cutter.draft(plan.root())?), task))
}

/// A fragment under construction.
#[derive(Clone)]
struct Draft {
    fragment: Fragment,
    /// The driver's copy of its operators.
    exec: Exec,
    /// See [`Remote`].
    is_light: bool,
}

impl Draft {
    /// A fragment that ends in `step`, after the steps of its inputs.
    fn new(step: Step, label: Label, exec: Exec, inputs: Vec<Fragment>) -> Self {
        let mut inputs = inputs.into_iter();
        let mut fragment = inputs.next().unwrap_or_default();
        for input in inputs {
            fragment.steps.extend(input.steps);
            fragment.senders.extend(input.senders);
            fragment.held.extend(input.held);
        }
        label.attach(&exec);
        fragment.steps.push((step, label));
        fragment.partitions = partitions_of(&exec);
        Self { fragment, exec, is_light: false }
    }
}

struct Cutter<'a> {
    plan: &'a PhysicalPlan,
    driver: &'a Arc<Driver>,
    task: &'a Task,
    /// The driver's rows by their node's position, since a shared subplan has several readers.
    held: RefCell<HashMap<usize, Exec>>,
}

impl Cutter<'_> {
    fn finish(&self, Draft { fragment, exec, is_light }: Draft) -> Exec {
        over(exec, Remote::new(fragment, is_light, self.driver.clone()))
    }

    fn draft(&self, position: usize) -> Result<Draft> {
        if let Some(rows) = self.held.borrow().get(&position) {
            return Ok(self.held(rows.clone()));
        }
        let node = &self.plan.nodes[position];
        let inputs = node.inputs.iter().map(|input| with_room(|| self.draft(*input)));
        let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
        match &node.op {
            PhysicalOp::Scan(scan, reader) => {
                let step = Step::Scan(scan.clone(), reader.recipe()?, reader.python_function());
                Ok(Draft::new(step, node.label.clone(), node.exec.clone(), Vec::new()))
            }
            PhysicalOp::Local(_) | PhysicalOp::Cache(_) => {
                let inputs: Vec<_> = inputs.into_iter().map(|input| self.finish(input)).collect();
                let rows = node.op.build(&inputs, self.task)?;
                node.label.attach(&rows);
                self.held.borrow_mut().insert(position, rows.clone());
                Ok(self.held(rows))
            }
            PhysicalOp::Exchange(Distribution::InOrder(1)) if inputs[0].is_light => {
                Ok(Draft { is_light: true, ..self.planned(node, inputs)? })
            }
            PhysicalOp::Exchange(distribution) => {
                Ok(self.receive(node, distribution, inputs.remove(0)))
            }
            PhysicalOp::Union => {
                let mut first = 0;
                for Draft { fragment, .. } in &mut inputs {
                    fragment.senders.iter_mut().for_each(|sender| sender.route.first += first);
                    first += fragment.partitions;
                }
                self.planned(node, inputs)
            }
            op => {
                let is_light = match op {
                    PhysicalOp::Compute { ops, .. } => ops.is_empty() && inputs[0].is_light,
                    PhysicalOp::PerPartition(Op::Slice { .. }) => {
                        let below = &self.plan.nodes[node.inputs[0]].op;
                        inputs[0].is_light
                            || matches!(below, PhysicalOp::Exchange(Distribution::InOrder(1)))
                    }
                    _ => false,
                };
                Ok(Draft { is_light, ..self.planned(node, inputs)? })
            }
        }
    }

    fn planned(&self, node: &PhysicalNode, inputs: Vec<Draft>) -> Result<Draft> {
        let (fragments, below): (_, Vec<_>) =
            inputs.into_iter().map(|input| (input.fragment, input.exec)).unzip();
        let step = Step::Planned(node.op.clone().into(), below.len());
        Ok(Draft::new(step, node.label.clone(), node.op.build(&below, self.task)?, fragments))
    }

    /// Rows that the driver has, or gets, and hands to the tasks that ask.
    fn held(&self, rows: Exec) -> Draft {
        let shape = Shape { schema: rows.schema(), partitions: partitions_of(&rows) };
        let exec = supplied(Origin::Held(0), &shape, Some(rows.clone()));
        let mut draft = Draft::new(Step::Held(shape), Label::new("FromDriver"), exec, Vec::new());
        draft.fragment.held.push(Plan::new(rows, self.task));
        Draft { is_light: true, ..draft }
    }

    /// The fragment that starts at an exchange.
    fn receive(&self, node: &PhysicalNode, by: &Distribution, mut input: Draft) -> Draft {
        if let Distribution::Range { keys, partitions, .. } = by {
            let bounds = self.bounds(input.clone(), keys, *partitions);
            input.fragment.held.push(bounds);
        }
        let shape = Shape { schema: input.exec.schema(), partitions: by.partitions() };
        let exec = supplied(Origin::Received(0), &shape, Some(input.exec));
        let mut draft = Draft::new(Step::Received(shape), node.label.clone(), exec, Vec::new());
        let bounds = input.fragment.held.len().saturating_sub(1);
        let route = Route { distribution: by.clone(), first: 0, bounds };
        draft.fragment.senders.push(Sender { fragment: input.fragment, route });
        draft
    }

    /// The input is computed twice, as in Spark: first only to sample its keys.
    fn bounds(&self, input: Draft, keys: &[SortKey], ranges: usize) -> Plan {
        let (step, exec) = (Step::Sample(keys.to_vec()), over(input.exec, Sample(keys.to_vec())));
        let samples = Draft::new(step, Label::new("Sample"), exec, vec![input.fragment]);
        Plan::new(over(self.finish(samples), Bounds::new(ranges)), self.task)
    }
}
