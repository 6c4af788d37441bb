//! Intervals as Spark prints them.

use arrow::datatypes::IntervalMonthDayNano;

use super::push_integer;
use crate::plan::Unit;
use crate::values::time::{MICROS_PER_SECOND, push_fraction, push_padded};

/// `INTERVAL '1 02:03' DAY TO MINUTE`, from months or microseconds.
pub fn push_interval(out: &mut Vec<u8>, amount: i64, start: Unit, end: Unit) {
    out.extend_from_slice(if amount < 0 { b"INTERVAL '-" } else { b"INTERVAL '" });
    let mut rest = amount.unsigned_abs();
    for unit in start.through(end) {
        if unit != start {
            out.push(unit.separator() as u8);
        }
        push_padded(out, rest / unit.size() as u64, if unit > Unit::Day { 2 } else { 1 });
        rest %= unit.size() as u64;
    }
    if end == Unit::Second {
        push_fraction(out, rest as u32);
    }
    let fields = if start == end { &[start.name()][..] } else { &[start.name(), "to", end.name()] };
    out.extend_from_slice(b"' ");
    out.extend_from_slice(fields.join(" ").to_uppercase().as_bytes());
}

/// `1 years 25 days 7.5 seconds`
pub fn push_calendar_interval(out: &mut Vec<u8>, interval: IntervalMonthDayNano) {
    let (start, micros) = (out.len(), interval.nanoseconds / 1000);
    let (hour, minute) = (Unit::Hour.size(), Unit::Minute.size());
    let parts = [
        (i64::from(interval.months / 12), " years "),
        (i64::from(interval.months % 12), " months "),
        (i64::from(interval.days), " days "),
        (micros / hour, " hours "),
        (micros % hour / minute, " minutes "),
    ];
    for (count, unit) in parts.into_iter().filter(|(count, _)| *count != 0) {
        push_integer(out, count);
        out.extend_from_slice(unit.as_bytes());
    }
    let rest = micros % minute;
    if rest != 0 || out.len() == start {
        out.extend((rest < 0).then_some(b'-'));
        push_integer(out, rest.abs() / MICROS_PER_SECOND);
        push_fraction(out, (rest.abs() % MICROS_PER_SECOND) as u32);
        out.extend_from_slice(b" seconds ");
    }
    out.pop();
}
