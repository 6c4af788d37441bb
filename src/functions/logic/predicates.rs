//! Comparisons, null tests and boolean logic. These stay DataFusion's own expressions, so that
//! its optimizer and our sources can read them.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray};
use arrow::datatypes::Float64Type;
use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};

use crate::error::Result;
use crate::functions::coercion::{comparison_type, differ_only_in_names};
use crate::functions::collections::order::check_orderable;
use crate::functions::kernel::{Args, Guarantees, apply_with};
use crate::functions::keys::normalized;
use crate::functions::{Call, Function, MANY, Typed};
use crate::plan::DataType;

/// The kernel around each floating-point operand of a comparison.
pub const NORMALIZE_FLOAT: &str = "normalize_float";

pub const FUNCTIONS: &[Function] = &[
    ("=", 2..=2, |call| compare(call.infix("="), Operator::Eq)),
    ("<=>", 2..=2, |call| null_safe_equal(call.infix("<=>"))),
    ("equal_null", 2..=2, null_safe_equal),
    ("<", 2..=2, |call| compare(call.infix("<"), Operator::Lt)),
    ("<=", 2..=2, |call| compare(call.infix("<="), Operator::LtEq)),
    (">", 2..=2, |call| compare(call.infix(">"), Operator::Gt)),
    (">=", 2..=2, |call| compare(call.infix(">="), Operator::GtEq)),
    ("!=", 2..=2, not_equal),
    ("between", 3..=3, between),
    ("in", 1..=MANY, is_in),
    ("and", 2..=2, |call| logic(call.infix("AND"), Operator::And)),
    ("or", 2..=2, |call| logic(call.infix("OR"), Operator::Or)),
    ("not", 1..=1, not),
    ("isnull", 1..=1, |call| null_test(call, "IS NULL", Expr::is_null)),
    ("isnotnull", 1..=1, |call| null_test(call, "IS NOT NULL", Expr::is_not_null)),
    ("isnan", 1..=1, is_nan),
];

fn operator(call: Call, operator: Operator) -> Result<Typed> {
    call.expression(DataType::Boolean, |mut args| {
        binary_expr(args.remove(0), operator, args.remove(0))
    })
}

/// Checks that the operands, by now of one type, have an order, and gives floats Spark's.
fn ordered(mut call: Call) -> Result<Call> {
    let common = call.arg_type(0).clone();
    check_orderable(&call, &common)?;
    if common == DataType::Null {
        return call.cast_all(&DataType::Boolean);
    }
    if common.contains(&DataType::is_floating) {
        for arg in &mut call.args {
            arg.expr = apply_with(
                NORMALIZE_FLOAT,
                normalize_float,
                Guarantees::ALL,
                vec![arg.clone()],
                &common,
                call.rules,
            );
        }
    }
    Ok(call)
}

fn normalize_float(args: &Args) -> Result<ArrayRef> {
    normalized(&args.array(0)?)
}

fn null_safe_equal(call: Call) -> Result<Typed> {
    Ok(compare(call, Operator::IsNotDistinctFrom)?.with_nullable(false))
}

fn compare(call: Call, comparison: Operator) -> Result<Typed> {
    let common = comparison_type(&call.args[0], &call.args[1], call.rules)
        .ok_or_else(|| call.operands_differ())?;
    operator(ordered(call.cast_all(&common)?)?, comparison)
}

fn not_equal(call: Call) -> Result<Typed> {
    let name = format!("(NOT ({} = {}))", call.args[0].name, call.args[1].name);
    compare(call.named(name), Operator::NotEq)
}

fn between(call: Call) -> Result<Typed> {
    let bound = |comparison, index: usize| {
        crate::functions::call(
            comparison,
            vec![call.args[0].clone(), call.args[index].clone()],
            call.rules,
        )
    };
    Ok(crate::functions::call("and", vec![bound(">=", 1)?, bound("<=", 2)?], call.rules)?
        .named(call.name))
}

fn is_in(call: Call) -> Result<Typed> {
    let names = call.arg_names();
    let name = format!("({} IN ({}))", names[0], names[1..].join(", "));
    let mut call = call.named(name);
    let first = call.arg_type(0).clone();
    if call.args.iter().all(|arg| differ_only_in_names(&first, &arg.data_type)) {
        call = call.cast_all(&first.nullable())?;
    }
    call.unify(0..call.args.len())?;
    ordered(call)?.expression(DataType::Boolean, |mut args| match args.split_off(1) {
        list if list.is_empty() => lit(false),
        list => args.remove(0).in_list(list, false),
    })
}

fn logic(call: Call, connective: Operator) -> Result<Typed> {
    let is_boolean = |arg: &Typed| matches!(arg.data_type, DataType::Boolean | DataType::Null);
    let is_text = |arg: &Typed| call.rules.ansi && arg.data_type == DataType::String;
    if !call.args.iter().any(is_boolean) {
        return Err(call.mismatch(
            "DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE",
            format!("{connective} takes booleans"),
        ));
    }
    if !call.args.iter().all(|arg| is_boolean(arg) || is_text(arg)) {
        return Err(call.operands_differ());
    }
    operator(call.cast_all(&DataType::Boolean)?, connective)
}

fn not(call: Call) -> Result<Typed> {
    let name = format!("(NOT {})", call.args[0].name);
    call.named(name)
        .taking(&[DataType::Boolean])?
        .expression(DataType::Boolean, |mut args| !args.remove(0))
}

fn null_test(call: Call, spelling: &str, test: fn(Expr) -> Expr) -> Result<Typed> {
    let name = format!("({} {spelling})", call.args[0].name);
    Ok(call
        .named(name)
        .expression(DataType::Boolean, |mut args| test(args.remove(0)))?
        .with_nullable(false))
}

fn is_nan(call: Call) -> Result<Typed> {
    let guarantees = Guarantees { never_fails: true, keeps_null: false };
    let result =
        call.taking(&[DataType::Double])?.kernel_with(guarantees, DataType::Boolean, |args| {
            let values = args.array(0)?;
            let tests = values
                .as_primitive::<Float64Type>()
                .iter()
                .map(|value| Some(value.is_some_and(f64::is_nan)));
            Ok(Arc::new(tests.collect::<BooleanArray>()))
        })?;
    Ok(result.with_nullable(false))
}
