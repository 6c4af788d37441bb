//! A script's SQL, made ready for the server: its statements, markers and escapes.

use std::ops::Range;

use super::session::Context;
use crate::connectors::jdbc::dialect::Dialect;
use crate::error::{Error, Result};

const WRITES: [&str; 4] = ["INSERT", "UPDATE", "DELETE", "REPLACE"];
const ESCAPES: [&str; 6] = ["D", "T", "TS", "FN", "OJ", "ESCAPE"];

/// The parts of `{call name(arguments)}` or `{? = call name(arguments)}`.
pub struct Call<'a> {
    /// The name with its arguments in brackets.
    pub routine: &'a str,
    pub returns: bool,
}

/// What one request sends.
pub struct Part {
    pub text: String,
    pub markers: usize,
}

pub struct Sql {
    /// A part for each statement if there are markers, and otherwise one for them all.
    pub parts: Vec<Part>,
    /// The first word of each statement, in upper case.
    verbs: Vec<String>,
    /// See [`outline`], with what is inside brackets blanked too.
    top_level: String,
    /// Whether the first marker stands for a function's result, and so is not in the text.
    pub returns_value: bool,
    pub gives_keys: bool,
}

/// The text in upper case, with each byte of a comment as a space and of a quote as `'`.
fn outline(dialect: &dyn Dialect, text: &str) -> String {
    let (mut outline, mut rest) = (String::with_capacity(text.len()), text);
    while !rest.is_empty() {
        let (token, after) = rest.split_at(dialect.token_length(rest));
        let filler = match token.as_bytes() {
            [b'-' | b'/' | b'#', _, ..] => Some(' '),
            [b'\'' | b'"' | b'`' | b'$', _, ..] | [_, b'\'', ..] => Some('\''),
            _ => None,
        };
        let letter =
            |byte: u8| if byte.is_ascii() { byte.to_ascii_uppercase().into() } else { '_' };
        outline.extend(token.bytes().map(|byte| filler.unwrap_or_else(|| letter(byte))));
        rest = after;
    }
    outline
}

fn without_brackets(outline: &str) -> String {
    let mut depth = 0_usize;
    let blank = |letter: char| {
        depth = depth.saturating_sub(usize::from(letter == ')'));
        let shown = if depth == 0 { letter } else { ' ' };
        depth += usize::from(letter == '(');
        shown
    };
    outline.chars().map(blank).collect()
}

fn words(outline: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || "_$".contains(letter);
    outline.split(move |letter| !is_in_word(letter)).filter(|word| !word.is_empty())
}

/// Each one's range, without its semicolon and the comments that end it.
fn statements(top_level: &str) -> Vec<Range<usize>> {
    let mut start = 0;
    let ranges = top_level.split(';').map(|piece| {
        let range = start..start + piece.trim_end().len();
        start += piece.len() + 1;
        range
    });
    ranges.filter(|range| !range.is_empty()).collect()
}

/// `??` stands for a question mark.
fn markers(outline: &str) -> usize {
    outline.matches('?').count() - 2 * outline.matches("??").count()
}

/// `None` if the text is no call escape.
fn native_call(context: &Context, text: &str) -> Option<(String, bool)> {
    let outline = outline(context.dialect, text);
    let whole = outline.trim_end_matches(|letter: char| letter.is_whitespace() || letter == ';');
    let inside = whole.strip_suffix('}')?;
    let rest = inside.trim_start().strip_prefix('{')?.trim_start();
    let assigned = rest.strip_prefix('?').and_then(|rest| rest.trim_start().strip_prefix('='));
    let rest = assigned.unwrap_or(rest).trim_start().strip_prefix("CALL")?;
    let routine = text.get(inside.len() - rest.len()..inside.trim_end().len())?.trim();
    let routine =
        format!("{}{}", routine.trim_end_matches(';'), if rest.contains('(') { "" } else { "()" });
    let call = Call { routine: &routine, returns: assigned.is_some() };
    Some((context.dialect.call(&call, &context.properties), call.returns))
}

impl Sql {
    /// `keys` names the generated columns that are wanted, and is empty for all.
    pub fn new(
        context: &Context,
        text: &str,
        has_markers: bool,
        keys: Option<&[String]>,
    ) -> Result<Self> {
        let dialect = context.dialect;
        let call = text.contains('{').then(|| native_call(context, text)).flatten();
        let (mut text, returns_value) = call.unwrap_or_else(|| (text.to_owned(), false));
        let outline = outline(dialect, &text);
        let mut escapes = outline.split('{').skip(1).filter_map(|inside| words(inside).next());
        if !context.habits.knows_escapes
            && let Some(name) = escapes.find(|name| ESCAPES.contains(name))
        {
            let (name, server) = (name.to_lowercase(), dialect.name());
            return Err(Error::unsupported(format!("the JDBC escape {{{name} ...}} on {server}")));
        }
        let top_level = without_brackets(&outline);
        let ranges = statements(&top_level);
        let verb = |range: &Range<usize>| words(&outline[range.clone()]).next().map(str::to_owned);
        let verbs = ranges.iter().map(|range| verb(range).unwrap_or_default()).collect();
        let mut sql =
            Self { parts: Vec::new(), verbs, top_level, returns_value, gives_keys: false };
        sql.gives_keys = keys.is_some() && sql.is_one_write();
        if let (Some(names), [only]) = (keys, ranges.as_slice())
            && sql.gives_keys
            && context.habits.returns_keys
            && !sql.has_word("RETURNING")
        {
            let names: Vec<_> = names.iter().map(|name| dialect.quote(name)).collect();
            let names = if names.is_empty() { "*".to_owned() } else { names.join(", ") };
            text = format!("{} RETURNING {names}", &text[..only.end]);
        }
        let total = if has_markers { markers(&outline) } else { 0 };
        if total > usize::from(u16::MAX) {
            return Err(Error::unsupported(format!("statements with {total} markers, over 65535")));
        }
        let part =
            |text: &str, markers| Part { text: dialect.native_sql(text, has_markers), markers };
        sql.parts = match total > 0 && ranges.len() > 1 && context.habits.allows_scripts {
            true => {
                let each =
                    |range: Range<usize>| part(&text[range.clone()], markers(&outline[range]));
                ranges.into_iter().map(each).collect()
            }
            false => vec![part(&text, total)],
        };
        Ok(sql)
    }

    /// As a script counts them.
    pub fn markers(&self) -> usize {
        usize::from(self.returns_value) + self.parts.iter().map(|part| part.markers).sum::<usize>()
    }

    pub fn statement_count(&self) -> usize {
        self.verbs.len()
    }

    pub fn verb(&self) -> &str {
        self.verbs.first().map_or("", String::as_str)
    }

    /// Outside quotes, comments and brackets.
    pub fn has_word(&self, word: &str) -> bool {
        words(&self.top_level).any(|other| other == word)
    }

    pub fn is_one_write(&self) -> bool {
        let is_write = match self.verb() {
            "WITH" => self.has_word("INSERT"),
            verb => WRITES.contains(&verb),
        };
        is_write && self.statement_count() == 1
    }

    pub fn begins_transaction(&self) -> bool {
        self.verbs.iter().any(|verb| verb == "BEGIN" || verb == "START")
    }

    /// `None` if only running it can tell.
    pub fn gives_rows(&self) -> Option<bool> {
        match self.verb() {
            "SELECT" if !self.has_word("INTO") => Some(true),
            "SHOW" | "DESCRIBE" | "DESC" | "EXPLAIN" => Some(true),
            "CREATE" | "ALTER" | "DROP" | "TRUNCATE" | "RENAME" => Some(false),
            verb if WRITES.contains(&verb) && !self.has_word("RETURNING") => Some(false),
            _ => None,
        }
    }

    /// The brackets after an insert's `VALUES`, if they are its only row and hold every marker.
    pub fn values_row(&self, dialect: &dyn Dialect) -> Option<Range<usize>> {
        let [part] = self.parts.as_slice() else { return None };
        let outline = outline(dialect, &part.text);
        let top_level = without_brackets(&outline);
        let follows_values = |start: &usize| {
            let before = top_level[..*start].trim_end();
            let word = before.rsplit([' ', '\n', '\r', '\t', ')']).next();
            matches!(word, Some("VALUES" | "VALUE"))
        };
        let start = top_level.match_indices('(').map(|(at, _)| at).find(follows_values)?;
        let end = start + top_level[start..].find(')')? + 1;
        let is_insert = matches!(self.verb(), "INSERT" | "REPLACE") && self.is_one_write();
        let is_only_row =
            !self.has_word("SELECT") && !top_level[end..].trim_start().starts_with(',');
        (is_insert && is_only_row && markers(&outline[start..end]) == part.markers)
            .then_some(start..end)
    }
}
