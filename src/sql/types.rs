//! DDL type and schema strings: `array<int>`, `id long not null, name string`.

use std::collections::VecDeque;

use sqlparser::tokenizer::Token;

use super::literal::unescape;
use super::syntax_error;
use super::tokens::tokenize;
use crate::error::{Class, Error, Result};
use crate::plan::{COMMENT_KEY, DEFAULT_KEY, DataType, Field, GENERATION_KEY, TextType, Unit};

/// The words that start a constraint, on a column or on a table, or a column that is computed.
const REFUSED_CLAUSES: [&str; 7] =
    ["CHECK", "CONSTRAINT", "FOREIGN", "GENERATED", "PRIMARY", "REFERENCES", "UNIQUE"];

/// `char(n)` and `varchar(n)` give a string, as they do in Spark's casts.
pub fn parse_type(text: &str) -> Result<DataType> {
    Ok(TypeParser::whole(text, TypeParser::data_type)?.0)
}

/// A list of fields, or else a single type.
pub fn parse_schema(text: &str) -> Result<DataType> {
    Ok(parse_declared_schema(text)?.0)
}

/// [`parse_schema`], and how each of its strings was declared.
pub fn parse_declared_schema(text: &str) -> Result<(DataType, Vec<TextType>)> {
    TypeParser::whole(text, |parser| parser.nested(TypeParser::fields)).or_else(|as_fields| {
        let is_type = !text.trim().split('<').next().unwrap_or_default().contains([' ', ':']);
        let as_type = TypeParser::whole(text, TypeParser::data_type);
        as_type.map_err(|as_type| if is_type { as_type } else { as_fields })
    })
}

/// Declared columns, with their lengths and defaults in their metadata.
pub(super) fn parse_columns(text: &str) -> Result<Vec<Field>> {
    let columns = parse_table_columns(text)?;
    refuse_generated(&columns).map(|()| columns)
}

pub fn refuse_generated(columns: &[Field]) -> Result<()> {
    match columns.iter().any(|column| column.metadata_text(GENERATION_KEY).is_some()) {
        true => Err(Error::unsupported("GENERATED columns, but in creating a table USING delta")),
        false => Ok(()),
    }
}

/// Those of CREATE TABLE, which may also be generated.
pub(super) fn parse_table_columns(text: &str) -> Result<Vec<Field>> {
    // A table's columns are a struct, which counts towards the depth.
    let columns = |parser: &mut TypeParser| {
        parser.depth = 1;
        parser.separated(TypeParser::column)
    };
    Ok(TypeParser::whole(text, columns)?.0)
}

struct TypeParser<'a> {
    text: &'a str,
    tokens: VecDeque<Token>,
    /// How many arrays, maps and structs are open.
    depth: usize,
    /// One for each string so far.
    texts: Vec<TextType>,
}

impl<'a> TypeParser<'a> {
    fn whole<T>(
        text: &'a str,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Vec<TextType>)> {
        let tokens = tokenize(text)?.into_iter().flat_map(|next| match next.token {
            Token::Whitespace(_) => vec![],
            Token::ShiftRight => vec![Token::Gt, Token::Gt],
            Token::Neq => vec![Token::Lt, Token::Gt],
            token => vec![token],
        });
        let mut parser = Self { text, tokens: tokens.collect(), depth: 0, texts: Vec::new() };
        let parsed = rule(&mut parser)?;
        match parser.tokens.is_empty() {
            true => Ok((parsed, parser.texts)),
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

    fn is_word(&self, ahead: usize, word: &str) -> bool {
        matches!(self.tokens.get(ahead), Some(Token::Word(next))
            if next.quote_style.is_none() && next.value.eq_ignore_ascii_case(word))
    }

    fn take_word(&mut self, word: &str) -> bool {
        self.is_word(0, word) && self.tokens.pop_front().is_some()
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
            ("string", []) => self.string(TextType::String),
            ("char" | "character", [length]) => self.string(TextType::Char(self.length(*length)?)),
            ("varchar", [length]) => self.string(TextType::Varchar(self.length(*length)?)),
            ("char" | "character" | "varchar", []) => Err(Class::Parse.error(
                "DATATYPE_MISSING_SIZE",
                format!("The type {name} needs a length, as in {name}(10)."),
            )),
            ("real", []) => Ok(DataType::Float),
            ("timestamp_ltz", []) => Ok(DataType::Timestamp),
            ("interval", []) => self.interval(),
            ("time", []) => Ok(DataType::TIME),
            ("time", [digits]) => DataType::time(*digits),
            ("geometry" | "geography", _) => {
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

    fn length(&self, number: u64) -> Result<i32> {
        number.try_into().map_err(|_| syntax_error(self.text, "the length is too large"))
    }

    fn string(&mut self, declared: TextType) -> Result<DataType> {
        if self.take_word("collate") && !self.take_word("utf8_binary") {
            return Err(Error::unsupported("COLLATE with any collation but UTF8_BINARY"));
        }
        self.texts.push(declared);
        Ok(DataType::String)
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

    fn separated(&mut self, item: fn(&mut Self) -> Result<Field>) -> Result<Vec<Field>> {
        let mut items = vec![item(self)?];
        while self.take(&Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn fields(&mut self) -> Result<DataType> {
        Ok(DataType::struct_of(self.separated(Self::field)?))
    }

    fn field(&mut self) -> Result<Field> {
        let name = self.word("a field name")?;
        self.take(&Token::Colon);
        let field = Field::new(name, self.data_type()?);
        self.with_attributes(field)
    }

    /// NOT NULL and COMMENT, in either order.
    fn with_attributes(&mut self, mut field: Field) -> Result<Field> {
        loop {
            if self.take_word("not") {
                self.take_word("null").then_some(()).ok_or_else(|| self.expected("NULL"))?;
                field.nullable = false;
            } else if self.take_word("comment") {
                let text = match self.tokens.front() {
                    Some(Token::SingleQuotedString(text)) => unescape(text, '\''),
                    Some(Token::DoubleQuotedString(text)) => unescape(text, '"'),
                    _ => return Err(self.expected("a quoted comment")),
                };
                self.tokens.pop_front();
                field = field.with_metadata_text(COMMENT_KEY, text);
            } else {
                return Ok(field);
            }
        }
    }

    fn column(&mut self) -> Result<Field> {
        // A column may be called `check` or `primary`, but then a type follows.
        let names_a_constraint = self.is_word(0, "constraint")
            && REFUSED_CLAUSES.iter().any(|word| self.is_word(2, word));
        if names_a_constraint
            || self.is_word(1, "key")
            || self.tokens.get(1) == Some(&Token::LParen)
        {
            self.refuse_clauses()?;
        }
        let mut column = self.field()?.with_text_types(&std::mem::take(&mut self.texts));
        if self.take_word("default") {
            let column_so_far = column.with_metadata_text(DEFAULT_KEY, self.expression_text());
            column = self.with_attributes(column_so_far)?;
        }
        if self.take_word("generated") {
            let has_formula = self.take_word("always")
                && self.take_word("as")
                && self.tokens.front() == Some(&Token::LParen);
            if !has_formula {
                return Err(Error::unsupported("a column that is GENERATED as an IDENTITY"));
            }
            let text = self.expression_text();
            let formula = text[1..].strip_suffix(')').ok_or_else(|| self.expected("a bracket"))?;
            column = self.with_attributes(
                column.with_metadata_text(GENERATION_KEY, formula.trim().to_owned()),
            )?;
        }
        if self.is_word(0, "first") || self.is_word(0, "after") {
            return Err(Error::unsupported("FIRST or AFTER: a new column follows the others"));
        }
        self.refuse_clauses().map(|()| column)
    }

    fn refused_clause(&self) -> Option<&'static str> {
        REFUSED_CLAUSES.into_iter().find(|word| self.is_word(0, word))
    }

    fn refuse_clauses(&self) -> Result<()> {
        self.refused_clause().map_or(Ok(()), |word| {
            Err(Error::unsupported(format!("{word} in the declaration of columns")))
        })
    }

    /// Up to the next attribute or column.
    fn expression_text(&mut self) -> String {
        let (mut words, mut brackets) = (Vec::new(), 0);
        while let Some(next) = self.tokens.front() {
            let ends = *next == Token::Comma
                || self.is_word(0, "comment")
                || (self.is_word(0, "not") && self.is_word(1, "null"))
                || self.refused_clause().is_some();
            match next {
                _ if ends && brackets == 0 => break,
                Token::LParen => brackets += 1,
                Token::RParen => brackets -= 1,
                _ => {}
            }
            words.push(next.to_string());
            self.tokens.pop_front();
        }
        words.join(" ")
    }
}
