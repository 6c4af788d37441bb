//! The functions and operators of the type TIME.

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Decimal128Type;

use super::arguments::{require, zones};
use crate::error::{Class, Error, Result};
use crate::functions::cast::implicit_cast;
use crate::functions::kernel::{Args, Parsed};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{self, *};
use crate::plan::Unit;
use crate::values::text::build_texts;
use crate::values::time::{MICROS_PER_DAY, Pattern, Zone, micros_on, parse_time};

pub const FUNCTIONS: &[Function] = &[
    ("make_time", 3..=3, |call| {
        call.taking(&[Integer, Integer, Decimal(16, 6)])?.kernel(DataType::TIME, make_time)
    }),
    ("to_time", 1..=2, |call| of_text(call)?.kernel(DataType::TIME, to_time::<false>)),
    ("try_to_time", 1..=2, |call| of_text(call)?.partial_kernel(DataType::TIME, to_time::<true>)),
    ("time_trunc", 2..=2, |call| {
        let output = time_type(call.arg_type(1));
        call.taking(&[String, output.clone()])?.kernel(output, time_trunc)
    }),
    ("time_diff", 3..=3, |call| {
        call.taking(&[String, DataType::TIME, DataType::TIME])?.kernel(Long, time_diff)
    }),
];

/// The given type if it is a time of day.
fn time_type(given: &DataType) -> DataType {
    if given.is_time() { given.clone() } else { DataType::TIME }
}

fn make_time(args: &Args) -> Result<ArrayRef> {
    let (hours, minutes, seconds) = (args.longs(0)?, args.longs(1)?, args.array(2)?);
    args.long_rows(&[&hours, &minutes, &seconds], |row| {
        let (hour, minute) = (hours.value(row), minutes.value(row));
        let micros = seconds.as_primitive::<Decimal128Type>().value(row) as i64;
        let limits = [(hour, 24), (minute, 60), (micros, Unit::Minute.size())];
        if limits.iter().all(|(value, limit)| (0..*limit).contains(value)) {
            return Ok(Some((hour * 60 + minute) * Unit::Minute.size() + micros));
        }
        let message = format!("There is no time {hour}:{minute}:{}.", micros as f64 / 1e6);
        Err(Class::DateTime.error("DATETIME_FIELD_OUT_OF_BOUNDS.WITHOUT_SUGGESTION", message))
    })
}

fn of_text(mut call: Call) -> Result<Call> {
    for index in 0..call.args.len() {
        require(&mut call, index, &String, |given| *given == String)?;
    }
    Ok(call)
}

fn to_time<const TRY: bool>(args: &Args) -> Result<ArrayRef> {
    let pattern = |text: &str| Pattern::new(text, false)?.for_reading().map(Some);
    let patterns = (args.types.len() == 2).then(|| Parsed::new(args, 1, pattern)).transpose()?;
    let texts = args.array(0)?;
    args.long_rows(&[&texts], |row| {
        let text = texts.as_string::<i32>().value(row);
        let time = match patterns.as_ref().map(|patterns| patterns.get(row)) {
            None => parse_time(text),
            Some(None) => return Ok(None),
            Some(Some(pattern)) => pattern.read_time(text),
        };
        if time.is_none() && !TRY {
            let message = format!("'{text}' is no time. Use `try_to_time` to get NULL instead.");
            return Err(Class::DateTime.error("CANNOT_PARSE_TIME", message));
        }
        Ok(time)
    })
}

/// `date_format` of a time.
pub fn print_time(call: Call) -> Result<Typed> {
    call.taking(&[DataType::TIME, String])?.kernel(String, |args| {
        let pattern = |text: &str| Pattern::new(text, false)?.only_time().map(Some);
        let (times, patterns, utc) = (args.longs(0)?, Parsed::new(args, 1, pattern)?, Zone::utc());
        let mut times = times.iter();
        build_texts(args.rows, |out, row| {
            let both = times.next().flatten().zip(patterns.get(row));
            Ok(both.map(|(time, pattern)| pattern.push(out, time, &utc)))
        })
    })
}

/// The microseconds in each row's unit.
fn units(args: &Args) -> Result<Parsed<i64>> {
    Parsed::new(args, 0, |name| {
        Ok(Some(match name.to_lowercase().as_str() {
            "hour" => Unit::Hour.size(),
            "minute" => Unit::Minute.size(),
            "second" => Unit::Second.size(),
            "millisecond" => 1000,
            "microsecond" => 1,
            _ => {
                let message = format!("'{name}' is no unit from HOUR to MICROSECOND.");
                return Err(
                    Class::IllegalArgument.error("INVALID_PARAMETER_VALUE.TIME_UNIT", message)
                );
            }
        }))
    })
}

fn time_trunc(args: &Args) -> Result<ArrayRef> {
    let (units, times) = (units(args)?, args.longs(1)?);
    args.long_rows(&[&times], |row| Ok(units.get(row).map(|unit| times.value(row) / unit * unit)))
}

fn time_diff(args: &Args) -> Result<ArrayRef> {
    let (units, starts, ends) = (units(args)?, args.longs(1)?, args.longs(2)?);
    args.long_rows(&[&starts, &ends], |row| {
        Ok(units.get(row).map(|unit| (ends.value(row) - starts.value(row)) / unit))
    })
}

/// `make_timestamp` of a date, a time and perhaps a zone.
pub fn on_date(mut call: Call, output: DataType) -> Result<Typed> {
    if call.args.len() > 2 + usize::from(output == Timestamp) {
        let message = format!("`{}` takes a date and a time, or all six fields.", call.function);
        return Err(Class::Analysis.error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message));
    }
    require(&mut call, 0, &Date, |given| *given == Date)?;
    require(&mut call, 1, &DataType::TIME, DataType::is_time)?;
    call.taking(&[Date, DataType::TIME, String])?.fallible(output, |args| {
        let (days, times) = (args.longs(0)?, args.longs(1)?);
        let zones = (args.types.len() == 3).then(|| zones(args, 2)).transpose()?;
        args.long_rows(&[&days, &times], |row| {
            let zone = zones.as_ref().map_or(Some(&args.rules.zone), |zones| zones.get(row));
            Ok(zone.and_then(|zone| match args.output {
                Timestamp => zone.instant_on(days.value(row), times.value(row)),
                _ => micros_on(days.value(row), times.value(row), 0),
            }))
        })
    })
}

/// A time moves by an interval within its day, and two times differ by one.
pub fn add_to_time<const OPERATOR: char, const TRY: bool>(mut call: Call) -> Result<Typed> {
    if OPERATOR == '+' && !call.arg_type(0).is_time() {
        call.args.swap(0, 1);
    }
    match (call.arg_type(0), call.arg_type(1)) {
        (Time(_) | Null, Time(_) | Null) if OPERATOR == '-' => {
            let output = DayTime(Unit::Hour, Unit::Second);
            call.cast_all(&DataType::TIME)?
                .kernel(output, |args| args.long_pairs(|end, start| Ok(Some(end - start))))
        }
        (Time(digits), step @ (DayTime(..) | Null)) => {
            let has_seconds = step.interval_fields().is_none_or(|(_, end)| end == Unit::Second);
            let output = if has_seconds { DataType::TIME } else { Time(*digits) };
            let name = call.arg_names().join(&format!(" {OPERATOR} "));
            let step = implicit_cast(call.args.remove(1), &DataType::DAY_TIME, call.rules)?;
            call.args.push(step);
            call.named(name).kernel(output, |args| args.long_pairs(moved::<OPERATOR, TRY>))
        }
        _ => Err(call.wrong_operands()),
    }
}

fn moved<const OPERATOR: char, const TRY: bool>(time: i64, step: i64) -> Result<Option<i64>> {
    let time = if OPERATOR == '+' { time.checked_add(step) } else { time.checked_sub(step) };
    match time.filter(|time| (0..MICROS_PER_DAY).contains(time)) {
        None if !TRY => Err(past_midnight()),
        time => Ok(time),
    }
}

fn past_midnight() -> Error {
    let message = "A time cannot move past midnight. Use `try_add` to get NULL instead.";
    Class::Arithmetic.error("DATETIME_OVERFLOW", message)
}
