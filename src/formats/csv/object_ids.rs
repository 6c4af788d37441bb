//! MongoDB's connector 3 reads an ObjectId as `struct<oid:string>`. In CSV it is just its hex.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, StructArray};

use crate::error::Result;
use crate::plan::{DataType, Field, arrow_fields, list_element};

fn object_id() -> DataType {
    DataType::struct_of([Field::new("oid", DataType::String)])
}

/// The type of what [`as_hex`] returns.
#[recursive::recursive]
pub fn type_as_hex(data_type: &DataType) -> DataType {
    match data_type {
        _ if *data_type == object_id() => DataType::String,
        DataType::Array { element, .. } => DataType::array(type_as_hex(element), true),
        DataType::Struct(fields) => DataType::struct_of(
            fields.iter().map(|field| Field::new(&field.name, type_as_hex(&field.data_type))),
        ),
        other => other.clone(),
    }
}

/// Unwraps the ids in an array, to give it the type `to`.
#[recursive::recursive]
pub fn as_hex(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    Ok(match (array.as_struct_opt(), to) {
        (Some(ids), DataType::String) => ids.flatten().1[0].clone(),
        (Some(structs), DataType::Struct(fields)) => {
            let members = structs
                .columns()
                .iter()
                .zip(fields.iter())
                .map(|(member, field)| as_hex(member, &field.data_type));
            Arc::new(StructArray::try_new_with_length(
                arrow_fields(fields),
                members.collect::<Result<_>>()?,
                array.nulls().cloned(),
                array.len(),
            )?)
        }
        (_, DataType::Array { element, .. }) => {
            let (_, offsets, values, nulls) = array.as_list::<i32>().clone().into_parts();
            Arc::new(ListArray::try_new(
                list_element(element),
                offsets,
                as_hex(&values, element)?,
                nulls,
            )?)
        }
        _ => array.clone(),
    })
}
