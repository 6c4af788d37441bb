//! The parts of a decompressed page. The rows of a flat column's can be read in any order.

use std::ops::Range;

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::errors::{ParquetError, Result};

use super::gather::{Entries, Layout};
use super::malformed;
use super::nulls::Presence;
use super::runs::{KeyRuns, NO_POSITION};
use crate::formats::source::RowSet;
use crate::values::bytes::load;

/// With one row in this many wanted, decoding them all is quicker than finding each.
const DENSE_SPACING: usize = 5;

pub struct DataPage {
    /// Among those of the row group.
    pub rows: Range<u32>,
    pub bytes: usize,
    presence: Option<Presence>,
    values: Values,
}

/// What follows a page's levels.
pub enum Values {
    Plain(Entries),
    Keys(KeyRuns),
}

impl Values {
    pub fn new(page: &Page, bytes: Bytes, count: u32, layout: Layout) -> Result<Self> {
        match page.encoding() {
            Encoding::PLAIN => Entries::new(bytes, count, layout).map(Self::Plain),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                KeyRuns::new(&bytes).map(Self::Keys)
            }
            other => Err(unknown_encoding(other)),
        }
    }

    /// Its own values, unless it has keys of the dictionary's.
    pub fn entries(&self) -> Option<&Entries> {
        match self {
            Self::Plain(entries) => Some(entries),
            Self::Keys(_) => None,
        }
    }

    /// Appends the positions of these of its values among so many `entries`.
    pub fn positions(
        &mut self,
        values: Range<u32>,
        entries: u32,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        match self {
            Self::Plain(_) => out.extend(values),
            Self::Keys(runs) => runs.decode(values, entries, out)?,
        }
        Ok(())
    }
}

/// What a page's values are found among: its own, or else the dictionary's.
pub fn entries_of<'a>(
    own: Option<&'a Entries>,
    dictionary: Option<&'a Entries>,
) -> Result<&'a Entries> {
    own.or(dictionary).ok_or_else(|| malformed("a column lacks its dictionary"))
}

fn unknown_encoding(encoding: Encoding) -> ParquetError {
    ParquetError::NYI(encoding.to_string())
}

/// False if it is a page of data.
pub fn take_dictionary(
    page: &Page,
    layout: Layout,
    dictionary: &mut Option<Entries>,
) -> Result<bool> {
    let Page::DictionaryPage { buf, num_values, encoding, .. } = page else { return Ok(false) };
    if !matches!(encoding, Encoding::PLAIN | Encoding::PLAIN_DICTIONARY) {
        return Err(unknown_encoding(*encoding));
    } else if dictionary.is_some() {
        return Err(malformed("a column has two dictionaries"));
    }
    *dictionary = Some(Entries::new(buf.clone(), *num_values, layout)?);
    Ok(true)
}

/// The repetition levels of a page, its definition levels, and its values.
pub fn sections(page: &Page, is_repeated: bool, is_optional: bool) -> Result<[Bytes; 3]> {
    let mut rest = page.buffer().clone();
    let mut next = |length: Option<u32>| {
        let (skipped, length) =
            length.map_or((4, u32::from_le_bytes(load(&rest, 0))), |it| (0, it));
        match skipped + length as usize {
            end if end <= rest.len() => Ok(rest.split_to(end).slice(skipped..)),
            _ => Err(malformed("a page is shorter than its levels")),
        }
    };
    // In the first version of a page, levels follow their length.
    let length_of = |is_there: bool, encoding: Encoding| match encoding {
        _ if !is_there => Ok(Some(0)),
        Encoding::RLE => Ok(None),
        other => Err(unknown_encoding(other)),
    };
    let lengths = match *page {
        Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
            [Some(rep_levels_byte_len), Some(def_levels_byte_len)]
        }
        Page::DataPage { rep_level_encoding, def_level_encoding, .. } => [
            length_of(is_repeated, rep_level_encoding)?,
            length_of(is_optional, def_level_encoding)?,
        ],
        Page::DictionaryPage { .. } => [Some(0); 2],
    };
    Ok([next(lengths[0])?, next(lengths[1])?, rest])
}

impl DataPage {
    pub fn new(page: &Page, rows: Range<u32>, is_optional: bool, layout: Layout) -> Result<Self> {
        let ([_, levels, values], count) = (sections(page, false, is_optional)?, rows.len() as u32);
        let presence = if is_optional { Presence::decode(&levels, count)? } else { None };
        let count = presence.as_ref().map_or(count, |presence| presence.rank(count));
        let values = Values::new(page, values, count, layout)?;
        Ok(Self { rows, bytes: page.buffer().len(), presence, values })
    }

    pub fn has_nulls(&self) -> bool {
        self.presence.is_some()
    }

    pub fn entries(&self) -> Option<&Entries> {
        self.values.entries()
    }

    /// Appends the position of each row's value among so many `entries`, which are the page's own
    /// or the dictionary's. That of a null is `entries`.
    pub fn positions(&mut self, rows: RowSet, entries: u32, out: &mut Vec<u32>) -> Result<()> {
        let (first, span) = (self.rows.start, rows.span());
        let RowSet::Listed(listed) = rows else { return self.all_positions(span, entries, out) };
        let (before, is_plain) = (out.len(), self.entries().is_some());
        match &self.presence {
            None if is_plain => out.extend(listed.iter().map(|row| row - first)),
            _ if span.len() <= listed.len() * DENSE_SPACING => {
                let mut all = Vec::new();
                self.all_positions(span.clone(), entries, &mut all)?;
                out.extend(listed.iter().map(|row| all[(row - span.start) as usize]));
                return Ok(());
            }
            None => out.extend(listed.iter().map(|row| row - first)),
            Some(presence) => {
                let null = if is_plain { entries } else { NO_POSITION };
                out.extend(listed.iter().map(|row| presence.position_or(row - first, null)));
            }
        }
        match &mut self.values {
            Values::Plain(_) => Ok(()),
            Values::Keys(runs) => runs.pick(&mut out[before..], entries),
        }
    }

    fn all_positions(&mut self, rows: Range<u32>, entries: u32, out: &mut Vec<u32>) -> Result<()> {
        let rows = rows.start - self.rows.start..rows.end - self.rows.start;
        let mut decode = |values, out: &mut Vec<u32>| self.values.positions(values, entries, out);
        let Some(presence) = &self.presence else { return decode(rows, out) };
        let mut values = Vec::with_capacity(rows.len() + 16);
        decode(presence.rank(rows.start)..presence.rank(rows.end), &mut values)?;
        presence.spread(rows, values, entries, out);
        Ok(())
    }
}
