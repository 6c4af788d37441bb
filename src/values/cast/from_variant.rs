//! Variants as columns of other types. Each plain value is cast as a column of its own type would be.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Decimal128Array, Float32Array, Float64Array,
    ListArray, MapArray, StringArray, StructArray, new_null_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use indexmap::IndexMap;

use super::{Converter, Mode, castable, from_longs};
use crate::error::{Class, Result};
use crate::plan::{DataType, MAX_PRECISION, arrow_fields, list_element, map_entries};
use crate::values::time::MICROS_PER_SECOND;
use crate::values::variant::{Node, Scalar, Variant, to_json, variant_column};

type Value<'a> = Option<Variant<'a, 'a>>;

fn is_present(value: &Value) -> bool {
    !matches!(value, None | Some(Variant::Null))
}

impl Converter<'_> {
    /// A value that does not convert is null under `Mode::Try`, and otherwise an error.
    #[recursive::recursive]
    pub fn convert_variants(&self, values: &[Value], to: &DataType) -> Result<ArrayRef> {
        let converted: ArrayRef = match to {
            DataType::Variant => {
                return variant_column(values.len(), |row, put| {
                    values[row].clone().map_or(Ok(()), |value| put(&Node::of(value)))
                });
            }
            DataType::Array { element, .. } => {
                let mut items = Vec::new();
                let (offsets, nulls) = spans(values, |value| match value {
                    Variant::List(list) => {
                        items.extend(list.iter().map(Some));
                        Some(list.len())
                    }
                    _ => None,
                });
                let items = self.convert_variants(&items, element)?;
                Arc::new(ListArray::try_new(list_element(element), offsets, items, Some(nulls))?)
            }
            DataType::Map { key, value, .. } => {
                let mut pairs: (Vec<_>, Vec<_>) = Default::default();
                let (offsets, nulls) = spans(values, |value| match value {
                    Variant::Object(object) => {
                        pairs.extend(object.iter().map(|(key, member)| (key, Some(member))));
                        Some(object.len())
                    }
                    _ => None,
                });
                let (entries, pair) = map_entries(key, value);
                let keys: ArrayRef = Arc::new(StringArray::from(pairs.0));
                let columns = vec![keys, self.convert_variants(&pairs.1, value)?];
                let pairs = StructArray::try_new(pair, columns, None)?;
                Arc::new(MapArray::try_new(entries, offsets, pairs, Some(nulls), false)?)
            }
            DataType::Struct(fields) => {
                let members = fields.iter().map(|field| {
                    let members =
                        values.iter().map(|it| it.as_ref()?.get_object_field(&field.name));
                    self.convert_variants(&Vec::from_iter(members), &field.data_type)
                });
                let members = members.collect::<Result<_>>()?;
                let nulls = values.iter().map(|value| matches!(value, Some(Variant::Object(_))));
                let (fields, nulls) = (arrow_fields(fields), Some(nulls.collect()));
                Arc::new(StructArray::try_new_with_length(fields, members, nulls, values.len())?)
            }
            _ => self.plain_values(values, to)?,
        };
        let has_failed = |row: &usize| is_present(&values[*row]) && converted.is_null(*row);
        match (0..values.len()).find(has_failed).and_then(|row| values[row].as_ref()) {
            Some(value) if self.mode != Mode::Try => {
                let shown: String = to_json(value, self.zone).chars().take(100).collect();
                let message = format!(
                    "The variant {shown} cannot be cast to {}. Use `try_variant_get` to get NULL instead.",
                    to.sql()
                );
                Err(Class::Runtime.error("INVALID_VARIANT_CAST", message))
            }
            _ => Ok(converted),
        }
    }

    /// Null where a value does not convert.
    fn plain_values(&self, values: &[Value], to: &DataType) -> Result<ArrayRef> {
        let mut groups: IndexMap<DataType, Vec<Scalar>> = IndexMap::new();
        groups.insert(DataType::Null, vec![Scalar::Null]);
        let mut places = Vec::with_capacity(values.len());
        for value in values {
            let as_text = |nested| Scalar::Text(to_json(nested, self.zone).into());
            let scalar = value.as_ref().and_then(|value| {
                Scalar::of(value).or_else(|| (*to == DataType::String).then(|| as_text(value)))
            });
            let scalar = scalar.filter(|it| *to != DataType::Timestamp || fits_timestamp(it));
            let scalar = scalar.unwrap_or(Scalar::Null);
            let group = groups.entry(match scalar {
                Scalar::Decimal(_, scale) => DataType::Decimal(MAX_PRECISION, scale),
                _ => scalar.data_type(),
            });
            let (number, group) = (group.index(), group.or_default());
            places.push((number, group.len()));
            group.push(scalar);
        }
        let converter = Converter { mode: Mode::Try, zone: self.zone };
        let convert = |(from, group): (&DataType, &Vec<Scalar>)| match castable(from, to, true) {
            true => converter.convert(&column_of(group, from)?, from, to),
            false => Ok(new_null_array(&to.to_arrow(), group.len())),
        };
        let converted = groups.iter().map(convert).collect::<Result<Vec<_>>>()?;
        let converted = Vec::from_iter(converted.iter().map(AsRef::as_ref));
        Ok(arrow::compute::interleave(&converted, &places)?)
    }
}

/// A cast of a column would let a number of seconds wrap around.
fn fits_timestamp(scalar: &Scalar) -> bool {
    let seconds = match scalar {
        Scalar::Long(seconds) => i128::from(*seconds),
        Scalar::Decimal(unscaled, scale) => unscaled / 10_i128.pow((*scale).into()),
        _ => 0,
    };
    seconds.abs() < (i64::MAX / MICROS_PER_SECOND).into()
}

/// `length` says how many items a value has, if it is of the wanted kind.
fn spans<'a>(
    values: &[Value<'a>],
    mut length: impl FnMut(&Variant<'a, 'a>) -> Option<usize>,
) -> (OffsetBuffer<i32>, NullBuffer) {
    let lengths = Vec::from_iter(values.iter().map(|value| length(value.as_ref()?)));
    let offsets = OffsetBuffer::from_lengths(lengths.iter().map(|length| length.unwrap_or(0)));
    (offsets, lengths.iter().map(Option::is_some).collect())
}

/// The values are all of this type.
fn column_of(values: &[Scalar], data_type: &DataType) -> Result<ArrayRef> {
    macro_rules! collect {
        ($array:ty, $($pattern:pat => $value:expr),+) => {
            <$array>::from_iter(values.iter().map(|value| match value {
                $($pattern => Some($value),)+
                _ => None,
            }))
        };
    }
    Ok(match data_type {
        DataType::Null => new_null_array(&data_type.to_arrow(), values.len()),
        DataType::Boolean => Arc::new(collect!(BooleanArray, Scalar::Boolean(it) => *it)),
        DataType::Float => Arc::new(collect!(Float32Array, Scalar::Float(it) => *it)),
        DataType::Double => Arc::new(collect!(Float64Array, Scalar::Double(it) => *it)),
        DataType::String => Arc::new(collect!(StringArray, Scalar::Text(it) => it)),
        DataType::Binary => Arc::new(collect!(BinaryArray, Scalar::Binary(it) => it)),
        DataType::Decimal(..) => Arc::new(
            collect!(Decimal128Array, Scalar::Decimal(it, _) => *it)
                .with_data_type(data_type.to_arrow()),
        ),
        _ => {
            let longs = collect!(
                arrow::array::Int64Array,
                Scalar::Long(it) | Scalar::Timestamp(it) | Scalar::TimestampNtz(it) => *it,
                Scalar::Date(days) => i64::from(*days)
            );
            from_longs(longs, data_type)?
        }
    })
}
