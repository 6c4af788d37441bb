//! A function of one column, evaluated once for each entry of its dictionary that a row names.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, new_empty_array};
use arrow::compute::concat;

use super::{ColumnReader, RowSet};
use crate::error::Result;
use crate::functions::program::Program;
use crate::values::copy::{repeated, take};

/// The entries must repeat this often on average.
const LEAST_REPEATS: usize = 2;
/// The results are copied as they grow, so they are kept few and small.
const MOST_ENTRIES: usize = 1 << 16;
const MOST_BYTES: usize = 8 << 20;

const UNKNOWN: u32 = u32::MAX;

pub struct Computed {
    pub program: Arc<Program>,
    /// For the current row group, if it has a dictionary.
    known: Option<Results>,
}

struct Results {
    entries: ArrayRef,
    /// For each entry, its result's position in `values`.
    places: Vec<u32>,
    values: ArrayRef,
}

impl Computed {
    pub fn new(program: &Arc<Program>) -> Self {
        Self { program: program.clone(), known: None }
    }

    pub fn column(&self) -> usize {
        self.program.positions[0]
    }

    pub fn start_group(&mut self) {
        self.known = None;
    }

    /// `None` if the rows' own values must be read. The row group has about `rows_left` to give,
    /// with these.
    pub fn by_dictionary(
        &mut self,
        reader: &mut dyn ColumnReader,
        rows: RowSet,
        rows_left: usize,
    ) -> Result<Option<ArrayRef>> {
        self.known.take_if(|known| known.values.get_array_memory_size() > MOST_BYTES);
        if self.known.is_none() {
            let entries = reader.dictionary((rows_left / LEAST_REPEATS).min(MOST_ENTRIES))?;
            let values = new_empty_array(&self.program.data_type()?);
            self.known =
                entries.map(|it| Results { places: vec![UNKNOWN; it.len()], entries: it, values });
        }
        let Some(Results { entries, places, values }) = &mut self.known else { return Ok(None) };
        let Some(mut keys) = reader.keys(rows)? else { return Ok(None) };
        let (mut new, known) = (Vec::new(), values.len());
        for key in &mut keys {
            let place = &mut places[*key as usize];
            if *place == UNKNOWN {
                *place = (known + new.len()) as u32;
                new.push(*key);
            }
            *key = *place;
        }
        if let count @ 1.. = new.len() {
            let results = self.program.run(vec![take(entries, &new.into())?], count)?;
            *values = if known == 0 { results } else { concat(&[values, &results])? };
        }
        repeated(values, keys).map(Some)
    }
}
