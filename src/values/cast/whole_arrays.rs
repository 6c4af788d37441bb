//! Casts between numbers, a whole array in one loop. They give up on an array with a value that
//! overflows or needs more care, which is then cast row by row.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, PrimitiveArray};
use arrow::datatypes::{
    Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};

use crate::plan::DataType::{self, Byte, Decimal, Double, Float, Integer, Long, Short};
use crate::values::decimal::{Rescale, fits, narrow_power, narrow_to_double};

pub(super) fn cast_whole_array(
    array: &ArrayRef,
    from: &DataType,
    to: &DataType,
) -> Option<ArrayRef> {
    match *from {
        Byte => from_integers::<Int8Type>(array.as_primitive(), to),
        Short => from_integers::<Int16Type>(array.as_primitive(), to),
        Integer => from_integers::<Int32Type>(array.as_primitive(), to),
        Long => from_integers::<Int64Type>(array.as_primitive(), to),
        Float if *to == Double => {
            map::<Float32Type, Float64Type>(array.as_primitive(), to, |x| Some(x.into()))
        }
        Double => from_doubles(array.as_primitive(), to),
        Decimal(precision, scale) => from_decimals(array.as_primitive(), precision, scale, to),
        _ => None,
    }
}

#[inline]
fn map<From: ArrowPrimitiveType, To: ArrowPrimitiveType>(
    values: &PrimitiveArray<From>,
    to: &DataType,
    convert: impl Fn(From::Native) -> Option<To::Native>,
) -> Option<ArrayRef> {
    let mut has_gaps = false;
    let converted = values.values().iter().map(|value| {
        let converted = convert(*value);
        has_gaps |= converted.is_none();
        converted.unwrap_or_default()
    });
    let converted = PrimitiveArray::<To>::new(converted.collect(), values.nulls().cloned());
    // A null may hide any value.
    if has_gaps && values.iter().flatten().any(|value| convert(value).is_none()) {
        return None;
    }
    Some(Arc::new(converted.with_data_type(to.to_arrow())))
}

/// `whole` gives a value without its fraction.
fn to_integers<From: ArrowPrimitiveType>(
    values: &PrimitiveArray<From>,
    to: &DataType,
    whole: impl Fn(From::Native) -> Option<i64>,
) -> Option<ArrayRef> {
    match to {
        Byte => map::<_, Int8Type>(values, to, |value| whole(value)?.try_into().ok()),
        Short => map::<_, Int16Type>(values, to, |value| whole(value)?.try_into().ok()),
        Integer => map::<_, Int32Type>(values, to, |value| whole(value)?.try_into().ok()),
        Long => map::<_, Int64Type>(values, to, whole),
        _ => None,
    }
}

fn from_integers<From>(values: &PrimitiveArray<From>, to: &DataType) -> Option<ArrayRef>
where
    From: ArrowPrimitiveType<Native: Into<i64>>,
{
    let long = |value: From::Native| -> i64 { value.into() };
    match *to {
        Float => map::<_, Float32Type>(values, to, |value| Some(long(value) as f32)),
        Double => map::<_, Float64Type>(values, to, |value| Some(long(value) as f64)),
        Decimal(precision, scale) if precision - scale >= most_digits::<From>() && scale <= 18 => {
            let factor = narrow_power(scale)? as i64;
            map::<_, Decimal128Type>(values, to, move |value| {
                Some(i128::from(long(value)) * i128::from(factor))
            })
        }
        Decimal(precision, scale) => {
            let rescale = Rescale::new(0, precision, scale)?;
            map::<_, Decimal128Type>(values, to, move |value| rescale.apply(long(value).into()))
        }
        _ => to_integers(values, to, |value| Some(long(value))),
    }
}

fn most_digits<T: ArrowPrimitiveType>() -> u8 {
    (1u64 << (8 * size_of::<T::Native>() - 1)).ilog10() as u8 + 1
}

fn from_doubles(values: &PrimitiveArray<Float64Type>, to: &DataType) -> Option<ArrayRef> {
    match *to {
        Float => map::<_, Float32Type>(values, to, |x| Some(x as f32)),
        // A double rounds as the decimal that it prints as, which matters only near a tie.
        Decimal(precision, scale @ ..=22) => {
            let factor = narrow_power(scale)? as f64;
            map::<_, Decimal128Type>(values, to, move |x| {
                let scaled = x * factor;
                let rounded = (scaled + 0.5f64.copysign(scaled)) as i64;
                let is_clear = 0.5 - (scaled - rounded as f64).abs() > (scaled.abs() + 1.0) * 1e-15;
                Some(rounded.into()).filter(|unscaled| is_clear && fits(*unscaled, precision))
            })
        }
        _ => to_integers(values, to, |x| (x.abs() < i64::MAX as f64).then_some(x as i64)),
    }
}

fn from_decimals(
    values: &PrimitiveArray<Decimal128Type>,
    digits: u8,
    from_scale: u8,
    to: &DataType,
) -> Option<ArrayRef> {
    match *to {
        Decimal(precision, scale) if scale == from_scale && precision >= digits => {
            Some(Arc::new(values.clone().with_data_type(to.to_arrow())))
        }
        Decimal(precision, scale)
            if scale > from_scale && precision - scale >= digits - from_scale =>
        {
            let factor = narrow_power(scale - from_scale)?;
            map::<_, Decimal128Type>(values, to, move |unscaled| {
                Some(unscaled.wrapping_mul(factor))
            })
        }
        Decimal(precision, scale) => {
            let rescale = Rescale::new(from_scale, precision, scale)?;
            map::<_, Decimal128Type>(values, to, move |unscaled| rescale.apply(unscaled))
        }
        Double => map::<_, Float64Type>(values, to, move |unscaled| {
            narrow_to_double(unscaled, from_scale.into())
        }),
        _ => {
            let unit = i64::try_from(narrow_power(from_scale)?).ok()?;
            to_integers(values, to, move |unscaled| Some(i64::try_from(unscaled).ok()? / unit))
        }
    }
}
