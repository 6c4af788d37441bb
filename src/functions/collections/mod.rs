//! Functions of arrays, maps and structs.

mod arrays;
mod build;
mod join;
mod lookup;
mod maps;
mod nested;
pub(super) mod order;
mod pieces;
pub(super) mod random;
pub(super) mod sequence;
mod sets;
mod sorting;
pub(super) mod typing;
pub(super) mod vectors;

use super::Function;

pub const FAMILIES: &[&[Function]] = &[
    arrays::FUNCTIONS,
    join::FUNCTIONS,
    lookup::FUNCTIONS,
    maps::FUNCTIONS,
    nested::FUNCTIONS,
    sequence::FUNCTIONS,
    sets::FUNCTIONS,
    sorting::FUNCTIONS,
    vectors::FUNCTIONS,
];
pub use nested::{STRUCT_FIELD, extract, make_struct, struct_field};
pub(super) use sorting::sort_with_nulls_last;
