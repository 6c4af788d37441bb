//! The columns of one file that a scan needs, for a format that a library decodes row by row.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{ArrayRef, new_null_array};

use super::conform::Conformer;
use super::matching::Matcher;
use crate::error::Result;
use crate::formats::source::Wanted;
use crate::plan::{DataType, Field, arrow_fields};
use crate::storage::InputFile;

/// Any file may lack a column, so a read promises no value.
pub fn nullable(fields: &[Field]) -> Vec<Field> {
    fields.iter().map(|field| Field::new(&field.name, field.data_type.nullable())).collect()
}

/// The libraries index by the numbers that they find in a file.
pub fn with_panics_as_damage<T>(file: &InputFile, read: impl FnOnce() -> Result<T>) -> Result<T> {
    let damaged = |_| Err(file.damaged("its parts contradict each other"));
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(damaged)
}

pub struct Selected {
    pub file: InputFile,
    /// The positions in the file of the columns to read, in order, and those columns.
    pub places: Vec<usize>,
    pub fields: Vec<Field>,
    pub is_everything: bool,
    /// For each wanted column, its position among those, if the file has it.
    sources: Vec<Option<usize>>,
    wanted: Arc<Wanted>,
    matcher: Arc<Matcher>,
}

impl Selected {
    pub fn new(
        file: &InputFile,
        stored: &[Field],
        wanted: &Arc<Wanted>,
        matcher: &Arc<Matcher>,
        by_position: bool,
    ) -> Result<Self> {
        let named = matcher.places(&wanted.fields, &arrow_fields(stored), file)?;
        let place = |column: &usize| match by_position && !wanted.shadowed.contains(column) {
            true => Some(*column).filter(|at| *at < stored.len()),
            false => named[*column],
        };
        let found: Vec<_> = wanted.columns.iter().map(place).collect();
        let mut places: Vec<_> = found.iter().flatten().copied().collect();
        places.sort_unstable();
        places.dedup();
        Ok(Self {
            file: file.clone(),
            fields: places.iter().map(|at| stored[*at].clone()).collect(),
            is_everything: places.len() == stored.len(),
            sources: found.iter().map(|at| places.binary_search(&(*at)?).ok()).collect(),
            places,
            wanted: wanted.clone(),
            matcher: matcher.clone(),
        })
    }

    /// The position among [`Self::fields`] of the wanted column of this name and its type there.
    pub fn source_of(&self, name: &str) -> Option<(usize, &DataType)> {
        let mut columns = self.wanted.columns.iter().zip(&self.sources);
        let (column, source) = columns.find(|(at, _)| self.wanted.fields[**at].name == name)?;
        Some(((*source)?, &self.wanted.fields[*column].data_type))
            .filter(|_| !self.wanted.shadowed.contains(column))
    }

    /// Names a column at the start of a message.
    pub fn place(&self, field: &Field) -> String {
        format!("The column `{}` of {}", field.name, self.file)
    }

    /// The wanted columns, from those that were read.
    pub fn wanted(&self, read: &[ArrayRef], rows: usize) -> Result<Vec<ArrayRef>> {
        let column = |(column, source): (&usize, &Option<usize>)| {
            let Field { name, data_type, .. } = &self.wanted.fields[*column];
            let (file, matcher) = (&self.file, &*self.matcher);
            let conformer = Conformer { file, column: name, matcher, truncates_nanos: false };
            match source.and_then(|at| read.get(at)) {
                None => Ok(new_null_array(&data_type.to_arrow(), rows)),
                Some(values) if self.wanted.shadowed.contains(column) => Ok(values.clone()),
                Some(values) => conformer.conform(values, data_type),
            }
        };
        self.wanted.columns.iter().zip(&self.sources).map(column).collect()
    }
}
