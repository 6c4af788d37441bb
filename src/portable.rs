//! How a plan's parts become bytes for another process of the same build. The submodules are for
//! `#[serde(with)]`. Nothing here is ever stored, so the encoding may change freely.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType as Arrow, Field, Schema, SchemaRef};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion::common::ScalarValue;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::ByteBuf;

use crate::error::{Error, Result};

pub fn to_bytes(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).map_err(Error::internal)?;
    Ok(bytes)
}

/// A plan may nest as deeply as it could be built.
pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    ciborium::de::from_reader_with_recursion_limit(bytes, usize::MAX).map_err(Error::internal)
}

/// An Arrow stream of one batch, which spills and Python workers use too.
pub fn batch_to_bytes(batch: &RecordBatch) -> Result<Vec<u8>> {
    let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
    writer.write(batch)?;
    Ok(writer.into_inner()?)
}

pub fn batch_from_bytes(bytes: &[u8]) -> Result<RecordBatch> {
    let batch = StreamReader::try_new(bytes, None)?.next();
    Ok(batch.ok_or_else(|| Error::internal("an encoded batch is empty"))??)
}

/// One of this library's functions. It travels as its distance from another, which is the same in
/// every process that loaded the same file. Kernels are closures, and have no name to go by.
#[derive(Clone, Copy, Debug)]
pub struct Code<F>(pub F);

#[inline(never)]
fn anchor() -> usize {
    anchor as *const () as usize
}

/// Differs between almost any two builds, whatever has happened to their files since loading.
pub fn layout_of_build() -> usize {
    static DATUM: u8 = 1;
    (&raw const DATUM as usize).wrapping_sub(anchor())
}

impl<F: Copy> Serialize for Code<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const { assert!(size_of::<F>() == size_of::<usize>()) };
        // SAFETY: `F` is a function pointer.
        let address: usize = unsafe { std::mem::transmute_copy(&self.0) };
        address.wrapping_sub(anchor()).serialize(serializer)
    }
}

impl<'de, F: Copy> Deserialize<'de> for Code<F> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const { assert!(size_of::<F>() == size_of::<usize>()) };
        let address = usize::deserialize(deserializer)?.wrapping_add(anchor());
        // SAFETY: only executors decode this, and only from a driver that has shown the cluster's
        // certificate, and so may run any code, and that has named the very same build.
        Ok(Self(unsafe { std::mem::transmute_copy(&address) }))
    }
}

/// Defines a module for `#[serde(with)]` that sends a value as a batch.
macro_rules! as_batch {
    ($module:ident, $type:ty, $to:expr, $from:expr) => {
        pub mod $module {
            use super::*;

            pub fn serialize<S: Serializer>(value: &$type, to: S) -> Result<S::Ok, S::Error> {
                let convert: fn(&$type) -> Result<RecordBatch> = $to;
                let bytes = convert(value).and_then(|batch| batch_to_bytes(&batch));
                to.serialize_bytes(&bytes.map_err(serde::ser::Error::custom)?)
            }

            pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<$type, D::Error> {
                let convert: fn(RecordBatch) -> Result<$type> = $from;
                let batch = batch_from_bytes(&ByteBuf::deserialize(from)?);
                batch.and_then(convert).map_err(serde::de::Error::custom)
            }
        }
    };
}

fn side_by_side(columns: impl IntoIterator<Item = ArrayRef>) -> Result<RecordBatch> {
    let named: Vec<_> = columns.into_iter().map(|column| ("", column, true)).collect();
    Ok(match named.is_empty() {
        true => RecordBatch::new_empty(Arc::new(Schema::empty())),
        false => RecordBatch::try_from_iter_with_nullable(named)?,
    })
}

as_batch!(schema, SchemaRef, |schema| Ok(RecordBatch::new_empty(schema.clone())), |batch| {
    Ok(batch.schema())
});
as_batch!(
    arrow_type,
    Arrow,
    |kind| Ok(RecordBatch::new_empty(
        Schema::new([Field::new("", kind.clone(), true)].to_vec()).into()
    )),
    |batch| Ok(batch.column(0).data_type().clone())
);
as_batch!(columns, Vec<ArrayRef>, |columns| side_by_side(columns.clone()), |batch| {
    Ok(batch.columns().to_vec())
});
as_batch!(value, ScalarValue, |value| side_by_side([value.to_array()?]), |batch| {
    Ok(ScalarValue::try_from_array(batch.column(0), 0)?)
});
as_batch!(
    values,
    Vec<ScalarValue>,
    |values| side_by_side(values.iter().map(ScalarValue::to_array).collect::<Result<Vec<_>, _>>()?),
    |batch| batch.columns().iter().map(|one| Ok(ScalarValue::try_from_array(one, 0)?)).collect()
);
