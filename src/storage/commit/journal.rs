//! The journal of one commit. Once it is written, any writer can finish that commit.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};

use futures::StreamExt;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::events::{Event, Job, Phase};
use crate::storage::folder::{Folder, SUCCESS, Staged, WORK_DIR};
use crate::storage::removal::{folders_above, leaves_folder, newer_file};

const VERSION: u64 = 1;
const CONCURRENT_PUBLISHES: usize = 32;

#[derive(Serialize, Deserialize)]
pub struct Journal {
    version: u64,
    add: Vec<Staged>,
    delete: Vec<String>,
    /// Empty folders and folders' markers, each with a slash at its end.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    delete_folders: Vec<String>,
    /// Whether `_SUCCESS` stood before the commit, and whether it should after.
    had_success: bool,
    mark_success: bool,
}

impl Journal {
    pub fn new(add: Vec<Staged>, old: Vec<String>, had_success: bool, mark_success: bool) -> Self {
        let (delete_folders, delete) = old.into_iter().partition(|name| name.ends_with('/'));
        Self { version: VERSION, add, delete, delete_folders, had_success, mark_success }
    }

    pub async fn commit(&self, folder: &dyn Folder, name: &str, job: &Job) -> Result<()> {
        folder.write(name, serde_json::to_vec(self).map_err(Error::internal)?).await?;
        let unfinished = |error| {
            Error::External(format!(
                "{error}\nThe commit to {folder} is journalled, and the next write there will finish it."
            ))
        };
        let failure = match self.publish(folder, name, job).await {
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
        let journal =
            Self::parse(&content).and_then(|journal| journal.check_names(folder).map(|()| journal));
        let journal = journal.map_err(|why| {
            Error::External(format!("Cannot finish the commit in {folder}/{name}: {why}."))
        })?;
        if let Some(newer) = newer_file(folder, name, &journal.add, &journal.delete).await? {
            return Err(Error::External(format!(
                "A commit to {folder} was interrupted, and {newer} has since been written there. To \
                 finish the commit could lose it. Check what the folder holds, then delete {name}."
            )));
        }
        job.report(Event::Began(Phase::Committing));
        if journal.publish(folder, name, job).await? {
            return journal.complete(folder, name).await;
        }
        if journal.has_all_old_files(folder, name).await? {
            return journal.undo(folder, name).await;
        }
        Err(Error::External(format!(
            "A commit to {folder} was interrupted, and both old and new files have since been removed. \
             Check what the folder holds, then delete {name}."
        )))
    }

    async fn has_all_old_files(&self, folder: &dyn Folder, name: &str) -> Result<bool> {
        let mut present: HashSet<_> = folder.list("").await?.into_iter().collect();
        present.extend(self.in_the_way(name).into_iter().map(|(old, _)| old));
        for old in self.delete.iter().filter(|old| !present.contains(*old)) {
            // A listing does not follow links.
            if folder.status(old).await?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The old files and links whose names the new files need for folders, each with the hidden
    /// name under which it waits for the commit to end.
    fn in_the_way(&self, name: &str) -> Vec<(String, String)> {
        let needed: HashSet<_> =
            self.add.iter().flat_map(|file| folders_above(&file.name)).collect();
        let old = self.delete.iter().filter(|old| needed.contains(old.as_str()));
        old.enumerate().map(|(at, old)| (old.clone(), format!("{name}.{at}.aside"))).collect()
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
        serde_json::from_value(json).map_err(|error| error.to_string())
    }

    /// Fails if the journal could touch what is not the folder's.
    fn check_names(&self, folder: &dyn Folder) -> Result<(), String> {
        let added = self.add.iter().flat_map(|file| [&file.name, &file.work]);
        let mut names = added.chain(&self.delete).chain(&self.delete_folders);
        if let Some(name) = names.find(|name| leaves_folder(folder, name)) {
            return Err(format!("its journal names {name}, which is outside the folder"));
        }
        Ok(())
    }

    /// Returns whether every new file is in place. No request is under way when it returns.
    async fn publish(&self, folder: &dyn Folder, name: &str, job: &Job) -> Result<bool> {
        folder.delete(vec![SUCCESS.to_owned()]).await?;
        for (old, aside) in self.in_the_way(name) {
            folder.move_file(&old, &aside).await?;
        }
        let published = publish_all(folder, &self.add, job).await?;
        if published && !self.delete.is_empty() {
            job.unless_cancelled(folder.settle(&self.add)).await?;
        }
        if job.is_cancelled() { Err(Error::Cancelled) } else { Ok(published) }
    }

    async fn complete(&self, folder: &dyn Folder, name: &str) -> Result<()> {
        folder.delete([&self.delete[..], &self.delete_folders[..]].concat()).await?;
        mark(folder, self.mark_success).await?;
        // Whoever finishes this commit again finds its files in place, and needs no work file.
        folder.delete([vec![name.to_owned()], self.work_files()].concat()).await?;
        folder.delete(self.in_the_way(name).into_iter().map(|(_, aside)| aside).collect()).await
    }

    /// The files of a group share one.
    fn work_files(&self) -> Vec<String> {
        let names: BTreeSet<_> = self.add.iter().map(|file| &file.work).collect();
        names.into_iter().filter(|work| work.starts_with(WORK_DIR)).cloned().collect()
    }

    async fn undo(&self, folder: &dyn Folder, name: &str) -> Result<()> {
        // First, so that a request that was given up on cannot publish a file afterwards.
        folder.discard(self.work_files()).await?;
        folder.delete(self.add.iter().map(|file| file.name.clone()).collect()).await?;
        for (old, aside) in self.in_the_way(name) {
            folder.move_file(&aside, &old).await?;
        }
        mark(folder, self.had_success).await?;
        folder.delete(vec![name.to_owned()]).await
    }
}

async fn mark(folder: &dyn Folder, success: bool) -> Result<()> {
    if success { folder.write(SUCCESS, Vec::new()).await } else { Ok(()) }
}

/// Returns whether every file is in place. No request is under way when it returns.
pub async fn publish_all(folder: &dyn Folder, files: &[Staged], job: &Job) -> Result<bool> {
    job.report(Event::Expected(files.len() as u64));
    let failed = &AtomicBool::new(false);
    let publish = |index: usize| async move {
        if job.is_cancelled() || failed.load(Ordering::Relaxed) {
            return job.is_cancelled().then_some(Err(Error::Cancelled));
        }
        let outcome = folder.publish(&files[index]).await;
        failed.fetch_or(!matches!(outcome, Ok(true)), Ordering::Relaxed);
        job.report(Event::Advanced { units: 1, bytes: 0 });
        Some(outcome)
    };
    let publishing = futures::stream::iter(0..files.len()).map(publish);
    let outcomes: Vec<_> = publishing.buffer_unordered(CONCURRENT_PUBLISHES).collect().await;
    outcomes.into_iter().flatten().try_fold(true, |all, outcome| Ok(outcome? && all))
}
