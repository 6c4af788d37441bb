//! Cuts the optimizer's stages into fragments.

use std::sync::Arc;

use datafusion::physical_plan::ExecutionPlan;
use parking_lot::Mutex;

use super::fragment::{Origin, Shape, Step, Whole, supplied};
use super::route::{By, Route};
use super::sample::Bounds;
use super::{Exchange, Executors, Fragment, Remote};
use crate::error::{Error, Result};
use crate::execute::Plan;
use crate::execute::batches::bytes_of;
use crate::execute::cache::ReadCache;
use crate::execute::measure::identities;
use crate::execute::planner::{Branch, Numbering, build, over};
use crate::execute::scan::PlannedScan;
use crate::execute::spill::SMALL_BYTES;
use crate::functions::portable::PortableExpr;
use crate::functions::program::Id;
use crate::io::Task;
use crate::logical::{AggregateCall, JoinKind, Layout, Op, SortKey};
use crate::optimize::{JoinKey, Stage};
use crate::plan::PythonFunction;

/// The most that a join's right side may weigh with a copy for every partition of the left.
const BROADCAST_BYTES: usize = 128 << 20;
const UNKNOWN: usize = usize::MAX;

/// A fragment under construction.
struct Draft {
    fragment: Fragment,
    /// The fragment's plan, for its schema and its partitions.
    branch: Branch,
    /// The size of the input, which stands in for that of the rows. It decides only how widely
    /// work is spread.
    bytes: usize,
    /// See [`Remote`].
    is_light: bool,
}

impl Draft {
    fn leaf(step: Step, branch: Branch, bytes: usize) -> Self {
        let partitions = partitions_of(&branch.node);
        let fragment = Fragment { steps: vec![step], partitions, ..Fragment::default() };
        Self { fragment, branch, bytes, is_light: false }
    }

    fn is_small(&self) -> bool {
        self.bytes < SMALL_BYTES
    }
}

fn partitions_of(node: &Arc<dyn ExecutionPlan>) -> usize {
    node.properties().partitioning.partition_count()
}

struct Planner<'a> {
    executors: &'a Arc<dyn Executors>,
    numbers: Mutex<Numbering<'a>>,
    task: &'a Task,
}

pub(in crate::execute) async fn plan(
    stages: Vec<Stage>,
    executors: &Arc<dyn Executors>,
    numbers: Numbering<'_>,
    task: &Task,
) -> Result<Arc<dyn ExecutionPlan>> {
    let (planner, mut stack) =
        (Planner { executors, numbers: Mutex::new(numbers), task }, Vec::new());
    let pop = |stack: &mut Vec<Draft>| stack.pop().ok_or_else(|| Error::internal("no input"));
    for stage in stages {
        let draft = match stage {
            Stage::Scan(source, request, ids) => {
                let (scan, reader) = PlannedScan::new(&*source, request, &ids, task).await?;
                let (recipe, bytes) = (reader.recipe()?, reader.bytes().unwrap_or(UNKNOWN));
                let branch = scan.reading_with(reader, task)?.into();
                Draft::leaf(Step::Scan(Arc::new(scan), recipe), branch, bytes)
            }
            Stage::Local(_, ref partitions) => {
                let bytes = partitions.iter().flatten().map(bytes_of).sum();
                planner.held(build(stage, &mut Vec::new(), &mut |_| 0, task)?.node, bytes)
            }
            Stage::Cached(ref slot) => {
                let bytes = slot.get().map_or(UNKNOWN, |rows| rows.bytes());
                planner.held(build(stage, &mut Vec::new(), &mut |_| 0, task)?.node, bytes)
            }
            Stage::Keep(columns) => {
                let input = pop(&mut stack)?;
                Draft { is_light: input.is_light, ..planner.then([input], Step::Keep(columns))? }
            }
            Stage::Op(op) => planner.operate(op, pop(&mut stack)?)?,
            Stage::Join { kind, keys, residual } => {
                let (right, left) = (pop(&mut stack)?, pop(&mut stack)?);
                planner.join(kind, keys, residual.map(PortableExpr), left, right)?
            }
            Stage::Union(count) => planner.union(stack.split_off(stack.len() - count))?,
        };
        stack.push(draft);
    }
    Ok(planner.finish(pop(&mut stack)?))
}

impl Planner<'_> {
    fn finish(&self, Draft { fragment, branch, is_light, .. }: Draft) -> Arc<dyn ExecutionPlan> {
        let fragment = Fragment { identities: identities(&branch.node), ..fragment };
        over(branch.node, Remote::new(fragment, is_light, self.executors.clone())).node
    }

    /// Rows that the driver has, or gets, and hands to the tasks that ask.
    fn held(&self, node: Arc<dyn ExecutionPlan>, bytes: usize) -> Draft {
        let shape = Shape { schema: node.schema(), partitions: partitions_of(&node) };
        let branch = supplied(Origin::Held(0), &shape, Some(node.clone()));
        let mut draft = Draft::leaf(Step::Held(shape), branch, bytes);
        draft.fragment.held.push(Plan::new(node, self.task));
        Draft { is_light: true, ..draft }
    }

    /// Joins the inputs' fragments into one that ends in `step`.
    fn then(&self, inputs: impl IntoIterator<Item = Draft>, step: Step) -> Result<Draft> {
        let mut inputs = inputs.into_iter();
        let first = inputs.next().ok_or_else(|| Error::internal("a step without input"))?;
        let (mut fragment, mut branches, mut bytes) =
            (first.fragment, vec![first.branch], first.bytes);
        for input in inputs {
            fragment.steps.extend(input.fragment.steps);
            fragment.exchanges.extend(input.fragment.exchanges);
            fragment.held.extend(input.fragment.held);
            fragment.operators.extend(input.fragment.operators);
            branches.push(input.branch);
            bytes = bytes.saturating_add(input.bytes);
        }
        let mut record = |function: &PythonFunction| {
            let number = self.numbers.lock()(function);
            fragment.operators.push(number);
            number
        };
        let branch = step.build(&mut branches, &mut record, self.task)?;
        fragment.steps.push(step);
        fragment.partitions = partitions_of(&branch.node);
        Ok(Draft { fragment, branch, bytes, is_light: false })
    }

    fn apart(&self, input: Draft, op: Op) -> Result<Draft> {
        self.then([input], Step::Apart(Whole::Op(op)))
    }

    fn exchange(&self, input: Draft, by: By, partitions: usize) -> Draft {
        let shape = Shape { schema: input.branch.node.schema(), partitions };
        let from = Fragment { identities: identities(&input.branch.node), ..input.fragment };
        let branch = supplied(Origin::Received(0), &shape, Some(input.branch.node));
        let mut draft = Draft::leaf(Step::Received(shape), branch, input.bytes);
        let route = Route { by, partitions, first: 0 };
        draft.fragment.exchanges.push(Exchange { from, route });
        draft
    }

    /// All the rows in one partition, in their order.
    fn gather(&self, input: Draft) -> Draft {
        if input.fragment.partitions == 1 { input } else { self.exchange(input, By::Neighbours, 1) }
    }

    /// Rows that agree in these keys, in the same partition.
    fn together(&self, input: Draft, keys: Vec<Id>) -> Draft {
        match keys.is_empty() || input.is_small() {
            true => self.gather(input),
            false => self.exchange(input, By::Hash(keys), self.executors.slots()),
        }
    }

    fn operate(&self, op: Op, input: Draft) -> Result<Draft> {
        Ok(match op {
            Op::Slice { .. } if input.is_light => {
                Draft { is_light: true, ..self.then([input], Step::Op(op))? }
            }
            Op::Slice { skip, take } => {
                let cut =
                    self.apart(input, Op::Slice { skip: 0, take: skip.saturating_add(take) })?;
                let bytes = cut.bytes.min(take.saturating_mul(1024));
                let sliced = self.then([self.exchange(cut, By::Neighbours, 1)], Step::Op(op))?;
                Draft { is_light: true, bytes, ..sliced }
            }
            Op::Tail(_) | Op::Sort { layout: Layout::Top(_), .. } => {
                self.apart(self.gather(self.apart(input, op.clone())?), op)?
            }
            // A task receives the rows of one partition only.
            Op::Coalesce(most) if !input.fragment.exchanges.is_empty() => {
                match most < input.fragment.partitions {
                    true => self.exchange(input, By::Neighbours, most),
                    false => input,
                }
            }
            Op::Repartition { partitions, target } => {
                self.exchange(input, By::Number(target), partitions)
            }
            Op::Sort { layout: Layout::Unchanged, .. } => self.then([input], Step::Op(op))?,
            Op::Sort { keys, layout } => self.sort(keys, layout, input)?,
            Op::Aggregate { ref keys, ref calls } => {
                let merge = |call: &AggregateCall| AggregateCall {
                    kind: call.kind.merging(),
                    input: call.id.clone(),
                    ..call.clone()
                };
                let (keys, calls) = (keys.clone(), calls.iter().map(merge).collect());
                let partials = self.together(self.apart(input, op)?, keys.clone());
                let bytes = if keys.is_empty() { 0 } else { partials.bytes };
                Draft { bytes, ..self.apart(partials, Op::Aggregate { keys, calls })? }
            }
            Op::Cache(cache, _) => {
                let bytes = input.bytes;
                self.held(over(self.finish(input), ReadCache::new(cache.slot())).node, bytes)
            }
            Op::MapPython(_) => Draft { bytes: UNKNOWN, ..self.then([input], Step::Op(op))? },
            Op::Extend(..)
            | Op::Filter(_)
            | Op::TentativeFilter(_)
            | Op::Series { .. }
            | Op::Coalesce(_)
            | Op::Window { .. }
            | Op::Generate(_) => self.then([input], Step::Op(op))?,
        })
    }

    fn sort(&self, keys: Vec<SortKey>, layout: Layout, input: Draft) -> Result<Draft> {
        let sorted = Some((keys.clone(), layout));
        let placed = match layout {
            _ if input.branch.sorted == sorted => return Ok(input),
            Layout::Ranges(partitions) => self.in_ranges(input, &keys, partitions)?,
            // A window needs its keys together, but in no order.
            Layout::Together(count) if count <= keys.len() => {
                self.together(input, keys[..count].iter().map(|(id, _)| id.clone()).collect())
            }
            _ if input.is_small() => self.gather(input),
            _ => self.in_ranges(input, &keys, self.executors.slots())?,
        };
        let mut draft =
            self.then([placed], Step::Op(Op::Sort { keys, layout: Layout::Unchanged }))?;
        draft.branch.sorted = sorted;
        Ok(draft)
    }

    /// The input is computed twice, as in Spark: first only to sample its keys.
    fn in_ranges(&self, mut input: Draft, keys: &[SortKey], partitions: usize) -> Result<Draft> {
        if partitions == 1 {
            return Ok(self.gather(input));
        }
        let copy = Draft {
            fragment: input.fragment.clone(),
            branch: input.branch.node.clone().into(),
            ..input
        };
        let samples = self.finish(self.then([copy], Step::Sample(keys.to_vec()))?);
        let by = By::Range(keys.to_vec(), input.fragment.held.len());
        input.fragment.held.push(Plan::new(over(samples, Bounds::new(partitions)).node, self.task));
        Ok(self.exchange(input, by, partitions))
    }

    fn join(
        &self,
        kind: JoinKind,
        keys: Vec<JoinKey>,
        residual: Option<PortableExpr>,
        left: Draft,
        right: Draft,
    ) -> Result<Draft> {
        let copies = left.fragment.partitions;
        let fits = right.bytes.saturating_mul(copies) <= BROADCAST_BYTES;
        // A full join must know which rows of the right no partition matched.
        let (on_left, on_right) = JoinKey::partitioning(&keys);
        let sides = if kind != JoinKind::Full && (fits || on_left.is_empty()) {
            [left, self.exchange(right, By::Everyone, copies)]
        } else if on_left.is_empty() || left.is_small() && right.is_small() {
            [self.gather(left), self.gather(right)]
        } else {
            let slots = self.executors.slots();
            [
                self.exchange(left, By::Hash(on_left), slots),
                self.exchange(right, By::Hash(on_right), slots),
            ]
        };
        self.then(sides, Step::Apart(Whole::Join(kind, keys, residual)))
    }

    fn union(&self, mut inputs: Vec<Draft>) -> Result<Draft> {
        let (count, mut first) = (inputs.len(), 0);
        for Draft { fragment, .. } in &mut inputs {
            fragment.exchanges.iter_mut().for_each(|exchange| exchange.route.first += first);
            first += fragment.partitions;
        }
        self.then(inputs, Step::Union(count))
    }
}
