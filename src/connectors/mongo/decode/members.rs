//! The columns that a document's members go into.

use arrow::array::ArrayRef;
use foldhash::HashMap;

use super::column::Column;
use super::{Context, Fit, Problem};
use crate::connectors::mongo::raw::Value;
use crate::connectors::mongo::types::Layout;
use crate::error::Result;

/// A key that may appear in a document.
struct Slot {
    /// With its closing NUL.
    key: Vec<u8>,
    /// `None` for a known field that the job does not use.
    column: Option<usize>,
    /// The slot that came next the last time. Documents mostly repeat one order of keys.
    next: usize,
}

pub struct Members {
    /// A column may be shorter than `rows`; the rest of it is null.
    columns: Vec<Column>,
    /// The first stands for the start of a document.
    slots: Vec<Slot>,
    by_key: HashMap<Vec<u8>, usize>,
    refuses_unknown: bool,
    rows: usize,
}

impl Members {
    pub fn new(members: &[(String, Layout)], refuses_unknown: bool) -> Self {
        // No key holds 0xFF, which UTF-8 never uses.
        let start = Slot { key: vec![0xFF, 0], column: None, next: 0 };
        let columns = members.iter().map(|(_, layout)| Column::new(layout)).collect();
        let mut this = Self {
            columns,
            slots: vec![start],
            by_key: HashMap::default(),
            refuses_unknown,
            rows: 0,
        };
        for (column, (name, _)) in members.iter().enumerate() {
            this.add_slot(name, Some(column));
        }
        this
    }

    /// Lets documents hold these fields, which have no column.
    pub fn skip<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        names.for_each(|name| self.add_slot(name, None));
    }

    fn add_slot(&mut self, name: &str, column: Option<usize>) {
        self.by_key.entry(name.into()).or_insert_with(|| {
            self.slots.push(Slot { key: [name.as_bytes(), &[0]].concat(), column, next: 0 });
            self.slots.len() - 1
        });
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn push(&mut self, document: Value, context: &mut Context) -> Fit {
        let (row, mut members, mut previous) = (self.rows, document.members(), 0);
        self.rows += 1;
        loop {
            let expected = self.slots[previous].next;
            let (slot, value) = match members.next_if_key(&self.slots[expected].key) {
                Some(value) => (expected, value?),
                None => {
                    let Some((key, value)) = members.next().transpose()? else {
                        return Ok(());
                    };
                    let Some(&slot) = self.by_key.get(key) else {
                        match self.refuses_unknown {
                            true => return Err(Problem::UnknownField.misfit().within(key)),
                            false => continue,
                        }
                    };
                    self.slots[previous].next = slot;
                    (slot, value)
                }
            };
            let Slot { key, column, .. } = &self.slots[slot];
            if let Some(column) = *column {
                self.columns[column]
                    .put(row, value, context)
                    .map_err(|misfit| misfit.within(&key[..key.len() - 1]))?;
            }
            previous = slot;
        }
    }

    pub fn push_nulls(&mut self, count: usize) {
        self.rows += count;
    }

    /// Adds a row in which only the first column, which must be text, has a value.
    pub fn push_text(&mut self, text: &[u8]) {
        self.replace_text(0, self.rows, text);
        self.rows += 1;
    }

    /// Sets the last row of a text column.
    pub fn replace_text(&mut self, column: usize, row: usize, text: &[u8]) {
        self.columns[column].put_text(row, text);
    }

    pub fn truncate(&mut self, rows: usize) {
        self.rows = self.rows.min(rows);
        self.columns.iter_mut().for_each(|column| column.truncate(rows));
    }

    pub fn is_utf8(&self) -> bool {
        self.columns.iter().all(Column::is_utf8)
    }

    pub fn finish(&mut self) -> Result<Vec<ArrayRef>> {
        let rows = std::mem::take(&mut self.rows);
        self.columns.iter_mut().map(|column| column.finish(rows)).collect()
    }
}
