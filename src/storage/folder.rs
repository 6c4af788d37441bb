//! What the commit protocol needs from a place that holds files.

use std::any::Any;
use std::fmt;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::address::FolderAddress;
use crate::error::{Error, Result};
use crate::plan::SaveMode;

/// The hidden folder, inside an output, for leases, journals and files not yet committed.
pub const WORK_DIR: &str = "_firesteel";

/// Call this where a plain file stands at an output's path.
pub fn refuse_append_to_file(mode: SaveMode, path: impl fmt::Display) -> Result<()> {
    match mode {
        SaveMode::Append | SaveMode::OverwritePartitions => Err(Error::argument(format!(
            "{path} is a file, and a write can only append to a folder."
        ))),
        _ => Ok(()),
    }
}

/// An output folder. Names are relative to it, with `/` between their parts.
#[async_trait]
pub trait Folder: fmt::Display + Send + Sync + 'static {
    fn address(&self) -> FolderAddress;

    /// Whether anything, even an empty folder, stands at the path.
    async fn exists(&self) -> Result<bool>;

    /// The files at any depth under `dir`, which is `""` for the whole folder.
    async fn list(&self, dir: &str) -> Result<Vec<String>>;

    async fn read(&self, name: &str) -> Result<Option<Vec<u8>>>;

    /// Writes a small file, whole or not at all.
    async fn write(&self, name: &str, content: Vec<u8>) -> Result<()>;

    /// Names that do not exist are ignored.
    async fn delete(&self, names: Vec<String>) -> Result<()>;

    /// Creates a lease file, which others see as held until the guard is dropped or the process dies.
    async fn hold(&self, lease: &str) -> Result<Box<dyn Any + Send + Sync>>;

    /// Whether another writer's lease is held. `own` is one of ours. Where a dead holder cannot be
    /// told from a live one at once, `wait` waits until it can; otherwise it counts as alive.
    async fn is_held(&self, lease: &str, own: &str, wait: bool) -> Result<bool>;

    /// Starts a file that nobody sees as `name` until it is published. `work` is a fresh name in
    /// [`WORK_DIR`], under which the folder keeps what it needs to discard the file. A `durable`
    /// file survives a power cut once it is finished.
    async fn stage(&self, name: &str, work: &str, durable: bool) -> Result<Box<dyn Upload>>;

    /// Makes a staged file visible, if it is not already. Returns false if it is gone.
    async fn publish(&self, file: &Staged) -> Result<bool>;

    /// Makes sure that these published files would survive a power cut.
    async fn settle(&self, _files: &[Staged]) -> Result<()> {
        Ok(())
    }

    /// Deletes files in [`WORK_DIR`], and whatever was staged under their names.
    async fn discard(&self, work: Vec<String>) -> Result<()> {
        self.delete(work).await
    }

    /// Whether this process may have begun to stage a file of which it has no record.
    fn may_hold_unrecorded(&self) -> bool {
        false
    }

    /// Drops what a writer began to stage and never recorded, as far as that can be found.
    /// `is_alone` says that nobody is staging files whose names lack their writer's id.
    async fn discard_unrecorded(&self, _writer: &str, _is_alone: bool) {}

    /// Ends a write, after its last lease is gone.
    async fn close(&self, _committed: bool) -> Result<()> {
        Ok(())
    }
}

#[async_trait]
pub trait Upload: Send {
    /// Appends `bytes` and leaves the vector empty.
    async fn write(&mut self, bytes: &mut Vec<u8>) -> Result<()>;

    /// The bytes held in memory.
    fn buffered(&self) -> usize;

    async fn finish(self: Box<Self>) -> Result<Staged>;
}

/// A task's receipt for one finished file. It is part of the journal's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Staged {
    pub name: String,
    pub work: String,
    /// The open multipart upload, on S3.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upload: Option<OpenUpload>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenUpload {
    pub id: String,
    pub parts: Vec<String>,
}
