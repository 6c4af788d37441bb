//! The arrays of plain values inside a nested one. Parquet stores each as a column, in this order.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType as Arrow, FieldRef};

use crate::error::Result;
use crate::plan::{DataType, arrow_fields, list_element, map_entries};

/// The array with each leaf replaced by one of the same length.
#[recursive::recursive]
pub fn map_leaves(
    array: &ArrayRef,
    replace: &mut dyn FnMut(&ArrayRef) -> Result<ArrayRef>,
) -> Result<ArrayRef> {
    let nulls = array.nulls().cloned();
    Ok(match array.data_type() {
        Arrow::Struct(fields) => {
            let members = array.as_struct().columns().iter();
            let members = members.map(|member| map_leaves(member, replace));
            let members = members.collect::<Result<Vec<_>>>()?;
            let fields = fields.iter().zip(&members).map(|(field, member)| retyped(field, member));
            let fields = fields.collect();
            Arc::new(StructArray::try_new_with_length(fields, members, nulls, array.len())?)
        }
        Arrow::List(element) => {
            let lists = array.as_list::<i32>();
            let (offsets, items) = in_use(lists.offsets(), lists.values().as_ref());
            let items = map_leaves(&items, replace)?;
            Arc::new(ListArray::try_new(retyped(element, &items), offsets, items, nulls)?)
        }
        Arrow::Map(entry, sorted) => {
            let maps = array.as_map();
            let (offsets, entries) = in_use(maps.offsets(), maps.entries());
            let entries = map_leaves(&entries, replace)?;
            let (entry, entries) = (retyped(entry, &entries), entries.as_struct().clone());
            Arc::new(MapArray::try_new(entry, offsets, entries, nulls, *sorted)?)
        }
        _ => replace(array)?,
    })
}

/// An array that a library has made, as our type of the same shape. `convert` does the leaves.
#[recursive::recursive]
pub fn convert_leaves(
    array: &ArrayRef,
    to: &DataType,
    convert: &dyn Fn(&ArrayRef, &DataType) -> Result<ArrayRef>,
) -> Result<ArrayRef> {
    let nulls = array.nulls().cloned();
    Ok(match (array.data_type(), to) {
        (Arrow::Struct(_), DataType::Struct(fields)) => {
            let members = array.as_struct().columns().iter().zip(fields.iter());
            let members = members.map(|(it, field)| convert_leaves(it, &field.data_type, convert));
            let (fields, members) = (arrow_fields(fields), members.collect::<Result<_>>()?);
            Arc::new(StructArray::try_new_with_length(fields, members, nulls, array.len())?)
        }
        (Arrow::List(_), DataType::Array { element, .. }) => {
            let lists = array.as_list::<i32>();
            let items = convert_leaves(lists.values(), element, convert)?;
            let offsets = lists.offsets().clone();
            Arc::new(ListArray::try_new(list_element(element), offsets, items, nulls)?)
        }
        (Arrow::Map(..), DataType::Map { key, value, .. }) => {
            let (maps, (entries, pair)) = (array.as_map(), map_entries(key, value));
            let keys = convert_leaves(maps.keys(), key, convert)?;
            let values = convert_leaves(maps.values(), value, convert)?;
            let pairs = StructArray::try_new(pair, vec![keys, values], None)?;
            Arc::new(MapArray::try_new(entries, maps.offsets().clone(), pairs, nulls, false)?)
        }
        _ => convert(array, to)?,
    })
}

fn retyped(field: &FieldRef, values: &ArrayRef) -> FieldRef {
    Arc::new(field.as_ref().clone().with_data_type(values.data_type().clone()))
}

/// A slice of lists still holds the items of the rows around it.
pub fn in_use(offsets: &OffsetBuffer<i32>, items: &dyn Array) -> (OffsetBuffer<i32>, ArrayRef) {
    let (start, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
    let offsets = match start {
        0 => offsets.clone(),
        _ => OffsetBuffer::from_lengths(offsets.lengths()),
    };
    (offsets, items.slice(start, end - start))
}
