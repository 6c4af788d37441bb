//! Temporary views, and the caches that CACHE TABLE gives them.

use std::sync::Arc;

use super::reads_table;
use crate::catalog::TableName;
use crate::error::{Class, Result};
use crate::plan::{
    COMMENT_KEY, Expr, GLOBAL_VIEWS, IfExists, Metadata, Name, ReadRequest, Step, Tree, ViewBody,
    ViewColumn,
};
use crate::resolve::Relation;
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
    },
    /// It keeps to the files that it found, until REFRESH TABLE.
    Source {
        request: Arc<ReadRequest>,
        rows: Arc<Relation>,
    },
    Cached {
        rows: Arc<Relation>,
        definition: Box<View>,
    },
}

impl View {
    /// Frees the rows that CACHE TABLE kept.
    fn uncache(&mut self) {
        if let Self::Cached { rows, definition } = self.clone() {
            rows.cache().into_iter().for_each(|cache| cache.release());
            *self = *definition;
        }
    }

    fn is_query(&self) -> bool {
        matches!(self, Self::Query { .. })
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
        self.names.views.lock().get(&key).cloned()
    }

    pub fn has_view(&self, name: &[String]) -> bool {
        self.view(name).is_some()
    }

    fn set_view(&self, name: &[String], view: View) {
        let key = self.view_key(name);
        self.names.views.lock().insert(key, view);
    }

    fn put_view(&self, name: &[String], view: View, if_exists: IfExists) -> Result<()> {
        if name.len() > 1 + usize::from(name[0] == GLOBAL_VIEWS) {
            return Err(Class::Analysis.error(
                "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS",
                "A temporary view's name has one part.",
            ));
        }
        match (self.has_view(name), if_exists) {
            (true, IfExists::Fail) => Err(Class::Analysis.error(
                "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS",
                format!("The view `{}` already exists.", name.join(".")),
            )),
            (true, IfExists::Keep) => Ok(()),
            (exists, _) => {
                self.set_view(name, view);
                if exists {
                    self.uncache_queries();
                }
                Ok(())
            }
        }
    }

    /// Returns whether there was one.
    pub fn drop_view(&self, name: &[String]) -> bool {
        let key = self.view_key(name);
        let dropped = self.names.views.lock().remove(&key);
        let Some(mut view) = dropped else { return false };
        view.uncache();
        self.uncache_queries();
        true
    }

    fn uncache_views(&self, is_stale: impl Fn(&Relation, &View) -> bool) {
        for view in self.names.views.lock().values_mut() {
            if matches!(&*view, View::Cached { rows, definition } if is_stale(rows, definition)) {
                view.uncache();
            }
        }
    }

    /// For when a view has changed, which any query may name.
    fn uncache_queries(&self) {
        self.uncache_views(|_, definition| definition.is_query());
    }

    pub(in crate::session::sql) fn uncache_views_of(&self, table: &TableName) {
        self.uncache_views(|rows, _| reads_table(rows, table));
    }
}

impl Frame {
    pub fn create_view(&self, name: &Name, if_exists: IfExists) -> Result<()> {
        self.session.put_view(name, View::Frame(self.relation()?), if_exists)
    }
}

impl Builder<'_> {
    pub(super) async fn view(&self, view: View, name: &[String]) -> Result<Frame> {
        match view {
            View::Frame(rows) | View::Source { rows, .. } | View::Cached { rows, .. } => {
                Ok(Frame::sharing(self.session.clone(), rows))
            }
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

    async fn source_view(&self, request: Arc<ReadRequest>) -> Result<View> {
        let rows = self.session.read(&request, self.job).await?;
        let rows = match request.schema {
            Some(_) => self.with_chars_padded(rows).await?,
            None => rows,
        };
        Ok(View::Source { request, rows: rows.relation()? })
    }

    pub async fn create_view(
        &self,
        name: &Name,
        body: ViewBody,
        if_exists: IfExists,
    ) -> Result<()> {
        let tree = match body {
            ViewBody::Source(request) => {
                let view = self.source_view(Arc::new(request)).await?;
                return self.session.put_view(name, view, if_exists);
            }
            ViewBody::Permanent(view) => {
                return Box::pin(self.create_permanent_view(name, view, if_exists)).await;
            }
            ViewBody::Query(tree, columns) => self.with_columns(tree, columns).await?,
        };
        let view = View::Query { tree: Arc::new(tree), database: self.database.clone() };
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

    /// A table's files are read at each action, so only a view is cached.
    pub async fn cache(&self, name: &Name, is_lazy: bool) -> Result<()> {
        let Some(view) = self.session.view(name) else {
            return self.table(name).await.map(drop);
        };
        let rows = self.view(view.clone(), name).await?;
        if rows.relation()?.cache().is_none() {
            rows.cache()?;
            let cached = View::Cached { rows: rows.relation()?, definition: Box::new(view) };
            self.session.set_view(name, cached);
        }
        if is_lazy { Ok(()) } else { rows.count(self.job).await.map(drop) }
    }

    pub async fn uncache(&self, name: &Name, must_exist: bool) -> Result<()> {
        match self.session.view(name) {
            Some(mut view) => {
                release(&mut view);
                self.session.set_view(name, view);
                Ok(())
            }
            None if must_exist => self.table(name).await.map(drop),
            None => Ok(()),
        }
    }

    pub fn clear_cache(&self) {
        self.session.names.views.lock().values_mut().for_each(release);
    }

    pub async fn refresh(&self, name: &Name) -> Result<()> {
        let Some(mut view) = self.session.view(name) else {
            if self.find_view(name).await?.is_none() {
                self.session.uncache_views_of(&self.stored(name).await?.0);
            }
            return Ok(());
        };
        view.uncache();
        if let View::Source { request, .. } = &view {
            view = self.source_view(request.clone()).await?;
        }
        self.session.put_view(name, view, IfExists::Replace)
    }
}

/// Frees a view's rows, whether CACHE TABLE or its DataFrame's `cache` kept them.
fn release(view: &mut View) {
    view.uncache();
    if let View::Frame(rows) = view {
        rows.cache().into_iter().for_each(|cache| cache.release());
    }
}
