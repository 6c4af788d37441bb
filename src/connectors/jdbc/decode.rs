//! Columns of raw bytes as Arrow arrays. A value that its type cannot hold is an error.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BinaryArray, BooleanArray, NullArray, PrimitiveArray, RecordBatch, StringArray,
};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{
    ArrowPrimitiveType, Decimal128Type, Int8Type, Int16Type, Int32Type, Int64Type, SchemaRef,
    TimestampMicrosecondType,
};

use super::cells::Cells;
use super::clock::{Zones, literal};
use super::column::{Column, Wire};
use crate::connectors::are_utf8;
use crate::error::{Error, Result};
use crate::execute::batch_of;
use crate::plan::{DataType, Field, arrow_schema};
use crate::values::cast::{Converter, Mode};
use crate::values::text::{Style, value_text};
use crate::values::time::Zone;

/// What is wrong with a value, in words that follow "the column holds".
pub type Problem = String;

/// A problem and its row.
pub type Decoded<T> = Result<T, (usize, Problem)>;

pub const READ_AS_TEXT: &str = "To read the column as text, make it a STRING in customSchema";

#[cold]
pub fn malformed() -> Problem {
    "bytes that are not of its type, which may have been altered during the read".to_owned()
}

#[inline]
pub fn fixed<const N: usize>(bytes: &[u8]) -> Result<[u8; N], Problem> {
    bytes.try_into().map_err(|_| malformed())
}

/// The cells of one column, on their way to a type.
pub struct Decoding<'a> {
    pub cells: &'a BinaryArray,
    pub to: &'a DataType,
    pub zones: &'a Zones,
    pub may_round: bool,
}

impl Decoding<'_> {
    pub fn decode(&self, wire: &Wire) -> Decoded<ArrayRef> {
        match wire {
            Wire::Null => Ok(Arc::new(NullArray::new(self.cells.len()))),
            Wire::Bytes => Ok(Arc::new(self.cells.clone())),
            Wire::Text => self.text(),
            Wire::MySql(form) => form.decode(self),
            Wire::Postgres(form) => form.decode(self),
        }
    }

    fn text(&self) -> Decoded<ArrayRef> {
        let (offsets, bytes, nulls) = self.cells.clone().into_parts();
        if !are_utf8(&bytes, &offsets) {
            let is_bad = |cell: Option<&[u8]>| str::from_utf8(cell.unwrap_or_default()).is_err();
            let row = self.cells.iter().position(is_bad).unwrap_or_default();
            return Err((
                row,
                "text that is not UTF-8. Cast it to a binary type in the query".to_owned(),
            ));
        }
        // SAFETY: the parts are those of a valid array, and its values were just checked.
        let texts = unsafe { StringArray::new_unchecked(offsets, bytes, nulls) };
        Ok(Arc::new(texts))
    }

    #[inline]
    fn values<T: Default>(
        &self,
        read: impl Fn(&[u8]) -> Result<T, Problem>,
    ) -> Decoded<(Vec<T>, Option<NullBuffer>)> {
        let mut values = Vec::with_capacity(self.cells.len());
        for (row, cell) in self.cells.iter().enumerate() {
            values.push(match cell {
                Some(bytes) => read(bytes).map_err(|problem| (row, problem))?,
                None => T::default(),
            });
        }
        Ok((values, self.cells.nulls().cloned()))
    }

    #[inline]
    pub fn primitives<T: ArrowPrimitiveType>(
        &self,
        read: impl Fn(&[u8]) -> Result<T::Native, Problem>,
    ) -> Decoded<ArrayRef> {
        let (values, nulls) = self.values(read)?;
        let array = PrimitiveArray::<T>::new(values.into(), nulls);
        Ok(Arc::new(array.with_data_type(self.to.to_arrow())))
    }

    pub fn booleans(&self, read: impl Fn(&[u8]) -> Result<bool, Problem>) -> Decoded<ArrayRef> {
        let (values, nulls) = self.values(read)?;
        Ok(Arc::new(BooleanArray::new(values.into(), nulls)))
    }

    pub fn integers(&self, read: impl Fn(&[u8]) -> Result<i128, Problem>) -> Decoded<ArrayRef> {
        fn narrow<T: TryFrom<i128>>(number: i128) -> Result<T, Problem> {
            T::try_from(number).map_err(|_| malformed())
        }
        match self.to {
            DataType::Byte => self.primitives::<Int8Type>(|bytes| narrow(read(bytes)?)),
            DataType::Short => self.primitives::<Int16Type>(|bytes| narrow(read(bytes)?)),
            DataType::Integer => self.primitives::<Int32Type>(|bytes| narrow(read(bytes)?)),
            DataType::Decimal(..) => self.decimals(|bytes, scale| {
                let number = read(bytes)?;
                let size = number.unsigned_abs().checked_mul(10u128.pow(scale.into()));
                Ok(size.map(|size| Scaled { size, is_negative: number < 0, rest: Rest::Nothing }))
            }),
            _ => self.primitives::<Int64Type>(|bytes| narrow(read(bytes)?)),
        }
    }

    /// Times without a zone: as they are for `timestamp_ntz`, and otherwise as instants.
    pub fn local_times(
        &self,
        zone: &Zone,
        read: impl Fn(&[u8]) -> Result<i64, Problem>,
    ) -> Decoded<ArrayRef> {
        if *self.to == DataType::TimestampNtz {
            return self.primitives::<TimestampMicrosecondType>(read);
        }
        self.primitives::<TimestampMicrosecondType>(|bytes| {
            let local = read(bytes)?;
            let instant = zone.to_instant(local);
            if zone.to_local(instant) == local { Ok(instant) } else { Err(skipped(local, zone)) }
        })
    }

    /// `read` gives a number at the type's scale, and whether that dropped digits.
    pub fn decimals(
        &self,
        read: impl Fn(&[u8], u8) -> Result<Option<Scaled>, Problem>,
    ) -> Decoded<ArrayRef> {
        let &DataType::Decimal(precision, scale) = self.to else { return Err((0, malformed())) };
        let limit = 10u128.pow(precision.into());
        self.primitives::<Decimal128Type>(|bytes| {
            let number = read(bytes, scale)?.and_then(|number| match number.rest {
                Rest::Nothing => Some(number),
                _ if !self.may_round => None,
                Rest::UnderHalf => Some(number),
                Rest::HalfOrMore => Some(Scaled { size: number.size.checked_add(1)?, ..number }),
            });
            match number.filter(|number| number.size < limit) {
                Some(Scaled { size, is_negative: true, .. }) => Ok(-(size as i128)),
                Some(Scaled { size, .. }) => Ok(size as i128),
                None => Err(format!(
                    "a number with digits that {} has no room for. In customSchema, make the \
                     column a STRING, a DOUBLE, or a DECIMAL to round it to",
                    self.to
                )),
            }
        })
    }
}

#[cold]
fn skipped(local: i64, zone: &Zone) -> Problem {
    format!(
        "{}, a time that the clocks of {} skipped. Set preferTimestampNTZ=true, or for MySQL name \
         the data's zone in connectionTimeZone",
        literal(local, true).unwrap_or_default(),
        zone.id()
    )
}

/// The digits of a number down to some place, and what lay beyond.
#[derive(Clone, Copy)]
pub struct Scaled {
    pub size: u128,
    pub is_negative: bool,
    pub rest: Rest,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rest {
    Nothing,
    UnderHalf,
    HalfOrMore,
}

impl Scaled {
    /// Keeps the first `kept` digits, with zeros for any that are lacking. `None` on overflow.
    #[inline]
    pub fn new(is_negative: bool, mut digits: impl Iterator<Item = u8>, kept: i32) -> Option<Self> {
        // The first 19 digits fit 64 bits, where the arithmetic is cheaper and cannot overflow.
        let mut next = || digits.next().unwrap_or(0);
        let head = (0..kept.min(19)).fold(0u64, |size, _| size * 10 + u64::from(next()));
        let mut size = u128::from(head);
        for _ in 19..kept {
            size = size.checked_mul(10)?.checked_add(next().into())?;
        }
        let rest = match digits.next() {
            Some(5..) if kept >= 0 => Rest::HalfOrMore,
            Some(first) if first != 0 || digits.any(|digit| digit != 0) => Rest::UnderHalf,
            _ => Rest::Nothing,
        };
        Some(Self { size, is_negative, rest })
    }
}

pub struct Decoder<'a> {
    columns: &'a [Column],
    schema: SchemaRef,
    zones: Zones,
    /// Names the partition that is being read.
    place: String,
    pub rows: usize,
}

impl<'a> Decoder<'a> {
    pub fn new(columns: &'a [Column], zones: Zones, place: String) -> Self {
        let field = |column: &Column| Field::new(&column.name, column.data_type.clone());
        let schema = arrow_schema(&columns.iter().map(field).collect::<Vec<_>>());
        Self { columns, schema, zones, place, rows: 0 }
    }

    pub fn decode(&mut self, cells: &Cells) -> Result<RecordBatch> {
        let converter = Converter { mode: Mode::Ansi, zone: &self.zones.process };
        let mut arrays = Vec::new();
        for (column, raw) in self.columns.iter().zip(&cells.columns) {
            let Column { wire, decoded, data_type, may_round, .. } = column;
            let decoding =
                Decoding { cells: raw, to: decoded, zones: &self.zones, may_round: *may_round };
            let array = decoding.decode(wire);
            let array = array.map_err(|(row, problem)| self.loss(&arrays, column, row, problem))?;
            arrays.push(converter.convert(&array, decoded, data_type)?);
        }
        self.rows += cells.rows;
        batch_of(self.schema.clone(), arrays, cells.rows)
    }

    /// The first column is usually the key, so it helps to find the row.
    fn loss(&self, before: &[ArrayRef], column: &Column, row: usize, problem: Problem) -> Error {
        let key = self.columns.iter().zip(before).next().map(|(first, array)| {
            let value = value_text(array, row, &first.data_type, Style::Cast, &self.zones.process);
            format!(", where `{}` is {value:.60}", first.name)
        });
        let (number, key) = (self.rows + row + 1, key.unwrap_or_default());
        Error::DataLoss(format!(
            "In row {number} of {}{key}, the column `{}` holds {problem}.",
            self.place, column.name
        ))
    }
}
