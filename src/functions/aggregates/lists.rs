//! The aggregates that need all of a group's values: they collect them, and then read the list.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, ListArray, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{SortOptions, take};
use arrow::datatypes::{Float64Type, Int64Type};
use arrow::row::Rows;

use super::picks::tuple;
use super::{Aggregate, Fold, Folds, check_orderable, finish};
use crate::error::{Error, Result};
use crate::functions::cast::implicit_cast;
use crate::functions::coercion::converts_implicitly;
use crate::functions::kernel::sizes::append;
use crate::functions::kernel::{Args, rows};
use crate::functions::keys::Encoder;
use crate::functions::{Call, Typed};
use crate::plan::{DataType, list_element};

pub(super) const FUNCTIONS: &[Aggregate] = &[
    ("median", 1..=1, |mut call, folds| {
        call.args.push(Typed::constant(0.5, DataType::Double));
        percentile(call, folds)
    }),
    ("percentile", 2..=3, |call, folds| percentile(call.defaulting(2, [Typed::int(1)]), folds)),
    ("percentile_cont", 1..=1, |call, folds| percentile(within_group(call, folds)?, folds)),
    ("percentile_disc", 1..=1, |call, folds| {
        member(within_group(call, folds)?.taking(&[DataType::Double])?, folds)
    }),
    ("percentile_approx", 2..=3, |call, folds| {
        member(call.defaulting(2, [Typed::int(10_000)]), folds)
    }),
    ("approx_percentile", 2..=3, |call, folds| {
        member(call.defaulting(2, [Typed::int(10_000)]), folds)
    }),
    ("mode", 0..=2, mode),
    ("listagg", 1..=2, join),
    ("string_agg", 1..=2, join),
];

/// Makes the key of `WITHIN GROUP` the first argument.
fn within_group<'a>(mut call: Call<'a>, folds: &mut Folds) -> Result<Call<'a>> {
    let [(key, options)] = folds.within_group.as_slice() else {
        let condition = "INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING";
        return Err(call.mismatch(condition, "it needs WITHIN GROUP with one sort key"));
    };
    call.name += &format!(
        " WITHIN GROUP (ORDER BY {}{})",
        key.name,
        if options.descending { " DESC" } else { "" }
    );
    call.args.insert(0, key.clone());
    Ok(call)
}

/// Collects the first argument, where it is not null, with further values and the keys to sort by:
/// those of `WITHIN GROUP`, or else the argument. The kernel gets the lists and the keys' directions.
fn collect(call: &Call, folds: &mut Folds, further: Vec<Typed>, sorts: bool) -> Result<Vec<Typed>> {
    let value = call.args[0].clone();
    let mut keys = std::mem::take(&mut folds.within_group);
    if keys.is_empty() && sorts {
        check_orderable(&value, call.function)?;
        keys.push((value.clone(), SortOptions::default()));
    }
    let (keys, options): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
    let directions: Vec<_> =
        options.iter().flat_map(|key| [key.descending, key.nulls_first].map(u8::from)).collect();
    let present = value.expr.clone().is_not_null();
    let row = tuple([vec![value], further, keys].concat(), call.rules)?.only_where(present);
    let lists = DataType::array(row.data_type.clone(), false);
    let directions = Typed::constant(
        datafusion::common::ScalarValue::Binary(Some(directions)),
        DataType::Binary,
    );
    Ok(vec![folds.add(Fold::Collect { distinct: false }, row, lists), directions])
}

/// What `collect` gathered.
struct Sorted {
    columns: Vec<ArrayRef>,
    keys: Rows,
    /// The rows of `columns`, each group's in order.
    order: Vec<u32>,
    groups: Vec<Range<usize>>,
}

impl Sorted {
    fn of(args: &Args) -> Result<Self> {
        let (lists, directions) = (args.array(0)?, args.array(1)?);
        let (lists, directions) = (lists.as_list::<i32>(), directions.as_binary::<i32>().value(0));
        let (columns, count) =
            (lists.values().as_struct().columns().to_vec(), lists.values().len());
        let key_columns = &columns[columns.len() - directions.len() / 2..];
        let options =
            directions.chunks(2).map(|flags| SortOptions::new(flags[0] != 0, flags[1] != 0));
        let encoder =
            Encoder::ordered(key_columns.iter().map(|key| key.data_type().clone()).zip(options))?;
        let (keys, mut order) =
            (encoder.keys(key_columns, count)?, (0..count as u32).collect::<Vec<_>>());
        let groups: Vec<_> = lists
            .value_offsets()
            .windows(2)
            .map(|ends| ends[0] as usize..ends[1] as usize)
            .collect();
        groups
            .iter()
            .for_each(|group| order[group.clone()].sort_by_key(|row| keys.row(*row as usize)));
        Ok(Self { columns, keys, order, groups })
    }

    fn each(&self) -> impl Iterator<Item = &[u32]> {
        self.groups.iter().map(|group| &self.order[group.clone()])
    }

    /// Lists of these lengths, null for a group without values.
    fn lists(
        &self,
        args: &Args,
        values: ArrayRef,
        lengths: impl Iterator<Item = usize>,
    ) -> Result<ArrayRef> {
        let DataType::Array { element, .. } = args.output else {
            return Err(Error::internal("not a list"));
        };
        let nulls = NullBuffer::from_iter(self.each().map(|group| !group.is_empty()));
        Ok(Arc::new(ListArray::try_new(
            list_element(element),
            OffsetBuffer::from_lengths(lengths),
            values,
            Some(nulls),
        )?))
    }

    /// One value for each group and fraction, as lists if the fractions came as one.
    fn per_fraction(&self, args: &Args, values: ArrayRef) -> Result<ArrayRef> {
        let count = values.len() / args.rows;
        if args.types[2].is_nested() {
            self.lists(args, values, self.each().map(|_| count))
        } else {
            Ok(values)
        }
    }
}

fn fractions_in(argument: &ArrayRef) -> Vec<Option<f64>> {
    let values =
        argument.as_list_opt::<i32>().map_or_else(|| argument.slice(0, 1), |lists| lists.value(0));
    values.as_primitive::<Float64Type>().iter().collect()
}

/// Checks the second argument, and gives the result's type.
fn take_fractions(call: &mut Call, element: DataType) -> Result<DataType> {
    let is_list =
        matches!(call.arg_type(1), DataType::Array { element, .. } if element.is_numeric());
    if !is_list && !call.arg_type(1).is_numeric() {
        return Err(call.unexpected(1, "a number or an array of numbers"));
    }
    call.cast(
        1,
        &if is_list { DataType::array(DataType::Double, false) } else { DataType::Double },
    )?;
    let Some(constant) = call.args[1].value() else {
        return Err(call.mismatch(
            "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT",
            "the percentage must be a constant",
        ));
    };
    if !fractions_in(&constant.to_array()?)
        .iter()
        .all(|fraction| matches!(fraction, Some(0.0..=1.0)))
    {
        return Err(call
            .mismatch("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "a percentage is between 0 and 1"));
    }
    Ok(if is_list { DataType::array(element, false) } else { element })
}

/// Interpolates between the two nearest values, each of which counts as often as its frequency.
fn percentile(mut call: Call, folds: &mut Folds) -> Result<Typed> {
    if call.arg_type(0).is_interval() {
        return Err(Error::unsupported(format!("{} of intervals", call.function)));
    }
    if !converts_implicitly(call.arg_type(0), &DataType::Double) {
        return Err(call.unexpected(0, "a number"));
    }
    call.cast(0, &DataType::Double)?;
    let output = take_fractions(&mut call, DataType::Double)?;
    if call.args.len() == 3
        && !call.arg_type(2).is_integral()
        && *call.arg_type(2) != DataType::Null
    {
        return Err(call.unexpected(2, "an integer"));
    }
    let frequency =
        call.args.get(2).cloned().unwrap_or_else(|| Typed::constant(1, DataType::Integer));
    let mut args =
        collect(&call, folds, vec![implicit_cast(frequency, &DataType::Long, call.rules)?], true)?;
    args.push(call.args[1].clone());
    finish(&call, args, output, |args| {
        let (sorted, fractions) = (Sorted::of(args)?, fractions_in(&args.array(2)?));
        let values = sorted.columns[0].as_primitive::<Float64Type>();
        let frequencies: Vec<_> = sorted.columns[1]
            .as_primitive::<Int64Type>()
            .iter()
            .map(Option::unwrap_or_default)
            .collect();
        if frequencies.iter().any(|frequency| *frequency < 0) {
            return Err(Error::argument(
                "The frequency of a percentile's value cannot be negative.",
            ));
        }
        let mut results = Vec::new();
        for group in sorted.each() {
            let add = |seen: &mut f64, row: &u32| {
                *seen += frequencies[*row as usize] as f64;
                Some(*seen)
            };
            let seen: Vec<_> = group.iter().scan(0.0, add).collect();
            let at = |place: f64| {
                Some(
                    values.value(*group.get(seen.partition_point(|seen| *seen <= place))? as usize),
                )
            };
            results.extend(fractions.iter().map(|fraction| {
                let place = (seen.last().filter(|total| **total > 0.0)? - 1.0) * (*fraction)?;
                let (low, high) = (at(place.floor())?, at(place.ceil())?);
                Some(if low == high {
                    low
                } else {
                    (place.ceil() - place) * low + (place - place.floor()) * high
                })
            }));
        }
        sorted.per_fraction(args, Arc::new(Float64Array::from(results)))
    })
}

/// The first value at or above each fraction of the group. It is exact, whatever the accuracy.
fn member(mut call: Call, folds: &mut Folds) -> Result<Typed> {
    if matches!(call.arg_type(0), DataType::String | DataType::Null) {
        call.cast(0, &DataType::Double)?;
    }
    let element = call.arg_type(0).clone();
    if element.is_nested() || matches!(element, DataType::Boolean | DataType::Binary) {
        return Err(call.unexpected(0, "a number or a time"));
    }
    let output = take_fractions(&mut call, element)?;
    let mut args = collect(&call, folds, Vec::new(), true)?;
    args.push(call.args[1].clone());
    finish(&call, args, output, |args| {
        let (sorted, fractions) = (Sorted::of(args)?, fractions_in(&args.array(2)?));
        let rank =
            |group: &[u32], fraction: f64| (fraction * group.len() as f64).ceil().max(1.0) as usize;
        let rows = sorted.each().flat_map(|group| {
            fractions.iter().map(move |fraction| group.get(rank(group, (*fraction)?) - 1).copied())
        });
        sorted.per_fraction(args, take(&sorted.columns[0], &rows.collect::<UInt32Array>(), None)?)
    })
}

/// Of equally frequent values, the first in order.
fn mode(mut call: Call, folds: &mut Folds) -> Result<Typed> {
    if call.args.is_empty() {
        call = within_group(call, folds)?;
    } else if call.args.get(1).and_then(Typed::value) == Some(&true.into()) {
        call.name = format!("mode() WITHIN GROUP (ORDER BY {} DESC)", call.args[0].name);
    } else {
        call.name = format!("mode({})", call.args[0].name);
    }
    let args = collect(&call, folds, Vec::new(), true)?;
    finish(&call, args, call.arg_type(0).clone(), |args| {
        let sorted = Sorted::of(args)?;
        let most_frequent = |group: &[u32]| {
            let runs =
                group.chunk_by(|a, b| sorted.keys.row(*a as usize) == sorted.keys.row(*b as usize));
            runs.rev().max_by_key(|run| run.len()).map(|run| run[0])
        };
        Ok(take(
            &sorted.columns[0],
            &sorted.each().map(most_frequent).collect::<UInt32Array>(),
            None,
        )?)
    })
}

fn join(mut call: Call, folds: &mut Folds) -> Result<Typed> {
    let output =
        if *call.arg_type(0) == DataType::Binary { DataType::Binary } else { DataType::String };
    if call.args.len() == 1 {
        call.args.push(Typed::null(DataType::Null)?);
    }
    let (function, rules) = (call.function, call.rules);
    let mut call =
        call.spelt(function).taking(std::slice::from_ref(&output))?.cast_all(&DataType::Binary)?;
    if call.args[1].value().is_none() {
        return Err(call
            .mismatch("DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", "the delimiter must be a constant"));
    }
    if !folds.within_group.is_empty() {
        call.name +=
            &format!(" WITHIN GROUP (ORDER BY {})", super::order_text(&folds.within_group));
    }
    let mut args = collect(&call, folds, Vec::new(), false)?;
    args.push(call.args[1].clone());
    let joined = finish(&call, args, DataType::Binary, |args| {
        let (sorted, delimiters) = (Sorted::of(args)?, args.array(2)?);
        let delimiter = delimiters.as_binary::<i32>().iter().next().flatten().unwrap_or_default();
        let (values, groups) =
            (sorted.columns[0].as_binary::<i32>(), sorted.each().collect::<Vec<_>>());
        rows::Rows::of(args)?.write_numbered(|group, out| {
            for (index, row) in groups[group].iter().enumerate() {
                append(out, if index > 0 { delimiter } else { &[] })?;
                append(out, values.value(*row as usize))?;
            }
            Ok(!groups[group].is_empty())
        })
    })?;
    implicit_cast(joined, &output, rules)
}

/// `max_by` and `min_by` with a count: the values with the most extreme keys.
pub(super) fn top(mut call: Call, folds: &mut Folds, descending: bool) -> Result<Typed> {
    let Some(count @ 1..) = call.args[2].integer() else {
        return Err(call.mismatch(
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
            "the count must be a positive constant",
        ));
    };
    let value = call.args.remove(0);
    folds.within_group.push((call.args[0].clone(), SortOptions { descending, nulls_first: false }));
    let output = DataType::array(value.data_type.clone(), true);
    let mut args = collect(&call, folds, vec![value], true)?;
    args.push(Typed::constant(count, DataType::Long));
    finish(&call, args, output, |args| {
        let (sorted, count) =
            (Sorted::of(args)?, args.array(2)?.as_primitive::<Int64Type>().value(0) as usize);
        let rows = UInt32Array::from(
            sorted.each().flat_map(|group| group.iter().take(count).copied()).collect::<Vec<_>>(),
        );
        sorted.lists(
            args,
            take(&sorted.columns[1], &rows, None)?,
            sorted.each().map(|group| group.len().min(count)),
        )
    })
}
