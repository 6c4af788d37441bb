//! The folder of a table whose own log says which files count. Such files never change, and a
//! commit is the creation of one more. Every method but `open` blocks.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;

use super::file_system::{Editor, open_editor};
use super::input::{Entry, InputFile, Store, absolute_path, ask_each, parent, shown};
use super::location::Location;
use super::removal::edits;
use crate::error::{Error, Result};
use crate::settings::Options;

/// Paths are those of the store: they start with a slash, and are not escaped.
#[derive(Clone)]
pub struct TableFolder {
    store: Arc<dyn Editor>,
    pub path: String,
}

impl TableFolder {
    pub async fn open(path: &str, hadoop: &Options) -> Result<Self> {
        Ok(Self { store: open_editor(path, hadoop).await?, path: absolute_path(path, hadoop)? })
    }

    /// What precedes a path in a URL.
    pub fn origin(&self) -> String {
        self.store.origin()
    }

    /// The path of a file that a log gives by its URL. A log must not lead a reader into other
    /// stores, such as the disk of the reader's machine.
    pub fn path_of_url(&self, url: &str) -> Result<String> {
        let own = format!("{}/", self.origin());
        let hadoop = Options::from_iter([("fs.defaultFS", &own)]);
        let place = |url: &str| Location::parse(url, &hadoop);
        let is_same_store = match (place(&own)?, place(url)?) {
            (Location::S3(own), Location::S3(other)) => own.bucket == other.bucket,
            (own, other) => own.origin() == other.origin(),
        };
        match is_same_store {
            true => absolute_path(url, &hadoop),
            false => Err(Error::unsupported(format!(
                "a table whose files lie in another store than its log, as those of {self} do"
            ))),
        }
    }

    fn input(&self, entry: Entry) -> InputFile {
        InputFile::new(self.store.clone() as Arc<dyn Store>, entry)
    }

    /// A file as a log describes it, with its time in milliseconds. No request is made.
    pub fn logged_file(&self, path: String, size: u64, modified: i64) -> InputFile {
        let modified = modified.saturating_mul(1000);
        self.input(Entry { is_logged: true, ..Entry::file(path, size, modified) })
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.store.entry(&self.path)?.is_some())
    }

    pub fn file(&self, path: &str) -> Result<Option<InputFile>> {
        Ok(self.store.entry(path)?.filter(|entry| !entry.is_folder).map(|entry| self.input(entry)))
    }

    pub fn read(&self, path: &str) -> Result<Option<Bytes>> {
        self.store.read(path)
    }

    /// The answer for each item, in their order. Those that take round trips overlap.
    pub fn ask_each<I: Sync, T: Send>(
        &self,
        items: &[I],
        ask: impl Fn(&I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        ask_each(&*self.store, items, ask)
    }

    /// The files in a folder whose names sort after this one, in order.
    pub fn files_after(&self, folder: &str, name: &str) -> Result<Vec<InputFile>> {
        let mut entries = self.store.children_after(folder, name)?;
        entries.retain(|entry| !entry.is_folder);
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(entries.into_iter().map(|entry| self.input(entry)).collect())
    }

    /// The files at any depth, hidden ones too.
    pub fn all_files(&self) -> Result<Vec<InputFile>> {
        let entries = self.store.tree(&self.path, |_| true)?;
        Ok(entries.into_iter().map(|entry| self.input(entry)).collect())
    }

    /// Refuses a store in which two writers could both believe that they had created one file.
    pub fn require_exclusive_creation(&self, folder: &str) -> Result<()> {
        self.store.require_exclusive_creation(folder)
    }

    /// Creates a file, whole and only if none is there. `content` must be this writer's alone: after
    /// a lost reply, it alone tells whose the file is.
    pub fn create(&self, path: &str, content: &Bytes) -> Result<bool> {
        let outcome = self.store.create(path, content);
        if matches!(outcome, Ok(true)) {
            return outcome;
        }
        match self.read(path) {
            Ok(Some(found)) => Ok(found == content),
            reading => Err(Error::External(format!(
                "Cannot tell whether {} was created: {}",
                shown(&*self.store, path),
                outcome.and(reading).err().map_or("it is gone.".to_owned(), |it| it.to_string())
            ))),
        }
    }

    /// Writes a file, whole or not at all, in place of any other.
    pub fn replace(&self, path: &str, content: Bytes) -> Result<()> {
        self.store.put(path, &mut std::iter::once(Ok(content)))
    }

    /// Whether the file lies in the folder itself, and not behind a link.
    pub fn owns(&self, file: &InputFile) -> bool {
        edits::lies_in(&*self.store, &self.path, parent(file.path()))
    }

    /// Removes those of the files that it owns.
    pub fn remove(&self, files: &[InputFile]) -> Result<()> {
        let owned = files.iter().filter(|file| self.owns(file));
        self.store.remove_files(owned.map(|file| file.path().to_owned()).collect())
    }
}

impl fmt::Display for TableFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown(&*self.store, &self.path))
    }
}
