//! Loops over two operands of one primitive type, either of which may be a constant.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, PrimitiveArray, new_null_array};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::ArrowNativeType;

use crate::error::Result;
use crate::functions::kernel::Args;
use crate::values::arrays::each_row;

struct Operands<N: ArrowNativeType> {
    /// A constant has one value.
    left: ScalarBuffer<N>,
    right: ScalarBuffer<N>,
    nulls: Option<NullBuffer>,
}

impl<N: ArrowNativeType> Operands<N> {
    /// `None` if one is the constant null.
    fn of<T: ArrowPrimitiveType<Native = N>>(args: &Args) -> Result<Option<Self>> {
        let (left, right) = (args.datum(0)?, args.datum(1)?);
        let (left, right) = (left.get().0.as_primitive::<T>(), right.get().0.as_primitive::<T>());
        if [left, right].iter().any(|operand| operand.null_count() == operand.len()) {
            return Ok(None);
        }
        let [a, b] = [left, right].map(|it| it.nulls().filter(|nulls| nulls.null_count() > 0));
        let nulls = NullBuffer::union(a, b);
        Ok(Some(Self { left: left.values().clone(), right: right.values().clone(), nulls }))
    }

    /// For the rows that have both operands.
    #[inline]
    fn results(
        &self,
        rows: usize,
        apply: impl Fn(N, N) -> Result<Option<N>>,
    ) -> Result<(Vec<N>, Option<NullBuffer>)> {
        let (left, right): (&[N], &[N]) = (&self.left, &self.right);
        each_row(rows, self.nulls.as_ref(), |row| {
            apply(left[row.min(left.len() - 1)], right[row.min(right.len() - 1)])
        })
    }
}

fn array_of<T: ArrowPrimitiveType>(
    args: &Args,
    values: Vec<T::Native>,
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(args.output.to_arrow()))
}

/// Applies a function that may fail or give null to the rows where both operands are present.
pub fn pairwise<T: ArrowPrimitiveType>(
    args: &Args,
    apply: impl Fn(T::Native, T::Native) -> Result<Option<T::Native>>,
) -> Result<ArrayRef> {
    let Some(operands) = Operands::of::<T>(args)? else {
        return Ok(new_null_array(&args.output.to_arrow(), args.rows));
    };
    let (results, nulls) = operands.results(args.rows, apply)?;
    Ok(array_of::<T>(args, results, nulls))
}

/// Applies `quick` to every row, null or not, in a loop with no exit. It gives a result and
/// whether that is in doubt, and `careful` then settles the few rows that are.
pub fn pairwise_quickly<T: ArrowPrimitiveType>(
    args: &Args,
    quick: impl Fn(T::Native, T::Native) -> (T::Native, bool),
    careful: &dyn Fn(T::Native, T::Native) -> Result<Option<T::Native>>,
) -> Result<ArrayRef> {
    let Some(operands) = Operands::of::<T>(args)? else {
        return Ok(new_null_array(&args.output.to_arrow(), args.rows));
    };
    let mut has_doubts = false;
    let mut apply = |a, b| {
        let (result, is_doubtful) = quick(a, b);
        has_doubts |= is_doubtful;
        result
    };
    let results: Vec<_> = match (&operands.left[..], &operands.right[..]) {
        (left, &[b]) => left.iter().map(|a| apply(*a, b)).collect(),
        (&[a], right) => right.iter().map(|b| apply(a, *b)).collect(),
        (left, right) => left.iter().zip(right).map(|(a, b)| apply(*a, *b)).collect(),
    };
    if !has_doubts {
        return Ok(array_of::<T>(args, results, operands.nulls));
    }
    let (results, nulls) = operands.results(args.rows, |a, b| match quick(a, b) {
        (_, true) => careful(a, b),
        (result, false) => Ok(Some(result)),
    })?;
    Ok(array_of::<T>(args, results, nulls))
}
