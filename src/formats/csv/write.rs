//! Batches to CSV text.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::buffer::NullBuffer;

use super::Csv;
use super::object_ids::as_hex;
use crate::error::{Error, Result};
use crate::formats::Encoder;
use crate::functions::text::{Printer, Style, printer};
use crate::plan::DataType;

/// Every byte that a number, a boolean or an ISO date can be printed with.
const PLAIN_ALPHABET: &[u8] = b"0123456789+-.:ETZNaNInfinitytruefalse";

/// One column of a batch. It is settled once whether any of its values can need quotes.
struct Column<'a> {
    values: Values<'a>,
    nulls: Option<NullBuffer>,
    plain: bool,
}

enum Values<'a> {
    Text { offsets: &'a [i32], bytes: &'a [u8] },
    Printed(Printer<'a>),
}

impl Csv {
    fn column<'a>(&'a self, position: usize, array: &'a ArrayRef) -> Column<'a> {
        let data_type = &self.fields[position].data_type;
        let (values, alphabet) = match array.as_string_opt::<i32>() {
            Some(texts) => {
                let (offsets, bytes) = (texts.value_offsets(), texts.value_data());
                (
                    Values::Text { offsets, bytes },
                    Some(&bytes[offsets[0] as usize..offsets[texts.len()] as usize]),
                )
            }
            None => {
                let free_form = match data_type {
                    DataType::Date => self.patterns.date.is_some(),
                    DataType::Timestamp => self.patterns.timestamp.is_some(),
                    DataType::TimestampNtz => self.patterns.timestamp_ntz.is_some(),
                    other => other.is_nested() || *other == DataType::Binary,
                };
                let print = printer(array, data_type, Style::File(&self.patterns), &self.zone);
                (Values::Printed(print), (!free_form).then_some(PLAIN_ALPHABET))
            }
        };
        let plain = alphabet.is_some_and(|bytes| self.dialect.leaves_alone(bytes, position == 0));
        Column { values, nulls: array.logical_nulls(), plain }
    }

    fn push_line(&self, out: &mut Vec<u8>, mut push_field: impl FnMut(&mut Vec<u8>, usize)) {
        let start = out.len();
        for position in 0..self.fields.len() {
            match self.dialect.separator.as_slice() {
                _ if position == 0 => {}
                [byte] => out.push(*byte),
                bytes => out.extend_from_slice(bytes),
            }
            push_field(out, position);
        }
        // Readers skip a blank line, so a row of one null would vanish.
        if out.len() == start {
            self.dialect.push_quoted(out, b"");
        }
        out.extend_from_slice(&self.dialect.line_end);
    }

    fn push_rows(&self, out: &mut Vec<u8>, batch: &RecordBatch) -> Result<()> {
        let arrays = batch
            .columns()
            .iter()
            .zip(&self.fields)
            .map(|(array, field)| as_hex(array, &field.data_type));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        let columns: Vec<_> = arrays
            .iter()
            .enumerate()
            .map(|(position, array)| self.column(position, array))
            .collect();
        let mut printed = Vec::new();
        for row in 0..batch.num_rows() {
            self.push_line(out, |out, position| {
                let Column { values, nulls, plain } = &columns[position];
                match values {
                    _ if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => {
                        self.dialect.push_null(out, position == 0)
                    }
                    Values::Text { offsets, bytes } => {
                        match &bytes[offsets[row] as usize..offsets[row + 1] as usize] {
                            text if *plain && !text.is_empty() => out.extend_from_slice(text),
                            text => self.dialect.push_value(out, text, position == 0),
                        }
                    }
                    Values::Printed(print) if *plain => print(out, row),
                    Values::Printed(print) => {
                        printed.clear();
                        print(&mut printed, row);
                        self.dialect.push_value(out, &printed, position == 0);
                    }
                }
            });
        }
        Ok(())
    }

    /// Spark would write `?` in place of the character.
    fn unencodable(&self, lacking: char, batch: Option<&RecordBatch>) -> Error {
        let columns = batch.iter().flat_map(|batch| batch.columns().iter().zip(&self.fields));
        let mut texts =
            columns.filter_map(|(array, field)| Some((array.as_string_opt::<i32>()?, field)));
        let found = texts.find_map(|(texts, field)| {
            Some((texts.iter().flatten().find(|text| text.contains(lacking))?, field))
        });
        let place = found.map_or("the output".to_owned(), |(text, field)| {
            format!(
                "the value '{}' of the column `{}`",
                text.chars().take(80).collect::<String>(),
                field.name
            )
        });
        let charset = &self.charset.name;
        Error::DataLoss(format!(
            "The charset {charset} has no '{lacking}', which is in {place}. Set the option encoding to UTF-8."
        ))
    }
}

pub struct CsvEncoder {
    csv: Arc<Csv>,
    started: bool,
    /// The UTF-8 text, when the file has another charset.
    text: Vec<u8>,
}

impl CsvEncoder {
    pub fn new(csv: Arc<Csv>) -> Self {
        Self { csv, started: false, text: Vec::new() }
    }

    fn push(&mut self, batch: Option<&RecordBatch>, out: &mut Vec<u8>) -> Result<()> {
        let csv = &self.csv;
        let text = if csv.charset.is_utf8() { &mut *out } else { &mut self.text };
        if !std::mem::replace(&mut self.started, true) {
            if csv.charset.byte_order_mark {
                text.extend_from_slice("\u{feff}".as_bytes());
            }
            if csv.header {
                csv.push_line(text, |out, position| {
                    csv.dialect.push_value(out, csv.fields[position].name.as_bytes(), position == 0)
                });
            }
        }
        if let Some(batch) = batch {
            csv.push_rows(text, batch)?;
        }
        if !self.text.is_empty() {
            let text = std::str::from_utf8(&self.text).map_err(Error::internal)?;
            csv.charset.encode(text, out).map_err(|lacking| csv.unencodable(lacking, batch))?;
            self.text.clear();
        }
        Ok(())
    }
}

impl Encoder for CsvEncoder {
    fn encode(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        self.push(Some(batch), out)
    }

    fn finish(mut self: Box<Self>, out: &mut Vec<u8>) -> Result<()> {
        self.push(None, out)
    }
}
