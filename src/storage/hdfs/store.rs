//! Finding, reading and editing files on HDFS.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use hdfs_native::HdfsError;
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileReader;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::service::Service;
use super::upload::{self, HdfsFile};
use crate::error::{Error, Result};
use crate::storage::address::StoreAddress;
use crate::storage::file_system::{Content, Editor, hidden_path};
use crate::storage::input::{Download, Entry, Store, gone, parent};

/// Ranges that lie this close together share a request.
const GAP_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub struct HdfsStore {
    service: Arc<Service>,
    runtime: Handle,
}

pub(super) fn describe(status: FileStatus) -> Entry {
    let path = status.path.trim_end_matches('/').to_owned();
    let modified = (status.modification_time as i64).saturating_mul(1000);
    Entry { is_folder: status.isdir, ..Entry::file(path, status.length as u64, modified) }
}

impl HdfsStore {
    pub fn new(service: Arc<Service>) -> Self {
        Self { service, runtime: Handle::current() }
    }

    fn open(&self, file: &Entry) -> OpenFile {
        OpenFile { store: self.clone(), entry: file.clone(), blocks: Mutex::new(None) }
    }
}

struct OpenFile {
    store: HdfsStore,
    entry: Entry,
    /// Where the blocks are. The NameNode is asked again only after a read has failed.
    blocks: Mutex<Option<Arc<FileReader>>>,
}

impl OpenFile {
    async fn locate(&self, client: &hdfs_native::Client) -> hdfs_native::Result<Arc<FileReader>> {
        let Entry { path, size, .. } = &self.entry;
        let reader = client.read(path).await?;
        // If the file is unchanged now, then those were its blocks.
        let is_same = self.entry.is_still(&describe(client.get_file_info(path).await?));
        match is_same && reader.file_length() as u64 >= *size {
            true => Ok(self.blocks.lock().insert(Arc::new(reader)).clone()),
            false => Err(HdfsError::FileNotFound(path.clone())),
        }
    }

    async fn get(&self, range: Range<u64>) -> Result<Bytes> {
        let (start, length) = (range.start as usize, (range.end - range.start) as usize);
        let known = &Mutex::new(self.blocks.lock().clone());
        let service = &self.store.service;
        let read = service.call(|client| async move {
            let known = known.lock().take();
            let reader = match known {
                Some(reader) => reader,
                None => self.locate(&client).await?,
            };
            let bytes = reader.read_range(start, length).await?;
            let short = || HdfsError::DataTransferError("a block is missing".to_owned());
            (bytes.len() == length).then_some(bytes).ok_or_else(short)
        });
        let bytes = service.if_found("read", &self.entry.path, read.await)?;
        bytes.ok_or_else(|| gone(&self.store, &self.entry))
    }
}

impl Store for HdfsStore {
    fn origin(&self) -> String {
        self.service.url("")
    }

    fn address(&self) -> StoreAddress {
        StoreAddress::Hdfs(self.service.address.clone())
    }

    fn entry(&self, path: &str) -> Result<Option<Entry>> {
        Ok(self.runtime.block_on(self.service.status(path))?.map(describe))
    }

    fn children(&self, folder: &str) -> Result<Vec<Entry>> {
        let children = self.runtime.block_on(self.service.children(folder))?;
        Ok(children.into_iter().map(describe).collect())
    }

    fn tree(&self, folder: &str, enters: fn(&str) -> bool) -> Result<Vec<Entry>> {
        let leaves = self.runtime.block_on(self.service.leaves(folder, enters))?;
        Ok(leaves.into_iter().filter(|leaf| !leaf.isdir).map(describe).collect())
    }

    fn stream(&self, file: &Entry, wanted: Range<u64>) -> Result<Box<dyn Read + Send>> {
        let opened = Arc::new(self.open(file));
        let get = move |range| {
            let opened = opened.clone();
            async move { opened.get(range).await }
        };
        Ok(Box::new(Download::new(&self.runtime, file.size, wanted, get)))
    }

    fn ranges(&self, file: &Entry, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let opened = self.open(file);
        let get = |range| opened.get(range);
        self.runtime.block_on(object_store::coalesce_ranges(ranges, get, GAP_BYTES))
    }
}

impl Editor for HdfsStore {
    fn make_folder(&self, path: &str) -> Result<()> {
        self.runtime.block_on(self.service.make_folder(path))
    }

    fn rename(&self, from: &Entry, to: &str) -> Result<()> {
        let is_there = self.runtime.block_on(self.service.rename(&from.path, to))?;
        let removed = || Error::External(format!("{} was removed.", self.service.url(&from.path)));
        is_there.then_some(()).ok_or_else(removed)
    }

    fn remove(&self, entry: &Entry) -> Result<()> {
        self.runtime.block_on(self.service.delete(&entry.path, true)).map(drop)
    }

    fn put(&self, path: &str, content: Content) -> Result<()> {
        self.make_folder(parent(path))?;
        let write = |partial| async move {
            let mut file = HdfsFile::create(self.service.clone(), partial).await?;
            for piece in content {
                file.write(piece?).await?;
            }
            file.close().await
        };
        self.runtime.block_on(upload::atomically(&self.service, path, write))
    }

    fn create(&self, path: &str, content: &Bytes) -> Result<bool> {
        let hidden = hidden_path(path);
        self.put(&hidden, &mut std::iter::once(Ok(content.clone())))?;
        let outcome = self.runtime.block_on(self.service.rename_if_absent(&hidden, path));
        if !matches!(outcome, Ok(true)) {
            let _ = self.runtime.block_on(self.service.delete(&hidden, false));
        }
        outcome
    }
}
