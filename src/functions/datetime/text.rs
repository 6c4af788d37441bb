//! Dates and times to and from text.

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};

use super::arguments::timestamp_type;
use super::time_of_day::print_time;
use crate::error::{Class, Result};
use crate::functions::cast::cast;
use crate::functions::kernel::{Args, Parsed};
use crate::functions::{self, Call, Function, Rules, Typed};
use crate::plan::DataType::{self, Date, Long, Null, Timestamp, TimestampNtz};
use crate::values::ansi::ansi_error;
use crate::values::text::build_texts;
use crate::values::time::{MICROS_PER_SECOND, ParserPolicy, Pattern};

pub const FUNCTIONS: &[Function] = &[
    ("to_date", 1..=2, |call| convert(call, Date)),
    ("try_to_date", 1..=2, |call| convert(call, Date)),
    ("to_timestamp", 1..=2, |call| convert(call, Timestamp)),
    ("try_to_timestamp", 1..=2, |call| convert(call, Timestamp)),
    ("to_timestamp_ltz", 1..=2, |call| convert(call, Timestamp)),
    ("to_timestamp_ntz", 1..=2, |call| convert(call, TimestampNtz)),
    ("unix_timestamp", 0..=2, unix_timestamp),
    ("to_unix_timestamp", 1..=2, unix_timestamp),
    ("date_format", 2..=2, |call| {
        if call.arg_type(0).is_time() {
            return print_time(call);
        }
        call.taking(&[Timestamp, DataType::String])?
            .kernel(DataType::String, |args| print(args, args.longs(0)?))
    }),
    ("from_unixtime", 1..=2, from_unixtime),
];

const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

/// With no pattern, this is a cast.
fn convert(mut call: Call, to: DataType) -> Result<Typed> {
    let lenient = call.function.starts_with("try_");
    let given = call.arg_type(0).clone();
    if given.is_nested() {
        return Err(call.unexpected(0, "STRING, DATE or TIMESTAMP"));
    }
    let has_pattern = call.args.len() == 2;
    let counts_seconds = given.is_numeric() && to == Timestamp && !has_pattern;
    if !given.is_datetime() && !counts_seconds {
        call.cast(0, &DataType::String)?;
    }
    let rules = Rules { ansi: call.rules.ansi && !lenient, ..call.rules.clone() };
    let parsed = if to == Date { Timestamp } else { to.clone() };
    let value = match call.args.remove(0) {
        value if !has_pattern => value,
        // Spark ignores the pattern, and takes a local time to be in UTC and back.
        value if given.is_datetime() => {
            let call =
                Call::new("same_count", vec![value], &rules).taking(&[timestamp_type(&given)])?;
            call.kernel(parsed, |args| args.map_longs(|micros| micros))?
        }
        value => Call::new("parse_time", vec![value, call.args.remove(0)], &rules)
            .named(call.name.clone())
            .taking(&[DataType::String])?
            .fallible(parsed, |args| read(args, 1))?,
    };
    Ok(cast(value, &to, false, &rules)?.named(call.name))
}

fn unix_timestamp(mut call: Call) -> Result<Typed> {
    if call.args.is_empty() {
        call.args.push(functions::call("current_timestamp", Vec::new(), call.rules)?);
    }
    let mut call = call.defaulting(1, [Typed::text(DEFAULT_PATTERN)]);
    match call.arg_type(0) {
        DataType::String | Null => {
            return call
                .taking(&[DataType::String])?
                .fallible(Long, |args| read(args, MICROS_PER_SECOND));
        }
        Date => call.cast(0, &Timestamp)?,
        Timestamp | TimestampNtz => {}
        _ => return Err(call.unexpected(0, "STRING, DATE or TIMESTAMP")),
    }
    call.kernel(Long, |args| args.map_longs(|micros| micros / MICROS_PER_SECOND))
}

fn from_unixtime(call: Call) -> Result<Typed> {
    let call =
        call.defaulting(1, [Typed::text(DEFAULT_PATTERN)]).taking(&[Long, DataType::String])?;
    let result = call.kernel(DataType::String, |args| {
        print(args, args.longs(0)?.unary(|seconds| seconds.wrapping_mul(MICROS_PER_SECOND)))
    })?;
    Ok(result.with_nullable(true))
}

fn patterns(args: &Args, check: impl Fn(Pattern) -> Result<Pattern>) -> Result<Parsed<Pattern>> {
    // Spark 2 had no local timestamps.
    let legacy = args.rules.parser_policy == ParserPolicy::Legacy && *args.output != TimestampNtz;
    Parsed::new(args, 1, |text| check(Pattern::new(text, legacy)?).map(Some))
}

/// The result counts units of this many microseconds.
fn read(args: &Args, unit: i64) -> Result<ArrayRef> {
    let (texts, patterns) = (args.array(0)?, patterns(args, Pattern::for_reading)?);
    let texts = texts.as_string::<i32>();
    let zone = (*args.output != TimestampNtz).then_some(&args.rules.zone);
    args.long_rows(&[texts], |row| {
        let Some(pattern) = patterns.get(row) else {
            return Ok(None);
        };
        let micros = pattern.read(texts.value(row), zone);
        if micros.is_none() {
            pattern.check_unread(texts.value(row), &args.rules.zone, args.rules.parser_policy)?;
        }
        match micros {
            None if args.rules.ansi => {
                let problem = format!(
                    "The text '{}' is not a date or a time of the form '{}'.",
                    texts.value(row),
                    pattern.text()
                );
                Err(ansi_error(
                    Class::DateTime,
                    "CANNOT_PARSE_TIMESTAMP",
                    &problem,
                    "try_to_timestamp",
                ))
            }
            micros => Ok(micros.map(|micros| micros / unit)),
        }
    })
}

fn print(args: &Args, instants: Int64Array) -> Result<ArrayRef> {
    let zone = &args.rules.zone;
    let patterns = patterns(args, |pattern| pattern.for_printing(zone))?;
    build_texts(args.rows, |out, row| {
        let pattern = patterns.get(row).filter(|_| instants.is_valid(row));
        Ok(pattern.map(|pattern| pattern.push(out, instants.value(row), zone)))
    })
}
