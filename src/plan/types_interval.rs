//! The fields of interval types, and the text that interval values are read from.

use arrow::datatypes::IntervalMonthDayNano;
use serde::{Deserialize, Serialize};

use super::DataType;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Unit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

/// Each unit's name, its size in months or microseconds, and what precedes it in `1 02:03:04`.
const UNITS: [(Unit, &str, i64, char); 6] = [
    (Unit::Year, "year", 12, ' '),
    (Unit::Month, "month", 1, '-'),
    (Unit::Day, "day", 86_400_000_000, ' '),
    (Unit::Hour, "hour", 3_600_000_000, ' '),
    (Unit::Minute, "minute", 60_000_000, ':'),
    (Unit::Second, "second", 1_000_000, ':'),
];

impl Unit {
    pub fn named(name: &str) -> Option<Self> {
        UNITS.iter().find(|unit| unit.1.eq_ignore_ascii_case(name)).map(|unit| unit.0)
    }

    pub fn name(self) -> &'static str {
        UNITS[self as usize].1
    }

    /// In months for a year or a month, and otherwise in microseconds.
    pub fn size(self) -> i64 {
        UNITS[self as usize].2
    }

    pub fn separator(self) -> char {
        UNITS[self as usize].3
    }

    pub fn through(self, end: Self) -> impl Iterator<Item = Self> {
        UNITS.iter().map(|unit| unit.0).filter(move |unit| (self..=end).contains(unit))
    }

    /// `text` of this unit, in months or microseconds. Only seconds may have a fraction.
    fn amount(self, text: &str) -> Option<i128> {
        let (whole, fraction) = match text.split_once('.') {
            Some((whole, fraction)) if self == Self::Second && fraction.len() <= 9 => {
                (if whole.is_empty() { "0" } else { whole }, fraction)
            }
            _ => (text, ""),
        };
        if !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let micros = fraction.bytes().chain([b'0'; 6]).take(6);
        let micros = micros.fold(0, |micros, digit| micros * 10 + i128::from(digit - b'0'));
        Some(i128::from(whole.parse::<u64>().ok()?) * i128::from(self.size()) + micros)
    }
}

impl DataType {
    pub const DAY_TIME: Self = Self::DayTime(Unit::Day, Unit::Second);
    pub const YEAR_MONTH: Self = Self::YearMonth(Unit::Year, Unit::Month);

    /// The interval from one field to another, if there is such a type.
    pub fn interval(start: Unit, end: Unit) -> Option<Self> {
        match start {
            _ if start > end => None,
            Unit::Year | Unit::Month => (end <= Unit::Month).then_some(Self::YearMonth(start, end)),
            _ => Some(Self::DayTime(start, end)),
        }
    }

    /// The type that `day` or `day to second` stands for.
    pub fn interval_named(fields: &str) -> Option<Self> {
        match fields.split_whitespace().collect::<Vec<_>>()[..] {
            [only] => Self::interval(Unit::named(only)?, Unit::named(only)?),
            [start, to, end] if to.eq_ignore_ascii_case("to") && start != end => {
                Self::interval(Unit::named(start)?, Unit::named(end)?)
            }
            _ => None,
        }
    }

    /// The first and last field of a day-time or a year-month interval.
    pub fn interval_fields(&self) -> Option<(Unit, Unit)> {
        match *self {
            Self::DayTime(start, end) | Self::YearMonth(start, end) => Some((start, end)),
            _ => None,
        }
    }

    pub fn is_interval(&self) -> bool {
        matches!(self, Self::DayTime(..) | Self::YearMonth(..) | Self::CalendarInterval)
    }
}

fn split_sign(text: &str) -> (i128, &str) {
    (if text.starts_with('-') { -1 } else { 1 }, text.strip_prefix(['+', '-']).unwrap_or(text))
}

/// `1 02:03:04` or `-1-2`, as months or microseconds.
pub fn read_interval_fields(text: &str, start: Unit, end: Unit) -> Option<i64> {
    let (sign, mut rest) = split_sign(text.trim());
    let (mut total, mut limit) = (0, i128::MAX);
    let mut units = start.through(end).peekable();
    while let Some(unit) = units.next() {
        let (digits, after) = match units.peek() {
            Some(next) => rest.split_once(next.separator())?,
            None => (rest, ""),
        };
        let whole_digits = digits.find('.').unwrap_or(digits.len());
        let is_plain = !digits.ends_with('.') && (unit == start || matches!(whole_digits, 1 | 2));
        total += unit.amount(digits).filter(|amount| is_plain && *amount < limit)?;
        (rest, limit) = (after, unit.size().into());
    }
    let total = i64::try_from(sign * total).ok()?;
    (end > Unit::Month || i32::try_from(total).is_ok()).then_some(total)
}

/// An interval written with units, such as `1 day -2 hours`.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
    /// The largest and the smallest unit that the text names.
    pub fields: Option<(Unit, Unit)>,
}

impl Span {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let mut words = text.split_whitespace().peekable();
        words.next_if_eq(&"interval");
        let mut span = Self::default();
        while let Some(word) = words.next() {
            let (sign, digits) = split_sign(word);
            let digits = if digits.is_empty() { words.next()? } else { digits };
            let name = words.next()?;
            let (unit, amount) = match name.strip_suffix('s').unwrap_or(name) {
                "week" => (Unit::Day, Unit::Day.amount(digits)? * 7),
                "millisecond" => (Unit::Second, i128::from(digits.parse::<u64>().ok()?) * 1000),
                "microsecond" => (Unit::Second, digits.parse::<u64>().ok()?.into()),
                name => Unit::named(name).and_then(|unit| Some((unit, unit.amount(digits)?)))?,
            };
            span.add(unit, sign * amount)?;
        }
        span.fields.map(|_| span)
    }

    fn add(&mut self, unit: Unit, amount: i128) -> Option<()> {
        match unit {
            Unit::Year | Unit::Month => {
                self.months = self.months.checked_add(amount.try_into().ok()?)?
            }
            Unit::Day => {
                let days = amount / i128::from(unit.size());
                self.days = self.days.checked_add(days.try_into().ok()?)?
            }
            _ => self.micros = self.micros.checked_add(amount.try_into().ok()?)?,
        }
        let (start, end) = self.fields.unwrap_or((unit, unit));
        self.fields = Some((start.min(unit), end.max(unit)));
        Some(())
    }

    /// The days and the time together, with 24 hours to a day.
    pub fn total_micros(&self) -> Option<i64> {
        i64::from(self.days).checked_mul(Unit::Day.size())?.checked_add(self.micros)
    }

    /// Arrow counts nanoseconds, and so holds less than Spark. The rest must not become null.
    pub fn to_calendar(self) -> Result<IntervalMonthDayNano> {
        let too_long = || Error::unsupported("a calendar interval of over 2,562,047 hours");
        let nanoseconds = self.micros.checked_mul(1000).ok_or_else(too_long)?;
        Ok(IntervalMonthDayNano::new(self.months, self.days, nanoseconds))
    }
}
