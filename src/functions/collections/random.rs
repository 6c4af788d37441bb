//! Arrays in a random order, and random text.

use datafusion::functions::math::expr_fn::random;
use datafusion::logical_expr::lit;
use rand::Rng;
use rand::distr::Alphanumeric;
use rand::seq::SliceRandom;

use super::build::{elements, from, lists};
use super::typing::array_or_null_arg;
use crate::error::{Class, Error, Result};
use crate::functions::kernel::rows::{Rows, Span};
use crate::functions::kernel::sizes::reserve;
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType;

pub const FUNCTIONS: &[Function] = &[("shuffle", 1..=2, shuffle), ("randstr", 1..=2, randstr)];

/// Adds an argument that differs in every row, so that no result is folded or shared.
fn unpredictable(mut call: Call) -> Result<Call> {
    if call.args.len() > 1 {
        return Err(Error::unsupported(format!("a seed in {}", call.function)));
    }
    // The constant keeps two calls apart, which would otherwise be equal expressions.
    let expr = random() + lit(rand::random::<f64>());
    call.args.push(Typed { expr, ..Typed::constant(0.0, DataType::Double) });
    Ok(call)
}

fn shuffle(mut call: Call) -> Result<Typed> {
    array_or_null_arg(&mut call, 0)?;
    let output = call.arg_type(0).clone();
    unpredictable(call)?.kernel(output, |args| {
        let (rows, mut random) = (Rows::of(args)?, rand::rng());
        lists(&rows, &[elements(&rows, 0)], |span: Span, out| {
            let start = out.len();
            out.extend(from(0, span));
            out[start..].shuffle(&mut random);
            Ok(())
        })
    })
}

fn randstr(call: Call) -> Result<Typed> {
    let call = call.taking(&[DataType::Integer])?;
    call.foldable(0)?;
    unpredictable(call)?.kernel(DataType::String, |args| {
        Rows::of(args)?.try_write(|length: Option<i32>, out| {
            let length = usize::try_from(length.unwrap_or(0)).map_err(|_| {
                let message = "The length in `randstr` cannot be negative.";
                Class::Runtime.error("INVALID_PARAMETER_VALUE.LENGTH", message)
            })?;
            reserve(out, length)?;
            out.extend(rand::rng().sample_iter(Alphanumeric).take(length));
            Ok(true)
        })
    })
}
