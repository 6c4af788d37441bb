//! CREATE, of a view, a database or a table.

use std::collections::HashSet;

use sqlparser::tokenizer::Token;

use super::reader::{Reader, is_word, not_allowed};
use crate::error::{Class, Error, Result};
use crate::plan::{
    COMMENT_KEY, Field, GLOBAL_VIEWS, HIVE_FORMAT, IfExists, PermanentView, ReadRequest,
    SchemaMode, Statement, TableBody, TableSpec, ViewBody, ViewColumn,
};

const TABLE_CLAUSES: &str =
    "USING|STORED AS|ROW FORMAT|OPTIONS|LOCATION|COMMENT|TBLPROPERTIES|PARTITIONED BY|CLUSTERED BY";
const REFUSED_TABLE_CLAUSES: &str = "CLUSTER BY|SKEWED BY|STORED BY|DEFAULT COLLATION";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Lifetime {
    Temporary,
    Global,
    Permanent,
}

impl Reader<'_> {
    pub fn create(&mut self) -> Result<Statement> {
        let replaces = self.take("OR REPLACE");
        if self.take("GLOBAL TEMPORARY VIEW|GLOBAL TEMP VIEW") {
            return self.create_view(replaces, Lifetime::Global);
        }
        if self.take("TEMPORARY VIEW|TEMP VIEW") {
            return self.create_view(replaces, Lifetime::Temporary);
        }
        if self.take("VIEW") {
            return self.create_view(replaces, Lifetime::Permanent);
        }
        if replaces && self.take("TABLE") {
            return self.create_table(false, IfExists::Replace, false);
        }
        if replaces {
            return Err(self.unsupported("CREATE OR REPLACE"));
        }
        if self.take("DATABASE|SCHEMA|NAMESPACE") {
            return self.create_database();
        }
        let is_external = self.take("EXTERNAL TABLE");
        match is_external || self.take("TABLE") {
            true if self.take("IF NOT EXISTS") => {
                self.create_table(is_external, IfExists::Keep, false)
            }
            true => self.create_table(is_external, IfExists::Fail, false),
            false if self.take("TEMPORARY|TEMP") => Err(self.unsupported("CREATE TEMPORARY")),
            false => Err(self.unsupported("CREATE")),
        }
    }

    fn create_view(&mut self, replaces: bool, lifetime: Lifetime) -> Result<Statement> {
        let if_exists = match (replaces, self.take("IF NOT EXISTS")) {
            (true, true) => return Err(not_allowed("OR REPLACE and IF NOT EXISTS contradict.")),
            (true, false) => IfExists::Replace,
            (false, true) => IfExists::Keep,
            (false, false) => IfExists::Fail,
        };
        let database = (lifetime == Lifetime::Global).then(|| GLOBAL_VIEWS.to_owned());
        let name = database.into_iter().chain(self.name()?).collect();
        let starts_with_comment = matches!(
            self.parser.peek_tokens(), [Token::LParen, _, word] if is_word(&word, "COMMENT")
        );
        let mut columns = Vec::new();
        if self.is_at_names() || starts_with_comment {
            columns = self.list(|reader| {
                let name = reader.word()?;
                Ok(ViewColumn { name, comment: reader.after("COMMENT", Self::string)? })
            })?;
        } else if lifetime != Lifetime::Permanent
            && (self.peek("USING").is_some() || self.parser.peek_token_ref().token == Token::LParen)
        {
            return Ok(Statement::CreateView { name, body: self.view_source()?, if_exists });
        }
        let (mut comment, mut properties, mut mode) = (None, Vec::new(), None);
        let mut seen = HashSet::new();
        while let Some(clause) = self.clause("COMMENT|TBLPROPERTIES|WITH SCHEMA", &mut seen)? {
            match clause {
                "COMMENT" => comment = Some(self.string()?),
                _ if lifetime != Lifetime::Permanent => {
                    return Err(not_allowed(&format!("A temporary view cannot have {clause}.")));
                }
                "TBLPROPERTIES" => properties = self.pairs()?,
                _ => mode = Some(self.schema_mode()?),
            }
        }
        self.refuse("DEFAULT COLLATION|PARTITIONED ON", "CREATE VIEW")?;
        self.take("AS");
        let (text, tree) = (self.rest_of_text(), self.query()?);
        let body = match lifetime {
            Lifetime::Permanent => {
                let schema_mode = mode.unwrap_or_default();
                let view = PermanentView { text, tree, columns, comment, properties, schema_mode };
                ViewBody::Permanent(view)
            }
            // Nothing shows a temporary view's comment.
            Lifetime::Temporary | Lifetime::Global => ViewBody::Query(tree, columns),
        };
        Ok(Statement::CreateView { name, body, if_exists })
    }

    /// What follows WITH SCHEMA.
    pub fn schema_mode(&mut self) -> Result<SchemaMode> {
        match SchemaMode::ALL.into_iter().find(|mode| self.take(mode.words())) {
            Some(mode) => Ok(mode),
            None => self.expected("BINDING, COMPENSATION, TYPE EVOLUTION or EVOLUTION"),
        }
    }

    fn view_source(&mut self) -> Result<ViewBody> {
        let schema = Some(self.columns()?).filter(|columns| !columns.is_empty());
        self.require("USING")?;
        let format = Some(self.name()?.join("."));
        let options = self.after("OPTIONS", Self::pairs)?.into_iter().flatten().collect();
        Ok(ViewBody::Source(ReadRequest { format, paths: Vec::new(), schema, options }))
    }

    /// Takes one of the clauses, unless it is among those `seen`.
    fn clause(
        &mut self,
        clauses: &'static str,
        seen: &mut HashSet<&'static str>,
    ) -> Result<Option<&'static str>> {
        let Some(clause) = self.peek(clauses) else { return Ok(None) };
        if !seen.insert(clause) {
            return Err(
                Class::Parse.error("DUPLICATE_CLAUSES", format!("{clause} is given twice."))
            );
        }
        self.take(clause);
        Ok(Some(clause))
    }

    fn create_database(&mut self) -> Result<Statement> {
        let (must_be_new, name) = (!self.take("IF NOT EXISTS"), self.name()?);
        let (mut location, mut properties, mut seen) = (None, Vec::new(), HashSet::new());
        let clauses = "LOCATION|COMMENT|WITH DBPROPERTIES|WITH PROPERTIES";
        while let Some(clause) = self.clause(clauses, &mut seen)? {
            match clause {
                "LOCATION" => location = Some(self.string()?),
                "COMMENT" => properties.push((COMMENT_KEY.to_owned(), self.string()?)),
                _ => properties.extend(self.pairs()?),
            }
        }
        self.refuse("DEFAULT COLLATION|MANAGED LOCATION|MANAGEDLOCATION", "CREATE DATABASE")?;
        Ok(Statement::CreateDatabase { name, location, properties, must_be_new })
    }

    pub fn create_table(
        &mut self,
        is_external: bool,
        if_exists: IfExists,
        must_exist: bool,
    ) -> Result<Statement> {
        let name = self.name()?;
        self.refuse("SHALLOW CLONE|DEEP CLONE|CLONE", "CREATE TABLE")?;
        let model = self.after("LIKE", Self::name)?;
        let mut columns = self.table_columns()?;
        let table = self.table_clauses(&mut columns)?;
        match table.options.iter().filter(|(key, _)| key.eq_ignore_ascii_case("path")).count() {
            0 if is_external => {
                let message = "An EXTERNAL table needs a LOCATION.";
                return Err(
                    Class::Analysis.error("CREATE_EXTERNAL_TABLE_WITHOUT_LOCATION", message)
                );
            }
            0 | 1 => {}
            _ => {
                let message =
                    "LOCATION and the option path both name the table's folder. Give one.";
                return Err(Class::Parse.error("_LEGACY_ERROR_TEMP_0032", message));
            }
        }
        let body = match model {
            Some(model) if columns.is_empty() && table.partition_by.is_empty() => {
                TableBody::Like(model)
            }
            Some(_) => return Err(not_allowed("LIKE takes all columns from the other table.")),
            None if self.is_at_end() => TableBody::Columns(columns),
            None => {
                self.take("AS");
                let query = self.query()?;
                if !columns.is_empty() {
                    return Err(not_allowed(
                        "A table made from a query takes its columns from that query.",
                    ));
                }
                TableBody::Query(query)
            }
        };
        Ok(Statement::CreateTable { name, table, body, if_exists, must_exist })
    }

    /// Partition columns that are given with their types join the `columns`.
    fn table_clauses(&mut self, columns: &mut Vec<Field>) -> Result<TableSpec> {
        let (mut table, mut seen) = (TableSpec::default(), HashSet::new());
        while let Some(clause) = self.clause(TABLE_CLAUSES, &mut seen)? {
            match clause {
                "USING" => table.format = Some(self.name()?.join(".")),
                "STORED AS" => self.stored_as(&mut table)?,
                "ROW FORMAT" => self.row_format(&mut table)?,
                "CLUSTERED BY" => table.buckets = Some(self.buckets()?),
                "OPTIONS" => table.options.extend(self.pairs()?),
                "LOCATION" => table.options.push(("path".to_owned(), self.string()?)),
                "COMMENT" => table.comment = Some(self.string()?),
                "TBLPROPERTIES" => table.properties = self.pairs()?,
                _ => table.partition_by = self.partitioned_by(columns)?,
            }
        }
        self.refuse(REFUSED_TABLE_CLAUSES, "CREATE TABLE")?;
        if seen.contains("STORED AS") || seen.contains("ROW FORMAT") {
            if table.format.is_some() {
                return Err(not_allowed("USING cannot stand with STORED AS or ROW FORMAT."));
            }
            table.format = Some(HIVE_FORMAT.to_owned());
        }
        Ok(table)
    }

    fn partitioned_by(&mut self, columns: &mut Vec<Field>) -> Result<Vec<String>> {
        let transform = || Error::unsupported("transforms, such as days(t), in PARTITIONED BY");
        if self.is_at_names() || matches!(self.parser.peek_tokens(), [_, _, Token::LParen]) {
            return self.list(|reader| match (reader.word()?, reader.parser.peek_token().token) {
                (_, Token::LParen) => Err(transform()),
                (name, _) => Ok(name),
            });
        }
        let declared = self.columns()?;
        if declared.is_empty() {
            return self.expected("columns in brackets");
        }
        let names = declared.iter().map(|column| column.name.clone()).collect();
        columns.extend(declared);
        Ok(names)
    }
}
