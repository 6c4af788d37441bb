//! The expression inside a `Column`.

use std::sync::Arc;

use pyo3::prelude::*;

use super::values;
use crate::error::Error;
use crate::plan::{DataType, Expr, ExprRef, RelationId};
use crate::sql;

#[pyclass(name = "Expr", module = "firesteel._native", frozen, from_py_object)]
#[derive(Clone)]
pub struct PyExpr(pub ExprRef);

impl From<Expr> for PyExpr {
    fn from(expr: Expr) -> Self {
        Self(Arc::new(expr))
    }
}

pub fn unwrap_all(exprs: Vec<PyExpr>) -> Vec<ExprRef> {
    exprs.into_iter().map(|expr| expr.0).collect()
}

#[pymethods]
impl PyExpr {
    #[staticmethod]
    #[pyo3(signature = (name, origin=None))]
    fn column(name: &str, origin: Option<RelationId>) -> PyResult<Self> {
        Ok(Expr::column(name, origin)?.into())
    }

    /// A column whose name is taken as it is, dots and all.
    #[staticmethod]
    #[pyo3(signature = (name, origin=None))]
    fn exact_column(name: String, origin: Option<RelationId>) -> Self {
        Expr::Column { path: vec![name], origin }.into()
    }

    #[staticmethod]
    fn literal(value: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Expr::Literal(values::literal(value)?).into())
    }

    #[staticmethod]
    fn call(name: &str, args: Vec<Self>) -> Self {
        Self(Expr::call(name, unwrap_all(args)))
    }

    #[staticmethod]
    fn sql(text: &str) -> PyResult<Self> {
        Ok(Self(sql::parse_expr(text)?))
    }

    fn extract(&self, key: Self) -> Self {
        Expr::Extract { base: self.0.clone(), key: key.0 }.into()
    }

    /// `to` is a type's DDL, or its JSON.
    fn cast(&self, to: &str, null_on_error: bool) -> PyResult<Self> {
        let to = if to.starts_with(['{', '"']) {
            DataType::from_json(to)?
        } else {
            sql::parse_type(to)?
        };
        Ok(Expr::Cast { value: self.0.clone(), to, null_on_error }.into())
    }

    fn alias(&self, name: String, metadata: Option<&str>) -> PyResult<Self> {
        let metadata = metadata.map(serde_json::from_str).transpose().map_err(Error::argument)?;
        Ok(Expr::Alias { value: self.0.clone(), name, metadata }.into())
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}
