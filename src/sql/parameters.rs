//! What a statement's text takes from outside it.

use std::collections::HashMap;

use datafusion::common::ScalarValue;

use crate::error::{Class, Result};
use crate::plan::{Expr, ExprRef, Literal};

pub const NOT_CONSTANT: &str = "NON_FOLDABLE_ARGUMENT";

/// Gives `None` for an expression that is no constant.
type Evaluate = dyn Fn(&Expr) -> Result<Option<Literal>> + Send + Sync;

#[derive(Default)]
pub struct Parameters {
    /// The values of `:name` and of each `?`, by name or by position from 1.
    pub values: HashMap<String, ExprRef>,
    /// With a session, any expression of constants and variables may stand where a literal may.
    pub evaluate: Option<Box<Evaluate>>,
}

impl Parameters {
    pub fn constant(&self, expr: &Expr) -> Result<Literal> {
        let value = match (expr, &self.evaluate) {
            (Expr::Literal(literal), _) => Some(literal.clone()),
            (_, Some(evaluate)) => evaluate(expr)?,
            (_, None) => None,
        };
        value.ok_or_else(|| {
            Class::Analysis.error(NOT_CONSTANT, format!("{expr} must be a constant."))
        })
    }

    pub fn whole_number(&self, expr: &Expr) -> Result<i64> {
        let (condition, problem) = match self.constant(expr)?.value {
            ScalarValue::Int32(Some(number)) => return Ok(number.into()),
            ScalarValue::Int64(Some(number)) => return Ok(number),
            value if value.is_null() => ("INVALID_LIMIT_LIKE_EXPRESSION.IS_NULL", "cannot be null"),
            _ => ("INVALID_LIMIT_LIKE_EXPRESSION.DATA_TYPE", "must be a whole number"),
        };
        Err(Class::Analysis.error(condition, format!("{expr} {problem}.")))
    }
}
