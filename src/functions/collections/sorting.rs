//! Arrays in order, and their extremes.

use std::cmp::Ordering;

use arrow::array::ArrayRef;

use super::build::{chosen, elements, from, lists};
use super::order::{check_orderable, comparator};
use super::typing::array_or_null_arg;
use crate::error::Result;
use crate::functions::kernel::rows::Rows;
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType;
use crate::values::arrays::{Span, presence};

pub const FUNCTIONS: &[Function] = &[
    ("sort_array", 1..=2, sort_array),
    ("array_min", 1..=1, |call| extreme(call, |args| outermost(args, Ordering::Less))),
    ("array_max", 1..=1, |call| extreme(call, |args| outermost(args, Ordering::Greater))),
];

fn orderable_element(call: &mut Call) -> Result<DataType> {
    let (element, _) = array_or_null_arg(call, 0)?;
    check_orderable(call, &element)?;
    Ok(element)
}

/// Nulls count as the smallest.
fn sort_array(call: Call) -> Result<Typed> {
    let mut call = call.defaulting(1, [Typed::constant(true, DataType::Boolean)]);
    orderable_element(&mut call)?;
    if !matches!(call.arg_type(1), DataType::Boolean | DataType::Null) {
        return Err(call.unexpected(1, "BOOLEAN"));
    }
    call.cast(1, &DataType::Boolean)?;
    call.foldable(1)?;
    let output = call.arg_type(0).clone();
    call.kernel(output, |args| {
        let rows = Rows::of(args)?;
        let values = elements(&rows, 0);
        let compare = comparator(values, values)?;
        lists(&rows, &[values], |(span, ascending): (Span, bool), out| {
            push_sorted(out, span, |a, b| if ascending { compare(a, b) } else { compare(b, a) });
            Ok(())
        })
    })
}

fn push_sorted(
    out: &mut Vec<(usize, usize)>,
    span: Span,
    compare: impl Fn(usize, usize) -> Ordering,
) {
    let start = out.len();
    out.extend(from(0, span));
    out[start..].sort_by(|(_, a), (_, b)| compare(*a, *b));
}

/// `array_sort` without a lambda. Spark names the column after the comparator that it supplies.
pub fn sort_with_nulls_last(mut call: Call) -> Result<Typed> {
    orderable_element(&mut call)?;
    let x = "namedlambdavariable()";
    let name = format!(
        "array_sort({}, lambdafunction((IF((({x} IS NULL) AND ({x} IS NULL)), 0, \
         (IF(({x} IS NULL), 1, (IF(({x} IS NULL), -1, (IF(({x} < {x}), -1, \
         (IF(({x} > {x}), 1, 0)))))))))), {x}, {x}))",
        call.args[0].name
    );
    let output = call.arg_type(0).clone();
    call.named(name).kernel(output, |args| {
        let rows = Rows::of(args)?;
        let values = elements(&rows, 0);
        let (compare, present) = (comparator(values, values)?, presence(values));
        lists(&rows, &[values], |span: Span, out| {
            push_sorted(out, span, |a, b| present(b).cmp(&present(a)).then_with(|| compare(a, b)));
            Ok(())
        })
    })
}

fn extreme(mut call: Call, run: Run) -> Result<Typed> {
    let element = orderable_element(&mut call)?;
    call.partial_kernel(element, run)
}

fn outermost(args: &Args, direction: Ordering) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    let values = elements(&rows, 0);
    let (compare, present) = (comparator(values, values)?, presence(values));
    chosen(&rows, values, |span: Span| {
        let better = |best, next| if compare(next, best) == direction { next } else { best };
        Ok(span.filter(|at| present(*at)).reduce(better))
    })
}
