//! Joins that feed one another, taken apart and put together again.
//!
//! A region reaches through both sides of an inner join, and through the left side of a left, semi,
//! anti, single or mark join. It ends at a full join.

use std::sync::Arc;

use datafusion::logical_expr::Expr;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use foldhash::{HashMap, HashSet};

use super::InputSet;
use super::graph::Graph;
use super::tree::Tree;
use crate::error::Result;
use crate::functions::program::{Id, ids_in, substitute};
use crate::functions::python::has_python_call;
use crate::logical::{Join, JoinKind, Node, Op};
use crate::optimize::expressions::size_of;
use crate::stack::with_room;

/// A column that is computed between the joins is copied into the conditions that use it, up to
/// this many nodes.
const MAX_INLINED_NODES: usize = 30;

pub struct Input<'a> {
    pub node: &'a Arc<Node>,
    /// Those that are used. Of the first input, only those that the region itself uses.
    pub columns: Vec<Id>,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// A filter, or a part of an inner join's condition.
    Filter,
    TentativeFilter,
    /// The whole condition of a join that is not inner.
    Attachment(&'a Join),
}

pub struct Condition<'a> {
    /// In terms of the inputs' columns.
    pub expr: Option<Expr>,
    pub source: Source<'a>,
    /// The inputs that were joined where it was written, and those of them on the left.
    pub scope: InputSet,
    pub left: InputSet,
}

/// The region as it was written.
pub enum Written<'a> {
    Input(usize),
    Op(&'a Op, Box<Self>),
    Join(&'a Join, Box<[Self; 2]>),
}

pub struct Region<'a> {
    pub inputs: Vec<Input<'a>>,
    /// In the order in which they were applied.
    pub conditions: Vec<Condition<'a>>,
    /// The nodes that computed a column between the joins.
    pub computed: Vec<&'a Node>,
    pub written: Written<'a>,
}

/// Goes down a region for its parts, which it notes on the way back.
#[derive(Default)]
struct Collector<'a> {
    inputs: Vec<Input<'a>>,
    conditions: Vec<Condition<'a>>,
    computed: Vec<&'a Node>,
    /// The columns that a condition uses, and whether it does so through a computed one.
    tested: HashMap<Id, bool>,
    /// The computed columns among them.
    definitions: HashMap<Id, Expr>,
    joins: u32,
}

fn is_movable(node: &Node) -> bool {
    matches!(node, Node::Join(join) if join.kind != JoinKind::Full)
}

/// Whether only such steps lie between a node and a join.
fn leads_to_join(mut node: &Node, passes: impl Fn(&Op) -> bool) -> bool {
    while let Node::Unary(op, input) = node
        && passes(op)
    {
        node = input;
    }
    is_movable(node)
}

impl<'a> Collector<'a> {
    fn add_input(&mut self, node: &'a Arc<Node>, columns: Vec<Id>) -> (Written<'a>, InputSet) {
        self.inputs.push(Input { node, columns });
        (Written::Input(self.inputs.len() - 1), 1 << (self.inputs.len() - 1))
    }

    fn test(&mut self, condition: &Expr, is_indirect: bool, columns: &mut HashSet<Id>) {
        for id in ids_in(condition) {
            *self.tested.entry(id.clone()).or_default() |= is_indirect;
            columns.insert(id);
        }
    }

    fn inlined(&self, expr: &Expr) -> Result<Expr> {
        match self.definitions.is_empty() {
            true => Ok(expr.clone()),
            false => substitute(expr.clone(), |id| self.definitions.get(id).cloned()),
        }
    }

    /// A copy of a copy could grow without bound.
    fn can_move(&self, id: &Id, value: &Expr) -> bool {
        let can_inline = |is_indirect: &bool| match size_of(value) {
            1 => true,
            size => !is_indirect && size <= MAX_INLINED_NODES,
        };
        !has_python_call(value) && self.tested.get(id).is_none_or(can_inline)
    }

    /// `columns` are those that are used above the node.
    fn side(
        &mut self,
        node: &'a Arc<Node>,
        columns: HashSet<Id>,
    ) -> Result<(Written<'a>, InputSet)> {
        match leads_to_join(node, |op| op.expr().is_some()) {
            true => self.take_apart(node, columns),
            false => Ok(self.add_input(node, sorted(columns))),
        }
    }

    /// For a node that leads to a join.
    fn take_apart(
        &mut self,
        node: &'a Arc<Node>,
        mut columns: HashSet<Id>,
    ) -> Result<(Written<'a>, InputSet)> {
        with_room(|| match &**node {
            Node::Join(join) if self.joins + 1 < InputSet::BITS => self.join(join, columns),
            Node::Unary(op @ Op::Extend(id, value), input) if self.can_move(id, value) => {
                let tested = self.tested.get(id).copied();
                columns.remove(id);
                match tested {
                    Some(is_indirect) => {
                        self.test(value, is_indirect || size_of(value) > 1, &mut columns)
                    }
                    None => columns.extend(ids_in(value)),
                }
                let (input, scope) = self.take_apart(input, columns)?;
                if tested.is_some() {
                    self.definitions.insert(id.clone(), self.inlined(value)?);
                }
                self.computed.push(node);
                Ok((Written::Op(op, input.into()), scope))
            }
            Node::Unary(op @ (Op::Filter(expr) | Op::TentativeFilter(expr)), input)
                if !has_python_call(expr) =>
            {
                self.test(expr, false, &mut columns);
                let (input, scope) = self.take_apart(input, columns)?;
                let source = match op {
                    Op::Filter(_) => Source::Filter,
                    _ => Source::TentativeFilter,
                };
                let expr = Some(self.inlined(expr)?);
                self.conditions.push(Condition { expr, source, scope, left: scope });
                Ok((Written::Op(op, input.into()), scope))
            }
            _ => Ok(self.add_input(node, sorted(columns))),
        })
    }

    fn join(
        &mut self,
        join: &'a Join,
        mut columns: HashSet<Id>,
    ) -> Result<(Written<'a>, InputSet)> {
        self.joins += 1;
        join.condition.iter().for_each(|condition| self.test(condition, false, &mut columns));
        let right_columns: HashSet<_> =
            join.right_columns().chain(join.kind.mark()).cloned().collect();
        columns.retain(|id| !right_columns.contains(id));
        let (left_side, left) = self.side(&join.left, columns)?;
        let (right_side, right) = match join.kind {
            JoinKind::Inner => self.side(&join.right, right_columns)?,
            _ => self.add_input(&join.right, sorted(right_columns)),
        };
        let (scope, expr) = (left | right, join.condition.as_ref().map(|it| self.inlined(it)));
        let expr = expr.transpose()?;
        if join.kind == JoinKind::Inner {
            let parts = expr.iter().flat_map(split_conjunction).map(|part| Some(part.clone()));
            let source = Source::Filter;
            self.conditions.extend(parts.map(|expr| Condition { expr, source, scope, left }));
        } else {
            self.conditions.push(Condition { expr, source: Source::Attachment(join), scope, left });
        }
        Ok((Written::Join(join, Box::new([left_side, right_side])), scope))
    }
}

fn sorted(columns: HashSet<Id>) -> Vec<Id> {
    let mut columns = Vec::from_iter(columns);
    columns.sort();
    columns
}

impl<'a> Region<'a> {
    /// The region that starts at a node: a join, or the filters above one.
    pub fn at(root: &'a Arc<Node>) -> Result<Option<Self>> {
        let is_filter = |op: &Op| matches!(op, Op::Filter(_) | Op::TentativeFilter(_));
        let calls_python =
            || matches!(&**root, Node::Unary(op, _) if op.expr().is_some_and(has_python_call));
        if !leads_to_join(root, is_filter) || calls_python() {
            return Ok(None);
        }
        let mut collector = Collector::default();
        let (written, _) = collector.take_apart(root, HashSet::default())?;
        let Collector { inputs, conditions, computed, .. } = collector;
        Ok(Some(Self { inputs, conditions, computed, written }))
    }

    /// The region in another order. `inputs` take the place of its own.
    pub fn rebuilt(&self, tree: &Tree, graph: &Graph, inputs: &[Arc<Node>]) -> Arc<Node> {
        let mut columns: Vec<_> = self.inputs.iter().map(|input| input.columns.clone()).collect();
        // The first input has whatever the others and the computed columns are not.
        let computed = self.computed.iter().filter_map(|node| match node {
            Node::Unary(op @ Op::Extend(id, _), _) => Some((id, op)),
            _ => None,
        });
        let others = self.inputs[1..].iter().flat_map(|input| &input.columns);
        let others: HashSet<_> = others.chain(computed.clone().map(|(id, _)| id)).collect();
        columns[0] = inputs[0].columns().into_iter().filter(|id| !others.contains(id)).collect();
        let (joined, _) = assemble(tree, graph, inputs, &mut columns);
        computed.fold(joined, |node, (_, op)| node.then(op.clone()))
    }
}

/// A tree as a plan, and its columns.
fn assemble(
    tree: &Tree,
    graph: &Graph,
    inputs: &[Arc<Node>],
    columns: &mut [Vec<Id>],
) -> (Arc<Node>, Vec<Id>) {
    let Some([left, right]) = &tree.sides else {
        let number = tree.inputs.trailing_zeros() as usize;
        let filtered = graph.filters_of(tree.inputs).fold(inputs[number].clone(), Node::then);
        return (filtered, std::mem::take(&mut columns[number]));
    };
    let (left_side, mut all_columns) = assemble(left, graph, inputs, columns);
    let (right_side, mut right_columns) = assemble(right, graph, inputs, columns);
    let (parts, filters) = graph.conditions_between(left.inputs, right.inputs);
    let (kind, condition) = match graph.attachment(right.inputs) {
        Some(attachment) => (attachment.kind.clone(), attachment.condition.cloned()),
        None => (JoinKind::Inner, conjunction(parts)),
    };
    right_columns.retain(|id| Some(id) != kind.mark());
    all_columns
        .extend(right_columns.iter().filter(|_| !kind.only_tests()).chain(kind.mark()).cloned());
    let join = Arc::new(Node::Join(Join {
        renamed: right_columns.into_iter().map(|id| (id.clone(), id)).collect(),
        condition,
        estimated_rows: tree.estimated_rows(),
        ..Join::new(kind, left_side, right_side)
    }));
    (filters.into_iter().fold(join, Node::then), all_columns)
}

impl Written<'_> {
    /// `tree` is this order with its sizes.
    #[recursive::recursive]
    pub fn with_inputs(&self, tree: &Tree, inputs: &[Arc<Node>]) -> Arc<Node> {
        match self {
            Self::Input(number) => inputs[*number].clone(),
            Self::Op(op, input) => input.with_inputs(tree, inputs).then((*op).clone()),
            Self::Join(join, sides) => {
                let [left, right] = [0, 1].map(|at| {
                    sides[at].with_inputs(tree.sides.as_ref().map_or(tree, |it| &it[at]), inputs)
                });
                let estimated_rows = tree.estimated_rows();
                Arc::new(Node::Join(Join { left, right, estimated_rows, ..(*join).clone() }))
            }
        }
    }
}
