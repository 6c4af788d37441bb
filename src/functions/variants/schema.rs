//! The type that a variant's value has, and the one that holds several values.

use std::collections::BTreeMap;

use arrow::array::{ArrayRef, AsArray};

use super::of_variant;
use crate::error::{Error, Result};
use crate::functions::kernel::Args;
use crate::functions::records::ddl;
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{self, *};
use crate::plan::{Field, MAX_PRECISION};
use crate::values::arrays::span;
use crate::values::decimal::as_decimal;
use crate::values::text::build_texts;
use crate::values::variant::{Scalar, Variant as Value, variants_of};

pub const FUNCTIONS: &[Function] = &[("schema_of_variant", 1..=1, |call| {
    of_variant(call, &[])?.kernel(String, |args| describe(args, spelt))
})];

/// Each row's type as JSON, for [`merged_schemas`].
pub fn type_of_each(call: Call) -> Result<Typed> {
    of_variant(call, &[])?.kernel(String, |args| describe(args, |it| it.to_json().to_string()))
}

/// From lists of what [`type_of_each`] gives.
pub fn merged_schemas(args: &Args) -> Result<ArrayRef> {
    let lists = args.array(0)?;
    let (offsets, types) = (lists.as_list::<i32>().offsets(), lists.as_list::<i32>().values());
    build_texts(args.rows, |out, row| {
        let merged = span(offsets, row).try_fold(Null, |all, at| {
            Ok::<_, Error>(merge(&all, &DataType::from_json(types.as_string::<i32>().value(at))?))
        })?;
        out.extend_from_slice(spelt(&merged).as_bytes());
        Ok(Some(()))
    })
}

fn spelt(data_type: &DataType) -> std::string::String {
    ddl(data_type, "OBJECT")
}

fn describe(args: &Args, spell: fn(&DataType) -> std::string::String) -> Result<ArrayRef> {
    let variants = args.array(0)?;
    let mut variants = variants_of(&variants);
    build_texts(args.rows, |out, _| {
        let data_type = variants.next().flatten().map(|value| type_of(&value, 0)).transpose()?;
        Ok(data_type.map(|data_type| out.extend_from_slice(spell(&data_type).as_bytes())))
    })
}

#[recursive::recursive]
fn type_of(value: &Value, depth: usize) -> Result<DataType> {
    let inner = |value: &Value| type_of(value, DataType::deeper(depth)?);
    Ok(match value {
        Value::List(items) => {
            let mut types = items.iter().map(|item| inner(&item));
            DataType::array(types.try_fold(Null, |all, it| it.map(|it| merge(&all, &it)))?, true)
        }
        Value::Object(members) => {
            let fields = members.iter().map(|(key, member)| Ok(Field::new(key, inner(&member)?)));
            Struct(fields.collect::<Result<_>>()?)
        }
        leaf => Scalar::of(leaf).map_or(Null, |scalar| scalar.data_type()),
    })
}

#[recursive::recursive]
fn merge(a: &DataType, b: &DataType) -> DataType {
    match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Long, Float) | (Float, Long) => Float,
        (Date, time @ (Timestamp | TimestampNtz)) | (time @ (Timestamp | TimestampNtz), Date) => {
            time.clone()
        }
        _ if a.is_datetime() && b.is_datetime() => Timestamp,
        _ if a.is_numeric() && b.is_numeric() => {
            let exact = as_decimal(a)
                .zip(as_decimal(b))
                .map(|((p, s), (q, t))| ((p - s).max(q - t) + s.max(t), s.max(t)));
            let exact = exact.filter(|(precision, _)| *precision <= MAX_PRECISION);
            exact.map_or(Double, |(precision, scale)| Decimal(precision, scale))
        }
        (Array { element: a, .. }, Array { element: b, .. }) => DataType::array(merge(a, b), true),
        (Struct(a), Struct(b)) => {
            let mut types = BTreeMap::new();
            for Field { name, data_type, .. } in a.iter().chain(b.iter()) {
                let known = types.entry(name).or_insert(Null);
                *known = merge(known, data_type);
            }
            DataType::struct_of(types.into_iter().map(|(name, it)| Field::new(name, it)))
        }
        _ => Variant,
    }
}
