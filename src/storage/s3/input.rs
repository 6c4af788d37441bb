//! Input files on S3.

use std::collections::BTreeSet;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use tokio::runtime::Handle;

use super::bucket::Bucket;
use super::errors::Attempt;
use super::markers::{Tree, key_beside, marked_folder, prefix_of};
use super::objects::Object;
use super::snapshot::Snapshot;
use crate::error::Result;
use crate::settings::Options;
use crate::storage::address::StoreAddress;
use crate::storage::input::{Download, Entry, Store, fixed_start, gone};
use crate::storage::location::S3Location;

/// One connection is far slower than the link, so large reads take several.
const REQUEST_BYTES: u64 = 8 << 20;
const BUNDLES_AT_ONCE: usize = 8;

#[derive(Clone)]
pub struct S3Store {
    pub(super) bucket: Arc<Bucket>,
    pub(super) runtime: Handle,
    /// What it covers takes no request to list.
    snapshot: Option<Arc<Snapshot>>,
}

pub(super) fn key(path: &str) -> &str {
    path.strip_prefix('/').unwrap_or(path)
}

pub(super) fn file(object: Object) -> Entry {
    let Object { key, size, modified, tag } = object;
    Entry { tag, ..Entry::file(format!("/{key}"), size, modified) }
}

pub(super) fn object(file: &Entry) -> Object {
    let Entry { size, modified, .. } = *file;
    Object { key: key(&file.path).to_owned(), size, modified, tag: file.tag.clone() }
}

impl S3Store {
    pub fn new(bucket: Bucket) -> Self {
        Self { bucket: Arc::new(bucket), runtime: Handle::current(), snapshot: None }
    }

    /// The location may be a glob.
    pub async fn open(mut location: S3Location, hadoop: &Options) -> Result<Self> {
        location.key = fixed_start(&location.key).to_owned();
        Bucket::connect_to_read(location, hadoop).await.map(Self::new)
    }

    /// Waits for a request, and explains its failure to `action` the folder.
    pub(super) fn wait<T>(
        &self,
        action: &str,
        request: impl Future<Output = Attempt<T>>,
    ) -> Result<T> {
        self.bucket.check(action, self.runtime.block_on(request))
    }

    fn snapshot_of(&self, key: &str) -> Option<&Snapshot> {
        self.snapshot.as_deref().filter(|snapshot| snapshot.covers(key))
    }

    fn head(&self, key: &str) -> Attempt<Option<Object>> {
        match self.snapshot_of(key) {
            Some(snapshot) => Ok(snapshot.get(key).cloned()),
            None => self.runtime.block_on(self.bucket.client.head(key)),
        }
    }

    fn has_keys_under(&self, folder: &str) -> Result<bool> {
        let prefix = prefix_of(folder);
        Ok(match self.snapshot_of(&prefix) {
            Some(snapshot) => !snapshot.all(&prefix).is_empty(),
            None => self.wait("list", self.bucket.client.list_first(&prefix))?.is_some(),
        })
    }

    fn has_marker_beside(&self, folder: &str) -> Result<bool> {
        Ok(match self.snapshot_of(folder) {
            Some(snapshot) => snapshot.get(&key_beside(folder)).is_some(),
            None => self.wait("list", self.bucket.client.marker_beside(folder))?.is_some(),
        })
    }

    async fn get(&self, file: &Entry, range: Range<u64>) -> Result<Bytes> {
        let bytes = self.bucket.client.get_range(&object(file), range).await;
        self.bucket.check("read from", bytes)?.ok_or_else(|| gone(self, file))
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
        let key = key(path);
        if key.is_empty() {
            return Ok(Some(Entry::folder(String::new())));
        }
        let object = match self.head(key) {
            // A policy may confine its user to the keys in a folder.
            Err(failure) if failure.has_code("AccessDenied") && self.has_keys_under(key)? => {
                return Ok(Some(Entry::folder(path.to_owned())));
            }
            head => self.bucket.check("read from", head)?.map(file),
        };
        if object.as_ref().is_some_and(|object| object.size > 0) {
            return Ok(object);
        }
        let is_folder =
            self.has_keys_under(key)? || (object.is_none() && self.has_marker_beside(key)?);
        Ok(if is_folder { Some(Entry::folder(path.to_owned())) } else { object })
    }

    fn children(&self, path: &str) -> Result<Vec<Entry>> {
        let prefix = prefix_of(key(path));
        let listed = match self.snapshot_of(&prefix) {
            Some(snapshot) => snapshot.level(&prefix),
            None => self.wait("list", self.bucket.client.list_level(&prefix))?,
        };
        let keys = listed.prefixes.iter().chain(listed.objects.iter().map(|object| &object.key));
        // A path cannot name these subfolders: it would stand for this folder, or the one above.
        let has_name = |key: &&str| {
            key.strip_prefix(&prefix).is_some_and(|name| !matches!(name, "" | "." | ".."))
        };
        let folders: BTreeSet<_> =
            keys.filter_map(|key| marked_folder(key)).filter(has_name).collect();
        let is_file = |object: &&Object| {
            marked_folder(&object.key).is_none()
                && (object.size > 0 || !folders.contains(object.key.as_str()))
        };
        let files = listed.objects.iter().filter(is_file).cloned().map(file);
        Ok(folders.iter().map(|key| Entry::folder(format!("/{key}"))).chain(files).collect())
    }

    fn children_after(&self, path: &str, name: &str) -> Result<Vec<Entry>> {
        let prefix = prefix_of(key(path));
        let objects = self.wait("list", self.bucket.client.list_level_after(&prefix, name))?;
        Ok(objects.into_iter().filter(|it| marked_folder(&it.key).is_none()).map(file).collect())
    }

    fn read(&self, path: &str) -> Result<Option<Bytes>> {
        self.wait("read from", self.bucket.client.get(key(path)))
    }

    fn tree(&self, path: &str, _: fn(&str) -> bool) -> Result<Vec<Entry>> {
        let prefix = prefix_of(key(path));
        let objects = match self.snapshot_of(&prefix) {
            Some(snapshot) => snapshot.all(&prefix).to_vec(),
            None => self.wait("list", self.bucket.client.list_all(&prefix))?,
        };
        Ok(Tree::new(objects).files.into_iter().map(file).collect())
    }

    fn listed(&self, top: &str, folders: &[&Entry]) -> Result<Option<Box<dyn Store>>> {
        let wanted = Vec::from_iter(folders.iter().map(|folder| key(&folder.path)));
        let taking = Snapshot::take(&self.bucket.client, prefix_of(key(top)), &wanted);
        let Some(snapshot) = self.wait("list", taking)? else {
            return Ok(None);
        };
        Ok(Some(Box::new(Self { snapshot: Some(Arc::new(snapshot)), ..self.clone() })))
    }

    fn stream(&self, file: &Entry, wanted: Range<u64>) -> Result<Box<dyn Read + Send>> {
        let (store, file, size) = (self.clone(), file.clone(), file.size);
        let get = move |range| {
            let (store, file) = (store.clone(), file.clone());
            async move { store.get(&file, range).await }
        };
        Ok(Box::new(Download::new(&self.runtime, size, wanted, get)))
    }

    /// Ranges that lie close together share a request, unless that would make it a long one.
    fn ranges(&self, file: &Entry, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let mut bundled = 0;
        let bundles = ranges.chunk_by(|range, next| {
            bundled += range.end - range.start;
            let fits = bundled + (next.end - next.start) <= REQUEST_BYTES;
            bundled = if fits { bundled } else { 0 };
            fits
        });
        let gap = object_store::OBJECT_STORE_COALESCE_DEFAULT;
        let fetch = |bundle| object_store::coalesce_ranges(bundle, |it| self.get(file, it), gap);
        let fetched = futures::stream::iter(bundles).map(fetch).buffered(BUNDLES_AT_ONCE);
        self.runtime.block_on(fetched.try_concat())
    }
}
