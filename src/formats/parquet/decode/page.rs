//! A decompressed page of a flat column, whose rows can be read in any order.

use std::ops::Range;

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::errors::{ParquetError, Result};

use super::bits::load;
use super::gather::{Entries, Layout};
use super::malformed;
use super::nulls::Presence;
use super::runs::{KeyRuns, NO_POSITION};
use crate::formats::source::RowSet;

/// With one row in this many wanted, decoding them all is quicker than finding each.
const DENSE_SPACING: usize = 5;

pub struct DataPage {
    /// Among those of the row group.
    pub rows: Range<u32>,
    pub bytes: usize,
    presence: Option<Presence>,
    values: Values,
}

enum Values {
    Plain(Entries),
    Keys(KeyRuns),
}

pub fn unknown_encoding(encoding: Encoding) -> ParquetError {
    ParquetError::NYI(encoding.to_string())
}

/// The definition levels of a page, and its values.
fn sections(page: &Page, is_optional: bool) -> Result<(Bytes, Bytes)> {
    let bytes = page.buffer();
    let (start, length) = match page {
        Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
            (*rep_levels_byte_len as usize, *def_levels_byte_len as usize)
        }
        Page::DataPage { def_level_encoding, .. } if is_optional => match def_level_encoding {
            Encoding::RLE => (4, u32::from_le_bytes(load(bytes, 0)) as usize),
            other => return Err(unknown_encoding(*other)),
        },
        _ => (0, 0),
    };
    match start + length {
        end if end <= bytes.len() => Ok((bytes.slice(start..end), bytes.slice(end..))),
        _ => Err(malformed("a page is shorter than its levels")),
    }
}

impl DataPage {
    pub fn new(page: &Page, rows: Range<u32>, is_optional: bool, layout: Layout) -> Result<Self> {
        let ((levels, values), count) = (sections(page, is_optional)?, rows.len() as u32);
        let presence = if is_optional { Presence::decode(&levels, count)? } else { None };
        let count = presence.as_ref().map_or(count, |presence| presence.rank(count));
        let values = match page.encoding() {
            Encoding::PLAIN => Values::Plain(Entries::new(values, count, layout)?),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                Values::Keys(KeyRuns::new(&values)?)
            }
            other => return Err(unknown_encoding(other)),
        };
        Ok(Self { rows, bytes: page.buffer().len(), presence, values })
    }

    pub fn has_nulls(&self) -> bool {
        self.presence.is_some()
    }

    /// Its own values, unless it has keys of the dictionary's.
    pub fn entries(&self) -> Option<&Entries> {
        match &self.values {
            Values::Plain(entries) => Some(entries),
            Values::Keys(_) => None,
        }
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
        let mut decode = |values: Range<u32>, out: &mut Vec<u32>| match &mut self.values {
            Values::Plain(_) => {
                out.extend(values);
                Ok(())
            }
            Values::Keys(runs) => runs.decode(values, entries, out),
        };
        let Some(presence) = &self.presence else { return decode(rows, out) };
        let mut values = Vec::with_capacity(rows.len() + 16);
        decode(presence.rank(rows.start)..presence.rank(rows.end), &mut values)?;
        presence.spread(rows, values, entries, out);
        Ok(())
    }
}
