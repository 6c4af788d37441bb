//! Finding plain text in text, and cutting at it.

use memchr::memmem;

use super::basic::Unit;
use crate::error::{Class, Result};
use crate::functions::kernel::rows::{Rows, push_text};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{Integer, String};

pub const FUNCTIONS: &[Function] = &[
    ("instr", 2..=4, instr),
    ("locate", 2..=3, locate),
    ("position", 2..=3, locate),
    ("find_in_set", 2..=2, |call| {
        call.taking(&[String])?.total_kernel(Integer, |args| {
            Rows::of(args)?.map(|(item, set): (&str, &str)| {
                set.split(',').position(|other| other == item).map_or(0, |index| index as i32 + 1)
            })
        })
    }),
    ("substring_index", 3..=3, |call| {
        call.taking(&[String, String, Integer])?.total_kernel(String, |args| {
            Rows::of(args)?.write(|(text, delimiter, count): (&[u8], &[u8], i32), out| {
                out.extend_from_slice(up_to_delimiter(text, delimiter, count));
            })
        })
    }),
    ("split_part", 3..=3, split_part),
];

/// Where `needle` starts, from a byte on. Occurrences may overlap.
fn forwards(text: &[u8], needle: &[u8], from: usize) -> impl Iterator<Item = usize> {
    let find = move |from: usize| Some(from + memmem::find(text.get(from..)?, needle)?);
    std::iter::successors(find(from), move |last| find(last + 1))
}

/// Where `needle` starts, from a byte back.
fn backwards(text: &[u8], needle: &[u8], from: usize) -> impl Iterator<Item = usize> {
    let find =
        move |from: usize| memmem::rfind(&text[..text.len().min(from + needle.len())], needle);
    std::iter::successors(find(from), move |last| find(last.checked_sub(1)?))
}

/// The position of an occurrence, or 0. A negative start searches back from the end.
fn position(text: &[u8], needle: &[u8], start: i32, skipped: usize) -> i32 {
    let (unit, distance) = (Unit::Character, start.unsigned_abs() as usize);
    let found = match start {
        _ if needle.is_empty() => Some(0),
        0 => None,
        1.. => forwards(text, needle, unit.size(text, distance - 1)).nth(skipped),
        _ => (unit.count(text).checked_sub(distance))
            .and_then(|from| backwards(text, needle, unit.size(text, from)).nth(skipped)),
    };
    found.map_or(0, |at| unit.count(&text[..at]) as i32 + 1)
}

fn instr(call: Call) -> Result<Typed> {
    if call.args.len() == 2 {
        return call.taking(&[String])?.total_kernel(Integer, |args| {
            Rows::of(args)?.map(|(text, needle): (&[u8], &[u8])| position(text, needle, 1, 0))
        });
    }
    let call = call.defaulting(3, [Typed::int(1)]).taking(&[String, String, Integer])?;
    call.kernel(Integer, |args| {
        Rows::of(args)?.try_map(|(text, needle, start, occurrence): (&[u8], &[u8], i32, i32)| {
            if occurrence < 1 {
                let message = format!("`instr` counts occurrences from 1, not {occurrence}.");
                return Err(Class::Runtime.error("INVALID_PARAMETER_VALUE.OCCURRENCE", message));
            }
            Ok(Some(position(text, needle, start, occurrence as usize - 1)))
        })
    })
}

/// A null start gives 0, whatever the other arguments are.
fn locate(call: Call) -> Result<Typed> {
    let call = call.defaulting(2, [Typed::int(1)]).taking(&[String, String, Integer])?;
    call.kernel(Integer, |args| {
        type Row<'a> = (Option<&'a [u8]>, Option<&'a [u8]>, Option<i32>);
        Rows::of(args)?.try_map(|(needle, text, start): Row| {
            let Some(start) = start else { return Ok(Some(0)) };
            let find =
                |(text, needle)| if start < 1 { 0 } else { position(text, needle, start, 0) };
            Ok(text.zip(needle).map(find))
        })
    })
}

fn up_to_delimiter<'a>(text: &'a [u8], delimiter: &[u8], count: i32) -> &'a [u8] {
    if count == 0 || delimiter.is_empty() {
        return &[];
    }
    let skipped = count.unsigned_abs() as usize - 1;
    let part = match count > 0 {
        true => forwards(text, delimiter, 0).nth(skipped).map(|at| &text[..at]),
        false => (backwards(text, delimiter, text.len()).nth(skipped))
            .map(|at| &text[at + delimiter.len()..]),
    };
    part.unwrap_or(text)
}

fn split_part(call: Call) -> Result<Typed> {
    call.taking(&[String, String, Integer])?.kernel(String, |args| {
        Rows::of(args)?.try_write(|(text, delimiter, number): (&str, &str, i32), out| {
            let distance = number.unsigned_abs() as usize;
            let part = match number {
                0 => {
                    let message = "Parts count from 1, or back from -1. There is no part 0.";
                    return Err(Class::Runtime.error("INVALID_INDEX_OF_ZERO", message));
                }
                _ if delimiter.is_empty() => Some(text).filter(|_| distance == 1),
                1.. if let [byte] = *delimiter.as_bytes() => {
                    text.split(char::from(byte)).nth(distance - 1)
                }
                1.. => text.split(delimiter).nth(distance - 1),
                _ => (text.split(delimiter).count().checked_sub(distance))
                    .and_then(|index| text.split(delimiter).nth(index)),
            };
            push_text(out, part.unwrap_or(""));
            Ok(true)
        })
    })
}
