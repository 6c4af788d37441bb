//! Putting staged rows in place: once, even if the reply is lost.

use std::sync::Arc;

use super::options::WriteOptions;
use super::rows::begin;
use super::staging::{Staging, enter};
use super::target::Target;
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::failure::despite_lost_connections;
use crate::connectors::jdbc::server::Dialect::{MySql, Postgres};
use crate::error::{Error, Result};

/// The commit's number in the ledger, which no partition has.
const COMMIT: i64 = -1;

/// What the commit does to the table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Create,
    /// A new definition, with the new rows.
    Replace,
    /// The new rows, under the old definition.
    Refill,
    Append,
}

pub struct Publication<'a> {
    pub options: &'a WriteOptions,
    pub target: Option<&'a Target>,
    pub staging: &'a Staging,
    pub change: Change,
    /// The staged columns, as SQL.
    pub names: &'a str,
}

/// Giving up on a commit would not stop the server, so no timeout applies.
pub async fn commit(mut connection: Connection, statements: &str) -> Result<()> {
    connection.server = Arc::new(connection.server.without_timeouts());
    connection.run(statements).await?;
    connection.close().await;
    Ok(())
}

/// Retells the failure of a commit that the server may have carried out.
pub fn in_doubt(error: &Error) -> Error {
    Error::External(format!(
        "{error} The write may have been committed, so look at the table before you repeat it."
    ))
}

impl Publication<'_> {
    fn is(&self, test: fn(&Target) -> bool) -> bool {
        self.target.is_some_and(test)
    }

    /// They run in one transaction, as far as the server has those.
    fn statements(&self) -> String {
        let WriteOptions { server, table, own_name, cascades, .. } = self.options;
        let (stem, names) = (&self.staging.stem, self.names);
        let swap = |new: &str| format!("RENAME TABLE {table} TO {stem}_old, {new} TO {table}");
        let overriding = if server.dialect == Postgres { "OVERRIDING SYSTEM VALUE" } else { "" };
        let copy = |to: &str| {
            format!("INSERT INTO {to} ({names}) {overriding} SELECT {names} FROM {stem}")
        };
        match (self.change, server.dialect) {
            (Change::Append, _) => copy(table),
            (Change::Create, MySql) => format!("RENAME TABLE {stem} TO {table}"),
            (Change::Replace, MySql) => swap(stem),
            // MySQL's TRUNCATE cannot be undone.
            (Change::Refill, MySql) if self.is(|target| target.has_transactions) => {
                format!("DELETE FROM {table}; {}", copy(table))
            }
            (Change::Refill, MySql) => {
                let new = format!("{stem}_new");
                format!("CREATE TABLE {new} LIKE {table}; {}; {}", copy(&new), swap(&new))
            }
            (Change::Create, Postgres) => format!("ALTER TABLE {stem} RENAME TO {own_name}"),
            (Change::Replace, Postgres) => {
                format!("DROP TABLE {table}; ALTER TABLE {stem} RENAME TO {own_name}")
            }
            (Change::Refill, Postgres) => {
                let only = if self.is(|target| target.is_partitioned) { "" } else { "ONLY" };
                let cascade = if *cascades { "CASCADE" } else { "" };
                format!("TRUNCATE {only} {table} {cascade}; {}", copy(table))
            }
        }
    }

    /// Does nothing if an earlier try has succeeded.
    async fn try_once(&self, is_rename: bool) -> Result<()> {
        let mut connection = begin(&self.options.server).await?;
        let ledger = self.staging.ledger();
        // A rename commits the entry before it begins, so there the staging table must be gone too.
        let is_done = !enter(&mut connection, &ledger, COMMIT).await?
            && (!is_rename || is_missing(&mut connection, &self.staging.stem).await?);
        match is_done {
            true => commit(connection, "ROLLBACK").await,
            false => commit(connection, &format!("{}; COMMIT", self.statements())).await,
        }
    }

    pub async fn run(&self) -> Result<()> {
        let is_rename = self.options.server.dialect == MySql
            && matches!(self.change, Change::Create | Change::Replace);
        match self.try_once(is_rename).await {
            Err(Error::Restart(_)) if is_rename || !self.is(|target| !target.has_transactions) => {
                let again = despite_lost_connections(|| self.try_once(is_rename));
                again.await.map_err(|error| in_doubt(&error))
            }
            Err(error @ Error::Restart(_)) => Err(in_doubt(&error)),
            outcome => outcome,
        }
    }
}

async fn is_missing(connection: &mut Connection, table: &str) -> Result<bool> {
    match connection.run(&format!("SELECT 1 FROM {table} LIMIT 0")).await {
        Err(failure) if failure.is_missing_table() => Ok(true),
        outcome => Ok(outcome.map(|_| false)?),
    }
}
