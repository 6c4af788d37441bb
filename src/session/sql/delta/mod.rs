//! Statements on Delta tables. Each finds the rows and files that it concerns with ordinary queries,
//! writes new files, and commits once.

mod alter;
mod assignments;
mod change;
mod clauses;
mod complete;
mod create;
mod insert;
mod merge;
mod optimize;
mod read;
mod reports;
mod rewrite;
mod upkeep;
mod write;
mod z_order;

use std::sync::Arc;

pub(super) use create::{Content, Creation};

use super::Builder;
use crate::catalog::{Table, TableName, is_valid_name};
use crate::connectors::delta::{self, DeltaSource, Log, Operation, Transaction};
use crate::error::{Class, Error, Result};
use crate::events::Job;
use crate::plan::{Clause, Expr, ExprRef, Merge, Name, TableCommand, Target};
use crate::resolve::Relation;
use crate::session::{Frame, Session};
use crate::settings::Options;

/// Qualifies the columns of a table that is known only by its path.
const UNNAMED: &str = "target table";

/// A Delta table that a statement names.
pub(super) struct DeltaTable {
    log: Log,
    /// Unless it is known by its path.
    name: Option<TableName>,
    qualifier: Name,
}

/// The folder in ``delta.`path` ``.
pub(super) fn path_in(name: &[String]) -> Option<&str> {
    match name {
        [format, path] if delta::is_format(format) && !is_valid_name(path) => Some(path),
        _ => None,
    }
}

fn frame_of(session: &Arc<Session>, source: DeltaSource) -> Result<Frame> {
    Ok(Frame::new(session.clone(), Relation::of_source(Arc::new(source))?))
}

/// Delta has a condition of its own for a new value that its column cannot hold.
fn as_overflow_in_table(error: Error) -> Error {
    let own = "DELTA_CAST_OVERFLOW_IN_TABLE_WRITE";
    error.renamed("CAST_OVERFLOW", own).renamed("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", own)
}

/// A change to a table's rows, as the DataFrame API states it.
pub enum RowChange<'a> {
    One(Clause),
    Merge(&'a Frame, Merge),
}

impl Session {
    /// `own_rows` is the table's DataFrame, whose columns the expressions may be bound to.
    pub async fn change_rows(
        self: &Arc<Self>,
        target: &Target,
        own_rows: Option<&Frame>,
        mut change: RowChange<'_>,
        job: &Job,
    ) -> Result<Frame> {
        let builder = Builder::new(self, job);
        let table = builder.delta_target(target).await?;
        let own_rows = own_rows.map(Frame::relation).transpose()?;
        let mut by_name = |part: &ExprRef| match &**part {
            Expr::Column { path, origin: Some(binding) }
                if own_rows.as_ref().is_some_and(|rows| rows.descends_from(binding.relation)) =>
            {
                Some(table.column(path))
            }
            _ => None,
        };
        match &mut change {
            RowChange::One(clause) => {
                clause.exprs_mut().for_each(|expr| *expr = expr.replace(&mut by_name));
                builder.change(&table, clause).await
            }
            RowChange::Merge(source, merge) => {
                merge.exprs_mut().for_each(|expr| *expr = expr.replace(&mut by_name));
                builder.merge(&table, source, merge).await
            }
        }
    }

    /// The folder of the Delta table that a name stands for, if it does.
    pub async fn delta_location(
        self: &Arc<Self>,
        name: &Name,
        options: &Options,
        job: &Job,
    ) -> Result<Option<String>> {
        match Builder::new(self, job).find_delta(name, options).await? {
            Some(table) => Ok(table.log.find(job).await?.map(|_| table.log.location)),
            None => Ok(None),
        }
    }
}

impl DeltaTable {
    fn column(&self, path: &[String]) -> ExprRef {
        Arc::new(Expr::Column { path: [&self.qualifier, path].concat(), origin: None })
    }
}

impl Builder<'_> {
    async fn log_at(&self, location: &str, options: &Options) -> Result<Log> {
        self.job.unless_cancelled(Log::open(location, options, self.settings())).await
    }

    pub(super) async fn delta_of(
        &self,
        name: TableName,
        entry: &Table,
        options: &Options,
    ) -> Result<DeltaTable> {
        let own = entry.options();
        let log = self.log_at(&entry.location, &own.iter().chain(options.iter()).collect()).await?;
        Ok(DeltaTable { log, qualifier: name.parts(), name: Some(name) })
    }

    /// The Delta table that a name stands for, if it does. A temporary view may be all of one.
    pub(super) async fn find_delta(
        &self,
        name: &Name,
        options: &Options,
    ) -> Result<Option<DeltaTable>> {
        if let Some(path) = path_in(name) {
            let log = self.log_at(path, options).await?;
            return Ok(Some(DeltaTable { log, name: None, qualifier: vec![UNNAMED.to_owned()] }));
        }
        if self.session.has_view(name) {
            let view = self.table(name).await?.relation()?;
            let Some(path) = view.plain_source().and_then(|it| DeltaSource::followed_by(&**it))
            else {
                return Ok(None);
            };
            let log = self.log_at(path, options).await?;
            return Ok(Some(DeltaTable { log, name: None, qualifier: name.clone() }));
        }
        match self.find_stored(name).await {
            Ok(Some((name, entry))) if delta::is_format(&entry.format) => {
                self.delta_of(name, &entry, options).await.map(Some)
            }
            Err(error) if error.condition().is_none() => Err(error),
            _ => Ok(None),
        }
    }

    /// A table that must exist, and be Delta's.
    async fn delta_target(&self, Target { name, alias, options }: &Target) -> Result<DeltaTable> {
        let Some(table) = self.find_delta(name, options).await? else {
            self.table(name).await?;
            let message = format!("`{}` is not a Delta table, and this needs one.", name.join("."));
            return Err(Class::Analysis.error("UNSUPPORTED_FEATURE.TABLE_OPERATION", message));
        };
        if table.log.find(self.job).await?.is_none() {
            let message =
                format!("{} is not a Delta table, and this needs one.", table.log.folder());
            return Err(Class::Analysis.error("DELTA_TABLE_ONLY_OPERATION", message));
        }
        Ok(DeltaTable { qualifier: alias.clone().map_or(table.qualifier, |it| vec![it]), ..table })
    }

    pub(super) async fn on_table(&self, target: &Target, command: TableCommand) -> Result<Frame> {
        if let TableCommand::Convert(partitioning) = command {
            return self.convert(&target.name, partitioning).await;
        }
        let table = self.delta_target(target).await?;
        match command {
            TableCommand::Change(clause) => self.change(&table, &clause).await,
            TableCommand::Merge(source, merge) => {
                self.merge(&table, &self.build(&source).await?, &merge).await
            }
            TableCommand::Optimize { partitions, z_order } => {
                self.optimize(&table, partitions, &z_order).await
            }
            TableCommand::Vacuum { hours, is_dry_run } => {
                self.vacuum(&table.log, hours, is_dry_run).await
            }
            TableCommand::Restore(as_of) => self.restore(&table.log, &as_of).await,
            TableCommand::History(limit) => self.history(&table.log, limit).await,
            TableCommand::Detail => self.detail(&table).await,
            TableCommand::Alter(change) => {
                self.alter_delta(&table, change).await?;
                self.listing([], &[])
            }
            TableCommand::Convert(_) => Err(Error::internal("a table is converted twice")),
        }
    }

    /// Commits what `work` has done, if it gives an operation. Nothing runs if the writer's
    /// application has committed this version of its own before.
    async fn transact(
        &self,
        log: &Log,
        work: impl AsyncFnOnce(&mut Transaction) -> Result<Option<Operation>>,
    ) -> Result<()> {
        let mut transaction = Transaction::begin(log, self.job).await?;
        if self.job.unless_cancelled(transaction.is_done()).await? {
            return Ok(());
        }
        let outcome = match Box::pin(work(&mut transaction)).await {
            Ok(Some(operation)) => transaction.commit(operation, self.job).await,
            other => other.map(drop),
        };
        transaction.discard_files().await;
        outcome
            .map_err(|it| it.renamed("EXCEED_LIMIT_LENGTH", "DELTA_EXCEED_CHAR_VARCHAR_LIMIT"))?;
        self.session.refresh_path(&log.location)
    }

    /// Rows that come from the table itself must still be its rows at the commit.
    fn note_own_rows(&self, transaction: &Transaction, rows: &Frame) -> Result<()> {
        for path in rows.relation()?.sources().filter_map(|it| DeltaSource::followed_by(&**it)) {
            if self.is_same_folder(path, &transaction.log.location)? {
                transaction.depend_on(Vec::new());
            }
        }
        Ok(())
    }
}
