//! LIMIT and OFFSET in a correlated subquery, which count the rows of each key apart.

use std::sync::Arc;

use datafusion::logical_expr::lit;

use crate::functions::program::{Id, fresh_id, reference};
use crate::functions::windows::{Positional, Ranking};
use crate::logical::{Edge, Node, Op, SortKey, WindowCall, WindowFunction};
use crate::plan::DataType;

pub struct Limit<'a> {
    skip: usize,
    take: usize,
    order: Vec<SortKey>,
    /// The rows, which need not be sorted.
    pub input: &'a Arc<Node>,
}

/// The keys by which a plan's rows are sorted, if they are.
fn order_of(mut node: &Node) -> Vec<SortKey> {
    loop {
        node = match node {
            Node::Unary(Op::Sort { keys, .. }, _) => return keys.clone(),
            Node::Unary(Op::Aggregate { .. } | Op::Window { .. } | Op::MapPython(_), _) => break,
            Node::Unary(_, input) => input,
            Node::Join(join) if join.kind.repeats_no_row() => &join.left,
            _ => break,
        };
    }
    Vec::new()
}

impl<'a> Limit<'a> {
    pub fn new(mut skip: usize, mut take: usize, mut input: &'a Arc<Node>) -> Self {
        while let Node::Unary(Op::Slice { skip: earlier, take: most }, below) = &**input {
            take = take.min(most.saturating_sub(skip));
            (skip, input) = (skip.saturating_add(*earlier), below);
        }
        let order = order_of(input);
        if let Node::Unary(Op::Sort { .. }, unsorted) = &**input {
            input = unsorted;
        }
        Self { skip, take, order, input }
    }

    pub fn reads(&self) -> Vec<Id> {
        self.order.iter().map(|(id, _)| id.clone()).collect()
    }

    /// `plan` stands for the input.
    pub fn for_each(self, keys: Vec<Id>, plan: Arc<Node>) -> Arc<Node> {
        let id = fresh_id();
        let count = |rows: usize| lit(i32::try_from(rows).unwrap_or(i32::MAX));
        let mut is_taken = reference(&id).lt_eq(count(self.skip.saturating_add(self.take)));
        if self.skip > 0 {
            is_taken = is_taken.and(reference(&id).gt(count(self.skip)));
        }
        let number = WindowCall {
            id,
            function: WindowFunction::Positional(Positional::Ranking(Ranking::RowNumber)),
            args: Vec::new(),
            frame: [Edge::Partition, Edge::Rows(0)],
            output: DataType::Integer,
        };
        plan.then(Op::Window { partition: keys, order: self.order, calls: vec![number] })
            .then(Op::Filter(is_taken))
    }
}
