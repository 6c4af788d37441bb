//! Comparisons, and functions that choose among values.

mod conditional;
mod predicates;

use super::Function;

pub const FAMILIES: &[&[Function]] = &[conditional::FUNCTIONS, predicates::FUNCTIONS];
pub use predicates::NORMALIZE_FLOAT;
