//! A variant's plain values, in Spark's types.

use std::borrow::Cow;

use arrow::datatypes::Date32Type;
use parquet_variant::Variant;

use crate::plan::DataType;

pub enum Scalar<'a> {
    Null,
    Boolean(bool),
    Long(i64),
    /// The digits, with no zero at the end of the fraction, and the scale.
    Decimal(i128, u8),
    Float(f32),
    Double(f64),
    Text(Cow<'a, str>),
    Binary(&'a [u8]),
    Date(i32),
    Timestamp(i64),
    TimestampNtz(i64),
}

impl<'a> Scalar<'a> {
    /// Nothing for a list or an object. What no type of ours holds whole is text.
    pub fn of(variant: &Variant<'a, 'a>) -> Option<Self> {
        let text = |value: &dyn ToString| Self::Text(value.to_string().into());
        Some(match variant {
            Variant::Null => Self::Null,
            Variant::BooleanTrue => Self::Boolean(true),
            Variant::BooleanFalse => Self::Boolean(false),
            Variant::Int8(value) => Self::Long((*value).into()),
            Variant::Int16(value) => Self::Long((*value).into()),
            Variant::Int32(value) => Self::Long((*value).into()),
            Variant::Int64(value) => Self::Long(*value),
            Variant::Decimal4(value) => Self::decimal(value.integer().into(), value.scale()),
            Variant::Decimal8(value) => Self::decimal(value.integer().into(), value.scale()),
            Variant::Decimal16(value) => Self::decimal(value.integer(), value.scale()),
            Variant::Float(value) => Self::Float(*value),
            Variant::Double(value) => Self::Double(*value),
            Variant::String(value) => Self::Text(Cow::Borrowed(value)),
            Variant::ShortString(value) => Self::Text(value.as_str().into()),
            Variant::Binary(value) => Self::Binary(value),
            Variant::Date(value) => Self::Date(Date32Type::from_naive_date(*value)),
            Variant::TimestampMicros(value) => Self::Timestamp(value.timestamp_micros()),
            Variant::TimestampNtzMicros(it) => Self::TimestampNtz(it.and_utc().timestamp_micros()),
            Variant::TimestampNanos(value) => text(&value.fixed_offset()),
            Variant::TimestampNtzNanos(value) => text(value),
            Variant::Time(value) => text(value),
            Variant::Uuid(value) => text(value),
            Variant::List(_) | Variant::Object(_) => return None,
        })
    }

    fn decimal(mut unscaled: i128, mut scale: u8) -> Self {
        while scale > 0 && unscaled % 10 == 0 {
            (unscaled, scale) = (unscaled / 10, scale - 1);
        }
        Self::Decimal(unscaled, scale)
    }

    pub fn data_type(&self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Boolean(_) => DataType::Boolean,
            Self::Long(_) => DataType::Long,
            Self::Decimal(unscaled, scale) => {
                let digits = unscaled.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1;
                DataType::Decimal(digits.max(*scale), *scale)
            }
            Self::Float(_) => DataType::Float,
            Self::Double(_) => DataType::Double,
            Self::Text(_) => DataType::String,
            Self::Binary(_) => DataType::Binary,
            Self::Date(_) => DataType::Date,
            Self::Timestamp(_) => DataType::Timestamp,
            Self::TimestampNtz(_) => DataType::TimestampNtz,
        }
    }
}
