//! Writing Hive's text files. Where Spark would write what reads back as something else, this fails.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::Delimiters;
use crate::codecs::records::excerpt;
use crate::error::{Error, Result};
use crate::formats::text_file::{Lines, TextOutput};
use crate::formats::{Setup, check_types};
use crate::plan::{DataType, Field};
use crate::values::arrays::span;
use crate::values::text::{Style, printer};
use crate::values::time::Zone;

type Print<'a> = Box<dyn Fn(&mut Vec<u8>, usize) -> Result<()> + 'a>;

struct HiveLines {
    fields: Vec<Field>,
    delimiters: Delimiters,
    zone: Zone,
}

pub(in crate::formats) fn format(fields: &[Field], setup: &Setup) -> Result<TextOutput> {
    let delimiters = Delimiters::new(&setup.options)?;
    if delimiters.quote.is_some() {
        check_types("quoted Hive text", fields, |data_type| !data_type.is_nested())?;
    }
    let lines = HiveLines { fields: fields.to_vec(), delimiters, zone: setup.rules.zone.clone() };
    TextOutput::new(lines, fields, "", setup)
}

impl Lines for HiveLines {
    /// Readers pass over these lines, which would otherwise be rows.
    fn push_header(&self, out: &mut Vec<u8>) {
        let names: Vec<_> =
            self.fields.iter().map(|field| field.name.replace(['\n', '\r'], " ")).collect();
        let line = names.join(&char::from(self.delimiters.levels[0]).to_string()) + "\n";
        out.extend(line.repeat(self.delimiters.header_lines).bytes());
    }

    fn push_rows(&self, out: &mut Vec<u8>, batch: &RecordBatch) -> Result<()> {
        let columns = batch.columns().iter().zip(&self.fields);
        let columns = columns.map(|(column, it)| self.printer(column, &it.data_type, 1, &it.name));
        let print = joined(columns.collect::<Result<_>>()?, self.delimiters.levels[0]);
        (0..batch.num_rows()).try_for_each(|row| print(out, row).map(|()| out.push(b'\n')))
    }
}

fn joined(parts: Vec<Print>, delimiter: u8) -> Print {
    Box::new(move |out, row| {
        parts.iter().enumerate().try_for_each(|(at, print)| {
            out.extend((at > 0).then_some(delimiter));
            print(out, row)
        })
    })
}

fn listed<'a>(offsets: &'a [i32], item: Print<'a>, delimiter: u8) -> Print<'a> {
    Box::new(move |out, row| {
        span(offsets, row).enumerate().try_for_each(|(number, at)| {
            out.extend((number > 0).then_some(delimiter));
            item(out, at)
        })
    })
}

impl HiveLines {
    #[recursive::recursive]
    fn printer<'a>(
        &'a self,
        array: &'a ArrayRef,
        data_type: &'a DataType,
        level: usize,
        column: &'a str,
    ) -> Result<Print<'a>> {
        let delimiter = |deeper| self.delimiters.at_level(level + deeper);
        let inner =
            |array, data_type, deeper| self.printer(array, data_type, level + deeper, column);
        let print: Print = match data_type {
            DataType::Array { element, .. } => {
                let lists = array.as_list::<i32>();
                listed(lists.value_offsets(), inner(lists.values(), element, 1)?, delimiter(0)?)
            }
            DataType::Map { key, value, .. } => {
                let maps = array.as_map();
                let pair = vec![inner(maps.keys(), key, 2)?, inner(maps.values(), value, 2)?];
                listed(maps.value_offsets(), joined(pair, delimiter(1)?), delimiter(0)?)
            }
            DataType::Struct(fields) => {
                let members = array.as_struct().columns().iter().zip(fields.iter());
                let members = members.map(|(member, field)| inner(member, &field.data_type, 1));
                joined(members.collect::<Result<_>>()?, delimiter(0)?)
            }
            DataType::Binary => Box::new(move |out, row| {
                let start = out.len();
                out.extend(BASE64_STANDARD.encode(array.as_binary::<i32>().value(row)).bytes());
                self.protect(out, start, level, column)
            }),
            _ => {
                let print = printer(array, data_type, Style::Cast, &self.zone);
                Box::new(move |out, row| {
                    let start = out.len();
                    print(out, row);
                    self.protect(out, start, level, column)
                })
            }
        };
        let null = if self.delimiters.quote.is_some() { "" } else { &self.delimiters.null };
        let nulls = array.logical_nulls();
        Ok(Box::new(move |out, row| {
            if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                return print(out, row);
            }
            out.extend_from_slice(null.as_bytes());
            Ok(())
        }))
    }

    /// Quotes or escapes the value from `start` on, which lies below so many delimiters.
    fn protect(&self, out: &mut Vec<u8>, start: usize, level: usize, column: &str) -> Result<()> {
        let Delimiters { levels, escape, quote, null, .. } = &self.delimiters;
        let lossy = |value: &[u8], why: &str| {
            Error::DataLoss(format!(
                "The value '{}' of the column `{column}` would not read back from a Hive text table, \
                 since it {why}. Store the table as Parquet or ORC, or change the value.",
                excerpt(&String::from_utf8_lossy(value))
            ))
        };
        let is_special = |byte: &u8| match quote {
            Some(quote) => {
                byte == quote || Some(*byte) == *escape || (*byte == b'\\' && *escape == Some(b'"'))
            }
            None => levels[..level].contains(byte) || Some(*byte) == *escape,
        };
        if out[start..].iter().any(|byte| matches!(byte, b'\n' | b'\r')) {
            return Err(lossy(&out[start..], "has a line break"));
        } else if quote.is_some() || out[start..].iter().any(is_special) {
            let value = out.split_off(start);
            let escape = escape
                .ok_or_else(|| lossy(&value, "has a delimiter, and the table no ESCAPED BY"))?;
            out.extend(*quote);
            for byte in &value {
                // With the default escape, a quote and a backslash are each doubled.
                let before = if quote.is_some() && escape == b'"' { *byte } else { escape };
                out.extend(is_special(byte).then_some(before).into_iter().chain([*byte]));
            }
            out.extend(*quote);
        }
        match quote.is_none() && !null.is_empty() && out[start..] == *null.as_bytes() {
            true => Err(lossy(&out[start..], "is the table's text for null")),
            false => Ok(()),
        }
    }
}
