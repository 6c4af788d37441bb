//! JSON text as Spark's generator writes it, from columns and from parsed values.

use arrow::array::{Array, ArrayRef, AsArray};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use recursive::recursive;

use super::convert::number_word;
use super::{JsonSyntax, Kind, Tape, Value};
use crate::error::Result;
use crate::functions::cast::to_longs;
use crate::functions::records::{time_patterns, zone_of};
use crate::functions::text::{Printer, Style, TimePatterns, printer, push_float, push_integer};
use crate::functions::time::Zone;
use crate::plan::DataType;
use crate::settings::Options;

pub struct JsonStyle {
    patterns: TimePatterns,
    zone: Zone,
    omits_nulls: bool,
    pretty: bool,
}

impl JsonStyle {
    pub fn new(options: &Options, session: &Zone) -> Result<Self> {
        let zone = zone_of(options, session)?;
        Ok(Self {
            patterns: time_patterns(options, |pattern| pattern.for_printing(&zone))?,
            omits_nulls: options.flag("ignoreNullFields", true)?,
            pretty: options.flag("pretty", false)?,
            zone,
        })
    }

    pub fn printer<'a>(&'a self, array: &'a ArrayRef, data_type: &'a DataType) -> Printer<'a> {
        let compact = self.nullable(array, data_type);
        if !self.pretty {
            return compact;
        }
        Box::new(move |out, row| {
            let mut text = Vec::new();
            compact(&mut text, row);
            let text = String::from_utf8_lossy(&text);
            match Tape::default().parse(&JsonSyntax::LENIENT, &text, 0) {
                Ok(value) => push_pretty(out, value, 0),
                Err(_) => out.extend_from_slice(text.as_bytes()),
            }
        })
    }

    fn nullable<'a>(&'a self, array: &'a ArrayRef, data_type: &'a DataType) -> Printer<'a> {
        let print = self.not_null(array, data_type);
        let Some(nulls) = array.logical_nulls() else {
            return print;
        };
        Box::new(
            move |out, row| {
                if nulls.is_null(row) { out.extend_from_slice(b"null") } else { print(out, row) }
            },
        )
    }

    #[recursive::recursive]
    fn not_null<'a>(&'a self, array: &'a ArrayRef, data_type: &'a DataType) -> Printer<'a> {
        match data_type {
            DataType::String => {
                let texts = array.as_string::<i32>();
                Box::new(|out, row| push_string(out, texts.value(row).as_bytes()))
            }
            DataType::Binary => {
                let values = array.as_binary::<i32>();
                let encode = |bytes| BASE64_STANDARD.encode(bytes);
                Box::new(move |out, row| push_string(out, encode(values.value(row)).as_bytes()))
            }
            DataType::Array { element, .. } => {
                let lists = array.as_list::<i32>();
                let (offsets, element) = (lists.offsets(), self.nullable(lists.values(), element));
                Box::new(move |out, row| {
                    let items = offsets[row]..offsets[row + 1];
                    push_each(out, *b"[]", items, |out, item| element(out, item as usize))
                })
            }
            DataType::Map { key, value, .. } => {
                let maps = array.as_map();
                let (key, value) =
                    (self.key(maps.keys(), key), self.nullable(maps.values(), value));
                Box::new(move |out, row| {
                    push_each(
                        out,
                        *b"{}",
                        maps.offsets()[row]..maps.offsets()[row + 1],
                        |out, entry| {
                            key(out, entry as usize);
                            out.push(b':');
                            value(out, entry as usize);
                        },
                    )
                })
            }
            DataType::Struct(fields) => {
                let columns = array.as_struct().columns().iter().zip(fields.iter());
                let members: Vec<_> = columns
                    .map(|(column, field)| {
                        let mut label = Vec::new();
                        push_string(&mut label, field.name.as_bytes());
                        label.push(b':');
                        let omitted = column.logical_nulls().filter(|_| self.omits_nulls);
                        (label, omitted, self.nullable(column, &field.data_type))
                    })
                    .collect();
                Box::new(move |out, row| {
                    let present = members.iter().filter(|(_, omitted, _)| {
                        omitted.as_ref().is_none_or(|nulls| nulls.is_valid(row))
                    });
                    push_each(out, *b"{}", present, |out, (label, _, print)| {
                        out.extend_from_slice(label);
                        print(out, row);
                    })
                })
            }
            _ => {
                let print = printer(array, data_type, Style::File(&self.patterns), &self.zone);
                match data_type {
                    DataType::Float | DataType::Double => quoting(print, is_not_finite),
                    _ if data_type.is_numeric() || *data_type == DataType::Boolean => print,
                    _ => quoting(print, |_| true),
                }
            }
        }
    }

    /// Spark names a map's entries by its own form of their keys, which for a date is a number.
    fn key<'a>(&'a self, keys: &'a ArrayRef, data_type: &'a DataType) -> Printer<'a> {
        let print = match data_type.is_datetime().then(|| to_longs(keys)) {
            Some(Ok(numbers)) => {
                Box::new(move |out: &mut Vec<u8>, row| push_integer(out, numbers.value(row)))
            }
            _ => printer(keys, data_type, Style::Cast, &self.zone),
        };
        quoting(print, |_| true)
    }
}

fn is_not_finite(number: &[u8]) -> bool {
    !number.last().is_some_and(u8::is_ascii_digit)
}

/// Turns what `print` appends into a string if it passes the test.
fn quoting<'a>(print: Printer<'a>, test: fn(&[u8]) -> bool) -> Printer<'a> {
    Box::new(move |out, row| {
        let start = out.len();
        print(out, row);
        if test(&out[start..]) {
            let text = out.split_off(start);
            push_string(out, &text);
        }
    })
}

fn push_each<T>(
    out: &mut Vec<u8>,
    [open, close]: [u8; 2],
    items: impl Iterator<Item = T>,
    push: impl Fn(&mut Vec<u8>, T),
) {
    out.push(open);
    for (index, item) in items.enumerate() {
        out.extend((index > 0).then_some(b','));
        push(out, item);
    }
    out.push(close);
}

/// Spark spells an escape's digits in upper case, which `serde_json` cannot.
fn push_string(out: &mut Vec<u8>, mut text: &[u8]) {
    out.push(b'"');
    while let Some(at) = text.iter().position(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
        out.extend_from_slice(&text[..at]);
        match b"\"\\\n\r\t\x08\x0c".iter().position(|short| *short == text[at]) {
            Some(index) => out.extend([b'\\', b"\"\\nrtbf"[index]]),
            None => out.extend(format!("\\u{:04X}", text[at]).bytes()),
        }
        text = &text[at + 1..];
    }
    out.extend_from_slice(text);
    out.push(b'"');
}

/// A parsed value with no blanks, and with its strings and numbers respelt.
#[recursive]
pub fn push_compact(out: &mut Vec<u8>, value: Value) {
    let text = value.text();
    match value.kind() {
        Kind::String => push_string(out, text.as_bytes()),
        Kind::Integer if let Ok(number) = text.parse::<i64>() => push_integer(out, number),
        Kind::Float if let Ok(number) = number_word(text).unwrap_or(text).parse::<f64>() => {
            let quote = (!number.is_finite()).then_some(b'"');
            out.extend(quote);
            push_float(out, number);
            out.extend(quote);
        }
        Kind::Array => push_each(out, *b"[]", value.items(), push_compact),
        Kind::Object => push_each(out, *b"{}", value.members(), |out, (name, member)| {
            push_string(out, name.as_bytes());
            out.push(b':');
            push_compact(out, member);
        }),
        _ => out.extend_from_slice(text.as_bytes()),
    }
}

/// Each field gets a line, and an array stays on the line that it starts on.
#[recursive]
fn push_pretty(out: &mut Vec<u8>, value: Value, depth: usize) {
    let indent = |depth: usize| format!("\n{}", "  ".repeat(depth)).into_bytes();
    match value.kind() {
        Kind::Array => {
            push_each(out, *b"[ ", value.items(), |out, item| {
                out.push(b' ');
                push_pretty(out, item, depth);
            });
            out.push(b']');
        }
        Kind::Object if value.items().next().is_none() => out.extend_from_slice(b"{ }"),
        Kind::Object => {
            push_each(out, *b"{\n", value.members(), |out, (name, member)| {
                out.extend(indent(depth + 1));
                push_string(out, name.as_bytes());
                out.extend_from_slice(b" : ");
                push_pretty(out, member, depth + 1);
            });
            out.extend_from_slice(&indent(depth)[1..]);
            out.push(b'}');
        }
        _ => out.extend_from_slice(value.raw().as_bytes()),
    }
}
