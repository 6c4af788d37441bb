//! Statements that change or list the catalog, and the writers' ways into it.

use std::sync::Arc;

use regex::Regex;

use super::Builder;
use super::tables::View;
use crate::catalog::{DEFAULT_DATABASE, checked_name};
use crate::error::{Class, Error, Result};
use crate::events::Job;
use crate::plan::{
    DataType, Expr, Field, GLOBAL_VIEWS, IfExists, Insert, Name, SaveMode, Statement, Step,
    TableSpec, ViewBody,
};
use crate::session::{Frame, Session};

impl Session {
    /// A query comes back unexecuted. Any other statement runs now.
    pub async fn sql(self: &Arc<Self>, statement: Statement, job: &Job) -> Result<Frame> {
        let builder = Builder::new(self, job);
        builder.run(statement).await?.map_or_else(|| builder.listing([], &[]), Ok)
    }

    pub async fn is_managed(self: &Arc<Self>, name: &Name, job: &Job) -> Result<bool> {
        Ok(Builder::new(self, job).stored(name).await?.1.is_managed)
    }
}

impl Frame {
    pub fn create_view(&self, name: &Name, if_exists: IfExists) -> Result<()> {
        self.session.names.put_view(name, View::Frame(self.relation()?), if_exists)
    }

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

/// The patterns of SHOW are regular expressions in which `*` stands for any text.
fn matches(pattern: Option<&str>, name: &str) -> bool {
    let accepts = |choice: &str| {
        let whole = Regex::new(&format!("(?i)^(?:{})$", choice.replace('*', ".*")));
        whole.is_ok_and(|whole| whole.is_match(name))
    };
    pattern.is_none_or(|pattern| pattern.trim().split('|').any(accepts))
}

impl Builder<'_> {
    async fn run(&self, statement: Statement) -> Result<Option<Frame>> {
        let (names, hadoop) = (self.names(), &self.hadoop());
        match statement {
            Statement::Query(tree) => return self.build(&tree).await.map(Some),
            Statement::ShowDatabases { pattern } => {
                let databases = names
                    .catalog
                    .databases(hadoop)
                    .await?
                    .into_iter()
                    .filter(|name| matches(pattern.as_deref(), name));
                return self
                    .listing(["namespace"], &databases.map(|name| [Some(name)]).collect::<Vec<_>>())
                    .map(Some);
            }
            Statement::ShowTables { database, pattern } => {
                return self.show_tables(database, pattern.as_deref()).await.map(Some);
            }
            Statement::ShowColumns(name) => {
                let fields = self.table(&name).await?.fields(self.job).await?;
                return self
                    .listing(
                        ["col_name"],
                        &fields.into_iter().map(|field| [Some(field.name)]).collect::<Vec<_>>(),
                    )
                    .map(Some);
            }
            Statement::Describe(name) => return self.describe(&name).await.map(Some),
            Statement::CreateView { name, body, if_exists } => {
                self.create_view(&name, body, if_exists).await?
            }
            Statement::CreateTable { name, table, columns, query, if_exists } => match query {
                Some(query) => {
                    self.save(&self.build(&query).await?, &name, table, if_exists.into()).await?
                }
                None => self.declare(&name, table, columns, if_exists).await?,
            },
            Statement::Insert(insert, query) => {
                self.insert(&self.build(&query).await?, &insert).await?
            }
            Statement::Truncate(name) => self.truncate(&name).await?,
            Statement::Drop { name, must_exist, only_a_view } => {
                if !names.drop_view(&name)
                    && (must_exist || self.find_stored(&name).await?.is_some())
                {
                    let (name, table) = self.stored(&name).await?;
                    if only_a_view {
                        let message = format!("{name} is a table. DROP TABLE drops it.");
                        return Err(Class::Analysis.error("WRONG_COMMAND_FOR_OBJECT_TYPE", message));
                    }
                    names.catalog.drop_table(&name, &table, hadoop).await?;
                }
            }
            Statement::CreateDatabase { name, location, if_exists } => match checked_name(&name)? {
                name if !names.catalog.databases(hadoop).await?.contains(&name) => {
                    let location = location.map(|path| self.location_of(&path)).transpose()?;
                    names.catalog.create_database(&name, location, hadoop).await?
                }
                _ if if_exists == IfExists::Keep => {}
                name => {
                    return Err(Class::Analysis.error(
                        "SCHEMA_ALREADY_EXISTS",
                        format!("The database `{name}` already exists."),
                    ));
                }
            },
            Statement::DropDatabase { name, must_exist, cascade } => {
                self.drop_database(&name.to_lowercase(), must_exist, cascade).await?
            }
            Statement::Use(name) => {
                names.catalog.location(&name.to_lowercase(), hadoop).await?;
                *names.database.lock() = name.to_lowercase();
            }
            Statement::Cache(name, wanted) => match names.view(&name) {
                Some(view @ View::Frame(_)) => {
                    let frame = self.view(view, &name).await?;
                    if wanted {
                        frame.cache()?
                    } else {
                        frame.uncache()
                    }
                    frame.create_view(&name, IfExists::Replace)?;
                }
                _ => drop(self.table(&name).await?),
            },
            Statement::Refresh(name) => drop(self.table(&name).await?),
        }
        Ok(None)
    }

    async fn create_view(&self, name: &Name, body: ViewBody, if_exists: IfExists) -> Result<()> {
        let tree = match body {
            ViewBody::Source(request) => {
                return self.session.read(&request, self.job).await?.create_view(name, if_exists);
            }
            ViewBody::Query(tree, columns) if columns.is_empty() => tree,
            ViewBody::Query(tree, columns) => tree.then(Step::RenameAll(columns)),
        };
        self.build(&tree).await?;
        let view = View::Query { tree: Arc::new(tree), database: self.database.clone() };
        let old = self.names().view(name);
        self.names().put_view(name, view.clone(), if_exists)?;
        // A new definition may name the view that it replaces.
        let outcome = self.view(view, name).await.map(drop);
        if let (Err(_), Some(old)) = (&outcome, old) {
            self.names().put_view(name, old, IfExists::Replace)?;
        }
        outcome
    }

    async fn drop_database(&self, name: &str, must_exist: bool, cascade: bool) -> Result<()> {
        let (catalog, hadoop) = (&self.names().catalog, &self.hadoop());
        if name == DEFAULT_DATABASE {
            return Err(Error::argument("The default database cannot be dropped."));
        }
        if !must_exist && !catalog.databases(hadoop).await?.iter().any(|other| other == name) {
            return Ok(());
        }
        catalog.location(name, hadoop).await?;
        for name in catalog.tables(name, hadoop).await? {
            if !cascade {
                return Err(Class::Analysis.error(
                    "SCHEMA_NOT_EMPTY",
                    format!("The database still has the table {name}. Drop it, or add CASCADE."),
                ));
            }
            if let Some(table) = catalog.table(&name, hadoop).await? {
                catalog.drop_table(&name, &table, hadoop).await?;
            }
        }
        catalog.drop_database(name, hadoop).await
    }

    async fn show_tables(&self, database: Option<String>, pattern: Option<&str>) -> Result<Frame> {
        let (names, hadoop) = (self.names(), &self.hadoop());
        let database =
            database.map_or_else(|| names.current_database(), |name| name.to_lowercase());
        if database != GLOBAL_VIEWS {
            names.catalog.location(&database, hadoop).await?;
        }
        let tables = names
            .catalog
            .tables(&database, hadoop)
            .await?
            .into_iter()
            .map(|name| (name.database, name.table, false));
        let view_keys: Vec<_> = names.views.lock().keys().cloned().collect();
        let views = view_keys.iter().map(|key| {
            key.split_once('.').filter(|(first, _)| *first == GLOBAL_VIEWS).unwrap_or(("", key))
        });
        let views = views
            .filter(|(other, _)| other.is_empty() || *other == database)
            .map(|(database, name)| (database.to_owned(), name.to_owned(), true));
        let shown = tables.chain(views).filter(|(_, name, _)| matches(pattern, name));
        let rows: Vec<_> = shown
            .map(|(database, name, is_temporary)| {
                [database, name, is_temporary.to_string()].map(Some)
            })
            .collect();
        let as_flag = Expr::named("isTemporary").cast(DataType::Boolean);
        let listing = self.listing(["namespace", "tableName", "isTemporary"], &rows)?;
        listing.then(Step::WithColumns(vec![("isTemporary".to_owned(), as_flag)]), self.job).await
    }

    async fn describe(&self, name: &Name) -> Result<Frame> {
        let fields = self.table(name).await?.fields(self.job).await?;
        let row = |field: &Field| {
            let comment =
                field.metadata.as_ref().and_then(|metadata| metadata.get("comment")?.as_str());
            [
                Some(field.name.clone()),
                Some(field.data_type.to_string()),
                comment.map(str::to_owned),
            ]
        };
        let mut rows: Vec<_> = fields.iter().map(row).collect();
        let stored = self.find_stored(name).await?.filter(|_| self.names().view(name).is_none());
        if let Some(count @ 1..) = stored.map(|(_, table)| table.partition_by.len()) {
            let headings =
                [["# Partition Information", "", ""], ["# col_name", "data_type", "comment"]];
            rows.extend(headings.map(|heading| heading.map(|text| Some(text.to_owned()))));
            rows.extend(fields[fields.len().saturating_sub(count)..].iter().map(row));
        }
        self.listing(["col_name", "data_type", "comment"], &rows)
    }
}
