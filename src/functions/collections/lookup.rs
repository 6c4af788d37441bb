//! Sizes of arrays and maps, and finding values in them.

use arrow::array::{ArrayRef, AsArray};

use super::build::{chosen, elements};
use super::order::{check_orderable, comparator};
use super::typing::{
    array_arg, array_or_null_arg, refuse_untyped_null, tightest, wider_without_text, with_element,
    with_key,
};
use crate::error::{Class, Error, Result};
use crate::functions::kernel::rows::{Place, Rows};
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{Boolean, Byte, Integer, Long, Map, Null, Short};
use crate::values::ansi::ansi_error;
use crate::values::arrays::{Span, presence};

pub const FUNCTIONS: &[Function] = &[
    ("size", 1..=1, size),
    ("cardinality", 1..=1, size),
    ("array_size", 1..=1, |mut call| {
        array_or_null_arg(&mut call, 0)?;
        call.kernel(Integer, sizes)
    }),
    ("get", 2..=2, get),
    ("element_at", 2..=2, |call| element_at(call, |args| counted(args, args.rules.ansi))),
    ("try_element_at", 2..=2, |call| element_at(call, |args| counted(args, false))),
    ("array_contains", 2..=2, array_contains),
    ("array_position", 2..=2, array_position),
    ("map_contains_key", 2..=2, map_contains_key),
];

fn sizes(args: &Args) -> Result<ArrayRef> {
    Rows::of(args)?.map(|span: Span| span.len() as i32)
}

fn size(mut call: Call) -> Result<Typed> {
    if !matches!(call.arg_type(0), Map { .. }) {
        array_or_null_arg(&mut call, 0).map_err(|_| call.unexpected(0, "ARRAY or MAP"))?;
    }
    if !call.rules.legacy.negative_size_of_null {
        return call.kernel(Integer, sizes);
    }
    let result = call.kernel(Integer, |args| {
        Rows::of(args)?.map(|span: Option<Span>| span.map_or(-1, |span| span.len() as i32))
    })?;
    Ok(result.with_nullable(false))
}

pub(super) fn index_of_zero() -> Error {
    let message = "Positions in an array count from 1, or back from -1. There is no position 0.";
    Class::Runtime.error("INVALID_INDEX_OF_ZERO", message)
}

pub(super) fn outside(condition: &'static str, index: i32, length: usize, lenient: &str) -> Error {
    let problem = format!("The index {index} is outside an array of {length} elements.");
    ansi_error(Class::ArrayIndex, condition, &problem, lenient)
}

fn get(call: Call) -> Result<Typed> {
    let (element, _) = array_arg(&call, 0)?;
    let types = [call.arg_type(0).clone(), Integer];
    call.taking(&types)?.partial_kernel(element, |args| indexed(args, false))
}

/// The element at an index from 0.
pub(super) fn indexed(args: &Args, strict: bool) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    chosen(&rows, elements(&rows, 0), |(span, index): (Span, i32)| {
        match usize::try_from(index).ok().and_then(|index| span.clone().nth(index)) {
            None if strict => Err(outside("INVALID_ARRAY_INDEX", index, span.len(), "get")),
            found => Ok(found),
        }
    })
}

fn element_at(mut call: Call, in_array: Run) -> Result<Typed> {
    if matches!(call.arg_type(0), Map { .. }) {
        let value = with_key(&mut call)?;
        return call.partial_kernel(value, map_value);
    }
    let (element, _) = array_arg(&call, 0).map_err(|_| call.unexpected(0, "ARRAY or MAP"))?;
    if !matches!(call.arg_type(1), Byte | Short | Integer) {
        return Err(call.unexpected(1, "INT"));
    }
    call.cast(1, &Integer)?;
    call.partial_kernel(element, in_array)
}

/// The element at a position from 1, or back from -1.
fn counted(args: &Args, strict: bool) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    chosen(&rows, elements(&rows, 0), |(mut span, position): (Span, i32)| {
        let length = span.len();
        let skipped =
            (position.unsigned_abs() as usize).checked_sub(1).ok_or_else(index_of_zero)?;
        match if position > 0 { span.nth(skipped) } else { span.nth_back(skipped) } {
            None if strict => Err(outside(
                "INVALID_ARRAY_INDEX_IN_ELEMENT_AT",
                position,
                length,
                "try_element_at",
            )),
            found => Ok(found),
        }
    })
}

/// Finds where, among `candidates`, a span holds the second argument.
fn finder(
    rows: &Rows,
    candidates: &ArrayRef,
) -> Result<impl Fn((Span, Place)) -> Option<usize> + use<>> {
    let compare = comparator(candidates, rows.array(1))?;
    Ok(move |(mut span, Place(wanted)): (Span, Place)| span.find(|at| compare(*at, wanted).is_eq()))
}

pub(super) fn map_value(args: &Args) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    let maps = rows.array(0).as_map();
    let find = finder(&rows, maps.keys())?;
    chosen(&rows, maps.values(), |row| Ok(find(row)))
}

fn map_contains_key(mut call: Call) -> Result<Typed> {
    refuse_untyped_null(&call)?;
    with_key(&mut call)?;
    call.kernel(Boolean, |args| {
        let rows = Rows::of(args)?;
        let find = finder(&rows, rows.array(0).as_map().keys())?;
        rows.map(|row| find(row).is_some())
    })
}

/// Not finding the value in an array with a null gives null.
fn array_contains(mut call: Call) -> Result<Typed> {
    refuse_untyped_null(&call)?;
    let (element, contains_null) = with_element(&mut call, 1, wider_without_text)?;
    check_orderable(&call, &element)?;
    let result = call.kernel(Boolean, |args| {
        let rows = Rows::of(args)?;
        let (find, present) = (finder(&rows, elements(&rows, 0))?, presence(elements(&rows, 0)));
        rows.try_map(|(mut span, wanted): (Span, Place)| {
            let found = find((span.clone(), wanted)).is_some();
            Ok((found || span.all(&present)).then_some(found))
        })
    })?;
    Ok(Typed { nullable: result.nullable || contains_null, ..result })
}

fn array_position(mut call: Call) -> Result<Typed> {
    if *call.arg_type(0) == Null {
        refuse_untyped_null(&call)?;
    }
    let (element, _) = with_element(&mut call, 1, tightest)?;
    check_orderable(&call, &element)?;
    call.kernel(Long, |args| {
        let rows = Rows::of(args)?;
        let find = finder(&rows, elements(&rows, 0))?;
        rows.map(|(span, wanted): (Span, Place)| {
            find((span.clone(), wanted)).map_or(0, |at| (at - span.start) as i64 + 1)
        })
    })
}
