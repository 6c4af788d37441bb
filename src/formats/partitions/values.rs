//! The text in folders' names as typed values.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringArray, new_null_array};

use crate::error::Result;
use crate::plan::{DataType, MAX_PRECISION};
use crate::values::cast::{Converter, Mode};
use crate::values::decimal::Exact;
use crate::values::text::{Style, text_array, value_text};
use crate::values::time::{MICROS_PER_DAY, Zone, parse_date, parse_timestamp};

/// Text that is no value of the type gives null.
pub fn convert(texts: &[Option<&str>], to: &DataType, zone: &Zone) -> Result<ArrayRef> {
    if *to == DataType::Null {
        return Ok(new_null_array(&to.to_arrow(), texts.len()));
    }
    let texts: ArrayRef = Arc::new(StringArray::from(texts.to_vec()));
    Converter { mode: Mode::Try, zone }.convert(&texts, &DataType::String, to)
}

/// Spark's type for these values, unless it would change one or make two the same.
pub fn infer<'a>(texts: impl Iterator<Item = &'a str>, zone: &Zone) -> Result<DataType> {
    let texts: HashSet<_> = texts.collect();
    let data_type = texts.iter().map(|text| type_of(text, zone)).fold(DataType::Null, wider);
    if matches!(data_type, DataType::Null | DataType::String) {
        return Ok(data_type);
    }
    let values = convert(&texts.iter().copied().map(Some).collect::<Vec<_>>(), &data_type, zone)?;
    let printed = text_array(&values, &data_type, Style::Cast, zone)?;
    let distinct: HashSet<_> = printed.as_string::<i32>().iter().flatten().collect();
    Ok(if distinct.len() == texts.len() { data_type } else { DataType::String })
}

fn type_of(text: &str, zone: &Zone) -> DataType {
    let shape: String = text.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    // A time that the zone's clocks skip would become another.
    let is_on_clock = || {
        let instant = parse_timestamp(text, Some(zone));
        instant.is_some()
            && instant.map(|instant| zone.to_local(instant)) == parse_timestamp(text, None)
    };
    match shape.as_str() {
        "0000-00-00" if parse_date(text).is_some() => DataType::Date,
        "0000-00-00 00:00:00" | "0000-00-00 00:00:00.0" if is_on_clock() => DataType::Timestamp,
        // A month, a day or an hour. Longer text with a zero in front is a code.
        "00" => DataType::Integer,
        "NaN" | "Infinity" | "-Infinity" => DataType::Double,
        _ => number_type(text).unwrap_or(DataType::String),
    }
}

fn number_type(text: &str) -> Option<DataType> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let is_code = matches!(unsigned.as_bytes(), [b'+', ..] | [b'0', b'0'..=b'9', ..] | [.., b'.'])
        || text == "-0"
        // A hash such as 12e45.
        || (unsigned.contains(['e', 'E']) && !unsigned.contains(['.', '+', '-']));
    let number = Exact::parse(text).filter(|_| !is_code)?;
    if text.parse::<i32>().is_ok() {
        Some(DataType::Integer)
    } else if text.parse::<i64>().is_ok() {
        Some(DataType::Long)
    } else if number.scale <= 0 {
        let digits = number.precision().checked_add(number.scale.unsigned_abs())?;
        (digits <= MAX_PRECISION.into()).then_some(DataType::Decimal(digits as u8, 0))
    } else {
        let double = Exact::from_double(text.parse().ok()?)?;
        is_same_number(number, double).then_some(DataType::Double)
    }
}

fn is_same_number(a: Exact, b: Exact) -> bool {
    let scale = a.scale.max(b.scale);
    a.at_scale(scale).is_some_and(|a| Some(a) == b.at_scale(scale))
}

fn wider(a: DataType, b: DataType) -> DataType {
    use DataType::{Date, Decimal, Double, Integer, Long, Null, String, Timestamp};
    match (a, b) {
        (a, b) if a == b => a,
        (Null, other) => other,
        (Integer, Long) | (Long, Integer) => Long,
        (Integer, Double) | (Double, Integer) => Double,
        (Integer, Decimal(digits, _)) | (Decimal(digits, _), Integer) => Decimal(digits.max(10), 0),
        (Long, Decimal(digits, _)) | (Decimal(digits, _), Long) => Decimal(digits.max(20), 0),
        (Decimal(a, _), Decimal(b, _)) => Decimal(a.max(b), 0),
        (Date, Timestamp) | (Timestamp, Date) => Timestamp,
        _ => String,
    }
}

/// Whether the cast of `text` to this row of `values` rounded it or cut it short.
pub fn is_changed(text: &str, values: &ArrayRef, row: usize, data_type: &DataType) -> bool {
    let is_rounded = |number: Exact| {
        let printed = value_text(values, row, data_type, Style::Cast, &Zone::utc());
        !Exact::parse(&printed).is_some_and(|value| is_same_number(number, value))
    };
    let number = || Exact::parse(text.trim());
    match data_type {
        DataType::Decimal(..) => number().is_some_and(is_rounded),
        // Whoever asks for a float accepts that a fraction is rounded.
        DataType::Float | DataType::Double => {
            number().filter(|number| number.scale == 0).is_some_and(is_rounded)
        }
        DataType::Date => parse_timestamp(text, None).is_none_or(|time| time % MICROS_PER_DAY != 0),
        DataType::Timestamp | DataType::TimestampNtz => {
            let fraction = text.split_once('.').map_or("", |(_, fraction)| fraction);
            fraction.bytes().take_while(u8::is_ascii_digit).skip(6).any(|digit| digit != b'0')
        }
        _ => false,
    }
}
