//! Single files and folders, on local disk, S3 or HDFS.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;

use super::run::run;
use super::session::PySession;
use crate::error::Result;
use crate::session::Session;
use crate::settings::Options;
use crate::storage::{FileStatus, FileSystem};

/// The URL, whether it is a folder, the size, and the milliseconds since 1970 of the last change.
type Status = (String, bool, u64, i64);

fn status(FileStatus { url, is_folder, size, modified }: FileStatus) -> Status {
    (url, is_folder, size, modified)
}

/// Each call uses the session's Hadoop settings as they are then, overridden by `options`.
#[pyclass(name = "FileSystem", module = "firesteel._native", frozen)]
pub struct PyFileSystem {
    session: Arc<Session>,
    options: Options,
}

impl PyFileSystem {
    fn run<T: Send>(
        &self,
        py: Python,
        work: impl AsyncFnOnce(FileSystem) -> Result<T> + Send,
    ) -> PyResult<T> {
        let files = FileSystem::new(self.session.configuration().settings.hadoop(&self.options));
        run(py, &self.session, async |job| job.unless_cancelled(work(files)).await)
    }
}

#[pymethods]
impl PyFileSystem {
    #[new]
    fn new(session: &PySession, options: Vec<(String, String)>) -> Self {
        Self { session: session.0.clone(), options: options.into_iter().collect() }
    }

    fn qualify(&self, py: Python, path: &str) -> PyResult<String> {
        self.run(py, async |files| files.qualify(path))
    }

    fn status(&self, py: Python, path: &str) -> PyResult<Option<Status>> {
        Ok(self.run(py, async |files| files.status(path).await)?.map(status))
    }

    fn list(&self, py: Python, path: &str) -> PyResult<Vec<Status>> {
        Ok(self.run(py, async |files| files.list(path).await)?.into_iter().map(status).collect())
    }

    fn glob(&self, py: Python, pattern: &str) -> PyResult<Vec<Status>> {
        Ok(self.run(py, async |files| files.glob(pattern).await)?.into_iter().map(status).collect())
    }

    fn mkdirs(&self, py: Python, path: &str) -> PyResult<()> {
        self.run(py, async |files| files.mkdirs(path).await)
    }

    fn rename(&self, py: Python, source: &str, target: &str) -> PyResult<bool> {
        self.run(py, async |files| files.rename(source, target).await)
    }

    fn delete(&self, py: Python, path: &str, recursive: bool) -> PyResult<bool> {
        self.run(py, async |files| files.delete(path, recursive).await)
    }

    fn read(&self, py: Python, path: &str) -> PyResult<Vec<u8>> {
        self.run(py, async |files| files.read(path).await)
    }

    fn write(&self, py: Python, path: &str, content: &[u8], overwrite: bool) -> PyResult<()> {
        self.run(py, async |files| files.write(path, content.to_vec(), overwrite).await)
    }

    fn copy_from_local(
        &self,
        py: Python,
        source: PathBuf,
        path: &str,
        overwrite: bool,
    ) -> PyResult<()> {
        self.run(py, async |files| files.copy_from_local(&source, path, overwrite).await)
    }
}
