//! Input files on S3.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::runtime::Handle;

use super::bucket::Bucket;
use crate::error::{Error, Result};
use crate::settings::Options;
use crate::storage::address::StoreAddress;
use crate::storage::input::{Download, Entry, Store, fixed_start, gone};
use crate::storage::location::S3Location;

#[derive(Clone)]
pub struct S3Store {
    pub(super) bucket: Arc<Bucket>,
    pub(super) runtime: Handle,
}

pub(super) fn key(path: &str) -> Result<Path> {
    Path::parse(path)
        .map_err(|error| Error::argument(format!("Cannot use the key {path}: {error}")))
}

fn file(object: ObjectMeta) -> Entry {
    Entry {
        path: format!("/{}", object.location),
        is_folder: false,
        size: object.size,
        modified: object.last_modified.timestamp_micros(),
        tag: object.e_tag,
    }
}

fn folder(path: String) -> Entry {
    Entry { path, is_folder: true, size: 0, modified: 0, tag: None }
}

impl S3Store {
    pub fn new(bucket: Bucket) -> Self {
        Self { bucket: Arc::new(bucket), runtime: Handle::current() }
    }

    /// The location may be a glob.
    pub async fn open(mut location: S3Location, hadoop: &Options) -> Result<Self> {
        location.key = fixed_start(&location.key).to_owned();
        Bucket::connect_to_read(location, hadoop).await.map(Self::new)
    }

    async fn get(&self, file: &Entry, range: Range<u64>) -> Result<Bytes> {
        let options = GetOptions::new().with_range(Some(range)).with_if_match(file.tag.clone());
        let key = key(&file.path)?;
        match async { self.bucket.store.get_opts(&key, options).await?.bytes().await }.await {
            Err(
                object_store::Error::NotFound { .. } | object_store::Error::Precondition { .. },
            ) => Err(gone(self, file)),
            outcome => self.bucket.check("read from", outcome),
        }
    }

    /// Consoles and Hadoop mark a folder with an empty object, which lists under the folder's name.
    fn files_in(folder: &str, objects: Vec<ObjectMeta>) -> impl Iterator<Item = Entry> {
        objects.into_iter().map(file).filter(move |file| file.path != folder)
    }
}

impl Store for S3Store {
    fn origin(&self) -> String {
        self.bucket.location.origin()
    }

    fn address(&self) -> StoreAddress {
        StoreAddress::S3(self.bucket.address())
    }

    fn entry(&self, path: &str) -> Result<Option<Entry>> {
        let (key, store) = (key(path)?, &self.bucket.store);
        if path.is_empty() {
            return Ok(Some(folder(String::new())));
        }
        let object = self.bucket.if_found(self.runtime.block_on(store.head(&key)))?.map(file);
        if object.as_ref().is_some_and(|object| object.size > 0) {
            return Ok(object);
        }
        let first = self.runtime.block_on(store.list(Some(&key)).try_next());
        Ok(self.bucket.check("list", first)?.map(|_| folder(path.to_owned())).or(object))
    }

    fn children(&self, path: &str) -> Result<Vec<Entry>> {
        let listed =
            self.runtime.block_on(self.bucket.store.list_with_delimiter(Some(&key(path)?)));
        let listed = self.bucket.check("list", listed)?;
        let folders = listed.common_prefixes.iter().map(|prefix| folder(format!("/{prefix}")));
        Ok(folders.chain(Self::files_in(path, listed.objects)).collect())
    }

    fn tree(&self, path: &str, _: fn(&str) -> bool) -> Result<Vec<Entry>> {
        let objects =
            self.runtime.block_on(self.bucket.store.list(Some(&key(path)?)).try_collect());
        Ok(Self::files_in(path, self.bucket.check("list", objects)?).collect())
    }

    fn stream(&self, file: &Entry, wanted: Range<u64>) -> Result<Box<dyn Read + Send>> {
        let (store, file, size) = (self.clone(), file.clone(), file.size);
        let get = move |range| {
            let (store, file) = (store.clone(), file.clone());
            async move { store.get(&file, range).await }
        };
        Ok(Box::new(Download::new(&self.runtime, size, wanted, get)))
    }

    /// Ranges that lie close together share a request.
    fn ranges(&self, file: &Entry, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let gap = object_store::OBJECT_STORE_COALESCE_DEFAULT;
        self.runtime.block_on(object_store::coalesce_ranges(
            ranges,
            |range| self.get(file, range),
            gap,
        ))
    }
}
