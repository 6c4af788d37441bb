//! The values of PostgreSQL's binary format.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryBuilder, ListArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{Date32Type, Float32Type, Float64Type, TimestampMicrosecondType};
use serde::{Deserialize, Serialize};

use crate::connectors::jdbc::column::Wire;
use crate::connectors::jdbc::decode::{
    Decoded, Decoding, Problem, READ_AS_TEXT, Scaled, fixed, malformed,
};
use crate::plan::{DataType, list_element};
use crate::values::time::{MICROS_PER_DAY, MICROS_PER_SECOND};

/// The server counts from 2000-01-01.
pub const EPOCH_DAYS: i32 = 10_957;
const NEGATIVE: u16 = 0x4000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Form {
    Boolean,
    Bit,
    Integer,
    Oid,
    Float,
    Numeric,
    Date,
    Local,
    Instant,
    Time,
    TimeWithZone,
    Array(Box<Wire>),
}

impl Form {
    pub fn decode(&self, decoding: &Decoding) -> Decoded<ArrayRef> {
        let zones = decoding.zones;
        match self {
            Self::Boolean => decoding.booleans(|bytes| Ok(fixed(bytes)? != [0])),
            Self::Bit => decoding.booleans(|bytes| match bytes {
                [0, 0, 0, 1, bits] => Ok(*bits != 0),
                _ => Err(format!("more than one bit. {READ_AS_TEXT}")),
            }),
            Self::Integer => decoding.integers(|bytes| Ok(integer(bytes)?.into())),
            Self::Oid => decoding.integers(|bytes| Ok(u32::from_be_bytes(fixed(bytes)?).into())),
            Self::Float if *decoding.to == DataType::Float => {
                decoding.primitives::<Float32Type>(|bytes| Ok(f32::from_be_bytes(fixed(bytes)?)))
            }
            Self::Float => {
                decoding.primitives::<Float64Type>(|bytes| Ok(f64::from_be_bytes(fixed(bytes)?)))
            }
            Self::Numeric => decoding.decimals(numeric),
            Self::Date => decoding.primitives::<Date32Type>(|bytes| {
                let days = Some(i32::from_be_bytes(fixed(bytes)?)).filter(|days| *days != i32::MIN);
                days.and_then(|days| days.checked_add(EPOCH_DAYS)).ok_or_else(infinite)
            }),
            Self::Local => decoding.local_times(&zones.connection, timestamp),
            Self::Instant => decoding.primitives::<TimestampMicrosecondType>(timestamp),
            Self::Time => decoding.local_times(&zones.process, integer),
            Self::TimeWithZone => decoding.primitives::<TimestampMicrosecondType>(|bytes| {
                let (time, seconds_west) = bytes.split_at_checked(8).ok_or_else(malformed)?;
                Ok(integer(time)?
                    .wrapping_add(integer(seconds_west)?.wrapping_mul(MICROS_PER_SECOND)))
            }),
            Self::Array(element) => arrays(decoding, element),
        }
    }
}

#[cold]
fn infinite() -> Problem {
    format!("infinity, or a time too far off. {READ_AS_TEXT}")
}

#[inline]
fn integer(bytes: &[u8]) -> Result<i64, Problem> {
    Ok(match *bytes {
        [high, low] => i16::from_be_bytes([high, low]).into(),
        [a, b, c, d] => i32::from_be_bytes([a, b, c, d]).into(),
        _ => i64::from_be_bytes(fixed(bytes)?),
    })
}

#[inline]
fn timestamp(bytes: &[u8]) -> Result<i64, Problem> {
    let micros = Some(i64::from_be_bytes(fixed(bytes)?)).filter(|micros| *micros != i64::MIN);
    let epoch = i64::from(EPOCH_DAYS) * MICROS_PER_DAY;
    micros.and_then(|micros| micros.checked_add(epoch)).ok_or_else(infinite)
}

/// A count, the power of the first group, a sign, a scale, and groups of four digits.
fn numeric(bytes: &[u8], scale: u8) -> Result<Option<Scaled>, Problem> {
    let ([_, power, sign, _, groups @ ..], []) = bytes.as_chunks::<2>() else {
        return Err(malformed());
    };
    let sign = u16::from_be_bytes(*sign);
    if sign & !NEGATIVE != 0 {
        return Err("NaN or infinity. In customSchema, make the column a DOUBLE".to_owned());
    }
    let digits = groups.iter().map(|group| u16::from_be_bytes(*group)).flat_map(|group| {
        [group / 1000, group / 100, group / 10, group].map(|digits| (digits % 10) as u8)
    });
    let whole = 4 * (i32::from(i16::from_be_bytes(*power)) + 1);
    Ok(Scaled::new(sign == NEGATIVE, digits, whole + i32::from(scale)))
}

fn take_number(bytes: &mut &[u8]) -> Result<i32, Problem> {
    let (number, rest) = bytes.split_first_chunk().ok_or_else(malformed)?;
    *bytes = rest;
    Ok(i32::from_be_bytes(*number))
}

/// Adds one array: the lengths of its lists at each depth, and its elements.
fn flatten(
    mut bytes: &[u8],
    lengths: &mut [Vec<usize>],
    elements: &mut BinaryBuilder,
) -> Result<(), Problem> {
    let mut next = || take_number(&mut bytes);
    let (depth, _has_nulls, _element_type) = (next()? as usize, next()?, next()?);
    if depth == 0 {
        lengths.iter_mut().take(1).for_each(|rows| rows.push(0));
        return Ok(());
    }
    if depth != lengths.len() {
        let declared = lengths.len();
        return Err(format!("an array of {depth} dimensions, not {declared}. {READ_AS_TEXT}"));
    }
    let (mut lists, size) = (1usize, bytes.len());
    for level in lengths {
        let (length, _first_index) = (take_number(&mut bytes)? as usize, take_number(&mut bytes)?);
        level.extend(std::iter::repeat_n(length, lists));
        lists = lists.checked_mul(length).filter(|count| *count <= size).ok_or_else(malformed)?;
    }
    for _ in 0..lists {
        let element = match usize::try_from(take_number(&mut bytes)?) {
            Ok(length) => Some(bytes.split_off(..length).ok_or_else(malformed)?),
            Err(_null) => None,
        };
        elements.append_option(element);
    }
    Ok(())
}

/// The elements of all the rows are decoded as one column.
fn arrays(decoding: &Decoding, element: &Wire) -> Decoded<ArrayRef> {
    let (mut levels, mut innermost) = (Vec::new(), decoding.to);
    while let DataType::Array { element, .. } = innermost {
        innermost = element;
        levels.push(innermost);
    }
    let (mut lengths, mut elements) = (vec![Vec::new(); levels.len()], BinaryBuilder::new());
    let mut ends = Vec::with_capacity(decoding.cells.len());
    for (row, cell) in decoding.cells.iter().enumerate() {
        let empty = &[0; 12][..];
        flatten(cell.unwrap_or(empty), &mut lengths, &mut elements).map_err(|why| (row, why))?;
        ends.push(arrow::array::ArrayBuilder::len(&elements));
    }
    let decoded =
        Decoding { cells: &elements.finish(), to: innermost, ..*decoding }.decode(element);
    let mut array = decoded.map_err(|(at, why)| (ends.partition_point(|end| *end <= at), why))?;
    for (depth, (element, lengths)) in levels.into_iter().zip(lengths).enumerate().rev() {
        let nulls = decoding.cells.nulls().filter(|_| depth == 0).cloned();
        let offsets = OffsetBuffer::from_lengths(lengths);
        let lists = ListArray::try_new(list_element(element), offsets, array, nulls);
        array = Arc::new(lists.map_err(|_| (0, malformed()))?);
    }
    Ok(array)
}
