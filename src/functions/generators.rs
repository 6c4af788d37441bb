//! The functions that give several rows for one. Each is a collection to spread out.

use super::cast::implicit_cast;
use super::collections::make_struct;
use super::registry::{self, Builder, Row};
use super::variants::entries;
use super::{Call, MANY, Rules, Typed};
use crate::error::Result;
use crate::plan::{DataType, Field};

pub struct Generator {
    /// An array or a map.
    pub items: Typed,
    /// Whether a row without items gives one row of nulls.
    pub outer: bool,
    pub with_position: bool,
    /// Whether an item is a struct whose fields become the columns.
    pub inline: bool,
}

impl Generator {
    fn of_elements(items: Typed) -> Self {
        Self { items, outer: false, with_position: false, inline: false }
    }

    fn of_rows(items: Typed) -> Self {
        Self { inline: true, ..Self::of_elements(items) }
    }

    fn into_outer(self) -> Self {
        Self { outer: true, ..self }
    }
}

pub(super) type Build = fn(Call) -> Result<Generator>;

pub(super) const FUNCTIONS: &[Row<Build>] = &[
    ("explode", 1..=1, explode),
    ("explode_outer", 1..=1, |call| explode(call).map(Generator::into_outer)),
    ("posexplode", 1..=1, posexplode),
    ("posexplode_outer", 1..=1, |call| posexplode(call).map(Generator::into_outer)),
    ("inline", 1..=1, inline),
    ("inline_outer", 1..=1, |call| inline(call).map(Generator::into_outer)),
    ("variant_explode", 1..=1, |call| entries(call).map(Generator::of_rows)),
    ("variant_explode_outer", 1..=1, |call| Ok(Generator::of_rows(entries(call)?).into_outer())),
    ("unnest", 1..=MANY, |call| unnest(call, false)),
    ("$unnest_with_ordinality", 1..=MANY, |call| unnest(call, true)),
    ("stack", 2..=MANY, |call| stack(call).map(Generator::of_rows)),
    ("json_tuple", 2..=MANY, |call| json_tuple(call).map(Generator::of_rows)),
];

pub fn call(name: &str, args: Vec<Typed>, rules: &Rules) -> Result<Generator> {
    let entry = registry::get(name)?;
    let Builder::Generator(build) = entry.builder else { return Err(entry.wrong_kind()) };
    build(entry.call(args, rules)?)
}

fn explode(mut call: Call) -> Result<Generator> {
    match call.arg_type(0) {
        DataType::Array { .. } => Ok(Generator::of_elements(call.args.remove(0))),
        DataType::Map { .. } => Ok(Generator::of_rows(call.args.remove(0))),
        _ => Err(call.unexpected(0, "an array or a map")),
    }
}

fn posexplode(call: Call) -> Result<Generator> {
    Ok(Generator { with_position: true, ..explode(call)? })
}

fn inline(mut call: Call) -> Result<Generator> {
    match call.arg_type(0) {
        DataType::Array { element, .. } if matches!(**element, DataType::Struct(_)) => {
            Ok(Generator::of_rows(call.args.remove(0)))
        }
        _ => Err(call.unexpected(0, "an array of structs")),
    }
}

/// Arrays side by side, for as many rows as the longest has, and perhaps each row's number.
fn unnest(call: Call, is_numbered: bool) -> Result<Generator> {
    let function = |name, args: &[Typed]| super::call(name, args.to_vec(), call.rules);
    let (mut arrays, mut fields) = (Vec::new(), Vec::new());
    for (index, array) in call.args.iter().enumerate() {
        let DataType::Array { element, .. } = &array.data_type else {
            return Err(call.unexpected(index, "an array"));
        };
        let name = if call.args.len() == 1 { "col".to_owned() } else { format!("col{index}") };
        fields.push(Field::new(name, (**element).clone()));
        arrays.push(function("coalesce", &[array.clone(), function("array", &[])?])?);
    }
    if is_numbered {
        let one = Typed::constant(1_i64, DataType::Long);
        let count = function("size", &[function("arrays_zip", &arrays)?])?;
        // A sequence from 1 to 0 would count down.
        let past =
            function("sequence", &[one.clone(), function("+", &[count.clone(), one.clone()])?])?;
        arrays.push(function("slice", &[past, one, count])?);
        fields.push(Field::new("ordinality", DataType::Long).with_nullable(false));
    }
    let rows = DataType::array(DataType::struct_of(fields), false);
    implicit_cast(function("arrays_zip", &arrays)?, &rows, call.rules).map(Generator::of_rows)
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
        super::call("$json_member", vec![call.args[0].clone(), name.clone()], call.rules)
    };
    table(vec![call.args[1..].iter().map(field).collect::<Result<_>>()?], "c", call.rules)
}
