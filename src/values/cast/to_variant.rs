//! Columns of other types as variants.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{Date32Type, Decimal128Type, Float32Type, Float64Type};
use arrow::temporal_conversions::timestamp_us_to_datetime;
use indexmap::IndexMap;

use super::to_longs;
use crate::error::{Class, Error, Result};
use crate::plan::DataType;
use crate::values::arrays::{presence, span};
use crate::values::variant::{Node, variant_column, variants_of};

/// Whether a variant holds such values. A cast takes no struct or map, since an object keeps
/// neither the order of fields nor a repeated name.
#[recursive::recursive]
pub fn fits_variant(data_type: &DataType, takes_objects: bool) -> bool {
    let fits = |inner| fits_variant(inner, takes_objects);
    match data_type {
        DataType::Array { element, .. } => fits(element),
        DataType::Map { key, value, .. } => {
            takes_objects && **key == DataType::String && fits(value)
        }
        DataType::Struct(fields) => takes_objects && fields.iter().all(|it| fits(&it.data_type)),
        other => !other.is_interval() && !other.is_time(),
    }
}

pub fn to_variants(array: &ArrayRef, from: &DataType) -> Result<ArrayRef> {
    let (is_present, node) = (presence(array), nodes(array, from)?);
    variant_column(array.len(), |row, put| if is_present(row) { put(&node(row)?) } else { Ok(()) })
}

type Nodes<'a> = Box<dyn Fn(usize) -> Result<Node<'a>> + 'a>;

#[recursive::recursive]
fn nodes<'a>(array: &'a ArrayRef, data_type: &'a DataType) -> Result<Nodes<'a>> {
    let is_present = presence(array);
    let node = present_nodes(array, data_type)?;
    Ok(Box::new(move |row| if is_present(row) { node(row) } else { Ok(Node::NULL) }))
}

fn present_nodes<'a>(array: &'a ArrayRef, data_type: &'a DataType) -> Result<Nodes<'a>> {
    let leaves = |node: Box<dyn Fn(usize) -> Option<Node<'a>> + 'a>| -> Nodes<'a> {
        let too_far = move || {
            let message = format!("A {} value is out of a variant's range.", data_type.sql());
            Class::Arithmetic.error("CAST_OVERFLOW", message)
        };
        Box::new(move |row| node(row).ok_or_else(too_far))
    };
    Ok(match data_type {
        DataType::Null => Box::new(|_| Ok(Node::NULL)),
        DataType::Boolean => Box::new(|row| Ok(Node::leaf(array.as_boolean().value(row)))),
        DataType::Float => {
            Box::new(|row| Ok(Node::leaf(array.as_primitive::<Float32Type>().value(row))))
        }
        DataType::Double => {
            Box::new(|row| Ok(Node::leaf(array.as_primitive::<Float64Type>().value(row))))
        }
        DataType::String => Box::new(|row| Ok(Node::leaf(array.as_string::<i32>().value(row)))),
        DataType::Binary => Box::new(|row| Ok(Node::leaf(array.as_binary::<i32>().value(row)))),
        DataType::Decimal(_, scale) => leaves(Box::new(|row| {
            Node::decimal(array.as_primitive::<Decimal128Type>().value(row), *scale)
        })),
        DataType::Date => leaves(Box::new(|row| {
            array.as_primitive::<Date32Type>().value_as_date(row).map(Node::leaf)
        })),
        DataType::Timestamp | DataType::TimestampNtz => {
            let (micros, is_instant) = (to_longs(array)?, *data_type == DataType::Timestamp);
            leaves(Box::new(move |row| {
                // The library's own conversion would choose nanoseconds for some values.
                let time = timestamp_us_to_datetime(micros.value(row))?;
                Some(Node::Leaf(match is_instant {
                    true => parquet_variant::Variant::TimestampMicros(time.and_utc()),
                    false => parquet_variant::Variant::TimestampNtzMicros(time),
                }))
            }))
        }
        DataType::Variant => {
            let variants = Vec::from_iter(variants_of(array));
            Box::new(move |row| Ok(variants[row].clone().map_or(Node::NULL, Node::of)))
        }
        DataType::Array { element, .. } => {
            let lists = array.as_list::<i32>();
            let item = nodes(lists.values(), element)?;
            Box::new(move |row| {
                span(lists.offsets(), row).map(&item).collect::<Result<_>>().map(Node::Array)
            })
        }
        DataType::Map { value, .. } => {
            let maps = array.as_map();
            let (keys, value) = (maps.keys().as_string::<i32>(), nodes(maps.values(), value)?);
            Box::new(move |row| {
                object(span(maps.offsets(), row).map(|at| (keys.value(at), value(at))))
            })
        }
        DataType::Struct(fields) => {
            let members = array.as_struct().columns().iter().zip(fields.iter());
            let members =
                members.map(|(it, field)| Ok((&*field.name, nodes(it, &field.data_type)?)));
            let members = members.collect::<Result<Vec<_>>>()?;
            Box::new(move |row| object(members.iter().map(|(name, member)| (*name, member(row)))))
        }
        _ => {
            let integers = to_longs(array)?;
            Box::new(move |row| Ok(Node::integer(integers.value(row))))
        }
    })
}

pub fn repeated_key(key: &str) -> Error {
    let message = format!("A variant's object cannot have the key `{key}` twice.");
    Class::Runtime.error("VARIANT_DUPLICATE_KEY", message)
}

pub fn object<'a>(members: impl Iterator<Item = (&'a str, Result<Node<'a>>)>) -> Result<Node<'a>> {
    let mut object = IndexMap::new();
    for (key, member) in members {
        if object.insert(key, member?).is_some() {
            return Err(repeated_key(key));
        }
    }
    Ok(Node::Object(object))
}
