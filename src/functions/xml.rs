//! The functions that convert between columns and XML text.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};

use crate::codecs::records::{Malformed, Mode, ValueReader};
use crate::codecs::xml::{Shape, Tree, XmlInference, XmlRows, XmlStyle, XmlSyntax};
use crate::error::{Class, Error, Result};
use crate::functions::kernel::Args;
use crate::functions::records::{
    options_of, parsing, print_rows, printing, schema_of, with_options,
};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType;
use crate::settings::Options;

pub const FUNCTIONS: &[Function] = &[
    ("from_xml", 2..=3, from_xml),
    ("to_xml", 1..=2, to_xml),
    ("schema_of_xml", 1..=2, |call| schema_of(call, xml_type)),
];

fn from_xml(call: Call) -> Result<Typed> {
    let (call, output, options) = parsing(call)?;
    if !matches!(output, DataType::Struct(_)) {
        let message = format!("The schema of `from_xml` must be a struct, not {}.", output.sql());
        return Err(Class::Analysis.error("INVALID_SCHEMA.NON_STRUCT_TYPE", message));
    } else if !XmlRows::can_read(&output) {
        return Err(
            call.mismatch("DATATYPE_MISMATCH.INVALID_XML_MAP_KEY_TYPE", "a map's keys are strings")
        );
    }
    XmlSyntax::new(&options, true)?;
    with_options(call, &options, output, read_xml)
}

fn read_xml(args: &Args) -> Result<ArrayRef> {
    let (texts, options) = (args.array(0)?, options_of(args)?);
    let syntax = XmlSyntax::new(&options, args.rules.case_sensitive)?;
    let values = Arc::new(ValueReader::new(&options, &args.rules.zone)?);
    let malformed = Malformed::new(&options, Mode::Permissive);
    let mut out = XmlRows::new((args.output, args.output), &syntax, values, malformed);
    let mut tree = Tree::default();
    for text in texts.as_string::<i32>() {
        match text {
            Some(text) => out.push(tree.parse(text), text).map_err(|fault| fault.error)?,
            None => out.rows.push_null(),
        }
    }
    out.rows.finish()
}

fn to_xml(call: Call) -> Result<Typed> {
    if !matches!(call.arg_type(0), DataType::Struct(_)) || !XmlStyle::can_print(call.arg_type(0)) {
        return Err(call.unexpected(0, "STRUCT"));
    }
    printing(call, print_xml)
}

fn print_xml(args: &Args) -> Result<ArrayRef> {
    let (rows, style) = (args.array(0)?, XmlStyle::new(&options_of(args)?, &args.rules.zone)?);
    let (print, mut failure) = (style.printer(&rows, &args.types[0], 0), None);
    let texts = print_rows(&rows, |out, row| failure = failure.take().or(print(out, row).err()));
    failure.map_or(texts, Err)
}

fn xml_type(text: &str, options: &Options, values: ValueReader) -> Result<DataType> {
    let inference = XmlInference::new(options, &XmlSyntax::new(options, false)?, Arc::new(values))?;
    let (mut tree, mut shape) = (Tree::default(), Shape::default());
    let root = tree.parse(text).map_err(|problem| {
        Error::argument(format!("The example of `schema_of_xml` is no XML: {problem}."))
    })?;
    inference.observe(&mut shape, root, &mut String::new());
    Ok(DataType::struct_of(inference.fields(&shape)))
}
