//! The commit protocol: new files appear only when all are written, and old ones go only after
//! that. `docs/commit.md` describes it, and the files that it keeps in the hidden folder.

mod journal;
mod lease;
mod small_files;
mod stager;

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use uuid::Uuid;

use super::delta_guard::refuse_table;
use super::folder::{Folder, SUCCESS, Staged, is_work};
use super::input::parent;
use super::removal::{Intent, Removal, Scope};
use crate::error::{Class, Error, Result};
use crate::events::{Event, Job, Phase};
use crate::plan::SaveMode;
use crate::settings::Options;
pub(super) use journal::Journal;
use lease::{Lease, Role, WorkFile};
pub use stager::{PortableStager, Stager, Written};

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
    /// replaces, which is nothing unless the mode is to overwrite. Files that are for a table's log
    /// must survive a power cut once they are published.
    pub async fn begin(
        path: &str,
        mode: SaveMode,
        scope: Scope,
        is_for_log: bool,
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
        let durable = is_for_log || (existed && *removal.scope() != Scope::Nothing);
        let stager = Stager::new(folder.clone(), id, lease.name.clone(), durable);
        let mut output = Self { stager, removal, mark_success, lease, job: job.clone() };
        let guard =
            async { if is_for_log { Ok(()) } else { refuse_table(&*folder, path, hadoop).await } };
        let prepare = async {
            let (may_write, guarded) = futures::join!(output.prepare(intent), guard);
            guarded.and(may_write)
        };
        match job.unless_cancelled(prepare).await {
            Ok(true) => Ok(Some(output)),
            refusal => {
                output.abort().await;
                refusal.and_then(|_| already_exists(mode, &*folder))
            }
        }
    }

    /// Returns whether the write may go ahead. A writer that finds no trace of another has no rival
    /// to refuse and nothing to recover.
    async fn prepare(&mut self, intent: Intent) -> Result<bool> {
        let Stager { folder, id, .. } = self.stager.clone();
        let look = async {
            match are_all_of(&id, &WorkFile::list(&*folder).await?) {
                true => self.survey(intent).await.map(Some),
                false => Ok(None),
            }
        };
        // A store that lets nothing be deleted must get no rows.
        let try_deleting =
            async { Lease::take(&*folder, &id, Role::Commit).await?.release(&*folder).await };
        let (looked, deleted) = futures::join!(look, try_deleting);
        if let (Some(may_write), ()) = (looked?, deleted?) {
            return Ok(may_write);
        }
        self.lease.refuse_rivals(&*folder, &self.job).await?;
        let (turn, _) = self.enter(true).await?;
        turn.release(&*folder).await?;
        self.survey(intent).await
    }

    /// Notes the old files, and returns whether the intent allows for them.
    async fn survey(&mut self, intent: Intent) -> Result<bool> {
        let folder = &*self.stager.folder;
        self.removal.survey(folder).await?;
        Ok(intent != Intent::Create || folder.list("").await?.iter().all(|name| is_work(name)))
    }

    /// Removes what lies in the scope, by a commit of no files.
    pub async fn clear(path: &str, scope: Scope, hadoop: &Options, job: &Job) -> Result<()> {
        match Self::begin(path, SaveMode::Overwrite, scope, false, hadoop, job).await? {
            Some(output) => {
                Self { mark_success: false, ..output }.commit(Written::default()).await.map(drop)
            }
            None => Ok(()),
        }
    }

    /// Starts an attempt at writing the files, on so many cores.
    pub fn attempt(&mut self, cores: usize) -> Stager {
        self.stager.activate(cores);
        self.stager.clone()
    }

    /// Ends an attempt and discards its files, to make way for another.
    pub async fn discard_attempt(&self) -> Result<()> {
        self.stager.deactivate().await;
        self.discard_staged(&WorkFile::list(self.folder()).await?, &[]).await
    }

    fn folder(&self) -> &dyn Folder {
        &*self.stager.folder
    }

    /// Takes the commit lease. With it, any journal is a dead writer's, so it is finished; then
    /// whatever else dead writers left is discarded. Also gives a listing of the hidden folder that
    /// is up to date for this writer's files.
    async fn enter(&self, has_staged_nothing: bool) -> Result<(Lease, Vec<WorkFile>)> {
        let folder = self.folder();
        let (turn, files) = Lease::wait_for_turn(folder, &self.stager.id, &self.job).await?;
        if are_all_of(&self.stager.id, &files) {
            return Ok((turn, files));
        }
        // Another writer may have ended its turn since that listing.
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
            folder.discard_unrecorded(writer, has_staged_nothing).await;
        }
        discard(folder, abandoned).await?;
        Ok((turn, files))
    }

    async fn discard_staged(&self, files: &[WorkFile], keep: &[Staged]) -> Result<()> {
        let keep: HashSet<_> = keep.iter().map(|file| file.work.as_str()).collect();
        let ours =
            files.iter().filter(|file| file.writer() == self.stager.id && file.role().is_none());
        discard(self.folder(), ours.filter(|file| !keep.contains(file.name.as_str()))).await
    }

    /// Publishes the files, and gives the folders that they lie in. Cancelling undoes that until
    /// old files start to go; from then on the commit runs to its end.
    pub async fn commit(self, written: Written) -> Result<BTreeSet<String>> {
        let outcome = self.try_commit(written).await;
        match outcome {
            Ok(folders) => self.finish(true).await.map(|()| folders),
            Err(_) => {
                self.abort().await;
                outcome
            }
        }
    }

    async fn try_commit(&self, written: Written) -> Result<BTreeSet<String>> {
        let folder = self.folder();
        let prepare = async {
            // The wait for the last small files is the sink's time too.
            self.job.report(Event::Began(Phase::Committing));
            let files = self.stager.wait_for(written).await?;
            self.stager.deactivate().await;
            let (turn, work) = self.enter(false).await?;
            self.job.report(Event::Began(Phase::Committing));
            let (lease, success, old) = futures::join!(
                folder.read(&self.lease.name),
                folder.read(SUCCESS),
                self.removal.old_names(folder, &files)
            );
            if lease?.is_none() {
                let message = format!(
                    "This write stalled for so long that another took over {folder}. Nothing was committed."
                );
                return Err(Error::External(message));
            }
            self.discard_staged(&work, &files).await?;
            let (had_success, old) = (success?.is_some(), old?);
            let keeps_success = had_success && *self.removal.scope() != Scope::Everything;
            let folders = files.iter().map(|file| parent(&file.name).to_owned()).collect();
            let journal = Journal::new(files, old, had_success, self.mark_success || keeps_success);
            Ok((turn, journal, folders))
        };
        let (_turn, journal, folders) = self.job.unless_cancelled(prepare).await?;
        journal.commit(folder, &WorkFile::journal_of(&self.stager.id), &self.job).await?;
        Ok(folders)
    }

    /// Publishes the files one by one, for a table whose own log then makes them count at once.
    /// It needs no turn and no journal.
    pub async fn publish(self, written: Written) -> Result<()> {
        let publish = async {
            self.job.report(Event::Began(Phase::Committing));
            let (folder, files) = (self.folder(), self.stager.wait_for(written).await?);
            self.stager.deactivate().await;
            if !journal::publish_all(folder, &files, &self.job).await? {
                return Err(Error::External(format!(
                    "This write stalled for so long that another removed its files in {folder}. Nothing was committed."
                )));
            }
            folder.settle(&files).await
        };
        match self.job.unless_cancelled(publish).await {
            Ok(()) => self.finish(true).await,
            failure => {
                self.abort().await;
                failure
            }
        }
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
        let _ = self.remove_work_files(committed).await;
        folder.close(committed).await
    }

    async fn remove_work_files(self, committed: bool) -> Result<()> {
        let Self { stager, lease, .. } = self;
        let Stager { folder, id, .. } = &stager;
        stager.deactivate().await;
        let may_have_strays = stager.was_lent() || folder.may_hold_unrecorded();
        if committed && !may_have_strays {
            let leases = vec![lease.name.clone(), Role::Commit.lease_of(id)];
            drop(lease);
            // No decision rests on this listing, so the leases need not wait for it.
            let (left, released) = futures::join!(WorkFile::list(&**folder), folder.delete(leases));
            let mut left = released.and(left)?;
            left.retain(|file| file.writer() == id && file.role().is_none());
            return discard(&**folder, left.iter()).await;
        }
        let mut ours = WorkFile::list(&**folder).await?;
        ours.retain(|file| file.writer() == id);
        // A commit that could be neither finished nor undone keeps its files for the next writer.
        let unfinished = ours.iter().any(WorkFile::is_journal);
        if may_have_strays && !unfinished {
            let is_alone = ours.iter().any(|file| file.role() == Some(Role::Replace));
            folder.discard_unrecorded(id, is_alone).await;
        }
        // A renewal must not bring the lease back.
        drop(lease);
        discard(&**folder, ours.iter().filter(|file| !unfinished || file.role().is_some())).await
    }
}

fn are_all_of(writer: &str, files: &[WorkFile]) -> bool {
    files.iter().all(|file| file.writer() == writer)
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
