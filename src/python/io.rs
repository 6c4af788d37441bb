//! The engine behind `spark.read` and `df.write`.

use pyo3::prelude::*;

use super::frame::PyFrame;
use super::run::run;
use super::session::{PySession, parse_fields};
use crate::plan::{ReadRequest, SaveMode, WriteRequest};

#[pyfunction]
pub fn read(
    py: Python,
    session: &PySession,
    format: Option<String>,
    paths: Vec<String>,
    schema: Option<&str>,
    options: Vec<(String, String)>,
) -> PyResult<PyFrame> {
    let request = ReadRequest {
        format,
        paths,
        schema: parse_fields(schema)?,
        options: options.into_iter().collect(),
    };
    Ok(run(py, &session.0, async |job| session.0.read(&request, job).await)?.into())
}

#[pyfunction]
pub fn write(
    py: Python,
    frame: &PyFrame,
    format: Option<String>,
    mode: &str,
    partition_by: Vec<String>,
    options: Vec<(String, String)>,
) -> PyResult<()> {
    let request = WriteRequest {
        format,
        mode: mode.parse()?,
        partition_by,
        options: options.into_iter().collect(),
    };
    frame.run(py, async |frame, job| frame.save(&request, job).await)
}

#[pyfunction]
pub fn check_save_mode(name: &str) -> PyResult<()> {
    Ok(name.parse::<SaveMode>().map(drop)?)
}
