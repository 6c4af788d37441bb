//! Adding to, subtracting and truncating dates and times.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array};

use super::arguments::{constant_text, in_range, require, timestamp_type, zone_of};
use crate::error::{Class, Result};
use crate::functions::cast::cast;
use crate::functions::kernel::{Args, Parsed};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{self, Boolean, Date, Double, Integer, Long, String, Timestamp};
use crate::plan::Unit;
use crate::settings::ANSI;
use crate::values::time::{
    Civil, MICROS_PER_DAY, MICROS_PER_SECOND, Step, WEEKDAYS, Zone, add_months,
};

pub const FUNCTIONS: &[Function] = &[
    ("date_add", 2..=3, date_add),
    ("dateadd", 2..=3, |call| date_add(call.spelt("date_add"))),
    ("date_sub", 2..=2, add_days::<-1>),
    ("datediff", 2..=3, datediff),
    ("date_diff", 2..=3, datediff),
    ("timestampadd", 3..=3, timestampadd),
    ("timestampdiff", 3..=3, timestampdiff),
    ("add_months", 2..=2, |call| {
        call.taking(&[Date, Integer])?.kernel(Date, |args| {
            args.long_pairs(|days, months| date_in_range(add_months(days, months as i32)))
        })
    }),
    ("months_between", 2..=3, |call| {
        call.defaulting(2, [Typed::constant(true, Boolean)])
            .taking(&[Timestamp, Timestamp, Boolean])?
            .kernel(Double, months_between)
    }),
    ("last_day", 1..=1, |call| {
        call.taking(&[Date])?.kernel(Date, |args| {
            args.map_longs(|days| days + Civil::from_days(days).days_left_in_month())
        })
    }),
    ("next_day", 2..=2, |call| {
        Ok(call.taking(&[Date, String])?.kernel(Date, next_day)?.with_nullable(true))
    }),
    ("trunc", 2..=2, |call| {
        Ok(call.taking(&[Date, String])?.kernel(Date, trunc)?.with_nullable(true))
    }),
    ("date_trunc", 2..=2, |call| {
        Ok(call.taking(&[String, Timestamp])?.kernel(Timestamp, date_trunc)?.with_nullable(true))
    }),
];

fn step_named(name: &str) -> Option<Step> {
    Some(match name.to_lowercase().as_str() {
        "year" | "yyyy" | "yy" => Step::Months(12),
        "quarter" => Step::Months(3),
        "month" | "mon" | "mm" => Step::Months(1),
        "week" => Step::Days(7),
        "day" | "dd" => Step::Days(1),
        "millisecond" => Step::Micros(1000),
        "microsecond" => Step::Micros(1),
        other => Step::Micros(Unit::named(other)?.size()),
    })
}

pub fn date_in_range(days: i64) -> Result<Option<i64>> {
    in_range(i32::try_from(days).ok().map(i64::from))
}

/// With three arguments, the first is a unit.
fn date_add(call: Call) -> Result<Typed> {
    if call.args.len() == 3 {
        timestampadd(call.spelt("timestampadd"))
    } else {
        add_days::<1>(call)
    }
}

fn add_days<const SIGN: i64>(mut call: Call) -> Result<Typed> {
    if *call.arg_type(1) == String && call.rules.ansi {
        call.cast(1, &Integer)?;
    } else if *call.arg_type(1) == String && call.args[1].value().is_some() {
        call.args[1] = cast(call.args[1].clone(), &Integer, true, call.rules)?;
        if call.args[1].value().is_some_and(|days| days.is_null()) {
            return Err(call
                .mismatch("SECOND_FUNCTION_ARGUMENT_NOT_INTEGER", "the days must be an integer"));
        }
    }
    require(&mut call, 1, &Integer, |given| given.is_integral() && *given != Long)?;
    call.taking(&[Date, Integer])?
        .kernel(Date, |args| args.long_pairs(|date, days| date_in_range(date + SIGN * days)))
}

fn datediff(call: Call) -> Result<Typed> {
    if call.args.len() == 3 {
        return timestampdiff(call.spelt("timestampdiff"));
    }
    call.taking(&[Date])?
        .total_kernel(Integer, |args| args.long_pairs(|end, start| Ok(Some(end - start))))
}

fn unit_named(name: &str) -> Option<Step> {
    if name.eq_ignore_ascii_case("dayofyear") { Some(Step::Days(1)) } else { step_named(name) }
}

/// Converts the arguments after the first, which names a unit.
fn with_unit<'a>(call: Call<'a>, types: [DataType; 2]) -> Result<Call<'a>> {
    if constant_text(&call, 0)?.and_then(unit_named).is_none() {
        let detail = "the unit must be one of YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND, MILLISECOND and MICROSECOND";
        return Err(call.mismatch("INVALID_PARAMETER_VALUE.DATETIME_UNIT", detail));
    }
    let [first, second] = types;
    call.taking(&[String, first, second])
}

fn by_unit(args: &Args, apply: impl Fn(Step, i64, i64) -> Option<i64>) -> Result<ArrayRef> {
    let units = Parsed::new(args, 0, |name| Ok(unit_named(name)))?;
    let (first, second) = (args.longs(1)?, args.longs(2)?);
    args.long_rows(&[&first, &second], |row| {
        in_range(units.get(row).and_then(|unit| apply(*unit, first.value(row), second.value(row))))
    })
}

fn timestampadd(call: Call) -> Result<Typed> {
    let output = timestamp_type(call.arg_type(2));
    with_unit(call, [Long, output.clone()])?.kernel(output, |args| {
        let zone = zone_of(args, 2);
        by_unit(args, |unit, count, instant| unit.add(instant, count, &zone))
    })
}

fn timestampdiff(call: Call) -> Result<Typed> {
    with_unit(call, [Timestamp, Timestamp])?.kernel(Long, |args| {
        let zone = &args.rules.zone;
        by_unit(args, |unit, start, end| unit.count(zone.exact_local(start), zone.exact_local(end)))
    })
}

/// Whole between like days of the month, or last ones. Otherwise a month counts 31 days.
fn months_between(args: &Args) -> Result<ArrayRef> {
    let split = |zone: &Zone, instant: i64| {
        let date = Civil::at(instant, zone.offset_at(instant));
        let midnight = zone.to_instant(date.days.saturating_mul(MICROS_PER_DAY));
        (date, i64::from(date.day) * 86_400 + instant.saturating_sub(midnight) / MICROS_PER_SECOND)
    };
    let between = |end, start, rounded| {
        let ((end, end_second), (start, start_second)) =
            (split(&args.rules.zone, end), split(&args.rules.zone, start));
        let whole = (end.months() - start.months()) as f64;
        if end.day == start.day || end.days_left_in_month() + start.days_left_in_month() == 0 {
            return whole;
        }
        let months = whole + (end_second - start_second) as f64 / (31.0 * 86_400.0);
        if rounded { (months * 1e8 + 0.5).floor() / 1e8 } else { months }
    };
    let (ends, starts, rounded) = (args.longs(0)?, args.longs(1)?, args.array(2)?);
    let rows = ends.iter().zip(&starts).zip(rounded.as_boolean());
    Ok(Arc::new(
        rows.map(|((end, start), rounded)| Some(between(end?, start?, rounded?)))
            .collect::<Float64Array>(),
    ))
}

fn next_day(args: &Args) -> Result<ArrayRef> {
    let weekdays = Parsed::new(args, 1, |name| {
        let is_named = |day: &&str| {
            [&day[..2], &day[..3], day].iter().any(|form| form.eq_ignore_ascii_case(name))
        };
        match WEEKDAYS.iter().position(is_named) {
            None if args.rules.ansi => Err(Class::IllegalArgument.error(
                "ILLEGAL_DAY_OF_WEEK",
                format!(
                    "'{name}' is not a day of the week. Set {ANSI} to false to get NULL instead."
                ),
            )),
            weekday => Ok(weekday.map(|weekday| weekday as i64)),
        }
    })?;
    let dates = args.longs(0)?;
    args.long_rows(&[&dates], |row| {
        let tomorrow = Civil::from_days(dates.value(row) + 1);
        Ok(weekdays
            .get(row)
            .map(|weekday| tomorrow.days + (weekday - i64::from(tomorrow.weekday())).rem_euclid(7)))
    })
}

/// An unknown unit, or one shorter than a week, gives null.
fn trunc(args: &Args) -> Result<ArrayRef> {
    let is_long = |step: &Step| matches!(step, Step::Months(_) | Step::Days(7));
    let (dates, steps) =
        (args.longs(0)?, Parsed::new(args, 1, |name| Ok(step_named(name).filter(is_long)))?);
    args.long_rows(&[&dates], |row| Ok(steps.get(row).map(|step| step.first_day(dates.value(row)))))
}

fn date_trunc(args: &Args) -> Result<ArrayRef> {
    let (steps, instants) = (Parsed::new(args, 0, |name| Ok(step_named(name)))?, args.longs(1)?);
    args.long_rows(&[&instants], |row| {
        steps
            .get(row)
            .map_or(Ok(None), |step| in_range(step.start(instants.value(row), &args.rules.zone)))
    })
}
