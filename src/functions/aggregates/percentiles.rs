//! Percentiles. The exact ones collect a group's values, and the approximate one sketches them.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Decimal128Array, Float64Array, Int64Array};
use arrow::compute::{SortOptions, cast};
use arrow::datatypes::{Float64Type, Int64Type};

use super::lists::{Sorted, collect_in_order, lists_of, take_sort_key};
use super::quantile_sketch::keys_at;
use super::selection::{Selection, double_of, from_order_keys, order_keys};
use super::statistic::{self, Ranks, Statistic, nearest_rank, negative_frequency};
use super::{AccumulatorKind, Aggregate, Aggregation, finish};
use crate::error::Result;
use crate::functions::cast::implicit_cast;
use crate::functions::coercion::converts_implicitly;
use crate::functions::kernel::Args;
use crate::functions::{Call, Typed};
use crate::plan::DataType::{self, Double, Long, Null};
use crate::values::arrays::{span, with_own_items};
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
    ("percentile_disc", 1..=1, discrete),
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

/// The last argument of each kernel here.
fn fractions_of(args: &Args) -> Result<Vec<f64>> {
    let fractions = args.datum(args.types.len() - 1)?;
    Ok(fractions_in(&fractions.get().0.slice(0, 1)).into_iter().flatten().collect())
}

/// The type of one percentile.
fn element_of<'a>(args: &Args<'a>) -> &'a DataType {
    match args.output {
        DataType::Array { element, .. } => element,
        single => single,
    }
}

/// One value for each group and fraction, as lists if the fractions came as one.
fn per_fraction(
    args: &Args,
    values: ArrayRef,
    has_values: impl Iterator<Item = bool>,
) -> Result<ArrayRef> {
    let lengths = std::iter::repeat_n(values.len() / args.rows, args.rows);
    match args.output.is_nested() {
        true => lists_of(args, values, lengths, has_values),
        false => Ok(values),
    }
}

/// The arguments of a kernel that calls [`select`].
fn collected(call: &Call, aggregation: &mut Aggregation, order: SortOptions) -> Vec<Typed> {
    let (kind, value) = (AccumulatorKind::Collect { distinct: false }, call.args[0].clone());
    let lists = aggregation.add(kind, value, DataType::array(call.arg_type(0).clone(), false));
    vec![lists, Typed::constant(order.descending, DataType::Boolean), call.args[1].clone()]
}

/// `pick` gets a group's values, their number and a fraction. `convert` makes the results an array.
fn select<T>(
    args: &Args,
    pick: impl Fn(&Selection, usize, f64) -> Option<T>,
    convert: impl Fn(Vec<Option<T>>) -> Result<ArrayRef>,
) -> Result<ArrayRef> {
    let (lists, fractions) = (with_own_items(args.array(0)?.as_list()), fractions_of(args)?);
    let (keys, descending) = (order_keys(lists.values())?, args.array(1)?.as_boolean().value(0));
    let (mut selection, mut results) = (Selection::new(descending), Vec::new());
    for group in (0..args.rows).map(|group| span(lists.value_offsets(), group)) {
        selection.reset(&keys.values()[group.clone()]);
        results.extend(fractions.iter().map(|fraction| pick(&selection, group.len(), *fraction)));
    }
    per_fraction(args, convert(results)?, lists.offsets().lengths().map(|length| length > 0))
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
    if frequency.integer() == Some(1) {
        return finish(&call, collected(&call, aggregation, order), output, between_values);
    }
    let mut args = collect_in_order(&call, aggregation, vec![frequency], order)?;
    args.push(call.args[1].clone());
    finish(&call, args, output, between_weighed_values)
}

fn between_values(args: &Args) -> Result<ArrayRef> {
    let element = element_of(args);
    let amount = |key: i64| if *element == Double { double_of(key) } else { key as f64 };
    let pick = |values: &Selection, count: usize, fraction| {
        statistic::interpolate(fraction, count as f64, |rank| values.at(rank as usize).map(amount))
    };
    select(args, pick, |amounts| from_amounts(amounts.into(), element))
}

fn between_weighed_values(args: &Args) -> Result<ArrayRef> {
    let (sorted, element) = (Sorted::of(args)?, element_of(args));
    let values = match element {
        Double => sorted.columns[0].clone(),
        _ => cast(&to_longs(&sorted.columns[0])?, &Double.to_arrow())?,
    };
    let amounts = interpolate(&sorted, values.as_primitive(), &fractions_of(args)?)?;
    let has_values = sorted.each().map(|group| !group.is_empty());
    per_fraction(args, from_amounts(amounts, element)?, has_values)
}

fn from_amounts(amounts: Float64Array, to: &DataType) -> Result<ArrayRef> {
    match to {
        Double => Ok(Arc::new(amounts)),
        interval => from_longs(amounts.unary(|amount| amount as i64), interval),
    }
}

fn interpolate(sorted: &Sorted, values: &Float64Array, fractions: &[f64]) -> Result<Float64Array> {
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
        results.extend(fractions.iter().map(|it| statistic::interpolate(*it, count, at)));
    }
    Ok(results.into())
}

fn approximate(call: Call, aggregation: &mut Aggregation) -> Result<Typed> {
    let mut call = call.defaulting(2, [Typed::int(10_000)]);
    match call.arg_type(0) {
        DataType::String | Null => call.cast(0, &Double)?,
        other
            if other.is_nested()
                || matches!(
                    other,
                    DataType::Boolean | DataType::Binary | DataType::CalendarInterval
                ) =>
        {
            return Err(call.unexpected(0, "a number or a time"));
        }
        _ => {}
    }
    call.foldable(2)?;
    let accuracy = call.args[2].integer().unwrap_or(i64::MAX);
    if accuracy < 1 {
        return Err(
            call.mismatch("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "the accuracy must be positive")
        );
    }
    let output = take_fractions(&mut call)?;
    let statistic = ranked(&call, Ranks::Nearest, SortOptions::default())?;
    aggregation.statistic = Some((statistic, vec![call.args[0].clone()]));
    let accuracy = u32::try_from(accuracy).unwrap_or(u32::MAX);
    let kind = AccumulatorKind::QuantileSketch { accuracy, merges: false };
    let sketches = aggregation.add(kind, call.args[0].clone(), DataType::Binary);
    finish(&call, vec![sketches, call.args[1].clone()], output, from_sketches)
}

fn from_sketches(args: &Args) -> Result<ArrayRef> {
    let (sketches, fractions, mut keys) = (args.array(0)?, fractions_of(args)?, Vec::new());
    let sketches = || sketches.as_binary::<i32>().iter().map(Option::unwrap_or_default);
    sketches().for_each(|sketch| keys_at(sketch, &fractions, &mut keys));
    let values = match element_of(args) {
        decimal @ DataType::Decimal(..) => {
            Arc::new(Decimal128Array::from(keys).with_data_type(decimal.to_arrow()))
        }
        other => from_order_keys(keys.iter().map(|key| Some((*key)? as i64)).collect(), other)?,
    };
    per_fraction(args, values, sketches().map(|sketch| !sketch.is_empty()))
}

/// The first value at or above each fraction of the group.
fn discrete(mut call: Call, aggregation: &mut Aggregation) -> Result<Typed> {
    let order = take_sort_key(&mut call, aggregation)?;
    take_amount(&mut call)?;
    let output = take_fractions(&mut call)?;
    let statistic = ranked(&call, Ranks::Nearest, order)?;
    aggregation.statistic = Some((statistic, vec![call.args[0].clone()]));
    finish(&call, collected(&call, aggregation, order), output, |args| {
        let pick = |values: &Selection, count, fraction| values.at(nearest_rank(fraction, count));
        select(args, pick, |keys| from_order_keys(Int64Array::from(keys), element_of(args)))
    })
}
