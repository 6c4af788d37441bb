//! Which scans a join's key comes from, so that the other side's keys can filter them.
//!
//! A filter goes only through operators that treat each row, or each group of one key, by itself.
//! So it never passes a limit, a window, a series, a cache, a shared subplan or a Python function.

use datafusion::logical_expr::Expr;
use serde::{Deserialize, Serialize};

use crate::execute::exchange::Distribution;
use crate::execute::physical::{JoinSpec, PhysicalNode, PhysicalOp};
use crate::functions::cast::CAST;
use crate::functions::kernel::types_of;
use crate::functions::program::Id;
use crate::logical::{JoinKind, Layout, Op};
use crate::optimize::{JoinKey, NullMatch};
use crate::plan::DataType;
use crate::stack::with_room;

/// A filter goes through this many joins at most, which keeps planning linear.
const MOST_JOINS: usize = 32;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FilterTargets {
    /// Columns of scans.
    pub columns: Vec<Id>,
    /// Whether the filter passes an aggregate. It must then be applied to every row: a group of
    /// only some of its rows could make a later step fail, as in a division by its sum.
    pub is_required: bool,
}

impl FilterTargets {
    /// For a key of the join over these two nodes, on its left and on its right.
    pub fn of(
        key: &JoinKey,
        nodes: &[PhysicalNode],
        sides: [usize; 2],
        is_remote: bool,
    ) -> [Self; 2] {
        [(sides[0], &key.left), (sides[1], &key.right)].map(|(node, column)| {
            let mut search = Search { nodes, is_remote, joins: 0, found: Self::default() };
            if key.nulls == NullMatch::Nothing {
                search.visit(node, column, false);
            }
            // A scan knows its filters by its columns' ids, which a subplan used twice may repeat.
            let is_scan = |node: &&PhysicalNode| matches!(node.op, PhysicalOp::Scan(..));
            let is_repeated =
                |id: &Id| nodes.iter().filter(is_scan).filter(|it| gives(it, id)).count() > 1;
            if search.found.columns.iter().any(is_repeated) {
                Self::default()
            } else {
                search.found
            }
        })
    }
}

struct Search<'a> {
    nodes: &'a [PhysicalNode],
    is_remote: bool,
    joins: usize,
    found: FilterTargets,
}

fn gives(node: &PhysicalNode, column: &str) -> bool {
    node.exec.schema().fields().iter().any(|field| field.name() == column)
}

impl Search<'_> {
    /// Whether it found a scan.
    fn visit(&mut self, node: usize, column: &str, is_grouped: bool) -> bool {
        let nodes = self.nodes;
        let node = &nodes[node];
        if !gives(node, column) {
            return false;
        }
        with_room(|| match &node.op {
            PhysicalOp::Scan(..) => {
                self.found.columns.push(column.into());
                self.found.is_required |= is_grouped;
                true
            }
            PhysicalOp::Compute { ops, columns } => source_of(column, ops, columns)
                .is_some_and(|source| self.visit(node.inputs[0], source, is_grouped)),
            PhysicalOp::PartialAggregate { keys, calls: _ }
            | PhysicalOp::FinalAggregate { keys, calls: _ } => {
                keys.iter().any(|key| **key == *column) && self.visit(node.inputs[0], column, true)
            }
            PhysicalOp::Join(join) | PhysicalOp::PartitionJoin(join) => {
                self.visit_join(join, &node.inputs, column, is_grouped)
            }
            PhysicalOp::Union => {
                let before = self.found.columns.len();
                let inputs = node.inputs.iter();
                let reached =
                    inputs.filter(|input| self.visit(**input, column, is_grouped)).count();
                if is_grouped && reached < node.inputs.len() {
                    self.found.columns.truncate(before);
                }
                self.found.columns.len() > before
            }
            // These deal rows out by their places, or hand them to other processes.
            PhysicalOp::Exchange(Distribution::Assigned { target: None, .. }) => false,
            PhysicalOp::Exchange(_) if self.is_remote => false,
            PhysicalOp::Exchange(_)
            | PhysicalOp::PerPartition(
                Op::Coalesce(_) | Op::Generate(_) | Op::Sort { layout: Layout::Unchanged, .. },
            ) => self.visit(node.inputs[0], column, is_grouped),
            _ => false,
        })
    }

    /// A side's rows may be dropped if that makes none of the other side's rows unmatched.
    fn visit_join(
        &mut self,
        join: &JoinSpec,
        inputs: &[usize],
        column: &str,
        is_grouped: bool,
    ) -> bool {
        self.joins += 1;
        let sides = match join.kind {
            _ if self.joins > MOST_JOINS => 0,
            JoinKind::Full => 0,
            JoinKind::Inner | JoinKind::Semi => 2,
            _ => 1,
        };
        let mut is_found = false;
        for (side, input) in inputs.iter().enumerate().take(sides) {
            is_found |= self.visit(*input, column, is_grouped);
            // What holds for a key of the other side holds for this side's too.
            for key in join.keys.iter().filter(|key| sides == 2 && key.nulls == NullMatch::Nothing)
            {
                let (own, other) =
                    if side == 0 { (&key.left, &key.right) } else { (&key.right, &key.left) };
                if is_copy(&self.nodes[inputs[1 - side]], other, column) {
                    is_found |= self.visit(*input, own, is_grouped);
                }
            }
        }
        is_found
    }
}

/// Whether a node gives the same values under both ids.
fn is_copy(node: &PhysicalNode, key: &str, column: &str) -> bool {
    let PhysicalOp::Compute { ops, columns } = &node.op else { return key == column };
    source_of(key, ops, columns)
        .is_some_and(|source| Some(source) == source_of(column, ops, columns))
}

/// The input of a computation that one of its columns has the values of.
fn source_of<'a>(column: &str, ops: &'a [Op], columns: &'a [(Id, Id)]) -> Option<&'a str> {
    let mut source: &str = &columns.iter().find(|(id, _)| **id == *column)?.1;
    for op in ops.iter().rev() {
        if let Op::Extend(id, value) = op
            && **id == *source
        {
            source = copied_column(value)?;
        }
    }
    Some(source)
}

/// The column that an expression is, perhaps as a wider integer.
fn copied_column(value: &Expr) -> Option<&str> {
    match value {
        Expr::Column(column) => Some(&column.name),
        Expr::ScalarFunction(call) if call.name() == CAST => {
            let ([from], to) = types_of(call)? else { return None };
            let widens =
                [from, to].into_iter().all(DataType::is_integral) && from.bits() <= to.bits();
            copied_column(call.args.first().filter(|_| widens)?)
        }
        _ => None,
    }
}
