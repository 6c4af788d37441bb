//! The expression inside a `Column`.

use std::sync::Arc;

use pyo3::prelude::*;

use super::values;
use crate::error::Error;
use crate::plan::{
    Bound as FrameBound, DataType, Expr, ExprRef, Modifiers, WindowFrame, WindowSpec,
};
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
    fn column(name: &str) -> PyResult<Self> {
        Ok(Expr::column(name, None)?.into())
    }

    /// A column whose name is taken as it is, dots and all.
    #[staticmethod]
    fn exact_column(name: String) -> Self {
        Expr::Column { path: vec![name], origin: None }.into()
    }

    #[staticmethod]
    fn ordinal(position: i64) -> Self {
        Expr::Ordinal(position).into()
    }

    #[staticmethod]
    fn matching(pattern: String) -> Self {
        Expr::Matching(pattern).into()
    }

    #[staticmethod]
    fn distinct_call(name: String, args: Vec<Self>) -> Self {
        let modifiers = Modifiers { distinct: true, ..Modifiers::default() };
        Expr::Modified { name, args: unwrap_all(args), modifiers }.into()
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

    fn aliases(&self, names: Vec<String>) -> Self {
        Expr::Aliases { value: self.0.clone(), names }.into()
    }

    /// Replaces any direction that the expression has.
    fn sorted(&self, descending: bool, nulls_first: bool) -> Self {
        let value = if let Expr::Sorted { value, .. } = &*self.0 { value } else { &self.0 };
        Expr::Sorted { value: value.clone(), descending, nulls_first }.into()
    }

    fn as_lambda(&self, parameters: Vec<String>) -> Self {
        Expr::Lambda { parameters, body: self.0.clone() }.into()
    }

    /// A frame says whether it counts rows, and has two offsets, which are `None` if unbounded.
    fn over(
        &self,
        partition: Vec<Self>,
        order: Vec<Self>,
        frame: Option<(bool, Option<i64>, Option<i64>)>,
    ) -> Self {
        let bound = |offset| match offset {
            None => FrameBound::Unbounded,
            Some(0i64) => FrameBound::Current,
            Some(offset) => FrameBound::Offset(Expr::literal(offset, DataType::Long)),
        };
        let frame = frame.map(|(rows, start, end)| WindowFrame {
            rows,
            start: bound(start),
            end: bound(end),
        });
        let spec = WindowSpec { partition: unwrap_all(partition), order: unwrap_all(order), frame };
        Expr::Window { function: self.0.clone(), spec }.into()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}
