//! What a name stands for: a common table expression, a view, a table or a file.

mod caching;
mod source;
mod views;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};

use super::Builder;
use crate::catalog::{
    Catalog, DEFAULT_DATABASE, Entry, SESSION_CATALOG, Table, TableName, Warehouse, found_view,
    is_valid_name, refuse_plugin,
};
use crate::connectors::delta;
use crate::error::{Class, Error, Result, near_names};
use crate::plan::{ReadRequest, Step};
use crate::resolve::Relation;
use crate::session::Frame;
use crate::settings::{Options, Settings};
use source::TableSource;
pub(super) use source::reads_table;
use views::View;

/// The formats that tables and queries on paths can have.
pub(super) const FILE_FORMATS: [&str; 8] =
    ["avro", "binaryfile", "csv", "json", "orc", "parquet", "text", "xml"];

/// A session's views, and its catalog.
pub struct Names {
    /// Made at first use, since a SparkSession may bring its settings to a running SparkContext.
    warehouse: Arc<OnceLock<Arc<Warehouse>>>,
    /// The working folder when the session began.
    start: PathBuf,
    views: Mutex<BTreeMap<String, View>>,
    /// An application's sessions share them. Each key starts with their database.
    global_views: Arc<Mutex<BTreeMap<String, View>>>,
    pub(super) database: Mutex<String>,
}

impl Default for Names {
    fn default() -> Self {
        Self {
            warehouse: Arc::default(),
            start: std::env::current_dir().unwrap_or_default(),
            views: Mutex::default(),
            global_views: Arc::default(),
            database: Mutex::new(DEFAULT_DATABASE.to_owned()),
        }
    }
}

impl Names {
    pub fn for_new_session(&self) -> Self {
        let (warehouse, global_views) = (self.warehouse.clone(), self.global_views.clone());
        Self { warehouse, global_views, start: self.start.clone(), ..Self::default() }
    }

    /// The views among which one of this name would be.
    fn views_like(&self, name: &[String]) -> MutexGuard<'_, BTreeMap<String, View>> {
        if name.len() > 1 { self.global_views.lock() } else { self.views.lock() }
    }

    fn warehouse(&self, settings: &Settings) -> &Arc<Warehouse> {
        self.warehouse.get_or_init(|| Arc::new(Warehouse::new(settings, &self.start)))
    }

    pub fn current_database(&self) -> String {
        self.database.lock().clone()
    }

    pub(super) fn view_keys(&self) -> Vec<String> {
        self.global_views.lock().keys().chain(self.views.lock().keys()).cloned().collect()
    }
}

impl Builder<'_> {
    pub fn settings(&self) -> Arc<Settings> {
        self.session.configuration().settings
    }

    pub fn hadoop(&self) -> Options {
        self.settings().hadoop(&Options::default())
    }

    pub fn catalog(&self) -> Result<Catalog> {
        let settings = self.settings();
        self.session.names.warehouse(&settings).catalog(settings)
    }

    pub fn database_name(&self, name: &[String]) -> Result<String> {
        let settings = self.settings();
        name.first().map_or(Ok(()), |first| refuse_plugin(first, &settings))?;
        let is_ours = |catalog: &str| catalog.eq_ignore_ascii_case(SESSION_CATALOG);
        let database = match name {
            [] => &self.database,
            [catalog] if is_ours(catalog) => &self.database,
            [database] => database,
            [catalog, database] if is_ours(catalog) => database,
            _ => return Err(Error::unsupported(format!("the catalog of {}", name.join(".")))),
        };
        self.session.names.warehouse(&settings).checked_name(database, &settings)
    }

    pub fn table_name(&self, name: &[String]) -> Result<TableName> {
        let (table, database) =
            name.split_last().ok_or_else(|| Error::internal("an empty name"))?;
        let settings = self.settings();
        Ok(TableName {
            database: self.database_name(database)?,
            table: self.session.names.warehouse(&settings).checked_name(table, &settings)?,
        })
    }

    pub async fn table(&self, name: &[String]) -> Result<Frame> {
        self.table_with(name, &Options::default()).await
    }

    /// A reader's `options` join those of a table. As in Spark, a view has no use for them.
    pub async fn table_with(&self, name: &[String], options: &Options) -> Result<Frame> {
        let context = self.session.configuration().context;
        let is_named = |other: &str| name.len() == 1 && context.rules.same_name(other, &name[0]);
        let defined = self.definitions.iter().rev().find(|(other, _)| is_named(other));
        // A permanent view means the same in every session.
        let temporary = self.session.view(name).filter(|_| self.permanent_views.is_empty());
        let (frame, qualifier) = match (defined, temporary, name) {
            (Some((_, frame)), ..) => {
                return frame.then(Step::Alias(name.to_vec()), self.job).await;
            }
            (_, Some(view), _) => return self.named_view(view, name).await,
            (.., [format, path])
                if (FILE_FORMATS.contains(&format.to_lowercase().as_str())
                    || delta::is_format(format))
                    && !is_valid_name(path) =>
            {
                let request = ReadRequest {
                    format: Some(format.clone()),
                    paths: vec![path.clone()],
                    schema: None,
                    options: options.clone(),
                };
                return self.session.read(&request, self.job).await;
            }
            _ => {
                let (name, table) = match self.stored(name).await {
                    Err(error) if found_view(&error) => {
                        return Box::pin(self.permanent_view(name)).await;
                    }
                    found => found?,
                };
                if delta::is_format(&table.format) {
                    let (alias, table) =
                        (Step::Alias(name.parts()), self.delta_of(name, &table, options).await?);
                    return Box::pin(self.read_delta_table(&table))
                        .await?
                        .then(alias, self.job)
                        .await;
                }
                let (qualifier, defaults) = (name.parts(), self.missing_defaults(&table).await?);
                let source =
                    TableSource::new(self.catalog()?, name, table, options, self.settings())?
                        .with_defaults(defaults);
                let rows = Frame::new(self.session.clone(), Relation::of_source(Arc::new(source))?);
                (self.with_chars_padded(rows).await?, qualifier)
            }
        };
        frame.then(Step::Alias(qualifier), self.job).await
    }

    /// The catalog's table of this name, if it could be one and is.
    pub async fn find_stored(&self, name: &[String]) -> Result<Option<(TableName, Table)>> {
        match self.table_name(name) {
            Ok(name) => Ok(self.catalog()?.table(&name).await?.map(|table| (name, table))),
            Err(error) if error.condition().is_some() => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub async fn stored(&self, name: &[String]) -> Result<(TableName, Table)> {
        if let Some(found) = self.find_stored(name).await? {
            return Ok(found);
        }
        let tables = self.catalog()?.tables(&self.database).await?;
        let mut known = self.session.names.view_keys();
        known.extend(tables.into_iter().map(|name| name.table));
        let name = name.join(".");
        let near = near_names(&name, known.iter().map(String::as_str));
        let hint = if near.is_empty() { near } else { format!(" Did you mean {near}?") };
        Err(Class::Analysis
            .error("TABLE_OR_VIEW_NOT_FOUND", format!("There is no table or view `{name}`.{hint}")))
    }

    /// The catalog's table or view of this name.
    pub async fn entry(&self, name: &[String]) -> Result<(TableName, Entry)> {
        match self.find_view(name).await? {
            Some((name, view)) => Ok((name, Entry::View(Box::new(view)))),
            None => self.described(name).await.map(|(name, it)| (name, Entry::Table(Box::new(it)))),
        }
    }

    /// The table of plain files that a statement changes. A view of that name hides it, as it does from a query.
    pub async fn target(&self, name: &[String]) -> Result<(TableName, Table)> {
        if self.session.has_view(name) {
            let message = format!("`{}` is a view, and this needs a table.", name.join("."));
            return Err(Class::Analysis.error("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", message));
        }
        let (name, table) = self.stored(name).await?;
        match delta::is_format(&table.format) {
            true => Err(Error::unsupported(format!(
                "this statement for {name}, which is a Delta table"
            ))),
            false => Ok((name, table)),
        }
    }
}
