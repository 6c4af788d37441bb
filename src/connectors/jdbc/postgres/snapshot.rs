//! Reading one state of a PostgreSQL table in ranges of its pages, over any number of connections.

use crate::connectors::jdbc::connection::{Connection, Parameter};
use crate::connectors::jdbc::failure::{Outcome, Refusable};
use crate::error::{Error, Result};

/// A lock that was not granted in time, and a snapshot whose transaction is gone.
const BROKEN_SNAPSHOT: [&str; 4] = ["55P03", "42704", "22023", "55000"];

/// How many rows the server expects a query to give.
pub async fn estimate_rows(
    connection: &mut Connection,
    query: &str,
    parameters: &[Parameter],
) -> Outcome<u64> {
    let plan = connection.run_with(&format!("EXPLAIN {query}"), parameters).await?;
    let rows = plan.first().and_then(|top| top.at(0).rsplit_once(" rows=")?.1.split(' ').next());
    Ok(rows.and_then(|rows| rows.parse().ok()).unwrap_or(0))
}

/// A row's address, and the values that cut it into `pieces`. Pages fill evenly whatever the keys
/// are, and from version 14 the server can scan a range of them.
pub async fn page_cuts(
    connection: &mut Connection,
    table: &str,
    pieces: u64,
) -> Result<Option<(String, Vec<String>)>> {
    const PAGES: &str = "\
        SELECT (max(pg_relation_size(oid)) / current_setting('block_size')::int)::text FROM pg_class \
        WHERE oid IN (SELECT to_regclass($1) UNION SELECT relid FROM pg_partition_tree(to_regclass($1))) \
        HAVING bool_and(relkind IN ('r', 'm', 'p') AND relpersistence <> 't' \
                        AND (relkind = 'p' OR NOT relhassubclass)) \
           AND current_setting('server_version_num')::int >= 140000";
    let found = connection.run_with(PAGES, &[table.into()]).await.unless_refused()?;
    let pages = found.and_then(|rows| rows.first()?.at(0).parse::<u64>().ok());
    Ok(pages.map(|pages| {
        let pieces = pieces.min(pages);
        let cut = |piece: u64| format!("'({},0)'::tid", pages * piece / pieces);
        ("ctid".to_owned(), (1..pieces).map(cut).collect())
    }))
}

/// The name of a snapshot that lasts as long as the connection's transaction. The tables are
/// locked first, since TRUNCATE would empty them even for an older snapshot.
pub async fn export_snapshot(connection: &mut Connection, no_rows: &str) -> Result<Option<String>> {
    let export = format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0; \
         {no_rows}; SELECT pg_export_snapshot()"
    );
    Ok(connection.first(&export).await.unless_refused()?.map(|row| row.at(0).to_owned()))
}

/// An ALTER that waits for the exporter's lock would block this connection for ever, as the
/// exporter in turn waits for it.
pub async fn import_snapshot(connection: &mut Connection, name: &str, no_rows: &str) -> Result<()> {
    let import = format!(
        "BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '{}'; \
         SET LOCAL lock_timeout = '2s'; {no_rows}",
        name.replace('\'', "''")
    );
    match connection.run(&import).await {
        Err(failure) if BROKEN_SNAPSHOT.contains(&failure.state.as_deref().unwrap_or_default()) => {
            Err(Error::Restart(format!("A read lost its snapshot. {}", failure.error)))
        }
        outcome => Ok(outcome.map(drop)?),
    }
}
