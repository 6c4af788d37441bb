//! Editing objects as if they were files in folders.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use object_store::buffered::BufWriter;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::io::AsyncWriteExt;

use super::CONCURRENT_REQUESTS;
use super::input::{S3Store, key};
use crate::error::{Error, Result};
use crate::storage::file_system::{Content, Editor, FOLDER_MARKER, pieces};
use crate::storage::input::{Entry, Store};

/// S3 copies no larger object by itself.
const MAX_COPY_BYTES: u64 = 5 << 30;
/// With S3's 10,000 parts, this allows for 312 GiB.
const PART_BYTES: usize = 32 << 20;
const PARTS_IN_FLIGHT: usize = 2;

impl S3Store {
    fn objects(&self, entry: &Entry) -> Result<Vec<Entry>> {
        if entry.is_folder { self.tree(&entry.path, |_| true) } else { Ok(vec![entry.clone()]) }
    }

    async fn copy(&self, file: &Entry, to: String) -> Result<()> {
        match self.bucket.store.copy(&key(&file.path)?, &key(&to)?).await {
            // Another program's marker of a folder, whose key ends in a slash that is not listed.
            Err(object_store::Error::NotFound { .. }) if file.size == 0 => Ok(()),
            outcome => self.bucket.check("copy within", outcome),
        }
    }

    fn delete(&self, files: &[Entry]) -> Result<()> {
        let keys = files.iter().map(|file| key(&file.path)).collect::<Result<Vec<_>>>()?;
        self.runtime.block_on(self.bucket.delete(keys))
    }
}

impl Editor for S3Store {
    fn make_folder(&self, path: &str) -> Result<()> {
        self.put(&format!("{path}/{FOLDER_MARKER}"), &mut std::iter::empty())
    }

    /// Nothing is deleted until everything is copied.
    fn rename(&self, from: &Entry, to: &str) -> Result<()> {
        let files = self.objects(from)?;
        let target = |file: &Entry| format!("{to}{}", &file.path[from.path.len()..]);
        let (small, large): (Vec<_>, Vec<_>) =
            files.iter().partition(|file| file.size <= MAX_COPY_BYTES);
        let copies = futures::stream::iter(small).map(|file| self.copy(file, target(file)));
        self.runtime.block_on(copies.buffer_unordered(CONCURRENT_REQUESTS).try_collect::<()>())?;
        for file in large {
            let source = self.stream(file, 0..file.size)?;
            self.put(&target(file), &mut pieces(source, file.path.clone()))?;
        }
        self.delete(&files)
    }

    fn remove(&self, entry: &Entry) -> Result<()> {
        self.delete(&self.objects(entry)?)
    }

    fn put(&self, path: &str, content: Content) -> Result<()> {
        let Self { bucket, runtime } = self;
        let store: Arc<dyn ObjectStore> = Arc::new(bucket.store.clone());
        let mut writer = BufWriter::with_capacity(store, key(path)?, PART_BYTES)
            .with_max_concurrency(PARTS_IN_FLIGHT);
        for piece in content {
            let sent = piece
                .and_then(|piece| bucket.check("write to", runtime.block_on(writer.put(piece))));
            if sent.is_err() {
                let _ = runtime.block_on(writer.abort());
                return sent;
            }
        }
        runtime.block_on(writer.shutdown()).or_else(|error| match error.downcast() {
            Ok(error) => bucket.check("write to", Err(error)),
            Err(error) => Err(Error::internal(error)),
        })
    }
}
