//! The functions that convert between columns and JSON or CSV text. Unlike the file formats, they
//! have Spark's defaults.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use datafusion::common::ScalarValue;

use super::csv::{CellStyle, CsvRows, CsvSyntax, Dialect, Tokenizer, TypeGuesser};
use super::{
    Builder, Fault, JsonInference, JsonRows, JsonStyle, JsonSyntax, Kind, Malformed, Mode, Shape,
    Tape, ValueReader, excerpt,
};
use crate::error::{Class, Error, Result};
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Function, Typed};
use crate::plan::{DataType, Field};
use crate::settings::Options;
use crate::sql::parse_schema;

pub const FUNCTIONS: &[Function] = &[
    ("from_json", 2..=3, from_json),
    ("from_csv", 2..=3, from_csv),
    ("to_json", 1..=2, to_json),
    ("to_csv", 1..=2, to_csv),
    ("schema_of_json", 1..=2, |call| schema_of(call, json_type)),
    ("schema_of_csv", 1..=2, |call| schema_of(call, csv_type)),
];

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
fn given_options(call: &Call, index: usize) -> Result<Options> {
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
fn of_first(mut call: Call) -> Call {
    call.args.truncate(1);
    let function = call.function;
    call.spelt(function)
}

/// The kernel's second argument is the options, as text.
fn with_options(mut call: Call, options: &Options, output: DataType, run: Run) -> Result<Typed> {
    let pairs =
        serde_json::to_string(&options.iter().collect::<Vec<_>>()).map_err(Error::internal)?;
    call.args.push(Typed::constant(pairs.as_str(), DataType::String));
    call.kernel(output, run)
}

fn options_of(args: &Args) -> Result<Options> {
    let constant = args.datum(1)?;
    let text = constant.get().0.as_string::<i32>().value(0);
    let pairs: Vec<(String, String)> = serde_json::from_str(text).map_err(Error::internal)?;
    Ok(pairs.into_iter().collect())
}

fn constant_text(arg: &Typed) -> Option<&str> {
    arg.value()?.try_as_str()?
}

/// Checks what `from_json` and `from_csv` share, and returns the call, its type and its options.
fn parsing(call: Call) -> Result<(Call, DataType, Options)> {
    let Some(schema) = constant_text(&call.args[1]) else {
        let message = format!("The schema \"{}\" must be a constant string.", call.args[1].name);
        return Err(Class::Analysis.error("INVALID_SCHEMA.NON_STRING_LITERAL", message));
    };
    let is_json = schema.trim_start().starts_with(['{', '"']);
    let output =
        if is_json { DataType::from_json(schema) } else { parse_schema(schema) }?.nullable();
    let options = options_at(&call, 2)?;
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

fn not_nested(call: &Call, data_type: &DataType) -> Error {
    let detail = format!("{} is not a struct, an array or a map", data_type.sql());
    call.mismatch("DATATYPE_MISMATCH.INVALID_JSON_SCHEMA", detail)
}

fn from_json(call: Call) -> Result<Typed> {
    let (mut call, output, options) = parsing(call)?;
    if matches!(output, DataType::Map { .. }) {
        call = call.named("entries".to_owned());
    }
    if !output.is_nested() {
        return Err(not_nested(&call, &output));
    }
    if output
        .contains(&|inner| matches!(inner, DataType::Map { key, .. } if **key != DataType::String))
    {
        let detail = "the keys of a map in JSON are strings";
        return Err(call.mismatch("DATATYPE_MISMATCH.INVALID_JSON_MAP_KEY_TYPE", detail));
    }
    Ok(with_options(call, &options, output, read_json)?.with_nullable(true))
}

fn read_json(args: &Args) -> Result<ArrayRef> {
    let (texts, options) = (args.array(0)?, options_of(args)?);
    let (syntax, mut tape) = (JsonSyntax::new(&options)?, Tape::default());
    let values = Arc::new(ValueReader::new(&options, &args.rules.zone)?);
    let malformed = Malformed::new(&options, Mode::Permissive);
    let mut out = JsonRows::new(args.output, values, &syntax, malformed.clone(), false);
    let wants_object = !matches!(args.output, DataType::Array { .. });
    for text in texts.as_string::<i32>() {
        let Some(text) = text.filter(|text| syntax.skip_blanks(text, 0) < text.len()) else {
            out.rows.push_null();
            continue;
        };
        let outcome = match tape.parse(&syntax, text, 0) {
            Ok(value) if value.kind() == Kind::Object || !wants_object => {
                out.push(std::iter::once(value), text)
            }
            _ => {
                let problem = || format!("'{}' is no {}", excerpt(text), args.output.sql());
                out.push_malformed(text);
                malformed.tolerate(0, || (problem(), "The mode PERMISSIVE gives null instead"))
            }
        };
        outcome.map_err(|fault| fault.error)?;
    }
    out.rows.finish()
}

fn from_csv(call: Call) -> Result<Typed> {
    let (call, output, options) = parsing(call)?;
    let DataType::Struct(fields) = &output else {
        let message = format!("The schema of `from_csv` must be a struct, not {}.", output.sql());
        return Err(Class::Analysis.error("INVALID_SCHEMA.NON_STRUCT_TYPE", message));
    };
    if let Some(field) = fields.iter().find(|field| field.data_type.is_nested()) {
        return Err(Error::unsupported(format!("reading {} from CSV", field.data_type.sql())));
    }
    CsvSyntax::new(&options)?;
    with_options(call, &options, output, read_csv)
}

fn read_csv(args: &Args) -> Result<ArrayRef> {
    let (texts, options) = (args.array(0)?, options_of(args)?);
    let DataType::Struct(fields) = args.output else {
        return Err(Error::internal("from_csv gives a struct"));
    };
    let syntax = CsvSyntax::new(&options)?.for_one_record();
    let values = Arc::new(ValueReader::new(&options, &args.rules.zone)?);
    let all: Vec<_> = (0..fields.len()).collect();
    let mut out = CsvRows::new(fields, &all, values, &Malformed::new(&options, Mode::Permissive))?;
    let mut push = |text: Option<&str>| {
        let mut tokens = Tokenizer::new(&syntax, text.unwrap_or_default(), true);
        match tokens.next(usize::MAX)? {
            Some(record) => out.push(record)?,
            None if text.is_some() => out.rows.close(),
            None => out.rows.push_null(),
        }
        Ok(())
    };
    texts.as_string::<i32>().iter().try_for_each(&mut push).map_err(|fault: Fault| fault.error)?;
    out.rows.finish()
}

fn printing(call: Call, run: Run) -> Result<Typed> {
    let given = options_at(&call, 1)?;
    let options = PRINTING_DEFAULTS.into_iter().chain(given.iter()).collect();
    JsonStyle::new(&options, &call.rules.zone)?;
    Ok(with_options(of_first(call), &options, DataType::String, run)?.with_nullable(true))
}

/// The text that `print` appends for each row, where it appends any.
fn print_rows(rows: &ArrayRef, mut print: impl FnMut(&mut Vec<u8>, usize)) -> Result<ArrayRef> {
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

fn to_json(call: Call) -> Result<Typed> {
    if !call.arg_type(0).is_nested() {
        return Err(not_nested(&call, call.arg_type(0)));
    }
    printing(call, |args| {
        let (rows, style) = (args.array(0)?, JsonStyle::new(&options_of(args)?, &args.rules.zone)?);
        print_rows(&rows, style.printer(&rows, &args.types[0]))
    })
}

fn to_csv(call: Call) -> Result<Typed> {
    if !matches!(call.arg_type(0), DataType::Struct(_)) {
        let detail = format!("{} is not a struct", call.arg_type(0).sql());
        return Err(call.mismatch("DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE", detail));
    }
    printing(call, print_csv)
}

fn print_csv(args: &Args) -> Result<ArrayRef> {
    let (rows, options) = (args.array(0)?, options_of(args)?);
    let DataType::Struct(fields) = &args.types[0] else {
        return Err(Error::internal("to_csv takes a struct"));
    };
    let (dialect, style) = (Dialect::new(&options)?, CellStyle::new(&options, &args.rules.zone)?);
    let columns = rows.as_struct().columns().iter().zip(fields.iter());
    let columns: Vec<_> = columns
        .map(|(column, field)| (column.logical_nulls(), style.printer(column, &field.data_type)))
        .collect();
    let mut value = Vec::new();
    print_rows(&rows, |out, row| {
        for (position, (nulls, print)) in columns.iter().enumerate() {
            if position > 0 {
                out.extend_from_slice(&dialect.separator);
            }
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                dialect.push_null(out, position == 0);
                continue;
            }
            value.clear();
            print(&mut value, row);
            dialect.push_value(out, &value, position == 0);
        }
    })
}

fn schema_of(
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
    Ok(Typed::constant(ddl(&data_type).as_str(), DataType::String).named(call.name))
}

/// A type's SQL name, in a form that parses again.
fn ddl(data_type: &DataType) -> String {
    let member = |Field { name, data_type, .. }: &Field| {
        let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let name = if is_plain { name.clone() } else { format!("`{}`", name.replace('`', "``")) };
        format!("{name}: {}", ddl(data_type))
    };
    match data_type {
        DataType::Array { element, .. } => format!("ARRAY<{}>", ddl(element)),
        DataType::Struct(fields) => {
            format!("STRUCT<{}>", fields.iter().map(member).collect::<Vec<_>>().join(", "))
        }
        other => other.sql(),
    }
}

fn json_type(text: &str, options: &Options, values: ValueReader) -> Result<DataType> {
    let (syntax, mut shape) = (JsonSyntax::new(options)?, Shape::default());
    let inference = JsonInference::new(options, Arc::new(values))?;
    match Tape::default().parse(&syntax, text, 0) {
        Ok(value) => inference.observe(&mut shape, value).map_err(|fault| fault.error)?,
        Err(_) if text.trim_ascii().is_empty() => {}
        Err(error) => {
            return Err(Error::argument(format!(
                "'{}' is not JSON: {}.",
                excerpt(text),
                error.problem
            )));
        }
    }
    Ok(inference.data_type(&shape).unwrap_or_else(|| match shape {
        Shape::Array(_) => DataType::array(DataType::struct_of([]), true),
        Shape::Object(..) => DataType::struct_of([]),
        Shape::Scalar(_) => DataType::String,
    }))
}

fn csv_type(text: &str, options: &Options, values: ValueReader) -> Result<DataType> {
    let syntax = CsvSyntax::new(options)?.for_one_record();
    let guesser = TypeGuesser { values: &values, prefers_dates: options.flag("preferDate", true)? };
    let mut tokens = Tokenizer::new(&syntax, text, true);
    let record = tokens.next(usize::MAX).map_err(|fault| fault.error)?;
    let record =
        record.ok_or_else(|| Error::argument("The example of `schema_of_csv` is empty."))?;
    Ok(DataType::struct_of((0..record.width()).map(|index| {
        let guess = guesser.guess(record.value(index).unwrap_or_default());
        Field::new(format!("_c{index}"), guess.data_type())
    })))
}
