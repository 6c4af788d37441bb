//! Plain text: one column, with a row for each line or each file.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use async_trait::async_trait;

use super::source::{Decoder, Opened, Sample, Sizing, Wanted};
use super::text_file::{Lines, TextInput, TextOutput, Window};
use super::{Setup, check_types};
use crate::codecs::records::{Builder, LineEnd};
use crate::error::{Class, Result};
use crate::io::Task;
use crate::plan::{DataType, Field};
use crate::settings::Known;
use crate::storage::InputFile;

fn check_columns(fields: &[Field]) -> Result<()> {
    check_types("text", fields, |data_type| *data_type == DataType::String)?;
    if fields.len() > 1 {
        let message = format!("A text file holds one column, not {}.", fields.len());
        return Err(Class::Analysis.error("_LEGACY_ERROR_TEMP_1290", message));
    }
    Ok(())
}

pub fn format(fields: &[Field], setup: &Setup) -> Result<TextOutput> {
    Known::Text.check(setup.options.iter())?;
    check_columns(fields)?;
    let line_end = LineEnd::new(&setup.options)?.0.unwrap_or("\n".to_owned());
    TextOutput::new(TextLines { line_end }, fields, "txt", setup)
}

struct TextLines {
    line_end: String,
}

impl Lines for TextLines {
    fn push_rows(&self, out: &mut Vec<u8>, batch: &RecordBatch) -> Result<()> {
        for line in batch.column(0).as_string::<i32>() {
            out.extend_from_slice(line.unwrap_or_default().as_bytes());
            out.extend_from_slice(self.line_end.as_bytes());
        }
        Ok(())
    }
}

pub struct TextDecoder(TextInput);

impl TextDecoder {
    pub fn new(setup: &Setup) -> Result<Self> {
        Known::Text.check(setup.options.iter())?;
        TextInput::new(&setup.options, !setup.options.flag("wholetext", false)?).map(Self)
    }
}

#[async_trait]
impl Decoder for TextDecoder {
    fn name(&self) -> &'static str {
        "text"
    }

    async fn fields(
        self: Arc<Self>,
        given: Option<Vec<Field>>,
        _: Sample<'_>,
    ) -> Result<Vec<Field>> {
        let fields = given.unwrap_or_else(|| vec![Field::new("value", DataType::String)]);
        check_columns(&fields).map(|()| fields)
    }

    async fn cut(
        self: Arc<Self>,
        file: &InputFile,
        sizing: Sizing,
        _: &Task,
    ) -> Result<Vec<Range<u64>>> {
        self.0.cut(file, sizing.split_bytes).await
    }

    fn open(
        self: Arc<Self>,
        file: &InputFile,
        range: Range<u64>,
        wanted: &Arc<Wanted>,
    ) -> Result<Opened> {
        let mut window = Window::open(file, range, &self.0)?;
        let mut rows = Builder::new(&DataType::struct_of(wanted.selected()));
        Ok(Opened::rows(move || {
            if window.is_done() {
                return Ok(None);
            }
            window.feed(|chunk| {
                let (bytes, mut at) = (chunk.text.as_bytes(), 0);
                let first_row = |rest: &[u8]| match &self.0.line_end {
                    Some(line_end) => line_end.first_line(rest, chunk.last),
                    None => (chunk.last && !rest.is_empty()).then_some((rest.len(), rest.len())),
                };
                while at < chunk.stop
                    && let Some((length, with_end)) = first_row(&bytes[at..])
                {
                    rows.children
                        .iter_mut()
                        .for_each(|value| value.push_bytes(&bytes[at..at + length]));
                    rows.close();
                    at += with_end;
                }
                Ok(at)
            })?;
            window.batch(&mut rows).map(Some)
        }))
    }
}
