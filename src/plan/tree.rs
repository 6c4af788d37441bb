//! A whole query, as SQL text gives it: steps over tables that are yet to be looked up.

use super::expr::ExprRef;
use super::step::{Pivot, Query, Step};
use super::subquery::SubqueryBody;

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
}

impl Select {
    /// Its clauses after FROM.
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.filter.clone().map(Step::Filter).into_iter().chain([Step::Query(self.query.clone())])
    }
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
        let in_subquery = |mut step: Step| {
            let bodies = step.subquery_bodies();
            bodies.iter().any(|it| matches!(it, SubqueryBody::Tree(tree) if tree.reads(is_wanted)))
        };
        match self {
            Self::Table(name) => matches!(&name[..], [name] if is_wanted(name)),
            Self::Range(_) => false,
            Self::Steps(input, steps) => {
                let mut others = steps.iter().filter_map(|(_, other)| other.as_ref());
                input.reads(is_wanted)
                    || others.any(|other| other.reads(is_wanted))
                    || steps.iter().any(|(step, _)| in_subquery(step.clone()))
            }
            Self::Select(select) => select.from.reads(is_wanted) || select.steps().any(in_subquery),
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
