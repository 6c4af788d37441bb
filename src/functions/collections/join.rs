//! Text joined from the elements of arrays.

use arrow::array::{Array, ArrayRef, AsArray};

use super::build::elements;
use super::typing::array_or_null_arg;
use crate::error::Result;
use crate::functions::kernel::Args;
use crate::functions::kernel::rows::{Place, Read, Rows};
use crate::functions::{Call, Function, MANY, Typed};
use crate::plan::DataType::{self, Array as ArrayType, String};
use crate::values::arrays::{Span, span};
use crate::values::sizes::append;

pub const FUNCTIONS: &[Function] =
    &[("concat_ws", 1..=MANY, concat_ws), ("array_join", 2..=3, array_join)];

/// Converts the arguments to text, or to arrays of text where those are allowed.
fn taking_texts(mut call: Call, allows_array: fn(usize) -> bool) -> Result<Call> {
    let wanted = |(index, arg): (usize, &Typed)| match &arg.data_type {
        ArrayType { element, .. } if allows_array(index) && !element.is_nested() => {
            DataType::array(String, true)
        }
        _ => String,
    };
    let types: Vec<_> = call.args.iter().enumerate().map(wanted).collect();

    for (index, wanted) in types.iter().enumerate().filter(|(_, wanted)| wanted.is_nested()) {
        call.cast(index, wanted)?;
    }
    call.taking(&types)
}

/// Appends parts with a separator between them.
fn joiner<'a>(out: &'a mut Vec<u8>, separator: &'a str) -> impl FnMut(&str) -> Result<()> {
    let mut before = "";
    move |part| {
        append(out, std::mem::replace(&mut before, separator))?;
        append(out, part)
    }
}

/// Null parts are skipped; only a null separator gives null.
fn concat_ws(call: Call) -> Result<Typed> {
    let nullable = call.args[0].nullable;
    Ok(taking_texts(call, |index| index > 0)?.kernel(String, joined)?.with_nullable(nullable))
}

fn joined(args: &Args) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    let separators = <&str>::reader(&rows.operands);
    let parts = rows.readers::<Place>(1).into_iter().zip(1..).map(|(place, index)| {
        match rows.array(index).as_list_opt::<i32>() {
            Some(lists) => (place, Some(lists.value_offsets()), lists.values().as_string::<i32>()),
            None => (place, None, rows.array(index).as_string()),
        }
    });
    let parts: Vec<_> = parts.collect();
    rows.write_numbered(|row, out| {
        let Some(separator) = separators(row) else { return Ok(false) };
        let mut push = joiner(out, separator);
        for (place, offsets, texts) in &parts {
            let Some(Place(at)) = place(row) else { continue };
            let span = offsets.map_or(at..at + 1, |offsets| span(offsets, at));
            span.filter(|at| texts.is_valid(*at)).try_for_each(|at| push(texts.value(at)))?;
        }
        Ok(true)
    })
}

/// Nulls are skipped, unless a third argument stands in for them.
fn array_join(mut call: Call) -> Result<Typed> {
    array_or_null_arg(&mut call, 0)?;
    taking_texts(call, |index| index == 0)?.kernel(String, |args| {
        let rows = Rows::of(args)?;
        let texts = elements(&rows, 0).as_string::<i32>();
        rows.try_write(|(span, separator, stand_in): (Span, &str, Option<&str>), out| {
            let mut parts =
                span.filter_map(|at| texts.is_valid(at).then(|| texts.value(at)).or(stand_in));
            parts.try_for_each(joiner(out, separator))?;
            Ok(stand_in.is_some() || args.types.len() == 2)
        })
    })
}
