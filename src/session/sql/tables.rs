//! What a name stands for: a common table expression, a view, a table or a file.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::StringArray;
use parking_lot::Mutex;

use super::{Builder, MAX_VIEW_DEPTH};
use crate::catalog::{Catalog, DEFAULT_DATABASE, Table, TableName, checked_name};
use crate::error::{Class, Error, Result, near_names};
use crate::operators::batch_of;
use crate::plan::{
    DataType, Expr, Field, GLOBAL_VIEWS, IfExists, LocalData, ReadRequest, Step, Tree, arrow_schema,
};
use crate::resolve::Relation;
use crate::session::Frame;
use crate::settings::{Options, Settings};

const FILE_FORMATS: [&str; 4] = ["csv", "json", "parquet", "text"];

#[derive(Clone)]
pub(super) enum View {
    Frame(Arc<Relation>),
    /// Built again at each use, so that it sees what its tables hold by then. They are
    /// looked for in the database that was current when it was defined.
    Query {
        tree: Arc<Tree>,
        database: String,
    },
}

/// A session's views, and its catalog.
pub struct Names {
    pub(super) catalog: Catalog,
    /// By lower-case name. A global view's starts with its database.
    pub(super) views: Mutex<BTreeMap<String, View>>,
    pub(super) database: Mutex<String>,
}

impl Names {
    pub fn new(settings: &Settings) -> Self {
        Self {
            catalog: Catalog::new(settings),
            views: Mutex::default(),
            database: Mutex::new(DEFAULT_DATABASE.to_owned()),
        }
    }

    pub fn current_database(&self) -> String {
        self.database.lock().clone()
    }

    pub(super) fn view(&self, name: &[String]) -> Option<View> {
        self.views.lock().get(&view_key(name)).cloned()
    }

    pub(super) fn put_view(&self, name: &[String], view: View, if_exists: IfExists) -> Result<()> {
        if name.len() > 1 + usize::from(name[0] == GLOBAL_VIEWS) {
            return Err(Class::Analysis.error(
                "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS",
                "A temporary view's name has one part.",
            ));
        }
        match (self.view(name), if_exists) {
            (Some(_), IfExists::Fail) => Err(Class::Analysis.error(
                "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS",
                format!("The view `{}` already exists.", name.join(".")),
            )),
            (Some(_), IfExists::Keep) => Ok(()),
            _ => {
                self.views.lock().insert(view_key(name), view);
                Ok(())
            }
        }
    }

    /// Returns whether there was one.
    pub fn drop_view(&self, name: &[String]) -> bool {
        self.views.lock().remove(&view_key(name)).is_some()
    }
}

fn view_key(name: &[String]) -> String {
    name.join(".").to_lowercase()
}

impl Builder<'_> {
    pub(super) fn names(&self) -> &Names {
        &self.session.names
    }

    pub(super) fn hadoop(&self) -> Options {
        self.session.configuration().settings.hadoop(&Options::default())
    }

    pub(super) fn table_name(&self, name: &[String]) -> Result<TableName> {
        let (database, table) = match name {
            [table] => (self.database.clone(), table),
            [database, table] => (database.clone(), table),
            [catalog, database, table] if catalog.eq_ignore_ascii_case("spark_catalog") => {
                (database.clone(), table)
            }
            _ => return Err(Error::unsupported(format!("the catalog of {}", name.join(".")))),
        };
        Ok(TableName { database: checked_name(&database)?, table: checked_name(table)? })
    }

    pub(super) async fn table(&self, name: &[String]) -> Result<Frame> {
        let defined =
            self.definitions.iter().rev().find(|(other, _)| {
                name.len() == 1 && other.to_lowercase() == name[0].to_lowercase()
            });
        let (frame, qualifier) = match (defined, self.names().view(name), name) {
            (Some((_, frame)), ..) => {
                return frame.then(Step::Alias(name.to_vec()), self.job).await;
            }
            (_, Some(view), _) => (self.view(view, name).await?, name.to_vec()),
            (.., [format, path])
                if FILE_FORMATS.contains(&format.to_lowercase().as_str())
                    && checked_name(path).is_err() =>
            {
                let request = ReadRequest {
                    format: Some(format.clone()),
                    paths: vec![path.clone()],
                    schema: None,
                    options: Options::default(),
                };
                return self.session.read(&request, self.job).await;
            }
            _ => {
                let (name, table) = self.stored(name).await?;
                (self.read(&table).await?, vec![name.database, name.table])
            }
        };
        frame.then(Step::Alias(qualifier), self.job).await
    }

    pub(super) async fn view(&self, view: View, name: &[String]) -> Result<Frame> {
        match view {
            View::Frame(relation) => Ok(Frame::sharing(self.session.clone(), relation)),
            View::Query { .. } if self.view_depth >= MAX_VIEW_DEPTH => Err(Class::Analysis.error(
                "RECURSIVE_VIEW",
                format!("The view `{}` is defined by itself.", name.join(".")),
            )),
            View::Query { tree, database } => {
                let view_depth = self.view_depth + 1;
                Self { database, view_depth, ..Self::new(self.session, self.job) }
                    .build(&tree)
                    .await
            }
        }
    }

    /// The catalog's table of this name, if it could be one and is.
    pub(super) async fn find_stored(&self, name: &[String]) -> Result<Option<(TableName, Table)>> {
        match self.table_name(name) {
            Ok(name) => Ok(self
                .names()
                .catalog
                .table(&name, &self.hadoop())
                .await?
                .map(|table| (name, table))),
            Err(error) if error.condition().is_some() => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub(super) async fn stored(&self, name: &[String]) -> Result<(TableName, Table)> {
        if let Some(found) = self.find_stored(name).await? {
            return Ok(found);
        }
        let tables = self.names().catalog.tables(&self.database, &self.hadoop()).await?;
        let known: Vec<_> = self
            .names()
            .views
            .lock()
            .keys()
            .cloned()
            .chain(tables.into_iter().map(|name| name.table))
            .collect();
        let name = name.join(".");
        let near = near_names(&name, known.iter().map(String::as_str));
        let hint = if near.is_empty() { near } else { format!(" Did you mean {near}?") };
        Err(Class::Analysis
            .error("TABLE_OR_VIEW_NOT_FOUND", format!("There is no table or view `{name}`.{hint}")))
    }

    /// The table that a statement changes. A view of that name hides it, as it does from a query.
    pub(super) async fn target(&self, name: &[String]) -> Result<(TableName, Table)> {
        if self.names().view(name).is_some() {
            let message = format!("`{}` is a view, so its rows cannot be changed.", name.join("."));
            return Err(Class::Analysis.error("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", message));
        }
        self.stored(name).await
    }

    pub(super) async fn read(&self, table: &Table) -> Result<Frame> {
        let fields = table.fields()?;
        let in_order =
            Step::Select(fields.iter().map(|field: &Field| Expr::named(&field.name)).collect());
        let request = ReadRequest {
            format: Some(table.format.clone()),
            paths: vec![table.location.clone()],
            schema: Some(fields.clone()),
            options: table.options.iter().cloned().collect(),
        };
        match self.session.read(&request, self.job).await {
            // The first write makes the folder.
            Err(error) if error.condition() == Some("PATH_NOT_FOUND") => {
                self.session.local(&LocalData { fields, batches: Vec::new() })
            }
            files => files?.then(in_order, self.job).await,
        }
    }

    /// A result of text columns, as SHOW and DESCRIBE give.
    pub(super) fn listing<const N: usize>(
        &self,
        names: [&str; N],
        rows: &[[Option<String>; N]],
    ) -> Result<Frame> {
        let fields: Vec<_> = names.iter().map(|name| Field::new(*name, DataType::String)).collect();
        let column = |index: usize| {
            Arc::new(rows.iter().map(|row| row[index].as_deref()).collect::<StringArray>()) as _
        };
        let batch = batch_of(arrow_schema(&fields), (0..N).map(column).collect(), rows.len())?;
        self.session.local(&LocalData { fields, batches: vec![batch] })
    }
}
