//! Running statements, and the ways of readers, writers and `spark.catalog` into the catalog.

mod analyze;
mod databases;
mod definitions;
pub(super) mod descriptions;
mod explain;
pub(super) mod listings;

use std::sync::Arc;

use super::Builder;
use super::delta::{Content, Creation, path_in};
use crate::catalog::{DEFAULT_DATABASE, Entry};
use crate::error::{Class, Error, Result};
use crate::events::Job;
use crate::plan::{IfExists, Insert, Name, PropertyChange, SaveMode, Statement, TableSpec};
use crate::session::{Frame, Session};
use crate::settings::Options;

impl Session {
    /// A query comes back unexecuted. Any other statement runs now.
    pub async fn sql(self: &Arc<Self>, statement: Statement, job: &Job) -> Result<Frame> {
        let builder = Builder::new(self, job);
        builder.run(statement).await?.map_or_else(|| builder.listing([], &[]), Ok)
    }

    pub async fn table(
        self: &Arc<Self>,
        name: &Name,
        options: &Options,
        job: &Job,
    ) -> Result<Frame> {
        Builder::new(self, job).table_with(name, options).await
    }

    pub async fn table_exists(self: &Arc<Self>, name: &Name, job: &Job) -> Result<bool> {
        if path_in(name).is_some() {
            return Ok(self.delta_location(name, &Options::default(), job).await?.is_some());
        }
        let builder = Builder::new(self, job);
        match builder.table_name(name) {
            _ if self.has_view(name) => Ok(true),
            Ok(name) => builder.catalog()?.has(&name).await,
            Err(error) if error.condition().is_some() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// The partition columns and the bucket columns. A view has neither.
    pub async fn table_keys(
        self: &Arc<Self>,
        name: &Name,
        job: &Job,
    ) -> Result<(Vec<String>, Vec<String>)> {
        let builder = Builder::new(self, job);
        if builder.is_view(name).await? {
            return Ok(Default::default());
        }
        let (_, table) = builder.described(name).await?;
        Ok((table.partition_by, table.buckets.map(|it| it.columns).unwrap_or_default()))
    }

    /// The full name of a table or a view, its type as `spark.catalog` calls it, and its comment.
    /// One that firesteel cannot open has no type.
    pub async fn table_details(
        self: &Arc<Self>,
        name: &Name,
        job: &Job,
    ) -> Result<(Name, Option<&'static str>, Option<String>)> {
        if self.has_view(name) {
            return Ok((name.clone(), Some("TEMPORARY"), None));
        }
        let builder = Builder::new(self, job);
        let (kind, comment) = match builder.entry(name).await {
            Ok((_, Entry::View(view))) => (Some("VIEW"), view.comment),
            Ok((_, Entry::Table(table))) => (Some(table.kind()), table.comment),
            Err(Error::Unsupported(_)) if builder.catalog().is_ok() => (None, None),
            Err(error) => return Err(error),
        };
        Ok((builder.table_name(name)?.parts(), kind, comment))
    }
}

impl Frame {
    /// With `replaces`, an overwrite leaves nothing of what a Delta table was.
    pub async fn save_as_table(
        &self,
        name: &Name,
        table: TableSpec,
        (mode, replaces): (SaveMode, bool),
        job: &Job,
    ) -> Result<()> {
        let builder = Builder::new(&self.session, job);
        match builder.saves_delta(name, &table, mode).await? {
            true => {
                let creation = Creation { mode, replaces, must_exist: false };
                Box::pin(builder.save_delta_table(name, table, Content::Rows(self), creation)).await
            }
            false => builder.save(self, name, table, mode).await,
        }
    }

    pub async fn insert_into(&self, insert: &Insert, job: &Job) -> Result<()> {
        Builder::new(&self.session, job).insert(self, insert).await
    }
}

impl Builder<'_> {
    pub(super) async fn run(&self, statement: Statement) -> Result<Option<Frame>> {
        match statement {
            Statement::Query(tree) => return self.build(&tree).await.map(Some),
            Statement::Explain(mode, statement) => {
                return Box::pin(self.explain(mode, &statement)).await.map(Some);
            }
            Statement::Show(listing) => return Box::pin(self.show(listing)).await.map(Some),
            Statement::CreateView { name, body, if_exists } => {
                self.create_view(&name, body, if_exists).await?
            }
            Statement::CreateTable { name, table, body, if_exists, must_exist } => {
                Box::pin(self.create_table(&name, table, body, (if_exists, must_exist))).await?
            }
            Statement::OnTable(definitions, target, command) => {
                let inner = self.with_definitions(&definitions).await?;
                return Box::pin(inner.on_table(&target, command)).await.map(Some);
            }
            Statement::Insert(inserts) => Box::pin(self.insert_all(&inserts)).await?,
            Statement::Truncate(name, partition) => self.truncate(&name, &partition).await?,
            Statement::Drop { name, must_exist, only_a_view } => {
                self.drop_table_or_view(&name, must_exist, only_a_view).await?
            }
            Statement::CreateDatabase { name, location, properties, must_be_new } => {
                let properties = PropertyChange::setting(properties);
                self.create_database(&name, location, properties, must_be_new).await?
            }
            Statement::AlterTable(name, change) => {
                Box::pin(self.alter_table(&name, change)).await?
            }
            Statement::AlterView(name, change) => Box::pin(self.alter_view(&name, change)).await?,
            Statement::AlterDatabase(name, change) => self.alter_database(&name, change).await?,
            Statement::Analyze(name, partition, analysis) => {
                Box::pin(self.analyze(&name, &partition, &analysis)).await?
            }
            Statement::AnalyzeAll(database, analysis) => {
                Box::pin(self.analyze_all(&database, &analysis)).await?
            }
            Statement::DropDatabase { name, must_exist, cascade } => {
                self.drop_database(&name, must_exist, cascade).await?
            }
            Statement::Use(name) => {
                let name = self.database_name(&name)?;
                if name != DEFAULT_DATABASE {
                    self.catalog()?.database(&name).await?;
                }
                *self.session.names.database.lock() = name;
            }
            Statement::Cache { name, query, level, is_lazy } => {
                if let Some(query) = query {
                    self.build(&query).await?.create_view(&name, IfExists::Fail)?;
                }
                self.cache(&name, level, is_lazy).await?
            }
            Statement::Uncache { name, must_exist } => self.uncache(&name, must_exist).await?,
            Statement::ClearCache => self.session.caches.clear(),
            Statement::RefreshPath(path) => self.session.refresh_path(&path)?,
            Statement::Refresh(name) => self.refresh(&name).await?,
            Statement::Routine(routine) => return Box::pin(self.routine(routine)).await,
        }
        Ok(None)
    }

    async fn drop_table_or_view(
        &self,
        name: &Name,
        must_exist: bool,
        only_a_view: bool,
    ) -> Result<()> {
        // Clearing the way for a temporary view works under a refused catalog's settings too.
        let is_temporary = only_a_view && name.len() == 1 && self.catalog().is_err();
        if self.session.drop_view(name)? || (!must_exist && is_temporary) {
            return Ok(());
        }
        if let Some((name, _)) = self.find_view(name).await? {
            return self.drop_permanent_view(&name).await;
        }
        if !must_exist && self.find_stored(name).await?.is_none() {
            return Ok(());
        }
        let (name, table) = self.stored(name).await?;
        if only_a_view {
            let message = format!("{name} is a table. DROP TABLE drops it.");
            return Err(Class::Analysis.error("WRONG_COMMAND_FOR_OBJECT_TYPE", message));
        }
        self.drop_table(&name, &table).await
    }
}
