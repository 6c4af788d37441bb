//! Parses JSON, with the extensions that Spark's options allow, into a flat list of nodes that
//! point into the text.

use crate::error::Result;
use crate::settings::{Known, Options};
use crate::values::words::{digits_end, plain_end};

/// Spark's limit too.
const MAX_DEPTH: usize = 1000;

#[derive(Clone, Copy)]
pub struct JsonSyntax {
    comments: bool,
    bare_names: bool,
    single_quotes: bool,
    leading_zeros: bool,
    pub number_words: bool,
    any_escape: bool,
    control_characters: bool,
    /// Whether half a surrogate pair becomes `?`, as in Spark, or is an error.
    pub half_pairs: bool,
    max_depth: usize,
    max_number_length: usize,
    max_string_length: usize,
}

impl JsonSyntax {
    /// What the functions that take no options accept.
    pub const LENIENT: Self = Self {
        comments: false,
        bare_names: false,
        single_quotes: true,
        leading_zeros: false,
        number_words: false,
        any_escape: false,
        control_characters: true,
        half_pairs: true,
        max_depth: MAX_DEPTH,
        max_number_length: usize::MAX,
        max_string_length: usize::MAX,
    };

    /// JSON with no extensions.
    pub const STANDARD: Self = Self {
        single_quotes: false,
        control_characters: false,
        half_pairs: false,
        ..Self::LENIENT
    };

    pub fn new(options: &Options) -> Result<Self> {
        Known::Json.check(options.iter())?;
        Ok(Self {
            comments: options.flag("allowComments", false)?,
            bare_names: options.flag("allowUnquotedFieldNames", false)?,
            single_quotes: options.flag("allowSingleQuotes", true)?,
            leading_zeros: options.flag("allowNumericLeadingZeros", false)?,
            number_words: options.flag("allowNonNumericNumbers", true)?,
            any_escape: options.flag("allowBackslashEscapingAnyCharacter", false)?,
            control_characters: options.flag("allowUnquotedControlChars", false)?,
            half_pairs: true,
            max_depth: options.number("maxNestingDepth")?.unwrap_or(MAX_DEPTH),
            max_number_length: options.number("maxNumLen")?.unwrap_or(usize::MAX),
            max_string_length: options.number("maxStringLen")?.unwrap_or(usize::MAX),
        })
    }

    /// The position of the first thing at or after `at` that is neither blank nor a comment.
    pub fn skip_blanks(&self, text: &str, mut at: usize) -> usize {
        loop {
            let comment_end = match &text.as_bytes()[at..] {
                [b' ' | b'\t' | b'\n' | b'\r', ..] => Some(1),
                [b'/', b'/', ..] if self.comments => {
                    text[at..].find(['\n', '\r']).or(Some(text.len() - at))
                }
                [b'/', b'*', ..] if self.comments => text[at + 2..].find("*/").map(|end| end + 4),
                _ => None,
            };
            match comment_end {
                Some(length) => at += length,
                None => return at,
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean,
    Integer,
    Float,
    String,
    Array,
    Object,
}

/// Each is followed by the nodes inside it. An object holds names and values by turns.
#[derive(Clone, Copy)]
struct Node {
    kind: Kind,
    /// Whether `content` lies in the tape's `unescaped` text.
    escaped: bool,
    raw: (u32, u32),
    content: (u32, u32),
    /// The index of the first node that is not inside this one.
    next: u32,
}

#[derive(Clone, Copy)]
pub struct SyntaxError {
    /// The text's length if it ended too soon.
    pub at: usize,
    pub problem: &'static str,
    /// The sentence that names an option under which the text may be valid.
    pub fix: Option<&'static str>,
}

#[derive(Default)]
pub struct Tape {
    nodes: Vec<Node>,
    unescaped: String,
    /// The containers that are open.
    open: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    tape: &'a Tape,
    text: &'a str,
    index: usize,
}

impl<'a> Value<'a> {
    #[inline(always)]
    fn node(self) -> &'a Node {
        &self.tape.nodes[self.index]
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        self.node().kind
    }

    pub fn start(self) -> usize {
        self.node().raw.0 as usize
    }

    pub fn end(self) -> usize {
        self.node().raw.1 as usize
    }

    /// The value as it is written.
    pub fn raw(self) -> &'a str {
        &self.text[self.start()..self.end()]
    }

    /// A string's content, or any other value as it is written.
    #[inline(always)]
    pub fn text(self) -> &'a str {
        let Node { escaped, content: (start, end), .. } = *self.node();
        &(if escaped { &self.tape.unescaped } else { self.text })[start as usize..end as usize]
    }

    #[inline]
    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        let end = self.node().next as usize;
        let at = move |index: usize| (index < end).then_some(Self { index, ..self });
        std::iter::successors(at(self.index + 1), move |item| at(item.node().next as usize))
    }

    #[inline]
    pub fn members(self) -> impl Iterator<Item = (&'a str, Self)> {
        let (mut index, end) = (self.index + 1, self.node().next as usize);
        std::iter::from_fn(move || {
            let (name, member) = (Self { index, ..self }, Self { index: index + 1, ..self });
            (member.index < end).then(|| {
                index = member.node().next as usize;
                (name.text(), member)
            })
        })
    }
}

impl Tape {
    /// Parses the one value at `start`, and ignores whatever follows it.
    pub fn parse<'a>(
        &'a mut self,
        syntax: &JsonSyntax,
        text: &'a str,
        start: usize,
    ) -> Result<Value<'a>, SyntaxError> {
        self.nodes.clear();
        self.unescaped.clear();
        self.open.clear();
        Parser { tape: self, syntax, text, at: start }.document()?;
        Ok(Value { tape: self, text, index: 0 })
    }
}

struct Parser<'a> {
    tape: &'a mut Tape,
    syntax: &'a JsonSyntax,
    text: &'a str,
    at: usize,
}

impl Parser<'_> {
    #[cold]
    fn fail<T>(&self, problem: &'static str, fix: Option<&'static str>) -> Result<T, SyntaxError> {
        let (problem, fix) = match &self.text.as_bytes()[self.at..] {
            [] => ("it ends too soon", None),
            [b'/', b'/' | b'*', ..] => (problem, Some("Set the option allowComments to true")),
            _ => (problem, fix),
        };
        Err(SyntaxError { at: self.at, problem, fix })
    }

    /// The next byte that is not blank.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        match self.text.as_bytes().get(self.at) {
            Some(byte) if *byte > b' ' && *byte != b'/' => Some(*byte),
            _ => {
                self.at = self.syntax.skip_blanks(self.text, self.at);
                self.text.as_bytes().get(self.at).copied()
            }
        }
    }

    /// Adds a node that ends here.
    #[inline(always)]
    fn push(&mut self, kind: Kind, start: usize) {
        let (raw, next) = ((start as u32, self.at as u32), self.tape.nodes.len() as u32 + 1);
        self.tape.nodes.push(Node { kind, escaped: false, raw, content: raw, next });
    }

    fn document(&mut self) -> Result<(), SyntaxError> {
        self.value()?;
        while let Some(&container) = self.tape.open.last() {
            let (count, kind) = (self.tape.nodes.len(), self.tape.nodes[container].kind);
            match self.peek() {
                Some(close) if close == if kind == Kind::Array { b']' } else { b'}' } => {
                    self.at += 1;
                    let node = &mut self.tape.nodes[container];
                    (node.raw.1, node.content.1) = (self.at as u32, self.at as u32);
                    node.next = count as u32;
                    self.tape.open.pop();
                    continue;
                }
                _ if count == container + 1 => {}
                Some(b',') => {
                    self.at += 1;
                    if matches!(self.peek(), Some(b']' | b'}')) {
                        return self
                            .fail("a closing bracket follows a comma", Some("Remove the comma"));
                    }
                }
                _ => return self.fail("a comma or a closing bracket is missing", None),
            }
            if kind == Kind::Object {
                self.name()?;
            }
            self.value()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn name(&mut self) -> Result<(), SyntaxError> {
        match self.peek() {
            Some(quote @ (b'"' | b'\'')) => self.string(quote)?,
            _ => self.bare_name()?,
        }
        if self.peek() != Some(b':') {
            return self.fail("a colon is missing", None);
        }
        self.at += 1;
        Ok(())
    }

    #[cold]
    fn bare_name(&mut self) -> Result<(), SyntaxError> {
        let is_part = |c: char| c.is_alphanumeric() || "_$@#*+-".contains(c);
        let (start, rest) = (self.at, &self.text[self.at..]);
        match rest.len() - rest.trim_start_matches(is_part).len() {
            0 => return self.fail("a field's name is missing", None),
            length if self.syntax.bare_names => self.at += length,
            _ => {
                let fix = "Set the option allowUnquotedFieldNames to true";
                return self.fail("a field's name has no quotes", Some(fix));
            }
        }
        self.push(Kind::String, start);
        Ok(())
    }

    /// Reads a scalar, or opens a container.
    #[inline(always)]
    fn value(&mut self) -> Result<(), SyntaxError> {
        match self.peek() {
            Some(quote @ (b'"' | b'\'')) => self.string(quote).and_then(|()| self.check_length()),
            Some(b'[' | b'{') if self.tape.open.len() == self.syntax.max_depth => {
                let problem = match self.syntax.max_depth {
                    MAX_DEPTH => "it is nested more than 1,000 deep",
                    _ => "it is nested too deep",
                };
                self.fail(problem, Some("Raise the option maxNestingDepth"))
            }
            Some(bracket @ (b'[' | b'{')) => {
                self.tape.open.push(self.tape.nodes.len());
                self.push(if bracket == b'[' { Kind::Array } else { Kind::Object }, self.at);
                self.at += 1;
                Ok(())
            }
            Some(b'1'..=b'9') if self.plain_number() => Ok(()),
            _ => self.word(),
        }
    }

    /// For the string that was just read.
    #[inline]
    fn check_length(&self) -> Result<(), SyntaxError> {
        let most = self.syntax.max_string_length;
        let last = || Value { tape: self.tape, text: self.text, index: self.tape.nodes.len() - 1 };
        match most < usize::MAX && last().text().encode_utf16().count() > most {
            true => self.fail("a string is too long", Some("Raise the option maxStringLen")),
            false => Ok(()),
        }
    }

    /// Reads digits with perhaps a fraction, unless more follows them.
    #[inline(always)]
    fn plain_number(&mut self) -> bool {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        let (mut end, mut kind) = (digits_end(bytes, start), Kind::Integer);
        if let [b'.', b'0'..=b'9', ..] = bytes[end..] {
            (end, kind) = (digits_end(bytes, end + 1), Kind::Float);
        }
        let is_whole = matches!(bytes.get(end), Some(b',' | b'}' | b']'))
            && end - start <= self.syntax.max_number_length;
        if is_whole {
            self.at = end;
            self.push(kind, start);
        }
        is_whole
    }

    fn word(&mut self) -> Result<(), SyntaxError> {
        let (start, rest) = (self.at, &self.text.as_bytes()[self.at..]);
        let is_part =
            |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
        let word = &rest[..rest.iter().take_while(is_part).count()];
        let kind = match word {
            b"null" => Kind::Null,
            b"true" | b"false" => Kind::Boolean,
            b"NaN" | b"Infinity" | b"+Infinity" | b"-Infinity" | b"+INF" | b"-INF"
                if self.syntax.number_words =>
            {
                Kind::Float
            }
            [b'0', b'0'..=b'9', ..] | [b'-', b'0', b'0'..=b'9', ..]
                if !self.syntax.leading_zeros =>
            {
                let fix = "Set the option allowNumericLeadingZeros to true";
                return self.fail("a number has a leading zero", Some(fix));
            }
            _ if let Some(kind) = number_kind(word) => kind,
            _ => return self.fail("a value is missing or misspelt", None),
        };
        if word.len() > self.syntax.max_number_length
            && word.iter().filter(|byte| byte.is_ascii_digit()).count()
                > self.syntax.max_number_length
        {
            return self.fail("a number is too long", Some("Raise the option maxNumLen"));
        }
        self.at += word.len();
        self.push(kind, start);
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self, quote: u8) -> Result<(), SyntaxError> {
        let (start, end) = (self.at as u32, plain_end(self.text.as_bytes(), self.at + 1, b'"'));
        if quote != b'"' || self.text.as_bytes().get(end) != Some(&b'"') {
            return self.unusual_string(quote);
        }
        self.at = end + 1;
        let (raw, content) = ((start, self.at as u32), (start + 1, end as u32));
        let next = self.tape.nodes.len() as u32 + 1;
        self.tape.nodes.push(Node { kind: Kind::String, escaped: false, raw, content, next });
        Ok(())
    }

    #[inline(never)]
    fn unusual_string(&mut self, quote: u8) -> Result<(), SyntaxError> {
        if quote == b'\'' && !self.syntax.single_quotes {
            let fix = "Set the option allowSingleQuotes to true";
            return self.fail("a string has single quotes", Some(fix));
        }
        let (start, mark, bytes) = (self.at, self.tape.unescaped.len(), self.text.as_bytes());
        self.at += 1;
        let mut copied = self.at;
        loop {
            self.at = plain_end(bytes, self.at, quote);
            match bytes.get(self.at) {
                Some(b'\\') => {
                    self.tape.unescaped.push_str(&self.text[copied..self.at]);
                    let character = self.escape()?;
                    self.tape.unescaped.push(character);
                    copied = self.at;
                }
                Some(byte) if *byte == quote => break,
                Some(_) if self.syntax.control_characters => self.at += 1,
                _ => {
                    let fix = "Set the option allowUnquotedControlChars to true";
                    return self.fail("a string holds a control character", Some(fix));
                }
            }
        }
        let escaped = copied > start + 1;
        let mut content = (copied as u32, self.at as u32);
        if escaped {
            self.tape.unescaped.push_str(&self.text[copied..self.at]);
            content = (mark as u32, self.tape.unescaped.len() as u32);
        }
        self.at += 1;
        let (raw, next) = ((start as u32, self.at as u32), self.tape.nodes.len() as u32 + 1);
        self.tape.nodes.push(Node { kind: Kind::String, escaped, raw, content, next });
        Ok(())
    }

    /// Reads the escape that starts here.
    fn escape(&mut self) -> Result<char, SyntaxError> {
        let unit = |at: usize| {
            let digits = self.text.get(at..at + 6)?.strip_prefix("\\u")?;
            u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
        };
        if let Some(first) = unit(self.at) {
            let units = std::iter::once(first).chain(unit(self.at + 6));
            let character = match char::decode_utf16(units).next() {
                Some(Ok(character)) => character,
                _ if self.syntax.half_pairs => '?',
                _ => return self.fail("a string holds half a surrogate pair", None),
            };
            self.at += 6 * character.len_utf16();
            return Ok(character);
        }
        self.at += 1;
        let character = match self.text[self.at..].chars().next() {
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('b') => '\u{8}',
            Some('f') => '\u{c}',
            Some(itself @ ('"' | '\\' | '/')) => itself,
            Some('\'') if self.syntax.single_quotes => '\'',
            Some(other) if self.syntax.any_escape && other != 'u' => other,
            _ => {
                let fix = "Set the option allowBackslashEscapingAnyCharacter to true";
                return self.fail("a backslash starts no escape", Some(fix));
            }
        };
        self.at += character.len_utf8();
        Ok(character)
    }
}

fn number_kind(word: &[u8]) -> Option<Kind> {
    fn after_digits(bytes: &[u8]) -> Option<&[u8]> {
        let digits = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (digits > 0).then(|| &bytes[digits..])
    }
    let rest = match after_digits(word.strip_prefix(b"-").unwrap_or(word))? {
        [] => return Some(Kind::Integer),
        [b'.', fraction @ ..] => after_digits(fraction)?,
        rest => rest,
    };
    let rest = match rest {
        [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] => {
            after_digits(exponent)?
        }
        rest => rest,
    };
    rest.is_empty().then_some(Kind::Float)
}
