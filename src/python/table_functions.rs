//! The engine behind `udtf`.

use std::sync::Arc;

use pyo3::prelude::*;

use super::callbacks::{call_back, on_own_thread};
use super::expr::{PyExpr, unwrap_all};
use super::frame::PyFrame;
use super::functions::PyFunction;
use super::session::{PySession, parse_fields};
use super::values::RowMaker;
use crate::plan::{
    Step, TableFunction, TableFunctionAnalysis, TableFunctionArgument, TableFunctionCall,
};

const ANALYSIS_FAILED: &str = "TABLE_VALUED_FUNCTION_FAILED_TO_ANALYZE_IN_PYTHON";

#[pyclass(name = "TableFunction", module = "firesteel._native", frozen)]
pub struct PyTableFunction(Arc<TableFunction>);

/// `callback` gets each argument as its keyword, its type's JSON, a list of its value if that is
/// constant, and whether it is a table.
fn analysis(
    callback: &Bound<PyAny>,
    arguments: &[TableFunctionArgument],
    is_lateral: bool,
) -> PyResult<TableFunctionAnalysis> {
    let (maker, mut described) = (RowMaker::new(callback.py())?, Vec::new());
    for TableFunctionArgument { keyword, data_type, constant, is_table } in arguments {
        let value = constant.as_ref().map(|value| maker.values(value, data_type)).transpose()?;
        let json = data_type.to_json().to_string();
        described.push((keyword.clone(), json, value.unwrap_or_default(), *is_table));
    }
    let answer = callback.call1((described, is_lateral))?;
    let exprs = |name: &str| -> PyResult<Option<_>> {
        Ok(answer.getattr(name)?.extract::<Option<Vec<PyExpr>>>()?.map(unwrap_all))
    };
    let schema: String = answer.getattr("schema")?.extract()?;
    Ok(TableFunctionAnalysis {
        function: PyFunction::inside(&answer.getattr("function")?)?,
        output: parse_fields(Some(&schema))?.unwrap_or_default(),
        partition: exprs("partition")?,
        order: exprs("order")?.unwrap_or_default(),
        selection: exprs("selection")?.unwrap_or_default(),
    })
}

#[pymethods]
impl PyTableFunction {
    #[new]
    fn new(name: String, takes_batches: bool, callback: Py<PyAny>) -> Self {
        let what = format!("The analysis of the table function `{name}`");
        let analyze = move |arguments: &[TableFunctionArgument], is_lateral: bool| {
            on_own_thread(|| {
                call_back(ANALYSIS_FAILED, &what, |py| {
                    analysis(callback.bind(py), arguments, is_lateral)
                })
            })
        };
        Self(Arc::new(TableFunction { name, takes_batches, analyze: Box::new(analyze) }))
    }

    /// Appends its columns to those of `input`.
    fn call(
        &self,
        py: Python,
        input: &PyFrame,
        args: Vec<(Option<String>, PyExpr)>,
    ) -> PyResult<PyFrame> {
        let call = TableFunctionCall {
            function: self.0.clone(),
            args: args.into_iter().map(|(keyword, arg)| (keyword, arg.0)).collect(),
            names: Vec::new(),
            qualifier: None,
            outer: false,
        };
        input.then(py, Step::TableFunction(call))
    }

    fn register(&self, session: &PySession) {
        session.0.table_functions.register(&self.0.name, self.0.clone());
    }
}
