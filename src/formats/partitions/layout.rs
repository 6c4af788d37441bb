//! Which columns of a write name folders, and which go into the files.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{Int32Type, TimestampMicrosecondType};

use super::{NULL_VALUE, label, push_escaped};
use crate::error::{Class, Error, Result, near_names};
use crate::formats::check_distinct;
use crate::functions::Rules;
use crate::plan::{DataType, Field};
use crate::values::text::{Style, printer, value_text};
use crate::values::time::Zone;

pub struct Layout {
    /// Each partition column's position, and its field under the name that the user gave.
    keys: Vec<(usize, Field)>,
    /// The position of the column with each row's bucket.
    bucket: Option<usize>,
    /// The positions of the other columns.
    pub stored: Vec<usize>,
    zone: Zone,
}

impl Layout {
    pub fn new(
        fields: &[Field],
        partition_by: &[String],
        is_bucketed: bool,
        rules: &Rules,
        zone: Zone,
    ) -> Result<Self> {
        let key = |name: &String| {
            let Some(position) = fields.iter().position(|field| rules.same_name(&field.name, name))
            else {
                let near = near_names(name, fields.iter().map(|field| field.name.as_str()));
                let message =
                    format!("There is no column `{name}` to partition by. Did you mean {near}?");
                return Err(Class::Analysis.error("_LEGACY_ERROR_TEMP_1155", message));
            };
            let data_type = &fields[position].data_type;
            if data_type.is_nested() || *data_type == DataType::Null {
                let message =
                    format!("Cannot partition by `{name}`, which is {}.", data_type.sql());
                return Err(Class::Analysis.error("INVALID_PARTITION_COLUMN_DATA_TYPE", message));
            }
            Ok((position, Field::new(name, data_type.clone())))
        };
        let keys = partition_by.iter().map(key).collect::<Result<Vec<_>>>()?;
        check_distinct(&keys.iter().map(|(_, field)| field.clone()).collect::<Vec<_>>(), rules)?;
        let bucket = fields.len().checked_sub(1).filter(|_| is_bucketed);
        let is_stored = |at: &usize| keys.iter().all(|(key, _)| key != at) && bucket != Some(*at);
        let stored: Vec<_> = (0..fields.len()).filter(is_stored).collect();
        if stored.is_empty() && !keys.is_empty() {
            let message = "Partitioning by every column would leave nothing for the files.";
            return Err(Class::Analysis.error("ALL_PARTITION_COLUMNS_NOT_ALLOWED", message));
        }
        Ok(Self { keys, bucket, stored, zone })
    }

    /// Whether a row's values decide which file it goes to.
    pub fn is_partitioned(&self) -> bool {
        !self.keys.is_empty() || self.bucket.is_some()
    }

    /// Fails if a folder's name would read back as another value than the one it was made from.
    pub(super) fn check_keys(&self, batch: &RecordBatch) -> Result<()> {
        for (position, Field { name, data_type, .. }) in &self.keys {
            let column = batch.column(*position);
            let Some((row, why)) = self.first_unnameable(column, data_type) else { continue };
            let value = value_text(column, row, data_type, Style::Show, &self.zone);
            return Err(Error::DataLoss(format!(
                "The value {value} of the partition column `{name}` cannot name a folder: {why}."
            )));
        }
        Ok(())
    }

    fn first_unnameable(&self, column: &ArrayRef, data_type: &DataType) -> Option<(usize, String)> {
        match data_type {
            DataType::Binary => {
                let is_binary = |bytes: &[u8]| std::str::from_utf8(bytes).is_err();
                let mut values = column.as_binary::<i32>().iter();
                let row = values.position(|value| value.is_some_and(is_binary))?;
                Some((row, "it is not UTF-8. Partition by its hex()".to_owned()))
            }
            DataType::Timestamp => {
                let is_repeat = |time| self.zone.to_instant(self.zone.to_local(time)) != time;
                let mut values = column.as_primitive::<TimestampMicrosecondType>().iter();
                let row = values.position(|value| value.is_some_and(is_repeat))?;
                let why = format!(
                    "clocks in {} show that time twice. Set the option timeZone to UTC, as you \
                     write and as you read",
                    self.zone.id()
                );
                Some((row, why))
            }
            _ => None,
        }
    }

    /// Gives `visit` the folder of each row, with a slash at its end, and then its bucket's mark.
    pub(super) fn each_folder(&self, batch: &RecordBatch, mut visit: impl FnMut(&[u8])) {
        let describe =
            |(position, field): &'_ (usize, Field)| (label(&field.name), batch.column(*position));
        let keys: Vec<_> = self.keys.iter().map(describe).collect();
        let printers: Vec<_> = (keys.iter().zip(&self.keys))
            .map(|((_, column), (_, field))| {
                printer(column, &field.data_type, Style::Cast, &self.zone)
            })
            .collect();
        let buckets = self.bucket.map(|at| batch.column(at).as_primitive::<Int32Type>());
        let (mut folder, mut value) = (Vec::new(), Vec::new());
        for row in 0..batch.num_rows() {
            folder.clear();
            for ((label, column), print) in keys.iter().zip(&printers) {
                value.clear();
                if column.is_valid(row) {
                    print(&mut value, row);
                }
                folder.extend_from_slice(label);
                push_escaped(
                    &mut folder,
                    if value.is_empty() { NULL_VALUE.as_bytes() } else { &value },
                );
                folder.push(b'/');
            }
            if let Some(buckets) = buckets {
                folder.extend(format!("_{:05}", buckets.value(row)).bytes());
            }
            visit(&folder);
        }
    }
}
