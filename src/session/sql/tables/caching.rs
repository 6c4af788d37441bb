//! Caching by name: CACHE, UNCACHE and REFRESH TABLE, and what `spark.catalog` has for them.

use std::sync::Arc;

use super::reads_table;
use crate::catalog::TableName;
use crate::error::Result;
use crate::events::Job;
use crate::plan::{Name, StorageLevel};
use crate::session::Session;
use crate::session::sql::Builder;

impl Session {
    /// Unlike UNCACHE TABLE, this also removes the caches made from a view that SQL defined.
    pub async fn uncache_table(self: &Arc<Self>, name: &Name, job: &Job) -> Result<()> {
        let builder = Builder::new(self, job);
        if !self.view(name).is_some_and(|view| view.is_query()) {
            return builder.uncache(name, true).await;
        }
        let plan = builder.table(name).await?.relation()?.to_cache();
        self.caches.remove(|entry| entry.plan.contains(&plan))
    }

    /// Unlike DROP VIEW, this also uncaches the DataFrame behind the view. Returns whether there
    /// was one.
    pub async fn drop_temporary_view(self: &Arc<Self>, name: &Name, job: &Job) -> Result<bool> {
        if self.has_view(name) && !self.caches.is_empty() {
            // A view whose tables are gone cannot be built, but can be dropped.
            let _ = self.uncache_table(name, job).await;
        }
        self.drop_view(name)
    }

    pub(in crate::session::sql) fn refresh_table(&self, table: &TableName) -> Result<()> {
        self.caches.refresh(|entry| Ok(reads_table(&entry.relation, table)))
    }

    pub(in crate::session::sql) fn uncache_readers_of(&self, table: &TableName) -> Result<()> {
        self.caches.remove(|entry| Ok(reads_table(&entry.relation, table)))
    }
}

impl Builder<'_> {
    pub async fn cache(&self, name: &Name, level: StorageLevel, is_lazy: bool) -> Result<()> {
        let rows = self.table(name).await?;
        rows.persist(level)?;
        if is_lazy || level == StorageLevel::NONE { Ok(()) } else { rows.fill(self.job).await }
    }

    /// A table takes the caches that were made from it along, and a view does not.
    pub async fn uncache(&self, name: &Name, must_exist: bool) -> Result<()> {
        if self.session.has_view(name) {
            return self.table(name).await?.unpersist();
        }
        match self.table(name).await {
            Err(error) if !must_exist && error.condition() == Some("TABLE_OR_VIEW_NOT_FOUND") => {
                Ok(())
            }
            rows => {
                let plan = rows?.relation()?.to_cache();
                self.session.caches.remove(|entry| entry.plan.contains(&plan))
            }
        }
    }

    /// The files behind a view are listed again too, for every DataFrame that shares them.
    pub async fn refresh(&self, name: &Name) -> Result<()> {
        let relation = self.table(name).await?.relation()?;
        relation.sources().for_each(|source| source.refresh());
        if !self.session.has_view(name)
            && let Ok(table) = self.table_name(name)
        {
            // A reader's options make another plan of the same table.
            self.session.refresh_table(&table)?;
        }
        let plan = relation.to_cache();
        self.session.caches.refresh(|entry| entry.plan.contains(&plan))
    }
}
