//! The functions that convert between columns and JSON text.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};

use crate::codecs::json::{JsonInference, JsonRows, JsonStyle, JsonSyntax, Kind, Shape, Tape};
use crate::codecs::records::{Malformed, Mode, ValueReader, excerpt};
use crate::error::{Error, Result};
use crate::functions::kernel::Args;
use crate::functions::records::{
    options_of, parsing, print_rows, printing, schema_of, with_options,
};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType;
use crate::settings::Options;

pub const FUNCTIONS: &[Function] = &[
    ("from_json", 2..=3, from_json),
    ("to_json", 1..=2, to_json),
    ("schema_of_json", 1..=2, |call| schema_of(call, json_type)),
];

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
    JsonSyntax::new(&options)?;
    Ok(with_options(call, &options, output, read_json)?.with_nullable(true))
}

fn read_json(args: &Args) -> Result<ArrayRef> {
    let (texts, options) = (args.array(0)?, options_of(args)?);
    let (syntax, mut tape) = (JsonSyntax::new(&options)?, Tape::default());
    let values = Arc::new(ValueReader::new(&options, &args.rules.zone)?);
    let malformed = Malformed::new(&options, Mode::Permissive);
    let mut out = JsonRows::new(args.output, values, &syntax, malformed.clone(), false);
    let wants_object = !matches!(args.output, DataType::Array { .. } | DataType::Variant);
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

fn to_json(call: Call) -> Result<Typed> {
    if !call.arg_type(0).is_nested() {
        return Err(not_nested(&call, call.arg_type(0)));
    }
    printing(call, |args| {
        let (rows, style) = (args.array(0)?, JsonStyle::new(&options_of(args)?, &args.rules.zone)?);
        print_rows(&rows, style.printer(&rows, &args.types[0]))
    })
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
        Shape::Scalar(_) | Shape::Number(..) => DataType::String,
    }))
}
