//! A column of lists of flat values, decoded a batch at a time from its first row on.

use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, NullBufferBuilder};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType as Arrow, FieldRef};
use parquet::basic::Repetition;
use parquet::column::page::PageReader;
use parquet::errors::Result;

use super::chunk::Chunk;
use super::gather::{Entries, Layout, NewGather, gather_for};
use super::malformed;
use super::page::{Values, entries_of, sections, take_dictionary};
use super::runs::KeyRuns;
use crate::formats::source::bits_where;

/// So many levels are decoded at once.
const WINDOW: u32 = 4096;

pub struct ListReader {
    pages: Box<dyn PageReader>,
    element: FieldRef,
    layout: Layout,
    new_gather: NewGather,
    batch_rows: usize,
    /// The definition levels from which a slot has an item, and that item a value.
    has_item: u32,
    has_value: u32,
    dictionary: Option<Entries>,
    page: Option<ListPage>,
}

/// A slot is an item, or a list that has none. A list may go on in the next page.
struct ListPage {
    repetitions: KeyRuns,
    definitions: KeyRuns,
    values: Values,
    slots: u32,
    next_slot: u32,
    next_value: u32,
}

impl ListReader {
    /// `None` if the chunk is left to the library, which would read it as `data_type`.
    pub fn new(chunk: &Arc<Chunk>, data_type: &Arrow, batch_rows: u32) -> Result<Option<Self>> {
        let (Arrow::List(element), leaf) = (data_type, chunk.leaf()) else { return Ok(None) };
        let gather = gather_for(leaf, element.data_type()).filter(|_| !chunk.has_rare_encoding());
        let Some((layout, new_gather)) = gather else { return Ok(None) };
        let is_optional = leaf.self_type().get_basic_info().repetition() == Repetition::OPTIONAL;
        let has_value = leaf.max_def_level() as u32;
        Ok(Some(Self {
            pages: chunk.pages()?,
            element: element.clone(),
            layout,
            new_gather,
            batch_rows: batch_rows as usize,
            has_item: has_value - u32::from(is_optional),
            has_value,
            dictionary: None,
            page: None,
        }))
    }

    /// False at the chunk's end.
    fn has_slots(&mut self) -> Result<bool> {
        while self.page.as_ref().is_none_or(|page| page.next_slot == page.slots) {
            self.page = None;
            let Some(page) = self.pages.get_next_page()? else { return Ok(false) };
            if take_dictionary(&page, self.layout, &mut self.dictionary)? {
                continue;
            }
            let ([repetitions, definitions, values], slots) =
                (sections(&page, true, true)?, page.num_values());
            let mut definitions =
                KeyRuns::of_width(definitions, self.has_value.ilog2() as usize + 1)?;
            let (mut count, mut levels) = (0, Vec::new());
            for start in (0..slots).step_by(WINDOW as usize) {
                levels.clear();
                definitions.decode(
                    start..slots.min(start + WINDOW),
                    self.has_value + 1,
                    &mut levels,
                )?;
                count += count_of(&levels, self.has_value);
            }
            self.page = Some(ListPage {
                repetitions: KeyRuns::of_width(repetitions, 1)?,
                definitions,
                values: Values::new(&page, values, count, self.layout)?,
                slots,
                next_slot: 0,
                next_value: 0,
            });
        }
        Ok(true)
    }

    pub fn next_batch(&mut self) -> Result<Option<ArrayRef>> {
        let (has_item, has_value) = (self.has_item, self.has_value);
        let (mut gather, mut item_nulls) =
            ((self.new_gather)(self.batch_rows), NullBufferBuilder::new(0));
        // For each row, its first item and the level of its first slot. The next row has a place too.
        let (mut offsets, mut levels) =
            (vec![0; self.batch_rows + 1], vec![0; self.batch_rows + 1]);
        let (mut rows, mut items, mut is_full) = (0, 0, false);
        let (mut repetitions, mut definitions, mut positions) =
            (Vec::new(), Vec::new(), Vec::new());
        while !is_full && self.has_slots()? {
            let Some(page) = &mut self.page else { break };
            let window = page.next_slot..page.slots.min(page.next_slot + WINDOW);
            [&mut repetitions, &mut definitions, &mut positions].into_iter().for_each(Vec::clear);
            page.repetitions.decode(window.clone(), 2, &mut repetitions)?;
            page.definitions.decode(window, has_value + 1, &mut definitions)?;
            if rows + count_of(&repetitions, 0) as usize > self.batch_rows {
                let mut starts = (0..repetitions.len()).filter(|slot| repetitions[*slot] == 0);
                definitions.truncate(starts.nth(self.batch_rows - rows).unwrap_or(0));
                is_full = true;
            }
            if rows == 0 && repetitions[0] != 0 {
                return Err(malformed("a column starts in the middle of a list"));
            }
            let items_before = items;
            for (repetition, definition) in repetitions.iter().zip(&definitions) {
                (offsets[rows], levels[rows]) = (items as i32, *definition);
                rows += usize::from(*repetition == 0);
                items += usize::from(*definition >= has_item);
            }
            if items > i32::MAX as usize {
                return Err(malformed("the lists of a few thousand rows have two billion items"));
            }
            let values = page.next_value..page.next_value + count_of(&definitions, has_value);
            (page.next_slot, page.next_value) =
                (page.next_slot + definitions.len() as u32, values.end);
            let null = entries_of(page.values.entries(), self.dictionary.as_ref())?.len;
            page.values.positions(values, null, &mut positions)?;
            if positions.len() == items - items_before {
                item_nulls.append_n_non_nulls(positions.len());
            } else {
                let mut present = std::mem::take(&mut positions).into_iter();
                let position = |level: &u32| {
                    if *level == has_value { present.next().unwrap_or(null) } else { null }
                };
                positions
                    .extend(definitions.iter().filter(|level| **level >= has_item).map(position));
                item_nulls.append_buffer(&bits_where(&positions, |at| at != null).into());
            }
            gather
                .take(entries_of(page.values.entries(), self.dictionary.as_ref())?, &positions)?;
        }
        if rows == 0 {
            return Ok(None);
        }
        offsets.truncate(rows);
        offsets.push(items as i32);
        let nulls = NullBuffer::new(bits_where(&levels[..rows], |level| level + 1 >= has_item));
        let values = gather.finish(self.element.data_type(), item_nulls.finish())?;
        let (offsets, nulls) =
            (OffsetBuffer::new(offsets.into()), Some(nulls).filter(|it| it.null_count() > 0));
        Ok(Some(Arc::new(ListArray::try_new(self.element.clone(), offsets, values, nulls)?)))
    }
}

fn count_of(levels: &[u32], wanted: u32) -> u32 {
    levels.iter().map(|level| u32::from(*level == wanted)).sum()
}
