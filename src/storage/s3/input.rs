//! Input files on S3.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use super::bucket::Bucket;
use crate::error::{Error, Result};
use crate::settings::Options;
use crate::storage::input::{Entry, Store, gone};
use crate::storage::location::S3Location;

/// A stream asks for this much at a time, so that a slow consumer leaves no request to time out.
const REQUEST_BYTES: u64 = 8 << 20;
/// The same past the wanted range, where only its last record is being finished.
const OVERRUN_BYTES: u64 = 256 << 10;
const REQUESTS_AHEAD: usize = 2;

#[derive(Clone)]
pub struct S3Store {
    bucket: Arc<Bucket>,
    runtime: Handle,
}

fn key(path: &str) -> Result<Path> {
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
    pub async fn open(location: S3Location, hadoop: &Options) -> Result<Self> {
        let bucket = Bucket::connect_to_read(location, hadoop).await?;
        Ok(Self { bucket: Arc::new(bucket), runtime: Handle::current() })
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
        format!("{}://{}", self.bucket.location.scheme, self.bucket.location.bucket)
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
        let from = move |start: u64| {
            let ahead = wanted.end.saturating_sub(start).saturating_add(OVERRUN_BYTES);
            (start < size).then(|| start..size.min(start + ahead.min(REQUEST_BYTES)))
        };
        let fetch = move |range| {
            let (own, file) = (store.clone(), file.clone());
            let request = store.runtime.spawn(async move { own.get(&file, range).await });
            let request = AbortOnDropHandle::new(request);
            async { request.await? }
        };
        let ranges = std::iter::successors(from(wanted.start), move |range| from(range.end));
        let blocks = futures::stream::iter(ranges).map(fetch).buffered(REQUESTS_AHEAD).boxed();
        Ok(Box::new(Download { blocks, block: Bytes::new(), runtime: self.runtime.clone() }))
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

struct Download {
    blocks: BoxStream<'static, Result<Bytes>>,
    block: Bytes,
    runtime: Handle,
}

impl Read for Download {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.block.is_empty() {
            let next = self.runtime.block_on(self.blocks.try_next());
            self.block = next.map_err(io::Error::other)?.unwrap_or_default();
        }
        (&mut self.block).reader().read(out)
    }
}
