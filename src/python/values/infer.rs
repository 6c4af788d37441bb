//! The schema that `createDataFrame` infers, from every row.

use std::collections::HashMap;

use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::Kind;
use crate::error::{Class, Result};
use crate::plan::{DataType, Field};

pub fn fields(rows: &[Bound<PyAny>]) -> PyResult<Vec<Field>> {
    if rows.is_empty() {
        return Err(Class::Value
            .error("CANNOT_INFER_EMPTY_SCHEMA", "With no rows, a schema must be given.")
            .into());
    }
    let fields = widened(Vec::new(), rows)?;
    match fields.iter().find(|field| field.data_type.contains(&|inner| *inner == DataType::Null)) {
        Some(unknown) => {
            let message = format!("No value shows the type of `{}`. Give a schema.", unknown.name);
            Err(Class::Value.error("CANNOT_DETERMINE_TYPE", message).into())
        }
        None => Ok(fields),
    }
}

/// The fields that hold these rows, and those of the `earlier` schemas.
pub fn widened(earlier: Vec<Vec<Field>>, rows: &[Bound<PyAny>]) -> PyResult<Vec<Field>> {
    let mut fields = Vec::new();
    for others in earlier.into_iter().map(Ok).chain(rows.iter().map(|row| row_fields(row, 0))) {
        merge_fields(&mut fields, others?)?;
    }
    Ok(fields)
}

/// The keys of a dict and the attributes of an object are sorted.
fn row_fields(row: &Bound<PyAny>, depth: usize) -> PyResult<Vec<Field>> {
    let depth = DataType::deeper(depth)?;
    let by_key = |dict: &Bound<PyAny>| {
        let member = |(key, value): (Bound<PyAny>, Bound<PyAny>)| {
            Ok(Field::new(key.extract::<String>()?, data_type(&value, depth)?))
        };
        let mut fields = dict.cast::<PyDict>()?.iter().map(member).collect::<PyResult<Vec<_>>>()?;
        fields.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(fields)
    };
    match Kind::of(row)? {
        Kind::Dict => by_key(row),
        Kind::Tuple | Kind::List => {
            let names = row
                .getattr_opt("__fields__")?
                .map_or_else(|| row.getattr_opt("_fields"), |names| Ok(Some(names)))?;
            let mut names =
                names.map_or(Ok(Vec::new()), |names| names.extract::<Vec<String>>())?.into_iter();
            let member = |(index, value): (usize, PyResult<Bound<PyAny>>)| {
                Ok(Field::new(
                    names.next().unwrap_or_else(|| format!("_{}", index + 1)),
                    data_type(&value?, depth)?,
                ))
            };
            row.try_iter()?.enumerate().map(member).collect()
        }
        Kind::Other if let Some(attributes) = row.getattr_opt("__dict__")? => by_key(&attributes),
        _ => {
            let message = format!(
                "No schema can be inferred from a value of type `{}`.",
                row.get_type().name()?
            );
            Err(Class::Type.error("CANNOT_INFER_SCHEMA_FOR_TYPE", message).into())
        }
    }
}

/// The limit on depth also stops at a list that holds itself.
#[recursive::recursive]
pub fn data_type(value: &Bound<PyAny>, depth: usize) -> PyResult<DataType> {
    let common = |values: &Bound<PyAny>| {
        let depth = DataType::deeper(depth)?;
        values.try_iter()?.try_fold(DataType::Null, |all, value| {
            PyResult::Ok(merge(all, data_type(&value?, depth)?)?)
        })
    };
    Ok(match Kind::of(value)? {
        Kind::None => DataType::Null,
        Kind::Bool => DataType::Boolean,
        Kind::Int => DataType::Long,
        Kind::Float => DataType::Double,
        Kind::Text => DataType::String,
        Kind::Bytes => DataType::Binary,
        Kind::Decimal => DataType::Decimal(38, 18),
        Kind::DateTime => DataType::Timestamp,
        Kind::Date => DataType::Date,
        Kind::Time => DataType::TIME,
        Kind::Delta => DataType::DAY_TIME,
        Kind::Variant => DataType::Variant,
        Kind::List => DataType::array(common(value)?, true),
        Kind::Dict => {
            DataType::map(common(value)?, common(value.cast::<PyDict>()?.values().as_any())?, true)
        }
        Kind::Packed => DataType::array(packed_type(value)?, false),
        Kind::Other if !value.hasattr("__dict__")? => {
            let message =
                format!("No Spark type holds a value of type `{}`.", value.get_type().name()?);
            return Err(Class::Type.error("CANNOT_INFER_TYPE_FOR_FIELD", message).into());
        }
        Kind::Tuple | Kind::Other => DataType::struct_of(row_fields(value, depth)?),
    })
}

/// An unsigned integer takes the next wider type.
fn packed_type(array: &Bound<PyAny>) -> PyResult<DataType> {
    let code: char = array.getattr("typecode")?.extract()?;
    let bytes = array.getattr("itemsize")?.extract::<usize>()? << u8::from(code.is_uppercase());
    Ok(match (code, bytes) {
        ('f', _) => DataType::Float,
        ('d', _) => DataType::Double,
        ('u' | 'w', _) => DataType::String,
        (_, 1) => DataType::Byte,
        (_, 2) => DataType::Short,
        (_, 4) => DataType::Integer,
        _ => DataType::Long,
    })
}

#[recursive::recursive]
fn merge(a: DataType, b: DataType) -> Result<DataType> {
    use DataType::{Array, Map, Null, String, Struct};
    let inner = |a: &DataType, b: &DataType| merge(a.clone(), b.clone());
    Ok(match (a, b) {
        (a, b) if a == b => a,
        (Null, other) | (other, Null) => other,
        (String, other) | (other, String) if !other.is_nested() => String,
        (Array { element: a, .. }, Array { element: b, .. }) => {
            DataType::array(inner(&a, &b)?, true)
        }
        (Map { key: k, value: a, .. }, Map { key: l, value: b, .. }) => {
            DataType::map(inner(&k, &l)?, inner(&a, &b)?, true)
        }
        (Struct(a), Struct(b)) => {
            let mut fields = a.to_vec();
            merge_fields(&mut fields, b.to_vec())?;
            DataType::struct_of(fields)
        }
        (a, b) => {
            return Err(Class::Type.error(
                "CANNOT_MERGE_TYPE",
                format!("One column holds both {a} and {b}. Convert the values, or give a schema."),
            ));
        }
    })
}

fn merge_fields(fields: &mut Vec<Field>, others: Vec<Field>) -> Result<()> {
    let (known, mut by_name) = (fields.len(), None);
    for (index, other) in others.into_iter().enumerate() {
        let same_place = (index < known && fields[index].name == other.name).then_some(index);
        let positions = || -> HashMap<_, _> {
            (0..known).rev().map(|position| (fields[position].name.clone(), position)).collect()
        };
        match same_place.or_else(|| by_name.get_or_insert_with(positions).get(&other.name).copied())
        {
            Some(position) => {
                fields[position].data_type =
                    merge(fields[position].data_type.clone(), other.data_type)?
            }
            None => fields.push(other),
        }
    }
    Ok(())
}
