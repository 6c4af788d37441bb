//! Spark's data types.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Unit;
use crate::error::{Class, Error, Result};

pub const MAX_PRECISION: u8 = 38;

/// Keys of a column's metadata. A default is kept as SQL text.
pub const COMMENT_KEY: &str = "comment";
pub const DEFAULT_KEY: &str = "CURRENT_DEFAULT";
/// The default as it was when the column was added, which files that lack the column give.
pub const MISSING_DEFAULT_KEY: &str = "EXISTS_DEFAULT";
/// The SQL that a generated column is computed by. Only a Delta table has such columns.
pub const GENERATION_KEY: &str = "delta.generationExpression";

pub type Metadata = serde_json::Map<String, serde_json::Value>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DataType {
    Null,
    Boolean,
    Byte,
    Short,
    Integer,
    Long,
    Float,
    Double,
    /// Precision and scale.
    Decimal(u8, u8),
    String,
    Binary,
    Date,
    Timestamp,
    TimestampNtz,
    /// A time of day, with so many digits of a second.
    Time(u8),
    /// An interval of microseconds, with its first and last field.
    DayTime(Unit, Unit),
    /// An interval of months, with its first and last field.
    YearMonth(Unit, Unit),
    /// Months, days and a time, none of which converts to another.
    CalendarInterval,
    /// Any JSON-like value.
    Variant,
    Array {
        element: Arc<DataType>,
        contains_null: bool,
    },
    Map {
        key: Arc<DataType>,
        value: Arc<DataType>,
        contains_null: bool,
    },
    Struct(Arc<[Field]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub data_type: DataType,
    pub nullable: bool,
    pub metadata: Option<Arc<Metadata>>,
}

impl Field {
    /// A nullable field.
    pub fn new(name: impl Into<String>, data_type: DataType) -> Self {
        Self { name: name.into(), data_type, nullable: true, metadata: None }
    }

    pub fn metadata_text(&self, key: &str) -> Option<&str> {
        self.metadata.as_ref()?.get(key)?.as_str()
    }

    pub fn with_metadata_text(mut self, key: &str, text: String) -> Self {
        Arc::make_mut(self.metadata.get_or_insert_default()).insert(key.to_owned(), text.into());
        self
    }

    pub fn without_metadata(mut self, key: &str) -> Self {
        self.metadata.iter_mut().for_each(|metadata| drop(Arc::make_mut(metadata).remove(key)));
        self
    }

    pub fn with_nullable(self, nullable: bool) -> Self {
        Self { nullable, ..self }
    }

    pub fn replacing(&self, from: &DataType, to: &DataType) -> Self {
        Self { data_type: self.data_type.replacing(from, to), ..self.clone() }
    }
}

/// Each type without parameters, with its name in SQL and its name in schema JSON.
pub(super) const SIMPLE_TYPES: [(DataType, &str, &str); 15] = [
    (DataType::Null, "void", "void"),
    (DataType::Boolean, "boolean", "boolean"),
    (DataType::Byte, "tinyint", "byte"),
    (DataType::Short, "smallint", "short"),
    (DataType::Integer, "int", "integer"),
    (DataType::Long, "bigint", "long"),
    (DataType::Float, "float", "float"),
    (DataType::Double, "double", "double"),
    (DataType::String, "string", "string"),
    (DataType::Binary, "binary", "binary"),
    (DataType::Date, "date", "date"),
    (DataType::Timestamp, "timestamp", "timestamp"),
    (DataType::TimestampNtz, "timestamp_ntz", "timestamp_ntz"),
    (DataType::CalendarInterval, "interval", "interval"),
    (DataType::Variant, "variant", "variant"),
];

impl DataType {
    /// How many arrays, maps and structs may lie within each other. MongoDB allows as many.
    pub const MAX_DEPTH: usize = 200;

    /// The depth inside one more array, map or struct.
    pub fn deeper(depth: usize) -> Result<usize> {
        let message = || format!("Types and values may nest {} deep at most.", Self::MAX_DEPTH);
        (depth < Self::MAX_DEPTH).then_some(depth + 1).ok_or_else(|| Error::argument(message()))
    }

    /// The type without parameters that has this lower-case name.
    pub fn named(name: &str) -> Option<Self> {
        let found = SIMPLE_TYPES.into_iter().find(|(_, sql, json)| name == *sql || name == *json);
        found.map(|(data_type, ..)| data_type)
    }

    pub fn decimal(precision: u64, scale: u64) -> Result<Self> {
        if precision > u64::from(MAX_PRECISION) {
            let message =
                format!("A decimal holds at most {MAX_PRECISION} digits, not {precision}.");
            return Err(Class::Arithmetic.error("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", message));
        }
        if precision == 0 || scale > precision {
            let message = format!(
                "decimal({precision},{scale}) needs a precision of at least 1 and at least its scale."
            );
            return Err(Class::Analysis.error("UNSUPPORTED_DATATYPE", message));
        }
        Ok(Self::Decimal(precision as u8, scale as u8))
    }

    pub const TIME: Self = Self::Time(6);

    pub fn time(digits: u64) -> Result<Self> {
        match digits {
            0..=6 => Ok(Self::Time(digits as u8)),
            _ => {
                Err(Error::unsupported(format!("TIME({digits}), which is finer than microseconds")))
            }
        }
    }

    pub fn is_time(&self) -> bool {
        matches!(self, Self::Time(_))
    }

    pub fn array(element: Self, contains_null: bool) -> Self {
        Self::Array { element: Arc::new(element), contains_null }
    }

    pub fn map(key: Self, value: Self, contains_null: bool) -> Self {
        Self::Map { key: Arc::new(key), value: Arc::new(value), contains_null }
    }

    pub fn struct_of(fields: impl IntoIterator<Item = Field>) -> Self {
        Self::Struct(fields.into_iter().collect())
    }

    pub fn is_integral(&self) -> bool {
        matches!(self, Self::Byte | Self::Short | Self::Integer | Self::Long)
    }

    /// The width of a number, a date or a time.
    pub fn bits(&self) -> u32 {
        8 * self.to_arrow().primitive_width().unwrap_or(8) as u32
    }

    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integral() || self.is_floating() || matches!(self, Self::Decimal(..))
    }

    pub fn is_datetime(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp | Self::TimestampNtz)
    }

    /// Whether a value may hold others.
    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Array { .. } | Self::Map { .. } | Self::Struct(_) | Self::Variant)
    }

    pub fn has_variant(&self) -> bool {
        self.contains(&|inner| *inner == Self::Variant)
    }

    /// Equal maps, and equal variants, may differ in their bytes.
    pub fn is_orderable(&self) -> bool {
        !self.contains(&|inner| matches!(inner, Self::Map { .. } | Self::Variant))
    }

    /// Whether this type, or any type inside it, passes the test.
    #[recursive::recursive]
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array { element, .. } => element.contains(test),
                Self::Map { key, value, .. } => key.contains(test) || value.contains(test),
                Self::Struct(fields) => fields.iter().any(|field| field.data_type.contains(test)),
                _ => false,
            }
    }

    /// The same type with nulls allowed at every level.
    #[recursive::recursive]
    pub fn nullable(&self) -> Self {
        match self {
            Self::Array { element, .. } => Self::array(element.nullable(), true),
            Self::Map { key, value, .. } => Self::map(key.nullable(), value.nullable(), true),
            Self::Struct(fields) => Self::struct_of(fields.iter().map(|field| Field {
                data_type: field.data_type.nullable(),
                nullable: true,
                ..field.clone()
            })),
            simple => simple.clone(),
        }
    }

    /// The same type with `to` wherever it has `from`.
    #[recursive::recursive]
    pub fn replacing(&self, from: &Self, to: &Self) -> Self {
        match self {
            _ if self == from => to.clone(),
            Self::Array { element, contains_null } => {
                Self::array(element.replacing(from, to), *contains_null)
            }
            Self::Map { key, value, contains_null } => {
                Self::map(key.replacing(from, to), value.replacing(from, to), *contains_null)
            }
            Self::Struct(fields) => {
                Self::struct_of(fields.iter().map(|field| field.replacing(from, to)))
            }
            other => other.clone(),
        }
    }

    /// The name that Spark uses in messages and generated column names.
    #[recursive::recursive]
    pub fn sql(&self) -> String {
        match self {
            Self::Array { element, .. } => format!("ARRAY<{}>", element.sql()),
            Self::Map { key, value, .. } => format!("MAP<{}, {}>", key.sql(), value.sql()),
            Self::Struct(fields) => {
                let fields =
                    fields.iter().map(|field| format!("{}: {}", field.name, field.data_type.sql()));
                format!("STRUCT<{}>", fields.collect::<Vec<_>>().join(", "))
            }
            simple => simple.to_string().to_uppercase(),
        }
    }
}

/// Spark's `simpleString`.
impl fmt::Display for DataType {
    #[recursive::recursive]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal(precision, scale) => write!(f, "decimal({precision},{scale})"),
            Self::Time(digits) => write!(f, "time({digits})"),
            Self::DayTime(start, end) | Self::YearMonth(start, end) => match start == end {
                true => write!(f, "interval {}", start.name()),
                false => write!(f, "interval {} to {}", start.name(), end.name()),
            },
            Self::Array { element, .. } => write!(f, "array<{element}>"),
            Self::Map { key, value, .. } => write!(f, "map<{key},{value}>"),
            Self::Struct(fields) => {
                let fields =
                    fields.iter().map(|field| format!("{}:{}", field.name, field.data_type));
                write!(f, "struct<{}>", fields.collect::<Vec<_>>().join(","))
            }
            simple => {
                let found = SIMPLE_TYPES.into_iter().find(|(other, ..)| other == simple);
                f.write_str(found.map_or("", |(_, sql, _)| sql))
            }
        }
    }
}
