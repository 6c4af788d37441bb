//! Input files on a file system. Links are followed.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path};
use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use rustix::buffer::spare_capacity;
use rustix::io::{pread, retry_on_intr};

use super::{Entry, FileVersion, Store, file_name, gone};
use crate::error::{Error, Result};
use crate::events::waiting;
use crate::storage::address::StoreAddress;

/// Well over the steps of a file system's clock: one with fractions of a second, and one without.
const FINE_TICK: Duration = Duration::from_millis(100);
const COARSE_TICK: Duration = Duration::from_secs(3);

pub struct LocalStore;

fn failure(path: &str, error: &io::Error) -> Error {
    Error::External(format!("Cannot read {path}: {error}"))
}

fn if_found<T>(path: &str, result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some).map_err(|error| failure(path, &error)),
    }
}

/// Like Hadoop, resolves `..` by the text alone.
pub fn absolute(path: &Path) -> Result<String> {
    let full =
        std::path::absolute(path).map_err(|error| failure(&path.to_string_lossy(), &error))?;
    let mut parts = Vec::new();
    for part in full.components() {
        match part {
            Component::Normal(name) => parts.push(format!("/{}", name.display())),
            Component::ParentDir => drop(parts.pop()),
            _ => {}
        }
    }
    Ok(parts.concat())
}

fn describe(path: &str, metadata: &Metadata) -> Entry {
    let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let modified = modified.map_or(0, |since| since.as_micros() as i64);
    Entry { is_folder: metadata.is_dir(), ..Entry::file(path.to_owned(), metadata.len(), modified) }
}

/// An open file that is as it was listed.
pub struct LocalFile {
    file: File,
    path: String,
    metadata: Metadata,
}

impl LocalFile {
    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        // Into spare room, which unlike a slice need not be cleared first.
        let length = (range.end - range.start) as usize;
        let mut bytes = Vec::with_capacity(length);
        while bytes.len() < length {
            let position = range.start + bytes.len() as u64;
            let read = || retry_on_intr(|| pread(&self.file, spare_capacity(&mut bytes), position));
            match waiting(read) {
                Ok(0) => return Err(failure(&self.path, &ErrorKind::UnexpectedEof.into())),
                Ok(_) => {}
                Err(error) => return Err(failure(&self.path, &error.into())),
            }
        }
        bytes.truncate(length);
        Ok(bytes.into())
    }

    /// `None` while a further change might fall in the same tick of the file system's clock.
    pub(super) fn version(&self) -> Option<FileVersion> {
        let about = &self.metadata;
        let changed = (about.ctime(), about.ctime_nsec());
        let tick = if changed.1 == 0 { COARSE_TICK } else { FINE_TICK };
        let since_1970 = Duration::new(changed.0.try_into().ok()?, changed.1.try_into().ok()?);
        let age = UNIX_EPOCH.checked_add(since_1970)?.elapsed().ok()?;
        let (device, inode, size) = (about.dev(), about.ino(), about.len());
        (age > tick).then_some(FileVersion::Local { device, inode, size, changed })
    }
}

impl LocalStore {
    pub(super) fn open(&self, entry: &Entry) -> Result<LocalFile> {
        let opened = File::open(&entry.path).and_then(|file| Ok((file.metadata()?, file)));
        match if_found(&entry.path, opened)? {
            Some((metadata, file)) if entry.is_still(&describe(&entry.path, &metadata)) => {
                Ok(LocalFile { file, path: entry.path.clone(), metadata })
            }
            _ => Err(gone(self, entry)),
        }
    }
}

impl Store for LocalStore {
    fn origin(&self) -> String {
        "file://".to_owned()
    }

    fn address(&self) -> StoreAddress {
        StoreAddress::Local
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn entry(&self, path: &str) -> Result<Option<Entry>> {
        let metadata = if_found(path, fs::metadata(if path.is_empty() { "/" } else { path }))?;
        Ok(metadata.map(|metadata| describe(path, &metadata)))
    }

    fn children(&self, folder: &str) -> Result<Vec<Entry>> {
        self.children_after(folder, "")
    }

    fn children_after(&self, folder: &str, last: &str) -> Result<Vec<Entry>> {
        let mut children = Vec::new();
        for child in if_found(folder, fs::read_dir(format!("{folder}/")))?.into_iter().flatten() {
            let name = child.map_err(|error| failure(folder, &error))?.file_name();
            let name = name.to_str().ok_or_else(|| {
                Error::External(format!("Cannot read {folder}: the name {name:?} is not UTF-8"))
            })?;
            if name > last {
                children.extend(self.entry(&format!("{folder}/{name}"))?);
            }
        }
        Ok(children)
    }

    fn tree(&self, folder: &str, enters: fn(&str) -> bool) -> Result<Vec<Entry>> {
        let (folders, mut files): (Vec<_>, Vec<_>) =
            self.children(folder)?.into_iter().partition(|child| child.is_folder);
        for inner in folders.iter().filter(|inner| enters(file_name(&inner.path))) {
            files.append(&mut self.tree(&inner.path, enters)?);
        }
        Ok(files)
    }

    fn stream(&self, file: &Entry, range: Range<u64>) -> Result<Box<dyn Read + Send>> {
        let mut opened = self.open(file)?.file;
        opened.seek(SeekFrom::Start(range.start)).map_err(|error| failure(&file.path, &error))?;
        Ok(Box::new(opened))
    }

    fn ranges(&self, file: &Entry, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let opened = self.open(file)?;
        ranges.iter().map(|range| opened.read(range.clone())).collect()
    }
}
