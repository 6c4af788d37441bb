//! A connection with its mode: requests, and the transactions around them.

use std::sync::Arc;

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::exception::{Exception, Fault, Misuse, Thrown};
use super::results::ResultRows;
use super::sql::Sql;
use crate::connectors::jdbc::clock::Zones;
use crate::connectors::jdbc::connection::{Answer, Connection};
use crate::connectors::jdbc::dialect::{Dialect, Habits, Verdict};
use crate::connectors::jdbc::failure::{Failure, Outcome};
use crate::connectors::jdbc::link::{Format, Parameter, Request};
use crate::settings::Options;

/// The SQLSTATE of a statement that no transaction may hold, such as `VACUUM`.
const NEEDS_NO_TRANSACTION: &str = "25001";

/// What stays the same for as long as a connection lasts.
pub struct Context {
    pub dialect: &'static dyn Dialect,
    pub habits: Habits,
    pub properties: Options,
    pub zones: Zones,
}

impl Context {
    pub fn misuse(&self, misuse: Misuse, message: impl Into<String>) -> Fault {
        misuse.exception(self.dialect, message).into()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Isolation {
    ReadUncommitted = 1,
    ReadCommitted = 2,
    RepeatableRead = 4,
    Serializable = 8,
}

impl Isolation {
    pub const ALL: [Self; 4] =
        [Self::ReadUncommitted, Self::ReadCommitted, Self::RepeatableRead, Self::Serializable];

    pub fn sql(self) -> &'static str {
        match self {
            Self::ReadUncommitted => "READ UNCOMMITTED",
            Self::ReadCommitted => "READ COMMITTED",
            Self::RepeatableRead => "REPEATABLE READ",
            Self::Serializable => "SERIALIZABLE",
        }
    }
}

/// What a script has set. `None` leaves it to the server.
#[derive(Clone, Default)]
pub struct Mode {
    pub auto_commit: bool,
    pub read_only: bool,
    pub isolation: Option<Isolation>,
    pub catalog: Option<String>,
    pub schema: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
pub enum Fact {
    Catalog,
    Schema,
    Isolation,
    Product,
    Version,
    User,
}

#[derive(Clone, Copy, Deserialize)]
pub enum Savepoint {
    Set,
    RollBack,
    Release,
}

pub(super) struct Session {
    pub connection: Connection,
    pub context: Arc<Context>,
    pub mode: Mode,
    /// Tells work of several requests to send no more.
    pub stopping: CancellationToken,
    pub is_broken: bool,
    /// Whether the server has refused anything since a transaction was last found sound.
    has_met_refusal: bool,
}

impl Session {
    pub fn new(connection: Connection, context: Arc<Context>) -> Self {
        let mode = Mode { auto_commit: true, ..Mode::default() };
        let stopping = CancellationToken::new();
        Self { connection, context, mode, stopping, is_broken: false, has_met_refusal: false }
    }

    pub fn is_in_transaction(&self) -> bool {
        self.connection.link.is_in_transaction()
    }

    /// Notes what a failure means for the connection.
    pub fn exception(&mut self, failure: Failure) -> Exception {
        self.has_met_refusal = true;
        self.is_broken |= failure.refusal.is_none() || failure.verdict == Verdict::Lost;
        match failure.refusal {
            Some(refusal) => self.context.dialect.exception(&refusal),
            None => {
                let doubt = "If a commit was under way, it may have gone through.";
                let message = format!("{} {doubt}", failure.error);
                Misuse::ConnectionLost.exception(self.context.dialect, message)
            }
        }
    }

    pub fn checked<T>(&mut self, outcome: Outcome<T>) -> Thrown<T> {
        outcome.map_err(|failure| self.exception(failure).into())
    }

    pub async fn run(&mut self, sql: &str) -> Thrown<()> {
        let outcome = self.connection.request(Request::Script(sql)).await;
        self.checked(outcome).map(drop)
    }

    pub fn check_not_stopping(&self) -> Thrown<()> {
        let cancelled = || {
            Exception::new("java.sql.SQLException", Some("57014"), "The statement was cancelled.")
        };
        if self.stopping.is_cancelled() { Err(cancelled().into()) } else { Ok(()) }
    }

    pub async fn send(&mut self, text: &str, parameters: &[Parameter]) -> Outcome<Vec<Answer>> {
        if !parameters.is_empty() {
            let request = Request::Statement { sql: text, parameters, format: Format::Text };
            return self.connection.request(request).await;
        }
        if !self.context.habits.allows_scripts {
            self.context.dialect.check_single(&mut self.connection, text).await?;
        }
        self.connection.request(Request::Script(text)).await
    }

    pub async fn send_parts(
        &mut self,
        sql: &Sql,
        parameters: &[Parameter],
    ) -> Outcome<Vec<Answer>> {
        let (mut answers, mut parameters) = (Vec::new(), parameters);
        for part in &sql.parts {
            let (own, rest) = parameters.split_at(part.markers.min(parameters.len()));
            answers.extend(self.send(&part.text, own).await?);
            parameters = rest;
        }
        Ok(answers)
    }

    /// Opens the transaction that the mode calls for. True if it is for the work in hand alone,
    /// so that [`Self::leave`] must end it.
    pub async fn enter(&mut self, is_compound: bool) -> Thrown<bool> {
        let begin = self.context.dialect.begin(&self.mode, is_compound, &self.context);
        let Some(begin) = begin.filter(|_| !self.is_in_transaction()) else { return Ok(false) };
        if let Err(fault) = self.run(&begin).await {
            self.roll_back().await;
            return Err(fault);
        }
        Ok(self.mode.auto_commit)
    }

    pub async fn leave<T>(&mut self, ends_transaction: bool, outcome: Thrown<T>) -> Thrown<T> {
        if ends_transaction && self.is_in_transaction() {
            match outcome {
                Ok(_) => self.run("COMMIT").await?,
                Err(_) => self.roll_back().await,
            }
        }
        outcome
    }

    /// If that fails the connection is given up, which undoes the transaction too.
    pub async fn roll_back(&mut self) {
        if !self.is_broken && self.run("ROLLBACK").await.is_err() {
            self.is_broken = true;
        }
    }

    pub async fn execute(&mut self, sql: &Sql, parameters: &[Parameter]) -> Thrown<Vec<Answer>> {
        if matches!(sql.verb(), "COMMIT" | "END") {
            self.check_not_spoiled().await?;
        }
        let is_own = self.enter(sql.parts.len() > 1).await? && !sql.begins_transaction();
        let mut outcome = self.send_parts(sql, parameters).await;
        // The transaction was only there to carry the isolation level, and has done nothing.
        if is_own
            && outcome.as_ref().is_err_and(|failure| failure.state() == NEEDS_NO_TRANSACTION)
            && sql.statement_count() == 1
            && self.mode.schema.is_none()
            && !self.mode.read_only
        {
            self.run("ROLLBACK").await?;
            outcome = self.send_parts(sql, parameters).await;
        }
        let outcome = self.checked(outcome);
        self.leave(is_own, outcome).await
    }

    /// A query of firesteel's own, which leaves no transaction open that was not.
    pub async fn ask(&mut self, query: &str, parameters: &[Parameter]) -> Thrown<Answer> {
        let is_own = self.mode.schema.is_some() && !self.is_in_transaction();
        if is_own {
            self.enter(false).await?;
        }
        let outcome = self.send(query, parameters).await;
        let outcome = self.checked(outcome);
        let last = self.leave(is_own, outcome).await?.pop();
        last.ok_or_else(|| self.context.misuse(Misuse::NoRows, "The server gave no result."))
    }

    pub async fn rows(&mut self, answer: Answer) -> Thrown<ResultRows> {
        let dialect = self.context.dialect;
        let columns = dialect.result_columns(&mut self.connection, &answer.headings, false).await;
        Ok(ResultRows::new(self.context.clone(), self.checked(columns)?, answer))
    }

    pub async fn keys(&mut self, sql: &Sql, answers: Vec<Answer>) -> Thrown<ResultRows> {
        let keys = self.context.dialect.keys(&mut self.connection, sql, answers).await;
        let keys = self.checked(keys)?;
        self.rows(keys).await
    }

    /// Ends a spoiled transaction with an error, where its `COMMIT` would seem to succeed.
    async fn check_not_spoiled(&mut self) -> Thrown<()> {
        let may_be_spoiled = self.context.habits.errors_spoil_transactions && self.has_met_refusal;
        if may_be_spoiled
            && self.is_in_transaction()
            && let Err(fault) = self.run("SELECT 1").await
        {
            if self.is_broken {
                return Err(fault);
            }
            self.roll_back().await;
            let message = "The transaction was rolled back and not committed, because one of its \
                           statements had failed.";
            return Err(self.context.misuse(Misuse::SpoiledTransaction, message));
        }
        self.has_met_refusal = false;
        Ok(())
    }

    fn require_manual_commit(&self, what: &str) -> Thrown<()> {
        let message =
            || format!("Cannot {what} while autoCommit is on. Call setAutoCommit(False) first.");
        match self.mode.auto_commit {
            true => Err(self.context.misuse(Misuse::NoTransaction, message())),
            false => Ok(()),
        }
    }

    pub async fn end_transaction(&mut self, commits: bool) -> Thrown<()> {
        self.require_manual_commit(if commits { "commit" } else { "roll back" })?;
        let begins_lazily = self.context.dialect.begin(&self.mode, false, &self.context).is_some();
        if begins_lazily && !self.is_in_transaction() {
            return Ok(());
        }
        if commits {
            self.check_not_spoiled().await?;
        }
        self.run(if commits { "COMMIT" } else { "ROLLBACK" }).await
    }

    pub async fn savepoint(&mut self, action: Savepoint, name: &str) -> Thrown<()> {
        self.require_manual_commit("use a savepoint")?;
        let verb = match action {
            Savepoint::Set => "SAVEPOINT",
            Savepoint::RollBack => "ROLLBACK TO SAVEPOINT",
            Savepoint::Release => "RELEASE SAVEPOINT",
        };
        self.enter(false).await?;
        self.run(&format!("{verb} {}", self.context.dialect.quote(name))).await
    }

    pub async fn set_mode(&mut self, mode: Mode) -> Thrown<()> {
        if mode.auto_commit && !self.mode.auto_commit {
            self.end_transaction(true).await?;
        }
        let (context, is_open) = (self.context.clone(), self.is_in_transaction());
        if let Some(sql) = context.dialect.change_mode(&self.mode, &mode, is_open, &context)? {
            self.run(&sql).await?;
        }
        // The server keeps the catalog, and a statement may change it there.
        self.mode = Mode { catalog: None, ..mode };
        Ok(())
    }
}
