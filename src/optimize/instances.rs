//! The first step: the resolved plan as one action needs it.
//!
//! Steps whose columns nobody uses are left out, the present time is fixed, and subqueries become
//! joins. A subplan that is cached or may be shared becomes a leaf. Any other DataFrame that is used
//! twice becomes two subplans, each with ids of its own. So in the result an id means one column
//! throughout, and the rules can move things without renaming.

use std::sync::Arc;

use datafusion::logical_expr::Expr;
use foldhash::{HashMap, HashSet};

use super::unnest;
use crate::error::Result;
use crate::functions::at_start_time;
use crate::functions::program::{Id, copy_of, fresh_id, ids_in, reference, substitute};
use crate::logical::{
    Edge, Join, JoinKind, Node, Op, Reason, Shared, Subplan, address, is_parameter,
};
use crate::stack::with_room;

/// The columns that are asked of a node, each with the id that it is to have.
type Wanted = HashMap<Id, Id>;

/// A subplan that gives the same rows as some node.
struct Substitute {
    subplan: Arc<Subplan>,
    /// Its id for each of the node's columns that it has.
    columns: HashMap<Id, Id>,
}

/// By the node's address, best first.
#[derive(Default)]
pub struct Substitutes(HashMap<usize, Vec<Substitute>>);

impl Substitutes {
    pub fn add(&mut self, node: &Node, subplan: Arc<Subplan>, columns: HashMap<Id, Id>) {
        self.0.entry(address(node)).or_default().push(Substitute { subplan, columns });
    }

    pub fn has(&self, node: &Node) -> bool {
        self.0.contains_key(&address(node))
    }

    /// The caches that the action may fill. It fills none that lies only below a filled one.
    pub fn unfilled_caches(&self, plan: &Node) -> Vec<Arc<Subplan>> {
        let (mut open, mut seen, mut unfilled) = (vec![plan], HashSet::default(), Vec::new());
        while let Some(node) = open.pop().filter(|_| !self.0.is_empty()) {
            let first = self.0.get(&address(node)).and_then(|all| all.first());
            let below = match first.map(|it| &it.subplan).filter(|it| it.reason == Reason::Cached) {
                Some(cache) if cache.rows.initialized() || !seen.insert(cache.address()) => {
                    continue;
                }
                Some(cache) => {
                    unfilled.push(cache.clone());
                    cache.plan.inputs()
                }
                None => node.inputs(),
            };
            open.extend(below.into_iter().map(Arc::as_ref).filter(|it| seen.insert(address(it))));
        }
        unfilled
    }

    /// A filter may use a column that a cached DataFrame had dropped.
    fn find(&self, node: &Node, wanted: &Wanted) -> Option<&Substitute> {
        let mut all = self.0.get(&address(node))?.iter();
        all.find(|substitute| wanted.keys().all(|id| substitute.columns.contains_key(id)))
    }
}

/// Makes the instances of one action.
pub struct Instances {
    substitutes: Substitutes,
    /// The ids that some column has kept. The next one with such an id gets a new one.
    taken: HashSet<Id>,
    start_time: i64,
    /// Whether the present instance has a join whose right side names the left row.
    has_dependent_join: bool,
}

/// Gives a column that a step adds its id. False if nobody wants it.
fn provide(id: &mut Id, wanted: &mut Wanted) -> bool {
    wanted.remove(id).map(|name| *id = name).is_some()
}

/// For a node whose ids are fixed. Each pair has a new id, and one of the node's.
fn with_aliases(node: Arc<Node>, mut aliases: Vec<(Id, Id)>) -> Arc<Node> {
    aliases.retain(|(name, id)| name != id);
    aliases.sort();
    aliases.into_iter().fold(node, |node, (name, id)| node.then(Op::Extend(name, reference(&id))))
}

/// A reader of a subplan, or of its rows if a cache has them already.
fn read(subplan: &Arc<Subplan>, columns: impl Iterator<Item = (Id, Id)>) -> Arc<Node> {
    let mut columns: Vec<_> = columns.collect();
    columns.sort();
    if !subplan.rows.initialized() {
        return subplan.reader(columns);
    }
    with_aliases(Arc::new(Node::Cached(subplan.rows.clone())), columns)
}

impl Instances {
    pub fn new(substitutes: Substitutes, start_time: i64) -> Self {
        Self { substitutes, taken: HashSet::default(), start_time, has_dependent_join: false }
    }

    /// The instance, and the ids that the columns have in it.
    pub fn of_query(&mut self, plan: &Node, columns: &[Id]) -> Result<(Arc<Node>, Vec<Id>)> {
        let (mut wanted, mut columns) = (Wanted::default(), columns.to_vec());
        self.want_all(&mut columns, &mut wanted);
        let instance = self.node(plan, wanted)?;
        Ok((self.unnested(&instance, columns.iter())?, columns))
    }

    /// `columns` has the id that each column is to have, and the one that it has in the subplan.
    pub fn of_subplan(&mut self, subplan: &Subplan, columns: &[(Id, Id)]) -> Result<Arc<Node>> {
        self.taken.extend(columns.iter().map(|(id, _)| id.clone()));
        let wanted: Wanted = columns.iter().map(|(id, own)| (own.clone(), id.clone())).collect();
        // A reader may want one column under several ids.
        let repeats = columns.iter().map(|(id, own)| (id.clone(), wanted[own].clone())).collect();
        let instance = with_aliases(self.copy(&subplan.plan, wanted)?, repeats);
        self.unnested(&instance, columns.iter().map(|(id, _)| id))
    }

    fn unnested<'a>(
        &mut self,
        instance: &Arc<Node>,
        columns: impl Iterator<Item = &'a Id>,
    ) -> Result<Arc<Node>> {
        let plan = unnest::apply(instance)?;
        if !std::mem::take(&mut self.has_dependent_join) {
            return Ok(plan);
        }
        // Unnesting may have shared the outer rows, with every column that they have.
        self.copy(&plan, columns.map(|id| (id.clone(), id.clone())).collect())
    }

    pub fn unused_id(&mut self, id: &Id) -> Id {
        if self.taken.insert(id.clone()) { id.clone() } else { copy_of(id) }
    }

    fn want(&mut self, id: &Id, wanted: &mut Wanted) -> Id {
        wanted.entry(id.clone()).or_insert_with(|| self.unused_id(id)).clone()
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
        let Some(Substitute { subplan, columns }) = self.substitutes.find(node, &wanted) else {
            return self.copy(node, wanted);
        };
        Ok(read(subplan, wanted.into_iter().map(|(id, name)| (name, columns[&id].clone()))))
    }

    fn copy(&mut self, node: &Node, wanted: Wanted) -> Result<Arc<Node>> {
        let aliases = |wanted: Wanted| wanted.into_iter().map(|(id, name)| (name, id)).collect();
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
                Ok(with_aliases(Arc::new(local), aliases(wanted)))
            }
            Node::Cached(rows) => {
                Ok(with_aliases(Arc::new(Node::Cached(rows.clone())), aliases(wanted)))
            }
            Node::Shared(Shared { subplan, columns }) => {
                let renamed = |(id, own): &(Id, Id)| Some((wanted.get(id)?.clone(), own.clone()));
                Ok(read(subplan, columns.iter().filter_map(renamed)))
            }
            Node::Unary(op, input) => {
                let (mut op, mut wanted) = (op.clone(), wanted);
                let is_needed = self.rename(&mut op, &mut wanted)?;
                let input = self.node(input, wanted)?;
                Ok(if is_needed { input.then(op) } else { input })
            }
            Node::Join(join) => self.join(join, wanted),
            Node::Union { ids, inputs } => self.union(ids, inputs, wanted),
        })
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
            Op::Slice { .. } | Op::Tail(_) | Op::Coalesce(_) | Op::Project(_) => {}
            Op::Cache(..) | Op::Tag(_) => return Ok(false),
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
                    let bounds = call.frame.iter_mut().filter_map(Edge::column_mut);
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
            Op::Observe(observed) => self.want_all(observed.inputs_mut(), wanted),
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
        self.has_dependent_join |= !parameters.is_empty();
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
        for (input, own_ids) in flattened(inputs, &self.substitutes) {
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
fn flattened(
    inputs: &[(Arc<Node>, Vec<Id>)],
    substitutes: &Substitutes,
) -> Vec<(Arc<Node>, Vec<Id>)> {
    let (mut open, mut flat) = (inputs.to_vec(), Vec::new());
    while let Some((input, wanted)) = open.pop() {
        match &*input {
            _ if substitutes.has(&input) => flat.push((input, wanted)),
            Node::Unary(Op::Tag(_), below) => open.push((below.clone(), wanted)),
            Node::Union { ids, inputs } => open.extend(inputs.iter().map(|(inner, own)| {
                let own: HashMap<_, _> = ids.iter().zip(own).collect();
                (inner.clone(), wanted.iter().map(|id| own[id].clone()).collect())
            })),
            _ => flat.push((input, wanted)),
        }
    }
    flat.reverse();
    flat
}
