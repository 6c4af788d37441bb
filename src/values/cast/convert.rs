//! Converts an array from one Spark type to another.

use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, BinaryArray, BooleanArray, ListArray, MapArray,
    PrimitiveArray, StructArray, new_null_array,
};
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type,
    TimestampMicrosecondType,
};

use super::cuts_fields;
use super::numbers::{Failure, Number, parse_boolean, read_numbers};
use super::whole_arrays::cast_whole_array;
use crate::error::{Class, Error, Result};
use crate::plan::DataType::{self, *};
use crate::plan::{arrow_fields, list_element, map_entries};
use crate::values::ansi::ansi_error;
use crate::values::arrays::{checked_texts, each_row, member, without_hidden_values};
use crate::values::text::{Style, TimePatterns, text_array, value_text};
use crate::values::time::{Zone, parse_date, parse_timestamp};
use crate::values::variant::variants_of;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// A value that does not convert is an error.
    Ansi,
    /// ANSI's rules, with null for an error.
    Try,
    /// Spark 3's rules: integers wrap, and the rest gives null.
    Lenient,
}

pub struct Converter<'a> {
    pub mode: Mode,
    pub zone: &'a Zone,
}

/// One array on its way to a type that is not nested.
pub(super) struct Conversion<'a> {
    pub converter: &'a Converter<'a>,
    pub array: &'a ArrayRef,
    pub from: &'a DataType,
    pub to: &'a DataType,
}

impl Converter<'_> {
    pub fn convert(&self, array: &ArrayRef, from: &DataType, to: &DataType) -> Result<ArrayRef> {
        let target = to.to_arrow();
        let conversion = Conversion { converter: self, array, from, to };
        match (from, to) {
            _ if *array.data_type() == target && !cuts_fields(from, to) => Ok(array.clone()),
            (Null, _) => Ok(new_null_array(&target, array.len())),
            (Variant, _) => self.convert_variants(&Vec::from_iter(variants_of(array)), to),
            (_, Variant) => super::to_variants(array, from),
            (Date, _) if !to.is_datetime() && *to != String => {
                Ok(new_null_array(&target, array.len()))
            }
            (Binary, String) => conversion.decode_utf8(),
            // Without ANSI, a tiny decimal prints as `1E-8`, as it does in files.
            (Decimal(..), String) if self.mode == Mode::Lenient => {
                text_array(array, from, Style::File(&TimePatterns::default()), self.zone)
            }
            (_, String) => text_array(array, from, Style::Cast, self.zone),
            (String, Binary) => Ok(arrow::compute::cast(array, &target)?),
            (DataType::Array { element: a, .. }, DataType::Array { element: b, .. }) => {
                let lists = without_hidden_values(array)?;
                let (_, offsets, values, nulls) = lists.as_list::<i32>().clone().into_parts();
                Ok(Arc::new(ListArray::try_new(
                    list_element(b),
                    offsets,
                    self.convert(&values, a, b)?,
                    nulls,
                )?))
            }
            (Map { key: k, value: a, .. }, Map { key: l, value: b, .. }) => {
                let maps = without_hidden_values(array)?;
                let (maps, (entries, pair)) = (maps.as_map(), map_entries(l, b));
                let columns =
                    vec![self.convert(maps.keys(), k, l)?, self.convert(maps.values(), a, b)?];
                let null_key = |_| {
                    Class::Runtime.error(
                        "NULL_MAP_KEY",
                        format!("A map's key cannot be cast to {}.", l.sql()),
                    )
                };
                let pairs = StructArray::try_new(pair, columns, None).map_err(null_key)?;
                Ok(Arc::new(MapArray::try_new(
                    entries,
                    maps.offsets().clone(),
                    pairs,
                    maps.nulls().cloned(),
                    false,
                )?))
            }
            (Struct(a), Struct(b)) => {
                let members = a.iter().zip(b.iter()).enumerate().map(|(position, (a, b))| {
                    self.convert(&member(array, position)?, &a.data_type, &b.data_type)
                });
                let members = members.collect::<Result<_>>()?;
                Ok(Arc::new(StructArray::try_new_with_length(
                    arrow_fields(b),
                    members,
                    array.nulls().cloned(),
                    array.len(),
                )?))
            }
            (Time(_), _) | (_, Time(_)) => conversion.times_of_day(),
            _ if from.is_interval() || to.is_interval() => conversion.intervals(),
            (String, Boolean) => {
                let texts = array.as_string::<i32>();
                Ok(Arc::new(conversion.each::<_, BooleanArray>(|row| {
                    parse_boolean(texts.value(row)).ok_or(Failure::Malformed)
                })?))
            }
            _ if to.is_datetime() && (from.is_datetime() || *from == String) => {
                conversion.datetimes()
            }
            _ => cast_whole_array(array, from, to).map_or_else(|| conversion.numbers(), Ok),
        }
    }
}

impl Conversion<'_> {
    pub fn each<T, A: FromIterator<Option<T>>>(
        &self,
        convert: impl Fn(usize) -> Result<T, Failure>,
    ) -> Result<A> {
        let row = |row| match self.array.is_valid(row).then(|| convert(row)) {
            Some(Err(failure)) if self.converter.mode == Mode::Ansi => {
                Err(self.error(failure, row))
            }
            converted => Ok(converted.and_then(Result::ok)),
        };
        (0..self.array.len()).map(row).collect()
    }

    pub fn primitives<T: ArrowPrimitiveType>(
        &self,
        convert: impl Fn(usize) -> Result<T::Native, Failure>,
    ) -> Result<ArrayRef> {
        let is_ansi = self.converter.mode == Mode::Ansi;
        let (values, nulls) =
            each_row(self.array.len(), self.array.nulls(), |row| match convert(row) {
                Err(failure) if is_ansi => Err(self.error(failure, row)),
                converted => Ok(converted.ok()),
            })?;
        Ok(Arc::new(
            PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(self.to.to_arrow()),
        ))
    }

    #[cold]
    fn error(&self, failure: Failure, row: usize) -> Error {
        let (class, condition, why) = match (failure, self.to) {
            (Failure::BeyondDecimals, _) => {
                (Class::Arithmetic, "NUMERIC_OUT_OF_SUPPORTED_RANGE", "too large")
            }
            (Failure::Overflow, Decimal(..)) => {
                (Class::Arithmetic, "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", "too large")
            }
            (Failure::Overflow, _) => (Class::Arithmetic, "CAST_OVERFLOW", "too large"),
            (Failure::Malformed, to) if to.is_numeric() => {
                (Class::NumberFormat, "CAST_INVALID_INPUT", "malformed")
            }
            (Failure::Malformed, to) if to.is_datetime() || to.is_time() => {
                (Class::DateTime, "CAST_INVALID_INPUT", "malformed")
            }
            (Failure::Malformed, DayTime(..)) => (
                Class::IllegalArgument,
                "INVALID_INTERVAL_FORMAT.UNMATCHED_FORMAT_STRING_WITH_NOTICE",
                "malformed",
            ),
            (Failure::Malformed, YearMonth(..)) => (
                Class::IllegalArgument,
                "INVALID_INTERVAL_FORMAT.UNMATCHED_FORMAT_STRING",
                "malformed",
            ),
            (Failure::Malformed, _) => (Class::Runtime, "CAST_INVALID_INPUT", "malformed"),
        };
        let value = value_text(self.array, row, self.from, Style::Cast, self.converter.zone);
        let problem = format!(
            "The {} value '{value}' is {why} for a cast to {}.",
            self.from.sql(),
            self.to.sql()
        );
        ansi_error(class, condition, &problem, "try_cast")
    }

    /// Spark keeps any bytes in a string. Arrow cannot, and replacing them would change the data.
    fn decode_utf8(&self) -> Result<ArrayRef> {
        let values = self.array.as_binary::<i32>();
        let (offsets, bytes, nulls) = values.clone().into_parts();
        // A slice would have all the bytes of its array checked.
        let is_whole = offsets[0] == 0 && offsets[values.len()] as usize == bytes.len();
        if is_whole && let Ok(texts) = checked_texts(offsets, bytes, nulls) {
            return Ok(texts);
        }
        let texts = values.iter().map(|bytes| match bytes.map(std::str::from_utf8).transpose() {
            Err(_) if self.converter.mode == Mode::Try => Ok(None),
            decoded => decoded.map_err(|_| {
                Error::DataLoss("A binary value is not UTF-8 and cannot become a string. Use `try_cast` to get NULL instead.".into())
            }),
        });
        Ok(Arc::new(texts.collect::<Result<arrow::array::StringArray>>()?))
    }

    fn datetimes(&self) -> Result<ArrayRef> {
        let zone = self.converter.zone;
        if let Some(texts) = self.array.as_string_opt::<i32>() {
            if *self.to == Date {
                return self.primitives::<Date32Type>(|row| {
                    parse_date(texts.value(row)).ok_or(Failure::Malformed)
                });
            }
            let zone = (*self.to == Timestamp).then_some(zone);
            return self.primitives::<TimestampMicrosecondType>(|row| {
                parse_timestamp(texts.value(row), zone).ok_or(Failure::Malformed)
            });
        }
        let utc = Zone::utc();
        let zone_of = |data_type: &DataType| if *data_type == Timestamp { zone } else { &utc };
        let (source, target) = (zone_of(self.from), zone_of(self.to));
        let values = super::to_longs(self.array)?;
        let local = |row| match self.from {
            Date => (values.value(row), 0),
            _ => source.day_and_time(values.value(row)),
        };
        match self.to {
            Date => self.primitives::<Date32Type>(|row| Ok(local(row).0 as i32)),
            _ => self.primitives::<TimestampMicrosecondType>(|row| {
                let (days, time) = local(row);
                target.instant_on(days, time).ok_or(Failure::Overflow)
            }),
        }
    }

    /// Rust reads plain numbers as Java does, and `carefully` gets the other texts.
    fn parsed<T: ArrowPrimitiveType<Native: FromStr>>(
        &self,
        carefully: impl Fn(usize) -> Result<T::Native, Failure>,
    ) -> Result<ArrayRef> {
        let texts = self.array.as_string::<i32>();
        self.primitives::<T>(|row| texts.value(row).parse().or_else(|_| carefully(row)))
    }

    fn numbers(&self) -> Result<ArrayRef> {
        let lenient = self.converter.mode == Mode::Lenient;
        let number = read_numbers(self.array, self.from)?;
        let is_text = *self.from == String;
        match *self.to {
            Double if is_text => self.parsed::<Float64Type>(|row| number(row).to_double()),
            Long if is_text => self.parsed::<Int64Type>(|row| number(row).to_integer(64, lenient)),
            Integer if is_text => {
                self.parsed::<Int32Type>(|row| Ok(number(row).to_integer(32, lenient)? as i32))
            }
            Boolean => Ok(Arc::new(
                self.each::<_, BooleanArray>(|row| Ok(number(row).to_double()? != 0.0))?,
            )),
            Double => self.primitives::<Float64Type>(|row| number(row).to_double()),
            Float => self.primitives::<Float32Type>(|row| number(row).to_float()),
            Timestamp => self.primitives::<TimestampMicrosecondType>(|row| match *self.from {
                Boolean => number(row).to_integer(64, true),
                _ => number(row).to_micros(lenient),
            }),
            Decimal(precision, scale) => {
                let values = (0..self.array.len()).map(|row| match number(row) {
                    // Even under ANSI, NaN and the infinities give null.
                    Number::Float(value) => Some(!value.is_finite()),
                    _ => Some(false),
                });
                let finite = arrow::compute::nullif(self.array, &values.collect())?;
                Conversion { array: &finite, ..*self }
                    .primitives::<Decimal128Type>(|row| number(row).to_decimal(precision, scale))
            }
            _ => {
                let integral = if *self.to == Binary { self.from } else { self.to };
                let (bits, bytes) = (integral.bits(), integral.bits() as usize / 8);
                let integer = |row| number(row).to_integer(bits, lenient);
                if *self.to == Binary {
                    let big_endian = |row| Ok(integer(row)?.to_be_bytes()[8 - bytes..].to_vec());
                    return Ok(Arc::new(self.each::<_, BinaryArray>(big_endian)?));
                }
                super::from_longs(self.each(integer)?, self.to)
            }
        }
    }
}
