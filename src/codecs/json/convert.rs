//! Parsed JSON to rows.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use recursive::recursive;

use super::print::push_compact;
use super::variant::variant_of;
use super::{JsonSyntax, Kind, Value};
use crate::codecs::records::{Builder, Fault, Malformed, Mode, ValueReader, excerpt, fix_for};
use crate::plan::DataType;
use crate::values::decimal::Exact;
use crate::values::time::MICROS_PER_SECOND;

/// Past this, the rows of one malformed array each keep their own text instead of the record's.
const MAX_REPEATED_BYTES: usize = 16 << 20;

pub struct JsonRows {
    pub rows: Builder,
    converter: Converter,
    malformed: Malformed,
    /// The position of the column for malformed records.
    corrupt: Option<usize>,
}

struct Converter {
    values: Arc<ValueReader>,
    number_words: bool,
    lossless: bool,
    /// Whether a value that is wanted as a string keeps its spelling.
    verbatim: bool,
    /// Whether a key that misses its column only by case is a mismatch.
    minds_case: bool,
    /// The record's first value that does not suit the schema.
    mismatch: Option<Mismatch>,
    /// An error that no mode tolerates.
    refusal: Option<Fault>,
}

struct Mismatch {
    at: usize,
    problem: Problem,
    /// The names of the fields that hold the value, innermost first.
    path: Vec<String>,
}

enum Problem {
    Type {
        shown: String,
        wanted: DataType,
    },
    RepeatedKey,
    /// The key, which differs from its column's name.
    Case(String),
}

impl Mismatch {
    /// What is wrong, and the likeliest fix.
    fn explain(mut self) -> (String, &'static str) {
        self.path.reverse();
        let column = self.path.join(".");
        match self.problem {
            Problem::Type { shown, wanted } => {
                let place = match self.path.is_empty() {
                    true => String::new(),
                    false => format!(" in the column `{column}`"),
                };
                (format!("{shown}{place} is no {}", wanted.sql()), fix_for(&wanted, &shown))
            }
            Problem::RepeatedKey => {
                (format!("An object has two values for the column `{column}`"), "Remove one")
            }
            Problem::Case(key) => (
                format!("The key `{key}` differs in case from the column `{column}`"),
                "Spell it alike in the schema, or set spark.sql.caseSensitive to true if it is \
                 another field",
            ),
        }
    }
}

impl JsonRows {
    pub fn new(
        row: &DataType,
        values: Arc<ValueReader>,
        syntax: &JsonSyntax,
        malformed: Malformed,
        verbatim: bool,
    ) -> Self {
        let (rows, number_words) = (Builder::new(row), syntax.number_words);
        let lossless = malformed.mode == Mode::Lossless;
        let converter = Converter {
            values,
            number_words,
            lossless,
            verbatim,
            minds_case: false,
            mismatch: None,
            refusal: None,
        };
        Self { corrupt: rows.position(&malformed.column), rows, converter, malformed }
    }

    /// With no mode, stops where a column would be null because its key has another case.
    pub fn mind_case(&mut self) {
        self.converter.minds_case = self.converter.lossless;
    }

    /// Adds a row for each of the values of one record.
    pub fn push<'a>(
        &mut self,
        values: impl Iterator<Item = Value<'a>> + Clone,
        record: &str,
    ) -> Result<(), Fault> {
        let first = self.rows.rows();
        for value in values.clone() {
            if self.converter.push_row(&mut self.rows, value).is_none() {
                self.rows.push_null();
            }
        }
        let Some(mismatch) = self.converter.mismatch.take() else {
            return Ok(());
        };
        self.converter.refusal.take().map_or(Ok(()), Err)?;
        self.malformed.tolerate(mismatch.at, || mismatch.explain())?;
        let is_small = record.len() * (self.rows.rows() - first) <= MAX_REPEATED_BYTES;
        match self.corrupt.map(|position| &mut self.rows.children[position]) {
            _ if self.malformed.mode == Mode::DropMalformed => self.rows.truncate(first),
            Some(column) => {
                column.truncate(first);
                for value in values {
                    column.push_bytes(if is_small { record } else { value.raw() }.as_bytes());
                }
            }
            None => {}
        }
        Ok(())
    }

    /// Adds the row for a record that holds no row, if the mode keeps it.
    pub fn push_malformed(&mut self, record: &str) {
        if let Some(position) = self.corrupt {
            self.rows.children[position].push_bytes(record.as_bytes());
        }
        match self.rows.data_type {
            _ if self.malformed.mode == Mode::DropMalformed => self.rows.truncate(self.rows.rows()),
            DataType::Struct(_) => self.rows.close(),
            _ => self.rows.push_null(),
        }
    }
}

impl Converter {
    /// At the top, one object may stand for an array of structs.
    fn push_row(&mut self, column: &mut Builder, value: Value) -> Option<()> {
        match (&column.data_type, value.kind()) {
            (DataType::Array { element, .. }, Kind::Object)
                if matches!(**element, DataType::Struct(_)) =>
            {
                self.push(&mut column.children[0], value).map(|()| column.close())
            }
            _ => self.push(column, value),
        }
    }

    /// A struct keeps the fields that can be read. Any other value is pushed whole or not at all.
    #[inline(always)]
    fn push(&mut self, column: &mut Builder, value: Value) -> Option<()> {
        match (&column.data_type, value.kind()) {
            (DataType::String, Kind::String) => column.push_bytes(value.text().as_bytes()),
            (DataType::Variant, _) => return self.push_leaf(column, value),
            (_, Kind::Null) => column.push_null(),
            (DataType::Long, Kind::Integer) if let Ok(number) = value.text().parse::<i64>() => {
                column.push(number)
            }
            (_, Kind::Array | Kind::Object) => return self.push_container(column, value),
            _ => return self.push_leaf(column, value),
        }
        Some(())
    }

    #[recursive]
    fn push_container(&mut self, column: &mut Builder, value: Value) -> Option<()> {
        let row = column.rows();
        let is_whole = match (&column.data_type, value.kind()) {
            (DataType::Struct(_), Kind::Object) => {
                self.push_fields(column, value);
                true
            }
            (DataType::Array { .. }, Kind::Array) => {
                value.items().all(|item| self.push(&mut column.children[0], item).is_some())
            }
            (DataType::Map { .. }, Kind::Object) => value.members().all(|(key, member)| {
                column.children[0].push_bytes(key.as_bytes());
                self.push(&mut column.children[1], member).is_some()
            }),
            _ => return self.push_leaf(column, value),
        };
        if is_whole {
            column.close()
        } else {
            column.truncate(row)
        }
        is_whole.then_some(())
    }

    fn push_fields(&mut self, column: &mut Builder, object: Value) {
        let (row, mut has_other_keys) = (column.rows(), false);
        for (number, (name, member)) in object.members().enumerate() {
            let Some(position) = column.position_of_key(number, name) else {
                has_other_keys = true;
                continue;
            };
            let (field, was_sound) = (&mut column.children[position], self.mismatch.is_none());
            // Under a mode, the last of two fields with one name counts.
            if field.rows() > row {
                if self.lossless {
                    self.note(member, || Problem::RepeatedKey);
                }
                field.truncate(row);
            }
            self.push(field, member);
            if was_sound && let Some(mismatch) = &mut self.mismatch {
                mismatch.path.push(name.to_owned());
            }
        }
        if has_other_keys && self.minds_case && self.mismatch.is_none() {
            self.mismatch = key_in_another_case(column, object);
        }
    }

    /// Keeps the record's first problem.
    fn note(&mut self, value: Value, problem: impl FnOnce() -> Problem) {
        let new = || Mismatch { at: value.start(), problem: problem(), path: Vec::new() };
        self.mismatch.get_or_insert_with(new);
    }

    fn push_leaf(&mut self, column: &mut Builder, value: Value) -> Option<()> {
        let outcome = self.push_scalar(column, value);
        if outcome.is_none() {
            let wanted = &column.data_type;
            if value.kind() == Kind::String
                && let Err(error) = self.values.check_unread(wanted, value.text())
            {
                self.refusal = Some(Fault { at: value.start(), error });
            }
            self.note(value, || Problem::Type {
                shown: excerpt(value.raw()),
                wanted: wanted.clone(),
            });
        }
        outcome
    }

    fn push_scalar(&self, column: &mut Builder, value: Value) -> Option<()> {
        use DataType::*;
        let text = value.text();
        match (&column.data_type, value.kind()) {
            (String, kind) if self.verbatim || kind == Kind::String => {
                column.push_bytes(text.as_bytes())
            }
            (String, _) => {
                let mut compact = Vec::new();
                push_compact(&mut compact, value);
                column.push_bytes(&compact);
            }
            (Variant, _) => {
                let (bytes, metadata) = variant_of(value).and_then(|node| node.encode()).ok()?;
                column.children[0].push_bytes(&bytes);
                column.children[1].push_bytes(&metadata);
                column.close();
            }
            (Binary, Kind::String) => column.push_bytes(&BASE64_STANDARD.decode(text).ok()?),
            // Inference takes an empty string for a null.
            (_, Kind::String) if text.is_empty() && self.lossless => column.push_null(),
            (Float | Double, Kind::Float | Kind::String)
                if let Some(word) = number_word(text).filter(|_| self.number_words) =>
            {
                self.values.push(column, word)?
            }
            (&Decimal(precision, scale), Kind::Integer | Kind::Float) => {
                column.push(Exact::parse(text)?.rounded(precision, scale)?)
            }
            (Timestamp, Kind::Integer) => {
                column.push(text.parse::<i64>().ok()?.checked_mul(MICROS_PER_SECOND)?)
            }
            (Boolean, Kind::Boolean)
            | (Byte | Short | Integer | Long | Float | Double, Kind::Integer)
            | (Float | Double, Kind::Float)
            | (Decimal(..) | Date | Time(_) | Timestamp | TimestampNtz, Kind::String)
            | (DayTime(..) | YearMonth(..), Kind::String) => self.values.push(column, text)?,
            _ => return None,
        }
        Some(())
    }
}

/// Looks for a key that would fill a field which the object has left without a value.
fn key_in_another_case(column: &Builder, object: Value) -> Option<Mismatch> {
    let is_unfilled = |field: &Builder| field.rows() == column.rows();
    let DataType::Struct(fields) = &column.data_type else {
        return None;
    };
    if !column.children.iter().any(is_unfilled) {
        return None;
    }
    let mut others = object
        .members()
        .filter(|(key, member)| member.kind() != Kind::Null && column.position(key).is_none());
    others.find_map(|(key, member)| {
        let position = column.position_in_any_case(key)?;
        is_unfilled(&column.children[position]).then(|| Mismatch {
            at: member.start(),
            problem: Problem::Case(key.to_owned()),
            path: vec![fields[position].name.clone()],
        })
    })
}

/// Java's spelling of a number that has no digits.
pub(super) fn number_word(text: &str) -> Option<&'static str> {
    match text {
        "NaN" => Some("NaN"),
        "Infinity" | "+Infinity" | "+INF" => Some("Infinity"),
        "-Infinity" | "-INF" => Some("-Infinity"),
        _ => None,
    }
}
