//! Temporary views.

use std::sync::Arc;

use crate::error::{Class, Result};
use crate::plan::{
    COMMENT_KEY, Expr, GLOBAL_VIEWS, IfExists, Metadata, Name, ReadRequest, Step, Tree, ViewBody,
    ViewColumn,
};
use crate::resolve::Relation;
use crate::session::caches::Entry;
use crate::session::sql::permanent_views::settings_to_keep;
use crate::session::sql::{Builder, MAX_VIEW_DEPTH};
use crate::session::{Frame, Session};

#[derive(Clone)]
pub(super) enum View {
    Frame(Arc<Relation>),
    /// Built again at each use, so that it sees the views and tables that its names mean by then.
    /// They are looked for in the database that was current when it was defined.
    Query {
        tree: Arc<Tree>,
        database: String,
        settings: Vec<(String, String)>,
    },
}

impl View {
    pub fn is_query(&self) -> bool {
        matches!(self, Self::Query { .. })
    }

    fn is_same(&self, other: &Self) -> Result<bool> {
        let (Self::Frame(own), Self::Frame(other)) = (self, other) else { return Ok(false) };
        own.to_cache().is_same(&other.to_cache())
    }
}

impl Session {
    fn view_key(&self, name: &[String]) -> String {
        match self.configuration().context.rules.case_sensitive {
            true => name.join("."),
            false => name.join(".").to_lowercase(),
        }
    }

    pub(super) fn view(&self, name: &[String]) -> Option<View> {
        let key = self.view_key(name);
        self.names.views_like(name).get(&key).cloned()
    }

    pub fn has_view(&self, name: &[String]) -> bool {
        self.view(name).is_some()
    }

    fn set_view(&self, name: &[String], view: View) {
        let key = self.view_key(name);
        self.names.views_like(name).insert(key, view);
    }

    fn put_view(&self, name: &[String], view: View, if_exists: IfExists) -> Result<()> {
        if name.len() > 1 + usize::from(name[0] == GLOBAL_VIEWS) {
            return Err(Class::Analysis.error(
                "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS",
                "A temporary view's name has one part.",
            ));
        }
        match (self.view(name), if_exists) {
            (None, _) => {}
            (_, IfExists::Fail) => {
                return Err(Class::Analysis.error(
                    "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS",
                    format!("The view `{}` already exists.", name.join(".")),
                ));
            }
            (_, IfExists::Keep) => return Ok(()),
            (Some(old), IfExists::Replace) if self.caches.is_empty() || old.is_same(&view)? => {}
            (_, IfExists::Replace) => self.uncache_view(name, true)?,
        }
        self.set_view(name, view);
        Ok(())
    }

    /// Returns whether there was one.
    pub(in crate::session::sql) fn drop_view(&self, name: &[String]) -> Result<bool> {
        let key = self.view_key(name);
        let dropped = self.names.views_like(name).remove(&key);
        let Some(view) = dropped else { return Ok(false) };
        self.uncache_view(name, view.is_query()).map(|()| true)
    }

    pub(in crate::session::sql) fn rename_view(&self, name: &Name, new_name: &Name) -> Result<()> {
        let Some(view) = self.view(name) else { return Ok(()) };
        let new_name = [&name[..name.len() - 1], &new_name[new_name.len() - 1..]].concat();
        self.put_view(&new_name, view, IfExists::Fail)?;
        self.drop_view(name).map(drop)
    }

    /// Removes the cache that was made by the view's name, and those of the views over it. With
    /// `cascades`, it removes all that name the view.
    pub(in crate::session::sql) fn uncache_view(
        &self,
        name: &[String],
        cascades: bool,
    ) -> Result<()> {
        let key = self.view_key(name);
        let is_named = |other: &[String]| self.view_key(other) == key;
        self.caches.remove(|entry @ Entry { relation, .. }| {
            Ok(self.caches.agrees_on_view(entry, name)
                && (cascades || relation.view().is_some())
                && relation.views().any(is_named))
        })
    }
}

impl Frame {
    pub fn create_view(&self, name: &Name, if_exists: IfExists) -> Result<()> {
        self.session.put_view(name, View::Frame(self.relation()?), if_exists)
    }
}

impl Builder<'_> {
    pub(super) async fn named_view(&self, view: View, name: &[String]) -> Result<Frame> {
        let is_query = view.is_query();
        let rows = self.view(view, name).await?.then(Step::View(name.to_vec()), self.job).await?;
        if is_query && let Some(cached) = self.session.caches.earlier_build_of(&*rows.relation()?) {
            return Ok(Frame::sharing(self.session.clone(), cached));
        }
        Ok(rows)
    }

    async fn view(&self, view: View, name: &[String]) -> Result<Frame> {
        match view {
            View::Frame(rows) => Ok(Frame::sharing(self.session.clone(), rows)),
            View::Query { .. } if self.view_depth >= MAX_VIEW_DEPTH => Err(Class::Analysis.error(
                "RECURSIVE_VIEW",
                format!("The view `{}` is defined by itself.", name.join(".")),
            )),
            View::Query { tree, database, settings } => {
                let (view_depth, mut view_context) = (self.view_depth + 1, None);
                if settings != settings_to_keep(&self.settings()) {
                    let mut context = self.context_of_view(&database, &settings)?;
                    context.variables = self.session.configuration().context.variables.clone();
                    view_context = Some(Arc::new(context));
                }
                Self { database, view_depth, view_context, ..Self::new(self.session, self.job) }
                    .build(&tree)
                    .await
            }
        }
    }

    async fn source_view(&self, request: &ReadRequest) -> Result<View> {
        let rows = self.session.read(request, self.job).await?;
        let rows = match request.schema {
            Some(_) => self.with_chars_padded(rows).await?,
            None => rows,
        };
        Ok(View::Frame(rows.relation()?))
    }

    pub async fn create_view(
        &self,
        name: &Name,
        body: ViewBody,
        if_exists: IfExists,
    ) -> Result<()> {
        let tree = match body {
            ViewBody::Source(request) => {
                let view = self.source_view(&request).await?;
                return self.session.put_view(name, view, if_exists);
            }
            ViewBody::Permanent(view) => {
                return Box::pin(self.create_permanent_view(name, view, if_exists)).await;
            }
            ViewBody::Query(tree, columns) => self.with_columns(tree, columns).await?,
        };
        let (database, settings) = (self.database.clone(), settings_to_keep(&self.settings()));
        let view = View::Query { tree: Arc::new(tree), database, settings };
        let old = self.session.view(name);
        self.session.put_view(name, view.clone(), if_exists)?;
        // A new definition may name the view that it replaces.
        let outcome = self.view(view, name).await.map(drop);
        if let (Err(_), Some(old)) = (&outcome, old) {
            self.session.set_view(name, old);
        }
        outcome
    }

    /// Checks a view's query, and gives it the view's names and comments.
    pub async fn with_columns(&self, tree: Tree, columns: Vec<ViewColumn>) -> Result<Tree> {
        let rows = self.build(&tree).await?;
        if columns.is_empty() {
            return Ok(tree);
        }
        let count = rows.fields(self.job).await?.len();
        if count != columns.len() {
            let condition = match count > columns.len() {
                true => "CREATE_VIEW_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS",
                false => "CREATE_VIEW_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
            };
            let message =
                format!("The view names {} columns, but its query has {count}.", columns.len());
            return Err(Class::Analysis.error(condition, message));
        }
        let names = columns.iter().map(|column| column.name.clone()).collect();
        let commented = columns.into_iter().map(|ViewColumn { name, comment }| {
            let entry = comment.map(|text| (COMMENT_KEY.to_owned(), text.into()));
            let metadata = entry.map(|entry| Arc::new(Metadata::from_iter([entry])));
            Arc::new(Expr::Alias { value: Expr::named(&name), name, metadata })
        });
        Ok(tree.then(Step::RenameAll(names)).then(Step::Select(commented.collect())))
    }
}
