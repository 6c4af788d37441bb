//! Functions of JSON text inside columns.

mod calls;
mod path;

use super::Function;

pub const FAMILIES: &[&[Function]] = &[calls::FUNCTIONS, path::FUNCTIONS];
