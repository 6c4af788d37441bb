//! Files that store a partition column too. The folder's value replaces theirs, which is sound
//! only if the folder's name could have held it.

use arrow::array::{Array, ArrayRef, AsArray, Scalar};
use arrow::compute::kernels::cmp::neq;

use super::Partitioning;
use super::values::{convert, infer, is_changed};
use crate::error::{Error, Result};
use crate::plan::DataType;
use crate::storage::InputFile;
use crate::values::text::{Style, value_text};
use crate::values::time::{Zone, parse_date};

impl Partitioning {
    /// `stored` is what the file at this position holds for a partition column.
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
        let named = self.texts[column].as_string::<i32>().value(position);
        let first = (0..stored.len()).find(|row| stored.is_valid(*row)).unwrap_or(0);
        let other = match stored_type.is_nested() {
            true => Some(first),
            false => {
                let differs = neq(stored, &Scalar::new(stored.slice(first, 1)))?;
                differs.iter().position(|differs| differs == Some(true))
            }
        };
        let (held, value) = (text(first), stored.slice(first, 1));
        let is_named_in =
            |zone: &Zone| convert(&[Some(named)], &stored_type, zone).map(|named| *named == *value);
        let lost = match other {
            Some(other) if held == named => text(other),
            None if is_relabelled(&held, named)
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

/// Moving a file to another folder is how its rows are given another value. That is what happened,
/// unless the folder's name is shorter than the stored value, or is that value rounded down.
fn is_relabelled(stored: &str, named: &str) -> bool {
    let is_date = !named.contains(':') && named.contains('-') && parse_date(named).is_some();
    let significant = match is_date {
        true => named.trim_end_matches("-01"),
        false => named.trim_end_matches(['0', ':', ' ', '.']),
    };
    let is_rounded =
        !significant.is_empty() && stored.to_lowercase().starts_with(&significant.to_lowercase());
    stored == named || (stored.len() <= named.len() && !is_rounded)
}
