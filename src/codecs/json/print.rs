//! JSON text as Spark's generator writes it, from columns and from parsed values.

use arrow::array::ArrayRef;
use recursive::recursive;

use super::convert::number_word;
use super::{JsonSyntax, Kind, Tape, Value};
use crate::codecs::records::{time_patterns, zone_of};
use crate::error::Result;
use crate::plan::DataType;
use crate::settings::{Known, Options};
use crate::values::text::{
    JsonForm, Printer, TimePatterns, push_float, push_integer, push_json_string, push_sequence,
};
use crate::values::time::Zone;
use crate::values::words::digits_end;

pub struct JsonStyle {
    patterns: TimePatterns,
    zone: Zone,
    omits_nulls: bool,
    sorts_keys: bool,
    pretty: bool,
    ascii_only: bool,
}

impl JsonStyle {
    pub fn new(options: &Options, session: &Zone) -> Result<Self> {
        Known::Json.check(options.iter())?;
        let zone = zone_of(options, session)?;
        Ok(Self {
            patterns: time_patterns(options, |pattern| pattern.for_printing(&zone))?,
            omits_nulls: options.flag("ignoreNullFields", true)?,
            sorts_keys: options.flag("sortKeys", false)?,
            pretty: options.flag("pretty", false)?,
            ascii_only: options.flag("writeNonAsciiCharacterAsCodePoint", false)?,
            zone,
        })
    }

    pub fn printer<'a>(&'a self, array: &'a ArrayRef, data_type: &'a DataType) -> Printer<'a> {
        let form = JsonForm {
            patterns: &self.patterns,
            zone: &self.zone,
            omits_nulls: self.omits_nulls,
            has_spark_keys: true,
        };
        let mut print = form.printer(array, data_type);
        if self.sorts_keys {
            print = rewritten(print, |out, text| push_parsed(out, text, push_sorted));
        }
        if self.pretty {
            let push = |out: &mut Vec<u8>, value: Value| push_pretty(out, value, 0);
            print = rewritten(print, move |out, text| push_parsed(out, text, push));
        }
        if self.ascii_only {
            print = rewritten(print, push_ascii);
        }
        print
    }
}

/// Passes what `print` appends through `rewrite`.
fn rewritten<'a>(print: Printer<'a>, rewrite: impl Fn(&mut Vec<u8>, &str) + 'a) -> Printer<'a> {
    Box::new(move |out, row| {
        let mut text = Vec::new();
        print(&mut text, row);
        rewrite(out, &String::from_utf8_lossy(&text));
    })
}

fn push_parsed(out: &mut Vec<u8>, text: &str, push: fn(&mut Vec<u8>, Value)) {
    match Tape::default().parse(&JsonSyntax::LENIENT, text, 0) {
        Ok(value) => push(out, value),
        Err(_) => out.extend_from_slice(text.as_bytes()),
    }
}

/// Only strings hold other characters than ASCII.
fn push_ascii(out: &mut Vec<u8>, text: &str) {
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => out.push(byte),
            _ => out.extend(format!("\\u{unit:04X}").bytes()),
        }
    }
}

/// An object with no blanks, whose values `push` appends.
fn push_object<'a>(
    out: &mut Vec<u8>,
    members: impl Iterator<Item = (&'a str, Value<'a>)>,
    push: fn(&mut Vec<u8>, Value),
) {
    push_sequence(out, ["{", ",", "}"], members, |out, (name, member)| {
        push_json_string(out, name.as_bytes());
        out.push(b':');
        push(out, member);
    })
}

/// Keys are in the order of Java's strings.
#[recursive]
fn push_sorted(out: &mut Vec<u8>, value: Value) {
    match value.kind() {
        Kind::Array => push_sequence(out, ["[", ",", "]"], value.items(), push_sorted),
        Kind::Object => {
            let mut members: Vec<_> = value.members().collect();
            members.sort_by(|a, b| a.0.encode_utf16().cmp(b.0.encode_utf16()));
            push_object(out, members.into_iter(), push_sorted)
        }
        _ => out.extend_from_slice(value.raw().as_bytes()),
    }
}

/// A parsed value with no blanks, and with its strings and numbers respelt.
pub fn push_compact(out: &mut Vec<u8>, value: Value) {
    let text = value.text();
    match value.kind() {
        Kind::String => push_json_string(out, text.as_bytes()),
        Kind::Integer | Kind::Float if is_as_printed(text) => {
            out.extend_from_slice(text.as_bytes())
        }
        Kind::Integer if let Ok(number) = text.parse::<i64>() => push_integer(out, number),
        Kind::Float if let Ok(number) = number_word(text).unwrap_or(text).parse::<f64>() => {
            let quote = (!number.is_finite()).then_some(b'"');
            out.extend(quote);
            push_float(out, number);
            out.extend(quote);
        }
        Kind::Array | Kind::Object => push_compact_container(out, value),
        _ => out.extend_from_slice(text.as_bytes()),
    }
}

#[recursive]
fn push_compact_container(out: &mut Vec<u8>, value: Value) {
    match value.kind() {
        Kind::Array => push_sequence(out, ["[", ",", "]"], value.items(), push_compact),
        _ => push_object(out, value.members(), push_compact),
    }
}

/// Whether a number is sure to be spelt as Java would print it, which spares parsing it.
fn is_as_printed(number: &str) -> bool {
    let unsigned = number.strip_prefix('-').unwrap_or(number).as_bytes();
    let whole = digits_end(unsigned, 0);
    match unsigned.split_at(whole) {
        ([b'1'..=b'9', ..], []) => true,
        ([b'1'..=b'9', ..], [b'.', b'0'] | [b'.', .., b'1'..=b'9']) => {
            whole <= 7
                && unsigned.len() <= f64::DIGITS as usize + 1
                && digits_end(unsigned, whole + 1) == unsigned.len()
        }
        _ => false,
    }
}

/// Each field gets a line, and an array stays on the line that it starts on.
#[recursive]
fn push_pretty(out: &mut Vec<u8>, value: Value, depth: usize) {
    let indent = |depth: usize| format!("\n{}", "  ".repeat(depth)).into_bytes();
    match value.kind() {
        Kind::Array => {
            push_sequence(out, ["[", ",", " "], value.items(), |out, item| {
                out.push(b' ');
                push_pretty(out, item, depth);
            });
            out.push(b']');
        }
        Kind::Object if value.items().next().is_none() => out.extend_from_slice(b"{ }"),
        Kind::Object => {
            push_sequence(out, ["{", ",", "\n"], value.members(), |out, (name, member)| {
                out.extend(indent(depth + 1));
                push_json_string(out, name.as_bytes());
                out.extend_from_slice(b" : ");
                push_pretty(out, member, depth + 1);
            });
            out.extend_from_slice(&indent(depth)[1..]);
            out.push(b'}');
        }
        _ => out.extend_from_slice(value.raw().as_bytes()),
    }
}
