//! Spark's hashes. Murmur3 also decides the partition that a key goes to.

use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowPrimitiveType, AsArray};
use arrow::datatypes::{
    Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type, IntervalMonthDayNanoType,
};
use twox_hash::XxHash64;

use crate::error::Result;
use crate::functions::kernel::{Args, Run};
use crate::functions::random::murmur3;
use crate::functions::{Call, Function, MANY, Rules, Typed};
use crate::plan::DataType;
use crate::values::arrays::{byte_parts, presence, span};
use crate::values::cast::{from_longs, to_longs};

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
    if call.args.iter().any(|arg| arg.data_type.has_variant()) {
        return Err(
            call.mismatch("DATATYPE_MISMATCH.HASH_VARIANT_TYPE", "variants cannot be hashed")
        );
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
        let add = hasher(column, data_type, mix)?;
        hashes.iter_mut().enumerate().for_each(|(row, hash)| *hash = add(row, *hash));
    }
    from_longs(hashes.into_iter().map(u64::cast_signed).collect(), args.output)
}

/// Gives the hash of a row's value, from that of the values before it.
type Hasher<'a> = Box<dyn Fn(usize, u64) -> u64 + 'a>;

/// A null leaves the hash as it is.
fn unless_null<'a>(array: &ArrayRef, add: impl Fn(usize, u64) -> u64 + 'a) -> Hasher<'a> {
    let is_present = presence(array);
    Box::new(move |row, seed| if is_present(row) { add(row, seed) } else { seed })
}

fn of_numbers<'a, T: ArrowPrimitiveType>(
    array: &ArrayRef,
    add: impl Fn(T::Native, u64) -> u64 + 'a,
) -> Hasher<'a> {
    let values = array.as_primitive::<T>().values().clone();
    unless_null(array, move |row, seed| add(values[row], seed))
}

#[recursive::recursive]
fn hasher<'a>(
    array: &'a ArrayRef,
    data_type: &DataType,
    mix: &'a impl Fn(&[u8], u64) -> u64,
) -> Result<Hasher<'a>> {
    let int = move |value: i64, seed| mix(&(value as i32).to_le_bytes(), seed);
    let long = move |value: i64, seed| mix(&value.to_le_bytes(), seed);
    let longs = || to_longs(array).map(|longs| Arc::new(longs) as ArrayRef);
    Ok(match data_type {
        DataType::Null | DataType::Variant => Box::new(|_, seed| seed),
        DataType::Boolean | DataType::Byte | DataType::Short | DataType::Integer => {
            of_numbers::<Int64Type>(&longs()?, int)
        }
        DataType::Date | DataType::YearMonth(..) => of_numbers::<Int64Type>(&longs()?, int),
        DataType::Long | DataType::Timestamp | DataType::TimestampNtz | DataType::DayTime(..) => {
            of_numbers::<Int64Type>(&longs()?, long)
        }
        // Spark counts nanoseconds.
        DataType::Time(_) => {
            of_numbers::<Int64Type>(&longs()?, move |micros, seed| long(micros * 1000, seed))
        }
        DataType::CalendarInterval => {
            of_numbers::<IntervalMonthDayNanoType>(array, move |it, seed| {
                int(it.months.into(), int(it.days.into(), long(it.nanoseconds / 1000, seed)))
            })
        }
        DataType::Float => of_numbers::<Float32Type>(array, move |value, seed| {
            mix(&if value.is_nan() { f32::NAN } else { value + 0.0 }.to_le_bytes(), seed)
        }),
        DataType::Double => of_numbers::<Float64Type>(array, move |value, seed| {
            mix(&if value.is_nan() { f64::NAN } else { value + 0.0 }.to_le_bytes(), seed)
        }),
        DataType::Decimal(..=LONG_DECIMAL_PRECISION, _) => {
            of_numbers::<Decimal128Type>(array, move |value, seed| long(value as i64, seed))
        }
        DataType::Decimal(..) => of_numbers::<Decimal128Type>(array, move |value, seed| {
            let sign_bits = if value < 0 { value.leading_ones() } else { value.leading_zeros() };
            mix(&value.to_be_bytes()[(sign_bits as usize - 1) / 8..], seed)
        }),
        DataType::String | DataType::Binary => {
            let (offsets, bytes) = byte_parts(array);
            unless_null(array, move |row, seed| mix(&bytes[span(offsets, row)], seed))
        }
        DataType::Array { element, .. } => {
            let lists = array.as_list::<i32>();
            let item = hasher(lists.values(), element, mix)?;
            unless_null(array, move |row, seed| {
                span(lists.offsets(), row).fold(seed, |seed, at| item(at, seed))
            })
        }
        DataType::Map { key, value, .. } => {
            let maps = array.as_map();
            let (key, value) = (hasher(maps.keys(), key, mix)?, hasher(maps.values(), value, mix)?);
            unless_null(array, move |row, seed| {
                span(maps.offsets(), row).fold(seed, |seed, at| value(at, key(at, seed)))
            })
        }
        DataType::Struct(fields) => {
            let members = array.as_struct().columns().iter().zip(fields.iter());
            let members = members.map(|(member, field)| hasher(member, &field.data_type, mix));
            let members = members.collect::<Result<Vec<_>>>()?;
            unless_null(array, move |row, seed| {
                members.iter().fold(seed, |seed, add| add(row, seed))
            })
        }
    })
}
