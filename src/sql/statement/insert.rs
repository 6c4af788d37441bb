//! INSERT, which may follow a WITH clause and a FROM clause that several inserts share.

use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::reader::{Reader, is_word, not_allowed};
use crate::error::Result;
use crate::plan::{Insert, InsertMode, Matching, Tree};
use crate::sql::Parameters;

const STARTS: [&str; 2] = ["INSERT INTO", "INSERT OVERWRITE"];
/// The clauses that come after FROM in a query. SORT BY and its kin are an ORDER BY by now.
const AFTER_FROM: [&str; 7] =
    ["LATERAL VIEW", "WHERE", "GROUP BY", "HAVING", "QUALIFY", "ORDER BY", "LIMIT"];

/// The inserts of a statement, which has none if it is of another kind. Each gets a query of its
/// own, with the shared clauses moved into it.
pub fn read_all(
    text: &str,
    tokens: &[TokenWithSpan],
    parameters: &Parameters,
) -> Result<Vec<(Insert, Tree)>> {
    let starts = outer_phrases(tokens, &STARTS);
    let shared = &tokens[..starts.first().copied().unwrap_or(0)];
    let first = visible(shared).next();
    if first.is_some_and(|(_, first)| !is_word(first, "WITH") && !is_word(first, "FROM")) {
        return Ok(Vec::new());
    }
    let (with, from) = split_before(shared, &["FROM"]);
    // Without a shared FROM there is one insert, and a second is a syntax error in its query.
    let starts = if from.is_empty() { &starts[..starts.len().min(1)] } else { &starts[..] };
    let last = visible(tokens).filter(|(_, token)| **token != Token::SemiColon).last();
    let ends = starts.iter().skip(1).copied().chain(last.map(|(at, _)| at + 1));
    let read = |(&start, end): (&usize, usize)| {
        let own = &tokens[start..end];
        let (insert, length) = Reader::read(text, own.to_vec(), parameters, |reader| {
            Ok((reader.insert()?, reader.parser.index()))
        })?;
        let (select, clauses) = split_before(own.get(length..).unwrap_or_default(), &AFTER_FROM);
        Reader::read(text, [with, select, from, clauses].concat(), parameters, |reader| {
            let query = reader.query()?;
            reader.finish().map(|()| (insert, query))
        })
    };
    starts.iter().zip(ends).map(read).collect()
}

pub fn visible(tokens: &[TokenWithSpan]) -> impl Iterator<Item = (usize, &Token)> {
    let all = tokens.iter().map(|next| &next.token).enumerate();
    all.filter(|(_, token)| !matches!(token, Token::Whitespace(_)))
}

/// Where these phrases start, outside all brackets.
fn outer_phrases(tokens: &[TokenWithSpan], phrases: &[&str]) -> Vec<usize> {
    let (mut starts, mut depth) = (Vec::new(), 0);
    for (at, token) in visible(tokens) {
        let starts_here = |phrase: &&str| {
            let mut rest = visible(&tokens[at..]);
            phrase.split(' ').all(|word| rest.next().is_some_and(|(_, next)| is_word(next, word)))
        };
        match token {
            Token::LParen => depth += 1,
            Token::RParen => depth -= 1,
            Token::Word(_) if depth == 0 && phrases.iter().any(starts_here) => starts.push(at),
            _ => {}
        }
    }
    starts
}

pub fn split_before<'t>(
    tokens: &'t [TokenWithSpan],
    phrases: &[&str],
) -> (&'t [TokenWithSpan], &'t [TokenWithSpan]) {
    tokens.split_at(outer_phrases(tokens, phrases).first().copied().unwrap_or(tokens.len()))
}

impl Reader<'_> {
    /// What comes before the query.
    fn insert(&mut self) -> Result<Insert> {
        let overwrites = !self.take("INSERT INTO") && self.take("INSERT OVERWRITE");
        if overwrites {
            self.refuse("DIRECTORY|LOCAL DIRECTORY", "INSERT OVERWRITE")?;
        }
        self.take("TABLE");
        let table = self.name()?;
        let has_options =
            matches!(self.parser.peek_tokens(), [with, Token::LParen] if is_word(&with, "WITH"));
        let options = if has_options { self.after("WITH", Self::pairs)? } else { None };
        let partition = self.partition()?;
        let is_one_partition =
            !partition.is_empty() && partition.iter().all(|(_, value)| value.is_some());
        let mode = match self.take("IF NOT EXISTS") {
            false if overwrites => InsertMode::Overwrite,
            false => InsertMode::Append,
            true if overwrites && is_one_partition => InsertMode::NewPartition,
            true => {
                return Err(not_allowed(
                    "IF NOT EXISTS needs INSERT OVERWRITE and a value for each partition column.",
                ));
            }
        };
        let matching = match self.take("BY NAME") {
            true => Matching::ByName,
            false if self.is_at_names() => Matching::Listed(self.list(Self::word)?),
            false => Matching::ByPosition,
        };
        self.refuse("REPLACE USING|REPLACE ON", "INSERT")?;
        let replaced = self.after("REPLACE WHERE", Self::expr)?;
        let mode = if replaced.is_some() { InsertMode::Overwrite } else { mode };
        let options = options.into_iter().flatten().collect();
        Ok(Insert { table, mode, options, matching, partition, replaced })
    }
}
