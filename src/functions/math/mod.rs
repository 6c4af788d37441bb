//! Functions of numbers.

mod arithmetic;
pub(super) mod bases;
mod bits;
mod decimals;
mod hash;
mod pairs;
mod real;
mod rounding;
mod signs;
mod strict;

use super::Function;

pub const FAMILIES: &[&[Function]] = &[
    arithmetic::FUNCTIONS,
    bases::FUNCTIONS,
    bits::FUNCTIONS,
    hash::FUNCTIONS,
    real::FUNCTIONS,
    rounding::FUNCTIONS,
    signs::FUNCTIONS,
];
pub use hash::partition_of;
