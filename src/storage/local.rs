//! An output folder on a file system. Files move in from the hidden folder, and a lease is a
//! file lock, which the system releases when its process dies.

use std::any::Any;
use std::collections::BTreeSet;
use std::fmt;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use super::address::FolderAddress;
use super::folder::{Folder, Staged, Status, Upload, beside};
use super::removal::{Intent, Occupant};
use super::umask::Umask;
use crate::error::{Error, Result};
use crate::events::waiting;

pub struct LocalFolder {
    /// The path that the user gave.
    path: PathBuf,
    /// Where the files go: `path`, or a hidden sibling while a file or link still stands there.
    root: PathBuf,
    /// The nearest folder that existed before this write.
    existing_ancestor: PathBuf,
    umask: Umask,
    syncs: Syncs,
    max_pending_syncs: usize,
}

/// Flushes to disk that go on while the job writes its next files.
type Syncs = Arc<Mutex<Vec<JoinHandle<io::Result<()>>>>>;

fn failure(path: &Path, error: &io::Error) -> Error {
    Error::External(format!("Cannot write to {}: {error}", path.display()))
}

/// Turns "not found" into `None`.
fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Like [`if_found`], for a path that may lead through a plain file or a loop of links.
fn if_present<T>(path: &Path, result: io::Result<T>) -> io::Result<Option<T>> {
    let is_dead_end = |step: &Path| !matches!(occupant(step), None | Some(Occupant::LinkToFolder));
    match result {
        Err(_) if path.ancestors().skip(1).any(is_dead_end) => Ok(None),
        other => if_found(other),
    }
}

fn is_real_folder(path: &Path) -> bool {
    path.is_dir() && !path.is_symlink()
}

fn occupant(path: &Path) -> Option<Occupant> {
    match (fs::metadata(path), path.is_symlink()) {
        (Ok(target), is_link) if target.is_dir() => is_link.then_some(Occupant::LinkToFolder),
        (Ok(target), _) if target.is_file() => Some(Occupant::File),
        (Ok(_), _) => Some(Occupant::Device),
        (Err(_), is_link) => is_link.then_some(Occupant::BrokenLink),
    }
}

impl LocalFolder {
    /// The path is as it stands in listings, so neither `..` nor a last slash leads through a link.
    pub fn new(path: &str, intent: Intent, umask: Umask) -> Result<Self> {
        let (sibling, path) = (PathBuf::from(beside(path)), Path::new("/").join(path));
        let is_displaced = match occupant(&path) {
            Some(occupant) => intent.displaces(occupant, path.display())?,
            None => false,
        };
        // A writer died after it removed the file or link, and before its folder took that place.
        if sibling.is_dir() && !path.exists() {
            fs::rename(&sibling, &path).map_err(|error| failure(&path, &error))?;
        }
        let root = if is_displaced { sibling } else { path.clone() };
        let existing_ancestor =
            root.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(&root).to_owned();
        Ok(Self { existing_ancestor, umask, max_pending_syncs: 16, ..Self::for_tasks(path, root) })
    }

    /// The folder of another process's write, in which to stage files. That process cannot wait
    /// for this one's flushes, so each file waits for its own.
    pub fn for_tasks(path: PathBuf, root: PathBuf) -> Self {
        let (existing_ancestor, umask) = (root.clone(), Umask::default());
        Self { path, root, existing_ancestor, umask, syncs: Syncs::default(), max_pending_syncs: 0 }
    }

    /// Runs file operations off the runtime's threads. They are given the root.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let root = self.root.clone();
        tokio::task::spawn_blocking(move || work(&root))
            .await?
            .map_err(|error| failure(&self.path, &error))
    }
}

impl fmt::Display for LocalFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

/// Lists links as files, so that an overwrite never deletes what they point to.
fn walk(root: &Path, dir: &str, files: &mut Vec<String>) -> io::Result<()> {
    let path = root.join(dir);
    for entry in if_present(&path, fs::read_dir(&path))?.into_iter().flatten() {
        let entry = entry?;
        let not_text = |name| io::Error::other(format!("the name {name:?} is not UTF-8"));
        let name = entry.file_name().into_string().map_err(not_text)?;
        let name = if dir.is_empty() { name } else { format!("{dir}/{name}") };
        match if_found(entry.file_type())? {
            Some(kind) if kind.is_dir() => {
                let before = files.len();
                walk(root, &name, files)?;
                if files.len() == before {
                    files.push(name + "/");
                }
            }
            Some(_) => files.push(name),
            None => {}
        }
    }
    Ok(())
}

/// Removes `dir` and its parents, up to `stop`, while they are empty.
fn remove_empty(dir: &Path, stop: &Path) {
    let _ = dir.ancestors().take_while(|dir| *dir != stop).try_for_each(fs::remove_dir);
}

/// A lease must never be seen unlocked, so it gets its name last.
fn create_locked(path: &Path, umask: Umask) -> io::Result<File> {
    let unnamed = path.with_extension("new");
    umask.make_folders(path.parent().unwrap_or(path))?;
    let file = File::create(&unnamed)?;
    file.lock()?;
    fs::rename(&unnamed, path).map(|()| file)
}

#[async_trait]
impl Folder for LocalFolder {
    fn address(&self) -> FolderAddress {
        FolderAddress::Local { path: self.path.clone(), root: self.root.clone() }
    }

    async fn exists(&self) -> Result<bool> {
        self.path.try_exists().map_err(|error| failure(&self.path, &error))
    }

    async fn list(&self, dir: &str) -> Result<Vec<String>> {
        let (dir, mut files) = (dir.to_owned(), Vec::new());
        self.run(move |root| walk(root, &dir, &mut files).map(|()| files)).await
    }

    async fn status(&self, name: &str) -> Result<Option<Status>> {
        let path = self.root.join(name);
        self.run(move |_| {
            if matches!(occupant(&path), Some(Occupant::BrokenLink)) {
                return Ok(None);
            }
            let Some(found) = if_present(&path, fs::metadata(&path))? else {
                return Ok(None);
            };
            let modified = found.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
            Ok(Some(Status { is_folder: found.is_dir(), modified: modified.as_micros() as i64 }))
        })
        .await
    }

    async fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let name = name.to_owned();
        self.run(|root| if_found(fs::read(root.join(name)))).await
    }

    async fn write(&self, name: &str, content: Vec<u8>) -> Result<()> {
        let (path, umask) = (self.root.join(name), self.umask);
        self.run(move |_| {
            if content.is_empty() {
                return File::create(&path).and_then(|_| umask.protect(&path));
            }
            let unnamed = path.with_extension("new");
            let mut file = File::create(&unnamed)?;
            file.write_all(&content).and_then(|()| file.sync_data())?;
            fs::rename(unnamed, path)
        })
        .await
    }

    async fn delete(&self, names: Vec<String>) -> Result<()> {
        self.run(move |root| {
            for path in names.iter().map(|name| root.join(name)) {
                if is_real_folder(&path) {
                    remove_empty(&path, root);
                } else {
                    if_present(&path, fs::remove_file(&path))?;
                    remove_empty(path.parent().unwrap_or(root), root);
                }
            }
            Ok(())
        })
        .await
    }

    async fn move_file(&self, from: &str, to: &str) -> Result<()> {
        let (from, to) = (self.root.join(from), self.root.join(to));
        self.run(move |root| {
            if occupant(&from).is_none() {
                return Ok(());
            }
            fs::create_dir_all(to.parent().unwrap_or(root))?;
            fs::rename(from, to)
        })
        .await
    }

    async fn hold(&self, lease: &str) -> Result<Box<dyn Any + Send + Sync>> {
        let (path, umask) = (self.root.join(lease), self.umask);
        // Another writer that is tidying up may remove the folder or the unnamed file.
        let attempts = move |_: &Path| {
            (0..10)
                .find_map(|_| if_found(create_locked(&path, umask)).transpose())
                .unwrap_or_else(|| create_locked(&path, umask))
        };
        Ok(Box::new(self.run(attempts).await?))
    }

    async fn is_held(&self, lease: &str, _: &str, _: bool) -> Result<bool> {
        let path = self.root.join(lease);
        self.run(|_| match if_found(File::open(path))?.map(|file| file.try_lock_shared()) {
            Some(Err(TryLockError::WouldBlock)) => Ok(true),
            Some(Err(TryLockError::Error(error))) => Err(error),
            _ => Ok(false),
        })
        .await
    }

    async fn stage(&self, name: &str, work: &str, durable: bool) -> Result<Box<dyn Upload>> {
        let path = self.root.join(work);
        Ok(Box::new(LocalUpload {
            file: self.run(|_| File::create_new(path)).await?,
            staged: Staged { name: name.to_owned(), work: work.to_owned(), upload: None },
            folder: self.path.clone(),
            syncs: durable.then(|| self.syncs.clone()),
            max_pending_syncs: self.max_pending_syncs,
        }))
    }

    async fn publish(&self, file: &Staged) -> Result<bool> {
        let (from, to) = (self.root.join(&file.work), self.root.join(&file.name));
        let umask = self.umask;
        self.run(move |root| {
            umask.make_folders(to.parent().unwrap_or(root))?;
            if_found(umask.protect(&from).and_then(|()| fs::rename(&from, &to)))?;
            to.try_exists()
        })
        .await
    }

    async fn settle(&self, files: &[Staged]) -> Result<()> {
        let syncs = std::mem::take(&mut *self.syncs.lock());
        for sync in syncs {
            sync.await?.map_err(|error| failure(&self.path, &error))?;
        }
        let dirs: BTreeSet<_> = files
            .iter()
            .filter_map(|file| Some(self.root.join(&file.name).parent()?.to_owned()))
            .collect();
        self.run(move |_| dirs.iter().try_for_each(|dir| File::open(dir)?.sync_all())).await
    }

    async fn close(&self, committed: bool) -> Result<()> {
        let (path, existing_ancestor) = (self.path.clone(), self.existing_ancestor.clone());
        self.run(move |root| {
            if !committed {
                remove_empty(root, &existing_ancestor);
            } else if root != path {
                fs::remove_file(&path)?;
                fs::rename(root, path)?;
            }
            Ok(())
        })
        .await
    }
}

struct LocalUpload {
    file: File,
    staged: Staged,
    folder: PathBuf,
    syncs: Option<Syncs>,
    max_pending_syncs: usize,
}

#[async_trait]
impl Upload for LocalUpload {
    /// A write is a copy into the page cache, best done by the core that has the bytes at hand.
    async fn write(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        waiting(|| self.file.write_all(bytes)).map_err(|error| failure(&self.folder, &error))?;
        bytes.clear();
        Ok(())
    }

    fn buffered(&self) -> usize {
        0
    }

    async fn finish(self: Box<Self>) -> Result<Staged> {
        let Self { file, staged, folder, syncs, max_pending_syncs } = *self;
        let Some(syncs) = syncs else {
            return Ok(staged);
        };
        let oldest = {
            let mut syncs = syncs.lock();
            syncs.push(tokio::task::spawn_blocking(move || file.sync_data()));
            (syncs.len() > max_pending_syncs).then(|| syncs.remove(0))
        };
        if let Some(sync) = oldest {
            sync.await?.map_err(|error| failure(&folder, &error))?;
        }
        Ok(staged)
    }
}
