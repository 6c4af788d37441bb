//! The driver's files that a job's Python functions need: broadcasts, and added files and folders.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;

use super::messages::SharedFile;
use crate::error::{Error, Result};
use crate::plan::PythonFunction;

/// The folders of an application on an executor.
pub const BROADCASTS: &str = "broadcasts";
pub const ADDED_FILES: &str = "files";

pub fn shared_files(
    functions: impl Iterator<Item = Arc<PythonFunction>>,
) -> Result<Vec<SharedFile>> {
    let mut roots = IndexSet::new();
    for function in functions {
        let broadcasts = function.broadcasts.iter();
        roots.extend(
            broadcasts
                .map(|each| (each.path.clone(), Path::new(BROADCASTS).join(each.id.to_string()))),
        );
        let added = function.files.iter();
        roots.extend(added.map(|each| {
            (
                each.path.clone(),
                Path::new(ADDED_FILES).join(each.path.file_name().unwrap_or_default()),
            )
        }));
    }
    let mut files = Vec::new();
    for (path, name) in roots {
        add(&path, name, &mut files).map_err(|error| {
            Error::External(format!("Cannot send {} to the executors: {error}.", path.display()))
        })?;
    }
    Ok(files)
}

fn add(path: &Path, name: PathBuf, files: &mut Vec<SharedFile>) -> io::Result<()> {
    if !path.is_dir() {
        files.push(SharedFile { on_driver: path.to_owned(), name });
        return Ok(());
    }
    path.read_dir()?.try_for_each(|entry| {
        let entry = entry?;
        add(&entry.path(), name.join(entry.file_name()), files)
    })
}
