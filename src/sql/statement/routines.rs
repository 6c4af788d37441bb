//! Variables, EXECUTE IMMEDIATE, and functions that are defined in SQL.

use std::sync::Arc;

use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::parse_expr;
use super::reader::{Reader, is_word};
use crate::error::{Class, Error, Result};
use crate::plan::{
    DEFAULT_KEY, DataType, Declaration, Expr, Field, FunctionBody, FunctionKinds, IfExists,
    Routine, SqlFunction, SubqueryBody, SubqueryKind,
};
use crate::sql::dialect::spelling;
use crate::sql::parse_type;

/// Clauses of CREATE FUNCTION that describe a body, and change nothing that it does.
const NOTES: &str = "LANGUAGE SQL|NOT DETERMINISTIC|DETERMINISTIC|CONTAINS SQL|READS SQL DATA\
                     |CALLED ON NULL INPUT|SQL SECURITY INVOKER";
const AFTER_RESULT_TYPE: &str =
    "RETURN|COMMENT|LANGUAGE|NOT|DETERMINISTIC|CONTAINS|READS|CALLED|SQL|RETURNS";

impl Reader<'_> {
    /// `None` if the statement is another.
    pub fn routine(&mut self) -> Result<Option<Routine>> {
        Ok(Some(match () {
            () if self.take("DECLARE") => Routine::Declare(self.declaration()?),
            () if self.take("SET VARIABLE|SET VAR") => self.assignment()?,
            () if self.take("DROP TEMPORARY VARIABLE|DROP TEMPORARY VAR") => {
                Routine::DropVariable { must_exist: !self.take("IF EXISTS"), name: self.name()? }
            }
            () if self.take("EXECUTE IMMEDIATE") => self.execution()?,
            () if self.take("CREATE FUNCTION") => self.function(false, false)?,
            () if self.take("CREATE OR REPLACE FUNCTION") => self.function(true, false)?,
            () if self.take("CREATE TEMPORARY FUNCTION|CREATE TEMP FUNCTION") => {
                self.function(false, true)?
            }
            () if self
                .take("CREATE OR REPLACE TEMPORARY FUNCTION|CREATE OR REPLACE TEMP FUNCTION") =>
            {
                self.function(true, true)?
            }
            () if let Some(start) =
                self.peek("DROP FUNCTION|DROP TEMPORARY FUNCTION|DROP TEMP FUNCTION") =>
            {
                self.take(start);
                let (must_exist, name) = (!self.take("IF EXISTS"), self.name()?);
                Routine::DropFunction { name, is_temporary: start != "DROP FUNCTION", must_exist }
            }
            () if self.take("SHOW FUNCTIONS|SHOW ALL FUNCTIONS") => {
                self.functions(FunctionKinds::All)?
            }
            () if self.take("SHOW SYSTEM FUNCTIONS") => self.functions(FunctionKinds::System)?,
            () if self.take("SHOW USER FUNCTIONS") => self.functions(FunctionKinds::User)?,
            () if matches!(self.parser.peek_nth_token_ref(2).token, Token::Word(_))
                && self.take("DESCRIBE FUNCTION|DESC FUNCTION") =>
            {
                self.take_before_name("EXTENDED");
                Routine::DescribeFunction(self.name()?)
            }
            () => return Ok(None),
        }))
    }

    fn functions(&mut self, kinds: FunctionKinds) -> Result<Routine> {
        let database = self.database()?;
        self.take("LIKE");
        let is_named = !self.is_at_end() && !self.is_at_string();
        let pattern = if is_named { self.name()?.pop() } else { self.pattern()? };
        Ok(Routine::ShowFunctions { kinds, database, pattern })
    }

    /// A type that one of these words follows, or `=`, or the end.
    fn type_before(&mut self, words: &str) -> Result<Option<DataType>> {
        let (mut parts, mut depth) = (Vec::new(), 0);
        while !self.is_at_end()
            && (depth > 0
                || (self.peek(words).is_none() && self.parser.peek_token_ref().token != Token::Eq))
        {
            let token = self.parser.next_token().token;
            depth += match token {
                Token::Lt => 1,
                Token::Gt => -1,
                Token::ShiftRight => -2,
                _ => 0,
            };
            parts.push(spelling(&token));
        }
        (!parts.is_empty()).then(|| parse_type(&parts.join(" "))).transpose()
    }

    fn declaration(&mut self) -> Result<Declaration> {
        let replaces = self.take("OR REPLACE");
        self.take_before_name("VARIABLE|VAR");
        let (names, data_type) = (self.separated(Self::name)?, self.type_before("DEFAULT")?);
        let has_default = self.take("DEFAULT") || self.parser.consume_token(&Token::Eq);
        if !has_default && data_type.is_none() {
            let condition = "INVALID_SQL_SYNTAX.VARIABLE_TYPE_OR_DEFAULT_REQUIRED";
            return Err(Class::Parse.error(condition, "A variable needs a type or a default."));
        }
        Ok(Declaration {
            names,
            data_type,
            default: has_default.then(|| self.expr()).transpose()?,
            replaces,
        })
    }

    fn assignment(&mut self) -> Result<Routine> {
        if self.parser.peek_token_ref().token == Token::LParen {
            let names = self.list(Self::name)?;
            self.expect(&Token::Eq)?;
            return Ok(Routine::Assign(names, self.query()?));
        }
        let pair = |reader: &mut Self| {
            let name = reader.name()?;
            reader.expect(&Token::Eq)?;
            let [first, next] = reader.parser.peek_tokens();
            let is_default = is_word(&first, "DEFAULT")
                && matches!(next, Token::Comma | Token::SemiColon | Token::EOF);
            Ok((
                name,
                if is_default && reader.take("DEFAULT") { None } else { Some(reader.expr()?) },
            ))
        };
        self.separated(pair).map(Routine::AssignValues)
    }

    fn execution(&mut self) -> Result<Routine> {
        let text = self.expr()?;
        let into = self.after("INTO", |reader| reader.separated(Self::name))?.unwrap_or_default();
        let item = |reader: &mut Self| {
            let item = reader.parse(Parser::parse_select_item)?;
            reader.converter.select_item(&item)
        };
        let using = self.after("USING", |reader| match reader.parser.peek_tokens() {
            [Token::LParen, inner] if !is_word(&inner, "SELECT") => reader.list(item),
            _ => reader.separated(item),
        });
        Ok(Routine::Execute { text, into, using: using?.unwrap_or_default() })
    }

    fn function(&mut self, replaces: bool, is_temporary: bool) -> Result<Routine> {
        let if_exists = match (replaces, self.take("IF NOT EXISTS")) {
            (false, true) if !is_temporary => IfExists::Keep,
            (_, true) => {
                let condition = match replaces {
                    true => "INVALID_SQL_SYNTAX.CREATE_ROUTINE_WITH_IF_NOT_EXISTS_AND_REPLACE",
                    false => "INVALID_SQL_SYNTAX.CREATE_TEMP_FUNC_WITH_IF_NOT_EXISTS",
                };
                return Err(Class::Parse.error(
                    condition,
                    "IF NOT EXISTS goes with neither OR REPLACE nor TEMPORARY.",
                ));
            }
            (true, false) => IfExists::Replace,
            (false, false) => IfExists::Fail,
        };
        let name = self.name()?;
        if self.peek("AS").is_some() {
            return Err(Error::unsupported("a function that is a class of the JVM"));
        }
        let has_none = self.parser.consume_tokens(&[Token::LParen, Token::RParen]);
        let parameters = if has_none { Vec::new() } else { self.columns()? };
        let with_default = |field: Field| {
            let default = field.metadata_text(DEFAULT_KEY).map(parse_expr).transpose()?;
            Ok((field, default))
        };
        let parameters = parameters.into_iter().map(with_default).collect::<Result<_>>()?;
        let function = SqlFunction { parameters, body: self.function_body()? };
        Ok(Routine::CreateFunction { name, function, is_temporary, if_exists })
    }

    fn function_body(&mut self) -> Result<FunctionBody> {
        let columns = self.after("RETURNS TABLE", Self::columns)?;
        let data_type =
            self.after("RETURNS", |reader| reader.type_before(AFTER_RESULT_TYPE))?.flatten();
        while self.take(NOTES) || self.after("COMMENT", Self::string)?.is_some() {}
        self.refuse(
            "LANGUAGE|RETURNS NULL ON NULL INPUT|SQL SECURITY|SPECIFIC|AS",
            "CREATE FUNCTION",
        )?;
        self.require("RETURN")?;
        let is_query = self.peek("SELECT|WITH|VALUES|FROM").is_some();
        Ok(match columns {
            Some(columns) if is_query || self.parser.peek_token_ref().token == Token::LParen => {
                FunctionBody::Table(self.query()?, columns)
            }
            Some(_) => {
                let condition = "USER_DEFINED_FUNCTIONS.SQL_TABLE_UDF_BODY_MUST_BE_A_QUERY";
                return Err(Class::Analysis.error(condition, "A table function returns a query."));
            }
            None if is_query => {
                let rows = SubqueryBody::Tree(Arc::new(self.query()?));
                FunctionBody::Scalar(Expr::subquery(SubqueryKind::Scalar, rows), data_type)
            }
            None => FunctionBody::Scalar(self.expr()?, data_type),
        })
    }
}
