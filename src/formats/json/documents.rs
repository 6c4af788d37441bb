//! Finds the records in the text of a JSON file.

use crate::codecs::json::{JsonSyntax, Kind, SyntaxError, Tape, Value};
use crate::codecs::records::{Fault, LineEnd, Malformed, Mode, excerpt};
use crate::formats::text_file::Chunk;

/// What is done with records, which is either inferring or converting them.
pub trait Visitor {
    /// The objects of one record, each of which is a row.
    fn rows<'a>(
        &mut self,
        objects: impl Iterator<Item = Value<'a>> + Clone,
        record: &str,
    ) -> Result<(), Fault>;

    /// A record that the mode tolerates.
    fn malformed(&mut self, record: &str);

    /// Whether it takes no more records of this chunk.
    fn is_full(&self) -> bool {
        false
    }
}

/// Where a reader is within a file that is one array.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    AfterBracket,
    AfterComma,
    AfterItem,
}

pub struct Documents {
    syntax: JsonSyntax,
    malformed: Malformed,
    /// `None` with `multiLine`.
    line_end: Option<LineEnd>,
    tape: Tape,
    place: Place,
}

const MULTI_LINE: &str = "If a record spans several lines, set the option multiLine to true";

impl Documents {
    pub fn new(syntax: JsonSyntax, malformed: Malformed, line_end: Option<LineEnd>) -> Self {
        Self { syntax, malformed, line_end, tape: Tape::default(), place: Place::Outside }
    }

    /// Visits the whole records in a chunk and returns their length.
    pub fn visit(&mut self, chunk: &Chunk, visitor: &mut impl Visitor) -> Result<usize, Fault> {
        let Some(line_end) = self.line_end.clone() else {
            return match self.malformed.mode {
                Mode::Lossless | Mode::FailFast => self.stream(chunk, visitor),
                // The other modes keep or drop a file as a whole.
                _ if chunk.last => self.record(chunk.text, visitor).map(|()| chunk.text.len()),
                _ => Ok(0),
            };
        };
        let mut at = 0;
        while at < chunk.stop
            && !visitor.is_full()
            && let Some((length, with_end)) =
                line_end.first_line(&chunk.text.as_bytes()[at..], chunk.last)
        {
            let outcome = self.record(&chunk.text[at..at + length], visitor);
            outcome.map_err(|fault| Fault { at: at + fault.at, ..fault })?;
            at += with_end;
        }
        Ok(at)
    }

    /// Spark ignores what follows a record's first value. Here further values are read too.
    fn record(&mut self, record: &str, visitor: &mut impl Visitor) -> Result<(), Fault> {
        let first = self.syntax.skip_blanks(record, 0);
        let mut at = first;
        while at < record.len() {
            let is_object = |value: Value| value.kind() == Kind::Object;
            let error = match self.tape.parse(&self.syntax, record, at) {
                Ok(value)
                    if is_object(value)
                        || (value.kind() == Kind::Array && value.items().all(is_object)) =>
                {
                    match is_object(value) {
                        true => visitor.rows(std::iter::once(value), record)?,
                        false => visitor.rows(value.items(), record)?,
                    }
                    at = self.syntax.skip_blanks(record, value.end());
                    continue;
                }
                _ if at > first && self.malformed.mode != Mode::Lossless => break,
                Ok(_) => SyntaxError { at, problem: "it is not an object", fix: None },
                Err(error) => error,
            };
            self.tolerate(record, at, error)?;
            visitor.malformed(record);
            break;
        }
        Ok(())
    }

    /// Takes objects one by one, even from within an array, so that a file of any size can be read.
    fn stream(&mut self, chunk: &Chunk, visitor: &mut impl Visitor) -> Result<usize, Fault> {
        /// A token that a chunk's end cuts short fails within this of it.
        const TOKEN_BYTES: usize = 4 << 10;
        let (text, mut taken) = (chunk.text, 0);
        loop {
            let at = self.syntax.skip_blanks(text, taken);
            let fail = |problem| Err(SyntaxError { at, problem, fix: None });
            let step = match (self.place, text.as_bytes().get(at)) {
                (_, None) if !chunk.last => return Ok(taken),
                (_, Some(b'{')) if visitor.is_full() => return Ok(taken),
                (Place::Outside, None) => return Ok(at),
                (_, None) => fail("it ends too soon"),
                (Place::Outside, Some(b'[')) => Ok((Place::AfterBracket, at + 1)),
                (Place::AfterBracket | Place::AfterItem, Some(b']')) => {
                    Ok((Place::Outside, at + 1))
                }
                (Place::AfterItem, Some(b',')) => Ok((Place::AfterComma, at + 1)),
                (Place::AfterComma, Some(b']')) => fail("a closing bracket follows a comma"),
                (Place::AfterItem, _) => fail("a comma or a closing bracket is missing"),
                (place, _) => match self.tape.parse(&self.syntax, text, at) {
                    Ok(value) if value.kind() == Kind::Object => {
                        visitor.rows(std::iter::once(value), value.raw())?;
                        Ok((
                            if place == Place::Outside { place } else { Place::AfterItem },
                            value.end(),
                        ))
                    }
                    Ok(_) => fail("it is not an object"),
                    Err(error) => Err(error),
                },
            };
            match step {
                Ok(next) => (self.place, taken) = next,
                Err(error) if !chunk.last && error.at + TOKEN_BYTES > text.len() => {
                    return Ok(taken);
                }
                Err(error) => return self.tolerate(text, at, error).map(|()| text.len()),
            }
        }
    }

    fn tolerate(&self, text: &str, start: usize, error: SyntaxError) -> Result<(), Fault> {
        self.malformed.tolerate(error.at, || {
            let line_start = text[..error.at].rfind('\n').map_or(0, |at| at + 1).max(start);
            let column = text[line_start..error.at].chars().count() + 1;
            let shown = excerpt(text[line_start..].lines().next().unwrap_or_default());
            let fix = match error.fix {
                Some(fix) => fix,
                None if self.line_end.is_some() && error.at == text.len() => MULTI_LINE,
                None => "Repair the file",
            };
            (format!("'{shown}' is no JSON record: at character {column}, {}", error.problem), fix)
        })
    }
}
