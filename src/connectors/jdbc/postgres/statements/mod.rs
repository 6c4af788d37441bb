//! A script's own statements, as pgjdbc runs them.
//!
//! Where pgjdbc sets something for the session, it is set for each transaction here, so that a
//! pooler's other clients never meet it.

mod columns;
mod listings;
mod values;

use std::borrow::Cow;

use async_trait::async_trait;

use super::{Postgres, markers};
use crate::connectors::jdbc::client::{
    Argument, Call, Context, Exception, Fact, Listing, Misuse, Mode, Nested, ResultColumn, Sql,
    Stop, Thrown,
};
use crate::connectors::jdbc::connection::{Answer, Connection};
use crate::connectors::jdbc::dialect::{BatchFailure, Dialect, Habits, Statements};
use crate::connectors::jdbc::failure::Outcome;
use crate::connectors::jdbc::link::{Heading, Parameter, Refusal, Summary};
use crate::connectors::jdbc::server::Server;
use crate::error::{Error, Result};
use crate::settings::Options;

const EXCEPTION: &str = "org.postgresql.util.PSQLException";
/// The server leaves an argument of this type out of a function's call.
const VOID: u32 = 2278;

/// The first choice of each is its default.
const CHOICES: [(&str, &[&str]); 3] = [
    ("stringtype", &["varchar", "unspecified"]),
    ("escapeSyntaxCallMode", &["select", "callIfNoReturn", "call"]),
    ("readOnlyMode", &["transaction", "always", "ignore"]),
];

fn is(properties: &Options, key: &str, choice: &str) -> bool {
    properties.text(key).is_some_and(|given| given.eq_ignore_ascii_case(choice))
}

fn set_schema(name: &str) -> String {
    format!("SET LOCAL search_path TO {}", Postgres.quote(name))
}

#[async_trait]
impl Statements for Postgres {
    fn habits(&self, server: &Server) -> Result<Habits> {
        let properties = &server.properties();
        for (key, choices) in CHOICES {
            if properties.text(key).is_some() && !choices.iter().any(|it| is(properties, key, it)) {
                return Err(Error::argument(format!(
                    "{key} must be one of {}.",
                    choices.join(", ")
                )));
            }
        }
        if properties.text("autosave").is_some() && !is(properties, "autosave", "never") {
            return Err(Error::unsupported("the JDBC property autosave with DriverManager"));
        }
        Ok(Habits {
            batch_failure: BatchFailure::UndoesAll,
            rewrites_batches: false,
            allows_scripts: true,
            checks_kind_first: false,
            errors_spoil_transactions: true,
            returns_keys: true,
            counts_calls: false,
            empty_is_zero: false,
            knows_escapes: false,
            starts_in_auto_commit: true,
            starts_read_only: properties.flag("readOnly", false)?,
            output_placeholder: Parameter::Typed { type_id: VOID, text: None },
        })
    }

    fn token_length(&self, text: &str) -> usize {
        markers::token_length(text)
    }

    fn exception(&self, refusal: &Refusal) -> Exception {
        Exception::new(EXCEPTION, Some(refusal.state.as_str()), refusal.verbatim.as_str())
    }

    fn misuse(&self, misuse: Misuse) -> (&'static str, Option<&'static str>) {
        use Misuse::*;
        let state = match misuse {
            CannotConnect => "08001",
            ConnectionLost => "08006",
            ConnectionClosed => "08003",
            StatementClosed | ResultClosed => "55000",
            ParameterUnset | BadArgument => "22023",
            UnknownLabel => "42703",
            NotOnRow | ForwardOnly => "24000",
            BadValue => "22003",
            NoRows => "02000",
            UnexpectedRows => "0100E",
            NoTransaction => "25P01",
            InTransaction => "25001",
            SpoiledTransaction => "25P02",
            UnknownIsolation => "0A000",
        };
        (EXCEPTION, Some(state))
    }

    fn stopped(&self, _: Stop) -> Option<Exception> {
        None
    }

    fn forgets_transaction(&self, _: &Refusal) -> bool {
        false
    }

    /// By default it names a function, and not a procedure.
    fn call(&self, call: &Call<'_>, properties: &Options) -> String {
        let mode = |choice| is(properties, "escapeSyntaxCallMode", choice);
        match mode("call") || (mode("callIfNoReturn") && !call.returns) {
            true => format!("CALL {}", call.routine),
            false => format!("SELECT * FROM {} AS result", call.routine),
        }
    }

    async fn check_single(&self, _: &mut Connection, _: &str) -> Outcome<()> {
        Ok(())
    }

    fn parameter(&self, of_type: i32, argument: Argument, context: &Context) -> Result<Parameter> {
        let infers_strings = is(&context.properties, "stringtype", "unspecified");
        values::parameter(of_type, argument, infers_strings, &context.zones.process)
    }

    fn type_query(&self) -> Result<&'static str> {
        Ok("SELECT to_regtype($1)::oid")
    }

    fn begin(&self, mode: &Mode, is_compound: bool, context: &Context) -> Option<String> {
        let applies = |choice| is(&context.properties, "readOnlyMode", choice);
        let is_read_only =
            mode.read_only && (applies("always") || !(mode.auto_commit || applies("ignore")));
        let clauses = [
            mode.isolation.map(|level| format!(" ISOLATION LEVEL {}", level.sql())),
            is_read_only.then(|| " READ ONLY".to_owned()),
            mode.schema.as_deref().map(|name| format!("; {}", set_schema(name))),
        ];
        let clauses: String = clauses.into_iter().flatten().collect();
        (!mode.auto_commit || is_compound || !clauses.is_empty()).then(|| format!("BEGIN{clauses}"))
    }

    fn change_mode(
        &self,
        before: &Mode,
        after: &Mode,
        is_in_transaction: bool,
        context: &Context,
    ) -> Thrown<Option<String>> {
        if after.catalog.is_some() {
            let what = "setCatalog on PostgreSQL, where a connection keeps its database";
            return Err(Error::unsupported(what).into());
        }
        if !is_in_transaction {
            return Ok(None);
        }
        if (before.isolation, before.read_only) != (after.isolation, after.read_only) {
            let message = "The isolation level and read-only mode cannot change in the middle of \
                           a transaction. Commit or roll back first.";
            return Err(context.misuse(Misuse::InTransaction, message));
        }
        Ok(after.schema.as_deref().filter(|_| before.schema != after.schema).map(set_schema))
    }

    async fn keys(&self, _: &mut Connection, _: &Sql, answers: Vec<Answer>) -> Outcome<Answer> {
        let headings = answers.first().map(|first| first.headings.clone()).unwrap_or_default();
        let batches = answers.into_iter().flat_map(|answer| answer.batches).collect();
        Ok(Answer { headings, batches, summary: Summary::default() })
    }

    async fn result_columns(
        &self,
        connection: &mut Connection,
        headings: &[Heading],
        with_origins: bool,
    ) -> Outcome<Vec<ResultColumn>> {
        columns::of(connection, headings, with_origins).await
    }

    fn cell_text<'a>(&self, _: &ResultColumn, cell: &'a [u8]) -> Cow<'a, str> {
        String::from_utf8_lossy(cell)
    }

    fn cell_bytes(&self, column: &ResultColumn, cell: &[u8]) -> Option<Vec<u8>> {
        if column.type_name == "bytea" { values::bytes(cell) } else { Some(cell.to_vec()) }
    }

    fn truth(&self, text: &str) -> Option<bool> {
        match text.to_lowercase().as_str() {
            "true" | "t" | "yes" | "y" | "on" | "1" => Some(true),
            "false" | "f" | "no" | "n" | "off" | "0" => Some(false),
            _ => None,
        }
    }

    fn array_elements(&self, text: &str) -> Option<Vec<Nested>> {
        values::elements(text)
    }

    fn fact_query(&self, fact: Fact) -> &'static str {
        match fact {
            Fact::Catalog => "SELECT current_database()",
            Fact::Schema => "SELECT current_schema()",
            Fact::Isolation => "SHOW transaction_isolation",
            Fact::Product => "SELECT 'PostgreSQL'",
            Fact::Version => "SHOW server_version",
            Fact::User => "SELECT session_user",
        }
    }

    fn listing_query(&self, listing: &Listing, _: &Options) -> Result<(String, Vec<Parameter>)> {
        Ok(listings::query(listing))
    }
}
