//! The operations that build a DataFrame.

use std::sync::Arc;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};

use super::expr::ExprRef;
use super::observer::Observer;
use super::python::PythonFunction;
use super::subquery::SubqueryBody;
use super::table_function::TableFunctionCall;
use super::types::Field;

/// One operation on a DataFrame.
#[derive(Clone, Debug)]
pub enum Step {
    Select(Vec<ExprRef>),
    /// Replaces columns in place, or adds them at the end.
    WithColumns(Vec<(String, ExprRef)>),
    /// Pairs of old and new names. Unknown names are ignored.
    Rename(Vec<(String, String)>),
    /// A new name for every column, by position.
    RenameAll(Vec<String>),
    /// Column references. Unknown ones are ignored.
    Drop(Vec<ExprRef>),
    /// Every column that has one of these names.
    DropNamed(Vec<String>),
    Filter(ExprRef),
    Limit(i64),
    Coalesce(i64),
    /// Deals rows out evenly, or by the hash of `keys`.
    Repartition {
        partitions: Option<i64>,
        keys: Vec<ExprRef>,
    },
    /// Each row goes to the partition with that number, modulo their count.
    RepartitionById {
        partitions: i64,
        id: ExprRef,
    },
    RepartitionByRange {
        partitions: Option<i64>,
        keys: Vec<ExprRef>,
    },
    Offset(i64),
    Tail(i64),
    Sort {
        keys: Vec<ExprRef>,
        within_partitions: bool,
    },
    /// Qualifies every column with this name, such as `t` or `db.t`.
    Alias(Vec<String>),
    /// The alias of a view, by which the caches that were made from it are found.
    View(Vec<String>),
    /// Marks the top of a common table expression.
    Cte,
    /// One row for each value of these columns, or of all of them.
    Distinct(Option<Vec<String>>),
    Query(Query),
    /// Appends a generator's columns, as a lateral view does. It may carry aliases.
    Generate {
        generator: ExprRef,
        outer: bool,
        qualifier: Option<String>,
    },
    /// Without `values`, every column that is not among the `ids`.
    Unpivot {
        ids: Vec<ExprRef>,
        values: Option<Vec<ExprRef>>,
        variable_name: String,
        value_name: String,
    },
    /// Keeps the rows once they have been computed, for this DataFrame and those made from it.
    Cache,
    /// A Python function makes each partition anew. Without `output`, it gives an RDD's chunks.
    MapPython {
        function: Arc<PythonFunction>,
        takes_chunks: bool,
        output: Option<Vec<Field>>,
    },
    /// Appends the columns of a Python table function, as `Generate` does those of a generator.
    TableFunction(TableFunctionCall),
    /// Changes no row. An action leaves these aggregates of the rows that passed with the observer.
    Observe {
        observer: Arc<Observer>,
        metrics: Vec<ExprRef>,
    },
    /// Takes a second DataFrame.
    Join {
        kind: JoinKind,
        on: JoinOn,
    },
    /// Takes a second DataFrame, which may name the columns of the first.
    LateralJoin {
        kind: JoinKind,
        on: JoinOn,
    },
    /// Takes a second DataFrame, whose columns match by position. `all` keeps duplicates.
    Set {
        operation: SetOperation,
        all: bool,
    },
    /// Takes a second DataFrame.
    UnionByName {
        allow_missing: bool,
    },
}

impl Step {
    pub fn takes_two(&self) -> bool {
        self.own_inputs() == 2 || matches!(self, Self::LateralJoin { .. })
    }

    /// How many of its inputs belong to its own query. Any further ones are subqueries.
    pub fn own_inputs(&self) -> usize {
        match self {
            Self::Join { .. } | Self::Set { .. } | Self::UnionByName { .. } => 2,
            _ => 1,
        }
    }

    /// Those of the subqueries in its expressions.
    pub fn subquery_bodies(&mut self) -> Vec<SubqueryBody> {
        let exprs = self.exprs_mut();
        let subqueries = exprs.iter().flat_map(|expr| expr.subqueries());
        subqueries.map(|subquery| subquery.body.clone()).collect()
    }

    /// The expressions that may call functions.
    pub fn exprs_mut(&mut self) -> Vec<&mut ExprRef> {
        match self {
            Self::Select(exprs)
            | Self::Repartition { keys: exprs, .. }
            | Self::RepartitionByRange { keys: exprs, .. }
            | Self::Observe { metrics: exprs, .. }
            | Self::Sort { keys: exprs, .. } => exprs.iter_mut().collect(),
            Self::WithColumns(columns) => columns.iter_mut().map(|(_, expr)| expr).collect(),
            Self::TableFunction(call) => call.args.iter_mut().map(|(_, arg)| arg).collect(),
            Self::Filter(expr)
            | Self::RepartitionById { id: expr, .. }
            | Self::Generate { generator: expr, .. }
            | Self::LateralJoin { on: JoinOn::Condition(expr), .. }
            | Self::Join { on: JoinOn::Condition(expr), .. } => vec![expr],
            Self::Unpivot { ids, values, .. } => {
                ids.iter_mut().chain(values.iter_mut().flatten()).collect()
            }
            Self::Query(Query { outputs, grouping, having, qualify, order }) => {
                let keys = grouping.iter_mut().flat_map(|Grouping { keys, pivot, .. }| {
                    keys.iter_mut().chain(pivot.as_mut().map(|pivot| &mut pivot.column))
                });
                outputs.iter_mut().chain(keys).chain(having).chain(qualify).chain(order).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// A select list with the clauses that share its aggregates. Without `grouping`, an aggregate
/// in any of them makes one group of all the rows.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub outputs: Vec<ExprRef>,
    pub grouping: Option<Grouping>,
    pub having: Option<ExprRef>,
    /// A condition that may use windows.
    pub qualify: Option<ExprRef>,
    pub order: Vec<ExprRef>,
}

#[derive(Clone, Debug, Default)]
pub struct Grouping {
    pub keys: Vec<ExprRef>,
    /// Grouping sets, as positions in `keys`. A key may be listed more than once.
    pub sets: Option<Vec<Vec<usize>>>,
    /// Whether the keys come before the outputs, as `groupBy` has it.
    pub shows_keys: bool,
    pub pivot: Option<Pivot>,
}

/// Repeats the outputs for each of a column's values. A value may carry an alias.
#[derive(Clone, Debug)]
pub struct Pivot {
    pub column: ExprRef,
    pub values: Vec<ExprRef>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Clone, Debug)]
pub enum JoinOn {
    /// Every pair of rows.
    Nothing,
    Condition(ExprRef),
    Using(Vec<String>),
    /// Using the names that both sides have.
    Natural,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperation {
    Union,
    Intersect,
    Except,
}

/// Rows that the program holds in memory.
#[derive(Debug)]
pub struct LocalData {
    pub fields: Vec<Field>,
    pub batches: Vec<RecordBatch>,
}
