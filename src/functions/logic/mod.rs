//! Comparisons, and functions that choose among values.

mod checks;
mod conditional;
mod extremes;
mod predicates;

use super::Function;

pub const FAMILIES: &[&[Function]] =
    &[checks::FUNCTIONS, conditional::FUNCTIONS, extremes::FUNCTIONS, predicates::FUNCTIONS];
pub use predicates::NORMALIZE_FLOAT;
