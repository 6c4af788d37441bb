//! DDL type and schema strings: `array<int>`, `id long not null, name string`.

use std::collections::VecDeque;
use std::sync::Arc;

use sqlparser::tokenizer::Token;

use super::literal::unescape;
use super::syntax_error;
use super::tokens::tokenize;
use crate::error::{Class, Error, Result};
use crate::plan::{DataType, Field, Metadata, Unit};

pub fn parse_type(text: &str) -> Result<DataType> {
    TypeParser::whole(text, TypeParser::data_type)
}

/// A list of fields, or else a single type.
pub fn parse_schema(text: &str) -> Result<DataType> {
    TypeParser::whole(text, |parser| parser.nested(TypeParser::fields)).or_else(|as_fields| {
        let is_type = !text.trim().split('<').next().unwrap_or_default().contains([' ', ':']);
        parse_type(text).map_err(|as_type| if is_type { as_type } else { as_fields })
    })
}

struct TypeParser<'a> {
    text: &'a str,
    tokens: VecDeque<Token>,
    /// How many arrays, maps and structs are open.
    depth: usize,
}

impl<'a> TypeParser<'a> {
    fn whole(text: &'a str, rule: fn(&mut Self) -> Result<DataType>) -> Result<DataType> {
        let tokens = tokenize(text)?.into_iter().flat_map(|next| match next.token {
            Token::Whitespace(_) => vec![],
            Token::ShiftRight => vec![Token::Gt, Token::Gt],
            Token::Neq => vec![Token::Lt, Token::Gt],
            token => vec![token],
        });
        let mut parser = Self { text, tokens: tokens.collect(), depth: 0 };
        let data_type = rule(&mut parser)?;
        match parser.tokens.is_empty() {
            true => Ok(data_type),
            false => Err(parser.expected("the end")),
        }
    }

    fn expected(&self, what: &str) -> Error {
        let found = self.tokens.front().map_or("the end".to_owned(), |token| format!("'{token}'"));
        syntax_error(self.text, format!("expected {what}, found {found}"))
    }

    fn take(&mut self, token: &Token) -> bool {
        self.tokens.pop_front_if(|next| next == token).is_some()
    }

    fn take_word(&mut self, word: &str) -> bool {
        let matches = |next: &mut Token| matches!(next, Token::Word(next) if next.value.eq_ignore_ascii_case(word));
        self.tokens.pop_front_if(matches).is_some()
    }

    fn expect(&mut self, token: &Token) -> Result<()> {
        self.take(token).then_some(()).ok_or_else(|| self.expected(&format!("'{token}'")))
    }

    fn word(&mut self, what: &str) -> Result<String> {
        let word = match self.tokens.front() {
            Some(Token::Word(word)) => word.value.clone(),
            Some(Token::Number(digits, false)) => digits.clone(),
            _ => return Err(self.expected(what)),
        };
        self.tokens.pop_front();
        Ok(word)
    }

    /// The numbers of `(10, 2)`, if they are there.
    fn parameters(&mut self) -> Result<Vec<u64>> {
        let mut numbers = Vec::new();
        if self.take(&Token::LParen) {
            while numbers.is_empty() || self.take(&Token::Comma) {
                numbers.push(
                    self.word("a number")?
                        .parse()
                        .map_err(|error| syntax_error(self.text, error))?,
                );
            }
            self.expect(&Token::RParen)?;
        }
        Ok(numbers)
    }

    #[recursive::recursive]
    fn nested(&mut self, rule: impl FnOnce(&mut Self) -> Result<DataType>) -> Result<DataType> {
        self.depth = DataType::deeper(self.depth)?;
        rule(self).inspect(|_| self.depth -= 1)
    }

    fn data_type(&mut self) -> Result<DataType> {
        let name = self.word("a type")?.to_lowercase();
        if let "array" | "map" | "struct" = name.as_str() {
            self.expect(&Token::Lt)?;
            let nested = self.nested(|parser| match name.as_str() {
                "array" => Ok(DataType::array(parser.data_type()?, true)),
                "map" => {
                    let key = parser.data_type()?;
                    parser.expect(&Token::Comma)?;
                    Ok(DataType::map(key, parser.data_type()?, true))
                }
                _ if parser.tokens.front() == Some(&Token::Gt) => Ok(DataType::struct_of([])),
                _ => parser.fields(),
            })?;
            self.expect(&Token::Gt)?;
            return Ok(nested);
        }
        match (name.as_str(), self.parameters()?.as_slice()) {
            ("decimal" | "dec" | "numeric", []) => DataType::decimal(10, 0),
            ("decimal" | "dec" | "numeric", [precision]) => DataType::decimal(*precision, 0),
            ("decimal" | "dec" | "numeric", [precision, scale]) => {
                DataType::decimal(*precision, *scale)
            }
            ("char" | "character" | "varchar", [_]) => Ok(DataType::String),
            ("real", []) => Ok(DataType::Float),
            ("timestamp_ltz", []) => Ok(DataType::Timestamp),
            ("interval", []) => self.interval(),
            ("variant" | "time" | "geometry" | "geography", _) => {
                Err(Error::unsupported(format!("the data type {name}")))
            }
            (_, parameters) => {
                DataType::named(&name).filter(|_| parameters.is_empty()).ok_or_else(|| {
                    Class::Parse.error(
                        "UNSUPPORTED_DATATYPE",
                        format!("\"{}\" is not a data type.", name.to_uppercase()),
                    )
                })
            }
        }
    }

    fn interval(&mut self) -> Result<DataType> {
        let is_unit =
            |next: &Token| matches!(next, Token::Word(word) if Unit::named(&word.value).is_some());
        if !self.tokens.front().is_some_and(is_unit) {
            return Ok(DataType::CalendarInterval);
        }
        let mut fields = self.word("a unit")?;
        if self.take_word("to") {
            fields = format!("{fields} to {}", self.word("a unit")?);
        }
        DataType::interval_named(&fields)
            .ok_or_else(|| syntax_error(self.text, format!("no interval runs from {fields}")))
    }

    fn fields(&mut self) -> Result<DataType> {
        let mut fields = vec![self.field()?];
        while self.take(&Token::Comma) {
            fields.push(self.field()?);
        }
        Ok(DataType::struct_of(fields))
    }

    fn field(&mut self) -> Result<Field> {
        let name = self.word("a field name")?;
        self.take(&Token::Colon);
        let mut field = Field::new(name, self.data_type()?);
        if self.take_word("not") {
            self.take_word("null").then_some(()).ok_or_else(|| self.expected("NULL"))?;
            field.nullable = false;
        }
        if self.take_word("comment") {
            let text = match self.tokens.front() {
                Some(Token::SingleQuotedString(text)) => unescape(text, '\''),
                Some(Token::DoubleQuotedString(text)) => unescape(text, '"'),
                _ => return Err(self.expected("a quoted comment")),
            };
            self.tokens.pop_front();
            field.metadata =
                Some(Arc::new(Metadata::from_iter([("comment".to_owned(), text.into())])));
        }
        Ok(field)
    }
}
