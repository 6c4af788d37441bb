//! Casts: which ones Spark allows, and the conversion of an array from one type to another.

mod convert;
mod from_variant;
mod intervals;
mod longs;
mod numbers;
mod times_of_day;
mod to_variant;
mod whole_arrays;

pub use convert::{Converter, Mode};
pub use longs::{from_longs, to_longs};
pub use numbers::parse_float;
pub use to_variant::{fits_variant, object as variant_object, repeated_key, to_variants};

use super::decimal::as_decimal;
use crate::plan::DataType::{self, *};

pub fn castable(from: &DataType, to: &DataType, strict: bool) -> bool {
    let countable = |data_type: &DataType| data_type.is_numeric() || *data_type == Boolean;
    match (from, to) {
        _ if from == to => true,
        (Null, _) | (_, String) => true,
        (_, Null) => false,
        (Variant, _) => fits_variant(to, true) && !to.contains(&|inner| *inner == Null),
        (_, Variant) => fits_variant(from, false),
        (String, _) => !to.is_nested(),
        (Array { element: a, .. }, Array { element: b, .. }) => castable(a, b, strict),
        (Map { key: k, value: a, .. }, Map { key: l, value: b, .. }) => {
            castable(k, l, strict) && castable(a, b, strict)
        }
        (Struct(a), Struct(b)) => {
            a.len() == b.len()
                && a.iter().zip(b.iter()).all(|(a, b)| castable(&a.data_type, &b.data_type, strict))
        }
        (Time(_), Time(_) | Timestamp | TimestampNtz) | (Timestamp | TimestampNtz, Time(_)) => true,
        (Time(_), _) => as_decimal(to).is_some(),
        (_, Time(_)) => false,
        (DayTime(..), DayTime(..)) | (YearMonth(..), YearMonth(..)) => true,
        (DayTime(..) | YearMonth(..), other) | (other, DayTime(..) | YearMonth(..)) => {
            as_decimal(other).is_some()
        }
        (Timestamp, other) | (other, Timestamp) if countable(other) => {
            other.is_numeric() || !strict
        }
        (Date, _) if countable(to) => !strict,
        (_, Binary) => from.is_integral() && !strict,
        _ => (countable(from) && countable(to)) || (from.is_datetime() && to.is_datetime()),
    }
}

pub fn may_give_null(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        (Variant, _) => true,
        (_, String | Variant) | (String, Binary) => false,
        (String, _) => true,
        (Date, _) => !to.is_datetime(),
        (Float | Double, _) => to.is_integral() || matches!(to, Timestamp | Decimal(..)),
        (_, Decimal(precision, scale)) => {
            as_decimal(from).is_none_or(|(p, s)| p - s + u8::from(s > *scale) > precision - scale)
        }
        (Decimal(..) | Timestamp | Time(_), _) => to.is_integral(),
        _ => false,
    }
}

/// Whether a cast between types of one layout may drop the last fields of an interval, or digits of a time.
pub fn cuts_fields(from: &DataType, to: &DataType) -> bool {
    from != to && to.contains(&|inner| inner.interval_fields().is_some() || inner.is_time())
}
