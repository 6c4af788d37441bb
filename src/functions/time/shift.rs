//! Moving and measuring by the calendar, where months and days vary in length.

use super::calendar::{days_in_month, first_of_month};
use super::{Civil, MICROS_PER_DAY, Zone};

/// A unit of the calendar or the clock.
#[derive(Clone, Copy)]
pub enum Step {
    Months(i64),
    Days(i64),
    Micros(i64),
}

impl Civil {
    /// Months since the start of the year 0.
    pub fn months(&self) -> i64 {
        self.year * 12 + i64::from(self.month) - 1
    }

    pub fn days_left_in_month(&self) -> i64 {
        (days_in_month(self.year, self.month) - self.day).into()
    }
}

/// A day that the new month lacks becomes its last.
pub fn add_months(days: i64, months: i32) -> i64 {
    let date = Civil::from_days(days);
    let target = date.months() + i64::from(months);
    let (year, month) = (target.div_euclid(12), target.rem_euclid(12) as u32 + 1);
    first_of_month(year, month) + i64::from(date.day.min(days_in_month(year, month))) - 1
}

fn split(micros: i64) -> (i64, i64) {
    (micros.div_euclid(MICROS_PER_DAY), micros.rem_euclid(MICROS_PER_DAY))
}

impl Step {
    /// `count` of these after an instant. Months and days keep the time on the clock in `zone`.
    pub fn add(self, instant: i64, count: i64, zone: &Zone) -> Option<i64> {
        let (days, time) = split(zone.to_local(instant));
        let days = match self {
            _ if count == 0 => return Some(instant),
            Self::Micros(size) => return instant.checked_add(count.checked_mul(size)?),
            Self::Days(size) => days.checked_add(count.checked_mul(size)?)?,
            Self::Months(size) => add_months(days, count.checked_mul(size)?.try_into().ok()?),
        };
        Some(zone.to_instant_like(days.checked_mul(MICROS_PER_DAY)?.checked_add(time)?, instant))
    }

    /// How many whole ones lie between two local times.
    pub fn count(self, start: i64, end: i64) -> Option<i64> {
        Some(match self {
            Self::Micros(size) => end.checked_sub(start)? / size,
            Self::Days(size) => end.checked_sub(start)? / MICROS_PER_DAY / size,
            Self::Months(size) => {
                let (first, _) = split(start);
                let last = first + end.checked_sub(start)? / MICROS_PER_DAY;
                let position = |date: Civil| date.months() * 32 + i64::from(date.day);
                (position(Civil::from_days(last)) - position(Civil::from_days(first))) / 32 / size
            }
        })
    }

    /// The first day of the one that holds a day. Weeks start on Monday.
    pub fn first_day(self, days: i64) -> i64 {
        match self {
            Self::Micros(_) => days,
            Self::Days(size) => days - (days + 3).rem_euclid(size),
            Self::Months(size) => {
                let date = Civil::from_days(days);
                first_of_month(date.year, date.month - (date.month - 1) % size as u32)
            }
        }
    }

    /// The start of the one that holds an instant.
    pub fn start(self, instant: i64, zone: &Zone) -> Option<i64> {
        let local = zone.to_local(instant);
        Some(match self {
            Self::Micros(size) => {
                zone.to_instant_like(local.checked_sub(local.rem_euclid(size))?, instant)
            }
            _ => zone.to_instant(self.first_day(split(local).0).checked_mul(MICROS_PER_DAY)?),
        })
    }
}
