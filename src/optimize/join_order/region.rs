//! Inner joins that feed one another, taken apart and put together again.

use std::sync::Arc;

use datafusion::logical_expr::Expr;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use foldhash::HashSet;

use super::graph::{Graph, InputSet};
use super::search::Tree;
use crate::functions::program::{Id, ids_in};
use crate::functions::python::has_python_call;
use crate::logical::{Join, JoinKind, Node, Op};
use crate::stack::with_room;

pub struct Input<'a> {
    pub node: &'a Arc<Node>,
    /// Those that are used. Of the first input, only those that the region itself uses.
    pub columns: Vec<Id>,
}

pub struct Condition<'a> {
    pub expr: &'a Expr,
    pub is_tentative: bool,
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
    /// Columns that were computed between the joins, and that no condition uses.
    computed: Vec<&'a Op>,
    pub written: Written<'a>,
    tested: HashSet<Id>,
    joins: u32,
}

/// Whether only filters and computed columns lie between a node and an inner join.
fn leads_to_join(mut node: &Node) -> bool {
    while let Node::Unary(op, input) = node
        && op.expr().is_some()
    {
        node = input;
    }
    matches!(node, Node::Join(join) if join.kind == JoinKind::Inner)
}

impl<'a> Region<'a> {
    pub fn new(root: &'a Arc<Node>) -> Self {
        let (inputs, conditions, computed, tested) = Default::default();
        let mut region =
            Self { inputs, conditions, computed, tested, written: Written::Input(0), joins: 0 };
        region.written = region.take_apart(root, Vec::new()).0;
        region
    }

    fn add_input(&mut self, node: &'a Arc<Node>, columns: Vec<Id>) -> (Written<'a>, InputSet) {
        self.inputs.push(Input { node, columns });
        (Written::Input(self.inputs.len() - 1), 1 << (self.inputs.len() - 1))
    }

    fn test(&mut self, condition: &Expr, columns: &mut Vec<Id>) {
        columns.extend(ids_in(condition));
        self.tested.extend(ids_in(condition));
    }

    /// For a node that leads to a join. `columns` are those that are used above it.
    fn take_apart(&mut self, node: &'a Arc<Node>, mut columns: Vec<Id>) -> (Written<'a>, InputSet) {
        with_room(|| match &**node {
            Node::Join(join) if self.joins + 1 < InputSet::BITS => {
                self.joins += 1;
                join.condition.iter().for_each(|condition| self.test(condition, &mut columns));
                let right_columns: HashSet<_> = join.right_columns().collect();
                columns.retain(|id| !right_columns.contains(id));
                let mut side = |node: &'a Arc<Node>, columns| match leads_to_join(node) {
                    true => self.take_apart(node, columns),
                    false => self.add_input(node, columns),
                };
                let (left, on_left) = side(&join.left, columns);
                let (right, on_right) = side(&join.right, join.right_columns().cloned().collect());
                let scope = on_left | on_right;
                let condition =
                    |expr| Condition { expr, is_tentative: false, scope, left: on_left };
                self.conditions
                    .extend(join.condition.iter().flat_map(split_conjunction).map(condition));
                (Written::Join(join, Box::new([left, right])), scope)
            }
            Node::Unary(op @ Op::Extend(id, value), input)
                if !self.tested.contains(id) && !has_python_call(value) =>
            {
                columns.retain(|other| other != id);
                columns.extend(ids_in(value));
                let (input, scope) = self.take_apart(input, columns);
                self.computed.push(op);
                (Written::Op(op, input.into()), scope)
            }
            Node::Unary(op @ (Op::Filter(expr) | Op::TentativeFilter(expr)), input)
                if !has_python_call(expr) =>
            {
                self.test(expr, &mut columns);
                let (input, scope) = self.take_apart(input, columns);
                let is_tentative = matches!(op, Op::TentativeFilter(_));
                self.conditions.push(Condition { expr, is_tentative, scope, left: scope });
                (Written::Op(op, input.into()), scope)
            }
            _ => self.add_input(node, columns),
        })
    }

    /// The region in another order. `inputs` take the place of its own.
    pub fn rebuilt(&self, tree: &Tree, graph: &Graph, inputs: &[Arc<Node>]) -> Arc<Node> {
        let mut columns: Vec<_> = self.inputs.iter().map(|input| input.columns.clone()).collect();
        // The first input has whatever the others do not.
        let others: HashSet<_> = self.inputs[1..].iter().flat_map(|input| &input.columns).collect();
        columns[0] = inputs[0].columns().into_iter().filter(|id| !others.contains(id)).collect();
        let (joined, _) = assemble(tree, graph, inputs, &mut columns);
        self.computed.iter().fold(joined, |node, op| node.then((*op).clone()))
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
        let filters = graph.filters_of(tree.inputs).map(|expr| Op::Filter(expr.clone()));
        return (
            filters.fold(inputs[number].clone(), Node::then),
            std::mem::take(&mut columns[number]),
        );
    };
    let (probe, mut all_columns) = assemble(left, graph, inputs, columns);
    let (build, right_columns) = assemble(right, graph, inputs, columns);
    all_columns.extend(right_columns.iter().cloned());
    let (condition, tentative) = graph.conditions_between(left.inputs, right.inputs);
    let join =
        Join::with_own_ids(JoinKind::Inner, probe, build, right_columns, conjunction(condition));
    (tentative.into_iter().map(Op::TentativeFilter).fold(join, Node::then), all_columns)
}

impl Written<'_> {
    #[recursive::recursive]
    pub fn with_inputs(&self, inputs: &[Arc<Node>]) -> Arc<Node> {
        match self {
            Self::Input(number) => inputs[*number].clone(),
            Self::Op(op, input) => input.with_inputs(inputs).then((*op).clone()),
            Self::Join(join, sides) => {
                let [left, right] = sides.each_ref().map(|side| side.with_inputs(inputs));
                Arc::new(Node::Join(Join { left, right, ..(*join).clone() }))
            }
        }
    }
}
