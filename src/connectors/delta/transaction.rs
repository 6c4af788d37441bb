//! One change to a table. Its files are written first, and count once its commit has been created.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;
use serde_json::json;

use super::actions::{Action, AppVersion, DataFile};
use super::conflicts::Reads;
use super::definition::Definition;
use super::files::Destination;
use super::log::Log;
use super::properties::{APPEND_ONLY, COMMIT_TIMES};
use super::snapshot::Snapshot;
use super::source::DeltaSource;
use super::{SETTINGS, checkpoint, now};
use crate::error::{Class, Error, Result};
use crate::events::Job;
use crate::formats::FileSummary;
use crate::io::Filter;

const ENGINE: &str = concat!("firesteel/", env!("CARGO_PKG_VERSION"));

/// What the table's history says of a commit.
pub struct Operation {
    pub name: &'static str,
    parameters: BTreeMap<&'static str, String>,
    metrics: BTreeMap<&'static str, String>,
}

impl Operation {
    pub fn new(name: &'static str) -> Self {
        Self { name, parameters: BTreeMap::new(), metrics: BTreeMap::new() }
    }

    pub fn with(mut self, parameter: &'static str, value: impl ToString) -> Self {
        self.parameters.insert(parameter, value.to_string());
        self
    }

    pub fn counting(mut self, metrics: impl IntoIterator<Item = (&'static str, u64)>) -> Self {
        self.metrics.extend(metrics.into_iter().map(|(name, count)| (name, count.to_string())));
        self
    }
}

pub struct Transaction {
    pub log: Log,
    /// The table as it was at the start, if it was.
    pub base: Option<Arc<Snapshot>>,
    /// As it will be.
    pub definition: Definition,
    pub added: Vec<DataFile>,
    pub removed: Vec<DataFile>,
    pub changes: Vec<DataFile>,
    /// False if rows only move between files.
    pub changes_rows: bool,
    reads: Arc<Reads>,
    app: Option<AppVersion>,
    /// The files that nobody else knows of.
    written: Vec<DataFile>,
}

/// A transaction that has done all but commit.
pub struct Pending {
    pub log: Log,
    pub base: Option<Arc<Snapshot>>,
    definition: Definition,
    pub removed: Vec<DataFile>,
    pub reads: Arc<Reads>,
    pub app: Option<AppVersion>,
    commit_info: serde_json::Value,
    /// The lines about files.
    files: Vec<u8>,
}

fn push_line(lines: &mut Vec<u8>, kind: &str, action: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *lines, &BTreeMap::from([(kind, action)]))
        .map_err(Error::internal)?;
    lines.push(b'\n');
    Ok(())
}

/// A writer's option, or else the session's setting.
fn given<'a>(log: &'a Log, option: &str, setting: &str) -> Option<&'a str> {
    log.options.get(option).or(log.settings.get(&format!("{SETTINGS}{setting}")))
}

fn app_of(log: &Log) -> Result<Option<AppVersion>> {
    let version = given(log, "txnVersion", "write.txnVersion").map(|it| it.trim().parse());
    match (given(log, "txnAppId", "write.txnAppId"), version) {
        (None, None) => Ok(None),
        (Some(app), Some(Ok(version @ 0..))) => {
            Ok(Some(AppVersion { app_id: app.to_owned(), version, last_updated: Some(now()) }))
        }
        _ => Err(Class::IllegalArgument.error(
            "DELTA_INVALID_IDEMPOTENT_WRITES_OPTIONS",
            "txnAppId and txnVersion go together, and txnVersion is a whole number from 0.",
        )),
    }
}

impl Transaction {
    /// Refuses a table or a store that cannot be written safely, before any file is.
    pub async fn begin(log: &Log, job: &Job) -> Result<Self> {
        let (app, base) = (app_of(log)?, log.find(job).await?);
        let definition = match &base {
            Some(base) => base.definition.clone(),
            None => Definition::new(&log.settings)?,
        };
        definition.require_writable()?;
        let check = log.run(|log| log.folder().require_exclusive_creation(&log.log_folder()));
        job.unless_cancelled(check).await?;
        let (added, removed, changes, written, reads) = Default::default();
        let (log, changes_rows) = (log.clone(), true);
        Ok(Self {
            log,
            base,
            definition,
            added,
            removed,
            changes,
            changes_rows,
            reads,
            app,
            written,
        })
    }

    /// Whether its application has committed this version, or a later one.
    pub async fn is_done(&self) -> Result<bool> {
        let Some((app, base)) = self.app.clone().zip(self.base.clone()) else { return Ok(false) };
        let recorded = self
            .log
            .run(move |log| log.explain(base.kernel.get_app_id_version(&app.app_id, &log.engine)));
        Ok(recorded.await? >= Some(app.version))
    }

    /// The table's files at the start.
    pub async fn files(&self) -> Result<Arc<[DataFile]>> {
        match &self.base {
            Some(base) => base.files(&self.log).await,
            None => Ok(Arc::default()),
        }
    }

    /// The table at the start. What is read of it must not have changed by the commit.
    pub fn source(&self) -> Result<DeltaSource> {
        let base = self.base.as_ref().ok_or_else(|| Error::internal("a table is not there"))?;
        Ok(DeltaSource::at(&self.log, base).noting(self.reads.clone()))
    }

    /// Notes that it depends on the rows that pass all these filters.
    pub fn depend_on(&self, filters: Vec<Filter>) {
        self.reads.note(filters);
    }

    pub async fn remove_all(&mut self) -> Result<()> {
        self.depend_on(Vec::new());
        self.removed = self.files().await?.to_vec();
        self.check_append_only()
    }

    pub fn check_append_only(&self) -> Result<()> {
        let is_append_only = self.base.as_ref().is_some_and(|it| it.definition.is_on(APPEND_ONLY));
        if !is_append_only || !self.changes_rows || self.removed.is_empty() {
            return Ok(());
        }
        let message =
            format!("{} has {APPEND_ONLY}, so no row may change or go.", self.log.folder());
        Err(Class::Analysis.error("DELTA_CANNOT_MODIFY_APPEND_ONLY", message))
    }

    /// Takes files that were written for it.
    pub fn add(&mut self, destination: Destination, files: &[FileSummary]) -> Result<()> {
        let files = destination.logged(&self.definition, files)?;
        self.written.extend(files.iter().cloned());
        match destination {
            Destination::Table => self.added.extend(files),
            Destination::Feed => self.changes.extend(files),
        }
        Ok(())
    }

    /// Whether a commit would change nothing.
    pub fn is_empty(&self) -> bool {
        let is_same = |old: &Definition| {
            old.metadata == self.definition.metadata && old.protocol == self.definition.protocol
        };
        self.base.as_ref().is_some_and(|base| is_same(&base.definition))
            && self.added.is_empty()
            && self.removed.is_empty()
            && self.app.is_none()
    }

    /// Removes the files that it wrote, as far as it can. VACUUM removes the rest.
    pub async fn discard_files(&mut self) {
        (self.added, self.changes) = Default::default();
        let written = std::mem::take(&mut self.written);
        if written.is_empty() {
            return;
        }
        let _ = self
            .log
            .run(move |log| {
                let files = written.iter().map(|file| log.locate(file));
                log.folder().remove(&files.collect::<Result<Vec<_>>>()?)
            })
            .await;
    }

    fn pending(&self, Operation { name, parameters, metrics }: Operation) -> Result<Pending> {
        self.check_append_only()?;
        let (time, data_change, mut files) = (now(), self.changes_rows, Vec::new());
        for file in &self.removed {
            push_line(&mut files, "remove", &DataFile { data_change, ..file.removed_at(time) })?;
        }
        for file in &self.added {
            push_line(&mut files, "add", &DataFile { data_change, ..file.clone() })?;
        }
        self.changes.iter().try_for_each(|file| push_line(&mut files, "cdc", file))?;
        let mut commit_info = json!({
            "timestamp": time,
            "operation": name,
            "operationParameters": parameters,
            "readVersion": self.base.as_ref().map(|base| base.version),
            "isolationLevel": if data_change { "Serializable" } else { "SnapshotIsolation" },
            "isBlindAppend": self.reads.is_empty() && self.removed.is_empty(),
            "operationMetrics": metrics,
            "userMetadata": given(&self.log, "userMetadata", "commitInfo.userMetadata"),
            "engineInfo": ENGINE,
            // It makes the commit unlike any other writer's.
            "txnId": uuid::Uuid::new_v4().to_string(),
        });
        commit_info
            .as_object_mut()
            .into_iter()
            .for_each(|it| it.retain(|_, value| !value.is_null()));
        Ok(Pending {
            log: self.log.clone(),
            base: self.base.clone(),
            definition: self.definition.clone(),
            removed: self.removed.clone(),
            reads: self.reads.clone(),
            app: self.app.clone(),
            commit_info,
            files,
        })
    }

    /// Afterwards [`Self::discard_files`] removes only what certainly does not count.
    pub async fn commit(&mut self, operation: Operation, job: &Job) -> Result<()> {
        let (pending, own_job) = (self.pending(operation)?, job.clone());
        let outcome = self.log.run(move |_| pending.commit(&own_job)).await;
        job.table_versions().lock().remove(&self.log.url());
        if !matches!(outcome, Err(Error::User { .. } | Error::Cancelled)) {
            self.written.clear();
        }
        let version = outcome?;
        if checkpoint::is_due(&self.definition, version) {
            // To fail now would invite the same write again, and a later checkpoint does as well.
            let _ = job
                .unless_cancelled(self.log.run(move |log| checkpoint::write(log, version)))
                .await;
        }
        Ok(())
    }
}

impl Pending {
    pub fn changes_protocol(&self) -> bool {
        self.base.as_ref().is_none_or(|base| base.definition.protocol != self.definition.protocol)
    }

    /// The commit as this version. `previous_time` is that of the version before.
    fn content(&self, version: u64, previous_time: i64) -> Result<Bytes> {
        let (mut commit_info, mut metadata) =
            (self.commit_info.clone(), self.definition.metadata.clone());
        let old = self.base.as_ref().map(|base| &base.definition);
        if self.definition.is_on(COMMIT_TIMES) {
            let time = now().max(previous_time + 1);
            commit_info["inCommitTimestamp"] = time.into();
            if old.is_some_and(|old| !old.is_on(COMMIT_TIMES)) {
                let notes = [("Version", version as i64), ("Timestamp", time)];
                metadata.configuration.extend(notes.map(|(what, value)| {
                    (format!("delta.inCommitTimestampEnablement{what}"), value.to_string())
                }));
            }
        }
        let mut lines = Vec::new();
        push_line(&mut lines, "commitInfo", &commit_info)?;
        if old.is_none_or(|old| old.metadata != metadata) {
            push_line(&mut lines, "metaData", &metadata)?;
        }
        if self.changes_protocol() {
            push_line(&mut lines, "protocol", &self.definition.protocol)?;
        }
        self.app.iter().try_for_each(|app| push_line(&mut lines, "txn", app))?;
        Ok([&lines[..], &self.files].concat().into())
    }

    /// Takes the first free version, and gives it. It blocks.
    fn commit(&self, job: &Job) -> Result<u64> {
        let log = &self.log;
        let mut version = self.base.as_ref().map_or(0, |base| base.version + 1);
        let timed = self.base.as_ref().filter(|_| self.definition.is_on(COMMIT_TIMES));
        let mut previous_time = timed.map_or(Ok(0), |base| base.time(log))?;
        if let Some(base) = &self.base
            && base.is_replaced(log)?
        {
            let message = format!(
                "{} was dropped or made anew meanwhile. Nothing was committed.",
                log.folder()
            );
            return Err(Class::Conflict.error("DELTA_METADATA_CHANGED", message));
        }
        loop {
            job.check_cancelled()?;
            if log
                .folder()
                .create(&log.commit_path(version), &self.content(version, previous_time)?)?
            {
                return Ok(version);
            }
            while let Some(winner) = log.actions(version)? {
                self.check_against(version, &winner)?;
                let time =
                    |action: &Action| action.commit_info.as_ref()?["inCommitTimestamp"].as_i64();
                previous_time = winner.iter().find_map(time).unwrap_or(previous_time);
                version += 1;
            }
        }
    }
}
