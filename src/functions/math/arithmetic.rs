//! Arithmetic operators. Under ANSI an overflow or a zero divisor is an error; without it,
//! integers wrap and the rest gives null. DataFusion's operators do neither.

use arrow::array::{ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, AsArray};
use arrow::datatypes::{
    Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, i256,
};

use super::decimals::{aligned, decimals};
use super::pairs::{pairwise, pairwise_quickly};
use crate::error::{Class, Error, Result};
use crate::functions::cast::cast;
use crate::functions::coercion::{operand_as_decimal, wider_type};
use crate::functions::datetime::time_operator;
use crate::functions::kernel::{Args, Guarantees};
use crate::functions::{Call, Function, Rules, Typed};
use crate::plan::{DataType, MAX_PRECISION};
use crate::values::ansi::ansi_error;
use crate::values::cast::Mode;
use crate::values::decimal::Exact;

pub const FUNCTIONS: &[Function] = &[
    ("+", 2..=2, |call| binary::<ADD, false>(call.infix("+"))),
    ("-", 2..=2, |call| binary::<SUBTRACT, false>(call.infix("-"))),
    ("*", 2..=2, |call| binary::<MULTIPLY, false>(call.infix("*"))),
    ("/", 2..=2, |call| binary::<DIVIDE, false>(call.infix("/"))),
    ("%", 2..=2, |call| binary::<REMAINDER, false>(call.infix("%"))),
    ("mod", 2..=2, binary::<REMAINDER, false>),
    ("pmod", 2..=2, binary::<MODULO, false>),
    ("try_add", 2..=2, binary::<ADD, true>),
    ("try_subtract", 2..=2, binary::<SUBTRACT, true>),
    ("try_multiply", 2..=2, binary::<MULTIPLY, true>),
    ("try_divide", 2..=2, binary::<DIVIDE, true>),
    ("try_mod", 2..=2, binary::<REMAINDER, true>),
    ("div", 2..=2, |call| integral_divide(call.infix("div"))),
];

pub(super) const ADD: char = '+';
pub(super) const SUBTRACT: char = '-';
pub(super) const MULTIPLY: char = '*';
pub(super) const DIVIDE: char = '/';
pub(super) const REMAINDER: char = '%';
/// A remainder that is not negative unless the divisor is.
pub(super) const MODULO: char = 'm';

/// The fewest fraction digits that a result keeps when it must give some up.
const MIN_ADJUSTED_SCALE: u8 = 6;

/// Under ANSI text takes the type of the other operand; without it, it becomes a double.
fn read_text_operands(call: &mut Call, null_on_error: bool) -> Result<()> {
    let number = match call.rules.ansi {
        true => wider_type(call.arg_type(0), call.arg_type(1), call.rules),
        false => Some(DataType::Double),
    };
    for arg in call.args.iter_mut().filter(|arg| arg.data_type == DataType::String) {
        if let Some(number) = &number {
            *arg = cast(arg.clone(), number, null_on_error, call.rules)?.named(&arg.name);
        }
    }
    Ok(())
}

/// Brings the operands to one numeric type, or to a decimal each, and returns the result's type.
fn coerce_operands(call: &mut Call, operator: char) -> Result<DataType> {
    let rules = call.rules;
    let has_decimal = call.args.iter().any(|arg| matches!(arg.data_type, DataType::Decimal(..)));
    if has_decimal
        && let (Some(left), Some(right)) =
            (operand_as_decimal(&call.args[0], rules), operand_as_decimal(&call.args[1], rules))
    {
        call.cast(0, &DataType::Decimal(left.0, left.1))?;
        call.cast(1, &DataType::Decimal(right.0, right.1))?;
        return Ok(decimal_result(operator, left, right, rules));
    }
    let divides_decimal = has_decimal && *call.arg_type(0) != DataType::Null;
    let common = match wider_type(call.arg_type(0), call.arg_type(1), rules) {
        Some(DataType::Null) => DataType::Double,
        Some(number) if number.is_numeric() && operator == DIVIDE && !divides_decimal => {
            DataType::Double
        }
        Some(number) if number.is_numeric() => number,
        _ => return Err(call.wrong_operands()),
    };
    call.cast(0, &common)?;
    call.cast(1, &common)?;
    Ok(match common {
        DataType::Decimal(precision, scale) => {
            decimal_result(operator, (precision, scale), (precision, scale), rules)
        }
        other => other,
    })
}

fn decimal_result(
    operator: char,
    (p1, s1): (u8, u8),
    (p2, s2): (u8, u8),
    rules: &Rules,
) -> DataType {
    let (whole, scale) = match operator {
        MULTIPLY => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        DIVIDE => (p1 - s1 + s2, MIN_ADJUSTED_SCALE.max(s1 + p2 + 1)),
        REMAINDER | MODULO => ((p1 - s1).min(p2 - s2), s1.max(s2)),
        _ => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
    };
    match whole + scale {
        precision @ ..=MAX_PRECISION => DataType::Decimal(precision, scale),
        _ if rules.legacy.keeps_decimal_scale => {
            let (whole, scale) = (whole.min(MAX_PRECISION), scale.min(MAX_PRECISION));
            // A quotient has no last digit to keep, so its two parts share the excess.
            let excess =
                if operator == DIVIDE { (whole + scale).saturating_sub(MAX_PRECISION) } else { 0 };
            let given_up = if excess > 0 { excess / 2 + 1 } else { 0 };
            DataType::Decimal(MAX_PRECISION, scale - given_up)
        }
        _ => DataType::Decimal(
            MAX_PRECISION,
            MAX_PRECISION.saturating_sub(whole).max(scale.min(MIN_ADJUSTED_SCALE)),
        ),
    }
}

/// With `TRY`, whatever would be an error under ANSI gives null.
fn binary<const OPERATOR: char, const TRY: bool>(mut call: Call) -> Result<Typed> {
    let is_temporal = |it: &DataType| it.is_datetime() || it.is_interval() || it.is_time();
    if call.args.iter().any(|arg| is_temporal(&arg.data_type)) {
        return time_operator::<OPERATOR, TRY>(call);
    }
    read_text_operands(&mut call, TRY)?;
    let output = coerce_operands(&mut call, OPERATOR)?;
    let may_give_null = TRY || divides(OPERATOR) || matches!(output, DataType::Decimal(..));
    let raises = call.rules.ansi && !TRY;
    let guarantees = Guarantees::keeping_null(!raises || always_fits(&call, OPERATOR, &output));
    let result = call.kernel_with(guarantees, output, |args| {
        let mode = if TRY { Mode::Try } else { args.rules.mode() };
        match args.output {
            DataType::Byte => integers::<Int8Type, OPERATOR>(args, mode),
            DataType::Short => integers::<Int16Type, OPERATOR>(args, mode),
            DataType::Integer => integers::<Int32Type, OPERATOR>(args, mode),
            DataType::Long => integers::<Int64Type, OPERATOR>(args, mode),
            DataType::Float => floats::<Float32Type, OPERATOR>(args, mode),
            DataType::Double => floats::<Float64Type, OPERATOR>(args, mode),
            _ => decimals(args, OPERATOR, mode),
        }
    })?;
    Ok(Typed { nullable: result.nullable || may_give_null, ..result })
}

/// Whether the operands' types, and the divisor if there is one, rule out an error.
fn always_fits(call: &Call, operator: char, output: &DataType) -> bool {
    let divisor =
        call.args[1].value().and_then(|value| value.cast_to(&Float64Type::DATA_TYPE).ok());
    let is_not_zero = |divisor| f64::try_from(divisor).is_ok_and(|divisor| divisor != 0.0);
    if divides(operator) && !divisor.is_some_and(is_not_zero) {
        return false;
    }
    match output {
        DataType::Float | DataType::Double => true,
        DataType::Decimal(precision, _) => *precision < MAX_PRECISION && operator != MODULO,
        _ => divides(operator),
    }
}

#[inline]
pub(super) fn divides(operator: char) -> bool {
    matches!(operator, DIVIDE | REMAINDER | MODULO)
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

pub(super) fn zero_divisor<T>(operator: char, mode: Mode) -> Result<Option<T>> {
    let condition = if operator == DIVIDE { "DIVIDE_BY_ZERO" } else { "REMAINDER_BY_ZERO" };
    match mode == Mode::Ansi {
        true => Err(ansi_error(
            Class::Arithmetic,
            condition,
            "Division by zero.",
            lenient_function(operator),
        )),
        false => Ok(None),
    }
}

pub(super) fn overflow(operator: char, data_type: &DataType) -> Error {
    let condition = match data_type {
        DataType::Byte | DataType::Short => "BINARY_ARITHMETIC_OVERFLOW",
        DataType::Decimal(..) => "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION",
        _ => "ARITHMETIC_OVERFLOW",
    };
    let problem = format!("The result of {operator} overflows {}.", data_type.sql());
    ansi_error(Class::Arithmetic, condition, &problem, lenient_function(operator))
}

/// The result, wrapped if it overflows. The divisor is not zero, unless it is a float's.
#[inline]
fn wrapping<N: ArrowNativeTypeOp, const OPERATOR: char>(a: N, b: N) -> N {
    match OPERATOR {
        ADD => a.add_wrapping(b),
        SUBTRACT => a.sub_wrapping(b),
        MULTIPLY => a.mul_wrapping(b),
        DIVIDE => a.div_wrapping(b),
        _ => match a.mod_wrapping(b) {
            rest if OPERATOR == MODULO && rest < N::ZERO => rest.add_wrapping(b).mod_wrapping(b),
            rest => rest,
        },
    }
}

fn floats<T: ArrowPrimitiveType, const OPERATOR: char>(
    args: &Args,
    mode: Mode,
) -> Result<ArrayRef> {
    pairwise_quickly::<T>(
        args,
        |a, b| (wrapping::<_, OPERATOR>(a, b), divides(OPERATOR) && b.is_zero()),
        &|_, _| zero_divisor(OPERATOR, mode),
    )
}

fn integers<T, const OPERATOR: char>(args: &Args, mode: Mode) -> Result<ArrayRef>
where
    T: ArrowPrimitiveType<Native: Into<i64>>,
{
    if divides(OPERATOR) {
        return pairwise::<T>(args, |a, b| match b.is_zero() {
            true => zero_divisor(OPERATOR, mode),
            false => Ok(Some(wrapping::<_, OPERATOR>(a, b))),
        });
    }
    let checked = |a: T::Native, b: T::Native| {
        let result = wrapping::<_, OPERATOR>(a, b);
        let (a, b, wrapped): (i64, i64, i64) = (a.into(), b.into(), result.into());
        // Tests of signs vectorise, which those of the processor's overflow flag do not.
        let overflows = match OPERATOR {
            ADD => (a ^ wrapped) & (b ^ wrapped) < 0,
            SUBTRACT => (a ^ b) & (a ^ wrapped) < 0,
            _ => a.checked_mul(b) != Some(wrapped),
        };
        (result, overflows)
    };
    pairwise_quickly::<T>(args, checked, &|a, b| match mode {
        Mode::Ansi => Err(overflow(OPERATOR, args.output)),
        Mode::Try => Ok(None),
        Mode::Lenient => Ok(Some(wrapping::<_, OPERATOR>(a, b))),
    })
}

/// The quotient without its fraction.
fn integral_divide(mut call: Call) -> Result<Typed> {
    read_text_operands(&mut call, false)?;
    let call = match wider_type(call.arg_type(0), call.arg_type(1), call.rules) {
        Some(DataType::Decimal(..)) => {
            coerce_operands(&mut call, DIVIDE)?;
            call
        }
        Some(common) if common.interval_fields().is_some() => call.cast_all(&common)?,
        Some(common) if common.is_integral() || common == DataType::Null => {
            call.cast_all(&DataType::Long)?
        }
        _ if call.arg_type(0) != call.arg_type(1) => return Err(call.operands_differ()),
        _ => return Err(call.wrong_operands()),
    };
    Ok(call.kernel(DataType::Long, quotients)?.with_nullable(true))
}

fn quotients(args: &Args) -> Result<ArrayRef> {
    let fitting =
        |quotient: Option<i256>| match quotient.map(|whole| (whole, whole.as_i128() as i64)) {
            None => zero_divisor(DIVIDE, args.rules.mode()),
            Some((whole, long)) if args.rules.ansi && whole != long.into() => {
                Err(overflow(DIVIDE, args.output))
            }
            Some((_, long)) => Ok(Some(long)),
        };
    let &[DataType::Decimal(_, s1), DataType::Decimal(_, s2)] = args.types else {
        return args.long_pairs(|a, b| match a.checked_div(b) {
            None => fitting(i256::from(a).checked_div(b.into())),
            quotient => Ok(quotient),
        });
    };
    let (left, right) = (args.array(0)?, args.array(1)?);
    let (left, right) =
        (left.as_primitive::<Decimal128Type>(), right.as_primitive::<Decimal128Type>());
    args.long_rows(&[left, right], |row| {
        let (a, b) = (Exact::new(left.value(row), s1), Exact::new(right.value(row), s2));
        fitting(aligned(a, b, i256::checked_div).map(|quotient| quotient.unscaled))
    })
}
