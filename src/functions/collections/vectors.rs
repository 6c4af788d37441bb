//! Arrays of floats as vectors. One with a null element counts as null. As in Spark, the
//! arithmetic is in double precision, and only the result is rounded.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float32Array};
use arrow::datatypes::Float32Type;

use super::build::list_of;
use crate::error::{Class, Error, Result};
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{self, Float};
use crate::values::arrays::{each_row, gather, span};

pub const FUNCTIONS: &[Function] = &[
    ("vector_inner_product", 2..=2, |call| {
        of_pair(call, |args| pairs(args, |a, b| Some(dot(a, b))))
    }),
    ("vector_l2_distance", 2..=2, |call| of_pair(call, |args| pairs(args, distance))),
    ("vector_cosine_similarity", 2..=2, |call| of_pair(call, |args| pairs(args, cosine))),
    ("vector_norm", 1..=2, |call| {
        with_degree(call)?.partial_kernel(Float, |args| Ok(single(norms(args)?)))
    }),
    ("vector_normalize", 1..=2, |call| with_degree(call)?.partial_kernel(vector_type(), normalize)),
];

pub fn vector_type() -> DataType {
    DataType::array(Float, true)
}

pub fn check_vector(call: &Call, index: usize) -> Result<()> {
    match call.arg_type(index) {
        DataType::Array { element, .. } if **element == Float => Ok(()),
        _ => Err(call.unexpected(index, "ARRAY<FLOAT>")),
    }
}

pub fn check_dimensions(a: &[f32], b: &[f32]) -> Result<()> {
    if a.len() != b.len() {
        let message =
            format!("Vectors of {} and {} elements do not go together.", a.len(), b.len());
        return Err(Class::Runtime.error("VECTOR_DIMENSION_MISMATCH", message));
    }
    Ok(())
}

/// A row's elements, and whether none of them is null.
fn elements_at(vectors: &ArrayRef, row: usize) -> Option<(&[f32], bool)> {
    elements_in(vectors)(row)
}

/// Like [`elements_at`], for many rows.
#[inline]
fn elements_in<'a>(vectors: &'a ArrayRef) -> impl Fn(usize) -> Option<(&'a [f32], bool)> {
    let lists = vectors.as_list::<i32>();
    let floats = lists.values().as_primitive::<Float32Type>();
    move |row| {
        let span = span(lists.offsets(), row);
        let is_whole = floats.null_count() == 0 || span.clone().all(|at| floats.is_valid(at));
        lists.is_valid(row).then(|| (&floats.values()[span], is_whole))
    }
}

pub fn vector_at(vectors: &ArrayRef, row: usize) -> Option<&[f32]> {
    elements_at(vectors, row).and_then(|(elements, is_whole)| is_whole.then_some(elements))
}

pub fn vectors_from<V: IntoIterator<Item = f32>>(
    rows: usize,
    vector: impl Fn(usize) -> Option<V>,
) -> Result<ArrayRef> {
    let (floats, offsets, nulls) =
        gather(rows, |row, out| Ok(vector(row).map(|vector| out.extend(vector)).is_some()))?;
    list_of(&vector_type(), offsets, |_| Ok(Arc::new(Float32Array::from(floats))), nulls)
}

fn total(a: &[f32], b: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    a.iter().zip(b).fold(0.0, |sum, (x, y)| sum + term(f64::from(*x), f64::from(*y)))
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    total(a, b, |x, y| x * y)
}

fn distance(a: &[f32], b: &[f32]) -> Option<f64> {
    Some(total(a, b, |x, y| (x - y) * (x - y)).sqrt())
}

fn divisor(length: f64) -> Option<f64> {
    (length != 0.0).then_some(length)
}

fn single(values: impl IntoIterator<Item = Option<f64>>) -> ArrayRef {
    Arc::new(values.into_iter().map(|value| Some(value? as f32)).collect::<Float32Array>())
}

fn cosine(a: &[f32], b: &[f32]) -> Option<f64> {
    Some(dot(a, b) / divisor((dot(a, a) * dot(b, b)).sqrt())?)
}

fn of_pair(call: Call, run: Run) -> Result<Typed> {
    (0..2).try_for_each(|index| check_vector(&call, index))?;
    call.partial_kernel(Float, run)
}

fn pairs(args: &Args, measure: impl Fn(&[f32], &[f32]) -> Option<f64>) -> Result<ArrayRef> {
    let (left, right) = (args.array(0)?, args.array(1)?);
    let (left, right) = (elements_in(&left), elements_in(&right));
    let (results, nulls) = each_row(args.rows, None, |row| {
        let Some(((a, a_whole), (b, b_whole))) = left(row).zip(right(row)) else { return Ok(None) };
        check_dimensions(a, b)?;
        Ok(if a_whole && b_whole { measure(a, b).map(|it| it as f32) } else { None })
    })?;
    Ok(Arc::new(Float32Array::new(results.into(), nulls)))
}

fn with_degree(call: Call) -> Result<Call> {
    let call = call.defaulting(1, [Typed::constant(2f32, Float).named("2.0")]);
    check_vector(&call, 0)?;
    match call.arg_type(1) {
        Float => Ok(call),
        _ => Err(call.unexpected(1, "FLOAT")),
    }
}

fn unknown_degree(degree: f32) -> Error {
    let message = format!("The degree of a norm is 1, 2 or infinity, not {degree}.");
    Class::Runtime.error("INVALID_VECTOR_NORM_DEGREE", message)
}

fn norms(args: &Args) -> Result<Vec<Option<f64>>> {
    let (vectors, degrees) = (args.array(0)?, args.array(1)?);
    let norm = |(row, degree): (usize, Option<f32>)| {
        let Some(((v, is_whole), degree)) = elements_at(&vectors, row).zip(degree) else {
            return Ok(None);
        };
        let norm = match degree {
            1.0 => total(v, v, |x, _| x.abs()),
            2.0 => dot(v, v).sqrt(),
            f32::INFINITY => {
                v.iter().map(|x| x.abs()).max_by(f32::total_cmp).map_or(0.0, f64::from)
            }
            _ => return Err(unknown_degree(degree)),
        };
        Ok(is_whole.then_some(norm))
    };
    degrees.as_primitive::<Float32Type>().iter().enumerate().map(norm).collect()
}

fn normalize(args: &Args) -> Result<ArrayRef> {
    let (vectors, norms) = (args.array(0)?, norms(args)?);
    vectors_from(args.rows, |row| {
        let (vector, norm) = vector_at(&vectors, row).zip(norms[row])?;
        let norm = if vector.is_empty() { 1.0 } else { divisor(norm)? };
        Some(vector.iter().map(move |x| (f64::from(*x) / norm) as f32))
    })
}
