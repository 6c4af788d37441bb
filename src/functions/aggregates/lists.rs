//! The aggregates that need all of a group's values: they collect them, and then read the list.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, ListArray, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{SortOptions, take};
use arrow::datatypes::Int64Type;

use super::picks::tuple;
use super::statistic::{Ranks, Statistic};
use super::{AccumulatorKind, Aggregate, Aggregation, finish};
use crate::error::{Error, Result};
use crate::functions::cast::implicit_cast;
use crate::functions::kernel::{Args, rows};
use crate::functions::keys::Encoder;
use crate::functions::{Call, Typed, variants};
use crate::plan::{DataType, list_element};
use crate::values::arrays::with_own_items;
use crate::values::sizes::append;

pub(super) const FUNCTIONS: &[Aggregate] = &[
    ("listagg", 1..=2, join),
    ("string_agg", 1..=2, join),
    ("schema_of_variant_agg", 1..=1, variant_schema),
];

/// Makes the key of `WITHIN GROUP` the first argument, and gives its direction.
pub(super) fn take_sort_key(call: &mut Call, aggregation: &mut Aggregation) -> Result<SortOptions> {
    let Ok([(key, options)]) = <[_; 1]>::try_from(std::mem::take(&mut aggregation.within_group))
    else {
        let condition = "INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING";
        return Err(call.mismatch(condition, "it needs WITHIN GROUP with one sort key"));
    };
    let direction = if options.descending { " DESC" } else { "" };
    call.name += &format!(" WITHIN GROUP (ORDER BY {}{direction})", key.name);
    call.args.insert(0, key);
    Ok(options)
}

/// Collects the first argument, where it is not null, with further values and the keys to sort by.
/// The kernel gets the lists and the keys' directions.
pub(super) fn collect(
    call: &Call,
    aggregation: &mut Aggregation,
    further: Vec<Typed>,
    keys: Vec<(Typed, SortOptions)>,
) -> Result<Vec<Typed>> {
    let value = call.args[0].clone();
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
    Ok(vec![aggregation.add(AccumulatorKind::Collect { distinct: false }, row, lists), directions])
}

/// Like [`collect`], with the first argument as the key.
pub(super) fn collect_in_order(
    call: &Call,
    aggregation: &mut Aggregation,
    further: Vec<Typed>,
    order: SortOptions,
) -> Result<Vec<Typed>> {
    collect(call, aggregation, further, vec![(call.args[0].clone(), order)])
}

/// What `collect` gathered.
pub(super) struct Sorted {
    pub columns: Vec<ArrayRef>,
    /// The rows of `columns`, each group's in order.
    order: Vec<u32>,
    groups: Vec<Range<usize>>,
}

impl Sorted {
    pub fn of(args: &Args) -> Result<Self> {
        let (lists, directions) = (with_own_items(args.array(0)?.as_list()), args.array(1)?);
        let directions = directions.as_binary::<i32>().value(0);
        let (columns, count) =
            (lists.values().as_struct().columns().to_vec(), lists.values().len());
        let key_columns = &columns[columns.len() - directions.len() / 2..];
        let options =
            directions.chunks(2).map(|flags| SortOptions::new(flags[0] != 0, flags[1] != 0));
        let mut order = Vec::from_iter(0..count as u32);
        let groups: Vec<_> = lists
            .value_offsets()
            .windows(2)
            .map(|ends| ends[0] as usize..ends[1] as usize)
            .collect();
        if !key_columns.is_empty() {
            let types = key_columns.iter().map(|key| key.data_type().clone());
            let keys = Encoder::ordered(types.zip(options))?.keys(key_columns, count)?;
            for group in &groups {
                order[group.clone()].sort_by_key(|row| keys.row(*row as usize));
            }
        }
        Ok(Self { columns, order, groups })
    }

    pub fn each(&self) -> impl Iterator<Item = &[u32]> {
        self.groups.iter().map(|group| &self.order[group.clone()])
    }
}

/// The call's results, as lists of these lengths. A group without values gives null.
pub(super) fn lists_of(
    args: &Args,
    values: ArrayRef,
    lengths: impl Iterator<Item = usize>,
    has_values: impl Iterator<Item = bool>,
) -> Result<ArrayRef> {
    let DataType::Array { element, .. } = args.output else {
        return Err(Error::internal("not a list"));
    };
    let (offsets, nulls) = (OffsetBuffer::from_lengths(lengths), NullBuffer::from_iter(has_values));
    Ok(Arc::new(ListArray::try_new(list_element(element), offsets, values, Some(nulls))?))
}

fn variant_schema(call: Call, aggregation: &mut Aggregation) -> Result<Typed> {
    let types = variants::type_of_each(Call::new(call.function, call.args.clone(), call.rules))?;
    let lists = DataType::array(DataType::String, false);
    let distinct = aggregation.add(AccumulatorKind::Collect { distinct: true }, types, lists);
    Ok(finish(&call, vec![distinct], DataType::String, variants::merged_schemas)?
        .with_nullable(false))
}

fn join(mut call: Call, aggregation: &mut Aggregation) -> Result<Typed> {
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
    if !aggregation.within_group.is_empty() {
        call.name +=
            &format!(" WITHIN GROUP (ORDER BY {})", super::order_text(&aggregation.within_group));
    }
    let keys = std::mem::take(&mut aggregation.within_group);
    let mut args = collect(&call, aggregation, Vec::new(), keys)?;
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
pub(super) fn top(
    mut call: Call,
    aggregation: &mut Aggregation,
    descending: bool,
) -> Result<Typed> {
    let Some(count @ 1..) = call.args[2].integer() else {
        return Err(call.mismatch(
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
            "the count must be a positive constant",
        ));
    };
    let value = call.args.remove(0);
    let order = SortOptions { descending, nulls_first: false };
    let output = DataType::array(value.data_type.clone(), true);
    let statistic = Statistic::Ranked { ranks: Ranks::First(count as usize), descending };
    aggregation.statistic = Some((statistic, vec![call.args[0].clone(), value.clone()]));
    let mut args = collect_in_order(&call, aggregation, vec![value], order)?;
    args.push(Typed::constant(count, DataType::Long));
    finish(&call, args, output, |args| {
        let (sorted, count) =
            (Sorted::of(args)?, args.array(2)?.as_primitive::<Int64Type>().value(0) as usize);
        let rows = UInt32Array::from(
            sorted.each().flat_map(|group| group.iter().take(count).copied()).collect::<Vec<_>>(),
        );
        lists_of(
            args,
            take(&sorted.columns[1], &rows, None)?,
            sorted.each().map(|group| group.len().min(count)),
            sorted.each().map(|group| !group.is_empty()),
        )
    })
}
