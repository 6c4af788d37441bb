//! An output folder on S3. A task uploads each file to its final key and leaves the multipart
//! upload open; publishing completes it. Nothing is copied or renamed.

use std::any::Any;
use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_trait::async_trait;

use super::bucket::Bucket;
use super::client::check_key;
use super::lease::{self, Leases};
use super::markers::{Tree, marked_folder, prefix_of};
use super::multipart::Size;
use super::objects::Object;
use super::upload::{self, S3Upload};
use super::{CONCURRENT_REQUESTS, strays};
use crate::error::{Error, Result};
use crate::plan::SaveMode;
use crate::settings::Options;
use crate::storage::address::FolderAddress;
use crate::storage::folder::{Folder, Grouping, Staged, Status, Upload, WORK_DIR};
use crate::storage::location::S3Location;
use crate::storage::removal::Intent;

pub struct S3Folder {
    bucket: Arc<Bucket>,
    leases: Leases,
    /// Whether anything stood at the path when it was opened.
    existed: bool,
}

impl S3Folder {
    pub fn new(bucket: Bucket) -> Self {
        Self { bucket: Arc::new(bucket), leases: Leases::default(), existed: false }
    }

    pub(in crate::storage) async fn open(
        location: S3Location,
        intent: Intent,
        hadoop: &Options,
    ) -> Result<Self> {
        let bucket = Bucket::connect(location, hadoop).await?;
        let (client, key) = (&bucket.client, &bucket.location.key);
        let prefix = prefix_of(key);
        let (is_taken, inside, beside) = futures::join!(
            bucket.is_taken(),
            client.list_first(&prefix),
            client.marker_beside(key)
        );
        let is_taken = is_taken?;
        if is_taken && intent != Intent::Create {
            return Err(Error::argument(format!(
                "{} is an object, not a folder. Delete it, or write to another path.",
                bucket.location
            )));
        }
        let found = bucket.check("list", inside)?.or(bucket.check("list", beside)?);
        Ok(Self { existed: is_taken || found.is_some(), ..Self::new(bucket) })
    }

    async fn objects(&self, dir: &str) -> Result<Vec<Object>> {
        let prefix = prefix_of(&self.bucket.key(dir));
        self.bucket.check("list", self.bucket.client.list_all(&prefix).await)
    }

    /// Writers find each other by listing their leases, so a store whose listings lag would let two
    /// commit at once.
    async fn check_is_listed(&self, lease: String, objects: &[Object]) -> Result<()> {
        let key = self.bucket.key(&lease);
        if objects.iter().any(|object| object.key == key)
            || self.bucket.head(&lease).await?.is_none()
        {
            return Ok(());
        }
        self.delete(vec![lease]).await?;
        Err(Error::External(format!(
            "Cannot commit safely to {self}: the store does not list an object as soon as it is \
             written, so two writers could miss each other. Nothing was committed."
        )))
    }

    /// The keys of whichever markers these folders have. Each name ends in a slash.
    async fn marker_keys(&self, folders: &[String]) -> Result<Vec<String>> {
        if folders.is_empty() {
            return Ok(Vec::new());
        }
        let folders: HashSet<_> =
            folders.iter().map(|name| self.bucket.key(name.trim_end_matches('/'))).collect();
        let is_wanted = |object: &Object| match marked_folder(&object.key) {
            Some(folder) => folders.contains(folder),
            None => object.size == 0 && folders.contains(&object.key),
        };
        Ok(self.objects("").await?.into_iter().filter(is_wanted).map(|marker| marker.key).collect())
    }
}

impl fmt::Display for S3Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bucket.location.fmt(f)
    }
}

#[async_trait]
impl Folder for S3Folder {
    fn address(&self) -> FolderAddress {
        FolderAddress::S3(self.bucket.address())
    }

    fn check_write(&self, mode: SaveMode) -> Result<()> {
        self.bucket.client.config.check_write(mode)
    }

    async fn exists(&self) -> Result<bool> {
        Ok(self.existed)
    }

    async fn list(&self, dir: &str) -> Result<Vec<String>> {
        let lease = if dir == WORK_DIR { self.leases.take_unlisted() } else { None };
        let objects = self.objects(dir).await?;
        if let Some(lease) = lease {
            self.check_is_listed(lease, &objects).await?;
        }
        // It is better to stop here than in the middle of a commit.
        objects.iter().try_for_each(|object| check_key(&object.key))?;
        let (tree, root) = (Tree::new(objects), prefix_of(&self.bucket.location.key));
        let files = tree.files.iter().filter_map(|file| file.key.strip_prefix(&root));
        let marked = tree.marked.iter().filter_map(|folder| folder.strip_prefix(&root));
        let folders: BTreeSet<_> =
            marked.filter(|name| *name != dir && !name.split('/').any(str::is_empty)).collect();
        Ok(files.map(str::to_owned).chain(folders.into_iter().map(prefix_of)).collect())
    }

    async fn status(&self, name: &str) -> Result<Option<Status>> {
        let object = self.bucket.head(name).await?;
        Ok(object.map(|object| Status { is_folder: false, modified: object.modified }))
    }

    async fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.bucket.read(name).await
    }

    async fn write(&self, name: &str, content: Vec<u8>) -> Result<()> {
        self.bucket.write(name, content).await
    }

    async fn delete(&self, names: Vec<String>) -> Result<()> {
        self.leases.stop_renewing(&names).await;
        let (folders, files): (Vec<_>, Vec<_>) =
            names.into_iter().partition(|name| name.ends_with('/'));
        let mut keys = self.marker_keys(&folders).await?;
        keys.extend(files.iter().map(|name| self.bucket.key(name)));
        self.bucket.delete(keys).await
    }

    async fn hold(&self, lease: &str) -> Result<Box<dyn Any + Send + Sync>> {
        Ok(Box::new(self.leases.hold(&self.bucket, lease).await?))
    }

    async fn is_held(&self, lease: &str, own: &str, wait: bool) -> Result<bool> {
        lease::is_held(&self.bucket, lease, own, wait).await
    }

    async fn stage(&self, name: &str, work: &str, _: bool) -> Result<Box<dyn Upload>> {
        self.leases.check()?;
        let mut uploads =
            S3Upload::open_all(&self.bucket, &[name.to_owned()], work, Size::Large).await?;
        uploads.pop().ok_or_else(|| Error::internal("an upload did not open"))
    }

    fn grouping(&self) -> Grouping {
        Grouping { largest_file: 1 << 20, files: CONCURRENT_REQUESTS, groups_per_core: 2 }
    }

    async fn stage_group(
        &self,
        names: &[String],
        work: &str,
        _: bool,
    ) -> Result<Vec<Box<dyn Upload>>> {
        self.leases.check()?;
        S3Upload::open_all(&self.bucket, names, work, Size::Small).await
    }

    async fn publish(&self, file: &Staged) -> Result<bool> {
        let (bucket, key) = (&self.bucket, self.bucket.key(&file.name));
        let Some(upload) = &file.upload else {
            return Ok(false);
        };
        let Err(failure) = bucket.client.complete_upload(&key, upload).await else {
            return Ok(true);
        };
        // An earlier attempt may have completed it, and the reply been lost.
        if bucket.head(&file.name).await?.is_some() {
            return Ok(true);
        }
        if failure.is_missing() { Ok(false) } else { bucket.check("write to", Err(failure)) }
    }

    fn may_hold_unrecorded(&self) -> bool {
        self.bucket.client.lost_an_upload.load(Ordering::Relaxed)
    }

    async fn discard_unrecorded(&self, writer: &str, is_alone: bool) {
        // The list needs a permission that a writer need not have.
        let _ = strays::abort_all(&self.bucket, writer, is_alone).await;
    }

    async fn discard(&self, work: Vec<String>) -> Result<()> {
        upload::abort_recorded(&self.bucket, &work).await?;
        self.delete(work).await
    }
}
