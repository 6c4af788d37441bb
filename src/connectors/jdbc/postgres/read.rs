//! Reading one state of a PostgreSQL table in ranges of its pages, over any number of connections.
//!
//! A read is one transaction from its first statement to its last, so a pooler keeps it on one of
//! the server's sessions.

use std::sync::Arc;

use async_trait::async_trait;

use super::types::*;
use super::{Form, Postgres, STAY_ALIVE, describe};
use crate::connectors::jdbc::column::{Column, Order, TextOrder, Wire};
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::dialect::{Dialect, Reading, SharedSnapshot, Sharing, SplitQuery};
use crate::connectors::jdbc::failure::{Outcome, Refusable};
use crate::connectors::jdbc::link::{Heading, Parameter};
use crate::connectors::jdbc::relation::ranges;
use crate::connectors::jdbc::server::Server;
use crate::error::{Error, Result};
use crate::plan::DataType;

/// A lock that was not granted in time, and a snapshot whose transaction is gone.
const BROKEN_SNAPSHOT: [&str; 4] = ["55P03", "42704", "22023", "55000"];

/// Undoes what a `sessionInitStatement` left in a session that a pooler will hand on.
const RESET: &str = "RESET SESSION AUTHORIZATION; RESET ALL; DISCARD TEMP";

/// Finds a table that this transaction has read as a partition, but that its snapshot knows as a
/// table of its own. No lock of a reader holds up `ATTACH PARTITION`, so only the later splits of
/// a read would have its rows.
const NEWLY_ATTACHED: &str = "SELECT 1 FROM pg_locks JOIN pg_class c ON c.oid = relation \
    WHERE pid = pg_backend_pid() AND NOT relispartition AND pg_partition_root(c.oid) <> c.oid";

/// Planning a query locks all that it will read, down to the partitions.
async fn lock_tables(connection: &mut Connection, split: SplitQuery<'_>) -> Outcome<()> {
    let explain = format!("EXPLAIN (COSTS OFF) {}", split.sql());
    connection.run_with(&explain, &split.query.parameters).await.map(drop)
}

fn unless_snapshot_broke<T>(outcome: Outcome<T>) -> Result<T> {
    outcome.map_err(|failure| match BROKEN_SNAPSHOT.contains(&failure.state()) {
        true => Error::Restart(format!("A read lost its snapshot. {}", failure.error)),
        false => failure.error,
    })
}

#[async_trait]
impl Reading for Postgres {
    fn as_text(&self, column: &str) -> String {
        describe::as_text(column)
    }

    /// A row of nulls `IS NULL`, but is read as its text. A type that an index knows is no row.
    fn null_operand(&self, column: &Column) -> String {
        match column.order {
            Order::Text(TextOrder { index: Some(_), .. }) => self.quote(&column.name),
            _ => column.selected.clone(),
        }
    }

    fn constant_type(&self, of: &DataType) -> String {
        let name = match of {
            DataType::Date => "date",
            DataType::Timestamp => "timestamptz",
            DataType::TimestampNtz => "timestamp",
            _ => "numeric",
        };
        name.to_owned()
    }

    fn is_sent_as(&self, heading: &Heading, wire: &Wire) -> bool {
        let types: &[u32] = match wire {
            Wire::Text => &[TEXT, VARCHAR, BPCHAR],
            Wire::Bytes => &[BYTEA, TEXT],
            Wire::Postgres(Form::Boolean) => &[BOOL],
            Wire::Postgres(Form::Bit) => &[BIT],
            Wire::Postgres(Form::Integer) => &[INT2, INT4, INT8],
            Wire::Postgres(Form::Oid) => &[OID],
            Wire::Postgres(Form::Float) => &[FLOAT4, FLOAT8],
            Wire::Postgres(Form::Numeric) => &[NUMERIC],
            Wire::Postgres(Form::Date) => &[DATE],
            Wire::Postgres(Form::Local) => &[TIMESTAMP],
            Wire::Postgres(Form::Instant) => &[TIMESTAMPTZ],
            Wire::Postgres(Form::Time) => &[TIME],
            Wire::Postgres(Form::TimeWithZone) => &[TIMETZ],
            _ => return true,
        };
        types.contains(&heading.type_id)
    }

    async fn estimate_rows(
        &self,
        connection: &mut Connection,
        query: &str,
        parameters: &[Parameter],
    ) -> Outcome<u64> {
        let plan = connection.run_with(&format!("EXPLAIN {query}"), parameters).await?;
        let rows =
            plan.first().and_then(|top| top.at(0).rsplit_once(" rows=")?.1.split(' ').next());
        Ok(rows.and_then(|rows| rows.parse().ok()).unwrap_or(0))
    }

    /// Pages fill evenly whatever the keys are, and from version 14 the server can scan a range
    /// of them.
    async fn even_ranges(
        &self,
        connection: &mut Connection,
        table: &str,
        _: u64,
        pieces: u64,
    ) -> Result<Vec<String>> {
        const PAGES: &str = "\
        SELECT (max(pg_relation_size(oid)) / current_setting('block_size')::int)::text FROM pg_class \
        WHERE oid IN (SELECT to_regclass($1) UNION SELECT relid FROM pg_partition_tree(to_regclass($1))) \
        HAVING bool_and(relkind IN ('r', 'm', 'p') AND relpersistence <> 't' \
                        AND (relkind = 'p' OR NOT relhassubclass)) \
           AND current_setting('server_version_num')::int >= 140000";
        let found = connection.run_with(PAGES, &[table.into()]).await.unless_refused()?;
        let pages = found.and_then(|rows| rows.first()?.at(0).parse::<u64>().ok()).unwrap_or(0);
        let pieces = pieces.min(pages);
        let cuts = (1..pieces).map(|piece| format!("'({},0)'::tid", pages * piece / pieces));
        // A row's address is never null, and asking would make the server scan every page.
        Ok(ranges("ctid", &cuts.collect::<Vec<_>>(), false))
    }

    /// The tables are locked first, since TRUNCATE would empty them even for an older snapshot.
    async fn share_snapshot(
        &self,
        mut holder: Connection,
        sharing: Sharing<'_>,
    ) -> Result<Option<SharedSnapshot>> {
        let export = async {
            holder.run(&format!("BEGIN ISOLATION LEVEL READ COMMITTED; {STAY_ALIVE}")).await?;
            lock_tables(&mut holder, SplitQuery::whole(sharing.query)).await?;
            holder.first("SELECT pg_export_snapshot()").await
        };
        let mut exported = export.await.unless_refused()?;
        if !holder.leaves_room().await {
            exported = None;
        }
        Ok(exported.map(|row| SharedSnapshot::Exported { name: row.at(0).to_owned(), holder }))
    }

    async fn begin_read(&self, server: &Arc<Server>, split: SplitQuery<'_>) -> Result<Connection> {
        let mut connection = Connection::open(server).await?;
        let mut script = match split.snapshot {
            Some(name) => format!(
                "BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '{}';",
                name.replace('\'', "''")
            ),
            None => "BEGIN;".to_owned(),
        };
        if server.is_read_only {
            script += "SET TRANSACTION READ ONLY;";
        }
        if let Some(statement) = &split.relation().init {
            unless_snapshot_broke(connection.run(&std::mem::take(&mut script)).await)?;
            connection.run(statement).await?;
            if split.snapshot.is_some() && !connection.link.is_in_transaction() {
                return Err(Error::argument(
                    "sessionInitStatement ends the transaction in which the partitions share a \
                     snapshot. Leave out its COMMIT, or read without partitions.",
                ));
            }
        }
        script += STAY_ALIVE;
        if split.snapshot.is_none() {
            connection.run(&script).await?;
            return Ok(connection);
        }
        // An ALTER that waits for the exporter's lock would block this connection for ever, as the
        // exporter in turn waits for it.
        unless_snapshot_broke(connection.run(&(script + "; SET LOCAL lock_timeout = '2s'")).await)?;
        unless_snapshot_broke(lock_tables(&mut connection, split).await)?;
        Ok(connection)
    }

    async fn end_read(&self, connection: &mut Connection, split: SplitQuery<'_>) -> Result<()> {
        if split.snapshot.is_some() {
            // Before version 12 the function is missing, and so is the hazard.
            connection.run("SAVEPOINT rows_read").await?;
            match connection.run(NEWLY_ATTACHED).await.unless_refused()? {
                Some(found) if found.is_empty() => {}
                Some(_) => {
                    let relation = split.relation();
                    return Err(Error::Restart(format!(
                        "{relation} got a partition as it was read."
                    )));
                }
                None => drop(connection.run("ROLLBACK TO rows_read").await?),
            }
        }
        let reset = if split.relation().init.is_some() { RESET } else { "" };
        connection.run(&format!("{reset}; COMMIT")).await?;
        Ok(())
    }
}
