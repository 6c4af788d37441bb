//! The fields of dates, times and intervals.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{Decimal128Type, IntervalMonthDayNanoType};
use datafusion::common::ScalarValue;

use super::arguments::{constant_text, timestamp_type, zone_of};
use crate::error::{Class, Result};
use crate::functions::kernel::{Args, Run};
use crate::functions::{self, Call, Function, Typed};
use crate::plan::DataType::{self, Date, Integer};
use crate::plan::Unit;
use crate::values::arrays::checked_texts;
use crate::values::bytes::load;
use crate::values::cast::from_longs;
use crate::values::time::{Civil, MICROS_PER_DAY, MONTHS, WEEKDAYS};

pub const FUNCTIONS: &[Function] = &[
    ("year", 1..=1, |call| of_date(call, |args| dates(args, |date| date.year))),
    ("quarter", 1..=1, |call| of_date(call, |args| dates(args, |date| date.month.div_ceil(3)))),
    ("month", 1..=1, |call| of_date(call, |args| dates(args, |date| date.month))),
    ("day", 1..=1, day),
    ("dayofmonth", 1..=1, day),
    ("dayofyear", 1..=1, |call| of_date(call, |args| dates(args, Civil::day_of_year))),
    ("dayofweek", 1..=1, |call| {
        of_date(call, |args| dates(args, |date| (date.weekday() + 1) % 7 + 1))
    }),
    ("weekday", 1..=1, |call| of_date(call, |args| dates(args, Civil::weekday))),
    ("weekofyear", 1..=1, |call| {
        of_date(call, |args| dates(args, |date| thursday(date).day_of_year().div_ceil(7)))
    }),
    ("dayname", 1..=1, |call| {
        name(call, |args| names(args, |date| WEEKDAYS[date.weekday() as usize]))
    }),
    ("monthname", 1..=1, |call| {
        name(call, |args| names(args, |date| MONTHS[date.month as usize - 1]))
    }),
    ("hour", 1..=1, |call| of_time(call, Integer, |args| clock(args, Unit::Hour))),
    ("minute", 1..=1, |call| of_time(call, Integer, |args| clock(args, Unit::Minute))),
    ("second", 1..=1, |call| of_time(call, Integer, |args| clock(args, Unit::Second))),
    ("date_part", 2..=2, extract),
    ("datepart", 2..=2, |call| extract(spelt_with_from(call))),
    ("extract", 2..=2, |call| extract(spelt_with_from(call))),
];

/// Seconds with their fraction.
const SECONDS: DataType = DataType::Decimal(8, 6);

const UNIT_NAMES: [(Unit, &[&str]); 6] = [
    (Unit::Year, &["y", "yr", "yrs", "year", "years"]),
    (Unit::Month, &["mon", "mons", "month", "months"]),
    (Unit::Day, &["d", "day", "days"]),
    (Unit::Hour, &["h", "hr", "hrs", "hour", "hours"]),
    (Unit::Minute, &["m", "min", "mins", "minute", "minutes"]),
    (Unit::Second, &["s", "sec", "secs", "second", "seconds"]),
];

fn day(call: Call) -> Result<Typed> {
    of_date(call, |args| dates(args, |date| date.day))
}

/// An ISO week belongs to the year of its Thursday.
fn thursday(date: &Civil) -> Civil {
    Civil::from_days(date.days + 3 - i64::from(date.weekday()))
}

fn of_date(call: Call, run: Run) -> Result<Typed> {
    call.taking(&[Date])?.total_kernel(Integer, run)
}

fn dates<T: Into<i64>>(args: &Args, part: impl Fn(&Civil) -> T) -> Result<ArrayRef> {
    args.map_longs(|days| part(&Civil::from_days(days)).into())
}

fn name(call: Call, run: Run) -> Result<Typed> {
    call.taking(&[Date])?.total_kernel(DataType::String, run)
}

fn names(args: &Args, name: impl Fn(&Civil) -> &'static str) -> Result<ArrayRef> {
    let days = args.longs(0)?;
    let short = |days: &i64| load::<3>(name(&Civil::from_days(*days)).as_bytes(), 0);
    let letters = Vec::from_iter(days.values().iter().map(short)).into_flattened();
    checked_texts(OffsetBuffer::from_repeated_length(3, days.len()), letters, days.nulls().cloned())
}

fn of_time(call: Call, output: DataType, run: Run) -> Result<Typed> {
    let given = call.arg_type(0);
    let taken = if given.is_time() { given.clone() } else { timestamp_type(given) };
    call.taking(&[taken])?.total_kernel(output, run)
}

fn clock(args: &Args, unit: Unit) -> Result<ArrayRef> {
    let zone = zone_of(args, 0);
    field(args.longs(0)?.unary(|micros| zone.day_and_time(micros).1), unit, args.output)
}

/// One field of a number of months or microseconds.
fn field(amounts: Int64Array, unit: Unit, output: &DataType) -> Result<ArrayRef> {
    if *output == SECONDS {
        let micros = amounts.unary::<_, Decimal128Type>(|it| (it % Unit::Minute.size()).into());
        return Ok(Arc::new(micros.with_data_type(SECONDS.to_arrow())));
    }
    // Dividing by constants is several times quicker.
    let counts = match unit {
        Unit::Year | Unit::Day => amounts.unary(|amount| amount / unit.size()),
        Unit::Month => amounts.unary(|amount| amount % Unit::Year.size()),
        Unit::Hour => amounts.unary(|amount| amount % Unit::Day.size() / Unit::Hour.size()),
        Unit::Minute => amounts.unary(|amount| amount % Unit::Hour.size() / Unit::Minute.size()),
        Unit::Second => amounts.unary(|amount| amount % Unit::Minute.size() / Unit::Second.size()),
    };
    from_longs(counts, output)
}

fn spelt_with_from(call: Call) -> Call {
    let name = format!("{}({})", call.function, call.arg_names().join(" FROM "));
    call.named(name)
}

fn extract(call: Call) -> Result<Typed> {
    let Some(name) = constant_text(&call, 0)?.map(str::to_lowercase) else {
        return Ok(Typed::constant(ScalarValue::Float64(None), DataType::Double).named(call.name));
    };
    let source = &call.args[1];
    let inner =
        |function| Call::new(function, vec![source.clone()], call.rules).named(call.name.clone());
    let known = |function| functions::call(function, vec![source.clone()], call.rules);
    let unit =
        UNIT_NAMES.iter().find(|(_, names)| names.contains(&name.as_str())).map(|(unit, _)| *unit);
    let in_type = |unit: &Unit| {
        source.data_type.interval_fields().is_none_or(|(start, end)| (start..=end).contains(unit))
    };
    let result = match (unit.filter(in_type), name.as_str(), source.data_type.is_interval()) {
        (Some(unit), _, true) => of_interval(inner("interval_field"), unit),
        (Some(Unit::Second), ..) => {
            of_time(inner("exact_second"), SECONDS, |args| clock(args, Unit::Second))
        }
        (Some(unit), ..) => known(unit.name()),
        (_, "quarter" | "qtr", false) => known("quarter"),
        (_, "week" | "w" | "weeks", false) => known("weekofyear"),
        (_, "dayofweek" | "dow", false) => known("dayofweek"),
        (_, "doy", false) => known("dayofyear"),
        (_, "dayofweek_iso" | "dow_iso", false) => {
            of_date(inner("iso_weekday"), |args| dates(args, |date| date.weekday() + 1))
        }
        (_, "yearofweek", false) => {
            of_date(inner("iso_year"), |args| dates(args, |date| thursday(date).year))
        }
        _ => {
            let message = format!("\"{}\" has no field `{name}`.", source.name);
            Err(Class::Analysis.error("INVALID_EXTRACT_FIELD", message))
        }
    };
    Ok(result?.named(call.name))
}

fn of_interval(mut call: Call, unit: Unit) -> Result<Typed> {
    let output = match unit {
        Unit::Year | Unit::Day => Integer,
        Unit::Second => SECONDS,
        _ => DataType::Byte,
    };
    call.args.push(Typed::constant(unit as i32, Integer));
    call.kernel(output, |args| {
        let unit = Unit::Year
            .through(Unit::Second)
            .nth(args.longs(1)?.value(0) as usize)
            .unwrap_or(Unit::Second);
        let amounts = match args.array(0)?.as_primitive_opt::<IntervalMonthDayNanoType>() {
            None => args.longs(0)?,
            Some(intervals) if unit == Unit::Day => {
                let days = intervals.unary(|interval| {
                    i64::from(interval.days) + interval.nanoseconds / 1000 / MICROS_PER_DAY
                });
                return from_longs(days, args.output);
            }
            Some(intervals) => intervals.unary(|interval| match unit {
                Unit::Year | Unit::Month => interval.months.into(),
                _ => interval.nanoseconds / 1000,
            }),
        };
        field(amounts, unit, args.output)
    })
}
