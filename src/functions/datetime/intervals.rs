//! Arithmetic on intervals, whose overflow is an error whether or not ANSI is on.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, IntervalMonthDayNanoArray};
use arrow::compute::kernels::numeric;
use arrow::datatypes::{
    Decimal128Type, Float64Type, IntervalMonthDayNano, IntervalMonthDayNanoType,
};

use crate::error::{Class, Error, Result};
use crate::functions::coercion::wider_type;
use crate::functions::kernel::Args;
use crate::functions::{Call, Typed};
use crate::plan::DataType::{self, CalendarInterval, Decimal, Double, YearMonth};
use crate::plan::Span;
use crate::values::decimal::{Exact, as_decimal};
use crate::values::time::MICROS_PER_DAY;

pub fn interval_overflow(lenient: Option<&str>) -> Error {
    match lenient {
        None => Class::Arithmetic
            .error("INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION", "The interval is too long."),
        Some(function) => Class::Arithmetic.error(
            "INTERVAL_ARITHMETIC_OVERFLOW.WITH_SUGGESTION",
            format!("The interval is too long. Use `{function}` to get NULL instead."),
        ),
    }
}

fn divided_by_zero() -> Error {
    let message = "An interval was divided by zero. Use `try_divide` to get NULL instead.";
    Class::Arithmetic.error("INTERVAL_DIVIDED_BY_ZERO", message)
}

fn fitting<const TRY: bool>(
    args: &Args,
    amount: Option<i64>,
    lenient: &str,
) -> Result<Option<i64>> {
    let fits =
        |amount: &i64| !matches!(args.output, YearMonth(..)) || i32::try_from(*amount).is_ok();
    match amount.filter(fits) {
        None if !TRY => Err(interval_overflow(Some(lenient))),
        amount => Ok(amount),
    }
}

pub fn negate_interval(call: Call) -> Result<Typed> {
    let output = call.arg_type(0).clone();
    call.kernel(output, |args| numeric::neg(&args.array(0)?).map_err(|_| interval_overflow(None)))
}

pub fn add_intervals<const OPERATOR: char, const TRY: bool>(call: Call) -> Result<Typed> {
    let common = wider_type(call.arg_type(0), call.arg_type(1), call.rules)
        .ok_or_else(|| call.unexpected(1, &call.arg_type(0).sql()))?;
    call.cast_all(&common)?.kernel(common, |args| match (args.output, OPERATOR) {
        (CalendarInterval, _) => {
            let apply = if OPERATOR == '+' { numeric::add } else { numeric::sub };
            apply(&*args.datum(0)?, &*args.datum(1)?).map_err(|_| interval_overflow(None))
        }
        (_, '+') => args.long_pairs(|a, b| fitting::<TRY>(args, a.checked_add(b), "try_add")),
        _ => args.long_pairs(|a, b| fitting::<TRY>(args, a.checked_sub(b), "try_subtract")),
    })
}

/// Multiplies or divides an interval by a number.
pub fn scale_interval<const OPERATOR: char, const TRY: bool>(mut call: Call) -> Result<Typed> {
    if OPERATOR == '*' && !call.arg_type(0).is_interval() {
        call.args.swap(0, 1);
    }
    let interval = call.arg_type(0).clone();
    let factor =
        as_decimal(call.arg_type(1)).map_or(Double, |(precision, scale)| Decimal(precision, scale));
    let output = match interval {
        DataType::DayTime(..) => DataType::DAY_TIME,
        YearMonth(..) => DataType::YEAR_MONTH,
        CalendarInterval => {
            let call =
                call.spelt(if OPERATOR == '*' { "multiply_interval" } else { "divide_interval" });
            let result = call
                .taking(&[interval, Double])?
                .kernel(CalendarInterval, scale_calendar::<OPERATOR, TRY>)?;
            return Ok(result.with_nullable(true));
        }
        _ => return Err(call.operands_differ()),
    };
    call.infix(&OPERATOR.to_string())
        .taking(&[interval, factor])?
        .kernel(output, scale::<OPERATOR, TRY>)
}

fn scale<const OPERATOR: char, const TRY: bool>(args: &Args) -> Result<ArrayRef> {
    let (amounts, factors) = (args.longs(0)?, args.array(1)?);
    args.long_rows(&[&amounts, &factors], |row| {
        let amount = amounts.value(row);
        let (is_zero, scaled) = match factors.as_primitive_opt::<Decimal128Type>() {
            Some(factors) => {
                let factor = Exact::new(factors.value(row), factors.scale());
                let exact = if OPERATOR == '*' {
                    factor.times(amount)
                } else {
                    Exact::new(amount, 0).divided(factor, 0)
                };
                (factors.value(row) == 0, exact.and_then(|exact| exact.rounded(19, 0)))
            }
            None => {
                let factor = factors.as_primitive::<Float64Type>().value(row);
                let scaled =
                    if OPERATOR == '*' { amount as f64 * factor } else { amount as f64 / factor };
                (factor == 0.0, scaled.is_finite().then(|| scaled.round() as i128))
            }
        };
        if is_zero && OPERATOR == '/' && !TRY {
            return Err(divided_by_zero());
        }
        let lenient = if OPERATOR == '*' { "try_multiply" } else { "try_divide" };
        fitting::<TRY>(args, scaled.and_then(|scaled| scaled.try_into().ok()), lenient)
    })
}

/// A fraction of a month is dropped, and a fraction of a day becomes time.
fn scale_calendar<const OPERATOR: char, const TRY: bool>(args: &Args) -> Result<ArrayRef> {
    let scale = |interval: IntervalMonthDayNano, factor: f64| {
        let apply = |value: f64| if OPERATOR == '*' { value * factor } else { value / factor };
        let whole = |value: f64| i32::try_from(value as i64).ok();
        let days = apply(interval.days.into());
        let micros =
            apply((interval.nanoseconds / 1000) as f64) + days.fract() * MICROS_PER_DAY as f64;
        let (months, days) = (whole(apply(interval.months.into()))?, whole(days)?);
        Some(Span { months, days, micros: (micros + 0.5).floor() as i64, fields: None })
    };
    let (intervals, factors) = (args.array(0)?, args.array(1)?);
    let pairs = intervals
        .as_primitive::<IntervalMonthDayNanoType>()
        .iter()
        .zip(factors.as_primitive::<Float64Type>());
    let strict = args.rules.ansi && !TRY;
    let rows = pairs.map(|(interval, factor)| match interval.zip(factor) {
        None => Ok(None),
        Some((_, 0.0)) if OPERATOR == '/' => {
            if strict {
                Err(divided_by_zero())
            } else {
                Ok(None)
            }
        }
        Some((interval, factor)) => match scale(interval, factor) {
            None if !TRY => Err(interval_overflow(None)),
            scaled => scaled.map(Span::to_calendar).transpose(),
        },
    });
    Ok(Arc::new(rows.collect::<Result<IntervalMonthDayNanoArray>>()?))
}
