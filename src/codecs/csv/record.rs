//! The fields of one record, as positions in its text. Only a field that holds escapes is copied.

use super::CsvSyntax;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Bare,
    Quoted,
    /// The span lies in the record's `unescaped` text.
    Copied,
}

#[derive(Clone, Copy)]
pub(super) struct Span {
    start: u32,
    end: u32,
    pub origin: Origin,
}

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize, origin: Origin) -> Self {
        Self { start: start as u32, end: end as u32, origin }
    }
}

/// The record that a tokenizer has just read.
pub struct Record<'a> {
    pub(super) syntax: &'a CsvSyntax,
    pub(super) text: &'a str,
    pub(super) spans: Vec<Span>,
    pub(super) unescaped: String,
    pub start: usize,
    /// Where the record's line end starts.
    pub(super) end: usize,
}

impl Record<'_> {
    #[inline]
    pub fn width(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub fn raw(&self) -> &str {
        &self.text[self.start..self.end]
    }

    #[inline]
    pub fn text(&self, index: usize) -> &str {
        let Span { start, end, origin } = self.spans[index];
        let text = if origin == Origin::Copied { &self.unescaped } else { self.text };
        &text[start as usize..end as usize]
    }

    /// `None` for a null, or a field that the record lacks.
    #[inline]
    pub fn value(&self, index: usize) -> Option<&str> {
        let span = self.spans.get(index)?;
        let text = match span.origin {
            _ if span.start != span.end => self.text(index),
            Origin::Bare => return None,
            _ => &self.syntax.empty,
        };
        (text != self.syntax.null).then_some(text)
    }

    /// Turns the `\r\n` in each value into `\n`.
    pub(super) fn drop_carriage_returns(&mut self) {
        for index in 0..self.width() {
            if self.text(index).contains("\r\n") {
                let (value, start) = (self.text(index).replace("\r\n", "\n"), self.unescaped.len());
                self.unescaped.push_str(&value);
                self.spans[index] = Span::new(start, self.unescaped.len(), Origin::Copied);
            }
        }
    }
}
