//! Finding and reading input files. Everything but connecting blocks, and so belongs on a thread
//! that may.

mod glob;
mod listing;
mod local;

use std::collections::HashMap;
use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};

pub use glob::Glob;
pub use listing::{Listing, Root, file_name, is_bookkeeping, parent};

use super::location::Location;
use super::s3::S3Store;
use crate::error::{Class, Error, Result};
use crate::settings::Options;

const CONCURRENT_LISTINGS: usize = 16;

/// The condition for a file that was listed, and has gone or changed since.
pub const FILE_GONE: &str = "FAILED_READ_FILE.FILE_NOT_EXIST";

/// A file or a folder. Its path starts with a slash and ends with none, so the top is `""`.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Entry {
    pub path: String,
    pub is_folder: bool,
    pub size: u64,
    /// In microseconds since 1970.
    pub modified: i64,
    pub tag: Option<String>,
}

/// A file system or a bucket.
pub(super) trait Store: Send + Sync {
    /// What precedes a path in a URL.
    fn origin(&self) -> String;

    fn entry(&self, path: &str) -> Result<Option<Entry>>;

    fn children(&self, folder: &str) -> Result<Vec<Entry>>;

    /// The files at any depth. Folders whose name fails the test may be left out.
    fn tree(&self, folder: &str, enters: fn(&str) -> bool) -> Result<Vec<Entry>>;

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
        self.store.stream(&self.entry, range)
    }

    pub fn ranges(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        if ranges.iter().any(|range| range.start > range.end || range.end > self.size()) {
            return Err(self.damaged("it points past its own end"));
        }
        self.store.ranges(&self.entry, ranges)
    }

    /// The error for a file whose bytes are not what its format needs.
    pub fn damaged(&self, why: impl fmt::Display) -> Error {
        let message = format!(
            "Cannot read {self}: {why}. To skip such files, set the option ignoreCorruptFiles to true."
        );
        Class::Runtime.error("FAILED_READ_FILE.NO_HINT", message)
    }
}

impl fmt::Display for InputFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown(&*self.store, self.path()))
    }
}

fn shown(store: &dyn Store, path: &str) -> String {
    format!("{}{path}", store.origin().trim_start_matches("file://"))
}

pub(super) fn gone(store: &dyn Store, file: &Entry) -> Error {
    let message = format!(
        "{} was removed or changed after it was listed. Make the DataFrame again, or set the \
         option ignoreMissingFiles to true.",
        shown(store, &file.path)
    );
    Class::Runtime.error(FILE_GONE, message)
}

/// The path as it stands in listings.
pub fn absolute_path(path: &str, hadoop: &Options) -> Result<String> {
    match Location::parse(path, hadoop)? {
        Location::Local(path) => local::absolute(&path),
        Location::S3(location) => Ok(format!("/{}", location.key).trim_end_matches('/').to_owned()),
    }
}

/// The visible files at these paths, which may be files, folders or globs.
pub async fn list_inputs(paths: &[String], hadoop: &Options) -> Result<Listing> {
    let (mut buckets, mut places) = (HashMap::new(), Vec::new());
    for path in paths {
        let store: Arc<dyn Store> = match Location::parse(path, hadoop)? {
            Location::Local(_) => Arc::new(local::LocalStore),
            Location::S3(mut location) => {
                let identity = (location.bucket.clone(), location.login.clone());
                if !buckets.contains_key(&identity) {
                    location.key = glob::fixed_start(&location.key).to_owned();
                    let store = Arc::new(S3Store::open(location, hadoop).await?);
                    buckets.insert(identity.clone(), store);
                }
                buckets[&identity].clone()
            }
        };
        places.push((store, absolute_path(path, hadoop)?));
    }
    let listings = places.into_iter().map(|(store, path)| async move {
        tokio::task::spawn_blocking(move || Listing::of(store, &path)).await?
    });
    let listings =
        futures::stream::iter(listings.collect::<Vec<_>>()).buffered(CONCURRENT_LISTINGS);
    Ok(Listing::join(listings.try_collect().await?))
}
