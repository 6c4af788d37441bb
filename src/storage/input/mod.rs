//! Finding and reading input files. Everything but connecting blocks, and so belongs on a thread
//! that may.

mod download;
mod glob;
mod listing;
mod local;
mod overlap;
mod portable;
mod survey;

use std::collections::HashMap;
use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

pub use glob::Glob;
pub(super) use glob::fixed_start;
pub use listing::{DELTA_LOG, Listing, Root, file_name, parent, table_above};
pub use local::LocalFile;
pub use portable::PortableFiles;
pub(super) use {download::Download, listing::matches, local::LocalStore, overlap::ask_each};

use super::address::StoreAddress;
use super::hdfs::HdfsStore;
use super::location::Location;
use super::s3::S3Store;
use crate::error::{Class, Error, Result};
use crate::events::waiting;
use crate::settings::Options;

const CONCURRENT_LISTINGS: usize = 16;

/// The condition for a file that was listed, and has gone or changed since.
pub const FILE_GONE: &str = "FAILED_READ_FILE.FILE_NOT_EXIST";

/// The condition for a file whose bytes are not what its format needs.
pub const FILE_DAMAGED: &str = "FAILED_READ_FILE.NO_HINT";

/// Two files of one version have the same bytes.
#[derive(PartialEq, Eq, Hash)]
pub enum FileVersion {
    /// No program can set the time of the last change, as it can that of the last modification.
    Local {
        device: u64,
        inode: u64,
        size: u64,
        changed: (i64, i64),
    },
    Tagged {
        url: String,
        size: u64,
        modified: i64,
        tag: String,
    },
}

/// A file or a folder. Its path starts with a slash and ends with none, so the top is `""`.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub path: String,
    pub is_folder: bool,
    pub size: u64,
    /// In microseconds since 1970.
    pub modified: i64,
    pub tag: Option<String>,
    /// Whether it is known from a table's log, whose time need not be the store's.
    pub is_logged: bool,
}

impl Entry {
    pub fn file(path: String, size: u64, modified: i64) -> Self {
        Self { path, is_folder: false, size, modified, tag: None, is_logged: false }
    }

    pub fn folder(path: String) -> Self {
        Self { is_folder: true, ..Self::file(path, 0, 0) }
    }

    /// Whether the file is as it was when this was noted.
    pub fn is_still(&self, now: &Self) -> bool {
        if self.is_logged { !now.is_folder && now.size == self.size } else { self == now }
    }
}

/// A file system, a bucket or a name service.
pub(super) trait Store: Send + Sync {
    /// What precedes a path in a URL.
    fn origin(&self) -> String;

    fn address(&self) -> StoreAddress;

    /// Whether each call takes a round trip.
    fn is_remote(&self) -> bool {
        true
    }

    fn entry(&self, path: &str) -> Result<Option<Entry>>;

    fn children(&self, folder: &str) -> Result<Vec<Entry>>;

    /// Those whose names sort after this one.
    fn children_after(&self, folder: &str, name: &str) -> Result<Vec<Entry>> {
        let mut children = self.children(folder)?;
        children.retain(|child| file_name(&child.path) > name);
        Ok(children)
    }

    /// All of a small file, if it exists.
    fn read(&self, path: &str) -> Result<Option<Bytes>> {
        self.entry(path)?.filter(|entry| !entry.is_folder).map(|file| self.whole(&file)).transpose()
    }

    /// The same for one that has been looked up.
    fn whole(&self, file: &Entry) -> Result<Bytes> {
        match file.size {
            0 => Ok(Bytes::new()),
            size => {
                Ok(self.ranges(file, std::slice::from_ref(&(0..size)))?.pop().unwrap_or_default())
            }
        }
    }

    /// The files at any depth. Folders whose name fails the test may be left out.
    fn tree(&self, folder: &str, enters: fn(&str) -> bool) -> Result<Vec<Entry>>;

    /// The same store with all that lies under `top` at hand, if listing that is quicker than asking
    /// about each of these folders in it.
    fn listed(&self, _top: &str, _folders: &[&Entry]) -> Result<Option<Box<dyn Store>>> {
        Ok(None)
    }

    /// The bytes from the range's start to the file's end. Few are wanted past the range.
    fn stream(&self, file: &Entry, range: Range<u64>) -> Result<Box<dyn Read + Send>>;

    fn ranges(&self, file: &Entry, ranges: &[Range<u64>]) -> Result<Vec<Bytes>>;
}

/// A file as it was when it was listed. Reading it fails if it has changed since.
#[derive(Clone)]
pub struct InputFile {
    store: Arc<dyn Store>,
    entry: Entry,
}

impl InputFile {
    pub(super) fn new(store: Arc<dyn Store>, entry: Entry) -> Self {
        Self { store, entry }
    }

    pub fn path(&self) -> &str {
        &self.entry.path
    }

    pub fn size(&self) -> u64 {
        self.entry.size
    }

    /// In microseconds since 1970.
    pub fn modified(&self) -> i64 {
        self.entry.modified
    }

    /// A local file as it is now, if it was written again with the same size. Spark reads such a
    /// file, and loses nothing by that. A change while a job runs is still an error.
    pub fn rewritten(&self) -> Option<Self> {
        let may_change = !self.is_remote() && !self.entry.is_logged;
        let entry = may_change.then(|| self.store.entry(self.path()))?.ok()??;
        (entry != self.entry && entry.size == self.size())
            .then(|| Self { store: self.store.clone(), entry })
    }

    /// Whether opening it takes a round trip.
    pub fn is_remote(&self) -> bool {
        self.store.is_remote()
    }

    /// Escaped as Spark's `input_file_name` has it.
    pub fn url(&self) -> String {
        let mut url = self.store.origin();
        for c in self.path().chars() {
            match c.is_ascii_control() || " \"#%<>?[\\]^`{|}".contains(c) {
                true => url.push_str(&format!("%{:02X}", c as u8)),
                false => url.push(c),
            }
        }
        url
    }

    pub fn stream(&self, range: Range<u64>) -> Result<Box<dyn Read + Send>> {
        Ok(Box::new(Waited(waiting(|| self.store.stream(&self.entry, range))?)))
    }

    pub fn ranges(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        self.check_ranges(ranges)?;
        waiting(|| self.store.ranges(&self.entry, ranges))
    }

    /// For ranges that the file itself names.
    pub fn check_ranges(&self, ranges: &[Range<u64>]) -> Result<()> {
        match ranges.iter().any(|range| range.start > range.end || range.end > self.size()) {
            true => Err(self.damaged("it points past its own end")),
            false => Ok(()),
        }
    }

    /// For many small reads. `None` if it is remote.
    pub fn open_local(&self) -> Result<Option<LocalFile>> {
        (!self.is_remote()).then(|| LocalStore.open(&self.entry)).transpose()
    }

    /// `None` if its bytes could change with no sign of that.
    pub fn version(&self) -> Result<Option<FileVersion>> {
        let Entry { size, modified, .. } = self.entry;
        let tagged = |tag| FileVersion::Tagged { url: self.url(), size, modified, tag };
        Ok(match self.open_local()? {
            Some(local) => local.version(),
            None if self.entry.is_logged => Some(tagged(String::new())),
            None => self.entry.tag.clone().map(tagged),
        })
    }

    /// The error for a file whose bytes are not what its format needs.
    pub fn damaged(&self, why: impl fmt::Display) -> Error {
        let message = format!(
            "Cannot read {self}: {why}. To skip such files, set the option ignoreCorruptFiles to true."
        );
        Class::Runtime.error(FILE_DAMAGED, message)
    }
}

/// Tells the time that a file takes to arrive from the time that it takes to decode.
struct Waited(Box<dyn Read + Send>);

impl Read for Waited {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        waiting(|| self.0.read(out))
    }
}

impl fmt::Display for InputFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown(&*self.store, self.path()))
    }
}

pub(super) fn shown(store: &dyn Store, path: &str) -> String {
    format!("{}{path}", store.origin().trim_start_matches("file://"))
}

pub(super) fn gone(store: &dyn Store, file: &Entry) -> Error {
    let why = match file.is_logged {
        true => {
            "is in its table's log, but is gone or has another size. VACUUM may have removed it"
        }
        false => {
            "was removed or changed after it was listed. Make the DataFrame again, or set the \
             option ignoreMissingFiles to true"
        }
    };
    let message = format!("{} {why}.", shown(store, &file.path));
    Class::Runtime.error(FILE_GONE, message)
}

/// The path as it stands in listings.
pub fn absolute_path(path: &str, hadoop: &Options) -> Result<String> {
    match Location::parse(path, hadoop)? {
        Location::Local(path) => local::absolute(&path),
        Location::S3(location) => Ok(format!("/{}", location.key).trim_end_matches('/').to_owned()),
        Location::Hdfs(location) => Ok(location.path),
    }
}

/// The visible files at these paths, which may be files, folders or globs.
pub async fn list_inputs(paths: &[String], hadoop: &Options) -> Result<Listing> {
    Ok(Listing::join(listings(paths, hadoop).await?.try_collect().await?))
}

/// The same for each path apart. Where nothing exists, there are no files.
pub async fn list_each(paths: &[String], hadoop: &Options) -> Result<Vec<Listing>> {
    let or_empty = |listing: Result<Listing>| match listing {
        Err(error) if error.condition() == Some("PATH_NOT_FOUND") => Ok(Listing::join(Vec::new())),
        listing => listing,
    };
    listings(paths, hadoop).await?.map(or_empty).try_collect().await
}

async fn listings(
    paths: &[String],
    hadoop: &Options,
) -> Result<BoxStream<'static, Result<Listing>>> {
    let (mut stores, mut places) = (HashMap::new(), Vec::new());
    for path in paths {
        let location = Location::parse(path, hadoop)?;
        let login =
            if let Location::S3(location) = &location { location.login.clone() } else { None };
        let identity = (location.origin(), login);
        if !stores.contains_key(&identity) {
            let store: Arc<dyn Store> = match location {
                Location::Local(_) => Arc::new(LocalStore),
                Location::S3(location) => Arc::new(S3Store::open(location, hadoop).await?),
                Location::Hdfs(location) => Arc::new(HdfsStore::new(location.service.open()?)),
            };
            stores.insert(identity.clone(), store);
        }
        let store = stores[&identity].clone();
        places.push((store, absolute_path(path, hadoop)?, path.clone()));
    }
    let listings = places.into_iter().map(|(store, path, given)| async move {
        let list = move || Listing::of(store, &path).map_err(|error| hint_at_local(error, &given));
        tokio::task::spawn_blocking(list).await?
    });
    Ok(futures::stream::iter(listings.collect::<Vec<_>>()).buffered(CONCURRENT_LISTINGS).boxed())
}

/// A script written for local files looks for them elsewhere once `fs.defaultFS` is set.
fn hint_at_local(error: Error, given: &str) -> Error {
    let path = std::path::Path::new(given);
    match (error.condition(), local::absolute(path)) {
        (Some(condition @ "PATH_NOT_FOUND"), Ok(local)) if path.exists() => Class::Analysis.error(
            condition,
            format!("{error} A path with no scheme follows fs.defaultFS. The local one is file://{local}"),
        ),
        _ => error,
    }
}
