//! A whole query, as SQL text gives it: steps over tables that are yet to be looked up.

use super::expr::ExprRef;
use super::step::{Pivot, Query, Step};

/// A table's name, perhaps after its database's.
pub type Name = Vec<String>;

#[derive(Clone, Debug)]
pub enum Tree {
    Table(Name),
    /// The arguments of `range`. A query with no FROM is over `range(1)`.
    Range(Vec<i64>),
    /// Steps in order, some with a second input.
    Steps(Box<Tree>, Vec<(Step, Option<Tree>)>),
    Select(Box<Select>),
    With {
        definitions: Vec<Definition>,
        body: Box<Tree>,
    },
    /// Groups by every column that neither the pivot nor the aggregates use.
    Pivot {
        input: Box<Tree>,
        pivot: Pivot,
        aggregates: Vec<ExprRef>,
    },
    /// Keeps every column that is not among the values.
    Unpivot {
        input: Box<Tree>,
        values: Vec<ExprRef>,
        variable_name: String,
        value_name: String,
    },
}

/// A common table expression.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub columns: Vec<String>,
    pub tree: Tree,
    pub may_recurse: bool,
}

#[derive(Clone, Debug)]
pub struct Select {
    pub from: Tree,
    pub filter: Option<ExprRef>,
    pub query: Query,
    /// The columns that `* EXCEPT` leaves out.
    pub excepted: Vec<ExprRef>,
    pub groups_by_all: bool,
    /// The subqueries of the filter, and those of the other clauses.
    pub filter_subqueries: Vec<Subquery>,
    pub subqueries: Vec<Subquery>,
}

/// It stands in its expression as a column of this name.
#[derive(Clone, Debug)]
pub struct Subquery {
    pub column: String,
    pub kind: SubqueryKind,
    pub tree: Tree,
}

#[derive(Clone, Debug)]
pub enum SubqueryKind {
    Scalar,
    Exists,
    /// Whether these values are one of its rows.
    In(Vec<ExprRef>),
}

impl Tree {
    pub fn then(self, step: Step) -> Self {
        self.push(step, None)
    }

    pub fn combine(self, step: Step, other: Self) -> Self {
        self.push(step, Some(other))
    }

    /// Flat, so that a union of thousands of queries needs no recursion.
    fn push(self, step: Step, other: Option<Self>) -> Self {
        let (input, mut steps) = match self {
            Self::Steps(input, steps) => (input, steps),
            input => (Box::new(input), Vec::new()),
        };
        steps.push((step, other));
        Self::Steps(input, steps)
    }

    /// One row with no columns.
    pub fn one_row() -> Self {
        Self::Range(vec![1]).then(Step::Select(Vec::new()))
    }
}
