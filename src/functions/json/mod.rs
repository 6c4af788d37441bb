//! JSON and CSV text inside columns.

use super::Function;

pub const FAMILIES: &[&[Function]] = &[];
