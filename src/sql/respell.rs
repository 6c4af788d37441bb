//! Syntax of Spark's that sqlparser lacks or misreads, in tokens that it does read. The converter
//! undoes each of these spellings.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Span, Token, TokenWithSpan, Word};

use super::dialect::{is_unit, spelling};
use super::keywords::{is_keyword, keyword_of};
use super::limits::Nesting;
use crate::error::Result;

/// Operators. A dialect can add one only by copying its left operand, in quadratic time.
pub const UNSIGNED_SHIFT: &str = ">>>";
pub const DISTINCT_FROM: &str = "IS DISTINCT FROM";
/// A function, so that grouping sets nest as calls do.
pub const GROUPING_SETS: &str = "grouping sets";
const UNNEST_WITH_ORDINALITY: &str = "$unnest_with_ordinality";
/// Keys of an ORDER BY, each before those of its own clause. sqlparser takes these clauses only
/// ahead of HAVING, and for part of a union's last SELECT.
pub const CLUSTER_BY: &str = "cluster by";
pub const DISTRIBUTE_BY: &str = "distribute by";
pub const SORT_BY: &str = "sort by";

#[derive(Default)]
struct Respeller {
    tokens: Vec<TokenWithSpan>,
    nesting: Nesting,
    /// How many `?` there have been.
    parameters: usize,
    /// A table's definition has a CLUSTER BY too, ahead of its query.
    is_in_query: bool,
    /// The depth of a DISTRIBUTE BY that a SORT BY may yet follow.
    distribution: Option<usize>,
    /// How many WITH ORDINALITY are yet to come that have gone into a function's name.
    ordinalities: usize,
}

/// The tokens for sqlparser's parser, and the bytes of stack that it needs.
pub fn respell(source: &[TokenWithSpan]) -> Result<(Vec<TokenWithSpan>, usize)> {
    let (mut respeller, mut rest) = (Respeller::default(), source);
    while !rest.is_empty() {
        rest = &rest[respeller.take(rest)?..];
    }
    let stack_bytes = respeller.nesting.stack_bytes(&respeller.tokens)?;
    Ok((respeller.tokens, stack_bytes))
}

fn name(value: impl Into<String>) -> Token {
    Token::Word(Word { value: value.into(), quote_style: None, keyword: Keyword::NoKeyword })
}

fn keyword(word: &str) -> Token {
    Token::make_keyword(word)
}

fn operator(symbol: &str) -> Token {
    Token::CustomBinaryOperator(symbol.to_owned())
}

fn token_at(tokens: &[TokenWithSpan], at: usize) -> &Token {
    tokens.get(at).map_or(&Token::EOF, |next| &next.token)
}

fn last(tokens: &[TokenWithSpan]) -> &Token {
    tokens.last().map_or(&Token::EOF, |last| &last.token)
}

impl Respeller {
    fn push(&mut self, token: Token, span: Span) -> Result<()> {
        self.nesting.pass(last(&self.tokens), &token)?;
        self.distribution.take_if(|depth| self.nesting.depth() < *depth);
        self.tokens.push(TokenWithSpan::new(token, span));
        Ok(())
    }

    /// Passes on the first few tokens, and returns how many.
    fn take(&mut self, rest: &[TokenWithSpan]) -> Result<usize> {
        let TokenWithSpan { mut token, span } = rest[0].clone();
        if let Token::Word(word) = &mut token {
            if !is_keyword(last(&self.tokens), word.keyword, token_at(rest, 1)) {
                word.keyword = Keyword::NoKeyword;
            }
            self.is_in_query |= matches!(word.keyword, Keyword::SELECT | Keyword::OVER);
        }
        let (count, tokens) = self.phrase(&token, rest).unwrap_or((1, vec![token]));
        if rest[0].token == Token::DoubleColon {
            // A type's brackets count, though it becomes one word.
            for pair in rest[..count].windows(2) {
                self.nesting.pass(&pair[0].token, &pair[1].token)?;
            }
        }
        tokens.into_iter().try_for_each(|token| self.push(token, span))?;
        Ok(count)
    }

    /// If a phrase to respell starts here, its length and its new tokens.
    fn phrase(&mut self, first: &Token, rest: &[TokenWithSpan]) -> Option<(usize, Vec<Token>)> {
        use Keyword::*;
        let (previous, next) = (last(&self.tokens), token_at(rest, 1));
        let words = [first, next, token_at(rest, 2), token_at(rest, 3)].map(keyword_of);
        let word_before = keyword_of(previous);
        let starts_query = matches!(previous, Token::EOF | Token::LParen)
            || matches!(word_before, UNION | EXCEPT | INTERSECT | MINUS | ALL);
        let select_all = || vec![keyword("SELECT"), Token::Mul, keyword("FROM")];
        Some(match (first, words) {
            (Token::Placeholder(mark), _) if mark == "?" => {
                self.parameters += 1;
                (1, vec![Token::Placeholder(format!("?{}", self.parameters))])
            }
            (Token::ShiftRight, _) if *next == Token::Gt && !self.nesting.is_in_type() => {
                (2, vec![operator(UNSIGNED_SHIFT)])
            }
            (Token::ExclamationMark, _) if *next == Token::Gt => (2, vec![Token::LtEq]),
            (Token::ExclamationMark, _) if *next == Token::Lt => (2, vec![Token::GtEq]),
            (Token::DoubleColon, _) if matches!(next, Token::Word(_)) => {
                let data_type = &rest[1..=type_length(&rest[1..])];
                let words: Vec<_> = data_type.iter().map(|part| spelling(&part.token)).collect();
                (1 + data_type.len(), vec![Token::DoubleColon, name(words.join(" "))])
            }
            (_, [EXCEPT, ..]) if *previous == Token::Mul && *next == Token::LParen => {
                let (length, paths) = joined_paths(&rest[2..]);
                (2 + length, [vec![first.clone(), Token::LParen], paths].concat())
            }
            // sqlparser would take in a following AND.
            (_, [IS, DISTINCT, FROM, _]) => (3, vec![operator(DISTINCT_FROM)]),
            (_, [IS, NOT, DISTINCT, FROM]) => (4, vec![operator("<=>")]),
            (Token::Word(word), [DIV, ..]) => {
                (1, vec![Token::Word(Word { keyword: XOR, ..word.clone() })])
            }
            // Its words are keywords nowhere else, and have other spellings.
            (_, [FOR, _, AS, OF]) if let Some(kind) = travel_word(next) => (4, as_of(kind)),
            (_, [_, AS, OF, _])
                if let Some(kind) = travel_word(first)
                    && starts_value(token_at(rest, 3)) =>
            {
                (3, as_of(kind))
            }
            (_, [SOME, ..]) if matches!(word_before, LIKE | ILIKE) => (1, vec![keyword("ANY")]),
            // As in `trim(BOTH FROM text)`.
            (_, [BOTH | LEADING | TRAILING, FROM, ..]) if *previous == Token::LParen => {
                (2, vec![first.clone()])
            }
            (_, [TABLE, ..])
                if starts_query
                    && matches!(next, Token::Word(word) if !is_keyword(first, word.keyword, &Token::EOF)) =>
            {
                self.is_in_query = true;
                (1, select_all())
            }
            // Only in FROM does sqlparser take an alias after VALUES.
            (_, [VALUES, ..]) if starts_query || matches!(word_before, AS | FROM | JOIN) => {
                let (length, rows) = bare_rows(&rest[1..]);
                if length == 0 && *next != Token::LParen {
                    return None;
                }
                let is_table = matches!(word_before, FROM | JOIN);
                let start = if is_table { Vec::new() } else { select_all() };
                (1 + length, [start, vec![first.clone()], rows].concat())
            }
            (Token::Word(word), _) if has_ordinality(word, rest) => {
                self.ordinalities += 1;
                (1, vec![name(UNNEST_WITH_ORDINALITY)])
            }
            _ if self.ordinalities > 0 && starts_with_ordinality(rest) => {
                self.ordinalities -= 1;
                (2, Vec::new())
            }
            // sqlparser takes the alias first.
            (_, [TABLESAMPLE, ..]) if *next == Token::LParen => {
                let mut clause = 1 + bracketed_length(&rest[1..]);
                if keyword_of(token_at(rest, clause)) == REPEATABLE {
                    clause += 1 + bracketed_length(&rest[clause + 1..]);
                }
                let end = clause + alias_length(&rest[clause..]);
                (
                    end,
                    rest[clause..end]
                        .iter()
                        .chain(&rest[..clause])
                        .map(|it| it.token.clone())
                        .collect(),
                )
            }
            (_, [GROUPING, SETS, ..])
                if word_before == BY || matches!(previous, Token::Comma | Token::LParen) =>
            {
                (2, vec![name(GROUPING_SETS)])
            }
            (_, [SORT, BY, ..]) if self.distribution == Some(self.nesting.depth()) => {
                self.distribution = None;
                (2, vec![Token::Comma, name(SORT_BY), Token::Comma])
            }
            (_, [clause @ (CLUSTER | DISTRIBUTE | SORT), BY, ..]) if self.is_in_query => {
                let marker = match clause {
                    CLUSTER => CLUSTER_BY,
                    DISTRIBUTE => DISTRIBUTE_BY,
                    _ => SORT_BY,
                };
                if clause == DISTRIBUTE {
                    self.distribution = Some(self.nesting.depth());
                }
                (2, vec![keyword("ORDER"), keyword("BY"), name(marker), Token::Comma])
            }
            _ => return None,
        })
    }
}

fn travel_word(token: &Token) -> Option<&'static str> {
    let Token::Word(Word { value, quote_style: None, .. }) = token else { return None };
    match value.to_uppercase().as_str() {
        "VERSION" | "SYSTEM_VERSION" => Some("VERSION"),
        "TIMESTAMP" | "SYSTEM_TIME" => Some("TIMESTAMP"),
        _ => None,
    }
}

/// `version AS of` may also give a column an alias.
fn starts_value(token: &Token) -> bool {
    !matches!(token, Token::Comma | Token::RParen | Token::EOF)
        && keyword_of(token) != Keyword::FROM
}

fn as_of(kind: &str) -> Vec<Token> {
    [kind, "AS", "OF"].map(keyword).into()
}

fn starts_with_ordinality(tokens: &[TokenWithSpan]) -> bool {
    [0, 1].map(|at| keyword_of(token_at(tokens, at))) == [Keyword::WITH, Keyword::ORDINALITY]
}

fn has_ordinality(function: &Word, call: &[TokenWithSpan]) -> bool {
    function.value.eq_ignore_ascii_case("unnest")
        && starts_with_ordinality(&call[1 + bracketed_length(&call[1..])..])
}

/// How many tokens a type has, as in `int`, `decimal(9, 2)`, `array<int>` or `interval day`.
fn type_length(tokens: &[TokenWithSpan]) -> usize {
    let is_nested =
        matches!(keyword_of(&tokens[0].token), Keyword::ARRAY | Keyword::MAP | Keyword::STRUCT);
    let is_interval = tokens[0].token.to_string().eq_ignore_ascii_case("interval");
    let mut depth = 0;
    let is_part = |next: &&TokenWithSpan| {
        let was_open = depth > 0;
        match &next.token {
            Token::LParen => depth += 1,
            Token::Lt if is_nested => depth += 1,
            Token::RParen | Token::Gt => depth -= 1,
            Token::ShiftRight => depth -= 2,
            word if is_interval && (is_unit(word) || keyword_of(word) == Keyword::TO) => {
                return true;
            }
            _ => {}
        }
        was_open || depth > 0
    };
    1 + tokens[1..].iter().take_while(is_part).count()
}

/// How many tokens the brackets take that open at the start, if any do.
fn bracketed_length(tokens: &[TokenWithSpan]) -> usize {
    let mut depth = 0;
    let is_inside = |next: &&TokenWithSpan| {
        let was_open = depth > 0;
        depth += i32::from(next.token == Token::LParen) - i32::from(next.token == Token::RParen);
        was_open || depth > 0
    };
    tokens.iter().take_while(is_inside).count()
}

/// How many tokens a table's alias has, with its AS and its columns.
fn alias_length(tokens: &[TokenWithSpan]) -> usize {
    let name = match token_at(tokens, 0) {
        Token::Word(word) if word.keyword == Keyword::AS && tokens.len() > 1 => 2,
        Token::Word(word) if !is_keyword(&Token::RParen, word.keyword, token_at(tokens, 1)) => 1,
        _ => return 0,
    };
    name + bracketed_length(&tokens[name..])
}

/// The constants of `VALUES 1, 2`, each in brackets, and the number of tokens that they had.
fn bare_rows(tokens: &[TokenWithSpan]) -> (usize, Vec<Token>) {
    let (mut length, mut rows) = (0, Vec::new());
    loop {
        let end = match (token_at(tokens, length), token_at(tokens, length + 1)) {
            // First in the list, this could be a column named `values`, less a number.
            (Token::Minus, Token::Number(..)) if length > 0 => length + 2,
            (_, Token::SingleQuotedString(_) | Token::DoubleQuotedString(_)) => {
                return (length, rows);
            }
            (Token::Number(..) | Token::SingleQuotedString(_), _) => length + 1,
            (word, _) if keyword_of(word) == Keyword::NULL => length + 1,
            _ => return (length, rows),
        };
        let constant = tokens[length..end].iter().map(|part| part.token.clone());
        rows.extend([Token::LParen].into_iter().chain(constant).chain([Token::RParen]));
        if *token_at(tokens, end) != Token::Comma {
            return (end, rows);
        }
        rows.push(Token::Comma);
        length = end + 1;
    }
}

/// The names after `* EXCEPT (`, each with its dots and backticks as one word, and the number of
/// tokens that they had.
fn joined_paths(tokens: &[TokenWithSpan]) -> (usize, Vec<Token>) {
    let (mut length, mut joined) = (0, Vec::new());
    for next in tokens {
        match (joined.last_mut(), &next.token) {
            (Some(Token::Word(path)), Token::Period) => path.value.push('.'),
            (Some(Token::Word(path)), word @ Token::Word(_)) if path.value.ends_with('.') => {
                path.value.push_str(&spelling(word))
            }
            (_, word @ Token::Word(_)) => joined.push(name(spelling(word))),
            (_, Token::Comma) => joined.push(Token::Comma),
            _ => break,
        }
        length += 1;
    }
    (length, joined)
}
