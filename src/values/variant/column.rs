//! Columns of variants, each a struct of a value and the dictionary of its keys.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BinaryBuilder, StructArray};
use arrow::datatypes::{DataType as Arrow, Field};
use arrow::error::ArrowError;
use indexmap::IndexSet;
use parquet_variant::{Variant, VariantBuilder, VariantMetadata};
use parquet_variant_compute::{VariantArray, unshred_variant};

use super::Node;
use crate::error::{Class, Error, Result};
use crate::plan::{DataType, variant_parts};
use crate::values::leaves::convert_leaves;
use crate::values::sizes::check_bytes;

/// The library recurses into a value, and each level takes a few of its bytes.
fn with_room_for<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    let room = (64 << 10) + bytes.min(64 << 10) * 1024;
    stacker::maybe_grow(room, room, work)
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Class::Runtime.error("MALFORMED_VARIANT", format!("A variant's bytes are malformed: {cause}."))
}

/// The library takes the empty key for a fault, unless the keys are sorted.
fn may_be_empty_key(error: &ArrowError) -> bool {
    error.to_string().contains("monotonically")
}

/// Puts the next key in order in the place of the empty one.
fn without_empty_key(metadata: &[u8]) -> Cow<'_, [u8]> {
    const STAND_IN: &str = "\0";
    let replaced = || {
        let keys = Vec::from_iter(VariantMetadata::new(metadata).iter());
        let others = keys.iter().map(|key| if key.is_empty() { STAND_IN } else { key });
        let others = IndexSet::<_>::from_iter(others);
        let keeps_numbers = others.len() == keys.len();
        keeps_numbers
            .then(|| VariantBuilder::new().with_field_names(others).with_value(()).finish().0)
    };
    match VariantMetadata::try_new(metadata) {
        Err(error) if may_be_empty_key(&error) => {
            std::panic::catch_unwind(replaced).ok().flatten().map_or(metadata.into(), Cow::Owned)
        }
        _ => metadata.into(),
    }
}

/// One variant from outside.
pub fn decode<'a>(value: &'a [u8], metadata: &'a [u8]) -> Result<Variant<'a, 'a>> {
    let walked = || {
        let variant = Variant::new(metadata, value);
        drop(Node::of(variant.clone()));
        variant
    };
    match with_room_for(value.len(), || Variant::try_new(metadata, value)) {
        // The library's other way to check bytes is to panic.
        Err(error) if may_be_empty_key(&error) => {
            std::panic::catch_unwind(walked).map_err(|_| malformed(error))
        }
        outcome => outcome.map_err(malformed),
    }
}

/// The value and the metadata of each row.
fn parts(array: &ArrayRef) -> impl Iterator<Item = Option<(&[u8], &[u8])>> {
    let [values, metadata] = [0, 1].map(|at| array.as_struct().column(at).as_binary::<i32>());
    (0..array.len())
        .map(move |row| array.is_valid(row).then(|| (values.value(row), metadata.value(row))))
}

pub fn variants_of(array: &ArrayRef) -> impl Iterator<Item = Option<Variant<'_, '_>>> {
    parts(array).map(|row| row.map(|(value, metadata)| Variant::new(metadata, value)))
}

/// Validates the variants at any depth of a column from outside.
pub fn check_variants(array: &ArrayRef, data_type: &DataType) -> Result<()> {
    let check = |leaf: &ArrayRef, leaf_type: &DataType| {
        if *leaf_type == DataType::Variant {
            parts(leaf).flatten().try_for_each(|(value, keys)| decode(value, keys).map(drop))?;
        }
        Ok(leaf.clone())
    };
    match data_type.has_variant() {
        true => convert_leaves(array, data_type, &check).map(drop),
        false => Ok(()),
    }
}

/// From a Parquet file's group, which may keep common fields in typed columns of their own.
pub fn from_stored(group: &ArrayRef) -> Result<ArrayRef> {
    let binary = |part: &ArrayRef| arrow::compute::cast(part, &Arrow::Binary);
    let stored = VariantArray::try_new(group).map_err(malformed)?;
    let metadata = binary(stored.metadata_column())?;
    // Values name their keys by number, so the library may be shown other keys than the true ones.
    let shown = metadata.as_binary::<i32>().iter().map(|keys| keys.map(without_empty_key));
    let shown: ArrayRef = Arc::new(BinaryArray::from_iter(shown));
    let parts = stored.inner().fields().iter().zip(stored.inner().columns());
    let (fields, parts): (Vec<_>, _) = parts
        .map(|(field, part)| (field, if field.name() == "metadata" { &shown } else { part }))
        .map(|(field, part)| {
            (Field::new(field.name(), part.data_type().clone(), true), part.clone())
        })
        .unzip();
    let whole = StructArray::try_new(fields.into(), parts, stored.nulls().cloned())
        .and_then(|stored| VariantArray::try_new(&stored))
        .and_then(|stored| with_room_for(usize::MAX, || unshred_variant(&stored)))
        .map_err(malformed)?;
    let columns = vec![binary(whole.value_column())?, metadata];
    let variants: ArrayRef =
        Arc::new(StructArray::try_new(variant_parts(), columns, whole.nulls().cloned())?);
    check_variants(&variants, &DataType::Variant).map(|()| variants)
}

/// Asks `node` for each row's value, which it hands to the function that it is given. A row that
/// gets none is null.
pub fn variant_column(
    rows: usize,
    mut node: impl FnMut(usize, &mut dyn FnMut(&Node) -> Result<()>) -> Result<()>,
) -> Result<ArrayRef> {
    let (mut values, mut metadata) = (BinaryBuilder::new(), BinaryBuilder::new());
    for row in 0..rows {
        let mut encoded = None;
        node(row, &mut |node| node.encode().map(|parts| encoded = Some(parts)))?;
        let (value, keys) = encoded.unzip();
        for (column, bytes) in [(&mut values, value), (&mut metadata, keys)] {
            check_bytes(column.values_slice().len() + bytes.as_ref().map_or(0, Vec::len))?;
            column.append_option(bytes);
        }
    }
    let columns: Vec<ArrayRef> = vec![Arc::new(values.finish()), Arc::new(metadata.finish())];
    let nulls = columns[0].nulls().cloned();
    Ok(Arc::new(StructArray::try_new(variant_parts(), columns, nulls)?))
}
