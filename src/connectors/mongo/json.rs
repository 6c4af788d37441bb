//! Any BSON value as the text that the connectors put in a string column.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::raw::{Malformed, Value, tag};
use crate::values::text::{push_float, push_integer};
use crate::values::time::{Civil, push_date, push_fraction, push_time};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    /// Connector 3: canonical Extended JSON with the older forms of dates, binaries and patterns.
    Legacy,
    /// Connector 10: ids, dates, binaries and decimals as plain strings.
    Plain,
    Canonical,
    Relaxed,
}

/// Like JSON, but a value that would be a JSON string has no quotes.
pub fn push_text(out: &mut Vec<u8>, value: Value, flavour: Flavour) -> Result<(), Malformed> {
    match (value.tag, flavour) {
        (tag::STRING, _) | (tag::SYMBOL, Flavour::Plain) => out.extend_from_slice(value.text()),
        (tag::OBJECT_ID, Flavour::Legacy | Flavour::Plain) => push_hex(out, value.bytes),
        (tag::INT64, Flavour::Legacy) => push_integer(out, value.int64()),
        (tag::DOUBLE, Flavour::Legacy) => push_float(out, value.double()),
        _ => {
            let start = out.len();
            Writer { out, flavour }.value(value)?;
            if out[start] == b'"' {
                out.remove(start);
                out.pop();
            }
        }
    }
    Ok(())
}

pub fn push_hex(out: &mut Vec<u8>, bytes: &[u8]) {
    let start = out.len();
    out.resize(start + 2 * bytes.len(), 0);
    // The length is right by construction.
    let _ = hex::encode_to_slice(bytes, &mut out[start..]);
}

/// A value for an error message, cut short if it is long.
pub fn describe(value: Value) -> String {
    let mut out = Vec::new();
    let _ = Writer { out: &mut out, flavour: Flavour::Relaxed }.value(value);
    String::from_utf8_lossy(&out).chars().take(120).collect()
}

struct Writer<'a> {
    out: &'a mut Vec<u8>,
    flavour: Flavour,
}

impl Writer<'_> {
    fn raw(&mut self, text: &str) -> &mut Self {
        self.out.extend_from_slice(text.as_bytes());
        self
    }

    /// Bytes that are not UTF-8 pass through, for the column's check to find.
    fn string(&mut self, bytes: &[u8]) -> &mut Self {
        match std::str::from_utf8(bytes) {
            // Writing to memory cannot fail.
            Ok(text) => drop(serde_json::to_writer(&mut *self.out, text)),
            Err(_) => self.out.extend([b"\"", bytes, b"\""].concat()),
        }
        self
    }

    /// `{"key": "text"}`, or only the text's string if `bare`.
    fn wrapped(&mut self, key: &str, text: &[u8], bare: bool) -> &mut Self {
        match bare {
            true => self.string(text),
            false => self.raw("{").string(key.as_bytes()).raw(": ").string(text).raw("}"),
        }
    }

    fn number(&mut self, key: &str, bare: bool, push: impl Fn(&mut Vec<u8>)) -> &mut Self {
        let start = self.out.len();
        push(self.out);
        if !bare {
            let digits = self.out.split_off(start);
            self.wrapped(key, &digits, false);
        }
        self
    }

    fn date(&mut self, millis: i64) -> &mut Self {
        const END_OF_9999: i64 = 253_402_300_799_999;
        let iso = millis.checked_mul(1000).map(Civil::from_micros).map(|civil| {
            let mut text = Vec::new();
            push_date(&mut text, &civil);
            text.push(b'T');
            push_time(&mut text, &civil);
            push_fraction(&mut text, civil.micro);
            text.push(b'Z');
            text
        });
        match (self.flavour, iso) {
            (Flavour::Plain, Some(text)) => self.string(&text),
            (Flavour::Relaxed, Some(text)) if (0..=END_OF_9999).contains(&millis) => {
                self.wrapped("$date", &text, false)
            }
            (flavour, _) => self
                .raw("{\"$date\": ")
                .number("$numberLong", flavour == Flavour::Legacy, |out| push_integer(out, millis))
                .raw("}"),
        }
    }

    fn binary(&mut self, (subtype, data): (u8, &[u8])) -> &mut Self {
        let data = BASE64_STANDARD.encode(data);
        match self.flavour {
            Flavour::Plain => self.string(data.as_bytes()),
            Flavour::Legacy => {
                self.raw(&format!(r#"{{"$binary": "{data}", "$type": "{subtype:02X}"}}"#))
            }
            _ => self.raw(&format!(
                r#"{{"$binary": {{"base64": "{data}", "subType": "{subtype:02X}"}}}}"#
            )),
        }
    }

    fn members(&mut self, value: Value) -> Result<&mut Self, Malformed> {
        let is_array = value.tag == tag::ARRAY;
        self.raw(if is_array { "[" } else { "{" });
        for (index, member) in value.members().enumerate() {
            let (key, member) = member?;
            self.raw(if index > 0 { ", " } else { "" });
            if !is_array {
                self.string(key).raw(": ");
            }
            self.value(member)?;
        }
        Ok(self.raw(if is_array { "]" } else { "}" }))
    }

    #[recursive::recursive]
    fn value(&mut self, value: Value) -> Result<(), Malformed> {
        let flavour = self.flavour;
        let (plain, relaxed) =
            (flavour == Flavour::Plain, matches!(flavour, Flavour::Plain | Flavour::Relaxed));
        match value.tag {
            tag::DOCUMENT | tag::ARRAY => self.members(value)?,
            tag::STRING => self.string(value.text()),
            tag::BOOLEAN => self.raw(if value.boolean() { "true" } else { "false" }),
            tag::INT32 => self.number("$numberInt", flavour != Flavour::Canonical, |out| {
                push_integer(out, value.int32())
            }),
            tag::INT64 => {
                self.number("$numberLong", relaxed, |out| push_integer(out, value.int64()))
            }
            tag::DOUBLE => {
                self.number("$numberDouble", relaxed && value.double().is_finite(), |out| {
                    push_float(out, value.double())
                })
            }
            tag::DECIMAL => self.wrapped("$numberDecimal", value.decimal_text().as_bytes(), plain),
            tag::OBJECT_ID => self.wrapped("$oid", hex::encode(value.bytes).as_bytes(), plain),
            tag::SYMBOL => self.wrapped("$symbol", value.text(), plain),
            tag::CODE => self.wrapped("$code", value.text(), false),
            tag::DATE => self.date(value.int64()),
            tag::BINARY => self.binary(value.binary()),
            tag::TIMESTAMP => self.raw(&format!(
                r#"{{"$timestamp": {{"t": {}, "i": {}}}}}"#,
                value.timestamp().0,
                value.timestamp().1
            )),
            tag::REGEX if flavour == Flavour::Legacy => self
                .raw("{\"$regex\": ")
                .string(value.regex().0)
                .raw(", \"$options\": ")
                .string(value.regex().1)
                .raw("}"),
            tag::REGEX => {
                self.raw("{\"$regularExpression\": {\"pattern\": ").string(value.regex().0);
                self.raw(", \"options\": ").string(value.regex().1).raw("}}")
            }
            tag::CODE_WITH_SCOPE => {
                let (code, scope) = value.parts()?;
                self.raw("{\"$code\": ")
                    .string(code.text())
                    .raw(", \"$scope\": ")
                    .members(scope)?
                    .raw("}")
            }
            tag::DB_POINTER => {
                let (namespace, id) = value.parts()?;
                self.raw(if relaxed { "" } else { "{\"$dbPointer\": " })
                    .raw("{\"$ref\": ")
                    .string(namespace.text());
                self.raw(", \"$id\": ").value(id)?;
                self.raw(if relaxed { "}" } else { "}}" })
            }
            tag::MIN_KEY => self.raw("{\"$minKey\": 1}"),
            tag::MAX_KEY => self.raw("{\"$maxKey\": 1}"),
            tag::UNDEFINED => self.raw("{\"$undefined\": true}"),
            _ => self.raw("null"),
        };
        Ok(())
    }
}
