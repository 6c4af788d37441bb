//! The buffers of one column.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, ListArray, MapArray, NullArray,
    NullBufferBuilder, PrimitiveArray, StringArray, StructArray,
};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, TimestampMicrosecondType,
};

use super::members::Members;
use super::{Context, Fit, Problem, convert};
use crate::connectors::are_utf8;
use crate::connectors::mongo::json::{describe, push_text};
use crate::connectors::mongo::options::Mode;
use crate::connectors::mongo::raw::{Value, tag};
use crate::connectors::mongo::types::{Layout, Origin, special};
use crate::error::{Error, Result};
use crate::plan::{DataType, arrow_fields, list_element, map_entries};
use crate::values::bytes::push_short;

pub struct Column {
    data_type: DataType,
    origin: Origin,
    nulls: NullBufferBuilder,
    rows: usize,
    /// Where each row ends in `values`, for the types of varying length. It starts with 0.
    offsets: Vec<i32>,
    values: Values,
}

enum Values {
    Void,
    Booleans(Vec<bool>),
    /// Every type of 64 bits or fewer that is counted in whole units.
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    Decimals(Vec<i128>),
    Text(Vec<u8>),
    /// With the subtype that an inferred column's values must have.
    Binary(Vec<u8>, Option<u8>),
    /// With the BSON type that the struct stands for.
    Struct(Members, Option<u8>),
    Array(Box<Column>),
    Map {
        keys: Box<Column>,
        values: Box<Column>,
        /// Whether a member is a miss, since none has been seen yet.
        stays_empty: bool,
    },
}

/// Takes the contents, and leaves room for as many again.
fn take<T>(values: &mut Vec<T>) -> Vec<T> {
    std::mem::replace(values, Vec::with_capacity(values.len() + values.len() / 16))
}

impl Column {
    pub fn new(layout: &Layout) -> Self {
        let text = Layout::Scalar(DataType::String, Origin::Declared);
        let map = |values: &Layout, stays_empty| Values::Map {
            keys: Self::new(&text).into(),
            values: Self::new(values).into(),
            stays_empty,
        };
        let values = match layout {
            Layout::Binary(subtype) => Values::Binary(Vec::new(), Some(*subtype)),
            Layout::Struct { members, special, origin } => {
                Values::Struct(Members::new(members, *origin == Origin::Inferred), *special)
            }
            Layout::Array(element, _) => Values::Array(Self::new(element).into()),
            Layout::Map(value, _) => map(value, false),
            Layout::Empty => map(&text, true),
            Layout::Scalar(data_type, _) => match data_type {
                DataType::Null => Values::Void,
                DataType::Boolean => Values::Booleans(Vec::new()),
                DataType::Float | DataType::Double => Values::Floats(Vec::new()),
                DataType::Decimal(..) => Values::Decimals(Vec::new()),
                DataType::String => Values::Text(Vec::new()),
                DataType::Binary => Values::Binary(Vec::new(), None),
                _ => Values::Integers(Vec::new()),
            },
        };
        Self {
            data_type: layout.data_type(),
            origin: layout.origin(),
            nulls: NullBufferBuilder::new(0),
            rows: 0,
            offsets: vec![0],
            values,
        }
    }

    /// Sets a row, which is the last. Rows that were skipped are null.
    #[inline(always)]
    pub fn put(&mut self, row: usize, value: Value, context: &mut Context) -> Fit {
        if self.rows != row {
            self.resize(row);
        }
        match (&mut self.values, value.tag, &self.data_type) {
            (_, tag::NULL, _) => return Ok(()),
            (Values::Text(bytes), tag::STRING, _) if !context.careful => {
                push_short(bytes, value.text());
                self.offsets.push(bytes.len() as i32);
            }
            (Values::Integers(values), tag::INT32, DataType::Integer | DataType::Long) => {
                values.push(value.int32().into())
            }
            (Values::Integers(values), tag::INT64, DataType::Long) => values.push(value.int64()),
            (Values::Floats(values), tag::DOUBLE, DataType::Double) => values.push(value.double()),
            (Values::Booleans(values), tag::BOOLEAN, _) => values.push(value.boolean()),
            _ => return self.put_converted(value, context),
        }
        self.end_row();
        Ok(())
    }

    #[inline(always)]
    fn end_row(&mut self) {
        self.nulls.append_non_null();
        self.rows += 1;
    }

    fn put_converted(&mut self, value: Value, context: &mut Context) -> Fit {
        let misfit = match self.convert(value, context) {
            Ok(Some(())) => {
                self.end_row();
                return Ok(());
            }
            Ok(None) => {
                let found = format!("the {} {}", value.type_name(), describe(value));
                Problem::Type { found, column: self.data_type.clone(), origin: self.origin }
                    .misfit()
            }
            Err(misfit) => misfit,
        };
        if context.options.mode != Mode::Permissive || !misfit.problem.is_users() {
            return Err(misfit);
        }
        context.nulled = true;
        self.truncate(self.rows);
        Ok(())
    }

    /// `None` if the value is of the wrong type or size.
    fn convert(&mut self, value: Value, context: &mut Context) -> Fit<Option<()>> {
        let (to, origin, options) = (&self.data_type, self.origin, context.options);
        let end = match (&mut self.values, value.tag) {
            (Values::Integers(values), _) => {
                return Ok(
                    convert::integer(value, to, origin, options).map(|value| values.push(value))
                );
            }
            (Values::Floats(values), _) => {
                return Ok(
                    convert::float(value, to, origin, options).map(|value| values.push(value))
                );
            }
            (Values::Decimals(values), _) => {
                return Ok(
                    convert::decimal(value, to, origin, options).map(|value| values.push(value))
                );
            }
            (Values::Text(bytes), _) => {
                let start = bytes.len();
                push_text(bytes, value, options.flavour)?;
                if context.careful && std::str::from_utf8(&bytes[start..]).is_err() {
                    return Err(Problem::NotUtf8.misfit());
                }
                bytes.len()
            }
            (Values::Binary(bytes, subtype), tag) => {
                bytes.extend_from_slice(match (tag, subtype) {
                    (tag::BINARY, subtype)
                        if subtype.is_none_or(|subtype| subtype == value.binary().0) =>
                    {
                        value.binary().1
                    }
                    (tag::STRING, None) => value.text(),
                    (tag::DOCUMENT, None) => value.bytes,
                    _ => return Ok(None),
                });
                bytes.len()
            }
            (Values::Struct(members, special), tag::DOCUMENT)
                if special.is_none() || origin == Origin::Declared =>
            {
                return members.push(value, context).map(Some);
            }
            (Values::Struct(members, Some(tag::OBJECT_ID)), tag::OBJECT_ID)
                if origin == Origin::Inferred =>
            {
                let mut digits = [0; 24];
                return Ok(hex::encode_to_slice(value.bytes, &mut digits)
                    .ok()
                    .map(|()| members.push_text(&digits)));
            }
            (Values::Struct(members, Some(special)), tag) if *special == tag => {
                return members
                    .push(
                        Value { tag: tag::DOCUMENT, bytes: &special::as_document(value)? },
                        context,
                    )
                    .map(Some);
            }
            (Values::Array(elements), tag::ARRAY) => {
                for member in value.members() {
                    let (index, element) = member?;
                    elements.push(element, context).map_err(|misfit| misfit.within(index))?;
                }
                elements.rows
            }
            (Values::Map { keys, values, stays_empty }, tag::DOCUMENT)
                if !*stays_empty || value.members().next().is_none() =>
            {
                for member in value.members() {
                    let (key, member) = member?;
                    keys.put_text(
                        keys.rows,
                        std::str::from_utf8(key).map_err(|_| Problem::NotUtf8.misfit())?.as_bytes(),
                    );
                    values.push(member, context).map_err(|misfit| misfit.within(key))?;
                }
                keys.rows
            }
            _ => return Ok(None),
        };
        self.offsets.push(end as i32);
        Ok(Some(()))
    }

    /// Adds a row, even for a null.
    fn push(&mut self, value: Value, context: &mut Context) -> Fit {
        let row = self.rows;
        self.put(row, value, context)?;
        if self.rows == row {
            self.resize(row + 1);
        }
        Ok(())
    }

    pub fn put_text(&mut self, row: usize, text: &[u8]) {
        if self.rows != row {
            self.resize(row);
        }
        if let Values::Text(bytes) = &mut self.values {
            bytes.extend_from_slice(text);
            self.offsets.push(bytes.len() as i32);
            self.end_row();
        }
    }

    /// Drops rows from `rows` on, and whatever a row that failed left behind.
    pub fn truncate(&mut self, rows: usize) {
        self.resize(self.rows.min(rows));
    }

    /// Cuts the column short, or pads it with nulls.
    fn resize(&mut self, rows: usize) {
        self.nulls.truncate(rows.min(self.rows));
        if rows > self.rows {
            self.nulls.append_n_nulls(rows - self.rows);
        }
        let end = self.offsets.get(rows.min(self.rows)).copied().unwrap_or(0) as usize;
        match &mut self.values {
            Values::Void => {}
            Values::Booleans(values) => values.resize(rows, false),
            Values::Integers(values) => values.resize(rows, 0),
            Values::Floats(values) => values.resize(rows, 0.0),
            Values::Decimals(values) => values.resize(rows, 0),
            Values::Struct(members, _) if rows > self.rows => members.push_nulls(rows - self.rows),
            Values::Struct(members, _) => members.truncate(rows),
            Values::Text(bytes) | Values::Binary(bytes, _) => bytes.truncate(end),
            Values::Array(elements) => elements.truncate(end),
            Values::Map { keys, values, .. } => {
                [keys, values].into_iter().for_each(|column| column.truncate(end))
            }
        }
        if matches!(
            self.values,
            Values::Text(_) | Values::Binary(..) | Values::Array(_) | Values::Map { .. }
        ) {
            self.offsets.resize(rows + 1, end as i32);
        }
        self.rows = rows;
    }

    pub fn is_utf8(&self) -> bool {
        match &self.values {
            Values::Text(bytes) => are_utf8(bytes, &self.offsets),
            Values::Struct(members, _) => members.is_utf8(),
            Values::Array(inner) | Values::Map { values: inner, .. } => inner.is_utf8(),
            _ => true,
        }
    }

    /// Empties the column into an array. Its text must have passed [`Self::is_utf8`], or a
    /// careful decoding.
    pub fn finish(&mut self, rows: usize) -> Result<ArrayRef> {
        self.resize(rows);
        let (nulls, offsets) =
            (self.nulls.finish(), OffsetBuffer::new(take(&mut self.offsets).into()));
        self.rows = 0;
        self.offsets.push(0);
        let end = offsets[offsets.len() - 1] as usize;
        let to = &self.data_type;
        Ok(match (&mut self.values, to) {
            (Values::Void, _) => Arc::new(NullArray::new(rows)),
            (Values::Booleans(values), _) => {
                Arc::new(BooleanArray::new(take(values).into(), nulls))
            }
            (Values::Integers(values), DataType::Byte) => primitives::<Int8Type>(
                values.drain(..).map(|value| value as i8).collect(),
                nulls,
                to,
            ),
            (Values::Integers(values), DataType::Short) => primitives::<Int16Type>(
                values.drain(..).map(|value| value as i16).collect(),
                nulls,
                to,
            ),
            (Values::Integers(values), DataType::Integer) => primitives::<Int32Type>(
                values.drain(..).map(|value| value as i32).collect(),
                nulls,
                to,
            ),
            (Values::Integers(values), DataType::Date) => primitives::<Date32Type>(
                values.drain(..).map(|value| value as i32).collect(),
                nulls,
                to,
            ),
            (Values::Integers(values), DataType::Long) => {
                primitives::<Int64Type>(take(values), nulls, to)
            }
            (Values::Integers(values), _) => {
                primitives::<TimestampMicrosecondType>(take(values), nulls, to)
            }
            (Values::Floats(values), DataType::Float) => primitives::<Float32Type>(
                values.drain(..).map(|value| value as f32).collect(),
                nulls,
                to,
            ),
            (Values::Floats(values), _) => primitives::<Float64Type>(take(values), nulls, to),
            (Values::Decimals(values), _) => primitives::<Decimal128Type>(take(values), nulls, to),
            // SAFETY: the offsets end at the last byte, and the caller has checked the text between them.
            (Values::Text(bytes), _) => Arc::new(unsafe {
                StringArray::new_unchecked(offsets, Buffer::from_vec(take(bytes)), nulls)
            }),
            (Values::Binary(bytes, _), _) => {
                Arc::new(BinaryArray::try_new(offsets, Buffer::from_vec(take(bytes)), nulls)?)
            }
            (Values::Struct(members, _), DataType::Struct(fields)) => {
                Arc::new(StructArray::try_new_with_length(
                    arrow_fields(fields),
                    members.finish()?,
                    nulls,
                    rows,
                )?)
            }
            (Values::Array(elements), _) => Arc::new(ListArray::try_new(
                list_element(&elements.data_type),
                offsets,
                elements.finish(end)?,
                nulls,
            )?),
            (Values::Map { keys, values, .. }, _) => {
                let (entries, pair) = map_entries(&keys.data_type, &values.data_type);
                let pairs =
                    StructArray::try_new(pair, vec![keys.finish(end)?, values.finish(end)?], None)?;
                Arc::new(MapArray::try_new(entries, offsets, pairs, nulls, false)?)
            }
            (Values::Struct(..), other) => {
                return Err(Error::internal(format!("a struct decoded as {other}")));
            }
        })
    }
}

fn primitives<T: ArrowPrimitiveType>(
    values: Vec<T::Native>,
    nulls: Option<NullBuffer>,
    data_type: &DataType,
) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type.to_arrow()))
}
