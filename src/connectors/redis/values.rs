//! Values as the text in a hash. It is spark-redis's text wherever that can be read back.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::TimestampMicrosecondType;

use crate::codecs::json::{JsonRows, JsonSyntax, Tape};
use crate::codecs::records::{Malformed, Mode, ValueReader};
use crate::error::{Error, Result};
use crate::plan::{DataType, Field};
use crate::settings::Options;
use crate::values::decimal::Exact;
use crate::values::text::{Printer, Style, TimePatterns, printer};
use crate::values::time::{
    Civil, Zone, push_date, push_fraction, push_offset, push_padded, push_time,
};

/// Redis has no empty hash, so a row with no value to store gets this field.
pub const EMPTY_ROW: &str = "_spark:empty";

/// Refuses fields that would not come back from a hash.
pub fn check(fields: &[Field]) -> Result<()> {
    let mut names = HashSet::from([EMPTY_ROW]);
    let has_no_text = |inner: &DataType| match inner {
        DataType::Map { key, .. } => **key != DataType::String,
        other => *other == DataType::CalendarInterval,
    };
    for Field { name, data_type, .. } in fields {
        if !names.insert(name) {
            return Err(Error::argument(format!(
                "A Redis hash cannot hold a second field `{name}`. Rename the column."
            )));
        }
        if data_type.contains(&has_no_text) {
            return Err(Error::unsupported(format!(
                "the column `{name}` of type {} in Redis",
                data_type.sql()
            )));
        }
    }
    Ok(())
}

/// MongoDB's connector 3 reads an ObjectId as `struct<oid:string>`. Here it is just its hex.
fn is_object_id(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Struct(fields) if matches!(&fields[..], [Field { name, data_type: DataType::String, .. }] if name == "oid"))
}

pub struct Texts<'a> {
    nulls: Option<NullBuffer>,
    print: Printer<'a>,
}

impl<'a> Texts<'a> {
    pub fn new(array: &'a ArrayRef, data_type: &'a DataType, zone: &'a Zone) -> Self {
        static ISO: LazyLock<TimePatterns> = LazyLock::new(TimePatterns::default);
        let micros = move |row| array.as_primitive::<TimestampMicrosecondType>().value(row);
        let print: Printer = match data_type {
            DataType::Binary => {
                Box::new(|out, row| out.extend_from_slice(array.as_binary::<i32>().value(row)))
            }
            DataType::Timestamp => Box::new(move |out, row| push_instant(out, micros(row), zone)),
            DataType::TimestampNtz => Box::new(move |out, row| push_local(out, micros(row))),
            _ if is_object_id(data_type) => {
                let texts = Self::new(array.as_struct().column(0), &DataType::String, zone);
                return Self {
                    nulls: NullBuffer::union(array.nulls(), texts.nulls.as_ref()),
                    ..texts
                };
            }
            _ => printer(array, data_type, Style::File(&ISO), zone),
        };
        Self { nulls: array.logical_nulls(), print }
    }

    /// Appends a row's text, or returns false for a null.
    pub fn push(&self, out: &mut Vec<u8>, row: usize) -> bool {
        let is_valid = self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        if is_valid {
            (self.print)(out, row);
        }
        is_valid
    }
}

/// As `java.sql.Timestamp` prints, but with an offset in an hour that the clocks repeat.
fn push_instant(out: &mut Vec<u8>, micros: i64, zone: &Zone) {
    let local = zone.to_local(micros);
    let civil = Civil::from_micros(local);
    push_date(out, &civil);
    out.push(b' ');
    push_time(out, &civil);
    match civil.micro {
        0 => out.extend_from_slice(b".0"),
        micro => push_fraction(out, micro),
    }
    if zone.to_instant(local) != micros {
        push_offset(out, zone.offset_at(micros));
    }
}

/// As `java.time.LocalDateTime` prints.
fn push_local(out: &mut Vec<u8>, micros: i64) {
    let civil = Civil::from_micros(micros);
    push_date(out, &civil);
    out.push(b'T');
    push_time(out, &civil);
    match civil.micro {
        0 if civil.second == 0 => out.truncate(out.len() - ":00".len()),
        0 => {}
        micro => {
            let (fraction, digits) =
                if micro.is_multiple_of(1000) { (micro / 1000, 3) } else { (micro, 6) };
            out.push(b'.');
            push_padded(out, fraction.into(), digits);
        }
    }
}

/// A column that is filled from text.
pub struct Column {
    json: JsonRows,
    scalars: Arc<ValueReader>,
    syntax: JsonSyntax,
    tape: Tape,
}

impl Column {
    pub fn new(data_type: &DataType, zone: &Zone) -> Result<Self> {
        let scalars = Arc::new(ValueReader::new(&Options::default(), zone)?);
        let strict = Malformed::new(&Options::default(), Mode::FailFast);
        let syntax = JsonSyntax::new(&Options::default())?;
        let json = JsonRows::new(data_type, scalars.clone(), &syntax, strict, false);
        Ok(Self { json, scalars, syntax, tape: Tape::default() })
    }

    /// `None` if the text is no value of the column's type, or would have to be rounded.
    pub fn push(&mut self, text: Option<&[u8]>) -> Option<()> {
        let rows = &mut self.json.rows;
        let Some(bytes) = text else {
            rows.push_null();
            return Some(());
        };
        let text = || std::str::from_utf8(bytes).ok();
        match rows.data_type {
            DataType::Binary => rows.push_bytes(bytes),
            DataType::Decimal(precision, scale) => {
                rows.push(Exact::parse(text()?)?.unrounded(precision, scale)?)
            }
            _ if is_object_id(&rows.data_type) => {
                rows.children[0].push_bytes(text()?.as_bytes());
                rows.close();
            }
            _ if rows.data_type.is_nested() => {
                let text = text()?.trim();
                let value = self
                    .tape
                    .parse(&self.syntax, text, 0)
                    .ok()
                    .filter(|value| value.end() == text.len())?;
                self.json.push(std::iter::once(value), text).ok()?;
            }
            _ => self.scalars.push(rows, text()?)?,
        }
        Some(())
    }

    pub fn finish(&mut self) -> Result<ArrayRef> {
        self.json.rows.finish()
    }
}
