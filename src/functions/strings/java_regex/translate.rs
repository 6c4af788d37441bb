//! From Java's syntax to Rust's. Flags are applied here, since few mean the same in both.

use foldhash::HashMap;

use super::classes::{property, shorthand};

type Result<T> = std::result::Result<T, String>;

const BREAKS: &str = r"\n\r\x{85}\x{2028}\x{2029}";
const NOTHING: &str = r"[^\x00-\x{10FFFF}]";
const MAX_NESTING: usize = 100;

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    pub ignore_case: bool,
    unicode_case: bool,
    pub unicode_classes: bool,
    multiline: bool,
    dot_all: bool,
    unix_lines: bool,
    comments: bool,
}

/// Which line breaks a pattern's anchors look at.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Anchors {
    #[default]
    None,
    LastLine,
    EveryLine,
}

#[derive(Default)]
pub(super) struct Translation {
    pub text: String,
    pub backtracks: bool,
    pub anchors: Anchors,
    pub groups: usize,
    pub names: HashMap<String, usize>,
}

/// Without `with_lines`, the result is right only where [`Anchors`] finds no line break.
pub(super) fn translate(pattern: &str, with_lines: bool) -> Result<Translation> {
    let pattern = unquoted(pattern);
    let mut parser =
        Parser { rest: &pattern, flags: Flags::default(), with_lines, out: Translation::default() };
    let text = parser.alternatives(0)?;
    match parser.rest.is_empty() {
        true => Ok(Translation { text, ..parser.out }),
        false => Err("a ) closes no group".into()),
    }
}

/// The pattern with each character between `\Q` and `\E` escaped by itself.
fn unquoted(pattern: &str) -> String {
    let (mut plain, mut rest) = (String::new(), pattern);
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        if let Some(after) = after.strip_prefix('Q') {
            let quoted;
            (quoted, rest) = after.split_once(r"\E").unwrap_or((after, ""));
            plain.extend(quoted.chars().map(|c| code(c.into())));
        } else {
            let escaped;
            (escaped, rest) = after.split_at(after.chars().next().map_or(0, char::len_utf8));
            plain.extend([r"\", escaped]);
        }
    }
    plain + rest
}

fn code(point: u32) -> String {
    format!(r"\x{{{point:X}}}")
}

enum Escape {
    /// A code point, which may be half of a surrogate pair.
    Point(u32),
    /// A bracketed class.
    Set(String),
}

struct Parser<'a> {
    rest: &'a str,
    flags: Flags,
    with_lines: bool,
    out: Translation,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: char) -> Result<&'a str> {
        let (before, after) = self.rest.split_once(end).ok_or(format!("a {end} is missing"))?;
        self.rest = after;
        Ok(before)
    }

    fn skip_comments(&mut self) {
        while self.flags.comments {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\x0B', '\x0C', '\r']);
            if !self.eat("#") {
                break;
            }
            self.rest = self.rest.trim_start_matches(|c| c != '\n' && c != '\r');
        }
    }

    fn backtracking(&mut self, text: String) -> String {
        self.out.backtracks = true;
        text
    }

    /// Everything up to the end of the current group.
    fn alternatives(&mut self, depth: usize) -> Result<String> {
        let mut text = String::new();
        loop {
            self.skip_comments();
            if self.rest.starts_with(')') {
                return Ok(text);
            }
            let atom = match self.next() {
                None => return Ok(text),
                Some('|') => {
                    text.push('|');
                    continue;
                }
                Some('(') => self.group(depth)?,
                Some('[') => {
                    let class = self.class(depth)?;
                    self.folded(class)
                }
                Some('.') if self.flags.dot_all => "(?s:.)".into(),
                Some('.') => format!("[^{}]", self.breaks()),
                Some('^') => self.line_start(),
                Some('$') => self.line_end(self.flags.multiline),
                Some('\\') => self.escaped_atom()?,
                Some(c @ ('*' | '+' | '?' | '{')) => return Err(format!("a {c} repeats nothing")),
                Some(c) => self.literal(c.into()),
            };
            text.push_str(&self.repeated(atom)?);
        }
    }

    fn repeated(&mut self, mut atom: String) -> Result<String> {
        for round in 0..MAX_NESTING {
            self.skip_comments();
            let count = match self.rest.chars().next() {
                Some(c @ ('*' | '+' | '?')) if round == 0 && !atom.is_empty() => {
                    self.next();
                    c.to_string()
                }
                Some('{') => self.counts()?,
                _ => break,
            };
            self.skip_comments();
            let (lazy, possessive) = if self.eat("?") { ("?", false) } else { ("", self.eat("+")) };
            // Java lets a second count stand, and ignores it.
            if round == 0 && !atom.is_empty() {
                atom = format!("{atom}{count}{lazy}");
                if possessive {
                    atom = self.backtracking(format!("(?>{atom})"));
                }
            }
        }
        Ok(atom)
    }

    /// `{n}`, `{n,}` or `{n,m}`.
    fn counts(&mut self) -> Result<String> {
        self.next();
        let counts = self.until('}')?;
        let number = |digits: &str| digits.parse::<u32>().ok().filter(|_| !digits.starts_with('+'));
        let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
        match number(least) {
            Some(least) if most.is_empty() || number(most) >= Some(least) => {
                Ok(format!("{{{counts}}}"))
            }
            _ => Err(format!("{{{counts}}} is no number of repetitions")),
        }
    }

    fn group(&mut self, depth: usize) -> Result<String> {
        if depth > MAX_NESTING {
            return Err("its groups nest too deeply".into());
        }
        let outer = self.flags;
        let special = ["?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|kind| self.eat(kind));
        let kind = if let Some(kind) = special {
            self.out.backtracks = true;
            kind
        } else if self.eat("?<") {
            let name = self.until('>')?;
            let valid = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric());
            self.out.groups += 1;
            if !valid || self.out.names.insert(name.to_owned(), self.out.groups).is_some() {
                return Err(format!("the group name '{name}' is taken, or not letters and digits"));
            }
            ""
        } else if self.eat("?") {
            if !self.set_flags()? {
                return Ok(String::new());
            }
            "?:"
        } else {
            self.out.groups += 1;
            ""
        };
        let inner = self.alternatives(depth + 1)?;
        self.flags = outer;
        self.eat(")").then(|| format!("({kind}{inner})")).ok_or("a ) is missing".into())
    }

    /// Reads `i-s)` or `i-s:`, and tells whether a group follows.
    fn set_flags(&mut self) -> Result<bool> {
        let mut on = true;
        loop {
            match self.next() {
                Some(end @ (')' | ':')) => return Ok(end == ':'),
                Some('-') => on = false,
                Some('i') => self.flags.ignore_case = on,
                Some('m') => self.flags.multiline = on,
                Some('s') => self.flags.dot_all = on,
                Some('d') => self.flags.unix_lines = on,
                Some('x') => self.flags.comments = on,
                Some('u') => self.flags.unicode_case = on,
                Some('U') => (self.flags.unicode_classes, self.flags.unicode_case) = (on, on),
                _ => return Err("a (? starts no known kind of group".into()),
            }
        }
    }

    fn breaks(&self) -> &'static str {
        if self.flags.unix_lines { r"\n" } else { BREAKS }
    }

    /// No line starts or ends inside CR LF.
    fn outside_crlf(&self) -> &'static str {
        if self.flags.unix_lines { "" } else { r"(?!(?<=\r)\n)" }
    }

    fn line_start(&mut self) -> String {
        if self.flags.multiline {
            self.out.anchors = Anchors::EveryLine;
        }
        if !self.flags.multiline || !self.with_lines {
            return r"(?:\A)".into();
        }
        self.backtracking(format!(r"(?:(?<![^{}]){}(?!\z))", self.breaks(), self.outside_crlf()))
    }

    /// Even without `(?m)`, the end may be followed by one line break.
    fn line_end(&mut self, multiline: bool) -> String {
        let anchors = if multiline { Anchors::EveryLine } else { Anchors::LastLine };
        self.out.anchors = self.out.anchors.max(anchors);
        let ahead = match (multiline, self.flags.unix_lines) {
            _ if !self.with_lines => return r"(?:\z)".into(),
            (true, _) => format!("(?![^{}])", self.breaks()),
            (false, true) => r"(?=\n?\z)".into(),
            (false, false) => format!(r"(?=(?:\r\n|[{BREAKS}])?\z)"),
        };
        self.backtracking(format!("(?:{ahead}{})", self.outside_crlf()))
    }

    fn folded(&self, atom: String) -> String {
        if self.flags.ignore_case && self.flags.unicode_case {
            format!("(?i:{atom})")
        } else {
            atom
        }
    }

    fn literal(&self, point: u32) -> String {
        self.folded(format!("[{}]", self.range(point, point)))
    }

    /// Members of a class. By itself, `(?i)` folds only ASCII.
    fn range(&self, first: u32, last: u32) -> String {
        let part = |low: u32, high: u32, flip: u32| {
            let (first, last) = (first.max(low), last.min(high));
            match first.cmp(&last) {
                std::cmp::Ordering::Less => format!("{}-{}", code(first ^ flip), code(last ^ flip)),
                std::cmp::Ordering::Equal => code(first ^ flip),
                std::cmp::Ordering::Greater => String::new(),
            }
        };
        let mut members = part(0, 0xD7FF, 0) + &part(0xE000, char::MAX.into(), 0);
        if self.flags.ignore_case {
            members += &(part(0x41, 0x5A, 0x20) + &part(0x61, 0x7A, 0x20));
        }
        if members.is_empty() { NOTHING.into() } else { members }
    }

    fn class(&mut self, depth: usize) -> Result<String> {
        if depth > MAX_NESTING {
            return Err("its classes nest too deeply".into());
        }
        let negation = if self.eat("^") { "^" } else { "" };
        let (mut intersected, mut members) = (Vec::new(), String::new());
        loop {
            self.skip_comments();
            if self.eat("&&") {
                intersected.push(std::mem::take(&mut members));
            } else if self.eat("[") {
                members += &self.class(depth + 1)?;
            } else if !(members.is_empty() && intersected.is_empty()) && self.eat("]") {
                intersected.push(members);
                intersected.retain(|members| !members.is_empty());
                return Ok(format!("[{negation}{}]", intersected.join("&&")));
            } else {
                members += &self.member()?;
            }
        }
    }

    /// A character, a range or a named set.
    fn member(&mut self) -> Result<String> {
        let first = match self.class_atom()? {
            Escape::Set(set) => return Ok(set),
            Escape::Point(first) => first,
        };
        self.skip_comments();
        if self.rest.starts_with("-]") || self.rest.starts_with("-[") || !self.eat("-") {
            return Ok(self.range(first, first));
        }
        match self.class_atom()? {
            Escape::Point(last) if first <= last => Ok(self.range(first, last)),
            _ => Err("a range of characters ends before it starts".into()),
        }
    }

    fn class_atom(&mut self) -> Result<Escape> {
        match self.next().ok_or("a ] is missing")? {
            '\\' => self.escape(),
            c => Ok(Escape::Point(c.into())),
        }
    }

    /// What follows a backslash outside a class.
    fn escaped_atom(&mut self) -> Result<String> {
        let start = self.rest;
        Ok(match self.next() {
            Some('A') => r"(?:\A)".into(),
            Some('z') => r"(?:\z)".into(),
            Some('Z') => self.line_end(false),
            Some('G') => self.backtracking(r"\G".into()),
            Some('R') => r"(?:\r\n|[\n-\r\x{85}\x{2028}\x{2029}])".into(),
            Some(c @ ('b' | 'B')) => format!(r"(?:\{c})"),
            Some('k') if self.eat("<") => {
                let name = self.until('>')?;
                let group = self.out.names.get(name).ok_or(format!("no group is named {name}"))?;
                self.back_reference(*group)
            }
            Some(digit @ '1'..='9') => {
                // Further digits count while they still name a group.
                let mut group = digit as usize - '0' as usize;
                while let Some(digit) = self.rest.chars().next().and_then(|c| c.to_digit(10))
                    && group * 10 + digit as usize <= self.out.groups
                {
                    group = group * 10 + digit as usize;
                    self.next();
                }
                self.back_reference(group)
            }
            Some(c @ ('X' | 'N')) => return Err(format!(r"firesteel does not support \{c}")),
            _ => {
                self.rest = start;
                match self.escape()? {
                    Escape::Point(point) => self.literal(point),
                    Escape::Set(set) => set,
                }
            }
        })
    }

    fn back_reference(&mut self, group: usize) -> String {
        let flag = if self.flags.ignore_case { "i" } else { "" };
        self.backtracking(format!(r"(?{flag}:\{group})"))
    }

    /// An escape that is also allowed in a class.
    fn escape(&mut self) -> Result<Escape> {
        let c = self.next().ok_or("it ends with a backslash")?;
        let set = |members: &str| {
            Escape::Set(format!("[{}{members}]", if c.is_ascii_uppercase() { "^" } else { "" }))
        };
        if let Some(members) = shorthand(c.to_ascii_lowercase(), self.flags) {
            return Ok(set(members));
        }
        let point = match c {
            'p' | 'P' => {
                let name = match self.eat("{") {
                    true => self.until('}')?.to_owned(),
                    false => self.next().into_iter().collect(),
                };
                return Ok(set(&property(&name, self.flags)?));
            }
            't' => Some(0x09),
            'n' => Some(0x0A),
            'f' => Some(0x0C),
            'r' => Some(0x0D),
            'a' => Some(0x07),
            'e' => Some(0x1B),
            'c' => self.next().map(|c| u32::from(c) ^ 0x40),
            '0' => {
                let most = if self.rest.starts_with(['0', '1', '2', '3']) { 3 } else { 2 };
                self.digits(self.rest.chars().take(most).take_while(|c| c.is_digit(8)).count(), 8)
            }
            'x' if self.eat("{") => u32::from_str_radix(self.until('}')?, 16).ok(),
            'x' => self.digits(2, 16),
            'u' => self.digits(4, 16).map(|unit| self.with_low_surrogate(unit)),
            _ => (!c.is_ascii_alphanumeric()).then_some(c.into()),
        };
        let point = point.filter(|point| *point <= char::MAX.into());
        point.map(Escape::Point).ok_or(format!(r"the escape \{c} is unknown or incomplete"))
    }

    fn digits(&mut self, count: usize, radix: u32) -> Option<u32> {
        let (digits, rest) = self.rest.split_at_checked(count)?;
        self.rest = rest;
        u32::from_str_radix(digits, radix).ok()
    }

    fn with_low_surrogate(&mut self, high: u32) -> u32 {
        let start = self.rest;
        if (0xD800..0xDC00).contains(&high)
            && self.eat(r"\u")
            && let Some(low @ 0xDC00..0xE000) = self.digits(4, 16)
        {
            return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
        }
        self.rest = start;
        high
    }
}
