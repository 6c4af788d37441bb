//! AES.

use super::Function;

pub const FAMILIES: &[&[Function]] = &[];
