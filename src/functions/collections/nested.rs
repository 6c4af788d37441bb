//! Building arrays and structs, and taking values out of them and out of maps.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, ListArray, StructArray, UInt32Array, make_comparator, new_empty_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{SortOptions, interleave, is_null, nullif, take};
use arrow::datatypes::Int32Type;

use crate::error::{Class, Error, Result};
use crate::functions::kernel::{Args, ansi_error};
use crate::functions::{Call, Function, MANY, Rules, Typed};
use crate::plan::{DataType, Field, arrow_fields, list_element};

pub const FUNCTIONS: &[Function] = &[("array", 0..=MANY, array)];

/// The kernel that takes a field out of a struct. Its second argument is the field's position.
pub const STRUCT_FIELD: &str = "struct_field";

fn array(mut call: Call) -> Result<Typed> {
    let element = call.unify(0..call.args.len())?;
    let output = DataType::array(element, call.args.iter().any(|arg| arg.nullable));
    let result = call.kernel(output, |args| {
        let columns = args.arrays()?;
        let columns: Vec<_> = columns.iter().map(AsRef::as_ref).collect();
        let cells =
            (0..args.rows).flat_map(|row| (0..columns.len()).map(move |column| (column, row)));
        let element = list_element(args.types.first().unwrap_or(&DataType::Null));
        let values = match columns.is_empty() {
            true => new_empty_array(element.data_type()),
            false => interleave(&columns, &cells.collect::<Vec<_>>())?,
        };
        let offsets = OffsetBuffer::from_repeated_length(columns.len(), args.rows);
        Ok(Arc::new(ListArray::try_new(element, offsets, values, None)?))
    })?;
    Ok(result.with_nullable(false))
}

/// A struct of named values.
pub fn make_struct(members: Vec<(String, Typed)>, rules: &Rules) -> Result<Typed> {
    let field = |(name, value): &(String, Typed)| {
        Field::new(name, value.data_type.clone()).with_nullable(value.nullable)
    };
    let output = DataType::struct_of(members.iter().map(field));
    let call = Call::new("struct", members.into_iter().map(|(_, value)| value).collect(), rules);
    let result = call.kernel(output, |args| match args.output {
        DataType::Struct(fields) => Ok(Arc::new(StructArray::try_new_with_length(
            arrow_fields(fields),
            args.arrays()?,
            None,
            args.rows,
        )?)),
        _ => Err(Error::internal("a struct of another type")),
    })?;
    Ok(result.with_nullable(false))
}

/// `base.key` or `base[key]`.
pub fn extract(base: Typed, key: Typed, rules: &Rules) -> Result<Typed> {
    let field_name = key.value().and_then(|value| value.try_as_str().flatten());
    if let Some((fields, name)) = struct_fields(&base.data_type).zip(field_name) {
        let (position, spelling) =
            (find_field(fields, name, rules)?, format!("{}.{name}", base.name));
        return Ok(struct_field(base, position, rules)?.named(spelling));
    }
    let name = format!("{}[{}]", base.name, key.name);
    let base_type = base.data_type.clone();
    let call = |function| Call::new(function, vec![base, key], rules).named(name);
    let result = match &base_type {
        DataType::Array { element, .. } => call("array_element")
            .taking(&[base_type.clone(), DataType::Integer])?
            .kernel((**element).clone(), array_element),
        DataType::Map { key, value, .. } => call("map_value")
            .taking(&[base_type.clone(), (**key).clone()])?
            .kernel((**value).clone(), map_value),
        DataType::Struct(_) => {
            Err(call("")
                .mismatch("INVALID_EXTRACT_FIELD_TYPE", "a field's name must be constant text"))
        }
        other => {
            let detail = format!("only a struct, an array or a map has parts, not {}", other.sql());
            Err(call("").mismatch("INVALID_EXTRACT_BASE_FIELD_TYPE", detail))
        }
    };
    Ok(result?.with_nullable(true))
}

/// The fields of a struct, or of the structs in an array.
fn struct_fields(data_type: &DataType) -> Option<&[Field]> {
    match data_type {
        DataType::Struct(fields) => Some(fields),
        DataType::Array { element, .. } if let DataType::Struct(fields) = &**element => {
            Some(fields)
        }
        _ => None,
    }
}

fn find_field(fields: &[Field], name: &str, rules: &Rules) -> Result<usize> {
    let mut matches = (0..fields.len()).filter(|index| rules.same_name(&fields[*index].name, name));
    match (matches.next(), matches.next()) {
        (Some(position), None) => Ok(position),
        (Some(_), Some(_)) => Err(Class::Analysis
            .error("AMBIGUOUS_REFERENCE_TO_FIELDS", format!("Several fields are named `{name}`."))),
        _ => {
            let near =
                crate::error::near_names(name, fields.iter().map(|field| field.name.as_str()));
            Err(Class::Analysis.error(
                "FIELD_NOT_FOUND",
                format!("The struct has no field `{name}`. Did you mean {near}?"),
            ))
        }
    }
}

/// The field at a position of a struct, or an array of that field from an array of structs.
pub fn struct_field(base: Typed, position: usize, rules: &Rules) -> Result<Typed> {
    let field = struct_fields(&base.data_type)
        .ok_or_else(|| Error::internal("a field of a non-struct"))?[position]
        .clone();
    let nullable = base.nullable || field.nullable;
    let output = match base.data_type {
        DataType::Struct(_) => field.data_type,
        _ => DataType::array(field.data_type, true),
    };
    let args = vec![base, Typed::constant(position as i32, DataType::Integer)];
    let result = Call::new(STRUCT_FIELD, args, rules).kernel(output, |args| {
        let position = args.array(1)?.as_primitive::<Int32Type>().value(0) as usize;
        // A child may hold any value where its struct is null.
        let child = |structs: &ArrayRef| match structs.as_struct().column(position) {
            child if structs.null_count() == 0 || child.data_type().is_null() => Ok(child.clone()),
            child => nullif(child, &is_null(structs)?),
        };
        let base = args.array(0)?;
        match (base.as_list_opt::<i32>(), args.output) {
            (Some(lists), DataType::Array { element, .. }) => {
                let (offsets, nulls) = (lists.offsets().clone(), lists.nulls().cloned());
                Ok(Arc::new(ListArray::try_new(
                    list_element(element),
                    offsets,
                    child(lists.values())?,
                    nulls,
                )?))
            }
            _ => Ok(child(&base)?),
        }
    })?;
    Ok(result.with_nullable(nullable))
}

fn array_element(args: &Args) -> Result<ArrayRef> {
    let (lists, indexes) = (args.array(0)?, args.array(1)?);
    let lists = lists.as_list::<i32>();
    let positions = indexes.as_primitive::<Int32Type>().iter().enumerate().map(|(row, index)| {
        let length = lists.value_length(row);
        match index.filter(|_| lists.is_valid(row)) {
            Some(index) if (0..length).contains(&index) => {
                Ok(Some((lists.value_offsets()[row] + index) as u32))
            }
            Some(index) if args.rules.ansi => {
                let problem =
                    format!("The index {index} is outside an array of {length} elements.");
                Err(ansi_error(Class::ArrayIndex, "INVALID_ARRAY_INDEX", &problem, "get"))
            }
            _ => Ok(None),
        }
    });
    Ok(take(lists.values(), &positions.collect::<Result<UInt32Array>>()?, None)?)
}

fn map_value(args: &Args) -> Result<ArrayRef> {
    let (maps, keys) = (args.array(0)?, args.array(1)?);
    let maps = maps.as_map();
    let compare = make_comparator(maps.keys(), &keys, SortOptions::default())?;
    let positions = maps.value_offsets().windows(2).enumerate().map(|(row, span)| {
        let mut entries = (span[0] as u32..span[1] as u32).filter(|_| maps.is_valid(row));
        entries.find(|entry| compare(*entry as usize, row).is_eq())
    });
    Ok(take(maps.values(), &positions.collect::<UInt32Array>(), None)?)
}
