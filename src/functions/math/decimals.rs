//! Arithmetic on decimals. It is unchecked where the operands' types prove that every result fits.
//! Otherwise it is checked in 128 bits, and only the rows that outgrow those take 256.

use arrow::array::ArrayRef;
use arrow::datatypes::{Decimal128Type, i256};

use super::arithmetic::{
    ADD, DIVIDE, MODULO, MULTIPLY, REMAINDER, SUBTRACT, divides, overflow, zero_divisor,
};
use super::pairs::{pairwise, pairwise_quickly};
use crate::error::{Error, Result};
use crate::functions::kernel::Args;
use crate::plan::DataType::Decimal;
use crate::values::cast::Mode;
use crate::values::decimal::{Exact, Rescale, Rounding, fits, narrow_power, product, quotient};

/// Gives any row its result, or its error.
type Careful<'a> = &'a dyn Fn(i128, i128) -> Result<Option<i128>>;

pub(super) fn decimals(args: &Args, operator: char, mode: Mode) -> Result<ArrayRef> {
    let (&[Decimal(p1, s1), Decimal(p2, s2)], &Decimal(precision, scale)) =
        (args.types, args.output)
    else {
        return Err(Error::internal("decimal arithmetic on other types"));
    };
    let careful: Careful = &|a, b| {
        if b == 0 && divides(operator) {
            return zero_divisor(operator, mode);
        }
        let result = in_256_bits(operator, Exact::new(a, s1), Exact::new(b, s2), scale);
        match result.and_then(|result| result.rounded(precision, scale)) {
            None if mode == Mode::Ansi => Err(overflow(operator, args.output)),
            result => Ok(result),
        }
    };
    let only_carefully = || pairwise::<Decimal128Type>(args, careful);
    if operator == DIVIDE {
        let Some(factor) = narrow_power(i32::from(scale + s2) - i32::from(s1)) else {
            return only_carefully();
        };
        return checked(args, careful, move |a, b| {
            quotient(product(a, factor)?, b, Rounding::HalfUp).filter(|it| fits(*it, precision))
        });
    }
    if operator == MULTIPLY {
        return match Rescale::new(s1 + s2, precision, scale) {
            _ if s1 + s2 == scale && p1 + p2 <= precision => {
                unchecked(args, careful, i128::wrapping_mul)
            }
            Some(rescale) => checked(args, careful, move |a, b| rescale.apply(product(a, b)?)),
            None => only_carefully(),
        };
    }
    // The others first bring both operands to the larger scale.
    let common = s1.max(s2);
    let (Some(left), Some(right), Some(rescale)) = (
        narrow_power(common - s1),
        narrow_power(common - s2),
        Rescale::new(common, precision, scale),
    ) else {
        return only_carefully();
    };
    let right = if operator == SUBTRACT { -right } else { right };
    let always_fits = common == scale && (p1 - s1).max(p2 - s2) + common < precision;
    match operator {
        ADD if always_fits && s1 == s2 => unchecked(args, careful, i128::wrapping_add),
        SUBTRACT if always_fits && s1 == s2 => unchecked(args, careful, i128::wrapping_sub),
        ADD | SUBTRACT if always_fits => unchecked(args, careful, move |a, b| {
            a.wrapping_mul(left).wrapping_add(b.wrapping_mul(right))
        }),
        ADD | SUBTRACT => checked(args, careful, move |a, b| {
            rescale.apply(product(a, left)?.checked_add(product(b, right)?)?)
        }),
        _ => checked(args, careful, move |a, b| {
            let divisor = product(b, right)?;
            let rest = product(a, left)?.checked_rem(divisor)?;
            let wraps = operator == MODULO && rest < 0 && divisor > 0;
            rescale.apply(if wraps { rest + divisor } else { rest })
        }),
    }
}

fn unchecked(
    args: &Args,
    careful: Careful,
    apply: impl Fn(i128, i128) -> i128,
) -> Result<ArrayRef> {
    pairwise_quickly::<Decimal128Type>(args, |a, b| (apply(a, b), false), careful)
}

fn checked(
    args: &Args,
    careful: Careful,
    apply: impl Fn(i128, i128) -> Option<i128>,
) -> Result<ArrayRef> {
    let quick = |a, b| apply(a, b).map_or((0, true), |result| (result, false));
    pairwise_quickly::<Decimal128Type>(args, quick, careful)
}

/// Only a quotient is rounded yet, to `scale`.
fn in_256_bits(operator: char, a: Exact, b: Exact, scale: u8) -> Option<Exact> {
    match operator {
        ADD => aligned(a, b, i256::checked_add),
        SUBTRACT => aligned(a, b, i256::checked_sub),
        REMAINDER => aligned(a, b, i256::checked_rem),
        MODULO => aligned(a, b, |a, b| match a.checked_rem(b)? {
            rest if rest.is_negative() && b.is_positive() => rest.checked_add(b),
            rest => Some(rest),
        }),
        MULTIPLY => {
            Some(Exact { unscaled: a.unscaled.checked_mul(b.unscaled)?, scale: a.scale + b.scale })
        }
        _ => a.divided(b, scale.into()),
    }
}

/// Applies a function to two decimals, brought to one scale.
pub(super) fn aligned(a: Exact, b: Exact, apply: fn(i256, i256) -> Option<i256>) -> Option<Exact> {
    let scale = a.scale.max(b.scale);
    Some(Exact { unscaled: apply(a.at_scale(scale)?, b.at_scale(scale)?)?, scale })
}
