//! The commit protocol: new files appear only when all are written, and old ones go only after
//! that. `docs/commit.md` describes it, and the files that it keeps in the hidden folder.

mod journal;
mod lease;
mod stager;

use std::collections::HashSet;
use std::time::Duration;

use uuid::Uuid;

use super::folder::{Folder, SUCCESS, Staged, is_work};
use super::removal::{Intent, Removal, Scope};
use crate::error::{Class, Error, Result};
use crate::events::{Event, Job, Phase};
use crate::plan::SaveMode;
use crate::settings::Options;
pub(super) use journal::Journal;
use lease::{Lease, Role, WorkFile};
pub use stager::{PortableStager, Stager};

/// How long a write that failed or was cancelled tidies up. The next writer removes the rest.
const CLEANUP_AFTER_FAILURE: Duration = Duration::from_secs(30);
const CLEANUP_AFTER_CANCEL: Duration = Duration::from_millis(600);

/// One write to a folder, from taking its lease to releasing it.
pub struct Output {
    stager: Stager,
    removal: Removal,
    mark_success: bool,
    lease: Lease,
    job: Job,
}

impl Output {
    /// Checks access, takes the lease and finishes what a dead writer left, all before any row is
    /// read. Returns `None` if the save mode says to write nothing. `scope` is what the write
    /// replaces, which is nothing unless the mode is to overwrite.
    pub async fn begin(
        path: &str,
        mode: SaveMode,
        scope: Scope,
        hadoop: &Options,
        job: &Job,
    ) -> Result<Option<Self>> {
        let mark_success = hadoop.flag("mapreduce.fileoutputcommitter.marksuccessfuljobs", true)?;
        let removal =
            Removal::new(if mode == SaveMode::Overwrite { scope } else { Scope::Nothing });
        let intent = match (mode, removal.scope()) {
            (SaveMode::ErrorIfExists | SaveMode::Ignore, _) => Intent::Create,
            (_, Scope::Everything) => Intent::Replace,
            _ => Intent::Update,
        };
        let folder = job.unless_cancelled(super::open_folder(path, intent, hadoop)).await?;
        folder.check_write(mode)?;
        let existed = job.unless_cancelled(folder.exists()).await?;
        // A folder that a writer is in, or died in, may hold no output at all.
        if intent == Intent::Create
            && existed
            && job.unless_cancelled(WorkFile::list(&*folder)).await?.is_empty()
        {
            return already_exists(mode, &*folder);
        }
        let id = Uuid::new_v4().to_string();
        let role = if intent == Intent::Update { Role::Append } else { Role::Replace };
        let lease = job.unless_cancelled(Lease::take(&*folder, &id, role)).await?;
        let durable = existed && *removal.scope() != Scope::Nothing;
        let stager = Stager::new(folder.clone(), id, lease.name.clone(), durable);
        let mut output = Self { stager, removal, mark_success, lease, job: job.clone() };
        let prepare = async {
            output.lease.refuse_rivals(&*folder, job).await?;
            output.enter().await?.release(&*folder).await?;
            output.removal.survey(&*folder).await?;
            Ok(intent != Intent::Create || folder.list("").await?.iter().all(|name| is_work(name)))
        };
        match job.unless_cancelled(prepare).await {
            Ok(true) => Ok(Some(output)),
            refusal => {
                output.abort().await;
                refusal.and_then(|_| already_exists(mode, &*folder))
            }
        }
    }

    /// Removes what lies in the scope, by a commit of no files.
    pub async fn clear(path: &str, scope: Scope, hadoop: &Options, job: &Job) -> Result<()> {
        match Self::begin(path, SaveMode::Overwrite, scope, hadoop, job).await? {
            Some(output) => Self { mark_success: false, ..output }.commit(Vec::new()).await,
            None => Ok(()),
        }
    }

    /// Starts an attempt at writing the files.
    pub fn attempt(&mut self) -> Stager {
        self.stager.activate();
        self.stager.clone()
    }

    /// Ends an attempt and discards its files, to make way for another.
    pub async fn discard_attempt(&self) -> Result<()> {
        self.discard_staged(&[]).await
    }

    fn folder(&self) -> &dyn Folder {
        &*self.stager.folder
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
            let keeps_success = had_success && *self.removal.scope() != Scope::Everything;
            let old = self.removal.old_names(self.folder(), &files).await?;
            Ok((turn, Journal::new(files, old, had_success, self.mark_success || keeps_success)))
        };
        let (_turn, journal) = self.job.unless_cancelled(prepare).await?;
        journal.commit(self.folder(), &WorkFile::journal_of(&self.stager.id), &self.job).await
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
