//! A connection to a name service, whose requests outlast a failover.
//!
//! The library tries each NameNode once and waits for ever on a silent one. The waiting between
//! rounds and the time limit are here. Any request may therefore be carried out twice.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use hdfs_native::client::FileStatus;
use hdfs_native::{Client, HdfsError};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::config::{self, HdfsConfig};
use super::errors::{self, Cause};
use crate::error::{Error, Result};
use crate::settings::Options;
use crate::storage::input::file_name;

pub const CONCURRENT_REQUESTS: usize = 32;
/// For a block that no DataNode serves, and for a lone NameNode that has never answered.
const FEW_RETRIES: u32 = 3;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ServiceAddress {
    authority: String,
    settings: BTreeMap<String, String>,
}

impl ServiceAddress {
    pub fn new(authority: &str, hadoop: &Options) -> Self {
        Self { authority: authority.to_owned(), settings: config::relevant(hadoop) }
    }

    pub fn origin(&self) -> String {
        format!("hdfs://{}", self.authority)
    }

    fn keys(&self) -> Options {
        self.settings.iter().collect()
    }

    /// Makes no request. A client that has written is never freed, so the process keeps one for
    /// each address and identity. A forked child must not use its parent's.
    pub fn open(&self) -> Result<Arc<Service>> {
        type Key = (ServiceAddress, u32, [Option<String>; 4]);
        static OPEN: Mutex<BTreeMap<Key, Arc<Service>>> = Mutex::new(BTreeMap::new());
        let variables = ["HADOOP_USER_NAME", "HADOOP_PROXY_USER", "HADOOP_CONF_DIR", "KRB5CCNAME"];
        let key =
            (self.clone(), std::process::id(), variables.map(|name| std::env::var(name).ok()));
        if let Some(service) = OPEN.lock().get(&key) {
            return Ok(service.clone());
        }
        let keys = self.keys();
        let (client, is_name_service) = config::client(&self.authority, &keys, false)?;
        let service = Service {
            address: self.clone(),
            config: HdfsConfig::new(&keys)?,
            client: Mutex::new(client),
            is_worth_waiting_for: AtomicBool::new(is_name_service),
        };
        Ok(OPEN.lock().entry(key).or_insert(Arc::new(service)).clone())
    }
}

/// Paths start with a slash and end with none, so the top is `""`.
pub struct Service {
    pub address: ServiceAddress,
    pub(super) config: HdfsConfig,
    client: Mutex<Client>,
    /// False while the address may simply be wrong.
    is_worth_waiting_for: AtomicBool,
}

fn or_top(path: &str) -> &str {
    if path.is_empty() { "/" } else { path }
}

impl Service {
    pub fn url(&self, path: &str) -> String {
        self.address.origin() + path
    }

    pub fn home(&self) -> Result<String> {
        config::home(&self.client(), &self.address.keys())
    }

    pub(super) fn client(&self) -> Client {
        self.client.lock().clone()
    }

    pub(super) async fn in_time<T>(
        &self,
        request: impl Future<Output = hdfs_native::Result<T>>,
    ) -> hdfs_native::Result<T> {
        tokio::time::timeout(self.config.timeout, request).await.unwrap_or_else(|_| {
            // The client would keep to the silent NameNode.
            if let Ok((fresh, _)) =
                config::client(&self.address.authority, &self.address.keys(), true)
            {
                *self.client.lock() = fresh;
            }
            Err(HdfsError::IOError(ErrorKind::TimedOut.into()))
        })
    }

    /// Repeats a request for as long as its failure may pass.
    pub(super) async fn call<T, F: Future<Output = hdfs_native::Result<T>>>(
        &self,
        request: impl Fn(Client) -> F,
    ) -> hdfs_native::Result<T> {
        let (mut failures, mut failed_transfers) = (0, 0);
        loop {
            let outcome = self.in_time(request(self.client())).await;
            let is_patient = self.is_worth_waiting_for.load(Ordering::Relaxed);
            match outcome.as_ref().err().map_or(Cause::Final, errors::cause) {
                Cause::Final => {
                    self.is_worth_waiting_for.store(true, Ordering::Relaxed);
                    return outcome;
                }
                Cause::Transfer if failed_transfers < FEW_RETRIES => failed_transfers += 1,
                Cause::Unavailable
                    if failures < self.config.retries && (is_patient || failures < FEW_RETRIES) => {
                }
                _ => return outcome,
            }
            drop(outcome);
            tokio::time::sleep(self.config.wait(failures)).await;
            failures += 1;
        }
    }

    pub(super) fn failure(&self, action: &str, path: &str, error: &HdfsError) -> Error {
        Error::External(format!("Cannot {action} {}: {}.", self.url(path), errors::explain(error)))
    }

    pub(super) fn if_found<T>(
        &self,
        action: &str,
        path: &str,
        result: hdfs_native::Result<T>,
    ) -> Result<Option<T>> {
        match result {
            Err(error) if errors::is_missing(&error) => Ok(None),
            other => other.map(Some).map_err(|error| self.failure(action, path, &error)),
        }
    }

    pub(super) async fn status(&self, path: &str) -> Result<Option<FileStatus>> {
        let status = self.call(|client| async move { client.get_file_info(or_top(path)).await });
        self.if_found("look up", path, status.await)
    }

    pub(super) async fn children(&self, folder: &str) -> Result<Vec<FileStatus>> {
        let listed =
            self.call(|client| async move { client.list_status(or_top(folder), false).await });
        let mut children = self.if_found("list", folder, listed.await)?.unwrap_or_default();
        // A file lists as itself.
        children.retain(|child| child.path != folder);
        Ok(children)
    }

    /// The files and empty folders at any depth, but for those in folders whose name fails the test.
    pub(super) async fn leaves(
        &self,
        folder: &str,
        enters: fn(&str) -> bool,
    ) -> Result<Vec<FileStatus>> {
        let (mut level, mut leaves) = (self.children(folder).await?, Vec::new());
        while !level.is_empty() {
            let (mut folders, files): (Vec<_>, Vec<_>) =
                std::mem::take(&mut level).into_iter().partition(|child| child.isdir);
            leaves.extend(files);
            folders.retain(|folder| enters(file_name(&folder.path)));
            let list = |folder: FileStatus| async move {
                self.children(&folder.path).await.map(|children| (folder, children))
            };
            let mut listings =
                futures::stream::iter(folders).map(list).buffered(CONCURRENT_REQUESTS);
            while let Some((folder, children)) = listings.try_next().await? {
                if children.is_empty() {
                    leaves.push(folder);
                }
                level.extend(children);
            }
        }
        Ok(leaves)
    }

    pub(super) async fn read(&self, path: &str) -> Result<Option<Bytes>> {
        let content = self.call(|client| async move {
            let reader = client.read(path).await?;
            reader.read_range(0, reader.file_length()).await
        });
        self.if_found("read", path, content.await)
    }

    pub(super) async fn make_folder(&self, path: &str) -> Result<()> {
        let permission = self.config.folder_permission;
        self.call(|client| async move { client.mkdirs(or_top(path), permission, true).await })
            .await
            .map_err(|error| self.failure("create", path, &error))
    }

    /// Replaces a file at `to`. Returns whether something is there now, as it is after an earlier
    /// attempt whose reply was lost.
    pub(super) async fn rename(&self, from: &str, to: &str) -> Result<bool> {
        let renamed = self.call(|client| async move { client.rename(from, to, true).await });
        Ok(self.if_found("write to", to, renamed.await)?.is_some()
            || self.status(to).await?.is_some())
    }

    /// Returns false if the name is taken, perhaps by an earlier try whose reply was lost.
    pub(super) async fn rename_if_absent(&self, from: &str, to: &str) -> Result<bool> {
        match self.call(|client| async move { client.rename(from, to, false).await }).await {
            Err(HdfsError::AlreadyExists(_)) => Ok(false),
            Err(error) if errors::exception(&error) == Some("FileAlreadyExistsException") => {
                Ok(false)
            }
            renamed => Ok(self.if_found("write to", to, renamed)?.is_some()),
        }
    }

    /// Unless it is `recursive`, this leaves a folder that is not empty, and returns false.
    pub(super) async fn delete(&self, path: &str, recursive: bool) -> Result<bool> {
        match self.call(|client| async move { client.delete(path, recursive).await }).await {
            Err(error) if errors::exception(&error) == Some("PathIsNotEmptyDirectoryException") => {
                Ok(false)
            }
            other => self.if_found("delete", path, other).map(|_| true),
        }
    }
}
