//! Percentiles, which are exact even where Spark's are approximate.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, UInt32Array};
use arrow::compute::{SortOptions, cast, take};
use arrow::datatypes::{Float64Type, Int64Type};

use super::lists::{Sorted, collect_in_order, take_sort_key};
use super::statistic::{self, Ranks, Statistic, nearest_rank, negative_frequency};
use super::{Aggregate, Aggregation, finish};
use crate::error::Result;
use crate::functions::cast::implicit_cast;
use crate::functions::coercion::converts_implicitly;
use crate::functions::kernel::Args;
use crate::functions::{Call, Typed};
use crate::plan::DataType::{self, Double, Long, Null};
use crate::values::cast::{from_longs, to_longs};

pub(super) const FUNCTIONS: &[Aggregate] = &[
    ("median", 1..=1, |mut call, aggregation| {
        call.args.push(Typed::constant(0.5, Double));
        interpolated(call, aggregation, SortOptions::default())
    }),
    ("percentile", 2..=3, |call, aggregation| {
        interpolated(call.defaulting(2, [Typed::int(1)]), aggregation, SortOptions::default())
    }),
    ("percentile_cont", 1..=1, |mut call, aggregation| {
        let order = take_sort_key(&mut call, aggregation)?;
        interpolated(call, aggregation, order)
    }),
    ("percentile_disc", 1..=1, |mut call, aggregation| {
        let order = take_sort_key(&mut call, aggregation)?;
        take_amount(&mut call)?;
        member(call, aggregation, order)
    }),
    ("percentile_approx", 2..=3, approximate),
    ("approx_percentile", 2..=3, approximate),
];

/// Converts the first argument to a double, or to an interval with all its fields.
fn take_amount(call: &mut Call) -> Result<()> {
    let amount = match call.arg_type(0) {
        DataType::DayTime(..) => DataType::DAY_TIME,
        DataType::YearMonth(..) => DataType::YEAR_MONTH,
        other if converts_implicitly(other, &Double) => Double,
        _ => return Err(call.unexpected(0, "a number or an interval")),
    };
    call.cast(0, &amount)
}

fn fractions_in(argument: &ArrayRef) -> Vec<Option<f64>> {
    let values =
        argument.as_list_opt::<i32>().map_or_else(|| argument.slice(0, 1), |lists| lists.value(0));
    values.as_primitive::<Float64Type>().iter().collect()
}

/// Checks the second argument, and gives the result's type.
fn take_fractions(call: &mut Call) -> Result<DataType> {
    let is_list =
        matches!(call.arg_type(1), DataType::Array { element, .. } if element.is_numeric());
    if !is_list && !call.arg_type(1).is_numeric() && *call.arg_type(1) != DataType::String {
        return Err(call.unexpected(1, "a number or an array of numbers"));
    }
    call.cast(1, &if is_list { DataType::array(Double, false) } else { Double })?;
    let fractions = fractions_in(&call.foldable(1)?.to_array()?);
    if !fractions.iter().all(|fraction| matches!(fraction, Some(0.0..=1.0))) {
        return Err(call
            .mismatch("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "a percentage is between 0 and 1"));
    }
    let element = call.arg_type(0).clone();
    Ok(if is_list { DataType::array(element, false) } else { element })
}

fn ranked(call: &Call, ranks: fn(Vec<f64>) -> Ranks, order: SortOptions) -> Result<Statistic> {
    let fractions = fractions_in(&call.foldable(1)?.to_array()?).into_iter().flatten().collect();
    Ok(Statistic::Ranked { ranks: ranks(fractions), descending: order.descending })
}

/// One value for each group and fraction, as lists if the fractions came as one.
fn per_fraction(args: &Args, sorted: &Sorted, values: ArrayRef) -> Result<ArrayRef> {
    let count = values.len() / args.rows;
    match args.types[2].is_nested() {
        true => sorted.lists(args, values, sorted.each().map(|_| count)),
        false => Ok(values),
    }
}

/// Interpolates between the two nearest values, each of which counts as often as its frequency.
fn interpolated(
    mut call: Call,
    aggregation: &mut Aggregation,
    order: SortOptions,
) -> Result<Typed> {
    take_amount(&mut call)?;
    let output = take_fractions(&mut call)?;
    let frequency = call.args.get(2).cloned().unwrap_or_else(|| Typed::int(1));
    if !frequency.data_type.is_integral() && frequency.data_type != Null {
        return Err(call.unexpected(2, "an integer"));
    }
    let frequency = implicit_cast(frequency, &Long, call.rules)?;
    let mut weighed = vec![call.args[0].clone()];
    weighed.extend((frequency.integer() != Some(1)).then(|| frequency.clone()));
    aggregation.statistic = Some((ranked(&call, Ranks::Between, order)?, weighed));
    let mut args = collect_in_order(&call, aggregation, vec![frequency], order)?;
    args.push(call.args[1].clone());
    finish(&call, args, output, |args| {
        let (sorted, fractions) = (Sorted::of(args)?, fractions_in(&args.array(2)?));
        let element = match args.output {
            DataType::Array { element, .. } => element,
            single => single,
        };
        let values = match element {
            Double => sorted.columns[0].clone(),
            _ => cast(&to_longs(&sorted.columns[0])?, &Double.to_arrow())?,
        };
        let results = interpolate(&sorted, values.as_primitive(), &fractions)?;
        let results: ArrayRef = match element {
            Double => Arc::new(results),
            interval => from_longs(results.unary(|amount| amount as i64), interval)?,
        };
        per_fraction(args, &sorted, results)
    })
}

fn interpolate(
    sorted: &Sorted,
    values: &Float64Array,
    fractions: &[Option<f64>],
) -> Result<Float64Array> {
    let frequencies = sorted.columns[1].as_primitive::<Int64Type>();
    let frequencies: Vec<_> = frequencies.iter().map(Option::unwrap_or_default).collect();
    if frequencies.iter().any(|frequency| *frequency < 0) {
        return Err(negative_frequency());
    }
    let mut results = Vec::new();
    for group in sorted.each() {
        let add = |seen: &mut f64, row: &u32| {
            *seen += frequencies[*row as usize] as f64;
            Some(*seen)
        };
        let seen: Vec<_> = group.iter().scan(0.0, add).collect();
        let at = |place: f64| {
            Some(values.value(*group.get(seen.partition_point(|seen| *seen <= place))? as usize))
        };
        let count = seen.last().copied().unwrap_or(0.0);
        results.extend(fractions.iter().map(|it| statistic::interpolate((*it)?, count, at)));
    }
    Ok(results.into())
}

fn approximate(call: Call, aggregation: &mut Aggregation) -> Result<Typed> {
    let mut call = call.defaulting(2, [Typed::int(10_000)]);
    match call.arg_type(0) {
        DataType::String | Null => call.cast(0, &Double)?,
        other if other.is_nested() || matches!(other, DataType::Boolean | DataType::Binary) => {
            return Err(call.unexpected(0, "a number or a time"));
        }
        _ => {}
    }
    call.foldable(2)?;
    if call.args[2].integer().is_some_and(|accuracy| accuracy < 1) {
        return Err(
            call.mismatch("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "the accuracy must be positive")
        );
    }
    member(call, aggregation, SortOptions::default())
}

/// The first value at or above each fraction of the group.
fn member(mut call: Call, aggregation: &mut Aggregation, order: SortOptions) -> Result<Typed> {
    let output = take_fractions(&mut call)?;
    aggregation.statistic =
        Some((ranked(&call, Ranks::Nearest, order)?, vec![call.args[0].clone()]));
    let mut args = collect_in_order(&call, aggregation, Vec::new(), order)?;
    args.push(call.args[1].clone());
    finish(&call, args, output, |args| {
        let (sorted, fractions) = (Sorted::of(args)?, fractions_in(&args.array(2)?));
        let rows = sorted.each().flat_map(|group| {
            fractions
                .iter()
                .map(move |fraction| group.get(nearest_rank((*fraction)?, group.len())).copied())
        });
        per_fraction(args, &sorted, take(&sorted.columns[0], &rows.collect::<UInt32Array>(), None)?)
    })
}
