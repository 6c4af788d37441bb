//! A row's packet, cut into its cells.

use mysql_common::constants::ColumnType;

use super::text;
use crate::connectors::jdbc::cells::CellsBuilder;
use crate::connectors::jdbc::link::{Format, Heading, Linked};
use crate::connectors::jdbc::socket::malformed;

const NULL: u8 = 0xfb;
/// The first two bits of a binary row's bitmap of nulls are unused.
const FIRST_BIT: usize = 2;

/// How a result's rows are laid out. A width is that of a column's values, or 0 if each one
/// starts with its length.
pub enum Layout {
    Text,
    Binary { widths: Vec<u8> },
    BinaryAsText { widths: Vec<u8>, headings: Vec<Heading> },
}

impl Layout {
    pub fn new(headings: &[Heading], prepared_as: Option<Format>) -> Self {
        let widths = headings.iter().map(width).collect();
        match prepared_as {
            None => Self::Text,
            Some(Format::Binary) => Self::Binary { widths },
            Some(Format::Text) => Self::BinaryAsText { widths, headings: headings.to_vec() },
        }
    }

    #[inline]
    pub fn push(&self, row: &[u8], cells: &mut CellsBuilder) -> Linked<()> {
        let pushed = match self {
            Self::Text => push_text(row, cells),
            Self::Binary { widths } => push_binary(row, widths, cells),
            Self::BinaryAsText { widths, headings } => push_as_text(row, widths, headings, cells),
        };
        pushed.ok_or_else(|| malformed("a row that does not fit its columns"))
    }
}

pub fn column_type(heading: &Heading) -> Option<ColumnType> {
    ColumnType::try_from(u8::try_from(heading.type_id).ok()?).ok()
}

fn width(heading: &Heading) -> u8 {
    use ColumnType::*;
    match column_type(heading) {
        Some(MYSQL_TYPE_TINY) => 1,
        Some(MYSQL_TYPE_SHORT | MYSQL_TYPE_YEAR) => 2,
        Some(MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG | MYSQL_TYPE_FLOAT) => 4,
        Some(MYSQL_TYPE_LONGLONG | MYSQL_TYPE_DOUBLE) => 8,
        _ => 0,
    }
}

#[inline]
fn take<'a>(rest: &mut &'a [u8], count: usize) -> Option<&'a [u8]> {
    let (taken, after) = rest.split_at_checked(count)?;
    *rest = after;
    Some(taken)
}

/// A value that starts with its length.
#[inline]
fn take_counted<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length_bytes = match *take(rest, 1)?.first()? {
        length @ ..=0xfa => return take(rest, length.into()),
        0xfc => take(rest, 2)?,
        0xfd => take(rest, 3)?,
        0xfe => take(rest, 8)?,
        _ => return None,
    };
    take(rest, usize::try_from(little_endian(length_bytes)).ok()?)
}

#[inline]
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

fn push_text(mut rest: &[u8], cells: &mut CellsBuilder) -> Option<()> {
    let pushed = cells.push_row(|_| match rest.first() {
        Some(&NULL) => take(&mut rest, 1).map(|_| None).ok_or(()),
        _ => take_counted(&mut rest).map(Some).ok_or(()),
    });
    pushed.ok().filter(|()| rest.is_empty())
}

struct BinaryRow<'a> {
    widths: &'a [u8],
    nulls: &'a [u8],
    rest: &'a [u8],
}

impl<'a> BinaryRow<'a> {
    #[inline]
    fn new(row: &'a [u8], widths: &'a [u8]) -> Option<Self> {
        let bitmap_bytes = (widths.len() + FIRST_BIT).div_ceil(8);
        let (nulls, rest) = row.strip_prefix(&[0])?.split_at_checked(bitmap_bytes)?;
        Some(Self { widths, nulls, rest })
    }

    /// The cells must be taken in order.
    #[inline]
    fn cell(&mut self, position: usize) -> Option<Option<&'a [u8]>> {
        let bit = position + FIRST_BIT;
        if *self.nulls.get(bit / 8)? & (1 << (bit % 8)) != 0 {
            return Some(None);
        }
        match *self.widths.get(position)? {
            0 => take_counted(&mut self.rest).map(Some),
            width => take(&mut self.rest, width.into()).map(Some),
        }
    }
}

#[inline]
fn push_binary(row: &[u8], widths: &[u8], cells: &mut CellsBuilder) -> Option<()> {
    let mut row = BinaryRow::new(row, widths)?;
    cells.push_row(|position| row.cell(position).ok_or(())).ok().filter(|()| row.rest.is_empty())
}

fn push_as_text(
    row: &[u8],
    widths: &[u8],
    headings: &[Heading],
    cells: &mut CellsBuilder,
) -> Option<()> {
    let mut row = BinaryRow::new(row, widths)?;
    let mut texts = Vec::with_capacity(headings.len());
    for (position, heading) in headings.iter().enumerate() {
        texts.push(match row.cell(position)? {
            Some(bytes) => Some(text::of(bytes, heading)?),
            None => None,
        });
    }
    let pushed = cells.push_row(|position| texts.get(position).map(Option::as_deref).ok_or(()));
    pushed.ok().filter(|()| row.rest.is_empty())
}
