//! From a resolved plan to one that runs.

use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::union::UnionExec;
use foldhash::HashMap;

use super::aggregate::Aggregate;
use super::batches::{columns_of, positions_of};
use super::cache::ReadCache;
use super::coalesce::{Coalesce, Slice, Tail};
use super::compute::Compute;
use super::distributed::Executors;
use super::generate::Spread;
use super::join::Join;
use super::measure::Named;
use super::python::{CallSpec, Calls, CallsSpec, MapPartitions, runs};
use super::repartition::Repartition;
use super::scan::PlannedScan;
use super::series::AddSeries;
use super::sort::Sort;
use super::window::Window;
use super::{Operator, OperatorExec, Plan, distributed};
use crate::error::{Class, Error, Result};
use crate::functions::program::Id;
use crate::functions::python::has_python_call;
use crate::io::Task;
use crate::logical::{Layout, Op, SortKey};
use crate::optimize::{Query, RuleSet, Stage, optimize};
use crate::plan::{PythonFunction, arrow_schema};

/// A batch is asked for by recursion through the operators.
const MAX_DEPTH: usize = 5_000;

pub async fn plan_physical(
    query: Query<'_>,
    rules: &RuleSet,
    executors: Option<&Arc<dyn Executors>>,
    task: &Task,
) -> Result<Plan> {
    let stages = optimize(query, rules, task).await?;
    check_depth(&stages)?;
    let (mut stack, mut numbers) = (Vec::new(), OperatorNumbers::default());
    let mut numbers = move |function: &PythonFunction| numbers.next(function);
    if let Some(executors) = executors {
        let node = distributed::plan(stages, executors, &mut numbers, task).await?;
        return Ok(Plan::new(node, task));
    }
    for stage in stages {
        let branch = match stage {
            Stage::Scan(source, request, ids) => {
                let (scan, reader) = PlannedScan::new(&*source, request, &ids, task).await?;
                scan.reading_with(reader, task)?.into()
            }
            other => build(other, &mut stack, &mut numbers, task)?,
        };
        stack.push(branch);
    }
    Ok(Plan::new(pop(&mut stack)?.node, task))
}

fn check_depth(stages: &[Stage]) -> Result<()> {
    let mut depths = Vec::new();
    for stage in stages {
        let inputs = match stage {
            Stage::Scan(..) | Stage::Local(..) | Stage::Cached(_) => 0,
            // A run of these is one operator.
            Stage::Keep(_) => continue,
            Stage::Op(op) if op.expr().is_some_and(|expr| !has_python_call(expr)) => continue,
            Stage::Op(_) => 1,
            Stage::Join { .. } => 2,
            Stage::Union(count) => *count,
        };
        let depth = depths.drain(depths.len() - inputs..).max().map_or(0, |below| below + 1);
        if depth > MAX_DEPTH {
            let message = format!(
                "The plan has over {MAX_DEPTH} steps such as joins, unions, aggregates, windows and \
                 UDFs one above another. Part of the way, call cache() and count(), or write the \
                 rows and read them."
            );
            return Err(Class::Analysis.error("PLAN_TOO_DEEP", message));
        }
        depths.push(depth);
    }
    Ok(())
}

/// A physical plan under construction.
pub(super) struct Branch {
    pub node: Arc<dyn ExecutionPlan>,
    /// The computed columns and filters that the next `Keep` turns into one operator.
    pub pending: Vec<Op>,
    /// The sort that the rows are still in.
    pub sorted: Option<(Vec<SortKey>, Layout)>,
}

impl From<Arc<dyn ExecutionPlan>> for Branch {
    fn from(node: Arc<dyn ExecutionPlan>) -> Self {
        Self { node, pending: Vec::new(), sorted: None }
    }
}

pub(super) fn pop(stack: &mut Vec<Branch>) -> Result<Branch> {
    stack.pop().ok_or_else(|| Error::internal("a stage without input"))
}

pub(super) fn over(input: Arc<dyn ExecutionPlan>, operator: impl Operator) -> Branch {
    OperatorExec::over(input, Arc::new(operator)).into()
}

pub(super) type Numbering<'a> = &'a mut (dyn FnMut(&PythonFunction) -> u64 + Send);

/// Numbers the Python operators, in the same way whenever the plan is made again.
#[derive(Default)]
struct OperatorNumbers(HashMap<u64, u64>);

impl OperatorNumbers {
    fn next(&mut self, function: &PythonFunction) -> u64 {
        let uses = self.0.entry(function.id).and_modify(|uses| *uses += 1).or_default();
        *uses << 32 | function.id
    }
}

fn compute(
    input: Arc<dyn ExecutionPlan>,
    ops: &[Op],
    keep: &[(Id, Id)],
) -> Result<Arc<dyn ExecutionPlan>> {
    let compute = Compute::new(&input.schema(), ops, keep)?;
    Ok(if compute.changes(&input.schema()) { over(input, compute).node } else { input })
}

/// Computed columns and filters, with an operator between them wherever they call Python.
fn compute_with_udfs(
    mut node: Arc<dyn ExecutionPlan>,
    ops: Vec<Op>,
    keep: &[(Id, Id)],
    numbers: Numbering,
) -> Result<Arc<dyn ExecutionPlan>> {
    for run in runs(ops)? {
        let Some((_, first, _)) = run.calls.first() else { return compute(node, &run.ops, keep) };
        let (operator, schema) = (numbers(&first.function), node.schema());
        let added = run.ops.iter().filter_map(|op| match op {
            Op::Extend(id, _) => Some(id.clone()),
            _ => None,
        });
        let all = columns_of(&schema).map(|(id, _)| id.into()).chain(added);
        node = compute(node, &run.ops, &all.map(|id: Id| (id.clone(), id)).collect::<Vec<_>>())?;
        let (schema, mut calls) = (node.schema(), Vec::new());
        for (id, udf, args) in run.calls {
            let (args, output) = (positions_of(&schema, &args)?, udf.output.to_arrow());
            calls.push(CallSpec { function: udf.function, args, id: id.to_string(), output });
        }
        node = over(node, Calls::new(&schema, CallsSpec { operator, calls })).node;
    }
    Ok(node)
}

pub(super) fn build(
    stage: Stage,
    stack: &mut Vec<Branch>,
    numbers: Numbering,
    task: &Task,
) -> Result<Branch> {
    Ok(match stage {
        Stage::Scan(..) => return Err(Error::internal("a scan among the operators")),
        Stage::Local(schema, partitions) => {
            over(MemorySourceConfig::try_new_exec(&partitions, schema, None)?, Named("LocalRows"))
        }
        Stage::Cached(slot) => {
            over(Arc::new(EmptyExec::new(Arc::new(Schema::empty()))), ReadCache::new(slot))
        }
        Stage::Keep(columns) => {
            let Branch { node, pending, sorted } = pop(stack)?;
            Branch { sorted, ..compute_with_udfs(node, pending, &columns, numbers)?.into() }
        }
        Stage::Op(op) => operate(op, pop(stack)?, numbers, task)?,
        Stage::Join { kind, keys, residual } => {
            let (right, left) = (pop(stack)?.node, pop(stack)?.node);
            over(left.clone(), Join::new(kind, &left.schema(), right, &keys, residual, task)?)
        }
        Stage::Union(count) => {
            let inputs = stack.drain(stack.len() - count..).map(|branch| branch.node);
            over(UnionExec::try_new(inputs.collect())?, Named("Union"))
        }
    })
}

fn operate(op: Op, mut branch: Branch, numbers: Numbering, task: &Task) -> Result<Branch> {
    let (input, schema) = (branch.node.clone(), branch.node.schema());
    Ok(match op {
        Op::Extend(..) | Op::Filter(_) | Op::TentativeFilter(_) => {
            branch.pending.push(op);
            branch
        }
        Op::Series { id, series, sizes } => {
            over(input, AddSeries::new(&schema, &id, series, sizes.as_deref())?)
        }
        Op::Slice { skip, take } => over(input, Slice { skip, take }),
        Op::Tail(rows) => over(input, Tail(rows)),
        Op::Coalesce(partitions) => over(input, Coalesce(partitions)),
        Op::Repartition { partitions, target } => {
            over(input, Repartition::new(partitions, positions_of(&schema, &target)?.pop()))
        }
        Op::Sort { keys, layout } => {
            let sort = Sort::new(&schema, &keys, layout, task)?;
            let sorted = Some((keys, layout));
            if branch.sorted == sorted { branch } else { Branch { sorted, ..over(input, sort) } }
        }
        Op::Aggregate { keys, calls } => over(input, Aggregate::new(&schema, &keys, calls, task)?),
        Op::Window { partition, order, calls } => {
            let window = Window::new(&schema, &partition, &order, calls)?;
            Branch { sorted: branch.sorted, ..over(input, window) }
        }
        Op::Generate(generate) => over(input, Spread::new(&schema, &generate)?),
        Op::MapPython(map) => {
            let operator = MapPartitions {
                operator: numbers(&map.function),
                function: map.function,
                takes_chunks: map.takes_chunks,
                gives_chunks: map.gives_chunks,
                output: arrow_schema(&map.outputs),
            };
            over(input, operator)
        }
        Op::Cache(cache, _) => over(input, ReadCache::new(cache.slot())),
    })
}
