//! The nodes of a plan.

use std::sync::{Arc, LazyLock};

use arrow::array::RecordBatch;
use arrow::compute::SortOptions;
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::logical_expr::Expr;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::{Cache, CacheSlot, Join, Shared};
use crate::error::Result;
use crate::functions::aggregates::AccumulatorKind;
use crate::functions::aggregates::statistic::Statistic;
use crate::functions::portable;
use crate::functions::program::{Id, ids_in};
use crate::functions::series::Series;
use crate::functions::windows::{Positional, Ranking};
use crate::io::{ScanRequest, Source};
use crate::plan::{DataType, Field, PythonFunction};
use crate::stack::with_room;

pub enum Node {
    Scan {
        source: Arc<dyn Source>,
        fields: Arc<[Field]>,
        ids: Arc<[Id]>,
        /// What the plan uses of it. The optimizer's last step tells.
        request: Option<Arc<ScanRequest>>,
    },
    /// The schema's names are the columns' ids.
    Local {
        schema: SchemaRef,
        partitions: Arc<[Vec<RecordBatch>]>,
    },
    /// A checkpoint's rows, or those of a filled cache, which the optimizer puts in place of a plan.
    Cached(CacheSlot),
    /// Only the optimizer makes these.
    Shared(Shared),
    Unary(Op, Arc<Node>),
    Join(Join),
    /// Each input with the columns of its own that become `ids`.
    Union {
        ids: Vec<Id>,
        inputs: Vec<(Arc<Node>, Vec<Id>)>,
    },
}

/// Drops the input and the expressions itself, where there is room for their depth.
impl Drop for Node {
    fn drop(&mut self) {
        static LEAF: LazyLock<Arc<Node>> =
            LazyLock::new(|| Arc::new(Node::Union { ids: Vec::new(), inputs: Vec::new() }));
        with_room(|| match self {
            Self::Unary(op, input) => (*op, *input) = (Op::Tail(0), LEAF.clone()),
            Self::Join(join) => {
                (join.left, join.right, join.condition) = (LEAF.clone(), LEAF.clone(), None)
            }
            Self::Union { inputs, .. } => inputs.clear(),
            Self::Scan { .. } | Self::Local { .. } | Self::Cached(_) | Self::Shared(_) => {}
        })
    }
}

impl Node {
    pub fn then(self: Arc<Self>, op: Op) -> Arc<Self> {
        Arc::new(Self::Unary(op, self))
    }

    pub fn inputs(&self) -> Vec<&Arc<Self>> {
        match self {
            Self::Scan { .. } | Self::Local { .. } | Self::Cached(_) | Self::Shared(_) => {
                Vec::new()
            }
            Self::Unary(_, input) => vec![input],
            Self::Join(join) => vec![&join.left, &join.right],
            Self::Union { inputs, .. } => inputs.iter().map(|(input, _)| input).collect(),
        }
    }

    /// This node and all below it, each once and after its inputs. A resolved plan has the same node
    /// wherever a DataFrame is used again.
    pub fn distinct_nodes(self: &Arc<Self>) -> Vec<&Arc<Self>> {
        let (mut open, mut seen, mut nodes) = (vec![(self, false)], HashSet::default(), Vec::new());
        while let Some((node, has_inputs_listed)) = open.pop() {
            if has_inputs_listed {
                nodes.push(node);
            } else if seen.insert(Arc::as_ptr(node)) {
                open.push((node, true));
                open.extend(node.inputs().into_iter().rev().map(|input| (input, false)));
            }
        }
        nodes
    }

    /// The same node over other inputs.
    pub fn map_inputs(
        self: &Arc<Self>,
        mut map: impl FnMut(&Arc<Self>) -> Result<Arc<Self>>,
    ) -> Result<Arc<Self>> {
        Ok(Arc::new(match &**self {
            Self::Scan { .. } | Self::Local { .. } | Self::Cached(_) | Self::Shared(_) => {
                return Ok(self.clone());
            }
            Self::Unary(op, input) => Self::Unary(op.clone(), map(input)?),
            Self::Join(join) => Self::Join(Join {
                left: map(&join.left)?,
                right: map(&join.right)?,
                ..join.clone()
            }),
            Self::Union { ids, inputs } => {
                let inputs = inputs.iter().map(|(input, own)| Ok((map(input)?, own.clone())));
                Self::Union { ids: ids.clone(), inputs: inputs.collect::<Result<_>>()? }
            }
        }))
    }

    /// Every column that the plan above it could use.
    pub fn columns(&self) -> Vec<Id> {
        let ids_of = |schema: &Schema| {
            Vec::from_iter(schema.fields().iter().map(|it| Id::from(&**it.name())))
        };
        let (mut node, mut added) = (self, Vec::new());
        let first = loop {
            node = match node {
                Self::Scan { ids, .. } => break ids.to_vec(),
                Self::Local { schema, .. } => break ids_of(schema),
                Self::Cached(slot) => {
                    break slot.get().map(|rows| ids_of(&rows.schema())).unwrap_or_default();
                }
                Self::Shared(shared) => {
                    break shared.columns.iter().map(|(id, _)| id.clone()).collect();
                }
                Self::Union { ids, .. } | Self::Unary(Op::Cache(_, ids), _) => break ids.clone(),
                Self::Unary(Op::Project(columns), _) => {
                    break columns.iter().map(|(id, _)| id.clone()).collect();
                }
                Self::Unary(Op::Aggregate { keys, calls }, _) => {
                    break keys.iter().chain(calls.iter().map(|call| &call.id)).cloned().collect();
                }
                Self::Unary(Op::MapPython(map), _) => {
                    break map.outputs.iter().map(|field| Id::from(&*field.name)).collect();
                }
                Self::Unary(op, input) => {
                    added.extend(op.added_columns());
                    input
                }
                Self::Join(join) => {
                    added.extend(join.right_columns().chain(join.kind.mark()).cloned());
                    &join.left
                }
            };
        };
        [first, added].concat()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Op {
    /// Adds a column.
    Extend(Id, #[serde(with = "portable")] Expr),
    /// Adds a column whose values depend on the row's place.
    Series {
        id: Id,
        series: Series,
        /// A column of integers. A row whose size is null draws no value, and gets null.
        sizes: Option<Id>,
    },
    /// Leaves exactly these columns: each under the first id, from the column with the second. Only
    /// the optimizer's last step adds it.
    Project(Vec<(Id, Id)>),
    Filter(#[serde(with = "portable")] Expr),
    /// Drops rows early for a later filter, and keeps a whole batch if it fails on one of them.
    TentativeFilter(#[serde(with = "portable")] Expr),
    /// Some of the rows, in partition order, as one partition.
    Slice {
        skip: usize,
        take: usize,
    },
    Tail(usize),
    /// Neighbouring partitions, joined in order.
    Coalesce(usize),
    /// `target` gives each row's partition. Without it, rows are dealt out in turn.
    Repartition {
        partitions: usize,
        target: Option<Id>,
    },
    Sort {
        #[serde(with = "sort_keys")]
        keys: Vec<SortKey>,
        layout: Layout,
    },
    /// Gives the keys, under the ids they had, and the results of the calls.
    Aggregate {
        keys: Vec<Id>,
        calls: Vec<AggregateCall>,
    },
    Window {
        partition: Vec<Id>,
        #[serde(with = "sort_keys")]
        order: Vec<SortKey>,
        calls: Vec<WindowCall>,
    },
    TopPerKey(RankLimit),
    Generate(Generate),
    /// Keeps these columns for later jobs that use this very node, as a checkpoint or an RDD does.
    /// The optimizer's first step leaves neither this nor a tag in the plan.
    #[serde(skip)]
    Cache(Arc<Cache>, Vec<Id>),
    Tag(Tag),
    MapPython(MapPython),
    Observe(Observed),
}

/// Something about the way that a plan was written, which changes no row.
#[derive(Clone, Serialize, Deserialize)]
pub enum Tag {
    /// The DataFrame shows just these columns. So its cache does not serve the one that it came from.
    Selection(Vec<Id>),
    /// The top of a common table expression.
    Cte,
}

impl Op {
    /// Leaves just these columns, each once.
    pub fn keep(ids: impl IntoIterator<Item = Id>) -> Self {
        Self::Project(unchanged(ids))
    }

    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Self::Extend(_, expr) | Self::Filter(expr) | Self::TentativeFilter(expr) => Some(expr),
            _ => None,
        }
    }

    /// The columns of its input that it works on.
    pub fn reads(&self) -> Vec<Id> {
        let sorted = |keys: &[SortKey]| Vec::from_iter(keys.iter().map(|(id, _)| id.clone()));
        match self {
            Self::Series { sizes: id, .. } | Self::Repartition { target: id, .. } => {
                id.iter().cloned().collect()
            }
            Self::Sort { keys, .. } => sorted(keys),
            Self::Aggregate { keys, calls } => {
                keys.iter().chain(calls.iter().map(|call| &call.input)).cloned().collect()
            }
            Self::Window { partition, order, calls } => {
                let inputs = partition.iter().chain(calls.iter().flat_map(WindowCall::inputs));
                inputs.cloned().chain(sorted(order)).collect()
            }
            Self::Project(columns) => columns.iter().map(|(_, from)| from.clone()).collect(),
            Self::Generate(generate) => vec![generate.items.clone()],
            Self::MapPython(map) => map.inputs.clone(),
            Self::Observe(it) => it.calls.iter().map(|call| call.input.clone()).collect(),
            _ => self.expr().map(ids_in).unwrap_or_default(),
        }
    }

    /// The columns that it adds beside those of its input.
    pub fn added_columns(&self) -> Vec<Id> {
        match self {
            Self::Extend(id, _) | Self::Series { id, .. } => vec![id.clone()],
            Self::Window { calls, .. } => calls.iter().map(|call| call.id.clone()).collect(),
            Self::Generate(Generate { position, item, .. }) => vec![position.clone(), item.clone()],
            _ => Vec::new(),
        }
    }
}

/// The columns of a projection that renames none, in a fixed order.
pub fn unchanged(ids: impl IntoIterator<Item = Id>) -> Vec<(Id, Id)> {
    let mut ids: Vec<_> = ids.into_iter().collect();
    ids.sort();
    ids.dedup();
    ids.into_iter().map(|id| (id.clone(), id)).collect()
}

/// Replaces each partition with what a Python function makes of these columns.
#[derive(Clone, Serialize, Deserialize)]
pub struct MapPython {
    pub function: Arc<PythonFunction>,
    pub inputs: Vec<Id>,
    /// Their names are the columns' ids.
    pub outputs: Vec<Field>,
    pub takes_chunks: bool,
    pub gives_chunks: bool,
}

/// Passes every row on, and aggregates them on the side for an observer. No filter moves below it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Observed {
    pub observer: u64,
    pub calls: Vec<AggregateCall>,
}

impl Observed {
    pub fn inputs_mut(&mut self) -> impl Iterator<Item = &mut Id> {
        self.calls.iter_mut().map(|call| &mut call.input)
    }
}

pub type SortKey = (Id, SortOptions);

/// For `#[serde(with)]`.
pub mod sort_keys {
    use super::*;

    pub fn serialize<S: serde::Serializer>(keys: &[SortKey], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(
            keys.iter().map(|(id, options)| (id, options.descending, options.nulls_first)),
        )
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(
        from: D,
    ) -> Result<Vec<SortKey>, D::Error> {
        let key = |(id, descending, nulls_first)| (id, SortOptions { descending, nulls_first });
        Ok(Vec::deserialize(from)?.into_iter().map(key).collect())
    }
}

/// How sorted rows are spread over partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    /// Each partition is sorted by itself.
    Unchanged,
    /// Ranges, as many as are worth it. Rows that agree in this many keys, or in all, stay together.
    Together(usize),
    Ranges(usize),
    /// One partition, of which only this many rows are wanted.
    Top(usize),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct AggregateCall {
    pub id: Id,
    pub kind: AccumulatorKind,
    pub input: Id,
    pub output: DataType,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WindowCall {
    pub id: Id,
    pub function: WindowFunction,
    pub args: Vec<Id>,
    pub frame: [Edge; 2],
    pub output: DataType,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum WindowFunction {
    Aggregate(AccumulatorKind),
    Statistic(Statistic),
    Positional(Positional),
}

/// Keeps every row whose rank within its key is at most `limit`, and may keep others.
#[derive(Clone, Serialize, Deserialize)]
pub struct RankLimit {
    pub partition: Vec<Id>,
    #[serde(with = "sort_keys")]
    pub order: Vec<SortKey>,
    pub ranking: Ranking,
    pub limit: usize,
}

/// The sort that a window needs.
pub fn window_keys(partition: &[Id], order: &[SortKey]) -> Vec<SortKey> {
    let ascending = partition.iter().map(|id| (id.clone(), SortOptions::default()));
    ascending.chain(order.iter().cloned()).collect()
}

/// Where a frame starts or ends.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edge {
    Partition,
    Peers,
    Rows(i64),
    /// Where the sort key passes this column's value.
    Value(Id),
}

impl Edge {
    pub fn column_mut(&mut self) -> Option<&mut Id> {
        match self {
            Self::Value(id) => Some(id),
            _ => None,
        }
    }
}

impl WindowCall {
    pub fn inputs(&self) -> impl Iterator<Item = &Id> {
        let bounds = self.frame.iter().filter_map(|edge| match edge {
            Edge::Value(id) => Some(id),
            _ => None,
        });
        self.args.iter().chain(bounds)
    }
}

/// Repeats each row for its `items`: an array, a map, or just a count.
#[derive(Clone, Serialize, Deserialize)]
pub struct Generate {
    pub items: Id,
    pub outer: bool,
    /// Whether every row has the same count, and no group of the aggregate above needs rows of
    /// two positions in their order. Whole batches may then be repeated.
    pub is_for_groups: bool,
    pub position: Id,
    pub item: Id,
}
