//! Arithmetic operators. Under ANSI an overflow or a zero divisor is an error; without it,
//! integers wrap and the rest gives null. DataFusion's operators do neither.

use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, AsArray, PrimitiveArray};
use arrow::compute::kernels::{bitwise, numeric};
use arrow::datatypes::{
    Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, i256,
};

use crate::error::{Class, Error, Result};
use crate::functions::coercion::{operand_as_decimal, wider_type};
use crate::functions::decimal::{Exact, divide_half_up};
use crate::functions::kernel::{Args, ansi_error};
use crate::functions::{Call, Function, Rules, Typed};
use crate::plan::{DataType, MAX_PRECISION};

pub const FUNCTIONS: &[Function] = &[
    ("+", 2..=2, |call| binary::<ADD>(call.infix("+"))),
    ("-", 2..=2, |call| binary::<SUBTRACT>(call.infix("-"))),
    ("*", 2..=2, |call| binary::<MULTIPLY>(call.infix("*"))),
    ("/", 2..=2, |call| binary::<DIVIDE>(call.infix("/"))),
    ("%", 2..=2, |call| binary::<REMAINDER>(call.infix("%"))),
    ("div", 2..=2, |call| integral_divide(call.infix("div"))),
    ("&", 2..=2, |call| bitwise_operator(call, |args| bitwise_kernel(args, '&'))),
    ("|", 2..=2, |call| bitwise_operator(call, |args| bitwise_kernel(args, '|'))),
    ("^", 2..=2, |call| bitwise_operator(call, |args| bitwise_kernel(args, '^'))),
    ("negative", 1..=1, negative),
    ("unary-", 1..=1, |call| negative(prefix(call, '-'))),
    ("unary+", 1..=1, |call| positive(prefix(call, '+'))),
    ("power", 2..=2, |call| power(call.spelt("POWER"))),
    ("pow", 2..=2, power),
];

const ADD: char = '+';
const SUBTRACT: char = '-';
const MULTIPLY: char = '*';
const DIVIDE: char = '/';
const REMAINDER: char = '%';

/// The fewest fraction digits that a result keeps when it must give some up.
const MIN_ADJUSTED_SCALE: u8 = 6;

fn prefix(call: Call, sign: char) -> Call {
    let name = format!("({sign} {})", call.args[0].name);
    call.named(name)
}

/// Brings the operands to one numeric type, or to a decimal each, and returns the result's type.
fn coerce_operands(call: &mut Call, operator: char) -> Result<DataType> {
    if call.args.iter().any(|arg| arg.data_type.is_datetime()) {
        return Err(Error::unsupported(format!(
            "arithmetic on dates and timestamps, as in {}",
            call.name
        )));
    }
    for index in 0..2 {
        if !call.rules.ansi && *call.arg_type(index) == DataType::String {
            call.cast(index, &DataType::Double)?;
        }
    }
    let has_decimal = call.args.iter().any(|arg| matches!(arg.data_type, DataType::Decimal(..)));
    if has_decimal
        && let (Some(left), Some(right)) =
            (operand_as_decimal(&call.args[0]), operand_as_decimal(&call.args[1]))
    {
        call.cast(0, &DataType::Decimal(left.0, left.1))?;
        call.cast(1, &DataType::Decimal(right.0, right.1))?;
        return Ok(decimal_result(operator, left, right));
    }
    let common = match wider_type(call.arg_type(0), call.arg_type(1), call.rules) {
        None => return Err(call.operands_differ()),
        Some(DataType::Null) => DataType::Double,
        Some(other) if !other.is_numeric() => {
            let detail = format!("{operator} takes numbers, not {}", other.sql());
            return Err(call.mismatch("DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE", detail));
        }
        Some(_) if operator == DIVIDE && !has_decimal => DataType::Double,
        Some(number) => number,
    };
    call.cast(0, &common)?;
    call.cast(1, &common)?;
    Ok(match common {
        DataType::Decimal(precision, scale) => {
            decimal_result(operator, (precision, scale), (precision, scale))
        }
        other => other,
    })
}

fn decimal_result(operator: char, (p1, s1): (u8, u8), (p2, s2): (u8, u8)) -> DataType {
    let (whole, scale) = match operator {
        MULTIPLY => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        DIVIDE => (p1 - s1 + s2, MIN_ADJUSTED_SCALE.max(s1 + p2 + 1)),
        REMAINDER => ((p1 - s1).min(p2 - s2), s1.max(s2)),
        _ => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
    };
    match whole + scale {
        precision @ ..=MAX_PRECISION => DataType::Decimal(precision, scale),
        _ => DataType::Decimal(
            MAX_PRECISION,
            MAX_PRECISION.saturating_sub(whole).max(scale.min(MIN_ADJUSTED_SCALE)),
        ),
    }
}

fn binary<const OPERATOR: char>(mut call: Call) -> Result<Typed> {
    let output = coerce_operands(&mut call, OPERATOR)?;
    let may_give_null =
        matches!(OPERATOR, DIVIDE | REMAINDER) || matches!(output, DataType::Decimal(..));
    let result = call.kernel(output, |args| match args.output {
        DataType::Byte => primitives::<Int8Type>(args, OPERATOR),
        DataType::Short => primitives::<Int16Type>(args, OPERATOR),
        DataType::Integer => primitives::<Int32Type>(args, OPERATOR),
        DataType::Long => primitives::<Int64Type>(args, OPERATOR),
        DataType::Float => primitives::<Float32Type>(args, OPERATOR),
        DataType::Double => primitives::<Float64Type>(args, OPERATOR),
        _ => decimals(args, OPERATOR),
    })?;
    Ok(Typed { nullable: result.nullable || may_give_null, ..result })
}

fn lenient_function(operator: char) -> &'static str {
    match operator {
        ADD => "try_add",
        SUBTRACT => "try_subtract",
        MULTIPLY => "try_multiply",
        DIVIDE => "try_divide",
        _ => "try_mod",
    }
}

fn zero_divisor<T>(operator: char, rules: &Rules) -> Result<Option<T>> {
    let condition = if operator == DIVIDE { "DIVIDE_BY_ZERO" } else { "REMAINDER_BY_ZERO" };
    match rules.ansi {
        true => Err(ansi_error(
            Class::Arithmetic,
            condition,
            "Division by zero.",
            lenient_function(operator),
        )),
        false => Ok(None),
    }
}

fn overflow(operator: char, data_type: &DataType) -> Error {
    let condition = match data_type {
        DataType::Byte | DataType::Short => "BINARY_ARITHMETIC_OVERFLOW",
        DataType::Decimal(..) => "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION",
        _ => "ARITHMETIC_OVERFLOW",
    };
    let problem = format!("The result of {operator} overflows {}.", data_type.sql());
    ansi_error(Class::Arithmetic, condition, &problem, lenient_function(operator))
}

/// Applies a function that may fail or give null to the rows where both operands are present.
fn pairwise<T: ArrowPrimitiveType>(
    args: &Args,
    apply: impl Fn(T::Native, T::Native) -> Result<Option<T::Native>>,
) -> Result<ArrayRef> {
    let (left, right) = (args.array(0)?, args.array(1)?);
    let pairs = left.as_primitive::<T>().iter().zip(right.as_primitive::<T>());
    let results = pairs.map(|(a, b)| a.zip(b).map_or(Ok(None), |(a, b)| apply(a, b)));
    Ok(Arc::new(
        results.collect::<Result<PrimitiveArray<T>>>()?.with_data_type(args.output.to_arrow()),
    ))
}

fn primitives<T: ArrowPrimitiveType>(args: &Args, operator: char) -> Result<ArrayRef> {
    let kernel = match (operator, args.rules.ansi) {
        (ADD, true) => numeric::add,
        (ADD, false) => numeric::add_wrapping,
        (SUBTRACT, true) => numeric::sub,
        (SUBTRACT, false) => numeric::sub_wrapping,
        (MULTIPLY, true) => numeric::mul,
        (MULTIPLY, false) => numeric::mul_wrapping,
        _ => {
            return pairwise::<T>(args, |a, b| match operator {
                _ if b.is_zero() => zero_divisor(operator, args.rules),
                DIVIDE => Ok(Some(a.div_wrapping(b))),
                _ => Ok(Some(a.mod_wrapping(b))),
            });
        }
    };
    kernel(&*args.datum(0)?, &*args.datum(1)?).map_err(|_| overflow(operator, args.output))
}

fn decimals(args: &Args, operator: char) -> Result<ArrayRef> {
    let (
        &[DataType::Decimal(_, s1), DataType::Decimal(_, s2)],
        &DataType::Decimal(precision, scale),
    ) = (args.types, args.output)
    else {
        return Err(Error::internal("decimal arithmetic on other types"));
    };
    let exact = |a: Exact, b: Exact| {
        let aligned = |apply: fn(i256, i256) -> Option<i256>| {
            let scale = a.scale.max(b.scale);
            Some(Exact { unscaled: apply(a.at_scale(scale)?, b.at_scale(scale)?)?, scale })
        };
        match operator {
            ADD => aligned(i256::checked_add),
            SUBTRACT => aligned(i256::checked_sub),
            REMAINDER => aligned(i256::checked_rem),
            MULTIPLY => Some(Exact {
                unscaled: a.unscaled.checked_mul(b.unscaled)?,
                scale: a.scale + b.scale,
            }),
            _ => {
                let scale = i32::from(scale);
                Some(Exact {
                    unscaled: divide_half_up(a.at_scale(scale + b.scale)?, b.unscaled)?,
                    scale,
                })
            }
        }
    };
    pairwise::<Decimal128Type>(args, |a, b| {
        if b == 0 && matches!(operator, DIVIDE | REMAINDER) {
            return zero_divisor(operator, args.rules);
        }
        match exact(Exact::new(a, s1), Exact::new(b, s2))
            .and_then(|result| result.rounded(precision, scale))
        {
            None if args.rules.ansi => Err(overflow(operator, args.output)),
            result => Ok(result),
        }
    })
}

/// The quotient without its fraction.
fn integral_divide(mut call: Call) -> Result<Typed> {
    if !call.args.iter().all(|arg| arg.data_type.is_integral() || arg.data_type == DataType::Null) {
        let remainder = crate::functions::call("%", call.args.clone(), call.rules)?;
        if !matches!(remainder.data_type, DataType::Decimal(..)) {
            return Err(call.mismatch(
                "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES",
                "div takes integers or decimals",
            ));
        }
        let multiple =
            crate::functions::call("-", vec![call.args[0].clone(), remainder], call.rules)?;
        call.args =
            vec![crate::functions::call("/", vec![multiple, call.args[1].clone()], call.rules)?];
        return call
            .cast_all(&DataType::Long)?
            .expression(DataType::Long, |mut args| args.remove(0));
    }
    let result = call.cast_all(&DataType::Long)?.kernel(DataType::Long, |args| {
        pairwise::<Int64Type>(args, |a, b| match a.checked_div(b) {
            None if b == 0 => zero_divisor(DIVIDE, args.rules),
            None if args.rules.ansi => Err(overflow(DIVIDE, args.output)),
            quotient => Ok(quotient.or(Some(a))),
        })
    })?;
    Ok(result.with_nullable(true))
}

/// Converts the only argument to a number, and returns its type.
fn numeric_operand(call: &mut Call) -> Result<DataType> {
    match call.arg_type(0) {
        DataType::Null | DataType::String => call.cast(0, &DataType::Double)?,
        other if !other.is_numeric() => return Err(call.unexpected(0, "a number")),
        _ => {}
    }
    Ok(call.arg_type(0).clone())
}

fn negative(mut call: Call) -> Result<Typed> {
    let output = numeric_operand(&mut call)?;
    call.kernel(output, |args| {
        let negate = if args.rules.ansi { numeric::neg } else { numeric::neg_wrapping };
        negate(&args.array(0)?).map_err(|_| overflow(SUBTRACT, args.output))
    })
}

fn positive(mut call: Call) -> Result<Typed> {
    let output = numeric_operand(&mut call)?;
    call.expression(output, |mut args| args.remove(0))
}

fn power(call: Call) -> Result<Typed> {
    call.taking(&[DataType::Double])?.kernel(DataType::Double, |args| {
        // Java gives NaN for 1 to an infinite or NaN power, where C gives 1.
        let raise =
            |a: f64, b: f64| if a.abs() == 1.0 && !b.is_finite() { f64::NAN } else { a.powf(b) };
        pairwise::<Float64Type>(args, |a, b| Ok(Some(raise(a, b))))
    })
}

fn bitwise_operator(call: Call, run: crate::functions::kernel::Run) -> Result<Typed> {
    let operator = call.function;
    let call = call.infix(operator);
    match wider_type(call.arg_type(0), call.arg_type(1), call.rules) {
        Some(common) if common.is_integral() => call.cast_all(&common)?.kernel(common, run),
        Some(_) => Err(call.mismatch(
            "DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE",
            format!("{operator} takes integers"),
        )),
        None => Err(call.operands_differ()),
    }
}

fn bitwise_kernel(args: &Args, operator: char) -> Result<ArrayRef> {
    let long = |index| {
        Ok::<_, Error>(arrow::compute::cast(&args.array(index)?, &DataType::Long.to_arrow())?)
    };
    let kernel = match operator {
        '&' => bitwise::bitwise_and::<Int64Type>,
        '|' => bitwise::bitwise_or::<Int64Type>,
        _ => bitwise::bitwise_xor::<Int64Type>,
    };
    let result = kernel(long(0)?.as_primitive(), long(1)?.as_primitive())?;
    Ok(arrow::compute::cast(&result, &args.output.to_arrow())?)
}
