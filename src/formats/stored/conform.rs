//! Columns as a file stores them, to the types of the read's schema. No value changes on the way.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType as Arrow, IntervalUnit, TimeUnit};
use foldhash::HashMap;

use super::matching::Matcher;
use crate::error::{Class, Error, Result};
use crate::plan::{DataType, arrow_fields, list_element, map_entries};
use crate::storage::InputFile;
use crate::values::cast::{from_longs, to_longs};
use crate::values::time::MICROS_PER_DAY;
use crate::values::variant;

pub const TYPE_MISMATCH: &str = "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH";
/// A double holds every whole number up to this.
const MAX_EXACT_DOUBLE: u64 = 1 << f64::MANTISSA_DIGITS;

pub struct Conformer<'a> {
    pub file: &'a InputFile,
    pub column: &'a str,
    pub matcher: &'a Matcher,
    pub truncates_nanos: bool,
}

pub fn lost_nanos(place: &str, other_way: &str) -> Error {
    Error::DataLoss(format!(
        "{place} holds nanoseconds, and a timestamp only microseconds. To drop the last three \
         digits, set the option truncateNanoseconds to true.{other_way}"
    ))
}

impl Conformer<'_> {
    /// Names the column at the start of a message.
    pub fn place(&self) -> String {
        format!("The column `{}` of {}", self.column, self.file)
    }

    #[recursive::recursive]
    pub fn conform(&self, array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
        let nulls = array.nulls().cloned();
        Ok(match (array.data_type(), to) {
            // Nulls fit any type, and void has no other values.
            _ if array.logical_null_count() == array.len() => {
                new_null_array(&to.to_arrow(), array.len())
            }
            (Arrow::Struct(stored), DataType::Struct(fields)) => {
                let places = self.matcher.places(fields, stored, self.file)?;
                // A wide struct may have hundreds of fields that were not read.
                let mut absent = HashMap::default();
                let members = fields.iter().zip(places).map(|(field, place)| match place {
                    Some(at) => self.conform(array.as_struct().column(at), &field.data_type),
                    None => {
                        let nulls = absent.entry(field.data_type.to_arrow());
                        Ok(nulls
                            .or_insert_with_key(|kind| new_null_array(kind, array.len()))
                            .clone())
                    }
                });
                let members = members.collect::<Result<_>>()?;
                Arc::new(StructArray::try_new_with_length(
                    arrow_fields(fields),
                    members,
                    nulls,
                    array.len(),
                )?)
            }
            (Arrow::Struct(_), DataType::Variant) => {
                variant::from_stored(array).map_err(|error| {
                    let cause = error.to_string();
                    self.file.damaged(format!(
                        "in `{}`: {}",
                        self.column,
                        cause.trim_end_matches('.')
                    ))
                })?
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
            _ => self.scalars(array, to)?,
        })
    }

    fn scalars(&self, array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
        let (stored, wanted) = (array.data_type(), to.to_arrow());
        let exactly = |arrow: &Arrow| {
            let options = CastOptions { safe: false, ..CastOptions::default() };
            cast_with_options(array, arrow, &options)
                .map_err(|error| self.mismatch(stored, to, &format!(" ({error})")))
        };
        let widens = match (stored, to) {
            // Parquet's INTERVAL has months, which the library leaves out.
            (Arrow::Interval(unit), _) if *unit != IntervalUnit::YearMonth => false,
            _ if *stored == wanted => return Ok(array.clone()),
            (Arrow::Timestamp(unit, _), DataType::Timestamp | DataType::TimestampNtz) => {
                return self.timestamps(array, *unit, to);
            }
            (Arrow::Date32, DataType::TimestampNtz) => {
                return self.scaled(array, MICROS_PER_DAY, to);
            }
            (Arrow::Int32, DataType::YearMonth(..) | DataType::Date)
            | (Arrow::Int64, DataType::DayTime(..)) => return from_longs(to_longs(array)?, to),
            (Arrow::Timestamp(..), DataType::Long)
            | (Arrow::Date32, DataType::Integer)
            | (Arrow::Time32(_), DataType::Time(_)) => true,
            (
                Arrow::Binary | Arrow::FixedSizeBinary(_) | Arrow::Utf8,
                DataType::String | DataType::Binary,
            ) => true,
            (Arrow::Float16 | Arrow::Float32, _) => to.is_floating(),
            (
                Arrow::Decimal128(_, from) | Arrow::Decimal256(_, from),
                DataType::Decimal(_, scale),
            ) => *from <= *scale as i8,
            (Arrow::Int64, DataType::Double) => {
                to_longs(array)?.iter().flatten().all(|n| n.unsigned_abs() <= MAX_EXACT_DOUBLE)
            }
            (_, DataType::Double) => stored.is_integer() && stored.primitive_width() <= Some(4),
            _ => stored.is_integer() && (to.is_integral() || matches!(to, DataType::Decimal(..))),
        };
        if widens { exactly(&wanted) } else { Err(self.mismatch(stored, to, "")) }
    }

    fn timestamps(&self, array: &ArrayRef, unit: TimeUnit, to: &DataType) -> Result<ArrayRef> {
        let nanos = match unit {
            TimeUnit::Second => return self.scaled(array, 1_000_000, to),
            TimeUnit::Millisecond => return self.scaled(array, 1000, to),
            TimeUnit::Microsecond => return from_longs(to_longs(array)?, to),
            TimeUnit::Nanosecond => to_longs(array)?,
        };
        if !self.truncates_nanos && nanos.iter().flatten().any(|nanos| nanos % 1000 != 0) {
            let keep = " To keep them, read it as a BIGINT in the schema, or set \
                        spark.sql.legacy.parquet.nanosAsLong to true.";
            return Err(lost_nanos(&self.place(), keep));
        }
        from_longs(nanos.unary(|nanos| nanos.div_euclid(1000)), to)
    }

    fn scaled(&self, array: &ArrayRef, factor: i64, to: &DataType) -> Result<ArrayRef> {
        let overflow = || self.mismatch(array.data_type(), to, " (a value is out of range)");
        from_longs(to_longs(array)?.try_unary(|n| n.checked_mul(factor).ok_or_else(overflow))?, to)
    }

    fn mismatch(&self, stored: &Arrow, wanted: &DataType, detail: &str) -> Error {
        let message = format!(
            "{} holds {}, which cannot be read as {}{detail}. Give a schema with a type that \
             holds every file's values, or read the files apart.",
            self.place(),
            DataType::from_arrow(stored).map_or(format!("{stored}"), |known| known.sql()),
            wanted.sql()
        );
        Class::Runtime.error(TYPE_MISMATCH, message)
    }
}
