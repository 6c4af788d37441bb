//! A script's own statements, as Connector/J runs them.

mod columns;
mod listings;

use std::borrow::Cow;

use async_trait::async_trait;
use mysql_common::constants::ColumnType;

use super::MySql;
use crate::connectors::jdbc::cells::CellsBuilder;
use crate::connectors::jdbc::client::{
    Argument, Call, Context, Exception, Fact, Listing, Misuse, Mode, Nested, ResultColumn, Sql,
    Stop, Thrown, local_text, sql_type,
};
use crate::connectors::jdbc::connection::{Answer, Connection};
use crate::connectors::jdbc::dialect::{BatchFailure, Dialect, Habits, Statements};
use crate::connectors::jdbc::failure::Outcome;
use crate::connectors::jdbc::link::{Heading, Parameter, Refusal, Request, Summary};
use crate::connectors::jdbc::server::{Driver, Server};
use crate::error::{Error, Result};
use crate::settings::Options;

const PLAIN: &str = "java.sql.SQLException";
const NOT_CONNECTED: &str = "java.sql.SQLNonTransientConnectionException";
const COMMUNICATIONS: &str = "com.mysql.cj.jdbc.exceptions.CommunicationsException";
const CANNOT_BE_PREPARED: u16 = 1295;

/// Of a quoted text or name.
fn quoted_length(text: &[u8], quote: u8) -> Option<usize> {
    let mut at = 1;
    loop {
        at += match *text.get(at)? {
            b'\\' if quote != b'`' => 2,
            byte if byte == quote => return Some(at + 1),
            _ => 1,
        };
    }
}

#[async_trait]
impl Statements for MySql {
    fn habits(&self, server: &Server) -> Result<Habits> {
        let properties = &server.properties();
        let goes_on = properties.flag("continueBatchOnError", true)?;
        Ok(Habits {
            batch_failure: if goes_on { BatchFailure::GoesOn } else { BatchFailure::Stops },
            rewrites_batches: properties.flag("rewriteBatchedStatements", false)?,
            allows_scripts: properties.flag("allowMultiQueries", false)?,
            checks_kind_first: true,
            errors_spoil_transactions: false,
            returns_keys: false,
            counts_calls: true,
            empty_is_zero: properties.flag("emptyStringsConvertToZero", true)?,
            knows_escapes: true,
            starts_in_auto_commit: server.driver != Driver::MariaDb
                || properties.flag("autocommit", true)?,
            starts_read_only: false,
            output_placeholder: Parameter::Null,
        })
    }

    fn token_length(&self, text: &str) -> usize {
        let through = |end: &str| Some(text[1..].find(end)? + 1 + end.len());
        let length = match text.as_bytes() {
            [quote @ (b'\'' | b'"' | b'`'), ..] => quoted_length(text.as_bytes(), *quote),
            [b'#', ..] | [b'-', b'-', 0..=b' ', ..] => through("\n"),
            [b'/', b'*', ..] => text[2..].find("*/").map(|end| end + 4),
            _ => text.chars().next().map(char::len_utf8),
        };
        length.unwrap_or(text.len())
    }

    fn exception(&self, refusal: &Refusal) -> Exception {
        let (number, mut state) = (refusal.number.unwrap_or_default(), refusal.state.as_str());
        let mut message = refusal.verbatim.clone();
        let class = match (number, state.get(..2)) {
            // The server gives a lock's timeout no state of its own.
            (1205, _) | (_, Some("40")) => {
                state = "40001";
                "com.mysql.cj.jdbc.exceptions.MySQLTransactionRollbackException"
            }
            (1317, _) => "com.mysql.cj.jdbc.exceptions.MySQLQueryInterruptedException",
            (_, Some("22")) => {
                (state, message) = ("22001", format!("Data truncation: {message}"));
                "com.mysql.cj.jdbc.exceptions.MysqlDataTruncation"
            }
            (_, Some("08")) => NOT_CONNECTED,
            (_, Some("23")) => "java.sql.SQLIntegrityConstraintViolationException",
            (_, Some("42")) => "java.sql.SQLSyntaxErrorException",
            _ => PLAIN,
        };
        Exception { code: number.into(), ..Exception::new(class, Some(state), message) }
    }

    fn misuse(&self, misuse: Misuse) -> (&'static str, Option<&'static str>) {
        use Misuse::*;
        match misuse {
            CannotConnect | ConnectionLost => (COMMUNICATIONS, Some("08S01")),
            ConnectionClosed => (NOT_CONNECTED, Some("08003")),
            StatementClosed | BadArgument | NoRows => (PLAIN, Some("S1009")),
            ResultClosed | NotOnRow | ForwardOnly => (PLAIN, Some("S1000")),
            ParameterUnset => (PLAIN, Some("07001")),
            UnknownLabel => (PLAIN, Some("42S22")),
            BadValue => ("java.sql.SQLDataException", Some("22018")),
            UnexpectedRows => (PLAIN, Some("01S03")),
            NoTransaction | InTransaction | SpoiledTransaction | UnknownIsolation => (PLAIN, None),
        }
    }

    /// `KILL QUERY` ends some statements, such as a `SLEEP`, without an error.
    fn stopped(&self, stop: Stop) -> Option<Exception> {
        let (class, message) = match stop {
            Stop::Timeout => (
                "com.mysql.cj.jdbc.exceptions.MySQLTimeoutException",
                "Statement cancelled due to timeout or client request",
            ),
            Stop::Request => (
                "com.mysql.cj.jdbc.exceptions.MySQLStatementCancelledException",
                "Statement cancelled due to client request",
            ),
        };
        Some(Exception::new(class, None, message))
    }

    /// A deadlock, and a full table of locks.
    fn forgets_transaction(&self, refusal: &Refusal) -> bool {
        matches!(refusal.number, Some(1213 | 1206))
    }

    fn call(&self, call: &Call<'_>, _: &Options) -> String {
        format!("{} {}", if call.returns { "SELECT" } else { "CALL" }, call.routine)
    }

    /// The server prepares only a single statement, and it alone can tell one from a routine's
    /// body. Its syntax error is the one that Connector/J would get.
    async fn check_single(&self, connection: &mut Connection, text: &str) -> Outcome<()> {
        if !text.trim_end().trim_end_matches(';').contains(';') {
            return Ok(());
        }
        match connection.request(Request::Describe(text)).await {
            Err(failure)
                if failure.refusal.as_ref().and_then(|it| it.number)
                    != Some(CANNOT_BE_PREPARED) =>
            {
                Err(failure)
            }
            _ => Ok(()),
        }
    }

    fn parameter(&self, of_type: i32, argument: Argument, context: &Context) -> Result<Parameter> {
        Ok(match argument {
            Argument::Null => Parameter::Null,
            Argument::Boolean(flag) => Parameter::Integer(flag.into()),
            Argument::Integer(number) if matches!(of_type, sql_type::CHAR | sql_type::VARCHAR) => {
                Parameter::Text(number.to_string())
            }
            Argument::Integer(number) => Parameter::Integer(number),
            Argument::Double(number) if number.is_finite() => Parameter::Double(number.to_bits()),
            Argument::Double(number) => {
                return Err(Error::argument(format!("MySQL has no number {number}.")));
            }
            // The server would read any other text as the decimal 0.
            Argument::Text(text) if matches!(of_type, sql_type::DECIMAL | sql_type::NUMERIC) => {
                if !text.parse().is_ok_and(f64::is_finite) {
                    return Err(Error::argument("A DECIMAL parameter must be a finite number."));
                }
                let type_id = ColumnType::MYSQL_TYPE_NEWDECIMAL as u32;
                Parameter::Typed { type_id, text: Some(text) }
            }
            Argument::Text(text) => Parameter::Text(text),
            Argument::Bytes(bytes) => Parameter::Bytes(bytes),
            Argument::Instant(instant) => {
                let zone = match of_type {
                    sql_type::DATE | sql_type::TIME => &context.zones.process,
                    _ => &context.zones.connection,
                };
                let text = local_text(instant, of_type, zone)?;
                Parameter::Text(match text.split_once('.') {
                    Some((whole, fraction)) => format!("{whole}.{fraction:0<6}"),
                    None => text,
                })
            }
            Argument::Typed(..) | Argument::Array(..) => return Err(no_arrays()),
        })
    }

    fn type_query(&self) -> Result<&'static str> {
        Err(no_arrays())
    }

    /// The session's `autocommit` opens them.
    fn begin(&self, _: &Mode, _: bool, _: &Context) -> Option<String> {
        None
    }

    fn change_mode(
        &self,
        before: &Mode,
        after: &Mode,
        _: bool,
        _: &Context,
    ) -> Thrown<Option<String>> {
        if after.schema.is_some() {
            return Err(Error::unsupported("setSchema on MySQL, which has only setCatalog").into());
        }
        let access = if after.read_only { "ONLY" } else { "WRITE" };
        Ok(if before.auto_commit != after.auto_commit {
            Some(format!("SET autocommit = {}", u8::from(after.auto_commit)))
        } else if before.read_only != after.read_only {
            Some(format!("SET SESSION TRANSACTION READ {access}"))
        } else if let Some(level) = after.isolation.filter(|_| before.isolation != after.isolation)
        {
            Some(format!("SET SESSION TRANSACTION ISOLATION LEVEL {}", level.sql()))
        } else {
            after.catalog.as_ref().map(|name| format!("USE {}", self.quote(name)))
        })
    }

    /// The server reports the first key of each statement. The others follow from it only where
    /// every row that is counted is a new one.
    async fn keys(
        &self,
        connection: &mut Connection,
        sql: &Sql,
        answers: Vec<Answer>,
    ) -> Outcome<Answer> {
        let summaries = answers.iter().map(|it| it.summary).filter(|it| it.insert_id > 0);
        let summaries: Vec<_> = summaries.collect();
        let are_all_new = sql.verb() == "INSERT" && !sql.has_word("DUPLICATE");
        let step: u64 = match are_all_new && summaries.iter().any(|it| it.rows > 1) {
            true => connection
                .first("SELECT @@auto_increment_increment")
                .await?
                .at(0)
                .parse()
                .unwrap_or(1),
            false => 1,
        };
        let mut cells = CellsBuilder::new(1);
        for Summary { rows, insert_id } in summaries {
            for row in 0..if are_all_new { rows } else { rows.min(1) } {
                let key = insert_id.saturating_add(row * step).to_string();
                cells.push_row(|_| Ok::<_, Error>(Some(key.as_bytes())))?;
            }
        }
        let headings = vec![columns::generated_key()];
        Ok(Answer { headings, batches: vec![cells.finish()], summary: Summary::default() })
    }

    async fn result_columns(
        &self,
        connection: &mut Connection,
        headings: &[Heading],
        _: bool,
    ) -> Outcome<Vec<ResultColumn>> {
        Ok(columns::of(headings, &connection.server.properties())?)
    }

    fn cell_text<'a>(&self, column: &ResultColumn, cell: &'a [u8]) -> Cow<'a, str> {
        columns::text(column, cell)
    }

    fn cell_bytes(&self, _: &ResultColumn, cell: &[u8]) -> Option<Vec<u8>> {
        Some(cell.to_vec())
    }

    fn truth(&self, text: &str) -> Option<bool> {
        match text.to_lowercase().as_str() {
            "true" | "t" | "yes" | "y" => Some(true),
            "false" | "f" | "no" | "n" => Some(false),
            number => number.parse::<f64>().ok().map(|number| number > 0.0 || number == -1.0),
        }
    }

    fn array_elements(&self, _: &str) -> Option<Vec<Nested>> {
        None
    }

    fn fact_query(&self, fact: Fact) -> &'static str {
        match fact {
            Fact::Catalog => "SELECT COALESCE(DATABASE(), '')",
            Fact::Schema => "SELECT NULL",
            Fact::Isolation => {
                "SHOW VARIABLES WHERE Variable_name IN ('transaction_isolation', 'tx_isolation')"
            }
            Fact::Product => "SELECT IF(VERSION() LIKE '%MariaDB%', 'MariaDB', 'MySQL')",
            Fact::Version => "SELECT VERSION()",
            Fact::User => "SELECT USER()",
        }
    }

    fn listing_query(
        &self,
        listing: &Listing,
        properties: &Options,
    ) -> Result<(String, Vec<Parameter>)> {
        let old_name = properties.flag("nullCatalogMeansCurrent", false)?;
        Ok(listings::query(listing, properties.flag("nullDatabaseMeansCurrent", old_name)?))
    }
}

fn no_arrays() -> Error {
    Error::unsupported("JDBC arrays and PGobject on MySQL")
}
