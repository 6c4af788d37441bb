//! Running statements, and the ways of readers, writers and `spark.catalog` into the catalog.

mod explain;
mod listings;

use std::sync::Arc;

use super::Builder;
use crate::catalog::DEFAULT_DATABASE;
use crate::error::{Class, Error, Result};
use crate::events::Job;
use crate::plan::{GLOBAL_VIEWS, IfExists, Insert, Name, SaveMode, Statement, TableSpec};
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
        let builder = Builder::new(self, job);
        Ok(builder.is_view(name).await? || builder.find_stored(name).await?.is_some())
    }

    /// The type of a table or a permanent view, as `spark.catalog` calls it, and its comment.
    pub async fn table_details(
        self: &Arc<Self>,
        name: &Name,
        job: &Job,
    ) -> Result<(&'static str, Option<String>)> {
        let builder = Builder::new(self, job);
        if let Some((_, view)) = builder.find_view(name).await? {
            return Ok(("VIEW", view.comment));
        }
        let (_, table) = builder.stored(name).await?;
        Ok((if table.is_managed { "MANAGED" } else { "EXTERNAL" }, table.comment))
    }
}

impl Frame {
    pub async fn save_as_table(
        &self,
        name: &Name,
        table: TableSpec,
        mode: SaveMode,
        job: &Job,
    ) -> Result<()> {
        Builder::new(&self.session, job).save(self, name, table, mode).await
    }

    pub async fn insert_into(&self, insert: &Insert, job: &Job) -> Result<()> {
        Builder::new(&self.session, job).insert(self, insert).await
    }
}

impl Builder<'_> {
    async fn run(&self, statement: Statement) -> Result<Option<Frame>> {
        match statement {
            Statement::Query(tree) => return self.build(&tree).await.map(Some),
            Statement::Explain(mode, statement) => {
                return Box::pin(self.explain(mode, &statement)).await.map(Some);
            }
            Statement::Show(listing) => return Box::pin(self.show(listing)).await.map(Some),
            Statement::CreateView { name, body, if_exists } => {
                self.create_view(&name, body, if_exists).await?
            }
            Statement::CreateTable { name, table, body, must_be_new } => {
                Box::pin(self.create_table(&name, table, body, must_be_new)).await?
            }
            Statement::Insert(inserts) => Box::pin(self.insert_all(&inserts)).await?,
            Statement::Truncate(name, partition) => self.truncate(&name, &partition).await?,
            Statement::Drop { name, must_exist, only_a_view } => {
                self.drop_table_or_view(&name, must_exist, only_a_view).await?
            }
            Statement::CreateDatabase { name, location, must_be_new } => {
                self.create_database(&name, location, must_be_new).await?
            }
            Statement::DropDatabase { name, must_exist, cascade } => {
                self.drop_database(&name, must_exist, cascade).await?
            }
            Statement::Use(name) => {
                let name = self.database_name(&name)?;
                if name != DEFAULT_DATABASE {
                    self.catalog()?.location(&name, &self.hadoop()).await?;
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
        }
        Ok(None)
    }

    async fn drop_table_or_view(
        &self,
        name: &Name,
        must_exist: bool,
        only_a_view: bool,
    ) -> Result<()> {
        // Clearing the way for a temporary view works under a shared catalog's settings too.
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

    /// The name of a database that is created or dropped, which the catalog's own cannot stand for.
    fn whole_database_name(&self, name: &Name) -> Result<String> {
        let database = self.database_name(name)?;
        match name.last() {
            Some(last)
                if last.to_lowercase() == database.to_lowercase() && database != GLOBAL_VIEWS =>
            {
                Ok(database)
            }
            _ => Err(Class::Analysis.error(
                "RESERVED_DATABASE_NAME",
                format!("`{}` cannot be the name of a database.", name.join(".")),
            )),
        }
    }

    async fn create_database(
        &self,
        name: &Name,
        location: Option<String>,
        must_be_new: bool,
    ) -> Result<()> {
        let (name, catalog, hadoop) =
            (self.whole_database_name(name)?, self.catalog()?, &self.hadoop());
        if catalog.databases(hadoop).await?.contains(&name) {
            let message = format!("The database `{name}` already exists.");
            return match must_be_new {
                true => Err(Class::Analysis.error("SCHEMA_ALREADY_EXISTS", message)),
                false => Ok(()),
            };
        }
        let location = match location {
            Some(path) => Some(self.location_in(DEFAULT_DATABASE, &path).await?),
            None => None,
        };
        catalog.create_database(&name, location, hadoop).await
    }

    /// Only the files of its managed tables go, and whatever else is in its folder stays.
    async fn drop_database(&self, name: &Name, must_exist: bool, cascade: bool) -> Result<()> {
        let (name, catalog, hadoop) =
            (self.whole_database_name(name)?, self.catalog()?, &self.hadoop());
        if name == DEFAULT_DATABASE {
            return Err(Error::argument("The default database cannot be dropped."));
        }
        if !must_exist && !catalog.databases(hadoop).await?.contains(&name) {
            return Ok(());
        }
        catalog.location(&name, hadoop).await?;
        for name in catalog.tables(&name, hadoop).await? {
            if !cascade {
                return Err(Class::Analysis.error(
                    "SCHEMA_NOT_EMPTY",
                    format!("The database still has the table {name}. Drop it, or add CASCADE."),
                ));
            }
            if catalog.view(&name, hadoop).await?.is_some() {
                self.drop_permanent_view(&name).await?;
            } else if let Some(table) = catalog.table(&name, hadoop).await? {
                self.drop_table(&name, &table).await?;
            }
        }
        catalog.drop_database(&name, hadoop).await
    }
}
