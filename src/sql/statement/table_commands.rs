//! MERGE, UPDATE and DELETE, and the statements that look after a Delta table.

use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::insert::{split_before, visible};
use super::reader::{Reader, is_word};
use crate::error::{Class, Result};
use crate::plan::{AsOf, Clause, Merge, RowAction, Statement, TableCommand, Target, Tree, When};
use crate::sql::Parameters;

/// The statements that a WITH clause may precede.
const CHANGES: [&str; 4] = ["MERGE INTO", "MERGE WITH", "UPDATE", "DELETE FROM"];
const STARTS: [&str; 10] = [
    "CONVERT", "DELETE", "DESC", "DESCRIBE", "MERGE", "OPTIMIZE", "RESTORE", "UPDATE", "VACUUM",
    "WITH",
];

/// `None` if the statement is another.
pub fn read(
    text: &str,
    tokens: &[TokenWithSpan],
    parameters: &Parameters,
) -> Result<Option<Statement>> {
    let first = visible(tokens).next().map_or(&Token::EOF, |(_, first)| first);
    if !STARTS.iter().any(|start| is_word(first, start)) {
        return Ok(None);
    }
    let (with, own) =
        if is_word(first, "WITH") { split_before(tokens, &CHANGES) } else { (&[][..], tokens) };
    // Anywhere else, such a word is a name.
    if visible(with).last().is_some_and(|(_, last)| *last != Token::RParen)
        || !split_before(with, &["SELECT"]).1.is_empty()
    {
        return Ok(None);
    }
    let found =
        Reader::read(text, own.to_vec(), parameters, |reader| match reader.table_command()? {
            None => Ok(None),
            found => reader.finish().map(|()| found),
        })?;
    let Some((target, command)) = found else { return Ok(None) };
    let mut definitions = Vec::new();
    if !with.is_empty() {
        let body =
            [Token::make_keyword("SELECT"), Token::make_keyword("NULL")].map(TokenWithSpan::wrap);
        let query =
            Reader::read(text, [with, &body].concat(), parameters, |reader| reader.query())?;
        if let Tree::With { definitions: found, .. } = query {
            definitions = found;
        }
    }
    Ok(Some(Statement::OnTable(definitions, target, command)))
}

impl Reader<'_> {
    fn table_command(&mut self) -> Result<Option<(Target, TableCommand)>> {
        Ok(Some(match () {
            () if self.take("MERGE") => self.merge()?,
            () if self.take("UPDATE") => {
                let target = self.aliased_target("SET")?;
                self.require("SET")?;
                let action = self.assignments()?;
                let condition = self.after("WHERE", Self::expr)?;
                (target, TableCommand::Change(Clause { condition, action }))
            }
            () if self.take("DELETE FROM") => {
                let (target, action) = (self.aliased_target("WHERE")?, RowAction::Delete);
                let condition = self.after("WHERE", Self::expr)?;
                (target, TableCommand::Change(Clause { condition, action }))
            }
            () if self.take("OPTIMIZE") => {
                let (target, partitions) = (self.target()?, self.after("WHERE", Self::expr)?);
                self.refuse("FULL", "OPTIMIZE")?;
                let z_order = self.after("ZORDER BY", |reader| reader.items(Self::name))?;
                (
                    target,
                    TableCommand::Optimize { partitions, z_order: z_order.unwrap_or_default() },
                )
            }
            () if self.take("VACUUM") => (self.target()?, self.vacuum()?),
            () if self.take("RESTORE") => {
                self.take_before_name("TABLE");
                (self.target()?, TableCommand::Restore(self.as_of()?))
            }
            () if self.take("CONVERT TO DELTA") => {
                let target = self.target()?;
                // No statistics are gathered either way.
                self.take("NO STATISTICS");
                let columns = self.after("PARTITIONED BY", Self::columns)?;
                (target, TableCommand::Convert(columns.unwrap_or_default()))
            }
            () if self.take_before_table("DESCRIBE HISTORY|DESC HISTORY") => {
                let target = self.target()?;
                let limit =
                    self.after("LIMIT", |reader| reader.parse(Parser::parse_literal_uint))?;
                (target, TableCommand::History(limit.map(|limit| limit as usize)))
            }
            () if self.take_before_table("DESCRIBE DETAIL|DESC DETAIL") => {
                (self.target()?, TableCommand::Detail)
            }
            () => return Ok(None),
        }))
    }

    /// With nothing after it, the phrase's second word is the table's name.
    fn take_before_table(&mut self, phrases: &str) -> bool {
        let next = &self.parser.peek_nth_token_ref(2).token;
        !matches!(next, Token::EOF | Token::SemiColon | Token::Period) && self.take(phrases)
    }

    /// A name, or a path in quotes.
    fn target(&mut self) -> Result<Target> {
        let name =
            if self.is_at_string() { Target::name_of_path(&self.string()?) } else { self.name()? };
        Ok(Target { name, ..Target::default() })
    }

    fn aliased_target(&mut self, next_word: &str) -> Result<Target> {
        let name = self.name()?;
        let has_alias = self.take("AS") || !(self.is_at_end() || self.peek(next_word).is_some());
        Ok(Target { name, alias: has_alias.then(|| self.word()).transpose()?, ..Target::default() })
    }

    fn vacuum(&mut self) -> Result<TableCommand> {
        let (mut hours, mut is_dry_run) = (None, false);
        while !self.is_at_end() {
            self.refuse("LITE|USING INVENTORY", "VACUUM")?;
            if self.take("DRY RUN") {
                is_dry_run = true;
            } else if !self.take("FULL") {
                self.require("RETAIN")?;
                let Ok(number) = self.constant()?.parse() else { return self.expected("a number") };
                hours = Some(number);
                self.require("HOURS")?;
            }
        }
        Ok(TableCommand::Vacuum { hours, is_dry_run })
    }

    fn as_of(&mut self) -> Result<AsOf> {
        self.take("TO");
        let version = self.parse(Parser::maybe_parse_table_version)?;
        match version {
            Some(version) => self.converter.as_of(&version),
            None => self.expected("VERSION AS OF or TIMESTAMP AS OF"),
        }
    }

    fn assignments(&mut self) -> Result<RowAction> {
        let assignment = |reader: &mut Self| {
            let column = reader.name()?;
            reader.expect(&Token::Eq)?;
            Ok((column, reader.expr()?))
        };
        self.separated(assignment).map(RowAction::Assign)
    }

    fn merge(&mut self) -> Result<(Target, TableCommand)> {
        let evolves_schema = self.take("WITH SCHEMA EVOLUTION");
        self.require("INTO")?;
        let target = self.aliased_target("USING")?;
        self.require("USING")?;
        let source = self.parse(Parser::parse_table_factor)?;
        let source = self.converter.factor(&source)?;
        self.require("ON")?;
        let (condition, mut clauses) = (self.expr()?, Vec::new());
        while self.take("WHEN") {
            clauses.push(self.merge_clause()?);
        }
        Ok((target, TableCommand::Merge(source, Merge { condition, clauses, evolves_schema })))
    }

    fn merge_clause(&mut self) -> Result<(When, Clause)> {
        let when = match () {
            () if self.take("MATCHED") => When::Matched,
            () if self.take("NOT MATCHED BY SOURCE") => When::NotMatchedBySource,
            () => self.require("NOT MATCHED BY TARGET|NOT MATCHED").map(|()| When::NotMatched)?,
        };
        let condition = self.after("AND", Self::expr)?;
        self.require("THEN")?;
        let action = match when {
            When::NotMatched => self.require("INSERT").and_then(|()| self.inserted())?,
            _ if self.take("DELETE") => RowAction::Delete,
            _ => {
                self.require("UPDATE SET")?;
                match when == When::Matched && self.parser.consume_token(&Token::Mul) {
                    true => RowAction::AssignAll,
                    false => self.assignments()?,
                }
            }
        };
        Ok((when, Clause { condition, action }))
    }

    fn inserted(&mut self) -> Result<RowAction> {
        if self.parser.consume_token(&Token::Mul) {
            return Ok(RowAction::AssignAll);
        }
        let columns = self.list(Self::name)?;
        self.require("VALUES")?;
        let values = self.list(Self::expr)?;
        if values.len() != columns.len() {
            let message =
                format!("INSERT names {} columns, but has {} values.", columns.len(), values.len());
            return Err(Class::Parse.error("_LEGACY_ERROR_TEMP_0006", message));
        }
        Ok(RowAction::Assign(columns.into_iter().zip(values).collect()))
    }
}
