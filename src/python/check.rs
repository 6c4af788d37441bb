//! What `firesteel check` asks the engine. Nothing here reads data or opens a connection.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use pyo3::prelude::*;

use super::expr::PyExpr;
use crate::catalog::serdes;
use crate::connectors::Connector;
use crate::functions::registry;
use crate::plan::{
    HIVE_FILE_FORMAT, PermanentView, Routine, Statement, TableBody, TableCommand, TableSpec, Tree,
    ViewBody,
};
use crate::sql::{NOT_CONSTANT, Parameters, parse_expr, parse_statement};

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
    Ok(Tree::of_row(vec![parse_expr(text)?]).calls())
}

/// The functions and operators that a statement calls, and the format that it names.
#[pyfunction]
pub fn statement_needs(
    text: &str,
    parameters: HashMap<String, PyExpr>,
) -> PyResult<(BTreeSet<String>, Option<String>)> {
    let values = parameters.into_iter().map(|(name, value)| (name, value.0)).collect();
    let statement = match parse_statement(text, &Parameters { values, evaluate: None }) {
        // Only a session knows its variables.
        Err(error) if error.condition() == Some(NOT_CONSTANT) => return Ok(Default::default()),
        statement => statement?,
    };
    let (trees, format) = match statement {
        Statement::Routine(Routine::CreateFunction { function, .. }) => {
            (vec![function.body.as_tree()], None)
        }
        Statement::Query(tree)
        | Statement::Cache { query: Some(tree), .. }
        | Statement::CreateView { body: ViewBody::Query(tree, _), .. }
        | Statement::CreateView { body: ViewBody::Permanent(PermanentView { tree, .. }), .. } => {
            (vec![tree], None)
        }
        Statement::OnTable(_, _, TableCommand::Merge(source, mut merge)) => {
            (vec![source, Tree::of_row(merge.exprs_mut().map(|it| it.clone()).collect())], None)
        }
        Statement::OnTable(_, _, TableCommand::Change(mut clause)) => {
            (vec![Tree::of_row(clause.exprs_mut().map(|it| it.clone()).collect())], None)
        }
        Statement::Insert(inserts) => (inserts.into_iter().map(|(_, tree)| tree).collect(), None),
        Statement::CreateView { body: ViewBody::Source(request), .. } => (vec![], request.format),
        Statement::CreateTable { body: TableBody::Query(tree), table, .. } => {
            (vec![tree], format_of(table)?)
        }
        Statement::CreateTable { table, .. } => (vec![], format_of(table)?),
        _ => (vec![], None),
    };
    Ok((trees.iter().flat_map(Tree::calls).collect(), format))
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
