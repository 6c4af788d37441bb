//! Views in the catalog. Each use parses the query again, and brings its result to the columns that
//! the view was created with.

use std::sync::Arc;

use super::{Builder, MAX_VIEW_DEPTH};
use crate::catalog::{TableName, View};
use crate::error::{Class, Error, Result};
use crate::plan::{DataType, Expr, ExprRef, Field, IfExists, Name, PermanentView, Step};
use crate::resolve::Context;
use crate::session::Frame;
use crate::settings::{ANSI, MAP_KEY_POLICY, Settings, TIME_ZONE};
use crate::sql::parse_query;

/// The settings that decide what an expression gives. As in Spark, a view keeps its own.
fn settings_to_keep(settings: &Settings) -> Vec<(String, String)> {
    let chief = [ANSI, TIME_ZONE, MAP_KEY_POLICY].into_iter();
    let chief = chief.filter_map(|key| Some((key, settings.get(key)?)));
    let legacy = settings.iter().filter(|(key, _)| key.starts_with("spark.sql.legacy."));
    chief.chain(legacy).map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

impl Builder<'_> {
    /// The catalog's view of this name, if it could be one and is.
    pub(super) async fn find_view(&self, name: &[String]) -> Result<Option<(TableName, View)>> {
        let Ok(name) = self.table_name(name) else { return Ok(None) };
        Ok(self.catalog()?.view(&name, &self.hadoop()).await?.map(|view| (name, view)))
    }

    /// Temporary or permanent.
    pub(super) async fn is_view(&self, name: &[String]) -> Result<bool> {
        Ok(self.session.has_view(name) || self.find_view(name).await?.is_some())
    }

    pub(super) async fn create_permanent_view(
        &self,
        name: &Name,
        view: PermanentView,
        if_exists: IfExists,
    ) -> Result<()> {
        let PermanentView { text, tree, columns, comment } = view;
        let (name, catalog, hadoop) = (self.table_name(name)?, self.catalog()?, &self.hadoop());
        catalog.location(&name.database, hadoop).await?;
        let (is_taken, old) =
            (catalog.has(&name, hadoop).await?, catalog.view(&name, hadoop).await?);
        match if_exists {
            _ if !is_taken => {}
            IfExists::Keep => return Ok(()),
            IfExists::Replace if old.is_none() => {
                let message = format!("{name} is a table, so it cannot become a view.");
                return Err(Class::Analysis.error("EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE", message));
            }
            IfExists::Replace => {}
            IfExists::Fail => {
                let message = format!("The table or view {name} already exists.");
                return Err(Class::Analysis.error("TABLE_OR_VIEW_ALREADY_EXISTS", message));
            }
        }
        if tree.reads(&|table| self.session.has_view(&[table.to_owned()])) {
            let message = format!("The permanent view {name} cannot read a temporary one.");
            return Err(Class::Analysis.error("INVALID_TEMP_OBJ_REFERENCE", message));
        }
        let settings = settings_to_keep(&self.settings());
        let inside = self.inside_view(&name, &self.database, &settings)?;
        let of_query = inside.build(&parse_query(&text)?).await?.fields(self.job).await?;
        let named = inside.build(&inside.with_columns(tree, columns).await?).await?;
        let fields = named.fields(self.job).await?;
        let context = self.context();
        for (at, Field { name, .. }) in fields.iter().enumerate() {
            if fields[..at].iter().any(|earlier| context.rules.same_name(&earlier.name, name)) {
                let message = format!("The view would have two columns named `{name}`.");
                return Err(Class::Analysis.error("COLUMN_ALREADY_EXISTS", message));
            }
        }
        let view = View {
            query: text,
            database: self.database.clone(),
            settings,
            schema: DataType::struct_of(fields).to_json(),
            query_columns: of_query.into_iter().map(|field| field.name).collect(),
            comment,
        };
        catalog.put_view(&name, &view, hadoop).await?;
        self.session.uncache_view(&[name.database, name.table], true)
    }

    pub(super) async fn drop_permanent_view(&self, name: &TableName) -> Result<()> {
        self.catalog()?.remove_table(name, &self.hadoop()).await?;
        self.session.uncache_view(&[name.database.clone(), name.table.clone()], true)
    }

    fn inside_view(
        &self,
        name: &TableName,
        database: &str,
        kept: &[(String, String)],
    ) -> Result<Self> {
        if self.view_depth >= MAX_VIEW_DEPTH || self.permanent_views.contains(name) {
            let message = format!("The view {name} is defined by itself.");
            return Err(Class::Analysis.error("RECURSIVE_VIEW", message));
        }
        let present = Settings::clone(&self.settings());
        let settings = kept.iter().fold(present, |all, (key, value)| all.with(key, value));
        Ok(Self {
            database: database.to_owned(),
            view_depth: self.view_depth + 1,
            permanent_views: [&self.permanent_views[..], std::slice::from_ref(name)].concat(),
            view_context: Some(Arc::new(Context::new(&settings)?.in_database(database))),
            ..Self::new(self.session, self.job)
        })
    }

    pub(super) async fn permanent_view(&self, name: &[String]) -> Result<Frame> {
        let gone = || Error::External(format!("The view {} was just dropped.", name.join(".")));
        let (name, view) = self.find_view(name).await?.ok_or_else(gone)?;
        let inside = self.inside_view(&name, &view.database, &view.settings)?;
        let rows = inside.build(&parse_query(&view.query)?).await?;
        let columns = inside.view_columns(&name, &view, &rows.fields(self.job).await?)?;
        let qualifier = vec![name.database, name.table];
        inside.steps(rows, [Step::Select(columns), Step::View(qualifier)]).await
    }

    /// Finds each column by its name among those that the query has by now, and casts it back.
    fn view_columns(&self, name: &TableName, view: &View, now: &[Field]) -> Result<Vec<ExprRef>> {
        let DataType::Struct(fields) = DataType::from_json(&view.schema.to_string())? else {
            return Err(Error::External(format!("The view {name} has no list of columns.")));
        };
        let (context, mut unused) = (self.context(), Vec::from_iter((1..).zip(now)));
        let column = |(field, wanted): (&Field, &String)| {
            let Some(at) =
                unused.iter().position(|(_, it)| context.rules.same_name(&it.name, wanted))
            else {
                let message = format!("The query of the view {name} no longer gives `{wanted}`.");
                return Err(Class::Analysis.error("INCOMPATIBLE_VIEW_SCHEMA_CHANGE", message));
            };
            let (position, found) = unused.remove(at);
            let mut value = Arc::new(Expr::Ordinal(position));
            if found.data_type != field.data_type {
                value = value.cast(field.data_type.clone());
            }
            let (name, metadata) = (field.name.clone(), field.metadata.clone());
            Ok(Arc::new(Expr::Alias { value, name, metadata }))
        };
        fields.iter().zip(&view.query_columns).map(column).collect()
    }
}
