//! The most frequent value. Of several, Spark takes the first in order if it is asked to, and
//! otherwise the first in its hash table, whose layout is therefore reproduced here.

use arrow::array::{ArrayRef, AsArray, UInt32Array};
use arrow::compute::{SortOptions, take};
use arrow::datatypes::{Decimal128Type, Float32Type, Float64Type};

use super::lists::{Sorted, collect_in_order, take_sort_key};
use super::statistic::Statistic;
use super::{Aggregate, Aggregation, finish};
use crate::error::Result;
use crate::functions::kernel::{Args, Run};
use crate::functions::random::murmur3;
use crate::functions::{Call, Typed};
use crate::plan::DataType;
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
        // Kernels of one name and the same arguments are taken to be the same.
        call.function = "any_mode";
        None
    };
    let statistic = Statistic::Mode { descending: order.map(|order| order.descending) };
    aggregation.statistic = Some((statistic, vec![call.args[0].clone()]));
    let run: Run = if order.is_some() { first_in_order } else { first_in_table };
    let args = collect_in_order(&call, aggregation, Vec::new(), order.unwrap_or_default())?;
    finish(&call, args, call.arg_type(0).clone(), run)
}

fn is_deterministic(call: &Call) -> Result<bool> {
    match call.args.get(1).map(|flag| bool::try_from(flag.value()?.clone()).ok()) {
        Some(None) => Err(call.unexpected(1, "true or false")),
        flag => Ok(flag == Some(Some(true))),
    }
}

/// The rows of one value.
type Rows<'a> = &'a [u32];

/// For each group, the first of the most frequent values once `arrange` has put them in order.
fn most_frequent(sorted: &Sorted, arrange: impl Fn(&mut Vec<Rows>)) -> Result<ArrayRef> {
    let same = |a: &u32, b: &u32| sorted.keys.row(*a as usize) == sorted.keys.row(*b as usize);
    let choose = |group: Rows| {
        let mut values: Vec<_> = group.chunk_by(same).collect();
        let most = values.iter().map(|rows| rows.len()).max()?;
        if values.iter().filter(|rows| rows.len() == most).count() > 1 {
            arrange(&mut values);
        }
        values.iter().find(|rows| rows.len() == most).map(|rows| rows[0])
    };
    Ok(take(&sorted.columns[0], &sorted.each().map(choose).collect::<UInt32Array>(), None)?)
}

fn first_in_order(args: &Args) -> Result<ArrayRef> {
    most_frequent(&Sorted::of(args)?, |_| {})
}

fn first_in_table(args: &Args) -> Result<ArrayRef> {
    let sorted = Sorted::of(args)?;
    let Some(hash) = table_hashes(&sorted.columns[0], args.output)? else {
        return most_frequent(&sorted, |_| {});
    };
    most_frequent(&sorted, |values| {
        values.sort_by_key(|rows| rows[0]);
        let entries = values.iter().map(|rows| (hash(rows[0] as usize), *rows)).collect();
        *values = in_table_order(entries);
    })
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
