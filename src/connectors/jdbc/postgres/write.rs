//! Staging and publishing on PostgreSQL, where a change of a table's definition can be undone too.
//!
//! A staging table is unlogged, so that no subscriber hears of it. A crash empties such a table,
//! which the commit's count shows. Only one that will be renamed into place is logged.

use arrow::array::RecordBatch;
use async_trait::async_trait;

use super::catalog::{self, class_letter, has_publications};
use super::{Postgres, STAY_ALIVE, encode};
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::dialect::{StagingLock, Writing};
use crate::connectors::jdbc::failure::Outcome;
use crate::connectors::jdbc::write::{
    Change, Chunk, Layout, Publication, TableFacts, WriteOptions, definition, ledger,
};
use crate::error::Result;
use crate::plan::DataType;

/// The statements that make a new table under this name.
fn creation(publication: &Publication, persistence: &str, table: &str) -> Result<String> {
    let definition = definition(&publication.options, &publication.fields, "")?;
    let mut script = format!("CREATE {persistence} TABLE {table} {definition}");
    // It takes no parameter.
    if let Some(comment) = &publication.options.comment {
        let escaped = comment.replace('\'', "''").replace('\\', "\\\\");
        script += &format!("; COMMENT ON TABLE {table} IS E'{escaped}'");
    }
    Ok(script)
}

/// The statement that makes a staging table with the types of the target's columns.
fn empty_copy(publication: &Publication, persistence: &str) -> String {
    let (stem, names) = (publication.stem(), publication.layout.names());
    let table = &publication.options.table;
    format!("CREATE {persistence} TABLE {stem} AS SELECT {names} FROM {table} WITH NO DATA")
}

/// Empties the table, and only that.
async fn truncate(connection: &mut Connection, options: &WriteOptions) -> Outcome<()> {
    let table = &options.table;
    let only = if class_letter(connection, table, "relkind").await? == "p" { "" } else { "ONLY" };
    let cascade = if options.cascades { "CASCADE" } else { "" };
    connection.run(&format!("TRUNCATE {only} {table} {cascade}")).await?;
    // It may have been altered while the rows were staged. Now it is locked.
    match catalog::inspect(connection, table).await?.obstacle {
        Some(obstacle) => Err(options.cannot_overwrite(obstacle).into()),
        None => Ok(()),
    }
}

#[async_trait]
impl Writing for Postgres {
    async fn inspect(&self, connection: &mut Connection, table: &str) -> Result<TableFacts> {
        catalog::inspect(connection, table).await
    }

    fn column_type(&self, of: &DataType) -> Option<String> {
        let name = match of {
            DataType::Boolean => "BOOLEAN",
            DataType::Byte | DataType::Short => "SMALLINT",
            DataType::Integer => "INTEGER",
            DataType::Long => "BIGINT",
            DataType::Float => "FLOAT4",
            DataType::Double => "FLOAT8",
            DataType::Decimal(digits, scale) => return Some(format!("NUMERIC({digits},{scale})")),
            DataType::String => "TEXT",
            DataType::Binary => "BYTEA",
            DataType::Date => "DATE",
            DataType::Timestamp => "TIMESTAMPTZ",
            DataType::TimestampNtz => "TIMESTAMP",
            DataType::Array { element, .. } => return Some(self.column_type(element)? + "[]"),
            _ => return None,
        };
        Some(name.to_owned())
    }

    async fn begin_write(
        &self,
        connection: &mut Connection,
        isolation: Option<&str>,
    ) -> Result<()> {
        let level = isolation.map(|level| format!("ISOLATION LEVEL {level}")).unwrap_or_default();
        connection.run(&format!("BEGIN {level}; {STAY_ALIVE}")).await?;
        Ok(())
    }

    fn encode(&self, layout: &Layout, batch: &RecordBatch) -> Result<Vec<Chunk>> {
        encode::encode(layout, batch)
    }

    /// A pooler keeps a transaction together, but not a session.
    fn staging_lock(&self, id: u64) -> StagingLock {
        StagingLock {
            stay: format!("BEGIN ISOLATION LEVEL READ COMMITTED; {STAY_ALIVE}"),
            try_take: format!("SELECT pg_try_advisory_xact_lock('{}'::int8)::int", id as i64),
            impatience: "SET LOCAL lock_timeout = '5s'",
        }
    }

    fn list_tables(&self, _: &WriteOptions, pattern: &str) -> String {
        format!("SELECT tablename FROM pg_tables WHERE tablename LIKE '{pattern}'")
    }

    async fn create_staging(
        &self,
        connection: &mut Connection,
        publication: &Publication,
    ) -> Outcome<()> {
        let stem = publication.stem();
        let staging = match publication.change.keeps_table() {
            true => empty_copy(publication, "UNLOGGED"),
            false if has_publications(connection).await? => {
                creation(publication, "UNLOGGED", stem)?
            }
            false => creation(publication, "", stem)?,
        };
        let ledger = format!("CREATE UNLOGGED TABLE {} (number INT PRIMARY KEY)", ledger(stem));
        connection.run(&format!("{staging}; {ledger}")).await?;
        Ok(())
    }

    fn create_temporary(&self, publication: &Publication) -> Result<String> {
        Ok(empty_copy(publication, "TEMPORARY"))
    }

    fn count_staged(&self, publication: &Publication) -> String {
        let stem = publication.stem();
        format!("LOCK TABLE {stem} IN SHARE MODE; SELECT COUNT(*) FROM {stem}")
    }

    fn commits_early(&self, _: Change) -> bool {
        false
    }

    async fn publish(&self, connection: &mut Connection, publication: &Publication) -> Outcome<()> {
        let (options, stem) = (&publication.options, publication.stem());
        let (table, names) = (&options.table, publication.layout.names());
        let copy = |overriding: &str| {
            format!(
                "INSERT INTO {table} ({names}) {overriding} SELECT {names} FROM {stem}; \
                 DROP TABLE {stem}"
            )
        };
        let script = match publication.change {
            Change::Append => copy(""),
            // A new table would take the DataFrame's keys too.
            Change::Refill => {
                truncate(connection, options).await?;
                copy("OVERRIDING SYSTEM VALUE")
            }
            change => {
                let fill = match class_letter(connection, stem, "relpersistence").await?.as_str() {
                    // Subscribers get only the rows that are inserted under the table's own name.
                    "u" => format!("{}; {}", creation(publication, "", table)?, copy("")),
                    _ => format!("ALTER TABLE {stem} RENAME TO {}", options.own_name),
                };
                if change == Change::Replace { format!("DROP TABLE {table}; {fill}") } else { fill }
            }
        };
        connection.run(&format!("{script}; COMMIT")).await?;
        Ok(())
    }
}
