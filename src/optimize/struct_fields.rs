//! Finds which fields of each struct a plan uses, so that a source need not decode the others.
//!
//! No type changes: a source may only give null for a field that nothing reads. A use that is not
//! known to take a value apart counts as a use of all of it.

use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr::ScalarFunction;
use foldhash::{HashMap, HashSet};

use crate::functions::collections::STRUCT_FIELD;
use crate::functions::kernel::types_of;
use crate::functions::program::Id;
use crate::io::UsedFields;
use crate::logical::{Node, Op, address};
use crate::plan::DataType;
use crate::stack::with_room;

/// What is used of each column. One that is not listed is used whole.
#[derive(Default)]
pub struct FieldUses(HashMap<Id, UsedFields>);

impl FieldUses {
    /// For a plan whose result is these columns.
    pub fn find(plan: &Node, columns: &[Id]) -> Self {
        let mut uses = Self::default();
        uses.add_whole(columns);
        uses.node(plan, &mut HashSet::default());
        uses
    }

    pub fn of(&self, column: &str) -> UsedFields {
        self.0.get(column).cloned().unwrap_or(UsedFields::All)
    }

    fn add(&mut self, column: &str, used: UsedFields) {
        match self.0.get_mut(column) {
            Some(known) => known.include(used),
            None => drop(self.0.insert(column.into(), used)),
        }
    }

    fn add_whole<'a>(&mut self, columns: impl IntoIterator<Item = &'a Id>) {
        columns.into_iter().for_each(|column| self.add(column, UsedFields::All));
    }

    /// For a column that goes on under another id.
    fn add_alias(&mut self, alias: &str, column: &str) {
        self.add(column, self.of(alias));
    }

    /// A node comes before its inputs, so every use of a column is known where it is made.
    fn node(&mut self, node: &Node, seen_shared: &mut HashSet<usize>) {
        match node {
            Node::Scan { .. } | Node::Local { .. } | Node::Cached(_) => {}
            Node::Unary(op, input) => self.operator(op, input),
            Node::Join(join) => {
                join.condition.iter().for_each(|it| self.expr(it, UsedFields::All));
                let renamed = join.renamed.iter().filter(|(id, own)| id != own);
                renamed.for_each(|(id, own)| self.add_alias(id, own));
            }
            Node::Union { ids, inputs } => {
                for (_, own_ids) in inputs {
                    ids.iter().zip(own_ids).for_each(|(id, own)| self.add_alias(id, own));
                }
            }
            // Its other readers may use other fields.
            Node::Shared(shared) => {
                let subplan = &shared.subplan.plan;
                if seen_shared.insert(address(subplan)) {
                    self.add_whole(&subplan.columns());
                    with_room(|| self.node(subplan, seen_shared));
                }
            }
        }
        node.inputs().into_iter().for_each(|input| with_room(|| self.node(input, seen_shared)));
    }

    fn operator(&mut self, op: &Op, input: &Node) {
        match op {
            Op::Extend(id, value) => self.expr(value, self.of(id)),
            Op::Filter(test) | Op::TentativeFilter(test) => self.expr(test, UsedFields::All),
            Op::Project(columns) => columns.iter().for_each(|(id, own)| self.add_alias(id, own)),
            Op::Generate(generate) => self.add_alias(&generate.item, &generate.items),
            Op::Slice { .. } | Op::Tail(_) | Op::Coalesce(_) | Op::Series { .. } => {}
            Op::Repartition { target, .. } => self.add_whole(target),
            Op::Sort { keys, .. } => self.add_whole(keys.iter().map(|(id, _)| id)),
            Op::Aggregate { keys, calls } => {
                self.add_whole(keys.iter().chain(calls.iter().map(|call| &call.input)));
            }
            Op::Window { partition, order, calls } => {
                self.add_whole(partition.iter().chain(order.iter().map(|(id, _)| id)));
                self.add_whole(calls.iter().flat_map(|call| call.inputs()));
            }
            Op::Observe(_) => self.add_whole(&op.reads()),
            // Its keys are those of the window above it.
            Op::TopPerKey(_) => {}
            _ => self.add_whole(&input.columns()),
        }
    }

    /// `used` is what is used of the expression's value.
    #[recursive::recursive]
    fn expr(&mut self, expr: &Expr, used: UsedFields) {
        match expr {
            Expr::Column(column) => self.add(&column.name, used),
            Expr::IsNull(value) | Expr::IsNotNull(value) => self.expr(value, UsedFields::nothing()),
            Expr::ScalarFunction(call) if let Some((first, others)) = call.args.split_first() => {
                self.expr(first, use_of_first_argument(call, used).unwrap_or(UsedFields::All));
                others.iter().for_each(|other| self.expr(other, UsedFields::All));
            }
            _ => {
                let _ = expr.apply_children(|child| {
                    self.expr(child, UsedFields::All);
                    Ok(TreeNodeRecursion::Continue)
                });
            }
        }
    }
}

/// `None` unless the function only takes its first argument apart.
fn use_of_first_argument(call: &ScalarFunction, used: UsedFields) -> Option<UsedFields> {
    let is_map = matches!(types_of(call)?.0.first()?, DataType::Map { .. });
    match call.name() {
        STRUCT_FIELD => match call.args.get(1)?.as_literal()? {
            ScalarValue::Int32(Some(position)) => Some(used.inside(*position as usize)),
            _ => None,
        },
        "map_value" | "map_values" | "element_at" | "try_element_at" if is_map => {
            Some(used.inside(UsedFields::MAP_VALUES))
        }
        "array_element" | "get" | "element_at" | "try_element_at" => Some(used),
        "size" | "cardinality" | "array_size" | "map_keys" | "map_contains_key" => {
            Some(UsedFields::nothing())
        }
        _ => None,
    }
}
