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

/// Unicode keeps the first character for programs' own use, so no user's name holds this.
const WORKING_MARK: &str = "\u{fdd0}working column ";

/// The name of a column that a subquery's joins need. A star leaves it out, and the names of
/// results have `shown` in its place.
pub fn working_name(shown: &str, number: usize) -> String {
    format!("{shown}{WORKING_MARK}{number}")
}

/// What results call this column, if it is a working one.
pub fn shown_name(name: &str) -> Option<&str> {
    name.split_once(WORKING_MARK).map(|(shown, _)| shown)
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

    /// The rows of a generator of constants.
    pub fn generated(generator: ExprRef) -> Self {
        Self::one_row().then(Step::Generate { generator, outer: false, qualifier: None })
    }

    /// Whether it reads a table of this name that it does not define itself.
    #[recursive::recursive]
    pub fn reads(&self, is_wanted: &dyn Fn(&str) -> bool) -> bool {
        match self {
            Self::Table(name) => matches!(&name[..], [name] if is_wanted(name)),
            Self::Range(_) => false,
            Self::Steps(input, steps) => {
                let mut others = steps.iter().filter_map(|(_, other)| other.as_ref());
                input.reads(is_wanted) || others.any(|other| other.reads(is_wanted))
            }
            Self::Select(select) => {
                let mut subqueries = select.filter_subqueries.iter().chain(&select.subqueries);
                select.from.reads(is_wanted) || subqueries.any(|inner| inner.tree.reads(is_wanted))
            }
            Self::With { definitions, body } => {
                for Definition { name, tree, may_recurse, .. } in definitions {
                    let hides = is_wanted(name);
                    let reads = !(hides && *may_recurse) && tree.reads(is_wanted);
                    if reads || hides {
                        return reads;
                    }
                }
                body.reads(is_wanted)
            }
            Self::Pivot { input, .. } | Self::Unpivot { input, .. } => input.reads(is_wanted),
        }
    }

    /// One row with no columns.
    pub fn one_row() -> Self {
        Self::Range(vec![1]).then(Step::Select(Vec::new()))
    }
}
