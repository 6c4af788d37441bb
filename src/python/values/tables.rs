//! Arrow tables from and for other libraries.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{
    DataType as Arrow, Field as ArrowField, Schema, SchemaRef, TimestampMicrosecondType,
    TimestampNanosecondType,
};

use super::with_room;
use crate::error::{Class, Error, Result};
use crate::execute::batch_of;
use crate::plan::{DataType, Field, LocalData, arrow_schema};
use crate::session::Table;
use crate::values::cast::{Converter, Mode, castable};
use crate::values::time::Zone;
use crate::values::variant::check_variants;

/// Columns match the `wanted` fields by position. A timestamp with no zone is taken to be in `zone`.
pub fn from_arrow(
    batches: &[RecordBatch],
    schema: &Schema,
    wanted: Option<Vec<Field>>,
    zone: &Zone,
) -> Result<LocalData> {
    let DataType::Struct(found) = DataType::from_arrow(&Arrow::Struct(schema.fields().clone()))?
    else {
        return Err(Error::internal("a schema that is not a struct"));
    };
    let fields = wanted.unwrap_or_else(|| {
        found
            .iter()
            .map(|field| field.replacing(&DataType::TimestampNtz, &DataType::Timestamp))
            .collect()
    });
    if fields.len() != found.len() {
        let message = format!(
            "The schema has {} fields, but the data has {} columns.",
            fields.len(),
            found.len()
        );
        return Err(Class::Value.error("AXIS_LENGTH_MISMATCH", message));
    }
    let convert = |batch: &RecordBatch| {
        let columns = batch.columns().iter().zip(found.iter().zip(&fields));
        let columns =
            columns.map(|(column, (found, field))| convert(column, &found.data_type, field, zone));
        batch_of(arrow_schema(&fields), columns.collect::<Result<_>>()?, batch.num_rows())
    };
    let batches = with_room(|| batches.iter().map(convert).collect::<Result<_>>())?;
    Ok(LocalData { batches, fields })
}

fn convert(column: &ArrayRef, from: &DataType, field: &Field, zone: &Zone) -> Result<ArrayRef> {
    let Field { name, data_type: to, .. } = field;
    let refuse = |why: String| {
        Class::Value
            .error("CANNOT_CONVERT_TYPE", format!("The column `{name}` cannot become {to}: {why}."))
    };
    if !castable(from, to, true) {
        return Err(refuse(format!("it is {from}")));
    }
    let column = &match column.as_primitive_opt::<TimestampNanosecondType>() {
        // Arrow would round a time before 1970 up.
        Some(nanos) => {
            let micros = nanos.unary::<_, TimestampMicrosecondType>(|nanos| nanos.div_euclid(1000));
            Arc::new(micros.with_data_type(from.to_arrow()))
        }
        None => column.clone(),
    };
    let strictly = CastOptions { safe: false, ..CastOptions::default() };
    let column = cast_with_options(column, &from.to_arrow(), &strictly)
        .map_err(|error| refuse(error.to_string()))?;
    check_variants(&column, from)?;
    let converter = Converter { mode: Mode::Ansi, zone };
    let converted = converter.convert(&column, from, to)?;
    if let Some(fraction) = lost_fraction(&converter, &column, from, to)? {
        return Err(refuse(format!("it holds a fraction, {fraction}")));
    }
    if !field.nullable && converted.logical_null_count() > 0 {
        return Err(refuse("it holds a null, and the field is not nullable".to_owned()));
    }
    Ok(converted)
}

/// A number, at any depth, whose fraction the conversion would cut off.
#[recursive::recursive]
fn lost_fraction(
    converter: &Converter,
    column: &ArrayRef,
    from: &DataType,
    to: &DataType,
) -> Result<Option<String>> {
    let parts = match (from, to) {
        _ if from == to || from.is_integral() => Vec::new(),
        _ if from.is_numeric() && to.is_integral() => {
            let whole = converter.convert(&converter.convert(column, from, to)?, to, from)?;
            let differs = arrow::compute::kernels::cmp::neq(&whole, column)?;
            let fractions = arrow::compute::filter(column, &differs)?;
            let texts = converter.convert(&fractions, from, &DataType::String)?;
            // Arrow tells -0.0 from 0.0.
            let mut texts = texts.as_string::<i32>().iter().flatten();
            return Ok(texts.find(|text| *text != "-0.0").map(str::to_owned));
        }
        (DataType::Array { element: from, .. }, DataType::Array { element: to, .. }) => {
            vec![(column.as_list::<i32>().values(), &**from, &**to)]
        }
        (
            DataType::Map { key: from_key, value: from, .. },
            DataType::Map { key: to_key, value: to, .. },
        ) => {
            let maps = column.as_map();
            vec![(maps.keys(), &**from_key, &**to_key), (maps.values(), &**from, &**to)]
        }
        (DataType::Struct(from), DataType::Struct(to)) => {
            let members = column.as_struct().columns().iter().zip(from.iter().zip(to.iter()));
            members.map(|(member, (from, to))| (member, &from.data_type, &to.data_type)).collect()
        }
        _ => Vec::new(),
    };
    let mut found =
        parts.into_iter().map(|(part, from, to)| lost_fraction(converter, part, from, to));
    found.find_map(Result::transpose).transpose()
}

/// With a `zone`, timestamps become the naive times that its clocks show, as pandas gets them.
pub fn to_arrow(table: &Table, zone: Option<&Zone>) -> Result<(Vec<RecordBatch>, SchemaRef)> {
    let exported = |field: &Field| {
        zone.map_or_else(
            || field.clone(),
            |_| field.replacing(&DataType::Timestamp, &DataType::TimestampNtz),
        )
    };
    let fields: Vec<_> = table.fields.iter().map(exported).collect();
    let arrow_field =
        |field: &Field| ArrowField::new(&field.name, field.data_type.to_arrow(), field.nullable);
    let schema = Arc::new(Schema::new(fields.iter().map(arrow_field).collect::<Vec<_>>()));
    let converter = Converter { mode: Mode::Ansi, zone: &zone.cloned().unwrap_or_else(Zone::utc) };
    let convert = |batch: &RecordBatch| {
        let columns = batch.columns().iter().zip(table.fields.iter().zip(&fields));
        let columns = columns
            .map(|(column, (from, to))| converter.convert(column, &from.data_type, &to.data_type));
        batch_of(schema.clone(), columns.collect::<Result<_>>()?, batch.num_rows())
    };
    Ok((with_room(|| table.batches.iter().map(convert).collect::<Result<_>>())?, schema))
}
