//! Statements. Spark's DDL is its own, so it is read from the tokens; queries go to sqlparser.
//!
//! Every token must be read, so a clause that no rule knows is an error. Those that Spark has and
//! firesteel lacks are refused by name.

mod alter;
mod create;
mod insert;
mod reader;
mod routines;
mod row_format;
mod show;
mod table_commands;

use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::identifiers::with_names_filled_in;
use super::parameters::Parameters;
use super::tokens;
use crate::error::{Class, Error, Result};
use crate::plan::{
    ExplainMode, ExprRef, IfExists, Name, PartitionSpec, Statement, StorageLevel, Tree,
};
use crate::settings::Options;
use reader::Reader;
pub use reader::is_word;

/// The first words of Spark's statements that firesteel lacks.
const UNSUPPORTED: &str = "ADD|ALTER|ANALYZE|BEGIN|CALL|CLEAR|COMMENT|CREATE|DECLARE|DELETE|DROP\
    |EXECUTE|EXPLAIN|FSCK|GENERATE|LIST|LOAD|REFRESH|REORG|REPLACE|SHOW";

pub fn parse_statement(text: &str, parameters: &Parameters) -> Result<Statement> {
    with_tokens(text, parameters, |mut tokens| {
        let mut words = tokens
            .iter()
            .map(|it| &it.token)
            .enumerate()
            .filter(|(_, token)| !matches!(token, Token::Whitespace(_)));
        let head = tokens[..words.nth(2).map_or(tokens.len(), |(at, _)| at)].to_vec();
        let explained = Reader::read(text, head, parameters, |reader| {
            Ok(reader.explain_mode()?.map(|mode| (mode, reader.parser.index())))
        })?;
        let Some((mode, length)) = explained else { return statement(text, tokens, parameters) };
        let statement = statement(text, tokens.split_off(length), parameters)?;
        Ok(Statement::Explain(mode, Box::new(statement)))
    })
}

fn statement(text: &str, tokens: Vec<TokenWithSpan>, parameters: &Parameters) -> Result<Statement> {
    if let Some(statement) = table_commands::read(text, &tokens, parameters)? {
        return Ok(statement);
    }
    match insert::read_all(text, &tokens, parameters)? {
        inserts if inserts.is_empty() => Reader::read(text, tokens, parameters, |reader| {
            let statement = reader.statement()?;
            reader.finish().map(|()| statement)
        }),
        inserts => Ok(Statement::Insert(inserts)),
    }
}

pub fn parse_query(text: &str) -> Result<Tree> {
    read(text, &Parameters::default(), |reader| {
        let query = reader.query()?;
        reader.finish().map(|()| query)
    })
}

/// One expression, which may be a star or carry an alias.
pub fn parse_expr(text: &str) -> Result<ExprRef> {
    read(text, &Parameters::default(), |reader| {
        let item = reader.parse(Parser::parse_select_item)?;
        reader.expect(&Token::EOF)?;
        reader.converter.select_item(&item)
    })
}

/// One expression, from some of the text's tokens.
pub fn parse_tokens_as_expr(
    text: &str,
    tokens: Vec<TokenWithSpan>,
    parameters: &Parameters,
) -> Result<ExprRef> {
    Reader::read(text, tokens, parameters, |reader| {
        let expr = reader.expr()?;
        reader.expect(&Token::EOF).map(|()| expr)
    })
}

/// A table's name, as `spark.table` takes it.
pub fn parse_table_name(text: &str) -> Result<Name> {
    read(text, &Parameters::default(), |reader| {
        let name = reader.name()?;
        reader.expect(&Token::EOF).map(|()| name)
    })
}

fn read<T>(
    text: &str,
    parameters: &Parameters,
    rule: impl FnOnce(&mut Reader) -> Result<T>,
) -> Result<T> {
    with_tokens(text, parameters, |tokens| Reader::read(text, tokens, parameters, rule))
}

/// Works on a stack that is large enough for the text.
fn with_tokens<T>(
    text: &str,
    parameters: &Parameters,
    work: impl FnOnce(Vec<TokenWithSpan>) -> Result<T>,
) -> Result<T> {
    let (tokens, stack_bytes) = tokens::for_parser(text)?;
    stacker::maybe_grow(stack_bytes, stack_bytes, || {
        work(with_names_filled_in(text, tokens, parameters)?)
    })
}

impl Reader<'_> {
    fn statement(&mut self) -> Result<Statement> {
        if let Some(routine) = self.routine()? {
            return Ok(Statement::Routine(routine));
        }
        if let Some(listing) = self.listing()? {
            return Ok(Statement::Show(listing));
        }
        if let Some(statement) = self.alteration()? {
            return Ok(statement);
        }
        Ok(match () {
            () if self.take("CREATE") => self.create()?,
            () if self.take("REPLACE TABLE") => {
                self.create_table(false, IfExists::Replace, true)?
            }
            () if self.take("TRUNCATE TABLE") => {
                Statement::Truncate(self.name()?, self.partition_with_values()?)
            }
            () if self.take("DROP TABLE") => {
                let (must_exist, name) = (!self.take("IF EXISTS"), self.name()?);
                // There is no trash, so files always go for good.
                self.take("PURGE");
                Statement::Drop { name, must_exist, only_a_view: false }
            }
            () if self.take("DROP VIEW") => {
                let (must_exist, name) = (!self.take("IF EXISTS"), self.name()?);
                Statement::Drop { name, must_exist, only_a_view: true }
            }
            () if self.take("DROP DATABASE|DROP SCHEMA|DROP NAMESPACE") => {
                let (must_exist, name) = (!self.take("IF EXISTS"), self.name()?);
                let cascade = !self.take("RESTRICT") && self.take("CASCADE");
                Statement::DropDatabase { name, must_exist, cascade }
            }
            () if self.take("USE DATABASE|USE SCHEMA|USE NAMESPACE|USE") => {
                Statement::Use(self.name()?)
            }
            () if self.take("CACHE") => self.cache()?,
            () if self.take("UNCACHE TABLE") => {
                Statement::Uncache { must_exist: !self.take("IF EXISTS"), name: self.name()? }
            }
            () if self.take("CLEAR CACHE") => Statement::ClearCache,
            () if self.take("REFRESH TABLE") => Statement::Refresh(self.name()?),
            () if self.peek("REFRESH FUNCTION").is_none() && self.take("REFRESH") => {
                Statement::RefreshPath(self.string()?)
            }
            () if self.take("INSERT") => {
                self.refuse("WITH SCHEMA EVOLUTION", "INSERT")?;
                return self.expected("INTO or OVERWRITE");
            }
            () if let Some(first) = self.peek(UNSUPPORTED) => {
                self.take(first);
                return Err(self.unsupported(first));
            }
            () => Statement::Query(self.query()?),
        })
    }

    /// `None` unless the statement is an EXPLAIN.
    fn explain_mode(&mut self) -> Result<Option<ExplainMode>> {
        if !self.take("EXPLAIN") {
            return Ok(None);
        }
        if self.take("LOGICAL") {
            let message = "EXPLAIN takes EXTENDED, CODEGEN, COST or FORMATTED, but not LOGICAL.";
            return Err(Class::Parse.error("INVALID_STATEMENT_OR_CLAUSE", message));
        }
        match self.peek("EXTENDED|CODEGEN|COST|FORMATTED") {
            Some(mode) if self.take(mode) => mode.parse().map(Some),
            _ => Ok(Some(ExplainMode::Simple)),
        }
    }

    /// Names the statement by its first words alone, since the rest may hold a password.
    fn unsupported(&self, start: &str) -> Error {
        let next = match &self.parser.peek_token_ref().token {
            Token::Word(word) if word.quote_style.is_none() => format!(" {}", word.value),
            _ => String::new(),
        };
        Error::unsupported(format!("the SQL statement {start}{}", next.to_uppercase()))
    }

    fn partition_with_values(&mut self) -> Result<PartitionSpec> {
        let partition = self.partition()?;
        match partition.iter().find(|(_, value)| value.is_none()) {
            Some((column, _)) => Err(Class::Parse.error(
                "INVALID_SQL_SYNTAX.EMPTY_PARTITION_VALUE",
                format!("The partition column `{column}` needs a value here."),
            )),
            None => Ok(partition),
        }
    }

    fn required_partition(&mut self) -> Result<PartitionSpec> {
        match self.partition_with_values()? {
            partition if partition.is_empty() => self.expected("PARTITION"),
            partition => Ok(partition),
        }
    }

    fn cache(&mut self) -> Result<Statement> {
        let is_lazy = self.take("LAZY");
        self.require("TABLE")?;
        let name = self.name()?;
        // As in Spark, no other option means anything.
        let options: Options = self.after("OPTIONS", Self::pairs)?.into_iter().flatten().collect();
        let level = options.get("storageLevel").map_or(Ok(StorageLevel::DEFAULT), str::parse)?;
        let has_query = self.take("AS") || !self.is_at_end();
        let query = has_query.then(|| self.query()).transpose()?;
        Ok(Statement::Cache { name, query, level, is_lazy })
    }
}
