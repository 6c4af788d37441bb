//! One or several keys of fixed width as one number, which is small if their values are close.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{DataType as Arrow, Decimal128Type, Float32Type, Float64Type};

use super::key_map::Keys;
use crate::values::arrays::stored_longs;

/// The code of a key that the build side cannot have.
pub const NO_CODE: u64 = u64::MAX;

/// Each key is a digit of the code, counted from the build side's least value.
pub struct Packing {
    digits: Vec<Digit>,
    /// Every code is below this.
    pub codes: u64,
}

struct Digit {
    least: i64,
    /// How many values there are from the least to the greatest. A null that matches is the next.
    values: u64,
    weight: u64,
}

/// Integers that compare as these values do, for the types that have such.
pub fn ordinals(array: &ArrayRef) -> Option<ScalarBuffer<i64>> {
    match array.data_type() {
        Arrow::Float64 => {
            Some(array.as_primitive::<Float64Type>().values().iter().map(|x| ordinal(*x)).collect())
        }
        Arrow::Float32 => {
            let values = array.as_primitive::<Float32Type>().values().iter();
            Some(values.map(|x| ordinal(f64::from(*x))).collect())
        }
        Arrow::Boolean => Some(array.as_boolean().values().iter().map(i64::from).collect()),
        _ => stored_longs(array),
    }
}

/// There is one zero, and one NaN above every number.
#[inline]
pub fn ordinal(x: f64) -> i64 {
    let bits = if x.is_nan() { f64::NAN } else { x + 0.0 }.to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

/// A long decimal is cut off at the ends of the range, which no packed build side reaches.
fn digit_values(array: &ArrayRef) -> Option<ScalarBuffer<i64>> {
    ordinals(array).or_else(|| {
        let values = array.as_primitive_opt::<Decimal128Type>()?.values().iter();
        Some(values.map(|value| (*value).clamp(i64::MIN.into(), i64::MAX.into()) as i64).collect())
    })
}

impl Packing {
    /// `None` if a key has no fixed width, or the codes need more than 64 bits.
    pub fn new(build: &Keys) -> Option<Self> {
        let (mut digits, mut codes) = (Vec::new(), 1u64);
        for (column, null_safe) in &build.columns {
            let values = digit_values(column)?;
            let widen = |(least, most): (i64, i64), value: i64| (least.min(value), most.max(value));
            let none = (i64::MAX, i64::MIN);
            let (least, greatest) = match column.nulls() {
                Some(nulls) => nulls.valid_indices().map(|at| values[at]).fold(none, widen),
                None => values.iter().copied().fold(none, widen),
            };
            if least == i64::MIN || greatest == i64::MAX {
                return None;
            }
            let values = if least <= greatest { greatest.abs_diff(least) + 1 } else { 0 };
            digits.push(Digit { least, values, weight: codes });
            codes = codes.checked_mul((values + u64::from(*null_safe)).max(1))?;
        }
        Some(Self { digits, codes })
    }

    pub fn encode(&self, keys: &Keys) -> Vec<u64> {
        let mut all: Option<Vec<u64>> = None;
        for ((column, _), &Digit { least, values, weight }) in keys.columns.iter().zip(&self.digits)
        {
            let Some(longs) = digit_values(column) else { return vec![NO_CODE; keys.rows] };
            let weighted = |value: &i64| match value.wrapping_sub(least) as u64 {
                digit if digit < values => digit * weight,
                _ => NO_CODE,
            };
            let mut own: Vec<_> = longs.iter().map(weighted).collect();
            if let Some(nulls) = column.nulls().filter(|nulls| nulls.null_count() > 0) {
                (!nulls.inner()).set_indices().for_each(|at| own[at] = values * weight);
            }
            for (own, before) in own.iter_mut().zip(all.iter().flat_map(|all| all.iter())) {
                *own = own.saturating_add(*before);
            }
            all = Some(own);
        }
        let mut codes = all.unwrap_or_else(|| vec![0; keys.rows]);
        keys.for_each_excluded(|row| codes[row] = NO_CODE);
        codes
    }
}
