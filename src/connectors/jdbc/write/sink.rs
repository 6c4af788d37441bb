//! The driver's side of a write: what becomes of the table, and by which way the rows go.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Semaphore;

use super::ddl::column_type;
use super::layout::{Layout, Slot};
use super::options::WriteOptions;
use super::publish::{Change, Publication, in_doubt};
use super::rows::{DirectWriter, StagingWriter, rows_in};
use super::staging::Staging;
use super::target::Target;
use crate::connectors::jdbc::clock::Clock;
use crate::connectors::jdbc::column::check_distinct;
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::dialect::Verdict;
use crate::connectors::jdbc::failure::{Outcome, despite_lost_connections};
use crate::connectors::jdbc::relation::Relation;
use crate::error::{Class, Error, Result};
use crate::io::{PartitionWriter, Receipt, Sink, Task};
use crate::plan::{DataType, Field, SaveMode, WriteRequest};
use crate::settings::Settings;

const TEMPORARY_TABLE: &str = "_firesteel_rows";
const TIDY_TIMEOUT: Duration = Duration::from_secs(30);

enum Prepared {
    /// All in one transaction, in which a temporary table may stage the rows.
    Direct {
        writer: Arc<DirectWriter>,
        publication: Option<Box<Publication>>,
    },
    Staged {
        staging: Staging,
        publication: Box<Publication>,
    },
}

struct JdbcSink {
    options: Arc<WriteOptions>,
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
    let options = Arc::new(WriteOptions::new(&request.options, settings)?);
    let find = || async {
        let mut connection = Connection::open(&options.server).await?;
        let clock = connection.dialect().clock(&mut connection).await?;
        let target = Target::find(&mut connection, &options).await?;
        connection.close().await;
        Ok((clock, target))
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
        let facts = &target.facts;
        if !self.overwrites {
            return Ok(Change::Append);
        }
        if let Some(obstacle) = facts.obstacle {
            return Err(options.cannot_overwrite(obstacle));
        }
        let is_worth_keeping = facts.definition.is_some() || facts.is_published;
        match (options.truncate, facts.definition) {
            (Some(true), _) => Ok(Change::Refill),
            (Some(false), _) => Ok(Change::Replace),
            _ if is_worth_keeping && target.suits(fields, &options.rules) => Ok(Change::Refill),
            (None, Some(definition)) if !options.defines_table() => Err(Error::DataLoss(format!(
                "{self} cannot be overwritten: the DataFrame has other columns or types, and a new \
                 table would lack {definition}. Set truncate=true to keep the table, or \
                 truncate=false to replace it."
            ))),
            _ => Ok(Change::Replace),
        }
    }

    /// For rows that go straight into the table.
    fn layout(&self, fields: &[Field], change: Change) -> Result<Layout> {
        let options = &self.options;
        let kept = self.target.as_ref().filter(|_| change.keeps_table());
        let slot = |field: &Field| {
            let column = kept.map(|target| target.column(field, &options.rules)).transpose()?;
            if column.is_none() || field.data_type != DataType::Null {
                column_type(options.server.dialect(), field)?;
            }
            let name = column.map_or(&field.name, |column| &column.name).clone();
            Ok(Slot { name, data_type: field.data_type.clone(), column: column.cloned() })
        };
        let slots = fields.iter().map(slot).collect::<Result<Vec<_>>>()?;
        check_distinct(slots.iter().map(|slot| slot.name.as_str()))?;
        let takes_bulk_loads = kept.is_none_or(|Target { facts, .. }| {
            facts.takes_bulk_loads
                && !slots.iter().any(|it| facts.generated_keys.contains(&it.name))
        });
        Ok(Layout {
            server: options.server.clone(),
            table: options.table.clone(),
            is_staging: false,
            takes_bulk_loads,
            slots,
            clock: self.clock.clone(),
            clock_changes: kept.map(|target| target.clock_changes.clone()).unwrap_or_default(),
            batch_rows: options.batch_rows,
            isolation: options.isolation.clone(),
        })
    }

    fn publication(
        &self,
        change: Change,
        layout: &Layout,
        fields: &[Field],
        stem: &str,
    ) -> Publication {
        let (table, layout) = (stem.to_owned(), layout.clone());
        Publication {
            options: self.options.clone(),
            change,
            layout: Layout { table, is_staging: true, takes_bulk_loads: true, ..layout },
            fields: fields.to_vec(),
            has_transactions: self.has_transactions(),
        }
    }

    fn has_transactions(&self) -> bool {
        self.target.as_ref().is_none_or(|target| target.facts.has_transactions)
    }

    async fn prepare_direct(
        &mut self,
        layout: Layout,
        publication: Option<Publication>,
    ) -> Result<Arc<dyn PartitionWriter>> {
        let mut connection = layout.begin().await?;
        if let Some(publication) = &publication {
            connection.run(&connection.dialect().create_temporary(publication)?).await?;
        }
        let writer = Arc::new(DirectWriter { layout, transaction: Ok(connection).into() });
        let publication = publication.map(Box::new);
        self.prepared = Some(Prepared::Direct { writer: writer.clone(), publication });
        Ok(writer)
    }

    async fn prepare_staged(
        &mut self,
        staging: Staging,
        publication: Publication,
    ) -> Outcome<StagingWriter> {
        let mut layout = publication.layout.clone();
        let mut connection = Connection::open(&layout.server).await?;
        let dialect = connection.dialect();
        self.prepared = Some(Prepared::Staged { staging, publication: publication.clone().into() });
        dialect.create_staging(&mut connection, &publication).await?;
        // Values are assigned to the types that the user chose, as to those of a table that is kept.
        if !publication.change.keeps_table() && !self.options.column_types.is_empty() {
            let staged = Relation::table(&layout.table);
            let columns = dialect.describe(&mut connection, &staged, DataType::Timestamp).await?;
            for (slot, column) in layout.slots.iter_mut().zip(columns) {
                slot.column = Some(column);
            }
        }
        connection.close().await;
        Ok(StagingWriter { layout, connections: self.options.max_connections.map(Semaphore::new) })
    }

    /// Undoes what was not committed, and drops every table of the write's own.
    async fn tidy(&mut self) -> Result<()> {
        match self.prepared.take() {
            Some(Prepared::Direct { writer, .. }) => writer.take_transaction().await?.close().await,
            Some(Prepared::Staged { staging, .. }) => staging.drop_tables().await?,
            None => {}
        }
        Ok(())
    }
}

impl fmt::Display for JdbcSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.options.fmt(f)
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
        let change = self.change(fields)?;
        let layout = self.layout(fields, change)?;
        let may_be_direct =
            change.keeps_table() && self.has_transactions() && !self.tasks_are_remote;
        if may_be_direct && change == Change::Append {
            return self.prepare_direct(layout, None).await;
        }
        let staging = Staging::claim(&self.options).await?;
        let publication = self.publication(change, &layout, fields, &staging.stem);
        match self.prepare_staged(staging, publication).await {
            // An account that may only empty and fill the table needs no more in Spark.
            Err(failure) if may_be_direct && failure.verdict == Verdict::Denied => {
                self.abort().await;
                let publication = self.publication(change, &layout, fields, TEMPORARY_TABLE);
                self.prepare_direct(publication.layout.clone(), Some(publication)).await
            }
            writer => Ok(Arc::new(writer?)),
        }
    }

    async fn commit(&mut self, receipts: Vec<Receipt>, _: &Task) -> Result<()> {
        match &self.prepared {
            Some(Prepared::Direct { writer, publication }) => {
                let mut connection = writer.take_transaction().await?;
                connection.wait_without_limit();
                let committed = match publication {
                    Some(it) => connection.dialect().publish(&mut connection, it).await,
                    None => connection.run("COMMIT").await.map(drop),
                };
                match committed {
                    Err(lost) if lost.verdict == Verdict::Lost => {
                        return Err(in_doubt(&lost.error));
                    }
                    outcome => outcome?,
                }
                connection.close().await;
            }
            Some(Prepared::Staged { publication, .. }) => {
                publication.run(receipts.iter().map(rows_in).sum::<Result<u64>>()?).await?;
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
