//! An argument that a kernel parses, such as a pattern, a zone or a path.

use std::collections::hash_map::Entry;

use arrow::array::AsArray;
use arrow::buffer::NullBuffer;
use foldhash::HashMap;

use super::Args;
use crate::error::Result;

/// A text argument, parsed once for each distinct value. In a row
/// where another column is null it is not parsed, and so cannot fail.
pub struct Parsed<T> {
    values: Vec<Option<T>>,
    /// Each row's position in `values`. A constant has one.
    positions: Vec<usize>,
}

impl<T> Parsed<T> {
    pub fn new(
        args: &Args,
        index: usize,
        parse: impl Fn(&str) -> Result<Option<T>>,
    ) -> Result<Self> {
        let texts = args.datum(index)?;
        let (texts, is_constant) = texts.get();
        let mut nulls = None;
        for other in (0..args.types.len()).filter(|_| !is_constant) {
            if let (column, false) = args.datum(other)?.get() {
                nulls = NullBuffer::union(nulls.as_ref(), column.nulls());
            }
        }
        let (mut values, mut positions, mut seen) = (Vec::new(), Vec::new(), HashMap::default());
        for (row, text) in texts.as_string::<i32>().iter().enumerate() {
            let text = text.filter(|_| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)));
            positions.push(match seen.entry(text) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    values.push(text.map_or(Ok(None), &parse)?);
                    *new.insert(values.len() - 1)
                }
            });
        }
        Ok(Self { values, positions })
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<&T> {
        self.values[self.positions.get(row).copied().unwrap_or(0)].as_ref()
    }
}
