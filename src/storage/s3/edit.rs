//! Editing objects as if they were files in folders.

use std::collections::BTreeSet;

use axum::http::{HeaderMap, StatusCode};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;

use super::CONCURRENT_REQUESTS;
use super::client::check_key;
use super::errors::{Attempt, Failure};
use super::input::{S3Store, file, key, object};
use super::markers::{marked_folder, prefix_of};
use super::multipart::{FIRST_PART_BYTES, PartWriter, Size};
use super::objects::Object;
use crate::error::{Error, Result};
use crate::storage::file_system::{Content, Editor, hidden_path, pieces};
use crate::storage::input::{Entry, Store};

/// S3 copies no larger object by itself.
const MAX_COPY_BYTES: u64 = 5 << 30;

/// One object's part in a rename.
struct Move {
    source: Object,
    target: String,
}

enum Copied {
    /// An empty marker is written anew, and has nothing to lose.
    Marker,
    /// By the store, from a source of this size.
    Done(u64),
    /// The store cannot, so the bytes must pass through here.
    Pending(Object, HeaderMap),
}

impl S3Store {
    /// The objects that make up a file or a folder, markers included.
    fn objects(&self, entry: &Entry) -> Result<Vec<Object>> {
        let (key, client) = (key(&entry.path), &self.bucket.client);
        if !entry.is_folder {
            return Ok(vec![object(entry)]);
        }
        // To S3A, an empty object hides the keys under its name, and so they are kept.
        if let Some(object) = self.wait("read from", client.head(key))? {
            return Ok(vec![object]);
        }
        let prefix = prefix_of(key);
        let both =
            async { futures::try_join!(client.list_all(&prefix), client.marker_beside(key)) };
        let (mut objects, marker) = self.wait("list", both)?;
        objects.extend(marker);
        objects.iter().try_for_each(|object| check_key(&object.key))?;
        Ok(objects)
    }

    async fn copy_in_store(&self, Move { source, target }: &Move) -> Attempt<Copied> {
        let client = &self.bucket.client;
        if source.size == 0 && marked_folder(&source.key).is_some() {
            return client.put(target, Bytes::new()).await.map(|()| Copied::Marker);
        }
        let head = client.describe(&source.key).await?;
        let source = Object::described_by(&source.key, &head)?;
        let headers = client.config.headers.for_copy_of(&head.headers)?;
        if source.size > MAX_COPY_BYTES {
            return Ok(Copied::Pending(source, headers));
        }
        match client.copy(&source.key, target, headers.clone()).await {
            // Ceph, for one, copies no encrypted object.
            Err(failure)
                if failure.has_status(StatusCode::NOT_IMPLEMENTED)
                    || failure.has_code("NotImplemented")
                    || failure.has_code("EntityTooLarge") =>
            {
                Ok(Copied::Pending(source, headers))
            }
            outcome => outcome.map(|()| Copied::Done(source.size)),
        }
    }

    /// Returns the size that the target must have.
    fn finish_copy(&self, copied: Copied, target: &str) -> Result<Option<u64>> {
        match copied {
            Copied::Marker => Ok(None),
            Copied::Done(size) => Ok(Some(size)),
            Copied::Pending(source, headers) => {
                let source = file(source);
                let bytes = self.stream(&source, 0..source.size)?;
                self.upload(target, headers, &mut pieces(bytes, source.path.clone()))?;
                Ok(Some(source.size))
            }
        }
    }

    async fn verify_copy(&self, Move { source, target }: &Move, size: u64) -> Result<()> {
        let copy = self.bucket.check("read from", self.bucket.client.head(target).await)?;
        if copy.is_some_and(|copy| copy.size == size) {
            return Ok(());
        }
        Err(Error::External(format!(
            "The store reported a copy of {}/{} to {target}, which is not there in full. Nothing \
             was deleted.",
            self.origin(),
            source.key
        )))
    }

    fn upload(&self, key: &str, headers: HeaderMap, content: Content) -> Result<()> {
        let (client, runtime) = (&self.bucket.client, &self.runtime);
        let (mut start, mut length) = (Vec::new(), 0);
        while length <= FIRST_PART_BYTES {
            let Some(piece) = content.next().transpose()? else {
                let whole = Bytes::from(start.concat());
                let put = async { client.send_object(client.writing(key, headers, whole)?).await };
                return self.wait("write to", put);
            };
            length += piece.len();
            start.push(piece);
        }
        let opening = PartWriter::open(self.bucket.clone(), key, headers, Size::Large);
        let mut parts = runtime.block_on(opening)?;
        let id = parts.id().to_owned();
        let outcome = (start.into_iter().map(Ok).chain(content))
            .try_for_each(|piece| runtime.block_on(parts.write(&piece?)))
            .and_then(|()| runtime.block_on(parts.finish()))
            .and_then(|upload| self.wait("write to", client.complete_upload(key, &upload)));
        if outcome.is_err() {
            let _ = runtime.block_on(client.abort_upload(key, &id));
        }
        outcome
    }

    fn delete(&self, objects: impl Iterator<Item = Object>) -> Result<()> {
        self.runtime.block_on(self.bucket.delete(objects.map(|object| object.key).collect()))
    }
}

impl Editor for S3Store {
    fn make_folder(&self, path: &str) -> Result<()> {
        self.wait("write to", self.bucket.client.put(&prefix_of(key(path)), Bytes::new()))
    }

    /// Nothing is deleted until every copy has been made, and then found.
    fn rename(&self, from: &Entry, to: &str) -> Result<()> {
        let to_move = |source: Object| {
            let target = format!("{}{}", key(to), &source.key[key(&from.path).len()..]);
            Move { source, target }
        };
        let moves: Vec<_> = self.objects(from)?.into_iter().map(to_move).collect();
        let copies = futures::stream::iter(&moves).map(|each| self.copy_in_store(each));
        let copies: Vec<_> =
            self.wait("copy within", copies.buffered(CONCURRENT_REQUESTS).try_collect())?;
        let mut checks = Vec::new();
        for (each, copied) in moves.iter().zip(copies) {
            checks.extend(self.finish_copy(copied, &each.target)?.map(|size| (each, size)));
        }
        let checks = futures::stream::iter(checks).map(|(each, size)| self.verify_copy(each, size));
        self.runtime.block_on(checks.buffer_unordered(CONCURRENT_REQUESTS).try_collect::<()>())?;
        self.delete(moves.into_iter().map(|each| each.source))
    }

    fn remove(&self, entry: &Entry) -> Result<()> {
        self.delete(self.objects(entry)?.into_iter())
    }

    fn put(&self, path: &str, content: Content) -> Result<()> {
        let headers = self.bucket.client.config.headers.for_new_object(key(path))?;
        self.upload(key(path), headers, content)
    }

    fn remove_files(&self, paths: Vec<String>) -> Result<()> {
        let keys = paths.iter().map(|path| key(path).to_owned());
        self.runtime.block_on(self.bucket.delete(keys.collect()))
    }

    fn create(&self, path: &str, content: &Bytes) -> Result<bool> {
        self.wait("write to", self.bucket.client.put_if_absent(key(path), content.clone()))
    }

    /// Older stores pass over the condition without a word, so each bucket is tried once.
    fn require_exclusive_creation(&self, folder: &str) -> Result<()> {
        static TRIED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let client = &self.bucket.client;
        if TRIED.lock().contains(&client.config.bucket_url) {
            return Ok(());
        }
        let probe = hidden_path(&format!("{folder}/probe"));
        let put = || client.put_if_absent(key(&probe), Bytes::from_static(b"probe"));
        let second = self.runtime.block_on(async { put().await.and(put().await) });
        let _ = self.remove_files(vec![probe.clone()]);
        let is_unknown = |failure: &Failure| failure.has_status(StatusCode::NOT_IMPLEMENTED);
        if second.as_ref().is_err_and(is_unknown) || self.bucket.check("write to", second)? {
            return Err(Error::unsupported(format!(
                "committing to a table's log in {}, whose store does not honour If-None-Match. \
                 Two writers could each replace the other's commit",
                self.origin()
            )));
        }
        TRIED.lock().insert(client.config.bucket_url.clone());
        Ok(())
    }
}
