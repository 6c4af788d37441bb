//! The options that decide how a written field is delimited, quoted and escaped.

use memchr::{memchr, memchr2, memchr3};

use crate::error::{Class, Error, Result};
use crate::settings::{Known, Options};

/// Up to this length, starting a vector search costs more than looking at each byte.
const SHORT_BYTES: usize = 32;

pub struct Dialect {
    pub separator: Vec<u8>,
    pub line_end: Vec<u8>,
    quote: Vec<u8>,
    escape: Vec<u8>,
    /// What precedes an escape character inside quotes.
    escape_of_escape: Vec<u8>,
    comment: Vec<u8>,
    quote_all: bool,
    /// Whether a quote anywhere in a value is reason to quote it, or only one at its start.
    escape_quotes: bool,
    trim_start: bool,
    trim_end: bool,
    null: Vec<u8>,
    empty: Vec<u8>,
    /// The bytes that can begin a reason to quote.
    suspects: [u8; 5],
    is_suspect: [bool; 256],
}

/// An empty option means NUL, as it does in Spark.
pub(super) fn character(options: &Options, key: &str, default: &[u8]) -> Result<Vec<u8>> {
    match options.get(key) {
        None => Ok(default.to_vec()),
        Some("") => Ok(vec![0]),
        Some(one) if one.chars().count() == 1 => Ok(one.into()),
        Some(more) => Err(Class::Runtime.error(
            "OPTION_VALUE_EXCEEDS_ONE_CHARACTER",
            format!("The option {key} must be one character, not '{more}'."),
        )),
    }
}

/// A separator may be spelt with backslash escapes, as in `\t`.
pub(super) fn separator(options: &Options) -> Result<Vec<u8>> {
    let text = options.get("sep").or(options.get("delimiter")).unwrap_or(",");
    let invalid = || {
        Error::argument(format!(
            "The option sep must be one or more characters, with a backslash doubled, not '{text}'."
        ))
    };
    let (spelt, mut separator) = (text.replace(r"\u0000", "\0"), String::new());
    let mut chars = spelt.chars();
    while let Some(c) = chars.next() {
        separator.push(
            match if c == '\\' { Some(chars.next().ok_or_else(invalid)?) } else { None } {
                None => c,
                Some('t') => '\t',
                Some('r') => '\r',
                Some('b') => '\u{8}',
                Some('f') => '\u{c}',
                Some(itself @ ('"' | '\'' | '\\')) => itself,
                Some(_) => return Err(invalid()),
            },
        );
    }
    if separator.is_empty() { Err(invalid()) } else { Ok(separator.into()) }
}

impl Dialect {
    pub fn new(options: &Options) -> Result<Self> {
        Known::Csv.check(options.iter())?;
        let separator = separator(options)?;
        let line_end = options.get("lineSep").unwrap_or("\n");
        if !(1..=2).contains(&line_end.chars().count()) {
            let condition = if line_end.is_empty() {
                "INVALID_LINE_SEPARATOR.EMPTY"
            } else {
                "INVALID_LINE_SEPARATOR.TOO_LONG"
            };
            return Err(Class::IllegalArgument
                .error(condition, "The option lineSep must be one or two characters."));
        }
        let (quote, escape) =
            (character(options, "quote", b"\"")?, character(options, "escape", b"\\")?);
        let suspects = [separator[0], quote[0], b'\n', b'\r', line_end.as_bytes()[0]];
        Ok(Self {
            suspects,
            is_suspect: std::array::from_fn(|byte| suspects.contains(&(byte as u8))),
            escape_of_escape: character(options, "charToEscapeQuoteEscaping", &escape)?,
            comment: character(options, "comment", b"#")?,
            quote_all: options.flag("quoteAll", false)?,
            escape_quotes: options.flag("escapeQuotes", true)?,
            // Spark's writer trims by default.
            trim_start: options.flag("ignoreLeadingWhiteSpace", false)?,
            trim_end: options.flag("ignoreTrailingWhiteSpace", false)?,
            null: options.get("nullValue").unwrap_or("").into(),
            empty: options.get("emptyValue").unwrap_or("\"\"").into(),
            line_end: line_end.into(),
            separator,
            quote,
            escape,
        })
    }

    fn has_suspect(&self, bytes: &[u8]) -> bool {
        let [a, b, c, d, e] = self.suspects;
        memchr3(a, b, c, bytes).or_else(|| memchr2(d, e, bytes)).is_some()
    }

    /// Whether non-empty values made of these bytes can be written as they are.
    pub fn leaves_alone(&self, bytes: &[u8], first_column: bool) -> bool {
        let may_be_comment = first_column && memchr(self.comment[0], bytes).is_some();
        !(self.quote_all
            || self.trim_start
            || self.trim_end
            || may_be_comment
            || self.has_suspect(bytes))
    }

    #[inline]
    pub fn push_null(&self, out: &mut Vec<u8>, first_column: bool) {
        if self.quote_all || !self.null.is_empty() {
            self.push_exactly(out, &self.null, first_column);
        }
    }

    pub fn push_value(&self, out: &mut Vec<u8>, mut value: &[u8], first_column: bool) {
        while self.trim_start
            && let [..=b' ', rest @ ..] = value
        {
            value = rest;
        }
        while self.trim_end
            && let [rest @ .., ..=b' '] = value
        {
            value = rest;
        }
        match value {
            [] if self.empty.strip_prefix(self.quote.as_slice()) == Some(&self.quote) => {
                out.extend_from_slice(&self.empty)
            }
            [] => self.push_exactly(out, &self.empty, first_column),
            _ => self.push_exactly(out, value, first_column),
        }
    }

    fn push_exactly(&self, out: &mut Vec<u8>, value: &[u8], first_column: bool) {
        if self.quote_all
            || (first_column && value.starts_with(&self.comment))
            || self.needs_quotes(value)
        {
            self.push_quoted(out, value);
        } else {
            out.extend_from_slice(value);
        }
    }

    fn needs_quotes(&self, value: &[u8]) -> bool {
        let is_reason = |at: usize| {
            let rest = &value[at..];
            // The end of a value can also run together with a separator of several characters.
            rest.iter().chain(&self.separator).take(self.separator.len()).eq(&self.separator)
                || matches!(rest[0], b'\n' | b'\r')
                || rest.starts_with(&self.line_end)
                || (rest.starts_with(&self.quote) && (self.escape_quotes || at == 0))
        };
        if value.len() <= SHORT_BYTES {
            let is_suspect = |at: &usize| self.is_suspect[usize::from(value[*at])];
            return (0..value.len()).filter(is_suspect).any(is_reason);
        }
        let [a, b, c, d, e] = self.suspects;
        memchr::memchr3_iter(a, b, c, value).any(is_reason)
            || memchr::memchr2_iter(d, e, value).any(is_reason)
    }

    pub fn push_quoted(&self, out: &mut Vec<u8>, value: &[u8]) {
        out.extend_from_slice(&self.quote);
        let mut copied = 0;
        for at in memchr::memchr2_iter(self.quote[0], self.escape[0], value) {
            let prefix: &[u8] = match &value[at..] {
                rest if rest.starts_with(&self.quote) => &self.escape,
                rest if rest.starts_with(&self.escape) && self.escape_of_escape != [0] => {
                    &self.escape_of_escape
                }
                _ => continue,
            };
            out.extend_from_slice(&value[copied..at]);
            out.extend_from_slice(prefix);
            copied = at;
        }
        out.extend_from_slice(&value[copied..]);
        out.extend_from_slice(&self.quote);
    }
}
