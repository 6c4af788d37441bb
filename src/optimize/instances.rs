//! The first step: the resolved plan as one action needs it.
//!
//! Steps whose columns nobody uses are left out, a filled cache takes the place of what it holds,
//! and the present time is fixed. A DataFrame that is used twice becomes two subplans, each with
//! ids of its own. So in the result an id means one column throughout, and the rules can move
//! things without renaming.

use std::sync::Arc;

use datafusion::logical_expr::Expr;
use foldhash::{HashMap, HashSet};

use crate::error::{Error, Result};
use crate::functions::at_start_time;
use crate::functions::program::{Id, copy_of, fresh_id, ids_in, reference, substitute};
use crate::logical::{Cache, Edge, Join, JoinKind, Node, Op, is_parameter};
use crate::stack::with_room;

pub struct Instance {
    pub plan: Arc<Node>,
    /// The ids of the columns that were asked for.
    pub columns: Vec<Id>,
    pub fills_cache: bool,
}

impl Instance {
    pub fn new(plan: &Node, columns: &[Id], start_time: i64) -> Result<Self> {
        let mut builder = Builder { taken: HashSet::default(), start_time, fills_cache: false };
        let (mut wanted, mut columns) = (Wanted::default(), columns.to_vec());
        builder.want_all(&mut columns, &mut wanted);
        let plan = builder.node(plan, wanted)?;
        Ok(Self { plan, columns, fills_cache: builder.fills_cache })
    }
}

/// The columns that are asked of a node, each with the id that it is to have.
type Wanted = HashMap<Id, Id>;

struct Builder {
    /// The ids that some column has kept. The next one with such an id gets a new one.
    taken: HashSet<Id>,
    start_time: i64,
    fills_cache: bool,
}

/// Gives a column that a step adds its id. False if nobody wants it.
fn provide(id: &mut Id, wanted: &mut Wanted) -> bool {
    wanted.remove(id).map(|name| *id = name).is_some()
}

/// For a node whose ids are fixed.
fn with_aliases(node: Arc<Node>, wanted: Wanted) -> Arc<Node> {
    let mut aliases: Vec<_> = wanted.into_iter().filter(|(id, name)| id != name).collect();
    aliases.sort();
    aliases.into_iter().fold(node, |node, (id, name)| node.then(Op::Extend(name, reference(&id))))
}

impl Builder {
    fn want(&mut self, id: &Id, wanted: &mut Wanted) -> Id {
        let name = || if self.taken.insert(id.clone()) { id.clone() } else { copy_of(id) };
        wanted.entry(id.clone()).or_insert_with(name).clone()
    }

    fn want_all<'a>(&mut self, ids: impl IntoIterator<Item = &'a mut Id>, wanted: &mut Wanted) {
        ids.into_iter().for_each(|id| *id = self.want(id, wanted));
    }

    fn expr(&mut self, expr: Expr, wanted: &mut Wanted) -> Result<Expr> {
        let expr = at_start_time(expr, self.start_time)?;
        let columns = ids_in(&expr).into_iter().filter(|id| !is_parameter(id));
        let renamed = columns.filter(|id| self.want(id, wanted) != *id);
        match renamed.count() {
            0 => Ok(expr),
            _ => substitute(expr, |id| wanted.get(id).map(|name| reference(name))),
        }
    }

    fn node(&mut self, node: &Node, wanted: Wanted) -> Result<Arc<Node>> {
        with_room(|| match node {
            Node::Scan { source, fields, ids, .. } => {
                // Another use of the source may want a column that this one does not.
                let unused = fresh_id();
                let ids = ids.iter().map(|id| wanted.get(id).unwrap_or(&unused).clone()).collect();
                Ok(Arc::new(Node::Scan {
                    source: source.clone(),
                    fields: fields.clone(),
                    ids,
                    request: None,
                }))
            }
            Node::Local { schema, partitions } => {
                let local = Node::Local { schema: schema.clone(), partitions: partitions.clone() };
                Ok(with_aliases(Arc::new(local), wanted))
            }
            Node::Unary(Op::Cache(cache, ids), input) => self.cache(cache, ids, input, wanted),
            Node::Unary(op, input) => {
                let (mut op, mut wanted) = (op.clone(), wanted);
                let is_needed = self.rename(&mut op, &mut wanted)?;
                let input = self.node(input, wanted)?;
                Ok(if is_needed { input.then(op) } else { input })
            }
            Node::Join(join) => self.join(join, wanted),
            Node::Union { ids, inputs } => self.union(ids, inputs, wanted),
            Node::Cached(_) | Node::Shared(_) => {
                Err(Error::internal("a plan that is optimized twice"))
            }
        })
    }

    fn cache(
        &mut self,
        cache: &Arc<Cache>,
        ids: &[Id],
        input: &Node,
        wanted: Wanted,
    ) -> Result<Arc<Node>> {
        let held: Wanted = ids.iter().map(|id| (id.clone(), id.clone())).collect();
        if !cache.is_wanted() || wanted.keys().any(|id| !held.contains_key(id)) {
            return self.node(input, wanted);
        }
        let rows = match cache.slot() {
            slot if slot.initialized() => Arc::new(Node::Cached(slot)),
            _ => {
                self.fills_cache = true;
                self.taken.extend(ids.iter().cloned());
                self.node(input, held)?.then(Op::Cache(cache.clone(), ids.to_vec()))
            }
        };
        Ok(with_aliases(rows, wanted))
    }

    /// Turns what is wanted of an operator into what is wanted of its input. False if the operator
    /// is not needed.
    fn rename(&mut self, op: &mut Op, wanted: &mut Wanted) -> Result<bool> {
        match op {
            Op::Extend(id, value) => {
                if !provide(id, wanted) {
                    return Ok(false);
                }
                *value = self.expr(std::mem::take(value), wanted)?;
            }
            Op::Series { id, sizes, .. } => {
                if !provide(id, wanted) {
                    return Ok(false);
                }
                self.want_all(sizes, wanted);
            }
            Op::Filter(condition) | Op::TentativeFilter(condition) => {
                *condition = self.expr(std::mem::take(condition), wanted)?;
            }
            Op::Slice { .. } | Op::Tail(_) | Op::Coalesce(_) | Op::Cache(..) | Op::Project(_) => {}
            Op::Repartition { target, .. } => self.want_all(target, wanted),
            Op::Sort { keys, .. } => self.want_all(keys.iter_mut().map(|(id, _)| id), wanted),
            Op::Aggregate { keys, calls } => {
                calls.retain_mut(|call| provide(&mut call.id, wanted));
                let inputs = calls.iter_mut().map(|call| &mut call.input);
                self.want_all(keys.iter_mut().chain(inputs), wanted);
            }
            Op::Window { partition, order, calls } => {
                calls.retain_mut(|call| provide(&mut call.id, wanted));
                if calls.is_empty() {
                    return Ok(false);
                }
                self.want_all(
                    partition.iter_mut().chain(order.iter_mut().map(|(id, _)| id)),
                    wanted,
                );
                for call in calls {
                    let bounds = call.frame.iter_mut().filter_map(|edge| match edge {
                        Edge::Value(id) => Some(id),
                        _ => None,
                    });
                    self.want_all(call.args.iter_mut().chain(bounds), wanted);
                }
            }
            Op::TopPerKey(top) => {
                let ordered = top.order.iter_mut().map(|(id, _)| id);
                self.want_all(top.partition.iter_mut().chain(ordered), wanted);
            }
            Op::Generate(generate) => {
                for id in [&mut generate.position, &mut generate.item] {
                    *id = wanted.remove(id).unwrap_or_else(fresh_id);
                }
                generate.items = self.want(&generate.items, wanted);
            }
            Op::MapPython(map) => {
                for field in &mut map.outputs {
                    field.name = wanted.remove(&*field.name).unwrap_or_else(fresh_id).to_string();
                }
                self.want_all(&mut map.inputs, wanted);
            }
        }
        Ok(true)
    }

    fn join(&mut self, join: &Join, mut wanted: Wanted) -> Result<Arc<Node>> {
        let mut kind = join.kind.clone();
        if let JoinKind::Mark(id) = &mut kind
            && !provide(id, &mut wanted)
        {
            return self.node(&join.left, wanted);
        }
        if kind == JoinKind::Single && !join.right_columns().any(|id| wanted.contains_key(id)) {
            return self.node(&join.left, wanted);
        }
        let mut parameters = join.parameters.clone();
        self.want_all(&mut parameters, &mut wanted);
        let condition = join.condition.clone().map(|it| self.expr(it, &mut wanted)).transpose()?;
        let of_right = |(outer, own): &(Id, Id)| Some((own.clone(), wanted.remove(outer)?));
        let of_right: Wanted = join.renamed.iter().filter_map(of_right).collect();
        let renamed = of_right.values().map(|id| (id.clone(), id.clone())).collect();
        let (left, right) = (self.node(&join.left, wanted)?, self.node(&join.right, of_right)?);
        Ok(Arc::new(Node::Join(Join {
            renamed,
            condition,
            parameters,
            ..Join::new(kind, left, right)
        })))
    }

    fn union(
        &mut self,
        ids: &[Id],
        inputs: &[(Arc<Node>, Vec<Id>)],
        wanted: Wanted,
    ) -> Result<Arc<Node>> {
        let used: Vec<_> = (0..ids.len()).filter(|at| wanted.contains_key(&ids[*at])).collect();
        let mut instances = Vec::new();
        for (input, own_ids) in flattened(inputs) {
            let mut own_ids: Vec<_> = used.iter().map(|at| own_ids[*at].clone()).collect();
            let mut of_input = Wanted::default();
            self.want_all(&mut own_ids, &mut of_input);
            instances.push((self.node(&input, of_input)?, own_ids));
        }
        let ids = used.iter().map(|at| wanted[&ids[*at]].clone()).collect();
        Ok(Arc::new(Node::Union { ids, inputs: instances }))
    }
}

/// The inputs of a union and of the unions directly under it, so that a batch passes only one.
fn flattened(inputs: &[(Arc<Node>, Vec<Id>)]) -> Vec<(Arc<Node>, Vec<Id>)> {
    let (mut open, mut flat) = (inputs.to_vec(), Vec::new());
    while let Some((input, wanted)) = open.pop() {
        let Node::Union { ids, inputs } = &*input else {
            flat.push((input, wanted));
            continue;
        };
        open.extend(inputs.iter().map(|(inner, own)| {
            let own: HashMap<_, _> = ids.iter().zip(own).collect();
            (inner.clone(), wanted.iter().map(|id| own[id].clone()).collect())
        }));
    }
    flat.reverse();
    flat
}
