//! A pattern whose fields are all numbers at fixed places, as in `dd/MM/yyyy HH:mm`. Most are, and
//! their times are read and printed by a template.

use super::Item;
use crate::values::bytes::push_start;
use crate::values::time::calendar::two_digits;
use crate::values::time::{Civil, MICROS_PER_SECOND, days_from_civil};

const MOST_BYTES: usize = 32;
/// The letters of the fields that have two digits, after those of the century and the year.
const LETTERS: [char; 5] = ['M', 'd', 'H', 'm', 's'];
const PAIRS: usize = 2 + LETTERS.len();
const OF_EPOCH: [u32; PAIRS] = [19, 70, 1, 1, 0, 0, 0];

#[derive(Clone, Debug, Default)]
pub struct Template {
    /// The text with `0` for each digit, and how far each byte may lie above that.
    least: [u8; MOST_BYTES],
    leeway: [u8; MOST_BYTES],
    length: usize,
    /// Where each pair of digits starts.
    pairs: [Option<usize>; PAIRS],
    /// Where the fraction of a second starts, and its number of digits.
    fraction: Option<(usize, usize)>,
}

impl Template {
    pub fn of(items: &[Item]) -> Option<Self> {
        let mut template = Self::default();
        for item in items {
            let Self { least, leeway, length: at, pairs, fraction } = &mut template;
            let follows_text = *at > 0 && leeway[*at - 1] == 0;
            let (is_repeated, count) = match *item {
                Item::Text(c) if c.is_ascii() && !c.is_ascii_digit() => {
                    *least.get_mut(*at)? = c as u8;
                    *at += 1;
                    continue;
                }
                Item::Field('y', 4) => {
                    pairs[1] = Some(*at + 2);
                    (pairs[0].replace(*at).is_some(), 4)
                }
                // Straight after another number, Java reads it by rules of its own.
                Item::Field('S', count @ ..=6) if follows_text => {
                    (fraction.replace((*at, count)).is_some(), count)
                }
                Item::Field(letter, 2) => {
                    let pair = 2 + LETTERS.iter().position(|known| *known == letter)?;
                    (pairs[pair].replace(*at).is_some(), 2)
                }
                _ => return None,
            };
            least.get_mut(*at..*at + count).filter(|_| !is_repeated)?.fill(b'0');
            leeway[*at..*at + count].fill(9);
            *at += count;
        }
        Some(template)
    }

    /// The day and the microseconds into it. After `None`, the pattern itself may yet read the text.
    #[inline]
    pub fn read(&self, text: &[u8]) -> Option<(i64, i64)> {
        let fits = |all, ((byte, least), leeway): ((&u8, &u8), &u8)| {
            all & (byte.wrapping_sub(*least) <= *leeway)
        };
        if text.len() != self.length
            || !text.iter().zip(&self.least).zip(&self.leeway).fold(true, fits)
        {
            return None;
        }
        let digit = |at: usize| u32::from(text[at] - b'0');
        let [century, year, month, day, hour, minute, second] = std::array::from_fn(|pair| {
            self.pairs[pair].map_or(OF_EPOCH[pair], |at| 10 * digit(at) + digit(at + 1))
        });
        let micro = self.fraction.map_or(0, |(at, count)| {
            (0..6).fold(0, |micro, place| {
                10 * micro + if place < count { digit(at + place) } else { 0 }
            })
        });
        let days = days_from_civil((100 * century + year).into(), month, day)?;
        let time = i64::from(3600 * hour + 60 * minute + second) * MICROS_PER_SECOND;
        (hour < 24 && minute < 60 && second < 60).then_some((days, time + i64::from(micro)))
    }

    /// False if the year has no four digits, and nothing was printed.
    #[inline]
    pub fn push(&self, out: &mut Vec<u8>, civil: &Civil) -> bool {
        let Ok(year @ ..10_000) = u32::try_from(civil.year) else { return false };
        let start = out.len();
        push_start::<MOST_BYTES>(out, &self.least, self.length);
        let (text, Civil { month, day, hour, minute, second, .. }) = (&mut out[start..], *civil);
        let values = [year / 100, year % 100, month, day, hour, minute, second];
        for (place, value) in self.pairs.iter().zip(values) {
            if let Some(at) = *place {
                text[at..at + 2].copy_from_slice(&two_digits(value));
            }
        }
        if let Some((at, count)) = self.fraction {
            let digits = [civil.micro / 10_000, civil.micro / 100 % 100, civil.micro % 100];
            text[at..at + count].copy_from_slice(&digits.map(two_digits).as_flattened()[..count]);
        }
        true
    }
}
