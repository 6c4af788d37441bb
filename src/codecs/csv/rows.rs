//! Records to rows.

use std::sync::Arc;

use super::Record;
use crate::codecs::records::{Builder, Fault, Malformed, Mode, ValueReader, excerpt, fix_for};
use crate::error::Result;
use crate::plan::{DataType, Field};

pub struct CsvRows {
    /// A struct of the wanted columns.
    pub rows: Builder,
    /// Each wanted column's position in a record, and its name. The column for malformed records
    /// has no position.
    columns: Vec<(Option<usize>, String)>,
    /// How many fields a record should have.
    pub width: usize,
    /// As in Spark, a mode sees a wrong number of fields only when no column is pruned.
    pub counts_fields: bool,
    values: Arc<ValueReader>,
    malformed: Malformed,
}

impl CsvRows {
    /// `wanted` are positions in `fields`.
    pub fn new(
        fields: &[Field],
        wanted: &[usize],
        values: Arc<ValueReader>,
        malformed: &Malformed,
    ) -> Result<Self> {
        let corrupt = fields.iter().position(|field| field.name == malformed.column);
        let locate = |index: &usize| {
            let position = match corrupt {
                Some(corrupt) if *index >= corrupt => (*index > corrupt).then(|| index - 1),
                _ => Some(*index),
            };
            (position, fields[*index].name.clone())
        };
        let columns: Vec<_> = wanted.iter().map(locate).collect();
        let width = fields.len() - usize::from(corrupt.is_some());
        Ok(Self {
            rows: Builder::new(&DataType::struct_of(wanted.iter().map(|at| fields[*at].clone()))),
            counts_fields: columns.iter().filter(|(position, _)| position.is_some()).count()
                == width,
            columns,
            width,
            values,
            malformed: malformed.for_schema(fields)?,
        })
    }

    pub fn push(&mut self, record: &Record) -> Result<(), Fault> {
        let (lossless, width) = (self.malformed.mode == Mode::Lossless, self.width);
        // Without a mode, only a surplus value counts, since only that would be lost, or a surplus
        // separator that may have been escaped.
        let mut is_malformed = record.width() != width
            && match lossless {
                true => {
                    record.width() > width
                        && ((width..record.width()).any(|index| !record.text(index).is_empty())
                            || (0..width.saturating_sub(1))
                                .any(|index| record.text(index).ends_with('\\')))
                }
                false => self.counts_fields,
            };
        if is_malformed {
            self.malformed.tolerate(record.start, || {
                let (found, shown) = (record.width(), excerpt(record.raw()));
                let problem =
                    format!("The record '{shown}' has {found} columns instead of {width}");
                (problem, "Check the options sep and quote, give a schema with every column")
            })?;
        }
        let (row, mut corrupt) = (self.rows.rows(), None);
        for (column, (position, name)) in self.rows.children.iter_mut().zip(&self.columns) {
            let Some(position) = position else {
                corrupt = Some(column);
                continue;
            };
            let Some(text) = record.value(*position) else {
                continue;
            };
            // Spark loses a value that has blanks around it.
            let is_read = self.values.push(column, text).is_some()
                || (lossless && text.trim_ascii().is_empty())
                || (lossless && self.values.push(column, text.trim_ascii()).is_some());
            if !is_read {
                let checked = self.values.check_unread(&column.data_type, text);
                checked.map_err(|error| Fault { at: record.start, error })?;
                is_malformed = true;
                self.malformed.tolerate(record.start, || {
                    let (shown, wanted) = (excerpt(text), column.data_type.sql());
                    let problem = format!("'{shown}' in the column `{name}` is no {wanted}");
                    let fix = match text.trim_ascii().eq_ignore_ascii_case(name) {
                        true => "If this line names the columns, set the option header to true",
                        false if !text.contains(|c: char| c.is_ascii_digit()) => {
                            "If it stands for null, give it in the option nullValue"
                        }
                        false => fix_for(&column.data_type, text),
                    };
                    (problem, fix)
                })?;
            }
        }
        if let Some(column) = corrupt.filter(|_| is_malformed) {
            column.push_bytes(record.raw().as_bytes());
        }
        match is_malformed && self.malformed.mode == Mode::DropMalformed {
            true => self.rows.truncate(row),
            false => self.rows.close(),
        }
        Ok(())
    }
}
