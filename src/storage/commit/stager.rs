//! The part of an [`Output`](super::Output) that tasks use, in the driver's process or in another.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};
use tokio::sync::RwLock;
use uuid::Uuid;

use crate::error::{Error, Result};
use crate::storage::address::FolderAddress;
use crate::storage::folder::{Folder, Upload, WORK_DIR};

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
        stager.activate();
        Ok(Stager { is_remote: true, ..stager })
    }
}

impl Stager {
    pub(super) fn new(folder: Arc<dyn Folder>, id: String, lease: String, durable: bool) -> Self {
        Self {
            folder,
            id,
            lease,
            durable,
            active: Arc::default(),
            is_remote: false,
            was_lent: Arc::default(),
        }
    }

    pub async fn stage(&self, name: String) -> Result<Box<dyn Upload>> {
        let stager = self.clone();
        // Opening outlives a cancelled task, so that no upload is left unrecorded.
        tokio::spawn(async move { stager.open(&name).await }).await?
    }

    async fn open(&self, name: &str) -> Result<Box<dyn Upload>> {
        let active = self.active.read().await;
        if !*active {
            return Err(Error::Cancelled);
        }
        // Each attempt at a file has a name of its own, since a task may run twice.
        let work = format!("{WORK_DIR}/{}.{}.staged", self.id, Uuid::new_v4().simple());
        let upload = self.folder.stage(name, &work, self.durable).await;
        if self.is_remote && self.folder.read(&self.lease).await?.is_none() {
            self.folder.discard(vec![work]).await?;
            return Err(Error::External(format!(
                "The write to {} has ended, or this machine does not share that folder with the driver.",
                self.folder
            )));
        }
        upload
    }

    pub(super) fn was_lent(&self) -> bool {
        self.was_lent.load(Ordering::Relaxed)
    }

    pub(super) async fn is_active(&self) -> bool {
        *self.active.read().await
    }

    /// Starts an attempt. The clones of an earlier one stay as they are.
    pub(super) fn activate(&mut self) {
        self.active = Arc::new(RwLock::new(true));
    }

    /// Waits for the files being opened, and lets no straggling task open another.
    pub(super) async fn deactivate(&self) {
        *self.active.write().await = false;
    }
}
