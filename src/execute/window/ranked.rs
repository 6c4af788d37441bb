//! Tallies that find the value at a given rank: percentiles, and the most extreme few.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, Int64Array, ListArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::SortOptions;
use arrow::datatypes::{Float64Type, Int64Type};

use super::results::take_or_null;
use super::statistics::Tally;
use crate::error::Result;
use crate::events::Job;
use crate::execute::sort::Order;
use crate::functions::aggregates::statistic::{
    Ranks, interpolate, nearest_rank, negative_frequency,
};
use crate::plan::{DataType, list_element};
use crate::values::cast::{from_longs, to_longs};

/// A Fenwick tree: weights at places, in which a change and a search each take logarithmic time.
struct Weights {
    sums: Vec<i64>,
    total: i64,
}

impl Weights {
    fn add(&mut self, place: usize, weight: i64) {
        self.total = self.total.wrapping_add(weight);
        let mut node = place;
        while let Some(sum) = self.sums.get_mut(node) {
            *sum = sum.wrapping_add(weight);
            node |= node + 1;
        }
    }

    /// The place that has at most this much weight before it, and more with its own.
    fn find(&self, mut weight: i64) -> usize {
        let (mut place, mut step) = (0, self.sums.len().next_power_of_two());
        while step > 0 {
            if let Some(sum) = self.sums.get(place + step - 1).filter(|sum| **sum <= weight) {
                (place, weight) = (place + step, weight.wrapping_sub(*sum));
            }
            step /= 2;
        }
        place
    }
}

pub(super) struct Ranked {
    ranks: Ranks,
    output: DataType,
    /// What the results are taken from.
    values: ArrayRef,
    frequencies: Option<Int64Array>,
    /// The row at each place in the order, and the place of each row.
    rows: Vec<u32>,
    places: Vec<u32>,
    weights: Weights,
    /// Of the recorded frames: the rows that were chosen or the numbers between them, and how many.
    chosen: Vec<Option<u32>>,
    numbers: Vec<Option<f64>>,
    lengths: Vec<Option<usize>>,
}

impl Ranked {
    pub fn new(
        ranks: Ranks,
        descending: bool,
        output: DataType,
        args: Vec<ArrayRef>,
        job: &Job,
    ) -> Result<Self> {
        let (count, options) = (args[0].len(), SortOptions { descending, nulls_first: false });
        let order = Order::of(count, vec![(vec![args[0].clone()], options)], job)?;
        let (rows, places) = order.rows_and_places();
        let (values, frequencies) = match &ranks {
            Ranks::Between(_) => {
                let frequencies = args.get(1).map(|arg| arg.as_primitive::<Int64Type>().clone());
                (as_doubles(&args[0])?, frequencies)
            }
            Ranks::Nearest(_) => (args[0].clone(), None),
            Ranks::First(_) => (args[1].clone(), None),
        };
        let weights = Weights { sums: vec![0; count], total: 0 };
        let (chosen, numbers, lengths) = Default::default();
        Ok(Self {
            ranks,
            output,
            values,
            frequencies,
            rows,
            places,
            weights,
            chosen,
            numbers,
            lengths,
        })
    }

    fn weight(&self, row: usize) -> i64 {
        self.frequencies
            .as_ref()
            .map_or(1, |all| if all.is_valid(row) { all.value(row) } else { 0 })
    }
}

fn as_doubles(amounts: &ArrayRef) -> Result<ArrayRef> {
    Ok(match amounts.data_type().is_floating() {
        true => amounts.clone(),
        false => Arc::new(to_longs(amounts)?.unary::<_, Float64Type>(|amount| amount as f64)),
    })
}

impl Tally for Ranked {
    fn add(&mut self, row: usize) -> Result<()> {
        let weight = Some(self.weight(row)).filter(|it| *it >= 0).ok_or_else(negative_frequency)?;
        self.weights.add(self.places[row] as usize, weight);
        Ok(())
    }

    fn remove(&mut self, row: usize) {
        self.weights.add(self.places[row] as usize, -self.weight(row));
    }

    fn record(&mut self) -> usize {
        let Self { ranks, values, rows, weights, chosen, numbers, .. } = self;
        let total = weights.total.max(0) as usize;
        let row_at = |rank: usize| rows.get(weights.find(rank as i64)).copied();
        let length = match ranks {
            Ranks::Between(fractions) => {
                let values = values.as_primitive::<Float64Type>();
                let at = |rank: f64| Some(values.value(row_at(rank as usize)? as usize));
                numbers.extend(fractions.iter().map(|it| interpolate(*it, total as f64, at)));
                fractions.len()
            }
            Ranks::Nearest(fractions) => {
                chosen.extend(fractions.iter().map(|it| row_at(nearest_rank(*it, total))));
                fractions.len()
            }
            Ranks::First(count) => {
                chosen.extend((0..total.min(*count)).map(row_at));
                total.min(*count)
            }
        };
        self.lengths.push((total > 0).then_some(length));
        length
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        let lengths = std::mem::take(&mut self.lengths);
        let (element, is_list) = match &self.output {
            DataType::Array { element, .. } => (&**element, true),
            single => (single, false),
        };
        let numbers = Float64Array::from(std::mem::take(&mut self.numbers));
        let values = match (&self.ranks, element) {
            (Ranks::Between(_), DataType::Double) => Arc::new(numbers),
            (Ranks::Between(_), interval) => from_longs(numbers.unary(|it| it as i64), interval)?,
            _ => take_or_null(&self.values, &std::mem::take(&mut self.chosen).into())?,
        };
        if !is_list {
            return Ok(values);
        }
        // An empty frame has a null for each fraction, which its own null hides.
        let hidden = match &self.ranks {
            Ranks::Between(fractions) | Ranks::Nearest(fractions) => fractions.len(),
            Ranks::First(_) => 0,
        };
        let offsets = OffsetBuffer::from_lengths(lengths.iter().map(|it| it.unwrap_or(hidden)));
        let nulls = NullBuffer::from_iter(lengths.iter().map(Option::is_some));
        Ok(Arc::new(ListArray::try_new(list_element(element), offsets, values, Some(nulls))?))
    }
}
