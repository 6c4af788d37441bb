//! Reading Hive's text files. As in Hive, a line's missing fields are null, and those past the
//! table's columns are not read.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::Delimiters;
use crate::codecs::records::{Builder, Fault, Malformed, Mode, ValueReader, excerpt};
use crate::error::Result;
use crate::formats::Setup;
use crate::formats::source::{Decoder, Opened, Sample, Sizing, Wanted};
use crate::formats::text_file::{TextInput, Window};
use crate::io::Task;
use crate::plan::{DataType, Field};
use crate::storage::InputFile;

pub struct HiveTextDecoder {
    input: TextInput,
    delimiters: Delimiters,
    values: ValueReader,
    malformed: Malformed,
}

impl HiveTextDecoder {
    pub(in crate::formats) fn new(Setup { options, rules, .. }: &Setup) -> Result<Self> {
        let malformed = Malformed::new(options, Mode::Lossless);
        Ok(Self {
            input: TextInput::new(options, true)?,
            delimiters: Delimiters::new(options)?,
            values: ValueReader::new(options, &rules.zone)?,
            malformed,
        })
    }

    /// The parts between the delimiters that are not escaped.
    fn split<'a>(&self, text: &'a str, delimiter: u8) -> impl Iterator<Item = &'a str> + use<'a> {
        let (mut rest, escape) = (Some(text), self.delimiters.escape.unwrap_or(delimiter));
        std::iter::from_fn(move || {
            let (text, mut from) = (rest.take()?, 0);
            let find = |from| {
                Some(from + memchr::memchr2(delimiter, escape, text.as_bytes().get(from..)?)?)
            };
            while let Some(at) = find(from) {
                if text.as_bytes()[at] == delimiter {
                    rest = Some(&text[at + 1..]);
                    return Some(&text[..at]);
                }
                from = at + 2;
            }
            Some(text)
        })
    }

    fn unescaped<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let escape = self.delimiters.escape.map(char::from);
        let Some(escape) = escape.filter(|escape| text.contains(*escape)) else {
            return text.into();
        };
        let mut rest = text.chars();
        let next = || rest.next().map(|c| if c == escape { rest.next().unwrap_or(c) } else { c });
        Cow::Owned(std::iter::from_fn(next).collect())
    }

    /// A line's fields in `OpenCSVSerde`, or `None` if a quote is not closed.
    fn quoted_fields(&self, line: &str, quote: char) -> Option<Vec<String>> {
        let Delimiters { levels, escape, .. } = self.delimiters;
        // The SerDe takes its default for "none", and then has the backslash of its library.
        let escape = escape.map(char::from).filter(|escape| *escape != '"').unwrap_or('\\');
        let (mut fields, mut field, mut is_inside) = (Vec::new(), String::new(), false);
        let mut rest = line.chars().peekable();
        while let Some(c) = rest.next() {
            let is_escaped = |next: &char| match c == escape {
                true => *next == quote || *next == escape,
                false => c == quote && is_inside && *next == quote,
            };
            match rest.next_if(is_escaped) {
                Some(escaped) => field.push(escaped),
                None if c == quote && (is_inside || field.trim().is_empty()) => {
                    field.truncate(if is_inside { field.len() } else { 0 });
                    is_inside = !is_inside;
                }
                None if c == char::from(levels[0]) && !is_inside => {
                    fields.push(std::mem::take(&mut field))
                }
                None => field.push(c),
            }
        }
        fields.push(field);
        (!is_inside).then_some(fields)
    }

    /// Says whether the mode keeps the row.
    fn push_line(&self, rows: &mut Builder, line: &str, wanted: &Wanted) -> Result<bool, Fault> {
        let mut targets = wanted.columns.iter().zip(&mut rows.children).peekable();
        let mut push = |(at, text): (usize, &str)| {
            let Some((_, column)) = targets.next_if(|(column, _)| **column == at) else {
                return Ok(true);
            };
            self.push_value(column, text, 1, &wanted.fields[at].name)
        };
        let mut is_kept = true;
        match self.delimiters.quote.map(|quote| self.quoted_fields(line, quote.into())) {
            None => {
                let last = wanted.columns.last().map_or(0, |last| last + 1);
                for field in self.split(line, self.delimiters.levels[0]).take(last).enumerate() {
                    is_kept &= push(field)?;
                }
            }
            Some(Some(fields)) => {
                for field in fields.iter().map(String::as_str).enumerate() {
                    is_kept &= push(field)?;
                }
            }
            Some(None) => {
                let problem = format!("'{}' ends inside quotes", excerpt(line));
                self.malformed
                    .tolerate(0, || (problem, "Read files with line breaks in values as CSV"))?;
                is_kept = false;
            }
        }
        Ok(is_kept || self.malformed.mode == Mode::Permissive)
    }

    /// Says whether all of it could be read. What could not is null.
    #[recursive::recursive]
    fn push_value(
        &self,
        out: &mut Builder,
        text: &str,
        level: usize,
        column: &str,
    ) -> Result<bool, Fault> {
        let is_plain = self.delimiters.quote.is_none();
        if (is_plain && text == self.delimiters.null)
            || (text.is_empty()
                && !out.data_type.is_nested()
                && !matches!(out.data_type, DataType::String | DataType::Binary))
        {
            out.push_null();
            return Ok(true);
        } else if !out.data_type.is_nested() {
            return self.push_scalar(
                out,
                &if is_plain { self.unescaped(text) } else { text.into() },
                column,
            );
        }
        let delimiter =
            |level| self.delimiters.at_level(level).map_err(|error| Fault { at: 0, error });
        let (parts, mut is_whole) = (self.split(text, delimiter(level)?), true);
        for (at, part) in parts.enumerate() {
            is_whole &= match out.data_type {
                DataType::Struct(_) => match out.children.get_mut(at) {
                    Some(field) => self.push_value(field, part, level + 1, column)?,
                    None => true,
                },
                _ if text.is_empty() => true,
                DataType::Array { .. } => {
                    self.push_value(&mut out.children[0], part, level + 1, column)?
                }
                _ => self.push_entry(out, part, delimiter(level + 1)?, level + 2, column)?,
            };
        }
        out.close();
        Ok(is_whole)
    }

    fn push_entry(
        &self,
        map: &mut Builder,
        entry: &str,
        delimiter: u8,
        level: usize,
        column: &str,
    ) -> Result<bool, Fault> {
        let key = self.split(entry, delimiter).next().unwrap_or_default();
        let entries = map.children[0].rows();
        // A map has no null key.
        if key == self.delimiters.null
            || !self.push_scalar(&mut map.children[0], &self.unescaped(key), column)?
        {
            map.children[0].truncate(entries);
            return Ok(key == self.delimiters.null);
        }
        let value = entry.get(key.len() + 1..).unwrap_or(&self.delimiters.null);
        self.push_value(&mut map.children[1], value, level, column)
    }

    fn push_scalar(&self, out: &mut Builder, text: &str, column: &str) -> Result<bool, Fault> {
        if out.data_type == DataType::Binary {
            out.push_bytes(&BASE64_STANDARD.decode(text).unwrap_or_else(|_| text.into()));
        } else if self.values.push(out, text).is_none() {
            out.push_null();
            let problem = format!(
                "The column `{column}` has '{}', which is no {}",
                excerpt(text),
                out.data_type.sql()
            );
            let fix = "Change the column's type. The table's property `mode` is this option";
            return self.malformed.tolerate(0, || (problem, fix)).map(|()| false);
        }
        Ok(true)
    }
}

#[async_trait]
impl Decoder for HiveTextDecoder {
    fn name(&self) -> &'static str {
        "Hive text"
    }

    async fn fields(
        self: Arc<Self>,
        given: Option<Vec<Field>>,
        _: Sample<'_>,
    ) -> Result<Vec<Field>> {
        Ok(given.unwrap_or_default())
    }

    async fn cut(
        self: Arc<Self>,
        file: &InputFile,
        sizing: Sizing,
        _: &Task,
    ) -> Result<Vec<Range<u64>>> {
        // Only the first range passes over lines, so it must hold them all.
        let bytes = if self.delimiters.header_lines > 1 { u64::MAX } else { sizing.split_bytes };
        self.input.cut(file, bytes).await
    }

    fn open(
        self: Arc<Self>,
        file: &InputFile,
        range: Range<u64>,
        wanted: &Arc<Wanted>,
    ) -> Result<Opened> {
        let mut header_lines = if range.start == 0 { self.delimiters.header_lines } else { 0 };
        let (mut window, wanted) = (Window::open(file, range, &self.input)?, wanted.clone());
        let mut rows = Builder::new(&DataType::struct_of(wanted.selected()));
        let line_end = self.input.line_end.clone().unwrap_or_default();
        Ok(Opened::rows(move || {
            if window.is_done() {
                return Ok(None);
            }
            window.feed(|chunk| {
                let mut at = 0;
                while at < chunk.stop
                    && rows.rows() < rows.batch_rows()
                    && let Some((length, with_end)) =
                        line_end.first_line(&chunk.text.as_bytes()[at..], chunk.last)
                {
                    let (line, before) = (&chunk.text[at..at + length], rows.rows());
                    if header_lines > 0 {
                        header_lines -= 1;
                    } else if self
                        .push_line(&mut rows, line, &wanted)
                        .map_err(|it| Fault { at, ..it })?
                    {
                        rows.close();
                    } else {
                        rows.truncate(before);
                    }
                    at += with_end;
                }
                Ok(at)
            })?;
            window.batch(&mut rows).map(Some)
        }))
    }
}
