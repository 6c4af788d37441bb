//! Spark's SQL syntax, where sqlparser's own Spark dialect departs from it.

use sqlparser::ast::{BinaryOperator, CastKind, DataType, Expr, Ident, ObjectName};
use sqlparser::dialect::{Dialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::syntax_error;
use crate::error::Result;

#[derive(Debug)]
pub struct Spark;

impl Dialect for Spark {
    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '`'
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_'
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        true
    }

    fn supports_string_literal_concatenation(&self) -> bool {
        true
    }

    fn supports_bang_not_operator(&self) -> bool {
        true
    }

    fn supports_nested_comments(&self) -> bool {
        true
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        // `||` binds like `+`; sqlparser binds it like `*`.
        let concatenates = parser.peek_token_ref().token == Token::StringConcat;
        concatenates.then(|| Ok(self.prec_value(Precedence::PlusMinus)))
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let kind = match parser.peek_tokens() {
            [Token::Word(word), Token::LParen] if word.keyword == Keyword::CAST => CastKind::Cast,
            [Token::Word(word), Token::LParen] if word.keyword == Keyword::TRY_CAST => {
                CastKind::TryCast
            }
            _ => return None,
        };
        Some(parse_cast(parser, kind))
    }

    fn parse_infix(
        &self,
        parser: &mut Parser,
        left: &Expr,
        precedence: u8,
    ) -> Option<Result<Expr, ParserError>> {
        parser.parse_keyword(Keyword::DIV).then(|| {
            Ok(Expr::BinaryOp {
                left: Box::new(left.clone()),
                op: BinaryOperator::MyIntegerDivide,
                right: Box::new(parser.parse_subexpr(precedence)?),
            })
        })
    }
}

/// Keeps the target type as text, for the one parser of Spark's types.
fn parse_cast(parser: &mut Parser, kind: CastKind) -> Result<Expr, ParserError> {
    parser.advance_token();
    parser.advance_token();
    let expr = Box::new(parser.parse_expr()?);
    parser.expect_keyword_is(Keyword::AS)?;
    let (mut words, mut depth) = (Vec::new(), 0);
    loop {
        let next = parser.next_token();
        match next.token {
            Token::RParen if depth == 0 => break,
            Token::RParen => depth -= 1,
            Token::LParen => depth += 1,
            Token::EOF => return parser.expected(")", next),
            _ => {}
        }
        words.push(next.to_string());
    }
    let data_type =
        DataType::Custom(ObjectName::from(vec![Ident::new(words.join(" "))]), Vec::new());
    Ok(Expr::Cast { kind, expr, data_type, array: false, format: None })
}

/// Tokens with string escapes left as written, and suffixes such as the `D` of `1.5D` joined
/// to their numbers.
pub fn tokenize(text: &str) -> Result<Vec<TokenWithSpan>> {
    let raw = Tokenizer::new(&Spark, text).with_unescape(false).tokenize_with_location();
    let mut tokens: Vec<TokenWithSpan> = Vec::new();
    for mut next in raw.map_err(|error| syntax_error(text, error))? {
        match (tokens.last_mut().map(|last| &mut last.token), &mut next.token) {
            (Some(Token::Number(digits, false)), Token::Word(suffix))
                if suffix.quote_style.is_none() =>
            {
                digits.push_str(&suffix.value);
                continue;
            }
            (_, Token::Word(word)) if word.quote_style.is_some() => {
                word.value = word.value.replace("``", "`")
            }
            _ => {}
        }
        tokens.push(next);
    }
    Ok(tokens)
}
