//! Arrays to columns of keys, and back.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, BinaryArray, BooleanArray, StringArray, make_array,
};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{ArrowNativeType, DataType as Arrow};

use super::column::{Column, Values};
use crate::error::{Error, Result};
use crate::functions::keys::{Encoder, normalized};
use crate::values::arrays::span;
use crate::values::sizes::check_bytes;

pub(super) enum Codec {
    /// Booleans, and the numbers and times that fit 64 bits.
    Word(Arrow),
    Text,
    Binary,
    /// Any other type, in Arrow's format for rows, which has its own nulls.
    Row(Encoder),
}

impl Codec {
    pub fn new(data_type: Arrow) -> Result<Self> {
        Ok(match data_type {
            Arrow::Utf8 => Self::Text,
            Arrow::Binary => Self::Binary,
            Arrow::Boolean | Arrow::Decimal128(..=18, _) => Self::Word(data_type),
            _ if matches!(data_type.primitive_width(), Some(..=8)) => Self::Word(data_type),
            _ => Self::Row(Encoder::new([data_type])?),
        })
    }

    pub fn empty_column(&self) -> Column {
        let values = match self {
            Self::Word(_) => Values::Words(Vec::new()),
            _ => Values::Bytes { offsets: vec![0], data: Vec::new() },
        };
        Column { values, nulls: Vec::new() }
    }

    /// Replaces what a column of this codec holds.
    pub fn encode(&self, array: &ArrayRef, Column { values, nulls }: &mut Column) -> Result<()> {
        nulls.clear();
        if array.null_count() > 0 && !matches!(self, Self::Row(_)) {
            nulls.resize(array.len(), true);
            for (start, end) in array.nulls().into_iter().flat_map(NullBuffer::valid_slices) {
                nulls[start..end].fill(false);
            }
        }
        let (offsets, data) = match values {
            Values::Bytes { offsets, data } => (offsets, data),
            Values::Words(words) => {
                words.clear();
                widen(&normalized(array)?, words);
                let pairs = words.iter_mut().zip(nulls);
                pairs.for_each(|(word, is_null)| *word = if *is_null { 0 } else { *word });
                return Ok(());
            }
        };
        let bytes = match self {
            Self::Row(encoder) => {
                encoder.keys(std::slice::from_ref(array), array.len())?.try_into_binary()?
            }
            Self::Text => array.as_string::<i32>().clone().into(),
            _ => array.as_binary::<i32>().clone(),
        };
        let (ends, all) = (bytes.value_offsets(), bytes.value_data());
        offsets.truncate(1);
        data.clear();
        if bytes.null_count() == bytes.len() {
            offsets.resize(bytes.len() + 1, 0);
        } else if bytes.offsets().has_non_empty_nulls(bytes.nulls()) {
            for (row, is_null) in nulls.iter().enumerate() {
                data.extend_from_slice(if *is_null { &[] } else { &all[span(ends, row)] });
                offsets.push(data.len());
            }
        } else {
            offsets.extend(ends[1..].iter().map(|end| (end - ends[0]) as usize));
            data.extend_from_slice(&all[ends[0] as usize..ends[bytes.len()] as usize]);
        }
        Ok(())
    }

    pub fn decode(&self, column: &Column, rows: Range<usize>) -> Result<ArrayRef> {
        let nulls = column.nulls.get(rows.clone()).filter(|nulls| nulls.contains(&true));
        let present = |nulls: &[bool]| BooleanBuffer::collect_bool(nulls.len(), |row| !nulls[row]);
        let nulls = nulls.map(present).map(NullBuffer::new);
        let (ends, data) = match (&column.values, self) {
            (Values::Bytes { offsets, data }, _) => (&offsets[rows.start..=rows.end], data),
            (Values::Words(words), Self::Word(to)) => return narrow(&words[rows], nulls, to),
            _ => return Err(Error::internal("keys of another codec")),
        };
        let all = &data[ends[0]..ends[rows.len()]];
        check_bytes(all.len())?;
        let offsets = || OffsetBuffer::new(ends.iter().map(|end| (end - ends[0]) as i32).collect());
        Ok(match self {
            Self::Row(encoder) => {
                encoder.decode(ends.windows(2).map(|ends| &data[ends[0]..ends[1]]))?.remove(0)
            }
            Self::Text => Arc::new(StringArray::try_new(offsets(), all.into(), nulls)?),
            _ => Arc::new(BinaryArray::try_new(offsets(), all.into(), nulls)?),
        })
    }
}

/// Appends each value's bits, as a signed number.
fn widen(array: &ArrayRef, words: &mut Vec<i64>) {
    fn values<N: ArrowNativeType>(data: &ArrayData) -> &[N] {
        &data.buffer(0)[..data.len()]
    }
    let data = array.to_data();
    match array.data_type().primitive_width() {
        Some(1) => words.extend(values::<i8>(&data).iter().map(|value| i64::from(*value))),
        Some(2) => words.extend(values::<i16>(&data).iter().map(|value| i64::from(*value))),
        Some(4) => words.extend(values::<i32>(&data).iter().map(|value| i64::from(*value))),
        Some(8) => words.extend_from_slice(values(&data)),
        Some(_) => words.extend(values::<i128>(&data).iter().map(|value| *value as i64)),
        None => words.extend(array.as_boolean().values().iter().map(i64::from)),
    }
}

fn narrow(words: &[i64], nulls: Option<NullBuffer>, to: &Arrow) -> Result<ArrayRef> {
    fn buffer<N: ArrowNativeType>(words: &[i64], convert: impl Fn(i64) -> N) -> Buffer {
        Buffer::from_vec(words.iter().map(|word| convert(*word)).collect())
    }
    let values = match to.primitive_width() {
        Some(1) => buffer(words, |word| word as i8),
        Some(2) => buffer(words, |word| word as i16),
        Some(4) => buffer(words, |word| word as i32),
        Some(8) => buffer(words, |word| word),
        Some(_) => buffer(words, i128::from),
        None => {
            let flags = words.iter().map(|word| *word != 0).collect();
            return Ok(Arc::new(BooleanArray::new(flags, nulls)));
        }
    };
    let data = ArrayData::builder(to.clone()).len(words.len()).add_buffer(values).nulls(nulls);
    Ok(make_array(data.build()?))
}
