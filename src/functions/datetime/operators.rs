//! The arithmetic operators, where an operand is a date, a time or an interval.

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::IntervalMonthDayNanoType;

use super::arguments::{in_range, timestamp_type, zone_of};
use super::calendar::date_in_range;
use super::intervals::{add_intervals, negate_interval, scale_interval};
use super::time_of_day::add_to_time;
use crate::error::{Class, Result};
use crate::functions::cast::implicit_cast;
use crate::functions::coercion::wider_type;
use crate::functions::kernel::Args;
use crate::functions::{self, Call, Typed};
use crate::plan::DataType::{self, *};
use crate::plan::Unit;
use crate::values::time::{MICROS_PER_DAY, Step, add_months};

/// With `TRY`, an interval or a time that overflows becomes null.
pub fn time_operator<const OPERATOR: char, const TRY: bool>(call: Call) -> Result<Typed> {
    let name = call.name.clone();
    let result = match OPERATOR {
        '+' | '-' if call.args.iter().any(|arg| arg.data_type.is_time()) => {
            add_to_time::<OPERATOR, TRY>(call)
        }
        '+' | '-' => add::<OPERATOR, TRY>(call),
        '*' | '/' if call.args.iter().any(|arg| arg.data_type.is_interval()) => {
            scale_interval::<OPERATOR, TRY>(call)
        }
        _ => Err(call.wrong_operands()),
    }?;
    Ok(if TRY { result.named(name).with_nullable(true) } else { result })
}

fn add<const OPERATOR: char, const TRY: bool>(mut call: Call) -> Result<Typed> {
    let rank = |data_type: &DataType| match data_type {
        _ if data_type.is_datetime() => 2,
        String => 1,
        _ => 0,
    };
    if OPERATOR == '+' && rank(call.arg_type(1)) > rank(call.arg_type(0)) {
        call.args.swap(0, 1);
    }
    let (left, right) = (call.arg_type(0).clone(), call.arg_type(1).clone());
    let is_interval = |data_type: &DataType| data_type.is_interval() || *data_type == Null;
    match (&left, &right) {
        _ if is_interval(&left) && is_interval(&right) => add_intervals::<OPERATOR, TRY>(call),
        (String, YearMonth(..)) => Err(call.operands_differ()),
        (Date, DayTime(Unit::Day, Unit::Day)) => add_whole_days(call, OPERATOR),
        _ if right.is_interval() || (right == Null && OPERATOR == '+') => {
            shift::<TRY>(call, OPERATOR)
        }
        (Date, _) if OPERATOR == '+' || right.is_numeric() => {
            if right == String {
                return Err(call.unexpected(1, "INT or an interval"));
            }
            functions::call(
                if OPERATOR == '+' { "date_add" } else { "date_sub" },
                call.args,
                call.rules,
            )
        }
        _ if OPERATOR == '-' => subtract(call),
        _ => Err(call.wrong_operands()),
    }
}

fn add_whole_days(mut call: Call, operator: char) -> Result<Typed> {
    let interval = call.args.remove(1);
    let name = format!("extractansiintervaldays({})", interval.name);
    let days = implicit_cast(interval, &Integer, call.rules)?.named(name);
    call.args.push(if operator == '-' {
        functions::call("unary-", vec![days], call.rules)?
    } else {
        days
    });
    functions::call("date_add", call.args, call.rules)
}

/// Moves a date or a time by an interval. Text is read as a timestamp, and stays text.
fn shift<const TRY: bool>(call: Call, operator: char) -> Result<Typed> {
    let name = call.arg_names().join(&format!(" {operator} "));
    let function = if TRY { "try_add_interval" } else { "add_interval" };
    let mut call = Call { function, ..call.named(name) };
    let (rules, given) = (call.rules, call.arg_type(0).clone());
    let interval =
        if *call.arg_type(1) == Null { DataType::DAY_TIME } else { call.arg_type(1).clone() };
    let output = if given == Date && !matches!(interval, DayTime(..)) {
        Date
    } else {
        timestamp_type(&given)
    };
    call = call.taking(&[output.clone(), interval])?;
    if operator == '-' {
        let negated = negate_interval(Call::new("negative", call.args.split_off(1), rules))?;
        call.args.push(negated);
    }
    let result = call.kernel(output, add_interval::<TRY>)?;
    if given == String { implicit_cast(result, &String, rules) } else { Ok(result) }
}

fn add_interval<const TRY: bool>(args: &Args) -> Result<ArrayRef> {
    let zone = zone_of(args, 0);
    let exact = |start: i64, months: i32, days: i64, micros: i64| {
        if *args.output != Date {
            let instant = Step::Months(1).add(start, months.into(), &zone);
            return in_range(
                instant.and_then(|instant| {
                    Step::Days(1).add(instant, days, &zone)?.checked_add(micros)
                }),
            );
        }
        if micros != 0 && args.rules.ansi {
            let message =
                "An interval with a time cannot be added to a date. Cast the date to a timestamp.";
            return Err(Class::IllegalArgument
                .error("INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION", message));
        }
        date_in_range(add_months(start, months) + days + micros.div_euclid(MICROS_PER_DAY))
    };
    let moved = |start, months, days, micros| match exact(start, months, days, micros) {
        Err(_) if TRY => Ok(None),
        moved => moved,
    };
    match args.types[1] {
        YearMonth(..) => args.long_pairs(|start, months| moved(start, months as i32, 0, 0)),
        DayTime(..) => args.long_pairs(|start, micros| {
            moved(start, 0, micros / MICROS_PER_DAY, micros % MICROS_PER_DAY)
        }),
        _ => {
            let (starts, intervals) = (args.longs(0)?, args.array(1)?);
            let intervals = intervals.as_primitive::<IntervalMonthDayNanoType>();
            args.long_rows(&[&starts, intervals], |row| {
                let interval = intervals.value(row);
                moved(
                    starts.value(row),
                    interval.months,
                    interval.days.into(),
                    interval.nanoseconds / 1000,
                )
            })
        }
    }
}

/// The time between two dates or times, as the clocks of the session's zone show it.
fn subtract(call: Call) -> Result<Typed> {
    let common = match (call.arg_type(0), call.arg_type(1)) {
        (_, String) if !call.rules.ansi => None,
        (String, other) => Some(other.clone()),
        (Timestamp, TimestampNtz) | (TimestampNtz, Timestamp) => Some(TimestampNtz),
        (left, right) => wider_type(left, right, call.rules),
    };
    let Some(common) = common.filter(DataType::is_datetime) else {
        return Err(
            call.unexpected(usize::from(call.arg_type(0).is_datetime()), "a date or a timestamp")
        );
    };
    let output = if common == Date { DayTime(Unit::Day, Unit::Day) } else { DataType::DAY_TIME };
    call.cast_all(&common)?.kernel(output, |args| {
        let (zone, unit) =
            (zone_of(args, 0), if args.types[0] == Date { MICROS_PER_DAY } else { 1 });
        args.long_pairs(|end, start| {
            let span = zone.exact_local(end) - zone.exact_local(start);
            in_range((span * i128::from(unit)).try_into().ok())
        })
    })
}
