//! The journal of one commit. Once it is written, any writer can finish that commit.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::StreamExt;
use serde::{Deserialize, Serialize};

use super::SUCCESS;
use crate::error::{Error, Result};
use crate::events::{Event, Job, Phase};
use crate::storage::folder::{Folder, Staged, WORK_DIR};

const VERSION: u64 = 1;
const CONCURRENT_PUBLISHES: usize = 32;

#[derive(Serialize, Deserialize)]
pub struct Journal {
    version: u64,
    add: Vec<Staged>,
    delete: Vec<String>,
    /// Whether `_SUCCESS` stood before the commit, and whether it should after.
    had_success: bool,
    mark_success: bool,
}

impl Journal {
    pub fn new(
        add: Vec<Staged>,
        delete: Vec<String>,
        had_success: bool,
        mark_success: bool,
    ) -> Self {
        Self { version: VERSION, add, delete, had_success, mark_success }
    }

    pub async fn commit(&self, folder: &dyn Folder, name: &str, job: &Job) -> Result<()> {
        folder.write(name, serde_json::to_vec(self).map_err(Error::internal)?).await?;
        let unfinished = |error| {
            Error::External(format!(
                "{error}\nThe commit to {folder} is journalled, and the next write there will finish it."
            ))
        };
        let failure = match self.publish(folder, job).await {
            Ok(true) => return self.complete(folder, name).await.map_err(unfinished),
            Ok(false) => Error::External(format!(
                "A file staged for {folder} was removed before the commit. Nothing was committed."
            )),
            Err(error) => error,
        };
        self.undo(folder, name).await.map_err(|_| {
            Error::External(format!(
                "{failure}\nThe commit to {folder} could not be undone. The next write there will \
                 finish or undo it, so look at the folder then before you repeat an append."
            ))
        })?;
        Err(failure)
    }

    /// Finishes a dead writer's commit, or undoes it if one of its new files is gone.
    pub async fn resume(folder: &dyn Folder, name: &str, job: &Job) -> Result<()> {
        let Some(content) = folder.read(name).await? else {
            return Ok(());
        };
        let journal = Self::parse(&content).map_err(|why| {
            Error::External(format!("Cannot finish the commit in {folder}/{name}: {why}."))
        })?;
        job.report(Event::Began(Phase::Committing));
        if journal.publish(folder, job).await? {
            return journal.complete(folder, name).await;
        }
        let present: HashSet<_> = folder.list("").await?.into_iter().collect();
        if journal.delete.iter().all(|old| present.contains(old)) {
            return journal.undo(folder, name).await;
        }
        Err(Error::External(format!(
            "A commit to {folder} was interrupted, and both old and new files have since been removed. \
             Check what the folder holds, then delete {name}."
        )))
    }

    /// The names that a reader passes over, given the files that are present: the old ones once
    /// every new one is in place, and until then the new ones. `None` if neither set is whole.
    pub fn invisible(&self, present: &HashSet<&str>) -> Option<Vec<&str>> {
        let new: Vec<_> = self.add.iter().map(|file| file.name.as_str()).collect();
        let old: Vec<_> = self.delete.iter().map(String::as_str).collect();
        let is_whole = |names: &[&str]| names.iter().all(|name| present.contains(name));
        if is_whole(&new) { Some(old) } else { is_whole(&old).then_some(new) }
    }

    pub fn parse(content: &[u8]) -> Result<Self, String> {
        let json: serde_json::Value =
            serde_json::from_slice(content).map_err(|error| error.to_string())?;
        if json["version"] != VERSION {
            return Err(format!(
                "its journal has version {}, which needs a newer firesteel",
                json["version"]
            ));
        }
        let journal: Self = serde_json::from_value(json).map_err(|error| error.to_string())?;
        let added = journal.add.iter().flat_map(|file| [&file.name, &file.work]);
        let leaves_folder = |name: &&String| name.split('/').any(|part| matches!(part, "" | ".."));
        if let Some(name) = added.chain(&journal.delete).find(leaves_folder) {
            return Err(format!("its journal names {name}, which is outside the folder"));
        }
        Ok(journal)
    }

    /// Returns whether every new file is in place. No request is under way when it returns.
    async fn publish(&self, folder: &dyn Folder, job: &Job) -> Result<bool> {
        folder.delete(vec![SUCCESS.to_owned()]).await?;
        job.report(Event::Expected(self.add.len() as u64));
        let failed = &AtomicBool::new(false);
        let publish = |index: usize| async move {
            if job.is_cancelled() || failed.load(Ordering::Relaxed) {
                return job.is_cancelled().then_some(Err(Error::Cancelled));
            }
            let outcome = folder.publish(&self.add[index]).await;
            failed.fetch_or(!matches!(outcome, Ok(true)), Ordering::Relaxed);
            job.report(Event::Advanced { units: 1, bytes: 0 });
            Some(outcome)
        };
        let outcomes: Vec<_> = futures::stream::iter(0..self.add.len())
            .map(publish)
            .buffer_unordered(CONCURRENT_PUBLISHES)
            .collect()
            .await;
        let published = outcomes
            .into_iter()
            .flatten()
            .try_fold(true, |all, outcome| outcome.map(|published| all && published))?;
        if published && !self.delete.is_empty() {
            job.unless_cancelled(folder.settle(&self.add)).await?;
        }
        if job.is_cancelled() { Err(Error::Cancelled) } else { Ok(published) }
    }

    async fn complete(&self, folder: &dyn Folder, name: &str) -> Result<()> {
        folder.delete(self.delete.clone()).await?;
        self.close(folder, name, self.mark_success).await?;
        folder.delete(self.work_files()).await
    }

    fn work_files(&self) -> Vec<String> {
        let names = self.add.iter().map(|file| file.work.clone());
        names.filter(|work| work.starts_with(WORK_DIR)).collect()
    }

    async fn undo(&self, folder: &dyn Folder, name: &str) -> Result<()> {
        // First, so that a request that was given up on cannot publish a file afterwards.
        folder.discard(self.work_files()).await?;
        folder.delete(self.add.iter().map(|file| file.name.clone()).collect()).await?;
        self.close(folder, name, self.had_success).await
    }

    async fn close(&self, folder: &dyn Folder, name: &str, success: bool) -> Result<()> {
        if success {
            folder.write(SUCCESS, Vec::new()).await?;
        }
        folder.delete(vec![name.to_owned()]).await
    }
}
