//! XML text in a column.

use super::Function;

pub const FAMILIES: &[&[Function]] = &[];
