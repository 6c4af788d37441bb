//! Spark's tokens, from sqlparser's.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::dialect::Spark;
use super::limits::{Nesting, check_length};
use super::syntax_error;
use crate::error::Result;

pub const UNSIGNED_SHIFT: &str = ">>>";
pub const DISTINCT_FROM: &str = "IS DISTINCT FROM";

/// String escapes are left as written, and suffixes such as the `D` of `1.5D` join their numbers.
pub fn tokenize(text: &str) -> Result<Vec<TokenWithSpan>> {
    check_length(text)?;
    let raw = Tokenizer::new(&Spark::default(), text).with_unescape(false).tokenize_with_location();
    let mut tokens = Vec::<TokenWithSpan>::new();
    for mut next in raw.map_err(|error| syntax_error(text, error))? {
        match (tokens.last_mut().map(|last| &mut last.token), &mut next.token) {
            (Some(Token::Number(digits, false)), Token::Word(suffix))
                if suffix.quote_style.is_none() =>
            {
                digits.push_str(&suffix.value);
                continue;
            }
            (
                Some(Token::Word(prefix)),
                Token::SingleQuotedString(raw) | Token::DoubleQuotedString(raw),
            ) if prefix.quote_style.is_none() && prefix.value.eq_ignore_ascii_case("r") => {
                *raw = raw.replace('\\', "\\\\");
                tokens.pop();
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

/// The tokens as sqlparser's parser must see them, and the bytes of stack that it needs.
///
/// `DIV`, `>>>` and `IS DISTINCT FROM`, after which it would take in a following AND, pass for
/// plain operators. A dialect can add one only by copying its left operand, in quadratic time.
pub fn for_parser(text: &str) -> Result<(Vec<TokenWithSpan>, usize)> {
    let (mut tokens, mut nesting) = (Vec::<TokenWithSpan>::new(), Nesting::default());
    // `latest` is the position of the last token that is not blank.
    let (mut latest, mut parameters) = (None::<usize>, 0);
    for mut next in tokenize(text)? {
        if matches!(next.token, Token::Whitespace(_)) {
            tokens.push(next);
            continue;
        }
        let previous = latest.map_or(&Token::EOF, |at| &tokens[at].token);
        let ends_shift = *previous == Token::ShiftRight && !nesting.is_in_type();
        nesting.pass(previous, &next.token)?;
        match &mut next.token {
            Token::Word(word) if word.keyword == Keyword::TABLE && latest.is_none() => {
                let start = [Token::make_keyword("SELECT"), Token::Mul];
                tokens.extend(start.map(|token| TokenWithSpan::new(token, next.span)));
                next.token = Token::make_keyword("FROM");
            }
            Token::Word(word)
                if word.keyword == Keyword::FROM
                    && let Some((start, operator)) = distinct_from(&tokens) =>
            {
                tokens.truncate(start);
                next.token = Token::CustomBinaryOperator(operator.to_owned());
            }
            Token::Word(word) => match word.keyword {
                Keyword::DIV => word.keyword = Keyword::XOR,
                // Other dialects reserve these, and columns often have such names.
                Keyword::TOP | Keyword::USER | Keyword::PRIOR | Keyword::XOR => {
                    word.keyword = Keyword::NoKeyword
                }
                _ => {}
            },
            Token::Placeholder(name) if name == "?" => {
                parameters += 1;
                *name = format!("?{parameters}");
            }
            Token::Gt if ends_shift && let Some(at) = latest => {
                tokens[at].token = Token::CustomBinaryOperator(UNSIGNED_SHIFT.to_owned());
                continue;
            }
            _ => {}
        }
        latest = Some(tokens.len());
        tokens.push(next);
    }
    let stack_bytes = nesting.stack_bytes(&tokens)?;
    Ok((tokens, stack_bytes))
}

/// If the tokens end with `IS [NOT] DISTINCT`, where that starts and the operator that it means.
fn distinct_from(tokens: &[TokenWithSpan]) -> Option<(usize, &'static str)> {
    let mut before = tokens.iter().enumerate().rev().filter_map(|(at, next)| match &next.token {
        Token::Whitespace(_) => None,
        Token::Word(word) => Some((at, word.keyword)),
        _ => Some((at, Keyword::NoKeyword)),
    });
    before.next().filter(|(_, keyword)| *keyword == Keyword::DISTINCT)?;
    match (before.next()?, before.next()?) {
        ((start, Keyword::IS), _) => Some((start, DISTINCT_FROM)),
        ((_, Keyword::NOT), (start, Keyword::IS)) => Some((start, "<=>")),
        _ => None,
    }
}
