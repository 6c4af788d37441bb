//! Users' functions, on their way into plans.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pyo3::prelude::*;

use super::expr::{PyExpr, unwrap_all};
use super::session::PySession;
use crate::error::Error;
use crate::plan::{AddedFile, Broadcast, DataType, Expr, PythonFunction, Udf, UdfKind};

#[pyclass(name = "Function", module = "firesteel._native", frozen)]
pub struct PyFunction(pub Arc<PythonFunction>);

impl PyFunction {
    pub fn inside(object: &Bound<PyAny>) -> PyResult<Arc<PythonFunction>> {
        Ok(object.cast::<Self>()?.get().0.clone())
    }
}

#[pymethods]
impl PyFunction {
    #[new]
    fn new(
        session: &PySession,
        name: String,
        pickled: &[u8],
        broadcasts: Vec<(u64, PathBuf)>,
        files: Vec<(PathBuf, bool)>,
    ) -> PyResult<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let file = |(path, is_importable)| AddedFile { path, is_importable };
        Ok(Self(Arc::new(PythonFunction {
            id: NEXT.fetch_add(1, Ordering::Relaxed),
            name,
            pickled: pickled.to_vec(),
            broadcasts: broadcasts.into_iter().map(|(id, path)| Broadcast { id, path }).collect(),
            files: files.into_iter().map(file).collect(),
            batching: session.0.python_batching()?,
        })))
    }
}

#[pyclass(name = "Udf", module = "firesteel._native", frozen)]
pub struct PyUdf(Udf);

#[pymethods]
impl PyUdf {
    #[new]
    fn new(
        function: &PyFunction,
        kind: &str,
        output: &str,
        keywords: Vec<String>,
        is_deterministic: bool,
    ) -> PyResult<Self> {
        let kind = match kind {
            "scalar" => UdfKind::Scalar,
            "iterator" => UdfKind::Iterator,
            "aggregate" => UdfKind::Aggregate,
            other => return Err(Error::internal(format!("the kind of UDF {other}")).into()),
        };
        let (function, output) = (function.0.clone(), DataType::from_json(output)?);
        Ok(Self(Udf { function, kind, output, keywords: keywords.into(), is_deterministic }))
    }

    fn call(&self, args: Vec<PyExpr>) -> PyExpr {
        Expr::Udf { udf: self.0.clone(), args: unwrap_all(args) }.into()
    }

    fn register(&self, session: &PySession, name: &str) {
        session.0.udfs.register(name, self.0.clone());
    }
}
