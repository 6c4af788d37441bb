//! One BSON value as a number or a time of another type, or `None` where that would change it.
//! The connectors wrap, truncate or round instead.

use crate::connectors::mongo::Generation;
use crate::connectors::mongo::options::MongoOptions;
use crate::connectors::mongo::raw::{Value, tag};
use crate::connectors::mongo::types::{Origin, decimal_is_a_double, long_is_a_double};
use crate::plan::DataType;
use crate::values::decimal::Exact;
use crate::values::time::MICROS_PER_DAY;

/// Connector 10 reads numeric text and dates into a declared number column, and numbers into a
/// declared time column.
fn is_lenient(origin: Origin, options: &MongoOptions) -> bool {
    origin == Origin::Declared && options.generation == Generation::Ten
}

fn exact(value: Value, lenient: bool) -> Option<Exact> {
    match value.tag {
        tag::INT32 => Some(Exact::new(value.int32(), 0)),
        tag::INT64 => Some(Exact::new(value.int64(), 0)),
        tag::DOUBLE => Exact::from_double(value.double()),
        tag::DECIMAL => value.decimal().ok(),
        tag::DATE if lenient => Some(Exact::new(value.int64(), 0)),
        tag::TIMESTAMP if lenient => Some(Exact::new(value.timestamp().0, -3)),
        tag::STRING if lenient => Exact::parse(std::str::from_utf8(value.text()).ok()?),
        _ => None,
    }
}

fn whole(value: Value, lenient: bool) -> Option<i64> {
    match value.tag {
        // The shortest digits of a large double are not its value.
        tag::DOUBLE => Some(value.double() as i64)
            .filter(|whole| *whole as f64 == value.double() && *whole != i64::MAX),
        _ => exact(value, lenient)?.unrounded(19, 0)?.try_into().ok(),
    }
}

pub fn integer(value: Value, to: &DataType, origin: Origin, options: &MongoOptions) -> Option<i64> {
    let lenient = is_lenient(origin, options);
    let micros = || match value.tag {
        tag::DATE => value.int64().checked_mul(1000),
        tag::TIMESTAMP if options.generation == Generation::Ten && value.timestamp().1 == 0 => {
            whole(value, true)?.checked_mul(1000)
        }
        _ => whole(value, true).filter(|_| lenient)?.checked_mul(1000),
    };
    match to {
        DataType::Timestamp => micros(),
        DataType::TimestampNtz => Some(options.zone.to_local(micros()?)),
        DataType::Date => Some(options.zone.to_local(micros()?).div_euclid(MICROS_PER_DAY)),
        _ if origin == Origin::Inferred => None,
        DataType::Byte => i8::try_from(whole(value, lenient)?).ok().map(i64::from),
        DataType::Short => i16::try_from(whole(value, lenient)?).ok().map(i64::from),
        DataType::Integer => i32::try_from(whole(value, lenient)?).ok().map(i64::from),
        _ => whole(value, lenient),
    }
}

/// To declare a floating type is to accept the nearest value for a fraction, but not for an
/// integer, which may be an id.
pub fn float(value: Value, to: &DataType, origin: Origin, options: &MongoOptions) -> Option<f64> {
    let double = match value.tag {
        tag::DOUBLE => value.double(),
        tag::INT32 => value.int32().into(),
        tag::INT64 => Some(value.int64()).filter(|long| long_is_a_double(*long))? as f64,
        tag::DECIMAL if let Err(not_finite) = value.decimal() => not_finite,
        _ => {
            let exact = exact(value, is_lenient(origin, options))?;
            Some(exact.to_double()).filter(|double| {
                decimal_is_a_double(exact) || (origin == Origin::Declared && double.is_finite())
            })?
        }
    };
    let single = double as f32;
    let fits = match value.tag {
        _ if *to == DataType::Double => true,
        tag::INT32 | tag::INT64 => f64::from(single) == double,
        _ => single.is_finite() == double.is_finite(),
    };
    fits.then_some(double)
}

pub fn decimal(
    value: Value,
    to: &DataType,
    origin: Origin,
    options: &MongoOptions,
) -> Option<i128> {
    let DataType::Decimal(precision, scale) = *to else {
        return None;
    };
    exact(value, is_lenient(origin, options))?.unrounded(precision, scale)
}
