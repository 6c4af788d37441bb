//! The engine behind `spark.dataSource`. `firesteel.sql._data_sources` has the other side.

use std::any::Any;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::callbacks::call_back;
use super::frame::PyFrame;
use super::functions::PyFunction;
use super::session::{PySession, parse_fields};
use super::values::RowMaker;
use crate::connectors::{PythonFormat, PythonInstance, check_plain_write};
use crate::error::{Error, Result};
use crate::io::{Comparison, Filter, Test};
use crate::plan::{DataType, Field, PythonFunction, ReadRequest};

const FAILED: &str = "PYTHON_DATA_SOURCE_ERROR";

struct Format(Py<PyAny>);

struct Instance(Py<PyAny>);

impl PythonFormat for Format {
    fn open(&self, request: &ReadRequest) -> Result<(Vec<Field>, Arc<dyn PythonInstance>)> {
        let options: Vec<_> = request.options.iter().collect();
        let schema = request.schema.clone().map(|it| DataType::struct_of(it).to_json().to_string());
        let open = |py: Python| -> PyResult<(String, Py<PyAny>)> {
            let instance =
                self.0.bind(py).call_method1("open", (&request.paths, schema, options))?;
            Ok((instance.getattr("schema")?.extract()?, instance.unbind()))
        };
        let (schema, instance) = call_back(FAILED, "Creating a Python data source", open)?;
        Ok((parse_fields(Some(&schema))?.unwrap_or_default(), Arc::new(Instance(instance))))
    }
}

impl PythonInstance for Instance {
    fn plan(&self, filters: &[Filter]) -> Result<(Arc<PythonFunction>, Vec<Vec<u8>>)> {
        call_back(FAILED, "Planning the read of a Python data source", |py| {
            let answer = self.0.bind(py).call_method1("plan", (tests(py, filters)?,))?;
            let partitions: Vec<PyBackedBytes> = answer.get_item(1)?.extract()?;
            let partitions = partitions.iter().map(|pickled| pickled.to_vec()).collect();
            Ok((PyFunction::inside(&answer.get_item(0)?)?, partitions))
        })
    }
}

/// A field's path, an operator, its values, and whether those are instants.
type PyTest<'py> = (Vec<String>, &'static str, Vec<Bound<'py, PyAny>>, bool);

/// The tests that must all hold. PySpark has no class for an `OR`.
fn tests<'py>(py: Python<'py>, filters: &[Filter]) -> PyResult<Vec<PyTest<'py>>> {
    let (maker, mut tests) = (RowMaker::new(py)?, Vec::new());
    let mut open: Vec<&Filter> = filters.iter().rev().collect();
    while let Some(filter) = open.pop() {
        let (path, data_type, test) = match filter {
            Filter::Test { path, data_type, test } => (path, data_type, test),
            Filter::And(first, second) => {
                open.extend([&**second, &**first]);
                continue;
            }
            Filter::Or(..) => continue,
        };
        let (operator, constants) = match test {
            Test::IsNull => ("is null", Vec::new()),
            Test::IsNotNull => ("is not null", Vec::new()),
            Test::In(values) => ("in", values.clone()),
            Test::StartsWith(start) => ("starts with", vec![start.as_str().into()]),
            Test::Compare(comparison, value) => (symbol(*comparison), vec![value.clone()]),
        };
        let mut values = Vec::new();
        for constant in constants {
            values.extend(maker.values(&constant.to_array().map_err(Error::from)?, data_type)?);
        }
        tests.push((path.clone(), operator, values, *data_type == DataType::Timestamp));
    }
    Ok(tests)
}

fn symbol(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::NotEqual => "!=",
        Comparison::Less => "<",
        Comparison::LessOrEqual => "<=",
        Comparison::Greater => ">",
        Comparison::GreaterOrEqual => ">=",
    }
}

#[pyfunction]
pub fn register_data_source(session: &PySession, name: &str, format: Py<PyAny>) -> PyResult<()> {
    Ok(session.0.register_format(name, Arc::new(Format(format)))?)
}

/// What was registered under a writer's format, if anything was, once it proves to suit the write.
#[pyfunction]
pub fn data_source_to_write(
    py: Python,
    frame: &PyFrame,
    format: Option<&str>,
    mode: &str,
    partition_by: Vec<String>,
) -> PyResult<Option<Py<PyAny>>> {
    let Some((name, format)) = frame.session().python_format(format) else { return Ok(None) };
    check_plain_write(&name, mode.parse()?, &partition_by)?;
    Ok((&*format as &dyn Any).downcast_ref::<Format>().map(|format| format.0.clone_ref(py)))
}
