//! Batches to CSV text.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::buffer::NullBuffer;

use super::object_ids::{as_hex, type_as_hex};
use crate::codecs::csv::Dialect;
use crate::codecs::records::{time_patterns, zone_of};
use crate::error::{Error, Result};
use crate::formats::Setup;
use crate::formats::text_file::{Lines, TextOutput};
use crate::plan::{DataType, Field};
use crate::values::arrays::span;
use crate::values::bytes::{SPARE_BYTES, push_start};
use crate::values::text::{Printer, Style, TimePatterns, printer};
use crate::values::time::Zone;

/// Every byte that a number, a boolean or an ISO date can be printed with.
const PLAIN_ALPHABET: &[u8] = b"0123456789+-.:ETZNaNInfinitytruefalse";

struct Csv {
    fields: Vec<Field>,
    dialect: Dialect,
    header: bool,
    patterns: TimePatterns,
    zone: Zone,
}

pub fn format(fields: &[Field], setup: &Setup) -> Result<TextOutput> {
    let Setup { options, rules, .. } = setup;
    let extension = options.get("extension").unwrap_or("csv");
    if extension.is_empty() || !extension.chars().all(char::is_alphanumeric) {
        return Err(Error::argument(format!(
            "The option extension must be letters, such as tsv, not '{extension}'."
        )));
    }
    let zone = zone_of(options, &rules.zone)?;
    let csv = Csv {
        fields: fields
            .iter()
            .map(|field| Field::new(&field.name, type_as_hex(&field.data_type)))
            .collect(),
        dialect: Dialect::new(options)?,
        header: options.flag("header", false)?,
        patterns: time_patterns(options, |pattern| pattern.for_printing(&zone))?,
        zone,
    };
    TextOutput::new(csv, fields, extension, setup)
}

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
                    other => other.is_nested() || other.is_interval() || *other == DataType::Binary,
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
        // Readers skip a blank line, so a row of one null, or of blanks, would vanish.
        if self.fields.len() == 1 && out[start..].iter().all(|byte| *byte <= b' ') {
            let blanks = out.split_off(start);
            self.dialect.push_quoted(out, &blanks);
        }
        match self.dialect.line_end.as_slice() {
            [byte] => out.push(*byte),
            bytes => out.extend_from_slice(bytes),
        }
    }
}

impl Lines for Csv {
    fn push_header(&self, out: &mut Vec<u8>) {
        if self.header {
            self.push_line(out, |out, position| {
                self.dialect.push_value(out, self.fields[position].name.as_bytes(), position == 0)
            });
        }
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
                        let text = span(offsets, row);
                        match *plain && !text.is_empty() {
                            true => {
                                push_start::<SPARE_BYTES>(out, &bytes[text.start..], text.len())
                            }
                            false => self.dialect.push_value(out, &bytes[text], position == 0),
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
}
