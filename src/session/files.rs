//! Files that a script reads by path. As in Spark, a DataFrame keeps to the files that it found,
//! until it is refreshed.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::Session;
use crate::connectors;
use crate::error::{Class, Result};
use crate::formats::by_name;
use crate::io::{Identity, Inference, Scan, ScanRequest, Source, SourceSchema, Statistics, Task};
use crate::plan::ReadRequest;
use crate::settings::{DEFAULT_FORMAT, Options, Settings};
use crate::storage::{FileSystem, absolute_path};

pub(super) struct PathSource {
    /// Its paths stay the same when the script changes its working folder.
    request: ReadRequest,
    identity: Arc<str>,
    settings: Arc<Settings>,
    /// The files that were found first, which give the schema.
    first: Arc<dyn Source>,
    /// After a refresh, the files that the next action finds.
    relisted: Mutex<Option<Arc<NextListing>>>,
}

type NextListing = OnceCell<Arc<dyn Source>>;

pub(super) fn is_relative(path: &str) -> bool {
    !path.starts_with('/') && !path.contains(":/")
}

impl PathSource {
    pub fn new(
        first: Arc<dyn Source>,
        request: &ReadRequest,
        settings: Arc<Settings>,
    ) -> Result<Self> {
        let ReadRequest { format, paths, options, .. } = request;
        let hadoop = settings.hadoop(options);
        let only = options.get("path").filter(|_| paths.is_empty());
        let anchored = |path: &str| match is_relative(path) {
            true => absolute_path(path, &hadoop),
            false => Ok(path.to_owned()),
        };
        let paths = paths.iter().map(String::as_str).chain(only).map(anchored);
        let paths = paths.collect::<Result<Vec<_>>>()?;
        let format = format.as_deref().or(settings.get(DEFAULT_FORMAT)).map(str::to_lowercase);
        let others: Vec<_> = options.iter().filter(|(key, _)| *key != "path").collect();
        let identity = format!("{:?}", (&format, &paths, &others)).into();
        let request = ReadRequest { format, paths, schema: None, options: options.clone() };
        Ok(Self { request, identity, settings, first, relisted: Mutex::default() })
    }

    fn is_refreshed(&self) -> bool {
        self.relisted.lock().is_some()
    }

    /// `None` until it is refreshed.
    async fn relisted(&self, task: &Task) -> Result<Option<Arc<dyn Source>>> {
        let Some(files) = self.relisted.lock().clone() else { return Ok(None) };
        let schema = Some(self.first.schema().fields.to_vec());
        let request = ReadRequest { schema, ..self.request.clone() };
        let list = || connectors::open(&request, &self.settings, task);
        Ok(Some(files.get_or_try_init(list).await?.clone()))
    }

    async fn listing(&self, task: &Task) -> Result<Arc<dyn Source>> {
        Ok(self.relisted(task).await?.unwrap_or_else(|| self.first.clone()))
    }
}

impl fmt::Display for PathSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let relisted = self.relisted.lock().clone();
        relisted.as_deref().and_then(OnceCell::get).unwrap_or(&self.first).fmt(f)
    }
}

#[async_trait]
impl Source for PathSource {
    fn schema(&self) -> SourceSchema {
        let SourceSchema { fields, sampled } = self.first.schema();
        SourceSchema { fields, sampled: sampled && !self.is_refreshed() }
    }

    fn has_fixed_schema(&self) -> bool {
        self.first.has_fixed_schema()
    }

    fn identity(&self) -> Identity {
        Identity::Listed(self.identity.clone())
    }

    fn reads_files(&self) -> bool {
        true
    }

    fn paths(&self) -> &[String] {
        &self.request.paths
    }

    fn refresh(&self) {
        *self.relisted.lock() = Some(Arc::default());
    }

    async fn files(&self, task: &Task) -> Result<Vec<String>> {
        self.listing(task).await?.files(task).await
    }

    async fn statistics(&self, task: &Task) -> Option<Arc<Statistics>> {
        self.listing(task).await.ok()?.statistics(task).await
    }

    async fn scan(&self, request: ScanRequest, task: &Task) -> Result<Scan> {
        let Some(files) = self.relisted(task).await? else {
            return self.first.scan(request, task).await;
        };
        let lost = |name: &str| {
            let message = format!("The column `{name}` of {self} has changed. Read them again.");
            Class::Analysis.error("INCOMPATIBLE_TABLE_CHANGE_AFTER_ANALYSIS", message)
        };
        files.scan(by_name(request, &*files, lost)?, task).await
    }

    async fn infer(&self, inference: Inference, task: &Task) -> Result<()> {
        match self.is_refreshed() {
            true => Ok(()),
            false => self.first.infer(inference, task).await,
        }
    }
}

impl Session {
    /// Refreshes the caches that read this path, or one inside it, and the DataFrames behind them.
    pub fn refresh_path(&self, path: &str) -> Result<()> {
        if self.caches.is_empty() {
            return Ok(());
        }
        let changed = self.plain_location(path)?;
        let is_inside =
            |path: &String| self.plain_location(path).is_ok_and(|path| path.starts_with(&changed));
        self.caches.refresh(|entry| {
            let sources = entry.relation.sources();
            let stale: Vec<_> = sources.filter(|it| it.paths().iter().any(is_inside)).collect();
            stale.iter().for_each(|source| source.refresh());
            Ok(!stale.is_empty())
        })
    }

    /// With links followed, one name for each store, and a slash at the end.
    pub(super) fn plain_location(&self, location: &str) -> Result<String> {
        let hadoop = self.configuration().settings.hadoop(&Options::default());
        let path = absolute_path(location, &hadoop)?;
        let url = FileSystem::new(hadoop).qualify(location)?;
        let plain = match url.split_once("://") {
            Some(("file", _)) => real_path(Path::new(&path)).display().to_string(),
            // A name service and its NameNodes have different names.
            Some(("hdfs", _)) => format!("hdfs:{path}"),
            Some((_, bucket_and_key)) => format!("s3:{bucket_and_key}"),
            None => url,
        };
        Ok(format!("{}/", plain.trim_end_matches('/')))
    }
}

/// The path with the links followed in as much of it as exists.
fn real_path(path: &Path) -> PathBuf {
    let real = |start: &Path| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?));
    path.ancestors().find_map(real).unwrap_or_else(|| path.to_owned())
}
