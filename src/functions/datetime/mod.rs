//! Functions of dates, times and intervals.

use super::Function;

pub const FAMILIES: &[&[Function]] = &[];
