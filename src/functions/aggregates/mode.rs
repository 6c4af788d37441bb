//! The most frequent value. Of several, Spark takes the first in order if it is asked to, and
//! otherwise the first in its hash table, whose layout is therefore reproduced here.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, UInt32Array};
use arrow::compute::{SortOptions, take};
use arrow::datatypes::{DataType as Arrow, Decimal128Type, Float32Type, Float64Type};

use super::collected::owners;
use super::lists::take_sort_key;
use super::statistic::Statistic;
use super::{AccumulatorKind, Aggregate, Aggregation, finish};
use crate::error::Result;
use crate::functions::group_table::GroupTable;
use crate::functions::kernel::Args;
use crate::functions::keys::Encoder;
use crate::functions::random::murmur3;
use crate::functions::{Call, Typed};
use crate::plan::DataType;
use crate::values::arrays::with_own_items;
use crate::values::cast::to_longs;
use crate::values::decimal::Exact;

pub(super) const FUNCTIONS: &[Aggregate] = &[("mode", 0..=2, mode)];

fn mode(mut call: Call, aggregation: &mut Aggregation) -> Result<Typed> {
    let order = if call.args.is_empty() {
        Some(take_sort_key(&mut call, aggregation)?)
    } else if is_deterministic(&call)? {
        call.name = format!("mode() WITHIN GROUP (ORDER BY {} DESC)", call.args[0].name);
        Some(SortOptions::default())
    } else {
        call.name = format!("mode({})", call.args[0].name);
        None
    };
    let (descending, value) = (order.map(|order| order.descending), call.args[0].clone());
    aggregation.statistic = Some((Statistic::Mode { descending }, vec![value.clone()]));
    let lists = DataType::array(value.data_type.clone(), false);
    let lists = aggregation.add(AccumulatorKind::Collect { distinct: false }, value, lists);
    let args = vec![lists, Typed::constant(descending, DataType::Boolean)];
    finish(&call, args, call.arg_type(0).clone(), most_frequent)
}

fn is_deterministic(call: &Call) -> Result<bool> {
    match call.args.get(1).map(|flag| bool::try_from(flag.value()?.clone()).ok()) {
        Some(None) => Err(call.unexpected(1, "true or false")),
        flag => Ok(flag == Some(Some(true))),
    }
}

/// A distinct value of one list.
struct Tally {
    list: u32,
    first_item: u32,
    count: u32,
}

/// By list, and within one in the order they are first seen.
fn tallies(lists: &ListArray) -> Result<Vec<Tally>> {
    let (items, owners) = (lists.values(), UInt32Array::from(owners(lists, 0..)));
    let mut table = GroupTable::new([Arrow::UInt32, items.data_type().clone()])?;
    let numbers = table.assign(&[Arc::new(owners.clone()), items.clone()], items.len())?;
    let mut tallies: Vec<Tally> = Vec::with_capacity(table.len());
    for (item, number) in numbers.into_iter().enumerate() {
        match tallies.get_mut(number as usize) {
            Some(tally) => tally.count += 1,
            None => {
                tallies.push(Tally { list: owners.value(item), first_item: item as u32, count: 1 })
            }
        }
    }
    Ok(tallies)
}

/// It gets the lists, and whether ties go by descending order, or null for Spark's hash table.
fn most_frequent(args: &Args) -> Result<ArrayRef> {
    let lists = with_own_items(args.array(0)?.as_list());
    let descending = args.array(1)?.as_boolean().iter().next().flatten();
    let tallies = tallies(&lists)?;
    let first_items = UInt32Array::from_iter_values(tallies.iter().map(|tally| tally.first_item));
    let values = take(lists.values(), &first_items, None)?;
    let order = SortOptions { descending: descending == Some(true), nulls_first: true };
    let encoder = Encoder::ordered([(values.data_type().clone(), order)])?;
    let keys = encoder.keys(std::slice::from_ref(&values), values.len())?;
    let hash = table_hashes(&values, args.output)?.filter(|_| descending.is_none());

    let (mut winners, mut start) = (vec![None; args.rows], 0);
    for of_list in tallies.chunk_by(|a, b| a.list == b.list) {
        let (own, most) = (start..start + of_list.len(), of_list.iter().map(|it| it.count).max());
        start = own.end;
        let is_most = |value: &usize| Some(tallies[*value].count) == most;
        let winner = match &hash {
            Some(hash) if own.clone().filter(is_most).count() > 1 => {
                let entries = own.map(|value| (hash(value), value)).collect();
                in_table_order(entries).into_iter().find(is_most)
            }
            _ => own.filter(is_most).min_by_key(|value| keys.row(*value)),
        };
        winners[of_list[0].list as usize] = winner.map(|value| value as u32);
    }
    Ok(take(&values, &UInt32Array::from(winners), None)?)
}

/// Values, given with their hashes, by their slots in a table that probes quadratically, and doubles when 70% full.
pub fn in_table_order<T: Copy>(entries: Vec<(usize, T)>) -> Vec<T> {
    let insert = |slots: &mut [Option<(usize, T)>], entry: (usize, T)| {
        let (mut slot, mut step) = (entry.0 % slots.len(), 1);
        while slots[slot].is_some() {
            (slot, step) = ((slot + step) % slots.len(), step + 1);
        }
        slots[slot] = Some(entry);
    };
    let mut slots = vec![None; 64];
    for (index, entry) in entries.into_iter().enumerate() {
        insert(&mut slots, entry);
        if index + 1 > slots.len() * 7 / 10 {
            let larger = vec![None; 2 * slots.len()];
            for entry in std::mem::replace(&mut slots, larger).into_iter().flatten() {
                insert(&mut slots, entry);
            }
        }
    }
    slots.into_iter().flatten().map(|(_, value)| value).collect()
}

/// The hash that places each row in Spark's table, if it is known.
pub fn table_hashes<'a>(
    values: &'a ArrayRef,
    data_type: &DataType,
) -> Result<Option<impl Fn(usize) -> usize + use<'a>>> {
    let codes = hash_codes(values, data_type)?;
    Ok(codes.map(|code| move |row| murmur3(&code(row).to_le_bytes(), 0) as usize))
}

type HashCodes<'a> = Box<dyn Fn(usize) -> u32 + 'a>;

/// Java's `hashCode` of each row, unless the values are nested or bytes.
fn hash_codes<'a>(values: &'a ArrayRef, data_type: &DataType) -> Result<Option<HashCodes<'a>>> {
    let folded = |bits: u64| (bits ^ (bits >> 32)) as u32;
    let codes: HashCodes = match *data_type {
        DataType::Boolean => {
            Box::new(|row| if values.as_boolean().value(row) { 1231 } else { 1237 })
        }
        DataType::String => {
            Box::new(|row| murmur3(values.as_string::<i32>().value(row).as_bytes(), 42))
        }
        DataType::Float => {
            Box::new(|row| values.as_primitive::<Float32Type>().value(row).to_bits())
        }
        DataType::Double => {
            Box::new(move |row| folded(values.as_primitive::<Float64Type>().value(row).to_bits()))
        }
        // Scala hashes a number as the narrowest type that holds it.
        DataType::Decimal(_, scale) => Box::new(move |row| {
            let unscaled = values.as_primitive::<Decimal128Type>().value(row);
            match Exact::new(unscaled, scale).to_double() {
                x if f64::from(x as i32) == x => x as i32 as u32,
                x if x.fract() == 0.0 => folded(x as i64 as u64),
                x if f64::from(x as f32) == x => (x as f32).to_bits(),
                x => folded(x.to_bits()),
            }
        }),
        ref other
            if other.is_integral() || other.is_datetime() || other.interval_fields().is_some() =>
        {
            let (numbers, is_long) = (to_longs(values)?, other.bits() == 64);
            Box::new(move |row| match numbers.value(row) as u64 {
                bits if is_long => folded(bits),
                bits => bits as u32,
            })
        }
        _ => return Ok(None),
    };
    Ok(Some(codes))
}
