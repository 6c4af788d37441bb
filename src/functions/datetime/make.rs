//! Dates, times and intervals from their fields.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, IntervalMonthDayNanoArray};
use arrow::datatypes::Decimal128Type;

use super::arguments::zones;
use super::intervals::interval_overflow;
use super::time_of_day::on_date;
use crate::error::{Class, Result};
use crate::functions::cast::implicit_cast;
use crate::functions::kernel::Args;
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{self, Date, Decimal, Integer, Timestamp, TimestampNtz};
use crate::plan::{Span, Unit};
use crate::settings::ANSI;
use crate::values::ansi::ansi_error;
use crate::values::cast::to_longs;
use crate::values::time::{MICROS_PER_SECOND, days_from_civil, micros_on};

pub const FUNCTIONS: &[Function] = &[
    ("make_date", 3..=3, |call| call.taking(&[Integer])?.fallible(Date, make_date)),
    ("make_timestamp", 1..=7, |call| timestamp(call, Timestamp)),
    ("try_make_timestamp", 1..=7, |call| {
        // Spark leaves the zone out of this one's name.
        let fields = call.arg_names().into_iter().take(6).collect::<Vec<_>>().join(", ");
        timestamp(call.named(format!("try_make_timestamp({fields})")), Timestamp)
    }),
    ("make_timestamp_ltz", 2..=7, |call| timestamp(call, Timestamp)),
    ("try_make_timestamp_ltz", 2..=7, |call| timestamp(call, Timestamp)),
    ("make_timestamp_ntz", 2..=6, |call| timestamp(call, TimestampNtz)),
    ("try_make_timestamp_ntz", 2..=6, |call| timestamp(call, TimestampNtz)),
    ("make_interval", 0..=7, calendar_interval),
    ("try_make_interval", 0..=7, calendar_interval),
    ("make_dt_interval", 0..=4, |call| {
        with_seconds(call, 3)?.kernel(DataType::DAY_TIME, |args| total(args, Unit::Day))
    }),
    ("make_ym_interval", 0..=2, |call| {
        call.defaulting(0, [Typed::int(0), Typed::int(0)])
            .taking(&[Integer])?
            .kernel(DataType::YEAR_MONTH, |args| total(args, Unit::Year))
    }),
];

const SECONDS: DataType = Decimal(18, 6);

/// Takes this many integers and then seconds, all of which default to zero.
fn with_seconds(call: Call, integers: usize) -> Result<Call> {
    let (mut defaults, mut types) = (vec![Typed::int(0); integers], vec![Integer; integers]);
    defaults.push(Typed::int(0).named("0.000000"));
    types.push(SECONDS);
    call.defaulting(0, defaults).taking(&types)
}

/// The first arguments, with seconds as microseconds.
struct Fields(Vec<Int64Array>);

impl Fields {
    fn new(args: &Args, count: usize) -> Result<Self> {
        let column = |array: &ArrayRef| match array.as_primitive_opt::<Decimal128Type>() {
            Some(seconds) => Ok(seconds.unary(|micros| micros as i64)),
            None => to_longs(array),
        };
        args.arrays()?[..count].iter().map(column).collect::<Result<_>>().map(Self)
    }

    fn row<const N: usize>(&self, row: usize) -> Option<[i64; N]> {
        let present = self.0.iter().all(|column| column.is_valid(row));
        present.then(|| {
            std::array::from_fn(|index| self.0.get(index).map_or(0, |column| column.value(row)))
        })
    }
}

fn no_such_time(args: &Args, condition: &'static str, what: String) -> Result<Option<i64>> {
    let message = format!("There is no {what}. Set {ANSI} to false to get NULL instead.");
    if args.rules.ansi { Err(Class::DateTime.error(condition, message)) } else { Ok(None) }
}

const OUT_OF_BOUNDS: &str = "DATETIME_FIELD_OUT_OF_BOUNDS.WITHOUT_SUGGESTION";

fn make_date(args: &Args) -> Result<ArrayRef> {
    let fields = Fields::new(args, 3)?;
    args.long_rows(&[], |row| {
        let Some([year, month, day]) = fields.row(row) else {
            return Ok(None);
        };
        match days_from_civil(year, month as u32, day as u32)
            .filter(|days| i32::try_from(*days).is_ok())
        {
            None => no_such_time(args, OUT_OF_BOUNDS, format!("date {year}-{month}-{day}")),
            days => Ok(days),
        }
    })
}

fn timestamp(call: Call, output: DataType) -> Result<Typed> {
    match call.args.len() {
        1 => {
            let mut call = call.taking(&[Date])?;
            Ok(implicit_cast(call.args.remove(0), &output, call.rules)?.named(call.name))
        }
        2..=5 => on_date(call, output),
        _ => {
            let types = [Integer, Integer, Integer, Integer, Integer, SECONDS, DataType::String];
            call.taking(&types)?.fallible(output, make_timestamp)
        }
    }
}

fn make_timestamp(args: &Args) -> Result<ArrayRef> {
    const LEAP_SECOND: i64 = 60 * MICROS_PER_SECOND;
    let fields = Fields::new(args, 6)?;
    let zones = (args.types.len() == 7).then(|| zones(args, 6)).transpose()?;
    args.long_rows(&[], |row| {
        let zone = zones.as_ref().map_or(Some(&args.rules.zone), |zones| zones.get(row));
        let Some(([year, month, day, hour, minute, micros], zone)) = fields.row(row).zip(zone)
        else {
            return Ok(None);
        };
        let valid = (0..24).contains(&hour)
            && (0..60).contains(&minute)
            && (0..=LEAP_SECOND).contains(&micros);
        let Some(days) = days_from_civil(year, month as u32, day as u32).filter(|_| valid) else {
            let condition = if micros / MICROS_PER_SECOND == 60 {
                "INVALID_FRACTION_OF_SECOND"
            } else {
                OUT_OF_BOUNDS
            };
            let seconds = micros as f64 / 1e6;
            return no_such_time(
                args,
                condition,
                format!("time {year}-{month}-{day} {hour}:{minute}:{seconds}"),
            );
        };
        let time = (hour * 60 + minute) * LEAP_SECOND + micros;
        let instant = if *args.output == Timestamp {
            zone.instant_on(days, time)
        } else {
            micros_on(days, time, 0)
        };
        match instant {
            None => no_such_time(
                args,
                OUT_OF_BOUNDS,
                format!("timestamp on {year}-{month}-{day} at {hour}:{minute}"),
            ),
            instant => Ok(instant),
        }
    })
}

/// The months or microseconds in counts of consecutive units. Seconds come as microseconds.
fn sum(counts: &[i64], first: Unit) -> Option<i64> {
    first.through(Unit::Second).zip(counts).try_fold(0i64, |sum, (unit, count)| {
        sum.checked_add(count.checked_mul(if unit == Unit::Second { 1 } else { unit.size() })?)
    })
}

fn total(args: &Args, first: Unit) -> Result<ArrayRef> {
    let fields = Fields::new(args, args.types.len())?;
    let fits = |amount: &i64| first == Unit::Day || i32::try_from(*amount).is_ok();
    args.long_rows(&[], |row| {
        let total = |counts: [i64; 4]| {
            sum(&counts, first).filter(fits).ok_or_else(|| interval_overflow(None))
        };
        fields.row(row).map(total).transpose()
    })
}

fn calendar_interval(call: Call) -> Result<Typed> {
    with_seconds(call, 6)?.fallible(DataType::CalendarInterval, |args| {
        let fields = Fields::new(args, 7)?;
        let interval = |counts: [i64; 7]| {
            let months = sum(&counts[..2], Unit::Year)?.try_into().ok()?;
            let days = (counts[2] * 7 + counts[3]).try_into().ok()?;
            Some(Span { months, days, micros: sum(&counts[4..], Unit::Hour)?, fields: None })
        };
        let rows = (0..args.rows).map(|row| match fields.row(row).map(interval) {
            Some(None) if args.rules.ansi => Err(ansi_error(
                Class::Arithmetic,
                "ARITHMETIC_OVERFLOW",
                "The interval is too long.",
                "try_make_interval",
            )),
            interval => interval.flatten().map(Span::to_calendar).transpose(),
        });
        Ok(Arc::new(rows.collect::<Result<IntervalMonthDayNanoArray>>()?))
    })
}
