//! The types that functions of collections accept. Unlike operators, they never convert text.

use crate::error::{Error, Result};
use crate::functions::coercion::wider_type;
use crate::functions::{Call, Rules};
use crate::plan::DataType::{self, Array, Decimal, Map, Null};

pub type Widen = fn(&DataType, &DataType, &Rules) -> Option<DataType>;

/// The type that holds both, unless text meets something else.
pub fn wider_without_text(a: &DataType, b: &DataType, rules: &Rules) -> Option<DataType> {
    let opaque =
        |data_type: &DataType| data_type.replacing(&DataType::String, &DataType::struct_of([]));
    wider_type(&opaque(a), &opaque(b), rules).and(wider_type(a, b, rules))
}

/// Like [`wider_without_text`], but a decimal must already hold the other type, and even under
/// ANSI an integer beside a float becomes a float.
pub fn tightest(a: &DataType, b: &DataType, rules: &Rules) -> Option<DataType> {
    let wider = wider_without_text(a, b, &Rules { ansi: false, ..rules.clone() })?;
    match (a, b) {
        (Decimal(..), Decimal(..)) => (a == b).then_some(wider),
        (decimal @ Decimal(..), _) | (_, decimal @ Decimal(..)) => {
            (*decimal == wider).then_some(wider)
        }
        _ => Some(wider),
    }
}

/// The element type of an argument that must be an array, and whether it may hold nulls.
pub fn array_arg(call: &Call, index: usize) -> Result<(DataType, bool)> {
    match call.arg_type(index) {
        Array { element, contains_null } => Ok(((**element).clone(), *contains_null)),
        _ => Err(call.unexpected(index, "ARRAY")),
    }
}

/// The key and value types of an argument that must be a map, and whether values may be null.
pub fn map_arg(call: &mut Call, index: usize) -> Result<(DataType, DataType, bool)> {
    if *call.arg_type(index) == Null {
        call.cast(index, &DataType::map(Null, Null, true))?;
    }
    match call.arg_type(index) {
        Map { key, value, contains_null } => {
            Ok(((**key).clone(), (**value).clone(), *contains_null))
        }
        _ => Err(call.unexpected(index, "MAP")),
    }
}

/// Like [`array_arg`], but an untyped NULL counts as an array.
pub fn array_or_null_arg(call: &mut Call, index: usize) -> Result<(DataType, bool)> {
    if *call.arg_type(index) == Null {
        call.cast(index, &DataType::array(Null, true))?;
    }
    array_arg(call, index)
}

pub fn refuse_untyped_null(call: &Call) -> Result<()> {
    match call.args.iter().any(|arg| arg.data_type == Null) {
        true => {
            Err(call.mismatch("DATATYPE_MISMATCH.NULL_TYPE", "NULL must be cast to a type here"))
        }
        false => Ok(()),
    }
}

fn misfit(call: &Call, condition: &'static str, index: usize) -> Error {
    let (collection, value) = (call.arg_type(0).sql(), call.arg_type(index).sql());
    call.mismatch(condition, format!("{value} does not go with {collection}"))
}

/// Brings the first argument's elements and another argument to one type, and returns it.
pub fn with_element(call: &mut Call, index: usize, widen: Widen) -> Result<(DataType, bool)> {
    let (element, contains_null) = array_arg(call, 0)?;
    let element = widen(&element, call.arg_type(index), call.rules)
        .ok_or_else(|| misfit(call, "DATATYPE_MISMATCH.ARRAY_FUNCTION_DIFF_TYPES", index))?;
    call.cast(0, &DataType::array(element.clone(), contains_null))?;
    call.cast(index, &element)?;
    Ok((element, contains_null))
}

/// Brings a map's keys and the second argument to one type, and returns that of the values.
pub fn with_key(call: &mut Call) -> Result<DataType> {
    let (key, value, contains_null) = map_arg(call, 0)?;
    let key = wider_without_text(&key, call.arg_type(1), call.rules)
        .ok_or_else(|| misfit(call, "DATATYPE_MISMATCH.MAP_FUNCTION_DIFF_TYPES", 1))?;
    call.cast(0, &DataType::map(key.clone(), value.clone(), contains_null))?;
    call.cast(1, &key)?;
    Ok(value)
}

/// Brings two arrays to one element type, and returns it with whether each may hold nulls.
pub fn two_arrays(call: &mut Call) -> Result<(DataType, bool, bool)> {
    let differ = || misfit(call, "DATATYPE_MISMATCH.BINARY_ARRAY_DIFF_TYPES", 1);
    let ((a, m), (b, n)) =
        array_arg(call, 0).ok().zip(array_arg(call, 1).ok()).ok_or_else(differ)?;
    let element = tightest(&a, &b, call.rules).ok_or_else(differ)?;
    call.cast(0, &DataType::array(element.clone(), m))?;
    call.cast(1, &DataType::array(element.clone(), n))?;
    Ok((element, m, n))
}

/// Converts the chosen arguments to one type, or fails under the function's own condition.
pub fn unify_or(
    call: &mut Call,
    chosen: impl Iterator<Item = usize> + Clone,
    condition: &'static str,
) -> Result<DataType> {
    call.unify(chosen).map_err(|error| match error {
        Error::User { class, message, .. } => class.error(condition, message),
        other => other,
    })
}
