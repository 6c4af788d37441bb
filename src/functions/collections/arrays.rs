//! Arrays made by cutting, extending and combining others.

use std::iter::repeat_n;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StructArray};
use arrow::datatypes::DataType as Arrow;
use datafusion::logical_expr::Expr;

use super::STRUCT_FIELD;
use super::build::{
    Pick, elements, from, list_of, lists, numbered_lists, picked, reserve_elements,
};
use super::lookup::index_of_zero;
use super::order::{check_orderable, comparator};
use super::typing::{array_arg, array_or_null_arg, tightest, with_element};
use crate::error::{Class, Error, Result};
use crate::functions::kernel::Args;
use crate::functions::kernel::rows::{Place, Read, Rows};
use crate::functions::strings::{concat_text, reverse_text};
use crate::functions::{Call, Function, MANY, Typed};
use crate::plan::DataType::{self, Array, Integer};
use crate::plan::Field;
use crate::values::arrays::{Span, gather, presence, span};
use crate::values::sizes::check_bytes;

pub const FUNCTIONS: &[Function] = &[
    ("concat", 0..=MANY, concat),
    ("reverse", 1..=1, reverse),
    ("slice", 3..=3, slice),
    ("flatten", 1..=1, flatten),
    ("array_repeat", 2..=2, array_repeat),
    ("array_compact", 1..=1, array_compact),
    ("array_remove", 2..=2, array_remove),
    ("array_append", 2..=2, |call| insert_at(call, -1)),
    ("array_prepend", 2..=2, |call| insert_at(call, 1)),
    ("array_insert", 3..=3, array_insert),
    ("arrays_zip", 0..=MANY, arrays_zip),
];

fn concat(mut call: Call) -> Result<Typed> {
    if !call.args.iter().any(|arg| arg.data_type.is_nested()) {
        return concat_text(call);
    }
    let is_other =
        |arg: &Typed| arg.data_type.is_nested() && !matches!(arg.data_type, Array { .. });
    if let Some(index) = call.args.iter().position(is_other) {
        return Err(call.unexpected(index, "STRING, BINARY or ARRAY"));
    }
    let output = call.unify(0..call.args.len())?;
    call.kernel(output, |args| {
        let rows = Rows::of(args)?;
        let spans = rows.readers::<Span>(0);
        let sources: Vec<_> = (0..spans.len()).map(|index| elements(&rows, index)).collect();
        numbered_lists(&rows, &sources, |row, out| {
            let mut spans = spans.iter().map(|span| span(row)).enumerate();
            Ok(spans
                .all(|(source, span)| span.map(|span| out.extend(from(source, span))).is_some()))
        })
    })
}

fn reverse(call: Call) -> Result<Typed> {
    let output @ Array { .. } = call.arg_type(0).clone() else {
        return reverse_text(call);
    };
    call.kernel(output, |args| {
        let rows = Rows::of(args)?;
        lists(&rows, &[elements(&rows, 0)], |span: Span, out| {
            out.extend(from(0, span).rev());
            Ok(())
        })
    })
}

fn slice(mut call: Call) -> Result<Typed> {
    array_or_null_arg(&mut call, 0)?;
    let output = call.arg_type(0).clone();
    call.taking(&[output.clone(), Integer])?.kernel(output, |args| {
        let rows = Rows::of(args)?;
        lists(&rows, &[elements(&rows, 0)], |(span, start, length): (Span, i32, i32), out| {
            let skipped = match start {
                0 => {
                    let message = "`slice` counts from 1, or back from -1. It cannot start at 0.";
                    return Err(Class::Runtime.error("INVALID_PARAMETER_VALUE.START", message));
                }
                1.. => start as usize - 1,
                _ => span.len().checked_add_signed(start as isize).unwrap_or(span.len()),
            };
            let length = usize::try_from(length).map_err(|_| {
                let message = format!("`slice` cannot take {length} elements.");
                Class::Runtime.error("INVALID_PARAMETER_VALUE.LENGTH", message)
            })?;
            out.extend(from(0, span).skip(skipped).take(length));
            Ok(())
        })
    })
}

/// One null among the inner arrays makes the result null.
fn flatten(call: Call) -> Result<Typed> {
    let Ok((output @ Array { .. }, contains_null)) = array_arg(&call, 0) else {
        return Err(call.unexpected(0, "an array of arrays"));
    };
    let result = call.kernel(output, |args| {
        let rows = Rows::of(args)?;
        let (outer, inner) = (Span::reader(&rows.operands), elements(&rows, 0));
        let (present, inner) = (presence(inner), inner.as_list::<i32>());
        numbered_lists(&rows, &[inner.values()], |row, out| {
            let members = outer(row).filter(|members| members.clone().all(&present));
            let spans =
                members.clone().into_iter().flatten().map(|at| span(inner.value_offsets(), at));
            out.extend(spans.flat_map(|span| from(0, span)));
            Ok(members.is_some())
        })
    })?;
    Ok(Typed { nullable: result.nullable || contains_null, ..result })
}

fn array_repeat(call: Call) -> Result<Typed> {
    let (element, nullable) = (call.arg_type(0).clone(), call.args[1].nullable);
    let output = DataType::array(element.clone(), call.args[0].nullable);
    let result = call.taking(&[element, Integer])?.kernel(output, |args| {
        let rows = Rows::of(args)?;
        lists(&rows, &[rows.array(0)], |(value, count): (Option<Place>, i32), out| {
            let count = count.max(0) as usize;
            reserve_elements(out, count)?;
            out.extend(repeat_n(value.map_or((1, 0), |Place(at)| (0, at)), count));
            Ok(())
        })
    })?;
    Ok(result.with_nullable(nullable))
}

fn array_compact(mut call: Call) -> Result<Typed> {
    let (element, _) = array_or_null_arg(&mut call, 0)?;
    call.kernel(DataType::array(element, false), |args| {
        let rows = Rows::of(args)?;
        let present = presence(elements(&rows, 0));
        lists(&rows, &[elements(&rows, 0)], |span: Span, out| {
            out.extend(from(0, span).filter(|(_, at)| present(*at)));
            Ok(())
        })
    })
}

fn array_remove(mut call: Call) -> Result<Typed> {
    let (element, contains_null) = with_element(&mut call, 1, tightest)?;
    check_orderable(&call, &element)?;
    call.kernel(DataType::array(element, contains_null), |args| {
        let rows = Rows::of(args)?;
        let compare = comparator(elements(&rows, 0), rows.array(1))?;
        lists(&rows, &[elements(&rows, 0)], |(span, Place(unwanted)): (Span, Place), out| {
            out.extend(from(0, span).filter(|(_, at)| compare(*at, unwanted).is_ne()));
            Ok(())
        })
    })
}

fn insert_at(mut call: Call, position: i32) -> Result<Typed> {
    call.args.insert(1, Typed::int(position));
    array_insert(call)
}

fn array_insert(mut call: Call) -> Result<Typed> {
    if !matches!(call.arg_type(1), DataType::Byte | DataType::Short | Integer) {
        return Err(call.unexpected(1, "INT"));
    }
    call.cast(1, &Integer)?;
    let (element, _) = with_element(&mut call, 2, tightest)?;
    let nullable = call.args[0].nullable || call.args[1].nullable;
    Ok(call.kernel(DataType::array(element, true), inserted)?.with_nullable(nullable))
}

/// A position outside the array extends it with nulls.
fn inserted(args: &Args) -> Result<ArrayRef> {
    const NULL: (usize, usize) = (2, 0);
    let rows = Rows::of(args)?;
    let sources = [elements(&rows, 0), rows.array(2)];
    lists(&rows, &sources, |(span, position, value): (Span, i32, Option<Place>), out| {
        let distance =
            (position.unsigned_abs() as usize).checked_sub(1).ok_or_else(index_of_zero)?;
        let distance =
            distance + usize::from(position < 0 && args.rules.legacy.inserts_before_last);
        let (passed, gap) = (distance.min(span.len()), distance.saturating_sub(span.len()));
        reserve_elements(out, span.len() + gap + 1)?;
        let (cut, gap_before) =
            if position > 0 { (span.start + passed, gap) } else { (span.end - passed, 0) };
        out.extend(from(0, span.start..cut).chain(repeat_n(NULL, gap_before)));
        out.push(value.map_or(NULL, |Place(at)| (1, at)));
        out.extend(repeat_n(NULL, gap - gap_before).chain(from(0, cut..span.end)));
        Ok(())
    })
}

/// The name that a column, a field or an alias gives to its part of a zipped array.
fn given_name(arg: &Typed) -> Option<&str> {
    let alias = arg.name.rsplit_once(" AS ").map(|(_, alias)| alias);
    alias.filter(|alias| !alias.contains(')')).or(match &arg.expr {
        // The result of an aggregate or a window is a column too, named like a call.
        Expr::Column(_) if !arg.name.ends_with(')') => Some(&arg.name),
        Expr::ScalarFunction(call) if call.name() == STRUCT_FIELD => arg.name.rsplit('.').next(),
        _ => None,
    })
}

fn arrays_zip(mut call: Call) -> Result<Typed> {
    let mut fields = Vec::new();
    for index in 0..call.args.len() {
        let name = given_name(&call.args[index]).map_or_else(|| index.to_string(), str::to_owned);
        fields.push(Field::new(name, array_or_null_arg(&mut call, index)?.0));
    }
    call.kernel(DataType::array(DataType::struct_of(fields), false), zipped)
}

/// Shorter arrays are padded with nulls.
fn zipped(args: &Args) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    let spans = rows.readers::<Span>(0);
    let mut picks = vec![Vec::new(); spans.len()];
    let (tuples, offsets, nulls) = gather(rows.count, |row, tuples| {
        let longest = spans.iter().try_fold(0, |longest, span| Some(span(row)?.len().max(longest)));
        let Some(longest) = longest else { return Ok(false) };
        for (picks, span) in picks.iter_mut().zip(spans.iter().filter_map(|span| span(row))) {
            picks.extend(from(0, span).chain(std::iter::repeat((1, 0))).take(longest));
        }
        tuples.extend(repeat_n((), longest));
        check_bytes(tuples.len() * spans.len() * size_of::<Pick>())?;
        Ok(true)
    })?;
    let structs = |element: &Arrow| -> Result<ArrayRef> {
        let Arrow::Struct(fields) = element else {
            return Err(Error::internal("zipped elements that are no structs"));
        };
        let column =
            |index| picked(&[elements(&rows, index)], fields[index].data_type(), &picks[index]);
        let columns = (0..fields.len()).map(column).collect::<Result<_>>()?;
        Ok(Arc::new(StructArray::try_new_with_length(fields.clone(), columns, None, tuples.len())?))
    };
    list_of(args.output, offsets, structs, nulls)
}
