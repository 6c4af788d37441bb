//! Values as text, the way that Spark prints them in casts, `show` and files.

mod encodings;
mod intervals;
mod json;
mod numbers;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray};
use arrow::datatypes::{
    Date32Type, Decimal128Type, DurationMicrosecondType, Float32Type, Float64Type, Int8Type,
    Int16Type, Int32Type, Int64Type, IntervalMonthDayNanoType, IntervalYearMonthType,
    Time64MicrosecondType, TimestampMicrosecondType,
};

pub use encodings::{encoding_named, plain_charset_name};
pub use json::{JsonForm, push_json_string};
pub use numbers::{push_decimal, push_float, push_integer};

use super::arrays::{checked_texts, gather, presence, span};
use super::time::{Civil, Pattern, Zone, push_date, push_fraction, push_offset, push_time};
use super::variant::{push_json, variants_of};
use crate::error::Result;
use crate::plan::DataType;

/// Appends the text of one row, which must not be null.
pub type Printer<'a> = Box<dyn Fn(&mut Vec<u8>, usize) + 'a>;

#[derive(Clone, Copy)]
pub enum Style<'a> {
    Cast,
    /// Spark 2's cast, which puts every nested value in square brackets and leaves its nulls out.
    BracketedCast,
    Show,
    /// Nested values become JSON.
    File(&'a TimePatterns),
}

/// The patterns that a writer was given. The default is ISO 8601.
#[derive(Debug, Default)]
pub struct TimePatterns {
    pub date: Option<Pattern>,
    pub time: Option<Pattern>,
    pub timestamp: Option<Pattern>,
    pub timestamp_ntz: Option<Pattern>,
}

pub fn value_text(
    array: &ArrayRef,
    row: usize,
    data_type: &DataType,
    style: Style,
    zone: &Zone,
) -> String {
    let mut out = Vec::new();
    or_null(array, printer(array, data_type, style, zone), "NULL")(&mut out, row);
    String::from_utf8_lossy(&out).into_owned()
}

pub fn text_array(
    array: &ArrayRef,
    data_type: &DataType,
    style: Style,
    zone: &Zone,
) -> Result<ArrayRef> {
    let print = printer(array, data_type, style, zone);
    build_texts(array.len(), |out, row| Ok(array.is_valid(row).then(|| print(out, row))))
}

/// A column of what `push` appends for each row, which is null where it returns `None`.
pub fn build_texts(
    rows: usize,
    mut push: impl FnMut(&mut Vec<u8>, usize) -> Result<Option<()>>,
) -> Result<ArrayRef> {
    let (bytes, offsets, nulls) = gather(rows, |row, out| Ok(push(out, row)?.is_some()))?;
    checked_texts(offsets, bytes, nulls)
}

fn primitives<'a, T: ArrowPrimitiveType>(
    array: &'a ArrayRef,
    push: impl Fn(&mut Vec<u8>, T::Native) + 'a,
) -> Printer<'a> {
    let values = array.as_primitive::<T>().values();
    Box::new(move |out, row| push(out, values[row]))
}

fn or_null<'a>(array: &ArrayRef, print: Printer<'a>, null: &'static str) -> Printer<'a> {
    match array.logical_nulls() {
        None => print,
        Some(nulls) => Box::new(move |out, row| match nulls.is_null(row) {
            true => out.extend_from_slice(null.as_bytes()),
            false => print(out, row),
        }),
    }
}

/// A null prints as nothing, and takes the space before it away.
fn blank_if_null<'a>(array: &ArrayRef, print: Printer<'a>) -> Printer<'a> {
    let present = presence(array);
    Box::new(move |out, row| match present(row) {
        true => print(out, row),
        false => _ = out.pop_if(|last| *last == b' '),
    })
}

/// Prints items between brackets, with a separator between them.
#[inline(always)]
pub fn push_sequence<T>(
    out: &mut Vec<u8>,
    [open, separator, close]: [&str; 3],
    items: impl Iterator<Item = T>,
    push: impl Fn(&mut Vec<u8>, T),
) {
    out.extend_from_slice(open.as_bytes());
    for (index, item) in items.enumerate() {
        if index > 0 {
            out.extend_from_slice(separator.as_bytes());
        }
        push(out, item);
    }
    out.extend_from_slice(close.as_bytes());
}

pub fn printer<'a>(
    array: &'a ArrayRef,
    data_type: &'a DataType,
    style: Style<'a>,
    zone: &'a Zone,
) -> Printer<'a> {
    let member = |array: &'a ArrayRef, data_type: &'a DataType| {
        let print = printer(array, data_type, style, zone);
        match style {
            Style::BracketedCast => blank_if_null(array, print),
            Style::Show => or_null(array, print, "NULL"),
            _ => or_null(array, print, "null"),
        }
    };
    let braces =
        if matches!(style, Style::BracketedCast) { ["[", ", ", "]"] } else { ["{", ", ", "}"] };
    match (data_type, style) {
        (DataType::Null, _) => Box::new(|_, _| {}),
        (DataType::Boolean, _) => {
            let values = array.as_boolean();
            Box::new(|out, row| {
                out.extend_from_slice(if values.value(row) { b"true" } else { b"false" })
            })
        }
        (DataType::Byte, _) => primitives::<Int8Type>(array, push_integer),
        (DataType::Short, _) => primitives::<Int16Type>(array, push_integer),
        (DataType::Integer, _) => primitives::<Int32Type>(array, push_integer),
        (DataType::Long, _) => primitives::<Int64Type>(array, push_integer),
        (DataType::Float, _) => primitives::<Float32Type>(array, push_float),
        (DataType::Double, _) => primitives::<Float64Type>(array, push_float),
        (DataType::Decimal(_, scale), _) => {
            let scientific = matches!(style, Style::File(_));
            primitives::<Decimal128Type>(array, move |out, value| {
                push_decimal(out, value, *scale, scientific)
            })
        }
        (DataType::String, _) => {
            let values = array.as_string::<i32>();
            Box::new(|out, row| out.extend_from_slice(values.value(row).as_bytes()))
        }
        (DataType::Binary, _) => {
            let values = array.as_binary::<i32>();
            Box::new(move |out, row| match style {
                Style::Cast | Style::BracketedCast => {
                    out.extend_from_slice(String::from_utf8_lossy(values.value(row)).as_bytes())
                }
                _ => push_sequence(out, ["[", " ", "]"], values.value(row).iter(), |out, byte| {
                    out.extend(
                        [byte >> 4, byte & 15].map(|digit| b"0123456789ABCDEF"[usize::from(digit)]),
                    );
                }),
            })
        }
        (DataType::Date, Style::File(TimePatterns { date: Some(pattern), .. })) => {
            let utc = Zone::utc();
            primitives::<Date32Type>(array, move |out, days| pattern.push_day(out, days, &utc))
        }
        (DataType::Date, _) => primitives::<Date32Type>(array, |out, days| {
            push_date(out, &Civil::from_days(days.into()))
        }),
        (DataType::Time(_), Style::File(TimePatterns { time: Some(pattern), .. })) => {
            let utc = Zone::utc();
            primitives::<Time64MicrosecondType>(array, move |out, time| {
                pattern.push(out, time, &utc)
            })
        }
        (DataType::Time(_), _) => primitives::<Time64MicrosecondType>(array, |out, micros| {
            let civil = Civil::from_micros(micros);
            push_time(out, &civil);
            push_fraction(out, civil.micro);
        }),
        (DataType::Timestamp, _) => timestamps(array, style, Some(zone)),
        (DataType::TimestampNtz, _) => timestamps(array, style, None),
        (DataType::DayTime(start, end), _) => {
            primitives::<DurationMicrosecondType>(array, |out, micros| {
                intervals::push_interval(out, micros, *start, *end)
            })
        }
        (DataType::YearMonth(start, end), _) => {
            primitives::<IntervalYearMonthType>(array, |out, months| {
                intervals::push_interval(out, months.into(), *start, *end)
            })
        }
        (DataType::CalendarInterval, _) => {
            primitives::<IntervalMonthDayNanoType>(array, intervals::push_calendar_interval)
        }
        (DataType::Variant, _) => {
            let values = Vec::from_iter(variants_of(array));
            Box::new(move |out, row| values[row].iter().for_each(|it| push_json(out, it, zone)))
        }
        (_, Style::File(patterns)) => {
            JsonForm { patterns, zone, omits_nulls: false, has_spark_keys: false }
                .printer(array, data_type)
        }
        (DataType::Array { element, .. }, _) => {
            let lists = array.as_list::<i32>();
            let element = member(lists.values(), element);
            Box::new(move |out, row| {
                push_sequence(out, ["[", ", ", "]"], span(lists.offsets(), row), &element)
            })
        }
        (DataType::Map { key, value, .. }, _) => {
            let maps = array.as_map();
            let (key, value) = (member(maps.keys(), key), member(maps.values(), value));
            Box::new(move |out, row| {
                push_sequence(out, braces, span(maps.offsets(), row), |out, entry| {
                    key(out, entry);
                    out.extend_from_slice(b" -> ");
                    value(out, entry);
                });
            })
        }
        (DataType::Struct(fields), _) => {
            let columns = array.as_struct().columns().iter().zip(fields.iter());
            let members: Vec<_> =
                columns.map(|(column, field)| member(column, &field.data_type)).collect();
            Box::new(move |out, row| {
                push_sequence(out, braces, members.iter(), |out, print| print(out, row))
            })
        }
    }
}

/// With no zone, the values are local times.
fn timestamps<'a>(array: &'a ArrayRef, style: Style<'a>, zone: Option<&'a Zone>) -> Printer<'a> {
    let offset = move |micros| zone.map(|zone| zone.offset_at(micros));
    let Style::File(patterns) = style else {
        return primitives::<TimestampMicrosecondType>(array, move |out, micros| {
            let civil = Civil::at(micros, offset(micros).unwrap_or(0));
            push_date(out, &civil);
            out.push(b' ');
            push_time(out, &civil);
            push_fraction(out, civil.micro);
        });
    };
    if let Some(pattern) =
        if zone.is_some() { &patterns.timestamp } else { &patterns.timestamp_ntz }
    {
        let zone = zone.cloned().unwrap_or_else(Zone::utc);
        return primitives::<TimestampMicrosecondType>(array, move |out, micros| {
            pattern.push(out, micros, &zone)
        });
    }
    primitives::<TimestampMicrosecondType>(array, move |out, micros| {
        let offset = offset(micros);
        let civil = Civil::at(micros, offset.unwrap_or(0));
        let three_digits =
            |value: u32| [value / 100, value / 10 % 10, value % 10].map(|digit| b'0' + digit as u8);
        push_date(out, &civil);
        out.push(b'T');
        push_time(out, &civil);
        out.push(b'.');
        out.extend_from_slice(&three_digits(civil.micro / 1000));
        // Spark stops at milliseconds, and so loses these.
        if !civil.micro.is_multiple_of(1000) {
            out.extend_from_slice(&three_digits(civil.micro % 1000));
        }
        if let Some(offset) = offset {
            push_offset(out, offset);
        }
    })
}
