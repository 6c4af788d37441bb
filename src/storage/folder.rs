//! What the commit protocol needs from a place that holds files.

use std::any::Any;
use std::fmt;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::address::FolderAddress;
use super::input::{file_name, parent};
use crate::error::{Error, Result};
use crate::plan::SaveMode;

/// The hidden folder, inside an output, for leases, journals and files not yet committed.
pub const WORK_DIR: &str = "_firesteel";

/// The empty file that says that an output is whole.
pub const SUCCESS: &str = "_SUCCESS";

/// Whether a name is [`WORK_DIR`]'s, or lies in it.
pub fn is_work(name: &str) -> bool {
    name.split_once('/').is_some_and(|(top, _)| top == WORK_DIR)
}

/// The hidden folder beside a file or link, in which the output that replaces it is written.
pub fn beside(path: &str) -> String {
    format!("{}/.{}{WORK_DIR}", parent(path), file_name(path))
}

/// What a name leads to.
#[derive(Clone, Copy)]
pub struct Status {
    pub is_folder: bool,
    /// In microseconds since 1970, by the store's clock.
    pub modified: i64,
}

/// How a store takes small files, which cost round trips rather than bytes.
#[derive(Clone, Copy)]
pub struct Grouping {
    /// In bytes.
    pub largest_file: usize,
    /// How many can be staged under one name in [`WORK_DIR`].
    pub files: usize,
    pub groups_per_core: usize,
}

/// An output folder. Names are relative to it, with `/` between their parts.
#[async_trait]
pub trait Folder: fmt::Display + Send + Sync + 'static {
    fn address(&self) -> FolderAddress;

    /// Refuses a write that the store's settings rule out.
    fn check_write(&self, _mode: SaveMode) -> Result<()> {
        Ok(())
    }

    /// Whether anything, even an empty folder, stands at the path. Ask before writing there.
    async fn exists(&self) -> Result<bool>;

    /// The files at any depth under `dir`, which is `""` for the whole folder. A link is listed
    /// as a file. So is an empty folder or a folder's marker, with a slash at its end.
    async fn list(&self, dir: &str) -> Result<Vec<String>>;

    /// Follows links.
    async fn status(&self, name: &str) -> Result<Option<Status>>;

    async fn read(&self, name: &str) -> Result<Option<Vec<u8>>>;

    /// Writes a small file, whole or not at all.
    async fn write(&self, name: &str, content: Vec<u8>) -> Result<()>;

    /// Takes names as they are listed. It ignores those that do not exist, and folders that hold
    /// anything.
    async fn delete(&self, names: Vec<String>) -> Result<()>;

    /// Renames a file or a link, if one is there, so that a folder can have its name or give it
    /// back. A store without real folders has no need to.
    async fn move_file(&self, _from: &str, _to: &str) -> Result<()> {
        Ok(())
    }

    /// Creates a lease file, which others see as held until the guard is dropped or the process dies.
    async fn hold(&self, lease: &str) -> Result<Box<dyn Any + Send + Sync>>;

    /// Whether another writer's lease is held. `own` is one of ours. Where a dead holder cannot be
    /// told from a live one at once, `wait` waits until it can; otherwise it counts as alive.
    async fn is_held(&self, lease: &str, own: &str, wait: bool) -> Result<bool>;

    /// Starts a file that nobody sees as `name` until it is published. `work` is a fresh name in
    /// [`WORK_DIR`], under which the folder keeps what it needs to discard the file. A `durable`
    /// file survives a power cut once it is finished.
    async fn stage(&self, name: &str, work: &str, durable: bool) -> Result<Box<dyn Upload>>;

    fn grouping(&self) -> Grouping {
        Grouping { largest_file: 256 << 10, files: 1, groups_per_core: 8 }
    }

    /// Like [`Self::stage`], for small files that are committed or discarded together.
    async fn stage_group(
        &self,
        names: &[String],
        work: &str,
        durable: bool,
    ) -> Result<Vec<Box<dyn Upload>>> {
        match names {
            [name] => Ok(vec![self.stage(name, work, durable).await?]),
            _ => Err(Error::internal("a group is larger than its store allows")),
        }
    }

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
    /// Where the store is to keep a checksum: its algorithm, and that of each part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checksum_algorithm: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checksums: Vec<String>,
}
