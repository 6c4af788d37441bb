//! Records whose bounds are in doubt: two stray quotes make one record of several rows, and a line
//! break outside quotes makes several records of one row.

use memchr::memmem;

use super::record::{Origin, Record};
use super::tokenizer::opens;
use crate::codecs::records::{Fault, Mode, excerpt};

/// What the rows of a file are expected to be like.
#[derive(Clone, Copy)]
pub struct Table {
    /// The number of columns, once it is known.
    pub width: Option<usize>,
    pub mode: Mode,
    /// Whether the file's writer is known to leave no stray quotes.
    pub is_well_quoted: bool,
}

/// What follows a record that may be only the start of a row.
pub(super) enum Continuation {
    None,
    /// The next line is not yet in the text.
    Unknown,
    Likely(Fault),
}

fn pieces<'a>(text: &'a [u8], separator: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let found = match separator {
            [byte] => memchr::memchr(*byte, text),
            _ => memmem::find(text, separator),
        };
        rest = found.map(|at| &text[at + separator.len()..]);
        Some(&text[..found.unwrap_or(text.len())])
    })
}

impl Record<'_> {
    /// Each line of a text with its end. The last has none, and may be empty.
    fn lines<'t>(&'t self, text: &'t str) -> impl Iterator<Item = (&'t [u8], &'t [u8])> {
        let mut rest = Some(text.as_bytes());
        std::iter::from_fn(move || {
            let text = rest?;
            let line = self.syntax.line_end.first_line(text, false);
            rest = line.map(|(_, with_end)| &text[with_end..]);
            let (length, with_end) = line.unwrap_or((text.len(), text.len()));
            Some((&text[..length], &text[length..with_end]))
        })
    }

    #[inline]
    pub(super) fn spans_lines(&self, text: &str) -> bool {
        self.syntax.line_end.first_line(text.as_bytes(), false).is_some()
    }

    /// Empty at the end of a file.
    fn line_end(&self) -> &[u8] {
        let rest = &self.text.as_bytes()[self.end..];
        &rest[..self.syntax.line_end.opening(rest).unwrap_or(0)]
    }

    /// The error for a record with a quoted value whose lines each look like a whole row.
    #[cold]
    pub(super) fn swallowed_rows(&self, table: &Table) -> Option<Fault> {
        if table.is_well_quoted {
            return None;
        }
        let column = (0..self.width()).position(|index| self.spans_lines(self.text(index)))?;
        let widths = self.line_widths();
        let (first, last) = (*widths.first()?, *widths.last()?);
        let fits =
            first == self.width() || table.width.map_or(widths.len() > 2, |width| first == width);
        // A few ragged rows among many are still rows.
        let alike = widths.iter().filter(|width| **width == first).count();
        let are_rows = first > 1 && last == first && fits && 4 * alike >= 3 * widths.len();
        if !are_rows || self.is_quoted_on_purpose(column) {
            return None;
        }
        let message = format!(
            "Column {} opens a quote that spans {} lines, which look like whole rows of {first} \
             columns: {}\nIf they are rows, and quotes are plain text in this file, set the option \
             quote to ''. If they hold one value, set the option multiLine to true.",
            column + 1,
            self.lines(self.raw()).count(),
            excerpt(self.raw())
        );
        Some(Fault::loss(self.start, message))
    }

    /// How many fields each line would have if the quotes around line breaks were plain text.
    /// Blank lines and comments are left out.
    fn line_widths(&self) -> Vec<usize> {
        let (mut widths, mut width) = (Vec::new(), 0);
        for text in (0..self.width()).map(|index| self.text(index)) {
            if !self.spans_lines(text) {
                width += 1;
                continue;
            }
            for (number, (line, end)) in self.lines(text).enumerate() {
                let is_inside = number > 0 && !end.is_empty();
                if is_inside && (line.is_empty() || opens(line, &self.syntax.comment)) {
                    continue;
                }
                width += pieces(line, &self.syntax.separator).count();
                if !end.is_empty() {
                    widths.push(std::mem::take(&mut width));
                }
            }
        }
        widths.push(width);
        widths
    }

    /// Whether the value has a trait that rows between stray quotes would not have.
    fn is_quoted_on_purpose(&self, column: usize) -> bool {
        let (syntax, value, own_end) = (self.syntax, self.text(column), self.line_end());
        let lines = || self.lines(value);
        let fields = |line| pieces(line, &syntax.separator);
        let has_other_line_ends = !own_end.is_empty() && lines().all(|(_, end)| end != own_end);
        // A quote alone may have been an empty field, `""`.
        let has_escaped_quote = lines().flat_map(|(line, _)| fields(line)).any(|field| {
            field.len() > syntax.quote.len() && memmem::find(field, &syntax.quote).is_some()
        });
        let quotes_every_field =
            self.width() > 1 && self.spans.iter().all(|span| span.origin != Origin::Bare);
        // A blank follows a comma in prose, and not one between fields.
        let after_separators =
            || lines().flat_map(|(line, _)| fields(line).skip(1)).filter_map(<[u8]>::first);
        let is_prose = syntax.separator.iter().all(|byte| matches!(byte, b',' | b';'))
            && !syntax.trim_start
            && after_separators().next().is_some()
            && after_separators().all(|byte| *byte == b' ')
            && !(1..self.width()).any(|index| self.text(index).starts_with(' '));
        has_other_line_ends || has_escaped_quote || quotes_every_field || is_prose
    }

    /// Whether the line end is one that may belong to a value: it follows a backslash, or is a
    /// carriage return alone. `next_line` is the position after it.
    #[inline]
    pub(super) fn has_odd_end(&self, next_line: usize) -> bool {
        let bytes = self.text.as_bytes();
        self.end > self.start && (bytes[self.end - 1] == b'\\' || bytes[next_line - 1] == b'\r')
    }

    /// For a record with an odd end. `last` if the file ends with the text.
    #[cold]
    pub(super) fn continuation(&self, width: usize, last: bool) -> Continuation {
        let (syntax, own_end) = (self.syntax, self.line_end());
        let rest = &self.text.as_bytes()[self.end + own_end.len()..];
        let Some((length, with_end)) = syntax.line_end.first_line(rest, last) else {
            return if last { Continuation::None } else { Continuation::Unknown };
        };
        let (next, next_end) = (&rest[..length], &rest[length..with_end]);
        let fits_in_row = || {
            let has_quote = !syntax.quote.is_empty() && memmem::find(next, &syntax.quote).is_some();
            !(next.trim_ascii().is_empty() || opens(next, &syntax.comment) || has_quote)
                && width > 1
                && self.width() + pieces(next, &syntax.separator).count() - 1 <= width
        };
        let backslashes = self.raw().bytes().rev().take_while(|byte| *byte == b'\\').count();
        let is_escaped = backslashes % 2 == 1 && syntax.escape == b"\\";
        let is_lone_return =
            syntax.line_end.0.is_none() && own_end == b"\r" && next_end.ends_with(b"\n");
        let (found, fix) = if is_escaped && (self.width() < width || fits_in_row()) {
            (
                "a backslash",
                "If backslashes are plain text in this file, set the option escape to '\"'. If \
                 they escape line breaks, export the file with quotes instead",
            )
        } else if is_lone_return && fits_in_row() {
            (
                "a carriage return",
                "If that is part of a value, give the file's line end in the option lineSep",
            )
        } else {
            return Continuation::None;
        };
        let message = format!(
            "The line '{}' ends in {found}, and it or the next has fewer than {width} columns, so \
             the two may be one row. {fix}. To read each line as a row, set the option multiLine \
             to false.",
            excerpt(self.raw())
        );
        Continuation::Likely(Fault::loss(self.start, message))
    }
}
