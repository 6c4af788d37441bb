//! The parts that statements are made of: phrases, names, constants and lists.

use sqlparser::ast::Value;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan};

use crate::error::{Class, Error, Result};
use crate::plan::{ExprRef, Field, Name, PartitionSpec, Tree};
use crate::sql::dialect::{Spark, text_until_closed};
use crate::sql::expr::Converter;
use crate::sql::literal::{string, unescape};
use crate::sql::types::{parse_columns, parse_table_columns};
use crate::sql::{Parameters, limits, name_parts, syntax_error};

pub fn is_word(token: &Token, wanted: &str) -> bool {
    matches!(token, Token::Word(word)
        if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(wanted))
}

/// Spark's error for clauses that its grammar allows, but not together.
pub fn not_allowed(message: &str) -> Error {
    Class::Parse.error("_LEGACY_ERROR_TEMP_0035", message)
}

pub struct Reader<'a> {
    text: &'a str,
    dialect: &'a Spark,
    pub parser: Parser<'a>,
    pub converter: Converter<'a>,
}

impl<'a> Reader<'a> {
    /// Applies a rule to tokens of the text.
    pub fn read<T>(
        text: &str,
        tokens: Vec<TokenWithSpan>,
        parameters: &Parameters,
        rule: impl FnOnce(&mut Reader) -> Result<T>,
    ) -> Result<T> {
        let dialect = &Spark::for_tokens(tokens.len());
        let parser = Parser::new(dialect)
            .with_recursion_limit(limits::MAX_PARSER_DEPTH)
            .with_tokens_with_locations(tokens);
        rule(&mut Reader { text, dialect, parser, converter: Converter::new(parameters) })
    }

    pub fn parse<T>(
        &mut self,
        rule: impl FnOnce(&mut Parser<'a>) -> Result<T, ParserError>,
    ) -> Result<T> {
        match rule(&mut self.parser) {
            _ if self.dialect.has_given_up() => Err(syntax_error(
                self.text,
                "nested calls or subqueries have too many readings. Look for a mistake in the \
                 innermost, or nest fewer of them.",
            )),
            Err(ParserError::RecursionLimitExceeded) => Err(limits::too_deep()),
            outcome => outcome.map_err(|error| syntax_error(self.text, error)),
        }
    }

    pub fn expect(&mut self, token: &Token) -> Result<()> {
        self.parse(|parser| parser.expect_token(token)).map(drop)
    }

    pub fn expected<T>(&mut self, what: &str) -> Result<T> {
        self.parse(|parser| parser.expected(what, parser.peek_token()))
    }

    pub fn is_at_end(&self) -> bool {
        matches!(self.parser.peek_token_ref().token, Token::EOF | Token::SemiColon)
    }

    /// Nothing of a statement may be left unread.
    pub fn finish(&mut self) -> Result<()> {
        while self.parser.consume_token(&Token::SemiColon) {}
        self.expect(&Token::EOF)
    }

    /// Which of the phrases comes next. `|` separates them.
    pub fn peek<'p>(&self, phrases: &'p str) -> Option<&'p str> {
        let is_next = |(ahead, word)| is_word(&self.parser.peek_nth_token_ref(ahead).token, word);
        phrases.split('|').find(|phrase| phrase.split(' ').enumerate().all(is_next))
    }

    /// Takes one of the phrases.
    pub fn take(&mut self, phrases: &str) -> bool {
        let found = self.peek(phrases);
        found.map(|phrase| phrase.split(' ').for_each(|_| self.parser.advance_token())).is_some()
    }

    pub fn require(&mut self, phrases: &str) -> Result<()> {
        if self.take(phrases) { Ok(()) } else { self.expected(&phrases.replace('|', " or ")) }
    }

    /// What follows one of the phrases, if one comes next.
    pub fn after<T>(
        &mut self,
        phrases: &str,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.take(phrases).then(|| rule(self)).transpose()
    }

    /// Fails if one of these clauses of Spark's comes next.
    pub fn refuse(&self, phrases: &str, statement: &str) -> Result<()> {
        let refusal = |phrase| Error::unsupported(format!("{phrase} in {statement}"));
        self.peek(phrases).map_or(Ok(()), |phrase| Err(refusal(phrase)))
    }

    pub fn is_at_string(&self) -> bool {
        matches!(
            self.parser.peek_token_ref().token,
            Token::SingleQuotedString(_) | Token::DoubleQuotedString(_)
        )
    }

    pub fn word(&mut self) -> Result<String> {
        if self.is_at_string() {
            return self.expected("a name");
        }
        Ok(self.parse(Parser::parse_identifier)?.value)
    }

    pub fn name(&mut self) -> Result<Name> {
        if self.is_at_string() {
            return self.expected("a name");
        }
        Ok(name_parts(&self.parse(|parser| parser.parse_object_name(false))?))
    }

    pub fn string(&mut self) -> Result<String> {
        if self.is_at_string() { self.constant() } else { self.expected("a string in quotes") }
    }

    /// A string, a number or a boolean, as text.
    pub fn constant(&mut self) -> Result<String> {
        match self.parse(Parser::parse_value)?.value {
            value @ (Value::Number(..) | Value::Boolean(_)) => Ok(value.to_string()),
            value => string(&value).ok_or_else(|| {
                Error::unsupported("an option's value that is not a string, a number or a boolean")
            }),
        }
    }

    /// `item, ...`
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.parser.consume_token(&Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// `(item, ...)`
    pub fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect(&Token::LParen)?;
        let items = self.separated(item)?;
        self.expect(&Token::RParen).map(|()| items)
    }

    /// Items with or without brackets around them.
    pub fn items<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        match self.parser.peek_token_ref().token {
            Token::LParen => self.list(item),
            _ => self.separated(item),
        }
    }

    /// Whether names in brackets come next, and not a query or columns with types.
    pub fn is_at_names(&self) -> bool {
        matches!(
            self.parser.peek_tokens(),
            [Token::LParen, Token::Word(_), Token::Comma | Token::RParen]
        )
    }

    /// `(name type, ...)`, or nothing.
    pub fn columns(&mut self) -> Result<Vec<Field>> {
        self.columns_by(parse_columns)
    }

    pub fn table_columns(&mut self) -> Result<Vec<Field>> {
        self.columns_by(parse_table_columns)
    }

    fn columns_by(&mut self, parse: fn(&str) -> Result<Vec<Field>>) -> Result<Vec<Field>> {
        match self.parser.consume_token(&Token::LParen) {
            true => parse(&self.parse(text_until_closed)?),
            false => Ok(Vec::new()),
        }
    }

    /// In quotes it is one token, since the string after it is the value and not its continuation.
    pub fn key(&mut self) -> Result<String> {
        let key = match &self.parser.peek_token_ref().token {
            Token::SingleQuotedString(text) => unescape(text, '\''),
            Token::DoubleQuotedString(text) => unescape(text, '"'),
            _ => return Ok(self.name()?.join(".")),
        };
        self.parser.advance_token();
        Ok(key)
    }

    /// `(key = value, ...)`
    pub fn pairs(&mut self) -> Result<Vec<(String, String)>> {
        self.list(|reader| {
            let key = reader.key()?;
            let _optional = reader.parser.consume_token(&Token::Eq);
            Ok((key, reader.constant()?))
        })
    }

    /// `PARTITION (a = 1, b)`, or nothing.
    pub fn partition(&mut self) -> Result<PartitionSpec> {
        let column = |reader: &mut Self| {
            let name = reader.word()?;
            if !reader.parser.consume_token(&Token::Eq) {
                return Ok((name, None));
            }
            Ok((name, Some(reader.expr()?)))
        };
        let columns = self.after("PARTITION", |reader| reader.list(column))?.unwrap_or_default();
        let mut values = columns.iter().filter_map(|(_, value)| value.as_ref());
        if values.any(|value| value.has_subquery()) {
            return Err(Error::unsupported("a subquery in a PARTITION clause"));
        }
        refuse_repeats(&columns).map(|()| columns)
    }

    /// The text from the next token on.
    pub fn rest_of_text(&self) -> String {
        let Location { line, column } = self.parser.peek_token_ref().span.start;
        let lines = self.text.split_inclusive('\n').skip((line as usize).saturating_sub(1));
        lines.flat_map(str::chars).skip((column as usize).saturating_sub(1)).collect()
    }

    /// The text up to the statement's end, for a rule that has a parser of its own.
    pub fn take_rest(&mut self) -> String {
        let text = self.rest_of_text();
        while !self.is_at_end() {
            self.parser.advance_token();
        }
        text.trim_end_matches(|c: char| c == ';' || c.is_whitespace()).to_owned()
    }

    pub fn expr(&mut self) -> Result<ExprRef> {
        let expr = self.parse(Parser::parse_expr)?;
        self.converter.expr(&expr)
    }

    pub fn query(&mut self) -> Result<Tree> {
        let query = self.parse(Parser::parse_query)?;
        self.converter.query(&query)
    }
}

fn refuse_repeats(columns: &PartitionSpec) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    match columns.iter().find(|(key, _)| !seen.insert(key.to_lowercase())) {
        Some((key, _)) => {
            Err(Class::Parse.error("DUPLICATE_KEY", format!("`{key}` is given twice.")))
        }
        None => Ok(()),
    }
}
