//! Columns as JSON text.

use arrow::array::{Array, ArrayRef, AsArray};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use recursive::recursive;

use super::{Printer, Style, TimePatterns, or_null, printer, push_integer, push_sequence};
use crate::plan::DataType;
use crate::values::arrays::{byte_parts, span};
use crate::values::bytes::{SPARE_BYTES, push_start};
use crate::values::cast::to_longs;
use crate::values::time::Zone;
use crate::values::words::{is_plain, plain_end};

/// A field's name of up to so many bytes is copied without a call.
const SHORT_LABEL: usize = 32;

#[derive(Clone, Copy)]
pub struct JsonForm<'a> {
    pub patterns: &'a TimePatterns,
    pub zone: &'a Zone,
    pub omits_nulls: bool,
    /// Spark names a map's entries by its own form of their keys, which for a date is a number.
    /// Otherwise a key is spelt as a value is.
    pub has_spark_keys: bool,
}

impl<'a> JsonForm<'a> {
    /// Unlike other printers, this one takes null rows too.
    pub fn printer(self, array: &'a ArrayRef, data_type: &'a DataType) -> Printer<'a> {
        or_null(array, self.not_null(array, data_type), "null")
    }

    #[recursive]
    fn not_null(self, array: &'a ArrayRef, data_type: &'a DataType) -> Printer<'a> {
        let plain = || printer(array, data_type, Style::File(self.patterns), self.zone);
        match data_type {
            DataType::String => {
                let (offsets, bytes) = byte_parts(array);
                Box::new(move |out, row| {
                    let text = span(offsets, row);
                    if !is_plain(bytes, text.clone()) {
                        return push_json_string(out, &bytes[text]);
                    }
                    out.push(b'"');
                    push_start::<SPARE_BYTES>(out, &bytes[text.start..], text.len());
                    out.push(b'"');
                })
            }
            DataType::Binary => {
                let values = array.as_binary::<i32>();
                Box::new(|out, row| {
                    push_json_string(out, BASE64_STANDARD.encode(values.value(row)).as_bytes())
                })
            }
            DataType::Array { element, .. } => {
                let lists = array.as_list::<i32>();
                let element = self.printer(lists.values(), element);
                Box::new(move |out, row| {
                    push_sequence(out, ["[", ",", "]"], span(lists.offsets(), row), &element)
                })
            }
            DataType::Map { key, value, .. } => {
                let maps = array.as_map();
                let (key, value) = (self.key(maps.keys(), key), self.printer(maps.values(), value));
                Box::new(move |out, row| {
                    push_sequence(out, ["{", ",", "}"], span(maps.offsets(), row), |out, entry| {
                        key(out, entry);
                        out.push(b':');
                        value(out, entry);
                    });
                })
            }
            DataType::Struct(fields) => {
                let columns = array.as_struct().columns().iter().zip(fields.iter());
                let members: Vec<_> = columns
                    .map(|(column, field)| {
                        let mut label = Vec::new();
                        push_json_string(&mut label, field.name.as_bytes());
                        label.push(b':');
                        let omitted = column.logical_nulls().filter(|_| self.omits_nulls);
                        let length = label.len();
                        label.resize(length + SHORT_LABEL, 0);
                        ((label, length), omitted, self.printer(column, &field.data_type))
                    })
                    .collect();
                Box::new(move |out, row| {
                    let present = members.iter().filter(|(_, omitted, _)| {
                        omitted.as_ref().is_none_or(|nulls| nulls.is_valid(row))
                    });
                    push_sequence(
                        out,
                        ["{", ",", "}"],
                        present,
                        |out, ((label, length), _, print)| {
                            push_start::<SHORT_LABEL>(out, label, *length);
                            print(out, row);
                        },
                    )
                })
            }
            DataType::Float | DataType::Double => {
                quoted(plain(), |text| text.last().is_some_and(u8::is_ascii_digit))
            }
            DataType::Boolean | DataType::Variant => plain(),
            _ if data_type.is_numeric() => plain(),
            _ => quoted(plain(), |_| false),
        }
    }

    fn key(self, keys: &'a ArrayRef, data_type: &'a DataType) -> Printer<'a> {
        if !self.has_spark_keys {
            return quoted(self.not_null(keys, data_type), |text| text.starts_with(b"\""));
        }
        quoted(self.spark_key(keys, data_type), |_| false)
    }

    /// A time or an interval is the number that stores it, and a struct is a list like an array.
    #[recursive]
    fn spark_key(self, keys: &'a ArrayRef, data_type: &'a DataType) -> Printer<'a> {
        let inner = |array: &'a ArrayRef, data_type: &'a DataType| {
            or_null(array, self.spark_key(array, data_type), "null")
        };
        let is_stored_as_number = data_type.is_datetime()
            || matches!(data_type, DataType::DayTime(..) | DataType::YearMonth(..));
        match data_type {
            DataType::Array { element, .. } => {
                let lists = keys.as_list::<i32>();
                let element = inner(lists.values(), element);
                Box::new(move |out, row| {
                    push_sequence(out, ["[", ",", "]"], span(lists.offsets(), row), &element)
                })
            }
            DataType::Struct(fields) => {
                let columns = keys.as_struct().columns().iter().zip(fields.iter());
                let members: Vec<_> =
                    columns.map(|(column, field)| inner(column, &field.data_type)).collect();
                Box::new(move |out, row| {
                    push_sequence(out, ["[", ",", "]"], members.iter(), |out, print| {
                        print(out, row)
                    })
                })
            }
            _ if is_stored_as_number && let Ok(numbers) = to_longs(keys) => {
                Box::new(move |out, row| push_integer(out, numbers.value(row)))
            }
            _ => printer(keys, data_type, Style::Cast, self.zone),
        }
    }
}

/// Spark spells an escape's digits in upper case, which `serde_json` cannot.
pub fn push_json_string(out: &mut Vec<u8>, mut text: &[u8]) {
    out.push(b'"');
    while let at = plain_end(text, 0, b'"')
        && at < text.len()
    {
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

/// Turns what `print` appends into a JSON string, unless `bare` accepts it as it is.
fn quoted<'a>(print: Printer<'a>, bare: fn(&[u8]) -> bool) -> Printer<'a> {
    Box::new(move |out, row| {
        let start = out.len();
        print(out, row);
        if bare(&out[start..]) {
            return;
        }
        if plain_end(out, start, b'"') < out.len() {
            let text = out.split_off(start);
            return push_json_string(out, &text);
        }
        out.insert(start, b'"');
        out.push(b'"');
    })
}
