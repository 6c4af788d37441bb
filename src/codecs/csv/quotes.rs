//! Reads a quoted field.
//!
//! Two ways of quoting are common. Spark puts a backslash before each quote and each backslash,
//! while RFC 4180 doubles each quote and has no escapes. Unless the options choose, a value is read
//! in the way that could have written it, and in its file's way if both could.

use memchr::memchr3;

use super::CsvSyntax;
use super::record::{Origin, Span};
use super::syntax::StrayQuotes;
use super::tokenizer::{Halt, Tokenizer, opens};
use crate::codecs::records::{Fault, excerpt};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Spark,
    Standard,
}

/// Whether a text has shown values that only one way of quoting could have written.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    spark: bool,
    standard: bool,
}

impl Evidence {
    pub fn quoting(self) -> Option<Quoting> {
        self.spark.then_some(Quoting::Spark).or(self.standard.then_some(Quoting::Standard))
    }
}

/// What counts as an escape in one attempt at a field.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    /// As Spark reads it under the options, and with doubled quotes unless they say otherwise.
    Given(Option<StrayQuotes>),
    /// Doubled quotes, for as long as there is no backslash.
    Undecided,
    Only(Quoting),
    /// A quote may be escaped in either way, and other backslashes are text.
    Mixed,
}

/// A field, and the position after it.
type Attempt = Result<(Span, usize), Halt>;

impl Tokenizer<'_> {
    /// Takes the field whose quote opens here, and returns the position after it.
    #[inline]
    pub(super) fn quoted(
        &mut self,
        open: usize,
        stray: Option<StrayQuotes>,
    ) -> Result<usize, Halt> {
        let (syntax, text) = (self.record.syntax, self.record.text);
        let start = open + syntax.quote.len();
        let in_one_line = !syntax.multi_line.unwrap_or(stray.is_none());
        let limit = match in_one_line {
            true => self.line_end_from(start),
            false => start + syntax.max_quoted_bytes().min(text.len() - start),
        };
        let limit = text.floor_char_boundary(limit);
        let reading = match syntax.detects_quoting && stray.is_none() {
            true => Reading::Undecided,
            false => Reading::Given(stray),
        };
        self.saw_quotes = true;
        let (span, next) = match self.attempt(open, limit, reading) {
            Err(Halt::Backslash(_)) => self.with_backslashes(open, limit)?,
            outcome => {
                let (span, next) = outcome?;
                self.evidence.standard |= span.origin == Origin::Copied && stray.is_none();
                (span, next)
            }
        };
        self.record.spans.push(span);
        Ok(next)
    }

    #[cold]
    fn with_backslashes(&mut self, open: usize, limit: usize) -> Attempt {
        let [spark, standard] = [Quoting::Spark, Quoting::Standard].map(Reading::Only);
        let Some(escaped) = fitting(self.attempt(open, limit, spark))? else {
            let Some(plain) = fitting(self.attempt(open, limit, standard))? else {
                return self.attempt(open, limit, Reading::Mixed);
            };
            self.evidence.standard = true;
            return Ok(plain);
        };
        if matches!(self.attempt(open, escaped.1, standard), Err(Halt::Stray(..))) {
            self.evidence.spark = true;
            return Ok(escaped);
        }
        match self.quoting {
            None => Err(Halt::NeedsQuoting),
            Some(Quoting::Spark) => Ok(escaped),
            Some(Quoting::Standard) => {
                Ok(fitting(self.attempt(open, limit, standard))?.unwrap_or(escaped))
            }
        }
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

    /// The closing quote must come before `limit`.
    #[inline(always)]
    fn attempt(&mut self, open: usize, limit: usize, reading: Reading) -> Attempt {
        let (syntax, text) = (self.record.syntax, self.record.text);
        let CsvSyntax { quote, escape, escape_of_escape, .. } = syntax;
        let (bytes, start) = (text.as_bytes(), open + quote.len());
        let stray = if let Reading::Given(stray) = reading { stray } else { None };
        let first = |token: &[u8]| token.first().copied().unwrap_or(quote[0]);
        let (escape_byte, other_byte) = (first(escape), first(escape_of_escape));
        let escapes = !matches!(reading, Reading::Undecided | Reading::Only(Quoting::Standard));
        let doubles = syntax.doubles_quotes && reading != Reading::Only(Quoting::Spark);
        // `text[copied..]` has yet to be appended to the value that starts at `mark`.
        let (mark, mut copied, mut at) = (self.record.unescaped.len(), start, start);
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
            // How many bytes of an escape are dropped, and how many kept.
            let escaped = match escapes {
                true => pair(escape, quote).or_else(|| {
                    let (a, b) = pair(escape_of_escape, escape)?;
                    Some(if reading == Reading::Mixed { (0, a + b) } else { (a, b) })
                }),
                false => None,
            };
            if let Some((dropped, kept)) =
                escaped.or_else(|| doubles.then(|| pair(quote, quote))?)
            {
                self.record.unescaped.push_str(&text[copied..at]);
                (copied, at) = (at + dropped, at + dropped + kept);
                continue;
            }
            if !opens(rest, quote) {
                match reading {
                    Reading::Undecided | Reading::Only(Quoting::Spark) if opens(rest, escape) => {
                        return Err(Halt::Backslash(at));
                    }
                    _ => at += 1,
                }
                continue;
            }
            let next = self.skip_blanks(at + quote.len());
            match stray {
                _ if self.ends_field(next) => break (at, next),
                None | Some(StrayQuotes::RaiseError) => return Err(Halt::Stray(open, at)),
                Some(StrayQuotes::StopAtClosingQuote) => at += quote.len(),
                Some(StrayQuotes::SkipValue) => {
                    return Ok((Span::new(open, open, Origin::Bare), self.field_end(next)));
                }
                Some(StrayQuotes::StopAtDelimiter) => {
                    let end = self.field_end(next);
                    self.record.unescaped.insert_str(mark, &text[open..start]);
                    self.record.unescaped.push_str(&text[copied..end]);
                    return Ok((Span::new(mark, self.record.unescaped.len(), Origin::Copied), end));
                }
            }
        };
        if copied == start {
            return Ok((Span::new(start, end, Origin::Quoted), next));
        }
        self.record.unescaped.push_str(&text[copied..end]);
        Ok((Span::new(mark, self.record.unescaped.len(), Origin::Copied), next))
    }

    pub(super) fn bad_quote(&self, open: usize, stray: Option<usize>) -> Fault {
        let (syntax, text) = (self.record.syntax, self.record.text);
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
}

/// `None` if the field was not written in the way that was tried.
fn fitting(attempt: Attempt) -> Result<Option<(Span, usize)>, Halt> {
    match attempt {
        Err(Halt::NeedsMore) => Err(Halt::NeedsMore),
        other => Ok(other.ok()),
    }
}
