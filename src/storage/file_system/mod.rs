//! Single files and folders in any store, by the rules of Hadoop's `FileSystem`. Nothing here
//! takes part in the commit protocol.

mod local;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use uuid::Uuid;

use super::hdfs::HdfsStore;
use super::input::{self, Entry, LocalStore, Store, absolute_path, shown};
use super::location::Location;
use super::removal::edits;
use super::s3::S3Store;
use crate::error::{Class, Error, Result};
use crate::settings::Options;

const PIECE_BYTES: u64 = 1 << 20;
/// How often a copy that broke off is begun.
const COPY_ATTEMPTS: usize = 3;

/// A file's bytes, piece by piece.
pub(super) type Content<'a> = &'a mut dyn Iterator<Item = Result<Bytes>>;

/// A store that can be changed, as [`edits`] decides. Its methods block.
pub(super) trait Editor: Store {
    fn is_link(&self, _path: &str) -> bool {
        false
    }

    fn is_empty(&self, folder: &str) -> Result<bool> {
        // A key such as `folder//name` is nobody's child.
        Ok(self.children(folder)?.is_empty() && self.tree(folder, |_| true)?.is_empty())
    }

    fn make_folder(&self, path: &str) -> Result<()>;

    fn rename(&self, from: &Entry, to: &str) -> Result<()>;

    /// Removes a file, or a folder with all that it holds.
    fn remove(&self, entry: &Entry) -> Result<()>;

    /// Writes a file, whole or not at all, and the folders above it.
    fn put(&self, path: &str, content: Content) -> Result<()>;

    /// Passes over those that do not exist.
    fn remove_files(&self, paths: Vec<String>) -> Result<()> {
        for path in paths {
            self.entry(&path)?
                .iter()
                .filter(|it| !it.is_folder)
                .try_for_each(|it| self.remove(it))?;
        }
        Ok(())
    }

    /// Like [`Self::put`], but returns false if the name is taken. Of two callers only one succeeds.
    fn create(&self, path: &str, content: &Bytes) -> Result<bool>;

    /// Fails unless [`Self::create`] can keep its word in this folder.
    fn require_exclusive_creation(&self, _folder: &str) -> Result<()> {
        Ok(())
    }
}

pub(super) async fn open_editor(path: &str, hadoop: &Options) -> Result<Arc<dyn Editor>> {
    Ok(match Location::parse(path, hadoop)? {
        Location::Local(_) => Arc::new(LocalStore),
        Location::S3(location) => Arc::new(S3Store::open(location, hadoop).await?),
        Location::Hdfs(location) => Arc::new(HdfsStore::new(location.service.open()?)),
    })
}

/// A fresh name beside `path` that the readers of a table's log pass over.
pub(super) fn hidden_path(path: &str) -> String {
    format!("{}/.{}.{}.tmp", input::parent(path), input::file_name(path), Uuid::new_v4())
}

/// A fresh name beside `path` for a file that is not yet whole. Readers pass over it.
pub(super) fn partial_path(path: &str) -> String {
    format!("{path}.{}._COPYING_", Uuid::new_v4().simple())
}

pub(super) fn pieces(mut reader: impl Read, name: String) -> impl Iterator<Item = Result<Bytes>> {
    std::iter::from_fn(move || {
        let mut piece = Vec::new();
        match reader.by_ref().take(PIECE_BYTES).read_to_end(&mut piece) {
            Ok(length) => (length > 0).then(|| Ok(piece.into())),
            Err(error) => Some(Err(Error::External(format!("Cannot read {name}: {error}")))),
        }
    })
}

pub struct FileStatus {
    /// With its scheme, and not escaped, so that it can be used as a path.
    pub url: String,
    pub is_folder: bool,
    pub size: u64,
    /// In milliseconds since 1970.
    pub modified: i64,
}

impl FileStatus {
    fn new(store: &dyn Store, entry: Entry) -> Self {
        Self {
            url: url(store, &entry.path),
            is_folder: entry.is_folder,
            size: if entry.is_folder { 0 } else { entry.size },
            modified: entry.modified / 1000,
        }
    }

    fn sorted(store: &dyn Store, mut entries: Vec<Entry>) -> Vec<Self> {
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        entries.into_iter().map(|entry| Self::new(store, entry)).collect()
    }
}

pub(super) fn url(store: &dyn Store, path: &str) -> String {
    format!("{}{}", store.origin(), if path.is_empty() { "/" } else { path })
}

fn existing(store: &dyn Store, path: &str) -> Result<Entry> {
    let message = || format!("Nothing exists at {}.", shown(store, path));
    store.entry(path)?.ok_or_else(|| Class::Analysis.error("PATH_NOT_FOUND", message()))
}

pub(super) fn in_the_way(store: &dyn Store, entry: &Entry) -> Error {
    let kind = if entry.is_folder { "folder" } else { "file" };
    let message = format!("{} already exists, and is a {kind}.", shown(store, &entry.path));
    Class::Analysis.error("PATH_ALREADY_EXISTS", message)
}

/// A path may be a URL of any store. One with no scheme follows `fs.defaultFS`.
#[derive(Clone)]
pub struct FileSystem {
    hadoop: Options,
}

impl FileSystem {
    pub fn new(hadoop: Options) -> Self {
        Self { hadoop }
    }

    /// Runs `work` on a thread that may block, with the path as its store knows it.
    async fn at<T: Send + 'static>(
        &self,
        path: &str,
        work: impl FnOnce(&dyn Editor, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = open_editor(path, &self.hadoop).await?;
        let path = absolute_path(path, &self.hadoop)?;
        tokio::task::spawn_blocking(move || work(&*store, &path)).await?
    }

    /// The path as an absolute URL, whether or not it exists.
    pub fn qualify(&self, path: &str) -> Result<String> {
        let origin = Location::parse(path, &self.hadoop)?.origin();
        let path = absolute_path(path, &self.hadoop)?;
        Ok(format!("{origin}/{}", path.trim_start_matches('/')))
    }

    pub async fn status(&self, path: &str) -> Result<Option<FileStatus>> {
        self.at(path, |store, path| {
            Ok(store.entry(path)?.map(|entry| FileStatus::new(store, entry)))
        })
        .await
    }

    /// What a folder holds, hidden names too, in order. A file lists as itself.
    pub async fn list(&self, path: &str) -> Result<Vec<FileStatus>> {
        self.at(path, |store, path| {
            let entry = existing(store, path)?;
            let entries = if entry.is_folder { store.children(path)? } else { vec![entry] };
            Ok(FileStatus::sorted(store, entries))
        })
        .await
    }

    /// What a pattern matches, hidden names too, in order.
    pub async fn glob(&self, pattern: &str) -> Result<Vec<FileStatus>> {
        self.at(pattern, |store, pattern| {
            Ok(FileStatus::sorted(store, input::matches(store, pattern, |_| false)?))
        })
        .await
    }

    /// Creates a folder and those above it, unless it exists.
    pub async fn mkdirs(&self, path: &str) -> Result<()> {
        self.at(path, |store, path| match store.entry(path)? {
            Some(entry) if entry.is_folder => Ok(()),
            Some(file) => Err(in_the_way(store, &file)),
            None => store.make_folder(path),
        })
        .await
    }

    /// Moves a file or folder to `to`, or into it if that is a folder. Returns false if the source
    /// is missing, or the target is taken or lies inside the source. On S3 it copies and deletes.
    pub async fn rename(&self, from: &str, to: &str) -> Result<bool> {
        let origin = |path| Location::parse(path, &self.hadoop).map(|place| place.origin());
        let (source, target) = (origin(from)?, origin(to)?);
        if source != target {
            return Err(Error::argument(format!(
                "Cannot rename from {source} to {target}, which is another file system."
            )));
        }
        let to = absolute_path(to, &self.hadoop)?;
        self.at(from, move |store, from| edits::rename(store, from, &to)).await
    }

    /// Gives a folder, if it exists, the name `to`. At most an empty folder may have that name.
    pub async fn move_folder(&self, from: &str, to: &str) -> Result<()> {
        if self.qualify(from)? == self.qualify(to)? || self.status(from).await?.is_none() {
            return Ok(());
        }
        self.delete(to, false).await?;
        self.mkdirs(input::parent(to)).await?;
        match self.rename(from, to).await? {
            true => Ok(()),
            false => Err(Error::External(format!("Cannot move {from} to {to}."))),
        }
    }

    /// Returns whether anything was there. A folder that is not empty needs `recursive`.
    pub async fn delete(&self, path: &str, recursive: bool) -> Result<bool> {
        self.at(path, move |store, path| edits::delete(store, path, recursive)).await
    }

    pub async fn read(&self, path: &str) -> Result<Vec<u8>> {
        self.at(path, |store, path| match existing(store, path)? {
            file if file.is_folder => {
                Err(Error::argument(format!("{} is a folder.", shown(store, path))))
            }
            file => Ok(store.whole(&file)?.into()),
        })
        .await
    }

    /// Writes a file, whole or not at all, and creates the folders above it.
    pub async fn write(&self, path: &str, content: Vec<u8>, overwrite: bool) -> Result<()> {
        let content = Bytes::from(content);
        self.put(path, overwrite, move || Ok(std::iter::once(Ok(content.clone())))).await
    }

    /// Like [`Self::write`], from a local file of any size.
    pub async fn copy_from_local(&self, source: &Path, path: &str, overwrite: bool) -> Result<()> {
        let source = source.to_owned();
        self.put(path, overwrite, move || {
            let name = source.display().to_string();
            let file = File::open(&source)
                .map_err(|error| Error::External(format!("Cannot read {name}: {error}")))?;
            Ok(pieces(file, name))
        })
        .await
    }

    async fn put<I: Iterator<Item = Result<Bytes>>>(
        &self,
        path: &str,
        overwrite: bool,
        open: impl Fn() -> Result<I> + Send + 'static,
    ) -> Result<()> {
        self.at(path, move |store, path| {
            edits::check_room(store, path, overwrite)?;
            let attempt = || store.put(path, &mut open()?);
            let mut attempts = std::iter::repeat_with(attempt).take(COPY_ATTEMPTS - 1);
            attempts
                .find(|outcome| !matches!(outcome, Err(Error::Restart(_))))
                .unwrap_or_else(attempt)
        })
        .await
    }
}
