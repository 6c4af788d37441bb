//! The text of PostgreSQL's values: parameters as pgjdbc binds them, arrays and `bytea`.

use std::iter::Peekable;
use std::str::Chars;

use crate::connectors::jdbc::client::{Argument, Nested, local_text, sql_type};
use crate::connectors::jdbc::link::Parameter;
use crate::connectors::jdbc::postgres::types::*;
use crate::error::Result;
use crate::values::text::push_float;
use crate::values::time::{Zone, push_offset};

/// The server's own limit.
const MOST_DIMENSIONS: usize = 6;

/// Times are left to the server, since they may be meant with or without a zone.
fn type_id(of_type: i32, argument: &Argument, infers_strings: bool) -> u32 {
    match (of_type, argument) {
        (_, Argument::Typed(id, _) | Argument::Array(id, _)) => *id,
        (sql_type::BIT | sql_type::BOOLEAN, _) => BOOL,
        (sql_type::TINYINT | sql_type::SMALLINT, _) => INT2,
        (sql_type::INTEGER, _) => INT4,
        (sql_type::BIGINT, _) => INT8,
        (sql_type::REAL, _) => FLOAT4,
        (sql_type::FLOAT | sql_type::DOUBLE, _) => FLOAT8,
        (sql_type::NUMERIC | sql_type::DECIMAL, _) => NUMERIC,
        (sql_type::CHAR, _) => BPCHAR,
        (sql_type::VARCHAR | sql_type::LONGVARCHAR, _) if !infers_strings => VARCHAR,
        (sql_type::BINARY | sql_type::VARBINARY | sql_type::LONGVARBINARY, _) => BYTEA,
        (sql_type::DATE, Argument::Null | Argument::Text(_)) => DATE,
        _ => INFERRED,
    }
}

pub fn parameter(
    of_type: i32,
    argument: Argument,
    infers_strings: bool,
    zone: &Zone,
) -> Result<Parameter> {
    Ok(match (type_id(of_type, &argument, infers_strings), argument) {
        (_, Argument::Bytes(bytes)) => Parameter::Bytes(bytes),
        (type_id, argument) => Parameter::Typed { type_id, text: text(of_type, argument, zone)? },
    })
}

fn text(of_type: i32, argument: Argument, zone: &Zone) -> Result<Option<String>> {
    let mut out = Vec::new();
    Ok(Some(match argument {
        Argument::Null => return Ok(None),
        Argument::Boolean(flag) => flag.to_string(),
        Argument::Integer(number) => number.to_string(),
        Argument::Double(number) => {
            push_float(&mut out, number);
            String::from_utf8_lossy(&out).into_owned()
        }
        Argument::Text(text) | Argument::Typed(_, text) => text,
        Argument::Bytes(bytes) => format!("\\x{}", hex::encode(bytes)),
        // A type without a zone ignores the offset.
        Argument::Instant(instant) => {
            push_offset(&mut out, zone.offset_at(instant));
            format!("{} {}", local_text(instant, of_type, zone)?, String::from_utf8_lossy(&out))
        }
        Argument::Array(_, elements) => {
            let element = |element: Argument| -> Result<String> {
                let is_inner = matches!(element, Argument::Array(..));
                Ok(match text(sql_type::TIMESTAMP, element, zone)? {
                    None => "NULL".to_owned(),
                    Some(inner) if is_inner => inner,
                    Some(own) => format!("\"{}\"", own.replace('\\', "\\\\").replace('"', "\\\"")),
                })
            };
            format!(
                "{{{}}}",
                elements.into_iter().map(element).collect::<Result<Vec<_>>>()?.join(",")
            )
        }
    }))
}

/// From either form of `bytea_output`.
pub fn bytes(mut text: &[u8]) -> Option<Vec<u8>> {
    if let Some(digits) = text.strip_prefix(b"\\x") {
        return hex::decode(digits).ok();
    }
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (byte, length) = match text {
            [] => return Some(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', rest @ ..] => {
                (u8::from_str_radix(str::from_utf8(rest.get(..3)?).ok()?, 8).ok()?, 4)
            }
            [byte, ..] => (*byte, 1),
        };
        bytes.push(byte);
        text = &text[length..];
    }
}

/// An array's text may start with its bounds, as in `[0:1]={a,b}`.
pub fn elements(text: &str) -> Option<Vec<Nested>> {
    list(&mut text[text.find('{')? + 1..].chars().peekable(), 1)
}

/// What follows an opening brace, through the closing one.
fn list(rest: &mut Peekable<Chars<'_>>, depth: usize) -> Option<Vec<Nested>> {
    let mut items = Vec::new();
    loop {
        match rest.next()? {
            '}' => return Some(items),
            ',' => {}
            '{' if depth == MOST_DIMENSIONS => return None,
            '{' => items.push(Nested::List(list(rest, depth + 1)?)),
            '"' => {
                let mut text = String::new();
                while let Some(letter) = Some(rest.next()?).filter(|letter| *letter != '"') {
                    text.push(if letter == '\\' { rest.next()? } else { letter });
                }
                items.push(Nested::Text(text));
            }
            first => {
                let mut text = String::from(first);
                text.extend(std::iter::from_fn(|| rest.next_if(|it| !matches!(it, ',' | '}'))));
                items.push(if text == "NULL" { Nested::Null } else { Nested::Text(text) });
            }
        }
    }
}
