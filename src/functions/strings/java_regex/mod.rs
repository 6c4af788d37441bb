//! Java's regular expressions, translated for the `regex` crate, or for `fancy_regex` where they
//! need backtracking.

mod classes;
mod translate;

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use crate::error::{Error, Result};
use translate::{Anchors, Translation, translate};

const CACHED_PATTERNS: usize = 256;
const LINE_BREAKS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
const SIZE_LIMIT: usize = 100 << 20;
/// A search cannot be cancelled, and one such as `(a+)+\1b` would otherwise run for years.
const MAX_BACKTRACKS: usize = 100_000_000;

enum Engine {
    Fast(regex::Regex),
    Backtracking(Box<fancy_regex::Regex>),
}

impl Engine {
    fn new(translation: &Translation) -> Result<Self, String> {
        if !translation.backtracks {
            let built = regex::RegexBuilder::new(&translation.text).size_limit(SIZE_LIMIT).build();
            return built.map(Self::Fast).map_err(|error| error.to_string());
        }
        let mut builder = fancy_regex::RegexBuilder::new(&translation.text);
        let built = builder.backtrack_limit(MAX_BACKTRACKS).delegate_size_limit(SIZE_LIMIT).build();
        built.map(|regex| Self::Backtracking(regex.into())).map_err(|error| error.to_string())
    }
}

pub struct JavaRegex {
    /// For text in which `^` and `$` can match only at the very ends, so need no look-around.
    plain: Engine,
    /// For all other text, if the pattern has such anchors.
    with_lines: Option<(Anchors, Engine)>,
    pub groups: usize,
    pub names: HashMap<String, usize>,
}

impl JavaRegex {
    /// Each thread compiles a pattern once, and so shares no scratch space with the others.
    pub fn cached(pattern: &str, invalid: fn(String) -> Error) -> Result<Rc<Self>> {
        thread_local! {
            static COMPILED: RefCell<HashMap<String, Rc<JavaRegex>>> = RefCell::default();
        }
        COMPILED.with_borrow_mut(|compiled| {
            if let Some(known) = compiled.get(pattern) {
                return Ok(known.clone());
            }
            let regex = Rc::new(Self::new(pattern).map_err(|problem| {
                invalid(format!("The regular expression '{pattern}' cannot be used: {problem}."))
            })?);
            if compiled.len() >= CACHED_PATTERNS {
                compiled.clear();
            }
            compiled.insert(pattern.to_owned(), regex.clone());
            Ok(regex)
        })
    }

    fn new(pattern: &str) -> Result<Self, String> {
        let plain = translate(pattern, false)?;
        let with_lines = match plain.anchors {
            Anchors::None => None,
            anchors => Some((anchors, Engine::new(&translate(pattern, true)?)?)),
        };
        Ok(Self {
            plain: Engine::new(&plain)?,
            with_lines,
            groups: plain.groups,
            names: plain.names,
        })
    }

    fn engine(&self, text: &str) -> &Engine {
        match &self.with_lines {
            Some((Anchors::LastLine, engine)) if text.ends_with(LINE_BREAKS) => engine,
            Some((Anchors::EveryLine, engine)) if text.is_empty() || text.contains(LINE_BREAKS) => {
                engine
            }
            _ => &self.plain,
        }
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        match self.engine(text) {
            Engine::Fast(regex) => Ok(regex.is_match(text)),
            Engine::Backtracking(regex) => regex.is_match(text).map_err(gave_up),
        }
    }
}

fn gave_up(error: fancy_regex::Error) -> Error {
    Error::unsupported(format!(
        "a regular expression that backtracks so much on one text ({error})"
    ))
}

/// A pattern with room for the groups of one match.
pub struct Matcher {
    pub regex: Rc<JavaRegex>,
    groups: Vec<Range<usize>>,
    locations: Option<regex::CaptureLocations>,
}

impl Matcher {
    pub fn new(regex: Rc<JavaRegex>) -> Self {
        Self { groups: vec![0..0; regex.groups + 1], regex, locations: None }
    }

    /// Without `capture`, which is slower, only group 0 is known.
    pub fn search<'t>(&mut self, text: &'t str, capture: bool) -> Search<'_, 't> {
        let Self { regex, groups, locations } = self;
        Search { engine: regex.engine(text), groups, locations, text, capture, next: 0 }
    }
}

/// The matches in one text. As in Java, an empty match may directly follow a longer one.
pub struct Search<'m, 't> {
    engine: &'m Engine,
    groups: &'m mut [Range<usize>],
    locations: &'m mut Option<regex::CaptureLocations>,
    text: &'t str,
    capture: bool,
    next: usize,
}

impl<'t> Search<'_, 't> {
    pub fn find(&mut self) -> Result<Option<Range<usize>>> {
        let (text, from) = (self.text, self.next);
        let found = match self.engine {
            _ if from > text.len() => None,
            Engine::Fast(regex) if !self.capture => {
                regex.find_at(text, from).map(|found| found.range())
            }
            Engine::Fast(regex) => {
                let locations = self.locations.get_or_insert_with(|| regex.capture_locations());
                let found = regex.captures_read_at(locations, text, from);
                for (index, group) in self.groups.iter_mut().enumerate() {
                    *group = locations.get(index).map_or(0..0, |(start, end)| start..end);
                }
                found.map(|found| found.range())
            }
            Engine::Backtracking(regex) => {
                regex.captures_from_pos(text, from).map_err(gave_up)?.map(|captures| {
                    for (index, group) in self.groups.iter_mut().enumerate() {
                        *group = captures.get(index).map_or(0..0, |found| found.range());
                    }
                    self.groups[0].clone()
                })
            }
        };
        if let Some(found) = &found {
            let step = || text[found.end..].chars().next().map_or(1, char::len_utf8);
            self.next = found.end + if found.is_empty() { step() } else { 0 };
            self.groups[0] = found.clone();
        }
        Ok(found)
    }

    /// Empty if the group took no part in the last match.
    pub fn group(&self, index: usize) -> &'t str {
        self.text.get(self.groups[index].clone()).unwrap_or("")
    }
}
