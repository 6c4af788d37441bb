//! Spark's equality and order for values of any type: nulls first, -0.0 equal to 0.0, and every
//! NaN equal to the others and above all numbers. Arrow would compare the bits of floats.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, DynComparator, make_array, make_comparator};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType as Arrow, Float32Type, Float64Type};

use crate::error::Result;
use crate::functions::Call;
use crate::plan::DataType;

/// The same values with one zero and one NaN, at any depth.
pub fn normalized(values: &ArrayRef) -> Result<ArrayRef> {
    Ok(match values.data_type() {
        Arrow::Float32 => {
            let floats = values.as_primitive::<Float32Type>();
            Arc::new(
                floats.unary::<_, Float32Type>(|x| if x.is_nan() { f32::NAN } else { x + 0.0 }),
            )
        }
        Arrow::Float64 => {
            let doubles = values.as_primitive::<Float64Type>();
            Arc::new(
                doubles.unary::<_, Float64Type>(|x| if x.is_nan() { f64::NAN } else { x + 0.0 }),
            )
        }
        nested
            if nested.is_nested()
                && DataType::from_arrow(nested)?.contains(&DataType::is_floating) =>
        {
            let data = values.to_data();
            let children = data.child_data().iter().cloned();
            let children = children.map(|child| Ok(normalized(&make_array(child))?.to_data()));
            let children = children.collect::<Result<_>>()?;
            make_array(data.into_builder().child_data(children).build()?)
        }
        _ => values.clone(),
    })
}

/// Compares a position in `left` with one in `right`.
pub fn comparator(left: &ArrayRef, right: &ArrayRef) -> Result<DynComparator> {
    Ok(make_comparator(&normalized(left)?, &normalized(right)?, SortOptions::default())?)
}

pub fn check_orderable(call: &Call, data_type: &DataType) -> Result<()> {
    match data_type.contains(&|inner| matches!(inner, DataType::Map { .. })) {
        true => {
            Err(call.mismatch("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", "maps cannot be compared"))
        }
        false => Ok(()),
    }
}
