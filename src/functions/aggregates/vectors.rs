//! Sums and means of vectors, element by element.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, StructArray};
use arrow::datatypes::Fields;

use super::Aggregate;
use super::accumulators::{AccumulatorKind, Reduction};
use crate::error::Result;
use crate::functions::collections::vectors::{
    check_dimensions, check_vector, vector_at, vector_type, vectors_from,
};
use crate::functions::collections::{make_struct, struct_field};
use crate::functions::{Call, Typed};
use crate::plan::DataType::Long;

pub const FUNCTIONS: &[Aggregate] = &[
    ("vector_sum", 1..=1, |call, aggregation| {
        Ok(aggregation.reduce(AccumulatorKind::VectorSum, whole_vectors(&call)?).named(call.name))
    }),
    ("vector_avg", 1..=1, |call, aggregation| {
        let weight = Typed::constant(1i64, Long);
        let members = vec![("mean".into(), whole_vectors(&call)?), ("count".into(), weight)];
        let state =
            aggregation.reduce(AccumulatorKind::VectorMean, make_struct(members, call.rules)?);
        Ok(struct_field(state, 0, call.rules)?.named(call.name))
    }),
];

/// The argument, made null where one of its elements is.
fn whole_vectors(call: &Call) -> Result<Typed> {
    check_vector(call, 0)?;
    Call::new("whole_vector", call.args.clone(), call.rules).partial_kernel(vector_type(), |args| {
        let vectors = args.array(0)?;
        vectors_from(args.rows, |row| Some(vector_at(&vectors, row)?.iter().copied()))
    })
}

pub(super) struct VectorSum;

impl Reduction for VectorSum {
    type State = Option<Vec<f32>>;
    type Input = ArrayRef;

    fn read(&self, values: &ArrayRef) -> Result<ArrayRef> {
        Ok(values.clone())
    }

    fn add(&self, state: &mut Self::State, input: &ArrayRef, row: usize) -> Result<usize> {
        let Some(vector) = vector_at(input, row) else { return Ok(0) };
        let Some(sums) = state else {
            *state = Some(vector.to_vec());
            return Ok(size_of_val(vector));
        };
        check_dimensions(sums, vector)?;
        sums.iter_mut().zip(vector).for_each(|(sum, x)| *sum += x);
        Ok(0)
    }

    fn write(&self, states: Vec<Self::State>) -> Result<ArrayRef> {
        vectors_from(states.len(), |row| Some(states[row].as_ref()?.iter().copied()))
    }
}

/// Combines structs of a mean and a count. Like Spark's, the mean moves with each row, which
/// decides how it is rounded.
pub(super) struct VectorMean {
    pub fields: Fields,
}

impl Reduction for VectorMean {
    type State = (Vec<f32>, i64);
    type Input = (ArrayRef, Int64Array);

    fn read(&self, values: &ArrayRef) -> Result<Self::Input> {
        let structs = values.as_struct();
        Ok((structs.column(0).clone(), structs.column(1).as_primitive().clone()))
    }

    fn add(&self, state: &mut Self::State, input: &Self::Input, row: usize) -> Result<usize> {
        let Some(vector) = vector_at(&input.0, row) else { return Ok(0) };
        let ((means, count), weight) = (state, input.1.value(row));
        *count += weight;
        if *count == weight {
            *means = vector.to_vec();
            return Ok(size_of_val(vector));
        }
        check_dimensions(means, vector)?;
        let parts = *count as f32 / weight as f32;
        means.iter_mut().zip(vector).for_each(|(mean, x)| *mean += (x - *mean) / parts);
        Ok(0)
    }

    fn write(&self, states: Vec<Self::State>) -> Result<ArrayRef> {
        let means = vectors_from(states.len(), |row| {
            let (means, count) = &states[row];
            (*count > 0).then(|| means.iter().copied())
        })?;
        let counts = Arc::new(Int64Array::from_iter_values(states.iter().map(|state| state.1)));
        Ok(Arc::new(StructArray::try_new(self.fields.clone(), vec![means, counts], None)?))
    }
}
