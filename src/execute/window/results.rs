//! What every function over frames has in common.

use arrow::array::{Array, ArrayRef, UInt32Array, new_null_array};
use arrow::compute::{concat, take};

use super::frames::Frame;
use crate::error::Result;
use crate::values::sizes::sizer;

/// How many bytes of one function's results are made at a time.
pub(super) const RESULT_BYTES: usize = 4 << 20;

/// Computes one call for the rows of one segment, in their order.
pub(super) trait Evaluator: Send {
    /// The results for the first of these frames, and for as many more as are cheap to hold.
    /// The next call goes on from there.
    fn evaluate(&mut self, frames: &[Frame]) -> Result<Results>;
}

pub(super) enum Results {
    Own(ArrayRef),
    /// Some values, and which of them each row has. A copy for every row at once may not fit.
    Shared(ArrayRef, UInt32Array),
}

impl Results {
    /// From the results of the frames that [`super::frames::without_repeats`] left.
    pub fn repeated(values: ArrayRef, numbers: UInt32Array) -> Self {
        match values.len() == numbers.len() {
            true => Self::Own(values),
            false => Self::Shared(values, numbers),
        }
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Own(values) => values.is_empty(),
            Self::Shared(_, numbers) => numbers.is_empty(),
        }
    }

    /// How many of the first rows make an array of a modest size.
    pub fn rows_that_fit(&self) -> usize {
        match self {
            Self::Own(values) => values.len(),
            Self::Shared(values, numbers) if values.data_type().is_primitive() => numbers.len(),
            Self::Shared(values, numbers) => {
                let (size, mut bytes) = (sizer(values), 0);
                let fits = |number: &Option<u32>| {
                    bytes += number.map_or(0, |at| size(at as usize..at as usize + 1));
                    bytes <= RESULT_BYTES
                };
                numbers.iter().take_while(fits).count().max(1)
            }
        }
    }

    pub fn remove_first(&mut self, rows: usize) -> Result<ArrayRef> {
        Ok(match self {
            Self::Own(values) => {
                let first = values.slice(0, rows);
                *values = values.slice(rows, values.len() - rows);
                first
            }
            Self::Shared(values, numbers) => {
                let first = numbers.slice(0, rows);
                *numbers = numbers.slice(rows, numbers.len() - rows);
                take_or_null(values, &first)?
            }
        })
    }
}

pub(super) fn joined(arrays: &[ArrayRef]) -> Result<ArrayRef> {
    Ok(concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

/// Like `take`, also where there are no values and every number is null.
pub(super) fn take_or_null(values: &ArrayRef, numbers: &UInt32Array) -> Result<ArrayRef> {
    Ok(match values.is_empty() {
        true => new_null_array(values.data_type(), numbers.len()),
        false => take(values, numbers, None)?,
    })
}
