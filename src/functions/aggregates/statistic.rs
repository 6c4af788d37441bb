//! What the aggregates that need all their values compute. A window whose frames move goes by
//! this, since it cannot afford to collect the values of each frame.

use serde::{Deserialize, Serialize};

use crate::error::Error;

/// Rows whose first argument is null do not count.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Statistic {
    /// The values at some ranks in the order of the first argument.
    Ranked {
        ranks: Ranks,
        descending: bool,
    },
    /// A tie goes to the first value in this direction, or without one to Spark's hash table.
    Mode {
        descending: Option<bool>,
    },
    DistinctCount,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Ranks {
    /// By [`interpolate`] for each fraction. A second argument is the value's frequency.
    Between(Vec<f64>),
    /// By [`nearest_rank`] for each fraction.
    Nearest(Vec<f64>),
    /// The second argument of the first so many rows.
    First(usize),
}

/// The number between the two values that are nearest to a fraction of them all. `at` gives the
/// value at a rank, from 0.
#[inline]
pub fn interpolate(fraction: f64, count: f64, at: impl Fn(f64) -> Option<f64>) -> Option<f64> {
    let rank = (count > 0.0).then_some((count - 1.0) * fraction)?;
    let low = at(rank.floor())?;
    let high = if rank.fract() == 0.0 { low } else { at(rank.ceil())? };
    Some(if low == high { low } else { low + rank.fract() * (high - low) })
}

/// The rank, from 0, of the first value at or above a fraction of them all.
#[inline]
pub fn nearest_rank(fraction: f64, count: usize) -> usize {
    (fraction * count as f64).ceil().max(1.0) as usize - 1
}

pub fn negative_frequency() -> Error {
    Error::argument("The frequency of a percentile's value cannot be negative.")
}
