//! Writing JSON lines.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StructArray};

use crate::codecs::json::JsonStyle;
use crate::codecs::records::LineEnd;
use crate::error::Result;
use crate::formats::text_file::{Lines, TextOutput};
use crate::formats::{Setup, check_distinct};
use crate::plan::{DataType, Field};

struct JsonLines {
    row: DataType,
    style: JsonStyle,
    line_end: String,
}

pub fn format(fields: &[Field], setup: &Setup) -> Result<TextOutput> {
    check_distinct(fields, &setup.rules)?;
    let options = &setup.options;
    let lines = JsonLines {
        row: DataType::Struct(fields.into()),
        style: JsonStyle::new(options, &setup.rules.zone)?,
        line_end: LineEnd::new(options)?.0.unwrap_or("\n".to_owned()),
    };
    TextOutput::new(lines, fields, "json", setup)
}

impl Lines for JsonLines {
    fn push_rows(&self, out: &mut Vec<u8>, batch: &RecordBatch) -> Result<()> {
        let rows: ArrayRef = Arc::new(StructArray::from(batch.clone()));
        let print = self.style.printer(&rows, &self.row);
        for row in 0..batch.num_rows() {
            print(out, row);
            out.extend_from_slice(self.line_end.as_bytes());
        }
        Ok(())
    }
}
