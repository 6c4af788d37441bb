//! Prints a time by a pattern.

use super::{Item, Pattern, julian, zone_names};
use crate::values::time::calendar::{push_padded, push_year};
use crate::values::time::zone::push_offset_parts;
use crate::values::time::{Civil, MONTHS, WEEKDAYS, Zone};

const QUARTERS: [&str; 4] = ["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"];

struct Moment<'a> {
    civil: Civil,
    micros: i64,
    zone: &'a Zone,
}

impl Pattern {
    /// Prints an instant as the clock in `zone` shows it.
    #[inline]
    pub fn push(&self, out: &mut Vec<u8>, micros: i64, zone: &Zone) {
        let civil = Civil::at(micros, zone.offset_at(micros));
        self.push_moment(out, &Moment { civil, micros, zone });
    }

    /// Prints the start of a day, which may lie beyond the range of a timestamp.
    pub fn push_day(&self, out: &mut Vec<u8>, days: i32, utc: &Zone) {
        let civil = Civil::from_days(days.into());
        self.push_moment(out, &Moment { civil, micros: 0, zone: utc });
    }

    #[inline]
    fn push_moment(&self, out: &mut Vec<u8>, moment: &Moment) {
        if !self.template.as_ref().is_some_and(|template| template.push(out, &moment.civil)) {
            self.push_items(out, &self.items, moment);
        }
    }

    fn push_items(&self, out: &mut Vec<u8>, items: &[Item], moment: &Moment) {
        let Moment { ref civil, micros, zone } = *moment;
        for item in items {
            match *item {
                Item::Text(c) if c.is_ascii() => out.push(c as u8),
                Item::Text(c) => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
                Item::Optional(ref inner) => self.push_items(out, inner, moment),
                Item::Field('V', _) => out.extend_from_slice(zone.id().as_bytes()),
                Item::Field('z', count) => match zone_names::name_at(zone, micros, count >= 4) {
                    Some(name) => out.extend_from_slice(name.as_bytes()),
                    None => push_zone_field(out, 'O', 4, zone.offset_at(micros)),
                },
                Item::Field(letter @ ('X' | 'Z'), count) if self.legacy => {
                    // Spark 2 knows no local mean times.
                    let known = if civil.year < 1900 { zone.recent_like(micros) } else { micros };
                    let count = if letter == 'Z' { 1 } else { count };
                    push_zone_field(out, letter, count, zone.offset_at(known))
                }
                Item::Field(letter @ ('O' | 'X' | 'x' | 'Z'), count) => {
                    push_zone_field(out, letter, count, zone.offset_at(micros))
                }
                Item::Field(letter, count) if self.legacy => {
                    push_legacy_field(out, letter, count, civil)
                }
                Item::Field(letter, count) => push_field(out, letter, count, civil),
            }
        }
    }
}

/// In full for four letters of a pattern, and otherwise its first three.
fn push_name(out: &mut Vec<u8>, full: &str, count: usize) {
    let length = if count >= 4 { full.len() } else { full.len().min(3) };
    out.extend_from_slice(&full.as_bytes()[..length]);
}

fn push_field(out: &mut Vec<u8>, letter: char, count: usize, civil: &Civil) {
    let quarter = civil.month.div_ceil(3);
    let mut name = |full: &str| push_name(out, full, count);
    let number = match (letter, count) {
        ('y', 2) => (civil.year.unsigned_abs() % 100) as u32,
        ('y', _) => return push_year(out, civil.year, count),
        ('G', 4) => return name(if civil.year > 0 { "Anno Domini" } else { "Before Christ" }),
        ('G', _) => return name(if civil.year > 0 { "AD" } else { "BC" }),
        ('M' | 'L', 3..) => return name(MONTHS[civil.month as usize - 1]),
        ('E', _) => return name(WEEKDAYS[civil.weekday() as usize]),
        ('a', _) => return name(if civil.hour < 12 { "AM" } else { "PM" }),
        ('Q' | 'q', 3) => return name(&format!("Q{quarter}")),
        ('Q' | 'q', 4) => return name(QUARTERS[quarter as usize - 1]),
        ('Q' | 'q', _) => quarter,
        ('M' | 'L', _) => civil.month,
        ('d', _) => civil.day,
        ('D', _) => civil.day_of_year(),
        ('F', _) => (civil.day - 1) % 7 + 1,
        ('H', _) => civil.hour,
        ('k', _) => (civil.hour + 23) % 24 + 1,
        ('K', _) => civil.hour % 12,
        ('h', _) => (civil.hour + 11) % 12 + 1,
        ('m', _) => civil.minute,
        ('s', _) => civil.second,
        _ => civil.micro * 1000 / 10u32.pow(9 - count as u32),
    };
    push_padded(out, number.into(), count);
}

/// Weeks are American: they start on Sunday, and belong to the year of their Saturday.
fn push_legacy_field(out: &mut Vec<u8>, letter: char, count: usize, civil: &Civil) {
    let weekday = julian::weekday(civil);
    let to_saturday = 6 - (weekday + 1) % 7;
    let saturday = || Civil::from_days(civil.days + i64::from(to_saturday));
    let year = |year: i64| (if count == 2 { year % 100 } else { year }).unsigned_abs() as u32;
    let number = match letter {
        'G' => return push_field(out, letter, 1, civil),
        'E' => return push_name(out, WEEKDAYS[weekday as usize], count),
        'D' => julian::day_of_year(civil),
        'y' => year(if civil.year > 0 { civil.year } else { 1 - civil.year }),
        'Y' => year(saturday().year),
        'w' => julian::day_of_year(&saturday()).div_ceil(7),
        'W' => (civil.day + to_saturday).div_ceil(7),
        'F' => civil.day.div_ceil(7),
        'u' => weekday + 1,
        'S' => civil.micro / 1000,
        _ => return push_field(out, letter, count, civil),
    };
    push_padded(out, number.into(), count);
}

fn push_zone_field(out: &mut Vec<u8>, letter: char, count: usize, offset: i32) {
    let needed = 1 + usize::from(offset % 3600 != 0) + usize::from(offset % 60 != 0);
    match (letter, count) {
        ('X', _) | ('Z', 5) if offset == 0 => out.push(b'Z'),
        ('O', _) | ('Z', 4) => {
            out.extend_from_slice(b"GMT");
            let start = out.len();
            if offset != 0 {
                push_offset_parts(
                    out,
                    offset,
                    if count == 1 { needed } else { needed.max(2) },
                    true,
                );
            }
            if count == 1 && out.get(start + 1) == Some(&b'0') {
                out.remove(start + 1);
            }
        }
        ('Z', ..=3) => push_offset_parts(out, offset, 2, false),
        (_, 1) => push_offset_parts(out, offset, needed.min(2), false),
        (_, 2 | 3) => push_offset_parts(out, offset, 2, count == 3),
        _ => push_offset_parts(out, offset, needed.max(2), count == 5),
    }
}
