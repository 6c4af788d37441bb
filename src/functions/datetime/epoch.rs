//! Dates and times as counts since 1970.

use arrow::array::AsArray;
use arrow::datatypes::Decimal128Type;

use super::arguments::{in_range, require, timestamp_type};
use crate::error::{Class, Error, Result};
use crate::functions::cast::cast;
use crate::functions::{Call, Function, Rules, Typed};
use crate::plan::DataType::{self, Date, Integer, Long, Timestamp};
use crate::values::decimal::Exact;
use crate::values::time::MICROS_PER_SECOND;

pub const FUNCTIONS: &[Function] = &[
    ("unix_seconds", 1..=1, count::<MICROS_PER_SECOND>),
    ("unix_millis", 1..=1, count::<1000>),
    ("unix_micros", 1..=1, count::<1>),
    ("timestamp_seconds", 1..=1, timestamp_seconds),
    ("timestamp_millis", 1..=1, from_count::<1000>),
    ("timestamp_micros", 1..=1, from_count::<1>),
    ("unix_date", 1..=1, |mut call| {
        require(&mut call, 0, &Date, DataType::is_datetime)?;
        call.kernel(Integer, |args| args.map_longs(|days| days))
    }),
    ("date_from_unix_date", 1..=1, |call| {
        call.taking(&[Integer])?.kernel(Date, |args| args.map_longs(|days| days))
    }),
];

fn count<const UNIT: i64>(mut call: Call) -> Result<Typed> {
    // A local time counts as if it were in UTC.
    let time = timestamp_type(call.arg_type(0));
    require(&mut call, 0, &time, |given| given.is_datetime() && *given != Date)?;
    call.kernel(Long, |args| args.map_longs(|micros| micros.div_euclid(UNIT)))
}

fn from_count<const UNIT: i64>(mut call: Call) -> Result<Typed> {
    require(&mut call, 0, &Long, DataType::is_integral)?;
    call.kernel(Timestamp, |args| {
        let counts = args.longs(0)?;
        args.long_rows(&[&counts], |row| in_range(counts.value(row).checked_mul(UNIT)))
    })
}

fn timestamp_seconds(mut call: Call) -> Result<Typed> {
    match call.arg_type(0) {
        DataType::Float | DataType::Double => {
            let rules = Rules { ansi: false, ..call.rules.clone() };
            Ok(cast(call.args.remove(0), &Timestamp, false, &rules)?.named(call.name))
        }
        DataType::Decimal(..) => call.kernel(Timestamp, |args| {
            let seconds = args.array(0)?;
            let seconds = seconds.as_primitive::<Decimal128Type>();
            args.long_rows(&[seconds], |row| {
                let micros = Exact::new(seconds.value(row), seconds.scale()).unrounded(19, 6);
                micros.and_then(|micros| micros.try_into().ok()).map(Some).ok_or_else(|| {
                    let message = format!(
                        "No timestamp is exactly {} seconds.",
                        seconds.value_as_string(row)
                    );
                    Error::User { class: Class::Arithmetic, condition: None, message }
                })
            })
        }),
        _ => from_count::<MICROS_PER_SECOND>(call),
    }
}
