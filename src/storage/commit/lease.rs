//! Leases, by which writers to one folder keep out of each other's way.
//!
//! A writer creates its lease and then looks for others. Of two that race, at least one sees the
//! other, so the store needs no atomic operation, only listings that are up to date.

use std::any::Any;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::events::{Event, Job, Phase};
use crate::storage::folder::{Folder, WORK_DIR};
use crate::storage::input::parent;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Held throughout an append or an overwrite of partitions. These may run side by side.
    Append,
    /// Held throughout any other write, which must be alone.
    Replace,
    /// Held by one writer at a time, while it changes what readers see.
    Commit,
}

impl Role {
    pub fn lease_of(self, writer: &str) -> String {
        format!("{WORK_DIR}/{writer}{}", self.suffix())
    }

    fn suffix(self) -> &'static str {
        match self {
            Self::Append => ".append.lease",
            Self::Replace => ".replace.lease",
            Self::Commit => ".commit.lease",
        }
    }
}

/// A file in the hidden folder. Its name starts with the id of the write that made it.
pub struct WorkFile {
    pub name: String,
}

impl WorkFile {
    pub async fn list(folder: &dyn Folder) -> Result<Vec<Self>> {
        const KINDS: [&str; 6] = ["lease", "staged", "journal", "new", "aside", "_COPYING_"];
        let mut names = folder.list(WORK_DIR).await?;
        // Whatever else lies there is somebody's own, and must not be tidied away.
        names.retain(|name| {
            parent(name) == WORK_DIR
                && name.rsplit_once('.').is_some_and(|(_, kind)| KINDS.contains(&kind))
        });
        Ok(names.into_iter().map(|name| Self { name }).collect())
    }

    pub fn journal_of(writer: &str) -> String {
        format!("{WORK_DIR}/{writer}.journal")
    }

    pub fn writer(&self) -> &str {
        self.name.split(['/', '.']).nth(1).unwrap_or_default()
    }

    pub fn is_journal(&self) -> bool {
        self.name.ends_with(".journal")
    }

    pub fn role(&self) -> Option<Role> {
        [Role::Append, Role::Replace, Role::Commit]
            .into_iter()
            .find(|role| self.name.ends_with(role.suffix()))
    }
}

pub struct Lease {
    pub name: String,
    role: Role,
    _guard: Box<dyn Any + Send + Sync>,
}

impl Lease {
    pub async fn take(folder: &dyn Folder, writer: &str, role: Role) -> Result<Self> {
        let name = role.lease_of(writer);
        Ok(Self { _guard: folder.hold(&name).await?, name, role })
    }

    pub async fn release(self, folder: &dyn Folder) -> Result<()> {
        // A renewal must not bring it back.
        drop(self._guard);
        folder.delete(vec![self.name]).await
    }

    /// The other leases that cannot be held together with this one, whether alive or not.
    fn conflicts<'a>(&self, files: &'a [WorkFile]) -> Vec<&'a WorkFile> {
        let conflicts = |role| match (self.role, role) {
            (Role::Commit, _) | (_, Role::Commit) => self.role == role,
            _ => self.role == Role::Replace || role == Role::Replace,
        };
        let others = files.iter().filter(|file| file.name != self.name);
        others.filter(|file| file.role().is_some_and(conflicts)).collect()
    }

    /// Fails if a live writer cannot share the folder with this one.
    pub async fn refuse_rivals(&self, folder: &dyn Folder, job: &Job) -> Result<()> {
        const TIME_TO_YIELD: Duration = Duration::from_millis(500);
        let files = WorkFile::list(folder).await?;
        for rival in self.conflicts(&files) {
            job.report(Event::Began(Phase::WaitingForLock));
            let mut held = folder.is_held(&rival.name, &self.name, true).await?;
            // Of two writers that start together, the greater id yields.
            if held && self.name < rival.name {
                tokio::time::sleep(TIME_TO_YIELD).await;
                held = folder.is_held(&rival.name, &self.name, true).await?;
            }
            if held {
                let message = format!(
                    "Another job is writing to {folder} and holds its lock. Wait for it to end, or write to another path."
                );
                return Err(Error::External(message));
            }
        }
        Ok(())
    }

    /// Takes the commit lease, as soon as no live writer has it. Also gives the listing that showed
    /// so.
    pub async fn wait_for_turn(
        folder: &dyn Folder,
        writer: &str,
        job: &Job,
    ) -> Result<(Self, Vec<WorkFile>)> {
        loop {
            let lease = Self::take(folder, writer, Role::Commit).await?;
            let (files, mut free) = (WorkFile::list(folder).await?, true);
            for rival in lease.conflicts(&files) {
                free = free && !folder.is_held(&rival.name, &lease.name, false).await?;
            }
            if free {
                return Ok((lease, files));
            }
            lease.release(folder).await?;
            job.report(Event::Began(Phase::WaitingForLock));
            tokio::time::sleep(Duration::from_millis(rand::random_range(20..500))).await;
        }
    }
}
