//! Batches as bulk statements: a prepared INSERT of many rows for MySQL, and COPY for PostgreSQL.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{Date32Type, Float64Type, Int64Type, TimestampMicrosecondType};
use serde::{Deserialize, Serialize};
use sqlx::Arguments;
use sqlx::mysql::MySqlArguments;

use crate::connectors::jdbc::clock::{Clock, push_local};
use crate::connectors::jdbc::column::type_json;
use crate::connectors::jdbc::server::Dialect;
use crate::error::{Error, Result};
use crate::functions::text::{Style, printer, push_decimal};
use crate::functions::time::{Civil, MICROS_PER_SECOND, Zone, push_offset};
use crate::plan::DataType;

/// Well under any server's `max_allowed_packet`.
const STATEMENT_BYTES: usize = 1 << 20;
const MAX_PARAMETERS: usize = 65_535;

pub enum Chunk {
    Insert(String, MySqlArguments),
    Copy(String, Vec<u8>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Slot {
    /// The column's name in the table.
    pub name: String,
    /// The type of the values.
    #[serde(with = "type_json")]
    pub data_type: DataType,
    /// Whether timestamps go to a column that holds instants, and not local times.
    pub is_instant: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Layout {
    pub dialect: Dialect,
    pub table: String,
    pub slots: Vec<Slot>,
    pub clock: Clock,
    pub batch_rows: usize,
}

/// Appends the text of a row that is not null.
type Text<'a> = Box<dyn Fn(&mut Vec<u8>, usize) -> Result<()> + 'a>;

impl Layout {
    pub fn names(&self) -> String {
        self.slots.iter().map(|slot| self.dialect.quote(&slot.name)).collect::<Vec<_>>().join(", ")
    }

    pub fn encode(&self, batch: &RecordBatch) -> Result<Vec<Chunk>> {
        let zone = self.clock.zones()?.connection;
        match self.dialect {
            Dialect::MySql => self.inserts(batch, &zone),
            Dialect::Postgres => self.copy(batch, &zone),
        }
    }

    fn inserts(&self, batch: &RecordBatch, zone: &Zone) -> Result<Vec<Chunk>> {
        let widened =
            batch.columns().iter().zip(&self.slots).map(|(array, slot)| match &slot.data_type {
                DataType::Float => arrow::compute::cast(array, &DataType::Double.to_arrow()),
                other if other.is_integral() || *other == DataType::Boolean => {
                    arrow::compute::cast(array, &DataType::Long.to_arrow())
                }
                _ => Ok(array.clone()),
            });
        let arrays = widened.collect::<Result<Vec<_>, _>>()?;
        let texts: Vec<_> = (batch.columns().iter().zip(&self.slots))
            .map(|(array, slot)| self.text(array, &slot.data_type, slot, zone))
            .collect();
        let marker = |slot: &Slot| {
            if slot.is_instant { "FROM_UNIXTIME(CAST(? AS DECIMAL(16,6)))" } else { "?" }
        };
        let markers = format!("({})", self.slots.iter().map(marker).collect::<Vec<_>>().join(","));
        let most_rows = self.batch_rows.min(MAX_PARAMETERS / self.slots.len()).max(1);
        let (mut chunks, mut row, mut scratch) = (Vec::new(), 0, Vec::new());
        while row < batch.num_rows() {
            let (mut values, mut bytes, first) = (MySqlArguments::default(), 0, row);
            while row < batch.num_rows().min(first + most_rows) && bytes < STATEMENT_BYTES {
                for ((array, text), slot) in arrays.iter().zip(&texts).zip(&self.slots) {
                    scratch.clear();
                    let added = match &slot.data_type {
                        DataType::Null => values.add(None::<&str>),
                        DataType::Float | DataType::Double => {
                            let number = array
                                .is_valid(row)
                                .then(|| array.as_primitive::<Float64Type>().value(row));
                            values.add(number.map(|number| finite(number, slot)).transpose()?)
                        }
                        other if other.is_integral() || *other == DataType::Boolean => values.add(
                            array
                                .is_valid(row)
                                .then(|| array.as_primitive::<Int64Type>().value(row)),
                        ),
                        _ if array.is_null(row) => values.add(None::<&str>),
                        DataType::Binary => {
                            scratch.extend_from_slice(array.as_binary::<i32>().value(row));
                            values.add(scratch.as_slice())
                        }
                        _ => {
                            text(&mut scratch, row)?;
                            values.add(str::from_utf8(&scratch).map_err(Error::internal)?)
                        }
                    };
                    added.map_err(Error::internal)?;
                    bytes += size_of::<i64>() + scratch.len();
                }
                row += 1;
            }
            let rows = vec![markers.as_str(); row - first].join(",");
            let sql = format!("INSERT INTO {} ({}) VALUES {rows}", self.table, self.names());
            chunks.push(Chunk::Insert(sql, values));
        }
        Ok(chunks)
    }

    /// In COPY's text form, which the server converts to whatever type a column has.
    fn copy(&self, batch: &RecordBatch, zone: &Zone) -> Result<Vec<Chunk>> {
        let columns: Vec<_> = (batch.columns().iter().zip(&self.slots))
            .map(|(array, slot)| {
                (array.logical_nulls(), self.text(array, &slot.data_type, slot, zone))
            })
            .collect();
        let (mut out, mut cell) = (Vec::new(), Vec::new());
        for row in 0..batch.num_rows() {
            for (nulls, text) in &columns {
                if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                    out.extend_from_slice(b"\\N");
                } else {
                    cell.clear();
                    text(&mut cell, row)?;
                    push_escaped(&mut out, &cell, b"\\\t\n\r");
                }
                out.push(b'\t');
            }
            out.pop();
            out.push(b'\n');
        }
        let sql = format!("COPY {} ({}) FROM STDIN", self.table, self.names());
        Ok(Vec::from_iter((!out.is_empty()).then_some(Chunk::Copy(sql, out))))
    }

    fn text<'a>(
        &'a self,
        array: &'a ArrayRef,
        of: &'a DataType,
        slot: &'a Slot,
        zone: &'a Zone,
    ) -> Text<'a> {
        let micros = |row| array.as_primitive::<TimestampMicrosecondType>().value(row);
        match of {
            DataType::Date => Box::new(move |out, row| {
                let days = i64::from(array.as_primitive::<Date32Type>().value(row));
                self.push_time(out, Civil::from_days(days), false, None);
                Ok(())
            }),
            DataType::TimestampNtz => Box::new(move |out, row| {
                self.push_time(out, Civil::from_micros(micros(row)), true, None);
                Ok(())
            }),
            DataType::Timestamp => {
                Box::new(move |out, row| self.push_instant(out, micros(row), slot, zone))
            }
            DataType::Binary => Box::new(move |out, row| {
                out.extend_from_slice(b"\\x");
                out.extend_from_slice(hex::encode(array.as_binary::<i32>().value(row)).as_bytes());
                Ok(())
            }),
            DataType::Array { element, .. } => {
                let lists = array.as_list::<i32>();
                let (values, is_nested) = (lists.values(), element.is_nested());
                let text = self.text(values, element, slot, zone);
                Box::new(move |out, row| {
                    let (offsets, mut cell) = (lists.value_offsets(), Vec::new());
                    out.push(b'{');
                    for at in offsets[row] as usize..offsets[row + 1] as usize {
                        match () {
                            _ if values.is_null(at) => out.extend_from_slice(b"NULL"),
                            _ if is_nested => text(out, at)?,
                            _ => {
                                cell.clear();
                                text(&mut cell, at)?;
                                out.push(b'"');
                                push_escaped(out, &cell, b"\\\"");
                                out.push(b'"');
                            }
                        }
                        out.push(b',');
                    }
                    out.pop_if(|last| *last == b',');
                    out.push(b'}');
                    Ok(())
                })
            }
            _ => {
                let print = printer(array, of, Style::Cast, zone);
                Box::new(move |out, row| {
                    print(out, row);
                    // So that a whole number may go to an integer column.
                    if of.is_floating() && out.ends_with(b".0") {
                        out.truncate(out.len() - 2);
                    }
                    Ok(())
                })
            }
        }
    }

    /// PostgreSQL has no year 0, and no sign before a year.
    fn push_time(&self, out: &mut Vec<u8>, mut civil: Civil, has_time: bool, offset: Option<i32>) {
        let start = out.len();
        let is_bc = civil.year < 1 && self.dialect == Dialect::Postgres;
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

    fn push_instant(
        &self,
        out: &mut Vec<u8>,
        instant: i64,
        slot: &Slot,
        zone: &Zone,
    ) -> Result<()> {
        let local = zone.to_local(instant);
        let civil = Civil::from_micros(local);
        let unfit = |reason: String| {
            let mut text = Vec::new();
            push_local(&mut text, &Civil::from_micros(instant), true);
            let time = String::from_utf8_lossy(&text);
            Err(Error::DataLoss(format!(
                "The column `{}` cannot hold {time} UTC: {reason}.",
                slot.name
            )))
        };
        match (slot.is_instant, self.dialect) {
            (true, Dialect::Postgres) => {
                self.push_time(out, civil, true, Some(zone.offset_at(instant)))
            }
            // Outside these years FROM_UNIXTIME gives null.
            (true, Dialect::MySql) => match instant.div_euclid(MICROS_PER_SECOND) {
                1..=0x7fff_ffff => push_decimal(out, instant.into(), 6, false),
                _ => {
                    return unfit(
                        "a TIMESTAMP runs from 1970 to 2038. Make it a DATETIME".to_owned(),
                    );
                }
            },
            (false, _) if zone.to_instant(local) != instant => {
                return unfit(format!(
                    "it has no zone, and the clocks of {} showed that time twice. Cast the values to \
                     timestamp_ntz, or for MySQL set connectionTimeZone=UTC",
                    zone.id()
                ));
            }
            (false, _) => self.push_time(out, civil, true, None),
        }
        Ok(())
    }
}

fn finite(number: f64, slot: &Slot) -> Result<f64> {
    match number.is_finite() {
        true => Ok(number),
        false => Err(Error::DataLoss(format!(
            "The column `{}` holds {number}, which MySQL cannot store. Replace it, as nanvl does.",
            slot.name
        ))),
    }
}

fn push_escaped(out: &mut Vec<u8>, text: &[u8], special: &[u8]) {
    let mut rest = text;
    while let Some(at) = rest.iter().position(|byte| special.contains(byte)) {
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
