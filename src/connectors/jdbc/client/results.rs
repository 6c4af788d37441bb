//! A whole result in memory, as the server's text, and the getters that decode its cells.

use std::sync::Arc;

use arrow::array::Array;
use serde::Deserialize;

use super::exception::{Misuse, Thrown};
use super::session::Context;
use super::values::{Value, instant_of, later_instant, local_text, sql_type};
use crate::connectors::jdbc::clock::ZeroDates;
use crate::connectors::jdbc::connection::Answer;
use crate::connectors::jdbc::link::{Heading, Summary};
use crate::values::time::{MICROS_PER_DAY, Zone, parse_timestamp};

/// What `getObject` makes of a column.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    Boolean,
    Integer,
    Long,
    BigInteger,
    Float,
    Double,
    Decimal,
    #[default]
    Text,
    Bytes,
    Date,
    Time,
    Timestamp,
    LocalDateTime,
    Uuid,
    Array,
    /// A type of the server's own, which is given as its text.
    Other,
}

impl Kind {
    pub fn java_class(self) -> &'static str {
        match self {
            Self::Boolean => "java.lang.Boolean",
            Self::Integer => "java.lang.Integer",
            Self::Long => "java.lang.Long",
            Self::BigInteger => "java.math.BigInteger",
            Self::Float => "java.lang.Float",
            Self::Double => "java.lang.Double",
            Self::Decimal => "java.math.BigDecimal",
            Self::Text => "java.lang.String",
            Self::Bytes => "[B",
            Self::Date => "java.sql.Date",
            Self::Time => "java.sql.Time",
            Self::Timestamp => "java.sql.Timestamp",
            Self::LocalDateTime => "java.time.LocalDateTime",
            Self::Uuid => "java.util.UUID",
            Self::Array => "java.sql.Array",
            Self::Other => "org.postgresql.util.PGobject",
        }
    }
}

/// What `ResultSetMetaData` says of a column.
#[derive(Clone, Default)]
pub struct ResultColumn {
    pub label: String,
    pub name: String,
    pub table: String,
    pub sql_type: i32,
    pub type_name: String,
    pub type_id: u32,
    pub kind: Kind,
    pub precision: i64,
    pub scale: i64,
    pub is_nullable: Option<bool>,
    pub is_auto_increment: bool,
    /// Whether an integer's text has leading zeros, up to its precision.
    pub is_zero_filled: bool,
    /// Of an array.
    pub element: Option<Box<ResultColumn>>,
}

/// An element of an array.
pub enum Nested {
    Null,
    Text(String),
    List(Vec<Nested>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Getter {
    Object,
    String,
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    BigDecimal,
    Bytes,
    Date,
    Time,
    Timestamp,
    LocalDateTime,
    Array,
}

pub struct ResultRows {
    context: Arc<Context>,
    pub columns: Vec<ResultColumn>,
    answer: Answer,
    /// The number of rows up to the end of each batch.
    ends: Vec<usize>,
    pub count: usize,
}

impl ResultRows {
    pub(super) fn new(context: Arc<Context>, columns: Vec<ResultColumn>, answer: Answer) -> Self {
        let mut count = 0;
        let ends = answer.batches.iter().map(|cells| {
            count += cells.rows;
            count
        });
        let ends = ends.collect();
        Self { context, columns, answer, ends, count }
    }

    pub(super) fn empty(context: Arc<Context>) -> Self {
        let answer =
            Answer { headings: Vec::new(), batches: Vec::new(), summary: Summary::default() };
        Self::new(context, Vec::new(), answer)
    }

    pub(super) fn limited(self, most: Option<usize>) -> Self {
        Self { count: self.count.min(most.unwrap_or(usize::MAX)), ..self }
    }

    pub(super) fn headings(&self) -> &[Heading] {
        &self.answer.headings
    }

    /// The index, from 1, of the first column with this label in any case.
    pub fn find(&self, label: &str) -> Thrown<usize> {
        let same = |column: &ResultColumn| {
            column.label.eq_ignore_ascii_case(label)
                || (!label.is_ascii() && column.label.to_lowercase() == label.to_lowercase())
        };
        self.columns.iter().position(same).map(|position| position + 1).ok_or_else(|| {
            self.context.misuse(Misuse::UnknownLabel, format!("The result has no column {label}."))
        })
    }

    /// The row and the column count from 1.
    pub fn get(&self, row: usize, index: i64, getter: Getter) -> Thrown<Value> {
        if !(1..=self.count).contains(&row) {
            let message = "The result set is not on a row. Call next, and check what it gives.";
            return Err(self.context.misuse(Misuse::NotOnRow, message));
        }
        let batch = self.ends.partition_point(|end| *end < row);
        let cells = &self.answer.batches[batch];
        let position = usize::try_from(index).ok().and_then(|index| index.checked_sub(1));
        let found = position.and_then(|at| self.columns.get(at).zip(cells.columns.get(at)));
        let Some((column, values)) = found else {
            let count = self.columns.len();
            let message = format!("There is no column {index}. The result has {count}, from 1.");
            return Err(self.context.misuse(Misuse::BadArgument, message));
        };
        let offset = row - 1 - (self.ends[batch] - cells.rows);
        if values.is_null(offset) {
            return Ok(Value::Null);
        }
        decode(&self.context, column, values.value(offset), getter).ok_or_else(|| {
            let message = format!(
                "get{getter:?} cannot give the {} value in row {row} of the column {}. \
                 getString gives its text.",
                column.type_name, column.label
            );
            self.context.misuse(Misuse::BadValue, message)
        })
    }
}

fn decode(context: &Context, column: &ResultColumn, cell: &[u8], getter: Getter) -> Option<Value> {
    let dialect = context.dialect;
    if getter == Getter::Bytes || (getter == Getter::Object && column.kind == Kind::Bytes) {
        return dialect.cell_bytes(column, cell).map(Value::Bytes);
    }
    let text = dialect.cell_text(column, cell);
    let number = if text.is_empty() && context.habits.empty_is_zero { "0" } else { text.trim() };
    Some(match getter {
        Getter::String | Getter::Bytes => Value::Text(text.into_owned()),
        Getter::Boolean => Value::Boolean(dialect.truth(number)?),
        Getter::Byte => Value::Integer(i8::try_from(whole(number)?).ok()?.into()),
        Getter::Short => Value::Integer(i16::try_from(whole(number)?).ok()?.into()),
        Getter::Int => Value::Integer(i32::try_from(whole(number)?).ok()?.into()),
        Getter::Long => Value::Integer(whole(number)?),
        // py4j sends the digits of a float, and not its bits.
        Getter::Float => Value::Double(number.parse::<f32>().ok()?.to_string().parse().ok()?),
        Getter::Double => Value::Double(number.parse().ok()?),
        Getter::BigDecimal => {
            number.parse::<f64>().ok().map(|_| Value::Decimal(number.to_owned()))?
        }
        Getter::Date | Getter::Time | Getter::Timestamp | Getter::LocalDateTime => {
            temporal(context, &text, getter)?
        }
        Getter::Array => {
            let element = column.element.as_deref()?;
            let elements = list(context, element, dialect.array_elements(&text)?)?;
            let (type_id, element_type) = (column.type_id, element.type_name.clone());
            Value::Array { type_id, element_type, text: text.into_owned(), elements }
        }
        Getter::Object => {
            let getter = match column.kind {
                Kind::BigInteger => return Some(Value::BigInteger(text.into_owned())),
                Kind::Uuid => return Some(Value::Uuid(text.into_owned())),
                Kind::Other => {
                    let type_name = column.type_name.clone();
                    return Some(Value::Other { type_name, text: text.into_owned() });
                }
                Kind::Boolean => Getter::Boolean,
                Kind::Integer | Kind::Long => Getter::Long,
                Kind::Float | Kind::Double => Getter::Double,
                Kind::Decimal => Getter::BigDecimal,
                Kind::Text | Kind::Bytes => Getter::String,
                Kind::Date => Getter::Date,
                Kind::Time => Getter::Time,
                Kind::Timestamp => Getter::Timestamp,
                Kind::LocalDateTime => Getter::LocalDateTime,
                Kind::Array => Getter::Array,
            };
            decode(context, column, cell, getter)?
        }
    })
}

fn list(context: &Context, element: &ResultColumn, items: Vec<Nested>) -> Option<Vec<Value>> {
    let value = |item| match item {
        Nested::Null => Some(Value::Null),
        Nested::Text(text) => decode(context, element, text.as_bytes(), Getter::Object),
        Nested::List(inner) => list(context, element, inner).map(Value::List),
    };
    items.into_iter().map(value).collect()
}

/// A number without its fraction.
fn whole(text: &str) -> Option<i64> {
    let rough = text.parse::<f64>().ok()?;
    let digits = text.split('.').next().filter(|_| !text.contains(['e', 'E']));
    let exact = digits.and_then(|digits| digits.parse().ok());
    exact.or_else(|| (rough.abs() < i64::MAX as f64).then_some(rough as i64))
}

fn temporal(context: &Context, text: &str, getter: Getter) -> Option<Value> {
    let zones = &context.zones;
    let text = match zones.zero_dates {
        ZeroDates::Null if text.starts_with("0000-00-00") => return Some(Value::Null),
        ZeroDates::Round if text.starts_with("0000-00-00") => "0001-01-01",
        _ => text,
    };
    let local = || instant_of(text, &zones.process).map(|at| zones.process.to_local(at));
    let instant = |local: i64| later_instant(local, &zones.process);
    Some(match getter {
        Getter::Date => Value::Date(instant(local()?.div_euclid(MICROS_PER_DAY) * MICROS_PER_DAY)),
        Getter::Time => Value::Time(instant(local()?.rem_euclid(MICROS_PER_DAY))),
        Getter::LocalDateTime => {
            let (digits, utc) = (parse_timestamp(text, None)?, Zone::utc());
            Value::LocalDateTime(local_text(digits, sql_type::TIMESTAMP, &utc).ok()?)
        }
        // Only a date with a time is in the connection's zone.
        _ if text.contains(' ') => Value::Timestamp(instant_of(text, &zones.connection)?),
        _ => Value::Timestamp(instant_of(text, &zones.process)?),
    })
}
