//! The values at some ranks of a group, found by selection and not by sorting.

use std::cell::RefCell;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType as Arrow, Float64Type, Int64Type};

use crate::error::Result;
use crate::plan::DataType;
use crate::values::cast::{from_longs, to_longs};

/// Past so many ranks, one sort costs less than selecting each.
const MOST_SELECTIONS: usize = 16;

/// Flips the magnitude of a negative float, so that its bits have its order. It undoes itself.
#[inline]
fn flipped(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

#[inline]
pub(super) fn double_of(key: i64) -> f64 {
    f64::from_bits(flipped(key) as u64)
}

/// Integers in the order of some floats, integers, times or intervals. NaN is the greatest.
pub(super) fn order_keys(values: &ArrayRef) -> Result<Int64Array> {
    if !values.data_type().is_floating() {
        return to_longs(values);
    }
    let key = |x: f64| flipped(if x.is_nan() { f64::NAN } else { x }.to_bits() as i64);
    Ok(cast(values, &Arrow::Float64)?.as_primitive::<Float64Type>().unary::<_, Int64Type>(key))
}

pub(super) fn from_order_keys(keys: Int64Array, to: &DataType) -> Result<ArrayRef> {
    if !to.is_floating() {
        return from_longs(keys, to);
    }
    let doubles: ArrayRef = Arc::new(keys.unary::<_, Float64Type>(double_of));
    Ok(cast(&doubles, &to.to_arrow())?)
}

/// One group's keys, which come into order only as far as the ranks asked for need.
pub(super) struct Selection {
    descending: bool,
    /// The keys, and the places that already hold the key of their rank, in order.
    state: RefCell<(Vec<i64>, Vec<usize>)>,
}

impl Selection {
    pub fn new(descending: bool) -> Self {
        Self { descending, state: RefCell::default() }
    }

    pub fn reset(&mut self, group: &[i64]) {
        let (keys, settled) = self.state.get_mut();
        group.clone_into(keys);
        settled.clear();
    }

    pub fn at(&self, rank: usize) -> Option<i64> {
        let (keys, settled) = &mut *self.state.borrow_mut();
        let from_end = keys.len().checked_sub(rank + 1)?;
        let place = if self.descending { from_end } else { rank };
        if settled.len() <= MOST_SELECTIONS
            && let Err(at) = settled.binary_search(&place)
        {
            let start = settled[..at].last().map_or(0, |before| before + 1);
            let end = settled.get(at).copied().unwrap_or(keys.len());
            settled.insert(at, place);
            match settled.len() > MOST_SELECTIONS {
                true => keys.sort_unstable(),
                false => _ = keys[start..end].select_nth_unstable(place - start),
            }
        }
        Some(keys[place])
    }
}
