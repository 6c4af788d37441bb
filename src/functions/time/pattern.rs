//! Java's date patterns, such as `yyyy-MM-dd HH:mm`, with the letters that Spark allows.

use super::calendar::{push_padded, push_year};
use super::zone::push_offset_parts;
use super::{Civil, Zone, days_from_civil};
use crate::error::{Error, Result};

const MONTHS: [&str; 12] = [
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
/// From Thursday, the first day of 1970.
const WEEKDAYS: [&str; 7] =
    ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"];
const QUARTERS: [&str; 4] = ["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"];

const TIME_LETTERS: &str = "ahKkHmsS";
const ZONE_LETTERS: &str = "VOXxZ";

#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    items: Vec<Item>,
}

#[derive(Clone, Debug)]
enum Item {
    Text(char),
    /// A letter, and how often it is repeated.
    Field(char, usize),
    /// `[...]`: left out if the value lacks one of its fields.
    Optional(Vec<Item>),
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self> {
        let invalid =
            |why: String| Error::argument(format!("The date pattern '{text}' is invalid: {why}."));
        let (mut items, mut outer) = (Vec::new(), Vec::new());
        let (mut chars, mut quoted) = (text.chars().peekable(), false);
        while let Some(c) = chars.next() {
            match c {
                '\'' if chars.next_if_eq(&'\'').is_some() => items.push(Item::Text('\'')),
                '\'' => quoted = !quoted,
                _ if quoted => items.push(Item::Text(c)),
                '[' if outer.len() < 16 => outer.push(std::mem::take(&mut items)),
                ']' => {
                    let before = outer.pop().ok_or_else(|| invalid("a ] has no [".into()))?;
                    let inner = std::mem::replace(&mut items, before);
                    items.push(Item::Optional(inner));
                }
                '[' | '{' | '}' | '#' => return Err(invalid(format!("{c} must be quoted"))),
                'z' => {
                    return Err(Error::unsupported(
                        "time zone names (z) in date patterns; use XXX or VV",
                    ));
                }
                _ if c.is_ascii_alphabetic() => {
                    let count = 1 + std::iter::from_fn(|| chars.next_if_eq(&c)).count();
                    if !allowed(c, count) {
                        return Err(invalid(format!(
                            "Spark has no field {}",
                            c.to_string().repeat(count)
                        )));
                    }
                    items.push(Item::Field(c, count));
                }
                _ => items.push(Item::Text(c)),
            }
        }
        if quoted {
            return Err(invalid("a quote is not closed".into()));
        }
        while let Some(before) = outer.pop() {
            let inner = std::mem::replace(&mut items, before);
            items.push(Item::Optional(inner));
        }
        Ok(Self { text: text.to_owned(), items })
    }

    /// The pattern for values that have no zone, and perhaps no time either.
    pub fn without_zone(self, has_time: bool) -> Result<Self> {
        let lacks =
            |letter| ZONE_LETTERS.contains(letter) || (!has_time && TIME_LETTERS.contains(letter));
        match prune(self.items, &lacks) {
            Some(items) => Ok(Self { items, ..self }),
            None => Err(Error::argument(format!(
                "The date pattern '{}' has a time or zone that its values lack.",
                self.text
            ))),
        }
    }

    /// Whether any field prints as a word, which depends on the language.
    pub fn has_words(&self) -> bool {
        fn any_word(items: &[Item]) -> bool {
            items.iter().any(|item| match item {
                Item::Optional(inner) => any_word(inner),
                other => matches!(
                    other,
                    Item::Field('E' | 'a' | 'G', _) | Item::Field('M' | 'L' | 'Q' | 'q', 3..)
                ),
            })
        }
        any_word(&self.items)
    }

    /// Prints an instant as the clock in `zone` shows it.
    pub fn push(&self, out: &mut Vec<u8>, micros: i64, zone: &Zone) {
        push_items(
            out,
            &self.items,
            &Civil::from_micros(zone.to_local(micros)),
            zone.offset_at(micros),
            zone,
        );
    }
}

fn allowed(letter: char, count: usize) -> bool {
    match letter {
        'a' | 'F' => count == 1,
        'd' | 'h' | 'K' | 'k' | 'H' | 'm' | 's' => count <= 2,
        'D' => count <= 3,
        'G' | 'M' | 'L' | 'Q' | 'q' | 'E' => count <= 4,
        'X' | 'x' | 'Z' => count <= 5,
        'y' => count <= 6,
        'S' => count <= 9,
        'V' => count == 2,
        'O' => count == 1 || count == 4,
        _ => false,
    }
}

fn prune(items: Vec<Item>, lacks: &impl Fn(char) -> bool) -> Option<Vec<Item>> {
    let keep = |item| match item {
        Item::Field(letter, _) if lacks(letter) => None,
        Item::Optional(inner) => Some(Item::Optional(prune(inner, lacks).unwrap_or_default())),
        other => Some(other),
    };
    items.into_iter().map(keep).collect()
}

fn push_items(out: &mut Vec<u8>, items: &[Item], civil: &Civil, offset: i32, zone: &Zone) {
    for item in items {
        match *item {
            Item::Text(c) => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            Item::Optional(ref inner) => push_items(out, inner, civil, offset, zone),
            Item::Field('V', _) => out.extend_from_slice(zone.id().as_bytes()),
            Item::Field(letter, count) if ZONE_LETTERS.contains(letter) => {
                push_zone_field(out, letter, count, offset)
            }
            Item::Field(letter, count) => push_field(out, letter, count, civil),
        }
    }
}

fn push_field(out: &mut Vec<u8>, letter: char, count: usize, civil: &Civil) {
    let quarter = civil.month.div_ceil(3);
    let mut name = |full: &str| {
        out.extend_from_slice(
            &full.as_bytes()[..if count == 4 { full.len() } else { full.len().min(3) }],
        )
    };
    let number = match (letter, count) {
        ('y', 2) => (civil.year.unsigned_abs() % 100) as u32,
        ('y', _) => return push_year(out, civil.year, count),
        ('G', 4) => return name(if civil.year > 0 { "Anno Domini" } else { "Before Christ" }),
        ('G', _) => return name(if civil.year > 0 { "AD" } else { "BC" }),
        ('M' | 'L', 3..) => return name(MONTHS[civil.month as usize - 1]),
        ('E', _) => return name(WEEKDAYS[civil.days.rem_euclid(7) as usize]),
        ('a', _) => return name(if civil.hour < 12 { "AM" } else { "PM" }),
        ('Q' | 'q', 3) => return name(&format!("Q{quarter}")),
        ('Q' | 'q', 4) => return name(QUARTERS[quarter as usize - 1]),
        ('Q' | 'q', _) => quarter,
        ('M' | 'L', _) => civil.month,
        ('d', _) => civil.day,
        ('D', _) => {
            (civil.days - days_from_civil(civil.year, 1, 1).unwrap_or(civil.days) + 1) as u32
        }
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
