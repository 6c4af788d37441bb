//! A batch of arguments read as rows of plain values, without repeating the constants.
//!
//! A kernel names the types that it reads: `|(text, width): (&str, i32)|`. A row in which any of
//! them is null gives null, unless it is read as an `Option`.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Float64Array, Int32Array, Int64Array,
    StringArray,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{Decimal128Type, Float64Type, Int32Type, Int64Type};

use super::Args;
use crate::error::Result;
use crate::plan::DataType;
use crate::values::arrays::{Span, byte_parts, checked_texts, each_row, gather, span};
use crate::values::sizes::check_bytes;

/// Where a value of any type lies in its argument's array.
#[derive(Clone, Copy)]
pub struct Place(pub usize);

pub struct Operand {
    pub array: ArrayRef,
    nulls: Option<NullBuffer>,
    constant: bool,
}

impl Operand {
    #[inline]
    fn place(&self, row: usize) -> Option<usize> {
        let place = if self.constant { 0 } else { row };
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(place)).then_some(place)
    }
}

/// What a row can be read as, from the first of some operands on.
pub trait Read<'a>: Sized {
    fn reader(operands: &'a [Operand]) -> impl Fn(usize) -> Option<Self>;
}

impl<'a> Read<'a> for Place {
    fn reader(operands: &'a [Operand]) -> impl Fn(usize) -> Option<Self> {
        let operand = &operands[0];
        |row| operand.place(row).map(Place)
    }
}

impl<'a> Read<'a> for &'a str {
    fn reader(operands: &'a [Operand]) -> impl Fn(usize) -> Option<Self> {
        let (operand, texts) = (&operands[0], operands[0].array.as_string::<i32>());
        |row| Some(texts.value(operand.place(row)?))
    }
}

/// Binary values, or the bytes of text.
impl<'a> Read<'a> for &'a [u8] {
    fn reader(operands: &'a [Operand]) -> impl Fn(usize) -> Option<Self> {
        let operand = &operands[0];
        let (offsets, data) = byte_parts(&operand.array);
        |row| Some(&data[span(offsets, operand.place(row)?)])
    }
}

impl<'a> Read<'a> for Span {
    fn reader(operands: &'a [Operand]) -> impl Fn(usize) -> Option<Self> {
        let operand = &operands[0];
        let offsets = match operand.array.as_map_opt() {
            Some(maps) => maps.value_offsets(),
            None => operand.array.as_list::<i32>().value_offsets(),
        };
        |row| Some(span(offsets, operand.place(row)?))
    }
}

impl<'a> Read<'a> for bool {
    fn reader(operands: &'a [Operand]) -> impl Fn(usize) -> Option<Self> {
        let (operand, flags) = (&operands[0], operands[0].array.as_boolean());
        |row| Some(flags.value(operand.place(row)?))
    }
}

impl<'a, T: Read<'a>> Read<'a> for Option<T> {
    fn reader(operands: &'a [Operand]) -> impl Fn(usize) -> Option<Self> {
        // An argument that was left out reads as null.
        let read = (!operands.is_empty()).then(|| T::reader(operands));
        move |row| Some(read.as_ref().and_then(|read| read(row)))
    }
}

macro_rules! read_numbers {
    ($($native:ty: $arrow:ty),*) => {$(
        impl<'a> Read<'a> for $native {
            fn reader(operands: &'a [Operand]) -> impl Fn(usize) -> Option<Self> {
                let (operand, numbers) = (&operands[0], operands[0].array.as_primitive::<$arrow>());
                |row| Some(numbers.value(operand.place(row)?))
            }
        }
    )*};
}
read_numbers!(i32: Int32Type, i64: Int64Type, i128: Decimal128Type, f64: Float64Type);

macro_rules! read_tuple {
    ($($member:ident $index:tt),*) => {
        impl<'a, $($member: Read<'a>),*> Read<'a> for ($($member,)*) {
            fn reader(operands: &'a [Operand]) -> impl Fn(usize) -> Option<Self> {
                let readers = ($($member::reader(&operands[$index..]),)*);
                move |row| Some(($(readers.$index(row)?,)*))
            }
        }
    };
}
read_tuple!(A 0, B 1);
read_tuple!(A 0, B 1, C 2);
read_tuple!(A 0, B 1, C 2, D 3);

/// A result of fixed width.
pub trait Fixed: Clone + Default {
    fn array(values: Vec<Self>, nulls: Option<NullBuffer>) -> ArrayRef;
}

macro_rules! fixed {
    ($($native:ty: $array:ty),*) => {$(
        impl Fixed for $native {
            fn array(values: Vec<Self>, nulls: Option<NullBuffer>) -> ArrayRef {
                Arc::new(<$array>::new(values.into(), nulls))
            }
        }
    )*};
}
fixed!(i32: Int32Array, i64: Int64Array, f64: Float64Array);

impl Fixed for bool {
    fn array(values: Vec<Self>, nulls: Option<NullBuffer>) -> ArrayRef {
        let flags = BooleanBuffer::collect_bool(values.len(), |row| values[row]);
        Arc::new(BooleanArray::new(flags, nulls))
    }
}

pub struct Rows {
    pub operands: Vec<Operand>,
    pub count: usize,
    pub output: DataType,
}

impl Rows {
    pub fn of(args: &Args) -> Result<Self> {
        let operand = |index| {
            let datum = args.datum(index)?;
            let (array, constant) = datum.get();
            Ok(Operand {
                array: array.slice(0, array.len()),
                nulls: array.logical_nulls(),
                constant,
            })
        };
        let operands = (0..args.types.len()).map(operand).collect::<Result<_>>()?;
        Ok(Self { operands, count: args.rows, output: args.output.clone() })
    }

    pub fn array(&self, index: usize) -> &ArrayRef {
        &self.operands[index].array
    }

    /// An argument's value, if it is the same for all rows and not null.
    pub fn constant<'a, T: Read<'a>>(&'a self, index: usize) -> Option<T> {
        self.operands[index].constant.then(|| T::reader(&self.operands[index..])(0))?
    }

    /// An argument that is text, with a value for each row.
    pub fn texts(&self, index: usize) -> Option<&StringArray> {
        self.array(index).as_string_opt().filter(|texts| texts.len() == self.count)
    }

    pub fn iter<'a, T: Read<'a>>(&'a self) -> impl Iterator<Item = Option<T>> {
        (0..self.count).map(T::reader(&self.operands))
    }

    /// A reader for each argument from `first` on.
    pub fn readers<'a, T: Read<'a>>(&'a self, first: usize) -> Vec<impl Fn(usize) -> Option<T>> {
        (first..self.operands.len()).map(|index| T::reader(&self.operands[index..])).collect()
    }

    pub fn map<'a, T: Read<'a>, R: Fixed>(
        &'a self,
        mut compute: impl FnMut(T) -> R,
    ) -> Result<ArrayRef> {
        self.try_map(|row| Ok(Some(compute(row))))
    }

    pub fn try_map<'a, T: Read<'a>, R: Fixed>(
        &'a self,
        mut compute: impl FnMut(T) -> Result<Option<R>>,
    ) -> Result<ArrayRef> {
        let read = T::reader(&self.operands);
        let (values, nulls) =
            each_row(self.count, None, |row| read(row).map_or(Ok(None), &mut compute))?;
        Ok(R::array(values, nulls))
    }

    /// Text or bytes, each row appended to one buffer.
    pub fn write<'a, T: Read<'a>>(
        &'a self,
        mut push: impl FnMut(T, &mut Vec<u8>),
    ) -> Result<ArrayRef> {
        self.try_write(|row, out| {
            push(row, out);
            Ok(true)
        })
    }

    /// Like [`Self::write`]; a row for which `push` gives false is null.
    pub fn try_write<'a, T: Read<'a>>(
        &'a self,
        mut push: impl FnMut(T, &mut Vec<u8>) -> Result<bool>,
    ) -> Result<ArrayRef> {
        let read = T::reader(&self.operands);
        self.write_numbered(|row, out| read(row).map_or(Ok(false), |values| push(values, out)))
    }

    pub fn write_numbered(
        &self,
        push: impl FnMut(usize, &mut Vec<u8>) -> Result<bool>,
    ) -> Result<ArrayRef> {
        let (bytes, offsets, nulls) = gather(self.count, push)?;
        Ok(match self.output {
            DataType::Binary => Arc::new(BinaryArray::try_new(offsets, bytes.into(), nulls)?),
            _ => checked_texts(offsets, bytes, nulls)?,
        })
    }
}

/// A column of parts of other texts, which may overlap or repeat.
pub fn texts_of<'a>(texts: impl Iterator<Item = Option<&'a str>> + Clone) -> Result<ArrayRef> {
    check_bytes(texts.clone().flatten().map(str::len).sum())?;
    Ok(Arc::new(texts.collect::<StringArray>()))
}

#[inline]
pub fn push_text(out: &mut Vec<u8>, text: &str) {
    out.extend_from_slice(text.as_bytes());
}

pub fn push_char(out: &mut Vec<u8>, c: char) {
    push_text(out, c.encode_utf8(&mut [0; 4]));
}
