//! Small files that need no commit, such as the catalog's.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::file_system::FileSystem;
use super::folder::{Folder, is_work};
use super::input::parent;
use super::open_folder;
use super::removal::Intent;
use crate::error::Result;
use crate::settings::Options;

pub struct Directory {
    folder: Arc<dyn Folder>,
    path: String,
    files: FileSystem,
}

impl Directory {
    pub async fn open(path: &str, hadoop: &Options) -> Result<Self> {
        let folder = open_folder(path, Intent::Update, hadoop).await?;
        Ok(Self { folder, path: path.to_owned(), files: FileSystem::new(hadoop.clone()) })
    }

    /// The files at any depth.
    pub async fn list(&self) -> Result<Vec<String>> {
        let mut names = self.folder.list("").await?;
        names.retain(|name| !name.ends_with('/'));
        Ok(names)
    }

    /// The folders at any depth that hold a file, or nothing at all.
    pub async fn folders(&self) -> Result<BTreeSet<String>> {
        Ok(self.folder.list("").await?.iter().map(|name| parent(name).to_owned()).collect())
    }

    /// Whether it holds nothing at all, but for files that a writer staged and never committed.
    pub async fn is_vacant(&self) -> Result<bool> {
        let is_staging = |name: &str| is_work(name) && !name.ends_with(".journal");
        Ok(self.folder.list("").await?.iter().all(|name| is_staging(name)))
    }

    pub async fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.folder.read(name).await
    }

    pub async fn write(&self, name: &str, content: Vec<u8>) -> Result<()> {
        self.files.write(&format!("{}/{name}", self.path), content, true).await
    }

    pub async fn delete(&self, name: String) -> Result<()> {
        self.folder.delete(vec![name]).await
    }
}
