//! Functions of text and bytes.

mod basic;
mod patterns;

use super::Function;

pub const FAMILIES: &[&[Function]] = &[basic::FUNCTIONS, patterns::FUNCTIONS];
