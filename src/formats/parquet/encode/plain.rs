//! Values in the plain encoding, which every value takes on its way into a page.

use std::ops::Range;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{ArrowNativeType, DataType as Arrow};
use parquet::basic::Type as Physical;
use parquet::schema::types::ColumnDescriptor;

use super::PAGE_BYTES;
use crate::error::{Error, Result};
use crate::formats::source::RowSet;
use crate::values::arrays::{byte_parts, span};
use crate::values::bytes::{SPARE_BYTES, push_start};

const LENGTH_BYTES: usize = 4;

#[derive(Clone)]
pub struct Plain {
    physical: Physical,
    /// `None` if each value follows its length. A boolean takes a byte here.
    pub width: Option<usize>,
    bytes: Vec<u8>,
    /// Without a width, where each value's length starts, and then where the next one's will.
    starts: Vec<u32>,
}

impl Plain {
    pub fn new(leaf: &ColumnDescriptor) -> Self {
        let width = match leaf.physical_type() {
            Physical::BOOLEAN => Some(1),
            Physical::INT32 | Physical::FLOAT => Some(4),
            Physical::INT64 | Physical::DOUBLE => Some(8),
            Physical::INT96 => Some(12),
            Physical::FIXED_LEN_BYTE_ARRAY => Some(leaf.type_length() as usize),
            Physical::BYTE_ARRAY => None,
        };
        Self { physical: leaf.physical_type(), width, bytes: Vec::new(), starts: vec![0] }
    }

    pub fn len(&self) -> usize {
        self.width.map_or(self.starts.len() - 1, |width| self.bytes.len() / width)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The bytes of values that follow their lengths, without those.
    pub fn text_bytes(&self) -> usize {
        if self.width.is_some() { 0 } else { self.bytes.len() - LENGTH_BYTES * self.len() }
    }

    pub fn memory(&self) -> usize {
        self.bytes.capacity() + self.starts.capacity() * size_of::<u32>()
    }

    /// Where a value lies among the bytes.
    #[inline(always)]
    pub fn span(&self, at: usize) -> Range<usize> {
        match self.width {
            Some(width) => at * width..(at + 1) * width,
            None => self.starts[at] as usize + LENGTH_BYTES..self.starts[at + 1] as usize,
        }
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> &[u8] {
        &self.bytes[self.span(at)]
    }

    #[inline]
    pub fn push(&mut self, value: &[u8]) {
        if self.width.is_none() {
            self.bytes.extend_from_slice(&(value.len() as u32).to_le_bytes());
            self.starts.push((self.bytes.len() + value.len()) as u32);
        }
        self.bytes.extend_from_slice(value);
    }

    pub fn truncate(&mut self, count: usize) {
        self.starts.truncate(count + 1);
        self.bytes
            .truncate(self.width.map_or_else(|| self.starts[count] as usize, |it| it * count));
    }

    /// It keeps its room, unless huge values have stretched that.
    pub fn clear(&mut self) {
        self.truncate(0);
        self.bytes.shrink_to(2 * PAGE_BYTES);
    }

    /// Appends these rows of a leaf's array, none of which is null.
    pub fn append(&mut self, array: &dyn Array, rows: RowSet) -> Result<()> {
        let (physical, width) = (self.physical, self.width.unwrap_or(0));
        match (array.data_type(), array.data_type().primitive_width()) {
            _ if rows.len() == 0 => {}
            (Arrow::Utf8 | Arrow::Binary, _) => self.append_texts(array, rows),
            (Arrow::Boolean, _) => {
                let flags = array.as_boolean().values();
                rows.for_each(|row| self.bytes.push(flags.value(row).into()));
            }
            (Arrow::FixedSizeBinary(_), _) => {
                let values = array.as_fixed_size_binary();
                rows.for_each(|row| self.bytes.extend_from_slice(values.value(row)));
            }
            (_, Some(1)) => self.append_numbers(array, rows, |it: i8| i32::from(it).to_le_bytes()),
            (_, Some(2)) => self.append_numbers(array, rows, |it: i16| i32::from(it).to_le_bytes()),
            (_, Some(4)) => self.append_numbers(array, rows, i32::to_le_bytes),
            (_, Some(8)) => self.append_numbers(array, rows, i64::to_le_bytes),
            (Arrow::Decimal128(..), _) if physical == Physical::INT32 => {
                self.append_numbers(array, rows, |it: i128| (it as i32).to_le_bytes())
            }
            (Arrow::Decimal128(..), _) if physical == Physical::INT64 => {
                self.append_numbers(array, rows, |it: i128| (it as i64).to_le_bytes())
            }
            (Arrow::Decimal128(..), _) => {
                let data = array.to_data();
                let values = data.buffer::<i128>(0);
                let leading = |row: usize| (values[row] << (128 - 8 * width)).to_be_bytes();
                rows.for_each(|row| push_start::<16>(&mut self.bytes, &leading(row), width));
            }
            (other, _) => return Err(Error::internal(format!("a leaf of the type {other}"))),
        }
        Ok(())
    }

    fn append_numbers<T: ArrowNativeType, const N: usize>(
        &mut self,
        array: &dyn Array,
        rows: RowSet,
        stored: impl Fn(T) -> [u8; N],
    ) {
        let (data, before) = (array.to_data(), self.bytes.len());
        let values = data.buffer::<T>(0);
        self.bytes.resize(before + N * rows.len(), 0);
        let places = self.bytes[before..].as_chunks_mut::<N>().0.iter_mut();
        match rows {
            RowSet::Run { start, .. } => {
                places.zip(&values[start as usize..]).for_each(|(to, value)| *to = stored(*value))
            }
            RowSet::Listed(rows) => {
                places.zip(rows).for_each(|(to, row)| *to = stored(values[*row as usize]))
            }
        }
    }

    fn append_texts(&mut self, array: &dyn Array, rows: RowSet) {
        let (offsets, all) = byte_parts(array);
        // As locals, their lengths stay in registers.
        let (mut bytes, mut starts) =
            (std::mem::take(&mut self.bytes), std::mem::take(&mut self.starts));
        rows.for_each(|row| {
            let value = span(offsets, row);
            bytes.extend_from_slice(&(value.len() as u32).to_le_bytes());
            push_start::<SPARE_BYTES>(&mut bytes, &all[value.start..], value.len());
            starts.push(bytes.len() as u32);
        });
        (self.bytes, self.starts) = (bytes, starts);
    }
}
