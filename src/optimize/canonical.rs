//! Tells which subplans are equal, whatever ids their columns have.
//!
//! Each distinct subplan gets a number, its [`Form`]. A column's canonical name is the form of the
//! node that makes it, and its place among that node's new columns.

use std::sync::Arc;

use arrow::datatypes::DataType as Arrow;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::logical_expr::{Expr, Volatility};
use foldhash::HashMap;

use crate::error::Result;
use crate::functions::program::{Id, reference};
use crate::io::Identity;
use crate::logical::{Edge, Join, JoinKind, Node, Op, Tag, address};
use crate::plan::Field;
use crate::portable::to_bytes;
use crate::stack::with_room;

/// A subplan's form is greater than those of its inputs.
pub type Form = usize;

/// When two scans are equal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sameness {
    /// They were asked for in the same words. That is enough for a cache, as in Spark.
    Request,
    /// They also read the same files.
    Rows,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Kind {
    /// Equal only to what lies at the same address.
    Unique(usize),
    Requested(Arc<str>),
    Extend,
    Filter,
    Selection,
    Join(JoinKind),
    Union,
    /// Any other operator, encoded without its columns.
    Operator(Vec<u8>),
}

impl Kind {
    pub fn of_leaf(leaf: &Arc<Node>, sameness: Sameness) -> Self {
        let Node::Scan { source, .. } = &**leaf else { return Self::Unique(address(leaf)) };
        match source.identity() {
            Identity::Current(request) => Self::Requested(request),
            Identity::Listed(request) if sameness == Sameness::Request => Self::Requested(request),
            _ => Self::Unique(Arc::as_ptr(source).addr()),
        }
    }
}

/// What a node does to its inputs, in canonical names.
#[derive(Default, PartialEq, Eq, Hash)]
struct Operands {
    inputs: Vec<Form>,
    columns: Vec<Vec<Id>>,
    expr: Option<Expr>,
    /// Equal constants may differ in type, as timestamps with and without a zone do.
    constant_types: Vec<Arrow>,
    fields: Option<Arc<[Field]>>,
}

/// The first node that had some form.
pub struct Example {
    pub node: Arc<Node>,
    pub inputs: Vec<Form>,
    /// Whether it names a column of an enclosing query.
    pub is_correlated: bool,
}

pub struct Forms {
    sameness: Sameness,
    known: HashMap<(Kind, Operands), Form>,
    names: HashMap<Id, Id>,
    /// By address.
    nodes: HashMap<usize, (Arc<Node>, Form)>,
    /// By form.
    pub examples: Vec<Example>,
}

impl Forms {
    pub fn new(sameness: Sameness) -> Self {
        let (known, names, nodes, examples) = Default::default();
        Self { sameness, known, names, nodes, examples }
    }

    /// Gives a form to a plan and to each of its subplans.
    pub fn add(&mut self, node: &Arc<Node>) -> Result<Form> {
        if let Some((_, form)) = self.nodes.get(&address(node)) {
            return Ok(*form);
        }
        let inputs: Vec<_> =
            with_room(|| node.inputs().into_iter().map(|it| self.add(it)).collect::<Result<_>>())?;
        let mut description = Description {
            names: &self.names,
            operands: Operands { inputs: inputs.clone(), ..Operands::default() },
            new_columns: Vec::new(),
            is_correlated: inputs.iter().any(|input| self.examples[*input].is_correlated),
        };
        let kind = match &**node {
            Node::Unary(op, _) => description.operator(op)?.unwrap_or(Kind::Unique(address(node))),
            Node::Join(join) => description.join(join, self.examples[inputs[0]].is_correlated)?,
            Node::Union { ids, inputs } => {
                inputs.iter().for_each(|(_, own)| description.uses(own));
                description.new_columns.clone_from(ids);
                Kind::Union
            }
            leaf => {
                if let Node::Scan { fields, .. } = leaf {
                    description.operands.fields = Some(fields.clone());
                }
                description.new_columns = leaf.columns();
                Kind::of_leaf(node, self.sameness)
            }
        };
        let Description { operands, new_columns, is_correlated, .. } = description;
        let form = *self.known.entry((kind, operands)).or_insert(self.examples.len());
        if form == self.examples.len() {
            self.examples.push(Example { node: node.clone(), inputs, is_correlated });
        }
        for (place, id) in new_columns.into_iter().enumerate() {
            self.names.entry(id).or_insert_with(|| format!("{form}.{place}").into());
        }
        self.nodes.insert(address(node), (node.clone(), form));
        Ok(form)
    }

    /// Every node so far.
    pub fn nodes(&self) -> impl Iterator<Item = &(Arc<Node>, Form)> {
        self.nodes.values()
    }

    pub fn name(&self, id: &Id) -> Option<&Id> {
        self.names.get(id)
    }

    /// For each of a node's columns that is among `others`, the id that it has there. Those are the
    /// columns of an equal node.
    pub fn counterparts(&self, node: &Node, others: &[Id]) -> HashMap<Id, Id> {
        let by_name: HashMap<_, _> =
            others.iter().filter_map(|other| Some((self.name(other)?, other))).collect();
        let counterpart = |id: Id| {
            let other = Id::clone(by_name.get(self.name(&id)?)?);
            Some((id, other))
        };
        node.columns().into_iter().filter_map(counterpart).collect()
    }
}

/// Takes one node apart.
struct Description<'a> {
    names: &'a HashMap<Id, Id>,
    operands: Operands,
    new_columns: Vec<Id>,
    is_correlated: bool,
}

impl Description<'_> {
    /// A subquery's parameters are the only columns that no node makes.
    fn name(&mut self, id: &str) -> Id {
        let name = self.names.get(id).cloned();
        self.is_correlated |= name.is_none();
        name.unwrap_or_else(|| id.into())
    }

    fn uses<'i>(&mut self, ids: impl IntoIterator<Item = &'i Id>) {
        let names = ids.into_iter().map(|id| self.name(id)).collect();
        self.operands.columns.push(names);
    }

    /// `right` has a join's right columns. They get their names only once the join has its form, so
    /// its condition goes by their places.
    fn computes(&mut self, expr: &Expr, right: &[Id]) -> Result<()> {
        let rename = |part: Expr| {
            Ok(match &part {
                Expr::Column(column) => {
                    Transformed::yes(match right.iter().position(|id| **id == *column.name) {
                        Some(place) => reference(&format!("right.{place}")),
                        None => reference(&self.name(&column.name)),
                    })
                }
                // The present time, of which no two calls are equal by themselves.
                Expr::ScalarFunction(call)
                    if call.func.signature().volatility == Volatility::Stable
                        && call.args.is_empty() =>
                {
                    Transformed::yes(reference(call.name()))
                }
                _ => {
                    let data_type = part.as_literal().map(|constant| constant.data_type());
                    self.operands.constant_types.extend(data_type);
                    Transformed::no(part)
                }
            })
        };
        let renamed = expr.clone().transform_up(rename).data()?;
        self.operands.expr = Some(renamed);
        Ok(())
    }

    /// `None` for one that equals no other.
    fn operator(&mut self, op: &Op) -> Result<Option<Kind>> {
        let kind = match op {
            Op::Extend(id, value) => {
                self.new_columns.push(id.clone());
                self.computes(value, &[]).map(|()| Kind::Extend)?
            }
            Op::Filter(condition) => self.computes(condition, &[]).map(|()| Kind::Filter)?,
            Op::Tag(Tag::Selection(ids)) => {
                self.uses(ids);
                Kind::Selection
            }
            _ => {
                let mut bare = op.clone();
                let Some((used, new)) = columns_in(&mut bare) else {
                    self.new_columns = match op {
                        Op::MapPython(map) => {
                            map.outputs.iter().map(|field| Id::from(&*field.name)).collect()
                        }
                        _ => op.added_columns(),
                    };
                    return Ok(None);
                };
                self.uses(&Vec::from_iter(used.into_iter().map(std::mem::take)));
                self.new_columns = new.into_iter().map(std::mem::take).collect();
                Kind::Operator(to_bytes(&bare)?)
            }
        };
        Ok(Some(kind))
    }

    fn join(&mut self, join: &Join, is_left_correlated: bool) -> Result<Kind> {
        if !join.parameters.is_empty() {
            self.is_correlated = is_left_correlated;
        }
        self.uses(&join.parameters);
        let mut right: Vec<_> =
            join.renamed.iter().map(|(id, own)| (self.name(own), id.clone())).collect();
        right.sort();
        let (names, ids): (Vec<_>, Vec<_>) = right.into_iter().unzip();
        if let Some(condition) = &join.condition {
            self.computes(condition, &ids)?;
        }
        self.operands.columns.push(names);
        self.new_columns = ids.into_iter().chain(join.kind.mark().cloned()).collect();
        Ok(Kind::Join(match &join.kind {
            JoinKind::Mark(_) => JoinKind::Mark(Id::default()),
            kind => kind.clone(),
        }))
    }
}

/// The columns that an operator without expressions uses, and those that it makes.
fn columns_in(op: &mut Op) -> Option<(Vec<&mut Id>, Vec<&mut Id>)> {
    let (mut used, mut new) = (Vec::new(), Vec::new());
    match op {
        Op::Slice { .. } | Op::Tail(_) | Op::Coalesce(_) | Op::Tag(Tag::Cte) => {}
        Op::Series { id, sizes, .. } => {
            used.extend(sizes);
            new.push(id);
        }
        Op::Repartition { target, .. } => used.extend(target),
        Op::Sort { keys, .. } => used.extend(keys.iter_mut().map(|(id, _)| id)),
        Op::Aggregate { keys, calls } => {
            used.extend(keys);
            for call in calls {
                used.push(&mut call.input);
                new.push(&mut call.id);
            }
        }
        Op::Window { partition, order, calls } => {
            used.extend(partition.iter_mut().chain(order.iter_mut().map(|(id, _)| id)));
            for call in calls {
                used.extend(&mut call.args);
                used.extend(call.frame.iter_mut().filter_map(Edge::column_mut));
                new.push(&mut call.id);
            }
        }
        Op::Generate(generate) => {
            used.push(&mut generate.items);
            new.extend([&mut generate.position, &mut generate.item]);
        }
        _ => return None,
    }
    Some((used, new))
}
