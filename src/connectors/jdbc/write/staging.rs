//! The tables that a write makes for itself, and the lock that tells them from a dead writer's.

use std::collections::BTreeSet;

use super::options::WriteOptions;
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::failure::{Outcome, Refusable};
use crate::connectors::jdbc::server::Dialect::{self, MySql, Postgres};
use crate::error::Result;

/// The longest that MySQL takes on any system.
const IDLE_SECONDS: u32 = 2_147_483;

/// Its id starts with a hash of the target's name, so that a writer looks only for its own kind.
pub struct Staging {
    /// The table for the rows. The others' names start with it.
    pub stem: String,
    /// It holds the lock.
    holder: Connection,
}

fn stem(options: &WriteOptions, id: u64) -> String {
    format!("{}_firesteel_{id:016x}", options.qualifier)
}

fn drop_statement(stem: &str) -> String {
    format!("DROP TABLE IF EXISTS {stem}, {stem}_done, {stem}_new, {stem}_old")
}

/// A query that gives 1 if it has taken the lock.
fn try_lock(dialect: Dialect, id: u64) -> String {
    match dialect {
        MySql => format!("SELECT GET_LOCK('_firesteel_{id:016x}', 0)"),
        // A pooler keeps a transaction together, but not a session.
        Postgres => format!("SELECT pg_try_advisory_xact_lock('{}'::int8)::int", id as i64),
    }
}

impl Staging {
    /// Takes a new name, and drops what killed writers to the same table have left.
    pub async fn claim(options: &WriteOptions) -> Result<Self> {
        let target = crc32fast::hash(options.table.as_bytes());
        let id = u64::from(target) << 32 | u64::from(rand::random::<u32>());
        let mut holder = Connection::open(&options.server).await?;
        // They may be another user's, and some servers have no such locks.
        drop_abandoned(&mut holder, options, target).await.unless_refused()?;
        let stay = match holder.dialect() {
            MySql => format!("SET wait_timeout = {IDLE_SECONDS}"),
            Postgres => "ROLLBACK; BEGIN ISOLATION LEVEL READ COMMITTED; \
                SET LOCAL idle_in_transaction_session_timeout = 0"
                .to_owned(),
        };
        holder
            .run(&format!("{stay}; {}", try_lock(holder.dialect(), id)))
            .await
            .unless_refused()?;
        Ok(Self { stem: stem(options, id), holder })
    }

    /// The table in which a transaction enters its number, so that it cannot commit twice.
    pub fn ledger(&self) -> String {
        format!("{}_done", self.stem)
    }

    pub async fn drop_tables(self) -> Result<()> {
        // The holder has been idle, and may be lost.
        let server = self.holder.server.clone();
        self.holder.close().await;
        let mut connection = Connection::open(&server).await?;
        connection.run(&drop_statement(&self.stem)).await?;
        connection.close().await;
        Ok(())
    }
}

async fn drop_abandoned(
    connection: &mut Connection,
    options: &WriteOptions,
    target: u32,
) -> Outcome<()> {
    let (dialect, pattern) = (connection.dialect(), format!("'_firesteel_{target:08x}%'"));
    let list = match (dialect, options.qualifier.strip_suffix('.')) {
        (MySql, Some(database)) => format!("SHOW TABLES FROM {database} LIKE {pattern}"),
        (MySql, None) => format!("SHOW TABLES LIKE {pattern}"),
        (Postgres, _) => format!("SELECT tablename FROM pg_tables WHERE tablename LIKE {pattern}"),
    };
    let id_of =
        |name: &str| u64::from_str_radix(name.strip_prefix("_firesteel_")?.get(..16)?, 16).ok();
    let tables = connection.run(&list).await?;
    let ids: BTreeSet<_> = tables.iter().filter_map(|table| id_of(table.at(0))).collect();
    for id in ids {
        if connection.first(&try_lock(dialect, id)).await?.at(0) == "1" {
            // A dead writer's transaction may linger, and must not hold this one up.
            let impatient = match dialect {
                MySql => "SET lock_wait_timeout = 5",
                Postgres => "SET LOCAL lock_timeout = '5s'",
            };
            let drop = format!("{impatient}; {}", drop_statement(&stem(options, id)));
            connection.run(&drop).await.unless_refused()?;
        }
    }
    Ok(())
}

/// Enters a number in a ledger. False if a transaction has already committed with it.
pub async fn enter(connection: &mut Connection, ledger: &str, number: i64) -> Result<bool> {
    const DUPLICATE_KEY: [&str; 2] = ["23000", "23505"];
    match connection.run(&format!("INSERT INTO {ledger} VALUES ({number})")).await {
        Err(failure) if DUPLICATE_KEY.contains(&failure.state.as_deref().unwrap_or_default()) => {
            Ok(false)
        }
        outcome => Ok(outcome.map(|_| true)?),
    }
}
