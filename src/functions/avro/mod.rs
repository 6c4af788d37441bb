//! `from_avro` and `to_avro`.

use super::Function;

pub const FAMILIES: &[&[Function]] = &[];
