//! The relaxed JSON of MongoDB's Java driver, and what Python prints for a list of dicts.
//!
//! Where the Java reader silently drops something, such as a repeated key or the text after a
//! surplus brace, this is an error.

use std::fmt::Display;

use mongodb::bson::{Bson, Document};

use super::constructors::{construct, regex, unwrap_extended};
use crate::error::{Error, Result};

/// The server takes no more than this.
const MAX_DEPTH: usize = 200;
/// How many characters of the text an error shows on each side of its position.
const CONTEXT: usize = 60;

/// `key` is the option that holds the text.
pub fn parse_value(text: &str, key: &str) -> Result<Bson> {
    let mut parser = Parser { text, key, at: 0, depth: 0 };
    let value = parser.value()?;
    match parser.peek() {
        None => Ok(value),
        Some(',' | '{') => Err(parser.error("several stages must be a list: put [ ] around them")),
        Some(surplus) => Err(parser.error(format!("the text should end before this {surplus}"))),
    }
}

struct Parser<'a> {
    text: &'a str,
    key: &'a str,
    at: usize,
    depth: usize,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

impl<'a> Parser<'a> {
    fn error(&self, problem: impl Display) -> Error {
        self.error_at(self.at, problem)
    }

    fn error_at(&self, at: usize, problem: impl Display) -> Error {
        let (before, after) = self.text.split_at(at);
        let line_start: Vec<char> = before.rsplit('\n').next().unwrap_or(before).chars().collect();
        let shown: String = line_start[line_start.len().saturating_sub(CONTEXT)..].iter().collect();
        let rest: String = after.chars().take_while(|c| *c != '\n').take(CONTEXT).collect();
        Error::argument(format!(
            "The option {} is malformed at line {}, column {} (position {}): {problem}.\n  {shown}{rest}\n  {}^",
            self.key,
            before.matches('\n').count() + 1,
            line_start.len() + 1,
            before.chars().count(),
            " ".repeat(shown.chars().count()),
        ))
    }

    fn expected(&mut self, what: &str) -> Error {
        let found = self.peek().map_or("the end of the text".to_owned(), String::from);
        self.error(format!("expected {what}, found {found}"))
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !test(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    /// The next character after any white space.
    fn peek(&mut self) -> Option<char> {
        self.take_while(char::is_whitespace);
        self.rest().chars().next()
    }

    fn next_char(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|c| self.at += c.len_utf8())
    }

    fn take(&mut self, c: char) -> bool {
        self.peek() == Some(c) && self.next_char().is_some()
    }

    #[recursive::recursive]
    fn value(&mut self) -> Result<Bson> {
        self.depth += 1;
        let value = match self.peek() {
            _ if self.depth > MAX_DEPTH => {
                Err(self.error(format!("values may nest {MAX_DEPTH} deep at most")))
            }
            Some('{') => self.document(),
            Some('[') => self.list(']').map(Bson::Array),
            Some('"' | '\'') => self.string().map(Bson::String),
            Some('/') => self.regex(),
            Some('-' | '0'..='9') => self.number(),
            Some(c) if is_word(c) => self.word(),
            _ => Err(self.expected("a value")),
        };
        self.depth -= 1;
        value
    }

    /// Commas are optional, and one may trail.
    fn list(&mut self, close: char) -> Result<Vec<Bson>> {
        self.next_char();
        let mut values = Vec::new();
        while !self.take(close) {
            if matches!(self.peek(), None | Some('}' | ']' | ')')) {
                return Err(self.expected(&format!("a value or {close}")));
            }
            values.push(self.value()?);
            self.take(',');
        }
        Ok(values)
    }

    fn document(&mut self) -> Result<Bson> {
        let (start, mut document) = (self.at, Document::new());
        self.next_char();
        while !self.take('}') {
            let key_at = self.at;
            let key = match self.peek() {
                Some('"' | '\'') => self.string()?,
                Some(c) if is_word(c) => self.take_while(is_word).to_owned(),
                _ => return Err(self.expected("a key or }")),
            };
            if document.contains_key(&key) {
                return Err(self.error_at(
                    key_at,
                    format!("the key {key} is repeated; join the two with $and, or merge them"),
                ));
            }
            if key.contains('\0') {
                return Err(self.error_at(key_at, "a key cannot hold a NUL character"));
            }
            if !self.take(':') {
                return Err(if self.peek() == Some('.') {
                    self.error("a key with a dot needs quotes")
                } else {
                    self.expected(":")
                });
            }
            document.insert(key, self.value()?);
            self.take(',');
        }
        unwrap_extended(document).map_err(|problem| self.error_at(start, problem))
    }

    fn string(&mut self) -> Result<String> {
        let (start, quote, mut text) = (self.at, self.next_char(), String::new());
        loop {
            match self.next_char() {
                None => return Err(self.error_at(start, "this string is not closed")),
                Some('\\') => text.push(self.escape()?),
                end if end == quote => return Ok(text),
                Some(c) => text.push(c),
            }
        }
    }

    fn escape(&mut self) -> Result<char> {
        let start = self.at - 1;
        let escaped = match self.next_char() {
            Some(itself @ ('\'' | '"' | '\\' | '/')) => Some(itself),
            Some('b') => Some('\u{8}'),
            Some('f') => Some('\u{c}'),
            Some('n') => Some('\n'),
            Some('r') => Some('\r'),
            Some('t') => Some('\t'),
            Some('x') => self.hex(2).and_then(char::from_u32),
            Some('U') => self.hex(8).and_then(char::from_u32),
            Some('u') => self
                .hex(4)
                .and_then(|unit| char::from_u32(unit).or_else(|| self.surrogate_pair(unit))),
            _ => None,
        };
        escaped
            .ok_or_else(|| self.error_at(start, r"this is not an escape; write a backslash as \\"))
    }

    fn hex(&mut self, digits: usize) -> Option<u32> {
        let text = self.rest().get(..digits).filter(|text| !text.starts_with('+'))?;
        let code = u32::from_str_radix(text, 16).ok()?;
        self.at += digits;
        Some(code)
    }

    fn surrogate_pair(&mut self, high: u32) -> Option<char> {
        self.rest().strip_prefix(r"\u")?;
        self.at += 2;
        char::decode_utf16([high as u16, self.hex(4)? as u16]).next()?.ok()
    }

    fn regex(&mut self) -> Result<Bson> {
        let start = self.at;
        self.next_char();
        loop {
            match self.next_char() {
                None => return Err(self.error_at(start, "this regular expression is not closed")),
                Some('/' | '*') if self.at == start + 2 => {
                    return Err(self.error_at(start, "comments are not allowed"));
                }
                Some('/') => break,
                Some('\\') => drop(self.next_char()),
                Some(_) => {}
            }
        }
        let pattern = &self.text[start + 1..self.at - 1];
        regex(pattern, self.take_while(char::is_alphabetic))
            .map_err(|problem| self.error_at(start, problem))
    }

    fn number(&mut self) -> Result<Bson> {
        let start = self.at;
        let text = self.take_while(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
        let number = match text.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()) {
            true => text.parse().map(Bson::Int32).or_else(|_| text.parse().map(Bson::Int64)).ok(),
            false => text.parse().map(Bson::Double).ok(),
        };
        number.ok_or_else(|| {
            self.error_at(start, format!("{text} is not a number that fits 64 bits"))
        })
    }

    fn word(&mut self) -> Result<Bson> {
        let start = self.at;
        let name = |parser: &mut Self| {
            parser
                .peek()
                .map_or("", |_| parser.take_while(|c| is_word(c) || matches!(c, '.' | '=')))
        };
        let first = name(self);
        let (name, with_new) = if first == "new" { (name(self), true) } else { (first, false) };
        let args = if self.peek() == Some('(') { Some(self.list(')')?) } else { None };
        construct(name, args.as_deref(), with_new).map_err(|problem| self.error_at(start, problem))
    }
}
