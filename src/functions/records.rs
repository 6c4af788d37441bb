//! What the functions that convert between columns and JSON, CSV, XML or Avro share. Unlike the file
//! formats, they have Spark's defaults.

use arrow::array::{Array, ArrayRef, AsArray};
use datafusion::common::ScalarValue;

use crate::codecs::records::{Builder, Malformed, Mode, ValueReader, time_patterns, zone_of};
use crate::error::{Class, Error, Result};
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Typed};
use crate::plan::{DataType, Field};
use crate::settings::Options;
use crate::sql::parse_schema;

/// Where the functions that print differ from the file writers, which lose nothing.
const PRINTING_DEFAULTS: [(&str, &str); 4] = [
    ("timestampFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"),
    ("timestampNTZFormat", "yyyy-MM-dd'T'HH:mm:ss.SSS"),
    ("ignoreLeadingWhiteSpace", "true"),
    ("ignoreTrailingWhiteSpace", "true"),
];

/// The call's own options, over those that the settings imply.
fn options_at(call: &Call, index: usize) -> Result<Options> {
    let given = given_options(call, index)?;
    let defaults =
        call.rules.default_options.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    Ok(defaults.chain(given.iter()).collect())
}

/// The options in the constant map at `index`, if the call has that argument.
pub fn given_options(call: &Call, index: usize) -> Result<Options> {
    let Some(arg) = call.args.get(index) else {
        return Ok(Options::default());
    };
    let Some(ScalarValue::Map(map)) = arg.value() else {
        let message = format!("The options of `{}` must be a constant map.", call.function);
        return Err(Class::Analysis.error("INVALID_OPTIONS.NON_MAP_FUNCTION", message));
    };
    match (map.keys().as_string_opt::<i32>(), map.values().as_string_opt::<i32>()) {
        (Some(keys), Some(values)) => {
            Ok(keys.iter().zip(values).filter_map(|(key, value)| key.zip(value)).collect())
        }
        _ if map.keys().is_empty() => Ok(Options::default()),
        _ => {
            let message = format!("Options must be strings, not {}.", arg.data_type.sql());
            Err(Class::Analysis.error("INVALID_OPTIONS.NON_STRING_TYPE", message))
        }
    }
}

/// Names the call after its first argument alone, which is then the only one.
pub fn of_first(mut call: Call) -> Call {
    call.args.truncate(1);
    let function = call.function;
    call.spelt(function)
}

/// The kernel's second argument is the options, as text.
pub fn with_options(
    mut call: Call,
    options: &Options,
    output: DataType,
    run: Run,
) -> Result<Typed> {
    let pairs =
        serde_json::to_string(&options.iter().collect::<Vec<_>>()).map_err(Error::internal)?;
    call.args.push(Typed::constant(pairs.as_str(), DataType::String));
    call.kernel(output, run)
}

pub fn options_of(args: &Args) -> Result<Options> {
    let constant = args.datum(1)?;
    let text = constant.get().0.as_string::<i32>().value(0);
    let pairs: Vec<(String, String)> = serde_json::from_str(text).map_err(Error::internal)?;
    Ok(pairs.into_iter().collect())
}

fn constant_text(arg: &Typed) -> Option<&str> {
    arg.value()?.try_as_str()?
}

/// Of the formats of a column's values, only JSON has variants.
pub fn check_no_variant(call: &Call, data_type: &DataType) -> Result<()> {
    match data_type.has_variant() && !call.function.ends_with("_json") {
        true => Err(Error::unsupported(format!("the type VARIANT in `{}`", call.function))),
        false => Ok(()),
    }
}

/// Checks what `from_json` and `from_csv` share, and returns the call, its type and its options.
pub fn parsing(call: Call) -> Result<(Call, DataType, Options)> {
    let Some(schema) = constant_text(&call.args[1]) else {
        let message = format!("The schema \"{}\" must be a constant string.", call.args[1].name);
        return Err(Class::Analysis.error("INVALID_SCHEMA.NON_STRING_LITERAL", message));
    };
    let is_json = schema.trim_start().starts_with(['{', '"']);
    let output =
        if is_json { DataType::from_json(schema) } else { parse_schema(schema) }?.nullable();
    let options = options_at(&call, 2)?;
    check_no_variant(&call, &output)?;
    let call = of_first(call);
    if !matches!(call.arg_type(0), DataType::String | DataType::Null) {
        return Err(call.unexpected(0, "STRING"));
    }
    let malformed = Malformed::new(&options, Mode::Permissive);
    if malformed.mode == Mode::DropMalformed {
        let message = format!("`{}` takes the mode PERMISSIVE or FAILFAST.", call.function);
        return Err(Class::Analysis.error("PARSE_MODE_UNSUPPORTED", message));
    }
    if let DataType::Struct(fields) = &output {
        malformed.for_schema(fields)?;
    }
    ValueReader::new(&options, &call.rules.zone)?.check(&output)?;
    Ok((call.taking(&[DataType::String])?, output, options))
}

pub fn printing(call: Call, run: Run) -> Result<Typed> {
    check_no_variant(&call, call.arg_type(0))?;
    let given = options_at(&call, 1)?;
    let options = PRINTING_DEFAULTS.into_iter().chain(given.iter()).collect();
    let zone = zone_of(&options, &call.rules.zone)?;
    time_patterns(&options, |pattern| pattern.for_printing(&zone))?;
    Ok(with_options(of_first(call), &options, DataType::String, run)?.with_nullable(true))
}

/// The text that `print` appends for each row, where it appends any.
pub fn print_rows(rows: &ArrayRef, mut print: impl FnMut(&mut Vec<u8>, usize)) -> Result<ArrayRef> {
    let (mut out, mut text) = (Builder::new(&DataType::String), Vec::new());
    for row in 0..rows.len() {
        text.clear();
        if rows.is_valid(row) {
            print(&mut text, row);
        }
        if text.is_empty() { out.push_null() } else { out.push_bytes(&text) }
    }
    out.finish()
}

pub fn schema_of(
    call: Call,
    infer: fn(&str, &Options, ValueReader) -> Result<DataType>,
) -> Result<Typed> {
    let options = options_at(&call, 1)?;
    let call = of_first(call);
    let text = match call.args[0].value() {
        None => Err(("DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", "the example must be a constant")),
        Some(value) if value.is_null() => {
            Err(("DATATYPE_MISMATCH.UNEXPECTED_NULL", "the example cannot be null"))
        }
        Some(_) => Ok(constant_text(&call.args[0]).ok_or_else(|| call.unexpected(0, "STRING"))?),
    };
    let text = text.map_err(|(condition, detail)| call.mismatch(condition, detail))?;
    let data_type = infer(text, &options, ValueReader::new(&options, &call.rules.zone)?)?;
    Ok(Typed::constant(ddl(&data_type, "STRUCT").as_str(), DataType::String).named(call.name))
}

/// A type's SQL name, with names quoted where they need it, and this word for a struct.
#[recursive::recursive]
pub fn ddl(data_type: &DataType, struct_word: &str) -> String {
    let member = |Field { name, data_type, .. }: &Field| {
        let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let name = if is_plain { name.clone() } else { format!("`{}`", name.replace('`', "``")) };
        format!("{name}: {}", ddl(data_type, struct_word))
    };
    match data_type {
        DataType::Array { element, .. } => format!("ARRAY<{}>", ddl(element, struct_word)),
        DataType::Struct(fields) => {
            format!("{struct_word}<{}>", fields.iter().map(member).collect::<Vec<_>>().join(", "))
        }
        other => other.sql(),
    }
}
