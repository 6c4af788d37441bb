//! Statements. Spark's DDL is its own, so it is read from the tokens; queries go to sqlparser.

use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::dialect::{Spark, text_until_closed};
use super::expr::{Converter, Parameters};
use super::literal::string;
use super::{limits, name_parts, parse_schema, syntax_error, tokens};
use crate::error::{Class, Error, Result};
use crate::plan::{
    DataType, ExprRef, Field, GLOBAL_VIEWS, IfExists, Insert, Name, ReadRequest, Statement,
    TableSpec, Tree, ViewBody,
};

/// The first words of Spark's statements that firesteel lacks.
const UNSUPPORTED: &str = "ADD ALTER ANALYZE CLEAR COMMENT CREATE DECLARE DELETE DESC DESCRIBE DROP EXECUTE EXPLAIN LIST LOAD MERGE OPTIMIZE REPLACE SHOW UPDATE VACUUM";

pub fn parse_statement(text: &str, parameters: &Parameters) -> Result<Statement> {
    read(text, parameters, |reader| {
        let statement = reader.statement()?;
        while reader.parser.consume_token(&Token::SemiColon) {}
        reader.expect(&Token::EOF).map(|()| statement)
    })
}

/// One expression, which may be a star or carry an alias.
pub fn parse_expr(text: &str) -> Result<ExprRef> {
    read(text, &Parameters::new(), |reader| {
        let item = reader.parse(Parser::parse_select_item)?;
        reader.expect(&Token::EOF)?;
        let expr = reader.converter.select_item(&item)?;
        reader.converter.refuse_subqueries("an expression outside spark.sql")?;
        Ok(expr)
    })
}

/// A table's name, as `spark.table` takes it.
pub fn parse_table_name(text: &str) -> Result<Name> {
    read(text, &Parameters::new(), |reader| {
        let name = reader.name()?;
        reader.expect(&Token::EOF).map(|()| name)
    })
}

/// Applies a rule on a stack that is large enough for the text.
fn read<T>(
    text: &str,
    parameters: &Parameters,
    rule: impl FnOnce(&mut Reader) -> Result<T>,
) -> Result<T> {
    let (tokens, stack_bytes) = tokens::for_parser(text)?;
    stacker::maybe_grow(stack_bytes, stack_bytes, || {
        let dialect = &Spark::for_tokens(tokens.len());
        let parser = Parser::new(dialect)
            .with_recursion_limit(limits::MAX_PARSER_DEPTH)
            .with_tokens_with_locations(tokens);
        rule(&mut Reader { text, dialect, parser, converter: Converter::new(parameters) })
    })
}

struct Reader<'a> {
    text: &'a str,
    dialect: &'a Spark,
    parser: Parser<'a>,
    converter: Converter<'a>,
}

impl<'a> Reader<'a> {
    fn parse<T>(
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

    fn expect(&mut self, token: &Token) -> Result<()> {
        self.parse(|parser| parser.expect_token(token)).map(drop)
    }

    fn is_word(&self, ahead: usize, wanted: &str) -> bool {
        matches!(&self.parser.peek_nth_token_ref(ahead).token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(wanted))
    }

    /// Takes one of the phrases, which `|` separates.
    fn take(&mut self, phrases: &str) -> bool {
        let found = phrases.split('|').find(|phrase| {
            phrase.split(' ').enumerate().all(|(ahead, word)| self.is_word(ahead, word))
        });
        found.map(|phrase| phrase.split(' ').for_each(|_| self.parser.advance_token())).is_some()
    }

    fn word(&mut self) -> Result<String> {
        Ok(self.parse(Parser::parse_identifier)?.value)
    }

    fn name(&mut self) -> Result<Name> {
        Ok(name_parts(&self.parse(|parser| parser.parse_object_name(false))?))
    }

    /// A string, a number or a boolean, as text.
    fn constant(&mut self) -> Result<String> {
        let value = self.parse(Parser::parse_value)?.value;
        Ok(string(&value).unwrap_or_else(|| value.to_string()))
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect(&Token::LParen)?;
        let mut items = vec![item(self)?];
        while self.parser.consume_token(&Token::Comma) {
            items.push(item(self)?);
        }
        self.expect(&Token::RParen).map(|()| items)
    }

    /// A list of names in brackets, unless what follows is a query in them.
    fn column_names(&mut self) -> Result<Vec<String>> {
        let is_list = matches!(
            self.parser.peek_tokens(),
            [Token::LParen, Token::Word(_), Token::Comma | Token::RParen]
        );
        if is_list { self.list(Self::word) } else { Ok(Vec::new()) }
    }

    /// `(name type, ...)`
    fn fields(&mut self) -> Result<Vec<Field>> {
        if !self.parser.consume_token(&Token::LParen) {
            return Ok(Vec::new());
        }
        match parse_schema(&self.parse(text_until_closed)?)? {
            DataType::Struct(fields) => Ok(fields.to_vec()),
            _ => Err(syntax_error(self.text, "each column needs a name and a type")),
        }
    }

    fn options(&mut self) -> Result<Vec<(String, String)>> {
        self.list(|reader| {
            let key = reader.name()?.join(".");
            let _optional = reader.parser.consume_token(&Token::Eq);
            Ok((key, reader.constant()?))
        })
    }

    fn query(&mut self) -> Result<Tree> {
        let query = self.parse(Parser::parse_query)?;
        self.converter.query(&query)
    }

    fn pattern(&mut self) -> Result<Option<String>> {
        self.take("LIKE");
        matches!(
            self.parser.peek_token_ref().token,
            Token::SingleQuotedString(_) | Token::DoubleQuotedString(_)
        )
        .then(|| self.constant())
        .transpose()
    }

    fn statement(&mut self) -> Result<Statement> {
        let first = self.parser.peek_token_ref().to_string().to_uppercase();
        Ok(match () {
            () if self.take("CREATE") => return self.create(),
            () if self.take("INSERT") => Statement::Insert(self.insert()?, self.query()?),
            () if self.take("TRUNCATE TABLE") => Statement::Truncate(self.name()?),
            () if self.take("DROP TABLE") => self.dropping(false)?,
            () if self.take("DROP VIEW") => self.dropping(true)?,
            () if self.take("DROP DATABASE|DROP SCHEMA|DROP NAMESPACE") => {
                let (must_exist, name) = (!self.take("IF EXISTS"), self.word()?);
                Statement::DropDatabase {
                    name,
                    must_exist,
                    cascade: !self.take("RESTRICT") && self.take("CASCADE"),
                }
            }
            () if self.take("USE DATABASE|USE SCHEMA|USE") => Statement::Use(self.word()?),
            () if self.take("SHOW DATABASES|SHOW SCHEMAS|SHOW NAMESPACES") => {
                Statement::ShowDatabases { pattern: self.pattern()? }
            }
            () if self.take("SHOW TABLES") => Statement::ShowTables {
                database: self.take("FROM|IN").then(|| self.word()).transpose()?,
                pattern: self.pattern()?,
            },
            () if self.take("SHOW COLUMNS FROM|SHOW COLUMNS IN") => {
                Statement::ShowColumns(self.name()?)
            }
            () if !["EXTENDED", "FORMATTED", "DATABASE", "FUNCTION", "QUERY"]
                .iter()
                .any(|kind| self.is_word(1, kind))
                && self.take("DESCRIBE TABLE|DESC TABLE|DESCRIBE|DESC") =>
            {
                Statement::Describe(self.name()?)
            }
            () if self.take("CACHE TABLE|CACHE LAZY TABLE") => Statement::Cache(self.name()?, true),
            () if self.take("UNCACHE TABLE") => Statement::Cache(self.name()?, false),
            () if self.take("REFRESH TABLE|MSCK REPAIR TABLE|REPAIR TABLE") => {
                Statement::Refresh(self.name()?)
            }
            () if UNSUPPORTED.split(' ').any(|word| word == first) => {
                return Err(self.unsupported(&first));
            }
            () => Statement::Query(self.query()?),
        })
    }

    /// Names the statement by its first words alone, since the rest may hold a password.
    fn unsupported(&self, first: &str) -> Error {
        let words =
            (0..2).map(|ahead| self.parser.peek_nth_token_ref(ahead).to_string().to_uppercase());
        let rest: Vec<_> = words
            .filter(|word| word != first && word.chars().all(|c| c.is_ascii_alphabetic()))
            .collect();
        Error::unsupported(format!("the SQL statement {first} {}", rest.join(" ")))
    }

    fn create(&mut self) -> Result<Statement> {
        let replaces = self.take("OR REPLACE");
        let (is_global, is_temporary) = (self.take("GLOBAL"), self.take("TEMPORARY|TEMP"));
        let if_exists = |reader: &mut Self| match reader.take("IF NOT EXISTS") {
            true => IfExists::Keep,
            false if replaces => IfExists::Replace,
            false => IfExists::Fail,
        };
        if is_temporary && self.take("VIEW") {
            let (if_exists, name) = (if_exists(self), self.word()?);
            let name =
                is_global.then(|| GLOBAL_VIEWS.to_owned()).into_iter().chain([name]).collect();
            return Ok(Statement::CreateView { name, body: self.view_body()?, if_exists });
        }
        if self.take("DATABASE|SCHEMA|NAMESPACE") {
            let (if_exists, name) = (if_exists(self), self.word()?);
            self.take("COMMENT").then(|| self.constant()).transpose()?;
            return Ok(Statement::CreateDatabase {
                name,
                location: self.take("LOCATION").then(|| self.constant()).transpose()?,
                if_exists,
            });
        }
        if !is_temporary && self.take("TABLE|EXTERNAL TABLE") {
            let if_exists = if_exists(self);
            return self.create_table(if_exists);
        }
        Err(self.unsupported("CREATE"))
    }

    fn view_body(&mut self) -> Result<ViewBody> {
        let (columns, fields) = (self.column_names()?, self.fields()?);
        if self.take("USING") {
            let format = Some(self.name()?.join("."));
            let options = self
                .take("OPTIONS")
                .then(|| self.options())
                .transpose()?
                .into_iter()
                .flatten()
                .collect();
            return Ok(ViewBody::Source(ReadRequest {
                format,
                paths: Vec::new(),
                schema: Some(fields).filter(|fields| !fields.is_empty()),
                options,
            }));
        }
        self.take("AS");
        Ok(ViewBody::Query(self.query()?, columns))
    }

    fn create_table(&mut self, if_exists: IfExists) -> Result<Statement> {
        let (name, mut columns, mut table) = (self.name()?, self.fields()?, TableSpec::default());
        loop {
            match () {
                () if self.take("USING|STORED AS") => table.format = Some(self.name()?.join(".")),
                () if self.take("OPTIONS") => table.options.extend(self.options()?),
                () if self.take("LOCATION") => {
                    table.options.push(("path".to_owned(), self.constant()?))
                }
                () if self.take("COMMENT") => drop(self.constant()?),
                () if self.take("TBLPROPERTIES") => drop(self.options()?),
                () if self.take("PARTITIONED BY") => {
                    let (names, declared) = (self.column_names()?, self.fields()?);
                    table.partition_by = names
                        .into_iter()
                        .chain(declared.iter().map(|field| field.name.clone()))
                        .collect();
                    columns.extend(declared);
                }
                () if self.take("CLUSTERED BY|CLUSTER BY|ROW FORMAT|LIKE") => {
                    return Err(Error::unsupported(
                        "CLUSTERED BY, ROW FORMAT and LIKE in CREATE TABLE",
                    ));
                }
                () => break,
            }
        }
        let has_query = self.take("AS")
            || !matches!(self.parser.peek_token_ref().token, Token::EOF | Token::SemiColon);
        if has_query && !columns.is_empty() {
            return Err(Class::Parse.error(
                "_LEGACY_ERROR_TEMP_0035",
                "A table made from a query takes its columns from that query.",
            ));
        }
        Ok(Statement::CreateTable {
            name,
            table,
            columns,
            query: has_query.then(|| self.query()).transpose()?,
            if_exists,
        })
    }

    fn dropping(&mut self, only_a_view: bool) -> Result<Statement> {
        let (must_exist, name) = (!self.take("IF EXISTS"), self.name()?);
        self.take("PURGE");
        Ok(Statement::Drop { name, must_exist, only_a_view })
    }

    fn insert(&mut self) -> Result<Insert> {
        let overwrite = !self.take("INTO") && self.take("OVERWRITE");
        if self.take("DIRECTORY|LOCAL DIRECTORY") {
            return Err(Error::unsupported("INSERT OVERWRITE DIRECTORY"));
        }
        self.take("TABLE");
        let (table, mut constants) = (self.name()?, Vec::new());
        if self.take("PARTITION") {
            self.list(|reader| {
                let column = reader.word()?;
                if reader.parser.consume_token(&Token::Eq) {
                    let value = reader.parse(Parser::parse_expr)?;
                    constants.push((column, reader.converter.expr(&value)?));
                }
                Ok(())
            })?;
        }
        Ok(Insert {
            table,
            overwrite,
            options: Default::default(),
            columns: self.column_names()?,
            constants,
        })
    }
}
