//! Making variants, and taking values out of them.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, AsArray, BooleanArray, Int32Array, ListArray, StringArray, StructArray,
};

use super::{of_variant, paths};
use crate::codecs::json::{Tape, parse_variant};
use crate::error::Result;
use crate::functions::kernel::{Args, Run};
use crate::functions::records::of_first;
use crate::functions::{Call, Function, Typed};
use crate::plan::{DataType, Field, arrow_fields, list_element};
use crate::sql::parse_type;
use crate::values::arrays::gather;
use crate::values::cast::{Converter, Mode, castable, fits_variant, to_variants};
use crate::values::variant::{Variant, variant_column, variants_of};

pub const FUNCTIONS: &[Function] = &[
    ("parse_json", 1..=1, |call| {
        call.taking(&[DataType::String])?.kernel(DataType::Variant, parse_json::<false>)
    }),
    ("try_parse_json", 1..=1, |call| {
        call.taking(&[DataType::String])?.partial_kernel(DataType::Variant, parse_json::<true>)
    }),
    ("to_variant_object", 1..=1, to_variant_object),
    ("variant_get", 2..=3, |call| get(call, |args| find(args, Mode::Ansi))),
    ("try_variant_get", 2..=3, |call| get(call, |args| find(args, Mode::Try))),
    ("$variant_member", 3..=3, member),
    ("is_variant_null", 1..=1, is_variant_null),
    // Malformed bytes are refused where they come in.
    ("is_valid_variant", 1..=1, |call| {
        of_variant(call, &[])?.total_kernel(DataType::Boolean, |args| {
            let variants = args.array(0)?;
            Ok(Arc::new(BooleanArray::from_iter(
                variants_of(&variants).map(|it| it.and(Some(true))),
            )))
        })
    }),
];

fn parse_json<const TRY: bool>(args: &Args) -> Result<ArrayRef> {
    let (texts, mut tape) = (args.array(0)?, Tape::default());
    let mut texts = texts.as_string::<i32>().iter();
    variant_column(args.rows, |_, put| {
        match texts.next().flatten().map(|text| parse_variant(&mut tape, text)) {
            None => Ok(()),
            Some(Err(_)) if TRY => Ok(()),
            Some(node) => put(&node?),
        }
    })
}

fn to_variant_object(call: Call) -> Result<Typed> {
    let from = call.arg_type(0);
    if !from.is_nested() || *from == DataType::Variant || !fits_variant(from, true) {
        let detail = format!("{} cannot become a variant's object or array", from.sql());
        return Err(call.mismatch("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", detail));
    }
    call.kernel(DataType::Variant, |args| to_variants(&args.array(0)?, &args.types[0]))
}

fn get(mut call: Call, run: Run) -> Result<Typed> {
    let output = match call.args.len() {
        2 => DataType::Variant,
        _ => {
            let text = call.foldable_text(2)?.ok_or_else(|| call.unexpected(2, "a type's name"))?;
            parse_type(text)?.nullable()
        }
    };
    call.args.truncate(2);
    let function = call.function;
    let call = of_variant(call.spelt(function), &[DataType::String])?;
    if !castable(&DataType::Variant, &output, true) {
        let detail = format!("VARIANT cannot be cast to {}", output.sql());
        return Err(call.mismatch("DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", detail));
    }
    call.partial_kernel(output, run)
}

/// SQL's `value:name`, with the path and the column's name.
fn member(call: Call) -> Result<Typed> {
    if *call.arg_type(0) != DataType::Variant {
        return Err(call.mismatch("COLUMN_IS_NOT_VARIANT_TYPE", "`:` takes only a variant"));
    }
    let name = call.foldable_text(2)?.unwrap_or_default().to_owned();
    call.rewritten("variant_get", call.args[..2].to_vec()).map(|found| found.named(name))
}

fn find(args: &Args, mode: Mode) -> Result<ArrayRef> {
    let (variants, paths) = (args.array(0)?, paths(args, 1, "INVALID_VARIANT_GET_PATH", true)?);
    let found = variants_of(&variants).enumerate().map(|(row, root)| paths.get(row)?.find(root?));
    Converter { mode, zone: &args.rules.zone }.convert_variants(&Vec::from_iter(found), args.output)
}

fn is_variant_null(call: Call) -> Result<Typed> {
    let result = of_variant(call, &[])?.kernel(DataType::Boolean, |args| {
        let variants = args.array(0)?;
        let is_null =
            variants_of(&variants).map(|value| Some(matches!(value, Some(Variant::Null))));
        Ok(Arc::new(BooleanArray::from_iter(is_null)))
    })?;
    Ok(result.with_nullable(false))
}

fn entry_fields() -> [Field; 3] {
    [
        Field::new("pos", DataType::Integer).with_nullable(false),
        Field::new("key", DataType::String),
        Field::new("value", DataType::Variant).with_nullable(false),
    ]
}

/// An array's items or an object's members, as an array of structs. Other values have none.
pub fn entries(call: Call) -> Result<Typed> {
    let output = DataType::array(DataType::struct_of(entry_fields()), false);
    of_variant(of_first(call), &[])?.kernel(output, |args| {
        let variants = args.array(0)?;
        let mut rows = variants_of(&variants);
        let (entries, offsets, nulls) = gather(args.rows, |_, entries| {
            match rows.next().flatten() {
                Some(Variant::List(items)) => {
                    entries.extend((0..).zip(items.iter().map(|item| (None, item))))
                }
                Some(Variant::Object(members)) => {
                    entries.extend((0..).zip(members.iter().map(|(key, it)| (Some(key), it))))
                }
                _ => {}
            }
            Ok(true)
        })?;
        let values = Vec::from_iter(entries.iter().map(|(_, (_, value))| Some(value.clone())));
        let converter = Converter { mode: Mode::Ansi, zone: &args.rules.zone };
        let columns: Vec<ArrayRef> = vec![
            Arc::new(Int32Array::from_iter_values(entries.iter().map(|(position, _)| *position))),
            Arc::new(StringArray::from_iter(entries.iter().map(|(_, (key, _))| *key))),
            converter.convert_variants(&values, &DataType::Variant)?,
        ];
        let entries = Arc::new(StructArray::try_new(arrow_fields(&entry_fields()), columns, None)?);
        let element = list_element(&DataType::struct_of(entry_fields()));
        Ok(Arc::new(ListArray::try_new(element, offsets, entries, nulls)?))
    })
}
