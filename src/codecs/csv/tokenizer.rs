//! Cuts text into records and fields.

use std::ops::Range;

use memchr::memchr;

use super::CsvSyntax;
use super::quotes::{Evidence, Quoting};
use super::record::{Origin, Record, Span};
use super::row_bounds::{Continuation, Table};
use super::syntax::StrayQuotes;
use crate::codecs::records::{Fault, Mode, excerpt};
use crate::error::Class;
use crate::values::marks::Marks;

/// Why a record was not read to its end.
pub(super) enum Halt {
    NeedsMore,
    /// A value can be read in two ways, and the file's way is not known.
    NeedsQuoting,
    /// The position of a backslash that does not suit the way in which a value is being read.
    Backslash(usize),
    TooWide,
    /// With the position of the field's opening quote.
    Unclosed(usize),
    /// With the positions of the opening quote and the stray one.
    Stray(usize, usize),
}

pub struct Tokenizer<'a> {
    pub(super) record: Record<'a>,
    marks: Marks,
    /// Whether the file ends with the text.
    pub(super) last: bool,
    /// Where the next line starts.
    pub position: usize,
    /// Whether the latest line ended with `\r\n`.
    pub windows: bool,
    /// With this, a record whose bounds are in doubt is not taken on trust.
    pub table: Option<Table>,
    /// How to read a value that either way of quoting could have written. Without this, the
    /// tokenizer stops before such a record, and sets `needs_quoting`.
    pub quoting: Option<Quoting>,
    pub needs_quoting: bool,
    pub evidence: Evidence,
    pub(super) saw_quotes: bool,
    /// A stretch of one line that reaches to its end.
    pub(super) rest_of_line: Range<usize>,
}

#[inline]
pub(super) fn opens(bytes: &[u8], token: &[u8]) -> bool {
    match (bytes, token) {
        ([first, ..], [only]) => first == only,
        (_, []) => false,
        _ => bytes.starts_with(token),
    }
}

impl<'a> Tokenizer<'a> {
    pub fn new(syntax: &'a CsvSyntax, text: &'a str, last: bool) -> Self {
        let [a, b] = syntax.line_end.0.as_ref().map_or(*b"\n\r", |end| [end.as_bytes()[0]; 2]);
        let (spans, unescaped) = (Vec::new(), String::new());
        Self {
            record: Record { syntax, text, spans, unescaped, start: 0, end: 0 },
            marks: Marks::new([syntax.separator[0], a, b], text.as_bytes()),
            last,
            position: 0,
            windows: false,
            table: None,
            quoting: Some(Quoting::Spark),
            needs_quoting: false,
            evidence: Evidence::default(),
            saw_quotes: false,
            rest_of_line: 0..0,
        }
    }

    /// Passes over one line, whatever it holds. Returns false if there is no whole one.
    pub fn skip_line(&mut self) -> bool {
        let rest = &self.record.text.as_bytes()[self.position..];
        let line = self.record.syntax.line_end.first_line(rest, self.last);
        line.map(|(_, length)| self.position += length).is_some()
    }

    /// The next whole record that starts before `stop`. Blank lines and comments are skipped.
    pub fn next(&mut self, stop: usize) -> Result<Option<&Record<'a>>, Fault> {
        let (syntax, bytes) = (self.record.syntax, self.record.text.as_bytes());
        while self.position < stop.min(bytes.len()) {
            if opens(&bytes[self.position..], &syntax.comment) {
                if self.skip_line() { continue } else { break }
            }
            let mut outcome = self.fields(None);
            let may_span_lines = self.saw_quotes && syntax.multi_line.is_none();
            if let Some(table) = self.table.filter(|_| may_span_lines && outcome.is_ok())
                && self.record.spans_lines(self.record.raw())
                && let Some(fault) = self.record.swallowed_rows(&table)
            {
                // These modes ask to carry on, and Spark then reads line by line.
                match table.mode {
                    Mode::Permissive | Mode::DropMalformed => {
                        outcome = Err(Halt::Unclosed(self.position))
                    }
                    Mode::Lossless | Mode::FailFast => return Err(fault),
                }
            }
            if let (Err(Halt::Unclosed(_) | Halt::Stray(..)), Some(way)) =
                (&outcome, syntax.stray_quotes)
            {
                outcome = self.fields(Some(way));
            }
            match outcome {
                Ok(next_line) => match self.continuation(next_line) {
                    Continuation::None => self.position = next_line,
                    Continuation::Unknown => break,
                    Continuation::Likely(fault) => return Err(fault),
                },
                Err(Halt::NeedsMore) => break,
                Err(Halt::NeedsQuoting) => {
                    self.needs_quoting = true;
                    break;
                }
                Err(Halt::TooWide) => {
                    return Err(self.exceeds(self.position, "maxColumns", syntax.max_columns));
                }
                Err(Halt::Unclosed(at) | Halt::Backslash(at)) => {
                    return Err(self.bad_quote(at, None));
                }
                Err(Halt::Stray(open, stray)) => return Err(self.bad_quote(open, Some(stray))),
            }
            if !self.is_blank() {
                self.check_lengths()?;
                return Ok(Some(&self.record));
            }
        }
        Ok(None)
    }

    #[inline]
    fn continuation(&self, next_line: usize) -> Continuation {
        match self.table {
            Some(Table { width: Some(width), mode: Mode::Lossless, .. })
                if self.record.has_odd_end(next_line)
                    && self.record.syntax.multi_line != Some(false) =>
            {
                self.record.continuation(width, self.last)
            }
            _ => Continuation::None,
        }
    }

    fn is_blank(&self) -> bool {
        let record = &self.record;
        match record.syntax.multi_line {
            _ if record.width() > 1 => false,
            Some(true) => record.raw().is_empty(),
            _ => record.raw().bytes().all(|byte| byte <= b' '),
        }
    }

    /// Reads the record at `position` and returns where the next one starts. With `stray`, broken
    /// quoting is read in that way.
    fn fields(&mut self, stray: Option<StrayQuotes>) -> Result<usize, Halt> {
        let (syntax, bytes) = (self.record.syntax, self.record.text.as_bytes());
        self.record.spans.clear();
        self.record.unescaped.clear();
        self.saw_quotes = false;
        let mut at = self.position;
        loop {
            at = self.bare_run(at);
            if syntax.trim_start {
                at = self.skip_blanks(at);
            }
            at = match opens(&bytes[at..], &syntax.quote) {
                true => self.quoted(at, stray)?,
                false => self.bare(at),
            };
            if !opens(&bytes[at..], &syntax.separator) {
                break;
            }
            if self.record.width() >= syntax.max_columns {
                return Err(Halt::TooWide);
            }
            at += syntax.separator.len();
        }
        let line_end = syntax.line_end.opening(&bytes[at..]);
        match line_end {
            Some(length) => self.windows = length == 2 && bytes[at] == b'\r',
            None if self.last => {}
            None => return Err(Halt::NeedsMore),
        }
        (self.record.start, self.record.end) = (self.position, at);
        // In Spark, `multiLine` with no `lineSep` turns the line breaks of a Windows file into `\n`.
        let normalizes = self.windows
            && self.saw_quotes
            && syntax.multi_line == Some(true)
            && syntax.line_end.0.is_none();
        if normalizes && memchr(b'\r', &bytes[self.position..at]).is_some() {
            self.record.drop_carriage_returns();
        }
        Ok(at + line_end.unwrap_or(0))
    }

    /// Takes the fields from `start` on that have no quotes and end at a one-byte separator. Most
    /// do, and need none of the other checks.
    fn bare_run(&mut self, mut start: usize) -> usize {
        let Record { syntax, text, spans, .. } = &mut self.record;
        let (bytes, quote, most) =
            (text.as_bytes(), syntax.quote.first().copied(), syntax.max_columns);
        let is_bare = |start: usize| bytes.get(start).copied() != quote;
        if let [separator] = syntax.separator[..]
            && !(syntax.trim_start || syntax.trim_end)
            && is_bare(start)
        {
            self.marks.visit(bytes, start, |end| {
                if bytes[end] != separator || spans.len() + 1 >= most {
                    return false;
                }
                spans.push(Span::new(start, end, Origin::Bare));
                start = end + 1;
                is_bare(start)
            });
        }
        start
    }

    #[inline(always)]
    pub(super) fn ends_field(&self, at: usize) -> bool {
        let (syntax, rest) = (self.record.syntax, &self.record.text.as_bytes()[at..]);
        opens(rest, &syntax.separator) || rest.is_empty() || syntax.line_end.opening(rest).is_some()
    }

    #[inline]
    pub(super) fn skip_blanks(&self, mut at: usize) -> usize {
        while !self.ends_field(at) && self.record.text.as_bytes()[at] <= b' ' {
            at += 1;
        }
        at
    }

    #[inline(always)]
    pub(super) fn field_end(&mut self, from: usize) -> usize {
        let bytes = self.record.text.as_bytes();
        let mut at = self.marks.next(bytes, from);
        while !self.ends_field(at) {
            at = self.marks.next(bytes, at + 1);
        }
        at
    }

    #[inline(always)]
    fn bare(&mut self, start: usize) -> usize {
        let at = self.field_end(start);
        let mut end = at;
        if self.record.syntax.trim_end {
            let field = &self.record.text.as_bytes()[start..at];
            end -= field.iter().rev().take_while(|byte| **byte <= b' ').count();
        }
        self.record.spans.push(Span::new(start, end, Origin::Bare));
        at
    }

    fn check_lengths(&self) -> Result<(), Fault> {
        let record = &self.record;
        let is_long = |limit| (0..record.width()).any(|at| record.text(at).chars().count() > limit);
        match record.syntax.max_chars {
            Some(limit) if record.raw().len() > limit && is_long(limit) => {
                Err(self.exceeds(record.start, "maxCharsPerColumn", limit))
            }
            _ => Ok(()),
        }
    }

    fn exceeds(&self, at: usize, option: &str, limit: usize) -> Fault {
        let shown = excerpt(self.record.text[at..].lines().next().unwrap_or_default());
        let message = format!("The record exceeds the option {option}, which is {limit}: {shown}");
        Fault { at, error: Class::Runtime.error("MALFORMED_CSV_RECORD", message) }
    }
}
