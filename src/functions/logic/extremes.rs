//! The greatest or least of several values, nulls aside.

use std::cmp::Ordering;

use arrow::array::ArrayRef;

use crate::error::Result;
use crate::functions::collections::order::{check_orderable, comparator};
use crate::functions::collections::typing::wider_without_text;
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Function, MANY, Typed};
use crate::plan::DataType;
use crate::values::arrays::presence;
use crate::values::copy::interleave;

pub const FUNCTIONS: &[Function] = &[
    ("greatest", 2..=MANY, |call| extreme(call, |args| outermost(args, Ordering::Greater))),
    ("least", 2..=MANY, |call| extreme(call, |args| outermost(args, Ordering::Less))),
];

fn extreme(call: Call, run: Run) -> Result<Typed> {
    let widen = |widest, arg: &Typed| wider_without_text(&widest, &arg.data_type, call.rules);
    let output = call.args.iter().try_fold(DataType::Null, widen).ok_or_else(|| {
        call.mismatch("DATATYPE_MISMATCH.DATA_DIFF_TYPES", "no one type holds all its arguments")
    })?;
    check_orderable(&call, &output)?;
    let nullable = call.args.iter().all(|arg| arg.nullable);
    Ok(call.cast_all(&output)?.kernel(output, run)?.with_nullable(nullable))
}

fn outermost(args: &Args, direction: Ordering) -> Result<ArrayRef> {
    (1..args.types.len()).try_fold(args.array(0)?, |best, index| {
        let next = args.array(index)?;
        let (compare, has_best, has_next) =
            (comparator(&next, &best)?, presence(&best), presence(&next));
        let is_better = |row| has_next(row) && (!has_best(row) || compare(row, row) == direction);
        let places = Vec::from_iter((0..args.rows).map(|row| (usize::from(is_better(row)), row)));
        interleave(&[&best, &next], &places)
    })
}
