//! Building arrays and structs, and taking values out of them and out of maps.

use std::sync::Arc;

use arrow::array::{Array, AsArray, ListArray, StructArray, new_empty_array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::concat;
use arrow::datatypes::Int32Type;

use super::lookup::{indexed, map_value};
use super::pieces::split_piece;
use crate::error::{Class, Error, Result};
use crate::functions::{Call, Function, MANY, Rules, Typed};
use crate::plan::{DataType, Field, arrow_fields, list_element};
use crate::values::arrays::member;
use crate::values::copy::take;
use crate::values::sizes::{check_bytes, sizer};

pub const FUNCTIONS: &[Function] =
    &[("array", 0..=MANY, array), ("named_struct", 0..=MANY, named_struct)];

/// The kernel that takes a field out of a struct. Its second argument is the field's position.
pub const STRUCT_FIELD: &str = "struct_field";

fn array(mut call: Call) -> Result<Typed> {
    let element = call.unify(0..call.args.len())?;
    let output = DataType::array(element, call.args.iter().any(|arg| arg.nullable));
    let result = call.kernel(output, |args| {
        let columns = args.arrays()?;
        let columns: Vec<_> = columns.iter().map(AsRef::as_ref).collect();
        let (rows, width) = (args.rows, columns.len());
        check_bytes(columns.iter().map(|column| sizer(*column)(0..rows)).sum())?;
        let element = list_element(args.types.first().unwrap_or(&DataType::Null));
        let values = match columns.is_empty() {
            true => new_empty_array(element.data_type()),
            false => {
                let mut places = vec![0; rows * width];
                for (row, places) in places.chunks_exact_mut(width).enumerate() {
                    places
                        .iter_mut()
                        .zip(0..)
                        .for_each(|(it, column)| *it = (column * rows + row) as u32);
                }
                take(&concat(&columns)?, &places.into())?
            }
        };
        let offsets = OffsetBuffer::from_repeated_length(columns.len(), args.rows);
        Ok(Arc::new(ListArray::try_new(element, offsets, values, None)?))
    })?;
    Ok(result.with_nullable(false))
}

fn named_struct(call: Call) -> Result<Typed> {
    let (pairs, []) = call.args.as_chunks() else {
        return Err(call.mismatch("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "each name needs a value"));
    };
    let member = |[name, value]: &[Typed; 2]| match name.value().and_then(|name| name.try_as_str())
    {
        Some(Some(name)) => Ok((name.to_owned(), value.clone())),
        Some(None) => Err(call.mismatch("DATATYPE_MISMATCH.UNEXPECTED_NULL", "a name is null")),
        None => Err(call.mismatch(
            "DATATYPE_MISMATCH.CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING",
            "each name must be constant text",
        )),
    };
    let members = pairs.iter().map(member).collect::<Result<_>>()?;
    Ok(make_struct(members, call.rules)?.named(&call.name))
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
    if let Some(piece) = split_piece(&base, &key, rules)? {
        return Ok(piece.named(name));
    }
    let base_type = base.data_type.clone();
    let call = |function| Call::new(function, vec![base, key], rules).named(name);
    let result = match &base_type {
        DataType::Array { element, .. } => call("array_element")
            .taking(&[base_type.clone(), DataType::Integer])?
            .kernel((**element).clone(), |args| indexed(args, args.rules.ansi)),
        DataType::Map { key, value, .. } => call("map_value")
            .taking(&[base_type.clone(), (**key).clone()])?
            .kernel((**value).clone(), map_value),
        DataType::Null => Typed::null(DataType::Null).map(|null| null.named(call("").name)),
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
    let result = Call::new(STRUCT_FIELD, args, rules).total_kernel(output, |args| {
        let position = args.array(1)?.as_primitive::<Int32Type>().value(0) as usize;
        let base = args.array(0)?;
        match (base.as_list_opt::<i32>(), args.output) {
            (Some(lists), DataType::Array { element, .. }) => {
                let (offsets, nulls) = (lists.offsets().clone(), lists.nulls().cloned());
                Ok(Arc::new(ListArray::try_new(
                    list_element(element),
                    offsets,
                    member(lists.values(), position)?,
                    nulls,
                )?))
            }
            _ => member(&base, position),
        }
    })?;
    Ok(result.with_nullable(nullable))
}
