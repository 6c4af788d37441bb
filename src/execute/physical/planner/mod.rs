//! From an optimized plan to a physical one.

mod compute;
mod placement;
mod rows;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use datafusion::datasource::memory::MemorySourceConfig;
use foldhash::{HashMap, HashSet};

use super::{JoinSpec, PhysicalNode, PhysicalOp, PhysicalPlan};
use crate::error::{Class, Error, Result};
use crate::execute::batches::bytes_of;
use crate::execute::exchange::Distribution;
use crate::execute::join::FilterTargets;
use crate::execute::scan::PlannedScan;
use crate::execute::{Label, partitions_of};
use crate::functions::portable::PortableExpr;
use crate::functions::program::{Id, ids_in};
use crate::io::{SplitReader, Task};
use crate::logical::{
    AggregateCall, Join, Layout, Node, Op, Printer, SortKey, Subplan, address, window_keys,
};
use crate::optimize::{KeyedJoin, can_fail};
use crate::plan::PythonFunction;
use compute::Pending;
use rows::{Rows, UNKNOWN};

/// A batch is asked for by recursion through the operators.
const MAX_DEPTH: usize = 5_000;
/// A guess at the size of a row, for a limit.
const ROW_BYTES: usize = 1024;

pub async fn plan_physical(plan: &Node, task: &Task) -> Result<PhysicalPlan> {
    let mut planner = Planner {
        plan: PhysicalPlan { nodes: Vec::new() },
        scans: plan_scans(plan, task).await?,
        printer: Printer::default(),
        python_uses: HashMap::default(),
        subplans: HashMap::default(),
        task,
    };
    planner.rows_of(plan)?;
    Ok(planner.plan)
}

/// By the address of each scan's node.
type Scans = HashMap<usize, (Arc<PlannedScan>, Arc<dyn SplitReader>)>;

/// Has each source list its splits.
async fn plan_scans(plan: &Node, task: &Task) -> Result<Scans> {
    let (mut open, mut seen, mut scans) = (vec![plan], HashSet::default(), Scans::default());
    while let Some(node) = open.pop() {
        if let Node::Scan { source, ids, request: Some(request), .. } = node {
            let (scan, reader) =
                PlannedScan::new(&**source, (**request).clone(), ids, task).await?;
            scans.insert(address(node), (Arc::new(scan), reader));
        }
        let inputs = match node {
            Node::Shared(shared) => vec![&shared.subplan.plan],
            _ => node.inputs(),
        };
        let inputs = inputs.into_iter().rev().map(Arc::as_ref);
        open.extend(inputs.filter(|input| seen.insert(address(input))));
    }
    Ok(scans)
}

struct Planner<'a> {
    plan: PhysicalPlan,
    scans: Scans,
    printer: Printer,
    /// How many operators call each Python function.
    python_uses: HashMap<u64, u64>,
    /// By their address.
    subplans: HashMap<usize, Rows>,
    task: &'a Task,
}

impl Planner<'_> {
    fn rows_of(&mut self, node: &Node) -> Result<Rows> {
        let pending = self.pending(node)?;
        self.compute(pending)
    }

    fn operator(&mut self, node: &Node) -> Result<Rows> {
        match node {
            Node::Scan { .. } => {
                let planned = self.scans.get(&address(node)).cloned();
                let (scan, reader) = planned.ok_or_else(|| Error::internal("an unplanned scan"))?;
                let bytes = reader.bytes().unwrap_or(UNKNOWN);
                let most_rows = reader.rows().unwrap_or(UNKNOWN);
                Ok(Rows { most_rows, ..self.leaf(node, PhysicalOp::Scan(scan, reader), bytes)? })
            }
            Node::Local { schema, partitions } => {
                let rows = MemorySourceConfig::try_new_exec(partitions, schema.clone(), None)?;
                let bytes = partitions.iter().flatten().map(bytes_of).sum();
                let most_rows = partitions.iter().flatten().map(|batch| batch.num_rows()).sum();
                Ok(Rows { most_rows, ..self.leaf(node, PhysicalOp::Local(rows), bytes)? })
            }
            Node::Cached(slot) => {
                let bytes = slot.get().map_or(UNKNOWN, |rows| rows.bytes());
                self.leaf(node, PhysicalOp::Cache(slot.clone()), bytes)
            }
            Node::Shared(shared) => {
                let rows = self.subplan(&shared.subplan)?;
                self.compute(Pending::new(node, rows, Some(shared.columns.clone())))
            }
            Node::Unary(op @ Op::Sort { keys, layout: Layout::Top(rows) }, input)
                if keys.first().is_some_and(|(key, _)| comes_from_scan(key, input)) =>
            {
                let (input, text) = (self.rows_of(input)?, self.printer.op(op).unwrap_or_default());
                let top = PhysicalOp::TopOfScan { keys: keys.clone(), rows: *rows };
                let tops = self.add(top, text + ", with a cutoff for the scan", vec![input])?;
                let gathered = self.single(Rows { depth: tops.depth - 1, ..tops })?;
                self.per_partition(op, gathered)
            }
            Node::Unary(op, input) => {
                let input = self.rows_of(input)?;
                self.unary(op, input)
            }
            Node::Join(join) => self.join(node, join, node.columns()),
            Node::Union { inputs, .. } => {
                let inputs = inputs.iter().map(|(input, _)| self.rows_of(input));
                let inputs = inputs.collect::<Result<_>>()?;
                let text = self.printer.node(node).unwrap_or_default();
                self.add(PhysicalOp::Union, text, inputs)
            }
        }
    }

    /// All its readers have the same node as their input.
    fn subplan(&mut self, subplan: &Subplan) -> Result<Rows> {
        if !self.subplans.contains_key(&subplan.address()) {
            let input = self.rows_of(&subplan.plan)?;
            let text = self.printer.subplan(subplan);
            let rows = self.add(PhysicalOp::Cache(subplan.rows.clone()), text, vec![input])?;
            self.subplans.insert(subplan.address(), Rows { is_exchanged: false, ..rows });
        }
        Ok(self.subplans[&subplan.address()].clone())
    }

    fn leaf(&mut self, node: &Node, op: PhysicalOp, bytes: usize) -> Result<Rows> {
        let text = self.printer.node(node).unwrap_or_default();
        Ok(Rows { bytes, ..self.add(op, text, Vec::new())? })
    }

    /// Adds a node, of whose rows nothing is known but their size.
    fn add(&mut self, op: PhysicalOp, text: String, inputs: Vec<Rows>) -> Result<Rows> {
        let nodes = &mut self.plan.nodes;
        let below: Vec<_> = inputs.iter().map(|input| nodes[input.node].exec.clone()).collect();
        let exec = op.build(&below, self.task)?;
        let is_step = match &op {
            PhysicalOp::Compute { .. } => false,
            PhysicalOp::Exchange(how) => matches!(how, Distribution::Assigned { .. }),
            _ => true,
        };
        let depth =
            inputs.iter().map(|input| input.depth + usize::from(is_step)).max().unwrap_or(0);
        let mut rows = Rows {
            node: nodes.len(),
            partitions: partitions_of(&exec),
            bytes: inputs.iter().fold(0, |sum, input| input.bytes.saturating_add(sum)),
            most_rows: most_rows(&op, &inputs),
            depth: check_depth(depth)?,
            is_exchanged: inputs.iter().any(|input| input.is_exchanged),
            together_by: None,
            sorted_by: Vec::new(),
        };
        if below.first().is_some_and(|input| Arc::ptr_eq(input, &exec)) {
            rows.node = inputs[0].node;
            return Ok(rows);
        }
        let (label, inputs) = (Label::new(text), inputs.iter().map(|input| input.node).collect());
        label.attach(&exec);
        nodes.push(PhysicalNode { op, inputs, label, exec, origin: None });
        Ok(rows)
    }

    /// Adds a node that leaves its input's rows in their partitions and their order.
    fn in_place(&mut self, op: PhysicalOp, text: String, mut input: Rows) -> Result<Rows> {
        let (together_by, sorted_by) =
            (input.together_by.take(), std::mem::take(&mut input.sorted_by));
        Ok(Rows { together_by, sorted_by, ..self.add(op, text, vec![input])? })
    }

    fn per_partition(&mut self, op: &Op, input: Rows) -> Result<Rows> {
        let text = self.printer.op(op).unwrap_or_default();
        self.in_place(PhysicalOp::PerPartition(op.clone()), text, input)
    }

    fn python_number(&mut self, function: &PythonFunction) -> u64 {
        let uses = self.python_uses.entry(function.id).and_modify(|uses| *uses += 1).or_default();
        *uses << 32 | function.id
    }

    fn unary(&mut self, op: &Op, input: Rows) -> Result<Rows> {
        match op {
            Op::Slice { skip, take } => {
                let first = Op::Slice { skip: 0, take: skip.saturating_add(*take) };
                let gathered = self.reduced(&first, input, Distribution::InOrder(1))?;
                let bytes = gathered.bytes.min(take.saturating_mul(ROW_BYTES));
                Ok(Rows { bytes, ..self.per_partition(op, gathered)? })
            }
            Op::Tail(_) | Op::Sort { layout: Layout::Top(_), .. } => {
                let gathered = self.reduced(op, input, Distribution::Single)?;
                Ok(Rows { sorted_by: Vec::new(), ..self.per_partition(op, gathered)? })
            }
            // A cluster's task receives the rows of one partition only.
            Op::Coalesce(most) if self.task.is_remote() && input.is_exchanged => {
                match *most < input.partitions {
                    true => self.exchange(input, Distribution::InOrder(*most)),
                    false => Ok(input),
                }
            }
            Op::Coalesce(_) => Ok(Rows { sorted_by: Vec::new(), ..self.per_partition(op, input)? }),
            Op::Repartition { partitions, target } => {
                let (partitions, target) = (*partitions, target.clone());
                self.exchange(input, Distribution::Assigned { partitions, target })
            }
            Op::Sort { keys, layout } => {
                let placed = match *layout {
                    Layout::Ranges(partitions) => self.in_ranges(input, keys, partitions, false)?,
                    Layout::Together(_) => self.in_ranges(input, keys, self.slots(), true)?,
                    Layout::Unchanged | Layout::Top(_) => input,
                };
                self.sorted(placed, keys.clone())
            }
            Op::Aggregate { keys, calls } => self.aggregate(keys, calls, input),
            // It saves nothing once another window has sorted the rows.
            Op::TopPerKey(top)
                if input.sorted_by.starts_with(&window_keys(&top.partition, &top.order)) =>
            {
                Ok(input)
            }
            Op::Window { partition, order, .. } => {
                let together = self.together(input, partition)?;
                let sorted = self.sorted(together, window_keys(partition, order))?;
                self.per_partition(op, sorted)
            }
            Op::MapPython(map) => {
                let text = self.printer.op(op).unwrap_or_default();
                let op = PhysicalOp::MapPython(self.python_number(&map.function), map.clone());
                Ok(Rows { bytes: UNKNOWN, ..self.add(op, text, vec![input])? })
            }
            Op::Observe(observed) => {
                static NEXT: AtomicU64 = AtomicU64::new(0);
                let (number, text) = (NEXT.fetch_add(1, Ordering::Relaxed), self.printer.op(op));
                let observe = PhysicalOp::Observe(number, observed.clone());
                self.in_place(observe, text.unwrap_or_default(), input)
            }
            _ => self.per_partition(op, input),
        }
    }

    fn sorted(&mut self, input: Rows, keys: Vec<SortKey>) -> Result<Rows> {
        if input.sorted_by.starts_with(&keys) {
            return Ok(input);
        }
        let sort = Op::Sort { keys: keys.clone(), layout: Layout::Unchanged };
        Ok(Rows { sorted_by: keys, ..self.per_partition(&sort, input)? })
    }

    fn aggregate(&mut self, keys: &[Id], calls: &[AggregateCall], input: Rows) -> Result<Rows> {
        let text = format!("PartialAggregate: {}", self.printer.aggregate(keys, calls));
        let partial = PhysicalOp::PartialAggregate { keys: keys.to_vec(), calls: calls.to_vec() };
        let partials = self.in_place(partial, text, input)?;
        let partials = self.together(Rows { depth: partials.depth - 1, ..partials }, keys)?;
        let text = format!("Aggregate: {}", self.printer.aggregate(keys, calls));
        let last = PhysicalOp::FinalAggregate { keys: keys.to_vec(), calls: calls.to_vec() };
        let groups = self.in_place(last, text, partials)?;
        let bytes = if keys.is_empty() { 0 } else { groups.bytes };
        Ok(Rows { bytes, sorted_by: Vec::new(), ..groups })
    }

    fn join(&mut self, node: &Node, join: &Join, columns: Vec<Id>) -> Result<Rows> {
        let right_columns = join.right_columns().collect();
        let KeyedJoin { left, right, keys, residual } = KeyedJoin::new(join, &right_columns);
        let used = columns.iter().filter(|id| Some(*id) != join.kind.mark()).cloned();
        let used = used.chain(residual.iter().flat_map(ids_in));
        let (mut of_right, mut of_left): (Vec<_>, Vec<_>) =
            used.partition(|id| right_columns.contains(id));
        of_left.extend(keys.iter().map(|key| key.left.clone()));
        of_right.extend(keys.iter().map(|key| key.right.clone()));
        let left = self.rows_of(&left.then(Op::keep(of_left)))?;
        let right = self.rows_of(&right.then(Op::keep(of_right)))?;
        let text = self.printer.node(node).unwrap_or_default();
        let (sides, is_remote) = ([left.node, right.node], self.task.is_remote());
        let targets = |key| FilterTargets::of(key, &self.plan.nodes, sides, is_remote);
        let spec = JoinSpec {
            filter_targets: keys.iter().map(targets).collect(),
            kind: join.kind.clone(),
            estimated_rows: join.estimated_rows,
            keys,
            residual: residual.map(PortableExpr),
            columns,
        };
        if !self.task.is_remote() {
            return self.add(PhysicalOp::Join(spec), text, vec![left, right]);
        }
        let sides = self.paired(&spec, left, right)?;
        self.add(PhysicalOp::PartitionJoin(spec), text, sides)
    }
}

/// Whether a scan gives the column, and nothing in between could fail. Which rows a cutoff drops
/// depends on timing, and whether a query raises must not.
fn comes_from_scan(column: &Id, mut node: &Node) -> bool {
    loop {
        node = match node {
            Node::Scan { ids, .. } => return ids.contains(column),
            Node::Unary(Op::Project(_), input) => input,
            Node::Unary(op, input) if op.expr().is_some_and(|expr| !can_fail(expr)) => input,
            _ => return false,
        };
    }
}

/// Rows that pass through Python count as many, since each may take long.
fn most_rows(op: &PhysicalOp, inputs: &[Rows]) -> usize {
    let each = inputs.iter().map(|input| input.most_rows.max(1));
    match op {
        _ if inputs.is_empty() => UNKNOWN,
        PhysicalOp::CallPython(..)
        | PhysicalOp::MapPython(..)
        | PhysicalOp::PerPartition(Op::Generate(_)) => UNKNOWN,
        PhysicalOp::Join(_) | PhysicalOp::PartitionJoin(_) => each.fold(1, usize::saturating_mul),
        _ => each.fold(0, usize::saturating_add),
    }
}

fn check_depth(depth: usize) -> Result<usize> {
    if depth <= MAX_DEPTH {
        return Ok(depth);
    }
    let message = format!(
        "The plan has over {MAX_DEPTH} steps such as joins, unions, aggregates, windows and UDFs \
         one above another. Part of the way, call cache() and count(), or write the rows and read \
         them."
    );
    Err(Class::Analysis.error("PLAN_TOO_DEEP", message))
}
