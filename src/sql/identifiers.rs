//! `IDENTIFIER(text)`, which stands for the name in a constant. That text is only ever read as a
//! name, and each of its parts goes back among the tokens in quotes.

use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::parameters::Parameters;
use super::statement::{is_word, parse_table_name, parse_tokens_as_expr};
use crate::error::{Class, Result};
use crate::plan::{DataType, Literal, Name};

pub fn with_names_filled_in(
    text: &str,
    tokens: Vec<TokenWithSpan>,
    parameters: &Parameters,
) -> Result<Vec<TokenWithSpan>> {
    // For each open bracket, where its clause starts, if it is one.
    let (mut filled, mut open) = (Vec::<TokenWithSpan>::with_capacity(tokens.len()), Vec::new());
    for next in tokens {
        if next.token == Token::LParen {
            let is_clause = filled.last().is_some_and(|last| is_word(&last.token, "identifier"));
            open.push(is_clause.then(|| filled.len() - 1));
        } else if next.token == Token::RParen
            && let Some(Some(start)) = open.pop()
        {
            let (inner, span) = (filled.split_off(start + 2), filled[start].span);
            filled.truncate(start);
            let name =
                name_in(parameters.constant(&*parse_tokens_as_expr(text, inner, parameters)?)?)?;
            let parts =
                name.iter().flat_map(|part| [Token::Period, Token::make_word(part, Some('`'))]);
            filled.extend(parts.skip(1).map(|token| TokenWithSpan::new(token, span)));
            continue;
        }
        filled.push(next);
    }
    Ok(filled)
}

fn name_in(Literal { value, data_type }: Literal) -> Result<Name> {
    match value.try_as_str().flatten() {
        Some(name) if name.trim().is_empty() => {
            Err(Class::Parse.error("PARSE_EMPTY_STATEMENT", "IDENTIFIER is given an empty name."))
        }
        Some(name) => parse_table_name(name),
        None if matches!(data_type, DataType::String | DataType::Null) => {
            Err(Class::Analysis.error("NOT_A_CONSTANT_STRING.NULL", "IDENTIFIER is given a null."))
        }
        None => {
            let message = format!("IDENTIFIER takes a STRING, not {}.", data_type.sql());
            Err(Class::Analysis.error("NOT_A_CONSTANT_STRING.WRONG_TYPE", message))
        }
    }
}
