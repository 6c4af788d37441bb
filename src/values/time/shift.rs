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

impl Step {
    /// `count` of these after an instant. Months and days keep the time on the clock in `zone`.
    pub fn add(self, instant: i64, count: i64, zone: &Zone) -> Option<i64> {
        let (days, time) = zone.day_and_time(instant);
        let days = match self {
            _ if count == 0 => return Some(instant),
            Self::Micros(size) => return instant.checked_add(count.checked_mul(size)?),
            Self::Days(size) => days.checked_add(count.checked_mul(size)?)?,
            Self::Months(size) => add_months(days, count.checked_mul(size)?.try_into().ok()?),
        };
        zone.instant_like(days, time, instant)
    }

    /// How many whole ones lie between two local times.
    pub fn count(self, start: i128, end: i128) -> Option<i64> {
        let day = i128::from(MICROS_PER_DAY);
        match self {
            Self::Micros(size) if let Ok(micros) = i64::try_from(end - start) => {
                Some(micros / size)
            }
            Self::Micros(size) => ((end - start) / i128::from(size)).try_into().ok(),
            Self::Days(size) => Some(((end - start) / day) as i64 / size),
            Self::Months(size) => {
                let first = start.div_euclid(day) as i64;
                let last = first + ((end - start) / day) as i64;
                let position = |date: Civil| date.months() * 32 + i64::from(date.day);
                Some(
                    (position(Civil::from_days(last)) - position(Civil::from_days(first)))
                        / 32
                        / size,
                )
            }
        }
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
        let (days, time) = zone.day_and_time(instant);
        match self {
            Self::Micros(size) => zone.instant_like(days, time - time % size, instant),
            _ => zone.instant_on(self.first_day(days), 0),
        }
    }
}
