//! Functions of a number's sign.

use arrow::array::{ArrayRef, ArrowPrimitiveType, AsArray};
use arrow::compute::kernels::numeric;
use arrow::datatypes::{Decimal128Type, Float32Type, Float64Type};

use super::real::map_doubles;
use crate::error::{Class, Error, Result};
use crate::functions::datetime::negate_interval;
use crate::functions::kernel::Args;
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType;
use crate::settings::ANSI;
use crate::values::cast::from_longs;

pub const FUNCTIONS: &[Function] = &[
    ("negative", 1..=1, negative),
    ("unary-", 1..=1, |call| negative(prefix(call, '-'))),
    ("positive", 1..=1, positive),
    ("unary+", 1..=1, positive),
    ("abs", 1..=1, abs),
    ("sign", 1..=1, sign),
    ("signum", 1..=1, |call| sign(call.spelt("SIGNUM"))),
];

fn prefix(call: Call, sign: char) -> Call {
    let name = format!("({sign} {})", call.args[0].name);
    call.named(name)
}

/// Converts the first argument to a number, and returns its type.
pub fn numeric_operand(call: &mut Call) -> Result<DataType> {
    match call.arg_type(0) {
        DataType::Null | DataType::String => call.cast(0, &DataType::Double)?,
        other if !other.is_numeric() => return Err(call.unexpected(0, "a number")),
        _ => {}
    }
    Ok(call.arg_type(0).clone())
}

/// The error of a function that has no `try_` form.
pub fn too_large(data_type: &DataType) -> Error {
    let message = format!(
        "The result overflows {}. Cast to a wider type, or set {ANSI} to false.",
        data_type.sql()
    );
    Class::Arithmetic.error("ARITHMETIC_OVERFLOW", message)
}

fn negative(mut call: Call) -> Result<Typed> {
    if call.arg_type(0).is_interval() {
        return negate_interval(call);
    }
    let output = numeric_operand(&mut call)?;
    call.kernel(output, |args| {
        let negate = if args.rules.ansi { numeric::neg } else { numeric::neg_wrapping };
        negate(&args.array(0)?).map_err(|_| too_large(args.output))
    })
}

fn positive(call: Call) -> Result<Typed> {
    let mut call = prefix(call, '+');
    let output = if call.arg_type(0).is_interval() {
        call.arg_type(0).clone()
    } else {
        numeric_operand(&mut call)?
    };
    call.expression(output, |mut args| args.remove(0))
}

fn abs(mut call: Call) -> Result<Typed> {
    fn each<T: ArrowPrimitiveType>(
        args: &Args,
        abs: impl Fn(T::Native) -> T::Native,
    ) -> Result<ArrayRef> {
        let values = args.array(0)?.as_primitive::<T>().unary::<_, T>(abs);
        Ok(std::sync::Arc::new(values.with_data_type(args.output.to_arrow())))
    }
    let is_interval = call.arg_type(0).interval_fields().is_some();
    let output = if is_interval { call.arg_type(0).clone() } else { numeric_operand(&mut call)? };
    call.kernel(output, |args| match args.output {
        DataType::Float => each::<Float32Type>(args, f32::abs),
        DataType::Double => each::<Float64Type>(args, f64::abs),
        DataType::Decimal(..) => each::<Decimal128Type>(args, i128::wrapping_abs),
        other => {
            let (values, least) = (args.longs(0)?, i64::MIN >> (64 - other.bits()));
            if (args.rules.ansi || other.is_interval())
                && arrow::compute::min(&values) == Some(least)
            {
                return Err(too_large(other));
            }
            from_longs(values.unary(i64::wrapping_abs), other)
        }
    })
}

fn sign(call: Call) -> Result<Typed> {
    if call.arg_type(0).interval_fields().is_some() {
        return call.kernel(DataType::Double, |args| args.map_longs(i64::signum));
    }
    let result = call.taking(&[DataType::Double])?.kernel(DataType::Double, |args| {
        map_doubles(args, |x| if x == 0.0 { x } else { x.signum() })
    })?;
    Ok(result.with_nullable(true))
}
