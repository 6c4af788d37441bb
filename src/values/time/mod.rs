//! Dates and times as Spark has them: microseconds on the proleptic Gregorian calendar, with
//! Java's time zones and patterns.

mod calendar;
mod parse;
mod pattern;
mod shift;
mod zone;

pub use calendar::{
    Civil, MONTHS, WEEKDAYS, days_from_civil, micros_on, push_date, push_fraction, push_padded,
    push_time,
};
pub use parse::{cut_time, parse_date, parse_time, parse_timestamp};
pub use pattern::{PARSER_POLICY, ParserPolicy, Pattern};
pub use shift::{Step, add_months};
pub use zone::{Zone, push_offset};

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;

/// Microseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}

/// Waits for a whole millisecond, so that it lies neither before the call nor after its return.
pub fn next_millisecond() -> i64 {
    let present = now();
    let rest = 1000 - present.rem_euclid(1000);
    std::thread::sleep(std::time::Duration::from_micros(rest as u64));
    present + rest
}
