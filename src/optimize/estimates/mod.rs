//! How many rows a plan may give, from what the sources say of themselves.
//!
//! Conditions are taken to be independent, and a column's values to be spread evenly.

mod columns;
mod filters;
mod joins;

use std::sync::Arc;

use datafusion::logical_expr::Expr;
use foldhash::{HashMap, HashSet};
use futures::{StreamExt, stream};

pub use joins::{JoinEstimate, KeyEstimate, matching_pairs};

use crate::functions::program::Id;
use crate::io::{Source, Statistics, Task};
use crate::logical::{Node, Op, Shared, Subplan};
use crate::stack::with_room;
use columns::{ColumnEstimate, Table};

/// Of a source that cannot tell.
const UNKNOWN_ROWS: f64 = 1e6;
/// The shares of rows that pass a test for one value, and any other test, if nothing is known.
const ONE_VALUE: f64 = 0.1;
const SOME_VALUES: f64 = 0.3;
const SOURCES_AT_ONCE: usize = 8;

#[derive(Clone, Copy)]
pub struct Size {
    pub rows: f64,
    /// False if it rests on a source that cannot tell its size.
    pub is_known: bool,
}

/// It is told of a plan's nodes from the sources up.
#[derive(Default)]
pub struct Estimator {
    /// By the source's address.
    statistics: HashMap<usize, Arc<Statistics>>,
    /// The sizes of the shared subplans so far, by the address of their rows.
    subplans: HashMap<usize, Size>,
    columns: HashMap<Id, ColumnEstimate>,
    tables: Vec<Table>,
    /// A condition drops no rows after its tentative copy.
    applied: HashSet<Expr>,
}

/// The rows of each node whose size is known, by the node's address.
pub async fn estimate_rows(plan: &Node, task: &Task) -> HashMap<usize, f64> {
    let sources = sources_of(&[plan], true).unwrap_or_default();
    let mut rows = HashMap::default();
    Estimator::asking(sources, task).await.visit(plan, &mut rows);
    rows
}

fn address(source: &Arc<dyn Source>) -> usize {
    Arc::as_ptr(source).addr()
}

fn place(subplan: &Subplan) -> usize {
    Arc::as_ptr(&subplan.rows).addr()
}

/// The sources below a join, or `all`, each once. `None` if there is no join to be below.
fn sources_of(plans: &[&Node], all: bool) -> Option<HashMap<usize, Arc<dyn Source>>> {
    let mut open: Vec<_> = plans.iter().map(|plan| (*plan, all)).collect();
    let (mut sources, mut seen) = (None::<HashMap<_, _>>, HashSet::default());
    while let Some((node, mut is_wanted)) = open.pop() {
        if !seen.insert((std::ptr::from_ref(node).addr(), is_wanted)) {
            continue;
        }
        match node {
            Node::Join(_) => {
                is_wanted = true;
                sources.get_or_insert_default();
            }
            Node::Scan { source, .. } if is_wanted => {
                sources.get_or_insert_default().insert(address(source), source.clone());
            }
            Node::Shared(Shared { subplan, .. }) => open.push((&subplan.plan, is_wanted)),
            _ => {}
        }
        open.extend(node.inputs().into_iter().map(|input| (&**input, is_wanted)));
    }
    sources
}

impl Estimator {
    /// Asks the sources that are joined. `None` if the plans have no join.
    pub async fn for_joins(plans: &[&Node], task: &Task) -> Option<Self> {
        Some(Self::asking(sources_of(plans, false)?, task).await)
    }

    async fn asking(sources: HashMap<usize, Arc<dyn Source>>, task: &Task) -> Self {
        let ask = async |address: usize, source: Arc<dyn Source>| {
            Some((address, source.statistics(task).await?))
        };
        let requests: Vec<_> = sources.into_iter().map(|(at, source)| ask(at, source)).collect();
        let answers: Vec<_> =
            stream::iter(requests).buffer_unordered(SOURCES_AT_ONCE).collect().await;
        Self { statistics: answers.into_iter().flatten().collect(), ..Self::default() }
    }

    /// For the readers of a subplan, which come later.
    pub fn add_subplan(&mut self, subplan: &Subplan, size: Size) {
        self.subplans.insert(place(subplan), size);
    }

    fn visit(&mut self, node: &Node, rows: &mut HashMap<usize, f64>) -> Size {
        with_room(|| {
            if let Node::Shared(Shared { subplan, .. }) = node
                && !self.subplans.contains_key(&place(subplan))
            {
                let size = self.visit(&subplan.plan, rows);
                self.add_subplan(subplan, size);
            }
            let inputs: Vec<_> = node.inputs().iter().map(|it| self.visit(it, rows)).collect();
            let size = self.size(node, &inputs);
            rows.extend(size.is_known.then(|| (std::ptr::from_ref(node).addr(), size.rows)));
            size
        })
    }

    /// The size of a node whose inputs have these.
    pub fn size(&mut self, node: &Node, inputs: &[Size]) -> Size {
        let rows_of = |input: usize| inputs.get(input).map_or(0.0, |it| it.rows);
        let mut is_known = inputs.iter().all(|input| input.is_known);
        let rows = match node {
            Node::Scan { source, fields, ids, .. } => {
                let statistics = self.statistics.get(&address(source)).cloned();
                is_known = statistics.is_some();
                let statistics =
                    statistics.unwrap_or_else(|| Arc::new(Statistics::of_rows(UNKNOWN_ROWS)));
                let names = fields.iter().map(|field| field.name.as_str());
                self.add_source(&statistics, ids.iter().zip(names))
            }
            Node::Local { partitions, .. } => {
                self.add_held_rows(node, &Statistics::of_batches(partitions.iter().flatten()))
            }
            Node::Cached(slot) => {
                slot.get().map_or(0.0, |rows| self.add_held_rows(node, rows.statistics()))
            }
            Node::Shared(Shared { subplan, columns }) => {
                let unknown = Size { rows: UNKNOWN_ROWS, is_known: false };
                let size = self.subplans.get(&place(subplan)).copied().unwrap_or(unknown);
                is_known = size.is_known;
                self.add_copy(columns, size.rows);
                size.rows
            }
            Node::Unary(op, _) => self.after(op, rows_of(0)),
            Node::Join(join) => {
                let sides = [rows_of(0), rows_of(1)];
                self.join(join, join.condition.as_ref(), sides).rows(&join.kind, sides)
            }
            Node::Union { ids, inputs: branches } => {
                let rows = inputs.iter().map(|input| input.rows).sum();
                self.add_union(ids, branches, rows);
                rows
            }
        };
        Size { rows: rows.max(1.0), is_known }
    }

    /// For rows in memory, whose columns are named by their ids.
    fn add_held_rows(&mut self, node: &Node, statistics: &Statistics) -> f64 {
        self.add_source(statistics, node.columns().iter().map(|id| (id, &**id)))
    }

    fn after(&mut self, op: &Op, rows: f64) -> f64 {
        match op {
            Op::Extend(id, value) => {
                let column = self.column(value);
                self.columns.extend(column.map(|column| (id.clone(), column)));
                rows
            }
            Op::Filter(condition) | Op::TentativeFilter(condition) => rows * self.filter(condition),
            Op::Slice { take: most, .. } | Op::Tail(most) => rows.min(*most as f64),
            Op::Aggregate { keys, .. } => self.add_groups(keys, rows),
            Op::Project(columns) => {
                let copy = |(id, from): &(Id, Id)| Some((id.clone(), *self.columns.get(from)?));
                let copies: Vec<_> = columns.iter().filter_map(copy).collect();
                self.columns.extend(copies);
                rows
            }
            Op::Generate(_) => rows / SOME_VALUES,
            _ => rows,
        }
    }
}
