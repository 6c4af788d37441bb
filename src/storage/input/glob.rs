//! Hadoop's globs: `*`, `?`, `[a-c]`, `[^a]`, `{a,b}`, and a backslash before a plain character.

use glob::Pattern;

use crate::error::{Error, Result};

const MAX_CHOICES: usize = 100_000;
const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

pub fn is_glob(text: &str) -> bool {
    text.contains(SPECIAL)
}

/// The parts of a path before the first that holds a glob.
pub fn fixed_start(path: &str) -> &str {
    match path.find(SPECIAL) {
        Some(at) => path[..at].rsplit_once('/').map_or("", |(fixed, _)| fixed),
        None => path,
    }
}

/// One text for each choice among the braces.
pub fn expand_braces(text: &str) -> Result<Vec<String>> {
    let (mut pending, mut plain) = (vec![text.to_owned()], Vec::new());
    while let Some(text) = pending.pop() {
        match first_choices(&text) {
            Some(choices) => pending.extend(choices.into_iter().rev()),
            None => plain.push(text),
        }
        if pending.len() + plain.len() > MAX_CHOICES {
            return Err(Error::argument(format!(
                "A glob's braces may give {MAX_CHOICES} choices at most."
            )));
        }
    }
    Ok(plain)
}

fn first_choices(text: &str) -> Option<Vec<String>> {
    let (mut depth, mut cuts, mut bytes) = (0, Vec::new(), text.bytes().enumerate());
    while let Some((at, byte)) = bytes.next() {
        match (byte, depth) {
            (b'\\', _) => drop(bytes.next()),
            (b'{', 0) | (b',' | b'}', 1) => cuts.push(at),
            _ => {}
        }
        match byte {
            b'{' => depth += 1,
            b'}' if depth == 1 => {
                let (before, after) = (&text[..cuts[0]], &text[at + 1..]);
                let choice =
                    |cut: &[usize]| format!("{before}{}{after}", &text[cut[0] + 1..cut[1]]);
                return Some(cuts.windows(2).map(choice).collect());
            }
            b'}' if depth > 1 => depth -= 1,
            _ => {}
        }
    }
    None
}

/// A pattern for one name. A malformed one matches nothing.
pub struct Glob(Vec<Pattern>);

impl Glob {
    pub fn new(text: &str) -> Result<Self> {
        let translate = |choice: &String| {
            let (mut pattern, mut chars) = (String::new(), choice.chars());
            while let Some(c) = chars.next() {
                match c {
                    '\\' => pattern.push_str(&Pattern::escape(&chars.next()?.to_string())),
                    '^' if pattern.ends_with('[') => pattern.push('!'),
                    '*' if pattern.ends_with('*') => {}
                    _ => pattern.push(c),
                }
            }
            Pattern::new(&pattern).ok()
        };
        Ok(Self(expand_braces(text)?.iter().filter_map(translate).collect()))
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name))
    }
}
