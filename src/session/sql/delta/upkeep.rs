//! VACUUM, RESTORE and CONVERT TO DELTA.

use std::collections::HashSet;

use crate::connectors::delta::{
    DataFile, Leaves, Log, Operation, Vacuum, merge_fields, total_size,
};
use crate::error::{Error, Result};
use crate::plan::{AsOf, Field, Name, ReadRequest};
use crate::session::Frame;
use crate::session::sql::Builder;
use crate::settings::Options;
use crate::storage::InputFile;

/// Those of the files that are not among the others.
fn missing_from(others: &[DataFile], files: &[DataFile]) -> Vec<DataFile> {
    let others: HashSet<_> = others.iter().map(DataFile::identity).collect();
    files.iter().filter(|file| !others.contains(&file.identity())).cloned().collect()
}

impl Builder<'_> {
    pub(super) async fn vacuum(
        &self,
        log: &Log,
        hours: Option<f64>,
        is_dry_run: bool,
    ) -> Result<Frame> {
        let snapshot = log.current(self.job).await?;
        // A feature that is unknown may need files that seem unused.
        snapshot.definition.protocol.require_writable()?;
        let vacuum = Vacuum::new(log, &snapshot, hours)?;
        let mut start = Operation::new("VACUUM START")
            .with("retentionCheckEnabled", vacuum.is_checked)
            .with("defaultRetentionMillis", vacuum.usual_retention);
        if let Some(retention) = vacuum.retention {
            start = start.with("specifiedRetentionMillis", retention);
        }
        let files =
            self.job.unless_cancelled(log.run(move |log| vacuum.unneeded(log, &snapshot))).await?;
        if is_dry_run {
            return self.names_listing(
                "path",
                files.iter().map(|it| it.url().replacen("file:///", "file:/", 1)).collect(),
            );
        }
        let (count, bytes) = (files.len() as u64, files.iter().map(InputFile::size).sum());
        let start = start.counting([("numFilesToDelete", count), ("sizeOfDataToDelete", bytes)]);
        self.transact(log, async |_| Ok(Some(start))).await?;
        log.run(move |log| log.folder().remove(&files)).await?;
        let end = Operation::new("VACUUM END")
            .with("status", "COMPLETED")
            .counting([("numDeletedFiles", count)]);
        self.transact(log, async |_| Ok(Some(end))).await?;
        self.names_listing("path", vec![log.url()])
    }

    pub(super) async fn restore(&self, log: &Log, as_of: &AsOf) -> Result<Frame> {
        let earlier = log.travel(self.travel(as_of)?, self.job).await.map_err(|it| {
            it.renamed("DELTA_VERSION_NOT_FOUND", "DELTA_CANNOT_RESTORE_TABLE_VERSION")
        })?;
        let (wanted, mut counts) = (earlier.files(log).await?, [0; 4]);
        self.transact(log, async |transaction| {
            let present = transaction.files().await?;
            let (added, removed) =
                (missing_from(&present, &wanted), missing_from(&wanted, &present));
            counts = [
                removed.len() as u64,
                added.len() as u64,
                total_size(&removed),
                total_size(&added),
            ];
            transaction.definition = transaction.definition.restored(&earlier.definition)?;
            transaction.depend_on(Vec::new());
            transaction.added =
                log.run(move |log| log.require_files(&added).map(|()| added)).await?;
            transaction.removed = removed;
            let names =
                ["numRemovedFiles", "numRestoredFiles", "removedFilesSize", "restoredFilesSize"];
            Ok(Some(
                Operation::new("RESTORE")
                    .with("version", earlier.version)
                    .counting(names.into_iter().zip(counts)),
            ))
        })
        .await?;
        self.counts([
            ("table_size_after_restore", total_size(&*wanted)),
            ("num_of_files_after_restore", wanted.len() as u64),
            ("num_removed_files", counts[0]),
            ("num_restored_files", counts[1]),
            ("removed_files_size", counts[2]),
            ("restored_files_size", counts[3]),
        ])
    }

    /// Gives a folder of Parquet files a log. One that has a log stays as it is.
    pub(super) async fn convert(&self, name: &Name, partitioning: Vec<Field>) -> Result<Frame> {
        let path = match &name[..] {
            [format, path] if format.eq_ignore_ascii_case("parquet") => path,
            _ => {
                return Err(Error::unsupported(
                    "CONVERT TO DELTA of anything but parquet.`folder`",
                ));
            }
        };
        let log = self.log_at(path, &Options::default()).await?;
        self.transact(&log, async |transaction| {
            if transaction.base.is_some() {
                return Ok(None);
            }
            let (format, paths) = (Some("parquet".to_owned()), vec![path.clone()]);
            let request = ReadRequest { format, paths, schema: None, options: Options::default() };
            let rows = self.session.read(&request, self.job).await?;
            let (mut fields, context) = (rows.fields(self.job).await?, self.context());
            fields.retain(|field| {
                !partitioning.iter().any(|key| context.rules.same_name(&key.name, &field.name))
            });
            let table = &mut transaction.definition;
            table.fields = merge_fields(&fields, &partitioning, Leaves::Widen, &context.rules)?;
            table.partition_by(&Vec::from_iter(partitioning.iter().map(|key| key.name.clone())))?;
            if table.maps_columns() {
                return Err(Error::unsupported(
                    "CONVERT TO DELTA with column mapping. Turn it on afterwards",
                ));
            }
            table.settle(None)?;
            let (table, urls) = (table.clone(), rows.input_files(self.job).await?);
            transaction.added = log.run(move |log| log.adopt(&urls, &table)).await?;
            Ok(Some(
                Operation::new("CONVERT")
                    .counting([("numConvertedFiles", transaction.added.len() as u64)]),
            ))
        })
        .await?;
        self.listing([], &[])
    }
}
