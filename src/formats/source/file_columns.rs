//! The columns that describe the file that a row came from.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray, StructArray};
use datafusion::common::ScalarValue;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::plan::{DataType, Field, arrow_fields};
use crate::storage::{InputFile, file_name};

/// A scan gives one for any column that is not among the source's own and has its name.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileColumn {
    Name,
    Metadata,
    /// Tells apart the rows of a table that has a log.
    RowId,
}

fn metadata_fields() -> [Field; 6] {
    [
        ("file_path", DataType::String),
        ("file_name", DataType::String),
        ("file_size", DataType::Long),
        ("file_block_start", DataType::Long),
        ("file_block_length", DataType::Long),
        ("file_modification_time", DataType::Timestamp),
    ]
    .map(|(name, data_type)| Field::new(name, data_type).with_nullable(false))
}

impl FileColumn {
    pub fn name(self) -> &'static str {
        match self {
            Self::Name => "input_file_name()",
            Self::Metadata => "_metadata()",
            Self::RowId => "row_id()",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Name, Self::Metadata, Self::RowId].into_iter().find(|column| column.name() == name)
    }

    pub fn data_type(self) -> DataType {
        match self {
            Self::Name => DataType::String,
            Self::Metadata => DataType::struct_of(metadata_fields()),
            Self::RowId => DataType::Long,
        }
    }

    /// The one value for the rows of this range of a file.
    pub(super) fn value(self, file: &InputFile, range: &Range<u64>) -> Result<ArrayRef> {
        let url = file.url();
        let text = |text: &str| Arc::new(StringArray::from(vec![text])) as ArrayRef;
        if self == Self::Name {
            return Ok(text(&url));
        }
        let number = |number: u64| Arc::new(Int64Array::from(vec![number as i64])) as ArrayRef;
        // Hadoop keeps milliseconds.
        let modified = ScalarValue::Int64(Some(file.modified() / 1000 * 1000));
        let columns = vec![
            text(&url.replacen("file:///", "file:/", 1)),
            text(file_name(&url)),
            number(file.size()),
            number(range.start),
            number(range.end.min(file.size()) - range.start),
            modified.cast_to(&DataType::Timestamp.to_arrow())?.to_array()?,
        ];
        Ok(Arc::new(StructArray::try_new(arrow_fields(&metadata_fields()), columns, None)?))
    }
}
