//! The sketch behind `percentile_approx`, after Manku, Rajagopalan and Lindsay.
//!
//! A group keeps its values until they fill a level. They are then sorted, and every other one goes
//! up a level, where it counts double. All the halvings of one level move a rank by at most
//! `rows / capacity`, and by much less as a rule, since they err to each side in turn.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::Decimal128Type;

use super::accumulators::Reduction;
use super::selection::order_keys;
use super::statistic::nearest_rank;
use crate::error::Result;
use crate::values::arrays::gather;

/// An order key, or an unscaled decimal.
type Key = i128;

#[derive(Clone, Default)]
struct Level {
    keys: Vec<Key>,
    /// Whether the next halving keeps the greater of each pair.
    keeps_greater: bool,
}

#[derive(Clone, Default)]
pub(super) struct Sketch(Vec<Level>);

/// A stored sketch is a series of keys, each followed by its level.
const ENTRY_BYTES: usize = size_of::<Key>() + 1;

fn entries(stored: &[u8]) -> impl Iterator<Item = (Key, u8)> {
    let entry = |[key @ .., level]: &[u8; ENTRY_BYTES]| (Key::from_le_bytes(*key), *level);
    stored.as_chunks().0.iter().map(entry)
}

/// The first key at or above each fraction of all that a stored sketch stands for.
pub(super) fn keys_at(stored: &[u8], fractions: &[f64], out: &mut Vec<Option<Key>>) {
    let mut weighed: Vec<_> = entries(stored).map(|(key, level)| (key, 1usize << level)).collect();
    weighed.sort_unstable_by_key(|(key, _)| *key);
    let mut count = 0;
    for (_, weight) in &mut weighed {
        count += *weight;
        *weight = count;
    }
    out.extend(fractions.iter().map(|fraction| {
        let rank = nearest_rank(*fraction, count);
        Some(weighed.get(weighed.partition_point(|(_, so_far)| *so_far <= rank))?.0)
    }));
}

impl Sketch {
    /// Returns how many bytes it grew by.
    #[inline]
    fn add(&mut self, key: Key, level: usize, capacity: usize) -> usize {
        let mut grown = 0;
        if self.0.len() <= level {
            grown += size_of::<Level>() * (level + 1 - self.0.len());
            self.0.reserve_exact(level + 1 - self.0.len());
            self.0.resize_with(level + 1, Level::default);
        }
        let keys = &mut self.0[level].keys;
        let before = keys.capacity();
        keys.push(key);
        grown += (keys.capacity() - before) * size_of::<Key>();
        if keys.len() >= capacity { grown + self.halve(level, capacity) } else { grown }
    }

    /// The least and the greatest key stay, so that the fractions 0 and 1 are exact.
    #[cold]
    fn halve(&mut self, level: usize, capacity: usize) -> usize {
        let Level { mut keys, keeps_greater } = std::mem::take(&mut self.0[level]);
        keys.sort_unstable();
        let mut grown = 0;
        for pair in keys.drain(1..capacity - 1).as_slice().chunks(2) {
            grown += self.add(pair[usize::from(keeps_greater)], level + 1, capacity);
        }
        self.0[level] = Level { keys, keeps_greater: !keeps_greater };
        grown
    }
}

pub(super) struct QuantileSketch {
    /// The most keys in a level. It is even.
    capacity: usize,
    merges: bool,
}

impl QuantileSketch {
    /// Ranks are within `rows / accuracy` for up to 32 levels, which no input fills.
    pub fn new(accuracy: u32, merges: bool) -> Self {
        Self { capacity: 32 * accuracy.max(32) as usize, merges }
    }
}

pub(super) enum Input {
    Keys(ScalarBuffer<Key>),
    Sketches(BinaryArray),
}

impl Reduction for QuantileSketch {
    type State = Sketch;
    type Input = Input;

    fn read(&self, values: &ArrayRef) -> Result<Input> {
        Ok(match values.as_primitive_opt::<Decimal128Type>() {
            _ if self.merges => Input::Sketches(values.as_binary().clone()),
            Some(decimals) => Input::Keys(decimals.values().clone()),
            None => {
                Input::Keys(order_keys(values)?.values().iter().map(|it| Key::from(*it)).collect())
            }
        })
    }

    #[inline]
    fn add(&self, sketch: &mut Sketch, input: &Input, row: usize) -> Result<usize> {
        Ok(match input {
            Input::Keys(keys) => sketch.add(keys[row], 0, self.capacity),
            Input::Sketches(stored) => entries(stored.value(row))
                .map(|(key, level)| sketch.add(key, level.into(), self.capacity))
                .sum(),
        })
    }

    fn write(&self, sketches: Vec<Sketch>) -> Result<ArrayRef> {
        let (bytes, offsets, _) = gather(sketches.len(), |group, out: &mut Vec<u8>| {
            for (Level { keys, .. }, level) in sketches[group].0.iter().zip(0..) {
                for key in keys {
                    out.extend_from_slice(&key.to_le_bytes());
                    out.push(level);
                }
            }
            Ok(true)
        })?;
        Ok(Arc::new(BinaryArray::try_new(offsets, bytes.into(), None)?))
    }
}
