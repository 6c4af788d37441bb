//! Work on all the bytes of a column at once, which is quicker than a short value at a time.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int32Array, ListArray, StringArray};
use arrow::buffer::OffsetBuffer;
use memchr::memmem::Finder;

use crate::error::Result;
use crate::plan::{DataType, list_element};
use crate::values::arrays::{Span, checked_texts};
use crate::values::bytes::{SPARE_BYTES, push_start};
use crate::values::marks::Marks;
use crate::values::sizes::check_bytes;

/// Where the values lie among an array's bytes.
fn extent(texts: &StringArray) -> Span {
    let offsets = texts.value_offsets();
    offsets[0] as usize..offsets[texts.len()] as usize
}

/// The position of the next byte that is not ASCII.
#[inline]
fn next_wide(bytes: &[u8], from: usize) -> Option<usize> {
    let (words, rest) = bytes[from..].as_chunks();
    for (at, word) in words.iter().enumerate() {
        let high_bits = u64::from_le_bytes(*word) & u64::from_le_bytes([0x80; 8]);
        if high_bits != 0 {
            return Some(from + at * 8 + high_bits.trailing_zeros() as usize / 8);
        }
    }
    Some(bytes.len() - rest.len() + rest.iter().position(|byte| !byte.is_ascii())?)
}

/// The characters that are not ASCII, each with its position.
fn wide_characters(text: &str) -> impl Iterator<Item = (usize, char)> {
    let next = |from| {
        let at = next_wide(text.as_bytes(), from)?;
        Some((at, text.get(at..)?.chars().next()?))
    };
    std::iter::successors(next(0), move |(at, c)| next(at + c.len_utf8()))
}

fn whole_text(texts: &StringArray) -> Option<&str> {
    simdutf8::basic::from_utf8(&texts.value_data()[extent(texts)]).ok()
}

/// The number of characters in each value. `None` if a null row hides bytes that are not text.
pub fn lengths(texts: &StringArray) -> Option<ArrayRef> {
    let (offsets, start, mut row) = (texts.value_offsets(), extent(texts).start, 0);
    let mut lengths: Vec<_> = offsets.windows(2).map(|ends| ends[1] - ends[0]).collect();
    let is_ascii = texts.value_data()[extent(texts)].is_ascii();
    for (at, c) in wide_characters(if is_ascii { "" } else { whole_text(texts)? }) {
        while offsets[row + 1] as usize <= start + at {
            row += 1;
        }
        lengths[row] -= c.len_utf8() as i32 - 1;
    }
    Some(Arc::new(Int32Array::new(lengths.into(), texts.nulls().cloned())))
}

/// The values in upper or lower case. `None` unless each character becomes one of its own size,
/// whatever its neighbours are.
pub fn with_case<Cased: Iterator<Item = char>>(
    texts: &StringArray,
    of_ascii: impl Fn(&u8) -> u8,
    of_any: impl Fn(char) -> Cased,
) -> Option<Result<ArrayRef>> {
    let text = whole_text(texts)?;
    let (mut bytes, mut last) = (Vec::from_iter(text.as_bytes().iter().map(of_ascii)), ('a', 'a'));
    for (at, c) in wide_characters(text) {
        if last.0 != c {
            let mut cased = of_any(c);
            let only = cased.next().filter(|_| cased.next().is_none() && c != 'Σ');
            last = (c, only.filter(|only| only.len_utf8() == c.len_utf8())?);
        }
        last.1.encode_utf8(&mut bytes[at..]);
    }
    let offsets = match texts.value_offsets()[0] {
        0 => texts.offsets().clone(),
        _ => OffsetBuffer::from_lengths(texts.offsets().lengths()),
    };
    Some(checked_texts(offsets, bytes, texts.nulls().cloned()))
}

/// Each value's pieces between the occurrences of an ASCII character.
pub fn split_at_byte(texts: &StringArray, separator: u8) -> Result<ArrayRef> {
    let (all, Span { start, end }) = (texts.value_data(), extent(texts));
    let (own, mut separators) = (&all[start..end], Vec::new());
    Marks::new([separator; 3], own).visit(own, 0, |at| {
        separators.push((start + at) as u32);
        true
    });
    let count = separators.len() + texts.len();
    check_bytes(count * size_of::<i32>())?;
    let (mut piece_ends, mut list_ends) = (Vec::with_capacity(count + 1), vec![0]);
    let (mut bytes, mut from, mut used) = (Vec::with_capacity(end - start + SPARE_BYTES), start, 0);
    piece_ends.push(0);
    for row_end in texts.value_offsets()[1..].iter().map(|end| *end as usize) {
        while from <= row_end {
            let piece_end = separators.get(used).map_or(row_end, |at| row_end.min(*at as usize));
            push_start::<32>(&mut bytes, &all[from..], piece_end - from);
            piece_ends.push(bytes.len() as i32);
            (from, used) = (piece_end + 1, used + usize::from(piece_end < row_end));
        }
        list_ends.push(piece_ends.len() as i32 - 1);
        from = row_end;
    }
    let pieces = checked_texts(OffsetBuffer::new(piece_ends.into()), bytes, None)?;
    let (element, offsets) = (list_element(&DataType::String), OffsetBuffer::new(list_ends.into()));
    Ok(Arc::new(ListArray::try_new(element, offsets, pieces, texts.nulls().cloned())?))
}

/// Where a constant, which is not empty, occurs in a column's values.
pub struct Occurrences<'a> {
    finder: Finder<'a>,
    bytes: &'a [u8],
    next: Option<usize>,
}

impl<'a> Occurrences<'a> {
    pub fn new(needle: &'a str, texts: &'a StringArray) -> Self {
        let (finder, Span { start, end }) = (Finder::new(needle), extent(texts));
        let bytes = &texts.value_data()[..end];
        Self { next: finder.find(&bytes[start..]).map(|at| start + at), finder, bytes }
    }

    /// The first within a span of the column's bytes. No span may start before an earlier one.
    #[inline]
    pub fn first_in(&mut self, span: Span) -> Option<Span> {
        if self.next? < span.start {
            self.next = self.finder.find(&self.bytes[span.start..]).map(|at| span.start + at);
        }
        let found = self.next?..self.next? + self.finder.needle().len();
        (found.end <= span.end).then_some(found)
    }
}
