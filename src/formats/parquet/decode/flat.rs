//! A column that lies in no struct or list, with plain or dictionary pages.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{ArrayRef, NullBufferBuilder};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType as Arrow;
use parquet::column::page::{PageMetadata, PageReader};
use parquet::errors::Result;

use super::chunk::Chunk;
use super::gather::{Entries, Layout, NewGather, gather_for};
use super::page::{DataPage, entries_of, take_dictionary};
use super::{malformed, miscounted};
use crate::formats::source::{Access, RowSet, bits_where};

pub struct FlatReader {
    pages: Pages,
    data_type: Arrow,
    new_gather: NewGather,
}

/// A page is read and decompressed only if one of its rows is asked for.
struct Pages {
    chunk: Arc<Chunk>,
    layout: Layout,
    reader: Option<Box<dyn PageReader>>,
    dictionary: Option<Entries>,
    /// In their order, with gaps for those that were passed over.
    loaded: VecDeque<DataPage>,
    /// The first row of the reader's next page.
    next_row: u32,
}

impl FlatReader {
    /// `None` if the chunk is left to the library, which would read it as `data_type`.
    pub fn new(chunk: &Arc<Chunk>, data_type: &Arrow) -> Option<Self> {
        if chunk.has_rare_encoding() {
            return None;
        }
        let (layout, new_gather) = gather_for(chunk.leaf(), data_type)?;
        let (chunk, loaded) = (chunk.clone(), VecDeque::new());
        let pages = Pages { chunk, layout, reader: None, dictionary: None, loaded, next_row: 0 };
        Some(Self { pages, data_type: data_type.clone(), new_gather })
    }

    pub fn values(&mut self, mut rows: RowSet, access: Access) -> Result<ArrayRef> {
        let mut gather = (self.new_gather)(rows.len());
        let (mut nulls, mut positions) = (NullBufferBuilder::new(rows.len()), Vec::new());
        while rows.len() > 0 {
            if access == Access::Last {
                self.release(rows.span().start);
            }
            let (page, dictionary) = self.pages.holding(rows.span().start)?;
            let own;
            (own, rows) = rows.split_before(page.rows.end);
            if let (RowSet::Run { start, end }, Some(entries)) = (own, page.entries())
                && !page.has_nulls()
            {
                gather.take_range(entries, start - page.rows.start..end - page.rows.start)?;
                nulls.append_n_non_nulls(own.len());
                continue;
            }
            let null = entries_of(page.entries(), dictionary)?.len;
            positions.clear();
            page.positions(own, null, &mut positions)?;
            gather.take(entries_of(page.entries(), dictionary)?, &positions)?;
            match page.has_nulls() {
                true => nulls.append_buffer(&bits_where(&positions, |at| at != null).into()),
                false => nulls.append_n_non_nulls(own.len()),
            }
        }
        gather.finish(&self.data_type, nulls.finish())
    }

    /// `None` if some of the rows are in a plain page.
    pub fn keys(&mut self, mut rows: RowSet) -> Result<Option<Vec<u32>>> {
        let mut keys = Vec::with_capacity(rows.len() + 16);
        while rows.len() > 0 {
            let (page, dictionary) = self.pages.holding(rows.span().start)?;
            let (None, Some(dictionary)) = (page.entries(), dictionary) else { return Ok(None) };
            let own;
            (own, rows) = rows.split_before(page.rows.end);
            page.positions(own, dictionary.len, &mut keys)?;
        }
        Ok(Some(keys))
    }

    pub fn dictionary_len(&mut self) -> Result<Option<usize>> {
        if self.pages.next_row == 0 && self.pages.peek()?.is_some_and(|next| next.is_dict) {
            self.pages.load_next()?;
        }
        Ok(self.pages.dictionary.as_ref().map(|entries| entries.len as usize))
    }

    /// Its entries and then a null, if they make an array.
    pub fn dictionary(&self) -> Option<ArrayRef> {
        let entries = self.pages.dictionary.as_ref()?;
        let positions = Vec::from_iter(0..=entries.len);
        let mut gather = (self.new_gather)(positions.len());
        gather.take(entries, &positions).ok()?;
        let nulls = NullBuffer::new(bits_where(&positions, |at| at != entries.len));
        gather.finish(&self.data_type, Some(nulls)).ok()
    }

    pub fn release(&mut self, before: u32) {
        while self.pages.loaded.pop_front_if(|page| page.rows.end <= before).is_some() {}
    }

    pub fn held(&self) -> usize {
        let of_pages: usize = self.pages.loaded.iter().map(|page| page.bytes).sum();
        of_pages + self.pages.dictionary.as_ref().map_or(0, Entries::bytes)
    }
}

impl Pages {
    fn reader(&mut self) -> Result<&mut Box<dyn PageReader>> {
        let reader = self.reader.take().map_or_else(|| self.chunk.pages(), Ok)?;
        Ok(self.reader.insert(reader))
    }

    fn peek(&mut self) -> Result<Option<PageMetadata>> {
        let reader = self.reader()?;
        // The library panics at a header that lacks the part for its kind of page.
        catch_unwind(AssertUnwindSafe(|| reader.peek_next_page()))
            .unwrap_or_else(|_| Err(malformed("a page's header is incomplete")))
    }

    /// The page that holds a row, and the dictionary.
    fn holding(&mut self, row: u32) -> Result<(&mut DataPage, Option<&Entries>)> {
        while self.next_row <= row {
            let next = self.peek()?.ok_or_else(miscounted)?;
            match next.num_levels.filter(|_| !next.is_dict) {
                Some(rows) if rows <= (row - self.next_row) as usize => {
                    self.reader()?.skip_next_page()?;
                    self.next_row += rows as u32;
                }
                _ => self.load_next()?,
            }
        }
        let at = self.loaded.partition_point(|page| page.rows.end <= row);
        let page = self.loaded.get_mut(at).filter(|page| page.rows.contains(&row));
        Ok((page.ok_or_else(miscounted)?, self.dictionary.as_ref()))
    }

    fn load_next(&mut self) -> Result<()> {
        let page = self.reader()?.get_next_page()?.ok_or_else(miscounted)?;
        if take_dictionary(&page, self.layout, &mut self.dictionary)? {
            return Ok(());
        }
        let (start, all) = (self.next_row, self.chunk.rows());
        let end = start.checked_add(page.num_values()).filter(|end| *end <= all);
        self.next_row = end.ok_or_else(miscounted)?;
        let has_rows = |next: PageMetadata| next.num_levels.is_some_and(|rows| rows > 0);
        if self.next_row == all && self.peek()?.is_some_and(has_rows) {
            return Err(miscounted());
        }
        if self.next_row > start {
            let is_optional = self.chunk.leaf().max_def_level() > 0;
            let page = DataPage::new(&page, start..self.next_row, is_optional, self.layout)?;
            self.loaded.push_back(page);
        }
        Ok(())
    }
}
