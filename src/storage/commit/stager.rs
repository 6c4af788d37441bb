//! The part of an [`Output`](super::Output) that tasks use, in the driver's process or in another.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use tokio::sync::RwLock;
use uuid::Uuid;

use super::small_files::{Group, SmallFiles};
use crate::error::{Error, Result};
use crate::storage::address::FolderAddress;
use crate::storage::folder::{Folder, Staged, Upload, WORK_DIR};

#[derive(Clone)]
pub struct Stager {
    pub(super) folder: Arc<dyn Folder>,
    /// Names the write's files, both visible and hidden.
    pub id: String,
    /// The name of the lease that the driver holds throughout the write.
    lease: String,
    durable: bool,
    /// Whether the attempt that this belongs to may still open files.
    active: Arc<RwLock<bool>>,
    /// Away from the driver, only the lease tells whether the write goes on.
    is_remote: bool,
    /// Whether another process may have staged files.
    was_lent: Arc<AtomicBool>,
    /// In the driver's process, those of all the attempt's tasks.
    small_files: Arc<SmallFiles>,
}

/// What a task has written.
#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    pub(super) staged: Vec<Staged>,
    /// How many small files it has left for the driver to wait for.
    pub(super) pending: usize,
}

impl Written {
    pub fn files(&self) -> usize {
        self.staged.len() + self.pending
    }

    pub fn add(&mut self, file: Staged) {
        self.staged.push(file);
    }

    pub fn join(&mut self, other: Self) {
        self.staged.extend(other.staged);
        self.pending += other.pending;
    }
}

/// A [`Stager`] as plain data.
#[derive(Clone, Serialize, Deserialize)]
pub struct PortableStager {
    folder: FolderAddress,
    id: String,
    lease: String,
    durable: bool,
}

impl PortableStager {
    pub fn new(stager: &Stager) -> Self {
        stager.was_lent.store(true, Ordering::Relaxed);
        let Stager { folder, id, lease, durable, .. } = stager.clone();
        Self { folder: folder.address(), id, lease, durable }
    }

    /// Makes no request, and takes no lease.
    pub async fn open(&self) -> Result<Stager> {
        let Self { folder, id, lease, durable } = self.clone();
        let mut stager = Stager::new(folder.open()?, id, lease, durable);
        stager.activate(1);
        Ok(Stager { is_remote: true, ..stager })
    }
}

impl Stager {
    pub(super) fn new(folder: Arc<dyn Folder>, id: String, lease: String, durable: bool) -> Self {
        Self {
            small_files: Arc::new(SmallFiles::new(folder.grouping(), 1)),
            folder,
            id,
            lease,
            durable,
            active: Arc::default(),
            is_remote: false,
            was_lent: Arc::default(),
        }
    }

    /// Away from the driver a task may fail and run again, so it shares no group with another.
    pub fn for_task(&self) -> Self {
        let mut stager = self.clone();
        if self.is_remote {
            stager.small_files = Arc::new(SmallFiles::new(self.folder.grouping(), 1));
        }
        stager
    }

    /// The most bytes that [`Self::stage_small`] takes.
    pub fn small_bytes(&self) -> usize {
        self.folder.grouping().largest_file
    }

    pub async fn stage(&self, name: String) -> Result<Box<dyn Upload>> {
        let durable = self.durable;
        self.open(move |folder, work| async move { folder.stage(&name, &work, durable).await })
            .await
    }

    /// Takes a whole file, to stage it in the background.
    pub async fn stage_small(
        &self,
        name: String,
        content: Vec<u8>,
        written: &mut Written,
    ) -> Result<()> {
        written.pending += 1;
        match self.small_files.add(name, content) {
            Some(group) => self.small_files.start(self.clone().stage_group(group)).await,
            None => Ok(()),
        }
    }

    /// Only a task in another process must wait for its small files.
    pub async fn end_task(&self, written: Written) -> Result<Written> {
        match self.is_remote {
            true => Ok(Written { staged: self.wait_for(written).await?, pending: 0 }),
            false => Ok(written),
        }
    }

    /// All the files, once the small ones are staged too.
    pub(super) async fn wait_for(&self, written: Written) -> Result<Vec<Staged>> {
        if let Some(group) = self.small_files.rest() {
            self.small_files.start(self.clone().stage_group(group)).await?;
        }
        let mut files = self.small_files.finish().await?;
        if files.len() != written.pending {
            return Err(Error::internal("the staged files are not those that tasks reported"));
        }
        files.extend(written.staged);
        Ok(files)
    }

    async fn stage_group(self, group: Group) -> Result<Vec<Staged>> {
        let (names, contents): (Vec<_>, Vec<_>) = group.into_iter().unzip();
        let durable = self.durable;
        let opening = self.open(move |folder, work| async move {
            folder.stage_group(&names, &work, durable).await
        });
        let mut sending = Vec::new();
        for (upload, content) in opening.await?.into_iter().zip(contents) {
            sending.push(send_whole(upload, content));
        }
        try_join_all(sending).await
    }

    /// Has `stage` open files under a fresh name in the hidden folder.
    async fn open<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &self,
        stage: impl FnOnce(Arc<dyn Folder>, String) -> F + Send + 'static,
    ) -> Result<T> {
        let Self { folder, id, lease, active, is_remote, .. } = self.clone();
        let opening = async move {
            let active = active.read().await;
            if !*active {
                return Err(Error::Cancelled);
            }
            // Each attempt at a file has a name of its own, since a task may run twice.
            let work = format!("{WORK_DIR}/{id}.{}.staged", Uuid::new_v4().simple());
            let opened = stage(folder.clone(), work.clone()).await;
            if is_remote && folder.read(&lease).await?.is_none() {
                folder.discard(vec![work]).await?;
                return Err(Error::External(format!(
                    "The write to {folder} has ended, or this machine does not share that folder with the driver."
                )));
            }
            opened
        };
        // Opening outlives a cancelled task, so that no upload is left unrecorded.
        tokio::spawn(opening).await?
    }

    pub(super) fn was_lent(&self) -> bool {
        self.was_lent.load(Ordering::Relaxed)
    }

    /// Starts an attempt on so many cores. The clones of an earlier one stay as they are.
    pub(super) fn activate(&mut self, cores: usize) {
        self.active = Arc::new(RwLock::new(true));
        self.small_files = Arc::new(SmallFiles::new(self.folder.grouping(), cores));
    }

    /// Waits for the files being opened, and lets no straggling task open another.
    pub(super) async fn deactivate(&self) {
        self.small_files.abandon();
        *self.active.write().await = false;
    }
}

async fn send_whole(mut upload: Box<dyn Upload>, mut content: Vec<u8>) -> Result<Staged> {
    upload.write(&mut content).await?;
    drop(content);
    upload.finish().await
}
