//! Rounding. A double rounds as the decimal that it prints as, so 2.675 goes up to 2.68.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{Decimal128Type, Float64Type};

use super::signs::{numeric_operand, too_large};
use crate::error::{Class, Result};
use crate::functions::coercion::decimal_for;
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{self, Decimal, Double, Float, Integer, Long};
use crate::plan::MAX_PRECISION;
use crate::values::decimal::{Exact, Rounding};

pub const FUNCTIONS: &[Function] = &[
    ("round", 1..=2, |call| round(call, |args| to_places(args, Rounding::HalfUp))),
    ("bround", 1..=2, |call| round(call, |args| to_places(args, Rounding::HalfEven))),
    ("ceil", 1..=2, ceil),
    ("ceiling", 1..=2, ceil),
    ("floor", 1..=2, |call| directed(call, |args| to_places(args, Rounding::Down))),
];

/// More places than any double has digits, on either side of the point.
const MAX_PLACES: i64 = 400;

fn ceil(call: Call) -> Result<Typed> {
    directed(call, |args| to_places(args, Rounding::Up))
}

fn round(call: Call, run: Run) -> Result<Typed> {
    let mut call = call.defaulting(1, [Typed::int(0)]);
    let given = numeric_operand(&mut call)?;
    let call = call.taking(&[given.clone(), Integer])?;
    let places = i32::try_from(call.foldable(1)?.clone()).unwrap_or(0);
    let output = match given {
        Decimal(precision, scale) => {
            let whole = i64::from(precision - scale + 1).max(1 - i64::from(places));
            let scale = places.clamp(0, scale.into()) as u8;
            Decimal((whole + i64::from(scale)).min(MAX_PRECISION.into()) as u8, scale)
        }
        other => other,
    };
    Ok(call.kernel(output, run)?.with_nullable(true))
}

/// With a scale the result is a decimal. With none, only that of a decimal is.
fn directed(mut call: Call, run: Run) -> Result<Typed> {
    if call.args.len() == 2 {
        if call.args[1].value().is_none_or(|places| places.is_null()) {
            return Err(
                call.mismatch("NON_FOLDABLE_ARGUMENT", "the scale must be a constant integer")
            );
        }
        let number = decimal_for(call.arg_type(0));
        return round(call.taking(&[number, Integer])?, run);
    }
    if call.function != "ceiling" {
        let name = call.function.to_uppercase();
        call = call.spelt(&name);
    }
    let (taken, output) = match numeric_operand(&mut call)? {
        given @ Decimal(_, 0) => (given.clone(), given),
        given @ Decimal(precision, scale) => (given, Decimal(precision - scale + 1, 0)),
        given => (if given.is_integral() { Long } else { Double }, Long),
    };
    call.args.push(Typed::constant(0, Integer));
    Ok(call.taking(&[taken, Integer])?.kernel(output, run)?.with_nullable(true))
}

fn to_places(args: &Args, rounding: Rounding) -> Result<ArrayRef> {
    let (values, output) = (args.array(0)?, args.output.to_arrow());
    let Some(places) = args.longs(1)?.iter().next().flatten() else {
        return Ok(arrow::array::new_null_array(&output, args.rows));
    };
    let places = places.clamp(-MAX_PLACES, MAX_PLACES) as i32;
    match (&args.types[0], args.output) {
        (&Decimal(_, from), &Decimal(precision, scale)) => {
            let rounded = values
                .as_primitive::<Decimal128Type>()
                .try_unary::<_, Decimal128Type, _>(|unscaled| {
                    Exact::new(unscaled, from)
                        .round(places, rounding)
                        .rounded(precision, scale)
                        .ok_or_else(|| {
                            let message =
                                format!("A rounded value is too large for {}.", args.output.sql());
                            Class::Arithmetic
                                .error("NUMERIC_VALUE_OUT_OF_RANGE.WITHOUT_SUGGESTION", message)
                        })
                })?;
            Ok(Arc::new(rounded.with_data_type(output)))
        }
        (Double, Long) => {
            let values = values.as_primitive::<Float64Type>();
            args.long_rows(&[values], |row| match values.value(row) {
                x if args.rules.ansi && x.abs() > i64::MAX as f64 => Err(too_large(&Long)),
                // The conversion rounds towards zero, and unlike `ceil` and `floor` needs no call.
                x if rounding == Rounding::Up => {
                    Ok(Some((x as i64).saturating_add((x as i64 as f64).lt(&x).into())))
                }
                x => Ok(Some((x as i64).saturating_sub((x as i64 as f64).gt(&x).into()))),
            })
        }
        (Float | Double, _) => {
            let doubles = cast(&values, &Double.to_arrow())?;
            let rounded = doubles
                .as_primitive::<Float64Type>()
                .unary::<_, Float64Type>(|x| round_double(x, places, rounding));
            Ok(cast(&rounded, &output)?)
        }
        _ if places >= 0 => Ok(values),
        (integral, _) => round_integers(args, integral, places, rounding),
    }
}

fn round_double(x: f64, places: i32, rounding: Rounding) -> f64 {
    // Away from a tie, binary arithmetic gives the same answer, and up to 10^22 powers are exact.
    if (0..=22).contains(&places) {
        let factor = 10f64.powi(places);
        let scaled = x * factor;
        if (scaled.fract().abs() - 0.5).abs() > scaled.abs() * 1e-15 {
            return scaled.round() / factor + 0.0;
        }
    }
    Exact::from_double(x).map_or(x, |exact| exact.round(places, rounding).to_double())
}

fn round_integers(
    args: &Args,
    integral: &DataType,
    places: i32,
    rounding: Rounding,
) -> Result<ArrayRef> {
    let (values, limit) = (args.longs(0)?, 1i128 << (integral.bits() - 1));
    args.long_rows(&[&values], |row| {
        match Exact::new(values.value(row), 0).round(places, rounding).rounded(MAX_PRECISION, 0) {
            Some(rounded) if (-limit..limit).contains(&rounded) || !args.rules.ansi => {
                Ok(Some(rounded as i64))
            }
            _ => Err(too_large(integral)),
        }
    })
}
