//! What bounds the time, the memory and the stack that parsing takes. See `docs/limits.md`.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::keywords::keyword_of;
use crate::error::{Class, Error, Result};

const MAX_BYTES: usize = 16 << 20;
/// Each may add a level to sqlparser's tree, as in a chain of ORs, where a list's values add none.
const MAX_WORDS: usize = 1_000_000;
const MAX_NESTING: usize = 1000;
/// One bracket takes several of sqlparser's levels, and a prefix such as NOT takes one.
pub const MAX_PARSER_DEPTH: usize = 4 * MAX_NESTING;

pub fn exceeded(limit: impl std::fmt::Display) -> Error {
    Class::Parse.error("FAILED_TO_PARSE_TOO_COMPLEX", format!("SQL text may {limit} at most."))
}

pub fn too_deep() -> Error {
    exceeded(format!("nest {MAX_NESTING} deep"))
}

pub fn check_length(text: &str) -> Result<()> {
    match text.len() > MAX_BYTES {
        true => Err(exceeded(format!("be {} MB long", MAX_BYTES >> 20))),
        false => Ok(()),
    }
}

#[derive(PartialEq)]
enum Level {
    Bracket,
    Case,
    /// As in `array<`.
    Type,
    /// A subscript that another follows, which wraps it.
    Subscript,
}

/// Follows what is open, token by token.
#[derive(Default)]
pub struct Nesting {
    open: Vec<Level>,
    deepest: usize,
}

impl Nesting {
    pub fn is_in_type(&self) -> bool {
        self.open.last() == Some(&Level::Type)
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    fn close(&mut self, level: &Level) -> bool {
        self.open.pop_if(|last| last == level).is_some()
    }

    pub fn pass(&mut self, previous: &Token, token: &Token) -> Result<()> {
        match (previous, token) {
            (Token::RBracket, Token::LBracket) => self.open.push(Level::Subscript),
            (Token::RBracket, _) => while self.close(&Level::Subscript) {},
            _ => {}
        }
        match token {
            Token::LParen | Token::LBracket | Token::LBrace => self.open.push(Level::Bracket),
            Token::RParen | Token::RBracket | Token::RBrace => {
                while self.open.pop().is_some_and(|level| level != Level::Bracket) {}
            }
            Token::Lt
                if matches!(
                    keyword_of(previous),
                    Keyword::ARRAY | Keyword::MAP | Keyword::STRUCT
                ) =>
            {
                self.open.push(Level::Type)
            }
            Token::Gt => _ = self.close(&Level::Type),
            Token::ShiftRight => _ = self.close(&Level::Type) && self.close(&Level::Type),
            _ if keyword_of(token) == Keyword::CASE => self.open.push(Level::Case),
            _ if keyword_of(token) == Keyword::END => _ = self.close(&Level::Case),
            _ => {}
        }
        self.deepest = self.deepest.max(self.open.len());
        if self.deepest > MAX_NESTING { Err(too_deep()) } else { Ok(()) }
    }

    /// A stack on which these tokens can be parsed. sqlparser guards some of its recursion, but
    /// not that of its types, nor that of dropping or printing a tree.
    pub fn stack_bytes(&self, tokens: &[TokenWithSpan]) -> Result<usize> {
        let is_word = |next: &&TokenWithSpan| {
            !matches!(
                next.token,
                Token::Whitespace(_)
                    | Token::Comma
                    | Token::LParen
                    | Token::RParen
                    | Token::Number(..)
                    | Token::SingleQuotedString(_)
                    | Token::DoubleQuotedString(_)
            )
        };
        match tokens.iter().filter(is_word).count() {
            words @ ..=MAX_WORDS => Ok((16 << 20) + (self.deepest << 18) + (words << 10)),
            _ => Err(exceeded(format!("hold {MAX_WORDS} names, keywords and operators"))),
        }
    }
}
