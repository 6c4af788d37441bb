//! Replacing, repeating, masking and choosing text.

use std::sync::LazyLock;

use arrow::array::{Array, ArrayRef, StringArray};
use foldhash::HashMap;
use regex::Regex;

use super::basic::text_or_bytes;
use super::columns::Occurrences;
use crate::error::{Class, Error, Result};
use crate::functions::kernel::rows::{Read, Rows, push_char, push_text};
use crate::functions::{Call, Function, MANY, Typed};
use crate::plan::DataType::{Integer, Long, Null, String};
use crate::settings::ANSI;
use crate::values::arrays::span;
use crate::values::sizes::{append, append_repeated};

pub const FUNCTIONS: &[Function] = &[
    ("replace", 2..=3, replace),
    ("translate", 3..=3, translate),
    ("repeat", 2..=2, |call| {
        call.taking(&[String, Integer])?.kernel(String, |args| {
            Rows::of(args)?.try_write(|(text, times): (&str, i32), out| repeat(out, text, times))
        })
    }),
    ("space", 1..=1, |call| {
        call.taking(&[Integer])?.kernel(String, |args| {
            Rows::of(args)?.try_write(|times: i32, out| repeat(out, " ", times))
        })
    }),
    ("mask", 1..=5, mask),
    ("quote", 1..=1, |call| {
        call.taking(&[String])?.partial_kernel(String, |args| {
            Rows::of(args)?.write(|text: &str, out| {
                push_text(out, &format!("'{}'", text.replace('\'', r"\'")));
            })
        })
    }),
    ("ascii", 1..=1, |call| {
        call.taking(&[String])?.total_kernel(Integer, |args| {
            Rows::of(args)?.map(|text: &str| text.chars().next().map_or(0, |c| c as i32))
        })
    }),
    ("char", 1..=1, character),
    ("chr", 1..=1, character),
    ("elt", 2..=MANY, elt),
    ("sentences", 1..=3, |_| Err(Error::unsupported("the function sentences"))),
];

fn replace(call: Call) -> Result<Typed> {
    call.defaulting(2, [Typed::text("")]).taking(&[String])?.total_kernel(String, |args| {
        let rows = Rows::of(args)?;
        let old = rows.constant::<&str>(1).filter(|old| !old.is_empty());
        if let (Some(texts), Some(old), Some(new)) = (rows.texts(0), old, rows.constant::<&str>(2))
        {
            return replace_constant(&rows, texts, old, new);
        }
        rows.try_write(|(text, old, new): (&str, &str, &str), out| {
            let mut copied = 0;
            if !old.is_empty() {
                for (at, _) in text.match_indices(old) {
                    push_text(out, &text[copied..at]);
                    append(out, new)?;
                    copied = at + old.len();
                }
            }
            push_text(out, &text[copied..]);
            Ok(true)
        })
    })
}

fn replace_constant(rows: &Rows, texts: &StringArray, old: &str, new: &str) -> Result<ArrayRef> {
    let (mut occurrences, bytes) = (Occurrences::new(old, texts), texts.value_data());
    rows.write_numbered(|row, out| {
        let mut rest = span(texts.value_offsets(), row);
        while let Some(found) = occurrences.first_in(rest.clone()) {
            out.extend_from_slice(&bytes[rest.start..found.start]);
            append(out, new)?;
            rest.start = found.end;
        }
        out.extend_from_slice(&bytes[rest]);
        Ok(texts.is_valid(row))
    })
}

/// A character with no counterpart is removed. Of two entries for one character, the first counts.
fn translate(call: Call) -> Result<Typed> {
    call.taking(&[String])?.total_kernel(String, |args| {
        let (mut known, mut table) = (("", ""), HashMap::default());
        Rows::of(args)?.write(|(text, from, to): (&str, &str, &str), out| {
            if known != (from, to) {
                known = (from, to);
                table.clear();
                let mut counterparts = to.chars();
                for c in from.chars() {
                    table.entry(c).or_insert(counterparts.next().filter(|new| *new != '\0'));
                }
            }
            let translated = text.chars().filter_map(|c| table.get(&c).copied().unwrap_or(Some(c)));
            translated.for_each(|c| push_char(out, c));
        })
    })
}

fn repeat(out: &mut Vec<u8>, text: &str, times: i32) -> Result<bool> {
    append_repeated(out, text.as_bytes(), times.max(0) as usize)?;
    Ok(true)
}

/// The arguments stand for capitals, small letters, digits and the rest. A null keeps its kind.
fn mask(call: Call) -> Result<Typed> {
    if !matches!(call.arg_type(0), String | Null) {
        return Err(call.unexpected(0, "STRING"));
    }
    let defaults = [Typed::text("X"), Typed::text("x"), Typed::text("n"), Typed::null(Null)?];
    let call = call.defaulting(1, defaults).taking(&[String])?;
    for index in 1..call.args.len() {
        if call.foldable_text(index)?.is_some_and(|text| text.chars().count() != 1) {
            let detail = format!("argument {} must be one character", index + 1);
            return Err(call.mismatch("DATATYPE_MISMATCH.INPUT_SIZE_NOT_ONE", detail));
        }
    }
    call.partial_kernel(String, |args| {
        let rows = Rows::of(args)?;
        let masks: Vec<_> = rows.readers::<&str>(1).iter().map(|read| read(0)).collect();
        rows.write(|text: &str, out| {
            for c in text.chars() {
                // Spark masks UTF-16 units, and half a pair is of no kind.
                let kinds = [c.is_uppercase(), c.is_lowercase(), is_decimal_digit(c)];
                let kind = kinds.iter().position(|is| *is && c.len_utf16() == 1).unwrap_or(3);
                match masks[kind] {
                    Some(mask) => (0..c.len_utf16()).for_each(|_| push_text(out, mask)),
                    None => push_char(out, c),
                }
            }
        })
    })
}

fn is_decimal_digit(c: char) -> bool {
    static DIGIT: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\d").ok());
    let is_digit = |digit: &Regex| digit.is_match(c.encode_utf8(&mut [0; 4]));
    c.is_ascii_digit() || (c.is_numeric() && DIGIT.as_ref().is_some_and(is_digit))
}

fn character(call: Call) -> Result<Typed> {
    call.taking(&[Long])?.kernel(String, |args| {
        Rows::of(args)?.write(|code: i64, out| {
            if code >= 0 {
                push_char(out, char::from(code as u8));
            }
        })
    })
}

fn elt(call: Call) -> Result<Typed> {
    let output =
        if call.rules.legacy.elt_gives_text { String } else { text_or_bytes(&call.args[1..]) };
    call.taking(&[Integer, output.clone()])?.partial_kernel(output, |args| {
        let rows = Rows::of(args)?;
        let (numbers, choices) = (i32::reader(&rows.operands), rows.readers::<&[u8]>(1));
        rows.write_numbered(|row, out| {
            let Some(number) = numbers(row) else { return Ok(false) };
            match usize::try_from(i64::from(number) - 1).ok().and_then(|index| choices.get(index)) {
                Some(choice) => Ok(choice(row).map(|value| out.extend_from_slice(value)).is_some()),
                None if args.rules.ansi => {
                    let message = format!(
                        "`elt` has {} values, and none is number {number}. \
                         Set {ANSI} to false to get NULL instead.",
                        choices.len()
                    );
                    Err(Class::ArrayIndex.error("INVALID_ARRAY_INDEX", message))
                }
                None => Ok(false),
            }
        })
    })
}
