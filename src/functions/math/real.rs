//! Functions of doubles: powers, logarithms and trigonometry.

use std::f64::consts::{E, LN_2, PI};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array};
use arrow::compute::cast;
use arrow::datatypes::Float64Type;

use super::pairs::pairwise;
use super::strict;
use crate::error::Result;
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{self, Double, Integer, Long};

/// A function of one double, which Spark spells in capitals.
macro_rules! unary {
    ($name:literal, $apply:expr) => {
        ($name, 1..=1, |call| of_doubles(in_capitals(call), |args| map_doubles(args, $apply)))
    };
}

pub const FUNCTIONS: &[Function] = &[
    ("e", 0..=0, |_| Ok(Typed::constant(E, Double).named("E()"))),
    ("pi", 0..=0, |_| Ok(Typed::constant(PI, Double).named("PI()"))),
    unary!("sqrt", f64::sqrt),
    unary!("cbrt", f64::cbrt),
    unary!("exp", strict::exp),
    unary!("expm1", f64::exp_m1),
    unary!("sin", f64::sin),
    unary!("cos", f64::cos),
    unary!("tan", f64::tan),
    unary!("cot", |x| x.tan().recip()),
    unary!("sec", |x| x.cos().recip()),
    unary!("csc", |x| x.sin().recip()),
    unary!("asin", f64::asin),
    unary!("acos", f64::acos),
    unary!("atan", f64::atan),
    unary!("sinh", f64::sinh),
    unary!("cosh", strict::cosh),
    unary!("tanh", f64::tanh),
    unary!("asinh", |x| inverse_hyperbolic(x.abs(), f64::asinh).copysign(x)),
    unary!("acosh", |x| inverse_hyperbolic(x, f64::acosh)),
    unary!("atanh", |x| 0.5 * (x.ln_1p() - (-x).ln_1p())),
    unary!("degrees", f64::to_degrees),
    unary!("radians", f64::to_radians),
    ("rint", 1..=1, |call| of_doubles(call, |args| map_doubles(args, f64::round_ties_even))),
    ("ln", 1..=1, |call| of_doubles(call, |args| logarithm(args, 0.0, strict::ln))),
    ("log10", 1..=1, |call| of_doubles(in_capitals(call), |args| logarithm(args, 0.0, f64::log10))),
    ("log2", 1..=1, |call| {
        of_doubles(in_capitals(call), |args| logarithm(args, 0.0, |x| strict::ln(x) / LN_2))
    }),
    ("log1p", 1..=1, |call| {
        of_doubles(in_capitals(call), |args| logarithm(args, -1.0, f64::ln_1p))
    }),
    ("log", 1..=2, log),
    ("power", 2..=2, |call| power(in_capitals(call))),
    ("pow", 2..=2, power),
    // Adding zero turns -0.0 into 0.0.
    ("atan2", 2..=2, |call| {
        binary(in_capitals(call), |args| pairs(args, |y, x| (y + 0.0).atan2(x + 0.0)))
    }),
    ("hypot", 2..=2, |call| binary(in_capitals(call), |args| pairs(args, f64::hypot))),
    ("factorial", 1..=1, factorial),
    ("width_bucket", 4..=4, width_bucket),
];

fn in_capitals(call: Call) -> Call {
    let name = call.function.to_uppercase();
    call.spelt(&name)
}

fn binary(call: Call, run: Run) -> Result<Typed> {
    call.taking(&[Double])?.total_kernel(Double, run)
}

fn of_doubles(call: Call, run: Run) -> Result<Typed> {
    Ok(binary(call, run)?.with_nullable(true))
}

pub fn map_doubles(args: &Args, apply: impl Fn(f64) -> f64) -> Result<ArrayRef> {
    Ok(Arc::new(args.array(0)?.as_primitive::<Float64Type>().unary::<_, Float64Type>(apply)))
}

fn pairs(args: &Args, apply: impl Fn(f64, f64) -> f64) -> Result<ArrayRef> {
    pairwise::<Float64Type>(args, |a, b| Ok(Some(apply(a, b))))
}

/// Far from zero both are the logarithm of `2x`. Rust's would overflow in working that out.
fn inverse_hyperbolic(x: f64, near_zero: fn(f64) -> f64) -> f64 {
    if x > 1e150 { strict::ln(x) + LN_2 } else { near_zero(x) }
}

/// Null at and below the `asymptote`.
fn logarithm(args: &Args, asymptote: f64, apply: impl Fn(f64) -> f64) -> Result<ArrayRef> {
    let defined = |x: f64| if x <= asymptote { None } else { Some(apply(x)) };
    Ok(Arc::new(args.array(0)?.as_primitive::<Float64Type>().unary_opt::<_, Float64Type>(defined)))
}

fn log(mut call: Call) -> Result<Typed> {
    if call.args.len() == 1 {
        call.args.insert(0, Typed::constant(E, Double).named("E()"));
    }
    of_doubles(in_capitals(call), |args| {
        pairwise::<Float64Type>(args, |base, x| {
            Ok(if base <= 0.0 || x <= 0.0 { None } else { Some(strict::ln(x) / strict::ln(base)) })
        })
    })
}

fn power(call: Call) -> Result<Typed> {
    // `libm` has the last digit of Java's `StrictMath`, which the system's lacks. Java gives NaN for
    // 1 to an infinite or NaN power, where C gives 1.
    binary(call, |args| {
        pairs(
            args,
            |a, b| if a.abs() == 1.0 && !b.is_finite() { f64::NAN } else { libm::pow(a, b) },
        )
    })
}

fn factorial(call: Call) -> Result<Typed> {
    let result = call.taking(&[Integer])?.kernel(Long, |args| {
        let values = args.longs(0)?;
        args.long_rows(&[&values], |row| {
            Ok(Some(values.value(row)).filter(|n| (0..=20).contains(n)).map(|n| (1..=n).product()))
        })
    })?;
    Ok(result.with_nullable(true))
}

/// Buckets count from 1. A value before the range is in 0, and one past it in the last plus 1.
fn width_bucket(call: Call) -> Result<Typed> {
    let measure = match call.arg_type(0) {
        DataType::DayTime(..) => DataType::DAY_TIME,
        DataType::YearMonth(..) => DataType::YEAR_MONTH,
        _ => Double,
    };
    let mut call = call;
    for index in 0..3 {
        if std::mem::discriminant(call.arg_type(index)) == std::mem::discriminant(&measure) {
            call.cast(index, &measure)?;
        }
    }
    let result =
        call.taking(&[measure.clone(), measure.clone(), measure, Long])?.kernel(Long, |args| {
            let doubles = |index: usize| -> Result<Float64Array> {
                let values = if args.types[index] == Double {
                    args.array(index)?
                } else {
                    Arc::new(args.longs(index)?)
                };
                Ok(cast(&values, &Double.to_arrow())?.as_primitive().clone())
            };
            let (values, starts, ends, counts) =
                (doubles(0)?, doubles(1)?, doubles(2)?, args.longs(3)?);
            args.long_rows(&[&values as &dyn Array, &starts, &ends, &counts], |row| {
                let (value, start, end, count) =
                    (values.value(row), starts.value(row), ends.value(row), counts.value(row));
                if !(1..i64::MAX).contains(&count)
                    || value.is_nan()
                    || start == end
                    || !start.is_finite()
                    || !end.is_finite()
                {
                    return Ok(None);
                }
                let direction = (end - start).signum();
                Ok(Some(match value * direction {
                    value if value < start * direction => 0,
                    value if value >= end * direction => count + 1,
                    _ => {
                        ((count as f64 * (value - start) / (end - start)) as i64).saturating_add(1)
                    }
                }))
            })
        })?;
    Ok(result.with_nullable(true))
}
