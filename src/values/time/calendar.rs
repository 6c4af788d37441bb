//! Calendar arithmetic and ISO printing. Spark's years run far past the 9999 at which the date
//! libraries stop.

use super::{MICROS_PER_DAY, MICROS_PER_SECOND};

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

pub(super) const DAYS_PER_ERA: i64 = 146_097;
/// From 0000-03-01, where an era of 400 years starts, to 1970-01-01.
const DAYS_TO_EPOCH: i64 = 719_468;

/// A date and time on the clock of no particular zone.
#[derive(Clone, Copy)]
pub struct Civil {
    /// Days since 1970-01-01.
    pub days: i64,
    pub year: i64,
    pub month: u32,
    pub day: u32,
    pub hour: u32,
    pub minute: u32,
    pub second: u32,
    pub micro: u32,
}

impl Civil {
    /// By Neri and Schneider's "Euclidean affine functions", in years that start in March.
    #[inline]
    pub fn from_days(days: i64) -> Self {
        /// Enough to make any day positive.
        const ERAS: i64 = 1 << 30;
        let quarters = 4 * (days + DAYS_TO_EPOCH + ERAS * DAYS_PER_ERA) as u64 + 3;
        let (century, rest) = (quarters / DAYS_PER_ERA as u64, quarters % DAYS_PER_ERA as u64);
        let years = 2_939_745 * (rest | 3);
        let day_from_march = years as u32 / 2_939_745 / 4;
        let (months, is_early) = (2141 * day_from_march + 197_913, day_from_march >= 306);
        Self {
            days,
            year: (100 * century + (years >> 32)) as i64 - 400 * ERAS + i64::from(is_early),
            month: (months >> 16) - 12 * u32::from(is_early),
            day: (months & 0xffff) / 2141 + 1,
            hour: 0,
            minute: 0,
            second: 0,
            micro: 0,
        }
    }

    pub fn from_micros(micros: i64) -> Self {
        Self::at(micros, 0)
    }

    /// An instant on a clock that is so many seconds ahead of UTC.
    #[inline]
    pub fn at(micros: i64, offset: i32) -> Self {
        let (days, of_day) = day_and_time(micros, offset);
        let seconds = (of_day / MICROS_PER_SECOND) as u32;
        Self {
            hour: seconds / 3600,
            minute: seconds / 60 % 60,
            second: seconds % 60,
            micro: (of_day % MICROS_PER_SECOND) as u32,
            ..Self::from_days(days)
        }
    }

    /// From 0 for Monday.
    #[inline]
    pub fn weekday(&self) -> u32 {
        (self.days + 3).rem_euclid(7) as u32
    }

    #[inline]
    pub fn day_of_year(&self) -> u32 {
        (self.days - first_of_month(self.year, 1) + 1) as u32
    }
}

/// The day of an instant and the microseconds into it, on a clock that is so many seconds ahead
/// of UTC. Near the ends of time, one number would not hold them.
#[inline]
pub(super) fn day_and_time(micros: i64, offset: i32) -> (i64, i64) {
    if let Some(local) = micros.checked_add(i64::from(offset) * MICROS_PER_SECOND) {
        return (local.div_euclid(MICROS_PER_DAY), local.rem_euclid(MICROS_PER_DAY));
    }
    let time = micros % MICROS_PER_DAY + i64::from(offset) * MICROS_PER_SECOND;
    (micros / MICROS_PER_DAY + time.div_euclid(MICROS_PER_DAY), time.rem_euclid(MICROS_PER_DAY))
}

/// The reverse of [`day_and_time`], unless no timestamp holds it.
#[inline]
pub fn micros_on(days: i64, time: i64, offset: i32) -> Option<i64> {
    let time = time - i64::from(offset) * MICROS_PER_SECOND;
    (i128::from(days) * i128::from(MICROS_PER_DAY) + i128::from(time)).try_into().ok()
}

/// Days since 1970-01-01, if the date exists.
#[inline]
pub fn days_from_civil(year: i64, month: u32, day: u32) -> Option<i64> {
    ((1..=12).contains(&month) && (1..=days_in_month(year, month)).contains(&day))
        .then(|| first_of_month(year, month) + i64::from(day) - 1)
}

#[inline]
pub fn first_of_month(year: i64, month: u32) -> i64 {
    let year = year - i64::from(month <= 2);
    let year_of_era = year.rem_euclid(400);
    let day_from_march = i64::from((153 * ((month + 9) % 12) + 2) / 5);
    let day_of_era = year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + day_from_march;
    year.div_euclid(400) * DAYS_PER_ERA + day_of_era - DAYS_TO_EPOCH
}

#[inline]
pub fn days_in_month(year: i64, month: u32) -> u32 {
    match month {
        2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

pub fn push_padded(out: &mut Vec<u8>, value: u64, width: usize) {
    if width == 2 && value < 100 {
        return out.extend_from_slice(&two_digits(value as u32));
    }
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value);
    out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
    out.extend_from_slice(digits.as_bytes());
}

/// From a width of four, a year with more digits than that gets a plus sign.
pub(super) fn push_year(out: &mut Vec<u8>, year: i64, width: usize) {
    if year < 0 {
        out.push(b'-');
    } else if width >= 4 && year >= 10i64.pow(width as u32) {
        out.push(b'+');
    }
    push_padded(out, year.unsigned_abs(), width);
}

#[inline]
pub(super) fn two_digits(value: u32) -> [u8; 2] {
    [b'0' + (value / 10) as u8, b'0' + (value % 10) as u8]
}

/// `2024-03-09`
pub fn push_date(out: &mut Vec<u8>, civil: &Civil) {
    let ([m1, m2], [d1, d2]) = (two_digits(civil.month), two_digits(civil.day));
    if let Ok(year @ ..10_000) = u32::try_from(civil.year) {
        let ([y1, y2], [y3, y4]) = (two_digits(year / 100), two_digits(year % 100));
        return out.extend_from_slice(&[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2]);
    }
    push_year(out, civil.year, 4);
    out.extend_from_slice(&[b'-', m1, m2, b'-', d1, d2]);
}

/// `01:02:03`
pub fn push_time(out: &mut Vec<u8>, civil: &Civil) {
    let ([h1, h2], [m1, m2], [s1, s2]) =
        (two_digits(civil.hour), two_digits(civil.minute), two_digits(civil.second));
    out.extend_from_slice(&[h1, h2, b':', m1, m2, b':', s1, s2]);
}

/// `.45`: the fraction of a second without trailing zeros, or nothing.
pub fn push_fraction(out: &mut Vec<u8>, micro: u32) {
    if micro != 0 {
        out.push(b'.');
        push_padded(out, micro.into(), 6);
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}
