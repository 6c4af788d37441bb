//! JSON text as Spark's generator writes it, from columns and from parsed values.

use arrow::array::ArrayRef;
use recursive::recursive;

use super::convert::number_word;
use super::{JsonSyntax, Kind, Tape, Value};
use crate::error::Result;
use crate::functions::records::{time_patterns, zone_of};
use crate::functions::text::{
    JsonForm, Printer, TimePatterns, push_float, push_integer, push_json_string, push_sequence,
};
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
        let form = JsonForm {
            patterns: &self.patterns,
            zone: &self.zone,
            omits_nulls: self.omits_nulls,
            has_spark_keys: true,
        };
        let compact = form.printer(array, data_type);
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
}

/// A parsed value with no blanks, and with its strings and numbers respelt.
#[recursive]
pub fn push_compact(out: &mut Vec<u8>, value: Value) {
    let text = value.text();
    match value.kind() {
        Kind::String => push_json_string(out, text.as_bytes()),
        Kind::Integer if let Ok(number) = text.parse::<i64>() => push_integer(out, number),
        Kind::Float if let Ok(number) = number_word(text).unwrap_or(text).parse::<f64>() => {
            let quote = (!number.is_finite()).then_some(b'"');
            out.extend(quote);
            push_float(out, number);
            out.extend(quote);
        }
        Kind::Array => push_sequence(out, ["[", ",", "]"], value.items(), push_compact),
        Kind::Object => {
            push_sequence(out, ["{", ",", "}"], value.members(), |out, (name, member)| {
                push_json_string(out, name.as_bytes());
                out.push(b':');
                push_compact(out, member);
            })
        }
        _ => out.extend_from_slice(text.as_bytes()),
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
