//! The calendar of Spark 2's patterns, which is the Julian one until October 1582. A date keeps
//! its year, month and day on both calendars, but not its weekday or its leap years.

use crate::values::time::{Civil, days_from_civil};

/// 1582-10-15, which followed the 4th.
const FIRST_GREGORIAN_DAY: i64 = -141_427;
const SKIPPED_DAYS: i64 = 10;

fn has_extra_leap_day(year: i64) -> bool {
    year < 1582 && year % 100 == 0 && year % 400 != 0
}

/// Like [`days_from_civil`]. A leap day that only the Julian calendar has becomes the 1st of March.
pub fn days_from_date(year: i64, month: u32, day: u32) -> Option<i64> {
    let (month, day) =
        if (month, day) == (2, 29) && has_extra_leap_day(year) { (3, 1) } else { (month, day) };
    let skipped = FIRST_GREGORIAN_DAY - SKIPPED_DAYS..FIRST_GREGORIAN_DAY;
    days_from_civil(year, month, day).filter(|days| !skipped.contains(days))
}

/// From 0 for Monday.
pub fn weekday(date: &Civil) -> u32 {
    let year = date.year - i64::from(date.month <= 2);
    let lag = year.div_euclid(100) - year.div_euclid(400) - 2;
    let lag = if date.days < FIRST_GREGORIAN_DAY { lag } else { 0 };
    (i64::from(date.weekday()) + lag).rem_euclid(7) as u32
}

pub fn day_of_year(date: &Civil) -> u32 {
    date.day_of_year() + u32::from(date.month > 2 && has_extra_leap_day(date.year))
}
