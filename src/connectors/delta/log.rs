//! A table's log: its commits, and the snapshot at any version. Methods that are not `async` block.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use delta_kernel::history_manager::{self, HistoryCommitType};
use delta_kernel::{KernelError, KernelResult};
use parking_lot::Mutex;
use url::Url;

use super::actions::{Action, DataFile};
use super::engine::{Engine, cause, unescaped};
use super::snapshot::Snapshot;
use crate::error::{Class, Error, Result};
use crate::events::Job;
use crate::formats::blocking;
use crate::settings::{Known, Options, Settings};
use crate::storage::{DELTA_LOG, FileSystem, InputFile, TableFolder, file_name};

/// The snapshots that were last used, newest first. Each is checked against its log before use.
static RECENT: Mutex<VecDeque<(String, Arc<Snapshot>)>> = Mutex::new(VecDeque::new());
const MOST_RECENT: usize = 8;

/// An earlier state of a table.
#[derive(Clone, Copy, Debug)]
pub enum Travel {
    Version(i64),
    /// In milliseconds since 1970.
    Time(i64),
}

#[derive(Clone)]
pub struct Log {
    pub(super) engine: Engine,
    /// The folder as it is read and written. It may hold keys, and is never shown.
    pub location: String,
    pub options: Options,
    pub settings: Arc<Settings>,
}

impl Log {
    /// The table need not exist yet.
    pub async fn open(location: &str, options: &Options, settings: Arc<Settings>) -> Result<Self> {
        let hadoop = settings.hadoop(options);
        Known::Delta.check(hadoop.iter().filter(|(key, _)| key.contains("delta.")))?;
        Known::Delta.check(options.iter())?;
        let folder = TableFolder::open(location, &hadoop).await?;
        let location = match location.contains(":/") {
            true => location.trim_end_matches('/').to_owned(),
            false => FileSystem::new(hadoop).qualify(location)?,
        };
        Ok(Self { engine: Engine { folder }, location, options: options.clone(), settings })
    }

    pub fn folder(&self) -> &TableFolder {
        &self.engine.folder
    }

    /// The folder with its scheme, as Hadoop spells it.
    pub fn url(&self) -> String {
        format!("{}{}", self.folder().origin(), self.folder().path)
            .replacen("file:///", "file:/", 1)
    }

    /// Runs work that blocks.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let log = self.clone();
        blocking(move || work(&log)).await
    }

    pub(super) fn explain<T>(&self, outcome: KernelResult<T>) -> Result<T> {
        outcome.map_err(|error| match cause(error) {
            KernelError::GenericError { ref source } if let Some(ours) = source.downcast_ref() => {
                Error::clone(ours)
            }
            KernelError::Unsupported(why) => Error::unsupported(format!("{self}: {why}")),
            other => Error::External(format!("Cannot read the log of {self}: {other}.")),
        })
    }

    pub(super) fn root(&self) -> Result<Url> {
        self.explain(self.engine.url(&format!("{}/", self.folder().path)))
    }

    pub(super) fn log_folder(&self) -> String {
        format!("{}/{DELTA_LOG}", self.folder().path)
    }

    pub(super) fn commit_path(&self, version: u64) -> String {
        format!("{}/{version:020}.json", self.log_folder())
    }

    /// The file that the log names.
    pub fn locate(&self, file: &DataFile) -> Result<InputFile> {
        let (folder, name) = (self.folder(), unescaped(&file.path));
        // A colon in a relative path comes after a `=` or a slash, if it is not escaped.
        let is_absolute = file.path.starts_with('/') || Url::parse(&file.path).is_ok();
        let path = match is_absolute {
            true => folder.path_of_url(&name)?,
            false => format!("{}/{name}", folder.path),
        };
        Ok(folder.logged_file(path, file.size, file.modification_time.unwrap_or_default()))
    }

    pub(super) fn parse(&self, version: u64, content: &Bytes) -> Result<Vec<Action>> {
        let actions = serde_json::Deserializer::from_slice(content).into_iter();
        actions.collect::<Result<_, _>>().map_err(|why| {
            Error::External(format!("The commit {version} of {self} is damaged: {why}."))
        })
    }

    /// `None` if there is no such commit.
    pub(super) fn actions(&self, version: u64) -> Result<Option<Vec<Action>>> {
        let content = self.folder().read(&self.commit_path(version))?;
        content.map(|content| self.parse(version, &content)).transpose()
    }

    /// The commits that it still has, in order, each with its file's time.
    pub(super) fn commits(&self) -> Result<Vec<(u64, i64)>> {
        let commit = |file: &InputFile| {
            let version = file_name(file.path()).strip_suffix(".json")?.parse().ok()?;
            Some((version, file.modified() / 1000))
        };
        Ok(self.folder().files_after(&self.log_folder(), "")?.iter().filter_map(commit).collect())
    }

    fn recent(&self, is_wanted: impl Fn(u64) -> bool) -> Result<Option<Arc<Snapshot>>> {
        let is_own =
            |(url, it): &&(String, Arc<Snapshot>)| *url == self.url() && is_wanted(it.version);
        let Some((_, snapshot)) = RECENT.lock().iter().find(is_own).cloned() else {
            return Ok(None);
        };
        Ok(snapshot.is_of(self)?.then_some(snapshot))
    }

    fn load(&self, version: Option<u64>) -> Result<Option<Arc<Snapshot>>> {
        let snapshot = Snapshot::load(self, version)?.map(Arc::new);
        let mut recent = RECENT.lock();
        recent.retain(|(url, _)| *url != self.url());
        snapshot.iter().for_each(|snapshot| recent.push_front((self.url(), snapshot.clone())));
        recent.truncate(MOST_RECENT);
        Ok(snapshot)
    }

    /// `None` if there is no table.
    pub(super) fn latest(&self) -> Result<Option<Arc<Snapshot>>> {
        match self.recent(|_| true)? {
            Some(known) if self.folder().read(&self.commit_path(known.version + 1))?.is_none() => {
                Ok(Some(known))
            }
            _ => self.load(None),
        }
    }

    /// The latest snapshot when the job first asked, if there is a table.
    pub async fn find(&self, job: &Job) -> Result<Option<Arc<Snapshot>>> {
        let pinned = job.table_versions().lock().get(&self.url()).copied();
        let find = self.run(move |log| match pinned {
            Some(version) => log.at_version(version).map(Some),
            None => log.latest(),
        });
        let snapshot = job.unless_cancelled(find).await?;
        job.table_versions().lock().extend(snapshot.iter().map(|it| (self.url(), it.version)));
        Ok(snapshot)
    }

    /// The same, for a table that must exist.
    pub async fn current(&self, job: &Job) -> Result<Arc<Snapshot>> {
        if let Some(snapshot) = self.find(job).await? {
            return Ok(snapshot);
        }
        Err(match self.run(|log| log.folder().exists()).await? {
            true => Class::Analysis
                .error("DELTA_TABLE_NOT_FOUND", format!("{} is not a Delta table.", self.folder())),
            false => Class::Analysis
                .error("PATH_NOT_FOUND", format!("Path does not exist: {}.", self.folder())),
        })
    }

    pub(super) fn at_version(&self, version: u64) -> Result<Arc<Snapshot>> {
        let snapshot = match self.recent(|known| known == version)? {
            None => Snapshot::load(self, Some(version))?.map(Arc::new),
            known => known,
        };
        snapshot.ok_or_else(|| {
            let message =
                format!("The log of {self} no longer has all that version {version} needs.");
            Class::Analysis.error("DELTA_VERSION_NOT_FOUND", message)
        })
    }

    /// The version that was the latest at a time, or with `is_start` the first from that time on.
    pub(super) fn version_at(&self, latest: &Snapshot, time: i64, is_start: bool) -> Result<u64> {
        let (engine, kind) = (&self.engine, HistoryCommitType::Recreatable);
        let found = match is_start {
            true => history_manager::first_version_after(&latest.kernel, engine, time, kind),
            false => history_manager::latest_version_as_of(&latest.kernel, engine, time, kind),
        };
        match found.map_err(cause) {
            Err(KernelError::LogHistory(_)) if is_start => Err(self.too_late(time)),
            Err(KernelError::LogHistory(_)) => Err(Class::Analysis.error(
                "DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION",
                format!("{} is before the earliest version of {self}.", shown_time(time)),
            )),
            found => Ok(self.explain(found)?.version),
        }
    }

    fn too_late(&self, time: i64) -> Error {
        let message = format!("{} is after the latest commit to {self}.", shown_time(time));
        Class::Analysis.error("DELTA_TIMESTAMP_GREATER_THAN_COMMIT", message)
    }

    /// A time after the latest commit is refused, since it would mean another version tomorrow.
    pub async fn travel(&self, to: Travel, job: &Job) -> Result<Arc<Snapshot>> {
        let latest = self.current(job).await?;
        let travel = self.run(move |log| match to {
            Travel::Version(version) if (0..=latest.version as i64).contains(&version) => {
                log.at_version(version as u64)
            }
            Travel::Version(version) => Err(Class::Analysis.error(
                "DELTA_VERSION_NOT_FOUND",
                format!(
                    "There is no version {version} of {log}. Its latest is {}.",
                    latest.version
                ),
            )),
            Travel::Time(time) if time > latest.time(log)? => Err(log.too_late(time)),
            Travel::Time(time) => log.at_version(log.version_at(&latest, time, false)?),
        });
        job.unless_cancelled(travel).await
    }
}

fn shown_time(time: i64) -> String {
    jiff::Timestamp::from_millisecond(time).map_or_else(|_| time.to_string(), |it| it.to_string())
}

impl fmt::Display for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the Delta table {}", self.folder())
    }
}
