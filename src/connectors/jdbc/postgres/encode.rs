//! Batches as `COPY`, wherever that stores what `INSERT` would, and otherwise as `INSERT`.
//!
//! `INSERT` casts a value from its own type to the column's, while `COPY` reads its text as the
//! column's type. Where the cast is simple it is made here, so that the two agree.

use std::io::Write;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{Date32Type, Float32Type, Float64Type, TimestampMicrosecondType};

use super::{Form, binary_copy, types};
use crate::connectors::jdbc::clock::push_local;
use crate::connectors::jdbc::column::{Order, Wire};
use crate::connectors::jdbc::link::Parameter;
use crate::connectors::jdbc::write::{Chunk, Layout, Slot};
use crate::error::{Error, Result};
use crate::plan::DataType;
use crate::values::text::{Style, printer};
use crate::values::time::{Civil, Zone, push_offset};

/// How a value comes to have its column's type.
#[derive(Clone, Copy, PartialEq)]
enum Assignment {
    /// Its text means the same in that type.
    Text,
    /// A float goes to the nearest whole number, or the even one.
    Round,
    /// A float gets the column's own width.
    Resize,
    /// The server has to cast it, or refuse it.
    Cast,
}

impl Assignment {
    fn of(value: &DataType, wire: &Wire, column: &DataType) -> Self {
        use DataType::*;
        let Wire::Postgres(form) = wire else {
            return match value {
                String | Date | Timestamp | TimestampNtz | Null => Self::Text,
                Binary if *wire == Wire::Bytes => Self::Text,
                _ => Self::Cast,
            };
        };
        match (value, form, column) {
            (String | Date | Timestamp | TimestampNtz | Null, ..) => Self::Text,
            (Array { element: value, .. }, Form::Array(_), _) if value.is_nested() => {
                Self::of(value, wire, column)
            }
            (Array { element: value, .. }, Form::Array(wire), _) => {
                Self::of(value, wire, innermost(column))
            }
            (Boolean, Form::Boolean, _) => Self::Text,
            (Float | Double, Form::Integer, _) => Self::Round,
            (Float | Double, Form::Float, _) if value != column => Self::Resize,
            (Decimal(_, 1..), Form::Integer, _) => Self::Cast,
            // A numeric keeps all of a float's digits, where the server's cast keeps 6 or 15.
            (_, Form::Integer | Form::Float | Form::Numeric, _) if value.is_numeric() => Self::Text,
            _ => Self::Cast,
        }
    }
}

fn innermost(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Array { element, .. } => innermost(element),
        other => other,
    }
}

/// Appends the text of a row that is not null.
type Text<'a> = Box<dyn Fn(&mut Vec<u8>, usize) -> Result<()> + 'a>;

/// One column of a batch.
struct Values<'a> {
    nulls: Option<NullBuffer>,
    text: Text<'a>,
    type_id: u32,
}

impl Values<'_> {
    #[inline]
    fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    fn parameter(&self, row: usize) -> Result<Parameter> {
        let text = (!self.is_null(row)).then(|| {
            let mut text = Vec::new();
            (self.text)(&mut text, row)?;
            String::from_utf8(text).map_err(Error::internal)
        });
        Ok(Parameter::Typed { type_id: self.type_id, text: text.transpose()? })
    }
}

pub fn encode(layout: &Layout, batch: &RecordBatch) -> Result<Vec<Chunk>> {
    let copy = |form: &str| format!("COPY {} ({}) FROM STDIN {form}", layout.table, layout.names());
    if let Some(data) = binary_copy::encode(&layout.slots, batch) {
        return Ok(vec![Chunk::Copy(copy("(FORMAT binary)"), data)]);
    }
    let zone = layout.clock.zones()?.connection;
    let columns = batch.columns().iter().zip(&layout.slots).map(|(array, slot)| {
        let of = &slot.data_type;
        let assignment = (slot.column.as_ref())
            .map_or(Assignment::Text, |column| Assignment::of(of, &column.wire, &column.decoded));
        let type_id = match assignment {
            Assignment::Cast => types::bound_as(of).0,
            _ => types::INFERRED,
        };
        let text = Printing { slot, zone: &zone, assignment }.text(array, of);
        Values { nulls: array.logical_nulls(), text, type_id }
    });
    let columns: Vec<_> = columns.collect();
    if layout.takes_bulk_loads && columns.iter().all(|values| values.type_id == types::INFERRED) {
        return Ok(vec![Chunk::Copy(copy(""), copy_text(&columns, batch.num_rows())?)]);
    }
    layout.inserts(
        0..batch.num_rows(),
        |position, row| columns[position].parameter(row),
        |sql, _, number| sql.extend(["$", itoa::Buffer::new().format(number)]),
    )
}

fn copy_text(columns: &[Values], rows: usize) -> Result<Vec<u8>> {
    let (mut out, mut cell) = (Vec::new(), Vec::new());
    for row in 0..rows {
        for values in columns {
            if values.is_null(row) {
                out.extend_from_slice(b"\\N");
            } else {
                cell.clear();
                (values.text)(&mut cell, row)?;
                push_escaped(&mut out, &cell, |byte| matches!(byte, b'\\' | b'\t' | b'\n' | b'\r'));
            }
            out.push(b'\t');
        }
        out.pop();
        out.push(b'\n');
    }
    Ok(out)
}

#[derive(Clone, Copy)]
struct Printing<'a> {
    slot: &'a Slot,
    zone: &'a Zone,
    assignment: Assignment,
}

impl<'a> Printing<'a> {
    fn text(self, array: &'a ArrayRef, of: &'a DataType) -> Text<'a> {
        let micros = |row| array.as_primitive::<TimestampMicrosecondType>().value(row);
        match of {
            DataType::Date => Box::new(move |out, row| {
                let days = i64::from(array.as_primitive::<Date32Type>().value(row));
                push_time(out, Civil::from_days(days), false, None);
                Ok(())
            }),
            DataType::TimestampNtz => Box::new(move |out, row| {
                push_time(out, Civil::from_micros(micros(row)), true, None);
                Ok(())
            }),
            DataType::Timestamp if self.slot.has_order(&Order::Local) => {
                Box::new(move |out, row| {
                    push_time(out, self.slot.local_time(micros(row), self.zone)?, true, None);
                    Ok(())
                })
            }
            DataType::Timestamp => Box::new(move |out, row| {
                let local = Civil::from_micros(self.zone.to_local(micros(row)));
                push_time(out, local, true, Some(self.zone.offset_at(micros(row))));
                Ok(())
            }),
            DataType::Binary => Box::new(move |out, row| {
                out.extend_from_slice(b"\\x");
                out.extend_from_slice(hex::encode(array.as_binary::<i32>().value(row)).as_bytes());
                Ok(())
            }),
            DataType::Float | DataType::Double
                if matches!(self.assignment, Assignment::Round | Assignment::Resize) =>
            {
                Box::new(move |out, row| self.push_float(out, array, of, row))
            }
            DataType::Array { element, .. } => self.list_text(array, element),
            _ => {
                let print = printer(array, of, Style::Cast, self.zone);
                Box::new(move |out, row| {
                    let start = out.len();
                    print(out, row);
                    // A numeric would keep the zero as a digit of its scale.
                    if of.is_floating() && out[start..].ends_with(b".0") {
                        out.truncate(out.len() - 2);
                    }
                    Ok(())
                })
            }
        }
    }

    /// A number that does not fit keeps its digits, for the server to refuse.
    fn push_float(
        &self,
        out: &mut Vec<u8>,
        array: &ArrayRef,
        of: &DataType,
        row: usize,
    ) -> Result<()> {
        let number = match of {
            DataType::Float => array.as_primitive::<Float32Type>().value(row).into(),
            _ => array.as_primitive::<Float64Type>().value(row),
        };
        let narrow = number as f32;
        let written = match self.assignment {
            Assignment::Round => write!(out, "{:.0}", number.round_ties_even()),
            _ if *of == DataType::Double && narrow.is_finite() && narrow != 0.0 => {
                write!(out, "{narrow:e}")
            }
            _ => write!(out, "{number:e}"),
        };
        written.map_err(Error::internal)
    }

    fn list_text(self, array: &'a ArrayRef, element: &'a DataType) -> Text<'a> {
        let lists = array.as_list::<i32>();
        let (values, is_nested) = (lists.values(), element.is_nested());
        let text = self.text(values, element);
        Box::new(move |out, row| {
            let (offsets, mut cell) = (lists.value_offsets(), Vec::new());
            out.push(b'{');
            for at in offsets[row] as usize..offsets[row + 1] as usize {
                if values.is_null(at) {
                    out.extend_from_slice(b"NULL");
                } else if is_nested {
                    text(out, at)?;
                } else {
                    cell.clear();
                    text(&mut cell, at)?;
                    out.push(b'"');
                    push_escaped(out, &cell, |byte| matches!(byte, b'\\' | b'"'));
                    out.push(b'"');
                }
                out.push(b',');
            }
            out.pop_if(|last| *last == b',');
            out.push(b'}');
            Ok(())
        })
    }
}

/// PostgreSQL has no year 0, and no sign before a year.
fn push_time(out: &mut Vec<u8>, mut civil: Civil, has_time: bool, offset: Option<i32>) {
    let (start, is_bc) = (out.len(), civil.year < 1);
    if is_bc {
        civil.year = 1 - civil.year;
    }
    push_local(out, &civil, has_time);
    if out.get(start) == Some(&b'+') {
        out.remove(start);
    }
    offset.into_iter().for_each(|seconds| push_offset(out, seconds));
    out.extend_from_slice(if is_bc { b" BC" } else { b"" });
}

#[inline]
fn push_escaped(out: &mut Vec<u8>, text: &[u8], is_special: impl Fn(u8) -> bool) {
    let mut rest = text;
    while let Some(at) = rest.iter().position(|byte| is_special(*byte)) {
        out.extend_from_slice(&rest[..at]);
        let escaped = match rest[at] {
            b'\t' => b't',
            b'\n' => b'n',
            b'\r' => b'r',
            other => other,
        };
        out.extend_from_slice(&[b'\\', escaped]);
        rest = &rest[at + 1..];
    }
    out.extend_from_slice(rest);
}
