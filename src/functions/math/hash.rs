//! Spark's hashes. Murmur3 also decides the partition that a key goes to.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{
    Date32Type, Decimal128Type, DurationMicrosecondType, Float32Type, Float64Type, Int8Type,
    Int16Type, Int32Type, Int64Type, IntervalMonthDayNanoType, IntervalYearMonthType,
    TimestampMicrosecondType,
};
use twox_hash::XxHash64;

use crate::error::Result;
use crate::functions::kernel::{Args, Run};
use crate::functions::random::murmur3;
use crate::functions::{Call, Function, MANY, Rules, Typed};
use crate::plan::DataType;
use crate::values::arrays::span;
use crate::values::cast::from_longs;

pub const FUNCTIONS: &[Function] = &[
    ("hash", 1..=MANY, |call| {
        hash(call, DataType::Integer, |args| {
            hash_rows(args, &|bytes, seed| murmur3(bytes, seed as u32).into())
        })
    }),
    ("xxhash64", 1..=MANY, |call| {
        hash(call, DataType::Long, |args| {
            hash_rows(args, &|bytes, seed| XxHash64::oneshot(seed, bytes))
        })
    }),
];

const SEED: u64 = 42;

/// Decimals up to this precision hash as a long, and wider ones as their bytes.
const LONG_DECIMAL_PRECISION: u8 = 18;

fn hash(call: Call, output: DataType, run: Run) -> Result<Typed> {
    let is_map = |inner: &DataType| matches!(inner, DataType::Map { .. });
    if call.args.iter().any(|arg| arg.data_type.contains(&is_map)) && !call.rules.legacy.hashes_maps
    {
        return Err(call.mismatch("DATATYPE_MISMATCH.HASH_MAP_TYPE", "maps cannot be hashed"));
    }
    Ok(call.kernel(output, run)?.with_nullable(false))
}

/// The partition, out of `partitions`, that holds a row with these keys.
pub fn partition_of(keys: Vec<Typed>, partitions: i32, rules: &Rules) -> Result<Typed> {
    let args = vec![
        crate::functions::call("hash", keys, rules)?,
        Typed::constant(partitions, DataType::Integer),
    ];
    Call::new("partition_of", args, rules).kernel(DataType::Integer, |args| {
        let partitions = args.array(1)?.as_primitive::<Int32Type>().value(0);
        let hashes = args.array(0)?;
        Ok(Arc::new(
            hashes
                .as_primitive::<Int32Type>()
                .unary::<_, Int32Type>(|hash| hash.rem_euclid(partitions)),
        ))
    })
}

fn hash_rows(args: &Args, mix: &impl Fn(&[u8], u64) -> u64) -> Result<ArrayRef> {
    let mut hashes = vec![SEED; args.rows];
    for (column, data_type) in args.arrays()?.iter().zip(args.types) {
        for (row, hash) in hashes.iter_mut().enumerate() {
            *hash = hash_value(column, data_type, row, *hash, mix);
        }
    }
    from_longs(hashes.into_iter().map(u64::cast_signed).collect(), args.output)
}

fn hash_value(
    array: &ArrayRef,
    data_type: &DataType,
    row: usize,
    seed: u64,
    mix: &impl Fn(&[u8], u64) -> u64,
) -> u64 {
    let int = |value: i32| mix(&value.to_le_bytes(), seed);
    let long = |value: i64| mix(&value.to_le_bytes(), seed);
    match data_type {
        _ if array.is_null(row) => seed,
        DataType::Null => seed,
        DataType::Boolean => int(array.as_boolean().value(row).into()),
        DataType::Byte => int(array.as_primitive::<Int8Type>().value(row).into()),
        DataType::Short => int(array.as_primitive::<Int16Type>().value(row).into()),
        DataType::Integer => int(array.as_primitive::<Int32Type>().value(row)),
        DataType::Date => int(array.as_primitive::<Date32Type>().value(row)),
        DataType::Long => long(array.as_primitive::<Int64Type>().value(row)),
        DataType::Timestamp | DataType::TimestampNtz => {
            long(array.as_primitive::<TimestampMicrosecondType>().value(row))
        }
        DataType::DayTime(..) => long(array.as_primitive::<DurationMicrosecondType>().value(row)),
        DataType::YearMonth(..) => int(array.as_primitive::<IntervalYearMonthType>().value(row)),
        DataType::CalendarInterval => {
            let interval = array.as_primitive::<IntervalMonthDayNanoType>().value(row);
            let seed = mix(&interval.days.to_le_bytes(), long(interval.nanoseconds / 1000));
            mix(&interval.months.to_le_bytes(), seed)
        }
        DataType::Float => {
            let value = array.as_primitive::<Float32Type>().value(row);
            mix(&if value.is_nan() { f32::NAN } else { value + 0.0 }.to_le_bytes(), seed)
        }
        DataType::Double => {
            let value = array.as_primitive::<Float64Type>().value(row);
            mix(&if value.is_nan() { f64::NAN } else { value + 0.0 }.to_le_bytes(), seed)
        }
        DataType::Decimal(precision, _) => {
            match array.as_primitive::<Decimal128Type>().value(row) {
                value if *precision <= LONG_DECIMAL_PRECISION => long(value as i64),
                value => {
                    let sign_bits =
                        if value < 0 { value.leading_ones() } else { value.leading_zeros() };
                    mix(&value.to_be_bytes()[(sign_bits as usize - 1) / 8..], seed)
                }
            }
        }
        DataType::String => mix(array.as_string::<i32>().value(row).as_bytes(), seed),
        DataType::Binary => mix(array.as_binary::<i32>().value(row), seed),
        DataType::Array { element, .. } => {
            let values = array.as_list::<i32>().value(row);
            (0..values.len())
                .fold(seed, |seed, index| hash_value(&values, element, index, seed, mix))
        }
        DataType::Map { key, value, .. } => {
            let maps = array.as_map();
            span(maps.offsets(), row).fold(seed, |seed, entry| {
                let seed = hash_value(maps.keys(), key, entry, seed, mix);
                hash_value(maps.values(), value, entry, seed, mix)
            })
        }
        DataType::Struct(fields) => {
            let members = array.as_struct().columns().iter().zip(fields.iter());
            members.fold(seed, |seed, (member, field)| {
                hash_value(member, &field.data_type, row, seed, mix)
            })
        }
    }
}
