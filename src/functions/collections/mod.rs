//! Functions of arrays, maps and structs.

mod nested;

use super::Function;

pub const FAMILIES: &[&[Function]] = &[nested::FUNCTIONS];
pub use nested::{STRUCT_FIELD, extract, make_struct, struct_field};
