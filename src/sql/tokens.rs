//! Spark's tokens, from sqlparser's.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, Whitespace};

use super::dialect::Spark;
use super::keywords::keyword_of;
use super::limits::check_length;
use super::respell::respell;
use super::syntax_error;
use crate::error::Result;

const NUMBER_SUFFIXES: [&str; 6] = ["Y", "S", "L", "F", "D", "BD"];

/// String escapes are left as written, and suffixes such as the `D` of `1.5D` join their numbers.
pub fn tokenize(text: &str) -> Result<Vec<TokenWithSpan>> {
    check_length(text)?;
    let raw = Tokenizer::new(&Spark::default(), text).with_unescape(false).tokenize_with_location();
    let mut tokens = Vec::<TokenWithSpan>::new();
    for mut next in raw.map_err(|error| syntax_error(text, error))? {
        match (tokens.last_mut().map(|last| &mut last.token), &mut next.token) {
            // A name may start with digits.
            (Some(last @ Token::Number(..)), Token::Word(rest))
                if rest.quote_style.is_none()
                    && !last.to_string().contains('.')
                    && !NUMBER_SUFFIXES.contains(&rest.value.to_uppercase().as_str()) =>
            {
                *last = Token::make_word(&format!("{last}{}", rest.value), None);
                continue;
            }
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
            // In Spark `0x1F` is a name, and only `x'1F'`, which is longer, is binary.
            (_, Token::HexStringLiteral(digits))
                if next.span.end.column == next.span.start.column + 2 + digits.len() as u64 =>
            {
                next.token = Token::make_word(&format!("0x{digits}"), None)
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
pub fn for_parser(text: &str) -> Result<(Vec<TokenWithSpan>, usize)> {
    respell(&without_comments(text)?)
}

/// No blank is left either, but the hints after a SELECT are.
fn without_comments(text: &str) -> Result<Vec<TokenWithSpan>> {
    let (mut tokens, mut commented_line) = (Vec::<TokenWithSpan>::new(), None);
    let continues = |comment: &str| comment.trim_end_matches('\n').ends_with('\\');
    for next in tokenize(text)? {
        let takes_hint = |last: &TokenWithSpan| {
            keyword_of(&last.token) == Keyword::SELECT || matches!(last.token, Token::Whitespace(_))
        };
        let (line, is_commented) =
            (next.span.start.line, commented_line == Some(next.span.start.line));
        match &next.token {
            // A backslash at the end of a comment carries it on to the next line.
            Token::Whitespace(Whitespace::SingleLineComment { comment, prefix: _ }) => {
                commented_line = continues(comment).then_some(line + 1)
            }
            Token::Whitespace(Whitespace::MultiLineComment(comment))
                if comment.starts_with('+')
                    && !is_commented
                    && tokens.last().is_some_and(takes_hint) =>
            {
                tokens.push(next)
            }
            Token::Whitespace(_) => {}
            _ if is_commented && next.span.end.line > line => {
                return Err(syntax_error(text, "a comment that ends in \\ takes in a quote"));
            }
            Token::Backslash if is_commented => commented_line = Some(line + 1),
            _ if is_commented => {}
            _ => tokens.push(next),
        }
    }
    Ok(tokens)
}
