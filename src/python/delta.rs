//! The engine behind the package `delta`, and `mergeInto`.

use pyo3::prelude::*;

use super::expr::PyExpr;
use super::frame::PyFrame;
use super::run::run;
use super::session::{PySession, parse_fields};
use super::sql::NewTable;
use crate::error::{Error, Result};
use crate::plan::{
    Clause, IfExists, Merge, Name, RowAction, Statement, TableBody, TableCommand, Target, When,
    parse_name,
};
use crate::session::RowChange;
use crate::sql::parse_statement;

#[derive(FromPyObject)]
pub struct PyTarget {
    name: Name,
    alias: Option<String>,
    options: Vec<(String, String)>,
}

impl From<PyTarget> for Target {
    fn from(PyTarget { name, alias, options }: PyTarget) -> Self {
        Self { name, alias, options: options.into_iter().collect() }
    }
}

#[derive(FromPyObject)]
pub struct PyClause {
    when: String,
    condition: Option<PyExpr>,
    deletes: bool,
    /// `None` for a star.
    assignments: Option<Vec<(String, PyExpr)>>,
}

impl PyClause {
    fn parsed(self) -> Result<(When, Clause)> {
        let when = match self.when.as_str() {
            "matched" => When::Matched,
            "notMatched" => When::NotMatched,
            "notMatchedBySource" => When::NotMatchedBySource,
            other => return Err(Error::internal(format!("no clause is called {other}"))),
        };
        let assignment = |(name, value): (String, PyExpr)| Ok((parse_name(&name)?, value.0));
        let action = match self.assignments {
            _ if self.deletes => RowAction::Delete,
            Some(all) => RowAction::Assign(all.into_iter().map(assignment).collect::<Result<_>>()?),
            None => RowAction::AssignAll,
        };
        Ok((when, Clause { condition: self.condition.map(|it| it.0), action }))
    }
}

#[pyfunction]
pub fn delta_name_of_path(path: &str) -> Name {
    Target::name_of_path(path)
}

#[pyfunction]
pub fn delta_location(
    py: Python,
    session: &PySession,
    target: PyTarget,
) -> PyResult<Option<String>> {
    let Target { name, options, .. } = target.into();
    run(py, &session.0, async |job| session.0.delta_location(&name, &options, job).await)
}

/// Runs a statement on another table than its text names, whose path then needs no quoting.
#[pyfunction]
pub fn delta_statement(
    py: Python,
    session: &PySession,
    target: PyTarget,
    text: &str,
) -> PyResult<PyFrame> {
    let target = Target::from(target);
    let statement = match parse_statement(text, &session.0.parameters(Default::default()))? {
        Statement::OnTable(definitions, _, command) => {
            Statement::OnTable(definitions, target, command)
        }
        Statement::AlterTable(_, change) => {
            Statement::OnTable(Vec::new(), target, TableCommand::Alter(change))
        }
        _ => return Err(Error::internal("a statement is not about a table").into()),
    };
    Ok(run(py, &session.0, async |job| session.0.sql(statement, job).await)?.into())
}

/// UPDATE or DELETE. `rows` is the table's DataFrame.
#[pyfunction]
pub fn change_rows(py: Python, target: PyTarget, rows: &PyFrame, clause: PyClause) -> PyResult<()> {
    let (target, (_, clause)) = (target.into(), clause.parsed()?);
    rows.run(py, async |rows, job| {
        rows.session.change_rows(&target, Some(rows), RowChange::One(clause), job).await.map(drop)
    })
}

#[pyfunction]
pub fn merge_rows(
    py: Python,
    target: PyTarget,
    rows: Option<&PyFrame>,
    source: &PyFrame,
    condition: PyExpr,
    clauses: Vec<PyClause>,
    evolves_schema: bool,
) -> PyResult<PyFrame> {
    let clauses = clauses.into_iter().map(PyClause::parsed).collect::<Result<_>>()?;
    let (target, merge) =
        (target.into(), Merge { condition: condition.0, clauses, evolves_schema });
    let rows = rows.map(PyFrame::frame);
    let counts = source.run(py, async |source, job| {
        source.session.change_rows(&target, rows, RowChange::Merge(source, merge), job).await
    });
    Ok(counts?.into())
}

/// `verb` is the name of the method that made the builder.
#[pyfunction]
pub fn create_delta_table(
    py: Python,
    session: &PySession,
    name: Name,
    verb: &str,
    schema: &str,
    table: NewTable,
    comment: Option<String>,
) -> PyResult<()> {
    let if_exists = match verb {
        "create" => IfExists::Fail,
        "createIfNotExists" => IfExists::Keep,
        _ => IfExists::Replace,
    };
    let (mut table, body) =
        (table.spec()?, TableBody::Columns(parse_fields(Some(schema))?.unwrap_or_default()));
    table.comment = comment;
    let statement =
        Statement::CreateTable { name, table, body, if_exists, must_exist: verb == "replace" };
    run(py, &session.0, async |job| session.0.sql(statement, job).await.map(drop))
}
