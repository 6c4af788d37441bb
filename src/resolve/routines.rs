//! Calls of functions that are defined in SQL, arguments by name, and constants.

use std::sync::Arc;

use datafusion::common::ScalarValue;

use super::relation::{Context, Relation};
use super::scope::{Clause, Scope};
use crate::error::{Error, Result};
use crate::functions::Typed;
use crate::functions::cast::cast;
use crate::functions::program::{Program, ids_in};
use crate::functions::python::has_python_call;
use crate::plan::{DataType, Expr, ExprRef, Literal};

/// Its arguments are the function's name, how many values the caller gave, a cast of each value, and
/// the body as a lambda.
pub const ROUTINE: &str = "$routine";

/// The body sees the values under the names of the `parameters`, if it has any.
pub fn call_of_routine(
    name: &str,
    given: usize,
    values: Vec<ExprRef>,
    parameters: Vec<String>,
    body: ExprRef,
) -> ExprRef {
    let head = [Expr::literal(name, DataType::String), Expr::literal(given as i64, DataType::Long)];
    Expr::call(
        ROUTINE,
        head.into_iter().chain(values).chain([Arc::new(Expr::Lambda { parameters, body })]),
    )
}

impl Scope<'_> {
    pub(super) fn routine(&mut self, args: &[ExprRef]) -> Result<Typed> {
        let garbled = || Error::argument(format!("{ROUTINE} cannot be called."));
        let [name, given, args @ .., body] = args else { return Err(garbled()) };
        let (Expr::Literal(name), Expr::Lambda { parameters, body }) = (&**name, &**body) else {
            return Err(garbled());
        };
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for arg in args {
            let Expr::Cast { value, to, .. } = &**arg else { return Err(garbled()) };
            let value = self.value(value)?;
            names.push(value.name.clone());
            values.push(cast(value, to, false, self.rules)?);
        }
        names.truncate(self.value(given)?.integer().unwrap_or_default() as usize);
        let depth = self.parameters.len();
        self.parameters.extend(parameters.iter().cloned().zip(values));
        let result = self.value(body);
        self.parameters.truncate(depth);
        Ok(result?.named(format!("{}({})", name.value, names.join(", "))).with_nullable(true))
    }
}

/// The arguments by position, of a built-in function that takes them by name too.
pub fn in_order(function: &str, args: &[ExprRef]) -> Result<Vec<ExprRef>> {
    let text = |value| Some(Expr::literal(value, DataType::String));
    let parameters = match function.trim_end_matches("_outer") {
        _ if args.iter().all(|arg| arg.as_named_argument().is_none()) => return Ok(args.to_vec()),
        "explode" | "posexplode" => vec![("collection", None)],
        "inline" | "variant_explode" => vec![("input", None)],
        "mask" => vec![
            ("str", None),
            ("upperChar", text("X")),
            ("lowerChar", text("x")),
            ("digitChar", text("n")),
            ("otherChar", Some(Expr::null())),
        ],
        _ => return Ok(args.to_vec()),
    };
    Expr::arguments_in_order(function, &parameters, args)
}

/// `None` if it needs a row.
pub fn known_value(value: &Typed) -> Result<Option<Literal>> {
    if !ids_in(&value.expr).is_empty() || has_python_call(&value.expr) {
        return Ok(None);
    }
    let column = Program::new(&value.expr, |_| None)?.run(Vec::new(), 1)?;
    Ok(Some(Literal {
        value: ScalarValue::try_from_array(&column, 0)?,
        data_type: value.data_type.clone(),
    }))
}

/// The value of an expression of constants and variables, or `None` for any other.
pub fn constant(expr: &Expr, context: &Context) -> Result<Option<Literal>> {
    if expr.has_subquery() {
        return Ok(None);
    }
    let nothing = Arc::new(Relation::of_partitions(&[], vec![Vec::new()])?);
    known_value(&Scope::new(&nothing, context, Clause::Select).value(expr)?)
}
