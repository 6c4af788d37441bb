//! A table at one version. Methods that are not `async` block.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, OnceLock};

use delta_kernel::engine::to_json_bytes;
use delta_kernel::{FilteredEngineData, KernelError, SnapshotRef};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::actions::DataFile;
use super::definition::Definition;
use super::engine::cause;
use super::log::Log;
use crate::error::{Error, Result};

pub struct Snapshot {
    pub version: u64,
    pub definition: Definition,
    pub(super) kernel: SnapshotRef,
    /// The hash of its last commit, by which a table that was made anew in its place is told from it.
    stamp: Option<u64>,
    files: OnceLock<Arc<[DataFile]>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScanRow {
    #[serde(flatten)]
    file: DataFile,
    file_constant_values: DataFile,
}

fn stamp_of(log: &Log, version: u64) -> Result<Option<u64>> {
    let commit = log.folder().read(&log.commit_path(version))?;
    Ok(commit.map(|content| BuildHasherDefault::<DefaultHasher>::new().hash_one(content)))
}

/// Between the kernel's form of an action and ours.
pub(super) fn converted<T: DeserializeOwned>(action: &impl Serialize) -> Result<T> {
    serde_json::to_value(action).and_then(serde_json::from_value).map_err(Error::internal)
}

/// The selected rows of one of the kernel's batches.
pub(super) fn rows_of<T: DeserializeOwned>(log: &Log, batch: FilteredEngineData) -> Result<Vec<T>> {
    let lines = log.explain(to_json_bytes(std::iter::once(Ok(batch))))?;
    let rows = serde_json::Deserializer::from_slice(&lines).into_iter();
    rows.collect::<Result<_, _>>()
        .map_err(|why| Error::External(format!("The log of {log} is damaged: {why}.")))
}

impl Snapshot {
    /// The latest without a version. `None` if the log does not have it.
    pub(super) fn load(log: &Log, version: Option<u64>) -> Result<Option<Self>> {
        let builder = delta_kernel::Snapshot::builder_for(log.root()?);
        let builder = version.into_iter().fold(builder, |it, version| it.at_version(version));
        let kernel = match builder.build(&log.engine).map_err(cause) {
            Err(KernelError::EmptyLog) => return Ok(None),
            Err(KernelError::InvalidTableLocation(_)) if !log.folder().exists()? => {
                return Ok(None);
            }
            Err(KernelError::MissingVersion(_)) if version.is_some() => return Ok(None),
            kernel => log.explain(kernel)?,
        };
        let (version, table) = (kernel.version(), kernel.table_configuration());
        let definition =
            Definition::of(converted(table.protocol())?, converted(table.metadata())?)?;
        let (stamp, files) = (stamp_of(log, version)?, OnceLock::new());
        Ok(Some(Self { version, definition, kernel, stamp, files }))
    }

    /// Whether the log still has the commit that this ends with.
    pub(super) fn is_of(&self, log: &Log) -> Result<bool> {
        Ok(self.stamp.is_some() && self.stamp == stamp_of(log, self.version)?)
    }

    /// Whether that commit has gone since, or another stands in its place.
    pub(super) fn is_replaced(&self, log: &Log) -> Result<bool> {
        Ok(self.stamp != stamp_of(log, self.version)?)
    }

    /// When it was committed.
    pub fn time(&self, log: &Log) -> Result<i64> {
        log.explain(self.kernel.get_timestamp(&log.engine))
    }

    pub fn clustering_columns(&self, log: &Log) -> Result<Vec<String>> {
        let columns = log.explain(self.kernel.get_clustering_column_infos(&log.engine))?;
        Ok(columns.iter().flatten().map(|column| column.logical_column.to_string()).collect())
    }

    /// Its files, the oldest first.
    pub(super) fn replay(&self, log: &Log) -> Result<Arc<[DataFile]>> {
        if let Some(files) = self.files.get() {
            return Ok(files.clone());
        }
        let scan = self.kernel.clone().scan_builder().without_row_transforms().build();
        let (scan, mut files) = (log.explain(scan)?, Vec::new());
        for batch in log.explain(scan.scan_metadata(&log.engine))? {
            let rows = rows_of::<ScanRow>(log, log.explain(batch)?.scan_files)?.into_iter();
            files.extend(rows.map(|ScanRow { file, file_constant_values: constants }| DataFile {
                partition_values: constants.partition_values,
                ..file
            }));
        }
        files.sort_by_key(|file| file.modification_time);
        Ok(self.files.get_or_init(|| files.into()).clone())
    }

    pub async fn files(self: &Arc<Self>, log: &Log) -> Result<Arc<[DataFile]>> {
        if let Some(files) = self.files.get() {
            return Ok(files.clone());
        }
        let snapshot = self.clone();
        log.run(move |log| snapshot.replay(log)).await
    }
}
