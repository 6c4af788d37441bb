//! Reads a time by a pattern, as strictly as Java does, and without allocating.

use super::{Item, Pattern, is_word, julian, zone_names};
use crate::values::time::zone::{MAX_OFFSET_SECONDS, parse_offset};
use crate::values::time::{
    Civil, MICROS_PER_SECOND, MONTHS, WEEKDAYS, Zone, days_from_civil, micros_on, now,
};

/// The digits that always fit a field.
const MAX_DIGITS: usize = 9;

/// What is left of the text, and the fields found so far.
#[derive(Clone, Copy, Default)]
struct Reading<'a> {
    rest: &'a str,
    /// Whether the pattern means what it did in Spark 2.
    legacy: bool,
    year: Option<i32>,
    /// 0 before Christ, and 1 after.
    era: Option<i32>,
    month: Option<i32>,
    day: Option<i32>,
    day_of_year: Option<i32>,
    weekday: Option<i32>,
    hour: Option<i32>,
    hour_of_half: Option<i32>,
    /// 0 before noon, and 1 after.
    half: Option<i32>,
    minute: Option<i32>,
    second: Option<i32>,
    micro: Option<i32>,
    offset: Option<i32>,
    region: Option<&'a str>,
}

impl Pattern {
    /// Microseconds since 1970. With no `zone` the result is a local time, and a zone in the
    /// text is ignored. Fields that the pattern lacks are those of 1970-01-01 00:00.
    #[inline]
    pub fn read(&self, text: &str, zone: Option<&Zone>) -> Option<i64> {
        match (self.template.as_ref().and_then(|template| template.read(text.as_bytes())), zone) {
            (Some((days, time)), Some(zone)) => zone.instant_on(days, time),
            (Some((days, time)), None) => micros_on(days, time, 0),
            (None, _) => self.read_items(text, zone),
        }
    }

    fn read_items(&self, text: &str, zone: Option<&Zone>) -> Option<i64> {
        let mut reading = Reading { rest: text, legacy: self.legacy, ..Reading::default() };
        reading.items(&self.items)?;
        if !reading.rest.is_empty() && !self.legacy {
            return None;
        }
        let (days, time) = (reading.days()?, reading.time()?);
        match (zone, reading.offset, reading.region) {
            (None, ..) => micros_on(days, time, 0),
            (Some(zone), Some(offset), _)
                if self.legacy && reading.year.is_some_and(|year| year < 1900) =>
            {
                // Spark 2 knows no local mean times, and keeps the time that the standard one shows.
                let standard = zone.offset_at(zone.recent_like(micros_on(days, time, offset)?));
                zone.checked_instant(micros_on(days, time, offset - standard)?)
            }
            (_, Some(offset), _) => micros_on(days, time, offset),
            (_, _, Some(region)) => Zone::instant_in(region, days, time),
            (Some(zone), ..) if self.legacy => zone.later_instant_on(days, time),
            (Some(zone), ..) => zone.instant_on(days, time),
        }
    }
}

fn is_number(item: &Item) -> bool {
    matches!(*item, Item::Field(letter, count) if !is_word(letter, count) && !"VOXxZ".contains(letter))
}

/// The digits that a number of open width leaves for the fixed ones after it, as in `yyyyMMdd`.
fn reserved_digits(following: &[Item]) -> usize {
    let width = |item: &Item| match *item {
        Item::Field('y' | 'M' | 'L' | 'd' | 'H' | 'k' | 'K' | 'h' | 'm' | 's', 2) => Some(2),
        Item::Field('D', 3) => Some(3),
        Item::Field('S', 1) => Some(1),
        _ => None,
    };
    following.iter().map_while(width).sum()
}

/// Within the 80 years before this one and the 20 after.
fn nearby_year(two_digits: i32) -> i32 {
    let first = Civil::from_micros(now()).year as i32 - 80;
    first + (two_digits - first).rem_euclid(100)
}

impl<'a> Reading<'a> {
    fn items(&mut self, items: &[Item]) -> Option<()> {
        let legacy = self.legacy;
        for (index, item) in items.iter().enumerate() {
            let following = &items[index + 1..];
            match *item {
                Item::Text(c) => {
                    let same = |next: char| next == c || (!legacy && next.eq_ignore_ascii_case(&c));
                    self.rest = self.rest.strip_prefix(same)?;
                }
                Item::Optional(ref inner) => {
                    let before = *self;
                    if self.items(inner).is_none() {
                        *self = before;
                    }
                }
                Item::Field(letter, count) if legacy => {
                    self.legacy_field(letter, count, following)?
                }
                Item::Field(letter, count) => self.field(letter, count, following)?,
            }
        }
        Some(())
    }

    fn take(&mut self, word: &str) -> bool {
        let split = self.rest.split_at_checked(word.len());
        let found = split.filter(|(start, _)| start.eq_ignore_ascii_case(word));
        found.map(|(_, rest)| self.rest = rest).is_some()
    }

    /// The position of the name that comes next, in full or as its first three letters.
    fn name(&mut self, names: &[&str], full: bool) -> Option<i32> {
        let next = |name: &&str| self.take(if full { name } else { &name[..3] });
        names.iter().position(next).map(|position| position as i32)
    }

    fn digits_ahead(&self) -> usize {
        self.rest.bytes().take_while(u8::is_ascii_digit).count()
    }

    fn digits(&mut self, count: usize) -> Option<i32> {
        let (digits, rest) = self.rest.split_at_checked(count)?;
        let value = digits.bytes().try_fold(0, |value, byte| {
            byte.is_ascii_digit().then(|| value * 10 + i32::from(byte - b'0'))
        })?;
        self.rest = rest;
        Some(value)
    }

    fn number(&mut self, least: usize, most: usize, following: &[Item]) -> Option<i32> {
        let count = self.digits_ahead().saturating_sub(reserved_digits(following));
        self.digits(count.clamp(least, most))
    }

    fn field(&mut self, letter: char, count: usize, following: &[Item]) -> Option<()> {
        let value = match (letter, count) {
            ('y', 2) => 2000 + self.digits(2)?,
            ('y', _) if self.take("-") => -self.number(count, MAX_DIGITS, following)?,
            ('y', 4..) if self.take("+") => self.number(count + 1, MAX_DIGITS, following)?,
            ('y', 4..) if self.digits_ahead() > count + reserved_digits(following) => return None,
            ('y', _) | ('D', 1) => self.number(count, MAX_DIGITS, following)?,
            ('D', _) => self.number(count, 3, following)?,
            ('M' | 'L', 3..) => self.name(&MONTHS, count >= 4)? + 1,
            ('E', _) => self.name(&WEEKDAYS, count >= 4)?,
            ('a', _) => self.name(&["AM", "PM"], true)?,
            ('G', 4) => self.name(&["Before Christ", "Anno Domini"], true)?,
            ('G', _) => self.name(&["BC", "AD"], true)?,
            ('S', _) => {
                let digits = self.digits_ahead().clamp(1, count);
                self.digits(digits)? * 10i32.pow((MAX_DIGITS - digits) as u32) / 1000
            }
            ('V' | 'z', _) => return self.zone(letter == 'z', count >= 4),
            ('X', _) | ('Z', 5) if self.take("Z") => 0,
            ('O', _) | ('Z', 4) if self.take("GMT") => self.offset_after_gmt()?,
            ('O', _) | ('Z', 4) => return None,
            ('Z', ..=3) => self.offset(2, 2, false)?,
            ('X' | 'x', 1) => self.offset(1, 2, false)?,
            ('X' | 'x', 2 | 3) => self.offset(2, 2, count == 3)?,
            ('X' | 'x', 4) | ('X' | 'x' | 'Z', 5) => self.offset(2, 3, count == 5)?,
            (_, 1) => self.number(1, MAX_DIGITS, following)?,
            _ => self.digits(2)?,
        };
        self.store(letter, value)
    }

    /// Spark 2 skips blanks before a number or a zone. It minds a number's width, of which those
    /// blanks are part, only where another number follows at once.
    fn legacy_field(&mut self, letter: char, count: usize, following: &[Item]) -> Option<()> {
        let length = self.rest.len();
        if letter == 'z' || !is_word(letter, count) {
            self.rest = self.rest.trim_start_matches([' ', '\t']);
        }
        let blanks = length - self.rest.len();
        let value = match (letter, count) {
            ('M' | 'L', 3..) => self.name(&MONTHS, true).or_else(|| self.name(&MONTHS, false))? + 1,
            ('E', _) => self.name(&WEEKDAYS, true).or_else(|| self.name(&WEEKDAYS, false))?,
            ('a' | 'G', _) => return self.field(letter, 1, following),
            ('X', _) => return self.field(letter, count, following),
            ('z' | 'Z', _) if self.rest.starts_with(['+', '-']) => self.offset(2, 2, false)?,
            ('z' | 'Z', _) if self.take("GMT") => self.offset_after_gmt()?,
            ('z' | 'Z', _) => {
                let (offset, rest) = zone_names::take_offset(self.rest)?;
                self.rest = rest;
                offset
            }
            _ => {
                let most = match following.first().is_some_and(is_number) {
                    true => count.checked_sub(blanks).filter(|most| *most > 0)?,
                    false => MAX_DIGITS,
                };
                let digits = self.digits_ahead().clamp(1, most.min(MAX_DIGITS));
                match (letter, self.digits(digits)?) {
                    ('y', year) if count <= 2 && digits == 2 => nearby_year(year),
                    ('y', 0) | ('S', 1000..) => return None,
                    ('S', millis) => millis * 1000,
                    (_, value) => value,
                }
            }
        };
        self.store(if letter == 'z' { 'Z' } else { letter }, value)
    }

    /// A field that appears twice must agree with itself. In Spark 2 its last value counts.
    fn store(&mut self, letter: char, value: i32) -> Option<()> {
        let (field, value) = match (letter, value) {
            ('y', _) => (&mut self.year, value),
            ('G', _) => (&mut self.era, value),
            ('M' | 'L', _) => (&mut self.month, value),
            ('d', _) => (&mut self.day, value),
            ('D', _) => (&mut self.day_of_year, value),
            ('E', _) => (&mut self.weekday, value),
            ('a', _) => (&mut self.half, value),
            ('H', 0..24) | ('k', 1..=24) => (&mut self.hour, value % 24),
            ('K', 0..12) | ('h', 1..=12) => (&mut self.hour_of_half, value % 12),
            ('m', 0..60) => (&mut self.minute, value),
            ('s', 0..60) => (&mut self.second, value),
            ('S', _) => (&mut self.micro, value),
            ('O' | 'X' | 'x' | 'Z', _) => (&mut self.offset, value),
            _ => return None,
        };
        (field.replace(value).is_none_or(|earlier| earlier == value) || self.legacy).then_some(())
    }

    /// A sign, and between `least` and `most` of hours, minutes and seconds.
    fn offset(&mut self, least: usize, most: usize, colons: bool) -> Option<i32> {
        let sign = if self.take("-") { -1 } else { self.take("+").then_some(1)? };
        let mut seconds = 0;
        for (index, unit) in [3600, 60, 1].into_iter().enumerate().take(most) {
            let before = self.rest;
            let separated = index == 0 || !colons || self.take(":");
            match self.digits(2).filter(|value| separated && *value < 60) {
                Some(value) => seconds += value * unit,
                None if index < least => return None,
                None => {
                    self.rest = before;
                    break;
                }
            }
        }
        (seconds <= MAX_OFFSET_SECONDS).then_some(sign * seconds)
    }

    fn offset_after_gmt(&mut self) -> Option<i32> {
        let digits = self.rest.strip_prefix(['+', '-']).map_or(self.rest, |digits| {
            digits.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':')
        });
        let offset = &self.rest[..self.rest.len() - digits.len()];
        self.rest = digits;
        parse_offset(offset)
    }

    /// An offset, a region such as `Asia/Seoul`, or, if `named`, a name such as `KST`.
    fn zone(&mut self, named: bool, long: bool) -> Option<()> {
        let is_part = |c: char| c.is_ascii_alphanumeric() || "/_-+".contains(c);
        let (word, after) =
            self.rest.split_at(self.rest.find(|c| !is_part(c)).unwrap_or(self.rest.len()));
        if word.contains('/') {
            (self.region, self.rest) = (Some(word), after);
            return Some(());
        }
        if named && let Some((region, rest)) = zone_names::take_region(self.rest, long) {
            (self.region, self.rest) = (Some(region), rest);
            return Some(());
        }
        let prefixed = ["UTC", "GMT", "UT", "Z"].iter().any(|prefix| self.take(prefix));
        let offset = match prefixed && !self.rest.starts_with(['+', '-']) {
            true => 0,
            false => self.offset(2, 3, true)?,
        };
        self.store('Z', offset)
    }

    fn days(&self) -> Option<i64> {
        let year = i64::from(self.year.unwrap_or(1970));
        let year = if self.era == Some(0) { 1 - year } else { year };
        let Some(day_of_year) = self.day_of_year else {
            let (month, day) = (self.month.unwrap_or(1), self.day.unwrap_or(1));
            let calendar = if self.legacy { julian::days_from_date } else { days_from_civil };
            let days = calendar(year, month as u32, day as u32)?;
            let weekday_of = if self.legacy { julian::weekday } else { Civil::weekday };
            let wrong = |weekday| weekday_of(&Civil::from_days(days)) != weekday as u32;
            return (self.day.is_none() || !self.weekday.is_some_and(wrong)).then_some(days);
        };
        let date = Civil::from_days(days_from_civil(year, 1, 1)? + i64::from(day_of_year) - 1);
        let agrees = |field: Option<i32>, value| field.is_none_or(|field| field as u32 == value);
        (date.year == year && agrees(self.month, date.month) && agrees(self.day, date.day))
            .then_some(date.days)
    }

    fn time(&self) -> Option<i64> {
        let hour = match self.hour {
            Some(hour) if self.half.is_some_and(|half| half != hour / 12) => return None,
            Some(hour) if self.hour_of_half.is_some_and(|other| other != hour % 12) => return None,
            Some(hour) => hour,
            None => self.half.unwrap_or(0) * 12 + self.hour_of_half.unwrap_or(0),
        };
        let seconds = hour * 3600 + self.minute.unwrap_or(0) * 60 + self.second.unwrap_or(0);
        Some(i64::from(seconds) * MICROS_PER_SECOND + i64::from(self.micro.unwrap_or(0)))
    }
}
