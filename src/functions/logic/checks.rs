//! Functions with which a job inspects its own values, or stops on them.

use std::sync::Arc;

use arrow::array::NullArray;

use crate::error::{Class, Error, Result};
use crate::functions::kernel::rows::Rows;
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{Boolean, Long, Null, String};

pub const FUNCTIONS: &[Function] = &[
    ("assert_true", 1..=2, assert_true),
    ("current_catalog", 0..=0, |call| Ok(Typed::text("spark_catalog").named(call.name))),
    ("current_database", 0..=0, current_schema),
    ("current_schema", 0..=0, current_schema),
    ("raise_error", 1..=1, raise_error),
    ("$scalar_subquery", 2..=2, scalar_subquery),
    ("$violation", 2..=2, violation),
    ("typeof", 1..=1, |call| Ok(Typed::text(&call.arg_type(0).to_string()).named(call.name))),
];

fn current_schema(call: Call) -> Result<Typed> {
    let unknown = || Error::unsupported(format!("{} in this statement", call.name));
    let database = call.rules.database.as_deref().ok_or_else(unknown)?;
    Ok(Typed::text(database).named("current_schema()"))
}

fn raised(message: Option<&str>) -> Error {
    Class::Runtime.error("USER_RAISED_EXCEPTION", message.unwrap_or("null"))
}

/// A null condition fails too.
fn assert_true(call: Call) -> Result<Typed> {
    let message = Typed::text(&format!("'{}' is not true!", call.args[0].name));
    call.defaulting(1, [message]).taking(&[Boolean, String])?.partial_kernel(Null, |args| {
        let rows = Rows::of(args)?;
        let mut checks = rows.iter::<(Option<bool>, Option<&str>)>().flatten();
        match checks.find(|(holds, _)| *holds != Some(true)) {
            Some((_, message)) => Err(raised(message)),
            None => Ok(Arc::new(NullArray::new(args.rows))),
        }
    })
}

/// A subquery's value, after the number of its rows.
fn scalar_subquery(call: Call) -> Result<Typed> {
    let output = call.arg_type(1).clone();
    call.taking(&[Long, output.clone()])?.partial_kernel(output, |args| {
        if Rows::of(args)?.iter::<i64>().flatten().any(|count| count > 1) {
            let message = "A subquery that stands for one value has more than one row.";
            return Err(Class::Runtime.error("SCALAR_SUBQUERY_TOO_MANY_ROWS", message));
        }
        args.array(1)
    })
}

/// A row breaks a table's rule. It takes the error's condition and its message.
fn violation(call: Call) -> Result<Typed> {
    const CONDITIONS: [&str; 3] = [
        "DELTA_NOT_NULL_CONSTRAINT_VIOLATED",
        "DELTA_REPLACE_WHERE_MISMATCH",
        "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES",
    ];
    call.taking(&[String, String])?.partial_kernel(Boolean, |args| {
        let rows = Rows::of(args)?;
        let (given, message) = rows.iter::<(&str, &str)>().flatten().next().unwrap_or_default();
        let condition = CONDITIONS.into_iter().find(|known| *known == given);
        Err(condition.map_or_else(|| raised(Some(message)), |it| Class::Runtime.error(it, message)))
    })
}

fn raise_error(call: Call) -> Result<Typed> {
    let name =
        format!("raise_error(USER_RAISED_EXCEPTION, map(errorMessage, {}))", call.args[0].name);
    call.named(name)
        .taking(&[String])?
        .partial_kernel(Null, |args| Err(raised(Rows::of(args)?.iter::<&str>().next().flatten())))
}
