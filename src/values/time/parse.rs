//! The loose ISO text that a cast reads as a date or a timestamp.

use std::ops::RangeInclusive;

use super::{MICROS_PER_SECOND, Zone, days_from_civil, micros_on, now};

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn new(text: &'a str) -> Self {
        Self(text.trim_matches(|c: char| c == ' ' || c.is_ascii_control()))
    }

    fn take(&mut self, c: char) -> bool {
        self.0.strip_prefix(c).map(|rest| self.0 = rest).is_some()
    }

    fn digits(&mut self) -> &'a str {
        let (digits, rest) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        self.0 = rest;
        digits
    }

    fn number(&mut self, length: RangeInclusive<usize>) -> Option<u32> {
        Some(self.digits()).filter(|digits| length.contains(&digits.len()))?.parse().ok()
    }

    /// `yyyy`, `yyyy-m` or `yyyy-m-d`. Only the last may be followed by more.
    fn date(&mut self, most_year_digits: usize) -> Option<i64> {
        let sign = if self.take('-') { -1 } else { i64::from(self.take('+')) | 1 };
        let year = sign * i64::from(self.number(4..=most_year_digits)?);
        let mut next = || match self.take('-') {
            true => self.number(1..=2),
            false => self.0.is_empty().then_some(1),
        };
        let (month, day) = (next()?, next()?);
        days_from_civil(year, month, day)
    }

    /// `h`, `h:m` or `h:m:s.fraction`, as microseconds. Only the last may be followed by more.
    fn time(&mut self) -> Option<i64> {
        let hour = self.number(1..=2).filter(|hour| *hour < 24)?;
        let mut next = || match self.take(':') {
            true => self.number(1..=2).filter(|value| *value < 60),
            false => self.0.is_empty().then_some(0),
        };
        let seconds = hour * 3600 + next()? * 60 + next()?;
        let fraction = if self.take('.') { self.digits() } else { "" };
        let micros = fraction
            .bytes()
            .chain([b'0'; 6])
            .take(6)
            .fold(0, |micros, digit| micros * 10 + i64::from(digit - b'0'));
        Some(i64::from(seconds) * MICROS_PER_SECOND + micros)
    }

    /// Whether the date ends here, or a time follows it.
    fn leaves_date(&mut self) -> bool {
        self.0.is_empty() || self.take(' ') || self.take('T')
    }
}

/// Days since 1970. Whatever follows the date is ignored.
pub fn parse_date(text: &str) -> Option<i32> {
    let mut cursor = Cursor::new(text);
    let days = cursor.date(7)?;
    days.try_into().ok().filter(|_| cursor.leaves_date())
}

/// Microseconds since 1970. With no `zone` the result is a local time, and a zone in the text
/// is ignored. A time alone is taken to be today's.
pub fn parse_timestamp(text: &str, zone: Option<&Zone>) -> Option<i64> {
    let mut cursor = Cursor::new(text);
    let time_only = cursor.take('T') || cursor.0.bytes().take(3).any(|byte| byte == b':');
    let days = if time_only { None } else { Some(cursor.date(6)?) };
    let time = match days {
        Some(_) if cursor.0.is_empty() => 0,
        Some(_) if !cursor.leaves_date() => return None,
        _ => cursor.time()?,
    };
    let today = |zone: &Zone| zone.day_and_time(now()).0;
    match (cursor.0.trim_start(), zone) {
        ("", None) => micros_on(days?, time, 0),
        ("", Some(zone)) => zone.instant_on(days.unwrap_or_else(|| today(zone)), time),
        (id, None) => Zone::instant_in(id, 0, 0).and(micros_on(days?, time, 0)),
        (id, Some(_)) => {
            Zone::instant_in(id, days.or_else(|| Some(today(&Zone::find(id)?)))?, time)
        }
    }
}
