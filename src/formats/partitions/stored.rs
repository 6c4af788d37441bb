//! Files that store a partition column too. The folder's value replaces theirs, which is sound
//! only if the folder's name could have held it.

use arrow::array::{Array, ArrayRef, Scalar};
use arrow::compute::kernels::cmp::neq;

use super::Partitioning;
use super::values::{convert, infer, is_changed};
use crate::error::{Error, Result};
use crate::functions::text::{Style, value_text};
use crate::functions::time::Zone;
use crate::plan::DataType;
use crate::storage::InputFile;

impl Partitioning {
    /// `stored` is what the file at this position holds for a partition column.
    ///
    /// One value that is no longer than the folder's passes even if it differs, since moving a file
    /// to another folder is how its rows are given another value.
    pub fn check_stored(
        &self,
        column: usize,
        position: usize,
        stored: &ArrayRef,
        file: &InputFile,
    ) -> Result<()> {
        if stored.logical_null_count() == stored.len() {
            return Ok(());
        }
        let (field, stored_type) =
            (&self.fields[column], DataType::from_arrow(stored.data_type())?);
        let text = |row| value_text(stored, row, &stored_type, Style::Cast, &self.zone);
        let named = match self.values[column].slice(position, 1) {
            value if value.logical_null_count() > 0 => String::new(),
            value => value_text(&value, 0, &field.data_type, Style::Cast, &self.zone),
        };
        let first = (0..stored.len()).find(|row| stored.is_valid(*row)).unwrap_or(0);
        let other = match stored_type.is_nested() {
            true => Some(first),
            false => {
                let differs = neq(stored, &Scalar::new(stored.slice(first, 1)))?;
                differs.iter().position(|differs| differs == Some(true))
            }
        };
        let (held, value) = (text(first), stored.slice(first, 1));
        let is_named_in = |zone: &Zone| {
            convert(&[Some(&named)], &stored_type, zone).map(|named| *named == *value)
        };
        let lost = match other {
            Some(other) if held == named => text(other),
            None if held.len() <= named.len()
                || is_named_in(&self.zone)?
                || is_named_in(&Zone::utc())?
                || self.is_other_spelling(&held, column, position)? =>
            {
                return Ok(());
            }
            _ => held,
        };
        Err(Error::DataLoss(format!(
            "{file} stores '{lost}' in the column `{}`, which its folder's name would replace \
             with '{named}'. Set the option recursiveFileLookup to true to read the stored values \
             and no partition columns, or ignoreStoredPartitionColumns to true to take the folder's.",
            field.name
        )))
    }

    /// Such as `03` in a CSV file under `month=3`, or a time with a `T` in it.
    fn is_other_spelling(&self, text: &str, column: usize, position: usize) -> Result<bool> {
        let data_type = &self.fields[column].data_type;
        let is_typed = data_type.is_datetime()
            || (data_type.is_numeric() && infer(std::iter::once(text), &self.zone)?.is_numeric());
        let value = convert(&[Some(text)], data_type, &self.zone)?;
        Ok(is_typed
            && value.is_valid(0)
            && *value == *self.values[column].slice(position, 1)
            && !is_changed(text, &value, 0, data_type))
    }
}
