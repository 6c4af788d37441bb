//! `withField` and `dropFields`: a struct with one field changed, at any depth.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StructArray};
use arrow::datatypes::{DataType as Arrow, Int32Type};

use super::kernel::Args;
use super::{Call, Function, Typed};
use crate::error::{Class, Error, Result};
use crate::plan::{DataType, Field, parse_name};

pub const FUNCTIONS: &[Function] =
    &[("$with_field", 3..=3, update), ("$drop_field", 2..=2, update)];

fn update(call: Call) -> Result<Typed> {
    let (base, value) = (call.args[0].clone(), call.args.get(2).cloned());
    let path = call.args[1].value().and_then(|path| path.try_as_str()?);
    let path = parse_name(path.ok_or_else(|| call.unexpected(1, "constant text"))?)?;
    let change =
        value.as_ref().map_or("dropfield()".into(), |value| format!("WithField({})", value.name));
    let earlier = base.name.strip_prefix("update_fields(").and_then(|rest| rest.strip_suffix(')'));
    let call = call.named(format!("update_fields({}, {change})", earlier.unwrap_or(&base.name)));
    let mut positions = Vec::new();
    let output = updated_type(&call, &base.data_type, &path, value.as_ref(), &mut positions)?;
    let nullable = base.nullable;
    let positions = positions.into_iter().map(|at| Typed::constant(at as i32, DataType::Integer));
    let args = [base, value.map_or_else(|| Typed::null(DataType::Null), Ok)?];
    let call = Call { args: args.into_iter().chain(positions).collect(), ..call };
    Ok(call.kernel(output, run)?.with_nullable(nullable))
}

/// Also notes the position of each name in the path. That of a new field is past the end.
fn updated_type(
    call: &Call,
    base: &DataType,
    path: &[String],
    value: Option<&Typed>,
    positions: &mut Vec<usize>,
) -> Result<DataType> {
    let (DataType::Struct(fields), [name, rest @ ..]) = (base, path) else {
        return Err(call.unexpected(0, "a struct"));
    };
    let mut fields = fields.to_vec();
    let found = fields.iter().position(|field| call.rules.same_name(&field.name, name));
    positions.push(found.unwrap_or(fields.len()));
    let field =
        |value: &Typed| Field::new(name, value.data_type.clone()).with_nullable(value.nullable);
    match (found, rest, value) {
        (Some(at), [], Some(value)) => fields[at] = field(value),
        (None, [], value) => fields.extend(value.map(field)),
        (Some(_), [], None) if fields.len() == 1 => {
            return Err(
                call.mismatch("DATATYPE_MISMATCH.CANNOT_DROP_ALL_FIELDS", "no field would be left")
            );
        }
        (Some(at), [], None) => drop(fields.remove(at)),
        (Some(at), ..) => {
            fields[at].data_type =
                updated_type(call, &fields[at].data_type, rest, value, positions)?
        }
        (None, ..) => {
            return Err(Class::Analysis
                .error("FIELD_NOT_FOUND", format!("The struct has no field `{name}`.")));
        }
    }
    Ok(DataType::struct_of(fields))
}

fn run(args: &Args) -> Result<ArrayRef> {
    let position = |index| Ok(args.array(index)?.as_primitive::<Int32Type>().value(0) as usize);
    let path = (2..args.types.len()).map(position).collect::<Result<Vec<_>>>()?;
    rebuild(&args.array(0)?, &path, args.array(1)?, &args.output.to_arrow())
}

fn rebuild(base: &ArrayRef, path: &[usize], value: ArrayRef, output: &Arrow) -> Result<ArrayRef> {
    let (Arrow::Struct(fields), &[at, ref rest @ ..]) = (output, path) else {
        return Err(Error::internal("a field of a non-struct"));
    };
    let mut columns = base.as_struct().columns().to_vec();
    match fields.len().cmp(&columns.len()) {
        _ if !rest.is_empty() => {
            columns[at] = rebuild(&columns[at], rest, value, fields[at].data_type())?
        }
        std::cmp::Ordering::Less => drop(columns.remove(at)),
        std::cmp::Ordering::Greater => columns.push(value),
        std::cmp::Ordering::Equal => {
            columns.get_mut(at).into_iter().for_each(|old| *old = value.clone())
        }
    }
    Ok(Arc::new(StructArray::try_new(fields.clone(), columns, base.nulls().cloned())?))
}
