//! One value on its way to a numeric type, by Java's rules.

use std::str::FromStr;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Decimal128Type, Float64Type, Int64Type};

use crate::error::Result;
use crate::plan::{DataType, MAX_PRECISION};
use crate::values::decimal::Exact;
use crate::values::time::MICROS_PER_SECOND;

#[derive(Clone, Copy)]
pub enum Failure {
    Malformed,
    Overflow,
    /// Too large for any decimal type.
    BeyondDecimals,
}

#[derive(Clone, Copy)]
pub enum Number<'a> {
    Integer(i64),
    Float(f64),
    /// Unscaled value and scale.
    Decimal(i128, u8),
    /// A timestamp, which counts as seconds.
    Micros(i64),
    Text(&'a str),
}

pub fn read_numbers<'a>(
    array: &'a ArrayRef,
    data_type: &DataType,
) -> Result<Box<dyn Fn(usize) -> Number<'a> + 'a>> {
    let widened = |to: DataType| arrow::compute::cast(array, &to.to_arrow());
    Ok(match *data_type {
        DataType::String => {
            let texts = array.as_string::<i32>();
            Box::new(move |row| Number::Text(trim(texts.value(row))))
        }
        DataType::Decimal(_, scale) => {
            let values = array.as_primitive::<Decimal128Type>();
            Box::new(move |row| Number::Decimal(values.value(row), scale))
        }
        DataType::Float | DataType::Double => {
            let values = widened(DataType::Double)?.as_primitive::<Float64Type>().clone();
            Box::new(move |row| Number::Float(values.value(row)))
        }
        _ => {
            let values = widened(DataType::Long)?.as_primitive::<Int64Type>().clone();
            let number =
                if *data_type == DataType::Timestamp { Number::Micros } else { Number::Integer };
            Box::new(move |row| number(values.value(row)))
        }
    })
}

fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c == ' ' || c.is_ascii_control())
}

pub fn parse_boolean(text: &str) -> Option<bool> {
    let is_any = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(trim(text)));
    match is_any(["t", "true", "y", "yes", "1"]) {
        true => Some(true),
        false => is_any(["f", "false", "n", "no", "0"]).then_some(false),
    }
}

/// Java also takes the `d` or `f` that ends a literal.
pub fn parse_float<F: FromStr>(text: &str) -> Option<F> {
    let literal = text
        .strip_suffix(['d', 'D', 'f', 'F'])
        .filter(|rest| rest.ends_with(|c: char| c.is_ascii_digit() || c == '.'));
    literal.unwrap_or(text).parse().ok()
}

/// `0x1.8p3`: hexadecimal digits, and a power of two.
fn parse_hex_float(text: &str) -> Option<f64> {
    let text = text.to_ascii_lowercase();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let (digits, power) = unsigned.strip_prefix("0x")?.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = [whole, fraction].concat();
    let mantissa = u128::from_str_radix(&digits, 16).ok().filter(|_| !digits.starts_with('+'))?;
    let power = power.strip_suffix(['d', 'f']).unwrap_or(power).parse::<i32>().ok()?;
    let power = (i64::from(power) - 4 * fraction.len() as i64).clamp(-2000, 2000) as i32;
    // In two steps, since the whole power may lie outside a double's range.
    let magnitude = mantissa as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2);
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// Leniently, a fraction is dropped.
pub fn parse_integer(text: &str, lenient: bool) -> Option<i64> {
    match text.split_once('.') {
        Some((whole, fraction))
            if lenient && fraction.bytes().all(|byte| byte.is_ascii_digit()) =>
        {
            if matches!(whole, "" | "+" | "-") { Some(0) } else { whole.parse().ok() }
        }
        _ => text.parse().ok(),
    }
}

impl Number<'_> {
    pub fn to_double(self) -> Result<f64, Failure> {
        match self {
            Self::Integer(value) => Ok(value as f64),
            Self::Float(value) => Ok(value),
            Self::Decimal(unscaled, scale) => Ok(Exact::new(unscaled, scale).to_double()),
            Self::Micros(micros) => Ok(micros as f64 / MICROS_PER_SECOND as f64),
            Self::Text(text) => {
                parse_float(text).or_else(|| parse_hex_float(text)).ok_or(Failure::Malformed)
            }
        }
    }

    pub fn to_float(self) -> Result<f32, Failure> {
        match self {
            Self::Integer(value) => Ok(value as f32),
            Self::Text(text) if let Some(value) = parse_float(text) => Ok(value),
            other => Ok(other.to_double()? as f32),
        }
    }

    pub fn to_decimal(self, precision: u8, scale: u8) -> Result<i128, Failure> {
        let exact = match self {
            Self::Integer(value) => Some(Exact::new(value, 0)),
            Self::Decimal(unscaled, scale) => Some(Exact::new(unscaled, scale)),
            Self::Micros(micros) => Some(Exact::new(micros, 6)),
            Self::Float(value) => Exact::from_double(value),
            Self::Text(text) => Exact::parse(text),
        };
        let exact = exact.ok_or(Failure::Malformed)?;
        exact.rounded(precision, scale).ok_or_else(|| {
            match (self, exact.rounded(MAX_PRECISION, 0)) {
                (Self::Text(_), None) => Failure::BeyondDecimals,
                _ => Failure::Overflow,
            }
        })
    }

    pub fn to_micros(self, lenient: bool) -> Result<i64, Failure> {
        match self {
            Self::Integer(seconds) => Ok(seconds.saturating_mul(MICROS_PER_SECOND)),
            Self::Decimal(unscaled, scale @ 6..) => {
                Ok((unscaled / 10i128.pow(u32::from(scale) - 6)) as i64)
            }
            Self::Decimal(unscaled, scale) => {
                Ok(unscaled.wrapping_mul(10i128.pow(6 - u32::from(scale))) as i64)
            }
            other => match other.to_double()? {
                seconds
                    if seconds.is_finite() && !lenient && seconds.abs() * 1e6 > i64::MAX as f64 =>
                {
                    Err(Failure::Overflow)
                }
                seconds if seconds.is_finite() => Ok((seconds * MICROS_PER_SECOND as f64) as i64),
                _ => Err(Failure::Malformed),
            },
        }
    }

    /// The value for an integer of `bits` bits. Leniently, integers wrap and floats saturate.
    pub fn to_integer(self, bits: u32, lenient: bool) -> Result<i64, Failure> {
        let wrap = |value: i128| ((value as i64) << (64 - bits)) >> (64 - bits);
        let fitting =
            |value: i128| Some(wrap(value)).filter(|wrapped| i128::from(*wrapped) == value);
        let whole = match self {
            Self::Text(text) => {
                return parse_integer(text, lenient)
                    .and_then(|value| fitting(value.into()))
                    .ok_or(Failure::Malformed);
            }
            Self::Micros(micros) => {
                return fitting(micros.div_euclid(MICROS_PER_SECOND).into())
                    .ok_or(Failure::Overflow);
            }
            Self::Integer(value) => value.into(),
            Self::Decimal(unscaled, scale) => unscaled / 10i128.pow(scale.into()),
            Self::Float(value) if lenient && bits < 64 => (value as i32).into(),
            Self::Float(value) if lenient || value == i64::MAX as f64 => (value as i64).into(),
            Self::Float(value) if value.is_nan() => return Err(Failure::Overflow),
            Self::Float(value) => value as i128,
        };
        if lenient { Ok(wrap(whole)) } else { fitting(whole).ok_or(Failure::Overflow) }
    }
}
