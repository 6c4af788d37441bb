//! Lengths, case, joining, cutting and padding. Positions count characters, or the bytes of a
//! binary value, from 1.

use arrow::array::ArrayRef;
use datafusion::common::ScalarValue;

use super::columns::{lengths, with_case};
use crate::error::Result;
use crate::functions::kernel::rows::{Rows, push_char, push_text};
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{self, Binary, Integer, String};
use crate::values::sizes::{append, append_repeated};

pub const FUNCTIONS: &[Function] = &[
    ("length", 1..=1, length),
    ("len", 1..=1, length),
    ("char_length", 1..=1, length),
    ("character_length", 1..=1, length),
    ("octet_length", 1..=1, |call| {
        measure(call, |args| Rows::of(args)?.map(|bytes: &[u8]| bytes.len() as i32))
    }),
    ("bit_length", 1..=1, |call| {
        measure(call, |args| Rows::of(args)?.map(|bytes: &[u8]| (bytes.len() * 8) as i32))
    }),
    ("lower", 1..=1, lower),
    ("lcase", 1..=1, lower),
    ("upper", 1..=1, upper),
    ("ucase", 1..=1, upper),
    ("initcap", 1..=1, |call| {
        call.taking(&[String])?.total_kernel(String, |args| Rows::of(args)?.write(push_capitalised))
    }),
    ("trim", 1..=2, |call| trim(call, "BOTH", trimmed::<true, true>)),
    ("ltrim", 1..=2, |call| trim(call, "LEADING", trimmed::<true, false>)),
    ("rtrim", 1..=2, |call| trim(call, "TRAILING", trimmed::<false, true>)),
    ("btrim", 1..=2, |call| call.taking(&[String])?.total_kernel(String, trimmed::<true, true>)),
    ("substr", 2..=3, substring),
    ("substring", 2..=3, substring),
    ("left", 2..=2, |call| {
        call.rewritten("substring", vec![call.args[0].clone(), Typed::int(1), call.args[1].clone()])
    }),
    ("right", 2..=2, right),
    ("overlay", 3..=4, overlay),
    ("lpad", 2..=3, |call| pad(call, padded::<true>)),
    ("rpad", 2..=3, |call| pad(call, padded::<false>)),
];

/// Binary if all these arguments are, and otherwise text.
pub fn text_or_bytes<'a>(args: impl IntoIterator<Item = &'a Typed>) -> DataType {
    let mut args = args.into_iter().peekable();
    if args.peek().is_some() && args.all(|arg| arg.data_type == Binary) { Binary } else { String }
}

/// What positions count.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    Character,
    Byte,
}

impl Unit {
    fn of(args: &Args) -> Self {
        if args.types[0] == Binary { Self::Byte } else { Self::Character }
    }

    #[inline]
    pub(super) fn count(self, value: &[u8]) -> usize {
        match self {
            Self::Character => value.iter().filter(|byte| starts_character(**byte)).count(),
            Self::Byte => value.len(),
        }
    }

    /// The size in bytes of the first `units`, or of all there are.
    #[inline]
    pub(super) fn size(self, value: &[u8], units: usize) -> usize {
        match self {
            _ if units >= value.len() => value.len(),
            Self::Character if value[..units].is_ascii() => units,
            Self::Character => {
                let mut starts = (0..value.len()).filter(|at| starts_character(value[*at]));
                starts.nth(units).unwrap_or(value.len())
            }
            Self::Byte => units,
        }
    }

    /// A negative position counts from the end, and may lie before the start.
    fn slice(self, value: &[u8], position: i64, length: i64) -> &[u8] {
        let start =
            if position < 0 { self.count(value) as i64 + position } else { (position - 1).max(0) };
        let rest = &value[self.size(value, start.max(0) as usize)..];
        &rest[..self.size(rest, (length + start.min(0)).max(0) as usize)]
    }
}

#[inline]
fn starts_character(byte: u8) -> bool {
    byte & 0xC0 != 0x80
}

fn measure(call: Call, run: Run) -> Result<Typed> {
    let input = text_or_bytes(&call.args);
    call.taking(&[input])?.total_kernel(Integer, run)
}

fn length(call: Call) -> Result<Typed> {
    measure(call, |args| {
        let (unit, rows) = (Unit::of(args), Rows::of(args)?);
        let each = || rows.map(|value: &[u8]| unit.count(value) as i32);
        rows.texts(0).and_then(lengths).map_or_else(each, Ok)
    })
}

fn lower(call: Call) -> Result<Typed> {
    call.taking(&[String])?.total_kernel(String, |args| {
        let rows = Rows::of(args)?;
        let all = |texts| with_case(texts, u8::to_ascii_lowercase, char::to_lowercase);
        let each = || rows.write(|text: &str, out| push_text(out, &text.to_lowercase()));
        rows.texts(0).and_then(all).unwrap_or_else(each)
    })
}

fn upper(call: Call) -> Result<Typed> {
    call.taking(&[String])?.total_kernel(String, |args| {
        let rows = Rows::of(args)?;
        let all = |texts| with_case(texts, u8::to_ascii_uppercase, char::to_uppercase);
        let each = || rows.write(|text: &str, out| push_text(out, &text.to_uppercase()));
        rows.texts(0).and_then(all).unwrap_or_else(each)
    })
}

/// Only a space starts a new word.
fn push_capitalised(text: &str, out: &mut Vec<u8>) {
    for word in text.split_inclusive(' ') {
        let Some(first) = word.chars().next() else { continue };
        if word.is_ascii() {
            out.push(first.to_ascii_uppercase() as u8);
            out.extend(word.bytes().skip(1).map(|byte| byte.to_ascii_lowercase()));
            continue;
        }
        push_title_case(out, first);
        // The whole word decides which form a sigma takes.
        let first_size = first.to_lowercase().map(char::len_utf8).sum();
        push_text(out, word.to_lowercase().get(first_size..).unwrap_or(""));
    }
}

fn push_title_case(out: &mut Vec<u8>, c: char) {
    match c {
        'Ǆ'..='ǆ' => push_char(out, 'ǅ'),
        'Ǉ'..='ǉ' => push_char(out, 'ǈ'),
        'Ǌ'..='ǌ' => push_char(out, 'ǋ'),
        'Ǳ'..='ǳ' => push_char(out, 'ǲ'),
        'ŉ' => push_text(out, "ʼN"),
        // Georgian has capitals, but starts no word with one.
        'ა'..='ჿ' => push_char(out, c),
        _ => {
            let mut capitals = c.to_uppercase();
            let first = capitals.next().into_iter();
            first.chain(capitals.flat_map(char::to_lowercase)).for_each(|c| push_char(out, c));
        }
    }
}

/// The characters to remove come first, as in `TRIM(BOTH 'x' FROM text)`.
fn trim(mut call: Call, side: &str, run: Run) -> Result<Typed> {
    if let [characters, text] = call.arg_names()[..] {
        call.name = format!("TRIM({side} {characters} FROM {text})");
        call.args.reverse();
    }
    call.taking(&[String])?.total_kernel(String, run)
}

fn trimmed<const START: bool, const END: bool>(args: &Args) -> Result<ArrayRef> {
    fn cut(text: &str, start: bool, end: bool, unwanted: impl Fn(char) -> bool) -> &str {
        let text = if start { text.trim_start_matches(&unwanted) } else { text };
        if end { text.trim_end_matches(&unwanted) } else { text }
    }
    let rows = Rows::of(args)?;
    match args.types.len() {
        1 => rows.write(|mut text: &[u8], out| {
            while START && let [b' ', rest @ ..] = text {
                text = rest;
            }
            while END && let [rest @ .., b' '] = text {
                text = rest;
            }
            out.extend_from_slice(text);
        }),
        _ => rows.write(|(text, unwanted): (&str, &str), out| {
            push_text(out, cut(text, START, END, |c| unwanted.contains(c)));
        }),
    }
}

pub fn concat_text(call: Call) -> Result<Typed> {
    let output =
        if call.rules.legacy.concat_gives_text { String } else { text_or_bytes(&call.args) };
    call.cast_all(&output)?.total_kernel(output, |args| {
        let rows = Rows::of(args)?;
        let parts = rows.readers::<&[u8]>(0);
        rows.write_numbered(|row, out| {
            for part in &parts {
                let Some(part) = part(row) else { return Ok(false) };
                append(out, part)?;
            }
            Ok(true)
        })
    })
}

pub fn reverse_text(call: Call) -> Result<Typed> {
    if *call.arg_type(0) == Binary {
        return call.total_kernel(Binary, |args| {
            Rows::of(args)?.write(|bytes: &[u8], out| out.extend(bytes.iter().rev()))
        });
    }
    call.taking(&[String])?.total_kernel(String, |args| {
        Rows::of(args)?.write(|text: &str, out| text.chars().rev().for_each(|c| push_char(out, c)))
    })
}

fn substring(call: Call) -> Result<Typed> {
    let output = text_or_bytes(&call.args[..1]);
    let call = call.defaulting(2, [Typed::int(i32::MAX)]).taking(&[output.clone(), Integer])?;
    call.total_kernel(output, |args| {
        let unit = Unit::of(args);
        Rows::of(args)?.write(|(value, position, length): (&[u8], i32, i32), out| {
            out.extend_from_slice(unit.slice(value, position.into(), length.into()));
        })
    })
}

fn right(call: Call) -> Result<Typed> {
    call.taking(&[String, Integer])?.partial_kernel(String, |args| {
        Rows::of(args)?.write(|(text, length): (&[u8], i32), out| {
            let length = i64::from(length.max(0));
            out.extend_from_slice(Unit::Character.slice(text, -length, length));
        })
    })
}

fn overlay(call: Call) -> Result<Typed> {
    let call = call.defaulting(3, [Typed::int(-1)]);
    let output = text_or_bytes(&call.args[..1]);
    if *call.arg_type(1) != DataType::Null && text_or_bytes(&call.args[1..2]) != output {
        let detail = "the input and its replacement must both be text or both be binary";
        return Err(call.mismatch("DATATYPE_MISMATCH.DATA_DIFF_TYPES", detail));
    }
    call.taking(&[output.clone(), output.clone(), Integer])?.total_kernel(output, |args| {
        let unit = Unit::of(args);
        Rows::of(args)?.write(|(value, patch, position, length): (&[u8], &[u8], i32, i32), out| {
            let covered = if length < 0 { unit.count(patch) as i64 } else { length.into() };
            out.extend_from_slice(unit.slice(value, 1, i64::from(position) - 1));
            out.extend_from_slice(patch);
            out.extend_from_slice(unit.slice(
                value,
                i64::from(position) + covered,
                i32::MAX.into(),
            ));
        })
    })
}

fn pad(call: Call, run: Run) -> Result<Typed> {
    let output = text_or_bytes(call.args.iter().step_by(2));
    let filler = match output {
        Binary => Typed::constant(ScalarValue::Binary(Some(vec![0])), Binary).named("X'00'"),
        _ => Typed::text(" "),
    };
    let types = [output.clone(), Integer, output.clone()];
    call.defaulting(2, [filler]).taking(&types)?.kernel(output, run)
}

/// A value longer than the width is cut.
fn padded<const LEFT: bool>(args: &Args) -> Result<ArrayRef> {
    let unit = Unit::of(args);
    Rows::of(args)?.try_write(|(value, width, filler): (&[u8], i32, &[u8]), out| {
        let (width, length) = (width.max(0) as usize, unit.count(value));
        if length >= width || filler.is_empty() {
            let size = if length <= width { value.len() } else { unit.size(value, width) };
            out.extend_from_slice(&value[..size]);
            return Ok(true);
        }
        let missing = width - length;
        let (before, after) = if LEFT { (&[][..], value) } else { (value, &[][..]) };
        out.extend_from_slice(before);
        let units = unit.count(filler);
        append_repeated(out, filler, missing / units)?;
        out.extend_from_slice(&filler[..unit.size(filler, missing % units)]);
        out.extend_from_slice(after);
        Ok(true)
    })
}
