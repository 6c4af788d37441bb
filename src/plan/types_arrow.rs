//! The one Arrow layout that holds each Spark type.
//!
//! Arrow fields are always nullable here. Spark's nullability lives in [`DataType`] alone, so
//! that arrays which differ only in it can be concatenated and compared.

use std::sync::Arc;

use arrow::datatypes::{
    DataType as Arrow, Field as ArrowField, FieldRef, Fields, IntervalUnit, Schema, SchemaRef,
    TimeUnit,
};

use super::types::{DataType, Field};
use crate::error::{Error, Result};

impl DataType {
    #[recursive::recursive]
    pub fn to_arrow(&self) -> Arrow {
        match self {
            Self::Null => Arrow::Null,
            Self::Boolean => Arrow::Boolean,
            Self::Byte => Arrow::Int8,
            Self::Short => Arrow::Int16,
            Self::Integer => Arrow::Int32,
            Self::Long => Arrow::Int64,
            Self::Float => Arrow::Float32,
            Self::Double => Arrow::Float64,
            Self::Decimal(precision, scale) => Arrow::Decimal128(*precision, *scale as i8),
            Self::String => Arrow::Utf8,
            Self::Binary => Arrow::Binary,
            Self::Date => Arrow::Date32,
            Self::Timestamp => Arrow::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Self::TimestampNtz => Arrow::Timestamp(TimeUnit::Microsecond, None),
            Self::Time(_) => Arrow::Time64(TimeUnit::Microsecond),
            Self::DayTime(..) => Arrow::Duration(TimeUnit::Microsecond),
            Self::YearMonth(..) => Arrow::Interval(IntervalUnit::YearMonth),
            Self::CalendarInterval => Arrow::Interval(IntervalUnit::MonthDayNano),
            Self::Variant => Arrow::Struct(variant_parts()),
            Self::Array { element, .. } => Arrow::List(list_element(element)),
            Self::Map { key, value, .. } => Arrow::Map(map_entries(key, value).0, false),
            Self::Struct(fields) => Arrow::Struct(arrow_fields(fields)),
        }
    }

    /// The Spark type for data from outside. Timestamps without a zone count as local times.
    #[recursive::recursive]
    pub fn from_arrow(arrow: &Arrow) -> Result<Self> {
        Ok(match arrow {
            Arrow::Null => Self::Null,
            Arrow::Boolean => Self::Boolean,
            Arrow::Int8 => Self::Byte,
            Arrow::Int16 | Arrow::UInt8 => Self::Short,
            Arrow::Int32 | Arrow::UInt16 => Self::Integer,
            Arrow::Int64 | Arrow::UInt32 => Self::Long,
            Arrow::UInt64 => Self::Decimal(20, 0),
            Arrow::Float16 | Arrow::Float32 => Self::Float,
            Arrow::Float64 => Self::Double,
            Arrow::Decimal128(precision, scale @ 0..) => Self::Decimal(*precision, *scale as u8),
            Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => Self::String,
            Arrow::Binary | Arrow::LargeBinary | Arrow::BinaryView | Arrow::FixedSizeBinary(_) => {
                Self::Binary
            }
            Arrow::Date32 | Arrow::Date64 => Self::Date,
            Arrow::Timestamp(_, Some(_)) => Self::Timestamp,
            Arrow::Timestamp(_, None) => Self::TimestampNtz,
            Arrow::Time32(_) | Arrow::Time64(TimeUnit::Microsecond) => Self::TIME,
            Arrow::Duration(_) => Self::DAY_TIME,
            Arrow::Interval(IntervalUnit::YearMonth) => Self::YEAR_MONTH,
            Arrow::Interval(_) => Self::CalendarInterval,
            Arrow::Dictionary(_, values) => Self::from_arrow(values)?,
            Arrow::List(element) | Arrow::LargeList(element) | Arrow::FixedSizeList(element, _) => {
                Self::array(Self::from_arrow(element.data_type())?, true)
            }
            Arrow::Map(entries, _) => match Self::from_arrow(entries.data_type())? {
                Self::Struct(pair) if pair.len() == 2 => {
                    Self::map(pair[0].data_type.clone(), pair[1].data_type.clone(), true)
                }
                _ => return Err(Error::argument("An Arrow map must hold keys and values.")),
            },
            Arrow::Struct(_) if is_variant(arrow) => Self::Variant,
            Arrow::Struct(fields) => {
                let convert = |field: &FieldRef| {
                    let data_type = Self::from_arrow(field.data_type())?;
                    Ok(Field::new(field.name(), data_type).with_nullable(field.is_nullable()))
                };
                Self::Struct(fields.iter().map(convert).collect::<Result<_>>()?)
            }
            other => return Err(Error::unsupported(format!("the Arrow type {other}"))),
        })
    }
}

/// Marks the field that tells a variant from a struct, as in PySpark.
const VARIANT_MARK: &str = "variant";

pub fn variant_parts() -> Fields {
    let part = |name| ArrowField::new(name, Arrow::Binary, true);
    let mark = [(VARIANT_MARK.to_owned(), "true".to_owned())];
    Fields::from(vec![part("value"), part("metadata").with_metadata(mark.into())])
}

pub fn is_variant(arrow: &Arrow) -> bool {
    matches!(arrow, Arrow::Struct(parts) if parts.len() == 2 && parts[1].metadata().contains_key(VARIANT_MARK))
}

pub fn arrow_fields(fields: &[Field]) -> Fields {
    let convert = |field: &Field| ArrowField::new(&field.name, field.data_type.to_arrow(), true);
    fields.iter().map(convert).collect()
}

pub fn arrow_schema(fields: &[Field]) -> SchemaRef {
    Arc::new(Schema::new(arrow_fields(fields)))
}

pub fn list_element(element: &DataType) -> FieldRef {
    Arc::new(ArrowField::new("element", element.to_arrow(), true))
}

/// The field that holds a map's entries, and the key and value fields inside it.
pub fn map_entries(key: &DataType, value: &DataType) -> (FieldRef, Fields) {
    let pair = Fields::from(vec![
        ArrowField::new("key", key.to_arrow(), false),
        ArrowField::new("value", value.to_arrow(), true),
    ]);
    (Arc::new(ArrowField::new("key_value", Arrow::Struct(pair.clone()), false)), pair)
}
