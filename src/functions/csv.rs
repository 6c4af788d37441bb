//! The functions that convert between columns and CSV text.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};

use crate::codecs::csv::{
    CellStyle, CsvRows, CsvSyntax, Dialect, Observed, Tokenizer, TypeGuesser,
};
use crate::codecs::records::{Fault, Malformed, Mode, ValueReader};
use crate::error::{Class, Error, Result};
use crate::functions::kernel::Args;
use crate::functions::records::{
    options_of, parsing, print_rows, printing, schema_of, with_options,
};
use crate::functions::{Call, Function, Typed};
use crate::plan::{DataType, Field};
use crate::settings::Options;

pub const FUNCTIONS: &[Function] = &[
    ("from_csv", 2..=3, from_csv),
    ("to_csv", 1..=2, to_csv),
    ("schema_of_csv", 1..=2, |call| schema_of(call, csv_type)),
];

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

fn csv_type(text: &str, options: &Options, values: ValueReader) -> Result<DataType> {
    let syntax = CsvSyntax::new(options)?.for_one_record();
    let guesser = TypeGuesser { values: &values, prefers_dates: options.flag("preferDate", true)? };
    let mut tokens = Tokenizer::new(&syntax, text, true);
    let record = tokens.next(usize::MAX).map_err(|fault| fault.error)?;
    let record =
        record.ok_or_else(|| Error::argument("The example of `schema_of_csv` is empty."))?;
    Ok(DataType::struct_of((0..record.width()).map(|index| {
        let mut column = Observed::default();
        guesser.observe(&mut column, record.value(index).unwrap_or_default());
        Field::new(format!("_c{index}"), guesser.data_type(column))
    })))
}
