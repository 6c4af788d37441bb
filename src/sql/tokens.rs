//! Spark's tokens, from sqlparser's.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::dialect::Spark;
use super::syntax_error;
use crate::error::Result;

/// String escapes are left as written. Suffixes such as the `D` of `1.5D` join their numbers,
/// each `?` gets its position, and the query `TABLE t` is spelled out.
pub fn tokenize(text: &str) -> Result<Vec<TokenWithSpan>> {
    let raw = Tokenizer::new(&Spark, text).with_unescape(false).tokenize_with_location();
    let (mut tokens, mut parameters) = (Vec::<TokenWithSpan>::new(), 0);
    for mut next in raw.map_err(|error| syntax_error(text, error))? {
        let is_first = || tokens.iter().all(|token| matches!(token.token, Token::Whitespace(_)));
        if matches!(&next.token, Token::Word(word) if word.keyword == Keyword::TABLE) && is_first()
        {
            let spelled = [Token::make_keyword("SELECT"), Token::Mul, Token::make_keyword("FROM")];
            tokens.extend(spelled.map(|token| TokenWithSpan::new(token, next.span)));
            continue;
        }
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
            // Other dialects reserve these, and columns often have such names.
            (_, Token::Word(word))
                if matches!(word.keyword, Keyword::TOP | Keyword::USER | Keyword::PRIOR) =>
            {
                word.keyword = Keyword::NoKeyword
            }
            (_, Token::Placeholder(name)) if name == "?" => {
                parameters += 1;
                *name = format!("?{parameters}");
            }
            _ => {}
        }
        tokens.push(next);
    }
    Ok(tokens)
}
