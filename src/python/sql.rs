//! The engine behind `spark.sql`, views and tables.

use std::collections::HashMap;

use pyo3::prelude::*;

use super::expr::PyExpr;
use super::frame::PyFrame;
use super::run::run;
use super::session::PySession;
use crate::plan::{
    self, Buckets, GLOBAL_VIEWS, IfExists, Insert, InsertMode, Matching, Name, Statement, TableSpec,
};
use crate::sql::{parse_statement, parse_table_name};

fn view_name(name: &str, is_global: bool) -> PyResult<Name> {
    Ok(is_global
        .then(|| GLOBAL_VIEWS.to_owned())
        .into_iter()
        .chain(parse_table_name(name)?)
        .collect())
}

#[pyfunction]
pub fn sql(
    py: Python,
    session: &PySession,
    text: &str,
    parameters: HashMap<String, PyExpr>,
) -> PyResult<PyFrame> {
    let values = parameters.into_iter().map(|(name, value)| (name, value.0)).collect();
    let statement = parse_statement(text, &session.0.parameters(values))?;
    let is_command = !matches!(statement, Statement::Query(_));
    let mut frame: PyFrame =
        run(py, &session.0, async |job| session.0.sql(statement, job).await)?.into();
    frame.is_command = is_command;
    Ok(frame)
}

#[pyfunction]
pub fn table(
    py: Python,
    session: &PySession,
    name: &str,
    options: Vec<(String, String)>,
) -> PyResult<PyFrame> {
    let (name, options) = (parse_table_name(name)?, options.into_iter().collect());
    Ok(run(py, &session.0, async |job| session.0.table(&name, &options, job).await)?.into())
}

#[pyfunction]
pub fn table_exists(py: Python, session: &PySession, name: Name) -> PyResult<bool> {
    run(py, &session.0, async |job| session.0.table_exists(&name, job).await)
}

#[pyfunction]
pub fn table_details(
    py: Python,
    session: &PySession,
    name: Name,
) -> PyResult<(Name, Option<&'static str>, Option<String>)> {
    run(py, &session.0, async |job| session.0.table_details(&name, job).await)
}

#[pyfunction]
pub fn table_keys(
    py: Python,
    session: &PySession,
    name: Name,
) -> PyResult<(Vec<String>, Vec<String>)> {
    run(py, &session.0, async |job| session.0.table_keys(&name, job).await)
}

#[pyfunction]
pub fn current_database(session: &PySession) -> String {
    session.0.names.current_database()
}

#[pyfunction]
pub fn create_view(
    py: Python,
    frame: &PyFrame,
    name: &str,
    is_global: bool,
    replaces: bool,
) -> PyResult<()> {
    let (name, if_exists) =
        (view_name(name, is_global)?, if replaces { IfExists::Replace } else { IfExists::Fail });
    frame.run(py, async |frame, _| frame.create_view(&name, if_exists))
}

#[pyfunction]
pub fn drop_view(py: Python, session: &PySession, name: &str, is_global: bool) -> PyResult<bool> {
    let name = view_name(name, is_global)?;
    run(py, &session.0, async |job| session.0.drop_temporary_view(&name, job).await)
}

#[pyfunction]
pub fn uncache_table(py: Python, session: &PySession, name: &str) -> PyResult<()> {
    let name = parse_table_name(name)?;
    run(py, &session.0, async |job| session.0.uncache_table(&name, job).await)
}

#[pyfunction]
pub fn clear_cache(session: &PySession) {
    session.0.caches.clear();
}

/// The number of buckets, their columns, and those that their rows are sorted by.
type BucketSpec = (i64, Vec<String>, Vec<String>);

#[derive(FromPyObject)]
pub struct NewTable {
    format: Option<String>,
    options: Vec<(String, String)>,
    partition_by: Vec<String>,
    buckets: Option<BucketSpec>,
    properties: Vec<(String, String)>,
}

impl NewTable {
    pub fn spec(self) -> PyResult<TableSpec> {
        let Self { format, options, partition_by, buckets, properties } = self;
        let buckets =
            buckets.map(|(count, columns, sorted_by)| Buckets::new(count, columns, sorted_by));
        let buckets = buckets.transpose()?;
        Ok(TableSpec { format, options, partition_by, buckets, properties, ..Default::default() })
    }
}

#[pyfunction]
pub fn table_layout(transforms: Vec<PyExpr>) -> PyResult<(Vec<String>, Option<BucketSpec>)> {
    let transforms: Vec<_> = transforms.into_iter().map(|transform| transform.0).collect();
    let (partition_by, buckets) = plan::table_layout(&transforms)?;
    Ok((partition_by, buckets.map(|it| (it.count.into(), it.columns, it.sorted_by))))
}

#[pyfunction]
pub fn save_as_table(
    py: Python,
    frame: &PyFrame,
    name: &str,
    mode: &str,
    table: NewTable,
    replaces: bool,
) -> PyResult<()> {
    let (name, mode, table) = (parse_table_name(name)?, mode.parse()?, table.spec()?);
    frame.run(py, async |frame, job| frame.save_as_table(&name, table, (mode, replaces), job).await)
}

#[pyfunction]
pub fn insert_into(
    py: Python,
    frame: &PyFrame,
    name: &str,
    overwrite: bool,
    by_name: bool,
    options: Vec<(String, String)>,
    replaced: Option<PyExpr>,
) -> PyResult<()> {
    let insert = Insert {
        table: parse_table_name(name)?,
        mode: if overwrite { InsertMode::Overwrite } else { InsertMode::Append },
        options: options.into_iter().collect(),
        matching: if by_name { Matching::ByName } else { Matching::ByPosition },
        partition: Vec::new(),
        replaced: replaced.map(|condition| condition.0),
    };
    frame.run(py, async |frame, job| frame.insert_into(&insert, job).await)
}

#[pyfunction]
pub fn table_name(name: &str) -> PyResult<Name> {
    Ok(parse_table_name(name)?)
}
