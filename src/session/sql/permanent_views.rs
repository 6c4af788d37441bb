//! Views in the catalog. Each use parses the query again, and brings its result to the columns that
//! the view was created with.

use std::sync::Arc;

use super::{Builder, MAX_VIEW_DEPTH};
use crate::catalog::{Entry, TableName, View, already_exists};
use crate::error::{Class, Error, Result};
use crate::functions::Rules;
use crate::functions::wider_type;
use crate::plan::{
    DataType, Expr, ExprRef, Field, IfExists, Name, PermanentView, PropertyChange, SchemaMode, Step,
};
use crate::resolve::Context;
use crate::session::Frame;
use crate::settings::{ANSI, MAP_KEY_POLICY, Settings, TIME_ZONE};
use crate::sql::parse_query;

/// The settings that decide what an expression gives. As in Spark, a view keeps its own.
pub(super) fn settings_to_keep(settings: &Settings) -> Vec<(String, String)> {
    let chief = [ANSI, TIME_ZONE, MAP_KEY_POLICY].into_iter();
    let chief = chief.filter_map(|key| Some((key, settings.get(key)?)));
    let legacy = settings.iter().filter(|(key, _)| key.starts_with("spark.sql.legacy."));
    chief.chain(legacy).map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

impl Builder<'_> {
    /// The catalog's view of this name, if it could be one and is.
    pub(super) async fn find_view(&self, name: &[String]) -> Result<Option<(TableName, View)>> {
        let Ok(name) = self.table_name(name) else { return Ok(None) };
        Ok(self.catalog()?.view(&name).await?.map(|view| (name, view)))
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
        let (name, catalog) = (self.table_name(name)?, self.catalog()?);
        catalog.database(&name.database).await?;
        match (catalog.entry(&name).await?, if_exists) {
            (None, _) => {
                let view = self.define_view(&name, view).await?;
                catalog.metastore.create_entry(&name, &Entry::View(Box::new(view))).await
            }
            (_, IfExists::Keep) => Ok(()),
            (_, IfExists::Fail) => Err(already_exists(&name)),
            (Some(Entry::View(_)), IfExists::Replace) => {
                self.replace_view(&name, self.define_view(&name, view).await?).await
            }
            (Some(Entry::Table(_)), IfExists::Replace) => {
                let message = format!("{name} is a table, so it cannot become a view.");
                Err(Class::Analysis.error("EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE", message))
            }
        }
    }

    pub(super) async fn replace_view(&self, name: &TableName, view: View) -> Result<()> {
        self.catalog()?.metastore.alter_entry(name, &Entry::View(Box::new(view))).await?;
        self.session.uncache_view(&name.parts(), true)
    }

    /// Checks the query, and notes what it gives.
    pub(super) async fn define_view(&self, name: &TableName, view: PermanentView) -> Result<View> {
        let PermanentView { text, tree, columns, comment, properties, schema_mode } = view;
        if tree.reads(&|table| self.session.has_view(&[table.to_owned()])) {
            let message = format!("The permanent view {name} cannot read a temporary one.");
            return Err(Class::Analysis.error("INVALID_TEMP_OBJ_REFERENCE", message));
        }
        // Names that the statement gives stay, whatever the query's columns are called later.
        let schema_mode = match schema_mode {
            SchemaMode::Evolution if !columns.is_empty() => SchemaMode::TypeEvolution,
            mode => mode,
        };
        let settings = settings_to_keep(&self.settings());
        let inside = self.inside_view(name, &self.database, &settings)?;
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
        let mut view = View {
            query: text,
            database: self.database.clone(),
            settings,
            schema: DataType::struct_of(fields).to_json(),
            query_columns: of_query.into_iter().map(|field| field.name).collect(),
            comment,
            schema_mode,
            ..View::default()
        };
        PropertyChange::setting(properties).apply(&mut view.properties, &mut view.comment);
        Ok(view)
    }

    pub(super) async fn drop_permanent_view(&self, name: &TableName) -> Result<()> {
        self.catalog()?.remove(name).await?;
        self.session.uncache_view(&name.parts(), true)
    }

    pub(super) fn context_of_view(
        &self,
        database: &str,
        kept: &[(String, String)],
    ) -> Result<Context> {
        let present = Settings::clone(&self.settings());
        let settings = kept.iter().fold(present, |all, (key, value)| all.with(key, value));
        Ok(Context::new(&settings)?.in_database(database))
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
        Ok(Self {
            database: database.to_owned(),
            view_depth: self.view_depth + 1,
            permanent_views: [&self.permanent_views[..], std::slice::from_ref(name)].concat(),
            view_context: Some(Arc::new(self.context_of_view(database, kept)?)),
            ..Self::new(self.session, self.job)
        })
    }

    pub(super) async fn permanent_view(&self, name: &[String]) -> Result<Frame> {
        let gone = || Error::External(format!("The view {} was just dropped.", name.join(".")));
        let (name, view) = self.find_view(name).await?.ok_or_else(gone)?;
        let inside = self.inside_view(&name, &view.database, &view.settings)?;
        let rows = inside.build(&parse_query(&view.query)?).await?;
        let columns = match view.schema_mode {
            SchemaMode::Evolution => vec![Expr::star(Vec::new())],
            _ => inside.view_columns(&name, &view, &rows.fields(self.job).await?)?,
        };
        inside.steps(rows, [Step::Select(columns), Step::View(name.parts())]).await
    }

    /// Finds each column by its name among those that the query has by now, and casts it back.
    fn view_columns(&self, name: &TableName, view: &View, now: &[Field]) -> Result<Vec<ExprRef>> {
        let (context, mut unused) = (self.context(), Vec::from_iter((1..).zip(now)));
        let column = |(place, field): (usize, &Field)| {
            let wanted = view.query_columns.get(place);
            let is_wanted = |(_, it): &(i64, &Field)| {
                wanted.is_none_or(|wanted| context.rules.same_name(&it.name, wanted))
            };
            let Some(at) = unused.iter().position(is_wanted) else {
                let wanted = wanted.unwrap_or(&field.name);
                let message = format!("The query of the view {name} no longer gives `{wanted}`.");
                return Err(Class::Analysis.error("INCOMPATIBLE_VIEW_SCHEMA_CHANGE", message));
            };
            let (position, found) = unused.remove(at);
            let (from, to, value) = (&found.data_type, &field.data_type, Expr::Ordinal(position));
            let value = match view.schema_mode {
                _ if from == to => Arc::new(value),
                SchemaMode::Binding if !widens(from, to, &context.rules) => {
                    let (from, to) = (from.sql(), to.sql());
                    let message = format!(
                        "`{}` of the view {name} is {to}, and its query now gives {from}.",
                        field.name
                    );
                    return Err(Class::Analysis.error("CANNOT_UP_CAST_DATATYPE", message));
                }
                SchemaMode::Binding | SchemaMode::Compensation => Arc::new(value).cast(to.clone()),
                SchemaMode::TypeEvolution | SchemaMode::Evolution => Arc::new(value),
            };
            let (name, metadata) = (field.name.clone(), field.metadata.clone());
            Ok(Arc::new(Expr::Alias { value, name, metadata }))
        };
        view.fields()?.iter().enumerate().map(column).collect()
    }
}

/// Whether a cast keeps every value.
fn widens(from: &DataType, to: &DataType, rules: &Rules) -> bool {
    match (from, to) {
        (_, DataType::String) => !from.is_nested(),
        (DataType::String, _) => false,
        _ => wider_type(from, to, rules).is_some_and(|wider| wider.nullable() == to.nullable()),
    }
}
