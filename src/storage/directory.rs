//! Small files that need no commit, such as the catalog's.

use std::sync::Arc;

use super::folder::Folder;
use super::input::is_bookkeeping;
use super::location::Location;
use super::open_folder;
use crate::error::Result;
use crate::plan::SaveMode;
use crate::settings::Options;

pub struct Directory {
    folder: Arc<dyn Folder>,
    /// Only a file system has folders to create and remove.
    local: Option<std::path::PathBuf>,
}

impl Directory {
    pub async fn open(path: &str, hadoop: &Options) -> Result<Self> {
        let local = match Location::parse(path, hadoop)? {
            Location::Local(path) => Some(path),
            Location::S3(_) => None,
        };
        Ok(Self { folder: open_folder(path, SaveMode::Append, hadoop).await?, local })
    }

    /// The files at any depth.
    pub async fn list(&self) -> Result<Vec<String>> {
        self.folder.list("").await
    }

    /// One of the files that hold rows, if there are any.
    pub async fn any_data_file(&self) -> Result<Option<String>> {
        let is_data = |path: &String| !path.split('/').next().is_some_and(is_bookkeeping);
        Ok(self.list().await?.into_iter().find(is_data))
    }

    pub async fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.folder.read(name).await
    }

    pub async fn write(&self, name: &str, content: Vec<u8>) -> Result<()> {
        // If this fails, the write reports why.
        let _ = self.local.as_ref().map(std::fs::create_dir_all);
        self.folder.write(name, content).await
    }

    pub async fn delete(&self, name: String) -> Result<()> {
        self.folder.delete(vec![name]).await
    }

    pub async fn delete_all(&self) -> Result<()> {
        self.folder.delete(self.list().await?).await?;
        let _ = self.local.as_ref().map(std::fs::remove_dir);
        Ok(())
    }
}
