//! The loose ISO text that a cast reads as a date or a timestamp.

use std::ops::RangeInclusive;

use super::{MICROS_PER_SECOND, Zone, days_from_civil, micros_on, now};

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    fn new(text: &'a str) -> Self {
        let (mut rest, is_blank) =
            (text.as_bytes(), |it: &u8| *it == b' ' || it.is_ascii_control());
        while let [first, others @ ..] = rest
            && is_blank(first)
        {
            rest = others;
        }
        while let [others @ .., last] = rest
            && is_blank(last)
        {
            rest = others;
        }
        Self(rest)
    }

    #[inline(always)]
    fn take(&mut self, byte: u8) -> bool {
        let found = self.0.split_first().filter(|(first, _)| **first == byte);
        found.map(|(_, rest)| self.0 = rest).is_some()
    }

    fn digits(&mut self) -> &'a [u8] {
        let digits;
        (digits, self.0) =
            self.0.split_at(self.0.iter().take_while(|it| it.is_ascii_digit()).count());
        digits
    }

    #[inline(always)]
    fn number(&mut self, length: RangeInclusive<usize>) -> Option<u32> {
        let (mut value, mut count) = (0u32, 0);
        while let [digit @ b'0'..=b'9', rest @ ..] = self.0 {
            value = value.wrapping_mul(10).wrapping_add(u32::from(digit - b'0'));
            (self.0, count) = (rest, count + 1);
        }
        length.contains(&count).then_some(value)
    }

    /// `yyyy`, `yyyy-m` or `yyyy-m-d`. Only the last may be followed by more.
    #[inline(always)]
    fn date(&mut self, most_year_digits: usize) -> Option<i64> {
        let sign = if self.take(b'-') { -1 } else { i64::from(self.take(b'+')) | 1 };
        let year = sign * i64::from(self.number(4..=most_year_digits)?);
        let mut next = || match self.take(b'-') {
            true => self.number(1..=2),
            false => self.0.is_empty().then_some(1),
        };
        let (month, day) = (next()?, next()?);
        days_from_civil(year, month, day)
    }

    /// `h`, `h:m` or `h:m:s.fraction`, as microseconds. Only the last may be followed by more.
    #[inline(always)]
    fn time(&mut self) -> Option<i64> {
        let hour = self.number(1..=2).filter(|hour| *hour < 24)?;
        let mut next = || match self.take(b':') {
            true => self.number(1..=2).filter(|value| *value < 60),
            false => self.0.is_empty().then_some(0),
        };
        let seconds = hour * 3600 + next()? * 60 + next()?;
        let fraction = if self.take(b'.') { self.digits() } else { &[] };
        let places = fraction.iter().zip([100_000, 10_000, 1000, 100, 10, 1]);
        let micros: i64 = places.map(|(digit, unit)| i64::from(digit - b'0') * unit).sum();
        Some(i64::from(seconds) * MICROS_PER_SECOND + micros)
    }

    /// Whether the date ends here, or a time follows it.
    fn leaves_date(&mut self) -> bool {
        self.0.is_empty() || self.take(b' ') || self.take(b'T')
    }
}

/// Days since 1970. Whatever follows the date is ignored.
pub fn parse_date(text: &str) -> Option<i32> {
    let mut cursor = Cursor::new(text);
    let days = cursor.date(7)?;
    days.try_into().ok().filter(|_| cursor.leaves_date())
}

/// Microseconds since midnight, from `h:m` or `h:m:s.fraction`.
pub fn parse_time(text: &str) -> Option<i64> {
    let mut cursor = Cursor::new(text);
    let has_minutes = cursor.0.contains(&b':');
    cursor.take(b'T');
    cursor.time().filter(|_| has_minutes && cursor.0.is_empty())
}

/// Keeps so many digits of the second.
pub fn cut_time(micros: i64, digits: u8) -> i64 {
    micros - micros % 10_i64.pow(6 - u32::from(digits))
}

/// Microseconds since 1970. With no `zone` the result is a local time, and a zone in the text
/// is ignored. A time alone is taken to be today's.
pub fn parse_timestamp(text: &str, zone: Option<&Zone>) -> Option<i64> {
    let mut cursor = Cursor::new(text);
    let time_only = cursor.take(b'T') || cursor.0.iter().take(3).any(|byte| *byte == b':');
    let days = if time_only { None } else { Some(cursor.date(6)?) };
    let time = match days {
        Some(_) if cursor.0.is_empty() => 0,
        Some(_) if !cursor.leaves_date() => return None,
        _ => cursor.time()?,
    };
    let today = |zone: &Zone| zone.day_and_time(now()).0;
    let id = if cursor.0.is_empty() { "" } else { str::from_utf8(cursor.0).ok()?.trim_start() };
    match (id, zone) {
        ("", None) => micros_on(days?, time, 0),
        ("", Some(zone)) => zone.instant_on(days.unwrap_or_else(|| today(zone)), time),
        (id, None) => Zone::instant_in(id, 0, 0).and(micros_on(days?, time, 0)),
        (id, Some(_)) => {
            Zone::instant_in(id, days.or_else(|| Some(today(&Zone::find(id)?)))?, time)
        }
    }
}
