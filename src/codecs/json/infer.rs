//! The type that holds a set of JSON values.

use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::{Kind, Value};
use crate::codecs::records::{Digits, Fault, ValueReader};
use crate::error::{Class, Error, Result};
use crate::plan::{DataType, Field, MAX_PRECISION};
use crate::settings::Options;
use crate::values::bytes::are_equal;
use crate::values::decimal::Exact;

/// Whatever lies deeper is kept as JSON text, since much that handles a type recurses into it.
const MAX_TYPE_DEPTH: usize = 64;

/// Objects whose keys are data, such as ids, would otherwise add fields without end.
const MAX_FIELDS: usize = 100_000;

/// A whole number of so many characters fits a long.
const SHORT_NUMBER: usize = 18;

pub enum Shape {
    Scalar(DataType),
    /// Spark's type for some numbers, and their digits, which may rule out a double.
    Number(DataType, Digits),
    Array(Box<Shape>),
    /// Each field with the number of the latest object that had it, and a count of the objects.
    Object(IndexMap<String, (Shape, u64), RandomState>, u64),
}

impl Default for Shape {
    fn default() -> Self {
        Self::Scalar(DataType::Null)
    }
}

impl Shape {
    pub fn merge(&mut self, other: Self) {
        match (&mut *self, other) {
            (_, Self::Scalar(DataType::Null)) => {}
            (Self::Scalar(DataType::Null), other) => *self = other,
            (Self::Scalar(a), Self::Scalar(b)) if *a == b => {}
            (Self::Number(a, digits), Self::Number(b, others)) => {
                if *a != b {
                    *a = wider(a, &b);
                }
                digits.merge(others);
            }
            (Self::Array(a), Self::Array(b)) => a.merge(*b),
            (Self::Object(fields, _), Self::Object(others, _)) => {
                for (name, (other, _)) in others {
                    fields.entry(name).or_default().0.merge(other);
                }
            }
            _ => *self = Self::Scalar(DataType::String),
        }
    }

    /// Makes sure that there is a string field of this name.
    pub fn add_text_field(&mut self, name: &str) {
        let field = (name.to_owned(), (Self::Scalar(DataType::String), 0));
        self.merge(Self::Object([field].into_iter().collect(), 0));
    }
}

fn wider(a: &DataType, b: &DataType) -> DataType {
    let digits = |data_type: &DataType| match *data_type {
        DataType::Long => Some((20, 0)),
        DataType::Decimal(precision, scale) => Some((precision - scale, scale)),
        _ => None,
    };
    match digits(a).zip(digits(b)).map(|(a, b)| (a.0.max(b.0), a.1.max(b.1))) {
        Some((whole, scale)) if whole + scale <= MAX_PRECISION => {
            DataType::Decimal(whole + scale, scale)
        }
        _ => DataType::Double,
    }
}

fn decimal_type(number: Exact) -> Option<DataType> {
    let scale = u64::try_from(number.scale).ok()?;
    DataType::decimal(u64::from(number.precision()).max(scale), scale).ok()
}

pub struct JsonInference {
    values: Arc<ValueReader>,
    primitives_as_strings: bool,
    prefers_decimals: bool,
    infers_timestamps: bool,
    drops_null_fields: bool,
}

impl JsonInference {
    pub fn new(options: &Options, values: Arc<ValueReader>) -> Result<Self> {
        Ok(Self {
            values,
            primitives_as_strings: options.flag("primitivesAsString", false)?,
            prefers_decimals: options.flag("prefersDecimal", false)?,
            infers_timestamps: options.flag("inferTimestamp", false)?,
            drops_null_fields: options.flag("dropFieldIfAllNull", false)?,
        })
    }

    /// Widens the shape to hold the value.
    pub fn observe(&self, shape: &mut Shape, value: Value) -> Result<(), Fault> {
        self.observe_at(0, shape, value)
    }

    /// Most values change nothing but the digits that are known.
    #[inline(always)]
    fn observe_at(&self, depth: usize, shape: &mut Shape, value: Value) -> Result<(), Fault> {
        match (&mut *shape, value.kind()) {
            (Shape::Scalar(DataType::String), _) | (_, Kind::Null) => {}
            (Shape::Number(DataType::Long, digits), Kind::Integer)
                if let text = value.text()
                    && text.len() <= SHORT_NUMBER
                    && text != "-0" =>
            {
                digits.add_plain(text, text.len() - usize::from(text.starts_with('-')), 0)
            }
            (Shape::Number(DataType::Double, digits), Kind::Float) => digits.add(value.text()),
            _ => return self.widen(depth, shape, value),
        }
        Ok(())
    }

    fn widen(&self, depth: usize, shape: &mut Shape, value: Value) -> Result<(), Fault> {
        match (&*shape, value.kind()) {
            (Shape::Scalar(DataType::Null), _) if depth == MAX_TYPE_DEPTH => {}
            (Shape::Scalar(DataType::Null), Kind::Array) => *shape = Shape::Array(Box::default()),
            (Shape::Scalar(DataType::Null), Kind::Object) => {
                *shape = Shape::Object(IndexMap::default(), 0)
            }
            _ => {}
        }
        match (shape, value.kind()) {
            (Shape::Array(element), Kind::Array) => {
                value.items().try_for_each(|item| self.observe_at(depth + 1, element, item))?
            }
            (Shape::Object(fields, objects), Kind::Object) => {
                *objects += 1;
                let mut at = 0;
                for (name, member) in value.members() {
                    // Most objects have their keys in the order of the first.
                    let is_next =
                        |(next, _): (&String, _)| are_equal(next.as_bytes(), name.as_bytes());
                    if !fields.get_index(at).is_some_and(is_next) {
                        at = (fields.get_index_of(name)).unwrap_or_else(|| {
                            fields.insert_full(name.to_owned(), Default::default()).0
                        });
                    }
                    let (field, latest) = &mut fields[at];
                    at += 1;
                    if std::mem::replace(latest, *objects) == *objects {
                        let message = format!(
                            "An object has the field `{name}` twice. To keep the last, give a \
                             schema and set the option mode to PERMISSIVE."
                        );
                        let error = Class::Analysis.error("COLUMN_ALREADY_EXISTS", message);
                        return Err(Fault { at: member.start(), error });
                    }
                    self.observe_at(depth + 1, field, member)?;
                }
                if fields.len() > MAX_FIELDS {
                    let message = format!(
                        "Objects at one place may have {MAX_FIELDS} different fields at most. \
                         Give a schema, with a map for them."
                    );
                    return Err(Fault { at: value.start(), error: Error::argument(message) });
                }
            }
            (shape, _) => self.observe_scalar(shape, value),
        }
        Ok(())
    }

    fn observe_scalar(&self, shape: &mut Shape, value: Value) {
        let data_type = self.scalar_type(value);
        if !data_type.is_numeric() {
            return shape.merge(Shape::Scalar(data_type));
        }
        shape.merge(Shape::Number(data_type, Digits::default()));
        if let Shape::Number(_, digits) = shape {
            digits.add(value.text());
            // A string reads as a decimal, but not as a double.
            if value.kind() == Kind::String {
                digits.rule_out_double();
            }
        }
    }

    fn scalar_type(&self, value: Value) -> DataType {
        let text = value.text();
        let decimal = || decimal_type(Exact::parse(text)?);
        match value.kind() {
            Kind::Null => DataType::Null,
            Kind::String if text.is_empty() => DataType::Null,
            Kind::String
                if self.prefers_decimals
                    && !matches!(text.as_bytes(), [b'+', ..] | [b'0', b'0'..=b'9', ..])
                    && !text.contains(['e', 'E'])
                    && let Some(decimal) = decimal() =>
            {
                decimal
            }
            Kind::String if self.infers_timestamps && self.values.is_timestamp(text) => {
                DataType::Timestamp
            }
            _ if self.primitives_as_strings => DataType::String,
            Kind::Boolean => DataType::Boolean,
            Kind::Integer if text == "-0" => DataType::Double,
            Kind::Integer if text.len() <= SHORT_NUMBER || text.parse::<i64>().is_ok() => {
                DataType::Long
            }
            // Spark takes a double for more than 38 digits, and so loses most of them.
            Kind::Integer => decimal().unwrap_or(DataType::String),
            Kind::Float
                if self.prefers_decimals
                    && let Some(decimal) = decimal() =>
            {
                decimal
            }
            Kind::Float => DataType::Double,
            _ => DataType::String,
        }
    }

    /// Fields are sorted by name. `None` stands for a struct with no fields, which Spark drops.
    #[recursive::recursive]
    pub fn data_type(&self, shape: &Shape) -> Option<DataType> {
        match shape {
            Shape::Scalar(DataType::Null) => (!self.drops_null_fields).then_some(DataType::String),
            Shape::Number(DataType::Double, digits) => Some(digits.data_type()),
            Shape::Scalar(data_type) | Shape::Number(data_type, _) => Some(data_type.clone()),
            Shape::Array(element) => Some(DataType::array(self.data_type(element)?, true)),
            Shape::Object(members, _) => {
                let mut fields: Vec<_> = members
                    .iter()
                    .filter_map(|(name, (shape, _))| Some(Field::new(name, self.data_type(shape)?)))
                    .collect();
                fields.sort_by(|a, b| a.name.encode_utf16().cmp(b.name.encode_utf16()));
                (!fields.is_empty()).then(|| DataType::struct_of(fields))
            }
        }
    }
}
