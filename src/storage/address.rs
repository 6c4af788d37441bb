//! Stores and folders as plain data, from which another process connects to them again.
//!
//! They may hold secrets, and so have no `Debug`.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::folder::Folder;
use super::hdfs::{HdfsFolder, HdfsStore, ServiceAddress};
use super::input::{LocalStore, Store};
use super::local::LocalFolder;
use super::s3::{BucketAddress, S3Folder, S3Store};
use crate::error::Result;

#[derive(Clone, Serialize, Deserialize)]
pub enum StoreAddress {
    Local,
    S3(BucketAddress),
    Hdfs(ServiceAddress),
}

impl StoreAddress {
    pub fn open(&self) -> Result<Arc<dyn Store>> {
        Ok(match self {
            Self::Local => Arc::new(LocalStore),
            Self::S3(bucket) => Arc::new(S3Store::new(bucket.open()?)),
            Self::Hdfs(service) => Arc::new(HdfsStore::new(service.open()?)),
        })
    }
}

/// `path` is the output's, and `root` is where its files are staged. Both are absolute.
#[derive(Clone, Serialize, Deserialize)]
pub enum FolderAddress {
    Local { path: PathBuf, root: PathBuf },
    S3(BucketAddress),
    Hdfs { service: ServiceAddress, path: String, root: String },
}

impl FolderAddress {
    pub fn open(&self) -> Result<Arc<dyn Folder>> {
        Ok(match self.clone() {
            Self::Local { path, root } => Arc::new(LocalFolder::for_tasks(path, root)),
            Self::S3(bucket) => Arc::new(S3Folder::new(bucket.open()?)),
            Self::Hdfs { service, path, root } => {
                Arc::new(HdfsFolder::for_tasks(service.open()?, path, root))
            }
        })
    }
}
