//! A key column as unsigned numbers that order its rows, in as few bits as its values allow.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::SortOptions;
use arrow::datatypes::{
    ArrowNativeType, DataType as Arrow, Decimal128Type, Float32Type, Float64Type,
};

use super::text::ranks;
use crate::error::Result;
use crate::functions::ordering::comparable;

const SIGN: u64 = 1 << 63;

/// A number of at most `bits` bits for each row.
pub(super) struct Digit {
    pub values: Vec<u64>,
    pub bits: u32,
}

/// The digits of a column that comes in several arrays, the most significant first.
pub(super) fn digits(arrays: &[ArrayRef], options: SortOptions) -> Result<Vec<Digit>> {
    let arrays = arrays.iter().map(comparable).collect::<Result<Vec<_>>>()?;
    let mut numbers = match arrays[0].data_type() {
        Arrow::Decimal128(..) => decimals(&arrays),
        Arrow::Utf8 | Arrow::Binary => vec![ranks(&arrays)?],
        _ => vec![joined(&arrays, push_numbers)],
    };
    let mut digits = Vec::new();
    if arrays.iter().any(|array| array.null_count() > 0) {
        let present = joined(&arrays, |array, out| match array.nulls() {
            Some(nulls) => out.extend(nulls.iter().map(u64::from)),
            None => out.resize(out.len() + array.len(), 1),
        });
        numbers.iter_mut().for_each(|numbers| level_nulls(numbers, &present));
        digits.push(narrowed(present, !options.nulls_first));
    }
    digits.extend(numbers.into_iter().map(|numbers| narrowed(numbers, options.descending)));
    digits.retain(|digit| digit.bits > 0);
    Ok(digits)
}

fn joined(arrays: &[ArrayRef], push: impl Fn(&ArrayRef, &mut Vec<u64>)) -> Vec<u64> {
    let mut numbers = Vec::with_capacity(arrays.iter().map(|array| array.len()).sum());
    arrays.iter().for_each(|array| push(array, &mut numbers));
    numbers
}

fn push_numbers(array: &ArrayRef, out: &mut Vec<u64>) {
    fn integers<T: ArrowNativeType + Into<i64>>(array: &ArrayRef, out: &mut Vec<u64>) {
        let data = array.to_data();
        let values = &data.buffer::<T>(0)[..array.len()];
        out.extend(values.iter().map(|value| (*value).into() as u64 ^ SIGN));
    }
    let float = |value: f64| match value.to_bits() {
        bits if bits & SIGN == 0 => bits | SIGN,
        bits => !bits,
    };
    match array.data_type() {
        Arrow::Boolean => out.extend(array.as_boolean().values().iter().map(u64::from)),
        Arrow::Float32 => {
            let values = array.as_primitive::<Float32Type>().values();
            out.extend(values.iter().map(|value| float(f64::from(*value))));
        }
        Arrow::Float64 => {
            let values = array.as_primitive::<Float64Type>().values();
            out.extend(values.iter().map(|value| float(*value)));
        }
        other => match other.primitive_width() {
            Some(1) => integers::<i8>(array, out),
            Some(2) => integers::<i16>(array, out),
            Some(4) => integers::<i32>(array, out),
            _ => integers::<i64>(array, out),
        },
    }
}

/// One number for each row if all of them fit in 64 bits, and otherwise their two halves.
fn decimals(arrays: &[ArrayRef]) -> Vec<Vec<u64>> {
    fn unscaled(array: &ArrayRef) -> impl Iterator<Item = i128> {
        array.as_primitive::<Decimal128Type>().values().iter().copied()
    }
    let half = |shift: u32, sign: u64| {
        joined(arrays, |array, out| out.extend(unscaled(array).map(|x| (x >> shift) as u64 ^ sign)))
    };
    match arrays.iter().all(|array| unscaled(array).all(|x| i64::try_from(x).is_ok())) {
        true => vec![half(0, SIGN)],
        false => vec![half(64, SIGN), half(0, 0)],
    }
}

/// Gives all nulls one number, which a value has too, so that they tie and widen no range.
fn level_nulls(numbers: &mut [u64], present: &[u64]) {
    let filler = present.iter().position(|flag| *flag == 1).map_or(0, |row| numbers[row]);
    for (number, flag) in numbers.iter_mut().zip(present) {
        *number = if *flag == 1 { *number } else { filler };
    }
}

/// Counts from the first value in the order, without the low bits in which all values agree.
fn narrowed(mut values: Vec<u64>, descending: bool) -> Digit {
    let first = values.first().copied().unwrap_or(0);
    let (mut least, mut most, mut differing) = (first, first, 0);
    for value in &values {
        (least, most) = (least.min(*value), most.max(*value));
        differing |= value ^ first;
    }
    let shift = differing.trailing_zeros() % u64::BITS;
    match descending {
        true => values.iter_mut().for_each(|value| *value = (most - *value) >> shift),
        false => values.iter_mut().for_each(|value| *value = (*value - least) >> shift),
    }
    Digit { values, bits: bits_of((most - least) >> shift) }
}

pub(super) fn bits_of(number: u64) -> u32 {
    u64::BITS - number.leading_zeros()
}
