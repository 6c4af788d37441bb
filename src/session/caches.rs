//! The plans that a session was asked to cache. Each serves every equal subplan of any query, until
//! it is removed, and is computed again after the session has changed what it read.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::TryStreamExt;
use parking_lot::{Mutex, MutexGuard};

use super::Frame;
use crate::error::Result;
use crate::events::Job;
use crate::optimize::CachedPlan;
use crate::plan::StorageLevel;
use crate::resolve::Relation;

pub(super) struct Entry {
    pub relation: Arc<Relation>,
    pub plan: CachedPlan,
    level: StorageLevel,
    /// The session that asked for it, whose temporary views are those that it names.
    owner: u64,
}

impl Entry {
    /// A job that is reading the rows keeps them until it ends.
    fn forget_rows(&mut self) {
        self.plan = self.relation.to_cache();
    }
}

#[derive(Default)]
pub struct Caches {
    /// An application's sessions share them.
    entries: Arc<Mutex<Vec<Entry>>>,
    owner: u64,
}

impl Caches {
    pub(super) fn for_new_session(&self) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self { entries: self.entries.clone(), owner: NEXT.fetch_add(1, Ordering::Relaxed) }
    }

    /// Whether a view's name means the same here as in the entry. Only a global view's has two parts.
    pub(super) fn agrees_on_view(&self, entry: &Entry, name: &[String]) -> bool {
        entry.owner == self.owner || name.len() > 1
    }

    /// The entries, for the schemas that their sources have by now.
    fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        let mut entries = self.entries.lock();
        // A plan that a wider schema has made invalid is of no use to any query.
        entries.retain_mut(|entry| {
            let Ok(relation) = entry.relation.refreshed() else { return false };
            if !Arc::ptr_eq(&relation, &entry.relation) {
                entry.relation = relation;
                entry.forget_rows();
            }
            true
        });
        entries
    }

    pub(super) fn plans(&self) -> Vec<CachedPlan> {
        self.entries().iter().map(|entry| entry.plan.clone()).collect()
    }

    /// As in Spark, a plan that is cached already keeps its level.
    fn add(&self, relation: Arc<Relation>, level: StorageLevel) -> Result<()> {
        let (plan, mut entries) = (relation.to_cache(), self.entries());
        if level != StorageLevel::NONE && find(&entries, &plan)?.is_none() {
            entries.push(Entry { relation, plan, level, owner: self.owner });
        }
        Ok(())
    }

    pub(super) fn remove(&self, is_chosen: impl Fn(&Entry) -> Result<bool>) -> Result<()> {
        let mut entries = self.entries();
        let mut chosen = entries.iter().map(is_chosen).collect::<Result<Vec<_>>>()?.into_iter();
        entries.retain(|_| chosen.next() == Some(false));
        Ok(())
    }

    /// Has the chosen plans computed again when they are next used.
    pub(super) fn refresh(&self, is_stale: impl Fn(&Entry) -> Result<bool>) -> Result<()> {
        for entry in self.entries().iter_mut() {
            if is_stale(entry)? {
                entry.forget_rows();
            }
        }
        Ok(())
    }

    /// The cached relation of a view that was just built again from its text, which may have drawn
    /// other seeds, or met other settings.
    pub(super) fn earlier_build_of(&self, view: &Relation) -> Option<Arc<Relation>> {
        let entries = self.entries();
        let name = view.view()?;
        let is_same = |entry: &&Entry| {
            entry.relation.view() == Some(name) && self.agrees_on_view(entry, name)
        };
        let cached = entries.iter().find(is_same)?;
        (cached.plan.looks_like(&view.to_cache()) && cached.relation.fields() == view.fields())
            .then(|| cached.relation.clone())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.lock().is_empty()
    }

    pub fn clear(&self) {
        self.entries.lock().clear();
    }
}

fn find<'a>(entries: &'a [Entry], plan: &CachedPlan) -> Result<Option<&'a Entry>> {
    for entry in entries {
        if entry.plan.is_same(plan)? {
            return Ok(Some(entry));
        }
    }
    Ok(None)
}

impl Frame {
    pub fn persist(&self, level: StorageLevel) -> Result<()> {
        self.session.caches.add(self.relation()?, level)
    }

    /// The caches that were made from this one keep their rows.
    pub fn unpersist(&self) -> Result<()> {
        let plan = self.relation()?.to_cache();
        self.session.caches.remove(|entry| entry.plan.is_same(&plan))
    }

    pub fn storage_level(&self) -> Result<StorageLevel> {
        let (plan, entries) = (self.relation()?.to_cache(), self.session.caches.entries());
        Ok(find(&entries, &plan)?.map_or(StorageLevel::NONE, |entry| entry.level))
    }

    /// Computes the rows of a DataFrame that is cached or that keeps them.
    pub(super) async fn fill(&self, job: &Job) -> Result<()> {
        // A cache takes in all its partitions before it gives the first row of any.
        self.run(job, async |_, plan, _| match plan.partitions() {
            0 => Ok(()),
            _ => plan.read(0).try_next().await.map(drop),
        })
        .await
    }

    /// The rows as they are now, or else at their first use. No write refreshes them, and they last
    /// as long as some DataFrame reads them.
    pub async fn checkpoint(&self, is_eager: bool, job: &Job) -> Result<Self> {
        let kept = Self::sharing(self.session.clone(), self.relation()?);
        kept.keep_rows()?;
        if !is_eager {
            return Ok(kept);
        }
        kept.fill(job).await?;
        Ok(Self::sharing(self.session.clone(), kept.relation()?.without_past()))
    }
}
