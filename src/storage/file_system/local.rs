//! Editing files on a file system.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use bytes::Bytes;

use super::{Content, Editor, hidden_path, partial_path};
use crate::error::{Error, Result};
use crate::storage::input::{Entry, LocalStore, parent};

fn failure(action: &str, path: &str, error: io::Error) -> Error {
    Error::External(format!("Cannot {action} {path}: {error}"))
}

impl Editor for LocalStore {
    fn is_link(&self, path: &str) -> bool {
        Path::new(path).is_symlink()
    }

    /// A link that leads nowhere counts, though no listing shows it.
    fn is_empty(&self, folder: &str) -> Result<bool> {
        let children = fs::read_dir(format!("{folder}/"));
        Ok(children.map_err(|error| failure("list", folder, error))?.next().is_none())
    }

    fn make_folder(&self, path: &str) -> Result<()> {
        fs::create_dir_all(path).map_err(|error| failure("create", path, error))
    }

    fn rename(&self, from: &Entry, to: &str) -> Result<()> {
        self.make_folder(parent(to))?;
        fs::rename(&from.path, to).map_err(|error| failure("rename", &from.path, error))
    }

    /// Of a link, only the link goes.
    fn remove(&self, Entry { path, is_folder, .. }: &Entry) -> Result<()> {
        let removed = if *is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        removed.map_err(|error| failure("delete", path, error))
    }

    /// A link stays, and the file that it leads to is replaced.
    fn put(&self, path: &str, content: Content) -> Result<()> {
        let target = match self.is_link(path) {
            true => fs::canonicalize(path).map_err(|error| failure("write to", path, error))?,
            false => path.into(),
        };
        let path = &*target.to_string_lossy();
        self.make_folder(parent(path))?;
        let (partial, failed) = (partial_path(path), |error| failure("write to", path, error));
        let outcome = File::create_new(&partial).map_err(failed).and_then(|mut file| {
            for piece in content {
                file.write_all(&piece?).map_err(failed)?;
            }
            file.sync_data().and_then(|()| fs::rename(&partial, path)).map_err(failed)
        });
        outcome.inspect_err(|_| drop(fs::remove_file(&partial)))
    }

    /// A rename would replace the other file, while a link fails.
    fn create(&self, path: &str, content: &Bytes) -> Result<bool> {
        let hidden = hidden_path(path);
        self.put(&hidden, &mut std::iter::once(Ok(content.clone())))?;
        let linked = fs::hard_link(&hidden, path);
        let _ = fs::remove_file(&hidden);
        match linked.and_then(|()| File::open(parent(path))?.sync_all()) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            outcome => outcome.map(|()| true).map_err(|error| failure("create", path, error)),
        }
    }

    /// A mounted bucket has no hard links, and nothing else that could tell who came first.
    fn require_exclusive_creation(&self, folder: &str) -> Result<()> {
        let Some(existing) = Path::new(folder).ancestors().find(|folder| folder.is_dir()) else {
            return Ok(());
        };
        let probe = format!("{}/probe", existing.display());
        let (file, link) = (hidden_path(&probe), hidden_path(&probe));
        File::create_new(&file).map_err(|error| failure("write to", folder, error))?;
        let linked = fs::hard_link(&file, &link);
        let _ = [file, link].map(fs::remove_file);
        linked.map_err(|error| {
            Error::unsupported(format!(
                "committing to the log in {folder}, whose file system makes no hard links ({error})"
            ))
        })
    }
}
