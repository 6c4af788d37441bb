//! Encoding the chunk of one leaf in one row group.
//!
//! The library writes the pages' headers and the footer. Its encoders take several times as long
//! as these, and some 70 kB for each column before that holds any value.

mod bounds;
mod chunk;
mod codec;
mod dictionary;
mod plain;
mod runs;
mod slots;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::Page;
use parquet::file::writer::SerializedRowGroupWriter;
use parquet::schema::types::ColumnDescPtr;

pub use codec::{Codec, Compressor};

use crate::error::{Error, Result};
use crate::formats::source::RowSet;
use bounds::Bounds;
use chunk::{Chunk, PageSummary};
use dictionary::Dictionary;
use plain::Plain;
use slots::Slots;

/// A page ends at either of these, as in parquet-java.
const PAGE_ROWS: usize = 20_000;
const PAGE_BYTES: usize = 1 << 20;

/// How one leaf is written.
pub struct Leaf {
    pub stored: ColumnDescPtr,
    pub codec: Codec,
    pub has_dictionary: bool,
    pub has_statistics: bool,
    pub has_page_index: bool,
}

pub struct LeafWriter {
    leaf: Arc<Leaf>,
    /// The page in the making.
    rows: usize,
    repetitions: Vec<u16>,
    definitions: Vec<u16>,
    values: Plain,
    dictionary: Dictionary,
    /// False once a page was smaller without it.
    uses_dictionary: bool,
    /// Whether its plain pages shrink enough to be worth compressing, once one has told.
    shrinks: Option<bool>,
    chunk: Chunk,
}

/// Gives the values of a column to the writers of its leaves, and returns how many those are.
pub fn write_column(
    column: &ArrayRef,
    writers: &mut [LeafWriter],
    compressor: &mut Compressor,
) -> Result<usize> {
    let mut count = 0;
    Slots::of_rows(column.len()).for_each_leaf(column, true, &mut |values, slots| {
        let writer = writers.get_mut(count).ok_or_else(|| Error::internal("a leaf too many"))?;
        count += 1;
        writer.write(values, slots, column.len(), compressor)
    })?;
    Ok(count)
}

impl LeafWriter {
    pub fn new(leaf: &Arc<Leaf>) -> Self {
        let values = Plain::new(&leaf.stored);
        Self {
            leaf: leaf.clone(),
            rows: 0,
            repetitions: Vec::new(),
            definitions: Vec::new(),
            dictionary: Dictionary::new(values.clone()),
            uses_dictionary: leaf.has_dictionary
                && leaf.stored.physical_type() != Physical::BOOLEAN,
            values,
            shrinks: None,
            chunk: Chunk::default(),
        }
    }

    fn write(
        &mut self,
        values: &dyn Array,
        slots: &Slots,
        rows: usize,
        compressor: &mut Compressor,
    ) -> Result<()> {
        self.rows += rows;
        self.repetitions.extend_from_slice(&slots.repetitions);
        self.definitions.extend_from_slice(&slots.definitions);
        self.values.append(values, RowSet::of(&slots.positions))?;
        if self.rows >= PAGE_ROWS || self.page_bytes() >= PAGE_BYTES {
            self.end_page(compressor)?;
        }
        Ok(())
    }

    fn page_bytes(&self) -> usize {
        self.values.bytes().len() + (self.repetitions.len() + self.definitions.len()) / 4
    }

    /// About how large the chunk would be if it ended now.
    pub fn encoded_bytes(&self) -> usize {
        self.chunk.bytes() + self.dictionary.entries().bytes().len() + self.page_bytes()
    }

    pub fn memory(&self) -> usize {
        let levels = self.repetitions.capacity() + self.definitions.capacity();
        self.chunk.bytes() + self.dictionary.memory() + self.values.memory() + 2 * levels
    }

    fn end_page(&mut self, compressor: &mut Compressor) -> Result<()> {
        let (stored, mut body) = (&*self.leaf.stored, compressor.empty_buffer());
        runs::push_levels(&mut body, &self.repetitions, stored.max_rep_level());
        runs::push_levels(&mut body, &self.definitions, stored.max_def_level());
        let keys = self.uses_dictionary.then(|| self.dictionary.keys_of(&self.values)).flatten();
        self.uses_dictionary = keys.is_some();
        let entries = self.dictionary.entries();
        match &keys {
            Some(keys) => runs::push_keys(&mut body, keys, entries.len()),
            None if stored.physical_type() == Physical::BOOLEAN => {
                runs::push_packed(&mut body, self.values.bytes(), 1)
            }
            None => body.extend_from_slice(self.values.bytes()),
        }
        let bounds = match &keys {
            _ if !self.leaf.has_statistics => Bounds::Unknown,
            Some(keys) => Bounds::of(stored, entries, self.dictionary.used_by(keys).into_iter()),
            None => Bounds::of(stored, &self.values, 0..self.values.len()),
        };
        let summary = PageSummary {
            rows: std::mem::take(&mut self.rows),
            nulls: self.definitions.len() - self.values.len(),
            text_bytes: self.values.text_bytes(),
            bounds,
        };
        let shrinks = if keys.is_some() { &mut None } else { &mut self.shrinks };
        let plain_bytes = body.len();
        let page = Page::DataPage {
            buf: compressor.compress(body, shrinks)?,
            num_values: self.definitions.len() as u32,
            encoding: if keys.is_some() { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN },
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        self.repetitions.clear();
        self.definitions.clear();
        self.values.clear();
        self.chunk.push(page, plain_bytes, summary).map_err(Error::internal)
    }

    pub fn finish(
        mut self,
        group: &mut SerializedRowGroupWriter<'_, Vec<u8>>,
        compressor: &mut Compressor,
    ) -> Result<()> {
        if self.rows > 0 {
            self.end_page(compressor)?;
        }
        if self.chunk.needs_dictionary() {
            let (entries, mut body) = (self.dictionary.entries(), compressor.empty_buffer());
            body.extend_from_slice(entries.bytes());
            let page = Page::DictionaryPage {
                buf: compressor.compress(body, &mut None)?,
                num_values: entries.len() as u32,
                encoding: Encoding::PLAIN,
                is_sorted: false,
            };
            self.chunk.set_dictionary(page, entries.bytes().len()).map_err(Error::internal)?;
        }
        self.chunk.append_to(group, &self.leaf).map_err(Error::internal)
    }
}
