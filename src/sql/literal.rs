//! SQL literals, typed as Spark types them.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use sqlparser::ast::Value;

use crate::error::{Class, Error, Result};
use crate::plan::{DataType, Expr, ExprRef};

pub fn literal(value: &Value) -> Result<ExprRef> {
    if let Some(text) = string(value) {
        return Ok(Expr::literal(text, DataType::String));
    }
    match value {
        Value::Null => Ok(Expr::literal(ScalarValue::Null, DataType::Null)),
        Value::Boolean(flag) => Ok(Expr::literal(*flag, DataType::Boolean)),
        Value::Number(digits, long) => number(digits, *long),
        Value::HexStringLiteral(digits) => {
            let padded = format!("{digits:0>width$}", width = digits.len().next_multiple_of(2));
            let invalid = |_| {
                Class::Parse
                    .error("INVALID_TYPED_LITERAL", format!("X'{digits}' is not hexadecimal."))
            };
            let bytes = hex::decode(padded).map_err(invalid)?;
            Ok(Expr::literal(ScalarValue::Binary(Some(bytes)), DataType::Binary))
        }
        other => Err(Error::unsupported(format!("the SQL literal {other}"))),
    }
}

pub fn string(value: &Value) -> Option<String> {
    match value {
        Value::SingleQuotedString(text) => Some(unescape(text, '\'')),
        Value::DoubleQuotedString(text) => Some(unescape(text, '"')),
        _ => None,
    }
}

/// A point makes a decimal and an exponent a double, unless a suffix names the type.
pub fn number(text: &str, long: bool) -> Result<ExprRef> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let suffix = if long { "L".to_owned() } else { text[digits.len()..].to_uppercase() };
    let parsed = match suffix.as_str() {
        "Y" => digits.parse::<i8>().ok().map(|n| Expr::literal(n, DataType::Byte)),
        "S" => digits.parse::<i16>().ok().map(|n| Expr::literal(n, DataType::Short)),
        "L" => digits.parse::<i64>().ok().map(|n| Expr::literal(n, DataType::Long)),
        "F" => (digits.parse::<f32>().ok().filter(|n| n.is_finite()))
            .map(|n| Expr::literal(n, DataType::Float)),
        "BD" => decimal(digits),
        "" if !digits.contains(['e', 'E']) => (digits.parse::<i32>().ok())
            .map(|n| Expr::literal(n, DataType::Integer))
            .or_else(|| digits.parse::<i64>().ok().map(|n| Expr::literal(n, DataType::Long)))
            .or_else(|| decimal(digits)),
        "" | "D" => (digits.parse::<f64>().ok().filter(|n| n.is_finite()))
            .map(|n| Expr::literal(n, DataType::Double)),
        // A name may start with digits.
        _ => Some(Arc::new(Expr::Column { path: vec![text.to_owned()], origin: None })),
    };
    let message = || format!("The number {text} does not fit its type.");
    parsed.ok_or_else(|| Class::Parse.error("INVALID_NUMERIC_LITERAL_RANGE", message()))
}

fn decimal(digits: &str) -> Option<ExprRef> {
    let (digits, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let scale = i32::try_from(fraction.len()).ok()?.checked_sub(exponent.parse().ok()?)?;
    let zeros = 10i128.checked_pow(scale.min(0).unsigned_abs())?;
    let unscaled = format!("{whole}{fraction}").parse::<i128>().ok()?.checked_mul(zeros)?;
    let scale = scale.max(0).unsigned_abs();
    let precision = (unscaled.unsigned_abs().checked_ilog10().unwrap_or(0) + 1).max(scale);
    let data_type = DataType::decimal(precision.into(), scale.into()).ok()?;
    Some(Expr::literal(
        ScalarValue::Decimal128(Some(unscaled), precision as u8, scale as i8),
        data_type,
    ))
}

/// `\%` and `\_` keep their backslash, for LIKE. Any other unknown escape loses it.
pub fn unescape(text: &str, quote: char) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        if c != '\\' {
            plain.push(c);
            if c == quote && chars.as_str().starts_with(quote) {
                chars.next();
            }
            continue;
        }
        let rest = chars.as_str();
        if let Some((coded, length)) = coded_char(rest) {
            plain.push(coded);
            chars = rest[length..].chars();
            continue;
        }
        match chars.next() {
            Some('0') => plain.push('\0'),
            Some('b') => plain.push('\u{8}'),
            Some('n') => plain.push('\n'),
            Some('r') => plain.push('\r'),
            Some('t') => plain.push('\t'),
            Some('Z') => plain.push('\u{1a}'),
            Some(wildcard @ ('%' | '_')) => plain.extend(['\\', wildcard]),
            other => plain.extend(other),
        }
    }
    plain
}

/// The character that `uXXXX`, a surrogate pair of those, `UXXXXXXXX` or three octal digits stand
/// for, and their length.
fn coded_char(rest: &str) -> Option<(char, usize)> {
    let (digits, radix) = match rest.as_bytes().first()? {
        b'u' => (1..5, 16),
        b'U' => (1..9, 16),
        b'0' | b'1' => (0..3, 8),
        _ => return None,
    };
    let number =
        |text: &str| u32::from_str_radix(text, radix).ok().filter(|_| !text.starts_with('+'));
    let code = number(rest.get(digits.clone())?)?;
    char::from_u32(code).map(|coded| (coded, digits.end)).or_else(|| {
        let low = number(rest.strip_prefix('u')?.get(4..10)?.strip_prefix("\\u")?)?;
        Some((char::decode_utf16([code as u16, low as u16]).next()?.ok()?, 11))
    })
}
