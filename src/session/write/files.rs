//! Writing a DataFrame to files.

use crate::error::{Error, Result};
use crate::events::Job;
use crate::formats::{FileWrite, receipts};
use crate::plan::{SaveMode, WriteRequest};
use crate::session::Frame;
use crate::session::frame::collect_partitions;
use crate::settings::{DEFAULT_FORMAT, Options, Settings};
use crate::storage::{Output, Scope};

const OVERWRITE_MODE: &str = "spark.sql.sources.partitionOverwriteMode";

/// Whether `partitionOverwriteMode` limits an overwrite to the partitions that get rows.
pub fn overwrites_dynamically(options: &Options, settings: &Settings) -> Result<bool> {
    let name = options.text("partitionOverwriteMode").or(settings.get(OVERWRITE_MODE));
    match name.unwrap_or("static").to_lowercase().as_str() {
        "static" => Ok(false),
        "dynamic" => Ok(true),
        other => Err(Error::argument(format!(
            "partitionOverwriteMode must be static or dynamic, not '{other}'."
        ))),
    }
}

impl Frame {
    pub async fn write(&self, request: &WriteRequest, job: &Job) -> Result<()> {
        let settings = self.session.configuration().settings;
        let is_dynamic = overwrites_dynamically(&request.options, &settings)?;
        match request.mode {
            SaveMode::Overwrite if is_dynamic => {
                self.overwrite(request, Scope::WrittenPartitions, job).await
            }
            SaveMode::Overwrite => self.overwrite(request, Scope::Everything, job).await,
            mode => self.write_files(request, mode, Scope::Nothing, job).await,
        }
    }

    /// Replaces what lies in the scope, whatever the request's mode and the settings say. An output
    /// with no partition columns is replaced whole.
    pub async fn overwrite(&self, request: &WriteRequest, scope: Scope, job: &Job) -> Result<()> {
        let scope = match scope {
            Scope::WrittenPartitions if request.partition_by.is_empty() => Scope::Everything,
            scope => scope,
        };
        self.write_files(request, SaveMode::Overwrite, scope, job).await
    }

    async fn write_files(
        &self,
        request: &WriteRequest,
        mode: SaveMode,
        scope: Scope,
        job: &Job,
    ) -> Result<()> {
        let (WriteRequest { format, partition_by, options, .. }, settings) =
            (request, self.session.configuration().settings);
        let name = format.as_deref().or(settings.get(DEFAULT_FORMAT)).unwrap_or_default();
        let write = |fields| FileWrite {
            format: name.to_owned(),
            fields,
            partition_by: partition_by.clone(),
            options: options.clone(),
            settings: settings.clone(),
        };
        // Bad options fail before the folder is touched.
        write(self.known_fields()?).check()?;
        let path = options.get("path").ok_or_else(|| Error::argument("A write needs a path."))?;
        let hadoop = settings.hadoop(options);
        let Some(mut output) = Output::begin(path, mode, scope, &hadoop, job).await? else {
            return Ok(());
        };
        let written = self.run(job, async |fields, plan, task| {
            let sink = write(fields).sink(output.attempt().await?)?;
            receipts(&collect_partitions(&plan.then(sink)?, task).await?)
        });
        match written.await {
            Ok(files) => output.commit(files).await,
            Err(error) => {
                output.abort().await;
                Err(error)
            }
        }
    }
}
