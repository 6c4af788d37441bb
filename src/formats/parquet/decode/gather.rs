//! Values in the plain encoding, and copying some of them into an array.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayData, ArrayRef, BinaryArray, StringArray, make_array};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{ArrowNativeType, DataType as Arrow};
use bytes::Bytes;
use parquet::basic::Type as Physical;
use parquet::errors::Result;
use parquet::schema::types::ColumnDescriptor;

use super::malformed;
use crate::values::bytes::{SPARE_BYTES, load, push_starts, reserve_in_proportion};

const LENGTH_BYTES: usize = 4;
/// Fewer bytes are padded, so that their last strings too can be copied without a call.
const PADDED_BELOW: usize = 4 << 10;
const SHORT_BYTES: usize = 16;

#[derive(Clone, Copy)]
pub enum Layout {
    /// Each value has this many bytes.
    Fixed(usize),
    /// Each value follows its length.
    Prefixed,
}

/// The values of a dictionary or of a plain page. The position after the last stands for null.
pub struct Entries {
    bytes: Bytes,
    pub len: u32,
    /// If they are prefixed, where each one starts, with two more for an empty one at the end.
    starts: Vec<u32>,
    /// The length of each, if they are prefixed and it is the same for all, as of codes and hashes.
    same_length: Option<usize>,
}

impl Entries {
    pub fn new(bytes: Bytes, len: u32, layout: Layout) -> Result<Self> {
        let too_short = || malformed("a page is shorter than its values");
        let least = if let Layout::Fixed(width) = layout { width } else { LENGTH_BYTES };
        if len as usize * least > bytes.len() {
            return Err(too_short());
        }
        if let Layout::Fixed(_) = layout {
            return Ok(Self { bytes, len, starts: Vec::new(), same_length: None });
        }
        let (mut starts, mut offset) = (Vec::with_capacity(len as usize + 2), 0);
        let same_length = same_length(&bytes, len as usize);
        if let Some(length) = same_length {
            let step = LENGTH_BYTES + length;
            starts.extend((0..len as usize).map(|at| (at * step + LENGTH_BYTES) as u32));
            offset = len as usize * step;
        } else {
            starts.extend((0..len).map(|_| {
                let start = offset + LENGTH_BYTES;
                offset = start + u32::from_le_bytes(load(&bytes, offset)) as usize;
                start as u32
            }));
        }
        if offset > bytes.len() {
            return Err(too_short());
        }
        starts.extend([1, 2].map(|more| (offset + more * LENGTH_BYTES) as u32));
        let bytes = match bytes.len() < PADDED_BELOW {
            true => [&bytes[..], &[0; SPARE_BYTES + 2 * LENGTH_BYTES]].concat().into(),
            false => bytes,
        };
        Ok(Self { bytes, len, starts, same_length })
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len() + size_of_val(&self.starts[..])
    }
}

/// Unlike a walk from one value to the next, these reads do not wait for each other.
fn same_length(bytes: &[u8], count: usize) -> Option<usize> {
    let prefix = bytes.first_chunk::<LENGTH_BYTES>()?;
    let step = LENGTH_BYTES + u32::from_le_bytes(*prefix) as usize;
    let mut values = bytes.get(..count.checked_mul(step)?)?.chunks_exact(step);
    values.all(|value| value.first_chunk() == Some(prefix)).then_some(step - LENGTH_BYTES)
}

/// An array in the making.
pub trait Gather {
    fn take(&mut self, entries: &Entries, positions: &[u32]) -> Result<()>;

    fn take_range(&mut self, entries: &Entries, positions: Range<u32>) -> Result<()> {
        self.take(entries, &Vec::from_iter(positions))
    }

    fn finish(self: Box<Self>, data_type: &Arrow, nulls: Option<NullBuffer>) -> Result<ArrayRef>;
}

/// Starts an array of so many rows.
pub type NewGather = Box<dyn Fn(usize) -> Box<dyn Gather> + Send>;

/// `None` if a leaf that the library reads as this type is left to it.
pub fn gather_for(leaf: &ColumnDescriptor, data_type: &Arrow) -> Option<(Layout, NewGather)> {
    let (int, long) = (i32::from_le_bytes, i64::from_le_bytes);
    Some(match (leaf.physical_type(), data_type) {
        (Physical::INT32, Arrow::Int32 | Arrow::Date32) | (Physical::FLOAT, Arrow::Float32) => {
            numbers(int)
        }
        (Physical::INT64, Arrow::Int64 | Arrow::Timestamp(..))
        | (Physical::DOUBLE, Arrow::Float64) => numbers(long),
        (Physical::INT32, Arrow::Int8) => numbers(move |bytes| int(bytes) as i8),
        (Physical::INT32, Arrow::Int16) => numbers(move |bytes| int(bytes) as i16),
        (Physical::INT32, Arrow::Decimal128(..)) => numbers(move |bytes| i128::from(int(bytes))),
        (Physical::INT64, Arrow::Decimal128(..)) => numbers(move |bytes| i128::from(long(bytes))),
        (Physical::FIXED_LEN_BYTE_ARRAY, Arrow::Decimal128(..)) => {
            let width = usize::try_from(leaf.type_length()).ok();
            let width = width.filter(|width| (1..=16).contains(width))?;
            let new = move |rows| -> Box<dyn Gather> {
                Box::new(BigEndianDecimals { values: Vec::with_capacity(rows), width })
            };
            (Layout::Fixed(width), Box::new(new))
        }
        (Physical::BYTE_ARRAY, Arrow::Utf8 | Arrow::Binary) => {
            (Layout::Prefixed, Box::new(|rows| Box::new(Strings::new(rows))))
        }
        _ => return None,
    })
}

fn numbers<const N: usize, T: ArrowNativeType>(
    convert: impl Fn([u8; N]) -> T + Copy + Send + 'static,
) -> (Layout, NewGather) {
    let new = move |rows| -> Box<dyn Gather> {
        Box::new(Numbers::<N, T, _> { values: Vec::with_capacity(rows), convert })
    };
    (Layout::Fixed(N), Box::new(new))
}

fn primitive_array<T: ArrowNativeType>(
    values: Vec<T>,
    data_type: &Arrow,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let data = ArrayData::builder(data_type.clone()).len(values.len());
    let data = data.add_buffer(Buffer::from_vec(values)).nulls(nulls);
    Ok(make_array(data.build()?))
}

struct Numbers<const N: usize, T, F> {
    values: Vec<T>,
    convert: F,
}

impl<const N: usize, T: ArrowNativeType, F: Fn([u8; N]) -> T> Gather for Numbers<N, T, F> {
    fn take(&mut self, entries: &Entries, positions: &[u32]) -> Result<()> {
        let stored = entries.bytes.as_chunks::<N>().0;
        match stored.len().checked_sub(1) {
            // Any value will do under a null.
            Some(last) => {
                let value = |at: &u32| (self.convert)(stored[(*at as usize).min(last)]);
                self.values.extend(positions.iter().map(value));
            }
            None => self.values.extend(positions.iter().map(|_| T::default())),
        }
        Ok(())
    }

    fn take_range(&mut self, entries: &Entries, positions: Range<u32>) -> Result<()> {
        let stored = entries.bytes.as_chunks::<N>().0;
        let stored = &stored[positions.start as usize..positions.end as usize];
        self.values.extend(stored.iter().map(|bytes| (self.convert)(*bytes)));
        Ok(())
    }

    fn finish(self: Box<Self>, data_type: &Arrow, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        primitive_array(self.values, data_type, nulls)
    }
}

struct BigEndianDecimals {
    values: Vec<i128>,
    width: usize,
}

impl Gather for BigEndianDecimals {
    fn take(&mut self, entries: &Entries, positions: &[u32]) -> Result<()> {
        let (bytes, width) = (&entries.bytes[..], self.width);
        // The shift drops the bytes of the next values, and extends the sign.
        let value =
            |at: &u32| i128::from_be_bytes(load(bytes, *at as usize * width)) >> (128 - 8 * width);
        self.values.extend(positions.iter().map(value));
        Ok(())
    }

    fn finish(self: Box<Self>, data_type: &Arrow, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        primitive_array(self.values, data_type, nulls)
    }
}

struct Strings {
    offsets: Vec<i32>,
    bytes: Vec<u8>,
    rows: usize,
}

impl Strings {
    fn new(rows: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { offsets, bytes: Vec::new(), rows }
    }

    /// Values of one `length`, up to `N`, of which none is null.
    fn take_alike<const N: usize>(&mut self, entries: &Entries, positions: &[u32], length: usize) {
        let (before, step) = (self.bytes.len(), LENGTH_BYTES + length);
        let end = before + positions.len() * length;
        self.offsets.extend((1..positions.len() + 1).map(|count| (before + count * length) as i32));
        reserve_in_proportion(&mut self.bytes, end, self.offsets.len() - 1, self.rows);
        self.bytes.resize(end + N, 0);
        let (stored, out) = (&entries.bytes[..], &mut self.bytes[before..]);
        for (row, at) in positions.iter().enumerate() {
            let value = load::<N>(stored, *at as usize * step + LENGTH_BYTES);
            out[row * length..][..N].copy_from_slice(&value);
        }
        self.bytes.truncate(end);
    }
}

impl Gather for Strings {
    fn take(&mut self, entries: &Entries, positions: &[u32]) -> Result<()> {
        let (starts, before) = (&entries.starts[..], self.bytes.len());
        let has_nulls = || positions.iter().fold(false, |any, at| any | (*at == entries.len));
        if let Some(length @ ..=SHORT_BYTES) = entries.same_length
            && before + positions.len() * length <= i32::MAX as usize
            && !has_nulls()
        {
            self.take_alike::<SHORT_BYTES>(entries, positions, length);
            return Ok(());
        }
        let (first, mut end) = (self.offsets.len() - 1, before);
        self.offsets.extend(positions.iter().map(|at| {
            end += (starts[*at as usize + 1] - starts[*at as usize]) as usize - LENGTH_BYTES;
            end as i32
        }));
        if end > i32::MAX as usize {
            return Err(malformed("the strings of a few thousand rows take over 2 GB"));
        }
        reserve_in_proportion(&mut self.bytes, end, self.offsets.len() - 1, self.rows);
        let (stored, offsets) = (&entries.bytes[..], &self.offsets[first..]);
        let value = |(at, ends): (&u32, &[i32])| {
            let from = (starts[*at as usize] as usize).min(stored.len());
            (&stored[from..], (ends[1] - ends[0]) as usize)
        };
        push_starts(
            &mut self.bytes,
            end - before,
            positions.iter().zip(offsets.windows(2)).map(value),
        );
        Ok(())
    }

    fn finish(self: Box<Self>, data_type: &Arrow, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let Self { offsets, bytes, .. } = *self;
        let is_text = || {
            let is_cut_well =
                |text: &str| offsets.iter().all(|offset| text.is_char_boundary(*offset as usize));
            bytes.is_ascii() || simdutf8::basic::from_utf8(&bytes).is_ok_and(is_cut_well)
        };
        if *data_type == Arrow::Utf8 && !is_text() {
            return Err(malformed("a string is not UTF-8"));
        }
        // SAFETY: the offsets are running sums of lengths, from 0 to that of the bytes.
        let offsets = unsafe { OffsetBuffer::new_unchecked(offsets.into()) };
        let values = BinaryArray::try_new(offsets, Buffer::from_vec(bytes), nulls)?;
        if *data_type != Arrow::Utf8 {
            return Ok(Arc::new(values));
        }
        let (offsets, bytes, nulls) = values.into_parts();
        // SAFETY: the parts made a valid array of bytes, and each value was found to be UTF-8.
        Ok(Arc::new(unsafe { StringArray::new_unchecked(offsets, bytes, nulls) }))
    }
}
