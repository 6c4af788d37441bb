//! Keeps plain files and Delta tables apart.

use std::fmt::Display;

use super::file_system::FileSystem;
use super::folder::Folder;
use super::input::{DELTA_LOG, table_above};
use crate::error::{Class, Error, Result};
use crate::settings::Options;

/// For plain files that are read from a Delta table's folder, or written to it.
pub fn not_plain(log: impl Display, why: &str) -> Error {
    let message = format!(
        "Incompatible format detected: {log} shows that this is a Delta table. {why}. Use format(\"delta\"). \
         To go by the files alone, set the option ignoreTableLogs to true."
    );
    Class::Analysis.error("DELTA_INVALID_FORMAT", message)
}

/// Refuses a write to a table's folder or to one of its partitions. Its readers would not see the
/// rows, and an overwrite would take its history along.
pub async fn refuse_table(folder: &dyn Folder, path: &str, options: &Options) -> Result<()> {
    let by_default = options.flag("spark.firesteel.files.ignoreTableLogs", false)?;
    if options.flag("ignoreTableLogs", by_default)? {
        return Ok(());
    }
    let refuse = |log| Err(not_plain(log, "Its readers would not see plain files"));
    if folder.exists().await? && !folder.list(DELTA_LOG).await?.is_empty() {
        return refuse(format!("{folder}/{DELTA_LOG}"));
    }
    let Some(table) = table_above(path) else { return Ok(()) };
    // Whoever may write a partition need not be allowed to list the folder above it.
    let status = FileSystem::new(options.clone()).status(&format!("{table}/{DELTA_LOG}")).await;
    status.ok().flatten().map_or(Ok(()), |log| refuse(log.url))
}
