//! Spark's order of values, through Arrow's comparison kernels.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, Scalar};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp::{gt, lt};
use arrow::compute::{SortOptions, is_null};
use arrow::datatypes::{DataType as Arrow, IntervalUnit};

use super::keys::{Encoder, normalized};
use crate::error::Result;

/// Whether a type is stored as signed numbers, or bits, in the order of its values.
pub fn is_number(data_type: &Arrow) -> bool {
    use Arrow::*;
    data_type.is_signed_integer()
        || matches!(data_type, Boolean | Float32 | Float64 | Decimal128(..))
        || matches!(data_type, Date32 | Timestamp(..) | Time64(_) | Duration(_))
        || *data_type == Interval(IntervalUnit::YearMonth)
}

/// Numbers or bytes that Arrow compares the way Spark compares the array's values.
pub fn comparable(array: &ArrayRef) -> Result<ArrayRef> {
    if is_number(array.data_type()) || matches!(array.data_type(), Arrow::Utf8 | Arrow::Binary) {
        return normalized(array);
    }
    let keys = Encoder::new([array.data_type().clone()])?.keys(std::slice::from_ref(array), 0)?;
    let (offsets, bytes, _) = keys.try_into_binary()?.into_parts();
    Ok(Arc::new(BinaryArray::try_new(offsets, bytes, array.logical_nulls())?))
}

/// Which values come before the one in `bound`. Both must be [`comparable`].
pub fn precedes(
    values: &ArrayRef,
    bound: &ArrayRef,
    options: SortOptions,
) -> Result<BooleanBuffer> {
    let nulls = is_null(values)?.into_parts().0;
    let among_values = match (bound.is_null(0), options.descending) {
        (true, _) if options.nulls_first => return Ok(BooleanBuffer::new_unset(values.len())),
        (true, _) => BooleanBuffer::new_set(values.len()),
        (false, true) => gt(values, &Scalar::new(bound))?.into_parts().0,
        (false, false) => lt(values, &Scalar::new(bound))?.into_parts().0,
    };
    Ok(if options.nulls_first { &among_values | &nulls } else { &among_values & &!&nulls })
}
