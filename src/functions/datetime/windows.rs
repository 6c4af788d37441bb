//! The stretches of time that a timestamp falls in.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, ListArray, StructArray};
use arrow::buffer::OffsetBuffer;

use super::arguments::{constant_text, in_range, timestamp_type, zone_of};
use crate::error::{Class, Error, Result};
use crate::functions::cast::{cast, implicit_cast};
use crate::functions::kernel::Args;
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{self, Long};
use crate::plan::{Field, Span, arrow_fields, list_element};
use crate::values::arrays::member;
use crate::values::cast::{from_longs, to_longs};
use crate::values::time::{MICROS_PER_DAY, Step};

/// A batch holds every window of each of its rows.
const MOST_OVERLAPPING: i64 = 10_000;

pub const FUNCTIONS: &[Function] = &[
    ("window", 2..=4, window),
    ("session_window", 2..=2, session_window),
    ("window_time", 1..=1, window_time),
    ("time_bucket", 2..=3, time_bucket),
];

fn bounds(time: &DataType) -> [Field; 2] {
    ["start", "end"].map(|name| Field::new(name, time.clone()))
}

fn duration(call: &Call, index: usize) -> Result<i64> {
    let text = constant_text(call, index)?.unwrap_or_default();
    let span = Span::parse(text).ok_or_else(|| {
        Class::Analysis.error(
            "CANNOT_PARSE_INTERVAL",
            format!("'{text}' is not an interval such as '10 minutes'."),
        )
    })?;
    span.total_micros().filter(|_| span.months == 0).ok_or_else(|| {
        Error::argument(format!("A window cannot last '{text}', since months vary in length."))
    })
}

fn window(mut call: Call) -> Result<Typed> {
    let length = duration(&call, 1)?;
    let optional =
        |index, default| if index < call.args.len() { duration(&call, index) } else { Ok(default) };
    let (slide, offset) = (optional(2, length)?, optional(3, 0)?);
    if length <= 0 || slide <= 0 {
        return Err(
            call.mismatch("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "durations must be positive")
        );
    }
    if slide > length || offset.unsigned_abs() >= slide.unsigned_abs() {
        let detail =
            "the slide must not exceed the window, and the start must be less than the slide";
        return Err(call.mismatch("DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION", detail));
    }
    if length / slide > MOST_OVERLAPPING {
        return Err(Error::argument(format!(
            "A time may lie in {MOST_OVERLAPPING} windows at most."
        )));
    }
    let time = timestamp_type(call.arg_type(0));
    call.args.splice(1.., [length, slide, offset].map(|micros| Typed::constant(micros, Long)));
    let call = call.taking(&[time.clone(), Long])?.named("window".to_owned());
    let window = DataType::struct_of(bounds(&time));
    match slide < length {
        true => call.kernel(DataType::array(window, false), slide_over),
        false => call.kernel(window, |args| windows_from(latest_starts(args)?, args)),
    }
}

fn out_of_range() -> Error {
    Class::Arithmetic.error("ARITHMETIC_OVERFLOW", "A window reaches past the range of timestamps.")
}

/// For each time, the start of the last window that holds it.
fn latest_starts(args: &Args) -> Result<Int64Array> {
    let (slide, offset) = (args.longs(2)?.value(0), args.longs(3)?.value(0));
    args.longs(0)?.try_unary(|time| {
        let past = (i128::from(time) - i128::from(offset)).rem_euclid(slide.into()) as i64;
        time.checked_sub(past).ok_or_else(out_of_range)
    })
}

fn windows_from(starts: Int64Array, args: &Args) -> Result<ArrayRef> {
    let (length, time, nulls) = (args.longs(1)?.value(0), &args.types[0], starts.nulls().cloned());
    let ends = starts.try_unary(|start| start.checked_add(length).ok_or_else(out_of_range))?;
    let columns = vec![from_longs(starts, time)?, from_longs(ends, time)?];
    Ok(Arc::new(StructArray::try_new(arrow_fields(&bounds(time)), columns, nulls)?))
}

/// The list of the windows that hold each time.
fn slide_over(args: &Args) -> Result<ArrayRef> {
    let (times, length, slide) = (args.longs(0)?, args.longs(1)?.value(0), args.longs(2)?.value(0));
    let (mut starts, mut counts) = (Vec::new(), Vec::new());
    for (time, latest) in times.iter().zip(&latest_starts(args)?) {
        let earlier = std::iter::successors(latest, |start| start.checked_sub(slide));
        let before = starts.len();
        starts.extend(earlier.take_while(|start| time.is_some_and(|time| time - start < length)));
        counts.push(starts.len() - before);
    }
    let element = list_element(&DataType::struct_of(bounds(&args.types[0])));
    let (offsets, windows) =
        (OffsetBuffer::from_lengths(counts), windows_from(starts.into(), args)?);
    Ok(Arc::new(ListArray::try_new(element, offsets, windows, times.nulls().cloned())?))
}

/// From a time until the gap has passed, or null if that is no later. The resolver merges them.
fn session_window(call: Call) -> Result<Typed> {
    let (start, gap) = (call.args[0].clone(), call.args[1].clone());
    if !matches!(
        start.data_type,
        DataType::Timestamp | DataType::TimestampNtz | DataType::String | DataType::Date
    ) {
        return Err(call.unexpected(0, "TIMESTAMP"));
    }
    let start = implicit_cast(start.clone(), &timestamp_type(&start.data_type), call.rules)?;
    let gap = match gap.data_type {
        DataType::String => cast(gap, &DataType::CalendarInterval, false, call.rules)?,
        DataType::CalendarInterval | DataType::DayTime(..) => gap,
        _ => {
            let message = "A session's gap is a text such as '5 minutes', or an interval.";
            return Err(Class::Analysis.error("_LEGACY_ERROR_TEMP_1040", message));
        }
    };
    let end = call.rewritten("+", vec![start.clone(), gap])?;
    let lasts = call.rewritten(">", vec![end.clone(), start.clone()])?;
    let members = vec![Typed::text("start"), start, Typed::text("end"), end];
    Ok(call.rewritten("named_struct", members)?.only_where(lasts.expr).named("session_window"))
}

/// The last microsecond of a window.
fn window_time(call: Call) -> Result<Typed> {
    let time = match call.arg_type(0) {
        DataType::Struct(fields)
            if fields.len() == 2
                && fields.iter().map(|it| (&it.name, &it.data_type)).eq(bounds(
                    &timestamp_type(&fields[1].data_type),
                )
                .iter()
                .map(|it| (&it.name, &it.data_type))) =>
        {
            fields[1].data_type.clone()
        }
        _ => return Err(call.unexpected(0, "a window")),
    };
    call.kernel(time, |args| {
        let ends = to_longs(&member(&args.array(0)?, 1)?)?;
        from_longs(ends.unary(|end| end.wrapping_sub(1)), args.output)
    })
}

/// The start of the bucket that holds a time, on a grid that runs through an origin.
fn time_bucket(mut call: Call) -> Result<Typed> {
    if *call.arg_type(0) == DataType::Null {
        call.cast(0, &DataType::DAY_TIME)?;
    }
    let mut times = call.args[1..].iter().map(|arg| &arg.data_type);
    let time =
        timestamp_type(times.find(|time| **time != DataType::Null).unwrap_or(&DataType::Null));
    let size = call.arg_type(0).clone();
    if size.interval_fields().is_none() {
        return Err(call.unexpected(0, "a day-time or a year-month interval"));
    }
    if call.args.len() == 2 {
        let epoch = Typed::constant("1970-01-01", DataType::String)
            .named(format!("{} '1970-01-01 00:00:00'", time.sql()));
        call.args.push(implicit_cast(epoch, &time, call.rules)?);
    }
    let call = call.spelt("time_bucket").taking(&[size, time.clone()])?;
    if call.args[0].value().is_none() || call.args[2].value().is_none() {
        return Err(call.mismatch(
            "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT",
            "the size and the origin must be constants",
        ));
    }
    call.kernel(time, |args| {
        let (sizes, times, origins, zone) =
            (args.longs(0)?, args.longs(1)?, args.longs(2)?, zone_of(args, 1));
        args.long_rows(&[&sizes, &times, &origins], |row| {
            let (size, time, origin) = (sizes.value(row), times.value(row), origins.value(row));
            if size <= 0 {
                return Err(Class::Analysis.error(
                    "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                    "The size of a time bucket must be positive.",
                ));
            }
            let by_months = matches!(args.types[0], DataType::YearMonth(..));
            let start = |count: i64| match by_months {
                true => Step::Months(size).add(origin, count, &zone),
                false if size < MICROS_PER_DAY => Step::Micros(size).add(origin, count, &zone),
                false => {
                    let micros = count.checked_mul(size)?;
                    Step::Days(1)
                        .add(origin, micros / MICROS_PER_DAY, &zone)?
                        .checked_add(micros % MICROS_PER_DAY)
                }
            };
            // Short months and changes of the clocks can put this estimate out by one.
            let near = if by_months { Step::Months(size) } else { Step::Micros(size) }
                .count(origin.into(), time.into());
            in_range(near.and_then(|near| {
                [1, 0, -1, -2]
                    .iter()
                    .filter_map(|off| start(near.checked_add(*off)?))
                    .find(|start| *start <= time)
            }))
        })
    })
}
