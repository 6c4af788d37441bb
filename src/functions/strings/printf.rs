//! `format_string`, by the rules of `java.util.Formatter`.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, TimestampMicrosecondType,
};

use super::decimal_format::grouped;
use crate::error::{Error, Result};
use crate::functions::kernel::Args;
use crate::functions::kernel::rows::{Place, Read, Rows};
use crate::functions::{Call, Function, MANY, Typed};
use crate::plan::DataType;
use crate::values::sizes::append;
use crate::values::text::{push_decimal, push_float};

pub const FUNCTIONS: &[Function] =
    &[("format_string", 1..=MANY, format_string), ("printf", 1..=MANY, format_string)];

/// No width or precision above this is worth the memory.
const MAX_WIDTH: usize = 1 << 24;

fn format_string(mut call: Call) -> Result<Typed> {
    if call.arg_type(0).is_nested() {
        return Err(call.unexpected(0, "STRING"));
    }
    call.cast(0, &DataType::String)?;
    let format = call.args[0].value().and_then(|value| value.try_as_str().flatten());
    if format.is_some_and(|format| format.contains("%0$")) {
        return Err(call.mismatch("INVALID_PARAMETER_VALUE.ZERO_INDEX", "arguments count from %1$"));
    }
    let nullable = call.args[0].nullable;
    Ok(call.kernel(DataType::String, format_rows)?.with_nullable(nullable))
}

fn format_rows(args: &Args) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    let (formats, places) = (<&str>::reader(&rows.operands), rows.readers::<Place>(0));
    let (mut known, mut pieces) = ("", Vec::new());
    rows.write_numbered(|row, out| {
        let Some(format) = formats(row) else { return Ok(false) };
        if known != format {
            (known, pieces) = (format, parse(format, places.len() - 1)?);
        }
        for piece in &pieces {
            match piece {
                Piece::Text(text) => append(out, text)?,
                Piece::Percent(spec) => append(out, spec.justified("%".into()))?,
                Piece::Value(index, spec) => {
                    let value = places[*index](row)
                        .map(|Place(at)| Value::new(rows.array(*index), &args.types[*index], at));
                    append(out, spec.format(value.transpose()?)?)?;
                }
            }
        }
        Ok(true)
    })
}

/// A value as Spark hands it to Java, where a date or a time is a number.
#[derive(Clone, Copy)]
enum Value<'a> {
    Boolean(bool),
    /// With its width in bits.
    Whole(i64, u32),
    Float(f32),
    Double(f64),
    Decimal(i128, u8),
    Text(&'a str),
}

impl<'a> Value<'a> {
    fn new(array: &'a dyn Array, data_type: &DataType, at: usize) -> Result<Self> {
        Ok(match data_type {
            DataType::Boolean => Self::Boolean(array.as_boolean().value(at)),
            DataType::Byte => Self::Whole(array.as_primitive::<Int8Type>().value(at).into(), 8),
            DataType::Short => Self::Whole(array.as_primitive::<Int16Type>().value(at).into(), 16),
            DataType::Integer => {
                Self::Whole(array.as_primitive::<Int32Type>().value(at).into(), 32)
            }
            DataType::Date => Self::Whole(array.as_primitive::<Date32Type>().value(at).into(), 32),
            DataType::Long => Self::Whole(array.as_primitive::<Int64Type>().value(at), 64),
            DataType::Timestamp | DataType::TimestampNtz => {
                Self::Whole(array.as_primitive::<TimestampMicrosecondType>().value(at), 64)
            }
            DataType::Float => Self::Float(array.as_primitive::<Float32Type>().value(at)),
            DataType::Double => Self::Double(array.as_primitive::<Float64Type>().value(at)),
            DataType::Decimal(_, scale) => {
                Self::Decimal(array.as_primitive::<Decimal128Type>().value(at), *scale)
            }
            DataType::String => Self::Text(array.as_string::<i32>().value(at)),
            other => return Err(Error::unsupported(format!("{} in format_string", other.sql()))),
        })
    }

    fn text(self) -> String {
        let mut out = Vec::new();
        match self {
            Self::Boolean(value) => return value.to_string(),
            Self::Whole(value, _) => return value.to_string(),
            Self::Text(text) => return text.to_owned(),
            Self::Float(value) => push_float(&mut out, value),
            Self::Double(value) => push_float(&mut out, value),
            Self::Decimal(unscaled, scale) => push_decimal(&mut out, unscaled, scale, true),
        }
        String::from_utf8_lossy(&out).into_owned()
    }
}

enum Piece<'a> {
    Text(&'a str),
    Percent(Spec<'a>),
    /// An argument, counted from 1, and how to show it.
    Value(usize, Spec<'a>),
}

/// `%[index$][flags][width][.precision]conversion`
struct Spec<'a> {
    source: &'a str,
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

fn parse(format: &str, arguments: usize) -> Result<Vec<Piece<'_>>> {
    let (mut pieces, mut rest) = (Vec::new(), format);
    let (mut ordinal, mut last) = (0, 0);
    while let Some(at) = rest.find('%') {
        pieces.push(Piece::Text(&rest[..at]));
        let (index, spec) = Spec::parse(&rest[at..]).ok_or_else(|| {
            Error::argument(format!("The format '{format}' is invalid at '{}'.", &rest[at..]))
        })?;
        rest = &rest[at + spec.source.len()..];
        pieces.push(match spec.conversion {
            'n' => Piece::Text("\n"),
            '%' => Piece::Percent(spec),
            'a' | 'A' | 'h' | 'H' | 't' | 'T' => {
                return Err(Error::unsupported(format!("{} in format_string", spec.source)));
            }
            _ => {
                if !spec.has('<') {
                    ordinal += usize::from(index.is_none());
                    last = index.unwrap_or(ordinal);
                }
                if !(1..=arguments).contains(&last) {
                    let message =
                        format!("The format '{format}' has no value for {}.", spec.source);
                    return Err(Error::argument(message));
                }
                Piece::Value(last, spec)
            }
        });
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

fn leading_number(text: &str) -> (Option<usize>, &str) {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    digits
        .parse()
        .ok()
        .filter(|number| *number <= MAX_WIDTH)
        .map_or((None, text), |number| (Some(number), rest))
}

impl<'a> Spec<'a> {
    /// The specifier at the start of the text, and the argument that it names.
    fn parse(text: &'a str) -> Option<(Option<usize>, Self)> {
        let (index, rest) = match leading_number(&text[1..]) {
            (Some(index), rest) if rest.starts_with('$') => (Some(index), &rest[1..]),
            _ => (None, &text[1..]),
        };
        let (flags, rest) = rest.split_at(rest.find(|c| !"-#+ 0,(<".contains(c))?);
        let (width, rest) = leading_number(rest);
        let (precision, rest) = match rest.strip_prefix('.').map(leading_number) {
            Some((precision, rest)) => (Some(precision?), rest),
            None => (None, rest),
        };
        let conversion = rest.chars().next()?;
        let source = &text[..text.len() - rest.len() + conversion.len_utf8()];
        let spec = Self { source, flags, width: width.unwrap_or(0), precision, conversion };
        spec.is_valid().then_some((index, spec))
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn is_valid(&self) -> bool {
        let (allowed, takes_precision) = match self.conversion {
            's' | 'S' | 'b' | 'B' | 'h' | 'H' => ("-<", true),
            'c' | 'C' | 't' | 'T' | '%' => ("-<", false),
            'd' => ("-+ 0,(<", false),
            'o' | 'x' | 'X' => ("-#0<", false),
            'e' | 'E' | 'a' | 'A' => ("-#+ 0(<", true),
            'f' => ("-#+ 0,(<", true),
            'g' | 'G' => ("-+ 0,(<", true),
            'n' if self.width == 0 => ("", false),
            _ => return false,
        };
        let conflicts = (self.has('+') && self.has(' ')) || (self.has('-') && self.has('0'));
        self.flags
            .chars()
            .all(|flag| allowed.contains(flag) && self.flags.matches(flag).count() == 1)
            && (takes_precision || self.precision.is_none())
            && (self.width > 0 || !self.flags.contains(['-', '0']))
            && !conflicts
    }

    fn format(&self, value: Option<Value>) -> Result<String> {
        let cut = |text: &str| text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        let text = match (self.conversion.to_ascii_lowercase(), value) {
            ('b', None | Some(Value::Boolean(false))) => cut("false"),
            ('b', _) => cut("true"),
            (_, None) => cut("null"),
            ('s', Some(value)) => cut(&value.text()),
            ('c', Some(Value::Whole(code, ..=32)))
                if let Some(c) = u32::try_from(code).ok().and_then(char::from_u32) =>
            {
                c.to_string()
            }
            ('d', Some(Value::Whole(value, _))) => {
                self.signed(value < 0, &self.grouped(&value.unsigned_abs().to_string()), true)
            }
            (radix @ ('o' | 'x'), Some(Value::Whole(value, bits))) => {
                let value = value as u64 & (u64::MAX >> (64 - bits));
                let (prefix, digits) = if radix == 'o' {
                    ("0", format!("{value:o}"))
                } else {
                    ("0x", format!("{value:x}"))
                };
                self.enclosed(if self.has('#') { prefix } else { "" }, &digits, "", true)
            }
            ('e' | 'f' | 'g', Some(Value::Float(value))) => self.floating(value.into()),
            ('e' | 'f' | 'g', Some(Value::Double(value))) => self.floating(value),
            (_, Some(value)) => {
                return Err(Error::argument(format!(
                    "{} cannot format the value {}. %d and %x take integers, %f and %e take \
                     floats and doubles, and %s takes anything.",
                    self.source,
                    value.text()
                )));
            }
        };
        Ok(self.justified(if self.conversion.is_ascii_uppercase() {
            text.to_uppercase()
        } else {
            text
        }))
    }

    fn justified(&self, text: String) -> String {
        match self.width.saturating_sub(text.encode_utf16().count()) {
            0 => text,
            missing if self.has('-') => text + &" ".repeat(missing),
            missing => " ".repeat(missing) + &text,
        }
    }

    fn grouped(&self, digits: &str) -> String {
        grouped(digits, if self.has(',') { 3 } else { 0 })
    }

    fn signed(&self, negative: bool, magnitude: &str, zeros: bool) -> String {
        let (before, after) = match negative {
            true if self.has('(') => ("(", ")"),
            true => ("-", ""),
            false if self.has('+') => ("+", ""),
            false if self.has(' ') => (" ", ""),
            false => ("", ""),
        };
        self.enclosed(before, magnitude, after, zeros)
    }

    fn enclosed(&self, before: &str, digits: &str, after: &str, zeros: bool) -> String {
        let width = if zeros && self.has('0') { self.width } else { 0 };
        let missing = width.saturating_sub(before.len() + digits.len() + after.len());
        [before, &"0".repeat(missing), digits, after].concat()
    }

    fn floating(&self, value: f64) -> String {
        if value.is_nan() {
            return "NaN".into();
        }
        if value.is_infinite() {
            return self.signed(value < 0.0, "Infinity", false);
        }
        let (digits, precision) = (Digits::new(value.abs()), self.precision.unwrap_or(6) as i32);
        let magnitude = match self.conversion.to_ascii_lowercase() {
            'f' => self.plain(digits, precision),
            'e' => self.scientific(digits, precision),
            _ => {
                let significant = precision.max(1);
                let digits = digits.rounded(significant);
                match digits.point {
                    point if (-3..=significant).contains(&point) => {
                        self.plain(digits, significant - point)
                    }
                    _ => self.scientific(digits, significant - 1),
                }
            }
        };
        self.signed(value.is_sign_negative(), &magnitude, true)
    }

    fn point(&self, decimals: i32) -> &str {
        if decimals > 0 || self.has('#') { "." } else { "" }
    }

    fn plain(&self, digits: Digits, decimals: i32) -> String {
        let keep = digits.point + decimals;
        let digits = digits.rounded(keep);
        let whole = self.grouped(&digits.text((digits.point - 1).min(0)..digits.point));
        whole + self.point(decimals) + &digits.text(digits.point..digits.point + decimals)
    }

    fn scientific(&self, digits: Digits, decimals: i32) -> String {
        let digits = digits.rounded(decimals + 1);
        let (first, rest) = (digits.text(0..1), digits.text(1..decimals + 1));
        format!("{first}{}{rest}e{:+03}", self.point(decimals), digits.point - 1)
    }
}

/// The shortest digits of a double. Java rounds these half up, and not the exact value.
struct Digits {
    digits: Vec<u8>,
    /// How many of them come before the decimal point.
    point: i32,
}

impl Digits {
    fn new(value: f64) -> Self {
        let text = format!("{value:e}");
        let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let digits = mantissa.bytes().filter(u8::is_ascii_digit).collect();
        Self { digits, point: exponent.parse().unwrap_or(0) + 1 }
    }

    fn at(&self, index: i32) -> u8 {
        usize::try_from(index)
            .ok()
            .and_then(|index| self.digits.get(index).copied())
            .unwrap_or(b'0')
    }

    fn text(&self, indexes: std::ops::Range<i32>) -> String {
        indexes.map(|index| char::from(self.at(index))).collect()
    }

    fn rounded(mut self, keep: i32) -> Self {
        let up = self.at(keep) >= b'5';
        self.digits.truncate(keep.max(0) as usize);
        if up {
            while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
            match self.digits.last_mut() {
                Some(digit) => *digit += 1,
                None => (self.digits, self.point) = (vec![b'1'], self.point + 1),
            }
        }
        self
    }
}
