//! Batches as prepared `INSERT`s of many rows.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{Date32Type, Float32Type, Float64Type, Int64Type, TimestampMicrosecondType};

use super::zone::{RESTORE_ZONE, fix_offset};
use crate::connectors::jdbc::clock::{ClockChange, push_local};
use crate::connectors::jdbc::column::Order;
use crate::connectors::jdbc::link::Parameter;
use crate::connectors::jdbc::write::{Chunk, Layout, Slot};
use crate::error::{Error, Result};
use crate::plan::DataType;
use crate::values::text::{Style, printer, push_decimal};
use crate::values::time::{Civil, MICROS_PER_SECOND, Zone, now};

/// The type in which an instant travels and is staged: as seconds since 1970.
pub const SECONDS: &str = "DECIMAL(16,6)";

/// Whether instants go to a `TIMESTAMP` column.
pub fn is_instant(slot: &Slot) -> bool {
    slot.data_type == DataType::Timestamp && slot.has_order(&Order::SessionInstant)
}

/// The seconds round a change of the clocks that do not come back from their local time. The one
/// before may be rounded up into them.
pub fn unsafe_seconds(change: &ClockChange) -> Range<i64> {
    let ambiguous = change.ambiguous_instants();
    ambiguous.start - 1..ambiguous.end
}

/// The statement under which rows with such seconds are written. It keeps the offset that the zone
/// has now, so that a default such as `CURRENT_TIMESTAMP` stays right.
pub fn fix_present_offset(changes: &[ClockChange]) -> String {
    let next = changes.iter().find(|change| change.at > now() / MICROS_PER_SECOND);
    let last = || changes.last().map_or(0, |change| change.offset_after);
    fix_offset(next.map_or_else(last, |change| change.offset_before))
}

pub fn encode(layout: &Layout, batch: &RecordBatch) -> Result<Vec<Chunk>> {
    let zone = layout.clock.zones()?.connection;
    let columns = || batch.columns().iter().zip(&layout.slots);
    let values = columns().map(|(array, slot)| values(array, slot, &zone));
    let values = values.collect::<Result<Vec<_>>>()?;
    let nulls: Vec<_> = batch.columns().iter().map(|array| array.nulls()).collect();
    let instant = format!("FROM_UNIXTIME(CAST(? AS {SECONDS}))");
    let inserts = |rows| {
        layout.inserts(
            rows,
            |position, row| match nulls[position].is_none_or(|nulls| nulls.is_valid(row)) {
                true => values[position](row),
                false => Ok(Parameter::Null),
            },
            |sql, slot, _| {
                *sql += if is_instant(slot) && !layout.is_staging { &instant } else { "?" }
            },
        )
    };
    let changes = &layout.clock_changes;
    if layout.is_staging || changes.is_empty() {
        return inserts(0..batch.num_rows());
    }
    let is_unsafe = |row: usize| {
        columns().filter(|(array, slot)| is_instant(slot) && array.is_valid(row)).any(
            |(array, _)| {
                let second =
                    array.as_primitive::<TimestampMicrosecondType>().value(row) / MICROS_PER_SECOND;
                let next = changes.partition_point(|change| unsafe_seconds(change).end <= second);
                changes.get(next).is_some_and(|change| unsafe_seconds(change).contains(&second))
            },
        )
    };
    let (mut chunks, mut start) = (Vec::new(), 0);
    for run in (0..batch.num_rows()).map(is_unsafe).collect::<Vec<_>>().chunk_by(|a, b| a == b) {
        let rows = start..start + run.len();
        start = rows.end;
        chunks.extend(run[0].then(|| Chunk::Script(fix_present_offset(changes))));
        chunks.extend(inserts(rows)?);
        chunks.extend(run[0].then(|| Chunk::Script(RESTORE_ZONE.to_owned())));
    }
    Ok(chunks)
}

/// Gives the parameter for a row that is not null.
type Values<'a> = Box<dyn Fn(usize) -> Result<Parameter> + 'a>;

fn values<'a>(array: &'a ArrayRef, slot: &'a Slot, zone: &'a Zone) -> Result<Values<'a>> {
    let micros = |row| array.as_primitive::<TimestampMicrosecondType>().value(row);
    let time = |civil: Civil, has_time| text(|out| push_local(out, &civil, has_time));
    Ok(match &slot.data_type {
        DataType::Null => Box::new(|_| Ok(Parameter::Null)),
        whole if whole.is_integral() || *whole == DataType::Boolean => {
            let numbers = arrow::compute::cast(array, &DataType::Long.to_arrow())?;
            let numbers = numbers.as_primitive::<Int64Type>().clone();
            Box::new(move |row| Ok(Parameter::Integer(numbers.value(row))))
        }
        DataType::Float => {
            Box::new(|row| finite(widened(array.as_primitive::<Float32Type>().value(row)), slot))
        }
        DataType::Double => {
            Box::new(|row| finite(array.as_primitive::<Float64Type>().value(row), slot))
        }
        DataType::Binary => {
            Box::new(|row| Ok(Parameter::Bytes(array.as_binary::<i32>().value(row).into())))
        }
        DataType::String => {
            let texts = array.as_string::<i32>();
            Box::new(|row| Ok(texts.value(row).into()))
        }
        DataType::Date => Box::new(move |row| {
            time(Civil::from_days(array.as_primitive::<Date32Type>().value(row).into()), false)
        }),
        DataType::TimestampNtz => Box::new(move |row| time(Civil::from_micros(micros(row)), true)),
        DataType::Timestamp if is_instant(slot) => Box::new(move |row| seconds(micros(row), slot)),
        DataType::Timestamp => Box::new(move |row| time(slot.local_time(micros(row), zone)?, true)),
        other => {
            let print = printer(array, other, Style::Cast, zone);
            Box::new(move |row| text(|out| print(out, row)))
        }
    })
}

fn text(push: impl FnOnce(&mut Vec<u8>)) -> Result<Parameter> {
    // Room for a timestamp, or most decimals.
    let mut bytes = Vec::with_capacity(32);
    push(&mut bytes);
    String::from_utf8(bytes).map(Parameter::Text).map_err(Error::internal)
}

/// Connector/J sends a float's digits, so that 0.1 is 0.1 in a `DOUBLE` too. They are used wherever
/// a `FLOAT` column gets the same float back from them.
fn widened(float: f32) -> f64 {
    let by_digits = zmij::Buffer::new().format(float).parse::<f64>().ok();
    let is_faithful = |wide: &f64| *wide as f32 == float && wide.abs() <= f32::MAX.into();
    by_digits.filter(is_faithful).unwrap_or(float.into())
}

fn finite(number: f64, slot: &Slot) -> Result<Parameter> {
    match number.is_finite() {
        true => Ok(Parameter::Double(number.to_bits())),
        false => Err(Error::DataLoss(format!(
            "The column `{}` holds {number}, which MySQL cannot store. Replace it, as nanvl does.",
            slot.name
        ))),
    }
}

/// Outside these years `FROM_UNIXTIME` gives null.
fn seconds(instant: i64, slot: &Slot) -> Result<Parameter> {
    match instant.div_euclid(MICROS_PER_SECOND) {
        1..=0x7fff_ffff => text(|out| push_decimal(out, instant.into(), 6, false)),
        _ => {
            Err(slot.cannot_hold(instant, "a TIMESTAMP runs from 1970 to 2038. Make it a DATETIME"))
        }
    }
}
