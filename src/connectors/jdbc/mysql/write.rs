//! Staging and publishing on MySQL, where a change of a table's definition commits at once.

use arrow::array::RecordBatch;
use async_trait::async_trait;

use super::catalog::HIDDEN_KEY;
use super::encode::{self, SECONDS, fix_present_offset, is_instant, unsafe_seconds};
use super::{MySql, catalog, overwrite};
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::dialect::{Dialect, StagingLock, Writing};
use crate::connectors::jdbc::failure::Outcome;
use crate::connectors::jdbc::write::{
    Change, Chunk, Layout, Publication, Slot, TableFacts, WriteOptions, column_type, definition,
    ledger,
};
use crate::error::Result;
use crate::plan::{DataType, Field};

/// The longest that MySQL takes on any system.
const IDLE_SECONDS: u32 = 2_147_483;

/// Of a table that is only copied from. With the target's columns it would keep NOT NULL, where a
/// null may ask for the next key. It has a key since a server may require one.
fn staging_definition(publication: &Publication) -> Result<String> {
    let column = |(slot, field): (&Slot, &Field)| {
        let sql_type = match slot.data_type {
            _ if is_instant(slot) => SECONDS.to_owned(),
            DataType::Null => "TEXT".to_owned(),
            DataType::Boolean => "TINYINT".to_owned(),
            DataType::Float => "DOUBLE".to_owned(),
            _ => column_type(&MySql, field)?,
        };
        Ok(format!("{} {sql_type} NULL", MySql.quote(&slot.name)))
    };
    let columns = publication.layout.slots.iter().zip(&publication.fields).map(column);
    let columns = columns.collect::<Result<Vec<_>>>()?.join(", ");
    Ok(format!(
        "({columns}, _firesteel_row BIGINT AUTO_INCREMENT PRIMARY KEY) ENGINE=InnoDB CHARSET=utf8mb4"
    ))
}

/// The statements that copy the staged rows to a table.
fn copy(layout: &Layout, to: &str) -> String {
    let value = |slot: &Slot| match is_instant(slot) {
        true => format!("FROM_UNIXTIME({})", MySql.quote(&slot.name)),
        false => MySql.quote(&slot.name),
    };
    let values = layout.slots.iter().map(value).collect::<Vec<_>>().join(", ");
    let copy =
        format!("INSERT INTO {to} ({}) SELECT {values} FROM {}", layout.names(), layout.table);
    let ranges = layout.clock_changes.iter().map(unsafe_seconds);
    let bounds = ranges.map(|range| format!("{}, {}", range.start, range.end)).collect::<Vec<_>>();
    // INTERVAL counts the bounds up to a number, and gives -1 for a null.
    let is_unsafe =
        layout.slots.iter().filter(|slot| is_instant(slot) && !bounds.is_empty()).map(|slot| {
            format!("INTERVAL(FLOOR({}), {}) % 2 = 1", MySql.quote(&slot.name), bounds.join(", "))
        });
    match is_unsafe.collect::<Vec<_>>().join(" OR ") {
        is_unsafe if is_unsafe.is_empty() => copy,
        is_unsafe => {
            let fix_offset = fix_present_offset(&layout.clock_changes);
            format!("{copy} WHERE ({is_unsafe}) IS FALSE; {fix_offset}; {copy} WHERE {is_unsafe}")
        }
    }
}

/// Under the staging table's name. Where the server requires a key, the table gets the one that
/// MySQL itself can add, which `SELECT *` does not show.
async fn create_new_table(connection: &mut Connection, publication: &Publication) -> Outcome<()> {
    let (options, stem) = (&publication.options, publication.stem());
    let create = |key: &str| {
        definition(options, &publication.fields, key).map(|it| format!("CREATE TABLE {stem} {it}"))
    };
    match connection.run(&create("")?).await {
        Err(failure) if matches!(failure.number(), Some(1173 | 3750)) => {
            let key =
                format!(", {HIDDEN_KEY} BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE PRIMARY KEY");
            connection.run(&create(&key)?).await?
        }
        created => created?,
    };
    // It takes no parameter.
    if let Some(comment) = &options.comment {
        let mut text = comment.replace('\'', "''");
        if !connection.first("SELECT @@sql_mode").await?.at(0).contains("NO_BACKSLASH_ESCAPES") {
            text = text.replace('\\', "\\\\");
        }
        connection.run(&format!("ALTER TABLE {stem} COMMENT = '{text}'")).await?;
    }
    Ok(())
}

#[async_trait]
impl Writing for MySql {
    async fn inspect(&self, connection: &mut Connection, table: &str) -> Result<TableFacts> {
        catalog::inspect(connection, table).await
    }

    /// Spark's types, except that times and bytes are wide enough for every value.
    fn column_type(&self, of: &DataType) -> Option<String> {
        let name = match of {
            DataType::Boolean => "BIT(1)",
            DataType::Byte => "TINYINT",
            DataType::Short => "SMALLINT",
            DataType::Integer => "INTEGER",
            DataType::Long => "BIGINT",
            DataType::Float => "FLOAT",
            DataType::Double => "DOUBLE PRECISION",
            DataType::Decimal(digits, scale) => return Some(format!("DECIMAL({digits},{scale})")),
            DataType::String => "LONGTEXT",
            DataType::Binary => "LONGBLOB",
            DataType::Date => "DATE",
            DataType::Timestamp | DataType::TimestampNtz => "DATETIME(6)",
            _ => return None,
        };
        Some(name.to_owned())
    }

    /// A key of 0 stays 0. Only a null asks for the next number.
    async fn begin_write(
        &self,
        connection: &mut Connection,
        isolation: Option<&str>,
    ) -> Result<()> {
        let is_strict = connection.server.properties().flag("jdbcCompliantTruncation", true)?;
        let strict = if is_strict { "'STRICT_ALL_TABLES'" } else { "NULL" };
        let mut script = format!(
            "SET autocommit = 0, sql_safe_updates = 0, \
             sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'NO_AUTO_VALUE_ON_ZERO', {strict})"
        );
        script
            .extend(isolation.map(|it| format!("; SET SESSION TRANSACTION ISOLATION LEVEL {it}")));
        connection.run(&script).await?;
        Ok(())
    }

    fn encode(&self, layout: &Layout, batch: &RecordBatch) -> Result<Vec<Chunk>> {
        encode::encode(layout, batch)
    }

    fn staging_lock(&self, id: u64) -> StagingLock {
        StagingLock {
            stay: format!("SET wait_timeout = {IDLE_SECONDS}"),
            try_take: format!("SELECT GET_LOCK('_firesteel_{id:016x}', 0)"),
            impatience: "SET lock_wait_timeout = 5",
        }
    }

    fn list_tables(&self, options: &WriteOptions, pattern: &str) -> String {
        match options.qualifier.strip_suffix('.') {
            Some(database) => format!("SHOW TABLES FROM {database} LIKE '{pattern}'"),
            None => format!("SHOW TABLES LIKE '{pattern}'"),
        }
    }

    async fn create_staging(
        &self,
        connection: &mut Connection,
        publication: &Publication,
    ) -> Outcome<()> {
        let stem = publication.stem();
        if publication.change.keeps_table() {
            let definition = staging_definition(publication)?;
            connection.run(&format!("CREATE TABLE {stem} {definition}")).await?;
        } else {
            create_new_table(connection, publication).await?;
        }
        let ledger =
            format!("CREATE TABLE {} (number INT PRIMARY KEY) ENGINE=InnoDB", ledger(stem));
        connection.run(&ledger).await.map(drop)
    }

    fn create_temporary(&self, publication: &Publication) -> Result<String> {
        let definition = staging_definition(publication)?;
        Ok(format!("CREATE TEMPORARY TABLE {} {definition}", publication.stem()))
    }

    /// A rename would give up the rows' locks before it began.
    fn count_staged(&self, publication: &Publication) -> String {
        let lock = if self.commits_early(publication.change) { "" } else { "LOCK IN SHARE MODE" };
        format!("SELECT COUNT(*) FROM {} {lock}", publication.stem())
    }

    fn commits_early(&self, change: Change) -> bool {
        !change.keeps_table()
    }

    async fn publish(&self, connection: &mut Connection, publication: &Publication) -> Outcome<()> {
        let (options, stem) = (&publication.options, publication.stem());
        let (table, layout) = (&options.table, &publication.layout);
        let script = match publication.change {
            Change::Create => format!("RENAME TABLE {stem} TO {table}"),
            Change::Replace => return Ok(overwrite::swap(connection, publication, stem).await?),
            Change::Append => copy(layout, table),
            Change::Refill if publication.has_transactions => {
                overwrite::empty(connection, options).await?;
                copy(layout, table)
            }
            Change::Refill => {
                let new = format!("{stem}_new");
                connection
                    .run(&format!("CREATE TABLE {new} LIKE {table}; {}", copy(layout, &new)))
                    .await?;
                return Ok(overwrite::swap(connection, publication, &new).await?);
            }
        };
        connection.run(&format!("{script}; COMMIT")).await?;
        Ok(())
    }
}
