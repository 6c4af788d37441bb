//! A column of Python values as an Arrow array, checked against its type.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, ListArray, MapArray, NullArray,
    PrimitiveArray, StringArray, StructArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{
    Date32Type, Decimal128Type, DurationMicrosecondType, Float32Type, Float64Type, Int8Type,
    Int16Type, Int32Type, Int64Type, Time64MicrosecondType, TimestampMicrosecondType,
};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{IntoPyDict, PyDict};

use super::{EPOCH_ORDINAL, Kind, with_room};
use crate::error::{Class, Error};
use crate::plan::{DataType, Field, arrow_fields, list_element, map_entries};
use crate::values::decimal::Exact;
use crate::values::time::{MICROS_PER_DAY, MICROS_PER_SECOND, cut_time};

type Value<'py> = Bound<'py, PyAny>;

pub fn array(values: &[Value], field: &Field) -> PyResult<ArrayRef> {
    with_room(|| Column { values, field, parents: None }.array())
}

struct Column<'a, 'py> {
    values: &'a [Value<'py>],
    field: &'a Field,
    /// Where the struct around the field is null, its value is a placeholder.
    parents: Option<&'a NullBuffer>,
}

impl<'py> Column<'_, 'py> {
    fn error(&self, class: Class, condition: &'static str, value: &Value, why: &str) -> PyErr {
        let Field { name, data_type, .. } = self.field;
        let place =
            if name.is_empty() { "A row".to_owned() } else { format!("The field `{name}`") };
        let shown: String = format!("{value:?}").chars().take(100).collect();
        class
            .error(condition, format!("{place} of type {data_type} cannot hold {shown}: {why}."))
            .into()
    }

    fn out_of_bounds(&self, value: &Value) -> PyErr {
        self.error(Class::Value, "VALUE_OUT_OF_BOUNDS", value, "it is out of range")
    }

    /// Converts each value other than `None`, which must be of one of the `kinds`, if any are listed.
    fn each<T, A: FromIterator<Option<T>>>(
        &self,
        kinds: &[Kind],
        mut convert: impl FnMut(&Value<'py>, Kind) -> PyResult<T>,
    ) -> PyResult<A> {
        let row = |(row, value): (usize, &Value<'py>)| match Kind::of(value)? {
            Kind::None
                if self.field.nullable
                    || self.parents.is_some_and(|parents| parents.is_null(row)) =>
            {
                Ok(None)
            }
            Kind::None => Err(self.error(
                Class::Value,
                "FIELD_NOT_NULLABLE_WITH_NAME",
                value,
                "it is not nullable",
            )),
            kind if kinds.is_empty() || kinds.contains(&kind) => convert(value, kind).map(Some),
            _ => Err(self.error(
                Class::Type,
                "FIELD_DATA_TYPE_UNACCEPTABLE_WITH_NAME",
                value,
                &format!("it is of type {}", value.get_type().name()?),
            )),
        };
        self.values.iter().enumerate().map(row).collect()
    }

    fn primitives<T: ArrowPrimitiveType>(
        &self,
        kinds: &[Kind],
        convert: impl Fn(&Value<'py>) -> PyResult<T::Native>,
    ) -> PyResult<ArrayRef> {
        let array: PrimitiveArray<T> = self.each(kinds, |value, _| convert(value))?;
        Ok(Arc::new(array.with_data_type(self.field.data_type.to_arrow())))
    }

    fn integers<T: ArrowPrimitiveType<Native: TryFrom<i64>>>(&self) -> PyResult<ArrayRef> {
        let fitting = |value: &Value| value.extract::<i64>().ok()?.try_into().ok();
        self.primitives::<T>(&[Kind::Int], |value| {
            fitting(value).ok_or_else(|| self.out_of_bounds(value))
        })
    }

    #[recursive::recursive]
    fn array(&self) -> PyResult<ArrayRef> {
        // Arrow's strings and binaries have 32-bit offsets.
        let mut room = i32::MAX as usize;
        let mut claim = |bytes: usize| {
            let name = &self.field.name;
            let full =
                || Error::unsupported(format!("over 2 GB in one batch of the field `{name}`"));
            room.checked_sub(bytes).map(|left| room = left).ok_or_else(full)
        };
        match &self.field.data_type {
            DataType::Null => self
                .each::<_, Vec<_>>(&[Kind::None], |_, _| Ok(()))
                .map(|nulls| Arc::new(NullArray::new(nulls.len())) as _),
            DataType::Boolean => Ok(Arc::new(
                self.each::<bool, BooleanArray>(&[Kind::Bool], |value, _| value.extract())?,
            )),
            DataType::Byte => self.integers::<Int8Type>(),
            DataType::Short => self.integers::<Int16Type>(),
            DataType::Integer => self.integers::<Int32Type>(),
            DataType::Long => self.integers::<Int64Type>(),
            DataType::Float => {
                self.primitives::<Float32Type>(&[Kind::Float], |value| value.extract())
            }
            DataType::Double => {
                self.primitives::<Float64Type>(&[Kind::Float], |value| value.extract())
            }
            DataType::Decimal(precision, scale) => {
                self.primitives::<Decimal128Type>(&[Kind::Decimal, Kind::Int], |value| {
                    let unscaled = Exact::parse(&value.str()?.to_cow()?)
                        .and_then(|exact| exact.rounded(*precision, *scale));
                    unscaled.ok_or_else(|| {
                        self.error(
                            Class::Arithmetic,
                            "NUMERIC_VALUE_OUT_OF_RANGE.WITHOUT_SUGGESTION",
                            value,
                            "it is out of range",
                        )
                    })
                })
            }
            DataType::String => Ok(Arc::new(self.each::<_, StringArray>(&[], |value, kind| {
                let text = value.str()?.to_cow()?.into_owned();
                claim(text.len())?;
                Ok(if kind == Kind::Bool { text.to_lowercase() } else { text })
            })?)),
            DataType::Binary => {
                Ok(Arc::new(self.each::<_, BinaryArray>(&[Kind::Bytes], |value, _| {
                    let bytes = value.extract::<PyBackedBytes>()?;
                    claim(bytes.len())?;
                    Ok(bytes)
                })?))
            }
            DataType::Date => self
                .primitives::<Date32Type>(&[Kind::Date, Kind::DateTime], |value| {
                    Ok(days(value)? as i32)
                }),
            DataType::Timestamp => {
                self.primitives::<TimestampMicrosecondType>(&[Kind::DateTime], instant)
            }
            DataType::TimestampNtz => {
                self.primitives::<TimestampMicrosecondType>(&[Kind::DateTime], local_time)
            }
            DataType::Time(digits) => {
                self.primitives::<Time64MicrosecondType>(&[Kind::Time], |time| {
                    let part = |name| time.getattr(name)?.extract::<i64>();
                    let seconds = (part("hour")? * 60 + part("minute")?) * 60 + part("second")?;
                    Ok(cut_time(seconds * MICROS_PER_SECOND + part("microsecond")?, *digits))
                })
            }
            DataType::DayTime(..) => {
                self.primitives::<DurationMicrosecondType>(&[Kind::Delta], |delta| {
                    let part = |name| delta.getattr(name)?.extract::<i64>().map(i128::from);
                    let seconds = part("days")? * 86_400 + part("seconds")?;
                    let micros = seconds * i128::from(MICROS_PER_SECOND) + part("microseconds")?;
                    micros.try_into().map_err(|_| self.out_of_bounds(delta))
                })
            }
            DataType::YearMonth(..) | DataType::CalendarInterval => {
                let nulls: Vec<_> = self.each(&[Kind::None], |_, _| Ok(()))?;
                Ok(arrow::array::new_null_array(&self.field.data_type.to_arrow(), nulls.len()))
            }
            DataType::Variant => {
                let rows: Vec<_> = self.each(&[Kind::Variant], |variant, _| {
                    let part =
                        |name| PyResult::Ok(variant.getattr(name)?.extract::<PyBackedBytes>()?);
                    Ok([part("value")?, part("metadata")?])
                })?;
                Ok(super::variants::column_of(&rows)?)
            }
            DataType::Array { element, contains_null } => self.lists(element, *contains_null),
            DataType::Map { key, value, contains_null } => self.maps(key, value, *contains_null),
            DataType::Struct(fields) => self.structs(fields),
        }
    }

    fn inner(&self, values: &[Value], data_type: &DataType, nullable: bool) -> PyResult<ArrayRef> {
        array(values, &Field::new(&self.field.name, data_type.clone()).with_nullable(nullable))
    }

    fn lists(&self, element: &DataType, contains_null: bool) -> PyResult<ArrayRef> {
        let mut elements = Vec::new();
        let lengths: Vec<_> = self.each(&[Kind::List, Kind::Tuple, Kind::Packed], |list, _| {
            let start = elements.len();
            list.try_iter()?.try_for_each(|item| item.map(|item| elements.push(item)))?;
            Ok(elements.len() - start)
        })?;
        let (offsets, nulls) = offsets_and_nulls(&lengths);
        let lists = ListArray::try_new(
            list_element(element),
            offsets,
            self.inner(&elements, element, contains_null)?,
            nulls,
        );
        Ok(Arc::new(lists.map_err(Error::from)?))
    }

    fn maps(&self, key: &DataType, value: &DataType, contains_null: bool) -> PyResult<ArrayRef> {
        let mut pairs: (Vec<_>, Vec<_>) = Default::default();
        let lengths: Vec<_> = self.each(&[Kind::Dict], |dict, _| {
            let dict = dict.cast::<PyDict>()?;
            pairs.extend(dict.iter());
            Ok(dict.len())
        })?;
        let ((offsets, nulls), (entries, pair)) =
            (offsets_and_nulls(&lengths), map_entries(key, value));
        let columns =
            vec![self.inner(&pairs.0, key, false)?, self.inner(&pairs.1, value, contains_null)?];
        let maps = StructArray::try_new(pair, columns, None)
            .and_then(|pairs| MapArray::try_new(entries, offsets, pairs, nulls, false));
        Ok(Arc::new(maps.map_err(Error::from)?))
    }

    /// A sequence matches the fields by position; a dict or an object by name.
    fn structs(&self, fields: &[Field]) -> PyResult<ArrayRef> {
        let rows: Vec<_> = self.each(
            &[Kind::Tuple, Kind::List, Kind::Dict, Kind::Other],
            |row, kind| match kind {
                Kind::Dict => fields
                    .iter()
                    .map(|field| row.call_method1(intern!(row.py(), "get"), (&field.name,)))
                    .collect(),
                Kind::Other => fields.iter().map(|field| row.getattr(&field.name)).collect(),
                _ if let values = row.try_iter()?.collect::<PyResult<Vec<_>>>()?
                    && values.len() == fields.len() =>
                {
                    Ok(values)
                }
                _ => Err(self.error(
                    Class::Value,
                    "FIELD_STRUCT_LENGTH_MISMATCH",
                    row,
                    &format!("it needs {} values", fields.len()),
                )),
            },
        )?;
        let nulls: NullBuffer = rows.iter().map(Option::is_some).collect();
        let member = |(position, field)| {
            let values = rows
                .iter()
                .zip(self.values)
                .map(|(row, none)| row.as_ref().map_or(none, |row| &row[position]).clone());
            Column { values: &values.collect::<Vec<_>>(), field, parents: Some(&nulls) }.array()
        };
        let members = fields.iter().enumerate().map(member).collect::<PyResult<_>>()?;
        Ok(Arc::new(
            StructArray::try_new_with_length(
                arrow_fields(fields),
                members,
                Some(nulls),
                rows.len(),
            )
            .map_err(Error::from)?,
        ))
    }
}

fn offsets_and_nulls(lengths: &[Option<usize>]) -> (OffsetBuffer<i32>, Option<NullBuffer>) {
    (
        OffsetBuffer::from_lengths(lengths.iter().map(|length| length.unwrap_or(0))),
        Some(lengths.iter().map(Option::is_some).collect()),
    )
}

fn days(date: &Value) -> PyResult<i64> {
    Ok(date.call_method0(intern!(date.py(), "toordinal"))?.extract::<i64>()? - EPOCH_ORDINAL)
}

fn local_time(datetime: &Value) -> PyResult<i64> {
    let part = |name| datetime.getattr(name)?.extract::<i64>();
    let seconds = part("hour")? * 3600 + part("minute")? * 60 + part("second")?;
    Ok(days(datetime)? * MICROS_PER_DAY + seconds * MICROS_PER_SECOND + part("microsecond")?)
}

/// A naive datetime is in the zone of the process, not that of the session.
fn instant(datetime: &Value) -> PyResult<i64> {
    let (py, micro) = (datetime.py(), intern!(datetime.py(), "microsecond"));
    let whole =
        datetime.call_method(intern!(py, "replace"), (), Some(&[(micro, 0)].into_py_dict(py)?))?;
    let seconds = whole.call_method0(intern!(py, "timestamp"))?.extract::<f64>()?;
    Ok(seconds as i64 * MICROS_PER_SECOND + datetime.getattr(micro)?.extract::<i64>()?)
}
