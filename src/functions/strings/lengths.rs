//! What holds a table's `char(n)` and `varchar(n)` columns to their length.

use arrow::array::ArrayRef;

use crate::error::{Class, Result};
use crate::functions::kernel::rows::{Rows, push_text};
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{Integer, String};
use crate::values::sizes::append_repeated;

pub const FUNCTIONS: &[Function] = &[
    ("$char_as_read", 2..=2, |call| with_length(call, fit::<false, true>)),
    ("$char_as_stored", 2..=2, |call| with_length(call, fit::<true, true>)),
    ("$varchar_as_stored", 2..=2, |call| with_length(call, fit::<true, false>)),
];

fn with_length(call: Call, run: Run) -> Result<Typed> {
    call.taking(&[String, Integer])?.kernel(String, run)
}

/// Only spaces may be cut off. A value that another program stored is read whole.
fn fit<const LIMITS: bool, const PADS: bool>(args: &Args) -> Result<ArrayRef> {
    Rows::of(args)?.try_write(|(value, length): (&str, i32), out| {
        let length = length.max(0) as usize;
        let end = value.char_indices().nth(length).filter(|_| LIMITS);
        let (kept, excess) = value.split_at(end.map_or(value.len(), |(end, _)| end));
        if excess.bytes().any(|byte| byte != b' ') {
            let message = format!(
                "A value of {} characters does not fit a column of type {}({length}).",
                value.trim_end_matches(' ').chars().count(),
                if PADS { "char" } else { "varchar" }
            );
            return Err(Class::Runtime.error("EXCEED_LIMIT_LENGTH", message));
        }
        push_text(out, kept);
        if PADS {
            append_repeated(out, b" ", length.saturating_sub(kept.chars().count()))?;
        }
        Ok(true)
    })
}
