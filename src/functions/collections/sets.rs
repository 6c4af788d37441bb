//! Arrays as sets. Results keep the order in which elements first appear, null is an element,
//! and -0.0 becomes 0.0.

use arrow::array::ArrayRef;
use arrow::row::{Row, Rows as Keys};
use foldhash::HashSet;

use super::build::{elements, from, lists, numbered_lists};
use super::order::check_orderable;
use super::typing::{array_or_null_arg, two_arrays};
use crate::error::Result;
use crate::functions::kernel::rows::Rows;
use crate::functions::kernel::{Args, Run};
use crate::functions::keys::{Encoder, normalized};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType;
use crate::values::arrays::{Span, presence};

pub const FUNCTIONS: &[Function] = &[
    ("array_distinct", 1..=1, |mut call| {
        let (element, _) = array_or_null_arg(&mut call, 0)?;
        check_orderable(&call, &element)?;
        let output = call.arg_type(0).clone();
        call.kernel(output, union)
    }),
    ("array_union", 2..=2, |call| combine(call, |left, right| left || right, union)),
    ("array_intersect", 2..=2, |call| combine(call, |left, right| left && right, sifted::<true>)),
    ("array_except", 2..=2, |call| combine(call, |left, _| left, sifted::<false>)),
    ("arrays_overlap", 2..=2, arrays_overlap),
];

/// Bytes for each value of each source, equal where Spark takes the values as equal.
pub(super) fn keys(sources: &[&ArrayRef]) -> Result<Vec<Keys>> {
    let encoder = Encoder::new(sources.iter().take(1).map(|source| source.data_type().clone()))?;
    sources.iter().map(|source| encoder.keys(&[(*source).clone()], source.len())).collect()
}

/// Empties a set in a time that does not depend on the largest row so far.
pub(super) fn reset(set: &mut HashSet<Row>, expected: usize) {
    set.clear();
    set.shrink_to(expected.max(16) * 4);
}

fn sources(rows: &Rows) -> Vec<&ArrayRef> {
    (0..rows.operands.len()).map(|index| elements(rows, index)).collect()
}

fn combine(mut call: Call, contains_null: fn(bool, bool) -> bool, run: Run) -> Result<Typed> {
    let (element, left, right) = two_arrays(&mut call)?;
    check_orderable(&call, &element)?;
    call.kernel(DataType::array(element, contains_null(left, right)), run)
}

/// Of one array or two.
fn union(args: &Args) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    let (sources, mut seen) = (sources(&rows), HashSet::default());
    let (keys, spans) = (keys(&sources)?, rows.readers::<Span>(0));
    let sources = sources.into_iter().map(normalized).collect::<Result<Vec<_>>>()?;
    numbered_lists(&rows, &Vec::from_iter(&sources), |row, out| {
        reset(&mut seen, spans.iter().filter_map(|span| span(row)).map(|span| span.len()).sum());
        for (source, span) in spans.iter().enumerate() {
            let Some(span) = span(row) else { return Ok(false) };
            out.extend(from(source, span).filter(|(_, at)| seen.insert(keys[source].row(*at))));
        }
        Ok(true)
    })
}

/// The elements of the first array that are in the second, or that are not.
fn sifted<const SHARED: bool>(args: &Args) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    let sources = sources(&rows);
    let (keys, mut others) = (keys(&sources)?, HashSet::default());
    lists(&rows, &[&normalized(sources[0])?], |(left, right): (Span, Span), out| {
        reset(&mut others, left.len() + right.len());
        others.extend(right.map(|at| keys[1].row(at)));
        out.extend(from(0, left).filter(|(_, at)| match SHARED {
            true => others.remove(&keys[0].row(*at)),
            false => others.insert(keys[0].row(*at)),
        }));
        Ok(())
    })
}

/// With nothing in common, a null in either of two arrays that are not empty gives null.
fn arrays_overlap(mut call: Call) -> Result<Typed> {
    let (element, left, right) = two_arrays(&mut call)?;
    check_orderable(&call, &element)?;
    let result = call.kernel(DataType::Boolean, |args| {
        let rows = Rows::of(args)?;
        let sources = sources(&rows);
        let (keys, mut others) = (keys(&sources)?, HashSet::default());
        let (in_left, in_right) = (presence(sources[0]), presence(sources[1]));
        rows.try_map(|(mut left, mut right): (Span, Span)| {
            reset(&mut others, right.len());
            others.extend(right.clone().map(|at| keys[1].row(at)));
            let overlap = left.clone().any(|at| in_left(at) && others.contains(&keys[0].row(at)));
            let known = overlap || left.is_empty() || right.is_empty();
            Ok((known || (left.all(&in_left) && right.all(&in_right))).then_some(overlap))
        })
    })?;
    Ok(Typed { nullable: result.nullable || left || right, ..result })
}
