//! The timestamps of Impala, Hive and Spark: the nanoseconds into a day, then its Julian number.
//!
//! The library cannot write them, and drops digits as it reads them. Their pages are the same as
//! those of any twelve bytes, so it is told that they are such.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, FixedSizeBinaryArray, TimestampMicrosecondArray};
use parquet::basic::Type as Physical;
use parquet::schema::types::{PrimitiveTypeBuilder, Type};

use crate::error::Result;
use crate::values::time::MICROS_PER_DAY;

const BYTES: usize = 12;
const JULIAN_DAY_OF_EPOCH: i64 = 2_440_588;

pub fn as_bytes(name: &str) -> PrimitiveTypeBuilder<'_> {
    Type::primitive_type_builder(name, Physical::FIXED_LEN_BYTE_ARRAY).with_length(BYTES as i32)
}

/// The timestamps, and whether any had digits past the microsecond.
pub fn decode(stored: &FixedSizeBinaryArray) -> (ArrayRef, bool) {
    let mut is_cut = false;
    let values = stored.value_data().as_chunks::<BYTES>().0.iter().take(stored.len());
    let micros = values.enumerate().map(|(row, &[nanos @ .., a, b, c, d])| {
        let (nanos, day) = (i64::from_le_bytes(nanos), i32::from_le_bytes([a, b, c, d]));
        is_cut |= nanos % 1000 != 0 && stored.is_valid(row);
        // Spark's sum wraps as it writes the last years of its range, and so must this one.
        let midnight = (i64::from(day) - JULIAN_DAY_OF_EPOCH).wrapping_mul(MICROS_PER_DAY);
        midnight.wrapping_add(nanos / 1000)
    });
    let times = TimestampMicrosecondArray::new(micros.collect(), stored.nulls().cloned());
    (Arc::new(times.with_timezone("UTC")), is_cut)
}

pub fn encode(times: &TimestampMicrosecondArray) -> Result<ArrayRef> {
    let mut bytes = Vec::with_capacity(BYTES * times.len());
    for micros in times.values() {
        let day = micros.div_euclid(MICROS_PER_DAY) + JULIAN_DAY_OF_EPOCH;
        bytes.extend((micros.rem_euclid(MICROS_PER_DAY) * 1000).to_le_bytes());
        bytes.extend((day as i32).to_le_bytes());
    }
    Ok(Arc::new(FixedSizeBinaryArray::try_new(BYTES as i32, bytes.into(), times.nulls().cloned())?))
}
