//! Functions of numbers.

mod arithmetic;
mod hash;

use super::Function;

pub const FAMILIES: &[&[Function]] = &[arithmetic::FUNCTIONS, hash::FUNCTIONS];
pub use hash::partition_of;
