//! The tables that a write makes for itself, and the lock that tells them from a dead writer's.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::options::WriteOptions;
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::dialect::Verdict;
use crate::connectors::jdbc::failure::{Outcome, Refusable};
use crate::connectors::jdbc::server::Server;
use crate::error::Result;

/// Its id starts with a hash of the target's name, so that a writer looks only for its own kind.
pub struct Staging {
    /// The table for the rows. The others' names start with it.
    pub stem: String,
    server: Arc<Server>,
    /// It holds the lock, unless the write needs its place. The count still finds a dropped table.
    holder: Option<Connection>,
}

fn stem(options: &WriteOptions, id: u64) -> String {
    format!("{}_firesteel_{id:016x}", options.qualifier)
}

fn drop_statement(stem: &str) -> String {
    format!("DROP TABLE IF EXISTS {stem}, {stem}_done, {stem}_new, {stem}_old")
}

impl Staging {
    /// Takes a new name, and drops what killed writers to the same table have left.
    pub async fn claim(options: &WriteOptions) -> Result<Self> {
        let target = crc32fast::hash(options.table.as_bytes());
        let id = u64::from(target) << 32 | u64::from(rand::random::<u32>());
        let mut holder = Connection::open(&options.server).await?;
        // They may be another user's, and some servers have no such locks.
        drop_abandoned(&mut holder, options, target).await.unless_refused()?;
        let lock = holder.dialect().staging_lock(id);
        holder.run(&format!("{}; {}", lock.stay, lock.try_take)).await.unless_refused()?;
        let holder = holder.leaves_room().await.then_some(holder);
        Ok(Self { stem: stem(options, id), server: options.server.clone(), holder })
    }

    pub async fn drop_tables(self) -> Result<()> {
        // The holder has been idle, and may be lost.
        if let Some(holder) = self.holder {
            holder.close().await;
        }
        let mut connection = Connection::open(&self.server).await?;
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
    let dialect = connection.dialect();
    let list = dialect.list_tables(options, &format!("_firesteel_{target:08x}%"));
    let id_of =
        |name: &str| u64::from_str_radix(name.strip_prefix("_firesteel_")?.get(..16)?, 16).ok();
    let tables = connection.run(&list).await?;
    let ids: BTreeSet<_> = tables.iter().filter_map(|table| id_of(table.at(0))).collect();
    for id in ids {
        let lock = dialect.staging_lock(id);
        if connection.first(&lock.try_take).await?.at(0) == "1" {
            // A dead writer's transaction may linger, and must not hold this one up.
            let drop = format!("{}; {}", lock.impatience, drop_statement(&stem(options, id)));
            connection.run(&drop).await.unless_refused()?;
        }
    }
    Ok(())
}

/// The table in which a transaction enters its number, so that it cannot commit twice.
pub fn ledger(stem: &str) -> String {
    format!("{stem}_done")
}

/// Enters a number in a staging table's ledger. False if a transaction has already committed with it.
pub async fn enter(connection: &mut Connection, stem: &str, number: i64) -> Result<bool> {
    let entry = format!("INSERT INTO {} VALUES ({number})", ledger(stem));
    Ok(connection.run(&entry).await.unless(Verdict::DuplicateKey)?.is_some())
}
