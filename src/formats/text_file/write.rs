//! Lines of UTF-8 to the bytes of a file.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};

use super::charset::Charset;
use super::compression::Codec;
use crate::codecs::records::excerpt;
use crate::error::{Error, Result};
use crate::formats::{Encoder, Format, Setup};
use crate::plan::Field;

/// How a format prints its rows.
pub trait Lines: Send + Sync + 'static {
    fn push_header(&self, _out: &mut Vec<u8>) {}

    fn push_rows(&self, out: &mut Vec<u8>, batch: &RecordBatch) -> Result<()>;

    fn push_footer(&self, _out: &mut Vec<u8>) {}
}

pub struct TextOutput {
    lines: Box<dyn Lines>,
    names: Vec<String>,
    charset: Charset,
    codec: Option<Codec>,
    extension: String,
}

impl TextOutput {
    pub(in crate::formats) fn new(
        lines: impl Lines,
        fields: &[Field],
        extension: &str,
        Setup { options, settings, .. }: &Setup,
    ) -> Result<Self> {
        Ok(Self {
            lines: Box::new(lines),
            names: fields.iter().map(|field| field.name.clone()).collect(),
            charset: Charset::from_options(options)?,
            codec: Codec::for_writing(options, settings)?,
            extension: extension.to_owned(),
        })
    }

    /// Spark would write `?` in place of the character.
    fn unencodable(&self, lacking: char, batch: Option<&RecordBatch>) -> Error {
        let columns = batch.iter().flat_map(|batch| batch.columns().iter().zip(&self.names));
        let mut texts =
            columns.filter_map(|(array, name)| Some((array.as_string_opt::<i32>()?, name)));
        let found = texts.find_map(|(texts, name)| {
            Some((texts.iter().flatten().find(|text| text.contains(lacking))?, name))
        });
        let place = found.map_or("the output".to_owned(), |(text, name)| {
            format!("the value '{}' of the column `{name}`", excerpt(text))
        });
        let charset = &self.charset.name;
        Error::DataLoss(format!(
            "The charset {charset} has no '{lacking}', which is in {place}. Set the option encoding to UTF-8."
        ))
    }
}

impl Format for TextOutput {
    fn extension(&self) -> String {
        let point = if self.extension.is_empty() { "" } else { "." };
        format!("{point}{}{}", self.extension, self.codec.map_or("", Codec::suffix))
    }

    fn encoder(self: Arc<Self>) -> Result<Box<dyn Encoder>> {
        let codec = self.codec;
        let encoder = Box::new(TextEncoder { output: self, started: false, text: Vec::new() });
        match codec {
            Some(codec) => codec.around(encoder),
            None => Ok(encoder),
        }
    }
}

struct TextEncoder {
    output: Arc<TextOutput>,
    started: bool,
    /// The UTF-8 text, when the file has another charset.
    text: Vec<u8>,
}

impl TextEncoder {
    /// With no batch, it ends the file.
    fn push(&mut self, batch: Option<&RecordBatch>, out: &mut Vec<u8>) -> Result<()> {
        let TextOutput { lines, charset, .. } = &*self.output;
        let text = if charset.is_utf8() { &mut *out } else { &mut self.text };
        if !std::mem::replace(&mut self.started, true) {
            if charset.byte_order_mark {
                text.extend_from_slice("\u{feff}".as_bytes());
            }
            lines.push_header(text);
        }
        match batch {
            Some(batch) => lines.push_rows(text, batch)?,
            None => lines.push_footer(text),
        }
        if !self.text.is_empty() {
            let text = std::str::from_utf8(&self.text).map_err(Error::internal)?;
            charset.encode(text, out).map_err(|lacking| self.output.unencodable(lacking, batch))?;
            self.text.clear();
        }
        Ok(())
    }
}

impl Encoder for TextEncoder {
    fn encode(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        self.push(Some(batch), out)
    }

    fn finish(mut self: Box<Self>, out: &mut Vec<u8>) -> Result<()> {
        self.push(None, out)
    }
}
