//! What `firesteel check` asks the engine. Nothing here reads data or opens a connection.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use pyo3::prelude::*;

use super::expr::PyExpr;
use crate::catalog::serdes;
use crate::connectors::Connector;
use crate::functions::registry;
use crate::plan::{
    Expr, ExprRef, HIVE_FILE_FORMAT, PermanentView, Statement, Step, Subquery, SubqueryBody,
    TableBody, TableSpec, Tree, ViewBody,
};
use crate::sql::{parse_expr, parse_statement};

/// Whether a format is a server's, and not one of files.
#[pyfunction]
pub fn is_connector(format: &str) -> bool {
    Connector::of_format(format).is_some()
}

/// Raises, with the nearest names, unless the engine has this function.
#[pyfunction]
pub fn check_function(name: &str) -> PyResult<()> {
    registry::get(name)?;
    Ok(())
}

/// The kind of each function, and the least and the most arguments that it takes.
#[pyfunction]
pub fn registered_functions() -> BTreeMap<&'static str, (&'static str, usize, usize)> {
    registry::entries()
        .map(|entry| (entry.name, (entry.kind(), *entry.arity.start(), *entry.arity.end())))
        .collect()
}

/// The functions and operators that one expression calls.
#[pyfunction]
pub fn expression_calls(text: &str) -> PyResult<BTreeSet<String>> {
    let mut calls = Calls::default();
    calls.expr(&*parse_expr(text)?);
    Ok(calls.0)
}

/// The functions and operators that a statement calls, and the format that it names.
#[pyfunction]
pub fn statement_needs(
    text: &str,
    parameters: HashMap<String, PyExpr>,
) -> PyResult<(BTreeSet<String>, Option<String>)> {
    let parameters = parameters.into_iter().map(|(name, value)| (name, value.0)).collect();
    let (trees, format) = match parse_statement(text, &parameters)? {
        Statement::Query(tree)
        | Statement::Cache { query: Some(tree), .. }
        | Statement::CreateView { body: ViewBody::Query(tree, _), .. }
        | Statement::CreateView { body: ViewBody::Permanent(PermanentView { tree, .. }), .. } => {
            (vec![tree], None)
        }
        Statement::Insert(inserts) => (inserts.into_iter().map(|(_, tree)| tree).collect(), None),
        Statement::CreateView { body: ViewBody::Source(request), .. } => (vec![], request.format),
        Statement::CreateTable { body: TableBody::Query(tree), table, .. } => {
            (vec![tree], format_of(table)?)
        }
        Statement::CreateTable { table, .. } => (vec![], format_of(table)?),
        _ => (vec![], None),
    };
    let mut calls = Calls::default();
    trees.into_iter().for_each(|tree| calls.tree(tree));
    Ok((calls.0, format))
}

/// `None` leaves it to the settings. A format of Hive's is checked here.
fn format_of(table: TableSpec) -> PyResult<Option<String>> {
    if !table.is_hive() {
        return Ok(table.format);
    }
    let stored_as = table.options.iter().rfind(|(key, _)| key == HIVE_FILE_FORMAT);
    stored_as.map(|(_, name)| serdes::stored_as(name)).transpose()?;
    Ok(None)
}

#[derive(Default)]
struct Calls(BTreeSet<String>);

impl Calls {
    #[recursive::recursive]
    fn expr(&mut self, expr: &Expr) {
        let call = match expr {
            Expr::Window { function, .. } => function.as_call(),
            other => other.as_call(),
        };
        self.0.extend(call.map(|(name, _)| name.to_owned()));
        self.exprs(expr.children());
        if let Expr::Subquery(Subquery { body: SubqueryBody::Tree(tree), .. }) = expr {
            self.tree(Tree::clone(tree));
        }
    }

    fn exprs<'a>(&mut self, exprs: impl IntoIterator<Item = &'a ExprRef>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn step(&mut self, mut step: Step) {
        step.exprs_mut().into_iter().for_each(|expr| self.expr(expr));
    }

    #[recursive::recursive]
    fn tree(&mut self, tree: Tree) {
        match tree {
            Tree::Table(_) | Tree::Range(_) => {}
            Tree::Steps(input, steps) => {
                self.tree(*input);
                for (step, other) in steps {
                    self.step(step);
                    other.into_iter().for_each(|tree| self.tree(tree));
                }
            }
            Tree::Select(select) => {
                select.steps().for_each(|step| self.step(step));
                self.tree(select.from);
            }
            Tree::With { definitions, body } => {
                definitions.into_iter().for_each(|definition| self.tree(definition.tree));
                self.tree(*body);
            }
            Tree::Pivot { input, aggregates: exprs, .. }
            | Tree::Unpivot { input, values: exprs, .. } => {
                self.exprs(&exprs);
                self.tree(*input);
            }
        }
    }
}
