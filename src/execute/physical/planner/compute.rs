//! Gathers each run of computed columns, filters and projections into one operator.

use std::sync::Arc;

use foldhash::HashSet;

use super::Planner;
use super::rows::Rows;
use crate::error::{Error, Result};
use crate::execute::Label;
use crate::execute::batches::columns_of;
use crate::execute::physical::{PROJECT, PhysicalOp};
use crate::execute::python::runs;
use crate::functions::program::{Id, ids_in};
use crate::logical::{Node, Op, address};
use crate::stack::with_room;

/// A scan does not shorten its batches for the columns that it computes.
const MOST_COMPUTED_IN_SCAN: usize = 32;

/// Rows, and what is still to be computed from them.
pub(super) struct Pending {
    rows: Rows,
    ops: Vec<Op>,
    /// The columns that are left at the end, once a projection has told.
    columns: Option<Vec<(Id, Id)>>,
    /// The address of the logical node that this stands for.
    origin: usize,
}

impl Pending {
    pub fn new(node: &Node, rows: Rows, columns: Option<Vec<(Id, Id)>>) -> Self {
        Self { rows, ops: Vec::new(), columns, origin: address(node) }
    }

    fn renames(&self) -> bool {
        self.columns.iter().flatten().any(|(id, from)| id != from)
    }
}

/// How many of the first `ops` are filters that the node below them can apply as it decodes.
fn filters_for_scan(below: &PhysicalOp, ops: &[Op]) -> usize {
    let is_filter = |op: &&Op| matches!(op, Op::Filter(_) | Op::TentativeFilter(_));
    match below {
        PhysicalOp::Scan(..) if takes_steps(below) => ops.iter().take_while(is_filter).count(),
        _ => 0,
    }
}

fn takes_steps(op: &PhysicalOp) -> bool {
    matches!(op, PhysicalOp::Scan(scan, reader) if reader.applies_conditions() && !scan.computes_columns())
}

impl Planner<'_> {
    pub(super) fn pending(&mut self, node: &Node) -> Result<Pending> {
        let mut pending = with_room(|| match node {
            Node::Unary(Op::Project(columns), input) => {
                let input = match &**input {
                    Node::Join(join) => {
                        let used = columns.iter().map(|(_, id)| id.clone()).collect();
                        let rows = self.join(input, join, used)?;
                        self.giving(input, rows)
                    }
                    _ => self.extensible(input)?,
                };
                Ok::<_, Error>(Pending { columns: Some(columns.clone()), ..input })
            }
            Node::Unary(op, input) if op.expr().is_some() => {
                let mut pending = self.extensible(input)?;
                pending.ops.push(op.clone());
                let below = &mut self.plan.nodes[pending.rows.node];
                if filters_for_scan(&below.op, &pending.ops) == pending.ops.len() {
                    below.origin = Some(address(node));
                }
                Ok(Pending { columns: None, ..pending })
            }
            _ => self.operator(node).map(|rows| self.giving(node, rows)),
        })?;
        pending.origin = address(node);
        Ok(pending)
    }

    /// A run that further steps can join. It ends where columns get other ids.
    fn extensible(&mut self, node: &Node) -> Result<Pending> {
        match self.pending(node)? {
            pending if pending.renames() => {
                self.compute(pending).map(|rows| self.giving(node, rows))
            }
            pending => Ok(pending),
        }
    }

    fn giving(&mut self, node: &Node, rows: Rows) -> Pending {
        self.plan.nodes[rows.node].origin = Some(address(node));
        Pending::new(node, rows, None)
    }

    /// Computed columns and filters, with an operator between them wherever they call Python.
    pub(super) fn compute(
        &mut self,
        Pending { mut rows, ops, columns, origin }: Pending,
    ) -> Result<Rows> {
        for mut run in runs(ops)? {
            let columns = columns.clone().filter(|_| run.calls.is_empty()).unwrap_or_else(|| {
                let schema = self.plan.nodes[rows.node].exec.schema();
                let added = run.ops.iter().flat_map(Op::added_columns);
                let all = columns_of(&schema).map(|(id, _)| Id::from(id)).chain(added);
                all.map(|id| (id.clone(), id)).collect()
            });
            self.move_into_scan(&rows, &mut run.ops, &columns)?;
            let text = self.printer.compute(&run.ops, &columns).unwrap_or_else(|| {
                format!("{PROJECT}: {}", self.printer.columns(columns.iter().map(|(id, _)| id)))
            });
            rows = self.in_place(PhysicalOp::Compute { ops: run.ops, columns }, text, rows)?;
            if let Some(first) = run.calls.first() {
                let number = self.python_number(&first.udf.function);
                let calls: Vec<_> = run.calls.iter().map(|it| it.text(&mut self.printer)).collect();
                let text = format!("CallPython: {}", calls.join(", "));
                rows = self.in_place(PhysicalOp::CallPython(number, run.calls), text, rows)?;
            }
        }
        self.plan.nodes[rows.node].origin.get_or_insert(origin);
        Ok(rows)
    }

    /// Gives a scan whose reader can apply them the filters at the start of `ops`, and the costly
    /// functions of one column that come before any further filter.
    fn move_into_scan(
        &mut self,
        rows: &Rows,
        ops: &mut Vec<Op>,
        columns: &[(Id, Id)],
    ) -> Result<()> {
        let node = &mut self.plan.nodes[rows.node];
        let PhysicalOp::Scan(scan, reader) = &node.op else { return Ok(()) };
        if !takes_steps(&node.op) {
            return Ok(());
        }
        let filters: Vec<_> = ops.drain(..filters_for_scan(&node.op, ops)).collect();
        let unguarded = ops.iter().take_while(|op| matches!(op, Op::Extend(..))).count();
        let suited = ops.extract_if(..unguarded, |op| scan.computes_well(op));
        let computed: Vec<_> = suited.take(MOST_COMPUTED_IN_SCAN).collect();
        if filters.is_empty() && computed.is_empty() {
            return Ok(());
        }
        let steps = self.printer.steps(&[&filters[..], &computed].concat());
        let text = format!("{}, {}", node.label.text, steps.join(", "));
        let read = ops.iter().filter_map(Op::expr).flat_map(ids_in);
        let used: HashSet<Id> = read.chain(columns.iter().map(|(_, id)| id.clone())).collect();
        let scan = scan.with_steps(filters, computed, |id| used.contains(id));
        node.op = PhysicalOp::Scan(Arc::new(scan), reader.clone());
        (node.exec, node.label) = (node.op.build(&[], self.task)?, Label::new(text));
        node.label.attach(&node.exec);
        Ok(())
    }
}
