//! Arrow batches straight into BSON documents.

use std::collections::HashSet;
use std::ops::Range;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, RecordBatch};
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, TimestampMicrosecondType,
};

use super::bytes::{push_binary, push_bson, push_document, push_fixed, push_key, push_string};
use super::options::{ConvertJson, TRUNCATE_TIMESTAMPS, WriteOptions};
use super::text;
use crate::connectors::mongo::json::describe;
use crate::connectors::mongo::raw::{Value, tag};
use crate::connectors::mongo::types::marks::Marks;
use crate::connectors::mongo::types::special;
use crate::error::{Error, Result};
use crate::plan::{DataType, Field};
use crate::values::text::{Style, value_text};
use crate::values::time::{MICROS_PER_SECOND, Zone};

/// Refuses fields that no document can hold.
#[recursive::recursive]
pub fn check(fields: &[Field]) -> Result<()> {
    let mut names = HashSet::new();
    for Field { name, data_type, .. } in fields {
        if name.contains('\0') || !names.insert(name) {
            return Err(Error::argument(format!(
                "The name {name:?} cannot go into a MongoDB document, since it is repeated or holds a NUL. Rename the column."
            )));
        }
        let mut inner = data_type;
        loop {
            inner = match inner {
                DataType::Array { element, .. } => element,
                DataType::Map { key, value, .. } if **key == DataType::String => value,
                DataType::Struct(members) => break check(members)?,
                other if other.is_nested() || other.is_interval() => {
                    return Err(Error::argument(format!(
                        "The column `{name}` holds {}, for which MongoDB has no type. Cast intervals and the keys of maps to strings.",
                        other.sql()
                    )));
                }
                _ => break,
            }
        }
    }
    Ok(())
}

/// Why a value cannot be written.
struct Misfit {
    /// The names that lead to it, innermost first.
    path: Vec<String>,
    problem: String,
}

type Fit<T> = std::result::Result<T, Box<Misfit>>;

#[cold]
fn misfit(problem: String) -> Box<Misfit> {
    Box::new(Misfit { path: Vec::new(), problem })
}

/// Appends the value of a row that is not null, and returns its type.
type Push<'a> = Box<dyn Fn(&mut Vec<u8>, usize) -> Fit<u8> + 'a>;

struct Column<'a> {
    nulls: Option<arrow::buffer::NullBuffer>,
    omits_nulls: bool,
    push: Push<'a>,
}

impl Column<'_> {
    /// Appends a row as a member, unless it is omitted.
    fn push_member(&self, out: &mut Vec<u8>, key: &[u8], row: usize) -> Fit<bool> {
        let (start, is_null) =
            (out.len(), self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)));
        if is_null && self.omits_nulls {
            return Ok(false);
        }
        push_key(out, tag::NULL, key);
        if !is_null {
            out[start] = (self.push)(out, row).map_err(|mut misfit| {
                misfit.path.push(String::from_utf8_lossy(key).into_owned());
                misfit
            })?;
        }
        Ok(true)
    }
}

type Members<'a> = Vec<(&'a str, Column<'a>)>;

fn push_members(out: &mut Vec<u8>, members: &Members, row: usize) -> Fit<u8> {
    push_document(out, |out| {
        members
            .iter()
            .try_for_each(|(name, column)| column.push_member(out, name.as_bytes(), row).map(drop))
    })?;
    Ok(tag::DOCUMENT)
}

fn primitives<'a, T: ArrowPrimitiveType>(
    array: &'a ArrayRef,
    push: impl Fn(&mut Vec<u8>, T::Native) -> u8 + 'a,
) -> Push<'a> {
    let values = array.as_primitive::<T>().values();
    Box::new(move |out, row| Ok(push(out, values[row])))
}

fn push_int32(out: &mut Vec<u8>, value: impl Into<i32>) -> u8 {
    push_fixed(out, tag::INT32, &value.into().to_le_bytes())
}

fn push_double(out: &mut Vec<u8>, value: impl Into<f64>) -> u8 {
    push_fixed(out, tag::DOUBLE, &value.into().to_le_bytes())
}

/// `None` if it has more than BSON's 34 digits, after any zeros at its end.
fn decimal_bits(unscaled: i128, scale: u8) -> Option<u128> {
    const EXPONENT_BIAS: u128 = 6176;
    let (mut digits, mut exponent) = (unscaled.unsigned_abs(), EXPONENT_BIAS - u128::from(scale));
    while digits >= 10u128.pow(34) {
        (digits, exponent) = (digits.is_multiple_of(10).then_some(digits / 10)?, exponent + 1);
    }
    Some(u128::from(unscaled < 0) << 127 | exponent << 113 | digits)
}

fn span(offsets: &[i32], row: usize) -> Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}

/// The documents of one batch. `_id` comes first in those that have one.
pub struct Documents(Vec<u8>);

impl Documents {
    pub fn bytes(&self) -> usize {
        self.0.capacity()
    }

    pub fn iter(&self) -> impl Iterator<Item = Value<'_>> + Send {
        let mut rest = self.0.as_slice();
        std::iter::from_fn(move || {
            Value::at(tag::DOCUMENT, rest)
                .ok()
                .inspect(|document| rest = &rest[document.bytes.len()..])
        })
    }
}

#[derive(Clone, Copy)]
pub struct Encoder<'a> {
    pub options: &'a WriteOptions,
    /// The zone of dates and of times that have none.
    pub zone: &'a Zone,
}

impl<'a> Encoder<'a> {
    pub fn encode(self, fields: &'a [Field], batch: &'a RecordBatch) -> Result<Documents> {
        let (mut members, mut out) = (self.members(fields, batch.columns()), Vec::new());
        members.sort_by_key(|(name, _)| *name != "_id");
        if let Some(id) = fields.iter().find(|field| field.name == "_id") {
            // A null `_id` asks for a new one, unless it was read as such.
            members[0].1.omits_nulls = !Marks::of(id).has(tag::NULL);
        }
        for row in 0..batch.num_rows() {
            if let Err(mut misfit) = push_members(&mut out, &members, row) {
                misfit.path.reverse();
                let first = fields.iter().position(|field| field.name == members[0].0).unwrap_or(0);
                return Err(Error::DataLoss(format!(
                    "The field `{}` of the row with `{}` = {} {}",
                    misfit.path.join("."),
                    fields[first].name,
                    self.show(batch.column(first), row, &fields[first].data_type),
                    misfit.problem
                )));
            }
        }
        Ok(Documents(out))
    }

    fn show(self, array: &ArrayRef, row: usize, data_type: &DataType) -> String {
        value_text(array, row, data_type, Style::Show, self.zone).chars().take(120).collect()
    }

    fn members(self, fields: &'a [Field], arrays: &'a [ArrayRef]) -> Members<'a> {
        let member = |(field, array): (&'a Field, &'a ArrayRef)| {
            // Connector 3 leaves out a null, except in a column that can hold nothing else.
            let omits_nulls = self.options.omits_null_elements
                || (self.options.omits_null_fields && field.data_type != DataType::Null);
            let push = self.values(array, &field.data_type, Marks::of(field));
            (field.name.as_str(), Column { nulls: array.logical_nulls(), omits_nulls, push })
        };
        fields.iter().zip(arrays).map(member).collect()
    }

    fn elements(self, array: &'a ArrayRef, data_type: &'a DataType, marks: Marks) -> Column<'a> {
        let (nulls, omits_nulls) = (array.logical_nulls(), self.options.omits_null_elements);
        Column { nulls, omits_nulls, push: self.values(array, data_type, marks) }
    }

    #[recursive::recursive]
    fn values(self, array: &'a ArrayRef, data_type: &'a DataType, marks: Marks) -> Push<'a> {
        match data_type {
            DataType::Boolean => {
                let values = array.as_boolean();
                Box::new(|out, row| Ok(push_fixed(out, tag::BOOLEAN, &[values.value(row).into()])))
            }
            DataType::Byte => primitives::<Int8Type>(array, push_int32),
            DataType::Short => primitives::<Int16Type>(array, push_int32),
            DataType::Integer => primitives::<Int32Type>(array, push_int32),
            DataType::Long => primitives::<Int64Type>(array, |out, value| {
                push_fixed(out, tag::INT64, &value.to_le_bytes())
            }),
            DataType::Float => primitives::<Float32Type>(array, push_double),
            DataType::Double => primitives::<Float64Type>(array, push_double),
            DataType::Decimal(_, scale) => {
                let values = array.as_primitive::<Decimal128Type>();
                Box::new(move |out, row| match decimal_bits(values.value(row), *scale) {
                    Some(bits) => Ok(push_fixed(out, tag::DECIMAL, &bits.to_le_bytes())),
                    None => Err(misfit(format!(
                        "is {}, but a decimal in MongoDB holds 34 digits. Round it, or cast it to a string.",
                        self.show(array, row, data_type)
                    ))),
                })
            }
            DataType::String => self.strings(array, marks),
            DataType::Binary => {
                let values = array.as_binary::<i32>();
                Box::new(move |out, row| Ok(push_binary(out, marks.subtype, values.value(row))))
            }
            DataType::Date => {
                let days = array.as_primitive::<Date32Type>();
                Box::new(move |out, row| {
                    let too_far = || {
                        misfit(format!(
                            "is {}, which no timestamp holds.",
                            self.show(array, row, data_type)
                        ))
                    };
                    let midnight =
                        self.zone.instant_on(days.value(row).into(), 0).ok_or_else(too_far)?;
                    Ok(push_fixed(out, tag::DATE, &midnight.div_euclid(1000).to_le_bytes()))
                })
            }
            DataType::Timestamp | DataType::TimestampNtz => {
                self.timestamps(array, data_type, &marks)
            }
            DataType::Array { element, .. } => {
                let lists = array.as_list::<i32>();
                let elements = self.elements(lists.values(), element, marks);
                Box::new(move |out, row| {
                    push_document(out, |out| {
                        let (mut digits, mut index) = (itoa::Buffer::new(), 0);
                        for at in span(lists.offsets(), row) {
                            index += u32::from(elements.push_member(
                                out,
                                digits.format(index).as_bytes(),
                                at,
                            )?);
                        }
                        Ok(tag::ARRAY)
                    })
                })
            }
            DataType::Map { value, .. } => {
                let maps = array.as_map();
                let (keys, values) =
                    (maps.keys().as_string::<i32>(), self.elements(maps.values(), value, marks));
                Box::new(move |out, row| {
                    push_document(out, |out| {
                        for at in span(maps.offsets(), row) {
                            if keys.value(at).contains('\0') {
                                return Err(misfit(
                                    "has a key with a NUL, which BSON cannot hold.".into(),
                                ));
                            }
                            values.push_member(out, keys.value(at).as_bytes(), at)?;
                        }
                        Ok(tag::DOCUMENT)
                    })
                })
            }
            DataType::Struct(fields) => self.structs(array, fields, &marks),
            // `check` leaves only the type of nulls.
            _ => Box::new(|_, _| Ok(tag::NULL)),
        }
    }

    fn strings(self, array: &'a ArrayRef, marks: Marks) -> Push<'a> {
        let (values, json) = (array.as_string::<i32>(), self.options.convert_json);
        if marks.is_empty() && json == ConvertJson::None {
            return Box::new(|out, row| Ok(push_string(out, values.value(row))));
        }
        Box::new(move |out, row| {
            let text = values.value(row);
            let value = text::restored(text, &marks).or_else(|| text::converted(text, json));
            Ok(value
                .and_then(|value| push_bson(out, value))
                .unwrap_or_else(|| push_string(out, text)))
        })
    }

    fn timestamps(self, array: &'a ArrayRef, data_type: &'a DataType, marks: &Marks) -> Push<'a> {
        let values = array.as_primitive::<TimestampMicrosecondType>();
        let (is_local, was_bson_timestamp) =
            (*data_type == DataType::TimestampNtz, marks.has(tag::TIMESTAMP));
        Box::new(move |out, row| {
            let micros =
                if is_local { self.zone.to_instant(values.value(row)) } else { values.value(row) };
            if was_bson_timestamp
                && micros % MICROS_PER_SECOND == 0
                && let Ok(seconds) = u32::try_from(micros / MICROS_PER_SECOND)
            {
                return Ok(push_fixed(
                    out,
                    tag::TIMESTAMP,
                    &(u64::from(seconds) << 32).to_le_bytes(),
                ));
            }
            if micros % 1000 != 0 && !self.options.truncates_timestamps {
                return Err(misfit(format!(
                    "is {}, but a date in MongoDB holds only milliseconds. Set the option {TRUNCATE_TIMESTAMPS} to true to drop the rest.",
                    self.show(array, row, data_type)
                )));
            }
            Ok(push_fixed(out, tag::DATE, &micros.div_euclid(1000).to_le_bytes()))
        })
    }

    fn structs(self, array: &'a ArrayRef, fields: &'a [Field], marks: &Marks) -> Push<'a> {
        let is_special = |tag: &u8| {
            marks.has(*tag) || (self.options.special_structs && !marks.has(tag::DOCUMENT))
        };
        let mut members = self.members(fields, array.as_struct().columns());
        let Some(special) = special::tag_of(fields).filter(is_special) else {
            return Box::new(move |out, row| push_members(out, &members, row));
        };
        // The parts of one value are never JSON to be converted.
        for ((_, column), part) in members.iter_mut().zip(array.as_struct().columns()) {
            if let Some(texts) = part.as_string_opt::<i32>() {
                column.push = Box::new(|out, row| Ok(push_string(out, texts.value(row))));
            }
        }
        Box::new(move |out, row| {
            let start = out.len();
            push_members(out, &members, row)?;
            let parts = Value { tag: tag::DOCUMENT, bytes: &out.split_off(start) };
            special::from_document(special, parts).and_then(|value| push_bson(out, value)).ok_or_else(|| {
                misfit(format!(
                    "is {}, which is no valid {}. Set the option extendedBsonTypes to false to write such structs as subdocuments.",
                    describe(parts),
                    Value { tag: special, bytes: &[] }.type_name()
                ))
            })
        })
    }
}
