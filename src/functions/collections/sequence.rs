//! Arrays that count from one integer, date or time to another, both included.

use std::cmp::{Ordering, min_by_key};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{DurationMicrosecondType, IntervalMonthDayNanoType, IntervalYearMonthType};

use super::build::{check_elements, list_of, reserve_elements};
use super::typing::unify_or;
use crate::error::{Class, Error, Result};
use crate::functions::datetime::time_overflow;
use crate::functions::kernel::rows::{Place, Read, Rows};
use crate::functions::kernel::{self, Args};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{self, Date, DayTime, Long, Timestamp, YearMonth};
use crate::values::arrays::gather;
use crate::values::cast::to_longs;
use crate::values::time::{MICROS_PER_DAY, Step, Zone};

pub const FUNCTIONS: &[Function] = &[("sequence", 2..=3, sequence)];

/// In microseconds, over the 400 years after which the calendar repeats.
const MEAN_MONTH: i64 = 2_629_746_000_000;
const LONG_CONSTANT: usize = 1 << 16;
const WRONG_TYPES: &str = "DATATYPE_MISMATCH.SEQUENCE_WRONG_INPUT_TYPES";

fn sequence(mut call: Call) -> Result<Typed> {
    let by_interval = call.args.get(2).is_some_and(|step| step.data_type.is_interval());
    let unified = call.args.len() - usize::from(by_interval);
    let element = unify_or(&mut call, 0..unified, WRONG_TYPES)?;
    let output = DataType::array(element.clone(), false);
    let call = match element {
        _ if element.is_integral() && !by_interval => call.cast_all(&Long)?,
        _ if element.is_datetime() && unified == 2 => call,
        _ => {
            let rule = "it counts integers by an integer, or times by an interval";
            return Err(call.mismatch(WRONG_TYPES, rule));
        }
    };
    // A long constant is better left unbuilt, in case it is only exploded.
    let constants = call.args.iter().map(Typed::integer).collect::<Option<Vec<_>>>();
    let is_long = constants.is_some_and(|numbers| {
        let step = numbers.get(2).copied().unwrap_or(direction(numbers[0], numbers[1]));
        length(numbers[0], numbers[1], step).is_ok_and(|length| length > LONG_CONSTANT)
    });
    if is_long {
        let expr = kernel::deferred(call.function, arrays, call.args, &output, call.rules);
        return Ok(Typed { expr, data_type: output, nullable: false, name: call.name });
    }
    call.kernel(output, arrays)
}

fn arrays(args: &Args) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    let sequence_at = sequences(args, &rows, args.types.len())?;
    let (numbers, offsets, nulls) = gather(rows.count, |row, out| {
        let Some(sequence) = sequence_at(row)? else { return Ok(false) };
        reserve_elements(out, sequence.rough_length()?)?;
        out.extend((0..sequence.length()? as i64).filter_map(|index| sequence.nth(index)));
        Ok(true)
    })?;
    list_of(&rows.output, offsets, |element| Ok(cast(&Int64Array::from(numbers), element)?), nulls)
}

/// The length of each row's sequence.
pub fn lengths(args: &Args) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    let sequence_at = sequences(args, &rows, args.types.len())?;
    let length_at = |row| {
        let Some(sequence) = sequence_at(row)? else { return Ok(None) };
        check_elements(sequence.rough_length()?)?;
        Ok(Some(sequence.length()? as i64))
    };
    Ok(Arc::new((0..rows.count).map(length_at).collect::<Result<Int64Array>>()?))
}

/// One element of each row's sequence, at the position in a further argument.
pub fn elements(args: &Args) -> Result<ArrayRef> {
    let (rows, last) = (Rows::of(args)?, args.types.len() - 1);
    let (sequence_at, position_at) =
        (sequences(args, &rows, last)?, i32::reader(&rows.operands[last..]));
    let mut numbers = Int64Array::builder(rows.count);
    for row in 0..rows.count {
        numbers.append_option(match position_at(row) {
            Some(position) => sequence_at(row)?.and_then(|it| it.nth(position.into())),
            None => None,
        });
    }
    Ok(cast(&numbers.finish(), &args.output.to_arrow())?)
}

/// Reads each row's sequence from the first two or three arguments.
fn sequences<'a>(
    args: &'a Args,
    rows: &'a Rows,
    arity: usize,
) -> Result<impl Fn(usize) -> Result<Option<Sequence>> + 'a> {
    let bound = |index| Ok::<_, Error>(to_longs(rows.array(index))?.values().clone());
    let (starts, stops, element) = (bound(0)?, bound(1)?, &args.types[0]);
    let steps = if arity == 3 && *element == Long { Some(bound(2)?) } else { None };
    let read = <(Place, Place, Option<Place>)>::reader(&rows.operands[..arity]);
    Ok(move |row: usize| {
        let given = read(row).filter(|(.., step)| step.is_some() || arity == 2);
        let Some((Place(start), Place(stop), step)) = given else { return Ok(None) };
        let (start, stop) = (starts[start], stops[stop]);
        if *element == Long {
            let given = steps.as_ref().zip(step).map(|(steps, Place(at))| steps[at]);
            let step = given.unwrap_or(direction(start, stop));
            return Ok(Some(Sequence { start, stop, step, calendar: None }));
        }
        let given = |Place(at)| interval_parts(rows.array(2), &args.types[2], at);
        let parts = step.map_or([0, direction(start, stop), 0], given);
        Sequence::of_times(start, stop, parts, element, &args.rules.zone).map(Some)
    })
}

struct Sequence {
    start: i64,
    stop: i64,
    /// With a calendar, the least that a step usually takes.
    step: i64,
    calendar: Option<Calendar>,
}

/// Steps that are not all of one size. The sequence's bounds are then in microseconds.
struct Calendar {
    months: i64,
    days: i64,
    micros: i64,
    zone: Zone,
    /// The microseconds in one of the elements' units.
    unit: i64,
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

impl Sequence {
    fn of_times(
        start: i64,
        stop: i64,
        [months, days, micros]: [i64; 3],
        element: &DataType,
        zone: &Zone,
    ) -> Result<Self> {
        let unit = if *element == Date { MICROS_PER_DAY } else { 1 };
        match (element, months, days, micros) {
            (Date, 0, 0, _) => {
                let message = "A `sequence` of dates needs a step of at least a day.";
                return Err(Class::IllegalArgument.error("_LEGACY_ERROR_TEMP_3242", message));
            }
            (Date, 0, step, 0) | (_, 0, 0, step) => {
                return Ok(Self { start, stop, step, calendar: None });
            }
            _ => {}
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
        let step = min_by_key(shortest, usual, |step| step.unsigned_abs());
        let zone = if *element == Timestamp { zone.clone() } else { Zone::utc() };
        Ok(Self {
            start,
            stop,
            step,
            calendar: Some(Calendar { months, days, micros, zone, unit }),
        })
    }

    fn rough_length(&self) -> Result<usize> {
        length(self.start, self.stop, self.step)
    }

    fn length(&self) -> Result<usize> {
        let Some(calendar) = self.calendar.as_ref().filter(|_| self.step != 0) else {
            return self.rough_length();
        };
        let beyond = if self.step < 0 { Ordering::Less } else { Ordering::Greater };
        let instants = (0..i32::MAX.into()).map_while(|index| calendar.add(self.start, index));
        Ok(instants.take_while(|instant| instant.cmp(&self.stop) != beyond).count())
    }

    #[inline]
    fn nth(&self, index: i64) -> Option<i64> {
        match &self.calendar {
            None => Some(self.start.wrapping_add(index.wrapping_mul(self.step))),
            Some(calendar) => Some(calendar.add(self.start, index)?.div_euclid(calendar.unit)),
        }
    }
}

impl Calendar {
    /// All the steps are added at once, so a short month does not shift the later values.
    fn add(&self, start: i64, steps: i64) -> Option<i64> {
        let instant = Step::Months(self.months).add(start, steps, &self.zone)?;
        let instant = Step::Days(self.days).add(instant, steps, &self.zone)?;
        Step::Micros(self.micros).add(instant, steps, &self.zone)
    }
}
