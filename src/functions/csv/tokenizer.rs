//! Cuts text into records and fields. Only a field that holds escapes is copied.

use std::ops::Range;

use memchr::{memchr, memchr3};

use super::CsvSyntax;
use super::marks::Marks;
use super::syntax::StrayQuotes;
use crate::error::Class;
use crate::functions::records::{Fault, excerpt};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Bare,
    Quoted,
    /// The span lies in the record's `unescaped` text.
    Copied,
}

#[derive(Clone, Copy)]
struct Span {
    start: u32,
    end: u32,
    origin: Origin,
}

/// The record that a tokenizer has just read.
pub struct Record<'a> {
    syntax: &'a CsvSyntax,
    text: &'a str,
    spans: Vec<Span>,
    unescaped: String,
    pub start: usize,
    end: usize,
}

impl Record<'_> {
    pub fn width(&self) -> usize {
        self.spans.len()
    }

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

    #[inline]
    fn push(&mut self, start: usize, end: usize, origin: Origin) {
        self.spans.push(Span { start: start as u32, end: end as u32, origin });
    }

    /// The line breaks in the values of a Windows file read like those of any other.
    fn drop_carriage_returns(&mut self) {
        for index in 0..self.width() {
            if self.text(index).contains("\r\n") {
                let (value, start) = (self.text(index).replace("\r\n", "\n"), self.unescaped.len());
                self.unescaped.push_str(&value);
                let (start, end) = (start as u32, self.unescaped.len() as u32);
                self.spans[index] = Span { start, end, origin: Origin::Copied };
            }
        }
    }
}

/// Why a record was not read to its end.
enum Halt {
    NeedsMore,
    TooWide,
    /// With the position of the field's opening quote.
    Unclosed(usize),
    /// With the positions of the opening quote and the stray one.
    Stray(usize, usize),
}

pub struct Tokenizer<'a> {
    record: Record<'a>,
    marks: Marks,
    /// Whether the file ends with the text.
    last: bool,
    /// Where the next line starts.
    pub position: usize,
    /// Whether the latest line ended with `\r\n`.
    pub windows: bool,
    saw_quotes: bool,
    /// A stretch of one line that reaches to its end.
    rest_of_line: Range<usize>,
}

#[inline]
fn opens(bytes: &[u8], token: &[u8]) -> bool {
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
            let outcome = match (self.fields(None), syntax.stray_quotes) {
                (Err(Halt::Unclosed(_) | Halt::Stray(..)), Some(way)) => self.fields(Some(way)),
                (outcome, _) => outcome,
            };
            match outcome {
                Ok(next_line) => self.position = next_line,
                Err(Halt::NeedsMore) => break,
                Err(Halt::TooWide) => {
                    return Err(self.exceeds(self.position, "maxColumns", syntax.max_columns));
                }
                Err(Halt::Unclosed(open)) => return Err(self.bad_quote(open, None)),
                Err(Halt::Stray(open, stray)) => return Err(self.bad_quote(open, Some(stray))),
            }
            if !self.is_blank() {
                self.check_lengths()?;
                return Ok(Some(&self.record));
            }
        }
        Ok(None)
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
        if self.windows && self.saw_quotes && memchr(b'\r', &bytes[self.position..at]).is_some() {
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
                spans.push(Span { start: start as u32, end: end as u32, origin: Origin::Bare });
                start = end + 1;
                is_bare(start)
            });
        }
        start
    }

    #[inline(always)]
    fn ends_field(&self, at: usize) -> bool {
        let (syntax, rest) = (self.record.syntax, &self.record.text.as_bytes()[at..]);
        opens(rest, &syntax.separator) || rest.is_empty() || syntax.line_end.opening(rest).is_some()
    }

    fn skip_blanks(&self, mut at: usize) -> usize {
        while !self.ends_field(at) && self.record.text.as_bytes()[at] <= b' ' {
            at += 1;
        }
        at
    }

    #[inline(always)]
    fn field_end(&mut self, from: usize) -> usize {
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
        self.record.push(start, end, Origin::Bare);
        at
    }

    /// Remembers the answer, since each quoted field of a wide line asks for it.
    fn line_end_from(&mut self, start: usize) -> usize {
        if !self.rest_of_line.contains(&start) {
            let rest = &self.record.text.as_bytes()[start..];
            let line = self.record.syntax.line_end.first_line(rest, true);
            self.rest_of_line = start..start + line.map_or(0, |(length, _)| length);
        }
        self.rest_of_line.end
    }

    fn quoted(&mut self, open: usize, stray: Option<StrayQuotes>) -> Result<usize, Halt> {
        let (syntax, text) = (self.record.syntax, self.record.text);
        let CsvSyntax { quote, escape, escape_of_escape, .. } = syntax;
        let (bytes, start) = (text.as_bytes(), open + quote.len());
        let in_one_line = !syntax.multi_line.unwrap_or(stray.is_none());
        let limit = match in_one_line {
            true => self.line_end_from(start) - start,
            false => syntax.max_quoted_bytes().min(bytes.len() - start),
        };
        let limit = text.floor_char_boundary(start + limit);
        let first = |token: &[u8]| token.first().copied().unwrap_or(quote[0]);
        let (escape_byte, other_byte) = (first(escape), first(escape_of_escape));
        // `text[copied..]` has yet to be appended to the value that starts at `mark`.
        let (mark, mut copied, mut at) = (self.record.unescaped.len(), start, start);
        self.saw_quotes = true;
        let (end, next) = loop {
            let Some(found) = memchr3(quote[0], escape_byte, other_byte, &bytes[at..limit]) else {
                match stray {
                    _ if limit == bytes.len() && !self.last => return Err(Halt::NeedsMore),
                    Some(_) if self.ends_field(limit) => break (limit, limit),
                    _ => return Err(Halt::Unclosed(open)),
                }
            };
            at += found;
            let rest = &bytes[at..limit];
            let pair = |first: &[u8], second: &[u8]| {
                (opens(rest, first) && opens(&rest[first.len()..], second))
                    .then_some((first.len(), second.len()))
            };
            let escaped = pair(escape, quote)
                .or_else(|| pair(escape_of_escape, escape))
                .or_else(|| pair(quote, quote).filter(|_| syntax.doubles_quotes));
            if let Some((dropped, kept)) = escaped {
                self.record.unescaped.push_str(&text[copied..at]);
                (copied, at) = (at + dropped, at + dropped + kept);
                continue;
            }
            if !opens(rest, quote) {
                at += 1;
                continue;
            }
            let next = self.skip_blanks(at + quote.len());
            match stray {
                _ if self.ends_field(next) => break (at, next),
                None | Some(StrayQuotes::RaiseError) => return Err(Halt::Stray(open, at)),
                Some(StrayQuotes::StopAtClosingQuote) => at += quote.len(),
                Some(StrayQuotes::SkipValue) => {
                    self.record.push(open, open, Origin::Bare);
                    return Ok(self.field_end(next));
                }
                Some(StrayQuotes::StopAtDelimiter) => {
                    let end = self.field_end(next);
                    self.record.unescaped.insert_str(mark, &text[open..start]);
                    self.record.unescaped.push_str(&text[copied..end]);
                    self.record.push(mark, self.record.unescaped.len(), Origin::Copied);
                    return Ok(end);
                }
            }
        };
        if copied == start {
            self.record.push(start, end, Origin::Quoted);
        } else {
            self.record.unescaped.push_str(&text[copied..end]);
            self.record.push(mark, self.record.unescaped.len(), Origin::Copied);
        }
        Ok(next)
    }

    fn bad_quote(&self, open: usize, stray: Option<usize>) -> Fault {
        let Record { syntax, text, .. } = self.record;
        let (column, shown) = (self.record.width() + 1, excerpt(&text[open..]));
        let problem = match stray {
            Some(_) => "holds a quote that is neither escaped nor at its end",
            None if text.len() - open > syntax.max_quoted_bytes() => &format!(
                "opens a quote that is not closed within {} MB, which the option \
                 maxCharsPerColumn can raise",
                syntax.max_quoted_bytes() >> 20
            ),
            None => "opens a quote that is never closed",
        };
        let problem = format!("Column {column} {problem}: {shown}\n");
        let fix = match stray.and_then(|at| text[at + syntax.quote.len()..].chars().next()) {
            Some(other @ (',' | ';' | '|')) => {
                format!("If '{other}' separates the columns, give it in the option sep. ")
            }
            _ if text[open..].lines().next().is_some_and(|line| line.contains("\"\t")) => {
                "If tabs separate the columns, set the option sep to '\\t'. ".to_owned()
            }
            _ => String::new(),
        };
        Fault::loss(
            open,
            format!(
                "{problem}{fix}If backslashes are plain text in this file, set the option escape \
                 to '\"'. If quotes are, set the option quote to ''. To keep such a value as it \
                 stands, set the option unescapedQuoteHandling to STOP_AT_DELIMITER."
            ),
        )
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
