//! The functions that give several rows for one. Each is a collection to spread out.

use super::cast::implicit_cast;
use super::collections::make_struct;
use super::{Call, MANY, Rules, Typed, check_arity};
use crate::error::Result;
use crate::plan::DataType;

pub struct Generator {
    /// An array or a map.
    pub items: Typed,
    /// Whether a row without items gives one row of nulls.
    pub outer: bool,
    pub with_position: bool,
    /// Whether an item is a struct whose fields become the columns.
    pub inline: bool,
}

pub fn exists(name: &str) -> bool {
    matches!(name.trim_end_matches("_outer"), "explode" | "posexplode" | "inline")
        || matches!(name, "stack" | "json_tuple")
}

pub fn call(name: &str, args: Vec<Typed>, rules: &Rules) -> Result<Generator> {
    let (outer, with_position) = (name.ends_with("_outer"), name.starts_with("pos"));
    let takes_several = matches!(name, "stack" | "json_tuple");
    check_arity(name, &if takes_several { 2..=MANY } else { 1..=1 }, args.len())?;
    let mut call = Call::new("generator", args, rules).spelt(name);
    let (items, inline) = match (name.trim_end_matches("_outer"), call.arg_type(0)) {
        ("stack", _) => (stack(call)?, true),
        ("json_tuple", _) => (json_tuple(call)?, true),
        ("inline", DataType::Array { element, .. }) if matches!(**element, DataType::Struct(_)) => {
            (call.args.remove(0), true)
        }
        ("inline", _) => return Err(call.unexpected(0, "an array of structs")),
        (_, DataType::Array { .. }) => (call.args.remove(0), false),
        (_, DataType::Map { .. }) => (call.args.remove(0), true),
        _ => return Err(call.unexpected(0, "an array or a map")),
    };
    Ok(Generator { items, outer, with_position, inline })
}

/// An array of structs, whose fields are named with a prefix and a number.
pub fn table(rows: Vec<Vec<Typed>>, prefix: &str, rules: &Rules) -> Result<Typed> {
    let member = |(index, value): (usize, Typed)| (format!("{prefix}{index}"), value);
    let row =
        |row: Vec<Typed>| make_struct(row.into_iter().enumerate().map(member).collect(), rules);
    super::call("array", rows.into_iter().map(row).collect::<Result<_>>()?, rules)
}

fn stack(call: Call) -> Result<Typed> {
    const MAX_ROWS: i64 = 100_000;
    let Some(rows @ 1..=MAX_ROWS) = call.args[0].integer() else {
        let detail = format!("the number of rows must be a constant from 1 to {MAX_ROWS}");
        return Err(call.mismatch("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", detail));
    };
    let values = &call.args[1..];
    let width = values.len().div_ceil(rows as usize);
    let cell = |row: usize, column: usize| {
        let mut types = values.iter().skip(column).step_by(width).map(|value| &value.data_type);
        let wanted = types.find(|found| **found != DataType::Null).unwrap_or(&DataType::Null);
        match values.get(row * width + column) {
            Some(value) if value.data_type.nullable() == wanted.nullable() => {
                Ok(implicit_cast(value.clone(), wanted, call.rules)?.with_nullable(true))
            }
            Some(value) if value.data_type != DataType::Null => {
                let detail =
                    format!("a column holds {} and {}", wanted.sql(), value.data_type.sql());
                Err(call.mismatch("DATATYPE_MISMATCH.STACK_COLUMN_DIFF_TYPES", detail))
            }
            _ => Typed::null(wanted.clone()),
        }
    };
    let rows = (0..rows as usize).map(|row| (0..width).map(|column| cell(row, column)).collect());
    table(rows.collect::<Result<_>>()?, "col", call.rules)
}

fn json_tuple(call: Call) -> Result<Typed> {
    if call.args.iter().any(|arg| arg.data_type != DataType::String) {
        return Err(
            call.mismatch("DATATYPE_MISMATCH.NON_STRING_TYPE", "all arguments must be text")
        );
    }
    let field = |name: &Typed| {
        super::call("json_member", vec![call.args[0].clone(), name.clone()], call.rules)
    };
    table(vec![call.args[1..].iter().map(field).collect::<Result<_>>()?], "c", call.rules)
}
