//! Columns as a file stores them, to the types of the read's schema. Fields match by name.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType as Arrow, Fields, TimeUnit};
use foldhash::HashMap;

use crate::error::{Class, Error, Result};
use crate::functions::Rules;
use crate::functions::cast::{from_longs, to_longs};
use crate::functions::time::MICROS_PER_DAY;
use crate::plan::{DataType, arrow_fields, list_element, map_entries};
use crate::storage::InputFile;

/// 1582-10-15, before which the Julian calendar differs, and 1900-01-01, before which Java's old
/// time zones do.
const FIRST_GREGORIAN_DAY: i64 = -141_427;
const FIRST_STANDARD_MICROS: i64 = -25_567 * MICROS_PER_DAY;

pub struct Conformer<'a> {
    pub file: &'a InputFile,
    pub column: &'a str,
    pub rules: &'a Rules,
    pub has_julian_dates: bool,
}

/// The positions of stored fields, by name.
pub struct FieldIndex<'a> {
    stored: &'a Fields,
    exact: HashMap<&'a str, usize>,
    rules: &'a Rules,
}

impl<'a> FieldIndex<'a> {
    pub fn new(stored: &'a Fields, rules: &'a Rules) -> Self {
        let exact = stored.iter().enumerate().rev().map(|(at, field)| (field.name().as_str(), at));
        Self { stored, exact: exact.collect(), rules }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        let similar =
            || self.stored.iter().position(|field| self.rules.same_name(field.name(), name));
        self.exact.get(name).copied().or_else(similar)
    }
}

impl Conformer<'_> {
    pub fn conform(&self, array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
        let nulls = array.nulls().cloned();
        Ok(match (array.data_type(), to) {
            (Arrow::Null, _) | (_, DataType::Null) => new_null_array(&to.to_arrow(), array.len()),
            (Arrow::Struct(stored), DataType::Struct(fields)) => {
                let index = FieldIndex::new(stored, self.rules);
                let members = fields.iter().map(|field| match index.find(&field.name) {
                    Some(at) => self.conform(array.as_struct().column(at), &field.data_type),
                    None => Ok(new_null_array(&field.data_type.to_arrow(), array.len())),
                });
                let members = members.collect::<Result<_>>()?;
                Arc::new(StructArray::try_new_with_length(
                    arrow_fields(fields),
                    members,
                    nulls,
                    array.len(),
                )?)
            }
            (Arrow::List(_), DataType::Array { element, .. }) => {
                let lists = array.as_list::<i32>();
                let items = self.conform(lists.values(), element)?;
                Arc::new(ListArray::try_new(
                    list_element(element),
                    lists.offsets().clone(),
                    items,
                    nulls,
                )?)
            }
            (Arrow::Map(..), DataType::Map { key, value, .. }) => {
                let (maps, (entries, pair)) = (array.as_map(), map_entries(key, value));
                let columns =
                    vec![self.conform(maps.keys(), key)?, self.conform(maps.values(), value)?];
                let pairs = StructArray::try_new(pair, columns, None)?;
                Arc::new(MapArray::try_new(entries, maps.offsets().clone(), pairs, nulls, false)?)
            }
            _ => {
                let values = self.scalars(array, to)?;
                self.check_calendar(&values, to).map(|()| values)?
            }
        })
    }

    fn scalars(&self, array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
        let (stored, wanted) = (array.data_type(), to.to_arrow());
        let exactly = |to: &Arrow| {
            let options = CastOptions { safe: false, ..CastOptions::default() };
            cast_with_options(array, to, &options)
                .map_err(|error| self.mismatch(stored, &wanted, &format!(" ({error})")))
        };
        let widens = match (stored, to) {
            _ if *stored == wanted => return Ok(array.clone()),
            (Arrow::Timestamp(unit, zone), DataType::Timestamp | DataType::TimestampNtz) => {
                if *unit == TimeUnit::Nanosecond
                    && to_longs(array)?.iter().flatten().any(|nanos| nanos % 1000 != 0)
                {
                    return Err(Error::DataLoss(format!(
                        "The column `{}` of {} holds nanoseconds, and a timestamp only microseconds. \
                         Read it as a BIGINT in the schema.",
                        self.column, self.file
                    )));
                }
                let micros = exactly(&Arrow::Timestamp(TimeUnit::Microsecond, zone.clone()))?;
                return from_longs(to_longs(&micros)?, to);
            }
            (Arrow::Int32 | Arrow::Int64, _) if to.is_interval() => {
                return from_longs(to_longs(array)?, to);
            }
            (Arrow::Timestamp(..), DataType::Long) | (Arrow::Date32, DataType::TimestampNtz) => {
                true
            }
            (
                Arrow::Binary | Arrow::FixedSizeBinary(_) | Arrow::Utf8,
                DataType::String | DataType::Binary,
            ) => true,
            (Arrow::Float16 | Arrow::Float32, _) => to.is_floating(),
            (
                Arrow::Decimal128(_, from) | Arrow::Decimal256(_, from),
                DataType::Decimal(_, scale),
            ) => *from <= *scale as i8,
            (_, DataType::Double) => stored.is_integer() && stored.primitive_width() <= Some(4),
            _ => stored.is_integer() && (to.is_integral() || matches!(to, DataType::Decimal(..))),
        };
        if widens { exactly(&wanted) } else { Err(self.mismatch(stored, &wanted, "")) }
    }

    fn mismatch(&self, stored: &Arrow, wanted: &Arrow, detail: &str) -> Error {
        let name =
            |arrow| DataType::from_arrow(arrow).map_or(format!("{arrow}"), |known| known.sql());
        let message = format!(
            "The column `{}` of {} holds {}, which cannot be read as {}{detail}. Give a schema \
             with a type that holds every file's values, or read the files apart.",
            self.column,
            self.file,
            name(stored),
            name(wanted)
        );
        Class::Runtime.error("FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH", message)
    }

    fn check_calendar(&self, values: &ArrayRef, to: &DataType) -> Result<()> {
        let first_sound = match to {
            DataType::Date if self.has_julian_dates => FIRST_GREGORIAN_DAY,
            DataType::Timestamp if self.has_julian_dates => FIRST_STANDARD_MICROS,
            _ => return Ok(()),
        };
        match arrow::compute::min(&to_longs(values)?).is_some_and(|least| least < first_sound) {
            true => Err(Error::unsupported(format!(
                "dates before 1582 and timestamps before 1900 on the calendar of Spark 2, which \
                 the column `{}` of {} has",
                self.column, self.file
            ))),
            false => Ok(()),
        }
    }
}
