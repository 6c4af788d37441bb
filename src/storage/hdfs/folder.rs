//! An output folder on HDFS. Files are written in the hidden folder, and publishing renames them.

use std::any::Any;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use hdfs_native::client::FileStatus;

use super::lease;
use super::service::{CONCURRENT_REQUESTS, Service};
use super::store::describe;
use super::upload::{self, HdfsFile};
use crate::error::Result;
use crate::storage::address::FolderAddress;
use crate::storage::folder::{Folder, Staged, Status, Upload, beside};
use crate::storage::input::parent;
use crate::storage::removal::{Intent, Occupant};

pub struct HdfsFolder {
    service: Arc<Service>,
    /// The path that the user gave.
    path: String,
    /// Where the files go: `path`, or a hidden sibling while a plain file still stands there.
    root: String,
    /// The nearest folder that existed before this write.
    existing_ancestor: String,
}

impl HdfsFolder {
    pub async fn open(service: Arc<Service>, path: String, intent: Intent) -> Result<Self> {
        let (mut root, mut existing) = (path.clone(), path.as_str());
        match service.status(&path).await? {
            Some(status) if status.isdir => {}
            Some(_) => {
                if intent.displaces(Occupant::File, service.url(&path))? {
                    (root, existing) = (beside(&path), parent(&path));
                }
            }
            // A writer died after it removed the file, and before its folder took that place.
            None if service.status(&beside(&path)).await?.is_some() => {
                service.rename(&beside(&path), &path).await?;
            }
            None => {
                existing = parent(&path);
                while !existing.is_empty() && service.status(existing).await?.is_none() {
                    existing = parent(existing);
                }
            }
        }
        Ok(Self { existing_ancestor: existing.to_owned(), service, path, root })
    }

    /// The folder of another process's write, in which to stage files.
    pub fn for_tasks(service: Arc<Service>, path: String, root: String) -> Self {
        Self { existing_ancestor: root.clone(), service, path, root }
    }

    fn at(&self, name: &str) -> String {
        format!("{}/{name}", self.root).trim_end_matches('/').to_owned()
    }

    /// Deletes files and empty folders, and then those of their parents below `stop` that this
    /// has emptied.
    async fn remove(&self, mut paths: BTreeSet<String>, stop: &str) -> Result<()> {
        while !paths.is_empty() {
            let delete = |path: String| async move {
                let above = parent(&path);
                let is_gone = self.service.delete(&path, false).await?;
                Result::<_>::Ok((is_gone && above.len() > stop.len()).then(|| above.to_owned()))
            };
            let deletions = futures::stream::iter(paths).map(delete);
            let parents: Vec<_> =
                deletions.buffer_unordered(CONCURRENT_REQUESTS).try_collect().await?;
            paths = parents.into_iter().flatten().collect();
        }
        Ok(())
    }
}

impl fmt::Display for HdfsFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.service.url(&self.path).fmt(f)
    }
}

#[async_trait]
impl Folder for HdfsFolder {
    fn address(&self) -> FolderAddress {
        let (path, root) = (self.path.clone(), self.root.clone());
        FolderAddress::Hdfs { service: self.service.address.clone(), path, root }
    }

    async fn exists(&self) -> Result<bool> {
        Ok(self.service.status(&self.path).await?.is_some())
    }

    async fn list(&self, dir: &str) -> Result<Vec<String>> {
        let leaves = self.service.leaves(&self.at(dir), |_| true).await?;
        let name = |leaf: &FileStatus| {
            leaf.path[self.root.len() + 1..].to_owned() + if leaf.isdir { "/" } else { "" }
        };
        Ok(leaves.iter().map(name).collect())
    }

    async fn status(&self, name: &str) -> Result<Option<Status>> {
        let entry = self.service.status(&self.at(name)).await?.map(describe);
        Ok(entry.map(|entry| Status { is_folder: entry.is_folder, modified: entry.modified }))
    }

    async fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.service.read(&self.at(name)).await?.map(Vec::from))
    }

    async fn write(&self, name: &str, content: Vec<u8>) -> Result<()> {
        let (service, path) = (&*self.service, self.at(name));
        if content.is_empty() {
            return upload::put(service, &path, Bytes::new()).await;
        }
        let write =
            |partial: String| async move { upload::put(service, &partial, content.into()).await };
        upload::atomically(service, &path, write).await
    }

    async fn delete(&self, names: Vec<String>) -> Result<()> {
        self.remove(names.iter().map(|name| self.at(name)).collect(), &self.root).await
    }

    async fn move_file(&self, from: &str, to: &str) -> Result<()> {
        if self.status(from).await?.is_some_and(|status| !status.is_folder) {
            self.service.make_folder(parent(&self.at(to))).await?;
            self.service.rename(&self.at(from), &self.at(to)).await?;
        }
        Ok(())
    }

    async fn hold(&self, lease: &str) -> Result<Box<dyn Any + Send + Sync>> {
        Ok(Box::new(lease::hold(self.service.clone(), self.at(lease)).await?))
    }

    async fn is_held(&self, lease: &str, own: &str, wait: bool) -> Result<bool> {
        lease::is_held(&self.service, &self.at(lease), &self.at(own), wait).await
    }

    async fn stage(&self, name: &str, work: &str, _: bool) -> Result<Box<dyn Upload>> {
        Ok(Box::new(HdfsUpload {
            file: HdfsFile::create(self.service.clone(), self.at(work)).await?,
            staged: Staged { name: name.to_owned(), work: work.to_owned(), upload: None },
        }))
    }

    async fn publish(&self, file: &Staged) -> Result<bool> {
        let to = self.at(&file.name);
        if parent(&to) != self.root {
            self.service.make_folder(parent(&to)).await?;
        }
        self.service.rename(&self.at(&file.work), &to).await
    }

    async fn close(&self, committed: bool) -> Result<()> {
        if !committed && self.root != self.existing_ancestor {
            self.remove(BTreeSet::from([self.root.clone()]), &self.existing_ancestor).await?;
        } else if committed && self.root != self.path {
            self.service.delete(&self.path, false).await?;
            self.service.rename(&self.root, &self.path).await?;
        }
        Ok(())
    }
}

struct HdfsUpload {
    file: HdfsFile,
    staged: Staged,
}

#[async_trait]
impl Upload for HdfsUpload {
    async fn write(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        // A copy, since the vector's spare room would be kept along with it.
        let piece = Bytes::copy_from_slice(bytes);
        bytes.clear();
        self.file.write(piece).await
    }

    fn buffered(&self) -> usize {
        self.file.buffered()
    }

    async fn finish(self: Box<Self>) -> Result<Staged> {
        let Self { file, staged } = *self;
        file.close().await.map(|()| staged)
    }
}
