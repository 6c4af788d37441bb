//! Writing to a table, all or nothing.
//!
//! An append from one process is a single transaction. Any other write fills a staging table,
//! which the commit renames into place or copies from.

mod ddl;
mod encode;
mod options;
mod publish;
mod rows;
mod staging;
mod target;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Semaphore;

use super::clock::Clock;
use super::column::{Order, check_distinct};
use super::connection::Connection;
use super::failure::despite_lost_connections;
use super::server::Dialect::{MySql, Postgres};
use crate::connectors::sink::{PartitionWriter, Receipt, Sink};
use crate::error::{Class, Error, Result};
use crate::operators::Task;
use crate::plan::{DataType, Field, SaveMode, WriteRequest};
use crate::settings::Settings;
use encode::{Layout, Slot};
use options::WriteOptions;
use publish::{Change, Publication, in_doubt};
use rows::{DirectWriter, StagingWriter, begin};
use staging::Staging;
use target::Target;

const TIDY_TIMEOUT: Duration = Duration::from_secs(30);

enum Prepared {
    Direct(Arc<DirectWriter>),
    Staged { change: Change, staging: Box<Staging>, names: String },
}

struct JdbcSink {
    options: WriteOptions,
    overwrites: bool,
    target: Option<Target>,
    clock: Clock,
    tasks_are_remote: bool,
    prepared: Option<Prepared>,
}

/// `None` if the mode is `ignore` and the table exists.
pub async fn sink(
    request: &WriteRequest,
    settings: &Settings,
    tasks_are_remote: bool,
) -> Result<Option<Box<dyn Sink>>> {
    let options = WriteOptions::new(&request.options, settings)?;
    let find = || async {
        let mut connection = Connection::open(&options.server).await?;
        let found = (connection.clock().await?, Target::find(&mut connection, &options).await?);
        connection.close().await;
        Ok(found)
    };
    let (clock, target) = despite_lost_connections(find).await?;
    let overwrites = request.mode == SaveMode::Overwrite;
    let sink = JdbcSink { options, overwrites, target, clock, tasks_are_remote, prepared: None };
    match (request.mode, &sink.target) {
        (SaveMode::Ignore, Some(_)) => Ok(None),
        (SaveMode::ErrorIfExists, Some(_)) => Err(Class::Analysis.error(
            "TABLE_OR_VIEW_ALREADY_EXISTS",
            format!("The table {sink} already exists. Use the mode append or overwrite."),
        )),
        _ => Ok(Some(Box::new(sink))),
    }
}

impl JdbcSink {
    fn change(&self, fields: &[Field]) -> Result<Change> {
        let (Some(target), options) = (&self.target, &self.options) else {
            return Ok(Change::Create);
        };
        let refused = |why: &str| format!("{self} cannot be overwritten: {why}.");
        match options.truncate {
            _ if !self.overwrites => Ok(Change::Append),
            _ if target.is_view => Err(Error::argument(refused("it is a view"))),
            _ if target.is_referenced => {
                Err(Error::argument(refused("a foreign key refers to it")))
            }
            Some(true) => Ok(Change::Refill),
            Some(false) => Ok(Change::Replace),
            None if !target.has_indexes => Ok(Change::Replace),
            None if target.suits(fields, &options.rules) => Ok(Change::Refill),
            None if options.defines_table() => Ok(Change::Replace),
            None => Err(Error::DataLoss(refused(
                "the DataFrame has other columns or types, and a new table would lack its keys and \
                 indexes. Set truncate=true to keep the table, or truncate=false to replace it",
            ))),
        }
    }

    fn slots(&self, fields: &[Field], change: Change) -> Result<Vec<Slot>> {
        let dialect = self.options.server.dialect;
        let kept =
            self.target.as_ref().filter(|_| matches!(change, Change::Refill | Change::Append));
        let slot = |field: &Field| {
            let column =
                kept.map(|target| target.column(field, &self.options.rules)).transpose()?;
            if column.is_none() || field.data_type != DataType::Null {
                ddl::column_type(dialect, field)?;
            }
            let is_instant = match (dialect, column.map(|column| &column.order)) {
                (MySql, order) => {
                    order == Some(&Order::Instant) && field.data_type == DataType::Timestamp
                }
                (Postgres, order) => order != Some(&Order::Local),
            };
            let name = column.map_or(&field.name, |column| &column.name).clone();
            Ok(Slot { name, data_type: field.data_type.clone(), is_instant })
        };
        let slots = fields.iter().map(slot).collect::<Result<Vec<_>>>()?;
        check_distinct(slots.iter().map(|slot| slot.name.as_str()))?;
        Ok(slots)
    }

    /// The transaction for an append, unless it has to be staged.
    async fn direct_transaction(&self, layout: &Layout) -> Result<Option<Connection>> {
        if self.tasks_are_remote
            || self.target.as_ref().is_some_and(|table| !table.has_transactions)
        {
            return Ok(None);
        }
        let mut connection = begin(&self.options.server).await?;
        // MySQL takes a TIMESTAMP as a time in the session's zone, which summer time makes ambiguous.
        // Another zone would change the table's defaults, but does no harm to a staging table.
        if layout.dialect == MySql && layout.slots.iter().any(|slot| slot.is_instant) {
            let half_a_year =
                "SELECT TIME(FROM_UNIXTIME(1704067200)) = TIME(FROM_UNIXTIME(1719792000))";
            if connection.first(half_a_year).await?.at(0) != "1" {
                connection.close().await;
                return Ok(None);
            }
        }
        Ok(Some(connection))
    }

    fn create_staging(&self, change: Change, layout: &Layout, fields: &[Field]) -> Result<String> {
        let (options, staging) = (&self.options, &layout.table);
        Ok(match (change, layout.dialect) {
            (Change::Create | Change::Replace, _) => {
                let columns = ddl::column_list(options, fields)?;
                format!("CREATE TABLE {staging} ({columns}) {}", options.table_options)
            }
            (_, Postgres) => {
                let (names, table) = (layout.names(), &options.table);
                format!("CREATE TABLE {staging} AS SELECT {names} FROM {table} WITH NO DATA")
            }
            // A copy of the columns would keep NOT NULL, where a null may ask for the next key.
            (_, MySql) => {
                let column = |(slot, field): (&Slot, &Field)| {
                    let sql_type = match slot.data_type {
                        _ if slot.is_instant => "TIMESTAMP(6)".to_owned(),
                        DataType::Null => "TEXT".to_owned(),
                        DataType::Boolean => "TINYINT".to_owned(),
                        _ => ddl::column_type(MySql, field)?,
                    };
                    Ok(format!("{} {sql_type} NULL", MySql.quote(&slot.name)))
                };
                let columns = layout.slots.iter().zip(fields).map(column);
                let columns = columns.collect::<Result<Vec<_>>>()?.join(", ");
                format!("CREATE TABLE {staging} ({columns}) ENGINE=InnoDB CHARSET=utf8mb4")
            }
        })
    }

    /// Undoes what was not committed, and drops every table of the write's own.
    async fn tidy(&mut self) -> Result<()> {
        match self.prepared.take() {
            Some(Prepared::Direct(writer)) => writer.take_transaction().await?.close().await,
            Some(Prepared::Staged { staging, .. }) => staging.drop_tables().await?,
            None => {}
        }
        Ok(())
    }
}

impl fmt::Display for JdbcSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", self.options.table, self.options.server)
    }
}

#[async_trait]
impl Sink for JdbcSink {
    fn is_staged(&self) -> bool {
        true
    }

    async fn prepare(&mut self, fields: &[Field], _: &Task) -> Result<Arc<dyn PartitionWriter>> {
        if fields.is_empty() {
            return Err(Error::argument(
                "A DataFrame with no columns cannot be written to a table.",
            ));
        }
        let (change, server) = (self.change(fields)?, self.options.server.clone());
        let mut layout = Layout {
            dialect: server.dialect,
            table: self.options.table.clone(),
            slots: self.slots(fields, change)?,
            clock: self.clock.clone(),
            batch_rows: self.options.batch_rows,
        };
        if change == Change::Append
            && let Some(connection) = self.direct_transaction(&layout).await?
        {
            let writer = Arc::new(DirectWriter { layout, transaction: Ok(connection).into() });
            self.prepared = Some(Prepared::Direct(writer.clone()));
            return Ok(writer);
        }
        let staging = Box::new(Staging::claim(&self.options).await?);
        let ledger = staging.ledger();
        layout.table = staging.stem.clone();
        let create = self.create_staging(change, &layout, fields)?;
        let mut connection = Connection::open(&server).await?;
        self.prepared = Some(Prepared::Staged { change, staging, names: layout.names() });
        connection.run(&create).await?;
        let engine = if server.dialect == MySql { "ENGINE=InnoDB" } else { "" };
        connection.run(&format!("CREATE TABLE {ledger} (number INT PRIMARY KEY) {engine}")).await?;
        if let Some(comment) = &self.options.comment {
            ddl::set_comment(&mut connection, &layout.table, comment).await?;
        }
        connection.close().await;
        let connections = self.options.max_connections.map(Semaphore::new);
        Ok(Arc::new(StagingWriter { server, layout, ledger, connections }))
    }

    async fn commit(&mut self, _: Vec<Receipt>, _: &Task) -> Result<()> {
        match &self.prepared {
            Some(Prepared::Direct(writer)) => {
                match publish::commit(writer.take_transaction().await?, "COMMIT").await {
                    Err(error @ Error::Restart(_)) => return Err(in_doubt(&error)),
                    outcome => outcome?,
                }
            }
            Some(Prepared::Staged { change, staging, names }) => {
                let (options, target) = (&self.options, self.target.as_ref());
                Publication { options, target, staging, change: *change, names }.run().await?;
            }
            None => return Err(Error::internal("a commit without a write")),
        }
        self.abort().await;
        Ok(())
    }

    async fn abort(&mut self) {
        let _best_effort = tokio::time::timeout(TIDY_TIMEOUT, self.tidy()).await;
    }
}
