//! Values as JSON, in the form of Spark's `to_json`, but with null fields kept.

use arrow::array::{ArrayRef, AsArray};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Printer, Style, TimePatterns, or_null, push_sequence};
use crate::functions::kernel::rows::span;
use crate::functions::time::Zone;
use crate::plan::DataType;

pub fn push_json_string(out: &mut Vec<u8>, text: &str) {
    // Writing to memory cannot fail.
    let _ = serde_json::to_writer(out, text);
}

/// Turns what `print` appends into a JSON string, unless `bare` accepts it as it is.
fn quoted<'a>(print: Printer<'a>, bare: fn(&[u8]) -> bool) -> Printer<'a> {
    Box::new(move |out, row| {
        let start = out.len();
        print(out, row);
        if bare(&out[start..]) {
            return;
        }
        if out[start..].iter().any(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
            let text = out.split_off(start);
            return push_json_string(out, &String::from_utf8_lossy(&text));
        }
        out.insert(start, b'"');
        out.push(b'"');
    })
}

pub fn printer<'a>(
    array: &'a ArrayRef,
    data_type: &'a DataType,
    patterns: &'a TimePatterns,
    zone: &'a Zone,
) -> Printer<'a> {
    let member = |array: &'a ArrayRef, data_type: &'a DataType| {
        or_null(array, printer(array, data_type, patterns, zone), "null")
    };
    let plain = || super::printer(array, data_type, Style::File(patterns), zone);
    match data_type {
        DataType::String => {
            let values = array.as_string::<i32>();
            Box::new(|out, row| push_json_string(out, values.value(row)))
        }
        DataType::Binary => {
            let values = array.as_binary::<i32>();
            Box::new(|out, row| push_json_string(out, &BASE64_STANDARD.encode(values.value(row))))
        }
        DataType::Float | DataType::Double => {
            quoted(plain(), |text| text.last().is_some_and(u8::is_ascii_digit))
        }
        _ if data_type.is_datetime() || data_type.is_interval() => quoted(plain(), |_| false),
        DataType::Array { element, .. } => {
            let lists = array.as_list::<i32>();
            let element = member(lists.values(), element);
            Box::new(move |out, row| {
                push_sequence(out, ["[", ",", "]"], span(lists.offsets(), row), &element)
            })
        }
        DataType::Map { key, value, .. } => {
            let maps = array.as_map();
            let key = quoted(member(maps.keys(), key), |text| text.starts_with(b"\""));
            let value = member(maps.values(), value);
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
                .map(|(column, field)| (&field.name, member(column, &field.data_type)))
                .collect();
            Box::new(move |out, row| {
                push_sequence(out, ["{", ",", "}"], members.iter(), |out, (name, print)| {
                    push_json_string(out, name);
                    out.push(b':');
                    print(out, row);
                });
            })
        }
        _ => plain(),
    }
}
