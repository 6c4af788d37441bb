//! String functions. Positions and lengths count characters, from 1.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, StringArray, StringBuilder};
use arrow::compute::kernels::{concat_elements, length};
use arrow::datatypes::Int32Type;

use crate::error::{Error, Result};
use crate::functions::kernel::Args;
use crate::functions::{Call, Function, MANY, Typed};
use crate::plan::DataType::{self, Binary, Integer, String};

pub const FUNCTIONS: &[Function] = &[
    ("concat", 1..=MANY, concat),
    ("concat_ws", 1..=MANY, concat_ws),
    ("length", 1..=1, length),
    ("lower", 1..=1, |call| {
        call.taking(&[String])?.kernel(String, |args| each(args, str::to_lowercase))
    }),
    ("upper", 1..=1, |call| {
        call.taking(&[String])?.kernel(String, |args| each(args, str::to_uppercase))
    }),
    ("ltrim", 1..=1, |call| {
        call.taking(&[String])?.kernel(String, |args| part(args, |s| s.trim_start_matches(' ')))
    }),
    ("rtrim", 1..=1, |call| {
        call.taking(&[String])?.kernel(String, |args| part(args, |s| s.trim_end_matches(' ')))
    }),
    ("trim", 1..=1, |call| {
        call.taking(&[String])?.kernel(String, |args| part(args, |s| s.trim_matches(' ')))
    }),
    ("substr", 2..=3, substring),
    ("substring", 2..=3, substring),
];

fn each(args: &Args, change: fn(&str) -> std::string::String) -> Result<ArrayRef> {
    let values = args.array(0)?;
    Ok(Arc::new(
        values.as_string::<i32>().iter().map(|value| value.map(change)).collect::<StringArray>(),
    ))
}

fn part(args: &Args, cut: fn(&str) -> &str) -> Result<ArrayRef> {
    let values = args.array(0)?;
    Ok(Arc::new(
        values.as_string::<i32>().iter().map(|value| value.map(cut)).collect::<StringArray>(),
    ))
}

fn refuse_arrays(call: &Call) -> Result<()> {
    match call.args.iter().any(|arg| matches!(arg.data_type, DataType::Array { .. })) {
        true => Err(Error::unsupported(format!("arrays in {}", call.function))),
        false => Ok(()),
    }
}

fn concat(call: Call) -> Result<Typed> {
    refuse_arrays(&call)?;
    let output = if call.args.iter().all(|arg| arg.data_type == Binary) { Binary } else { String };
    call.taking(std::slice::from_ref(&output))?.kernel(output, |args| {
        let join =
            |joined: ArrayRef, next: &ArrayRef| concat_elements::concat_elements_dyn(&joined, next);
        let parts = args.arrays()?;
        Ok(parts[1..].iter().try_fold(parts[0].clone(), join)?)
    })
}

/// Null parts are skipped; only a null separator gives null.
fn concat_ws(call: Call) -> Result<Typed> {
    refuse_arrays(&call)?;
    let nullable = call.args[0].nullable;
    let result = call.taking(&[String])?.kernel(String, |args| {
        let arrays = args.arrays()?;
        let columns: Vec<_> = arrays.iter().map(AsArray::as_string::<i32>).collect();
        let mut joined = StringBuilder::new();
        for (row, separator) in columns[0].iter().enumerate() {
            let parts =
                columns[1..].iter().filter(|part| part.is_valid(row)).map(|part| part.value(row));
            joined.append_option(
                separator.map(|separator| parts.collect::<Vec<_>>().join(separator)),
            );
        }
        Ok(Arc::new(joined.finish()))
    })?;
    Ok(result.with_nullable(nullable))
}

fn length(call: Call) -> Result<Typed> {
    if *call.arg_type(0) == Binary {
        return call.kernel(Integer, |args| Ok(length::length(&args.array(0)?)?));
    }
    call.taking(&[String])?.kernel(Integer, |args| {
        let values = args.array(0)?;
        let lengths = values
            .as_string::<i32>()
            .iter()
            .map(|value| value.map(|text| text.chars().count() as i32));
        Ok(Arc::new(lengths.collect::<Int32Array>()))
    })
}

fn substring(mut call: Call) -> Result<Typed> {
    if *call.arg_type(0) == Binary {
        return Err(Error::unsupported("substrings of binary values"));
    }
    if call.args.len() == 2 {
        call.args.push(Typed::constant(i32::MAX, Integer));
        let function = call.function;
        call = call.spelt(function);
    }
    call.taking(&[String, Integer])?.kernel(String, |args| {
        let (texts, starts, lengths) = (args.array(0)?, args.array(1)?, args.array(2)?);
        let spans =
            starts.as_primitive::<Int32Type>().iter().zip(lengths.as_primitive::<Int32Type>());
        let rows = texts.as_string::<i32>().iter().zip(spans);
        let parts =
            rows.map(|(text, (start, length))| Some(slice(text?, start?.into(), length?.into())));
        Ok(Arc::new(parts.collect::<StringArray>()))
    })
}

/// A negative position counts from the end, and may lie before the start.
fn slice(text: &str, position: i64, length: i64) -> &str {
    let start =
        if position < 0 { text.chars().count() as i64 + position } else { (position - 1).max(0) };
    let skip = |text: &str, chars: i64| {
        text.char_indices().nth(chars.max(0) as usize).map_or(text.len(), |(at, _)| at)
    };
    let rest = &text[skip(text, start)..];
    &rest[..skip(rest, length + start.min(0))]
}
