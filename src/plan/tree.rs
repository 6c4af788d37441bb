//! A whole query, as SQL text gives it: steps over tables that are yet to be looked up.

use std::collections::BTreeSet;

use super::expr::{Expr, ExprRef};
use super::step::{Pivot, Query, Step};
use super::table_commands::AsOf;

/// A table's name, perhaps after its database's.
pub type Name = Vec<String>;

#[derive(Clone, Debug)]
pub enum Tree {
    Table(Name),
    TableAsOf(Name, AsOf),
    /// A table's change feed, from a version or a time and perhaps up to another.
    Changes(Name, ExprRef, Option<ExprRef>),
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

    /// VALUES: an array of structs, whose type is the one that holds every row.
    pub fn of_values(rows: Vec<ExprRef>) -> Self {
        Self::generated(Expr::call("inline", [Expr::call("array", rows)]))
    }

    /// The call that gives its rows, if it is VALUES, perhaps under `SELECT *`.
    pub fn values_mut(&mut self) -> Option<&mut ExprRef> {
        match self {
            Self::Select(select) => {
                let is_all = matches!(&select.query.outputs[..], [only] if matches!(**only, Expr::Star { .. }));
                select.from.values_mut().filter(|_| is_all)
            }
            Self::Steps(input, steps) => match &mut steps[..] {
                [(Step::Select(none), None), (Step::Generate { generator, .. }, None), ..]
                    if none.is_empty() =>
                {
                    Some(generator)
                }
                [(Step::Alias(_), None), ..] => input.values_mut(),
                _ => None,
            },
            _ => None,
        }
    }

    /// The trees directly inside it, and its own expressions, whose subqueries hold further trees.
    pub fn parts(&self) -> (Vec<&Self>, Vec<ExprRef>) {
        let exprs =
            |mut step: Step| Vec::from_iter(step.exprs_mut().into_iter().map(|it| it.clone()));
        match self {
            Self::Table(_) | Self::TableAsOf(..) | Self::Changes(..) | Self::Range(_) => {
                (Vec::new(), Vec::new())
            }
            Self::Steps(input, steps) => {
                let others = steps.iter().filter_map(|(_, other)| other.as_ref());
                let own = steps.iter().flat_map(|(step, _)| exprs(step.clone()));
                ([&**input].into_iter().chain(others).collect(), own.collect())
            }
            Self::Select(select) => (vec![&select.from], select.steps().flat_map(exprs).collect()),
            Self::With { definitions, body } => {
                (definitions.iter().map(|it| &it.tree).chain([&**body]).collect(), Vec::new())
            }
            Self::Pivot { input, aggregates: exprs, .. }
            | Self::Unpivot { input, values: exprs, .. } => (vec![&**input], exprs.clone()),
        }
    }

    /// Whether it reads a table of this name that it does not define itself.
    #[recursive::recursive]
    pub fn reads(&self, is_wanted: &dyn Fn(&str) -> bool) -> bool {
        match self {
            Self::Table(name) => matches!(&name[..], [name] if is_wanted(name)),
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
            _ => {
                let (inputs, exprs) = self.parts();
                let subqueries = exprs.iter().flat_map(|expr| expr.subquery_trees());
                inputs.into_iter().chain(subqueries).any(|tree| tree.reads(is_wanted))
            }
        }
    }

    /// The names of the functions and operators that it calls, at any depth.
    pub fn calls(&self) -> BTreeSet<String> {
        let (mut calls, mut trees) = (BTreeSet::new(), vec![self.clone()]);
        while let Some(tree) = trees.pop() {
            let (inputs, mut exprs) = tree.parts();
            trees.extend(inputs.into_iter().cloned());
            trees.extend(exprs.iter().flat_map(|expr| expr.subquery_trees()).cloned());
            while let Some(expr) = exprs.pop() {
                let call = match &*expr {
                    Expr::Window { function, .. } => function.as_call(),
                    other => other.as_call(),
                };
                calls.extend(call.map(|(name, _)| name.to_owned()));
                exprs.extend(expr.children().into_iter().cloned());
            }
        }
        calls
    }

    /// A SELECT with no FROM.
    pub fn of_row(values: Vec<ExprRef>) -> Self {
        Self::one_row().then(Step::Select(values))
    }

    pub fn is_one_row(&self) -> bool {
        matches!(self, Self::Steps(_, steps) if matches!(&steps[..], [(Step::Select(none), None)] if none.is_empty()))
    }

    /// One row with no columns.
    pub fn one_row() -> Self {
        Self::Range(vec![1]).then(Step::Select(Vec::new()))
    }
}
