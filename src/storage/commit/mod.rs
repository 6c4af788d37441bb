//! The commit protocol: new files appear only when all are written, and old ones go only after
//! that. `docs/commit.md` describes it, and the files that it keeps in the hidden folder.

mod journal;
mod lease;
mod stager;

use std::collections::HashSet;
use std::time::Duration;

use uuid::Uuid;

use super::folder::{Folder, Staged, WORK_DIR};
use crate::error::{Class, Error, Result};
use crate::events::{Event, Job, Phase};
use crate::plan::SaveMode;
use crate::settings::Options;
pub(super) use journal::Journal;
use lease::{Lease, Role, WorkFile};
pub use stager::{PortableStager, Stager};

const SUCCESS: &str = "_SUCCESS";

/// How long a write that failed or was cancelled tidies up. The next writer removes the rest.
const CLEANUP_AFTER_FAILURE: Duration = Duration::from_secs(30);
const CLEANUP_AFTER_CANCEL: Duration = Duration::from_millis(600);

/// One write to a folder, from taking its lease to releasing it.
pub struct Output {
    stager: Stager,
    mode: SaveMode,
    mark_success: bool,
    lease: Lease,
    job: Job,
}

impl Output {
    /// Checks access, takes the lease and finishes what a dead writer left, all before any row is
    /// read. Returns `None` if the save mode says to write nothing.
    pub async fn begin(
        path: &str,
        mode: SaveMode,
        hadoop: &Options,
        job: &Job,
    ) -> Result<Option<Self>> {
        let mark_success = hadoop.flag("mapreduce.fileoutputcommitter.marksuccessfuljobs", true)?;
        let folder = job.unless_cancelled(super::open_folder(path, mode, hadoop)).await?;
        let must_be_new = matches!(mode, SaveMode::ErrorIfExists | SaveMode::Ignore);
        let existed = job.unless_cancelled(folder.exists()).await?;
        // A folder that a writer is in, or died in, may hold no output at all.
        if must_be_new && existed && job.unless_cancelled(folder.list(WORK_DIR)).await?.is_empty() {
            return already_exists(mode, &*folder);
        }
        let id = Uuid::new_v4().to_string();
        let shares_folder = matches!(mode, SaveMode::Append | SaveMode::OverwritePartitions);
        let role = if shares_folder { Role::Append } else { Role::Replace };
        let lease = job.unless_cancelled(Lease::take(&*folder, &id, role)).await?;
        let durable =
            existed && matches!(mode, SaveMode::Overwrite | SaveMode::OverwritePartitions);
        let stager = Stager::new(folder.clone(), id, lease.name.clone(), durable);
        let output = Self { stager, mode, mark_success, lease, job: job.clone() };
        let prepare = async {
            output.lease.refuse_rivals(&*folder, job).await?;
            output.enter().await?.release(&*folder).await?;
            Ok(!must_be_new || output.visible_files().await?.is_empty())
        };
        match job.unless_cancelled(prepare).await {
            Ok(true) => Ok(Some(output)),
            refusal => {
                output.abort().await;
                refusal.and_then(|_| already_exists(mode, &*folder))
            }
        }
    }

    /// Starts an attempt at writing the files, and discards those of the last one.
    pub async fn attempt(&mut self) -> Result<Stager> {
        if self.stager.is_active().await {
            self.discard_staged(&[]).await?;
        }
        self.stager.activate();
        Ok(self.stager.clone())
    }

    fn folder(&self) -> &dyn Folder {
        &*self.stager.folder
    }

    async fn visible_files(&self) -> Result<Vec<String>> {
        let mut files = self.folder().list("").await?;
        files.retain(|name| name.split_once('/').is_none_or(|(top, _)| top != WORK_DIR));
        Ok(files)
    }

    /// Takes the commit lease. With it, any journal is a dead writer's, so it is finished; then
    /// whatever else dead writers left is discarded.
    async fn enter(&self) -> Result<Lease> {
        let folder = self.folder();
        let turn = Lease::wait_for_turn(folder, &self.stager.id, &self.job).await?;
        let files = WorkFile::list(folder).await?;
        let mut alive = HashSet::from([self.stager.id.as_str()]);
        for file in &files {
            if file.is_journal() {
                Journal::resume(folder, &file.name, &self.job).await?;
            } else if file.role().is_some()
                && !alive.contains(file.writer())
                && folder.is_held(&file.name, &turn.name, false).await?
            {
                alive.insert(file.writer());
            }
        }
        let abandoned = files.iter().filter(|file| !alive.contains(file.writer()));
        let dead: HashSet<_> = abandoned.clone().map(WorkFile::writer).collect();
        // Once a dead writer's files are gone, nobody knows to look for its uploads.
        for writer in dead {
            folder.discard_unrecorded(writer, !self.stager.is_active().await).await;
        }
        discard(folder, abandoned).await?;
        Ok(turn)
    }

    async fn discard_staged(&self, keep: &[Staged]) -> Result<()> {
        self.stager.deactivate().await;
        let keep: HashSet<_> = keep.iter().map(|file| file.work.as_str()).collect();
        let files = WorkFile::list(self.folder()).await?;
        let ours =
            files.iter().filter(|file| file.writer() == self.stager.id && file.role().is_none());
        discard(self.folder(), ours.filter(|file| !keep.contains(file.name.as_str()))).await
    }

    /// Publishes the files. Cancelling undoes that until old files start to go; from then on the
    /// commit runs to its end.
    pub async fn commit(self, files: Vec<Staged>) -> Result<()> {
        let outcome = self.try_commit(files).await;
        match outcome {
            Ok(()) => self.finish(true).await,
            Err(_) => {
                self.abort().await;
                outcome
            }
        }
    }

    async fn try_commit(&self, files: Vec<Staged>) -> Result<()> {
        let prepare = async {
            let turn = self.enter().await?;
            if self.folder().read(&self.lease.name).await?.is_none() {
                let message = format!(
                    "This write stalled for so long that another took over {}. Nothing was committed.",
                    self.folder()
                );
                return Err(Error::External(message));
            }
            self.job.report(Event::Began(Phase::Committing));
            self.discard_staged(&files).await?;
            let had_success = self.folder().read(SUCCESS).await?.is_some();
            let delete = self.replaced_by(&files).await?;
            Ok((turn, Journal::new(files, delete, had_success, self.mark_success)))
        };
        let (_turn, journal) = self.job.unless_cancelled(prepare).await?;
        journal.commit(self.folder(), &WorkFile::journal_of(&self.stager.id), &self.job).await
    }

    /// The old files that go once the new ones are in place.
    async fn replaced_by(&self, new: &[Staged]) -> Result<Vec<String>> {
        let mut old = match self.mode {
            SaveMode::Overwrite | SaveMode::OverwritePartitions => self.visible_files().await?,
            _ => Vec::new(),
        };
        old.retain(|name| name != SUCCESS);
        if self.mode == SaveMode::OverwritePartitions {
            let written: HashSet<_> = new.iter().map(|file| super::parent(&file.name)).collect();
            old.retain(|name| name.match_indices('/').any(|(at, _)| written.contains(&name[..at])));
        }
        Ok(old)
    }

    /// Gives the write up and leaves the folder as it was.
    pub async fn abort(self) {
        let patience =
            if self.job.is_cancelled() { CLEANUP_AFTER_CANCEL } else { CLEANUP_AFTER_FAILURE };
        // The error that ended the write matters more than one from here.
        let _ = tokio::time::timeout(patience, tokio::spawn(self.finish(false))).await;
    }

    async fn finish(self, committed: bool) -> Result<()> {
        let folder = self.stager.folder.clone();
        // What cannot be removed now, the next writer removes. To fail a committed append for it
        // would invite a second one.
        let _ = self.remove_work_files().await;
        folder.close(committed).await
    }

    async fn remove_work_files(self) -> Result<()> {
        let Self { stager, lease, .. } = self;
        let Stager { folder, id, .. } = &stager;
        stager.deactivate().await;
        let mut ours = WorkFile::list(&**folder).await?;
        ours.retain(|file| file.writer() == id);
        // A commit that could be neither finished nor undone keeps its files for the next writer.
        let unfinished = ours.iter().any(WorkFile::is_journal);
        if (stager.was_lent() || folder.may_hold_unrecorded()) && !unfinished {
            let is_alone = ours.iter().any(|file| file.role() == Some(Role::Replace));
            folder.discard_unrecorded(id, is_alone).await;
        }
        // A renewal must not bring the lease back.
        drop(lease);
        discard(&**folder, ours.iter().filter(|file| !unfinished || file.role().is_some())).await
    }
}

async fn discard(folder: &dyn Folder, files: impl Iterator<Item = &WorkFile>) -> Result<()> {
    let (leases, rest): (Vec<_>, Vec<_>) = files.partition(|file| file.role().is_some());
    let names = |files: Vec<&WorkFile>| files.into_iter().map(|file| file.name.clone()).collect();
    // Leases go first, so that a writer that only seemed dead finds out.
    folder.delete(names(leases)).await?;
    folder.discard(names(rest)).await
}

fn already_exists(mode: SaveMode, folder: &dyn Folder) -> Result<Option<Output>> {
    let message = format!(
        "The path {folder} already exists. Use mode(\"overwrite\") to replace it, or mode(\"append\") to add to it."
    );
    match mode {
        SaveMode::Ignore => Ok(None),
        _ => Err(Class::Analysis.error("PATH_ALREADY_EXISTS", message)),
    }
}
