//! Operations on the bits of integers.

use arrow::array::{ArrayRef, AsArray};

use crate::error::{Class, Result};
use crate::functions::coercion::wider_type;
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{self, Binary, Boolean, Byte, Integer, Long, Null};
use crate::values::cast::from_longs;

pub const FUNCTIONS: &[Function] = &[
    ("&", 2..=2, |call| operator(call, |args| pairs(args, |a, b| a & b))),
    ("|", 2..=2, |call| operator(call, |args| pairs(args, |a, b| a | b))),
    ("^", 2..=2, |call| operator(call, |args| pairs(args, |a, b| a ^ b))),
    ("~", 1..=1, invert),
    ("shiftleft", 2..=2, |call| shift(call, left)),
    ("shiftright", 2..=2, |call| shift(call, right)),
    ("shiftrightunsigned", 2..=2, |call| shift(call, right_unsigned)),
    ("<<", 2..=2, |call| shift(call.infix("<<"), left)),
    (">>", 2..=2, |call| shift(call.infix(">>"), right)),
    (">>>", 2..=2, |call| shift(call.infix(">>>"), right_unsigned)),
    ("bit_count", 1..=1, bit_count),
    ("bit_get", 2..=2, bit_get),
    ("getbit", 2..=2, bit_get),
    ("bitmap_bit_position", 1..=1, |call| {
        call.taking(&[Long])?.kernel(Long, |args| {
            args.map_longs(|n| if n > 0 { (n - 1) % BITMAP_BITS } else { -(n % BITMAP_BITS) })
        })
    }),
    ("bitmap_bucket_number", 1..=1, |call| {
        call.taking(&[Long])?.kernel(Long, |args| {
            args.map_longs(|n| if n > 0 { (n - 1) / BITMAP_BITS + 1 } else { n / BITMAP_BITS })
        })
    }),
    ("bitmap_count", 1..=1, |call| call.taking(&[Binary])?.kernel(Long, bitmap_count)),
];

const BITMAP_BITS: i64 = 32_768;

fn pairs(args: &Args, apply: impl Fn(i64, i64) -> i64) -> Result<ArrayRef> {
    from_longs(arrow::compute::binary(&args.longs(0)?, &args.longs(1)?, apply)?, args.output)
}

fn operator(call: Call, run: Run) -> Result<Typed> {
    let symbol = call.function;
    let call = call.infix(symbol);
    let common = match wider_type(call.arg_type(0), call.arg_type(1), call.rules) {
        Some(Null) => Integer,
        Some(common) if common.is_integral() => common,
        _ if call.arg_type(0) != call.arg_type(1) => return Err(call.operands_differ()),
        _ => {
            return Err(call.mismatch(
                "DATATYPE_MISMATCH.BINARY_OP_WRONG_TYPE",
                format!("{symbol} takes integers"),
            ));
        }
    };
    call.cast_all(&common)?.kernel(common, run)
}

fn integral_operand(call: &mut Call) -> Result<DataType> {
    match call.arg_type(0) {
        Null => call.cast(0, &Integer)?,
        other if !other.is_integral() => return Err(call.unexpected(0, "an integer")),
        _ => {}
    }
    Ok(call.arg_type(0).clone())
}

fn invert(call: Call) -> Result<Typed> {
    let name = format!("~{}", call.args[0].name);
    let mut call = call.named(name);
    let output = integral_operand(&mut call)?;
    call.kernel(output, |args| args.map_longs(|n| !n))
}

fn shift(call: Call, run: Run) -> Result<Typed> {
    let output = if *call.arg_type(0) == Long { Long } else { Integer };
    call.taking(&[output.clone(), Integer])?.kernel(output, run)
}

/// As in Java, the distance wraps around the width of the type.
fn shifted(args: &Args, apply: impl Fn(i64, u32) -> i64) -> Result<ArrayRef> {
    let bits = args.output.bits();
    pairs(args, |n, distance| apply(n, distance as u32 % bits))
}

fn left(args: &Args) -> Result<ArrayRef> {
    shifted(args, |n, distance| n << distance)
}

fn right(args: &Args) -> Result<ArrayRef> {
    shifted(args, |n, distance| n >> distance)
}

fn right_unsigned(args: &Args) -> Result<ArrayRef> {
    let mask = u64::MAX >> (64 - args.output.bits());
    shifted(args, |n, distance| ((n as u64 & mask) >> distance) as i64)
}

/// A negative number counts as a long, whatever its type.
fn bit_count(mut call: Call) -> Result<Typed> {
    if *call.arg_type(0) != Boolean {
        integral_operand(&mut call)?;
    }
    call.kernel(Integer, |args| args.map_longs(|n| n.count_ones().into()))
}

fn bit_get(mut call: Call) -> Result<Typed> {
    let given = integral_operand(&mut call)?;
    call.taking(&[given, Integer])?.kernel(Byte, |args| {
        let bits = i64::from(args.types[0].bits());
        args.long_pairs(|n, position| match (0..bits).contains(&position) {
            true => Ok(Some(n >> position & 1)),
            false => Err(Class::IllegalArgument.error(
                "INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE",
                format!("The position of a bit must be from 0 to {}, not {position}.", bits - 1),
            )),
        })
    })
}

fn bitmap_count(args: &Args) -> Result<ArrayRef> {
    let bitmaps = args.array(0)?;
    let bitmaps = bitmaps.as_binary::<i32>();
    args.long_rows(&[bitmaps], |row| {
        Ok(Some(bitmaps.value(row).iter().map(|byte| i64::from(byte.count_ones())).sum()))
    })
}
