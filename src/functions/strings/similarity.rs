//! How alike two texts look or sound, and check digits.

use crate::error::Result;
use crate::functions::kernel::rows::{Rows, push_text};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{Boolean, Double, Integer, String};

pub const FUNCTIONS: &[Function] = &[
    ("levenshtein", 2..=3, levenshtein),
    ("jaro_winkler_similarity", 2..=2, |call| {
        call.taking(&[String])?.kernel(Double, |args| Rows::of(args)?.map(jaro_winkler))
    }),
    ("soundex", 1..=1, |call| {
        call.taking(&[String])?.kernel(String, |args| Rows::of(args)?.write(push_soundex))
    }),
    ("luhn_check", 1..=1, |call| {
        call.taking(&[String])?.kernel(Boolean, |args| Rows::of(args)?.map(passes_luhn))
    }),
];

/// A distance above the threshold gives -1.
fn levenshtein(call: Call) -> Result<Typed> {
    call.taking(&[String, String, Integer])?.kernel(Integer, |args| {
        let rows = Rows::of(args)?;
        match args.types.len() {
            2 => rows.map(|(a, b): (&str, &str)| strsim::levenshtein(a, b) as i32),
            _ => rows.map(|(a, b, threshold): (&str, &str, i32)| {
                let distance =
                    usize::try_from(threshold).ok().and_then(|most| distance_within(a, b, most));
                distance.map_or(-1, |distance| distance as i32)
            }),
        }
    })
}

/// Fills in only the cells within `most` of the table's diagonal, so long texts are cheap.
fn distance_within(a: &str, b: &str, most: usize) -> Option<usize> {
    let b: Vec<_> = b.chars().collect();
    if a.chars().count().abs_diff(b.len()) > most {
        return None;
    }
    let mut costs: Vec<_> = (0..=b.len()).collect();
    for (row, c) in a.chars().enumerate() {
        let first = row.saturating_sub(most);
        let mut diagonal = std::mem::replace(&mut costs[first], row + 1);
        for at in first..b.len().min(row + most + 1) {
            let cost = (diagonal + usize::from(c != b[at])).min(costs[at].min(costs[at + 1]) + 1);
            diagonal = std::mem::replace(&mut costs[at + 1], cost);
        }
    }
    costs.pop().filter(|distance| *distance <= most)
}

/// Unlike `strsim`, Spark rewards a common prefix however low the score, counts half
/// transpositions, and compares UTF-16 units.
fn jaro_winkler((a, b): (&str, &str)) -> f64 {
    if a == b {
        return 1.0;
    }
    let (a, b): (Vec<_>, Vec<_>) = (a.encode_utf16().collect(), b.encode_utf16().collect());
    let (short, long) = if a.len() > b.len() { (&b, &a) } else { (&a, &b) };
    let (reach, mut taken) = ((long.len() / 2).saturating_sub(1), vec![false; long.len()]);
    let mut matched = Vec::new();
    for (index, unit) in short.iter().enumerate() {
        let mut nearby = index.saturating_sub(reach)..long.len().min(index + reach + 1);
        if let Some(at) = nearby.find(|at| !taken[*at] && long[*at] == *unit) {
            taken[at] = true;
            matched.push(unit);
        }
    }
    if matched.is_empty() {
        return 0.0;
    }
    let partners = long.iter().zip(taken).filter_map(|(unit, taken)| taken.then_some(unit));
    let displaced = partners.zip(&matched).filter(|(a, b)| a != *b).count() as f64;
    let m = matched.len() as f64;
    let jaro = (m / a.len() as f64 + m / b.len() as f64 + (m - displaced / 2.0) / m) / 3.0;
    let prefix = a.iter().zip(&b).take(4).take_while(|(a, b)| a == b).count();
    jaro + 0.1 * prefix as f64 * (1.0 - jaro)
}

/// Text that does not start with a Latin letter stays as it is.
fn push_soundex(text: &str, out: &mut Vec<u8>) {
    /// For A to Z. A 0 separates equal sounds, and a 7 does not.
    const SOUNDS: &[u8] = b"01230127022455012623017202";
    let sound = |byte: u8| match byte.is_ascii_alphabetic() {
        true => SOUNDS[usize::from(byte.to_ascii_uppercase() - b'A')],
        false => b'0',
    };
    let Some(first) = text.bytes().next().filter(u8::is_ascii_alphabetic) else {
        return push_text(out, text);
    };
    let (end, mut last) = (out.len() + 4, sound(first));
    out.push(first.to_ascii_uppercase());
    for next in text.bytes().skip(1).map(sound).filter(|next| *next != b'7') {
        if next != b'0' && next != last {
            out.push(next);
        }
        last = next;
    }
    out.resize(end, b'0');
}

fn passes_luhn(text: &str) -> bool {
    let weighted = text.chars().rev().enumerate().map(|(index, c)| {
        let value = u64::from(c.to_digit(10)?) << (index % 2);
        Some(value / 10 + value % 10)
    });
    !text.is_empty() && weighted.sum::<Option<u64>>().is_some_and(|sum| sum.is_multiple_of(10))
}
