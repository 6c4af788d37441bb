//! Arrays that count from one integer, date or time to another, both included.

use std::cmp::{Ordering, min_by_key};

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{
    DurationMicrosecondType, Int64Type, IntervalMonthDayNanoType, IntervalYearMonthType,
};

use super::build::{list_of, reserve_elements};
use super::typing::unify_or;
use crate::error::{Class, Error, Result};
use crate::functions::datetime::time_overflow;
use crate::functions::kernel::Args;
use crate::functions::kernel::rows::{Place, Read, Rows};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{self, Date, DayTime, Long, Timestamp, YearMonth};
use crate::values::arrays::gather;
use crate::values::time::{MICROS_PER_DAY, Step, Zone};

pub const FUNCTIONS: &[Function] = &[("sequence", 2..=3, sequence)];

/// In microseconds, over the 400 years after which the calendar repeats.
const MEAN_MONTH: i64 = 2_629_746_000_000;
const WRONG_TYPES: &str = "DATATYPE_MISMATCH.SEQUENCE_WRONG_INPUT_TYPES";

fn sequence(mut call: Call) -> Result<Typed> {
    let by_interval = call.args.get(2).is_some_and(|step| step.data_type.is_interval());
    let unified = call.args.len() - usize::from(by_interval);
    let element = unify_or(&mut call, 0..unified, WRONG_TYPES)?;
    let output = DataType::array(element.clone(), false);
    match element {
        _ if element.is_integral() && !by_interval => {
            call.cast_all(&Long)?.kernel(output, integers)
        }
        _ if element.is_datetime() && unified == 2 => call.kernel(output, times),
        _ => {
            Err(call
                .mismatch(WRONG_TYPES, "it counts integers by an integer, or times by an interval"))
        }
    }
}

/// Arrays of the numbers that `push` gives for a row's bounds and its step, if the call has one.
fn sequences(
    rows: &Rows,
    mut push: impl FnMut(i64, i64, Option<Place>, &mut Vec<i64>) -> Result<()>,
) -> Result<ArrayRef> {
    let bound = |index| cast(rows.array(index), &Long.to_arrow());
    let (starts, stops) = (bound(0)?, bound(1)?);
    let number = |bounds: &ArrayRef, Place(at)| bounds.as_primitive::<Int64Type>().value(at);
    let read = <(Place, Place, Option<Place>)>::reader(&rows.operands);
    let (numbers, offsets, nulls) = gather(rows.count, |row, out| {
        let given = read(row).filter(|(.., step)| step.is_some() || rows.operands.len() == 2);
        let Some((start, stop, step)) = given else { return Ok(false) };
        push(number(&starts, start), number(&stops, stop), step, out).map(|()| true)
    })?;
    list_of(&rows.output, offsets, |element| Ok(cast(&Int64Array::from(numbers), element)?), nulls)
}

fn misses_stop() -> Error {
    Error::argument("The step of `sequence` does not lead from its start to its stop.")
}

/// How many values there are, if steps of this size lead from the start to the stop.
fn length(start: i64, stop: i64, step: i64) -> Result<usize> {
    if start != stop && stop.cmp(&start) != step.cmp(&0) {
        return Err(misses_stop());
    }
    let steps = start.abs_diff(stop).checked_div(step.unsigned_abs()).unwrap_or(0);
    Ok((steps as usize).saturating_add(1))
}

fn direction(start: i64, stop: i64) -> i64 {
    if start <= stop { 1 } else { -1 }
}

fn integers(args: &Args) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    sequences(&rows, |start, stop, step, out| {
        let given = |Place(at)| rows.array(2).as_primitive::<Int64Type>().value(at);
        push_integers(out, start, stop, step.map_or(direction(start, stop), given))
    })
}

fn push_integers(out: &mut Vec<i64>, start: i64, stop: i64, step: i64) -> Result<()> {
    let length = length(start, stop, step)?;
    reserve_elements(out, length)?;
    out.extend((0..length as i64).map(|index| start.wrapping_add(index.wrapping_mul(step))));
    Ok(())
}

/// An interval of any kind as months, days and microseconds.
fn interval_parts(intervals: &ArrayRef, data_type: &DataType, at: usize) -> [i64; 3] {
    match data_type {
        YearMonth(..) => [intervals.as_primitive::<IntervalYearMonthType>().value(at).into(), 0, 0],
        DayTime(..) => {
            let micros = intervals.as_primitive::<DurationMicrosecondType>().value(at);
            [0, micros / MICROS_PER_DAY, micros % MICROS_PER_DAY]
        }
        _ => {
            let interval = intervals.as_primitive::<IntervalMonthDayNanoType>().value(at);
            [interval.months.into(), interval.days.into(), interval.nanoseconds / 1000]
        }
    }
}

/// Each value is the start plus so many steps, so a short month does not shift the later ones.
fn times(args: &Args) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    let zone = if args.types[0] == Timestamp { args.rules.zone.clone() } else { Zone::utc() };
    let unit = if args.types[0] == Date { MICROS_PER_DAY } else { 1 };
    sequences(&rows, |start, stop, step, out| {
        let given = |Place(at)| interval_parts(rows.array(2), &args.types[2], at);
        let [months, days, micros] = step.map_or([0, direction(start, stop), 0], given);
        if unit > 1 && months == 0 && days == 0 {
            let message = "A `sequence` of dates needs a step of at least a day.";
            return Err(Class::IllegalArgument.error("_LEGACY_ERROR_TEMP_3242", message));
        }
        if unit > 1 && months == 0 && micros == 0 {
            return push_integers(out, start, stop, days);
        }
        let instant = |bound: i64| bound.checked_mul(unit).ok_or_else(time_overflow);
        let (start, stop) = (instant(start)?, instant(stop)?);
        let [shortest, usual] = [28 * MICROS_PER_DAY, MEAN_MONTH].map(|month| {
            let whole_days = i128::from(days) * i128::from(MICROS_PER_DAY);
            let step = i128::from(months) * i128::from(month) + whole_days + i128::from(micros);
            step.clamp(i64::MIN.into(), i64::MAX.into()) as i64
        });
        // Spark takes the direction from months of 28 days, though longer ones may reverse it.
        if shortest != 0 && usual.signum() != shortest.signum() {
            return Err(misses_stop());
        }
        reserve_elements(
            out,
            length(start, stop, min_by_key(shortest, usual, |step| step.unsigned_abs()))?,
        )?;
        let nth = |index: i64| {
            let instant = Step::Months(months).add(start, index, &zone)?;
            let instant = Step::Days(days).add(instant, index, &zone)?;
            Step::Micros(micros).add(instant, index, &zone)
        };
        let beyond = if shortest < 0 { Ordering::Less } else { Ordering::Greater };
        let count = if shortest == 0 { 1 } else { i32::MAX.into() };
        let instants = (0..count).map_while(nth).take_while(|instant| instant.cmp(&stop) != beyond);
        out.extend(instants.map(|instant| instant.div_euclid(unit)));
        Ok(())
    })
}
