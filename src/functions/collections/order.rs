//! Spark's equality and order for values of any type: nulls first, -0.0 equal to 0.0, and every
//! NaN equal to the others and above all numbers. Arrow would compare the bits of floats.

use arrow::array::{ArrayRef, DynComparator, make_comparator};
use arrow::compute::SortOptions;

use crate::error::Result;
use crate::functions::Call;
use crate::functions::keys::normalized;
use crate::plan::DataType;

/// Compares a position in `left` with one in `right`.
pub fn comparator(left: &ArrayRef, right: &ArrayRef) -> Result<DynComparator> {
    Ok(make_comparator(&normalized(left)?, &normalized(right)?, SortOptions::default())?)
}

pub fn check_orderable(call: &Call, data_type: &DataType) -> Result<()> {
    if data_type.is_orderable() {
        return Ok(());
    }
    let detail = "maps and variants cannot be compared";
    Err(call.mismatch("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", detail))
}
